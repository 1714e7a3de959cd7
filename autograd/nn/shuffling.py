"""The order in which training meets the rows, a stretch at a time to spare memory."""

from __future__ import annotations

import random
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

_AT_ONCE = 1 << 16  # rows
_ROUNDS = 6


class Stretch(NamedTuple):
    """Whole batches from `start` to `stop`, counting rows straight through the epochs."""

    start: int
    stop: int
    order: NDArray[np.int32] | None  # None is the table's own order


def shuffled(epochs: int, rows: int, batch: int, seed: int | None) -> Iterator[Stretch]:
    generator = np.random.default_rng(random.getrandbits(64) if seed is None else seed)
    if rows <= _AT_ONCE:
        for epoch in range(0, epochs, span := _AT_ONCE // rows):
            order = np.tile(np.arange(rows, dtype=np.int32), (min(span, epochs - epoch), 1))
            generator.permuted(order, axis=1, out=order)
            yield Stretch(epoch * rows, epoch * rows + order.size, order.reshape(-1))
        return
    for first in range(0, epochs * rows, rows):
        keys = generator.integers(1 << 32, size=(_ROUNDS, 2), dtype=np.uint32)
        for start in range(0, rows, length := batch * max(1, _AT_ONCE // batch)):
            places = np.arange(start, min(rows, start + length), dtype=np.uint32)
            order = _scattered(places, rows, keys).astype(np.int32)
            yield Stretch(first + start, first + start + len(order), order)


def _scattered(
    places: NDArray[np.uint32], rows: int, keys: NDArray[np.uint32]
) -> NDArray[np.uint32]:
    """Part of a random permutation, without the rest of it.

    Each round can be undone, so no two places meet. One that lands past the end goes round again.
    """
    bits = (rows - 1).bit_length()
    for factor, offset in keys:
        places = (places * (factor | 1) + offset) & ((1 << bits) - 1)
        places ^= places >> (bits // 2)
    if len(outside := np.flatnonzero(places >= rows)):
        places[outside] = _scattered(places[outside], rows, keys)
    return places
