"""The lines of a worked solution, which the explanation, worksheet and walkthrough all share."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from math import isclose, isfinite

from autograd.op import Notation
from autograd.tutor import formulas, markup
from autograd.tutor.document import Block, Equation, Equations, Sentence, Words
from autograd.tutor.formulas import Formula
from autograd.tutor.markup import DOT, EQUALS, Math
from autograd.tutor.record import Link, Record, operation
from autograd.value import Value

MAX_ROWS = 40  # in a table or a list of givens
MAX_OPERANDS = 1000  # an operation with more is named, and not spelt out

_DIRECT = Math("|direct", r"_{\text{direct}}", "<sub>direct</sub>")


class Working:
    def __init__(self, record: Record, digits: int) -> None:
        self.record, self.name, self.digits = record, record.name, markup.check_digits(digits)
        self._slopes: dict[tuple[Value, bool], list[Math] | None] = {}

    def number(self, x: float) -> Math:
        return markup.number(x, self.digits)

    def value(self, node: Value) -> Math:
        numbers = markup.shortened([self.number(x) for x in self.record.numbers(node)])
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

    # Formulas, in names or with the numbers filled in

    def formula(self, step: Value, filled: bool = False) -> Math:
        if len(step.operands) > MAX_OPERANDS:
            first = self._operands(step, filled, 2)
            parts = [formulas.as_math(each, self.digits) for each in first]
            return markup.call(operation(step).name, [*parts, markup.ELLIPSIS])
        math = formulas.operation(operation(step), self._operands(step, filled), self.digits)
        return _with_crosses(math) if filled else math

    def slope_formula(self, step: Value, place: int, filled: bool = False) -> Math | None:
        """None if there is no formula to give, or if its rounded numbers would not add up."""
        if len(step.operands) > MAX_OPERANDS or (filled and self._misleads(step, place)):
            return None
        if (step, filled) not in self._slopes:
            result = self._symbol(step, step.data, filled)
            found = formulas.slopes(operation(step), result, self._operands(step, filled))
            self._slopes[step, filled] = found
        if (slopes := self._slopes[step, filled]) is None:
            return None
        return _with_crosses(slopes[place]) if filled else slopes[place]

    def _misleads(self, step: Value, place: int) -> bool:
        """As 1 × (1 − 1) = 4e-18 would, for a saturated sigmoid."""
        op, shown = (
            operation(step),
            [float(f"{x:.{self.digits}g}") for x in (step.data, *step.numbers)],
        )
        exact = self.record.short_cuts[step] if place < 0 else self.record.slopes[step][place]
        try:
            slopes = (op.textbook or op.slopes)(*shown)
        except (ArithmeticError, ValueError):
            return isfinite(exact) or step in self.record.short_cuts
        slope = slopes[place] if len(shown) > 2 else slopes
        return not isclose(slope, exact, rel_tol=max(0.02, 10 ** (1.5 - self.digits)))

    def _symbol(self, node: Value, number: float, filled: bool) -> Formula:
        return Formula(self.number(number) if filled else self.name(node), number, self.digits)

    def _operands(
        self, step: Value, filled: bool, limit: int | None = None
    ) -> list[Formula | float]:
        operands: list[Formula | float] = [
            number if operand is None else self._symbol(operand, number, filled)
            for operand, number in zip(step.operands[:limit], step.numbers, strict=False)
        ]
        if step in self.name.targets:
            place, name, number = self._target(step)
            operands[place] = Formula(self.number(number) if filled else name, number, self.digits)
        return operands

    def _target(self, loss: Value) -> tuple[int, Math, float]:
        notation = operation(loss).notation
        assert isinstance(notation, Notation) and notation.target is not None
        return notation.target, markup.name(self.name.targets[loss]), loss.numbers[notation.target]

    def target(self, loss: Value) -> Math:
        """t = 1."""
        _, name, number = self._target(loss)
        return markup.concat(name, EQUALS, self.number(number))

    # Equations

    def forward(self, step: Value) -> Equation:
        """z = w·x + b = 0.5 × 2 + 1 = 2."""
        saturated = step in self.record.short_cuts and self._misleads(step, 0)  # log(1 − 1)
        forms = (
            [self.formula(step)] if saturated else [self.formula(step), self.formula(step, True)]
        )
        return [self.name(step), *forms, self.value(step)]

    def slope(self, link: Link) -> Equation:
        """∂h/∂z = h·(1 − h) = 0.5 × (1 − 0.5) = 0.25."""
        forms = [self.slope_formula(link.node, link.place, filled) for filled in (False, True)]
        return [self.local(link), *filter(None, forms), self.number(link.slope)]

    def share(self, link: Link) -> tuple[Math, Math]:
        """Upstream × local, in symbols and in numbers."""
        record = self.record
        symbols = markup.joined(DOT, [self.gradient(link.node), self.local(link)])
        numbers = [record.grad[link.node], link.slope]
        if not all(map(isfinite, numbers)) and isfinite(exact := record.contribution(link)):
            numbers = [exact]  # one half of a short cut overflowed, but the whole did not
        return symbols, markup.product([self.number(x) for x in numbers])

    def backward(self, node: Value) -> Equation:
        """A gradient as the sum of what each of the value's users sends back."""
        links, result = self.record.uses[node], self.number(self.record.grad[node])
        if not links:
            return [self.gradient(node), result]
        if len(links) == 1 and links[0].node is self.record.root:
            return self.slope(links[0])
        ends = links if len(links) <= markup.MAX_TERMS else links[: markup.MAX_TERMS] + links[-2:]
        symbols, numbers = zip(*map(self.share, ends), strict=True)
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

    # Passages

    def givens(self) -> list[Block]:
        """The leaves and targets, a line for each layer."""
        groups: dict[str, list[Value]] = {}
        for leaf in self.record.leaves:
            groups.setdefault(self.record.layers.get(leaf, ""), []).append(leaf)
        blocks: list[Block] = [
            _listing(
                title, groups[title], lambda x: markup.concat(self.name(x), EQUALS, self.value(x))
            )
            for title in sorted(groups, key=lambda title: title != "inputs")[:MAX_ROWS]
        ]
        if losses := list(self.name.targets):
            blocks.append(_listing("target" + "s" * (len(losses) > 1), losses, self.target))
        return blocks

    def cancelling(self, loss: Value) -> list[Block]:
        """Why a sigmoid and its cross-entropy together have so simple a slope."""
        first = self.record.links(loss)[0]
        [second] = self.record.links(first.operand)
        halves = [self.slope_formula(link.node, 0) for link in (first, second)]
        whole = [self.slope_formula(loss, -1, filled) for filled in (False, True)]
        words: list[Words] = [
            "The slope of ", markup.name(operation(second.node).name),
            " cancels the denominator in the slope of ", markup.name(operation(loss).name), ":",
        ]  # fmt: skip
        equation = [
            markup.joined(DOT, [self.local(first), self.local(second)]),
            markup.product(list(filter(None, halves))),
            *filter(None, whole),
            self.number(self.record.short_cuts[loss]),
        ]
        blocks: list[Block] = [Sentence(*words), Equations(equation)]
        if not isfinite(first.slope):
            reason = " alone is too large for a float here, but the product is exact."
            blocks.append(Sentence(self.local(first), reason))
        return blocks

    def fault(self, step: Value) -> Sentence:
        """Why the gradient is undefined behind a culprit."""
        operands = [
            markup.concat(self.name(link.operand), EQUALS, self.number(step.numbers[link.place]))
            for link in self.record.links(step)[: markup.MAX_TERMS]
        ]
        steep = not all(isfinite(link.slope) for link in self.record.links(step))
        return Sentence(
            "The gradient is undefined behind ",
            markup.concat(self.name(step), EQUALS, self.formula(step)),
            ": ",
            markup.name(markup.printable(operation(step).name)),
            " has no finite slope at " if steep else " makes it too large for a float at ",
            markup.joined(markup.COMMA, operands),
            ".",
        )


