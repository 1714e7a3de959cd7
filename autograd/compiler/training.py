"""Training natively: a traced gradient and a traced update rule, inside the driver's loop.

The gradient runs with a lane for each row, and is summed over the batch. The update then runs with
a lane for each weight. A small model that learns from one row at a time has nothing to put in
lanes, so its whole step is traced as one scalar program.
"""

from __future__ import annotations

import ctypes
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from autograd.compiler.captures import capturing
from autograd.compiler.drivers import TrainingJob, run_training
from autograd.compiler.engine import host
from autograd.compiler.kernels import sum_products, to_lanes, to_rows
from autograd.compiler.matrices import Outer, take_outers
from autograd.compiler.passes import expand_dots, finish, spread
from autograd.compiler.runtime import (
    WORK_A_CALL,
    Lanes,
    Linked,
    Table,
    address,
    place_outputs,
    work,
)
from autograd.compiler.schedule import Scheduler, Step, padded_vectors, product_step
from autograd.compiler.trace import Trace
from autograd.value import Value

Gradient = Callable[[list[Any], list[Any]], Sequence[Any]]
"""(a row's inputs, its targets) -> its loss, then its gradient in each weight."""
Update = Callable[..., Sequence[Any]]
"""(rate, step, weight, gradient, *state) -> the new weight and state."""

_SCALAR_WEIGHTS = 100  # with more, lanes are quicker even for one row
_VECTORS_A_BLOCK = 5


class Untraceable(Exception):
    """The trace holds for its own input at best."""


