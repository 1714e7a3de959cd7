"""Finding matrix products in scalar code, however it was written.

Across a batch, a value is either the same for all rows, like a weight, or varies. Sums of
weight × varying terms over the same varying values are the rows of one matrix product: a layer's
forward pass, or its backward one. And a gradient that is δᵢ·xⱼ, summed over the batch, is another.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from itertools import chain
from typing import NamedTuple

from autograd import ops
from autograd.compiler.program import PRODUCT, Program

_SUMS = (ops.add, ops.total, ops.dot)
_WORTHWHILE = 32  # multiplications; fewer than that are quicker written out
_SHORTEST = 3  # terms


class Product(NamedTuple):
    """results[i] = Σₖ weights[i][k] · columns[k]."""

    results: list[int]
    weights: list[list[int]]
    columns: tuple[int, ...]


class Outer(NamedTuple):
    """Output number places[i][j] is rows[i] · columns[j]."""

    rows: list[int]
    columns: tuple[int, ...]
    places: list[list[int]]


def find_products(program: Program, varying: set[int], ones: int) -> dict[int, Product]:
    """Turn sums into PRODUCT instructions, if that pays. `ones` is a 1 that counts as varying."""
    uses = _uses(program)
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

    products: dict[int, Product] = {}
    replacements: dict[int, list[int]] = {}
    for columns, group in groups.items():
        product = Product([], [], columns)
        for found in reversed(group):
            replacements |= {part: [] for part in found.parts}
            result = root = found.parts[0]
            if found.others:
                varying.add(result := program.add(PRODUCT))
                program.ops[root], program.args[root] = ops.total, (result, *found.others)
            program.ops[result], program.args[result] = PRODUCT, columns
            replacements[root] = [result, root] if found.others else [root]
            product.results.append(result)
            product.weights.append(found.weights)
            products[result] = product
    program.order = [new for old in program.order for new in replacements.get(old, (old,))]
    return products


class _Sum(NamedTuple):
    """Σ weights·columns + Σ others, which replaces the instructions `parts`, root first."""

    weights: list[int]
    columns: list[int]
    others: list[int]
    parts: list[int]


def _take_apart(
    program: Program, root: int, varying: set[int], uses: Counter[int], ones: int
) -> _Sum:
    weights, columns, others, parts = found = _Sum([], [], [], [])
    pending = [root]
    while pending:
        index = pending.pop()
        op, args = program.ops[index], program.args[index]
        n = len(args) // 2 if op is ops.dot or op is ops.multiply else 0
        left, right = args[:n], args[n : 2 * n]
        if not varying.isdisjoint(left):
            left, right = right, left
        if index not in varying:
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


def take_outers(
    program: Program, varying: set[int], ones: int, width: int
) -> tuple[list[Outer], list[tuple[int, int, int]]]:
    """For outputs that will be summed over a batch: the blocks, and the rest as (place, a, b).

    Their last multiplication is left to the sum, so `program.outputs` becomes the factors.
    """
    uses = _uses(program)
    by_row: dict[int, list[tuple[int, int]]] = defaultdict(list)
    rest, gone = [], set()
    for place, index in enumerate(program.outputs):
        args = program.args[index]
        if program.ops[index] is ops.multiply and uses[index] == 1 and varying.issuperset(args):
            by_row[args[0]].append((args[1], place))
            gone.add(index)
        else:
            rest.append((place, index, ones))

    blocks: dict[tuple[int, ...], Outer] = {}
    for row, entries in by_row.items():
        columns, places = zip(*entries, strict=True)
        block = blocks.setdefault(columns, Outer([], columns, []))
        block.rows.append(row)
        block.places.append(list(places))
    outers = []
    for block in blocks.values():
        if len(block.rows) > 2 and len(block.columns) >= width:
            outers.append(block)
        else:
            for row, places_in_row in zip(block.rows, block.places, strict=True):
                rest += zip(places_in_row, [row] * len(block.columns), block.columns, strict=True)

    program.order = [index for index in program.order if index not in gone]
    program.outputs = [
        *{index for block in outers for index in (*block.rows, *block.columns)},
        *{index for _, *factors in rest for index in factors},
    ]
    return outers, rest


def _uses(program: Program) -> Counter[int]:
    operands = chain.from_iterable(map(program.args.__getitem__, program.order))
    return Counter(chain(operands, program.outputs))
