"""From a program to a list of kernel calls, with a place in memory for each value.

LLVM takes some 30 µs an instruction, too long to give it a large program whole. But large programs
come from loops. So we cut a program into pieces at the same point of each repeat, compile each
distinct piece once, and let tables say which values each run of it works on. Where nothing repeats,
or between matrix products, a piece is a single instruction, and the kernels act as an interpreter.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from autograd.compiler.engine import Kernel, host
from autograd.compiler.kernels import (
    BROADCAST,
    EACH_ROW,
    LOAD,
    STORE,
    Template,
    elementwise,
    matrix_product,
)
from autograd.compiler.matrices import Product
from autograd.compiler.program import PRODUCT, Program

_SHORTEST, _LONGEST = 32, 256  # instructions in a piece
_COMPILED = 6000  # template entries that one program may have LLVM compile
_CONTEXT = 16  # instructions that identify a point in a loop
_LINE = 8  # numbers in a cache line
_MAX_MEMORY = 2**31 - 1  # numbers that a table's entries can reach


class Step(NamedTuple):
    kernel: Kernel
    table: list[int]


class Layout:
    """One block of float64 memory, as it is being shared out."""

    def __init__(self) -> None:
        self.size = 0
        self.initial: dict[int, float] = {}

    def reserve(self, count: int) -> int:
        if count >= _LINE:
            self.size += -self.size % _LINE
        self.size += count
        if self.size > _MAX_MEMORY:
            raise MemoryError("this program needs more than 16 GB for its intermediate values")
        return self.size - count

    def fill(self, number: float, count: int = 1) -> int:
        start = self.reserve(count)
        self.initial.update(dict.fromkeys(range(start, start + count), number))
        return start

    def allocate(self) -> NDArray[np.float64]:
        spare = np.zeros(self.size + _LINE)
        skip = -spare.ctypes.data // spare.itemsize % _LINE  # so that no vector straddles two lines
        memory = spare[skip : skip + self.size]
        memory[list(self.initial)] = list(self.initial.values())
        return memory


class Scheduler:
    """Schedules one program. `places` must hold its inputs', and gains its outputs'.

    A value in `varying` takes `lanes` numbers; any other takes one, and is computed first.
    """

    def __init__(
        self,
        program: Program,
        layout: Layout,
        places: dict[int, int],
        varying: set[int],
        lanes: int,
    ) -> None:
        self.program, self.layout, self.places = program, layout, places
        self.varying, self.lanes = varying, lanes
        self.uses = Counter(chain(program.outputs, *map(program.args.__getitem__, program.order)))
        self.unread = self.uses.copy()
        self.fixed = set(places)
        self.spare: list[int] = []  # lanes whose last reader has run

    def uniform_steps(self) -> list[Step]:
        order = [index for index in self.program.order if index not in self.varying]
        return self._steps(self._pieces(order, 1), 1, {})

    def varying_steps(self, products: Mapping[int, Product]) -> list[Step]:
        order, width = [i for i in self.program.order if i in self.varying], host().width
        if not products:
            return self._steps(self._pieces(order, width), width, {})
        firsts = {product.results[0] for product in products.values()}
        order = [i for i in self._by_level(order) if i not in products or i in firsts]
        return self._steps([self._piece([index], width) for index in order], width, products)

    def place(self, index: int) -> int:
        if index not in self.places:
            self.places[index] = self.layout.fill(self.program.constants[index])
        return self.places[index]

    # Cutting

    def _pieces(self, order: list[int], width: int) -> list[_Piece]:
        pieces = [self._piece(part, width) for part in self._cut(order)]
        room, compiled = _COMPILED, set()
        for template, _ in Counter(piece.template for piece in pieces).most_common():
            if (room := room - len(template)) >= 0:
                compiled.add(template)
        result = []
        for piece in pieces:
            if piece.template in compiled:
                result.append(piece)
            else:
                result += [self._piece([index], width) for index in self._by_level(piece.order)]
        return result

    def _cut(self, order: list[int]) -> Iterable[list[int]]:
        """Cut after the rarest run of operations in reach: in a loop, one that comes once a turn."""
        start = 0
        if len(order) > _LONGEST:
            numbering: dict[object, int] = {}
            codes = [numbering.setdefault(self.program.ops[i], len(numbering) + 1) for i in order]
            powers = np.uint64(1_000_003) ** np.arange(_CONTEXT, dtype=np.uint64)
            hashes = np.convolve(np.array(codes, np.uint64), powers)[: len(order)]
            _, kinds, counts = np.unique(hashes, return_inverse=True, return_counts=True)
            rank = counts[kinds] * len(counts) + kinds
            while len(order) - start > _LONGEST:
                reach = rank[start + _SHORTEST : start + _LONGEST]
                stop = start + _LONGEST - int(reach[::-1].argmin())
                yield order[start:stop]
                start = stop
        if order:
            yield order[start:]

    def _by_level(self, order: list[int]) -> list[int]:
        """An order that brings like instructions together, so that one call does many."""
        levels: dict[int, int] = {}
        groups: dict[tuple[int, object], list[int]] = {}
        for index in order:
            known = [levels[arg] for arg in self.program.args[index] if arg in levels]
            levels[index] = level = max(known, default=0) + 1
            groups.setdefault((level, self.program.ops[index]), []).append(index)
        return [index for key in sorted(groups, key=lambda key: key[0]) for index in groups[key]]

    def _piece(self, order: list[int], width: int) -> _Piece:
        program = self.program
        if program.ops[order[0]] is PRODUCT:
            return _Piece(order, (), [])
        inside = Counter(chain(*map(program.args.__getitem__, order))) if len(order) > 1 else {}
        template: list[tuple[object, ...]] = []
        position: dict[int, int] = {}
        columns = []
        for index in order:
            for arg in program.args[index]:
                if arg not in position:
                    position[arg] = len(template)
                    template.append((LOAD if width == 1 or arg in self.varying else BROADCAST,))
                    columns.append(arg)
            position[index] = len(template)
            template.append((program.ops[index], *map(position.get, program.args[index])))
            if self.uses[index] > inside.get(index, 0):
                template.append((STORE, position[index]))
                columns.append(index)
        return _Piece(order, tuple(template), columns)

    # Placing

    def _steps(
        self, pieces: list[_Piece], width: int, products: Mapping[int, Product]
    ) -> list[Step]:
        steps: list[Step] = []
        for order, template, columns in pieces:
            if template:
                kernel, made = (elementwise, width, template), set(order)
                self._give_places([index for index in columns if index in made], width)
                if not steps or steps[-1].kernel != kernel:
                    steps.append(Step(kernel, [0]))
                table = steps[-1].table
                table += map(self.place, columns)
                table[0] = len(table)
            else:
                order, weights, inputs = products[order[0]]
                self._give_places(order, width)
                a = [[*map(self.place, row)] for row in weights]
                b, c = [*map(self.place, inputs)], [*map(self.place, order)]
                steps.append(product_step(c, a, b, self.lanes // width, over_batch=False))
            if width > 1:
                self._release(chain(*map(self.program.args.__getitem__, order)))
        return steps

    def _give_places(self, results: list[int], width: int) -> None:
        for index in results:
            if index not in self.places:
                size = self.lanes if width > 1 else 1
                self.places[index] = self.spare.pop() if self.spare else self.layout.reserve(size)

    def _release(self, reads: Iterable[int]) -> None:
        """Reusing lanes keeps a block of rows within the processor's nearest cache."""
        for index, count in Counter(reads).items():
            self.unread[index] -= count
            if not self.unread[index] and index in self.varying and index not in self.fixed:
                if index in self.places:
                    self.spare.append(self.places[index])


