"""Linking finished programs, and calling them from Python.

Native code trusts its addresses. So every array that it is given passes through `address`, and
every size that it is told comes from the array itself.
"""

from __future__ import annotations

import ctypes
import signal
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from itertools import accumulate, chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from autograd import ops
from autograd.compiler.drivers import run_once
from autograd.compiler.engine import Kernel, compile_kernels
from autograd.compiler.kernels import Step
from autograd.compiler.passes import expand_dots
from autograd.compiler.program import INPUT, PRODUCT, Program
from autograd.compiler.schedule import Layout, Scheduler
from autograd.compiler.vecmath import LOWERINGS, interrupted

Table = NDArray[np.float64]

WORK_A_CALL = 2_000_000  # instructions, or about a millisecond: Ctrl-C is seen between calls
_PYTHON_CALL = 500  # what calling back into Python costs, in instructions
_INT = ctypes.c_int64


def address(array: NDArray[Any], dtype: type, *shape: int) -> int:
    """Where an array starts, once we are sure that it is what native code will take it for."""
    flags = array.flags
    if array.dtype != dtype or array.shape != shape or not (flags.c_contiguous and flags.aligned):
        raise ValueError(
            f"native code needs a contiguous {np.dtype(dtype)} array of shape {shape}, "
            f"but got {array.dtype} of shape {array.shape}"
        )
    return array.ctypes.data


def pairs(addresses: Iterable[tuple[int, int]]) -> Any:
    """A list as the drivers read it: its length, then the pairs."""
    flat = [*chain.from_iterable(addresses)]
    return (_INT * (len(flat) + 1))(len(flat) + 1, *flat)


class Linked:
    """Lists of steps, compiled. Their code and tables live as long as this does."""

    def __init__(self, lists: Sequence[Sequence[Step]], others: Sequence[Kernel]) -> None:
        steps = [*chain(*lists)]
        self.code = compile_kernels([*others, *[step.kernel for step in steps]])
        self.tables = np.fromiter(chain.from_iterable(step.table for step in steps), np.int32)
        sizes = (len(step.table) * self.tables.itemsize for step in steps)
        tables = accumulate(sizes, initial=self.tables.ctypes.data)
        self.lists = [
            pairs((self.code[step.kernel].address, next(tables)) for step in each) for each in lists
        ]
        self.addresses = [ctypes.addressof(each) for each in self.lists]
        self.calls_python = any(each.callbacks for each in self.code.values())
        self.shield: Callable[[], AbstractContextManager[None]] = (
            _holding_interrupts if self.calls_python else nullcontext
        )

    def function(self, kernel: Kernel, arguments: int) -> Any:
        """A driver, to call with integers. ctypes lets go of the GIL while it runs."""
        return ctypes.CFUNCTYPE(_INT, *[_INT] * arguments)(self.code[kernel].address)


@contextmanager
def _holding_interrupts() -> Iterator[None]:
    """Ctrl-C would be lost inside a call from native code to Python, so hold it until the end."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    handler = signal.signal(signal.SIGINT, lambda number, frame: interrupted.append(number))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
        if interrupted:
            interrupted.clear()
            signal.raise_signal(signal.SIGINT)


def work(program: Program) -> int:
    """Roughly how many instructions one run takes."""
    return 1 + sum(
        1 if op in LOWERINGS else len(program.args[i]) if op is PRODUCT else _PYTHON_CALL
        for i in program.order
        for op in [program.ops[i]]
    )


def place_outputs(program: Program, wanted: Iterable[int], places: dict[int, int]) -> None:
    """End a program by copying its outputs to these places, which may be those of its inputs."""

    def copy(index: int) -> int:
        program.order.append(program.add(ops.identity, index))
        return program.order[-1]

    safe = [copy(index) if program.ops[index] is INPUT else index for index in program.outputs]
    program.outputs = [*map(copy, safe)]
    places.update(zip(program.outputs, wanted, strict=True))


class Once:
    """A program on single numbers. Memory starts with its inputs, then its outputs."""

    def __init__(self, program: Program) -> None:
        expand_dots(program)
        self.layout = Layout()
        self.input_count, self.output_count = len(program.inputs), len(program.outputs)
        self.layout.reserve(self.input_count + self.output_count)
        places = {index: place for place, index in enumerate(program.inputs)}
        place_outputs(program, range(self.input_count, self.layout.size), places)
        steps = Scheduler(program, self.layout, places).steps()
        self.linked = Linked([steps], [(run_once,)])
        self._run = self.linked.function((run_once,), 2)
        self._idle: list[tuple[Table, int]] = []  # a memory for each call in progress

    def __call__(self, arguments: Sequence[Any], captured: list[float]) -> Table:
        try:
            memory, start = self._idle.pop()
        except IndexError:
            memory = self.layout.allocate()
            start = memory.ctypes.data
        memory[: self.input_count - len(captured)] = arguments
        if captured:
            memory[len(arguments) : self.input_count] = captured
        with self.linked.shield():
            self._run(start, self.linked.addresses[0])
        outputs = memory[self.input_count : self.input_count + self.output_count].copy()
        self._idle.append((memory, start))
        return outputs
