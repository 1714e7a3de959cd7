"""`fit`: check everything, then take steps, natively where that is safe and in Python otherwise."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from autograd.graph import topological_order
from autograd.nn import losses
from autograd.nn.blueprint import end_neurons, input_width
from autograd.nn.data import Table, as_examples, first_failure
from autograd.nn.init import choose, count
from autograd.nn.losses import Loss
from autograd.nn.modules import Module
from autograd.nn.optim import Adam, Optimizer
from autograd.nn.progress import Progress
from autograd.nn.shuffling import Stretch, shuffled
from autograd.nn.stepping import Lesson, Stepper


@dataclass(repr=False)
class History:
    """`loss` has each epoch's mean loss, with each row's taken just before its update."""

    loss: list[float]

    def __repr__(self) -> str:
        if not self.loss:
            return "History(0 epochs)"
        return f"History({len(self.loss)} epochs, loss {self.loss[0]:.4g} → {self.loss[-1]:.4g})"

    def _repr_html_(self) -> str:
        from autograd.viz.display import history_html

        return history_html(self)


def fit(
    model: Module,
    X: Any,
    y: Any,
    *,
    loss: str | Loss | None = None,
    optimizer: Optimizer | None = None,
    epochs: int = 100,
    batch_size: int | None = None,
    shuffle: bool = True,
    seed: int | None = None,
    progress: bool | None = None,
    compile: bool | None = None,
) -> History:
    """Train a model on the rows of X and y.

    loss        a name, or a function of (prediction, target); by default "bce" for a sigmoid
                output, else "mse"
    optimizer   by default, Adam on all the model's parameters
    batch_size  rows a step; by default, all of them
    seed        for the shuffling; by default it comes from `random`
    progress    by default, a bar appears once a run has taken two seconds
    compile     by default the library's own parts run natively and yours eagerly. True is your
                word that your code is pure; False is always eager.
    """
    if not isinstance(model, Module):
        raise TypeError(f"fit needs an nn.Module, but got {type(model).__name__}")
    epochs = count(epochs, "epochs", least=0)
    seed = None if seed is None else count(seed, "seed", least=0)
    inputs, targets = as_examples(X, y, input_width(model))
    rows = len(inputs)
    batch = rows if batch_size is None else min(rows, count(batch_size, "batch_size"))
    loss = choose_loss(model, loss)
    check_targets(model, loss, inputs, targets)
    lesson = Lesson(model, loss, _optimizer_for(model, optimizer), inputs, targets, batch)
    _check_trainable(lesson)

    totals = np.zeros(epochs)
    in_order = [Stretch(0, epochs * rows, None)]
    with Stepper(lesson, compile) as stepper, Progress(epochs, progress) as bar:
        for stretch in (
            shuffled(epochs, rows, batch, seed) if shuffle and batch < rows else in_order
        ):
            for done in stepper.run(stretch, totals):
                finished = done // rows
                bar.show(finished, totals[finished - 1] / rows if finished else None)
    return History((totals / rows).tolist())


def choose_loss(model: Module, loss: str | Loss | None) -> Loss:
    if callable(loss):
        return loss
    if loss is None:
        ends = end_neurons(model)
        loss = "bce" if ends and all(each.activation == "sigmoid" for each in ends) else "mse"
    return choose(loss, losses.LOSSES, "loss")


def check_targets(model: Module, loss: Loss, inputs: Table, targets: Table) -> None:
    """Refuse now what one of the library's losses would refuse halfway through."""
    if loss not in losses.LOSSES.values():
        return
    if ends := end_neurons(model):
        outputs, activation = len(ends), ends[0].activation
        if loss is losses.bce and isinstance(activation, str) and activation != "sigmoid":
            raise ValueError(
                f"bce takes probabilities, but the model's output is {activation!r}. "
                "Build it with output='sigmoid', or choose another loss."
            )
    else:
        outputs = np.size(model(inputs[0].tolist()))
    losses.check_widths(loss, outputs, targets.shape[1])
    rule = losses.TARGETS.get(loss)
    if rule and (found := first_failure(targets, lambda t: rule.accepts(t, outputs))):
        raise ValueError(f"y, row {found[0]}: {losses.bad_target(loss, targets[found], outputs)}")


def _optimizer_for(model: Module, optimizer: Optimizer | None) -> Optimizer:
    if optimizer is None:
        return Adam(model.parameters())
    if not isinstance(optimizer, Optimizer):
        raise TypeError(
            "optimizer must be an nn.Optimizer, such as nn.SGD(model.parameters(), lr=0.1) or "
            f"nn.Adam(model.parameters()), but got {optimizer!r:.60}"
        )
    return optimizer


def _check_trainable(lesson: Lesson) -> None:
    """Refuse a loss that none of the optimiser's parameters can move, unless it is 0 already."""
    ends, weights = end_neurons(lesson.model), lesson.optimizer.parameters
    if ends and ends[-1].b is weights[-1] and lesson.loss in losses.LOSSES.values():
        return  # as it nearly always is, and no row need be run to see it
    trained, worst = set(weights), 0.0
    for loss in lesson.losses(range(len(lesson.inputs))):
        if not trained.isdisjoint(topological_order(loss)):
            return
        worst = max(worst, abs(loss.data))
    if worst:
        raise ValueError(
            "the loss depends on none of the optimiser's parameters, so it would train nothing. "
            "Was the optimiser made for another model? Or does .data, .item() or .detach() cut "
            "the gradient off, in the model or the loss?"
        )
