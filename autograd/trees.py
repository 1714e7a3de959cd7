"""Nested lists, tuples, dicts and arrays, taken apart into numbers and put together again."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from enum import Enum
from itertools import islice
from operator import countOf
from typing import Any, NamedTuple

from autograd.arithmetic import Arithmetic
from autograd.op import is_real


class Array(NamedTuple):
    shape: tuple[int, ...]


class Branch(NamedTuple):
    kind: type
    children: tuple[Structure, ...]
    keys: tuple[Any, ...] = ()


class Fixed(NamedTuple):
    """Something that is not a number, such as None or a string."""

    kind: type
    thing: Any


Structure = Array | Branch | Fixed | None  # None is one number


def flatten(tree: Any, *, for_jit: bool = False) -> tuple[list[Any], Structure]:
    """`for_jit` keeps float arrays whole, and counts flags, masks and enums as fixed."""
    numbers: list[Any] = []
    return numbers, _take_apart(tree, numbers, for_jit)


def _take_apart(tree: Any, numbers: list[Any], for_jit: bool) -> Structure:
    kind = type(tree)
    if isinstance(tree, (list, tuple)):
        if countOf(map(type, tree), float) == len(tree):
            numbers += tree
            return Branch(kind, (None,) * len(tree))
        return Branch(kind, tuple([_take_apart(child, numbers, for_jit) for child in tree]))
    if isinstance(tree, dict):
        children = tuple([_take_apart(child, numbers, for_jit) for child in tree.values()])
        return Branch(dict, children, tuple(tree))
    if kind.__name__ == "ndarray":  # a data frame or a matrix computes by other rules
        holds = tree.dtype.kind
        if for_jit and holds == "b":
            return Fixed(kind, tree)
        numbers += [tree] if for_jit and holds == "f" else tree.ravel().tolist()
        return Array(tree.shape)
    is_number = isinstance(tree, (float, int, Arithmetic)) or is_real(tree)
    if is_number and not (for_jit and issubclass(kind, (bool, Enum))):
        numbers.append(tree)
        return None
    return Fixed(kind, tree)


def as_array(data: Any) -> Any:
    import numpy as np

    if isinstance(data, np.ndarray) and hasattr(data, "mask"):  # asarray would expose what it hides
        data = np.ma.filled(data.astype(float), np.nan)
    return np.asarray(data)


def unflatten(structure: Structure, numbers: Iterable[Any]) -> Any:
    return _put_together(structure, iter(numbers))


def _put_together(structure: Structure, numbers: Iterator[Any]) -> Any:
    if structure is None:
        return next(numbers)
    if isinstance(structure, Branch):
        return _assemble(structure, [_put_together(child, numbers) for child in structure.children])
    if isinstance(structure, Array):
        import numpy as np

        return np.array([*islice(numbers, math.prod(structure.shape))]).reshape(structure.shape)
    return structure.thing


def carve(structure: Structure, numbers: Any) -> Any:
    """Like `unflatten`, from an array. From a table, each number becomes a column of it."""
    return _carve(structure, numbers, 0)[0]


def _carve(structure: Structure, numbers: Any, start: int) -> tuple[Any, int]:
    rows = numbers.shape[:-1]
    if structure is None:
        return numbers[:, start] if rows else numbers.item(start), start + 1
    if isinstance(structure, Array):
        stop = start + math.prod(structure.shape)
        return numbers[..., start:stop].reshape(rows + structure.shape), stop
    if isinstance(structure, Fixed):
        return structure.thing, start
    if not rows and not any(structure.children):  # all single numbers
        stop = start + len(structure.children)
        return _assemble(structure, numbers[start:stop].tolist()), stop
    children = []
    for child in structure.children:
        part, start = _carve(child, numbers, start)
        children.append(part)
    return _assemble(structure, children), start


def _assemble(branch: Branch, children: list[Any]) -> Any:
    if branch.kind is dict:
        return dict(zip(branch.keys, children, strict=True))
    if hasattr(branch.kind, "_fields"):  # a named tuple
        return branch.kind(*children)
    return branch.kind(children)


def fixed_parts(structure: Structure) -> list[Any]:
    """Whatever in a tree was not a number."""
    if isinstance(structure, Branch):
        return [thing for child in structure.children for thing in fixed_parts(child)]
    return [structure.thing] if isinstance(structure, Fixed) else []
