"""Running finished programs: once, or for each row of some arrays.

Native code trusts its addresses. So every array that it is given passes through `address`, and
every size that it is told comes from the array itself.
"""

from __future__ import annotations

import ctypes
import os
import signal
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from itertools import accumulate, chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from autograd import ops
from autograd.compiler.drivers import RowsJob, run_once, run_rows
from autograd.compiler.engine import Kernel, compile_kernels, host
from autograd.compiler.kernels import Step, to_lanes
from autograd.compiler.matrices import Product, find_products
from autograd.compiler.passes import expand_dots, spread
from autograd.compiler.program import CONSTANT, INPUT, PRODUCT, Program
from autograd.compiler.schedule import Layout, Scheduler
from autograd.compiler.tiles import padded_vectors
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


class Lanes:
    """A program laid out to run on a block of rows at once.

    `sources` has, for each array that rows come from, the inputs that its columns feed.
    """

    def __init__(self, program: Program, sources: Sequence[Sequence[int]], lanes: int) -> None:
        self.program, self.lanes, self.layout = program, lanes, Layout()
        self.widths = [len(columns) for columns in sources]
        self.places: dict[int, int] = {}
        self.source_tables = []
        for columns in sources:
            room = len(columns) + -len(columns) % (host().width if lanes > 1 else 1)
            start = self.layout.reserve(room * lanes)
            self.places.update(zip(columns, range(start, self.layout.size, lanes), strict=False))
            self.source_tables.append((ctypes.c_int32 * 3)(len(columns), start, lanes))

    def sources(self, arrays: Sequence[Table]) -> Any:
        return pairs(
            (address(array, np.float64, len(arrays[0]), width), ctypes.addressof(table))
            for array, width, table in zip(arrays, self.widths, self.source_tables, strict=True)
        )

    def vectorise(self) -> tuple[set[int], int, dict[int, Product]]:
        """Ready the program for lanes. Returns what varies, a varying 1, and the products."""
        program = self.program
        ones = program.add(CONSTANT)
        self.places[ones] = self.layout.fill(1.0, self.lanes)
        varying = spread(program, list(self.places))
        for place, index in enumerate(program.outputs):
            if index not in varying:
                program.outputs[place] = copy = program.add(ops.identity, index)
                program.order.append(copy)
                varying.add(copy)
        products = find_products(program, varying, ones)
        expand_dots(program)
        return spread(program, list(varying)), ones, products


class Rows:
    """A program for each row of some arrays. Its other inputs are the same for all rows."""

    def __init__(self, program: Program, sources: Sequence[Sequence[int]]) -> None:
        width = host().width
        self.block = block = Lanes(program, sources, width * padded_vectors(4, 3 * width + 1))
        shared = [index for index in program.inputs if index not in block.places]
        varying, _, products = block.vectorise()
        start = block.layout.reserve(len(shared))
        self._shared = slice(start, start + len(shared))
        block.places.update(zip(shared, range(start, block.layout.size), strict=True))

        scheduler = Scheduler(program, block.layout, block.places, varying, block.lanes, products)
        steps = [scheduler.uniform_steps(), scheduler.varying_steps()]
        self._linked = Linked(steps, [(run_rows,), (to_lanes, width)])
        self._run = self._linked.function((run_rows,), 4)
        self._results = (ctypes.c_int32 * len(program.outputs))(
            *map(scheduler.place, program.outputs)
        )
        self._rows_a_call = block.lanes * max(
            1, WORK_A_CALL * width // block.lanes // work(program) // 4
        )
        self._idle: list[Table] = []

    def __call__(
        self, shared: Sequence[Any], arrays: Sequence[Table]
    ) -> tuple[Table, NDArray[np.intp]]:
        """The outputs, a row for a row, and the rows whose outputs are not to be trusted."""
        rows, linked, numbers = len(arrays[0]), self._linked, np.array(shared, np.float64)
        results, sources = np.empty((rows, len(self._results))), self.block.sources(arrays)
        job = RowsJob(
            linked.code[to_lanes, host().width].address,
            ctypes.addressof(sources),
            linked.addresses[0],
            linked.addresses[1],
            self.block.lanes,
            ctypes.addressof(self._results),
            len(self._results),
            results.ctypes.data,
        )
        fields = (_INT * len(job))(*job)
        starts, failures = range(0, rows, self._rows_a_call), []

        def work_through(share: Iterator[int], alive: object = (arrays, sources, results)) -> None:
            try:
                memory = self._idle.pop()
            except IndexError:
                memory = self.block.layout.allocate()
            memory[self._shared] = numbers
            for start in share:
                stop = min(rows, start + starts.step)
                with linked.shield():
                    failures.append(
                        self._run(memory.ctypes.data, ctypes.addressof(fields), start, stop)
                    )
            self._idle.append(memory)

        _share_out(work_through, starts, 1 if linked.calls_python else cores())
        failed = (
            np.flatnonzero(~np.isfinite(results[:, 0])) if any(failures) else np.empty(0, np.intp)
        )
        return results, failed


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _share_out(worker: Callable[[Iterator[int]], None], tasks: range, threads: int) -> None:
    """Threads take tasks until none is left. Rows do not interact, so any order will do."""
    pending = iter(tasks)
    count = min(threads, len(tasks) // 2) - 1
    errors: list[BaseException] = []

    def assist() -> None:
        try:
            worker(pending)
        except BaseException as error:
            errors.append(error)

    # New threads, as a pool's would not survive a fork.
    helpers = [threading.Thread(target=assist) for _ in range(count)]
    try:
        for thread in helpers:
            thread.start()
        worker(pending)
    finally:
        for _ in pending:  # after Ctrl-C, leave the others nothing more to do
            pass
        for thread in helpers:
            if thread.ident:
                thread.join()
    if errors:
        raise errors[0]
