"""The native loops around the kernels: over a list of steps, over rows, and over epochs.

Each takes a job, a row of 64-bit integers and addresses. A named tuple gives its fields, both to
the Python that fills it in and to the code here that reads it.
"""

from __future__ import annotations

import math
from typing import Any, NamedTuple

from autograd.compiler.ir import FLOAT, INT, POINTER, Function, Register


class RowsJob(NamedTuple):
    to_lanes: Any
    sources: Any  # like a list of steps, with an array in place of each kernel
    uniform_steps: Any
    varying_steps: Any
    lanes: Any
    result_places: Any
    result_count: Any
    results: Any


class TrainingJob(NamedTuple):
    # How far it has come. The driver writes these back.
    epoch: Any
    batch_start: Any
    row: Any
    # The data
    start: Any  # and `stop` count rows straight through the epochs; `order` lists those between
    stop: Any
    rows: Any
    batch: Any
    order: Any
    totals: Any
    to_lanes: Any
    sources: Any
    # The code
    lanes: Any
    gradient_steps: Any
    update_steps: Any
    # Places in memory
    clock: Any  # the step's number, then 1 over the batch's size
    loss: Any
    weight_count: Any


def _read(job: Register, count: int) -> list[Register]:
    return [job.offset(i).load(INT) for i in range(count)]


def _pointer(address: Register) -> Register:
    return address.cast("inttoptr", POINTER)


def _each_pair(f: Function, address: Register) -> Any:
    """Write the loop over a list, given as its length and then pairs of addresses."""
    pairs = _pointer(address)
    length = pairs.load(INT)
    with f.when(length > 1), f.loop(1, length, 2) as each:
        yield pairs.offset(each.index).load(POINTER), pairs.offset(each.index + 1).load(POINTER)


def run_steps(
    f: Function, memory: Register, steps: Register, count: Any = 1, fresh: Any = 1
) -> None:
    for kernel, table in _each_pair(f, steps):
        f.call(kernel, memory, table, steps.like(count), steps.like(fresh))


def _load_rows(f: Function, memory: Register, job: Any, count: Any, order: Any, first: Any) -> None:
    for array, table in _each_pair(f, job.sources):
        f.call(_pointer(job.to_lanes), memory, table, count, array, order, first)


def is_finite(x: Register) -> Register:
    return abs(x) < math.inf


def run_once(f: Function) -> None:
    memory, steps = f.parameters(POINTER, INT)
    run_steps(f, memory, steps)


def run_rows(f: Function) -> None:
    """Fill in the results for rows `start` to `stop`. Returns how many of them failed."""
    memory, fields, start, stop = f.parameters(POINTER, POINTER, INT, INT, returns=INT)
    job = RowsJob(*_read(fields, len(RowsJob._fields)))
    run_steps(f, memory, job.uniform_steps)
    with f.loop(start, stop, job.lanes, carry=[f.constant(0)]) as blocks:
        count = (stop - blocks.index).at_most(job.lanes)
        _load_rows(f, memory, job, count, f.constant(0, POINTER), blocks.index)
        run_steps(f, memory, job.varying_steps, count)
        with f.loop(0, count, carry=blocks.carried) as lanes:
            row = _pointer(job.results).offset((blocks.index + lanes.index) * job.result_count)
            with f.loop(0, job.result_count) as across:
                place = _pointer(job.result_places).entry(across.index) + lanes.index
                row.offset(across.index).store(memory.offset(place).load())
            lanes.carried[0] += 1 - is_finite(row.load()).cast("zext", INT)
        blocks.carried = lanes.carried
    f.give(blocks.carried[0])


def run_training(f: Function, width: int) -> None:
    """Work through `budget` blocks of rows, or up to `last_step`. Returns 1 after a bad loss."""
    memory, fields, budget, last_step = f.parameters(POINTER, POINTER, INT, INT, returns=INT)
    job = TrainingJob(*_read(fields, len(TrainingJob._fields)))
    clock, last_step = memory.offset(job.clock), last_step.cast("sitofp", FLOAT)
    with f.loop(0, budget):
        epoch, start, row = _read(fields, 3)
        done = epoch * job.rows + row
        with f.when((done >= job.stop) | (clock.load() > last_step)):
            f.give(f.constant(0))
        end = (start + job.batch).at_most(job.rows)
        count = (end - row).at_most(job.lanes)
        listed = _pointer(job.order).offset(done - job.start, "i32")
        order = job.order.equals(0).select(_pointer(job.order), listed)
        _load_rows(f, memory, job, count, order, row)
        run_steps(f, memory, job.gradient_steps, count, row.equals(start).cast("zext", INT))
        fields.offset(2).store(row + count)

        with f.when((row + count).equals(end)):
            if width > 1:  # else the one row's program has done the update
                clock.offset(1).store(1.0 / (end - start).cast("sitofp", FLOAT))
                run_steps(f, memory, job.update_steps, job.weight_count)
            clock.store(clock.load() + 1.0)
            loss, total = memory.offset(job.loss).load(), _pointer(job.totals).offset(epoch)
            with f.when(is_finite(loss).equals(0)):
                f.give(f.constant(1))
            total.store(total.load() + loss)
            over = end.equals(job.rows)
            fields.store(epoch + over.cast("zext", INT))
            for field in (1, 2):
                fields.offset(field).store(over.select(0, end))
    f.give(f.constant(0))
