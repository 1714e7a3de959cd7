"""Activations by name, and the starting weights that suit them."""

from __future__ import annotations

import math
import operator
import random
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from autograd import functions, ops
from autograd.arithmetic import Arithmetic
from autograd.value import Value

T = TypeVar("T")
Activation = str | Callable[[Value], Value]

ACTIVATIONS: dict[str, Callable[[Value], Value]] = {
    "linear": Arithmetic.__pos__,
    "step": Arithmetic.step,
    "sigmoid": Arithmetic.sigmoid,
    "tanh": Arithmetic.tanh,
    "relu": Arithmetic.relu,
    "leaky_relu": Arithmetic.leaky_relu,
    "gelu": Arithmetic.gelu,
    "silu": Arithmetic.silu,
    "softplus": Arithmetic.softplus,
}
_RECTIFIERS = ("relu", "leaky_relu", "gelu", "silu", "softplus")


def _xavier(nin: int, nout: int) -> float:
    return math.sqrt(2 / (nin + nout))


def _he(nin: int, nout: int) -> float:
    return math.sqrt(2 / nin)


SPREADS = {"xavier": _xavier, "he": _he}


def choose(name: Any, choices: Mapping[str, T], what: str) -> T:
    """Look a name up, whatever its case, or say what the choices are."""
    if isinstance(name, str) and (key := name.strip().lower().replace("-", "_")) in choices:
        return choices[key]
    raise ValueError(f"unknown {what} {name!r}; choose from {', '.join(choices)}")


def activation_named(activation: Activation) -> Activation:
    """The library's name for an activation, or the user's own function."""
    if activation is functions.leaky_relu:
        return "leaky_relu"
    for name, method in ACTIVATIONS.items():
        if activation in (method, getattr(ops, name, method)):
            return name
    if callable(activation):
        return activation
    return choose(activation, {name: name for name in ACTIVATIONS}, "activation")


def default_init(activation: Activation) -> str:
    return "he" if activation in _RECTIFIERS else "xavier"


def generator(seed: int | random.Random | None) -> Any:
    """Where weights are drawn from: without a seed, `random` itself, so `random.seed` works."""
    if seed is None:
        return random
    return seed if isinstance(seed, random.Random) else random.Random(operator.index(seed))


def count(number: Any, what: str, least: int = 1) -> int:
    """A size given by the user, checked."""
    if isinstance(number, bool) or not hasattr(number, "__index__"):
        raise TypeError(f"{what} must be a whole number, but got {number!r}")
    if number < least:
        raise ValueError(f"{what} must be at least {least}, but got {number}")
    return operator.index(number)
