"""Compiling kernels with LLVM, and keeping them for as long as anything may call them."""

from __future__ import annotations

import threading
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


def _new_machine() -> Any:
    target = llvm.Target.from_triple(llvm.get_process_triple())
    return target.create_target_machine(host().cpu, host().features, opt=1, jit=True)


_code_generator = cache(_new_machine)  # shared, since it grows to a megabyte once it is used


class Library:
    """Machine code, which is freed along with this object."""

    def __init__(self, functions: list[Function]) -> None:
        text = [
            *sorted({line for function in functions for line in function.declarations}),
            *map(str, functions),
            f'attributes #0 = {{ nounwind "min-legal-vector-width"="{64 * host().width}" }}',
        ]
        # The global context would keep every constant that it ever saw.
        with (
            llvm.create_context() as context,
            llvm.parse_assembly("\n".join(text), context) as module,
        ):
            module.data_layout = str(_code_generator().target_data)
            module.verify()  # LLVM would abort the process on bad code, where this raises
            code = _code_generator().emit_object(module)
        # An engine owns the module and the machine that it is given, so it gets ones of its own.
        self.engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), _new_machine())
        self.engine.add_object_file(llvm.ObjectFileRef.from_data(code))
        self.engine.finalize_object()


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