class _Piece(NamedTuple):
    order: list[int]
    template: Template
    columns: list[int]  # the values that it loads and stores


def product_step(
    c: list[int], a: list[list[int]], b: list[int], vectors: int, *, over_batch: bool
) -> Step:
    """C = A·B, given places. The rows of B and C are `vectors` long."""
    height, span = tile_for(len(c), vectors)
    table = [0, len(b), EACH_ROW if over_batch else len(b), vectors * host().width, *b]
    for top in range(0, len(c), height):
        rows = [min(top + i, len(c) - 1) for i in range(height)]  # a last row may be done twice
        table += [c[row] for row in rows]
        table += chain.from_iterable(zip(*[a[row] for row in rows], strict=True))
    table[0] = len(table)
    return Step((matrix_product, host().width, height, span), table)


def tile_for(rows: int, vectors: int) -> tuple[int, int]:
    """The quickest tile that fits in the registers, with a span that divides `vectors`."""
    return min(_tiles(vectors), key=lambda tile: _cycles(tile, rows, vectors))


def padded_vectors(rows: int, count: int) -> int:
    """How many vectors to spend on `count` numbers: a few spare ones may suit a better tile."""
    least = -(-count // host().width)
    return min(range(least, least + 4), key=lambda n: _cycles(tile_for(rows, n), rows, n))


def _tiles(vectors: int) -> list[tuple[int, int]]:
    return [
        (height, span)
        for height in (4, 8, 1)
        for span in (4, 5, 3, 2, 1)
        if vectors % span == 0 and (height + 1) * span < host().registers
    ]


def _cycles(tile: tuple[int, int], rows: int, vectors: int) -> float:
    """For one term: two multiply-adds a cycle, unless loads or their four-cycle wait bound it."""
    height, span = tile
    return (
        -(-rows // height) * (vectors // span) * max(height * span / 2, (2 * height + span) / 2, 4)
    )
