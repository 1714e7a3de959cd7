"""`jit` of `vmap`: run one trace on all the rows, the next on those that it failed, and so on."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from itertools import compress
from typing import Any

import numpy as np

from autograd.compiler.catalogue import Flat, Shapes, are_plain
from autograd.compiler.rows import Rows
from autograd.compiler.runtime import Table
from autograd.mapping import Mapped, require_same_result, row_of
from autograd.trees import Branch, Structure, carve, flatten


def call_on_rows(
    mapped: Mapped, shapes: Shapes, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> Any:
    args, has_rows, count = mapped.arrange(args)
    whole = [arg for arg, on in zip(args, has_rows, strict=True) if not on]
    parts, fixed = flatten((whole, kwargs), for_jit=True)
    shared, tables = flatten(parts)[0], _tables([*compress(args, has_rows)])
    if not tables or not are_plain(parts):
        return mapped.stack(args, has_rows, count, kwargs)

    def arguments(row: int) -> Flat:
        """A row's own arguments first, so that the inputs that vary come first."""
        numbers, own = flatten([row_of(arg, row) for arg in compress(args, has_rows)])
        return numbers + shared, Branch(tuple, (Branch(tuple, (own, fixed)), Branch(dict, ())))

    def function(own: list[Any], rest: tuple[list[Any], dict[str, Any]]) -> Any:
        sources = iter(rest[0]), iter(own)
        return mapped.function(*[next(sources[on]) for on in has_rows], **rest[1])

    first, structure = arguments(0)
    traces = shapes.traces(structure, (*map(type, first), *has_rows))
    results, tried = _Results(count), 0
    while len(results.pending):
        if tried < len(traces):
            traced, tried = traces[tried], tried + 1
            subset = tables if results.table is None else [t[results.pending] for t in tables]
            results.add(traced.result, *traced.native(shared + traced.captured(), subset))
            continue
        row = int(results.pending[0])
        eagerly = partial(mapped.call_row, args, has_rows, row, kwargs)
        (numbers, structure), new = traces.learn(function, arguments(row), eagerly)
        if new:
            inputs = iter(new.program.inputs)
            sources = [[next(inputs) for _ in range(table.shape[1])] for table in tables]
            new.native = Rows(new.program, sources)
            traces.append(new)
        else:
            results.add_first(structure, numbers)
    return carve(results.structure, results.table)


class _Results:
    """The results, as they come in from one trace after another."""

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
            if array.dtype.kind in "iu" and not are_plain([array.min(), array.max()]):
                return None
            tables.append(np.require(array.reshape(len(array), -1), np.float64, ["C", "ALIGNED"]))
    return tables
