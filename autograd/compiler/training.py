"""Compiling a training step: a traced gradient, then a traced update rule.

The gradient runs with a lane for each row, and is summed over the batch. The update then runs with
a lane for each weight. A small model that learns from one row at a time has nothing to put in
lanes, so its whole step is traced as one scalar program.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from autograd.compiler.captures import capturing
from autograd.compiler.drivers import run_training
from autograd.compiler.engine import host
from autograd.compiler.kernels import Step, to_lanes
from autograd.compiler.passes import expand_dots, finish, spread
from autograd.compiler.rows import Lanes
from autograd.compiler.runtime import WORK_A_CALL, Linked, place_outputs, work
from autograd.compiler.schedule import Scheduler
from autograd.compiler.sums import BatchSums
from autograd.compiler.trace import Trace, agree
from autograd.value import Value

_SOME_GRADIENT = 1e-3  # to trace the update rule with: a guard on its size should mostly hold


class Untraceable(Exception):
    """The trace holds for its own input at best."""


class Example(NamedTuple):
    """The numbers to trace a step with."""

    x: list[float]
    target: list[float]
    rate: float
    step: int
    state: list[list[float]]  # the optimiser's
    expected: list[float] | None  # what `gradient` gives eagerly, if it is a user's


class Trainer:
    """The code and layout for training one shape of model with one loss and one update rule.

    gradient(x, target)                       a row's loss, then its gradient in each weight
    update(rate, step, weight, grad, *state)  the new weight and state

    The state in memory has a row for the weights, and one for each number that the rule keeps a
    weight. Column j is weight `slots[j]`: the order is that in which the gradient comes out, and
    some weights are repeated to fill whole vectors.
    """

    def __init__(
        self,
        weights: list[Value],
        frozen: list[Value],
        gradient: Callable[[list[Any], list[Any]], Sequence[Any]],
        update: Callable[..., Sequence[Any]],
        example: Example,
        lanes: int,
    ) -> None:
        trace, scalar = Trace(), lanes == 1
        x, target = trace.inputs(example.x), trace.inputs(example.target)
        with capturing(trace) as captures:
            symbols: list[Any] = [weight._data for weight in weights + frozen][: len(weights)]
            outputs = [*gradient(x, target)]
            numbers = [trace.symbol(output).number for output in outputs]
            if scalar:
                clock = step, _, rate = trace.inputs([example.step, 1.0, example.rate])
                old = [symbols, *map(trace.inputs, example.state)]
                columns = zip(symbols, outputs[1:], *old[1:], strict=True)
                new = zip(*[update(rate, step, *column) for column in columns], strict=True)
                before, after = sum(old, []), sum(new, ())  # noqa: RUF017
                changed = [i for i, each in enumerate(before) if after[i] is not each]
                outputs[1:] = [after[i] for i in changed]
        if trace.spoiled or (example.expected and not agree(numbers, example.expected)):
            raise Untraceable
        # In lanes, it is the update that shows a gradient that is not finite.
        program = finish(trace, outputs, checked=1 if scalar else len(outputs), clean_inputs=True)

        self.block = block = Lanes(program, [_indices(x), _indices(target)], lanes)
        self.clock = block.layout.reserve(3)  # the step, 1 over the batch's size, and the rate
        self.captured = [*captures.symbols][len(weights) :]
        self.frozen = block.layout.reserve(len(self.captured))
        held = _places([*captures.symbols.values()][len(weights) :], self.frozen)
        self.state_rows = 1 + len(example.state)

        if scalar:
            self._lay_out(range(len(weights)))
            self.loss = block.layout.reserve(1)
            block.places |= held | _places(clock, self.clock) | _places(before, self.state)
            expand_dots(program)
            place_outputs(program, [self.loss, *[self.state + i for i in changed]], block.places)
            steps = [Scheduler(program, block.layout, block.places).steps(), []]
        else:
            varying, ones, products = block.vectorise()
            sums = BatchSums(program, block.layout, varying, ones)
            self._lay_out([output - 1 for output in sums.outputs])
            self.loss = sums.first_output
            places = (self.state + self.columns).tolist()
            block.places |= held | dict(zip(_indices(symbols), places, strict=True))
            scheduler = Scheduler(program, block.layout, block.places, varying, lanes, products)
            steps = [
                scheduler.steps() + sums.steps(scheduler),
                self._update_steps(update, sums.start, weights[0].data, example),
            ]

        self.width = width = 1 if scalar else host().width
        self.linked = Linked(steps, [(run_training, width), (to_lanes, width)])
        self.run = self.linked.function((run_training, width), 4)
        self.blocks_a_call = 1 + 4 * WORK_A_CALL * width // lanes // (work(program) + len(weights))

    def _lay_out(self, slots: Sequence[int]) -> None:
        self.slots = np.array(slots)
        self.columns = np.unique(self.slots, return_index=True)[1]  # each weight's first slot
        self.state = self.block.layout.reserve(self.state_rows * len(slots))

    def _update_steps(
        self, update: Callable[..., Sequence[Any]], gradient: int, weight: float, example: Example
    ) -> list[Step]:
        """The update, in place. A weight is not finite from the first step that fails."""
        trace, size = Trace(), len(self.slots)
        clock = step, share, rate = trace.inputs([example.step, 1.0, example.rate])
        total, *old = trace.inputs([_SOME_GRADIENT, weight, *[row[0] for row in example.state]])
        with capturing(trace) as captures:
            total.is_finite()
            old[0].is_finite()
            new = update(rate, step, old[0], total * share, *old[1:])
        if trace.spoiled or captures.symbols:
            raise Untraceable

        changed = [row for row, each in enumerate(old) if not row or new[row] is not each]
        program = finish(trace, [new[row] for row in changed], clean_inputs=True)
        expand_dots(program)
        places = _places(old, self.state, size) | {total.index: gradient}
        place_outputs(program, [self.state + row * size for row in changed], places)
        varying = spread(program, list(places))
        places |= _places(clock, self.clock)
        return Scheduler(program, self.block.layout, places, varying, size).steps()


def _indices(symbols: Sequence[Any]) -> list[int]:
    return [symbol.index for symbol in symbols]


def _places(symbols: Sequence[Any], start: int, stride: int = 1) -> dict[int, int]:
    return {symbol.index: start + i * stride for i, symbol in enumerate(symbols)}