def lanes_for(batch: int, weights: int) -> int:
    """How many rows to run at once: the batch is split into blocks with little left over."""
    if batch == 1 and weights <= _SCALAR_WEIGHTS:
        return 1
    width = host().width
    vectors = -(-batch // width)
    if vectors > 8 * _VECTORS_A_BLOCK:
        return width * padded_vectors(4, 3 * width + 1)
    blocks = -(-vectors // _VECTORS_A_BLOCK)
    return width * padded_vectors(4, -(-vectors // blocks) * width)


class Trainer:
    """The code and layout for training one shape of model with one loss and one update rule.

    `state` has a row for the weights and for each number that the rule keeps a weight. The rows
    that change come first, in the order `rows`. Column j is weight `slots[j]`: the order is that in
    which the gradient comes out, and some weights are repeated to fill whole vectors.
    """

    def __init__(
        self,
        weights: list[Value],
        frozen: list[Value],
        gradient: Gradient,
        update: Update,
        example: tuple[list[float], list[float]],
        start: tuple[float, int, list[list[float]]],
        lanes: int,
    ) -> None:
        trace = Trace()
        x, target = map(trace.inputs, example)
        sources = [[each.index for each in row] for row in (x, target)]
        with capturing(trace) as captures:
            symbols = [weight._data for weight in weights + frozen][: len(weights)]
            outputs = [*gradient(x, target)]
            if lanes == 1:
                rate, step = trace.inputs([start[0], start[1] + 1.0])
                old = [symbols, *map(trace.inputs, start[2])]
                columns = zip(old[0], outputs[1:], *old[1:], strict=True)
                new = [*zip(*[update(rate, step, *column) for column in columns], strict=True)]
                self.rows, changed = _changed_first(old, new)
                outputs[1:] = [number for row in self.rows[:changed] for number in new[row]]
        if trace.spoiled:
            raise Untraceable
        # The update will show a gradient that is not finite.
        program = finish(
            trace, outputs, checked=1 if lanes == 1 else len(outputs), clean_inputs=True
        )

        self.block = block = Lanes(program, sources, lanes)
        self._clock = block.layout.reserve(3)  # the step, 1 over the batch's size, and the rate
        others = [*captures.symbols.items()][len(weights) :]
        self.captured = [source for source, _ in others]
        self._frozen = block.layout.reserve(len(others))
        held = {symbol.index: self._frozen + i for i, (_, symbol) in enumerate(others)}

        if lanes == 1:
            self.slots = np.arange(len(weights))
            self._reserve_state(changed)
            placed = [number for row in self.rows for number in old[row]]
            block.places |= held | {step.index: self._clock, rate.index: self._clock + 2}
            block.places |= {number.index: self._state + i for i, number in enumerate(placed)}
            self._loss = block.layout.reserve(1)
            expand_dots(program)
            new_state = range(self._new_state, self._new_state + self._state_count)
            place_outputs(program, [self._loss, *new_state], block.places)
            steps = [Scheduler(program, block.layout, block.places, set(), 1).uniform_steps(), []]
        else:
            steps = self._in_lanes([s.index for s in symbols], held, update, weights[0].data, start)

        self._width = width = host().width if lanes > 1 else 1
        self._linked = Linked(steps, [(run_training, width), (to_lanes, width)])
        self._run = self._linked.function((run_training, width), 3)
        self._budget = max(1, 2 * WORK_A_CALL * width // lanes // (work(program) + len(weights)))
        self._first_slot = np.unique(self.slots, return_index=True)[1]

    def _reserve_state(self, changed: int) -> None:
        self._state_count = changed * len(self.slots)
        self._state = self.block.layout.reserve(len(self.rows) * len(self.slots))
        self._new_state = self.block.layout.reserve(self._state_count)

    def _in_lanes(
        self, weights: list[int], frozen: dict[int, int], update: Update, weight: float, start: Any
    ) -> list[list[Step]]:
        block, width = self.block, host().width
        program, layout = block.program, block.layout
        varying, ones, products = block.vectorise()
        outers, rest = take_outers(program, varying, ones, width)

        # Lay the gradient out as the sums will write it, with the loss, output 0, at the very end.
        outers = [
            _padded(outer, padded_vectors(len(outer.rows), len(outer.columns)) * width)
            for outer in outers
        ]
        loss, rest = [each for each in rest if not each[0]], [each for each in rest if each[0]]
        rest += rest[-1:] * (-len(rest) % width)
        places = [place for outer in outers for row in outer.places for place in row]
        self.slots = np.array(places + [place for place, _, _ in rest]) - 1
        gradient = layout.reserve(len(self.slots) + width)
        self._loss = gradient + len(self.slots)
        update_steps = self._update_steps(update, gradient, weight, start)

        block.places |= frozen
        block.places |= {weights[w]: self._state + j for j, w in enumerate(self.slots.tolist())}
        scheduler = Scheduler(program, layout, block.places, varying, block.lanes)
        steps = scheduler.uniform_steps() + scheduler.varying_steps(products)
        scratch = layout.reserve(block.lanes * max((len(o.columns) for o in outers), default=0))
        for rows, columns, _ in outers:
            n, lanes = len(columns), range(block.lanes)
            steps.append(Step((to_rows, width), [scratch, n, *map(scheduler.place, columns)]))
            a = [[scheduler.place(row) + lane for lane in lanes] for row in rows]
            b, c = [scratch + lane * n for lane in lanes], [gradient + i * n for i in range(len(a))]
            steps.append(product_step(c, a, b, n // width, over_batch=True))
            gradient += len(rows) * n
        table = [0]
        for i, (_, *factors) in enumerate(rest + loss * width):
            table += [gradient + i] * (i % width == 0) + [*map(scheduler.place, factors)]
        steps.append(Step((sum_products, width), [len(table), *table[1:]]))
        return [steps, update_steps]

    def _update_steps(self, update: Update, gradient: int, weight: float, start: Any) -> list[Step]:
        trace, size = Trace(), len(self.slots)
        step, share, rate = clock = trace.inputs([start[1] + 1.0, 1.0, start[0]])
        total, *old = trace.inputs([_SOME_GRADIENT, weight, *[row[0] for row in start[2]]])
        with capturing(trace) as captures:
            total.is_finite()
            new = update(rate, step, old[0], total * share, *old[1:])
        if trace.spoiled or captures.symbols:
            raise Untraceable
        self.rows, changed = _changed_first([[each] for each in old], [[each] for each in new])
        self._reserve_state(changed)

        program = finish(trace, [new[row] for row in self.rows[:changed]], clean_inputs=True)
        expand_dots(program)
        places = {old[row].index: self._state + i * size for i, row in enumerate(self.rows)}
        places[total.index] = gradient
        place_outputs(
            program, range(self._new_state, self._new_state + changed * size, size), places
        )
        varying = spread(program, list(places))
        places |= {each.index: self._clock + i for i, each in enumerate(clock)}
        scheduler = Scheduler(program, self.block.layout, places, varying, size)
        return scheduler.uniform_steps() + scheduler.varying_steps({})


_SOME_GRADIENT = 1e-3  # to trace the update rule with: a guard on its size should mostly hold


def _changed_first(
    old: Sequence[Sequence[Any]], new: Sequence[Sequence[Any]]
) -> tuple[list[int], int]:
    """The rows of the state, with those that an update leaves alone last, and how many change."""
    same = [
        i > 0 and all(a is b for a, b in zip(*rows, strict=True))
        for i, rows in enumerate(zip(old, new, strict=True))
    ]
    return sorted(range(len(same)), key=same.__getitem__), same.count(False)


def _padded(outer: Outer, length: int) -> Outer:
    """Repeats of the last column: they are real weights, so they can set off no false alarm."""
    more = length - len(outer.columns)
    columns = outer.columns + outer.columns[-1:] * more
    return Outer(outer.rows, columns, [row + row[-1:] * more for row in outer.places])


class Run:
    """One training run's memory. A `Trainer` may serve several at once."""

    def __init__(self, trainer: Trainer, inputs: Table, targets: Table, batch: int) -> None:
        self.trainer, self._data, self._batch = trainer, (inputs, targets), batch
        self._memory = trainer.block.layout.allocate()
        self._sources = trainer.block.sources(self._data)
        size = len(trainer.rows) * len(trainer.slots)
        self._state = self._memory[trainer._state :][:size].reshape(len(trainer.rows), -1)

    def load(self, rate: float, steps: int, state: list[list[float]], frozen: list[float]) -> None:
        """`state` is the weights, then each row of the optimiser's state."""
        trainer = self.trainer
        self._state[:] = np.array(state, np.float64)[trainer.rows][:, trainer.slots]
        self._memory[trainer._clock :][:3] = steps + 1, 1.0, rate
        self._memory[trainer._frozen :][: len(trainer.captured)] = frozen

    def save(self) -> tuple[int, list[list[float]]]:
        """The steps taken and the state, as of the last whole step."""
        trainer = self.trainer
        state = self._state[np.argsort(trainer.rows)][:, trainer._first_slot]
        return int(self._memory[trainer._clock]) - 1, state.tolist()

    def aim(self, totals: Table, order: NDArray[np.int32] | None) -> None:
        """Set the next epochs: one for each of `totals`, which gain their losses."""
        trainer, rows, linked = self.trainer, len(self._data[0]), self.trainer._linked
        if order is not None and not 0 <= order.min() <= order.max() < rows:
            raise ValueError(f"an order must list rows from 0 to {rows - 1}")
        self._epochs = totals, order  # the job holds only their addresses
        job = TrainingJob(
            epoch=0,
            batch_start=0,
            row=0,
            epochs=len(totals),
            rows=rows,
            batch=self._batch,
            order=0 if order is None else address(order, np.int32, len(totals) * rows),
            totals=address(totals, np.float64, len(totals)),
            to_lanes=linked.code[to_lanes, trainer._width].address,
            sources=ctypes.addressof(self._sources),
            lanes=trainer.block.lanes,
            gradient_steps=linked.addresses[0],
            update_steps=linked.addresses[1],
            clock=trainer._clock,
            loss=trainer._loss,
            state=trainer._state,
            new_state=trainer._new_state,
            weight_count=len(trainer.slots),
            state_count=trainer._state_count,
        )
        self._job = (ctypes.c_int64 * len(job))(*job)

    def seek(self, done: int) -> None:
        """Go on from the batch that starts `done` rows into these epochs."""
        epoch, row = divmod(done, len(self._data[0]))
        self._job[:3] = epoch, row, row

    def advance(self) -> tuple[int, bool]:
        """Train for a moment. Returns the rows done in whole steps, and whether the next failed."""
        trainer, job = self.trainer, self._job
        with trainer._linked.shield():
            stuck = trainer._run(self._memory.ctypes.data, ctypes.addressof(job), trainer._budget)
        return job[0] * len(self._data[0]) + job[1], bool(stuck)
