"""`jit`: keep a function's traces, run one whose guards hold, and fall back on the function itself."""

from __future__ import annotations

import enum
import functools
import math
import sys
from collections.abc import Callable, Hashable, Sequence
from operator import call
from types import MethodType
from typing import Any

import numpy as np

from autograd.arithmetic import Arithmetic
from autograd.compiler.captures import capturing, no_random_draws, tracing
from autograd.compiler.entry import shortcut
from autograd.compiler.passes import finish
from autograd.compiler.runtime import Once, Rows, Table
from autograd.compiler.trace import LARGEST_EXACT, Trace
from autograd.derivatives import differentiating
from autograd.mapping import Mapped, columns, require_same_result, row_of
from autograd.trees import Structure, fixed_parts, flatten, unflatten
from autograd.value import Value

MAX_TRACES = 32  # for one shape of arguments; inputs that fit none of them run eagerly
MAX_SHAPES = 64  # the oldest is forgotten
_SHORTCUTS = 8

Function = Callable[..., Any]


class Traced:
    """One run of a function, as a program. Its inputs are the arguments, then what it captured."""

    def __init__(self, function: Function, structure: Structure, numbers: Sequence[Any]) -> None:
        trace = Trace()
        args, kwargs = unflatten(structure, trace.inputs(numbers))
        with no_random_draws(), capturing(trace) as captures:
            results, self.result = flatten(function(*args, **kwargs))
            outputs = [*map(trace.symbol, _bare(results))]
        for thing in fixed_parts(self.result):
            if not isinstance(thing, str | None):
                raise TypeError(
                    "a compiled function must return numbers, or lists, tuples, dicts or arrays "
                    f"of them, but it returned {type(thing).__name__}"
                )
        self.numbers = [output.number for output in outputs]
        self.kinds = [type(number) for number in self.numbers]
        self.all_floats = set(self.kinds) <= {float}
        self.captured = captures.sources()
        self.spoiled = trace.spoiled or not all(map(math.isfinite, self.numbers))
        self.program = finish(trace, outputs)
        self.native: Any = None

    def inputs(self, numbers: list[Any]) -> list[Any]:
        return numbers + [*map(getattr, *self.captured)]


