"""Taking training steps. Native code takes all that it can vouch for, and Python takes the rest."""

from __future__ import annotations

import copy
import math
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np

from autograd import functions
from autograd.derivatives import to_be_differentiated
from autograd.mapping import at_row, vmap
from autograd.nn.blueprint import Blueprint, blueprint
from autograd.nn.data import Table
from autograd.nn.losses import LOSSES, Loss
from autograd.nn.modules import Module
from autograd.nn.optim import SGD, Adam, Optimizer
from autograd.nn.shuffling import Stretch
from autograd.op import NotANumber, is_real
from autograd.twins import derivatives
from autograd.value import Value

if TYPE_CHECKING:
    from autograd.nn.native import NativeRun

_OUR_OPTIMIZERS = SGD, Adam
_ROWS_A_GRAPH = 64  # so that memory does not grow with the batch
_NUMBERS_A_CALL = 1 << 18


class Lesson(NamedTuple):
    model: Module
    loss: Loss
    optimizer: Optimizer
    inputs: Table
    targets: Table
    batch: int

    def row_loss(self, x: Sequence[Any], target: Sequence[Any]) -> Value:
        given = target[0] if len(target) == 1 else list(target)
        loss = to_be_differentiated(lambda: self.loss(self.model(list(x)), given))
        if isinstance(loss, Value):
            return loss
        if not is_real(loss):
            raise TypeError(f"the loss must be one number, but got {type(loss).__name__}")
        return Value(loss)  # as max(0, …) gives

    def losses(self, rows: Iterable[int]) -> Iterator[Value]:
        for row in rows:
            with at_row(row):
                loss = self.row_loss(self.inputs[row].tolist(), self.targets[row].tolist())
            yield loss

    def with_gradient(self, loss: Value) -> list[Any]:
        return [loss.data, *derivatives([loss], self.optimizer.parameters)[0]]

    def row_gradient(self, x: Sequence[Any], target: Sequence[Any]) -> list[Any]:
        """One row's loss, then its gradient. This is what gets traced."""
        return self.with_gradient(self.row_loss(x, target))

    def row_gradient_of_arrays(self, x: Table, target: Table) -> Table:
        return np.array(self.row_gradient(x.tolist(), target.tolist()))

    def update(self, rate: Any, step: Any, *arguments: Any) -> Sequence[Any]:
        """The optimiser's rule, with what changes between steps and calls as its arguments."""
        optimizer = copy.copy(self.optimizer)
        optimizer.lr = rate
        if type(optimizer) not in _OUR_OPTIMIZERS:  # which never look at it
            optimizer.steps = step - 1
        return optimizer.checked(optimizer.update(step, *arguments))

    def blueprint(self) -> Blueprint | None:
        """Equal for lessons that can share their code. None if any part is a user's."""
        kind, settings = type(self.optimizer), self.optimizer.settings() | {"lr": None}
        ours = self.loss in LOSSES.values() and kind in _OUR_OPTIMIZERS
        if ours and not any(map(callable, settings.values())) and (model := blueprint(self.model)):
            return model, self.loss, kind, repr(settings)
        return None


class Stepper:
    """Use it in a `with`: leaving that puts the weights of the last whole step into the model."""

    def __init__(self, lesson: Lesson, compile: bool | None) -> None:
        self.lesson = lesson
        self.native: NativeRun | None = None
        self._row_gradients: Any = None
        ours = lesson.blueprint()
        if compile or (compile is None and ours):
            from autograd.compiler.jit import jit
            from autograd.nn.native import start_run

            self.native = start_run(lesson, ours)
            if not ours:  # its rows may branch, or its optimiser may have its own `step`
                self._row_gradients = jit(vmap(lesson.row_gradient_of_arrays))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        if self.native:
            self.native.hand_back()
        self.lesson.optimizer.zero_grad()

    def run(self, stretch: Stretch, totals: Table) -> Iterator[int]:
        """Train, and add to each epoch's total loss. Now and then, yields the rows done so far."""
        rows, native = len(self.lesson.inputs), self.native
        done, python_steps, patience = stretch.start, 0, 1
        if native:
            native.run.aim(totals, *stretch)
        while done < stretch.stop:
            if native and not python_steps:
                before, (done, stuck) = done, native.advance(done)
                if stuck:
                    native.hand_back()
                    # Going back and forth has a price, so back off while it gains nothing.
                    python_steps = patience = 2 * patience if done == before else 1
            else:
                epoch, start = divmod(done, rows)
                size = min(self.lesson.batch, rows - start)
                order = (
                    range(start, rows)
                    if stretch.order is None
                    else stretch.order[done - stretch.start :]
                )
                totals[epoch] += self._step(order[:size], epoch + 1)
                done, python_steps = done + size, max(0, python_steps - 1)
            yield done

    def _step(self, batch: Any, epoch: int) -> float:
        optimizer = self.lesson.optimizer
        try:
            loss, *gradient = self._totals(batch)
            if not math.isfinite(loss):
                raise FloatingPointError(f"the loss is {loss}.")
            for parameter, total in zip(optimizer.parameters, gradient, strict=True):
                parameter.grad = total * (1 / len(batch))
            optimizer.step()
        except (FloatingPointError, OverflowError, NotANumber) as error:
            raise FloatingPointError(
                f"training diverged in epoch {epoch}: {error} The model keeps its last finite "
                f"weights. Try a rate below {optimizer.lr:g}, or scale X and y to about ±1."
            ) from error
        return loss

    def _totals(self, batch: Any) -> list[float]:
        """The loss and then the gradient, summed over a batch."""
        lesson = self.lesson
        totals = np.zeros(1 + len(lesson.optimizer.parameters))
        size = max(1, _NUMBERS_A_CALL // len(totals)) if self._row_gradients else _ROWS_A_GRAPH
        for start in range(0, len(batch), size):
            part = batch[start : start + size]
            with np.errstate(all="ignore"):  # the step will refuse what is not finite
                totals += self._compiled(part) if self._row_gradients else self._eager(part)
        return totals.tolist()

    def _compiled(self, rows: Any) -> Any:
        try:
            return self._row_gradients(self.lesson.inputs[rows], self.lesson.targets[rows]).sum(0)
        except (ArithmeticError, ValueError):
            return self._eager(rows)  # which raises it again, with the row's number in X

    def _eager(self, rows: Any) -> list[float]:
        return self.lesson.with_gradient(functions.sum(self.lesson.losses(rows)))
