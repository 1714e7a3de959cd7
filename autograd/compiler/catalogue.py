"""A function's traces: how one is made and checked, and how they are kept by argument shape.

A symbol cannot pass for a float in every way. So each new trace is held against a run of the
function itself, and dropped unless the two agree.
"""

from __future__ import annotations

import enum
import math
from collections.abc import Callable, Hashable, Iterable, Sequence
from numbers import Integral
from operator import is_
from typing import Any

from autograd.arithmetic import Arithmetic
from autograd.compiler.captures import Draws, capturing
from autograd.compiler.passes import finish
from autograd.compiler.trace import LARGEST_EXACT, Trace, agree
from autograd.trees import Structure, fixed_parts, flatten, unflatten
from autograd.value import plain

MAX_TRACES = 32  # tries for one shape of arguments; inputs that fit none of them run eagerly
MAX_SHAPES = 64  # the oldest is forgotten

Function = Callable[..., Any]
Flat = tuple[list[Any], Structure]


class Traced:
    """One run of a function, as a program. Its inputs are the arguments, then what it captured."""

    def __init__(self, function: Function, parts: Sequence[Any], structure: Structure) -> None:
        trace = Trace()
        symbols = trace.inputs(flatten(parts)[0])
        arguments = unflatten(structure, symbols)
        with capturing(trace) as captures:
            results, self.result = flatten(function(*arguments[0], **arguments[1]))
            outputs = [trace.symbol(plain(result)) for result in results]
        after, _ = flatten(flatten(arguments, for_jit=True)[0])
        if len(after) != len(symbols) or not all(map(is_, after, symbols)):
            raise RuntimeError(
                "a compiled function changed one of its arguments, which later calls would not "
                "repeat. Work on a copy, and return it."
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


class Traces(list[Traced]):
    """Those for one shape of arguments."""

    tries = 0

    def learn(
        self, function: Function, arguments: Flat, eagerly: Callable[[], Flat]
    ) -> tuple[Flat, Traced | None]:
        """The eager result, and a sound trace of it if there is one. The caller adds that."""
        if self.tries >= MAX_TRACES:
            return _as_numbers(eagerly()), None
        draws = Draws()
        try:
            traced = Traced(function, *arguments)
        except (ArithmeticError, ValueError, LookupError, TypeError, AttributeError) as error:
            traced, failure = None, error
        numbers, structure = result = _as_numbers(eagerly())  # its own errors come first
        if not traced and not isinstance(failure, ArithmeticError):
            raise TypeError(
                f"the function runs, but cannot be traced: {str(failure).rstrip('.')}. Under jit, "
                "arguments are symbols, which take operators and ag functions; arrays of them can "
                "be sliced, summed and multiplied."
            ) from failure
        self.tries += 1
        same = bool(traced and traced.result == structure and agree(traced.numbers, numbers))
        sound = draws.were_none(mattered=not same) and traced and same and not traced.spoiled
        return result, traced if sound else None


def _as_numbers(result: Flat) -> Flat:
    numbers, structure = result
    for thing in fixed_parts(structure):
        if not isinstance(thing, str | None):
            raise TypeError(
                "a compiled function must return real numbers, or lists, tuples, dicts or arrays "
                f"of them, but it returned {type(thing).__name__}"
            )
    # Both a `Value` and a NumPy scalar give Python's own number by `item`.
    return [each.item() if hasattr(each, "item") else each for each in numbers], structure


class Shapes:
    def __init__(self) -> None:
        self._traces: dict[Hashable, Traces] = {}

    def traces(self, structure: Structure, kinds: Hashable) -> Traces:
        try:
            return self._traces[structure, kinds]
        except (KeyError, TypeError):  # new, or holding something that cannot be a key
            _check_arguments(structure)
        for oldest in list(self._traces)[: 1 - MAX_SHAPES]:
            self._traces.pop(oldest, None)
        return self._traces.setdefault((structure, kinds), Traces())


def _check_arguments(structure: Structure) -> None:
    for thing in fixed_parts(structure):
        settled = callable(thing) or isinstance(
            thing, str | bytes | bool | range | enum.Enum | None
        )
        if not (settled and isinstance(thing, Hashable)):
            raise TypeError(
                f"jit cannot take this {type(thing).__name__} as an argument, because it would not "
                "see changes inside it. Pass numbers, or lists, tuples, dicts or NumPy arrays of "
                "them, as from .to_numpy(). Let the function capture a mask or an object instead."
            )


def are_plain(numbers: Iterable[Any]) -> bool:
    """Whether floats can stand for these: no `Value`s, and no integers beyond a float's reach."""
    for number in numbers:
        if isinstance(number, Arithmetic):
            return False
        if isinstance(number, Integral) and abs(int(number)) >= LARGEST_EXACT:
            return False
    return True
