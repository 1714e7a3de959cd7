"""Running a program for each row of some arrays, with rows side by side in lanes and threads."""

from __future__ import annotations

import ctypes
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from autograd import ops
from autograd.compiler.drivers import RowsJob, run_rows
from autograd.compiler.engine import host
from autograd.compiler.kernels import to_lanes
from autograd.compiler.matrices import Product, find_products
from autograd.compiler.passes import expand_dots, spread
from autograd.compiler.program import CONSTANT, Program
from autograd.compiler.runtime import WORK_A_CALL, Linked, Table, address, pairs, work
from autograd.compiler.schedule import Layout, Scheduler
from autograd.compiler.tiles import padded_vectors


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
        fields = (ctypes.c_int64 * len(job))(*job)
        starts, failures = range(0, rows, self._rows_a_call), []

        # `alive` holds the arrays for a thread that a second Ctrl-C leaves running.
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
