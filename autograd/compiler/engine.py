"""Compiling kernels with LLVM, and keeping them for as long as anything may call them."""

from __future__ import annotations

import threading
import weakref
from collections import OrderedDict
from collections.abc import Iterable
from functools import cache
from typing import Any, NamedTuple

import llvmlite.binding as llvm

from autograd.compiler.ir import Function

Kernel = tuple[Any, ...]
"""A function that writes code, then its arguments after the `Function`. Equal ones share code."""

_KEPT = 512  # kernels, beyond those that a living program uses
_cache: OrderedDict[Kernel, Compiled] = OrderedDict()
_lock = threading.RLock()


class Host(NamedTuple):
    cpu: str
    features: str
    width: int  # numbers in a vector register
    registers: int


def host() -> Host:
    return _detected()


@cache
def _detected() -> Host:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    features = llvm.get_host_cpu_features()
    width = 8 if features.get("avx512f") else 4 if features.get("avx") else 2
    registers = 16 if "sse2" in features and width < 8 else 32
    return Host(llvm.get_host_cpu_name(), features.flatten(), width, registers)


class Library:
    """Machine code, which is freed along with this object."""

    def __init__(self, functions: list[Function]) -> None:
        cpu, features, width, _ = host()
        text = [
            *sorted({line for function in functions for line in function.declarations}),
            *map(str, functions),
            f'attributes #0 = {{ nounwind "min-legal-vector-width"="{64 * width}" }}',
        ]
        # The global context would keep every constant it ever saw, and an engine owns its target.
        context = llvm.create_context()
        target = llvm.Target.from_triple(llvm.get_process_triple())
        machine = target.create_target_machine(cpu, features, opt=1, jit=True)
        module = llvm.parse_assembly("\n".join(text), context)
        module.verify()  # LLVM would abort the process on bad code, where this raises
        self.engine = llvm.create_mcjit_compiler(module, machine)
        self.engine.finalize_object()
        weakref.finalize(self, _free, self.engine, context).atexit = False


def _free(engine: Any, context: Any) -> None:
    engine.close()  # first, since it frees a module that lives in the context
    context.close()


class Compiled(NamedTuple):
    address: int
    library: Library
    callbacks: list[object]


def compile_kernels(kernels: Iterable[Kernel]) -> dict[Kernel, Compiled]:
    """The code for each kernel. Those that are new are compiled together."""
    with _lock:
        wanted = dict.fromkeys(kernels)
        new = {k: Function(f"{k[0].__name__}_{i}") for i, k in enumerate(wanted) if k not in _cache}
        for (write, *arguments), function in new.items():
            write(function, *arguments)
        if new:
            library = Library(list(new.values()))
            for kernel, function in new.items():
                address = library.engine.get_function_address(function.name)
                _cache[kernel] = Compiled(address, library, function.callbacks)
        found = {kernel: _cache[kernel] for kernel in wanted}
        for kernel in wanted:
            _cache.move_to_end(kernel)
        while len(_cache) > _KEPT:
            _cache.popitem(last=False)
        return found
