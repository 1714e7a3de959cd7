"""`vmap`: a function of one row, made into a function of many."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from autograd.arithmetic import Arithmetic
from autograd.trees import Structure, as_array, carve, flatten

Axes = int | None | Sequence[int | None]


class Mapped:
    """What `vmap` returns. `jit` recognises it, and runs the rows side by side."""

    def __init__(self, function: Callable[..., Any], in_axes: Axes) -> None:
        if not callable(function):
            raise TypeError(f"vmap takes a function, but got {type(function).__name__}")
        self.function, self.in_axes = function, in_axes

    def __repr__(self) -> str:
        return f"vmap({getattr(self.function, '__name__', self.function)})"

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self.stack(*self.arrange(args), kwargs)

    def stack(
        self, args: Sequence[Any], mapped: list[bool], rows: int, kwargs: dict[str, Any]
    ) -> Any:
        first, structure = self.call_row(args, mapped, 0, kwargs)
        table = np.empty((rows, len(first)))
        for row in range(rows):
            numbers, other = self.call_row(args, mapped, row, kwargs) if row else (first, structure)
            require_same_result(structure, other, row)
            if table.dtype != object and any(isinstance(n, Arithmetic) for n in numbers):
                table = table.astype(object)
            table[row] = numbers
        return carve(structure, table)

    def call_row(
        self, args: Sequence[Any], mapped: list[bool], row: int, kwargs: dict[str, Any]
    ) -> tuple[list[Any], Structure]:
        with at_row(row):
            return flatten(self.function(*arguments_at(args, mapped, row), **kwargs))

    def arrange(self, args: tuple[Any, ...]) -> tuple[tuple[Any, ...], list[bool], int]:
        """The arguments with their rows first, which of them have rows, and how many rows."""
        axes = self.in_axes
        axes = list(axes) if isinstance(axes, Sequence) else [axes] * len(args)
        if not all(axis is None or hasattr(axis, "__index__") for axis in axes):
            raise TypeError(
                f"in_axes takes an axis or None for each argument, but got {self.in_axes!r}"
            )
        if len(axes) != len(args):
            raise ValueError(
                f"in_axes has {len(axes)} entries, but there are {len(args)} arguments"
            )
        lengths: list[int] = []
        args = tuple(
            arg if axis is None else _rows_first(arg, axis, lengths)
            for arg, axis in zip(args, axes, strict=True)
        )
        if not lengths:
            raise ValueError("vmap needs an argument to map over, but every axis is None")
        if len(set(lengths)) > 1:
            raise ValueError(
                f"vmap needs the same number of rows in each argument, but got {lengths}"
            )
        if not lengths[0]:
            raise ValueError("vmap needs at least one row, but the argument is empty")
        return args, [axis is not None for axis in axes], lengths[0]


def vmap(function: Callable[..., Any], in_axes: Axes = 0) -> Mapped:
    """Call a function on each row of its arguments, and stack each result into an array.

    `in_axes` has, for each argument, the axis to map over, or None to pass it whole. A list, tuple
    or array is a sequence of rows; a dict holds one such sequence for each key.
    """
    return Mapped(function, in_axes)


def _rows_first(arg: Any, axis: int, lengths: list[int]) -> Any:
    if isinstance(arg, dict):
        return {key: _rows_first(column, axis, lengths) for key, column in arg.items()}
    if isinstance(arg, (list, tuple)) and axis == 0:
        sizes = [len(row) if isinstance(row, (list, tuple, np.ndarray)) else 1 for row in arg]
        if len(set(sizes)) > 1:
            row = next(row for row, size in enumerate(sizes) if size != sizes[0])
            raise ValueError(
                f"vmap needs rows of equal length, but row 0 has {sizes[0]} number(s) "
                f"and row {row} has {sizes[row]}"
            )
    else:
        array = as_array(arg)
        if not array.ndim:
            raise TypeError(
                f"vmap cannot map over {type(arg).__name__}; to pass it whole, give it an in_axes "
                "entry of None"
            )
        arg = np.moveaxis(array, axis, 0) if axis else array
        if arg.dtype.kind in "iuf" and arg.itemsize < 8:  # or NumPy would compute in that size
            arg = arg.astype(np.float64 if arg.dtype.kind == "f" else np.int64)
    lengths.append(len(arg))
    return arg


def arguments_at(args: Sequence[Any], mapped: list[bool], row: int) -> tuple[Any, ...]:
    return tuple([row_of(arg, row) if on else arg for arg, on in zip(args, mapped, strict=True)])


def row_of(arg: Any, row: int) -> Any:
    if isinstance(arg, dict):
        return {key: row_of(column, row) for key, column in arg.items()}
    return arg.item(row) if isinstance(arg, np.ndarray) and arg.ndim == 1 else arg[row]


def require_same_result(first: Structure, other: Structure, row: int) -> None:
    if first != other:
        raise ValueError(f"vmap needs results of one shape, but row {row}'s differs from row 0's")


@contextmanager
def at_row(row: int) -> Iterator[None]:
    """Say which row an error came from."""
    try:
        yield
    except (ValueError, TypeError, ArithmeticError) as error:
        if len(error.args) == 1 and isinstance(error.args[0], str):
            error.args = (f"row {row}: {error.args[0]}",)
        else:
            error.add_note(f"in row {row}")
        raise
