"""Nested lists, tuples, dicts and arrays, taken apart into numbers and put together again."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from itertools import islice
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

    thing: Any


Structure = Array | Branch | Fixed | None  # None is one number


def flatten(tree: Any) -> tuple[list[Any], Structure]:
    numbers: list[Any] = []
    return numbers, _take_apart(tree, numbers)


def _take_apart(tree: Any, numbers: list[Any]) -> Structure:
    if isinstance(tree, (float, int, Arithmetic)):
        numbers.append(tree)
        return None
    if isinstance(tree, (list, tuple)):
        return Branch(type(tree), tuple([_take_apart(child, numbers) for child in tree]))
    if isinstance(tree, dict):
        children = tuple([_take_apart(child, numbers) for child in tree.values()])
        return Branch(dict, children, tuple(tree))
    if is_real(tree):
        numbers.append(tree)
        return None
    if hasattr(tree, "__array__"):
        array = as_array(tree)
        numbers += array.ravel().tolist()
        return Array(array.shape)
    return Fixed(tree)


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
        return assemble(structure, [_put_together(child, numbers) for child in structure.children])
    if isinstance(structure, Array):
        import numpy as np

        return np.array([*islice(numbers, math.prod(structure.shape))]).reshape(structure.shape)
    return structure.thing


def assemble(branch: Branch, children: list[Any]) -> Any:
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
