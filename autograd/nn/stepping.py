"""Taking training steps."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from autograd import functions
from autograd.mapping import at_row
from autograd.nn.data import Table
from autograd.nn.losses import Loss
from autograd.nn.modules import Module
from autograd.nn.optim import Optimizer
from autograd.twins import derivatives
from autograd.value import Value

Order = NDArray[np.int32] | None


class Lesson(NamedTuple):
    model: Module
    loss: Loss
    optimizer: Optimizer
    inputs: Table
    targets: Table
    batch: int

    def row_loss(self, x: list[Any], target: list[Any]) -> Value:
        return self.loss(self.model(x), target[0] if len(target) == 1 else target)


class Stepper:
    def __init__(self, lesson: Lesson, compile: bool | None) -> None:
        self.lesson = lesson

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.lesson.optimizer.zero_grad()

    def run(self, first: int, totals: Table, order: Order) -> Iterator[int]:
        lesson = self.lesson
        n, done = len(lesson.inputs), 0
        while done < n * len(totals):
            epoch, start = divmod(done, n)
            size = min(lesson.batch, n - start)
            rows = range(start, start + size) if order is None else order[done : done + size]
            loss = functions.sum(
                lesson.row_loss(lesson.inputs[r].tolist(), lesson.targets[r].tolist()) for r in rows
            )
            for p, g in zip(
                lesson.optimizer.parameters, derivatives([loss], lesson.optimizer.parameters)[0]
            ):
                p.grad = g / size
            lesson.optimizer.step()
            totals[epoch] += loss.data
            done += size
            yield done
