"""The lines of a worked solution, which the explanation, worksheet and walkthrough all share."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from math import isclose, isfinite
from typing import Any

from autograd import ops
from autograd.op import Notation
from autograd.tutor import formulas, markup
from autograd.tutor.document import Equation
from autograd.tutor.formulas import Formula
from autograd.tutor.markup import ARROW, DOT, EQUALS, Math
from autograd.tutor.paths import Path
from autograd.tutor.record import Link, Record, operation
from autograd.value import Value

SPARE_DIGITS = 4  # the most that a line adds, where its numbers nearly cancel
MAX_OPERANDS = 1000  # an operation with more is named, and not spelt out

_DIRECT = Math("|direct", r"_{\text{direct}}", "<sub>direct</sub>")


class Working:
    def __init__(self, record: Record, digits: int) -> None:
        self.record, self.name, self.digits = record, record.name, markup.check_digits(digits)
        self._slopes: dict[tuple[Value, bool, int], list[Math] | None] = {}

    def number(self, x: float) -> Math:
        return markup.number(x, self.digits)

    def value(self, node: Value, write: Callable[[float, int], Math] = markup.number) -> Math:
        numbers = markup.shortened([write(x, self.digits) for x in self.record.numbers(node)])
        return markup.joined(markup.symbol(", then ", r"\text{, then }"), numbers)

    def gradient(self, node: Value) -> Math:
        """∂L/∂node."""
        return markup.derivative(self.name(self.record.root), self.name(node))

    def local(self, link: Link) -> Math:
        """∂node/∂operand, or with a mark to say which use it is, if the node uses it twice."""
        symbol = markup.derivative(self.name(link.node), self.name(link.operand))
        operands = link.node.operands
        if sum(each is link.operand for each in operands) > 1:
            use = str(sum(each is link.operand for each in operands[: link.place + 1]))
            mark = Math(use.translate(markup.SUBSCRIPTS), f"_{{{use}}}", f"<sub>{use}</sub>")
            return markup.concat(markup.bracketed(symbol), mark)
        if link.node is self.record.root and self.record.depth[link.operand] > 1:
            return markup.concat(markup.bracketed(symbol), _DIRECT)  # not the whole gradient
        return symbol

    def route(self, path: Path) -> Math:
        """L → y → z → w."""
        stops = [self.record.root, *[link.operand for link in path.links]]
        return markup.joined(ARROW, [self.name(stop) for stop in stops])

    # A line must give its result from the numbers as shown, which 1 − 1 = 2e-05 would not.

    def digits_for(
        self, compute: Callable[..., float], numbers: Sequence[float], exact: float
    ) -> int | None:
        """How many digits `numbers` need for `compute` to give `exact`; None if too many."""
        tolerance = max(10.0 ** (1 - self.digits), 1e-9)
        for digits in range(self.digits, min(self.digits + SPARE_DIGITS, 17) + 1):
            with suppress(ArithmeticError, ValueError):
                result = compute(*[markup.round_to(x, digits) for x in numbers])
                if isclose(result, exact, rel_tol=tolerance):
                    return digits
        return None

    def _digits_for_slope(self, step: Value, place: int) -> int | None:
        op, cut = operation(step), step in self.record.short_cuts
        exact = self.record.short_cuts[step] if place < 0 else self.record.slopes[step][place]
        if not isfinite(exact):
            return None if cut else self.digits

        def slope(result: float, *operands: float) -> Any:
            slopes = (op.textbook or op.slopes)(result, *operands)
            return slopes[place] if len(operands) > 1 else slopes

        return self.digits_for(slope, [step.data, *step.numbers], exact)

    def _digits_for_value(self, step: Value) -> int | None:
        if step not in self.record.short_cuts:
            return self.digits_for(operation(step).value, step.numbers, step.data)
        # Its value comes from the logit but is written with y, so go by the slopes that use y.
        first, whole = (self._digits_for_slope(step, place) for place in (0, -1))
        return first and whole and max(first, whole)

    def total(self, terms: Sequence[float], exact: float) -> Math:
        """Numbers to be added."""
        digits = self.digits_for(ops.total.value, terms, exact) or self.digits
        return markup.total([markup.number(x, digits) for x in terms])

    # Formulas, in names or with the numbers filled in

    def formula(self, step: Value, filled: bool = False, digits: int | None = None) -> Math:
        digits = digits or self.digits
        if len(step.operands) > MAX_OPERANDS:
            parts = [formulas.as_math(x, digits) for x in self._operands(step, filled, digits, 2)]
            return markup.call(operation(step).name, [*parts, markup.ELLIPSIS])
        math = formulas.operation(operation(step), self._operands(step, filled, digits), digits)
        return _with_crosses(math) if filled else math

    def slope_formula(self, step: Value, place: int, filled: bool = False) -> Math | None:
        """None if there is no formula to give, or if its rounded numbers would not add up."""
        if len(step.operands) > MAX_OPERANDS:
            return None
        if not (digits := self._digits_for_slope(step, place) if filled else self.digits):
            return None
        if (key := (step, filled, digits)) not in self._slopes:
            result = _symbol(self.name(step), step.data, filled, digits)
            operands = self._operands(step, filled, digits)
            self._slopes[key] = formulas.slopes(operation(step), result, operands)
        if (slopes := self._slopes[key]) is None:
            return None
        return _with_crosses(slopes[place]) if filled else slopes[place]

    def _operands(
        self, step: Value, filled: bool, digits: int, limit: int | None = None
    ) -> list[Formula | float]:
        operands: list[Formula | float] = [
            number if operand is None else _symbol(self.name(operand), number, filled, digits)
            for operand, number in zip(step.operands[:limit], step.numbers, strict=False)
        ]
        if step in self.name.targets:
            place, name, number = self._target(step)
            operands[place] = _symbol(name, number, filled, digits)
        return operands

    def _target(self, loss: Value) -> tuple[int, Math, float]:
        notation = operation(loss).notation
        assert isinstance(notation, Notation) and notation.target is not None
        return notation.target, markup.name(self.name.targets[loss]), loss.numbers[notation.target]

    def target(self, loss: Value) -> Math:
        """t = 1."""
        _, name, number = self._target(loss)
        return markup.concat(name, EQUALS, markup.given(number, self.digits))

    # Equations

    def forward(self, step: Value) -> Equation:
        """z = w·x + b = 0.5 × 2 + 1 = 2."""
        digits = self._digits_for_value(step)
        filled = [self.formula(step, True, digits)] if digits else []
        return [self.name(step), self.formula(step, False, digits), *filled, self.value(step)]

    def slope(self, link: Link) -> Equation:
        """∂h/∂z = h·(1 − h) = 0.5 × (1 − 0.5) = 0.25."""
        forms = [self.slope_formula(link.node, link.place, filled) for filled in (False, True)]
        return [self.local(link), *filter(None, forms), self.number(link.slope)]

    def share(self, link: Link, digits: int | None = None) -> tuple[Math, Math]:
        """Upstream × local, in symbols and in numbers."""
        record = self.record
        symbols = markup.joined(DOT, [self.gradient(link.node), self.local(link)])
        numbers = [record.grad[link.node], link.slope]
        if not all(map(isfinite, numbers)) and isfinite(exact := record.contribution(link)):
            numbers = [exact]  # one half of a short cut overflowed, but the whole did not
        return symbols, markup.product([markup.number(x, digits or self.digits) for x in numbers])

    def backward(self, node: Value) -> Equation:
        """A gradient as the sum of what each of the value's users sends back."""
        links, result = self.record.uses[node], self.number(self.record.grad[node])
        if not links:
            return [self.gradient(node), result]
        if len(links) == 1 and links[0].node is self.record.root:
            return self.slope(links[0])
        ends = links if len(links) <= markup.MAX_TERMS else links[: markup.MAX_TERMS] + links[-2:]
        factors = [self.record.grad[x.node] for x in ends] + [x.slope for x in ends]
        digits = self.digits_for(ops.dot.value, factors, self.record.grad[node])
        symbols, numbers = zip(*[self.share(link, digits) for link in ends], strict=True)
        sides = [self.gradient(node), markup.total(symbols)]
        slopes = [self.slope_formula(link.node, link.place) for link in ends]
        plain = all(
            s and s.text == self.number(x.slope).text for s, x in zip(slopes, ends, strict=True)
        )
        if all(slopes) and not plain:  # a slope that is a bare number is in the next form anyway
            pairs = zip(ends, filter(None, slopes), strict=True)
            terms = [markup.product([self.gradient(link.node), slope]) for link, slope in pairs]
            sides.append(markup.total(terms))
        return [*sides, markup.total(numbers), result]


def _symbol(name: Math, number: float, filled: bool, digits: int) -> Formula:
    return Formula(markup.number(number, digits) if filled else name, number, digits)


def _with_crosses(math: Math) -> Math:
    """Between numbers, a dot would be taken for a decimal point."""
    return Math(
        math.text.replace("·", " × "),
        math.latex.replace(r"\cdot", r"\times"),
        math.html.replace("·", " × "),
        math.binding,
        tuple(map(_with_crosses, math.pieces)),
    )
