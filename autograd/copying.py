"""Pickle and deepcopy for graphs of any depth.

Both recurse into whatever they have not met before. So a node lists, ahead of its own fields, the
ancestors not yet written, in topological order: each is then written when its operands already are.
"""

from __future__ import annotations

import threading
import weakref
from typing import Any

from autograd.graph import topological_order
from autograd.value import Value

_thread = threading.local()


class _Written(set[Any]):
    """The nodes that one pickler has met. It lives as long as that pickler's memo holds it."""

    def __reduce__(self) -> tuple[Any, ...]:
        return tuple, ()


def reduce_value(value: Value) -> tuple[Any, ...]:
    written = _thread.written() if hasattr(_thread, "written") else None
    if written is None or value in written:  # no pickler asks twice, so this is another one
        written = _Written()
        _thread.written = weakref.ref(written)
    ancestors = topological_order(value, done=written)[:-1]
    written.difference_update(ancestors)  # listed, but their turn is yet to come
    fields = [getattr(value, slot) for slot in Value.__slots__]
    return _rebuild, (written, ancestors, type(value), *fields), getattr(value, "__dict__", None)


def _rebuild(written: object, ancestors: object, kind: type[Value], *fields: Any) -> Value:
    value = object.__new__(kind)
    for slot, field in zip(Value.__slots__, fields, strict=True):
        setattr(value, slot, field)
    return value
