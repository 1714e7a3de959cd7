"""`jit`: run a trace whose guards hold, or make one, or fall back on the function itself."""

from __future__ import annotations

import functools
import math
import sys
from collections.abc import Callable
from operator import call, countOf
from types import FunctionType, MethodType
from typing import Any

import numpy as np

from autograd.compiler.batches import call_on_rows
from autograd.compiler.captures import tracing
from autograd.compiler.catalogue import Function, Shapes, Traced, are_plain
from autograd.compiler.entry import shortcut
from autograd.compiler.runtime import Once
from autograd.derivatives import differentiating
from autograd.mapping import Mapped, arguments_at
from autograd.trees import carve, flatten, unflatten

_SHORTCUTS = 8


def jit(function: Function) -> Jitted:
    """The same pure function, run as native code. It returns plain numbers.

    `if`, `while`, `max` and `sorted` work: each way through them is traced when it is first met.
    `Value`s that the function captures are read at each call, but other globals and attributes
    are fixed by the trace.
    """
    return Jitted(function)


class Jitted:
    """A compiled function. See `jit`."""

    def __init__(self, function: Function) -> None:
        if not callable(function):
            raise TypeError(f"jit takes a function, but got {type(function).__name__}")
        functools.update_wrapper(self, function, updated=())
        self.function = function
        self._shapes = Shapes()
        self._shortcuts: list[Callable[[Any], Any]] = []

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if not kwargs:
            for attempt in self._shortcuts:
                if (result := attempt(args)) is not None:
                    return result
        if tracing() or differentiating():  # the enclosing one needs to see the operations
            return self.function(*args, **kwargs)
        if isinstance(self.function, Mapped):
            return call_on_rows(self.function, self._shapes, args, kwargs)
        return self._call_once(args, kwargs)

    def _call_once(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        parts, structure = flatten((args, kwargs), for_jit=True)
        all_floats = countOf(map(type, parts), float) == len(parts)
        kinds = () if all_floats else tuple(map(type, parts))
        if not (all_floats or are_plain(parts)):
            return self.function(*args, **kwargs)
        inputs = np.concatenate(parts, axis=None, dtype=float) if np.ndarray in kinds else parts
        traces = self._shapes.traces(structure, kinds)
        for traced in traces:
            outputs = traced.native(inputs, traced.captured())
            if math.isfinite(outputs[0]):
                if traced.all_floats:
                    return carve(traced.result, outputs)
                return unflatten(traced.result, map(call, traced.kinds, outputs.tolist()))

        (numbers, shape), new = traces.learn(
            self.function, (parts, structure), lambda: flatten(self.function(*args, **kwargs))
        )
        if new:
            new.native = Once(new.program)
            traces.append(new)
            simple = all_floats and new.all_floats and not (kwargs or new.captured())
            if simple and (quick := shortcut(new.native, flatten(args, for_jit=True)[1], shape)):
                self._shortcuts = [*self._shortcuts, quick][-_SHORTCUTS:]
        return unflatten(shape, numbers)

    def program(self, *args: Any, **kwargs: Any) -> str:
        """The instructions that these arguments lead to. Under `vmap`, those for the first row."""
        function = self.function
        if isinstance(function, Mapped):
            args, has_rows, _ = function.arrange(args)
            function, args = function.function, arguments_at(args, has_rows, 0)
        return str(Traced(function, *flatten((args, kwargs), for_jit=True)).program)

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        return self if instance is None else MethodType(self, instance)

    def __repr__(self) -> str:
        return f"jit({getattr(self.function, '__name__', self.function)})"

    def __reduce__(self) -> tuple[Any, ...]:
        """Machine code stays behind, and is compiled again."""
        function, name = self.function, getattr(self, "__qualname__", "")
        is_decorator = getattr(sys.modules.get(self.__module__), name, None) is self
        if is_decorator and isinstance(function, FunctionType):
            # We have taken the function's name, so pickle needs another to find it by.
            function.__qualname__ = f"{name}.function"
        return Jitted, (function,)
