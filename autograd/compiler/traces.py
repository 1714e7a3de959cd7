"""A function's traces: how one is made, and how they are kept by the shape of the arguments."""

from __future__ import annotations

import enum
import math
from collections.abc import Callable, Hashable, Iterable, Sequence
from numbers import Integral
from typing import Any

from autograd.arithmetic import Arithmetic
from autograd.compiler.captures import capturing, no_random_draws
from autograd.compiler.passes import finish
from autograd.compiler.trace import LARGEST_EXACT, Trace
from autograd.trees import Structure, fixed_parts, flatten, unflatten
from autograd.value import Value

MAX_TRACES = 32  # for one shape of arguments; inputs that fit none of them run eagerly
MAX_SHAPES = 64  # the oldest is forgotten

Function = Callable[..., Any]


class Traced:
    """One run of a function, as a program. Its inputs are the arguments, then what it captured."""

    def __init__(self, function: Function, numbers: Sequence[Any], structure: Structure) -> None:
        trace = Trace()
        args, kwargs = unflatten(structure, trace.inputs(numbers))
        with no_random_draws(), capturing(trace) as captures:
            results, self.result = flatten(function(*args, **kwargs))
            outputs = [*map(trace.symbol, bare(results))]
        for thing in fixed_parts(self.result):
            if not isinstance(thing, str | None):
                raise TypeError(
                    "a compiled function must return numbers, or lists, tuples, dicts or arrays "
                    f"of them, but it returned {type(thing).__name__}"
                )
        self.numbers = [output.number for output in outputs]
        self.kinds = [type(number) for number in self.numbers]
        self.all_floats = set(self.kinds) <= {float}
        self.sources = captures.sources()
        self.spoiled = trace.spoiled or not all(map(math.isfinite, self.numbers))
        self.program = finish(trace, outputs)
        self.native: Any = None

    def captured(self) -> list[float]:
        """The present numbers of the `Value`s that it read."""
        return [*map(getattr, *self.sources)]


def try_tracing(function: Function, numbers: Sequence[Any], structure: Structure) -> Traced | None:
    """None where the function itself should have the last word, be that a number or an error."""
    try:
        traced = Traced(function, numbers, structure)
    except (ArithmeticError, ValueError):
        return None
    return None if traced.spoiled else traced


class Traces:
    def __init__(self) -> None:
        self._by_shape: dict[Hashable, list[Traced]] = {}

    def of_shape(self, structure: Structure, kinds: Hashable) -> list[Traced]:
        """The list itself, for the caller to add to."""
        try:
            return self._by_shape[structure, kinds]
        except (KeyError, TypeError):  # new, or holding something that cannot be a key
            _check_arguments(structure)
        for oldest in list(self._by_shape)[: 1 - MAX_SHAPES]:
            self._by_shape.pop(oldest, None)
        return self._by_shape.setdefault((structure, kinds), [])


def _check_arguments(structure: Structure) -> None:
    for thing in fixed_parts(structure):
        if not (callable(thing) or isinstance(thing, str | bytes | range | enum.Enum | None)):
            raise TypeError(
                f"jit cannot take {type(thing).__name__} as an argument, because it would not see "
                "changes inside it. Pass numbers, or lists, tuples, dicts or arrays of them."
            )


def bare(numbers: Iterable[Any]) -> list[Any]:
    return [number.data if isinstance(number, Value) else number for number in numbers]


def are_plain(numbers: Iterable[Any]) -> bool:
    """Whether floats can stand for these: no `Value`s, and no integers beyond a float's reach."""
    for number in numbers:
        if isinstance(number, Arithmetic):
            return False
        if isinstance(number, Integral) and abs(int(number)) >= LARGEST_EXACT:
            return False
    return True
