"""The kernels: small native functions that work on one block of memory.

A kernel is called as `kernel(memory, table, count, fresh)`. Its code holds no addresses: `table`
says where in `memory` its operands are, so one kernel serves every place where a program repeats
itself, and other programs too. A value that varies has a lane for each of `count` rows. `fresh` is
true for a batch's first block of rows, when sums over the batch start again.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

from autograd.compiler.engine import Kernel
from autograd.compiler.ir import FLOAT, INT, POINTER, Function, Register
from autograd.compiler.vecmath import lower

# A template is straight-line code. An entry is an operation and the positions of the entries that
# are its operands, or one of these, each of which takes the next column of the table.
LOAD, BROADCAST, STORE = "load", "broadcast", "store"
Template = tuple[tuple[Any, ...], ...]

EACH_ROW = -1  # in a table, stands for `count`


class Step(NamedTuple):
    kernel: Kernel
    table: list[int]


def _parameters(f: Function) -> list[Register]:
    return f.parameters(POINTER, POINTER, INT, INT)


def elementwise(f: Function, width: int, template: Template) -> None:
    """Table: its own length, then a row of offsets for each run of the template."""
    memory, table, count, _ = _parameters(f)
    columns = [i for i, (kind, *_) in enumerate(template) if kind in (LOAD, BROADCAST, STORE)]

    def body(places: Any, lane: Register | None) -> None:
        results: list[Any] = []
        for i, (kind, *operands) in enumerate(template):
            if kind == BROADCAST:
                results.append(places(i).load().broadcast(width))
            elif kind in (LOAD, STORE):
                place = places(i) if lane is None else places(i).offset(lane)
                stored = kind == STORE
                results.append(
                    place.store(results[operands[0]]) if stored else place.load(FLOAT, width)
                )
            else:
                results.append(lower(kind, [results[operand] for operand in operands]))

    with f.loop(1, table.entry(0), len(columns)) as runs:
        row = table.offset(runs.index, "i32")
        column = {i: n for n, i in enumerate(columns)}

        def place(i: int) -> Register:
            return memory.offset(row.entry(column[i]))

        # A few places fit in registers, and are worth looking up just once for all the lanes.
        places = {i: place(i) for i in columns}.get if len(columns) <= 8 else place
        if width == 1:
            body(places, None)
        else:
            with f.loop(0, count, width) as lanes:
                body(places, lanes.index)


def matrix_product(f: Function, width: int, height: int, span: int) -> None:
    """C = A·B, where an entry of A is one number and a row of B or C is a run of vectors.

    A tile of C, `height` rows by `span` vectors, stays in registers while the sum runs.
    Table: its own length; the terms that it has room for; the terms to sum; the length of a run;
    for each term, B's row and A's column; then for each row, C's, A's and what its sum starts from.
    Summing over EACH_ROW adds to C unless `fresh`.
    """
    memory, table, count, fresh = _parameters(f)
    end, room, terms, length = (table.entry(i) for i in range(4))
    over_batch = terms.equals(EACH_ROW)
    terms, length = over_batch.select(count, terms), over_batch.select(length, count)
    anew = over_batch.equals(0) | fresh.differs(0)

    with (
        f.loop(0, length, width * span) as across,
        f.loop(2 * room + 4, end, 3 * height) as tiles,
    ):
        shifted, tile = memory.offset(across.index), table.offset(tiles.index, "i32")
        a_rows = [memory.offset(tile.entry(3 * i + 1)) for i in range(height)]

        def c(i: int, j: int) -> Register:
            return shifted.offset(tile.entry(3 * i)).offset(j * width)

        def start(i: int) -> Register:
            return memory.offset(tile.entry(3 * i + 2)).load().broadcast(width)

        cells = [(i, j) for i in range(height) for j in range(span)]
        sums = f.choose(
            anew,
            lambda: [each for i in range(height) for each in [start(i)] * span],
            lambda: [c(i, j).load(FLOAT, width) for i, j in cells],
        )
        with f.loop(4, 2 * terms + 4, 2, carry=sums) as k:
            term = table.offset(k.index, "i32")
            b_row, column = shifted.offset(term.entry(0)), term.entry(1)
            b = [b_row.offset(j * width).load(FLOAT, width) for j in range(span)]
            for i, a_row in enumerate(a_rows):
                a = a_row.offset(column).load().broadcast(width)
                for j in range(span):
                    k.carried[i * span + j] = a.times_plus(b[j], k.carried[i * span + j])
        for cell, total in zip(cells, k.carried, strict=True):
            c(*cell).store(total)


def sum_products(f: Function, width: int) -> None:
    """Σ a·b over the rows, for `width` pairs at a time. Adds to the results unless `fresh`.

    Table: its own length, then for each group, where its results go and its pairs.
    """
    memory, table, count, fresh = _parameters(f)
    zero, last = f.constant(0.0, FLOAT, width), (count - 1) & -width
    real = f.lanes_below(count - last, width)
    with f.loop(1, table.entry(0), 1 + 2 * width) as groups:
        group = table.offset(groups.index, "i32")
        factors = [memory.offset(group.entry(1 + i)) for i in range(2 * width)]

        def pairs(lane: Register) -> Iterator[tuple[Register, Register]]:
            vectors = (factor.offset(lane).load(FLOAT, width) for factor in factors)
            return zip(vectors, vectors, strict=True)

        def with_whole_vectors(sums: list[Register]) -> list[Register]:
            with f.loop(0, last, width, carry=sums) as lanes:
                products = zip(pairs(lanes.index), lanes.carried, strict=True)
                lanes.carried = [a.times_plus(b, total) for (a, b), total in products]
            return lanes.carried

        ends = [real.select(a * b, zero) for a, b in pairs(last)]  # only this one can be part full
        sums = f.choose(last > 0, partial(with_whole_vectors, ends), ends.copy)
        while len(sums) > 1:  # each round halves both the vectors and the lanes that a sum is in
            sums = [
                a.shuffle(b, range(0, 2 * width, 2)) + a.shuffle(b, range(1, 2 * width, 2))
                for a, b in zip(sums[::2], sums[1::2], strict=True)
            ]
        place = memory.offset(group.entry(0))
        place.store(sums[0] + fresh.equals(0).select(place.load(FLOAT, width), zero))


def _transposed(vectors: list[Register]) -> list[Register]:
    """Swap ever larger blocks across the diagonal."""
    width, size = len(vectors), 1
    while size < width:
        low = [lane + (width - size) * bool(lane & size) for lane in range(width)]
        high = [lane + size for lane in low]
        vectors = [
            vectors[i & ~size].shuffle(vectors[i | size], high if i & size else low)
            for i in range(width)
        ]
        size *= 2
    return vectors


def to_lanes(f: Function, width: int) -> None:
    """Copy `count` rows of an array into lanes. The last row fills any lanes that are left.

    Table: the array's width, where its first column goes, and how far apart columns are. The rows
    are `first` onward, or if `order` is not null, those that it lists.
    """
    memory, table, count, array, order, first = f.parameters(
        POINTER, POINTER, INT, POINTER, POINTER, INT
    )
    columns, start, stride = (table.entry(i) for i in range(3))
    unlisted = order.cast("ptrtoint", INT).equals(0)
    with f.loop(0, count, width) as lanes:
        rows = []
        for i in range(width):
            lane = (lanes.index + i).at_most(count - 1)
            listed = unlisted.select(table, order.offset(lane, "i32")).entry(0)  # never reads null
            rows.append(array.offset(unlisted.select(first + lane, listed) * columns))
        with f.loop(0, columns, width) as across:
            places = [row.offset(across.index) for row in rows]
            if width == 1:
                vectors = [places[0].load()]
            else:
                real = f.lanes_below(columns - across.index, width)
                vectors = [place.load_masked(real) for place in places]
                for place in places:
                    place.offset(count * columns).prefetch()  # for the next block
            place = memory.offset(start + lanes.index + across.index * stride)
            for column in _transposed(vectors):
                place.store(column)
                place = place.offset(stride)


def to_rows(f: Function, width: int) -> None:
    """Copy lanes into the rows of an array in `memory`, which has room for whole vectors.

    Table: where the array is, its width, and where each column comes from.
    """
    memory, table, count, _ = _parameters(f)
    start, columns = table.entry(0), table.entry(1)
    with f.loop(0, columns, width) as across, f.loop(0, count, width) as lanes:
        group, shifted = table.offset(across.index, "i32"), memory.offset(lanes.index)
        vectors = [shifted.offset(group.entry(2 + i)).load(FLOAT, width) for i in range(width)]
        place = memory.offset(start + across.index + lanes.index * columns)
        for row in _transposed(vectors):
            place.store(row)
            place = place.offset(columns)
