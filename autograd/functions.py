"""Functions whose arguments need arranging before they reach the table.

Like the table's own entries, they give a float for plain numbers and a `Value` for `Value`s.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

from autograd import ops
from autograd.arithmetic import Arithmetic
from autograd.op import Op, Scalar, as_float
from autograd.value import Value, as_number, as_value, plain


def leaky_relu(x: Scalar, slope: Scalar = ops.LEAK) -> Any:
    """x above zero, and slope·x elsewhere."""
    return ops.leaky_relu(x, slope)


def sum(terms: Iterable[Scalar]) -> Any:
    """The sum, as one node however many terms there are."""
    terms = list(terms)
    return ops.total(*terms) if len(terms) > 1 else ops.identity(*terms or [0.0])


def mean(terms: Iterable[Scalar]) -> Any:
    terms = _some(terms, "mean")
    return sum(terms) / len(terms)


def dot(a: Iterable[Scalar], b: Iterable[Scalar]) -> Any:
    """a₁b₁ + a₂b₂ + …, as one node."""
    a, b = list(a), list(b)
    if len(a) != len(b):
        raise ValueError(f"dot needs two sequences of one length, but got {len(a)} and {len(b)}")
    return ops.dot(*a, *b) if a else 0.0


def logsumexp(logits: Iterable[Scalar]) -> Any:
    """log Σ exp(logit), without overflow."""
    logits = _some(logits, "logsumexp")
    return ops.logsumexp(*logits) if len(logits) > 1 else ops.identity(*logits)


def softmax(logits: Iterable[Scalar]) -> list[Any]:
    """Probabilities in proportion to exp(logit), without overflow."""
    logits = [z if isinstance(z, Value) else as_number(z) for z in _some(logits, "softmax")]
    shares = ops.softmax(logits)
    if any(isinstance(z, Value) for z in logits):  # a lone logit's share is the constant 1
        return [*map(as_value, shares)]
    return shares


def _some(numbers: Iterable[Scalar], name: str) -> list[Scalar]:
    numbers = list(numbers)
    if not numbers:
        raise ValueError(f"{name} needs at least one number, but got none")
    return numbers


def primitive(name: str, value: Callable[..., float], slopes: Callable[..., Any]) -> Op:
    """An operation of your own, which works wherever the built-in ones do.

    `value(*operands)` takes floats and may call any library. `slopes(result, *operands)` gives the
    derivative in each operand: one number for one operand, else a tuple. Write it with operators
    and `ag` functions, and it serves for higher derivatives, explanations and `jit` too.
    """
    if not (isinstance(name, str) and callable(value) and callable(slopes)):
        raise TypeError("primitive takes a name, a value function and a slopes function")
    return Op(name, _CheckedValue(value), _CheckedSlopes(name, slopes))


class _CheckedValue:
    """A user's function, whose result must be a number. A class, so that it can be pickled."""

    def __init__(self, value: Callable[..., float]) -> None:
        self.value = value

    def __call__(self, *operands: float) -> float:
        return as_number(self.value(*operands))


class _CheckedSlopes:
    def __init__(self, name: str, slopes: Callable[..., Any]) -> None:
        self.name, self.slopes = name, slopes

    def __call__(self, result: Scalar, *operands: Scalar) -> Any:
        given = self.slopes(result, *operands)
        several = isinstance(given, (tuple, list)) or getattr(given, "shape", ()) != ()
        slopes = list(given) if several else [given]
        if len(slopes) != len(operands):
            raise TypeError(
                f"{self.name} has {len(operands)} operand(s), but its rule gave {len(slopes)} "
                "slope(s). Return one slope for each operand."
            )
        if not isinstance(result, Value):  # a rule may use a Value, but none may land in a .grad
            slopes = [*map(plain, slopes)]
        slopes = [s if isinstance(s, Arithmetic) or s != s else as_float(s) for s in slopes]
        return slopes if len(operands) > 1 else slopes[0]
