"""From a program to a list of kernel calls, with a place in memory for each value.

LLVM takes some 30 µs an instruction, too long to give it a large program whole. But large programs
come from loops. So we cut a program into pieces at the same point of each repeat, compile each
distinct piece once, and let tables say which values each run of it works on. Where nothing repeats,
a piece is a single instruction, and the kernels act as an interpreter.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping, Set
from itertools import chain, repeat
from operator import itemgetter
from types import MappingProxyType
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from autograd.compiler.engine import host
from autograd.compiler.kernels import BROADCAST, LOAD, STORE, Step, Template, elementwise
from autograd.compiler.matrices import Product
from autograd.compiler.program import PRODUCT, Program
from autograd.compiler.tiles import Matrix, product_step

_SHORTEST, _LONGEST = 32, 256  # instructions in a piece
_LARGEST_TREE = 12  # instructions in a piece between matrix products
_COMPILED = 6000  # template entries that one program may have LLVM compile
_CONTEXT = 16  # instructions that identify a point in a loop
_LINE = 8  # numbers in a cache line
_MAX_MEMORY = 2**31 - 1  # numbers that a table's entries can reach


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
        varying: Set[int] = frozenset(),
        lanes: int = 1,
        products: Mapping[int, Product] = MappingProxyType({}),
    ) -> None:
        self.program, self.layout, self.places = program, layout, places
        self.varying, self.lanes, self.products = varying, lanes, products
        self.uses = program.uses()
        for index, product in products.items():
            if index == product.results[0]:
                self.uses.update(chain(product.starts, *product.weights))
        self.unread = self.uses.copy()
        self.fixed = set(places)
        self.spare: list[int] = []  # lanes whose last reader has run

    def uniform_steps(self) -> list[Step]:
        order = [index for index in self.program.order if index not in self.varying]
        return self._steps(self._pieces(self._cut(order), 1), 1)

    def varying_steps(self) -> list[Step]:
        order, width = [i for i in self.program.order if i in self.varying], host().width
        if not self.products:
            return self._steps(self._pieces(self._cut(order), width), width)
        # A product's first row stands for them all.
        order = [i for i in order if i not in self.products or i == self.products[i].results[0]]
        return self._steps(self._by_level(self._pieces(self._trees(order), width)), width)

    def steps(self) -> list[Step]:
        return self.uniform_steps() + self.varying_steps()

    def place(self, index: int) -> int:
        if index not in self.places:
            self.places[index] = self.layout.fill(self.program.constants[index])
        return self.places[index]

    # Cutting

    def _pieces(self, parts: Iterable[list[int]], width: int) -> list[_Piece]:
        """The commonest parts as they are, and as many as LLVM has no time for taken apart."""
        pieces = [self._piece(part, width) for part in parts]
        room, compiled = _COMPILED, set()
        for template, _ in Counter(piece.template for piece in pieces).most_common():
            if (room := room - len(template)) >= 0:
                compiled.add(template)
        result = []
        for piece in pieces:
            if piece.template in compiled:
                result.append(piece)
            else:
                result += self._by_level([self._piece([index], width) for index in piece.order])
        return result

    def _trees(self, order: list[int]) -> Iterable[list[int]]:
        """Join each instruction to the operands that only it reads, which then need no memory."""
        ops, trees = self.program.ops, dict[int, list[int]]()
        for index in order:
            tree: list[int] = []
            for arg in self.program.args[index] if ops[index] is not PRODUCT else ():
                private = self.uses[arg] == 1 and arg in trees and ops[arg] is not PRODUCT
                if private and len(tree) + len(trees[arg]) < _LARGEST_TREE:
                    tree += trees.pop(arg)
            trees[index] = [*tree, index]
        return trees.values()

    def _cut(self, order: list[int]) -> Iterable[list[int]]:
        """Cut after the rarest run of operations in reach: in a loop, that comes once a turn."""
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

    def _by_level(self, pieces: list[_Piece]) -> list[_Piece]:
        """An order that brings like pieces together, so that one call does many."""
        levels: dict[int, int] = {}
        groups: dict[tuple[int, Template], list[_Piece]] = {}
        for piece in pieces:
            level = 1 + max(map(levels.get, piece.columns, repeat(0)))
            levels.update(dict.fromkeys(piece.order, level))
            groups.setdefault((level, piece.template), []).append(piece)
        return [piece for key in sorted(groups, key=itemgetter(0)) for piece in groups[key]]

    def _piece(self, order: list[int], width: int) -> _Piece:
        program = self.program
        if product := self.products.get(order[0]):
            return _Piece(product.results, (), [*product.columns])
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

    def _steps(self, pieces: list[_Piece], width: int) -> list[Step]:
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
                self._give_places(order, width)
                a = self._matrix(self.products[order[0]], steps)
                b, c = [*map(self.place, columns)], [*map(self.place, order)]
                steps.append(product_step(c, a, b, self.lanes // width, over_batch=False))
            if width > 1:
                self._release(chain(*map(self.program.args.__getitem__, order)))
        return steps

    def _matrix(self, product: Product, steps: list[Step]) -> Matrix:
        """Where a product's weights are. If that is no grid, a step first copies them into one."""
        places = np.array([[*map(self.place, row)] for row in product.weights])
        if np.ptp(places - places[:, :1], axis=0).any():
            grid = self.layout.reserve(places.size) + np.arange(places.size).reshape(places.shape)
            moves = np.stack([places, grid], axis=-1).ravel().tolist()
            steps.append(Step((elementwise, 1, ((LOAD,), (STORE, 0))), [len(moves) + 1, *moves]))
            places = grid
        rows, columns = places[:, 0].tolist(), (places[0] - places[0, 0]).tolist()
        return Matrix(rows, columns, [*map(self.place, product.starts)])

    def _give_places(self, results: list[int], width: int) -> None:
        for index in results:
            if index not in self.places:
                size = self.lanes if width > 1 else 1
                self.places[index] = self.spare.pop() if self.spare else self.layout.reserve(size)

    def _release(self, reads: Iterable[int]) -> None:
        """Reusing lanes keeps a block of rows within the processor's nearest cache."""
        for index, count in Counter(reads).items():
            self.unread[index] -= count
            finished = not self.unread[index] and index in self.varying
            if finished and index in self.places and index not in self.fixed:
                self.spare.append(self.places[index])


class _Piece(NamedTuple):
    order: list[int]
    template: Template
    columns: list[int]  # the values that it loads and stores
