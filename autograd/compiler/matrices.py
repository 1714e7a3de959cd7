"""Finding matrix products in scalar code, however it was written.

Across a batch, a value is either the same for all rows, like a weight, or varies. Sums of
weight × varying terms over the same varying values are the rows of one matrix product: a layer's
forward pass, or its backward one.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from typing import NamedTuple

from autograd import ops
from autograd.compiler.program import PRODUCT, Program

_SUMS = (ops.add, ops.total, ops.dot)
_WORTHWHILE = 32  # multiplications; fewer than that are quicker written out
_SHORTEST = 2  # terms


class Product(NamedTuple):
    """results[i] = starts[i] + Σₖ weights[i][k] · columns[k]."""

    results: list[int]
    starts: list[int]
    weights: list[list[int]]
    columns: tuple[int, ...]


def find_products(program: Program, varying: set[int], ones: int) -> dict[int, Product]:
    """Turn sums into PRODUCT instructions, if that pays. `ones` is a 1 that counts as varying."""
    uses = program.uses()
    absorbed: set[int] = set()
    groups: dict[tuple[int, ...], list[_Sum]] = defaultdict(list)
    for index in reversed(program.order):
        if program.ops[index] in _SUMS and index in varying and index not in absorbed:
            found = _take_apart(program, index, varying, uses, ones)
            absorbed.update(found.parts)
            if len(found.columns) >= _SHORTEST:
                groups[tuple(found.columns)].append(found)
    if not any(len(g) > 1 and len(g) * len(c) >= _WORTHWHILE for c, g in groups.items()):
        return {}

    zero = program.constant(0.0)
    products: dict[int, Product] = {}
    replacements: dict[int, list[int]] = {}
    for columns, group in groups.items():
        product = Product([], [], [], columns)
        for found in reversed(group):
            replacements |= {part: [] for part in found.parts}
            result = root = found.parts[0]
            if found.others:
                varying.add(result := program.add(PRODUCT))
                program.ops[root], program.args[root] = ops.total, (result, *found.others)
            program.ops[result], program.args[result] = PRODUCT, columns
            replacements[root] = [result, root] if found.others else [root]
            product.results.append(result)
            product.starts.append(found.start[0] if found.start else zero)
            product.weights.append(found.weights)
            products[result] = product
    program.order = [new for old in program.order for new in replacements.get(old, (old,))]
    return products


class _Sum(NamedTuple):
    """start + Σ weights·columns + Σ others, which replaces the instructions `parts`, root first."""

    start: list[int]  # one at most
    weights: list[int]
    columns: list[int]
    others: list[int]
    parts: list[int]


def _take_apart(
    program: Program, root: int, varying: set[int], uses: Counter[int], ones: int
) -> _Sum:
    start, weights, columns, others, parts = found = _Sum([], [], [], [], [])
    pending = [root]
    while pending:
        index = pending.pop()
        op, args = program.ops[index], program.args[index]
        n = len(args) // 2 if op is ops.dot or op is ops.multiply else 0
        left, right = args[:n], args[n : 2 * n]
        if not varying.isdisjoint(left):
            left, right = right, left
        if index not in varying and not start:
            start.append(index)
        elif index not in varying:
            weights.append(index)
            columns.append(ones)
        elif (
            (n or op in _SUMS)
            and (index == root or uses[index] == 1)
            and varying.isdisjoint(left)
            and varying.issuperset(right)
        ):
            weights += left
            columns += right
            parts.append(index)
            pending += args[2 * n :][::-1]
        else:
            others.append(index)
    return found
