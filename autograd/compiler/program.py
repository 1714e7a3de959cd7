"""A program is a flat list of scalar instructions, each known by its index."""

from __future__ import annotations

import math
import operator
from collections import Counter
from dataclasses import dataclass, field
from itertools import chain

from autograd.op import Op, Rule


def _instruction(name: str, value: Rule = float) -> Op:
    """An operation that only symbols do, so that nothing ever asks for its slopes."""
    return Op(name, value, slopes=NotImplementedError)


def _floor(x: float) -> float:
    return float(math.floor(x))


INPUT, CONSTANT = _instruction("input"), _instruction("constant")
PRODUCT = _instruction("matrix_row")  # see matrices.py
DECAY = _instruction("decay")  # exp(−|z|), which S-curves share with their slopes
FLOOR = _instruction("floor", _floor)
MODULO = _instruction("mod", operator.mod)
FLOOR_DIVIDE = _instruction("floordiv", operator.floordiv)
ROUND = _instruction("round", round)
COMPARISONS = {
    name: _instruction(name, getattr(operator, name))
    for name in ("lt", "le", "gt", "ge", "eq", "ne")
}

# These pass on a status, their first operand: 0 while all is well, and NaN from then on.
CHECK = _instruction("check_finite")
EXPECT = {True: _instruction("expect_true"), False: _instruction("expect_false")}


@dataclass
class Program:
    """Instruction i is `ops[i]` on the results of the instructions `args[i]`.

    Passes add instructions and rewrite `order`, the ones to run, but never renumber. The first
    output of a finished program is not finite if a check or a guard failed.
    """

    ops: list[Op] = field(default_factory=list)
    args: list[tuple[int, ...]] = field(default_factory=list)
    constants: dict[int, float] = field(default_factory=dict)
    inputs: list[int] = field(default_factory=list)
    outputs: list[int] = field(default_factory=list)
    order: list[int] = field(default_factory=list)

    def add(self, op: Op, *args: int) -> int:
        self.ops.append(op)
        self.args.append(args)
        return len(self.ops) - 1

    def constant(self, number: float) -> int:
        index = self.add(CONSTANT)
        self.constants[index] = number
        return index

    def uses(self) -> Counter[int]:
        """How often each result is read, by an instruction or as an output."""
        operands = chain.from_iterable(map(self.args.__getitem__, self.order))
        return Counter(chain(operands, self.outputs))

    def __str__(self) -> str:
        names = {index: repr(number) for index, number in self.constants.items()}
        names |= {index: f"x{n}" for n, index in enumerate(self.inputs)}
        lines = [f"def program({', '.join(names[index] for index in self.inputs)}):"]
        for n, index in enumerate(self.order):
            names[index] = f"v{n}"
            operands = ", ".join(names[arg] for arg in self.args[index])
            lines.append(f"    v{n} = {self.ops[index].name}({operands})")
        return "\n".join([*lines, f"    return {', '.join(names[i] for i in self.outputs)}"])
