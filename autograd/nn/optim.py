"""Optimisers. Each is one `update` rule for one weight, which eager and compiled training share."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Iterable, Sequence, Sized
from itertools import chain, repeat
from typing import Any

from autograd.arithmetic import all_finite
from autograd.op import as_float
from autograd.value import Value


class Optimizer:
    """Moves its parameters against their gradients. Subclass it and write `update`."""

    memory = 0  # how many numbers `update` keeps for each weight; they start at 0

    def __init__(self, parameters: Iterable[Value], lr: float) -> None:
        self.parameters = _leaves(parameters)
        self.lr = _setting("lr", lr)
        self.steps = 0
        self.state = [[0.0] * len(self.parameters) for _ in range(self.memory)]

    def update(self, step: float, weight: float, grad: float, *state: float) -> Sequence[float]:
        """The new weight, then its new state. `step` counts from 1."""
        raise NotImplementedError

    def step(self) -> None:
        """Update every parameter, or none if any would become infinite or NaN."""
        weights = [parameter._data for parameter in self.parameters]
        grads = [parameter.grad for parameter in self.parameters]
        rows = list(map(self.update, repeat(self.steps + 1), weights, grads, *self.state))
        self.checked(rows[0])
        if not all_finite([*chain.from_iterable(rows)]):
            i = next(i for i, row in enumerate(rows) if not all_finite(row))
            raise FloatingPointError(
                f"this step would make {self.parameters[i].label or f'parameter {i}'} infinite or "
                f"NaN: it is {weights[i]:.4g}, and its gradient {grads[i]:.4g}. No weight changed."
            )
        new_weights, *state = map(list, zip(*rows, strict=True))
        self.commit(new_weights, state, self.steps + 1)

    def checked(self, outcome: Sequence[float]) -> Sequence[float]:
        if not isinstance(outcome, Sized) or len(outcome) != 1 + self.memory:
            raise TypeError(
                f"update must return a tuple of the new weight and {self.memory} state "
                "number(s). To keep more for each weight, set the class's `memory`."
            )
        return outcome

    def commit(self, weights: list[float], state: list[list[float]], steps: int) -> None:
        """Take on the outcome of one or more whole steps."""
        owners = [*self.parameters, self, self]
        names = ["_data"] * len(weights) + ["state", "steps"]
        # One loop inside C, so that Ctrl-C cannot land between two weights.
        deque(map(setattr, owners, names, [*map(float, weights), state, steps]), maxlen=0)

    def zero_grad(self) -> None:
        for parameter in self.parameters:
            parameter.grad = 0.0

    def settings(self) -> dict[str, Any]:
        hidden = ("parameters", "state", "steps")
        return {name: setting for name, setting in vars(self).items() if name not in hidden}

    def __repr__(self) -> str:
        settings = ", ".join(f"{name}={setting!r}" for name, setting in self.settings().items())
        return f"{type(self).__name__}({len(self.parameters)} parameters, {settings})"


class SGD(Optimizer):
    """w ← w − lr·g. With momentum β: v ← βv + g, then w ← w − lr·v."""

    memory = 1

    def __init__(
        self,
        parameters: Iterable[Value],
        lr: float = 0.01,
        momentum: float = 0.0,
        weight_decay: float = 0.0,
    ) -> None:
        super().__init__(parameters, lr)
        self.momentum = _setting("momentum", momentum, below=1)
        self.weight_decay = _setting("weight_decay", weight_decay)

    def update(self, step: float, weight: float, grad: float, *state: float) -> Sequence[float]:
        [velocity] = state
        if self.weight_decay:
            grad += self.weight_decay * weight
        if self.momentum:
            grad = velocity = self.momentum * velocity + grad
        return weight - self.lr * grad, velocity


class Adam(Optimizer):
    """Adam (Kingma and Ba, 2015), with PyTorch's defaults and its form of weight decay."""

    memory = 2

    def __init__(
        self,
        parameters: Iterable[Value],
        lr: float = 0.001,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0.0,
    ) -> None:
        super().__init__(parameters, lr)
        first, second = betas
        self.betas = _setting("betas[0]", first, below=1), _setting("betas[1]", second, below=1)
        self.eps = _setting("eps", eps)
        self.weight_decay = _setting("weight_decay", weight_decay)
        if not self.eps:
            raise ValueError("eps must be above 0, or a weight with no gradient divides 0 by 0")

    def update(self, step: float, weight: float, grad: float, *state: float) -> Sequence[float]:
        (mean, square), (first, second) = state, self.betas
        if self.weight_decay:
            grad += self.weight_decay * weight
        mean = first * mean + (1 - first) * grad
        square = second * square + (1 - second) * grad * grad
        # Both averages start at 0, so early ones are too small by a factor of 1 − βᵗ.
        rate, boost = self.lr / (1 - first**step), 1 / (1 - second**step)
        return weight - rate * mean / ((square * boost) ** 0.5 + self.eps), mean, square


def _leaves(parameters: Iterable[Value]) -> list[Value]:
    if not isinstance(parameters, Iterable):
        raise TypeError(
            f"an optimiser takes a list of Values, such as model.parameters(), "
            f"but got {type(parameters).__name__}"
        )
    parameters = list(parameters)
    if not parameters:
        raise ValueError("an optimiser needs at least one parameter, but got none")
    for i, parameter in enumerate(parameters):
        if not isinstance(parameter, Value):
            raise TypeError(f"parameter {i} must be a Value, but is {type(parameter).__name__}")
        if parameter._op is not None:
            raise ValueError(
                f"parameter {i} is not a leaf but the result of {parameter._op.name}, so updating "
                "it would train nothing. `p -= lr * p.grad` makes such a result: write "
                "`p.data -= lr * p.grad`."
            )
    return list(dict.fromkeys(parameters))  # a shared weight takes one step, not two


def _setting(name: str, number: float, below: float = math.inf) -> float:
    try:
        number = as_float(number)
    except (TypeError, ValueError) as error:
        raise type(error)(f"{name}: {error}") from None
    if not 0 <= number < below:
        limit = f"below {below}" if below < math.inf else "finite"
        raise ValueError(f"{name} must be at least 0 and {limit}, but got {number}")
    return number
