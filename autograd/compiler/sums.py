"""Summing a program's outputs over the rows of a batch.

A gradient that is δᵢ·xⱼ for each i and j is, once summed, a matrix product. Any other output is
summed by itself. Either way its last multiplication is left to the sum.
"""

from __future__ import annotations

from collections import defaultdict
from typing import NamedTuple

from autograd import ops
from autograd.compiler.engine import host
from autograd.compiler.kernels import Step, sum_products, to_rows
from autograd.compiler.program import Program
from autograd.compiler.schedule import Layout, Scheduler
from autograd.compiler.tiles import Matrix, padded_vectors, product_step


class _Term(NamedTuple):
    """Output number `output` is a·b."""

    output: int
    a: int
    b: int


class BatchSums:
    """From `start` in memory go the sums of `outputs`, and then of the first output, the loss.

    `ones` is a 1 that counts as varying. The program's outputs become the factors.
    """

    def __init__(self, program: Program, layout: Layout, varying: set[int], ones: int) -> None:
        width = host().width
        (self._loss, *terms), self._layout = _factorise(program, varying, ones), layout
        rows: dict[int, list[_Term]] = defaultdict(list)
        for term in terms:
            rows[term.a if term.b != ones else -term.output].append(term)
        grids: dict[tuple[int, ...], list[list[_Term]]] = defaultdict(list)
        for row in rows.values():
            grids[tuple([term.b for term in row])].append(row)

        self._grids, rest = [], []
        for columns, grid in grids.items():
            if len(grid) > 2 and len(columns) >= max(width, 2):
                length = padded_vectors(len(grid), len(columns)) * width
                self._grids.append([_padded(row, length) for row in grid])
            else:
                rest += [term for row in grid for term in row]
        self._rest = _padded(sorted(rest), len(rest) + -len(rest) % width)

        in_grids = [term for grid in self._grids for row in grid for term in row]
        self.outputs = [term.output for term in in_grids + self._rest]
        self.start = layout.reserve(len(self.outputs) + width)
        self.first_output = self.start + len(self.outputs)

    def steps(self, scheduler: Scheduler) -> list[Step]:
        width, lanes, place = host().width, scheduler.lanes, scheduler.place
        steps, start = [], self.start
        scratch = self._layout.reserve(lanes * max((len(g[0]) for g in self._grids), default=0))
        zero = self._layout.reserve(1)
        for grid in self._grids:
            n = len(grid[0])
            steps.append(Step((to_rows, width), [scratch, n, *[place(term.b) for term in grid[0]]]))
            a = Matrix([place(row[0].a) for row in grid], range(lanes), [zero] * len(grid))
            b, c = range(scratch, scratch + lanes * n, n), range(start, start + len(grid) * n, n)
            steps.append(product_step(c, a, b, n // width, over_batch=True))
            start = c.stop
        table = [0]
        for i, term in enumerate(self._rest + [self._loss] * width):
            table += [start + i] * (i % width == 0) + [place(term.a), place(term.b)]
        return [*steps, Step((sum_products, width), [len(table), *table[1:]])]


def _factorise(program: Program, varying: set[int], ones: int) -> list[_Term]:
    uses, terms, gone = program.uses(), [], set()
    for output, index in enumerate(program.outputs):
        args = program.args[index]
        if program.ops[index] is ops.multiply and uses[index] == 1 and varying.issuperset(args):
            terms.append(_Term(output, *args))
            gone.add(index)
        else:
            terms.append(_Term(output, index, ones))
    program.order = [index for index in program.order if index not in gone]
    program.outputs = [*{term.a for term in terms}, *{term.b for term in terms}]
    return terms


def _padded(terms: list[_Term], length: int) -> list[_Term]:
    """Repeats of the last: they are real weights, so they can set off no false alarm."""
    return terms + terms[-1:] * (length - len(terms))
