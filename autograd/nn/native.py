"""Models, losses and optimisers on the compiler.

Code for the library's own parts is kept by blueprint, so that the next call, or the next model of
that shape, starts at once. A user's code is traced at each call, as its attributes may change.
"""

from __future__ import annotations

import threading
from collections.abc import Callable
from typing import Any, TypeVar

from autograd.compiler.captures import Draws, capturing
from autograd.compiler.epochs import Run
from autograd.compiler.passes import finish
from autograd.compiler.rows import Rows
from autograd.compiler.runtime import Table
from autograd.compiler.tiles import lanes_for
from autograd.compiler.trace import Trace
from autograd.compiler.training import Example, Trainer, Untraceable
from autograd.nn.blueprint import Blueprint, own_parameters
from autograd.nn.modules import Module
from autograd.nn.optim import Optimizer
from autograd.nn.stepping import Lesson
from autograd.op import as_float
from autograd.value import Value

T = TypeVar("T")

_KEPT = 32
_programs: dict[Blueprint, Any] = {}
_lock = threading.Lock()


def _remembered(key: Blueprint, make: Callable[[], T]) -> T:
    program: T = _programs.get(key) or make()
    with _lock:
        _programs.pop(key, None)
        _programs[key] = program
        if len(_programs) > _KEPT:
            del _programs[next(iter(_programs))]
    return program


def predict_rows(
    model: Module, shape: Blueprint, parameters: list[Value], inputs: Table
) -> tuple[Table, Any]:
    """The outputs of one of the library's own models, and the rows that failed."""

    def compile_model() -> Rows:
        trace = Trace()
        x = trace.inputs(inputs[0].tolist())
        with capturing(trace):
            for parameter in parameters:
                parameter.item()  # reading them now makes them inputs, in this order
            result = model(x)
            outputs = [each.data for each in (result if isinstance(result, list) else [result])]
        return Rows(finish(trace, outputs, clean_inputs=True), [[each.index for each in x]])

    rows = _remembered(shape, compile_model)
    return rows([parameter._data for parameter in parameters], [inputs])


class NativeRun:
    """While it trains, the weights live in native memory; `hand_back` returns them to the model."""

    def __init__(self, lesson: Lesson, trainer: Trainer, frozen: list[tuple[Value, str]]) -> None:
        self.optimizer, self.frozen, self.holding = lesson.optimizer, frozen, False
        self.run = Run(trainer, lesson.inputs, lesson.targets, lesson.batch)

    def advance(self, done: int) -> tuple[int, bool]:
        if not self.holding:
            optimizer = self.optimizer
            state = [[weight._data for weight in optimizer.parameters], *optimizer.state]
            frozen = [getattr(*source) for source in self.frozen]
            self.run.load(as_float(optimizer.lr), optimizer.steps, state, frozen)
            self.run.seek(done)
            self.holding = True
        return self.run.advance()

    def hand_back(self) -> None:
        if self.holding:
            steps, (weights, *state) = self.run.save()
            self.optimizer.commit(weights, state, steps)
            self.holding = False


def _overrides(optimizer: Optimizer, name: str) -> bool:
    return name in vars(optimizer) or getattr(type(optimizer), name) is not getattr(Optimizer, name)


def start_run(lesson: Lesson, ours: Blueprint | None) -> NativeRun | None:
    """None if Python must take every step. `ours` is the lesson's blueprint, if it has one."""
    optimizer, weights = lesson.optimizer, lesson.optimizer.parameters
    if _overrides(optimizer, "step") or _overrides(optimizer, "commit"):
        return None
    parameters = own_parameters(lesson.model) if ours else None
    frozen, which = [], None
    if parameters and parameters != weights:
        trained, position = set(weights), {each: i for i, each in enumerate(parameters)}
        frozen = [each for each in parameters if each not in trained]
        which = tuple(map(position.get, weights))
    lanes = lanes_for(lesson.batch, len(weights))

    def compile_lesson() -> Trainer:
        row = lesson.inputs[0].tolist(), lesson.targets[0].tolist()
        rate, step, draws = as_float(optimizer.lr), optimizer.steps + 1, None if ours else Draws()
        expected = None if ours else lesson.row_gradient(*row)
        example = Example(*row, rate, step, optimizer.state, expected)
        trainer = Trainer(weights, frozen, lesson.row_gradient, lesson.update, example, lanes)
        if draws and not draws.were_none(mattered=False):
            raise Untraceable
        return trainer

    try:
        if not parameters:
            trainer = compile_lesson()
            return NativeRun(lesson, trainer, trainer.captured)
        trainer = _remembered((ours, which, lanes), compile_lesson)
        return NativeRun(lesson, trainer, [(parameter, "_data") for parameter in frozen])
    except (Untraceable, ArithmeticError, ValueError):
        return None  # Python's first step will raise it, if it is real
