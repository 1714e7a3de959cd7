"""Fitting matrix products, and blocks of rows, to the processor's registers."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from itertools import chain
from typing import NamedTuple

from autograd.compiler.engine import host
from autograd.compiler.kernels import EACH_ROW, Step, matrix_product

_SCALAR_WEIGHTS = 100  # with more, lanes are quicker even for one row
_VECTORS_A_BLOCK = 9


class Matrix(NamedTuple):
    """Places: entry (i, k) is at rows[i] + columns[k], and row i's sum begins with starts[i]."""

    rows: Sequence[int]
    columns: Sequence[int]
    starts: Sequence[int]


def product_step(
    c: Sequence[int], a: Matrix, b: Sequence[int], vectors: int, *, over_batch: bool
) -> Step:
    """C = A·B, given places. The rows of B and C are `vectors` long."""
    width, (height, span) = host().width, _tile_for(len(c), vectors, host().registers)
    table = [0, len(b), EACH_ROW if over_batch else len(b), vectors * width]
    table += chain.from_iterable(zip(b, a.columns, strict=True))
    for i in range(len(c) + -len(c) % height):
        row = min(i, len(c) - 1)  # the last may be done more than once
        table += c[row], a.rows[row], a.starts[row]
    table[0] = len(table)
    return Step((matrix_product, width, height, span), table)


def lanes_for(batch: int, weights: int) -> int:
    """How many rows to train on at once: the batch is split into blocks with little left over."""
    if batch == 1 and weights <= _SCALAR_WEIGHTS:
        return 1
    width = host().width
    vectors = -(-batch // width)
    blocks = -(-vectors // _VECTORS_A_BLOCK)
    return width * padded_vectors(16, -(-vectors // blocks) * width)


def padded_vectors(rows: int, count: int) -> int:
    """How many vectors to spend on `count` numbers: a few spare ones may suit a better tile."""
    _, _, width, registers = host()
    options = range(least := -(-count // width), least + 4)
    return min(options, key=lambda n: _cycles(_tile_for(rows, n, registers), rows, n))


@cache
def _tile_for(rows: int, vectors: int, registers: int) -> tuple[int, int]:
    """The quickest tile that fits in the registers, with a span that divides `vectors`."""
    tiles = [
        (height, span)
        for height in (4, 5, 6, 8, 3, 2, 1)
        for span in (4, 3, 2, 1)
        if vectors % span == 0 and (height + 1) * span < registers
    ]
    return min(tiles, key=lambda tile: _cycles(tile, rows, vectors))


def _cycles(tile: tuple[int, int], rows: int, vectors: int) -> float:
    """For one term: two multiply-adds a cycle, unless loads or their four-cycle wait bound it."""
    height, span = tile
    each = max(height * span / 2, (height + span + 2) / 2, 4.2)
    return -(-rows // height) * (vectors // span) * each