def legend(blocks: Sequence[Block]) -> list[Block]:
    """A line for each notation in these equations that a reader may not have met."""
    equations = [
        each for block in blocks if isinstance(block, Equations) for each in block.equations
    ]
    latex = "".join(side.latex for equation in equations for side in equation)
    return [Sentence(note) for pattern, note in _NOTES if re.search(pattern, latex)]


_NOTES = [
    (r"{\[[^}]", "A condition in square brackets counts as 1 if it holds, and 0 if not."),
    (
        r"\\right\)_{\d",
        "Where an operation uses a value twice, a subscript says which use is meant.",
    ),
    (r"\\right\)_{\\text", "A slope marked direct counts only the one edge, and no longer path."),
    (r"\\Phi\(", "The capital phi is the standard normal distribution function."),
]


def _listing(title: str, nodes: list[Value], write: Callable[[Value], Math]) -> Sentence:
    words: list[Words] = [f"{title.capitalize()}: "] * bool(title)
    for node in nodes[:MAX_ROWS]:
        words += [write(node), ", "]
    hidden = len(nodes) - MAX_ROWS
    return Sentence(*words[:-1], f" and {hidden:,} more" if hidden > 0 else "")


def _with_crosses(math: Math) -> Math:
    """Between numbers, a dot would be taken for a decimal point."""
    return Math(
        math.text.replace("·", " × "),
        math.latex.replace(r"\cdot", r"\times"),
        math.html.replace("·", " × "),
        math.binding,
        tuple(map(_with_crosses, math.pieces)),
    )