class Jitted:
    """A compiled function. See `jit`."""

    def __init__(self, function: Function) -> None:
        if not callable(function):
            raise TypeError(f"jit takes a function, but got {type(function).__name__}")
        functools.update_wrapper(self, function, updated=())
        self.function = function
        self._traces: dict[Hashable, list[Traced]] = {}
        self._shortcuts: list[Callable[[Any], Any]] = []

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if not kwargs:
            for attempt in self._shortcuts:
                if (result := attempt(args)) is not None:
                    return result
        if tracing() or differentiating():  # the enclosing one needs to see the operations
            return self.function(*args, **kwargs)
        if isinstance(self.function, Mapped):
            return self._call_rows(self.function, args, kwargs)
        return self._call_once(args, kwargs)

    def _call_once(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        numbers, structure = flatten((args, kwargs))
        kinds = tuple(map(type, numbers))
        if not _are_plain(numbers, kinds):
            return self.function(*args, **kwargs)
        traces = self._traces_for(structure, kinds)
        for traced in traces:
            outputs = traced.native(traced.inputs(numbers))
            if math.isfinite(outputs[0]):
                typed = outputs if traced.all_floats else map(call, traced.kinds, outputs)
                return unflatten(traced.result, typed)

        if len(traces) >= MAX_TRACES or not (
            new := _try_tracing(self.function, structure, numbers)
        ):
            numbers, structure = flatten(self.function(*args, **kwargs))
            return unflatten(structure, _bare(numbers))
        new.native = Once(new.program)
        traces.append(new)
        pure_floats = new.all_floats and set(kinds) <= {float} and not (kwargs or new.captured[0])
        if pure_floats and not new.native.linked.calls_python:
            if quick := shortcut(new.native, flatten(args)[1], new.result):
                self._shortcuts = [*self._shortcuts, quick][-_SHORTCUTS:]
        return unflatten(new.result, new.numbers)

    def _call_rows(self, mapped: Mapped, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        args, on_rows, count = mapped.arrange(args)
        whole = [arg for arg, on in zip(args, on_rows, strict=True) if not on]
        shared, _ = flatten((whole, kwargs))
        tables = _tables([arg for arg, on in zip(args, on_rows, strict=True) if on])
        if not tables or not _are_plain(shared, [*map(type, shared)]):
            return mapped.stack(args, on_rows, count, kwargs)

        def arguments(row: int) -> tuple[list[Any], Structure]:
            """A row's arguments first, so that the inputs that vary come first."""
            own = [row_of(arg, row) for arg, on in zip(args, on_rows, strict=True) if on]
            return flatten(((own, whole), kwargs))

        def function(own: list[Any], others: list[Any], /, **options: Any) -> Any:
            sources = iter(others), iter(own)
            return mapped.function(*[next(sources[on]) for on in on_rows], **options)

        first, structure = arguments(0)
        traces = self._traces_for(structure, tuple(map(type, first)), tuple(on_rows))
        results = _Results(count)
        tried = 0
        while len(results.pending):
            row = int(results.pending[0])
            if tried < len(traces):
                traced, tried = traces[tried], tried + 1
                subset = tables if results.table is None else [t[results.pending] for t in tables]
                results.add(traced.result, *traced.native(traced.inputs(shared), subset))
            elif tried < MAX_TRACES and (new := _try_tracing(function, *arguments(row)[::-1])):
                inputs = iter(new.program.inputs)
                sources = [[next(inputs) for _ in range(table.shape[1])] for table in tables]
                new.native = Rows(new.program, sources)
                traces.append(new)
            else:
                numbers, structure = mapped.call_row(args, on_rows, row, kwargs)
                results.add_first(structure, _bare(numbers))
        return columns(results.structure, results.table)

    def _traces_for(self, structure: Structure, *more: Hashable) -> list[Traced]:
        try:
            return self._traces[structure, more]
        except (KeyError, TypeError):  # new, or holding something that cannot be a key
            _check_arguments(structure)
        for oldest in list(self._traces)[: 1 - MAX_SHAPES]:
            self._traces.pop(oldest, None)
        return self._traces.setdefault((structure, more), [])

    def program(self, *args: Any, **kwargs: Any) -> str:
        """The instructions that these arguments lead to, as text. Under `vmap`, for the first row."""
        function = self.function
        if isinstance(function, Mapped):
            args, on_rows, _ = function.arrange(args)
            args = tuple(
                row_of(arg, 0) if on else arg for arg, on in zip(args, on_rows, strict=True)
            )
            function = function.function
        numbers, structure = flatten((args, kwargs))
        return str(Traced(function, structure, numbers).program)

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        return self if instance is None else MethodType(self, instance)

    def __repr__(self) -> str:
        return f"jit({getattr(self.function, '__name__', self.function)})"

    def __reduce__(self) -> str | tuple[Any, ...]:
        name = getattr(self, "__qualname__", "")
        if getattr(sys.modules.get(self.__module__), name, None) is self:
            return name  # as a decorator, we have taken the function's name
        return Jitted, (self.function,)  # machine code stays behind, and is compiled again


def jit(function: Function) -> Jitted:
    """The same pure function, run as native code. It returns plain numbers.

    `if`, `while`, `max` and `sorted` work: each way through them is traced when it is first met.
    `Value`s that the function captures are read at each call, but other globals and attributes
    are fixed by the trace.
    """
    return Jitted(function)


class _Results:
    """The results of `vmap`, as they come in from one trace after another."""

    def __init__(self, count: int) -> None:
        self.pending: Any = range(count)
        self.table: Any = None
        self.structure: Structure = None

    def add(self, structure: Structure, table: Table, failed: Any) -> None:
        """`table` is for the pending rows, and those at `failed` among them stay so."""
        if len(failed) == len(table):
            return
        if self.table is None:
            self.structure, self.table, self.pending = structure, table, failed
        else:
            require_same_result(self.structure, structure, np.delete(self.pending, failed)[0])
            self.table[self.pending] = table
            self.pending = self.pending[failed]

    def add_first(self, structure: Structure, numbers: list[float]) -> None:
        if self.table is None:
            self.structure, self.pending = structure, np.array(self.pending)
            self.table = np.empty((len(self.pending), len(numbers)))
        require_same_result(self.structure, structure, self.pending[0])
        self.table[self.pending[0], : len(numbers)] = numbers
        self.pending = self.pending[1:]


def _try_tracing(function: Function, structure: Structure, numbers: Sequence[Any]) -> Traced | None:
    """None where the function itself should have the last word, be that a number or an error."""
    try:
        traced = Traced(function, structure, numbers)
    except (ArithmeticError, ValueError):
        return None
    return None if traced.spoiled else traced


def _bare(numbers: list[Any]) -> list[Any]:
    return [number.data if isinstance(number, Value) else number for number in numbers]


def _are_plain(numbers: Sequence[Any], kinds: Sequence[type]) -> bool:
    """Whether floats can stand for these: no `Value`s, and no integers beyond a float's reach."""
    distinct = set(kinds)
    if distinct <= {float}:
        return True
    if any(issubclass(kind, Arithmetic) for kind in distinct):
        return False
    return all(isinstance(number, float) or abs(number) < LARGEST_EXACT for number in numbers)


def _check_arguments(structure: Structure) -> None:
    for thing in fixed_parts(structure):
        if not (callable(thing) or isinstance(thing, str | bytes | range | enum.Enum | None)):
            raise TypeError(
                f"jit cannot take {type(thing).__name__} as an argument, because it would not see "
                "changes inside it. Pass numbers, or lists, tuples, dicts or arrays of them."
            )


def _tables(args: Sequence[Any]) -> list[Table] | None:
    """Mapped arguments as float tables, or None if they hold anything but plain numbers."""
    tables = []
    for arg in args:
        if isinstance(arg, dict):
            if (inner := _tables(list(arg.values()))) is None:
                return None
            tables += inner
            continue
        try:
            array = np.asarray(arg)
        except ValueError:  # rows such as ([x, y], target)
            array = np.empty(0, object)
        if array.dtype.kind == "O":
            rows, structures = zip(*map(flatten, arg), strict=True)
            if structures.count(structures[0]) < len(structures):
                return None
            array = np.array(rows)
        if array.dtype.kind not in "biuf":
            return None
        if array.size:
            if (
                array.dtype.kind in "iu"
                and max(int(array.max()), -int(array.min())) >= LARGEST_EXACT
            ):
                return None
            tables.append(np.require(array.reshape(len(array), -1), np.float64, ["C", "ALIGNED"]))
    return tables
