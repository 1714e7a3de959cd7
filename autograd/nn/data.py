"""Data as people bring it, turned into one float64 table or into an error that says where."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sized
from typing import Any

import numpy as np
from numpy.typing import NDArray

from autograd.derivatives import differentiating
from autograd.op import is_real
from autograd.trees import as_array
from autograd.value import Value

Table = NDArray[np.float64]

_BLOCK = 1 << 16  # checks look at this many numbers at a time, so that they need no second table


def as_table(data: Any, name: str, width: int | None = None) -> Table:
    """Rows of finite numbers. A flat sequence is a column, or one row if it is `width` long."""
    headings = list(getattr(data, "columns", ()))
    array = _rectangular(list(data) if isinstance(data, Iterator) else data, name)
    if array.dtype.names:  # named columns, as from np.genfromtxt(..., names=True)
        headings, array = list(array.dtype.names), np.array(array.tolist(), dtype=object)
    if array.ndim == 1:
        array = array[None, :] if len(array) == width else array[:, None]
    if array.ndim != 2:
        got = f"{array.ndim} dimensions" if array.ndim else type(data).__name__
        raise ValueError(f"{name} must be a table, with a row for each example, but got {got}")
    if not array.size:
        raise ValueError(f"{name} is empty: it has {len(array)} rows of {array.shape[1]} numbers")
    if width is not None and array.shape[1] != width:
        raise ValueError(f"the model takes {width} input(s), but {name} has {array.shape[1]} a row")

    def place(row: int, column: int) -> str:
        return f"{name}, row {row}, column {headings[column] if headings else column!r}"

    if array.dtype.kind not in "biuf":
        array = _numeric(array.astype(object), place)
    table = np.require(array, np.float64, ["C_CONTIGUOUS", "ALIGNED"])
    if found := first_failure(table, np.isfinite):
        problem = "a missing value (NaN)" if np.isnan(table[found]) else "an infinite value"
        raise ValueError(f"{place(*found)} holds {problem}. Fill it in or drop the row.")
    return table


def as_examples(X: Any, y: Any, width: int | None) -> tuple[Table, Table]:
    inputs, targets = as_table(X, "X", width), as_table(y, "y")
    if len(inputs) != len(targets):
        raise ValueError(f"X has {len(inputs)} row(s), but y has {len(targets)}")
    return inputs, targets


def first_failure(table: Table, test: Callable[[Any], Any]) -> tuple[int, int] | None:
    """The row and column of the first number that fails a test on arrays."""
    flat = table.reshape(-1)
    for start in range(0, len(flat), _BLOCK):
        passed = test(flat[start : start + _BLOCK])
        if not passed.all():
            return divmod(start + int(passed.argmin()), int(table.shape[1]))
    return None


def _rectangular(data: Any, name: str) -> Any:
    try:
        array = as_array(data)
    except ValueError:
        lengths = [len(row) if isinstance(row, Sized) else 1 for row in data]
        for i, length in enumerate(lengths):
            if length != lengths[0]:
                raise ValueError(
                    f"{name} is ragged: row 0 has {lengths[0]} number(s), but row {i} has {length}"
                ) from None
        raise ValueError(f"{name} is ragged: each row must be a flat list of numbers") from None
    if array.dtype.kind in "mM":
        raise TypeError(f"{name}, row 0, column 0 holds a date or time, not a number")
    # NumPy turns every number into text if one cell is text, which would hide the culprit.
    return np.array(data, dtype=object) if array.dtype.kind in "USc" else array


def _numeric(cells: Any, place: Callable[[int, int], str]) -> Table:
    table = np.empty(cells.shape)
    for (row, column), cell in np.ndenumerate(cells):
        if isinstance(cell, Value):
            if differentiating():
                raise TypeError(
                    f"{place(row, column)} holds a Value, whose gradient would be lost in a table "
                    "of plain numbers. Call model(x) in place of model.predict(X)."
                )
            table[row, column] = cell.data
        elif is_real(cell):
            table[row, column] = cell
        elif cell is None or type(cell).__name__ == "NAType":  # pandas.NA
            table[row, column] = np.nan
        else:
            kind = "text" if isinstance(cell, str) else type(cell).__name__
            raise ValueError(
                f"{place(row, column)} holds {kind} {cell!r:.40}, not a number. "
                "Convert that column to numbers or drop it."
            )
    return table
