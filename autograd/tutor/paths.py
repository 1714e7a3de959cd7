"""The routes from the loss back to one value. Its gradient is the sum of their products."""

from __future__ import annotations

import math
from typing import NamedTuple

from autograd import graph
from autograd.tutor.record import Link, Record
from autograd.value import Value

MAX_PATHS = 12  # more than this are counted, but not listed


class Path(NamedTuple):
    """`factors` are the local slopes from the loss backward, and `product` is their product.

    Two factors that cancel are given as one where either is beyond a float's range.
    """

    factors: tuple[float, ...]
    product: float
    links: tuple[Link, ...]

    def __repr__(self) -> str:
        return f"Path(factors={self.factors}, product={self.product})"


def count_paths(record: Record, target: Value) -> dict[Value, float]:
    """The values that lie on a path, each with its number of paths to the target.

    The counts are floats, since they can double at every step.
    """
    counts = {target: 1.0} if target in record.grad else {}
    for step in record.steps:
        operands = graph.operands(step)[: -1 if step in record.short_cuts else None]
        if count := sum([counts[each] for each in operands if each in counts]):
            counts[step] = count
    return counts


def list_paths(record: Record, target: Value, counts: dict[Value, float]) -> list[Path]:
    """Every path, or none if there are more than `MAX_PATHS`."""
    if not 0 < counts.get(record.root, 0) <= MAX_PATHS:
        return []
    if target is record.root:
        return [Path((), 1.0, ())]
    paths, trail = [], list[Link]()
    pending = [(0, link) for link in record.links(record.root)[::-1] if link.operand in counts]
    while pending:
        length, link = pending.pop()
        trail[length:] = [link]
        if link.operand is target:
            paths.append(_path(record, tuple(trail)))
        else:
            onward = record.links(link.operand)[::-1]
            pending += [(length + 1, each) for each in onward if each.operand in counts]
    return paths


def _path(record: Record, links: tuple[Link, ...]) -> Path:
    apart = [link.slope for link in links]
    together = apart.copy()
    for i in reversed(range(len(links) - 1)):
        if record.cancels(links[i]):
            together[i : i + 2] = [record.short_cuts[links[i].node]]
    product = math.prod(together)
    faithful = math.isclose(math.prod(apart), product)
    return Path(tuple(apart if faithful else together), product, links)
