"""Rosenblatt's perceptron: one step neuron, trained without gradients."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from autograd.arithmetic import all_finite
from autograd.nn.data import as_examples, first_failure
from autograd.nn.init import count
from autograd.nn.modules import Neuron
from autograd.op import as_float


@dataclass(repr=False)
class Outcome:
    """`mistakes` has the number of rows that each epoch got wrong. True if it converged."""

    mistakes: list[int]

    @property
    def converged(self) -> bool:
        return self.mistakes[-1] == 0

    def __bool__(self) -> bool:
        return self.converged

    def __repr__(self) -> str:
        if self.converged:
            return f"The perceptron converged: epoch {len(self.mistakes)} made no mistakes."
        return (
            f"The perceptron did not converge: epoch {len(self.mistakes)} still made "
            f"{self.mistakes[-1]} mistake(s). If no straight line separates the classes, as with "
            "XOR, it never will: use an MLP with a hidden layer."
        )


class Perceptron(Neuron):
    """step(w·x + b), with weights that start at 0."""

    def __init__(self, nin: int) -> None:
        super().__init__(nin, activation="step", seed=0)
        for weight in self.w:
            weight.data = 0.0

    def fit(self, X: Any, y: Any, *, lr: float = 1.0, epochs: int = 100) -> Outcome:
        """Apply w += lr·(t − y)·x row by row, until an epoch makes no mistakes."""
        inputs, targets = as_examples(X, y, len(self.w))
        if targets.shape[1] != 1:
            raise ValueError(f"a perceptron has one output, but y has {targets.shape[1]} a row")
        if found := first_failure(targets, lambda t: (t == 0) | (t == 1)):
            problem = f"a perceptron needs targets of 0 or 1, but got {targets[found]:g}"
            raise ValueError(f"y, row {found[0]}: {problem}")
        if not 0 < (lr := as_float(lr)) < float("inf"):
            raise ValueError(f"lr must be above 0 and finite, but got {lr}")
        mistakes: list[int] = []
        for _ in range(count(epochs, "epochs")):
            mistakes.append(0)
            for x, [target] in zip(inputs.tolist(), targets.tolist(), strict=True):
                if error := target - self(x).data:
                    mistakes[-1] += 1
                    self._nudge(lr * error, x)
            if not mistakes[-1]:
                break
        return Outcome(mistakes)

    def _nudge(self, amount: float, x: list[float]) -> None:
        parameters = [*self.w, self.b]
        moved = [p.data + amount * given for p, given in zip(parameters, [*x, 1.0], strict=True)]
        if not all_finite(moved):
            raise FloatingPointError("a weight would become infinite. Scale X down, or lower lr.")
        for parameter, number in zip(parameters, moved, strict=True):
            parameter.data = number

    def __repr__(self) -> str:
        return f"Perceptron({len(self.w)})"
