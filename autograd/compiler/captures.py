"""What a traced function takes from outside: `Value`s that it captured, and random draws.

A captured `Value` must be read afresh at each call, however the function reaches it. So while any
trace is running, `Value`'s number slots are wrapped in properties. For the tracing thread, reading
an older `Value` gives an input symbol; the `Value` itself is untouched, and other threads see it as
ever. Eager code pays nothing for this at other times.
"""

from __future__ import annotations

import random
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from autograd.compiler.trace import Symbol, Trace
from autograd.value import Value

_SLOTS = {name: vars(Value)[name] for name in ("_data", "grad")}


class Captures:
    """The numbers that a trace read from older `Value`s. They follow its other inputs."""

    def __init__(self, trace: Trace) -> None:
        self.trace = trace
        self.symbols: dict[tuple[Value, str], Symbol] = {}
        self.made: set[int] = set()  # the ids of the `Value`s made during the trace

    def sources(self) -> tuple[list[Value], list[str]]:
        """To read them again: `map(getattr, *sources)`."""
        return [value for value, _ in self.symbols], [slot for _, slot in self.symbols]


_current: ContextVar[Captures | None] = ContextVar("captures", default=None)
_running: list[Captures] = []
_lock = threading.Lock()


def tracing() -> bool:
    return _current.get() is not None


@contextmanager
def capturing(trace: Trace) -> Iterator[Captures]:
    """Run a trace's function inside this. The trace is closed afterwards."""
    captures = Captures(trace)
    token = _current.set(captures)
    try:
        with _lock:
            _running.append(captures)
            _install(_WATCHED)
        yield captures
    finally:
        _current.reset(token)
        trace.close()
        with _lock:
            _running.remove(captures)
            if not _running:
                _install(_SLOTS)


def _install(descriptors: dict[str, Any]) -> None:
    for name, descriptor in descriptors.items():
        setattr(Value, name, descriptor)


def _watched(name: str) -> property:
    get, put = _SLOTS[name].__get__, _SLOTS[name].__set__

    def read(value: Value) -> Any:
        captures = _current.get()
        if captures is None or id(value) in captures.made:
            return get(value)
        symbol = captures.symbols.get((value, name))
        if symbol is None:
            symbol = captures.symbols[value, name] = captures.trace.input(get(value))
        return symbol

    def write(value: Value, number: Any) -> None:
        captures = _current.get()
        if captures is not None and id(value) not in captures.made:
            if hasattr(value, "label"):  # a new node gets its number before its label
                raise RuntimeError(
                    f"a compiled function changed the .{name.strip('_')} of a Value from outside "
                    "it, which later calls would not repeat. Return the new number instead; for "
                    "gradients, use ag.grad or ag.gradients rather than backward()."
                )
            captures.made.add(id(value))
        put(value, number)

    return property(read, write)


_WATCHED = {name: _watched(name) for name in _SLOTS}


class Draws:
    """Watches the global random generators from now on."""

    def __init__(self) -> None:
        self._before = _random_state()

    def were_none(self, mattered: bool) -> bool:
        """Refuses draws that were the function's. Those that changed nothing may be a thread's."""
        if _random_state() == self._before:
            return True
        if mattered or threading.active_count() == 1:
            raise RuntimeError(
                "the function drew random numbers while it was traced, so every call would reuse "
                "the same draws. Draw them outside it, and pass them as an argument."
            )
        return False


def _random_state() -> object:
    from numpy.random import get_state

    return random.getstate(), [getattr(part, "tobytes", part.__repr__)() for part in get_state()]
