"""The quickest way in: a small program wrapped as a built-in function of CPython's own kind.

Through ctypes and NumPy a call costs a few microseconds, far more than a short program does. This
code reads the floats out of the arguments and builds the result itself, with CPython's stable C
interface. It returns None for arguments of any other shape or type, and when the program fails.
"""

from __future__ import annotations

import ctypes
from collections.abc import Callable, Iterator
from itertools import count
from typing import Any

from autograd.compiler.drivers import is_finite, run_steps
from autograd.compiler.engine import compile_kernels
from autograd.compiler.ir import FLOAT, INT, POINTER, Function, Register
from autograd.compiler.runtime import Once
from autograd.trees import Branch, Structure

_NUMBERS = 128  # in the arguments and the result together
_STACK = 2048  # numbers of memory. It is on the stack, so calls cannot disturb one another.
_TYPE_FIELD = object.__basicsize__ - ctypes.sizeof(ctypes.c_void_p)
_METH_O = 8
_PREFIXES: dict[type, str] = {list: "PyList", tuple: "PyTuple"}


class _Method(ctypes.Structure):
    _fields_ = (
        ("name", ctypes.c_char_p),
        ("function", ctypes.c_void_p),
        ("flags", ctypes.c_int),
        ("doc", ctypes.c_char_p),
    )


_new_builtin = ctypes.PYFUNCTYPE(
    ctypes.py_object, ctypes.POINTER(_Method), ctypes.py_object, ctypes.c_void_p
)(("PyCFunction_NewEx", ctypes.pythonapi))


def shortcut(once: Once, arguments: Structure, result: Structure) -> Callable[[Any], Any] | None:
    """A function of the tuple of arguments, if all is floats in lists and tuples, and small."""
    small = once.input_count + once.output_count <= _NUMBERS and once.layout.size <= _STACK
    if once.linked.calls_python or not (small and _is_plain(arguments) and _is_plain(result)):
        return None
    kernel = (_entry, arguments, result)
    code, memory = compile_kernels([kernel])[kernel], once.layout.allocate()
    job = (ctypes.c_int64 * 3)(once.linked.addresses[0], memory.ctypes.data, memory.nbytes)
    method = _Method(b"compiled", code.address, _METH_O, None)
    # The built-in holds this tuple, and with it all that the code relies on.
    return _new_builtin(method, (bytes(job), method, code, memory, once), None)  # type: ignore[no-any-return]


def _is_plain(structure: Structure) -> bool:
    if isinstance(structure, Branch):
        return structure.kind in _PREFIXES and all(map(_is_plain, structure.children))
    return structure is None


def _entry(f: Function, arguments: Structure, result: Structure) -> None:
    own, given = f.parameters(POINTER, POINTER, returns=POINTER)
    memory, none = f.stack(_STACK), f.constant(id(None), POINTER)

    def python(name: str, returns: str, *operands: Any) -> Any:
        function = ctypes.cast(getattr(ctypes.pythonapi, name), ctypes.c_void_p).value
        registers = [f.constant(0).like(operand) for operand in operands]
        return f.call(f.constant(function, POINTER), *registers, returns=returns)

    def decline_if(condition: Register) -> None:
        with f.when(condition):
            python("Py_IncRef", "void", none)
            f.give(none)

    def unpack(thing: Register, structure: Any, places: Iterator[int]) -> None:
        kind = float if structure is None else structure.kind
        decline_if(thing.offset(_TYPE_FIELD, "i8").load(INT).differs(id(kind)))
        if structure is None:
            memory.offset(next(places)).store(python("PyFloat_AsDouble", FLOAT, thing))
            return
        decline_if(python(f"{_PREFIXES[kind]}_Size", INT, thing).differs(len(structure.children)))
        for i, child in enumerate(structure.children):
            unpack(python(f"{_PREFIXES[kind]}_GetItem", POINTER, thing, i), child, places)

    def pack(structure: Any, places: Iterator[int]) -> Any:
        if structure is None:
            thing = python("PyFloat_FromDouble", POINTER, memory.offset(next(places)).load())
            children = []
        else:
            children = [pack(child, places) for child in structure.children]
            thing = python(f"{_PREFIXES[structure.kind]}_New", POINTER, len(children))
        with f.when(thing.equals(0)):  # out of memory, and the error is already set
            f.give(thing)
        for i, child in enumerate(children):
            python(f"{_PREFIXES[structure.kind]}_SetItem", "i32", thing, i, child)
        return thing

    job = python("PyBytes_AsString", POINTER, python("PyTuple_GetItem", POINTER, own, 0))
    initial, size = job.offset(1).load(POINTER), job.offset(2).load(INT)
    f.effect(f.callee("memcpy", POINTER, [memory, initial, size]), POINTER)
    unpack(given, arguments, places := count())
    run_steps(f, memory, job.load(INT))
    first = next(places)
    decline_if(is_finite(memory.offset(first).load()).equals(0))
    f.give(pack(result, count(first)))
