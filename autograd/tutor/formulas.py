"""Printed formulas, got by running the table's own rules on a number that writes itself down."""

from __future__ import annotations

import operator
import re
from collections.abc import Sequence
from math import e, isfinite, nan, pi, sqrt, tau
from typing import Any

from autograd import ops
from autograd.arithmetic import Arithmetic
from autograd.op import ATOM, POWER, QUOTIENT, Notation, Op
from autograd.tutor import markup
from autograd.tutor.markup import Math

_RELATIONS = {
    relation: Notation(f"[{{0}} {text} {{1}}]", f"{{{{[{{0}} {latex} {{1}}]}}}}")
    for relation, text, latex in [
        ("lt", "<", "<"),
        ("le", "≤", r"\le"),
        ("gt", ">", ">"),
        ("ge", "≥", r"\ge"),
        ("eq", "=", "="),
        ("ne", "≠", r"\ne"),
    ]
}
_NEGATIVE = re.compile(r"−[\d.]+(e[-+]\d+)?")
_CONSTANTS = {
    e: markup.name("e"),
    pi: markup.name("π"),
    2 / sqrt(pi): markup.symbol("2/√π", r"\frac{2}{\sqrt{\pi}}", QUOTIENT),
    1 / sqrt(tau): markup.symbol("1/√(2π)", r"\frac{1}{\sqrt{2\pi}}", QUOTIENT),
}


class Formula(Arithmetic):
    """It carries its number too, so that a rule's `if` takes the branch that the pass took."""

    __slots__ = ("digits", "math", "number")

    def __init__(self, math: Math, number: float, digits: int) -> None:
        self.math, self.number, self.digits = math, number, digits

    def record(self, op: Op, operands: Sequence[Any]) -> Any:
        if op is ops.multiply and operands[0] is operands[1]:
            return self**2
        if op in (ops.multiply, ops.power) and _is_plain(operands[1], 1):
            return operands[0]
        if op is ops.multiply and _is_plain(operands[0], 1):
            return operands[1]
        if op is ops.multiply and _is_plain(operands[0], -1):
            return -operands[1]
        try:
            number = op.value(*map(_number, operands))
        except (ArithmeticError, ValueError):
            number = nan  # a textbook's form may overflow where the rule does not
        return Formula(operation(op, operands, self.digits), number, self.digits)

    def _compare(self, relation: str, other: Any) -> Formula:
        holds = getattr(operator, relation)(self.number, _number(other))
        math = markup.written(_RELATIONS[relation], [self.math, as_math(other, self.digits)])
        return Formula(math, float(holds), self.digits)

    def __bool__(self) -> bool:
        return bool(self.number)

    def is_finite(self) -> bool:
        return isfinite(self.number)


def operation(op: Op, operands: Sequence[Formula | float], digits: int) -> Math:
    """`op` applied to the operands, in the table's notation."""
    if callable(op.notation):
        return as_math(op.notation(*operands), digits)
    parts = [as_math(operand, digits) for operand in operands]
    if op is ops.total:
        return markup.total(parts)
    if op.notation is None:
        return markup.call(op.name, parts)
    if (
        op is ops.multiply
        and isinstance(operands[0], Formula)
        and _NEGATIVE.fullmatch(parts[0].text)
    ):
        parts[0] = markup.bracketed(parts[0])  # for + (−2) × 3, rather than + (−2 × 3)
    result = markup.written(op.notation, parts)
    if op is ops.divide:
        return result._replace(html=markup.fraction(parts[0].html, parts[1].html))
    if op in (ops.power, ops.monomial) and parts[1].text.removeprefix("−").isdecimal():
        return _raised(parts[0], parts[1].text, result.latex)
    return result


def slopes(op: Op, result: Formula, operands: Sequence[Formula | float]) -> list[Math] | None:
    """A formula for each slope of `op`, or None if its rule runs on plain numbers only."""
    if op is ops.power and not isinstance(base := operands[0], Formula) and base != e:
        # The slope of 2^x is written with log(2), and not with 0.6931.
        operands = [Formula(as_math(base, result.digits), base, result.digits), operands[1]]
    try:
        found = (op.textbook or op.slopes)(result, *operands)
    except (TypeError, AttributeError, ArithmeticError, ValueError):
        return None
    return [as_math(slope, result.digits) for slope in (found if len(operands) > 1 else [found])]


def _raised(base: Math, exponent: str, latex: str) -> Math:
    """x² in place of x^2."""
    base = (
        base
        if base.binding == ATOM and base.text[-1] not in "⁰¹²³⁴⁵⁶⁷⁸⁹"
        else markup.bracketed(base)
    )
    text = base.text + exponent.translate(markup.SUPERSCRIPTS)
    return Math(text, latex, f"{base.html}<sup>{exponent}</sup>", POWER)


def _is_plain(operand: object, number: float) -> bool:
    return not isinstance(operand, Formula) and operand == number


def _number(operand: Formula | float) -> float:
    return operand.number if isinstance(operand, Formula) else float(operand)


def as_math(operand: Formula | float, digits: int) -> Math:
    if isinstance(operand, Formula):
        return operand.math
    return _CONSTANTS.get(operand) or markup.number(operand, digits)
