"""The end of a worked solution: the gradients side by side, and one step of gradient descent."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from math import inf, isfinite

from autograd.op import as_float
from autograd.tutor import markup
from autograd.tutor.document import Block, Equation, Sentence, Table
from autograd.tutor.markup import ARROW, MINUS, Math
from autograd.tutor.passages import MAX_ROWS
from autograd.tutor.working import Working
from autograd.value import Value


def gradient_table(working: Working, leaves: Sequence[Value]) -> list[Block]:
    rows = [
        [working.name(leaf), working.value(leaf), working.number(working.record.grad[leaf])]
        for leaf in leaves[:MAX_ROWS]
    ]
    return [Table(["", "value", "gradient"], *rows), *_the_rest(leaves)]


class Descent:
    def __init__(self, working: Working, parameters: Sequence[Value], lr: float) -> None:
        if not 0 < (lr := as_float(lr)) < inf:
            raise ValueError(f"lr must be above 0 and finite, but got {lr}")
        self.working, self.parameters, self.lr = working, parameters, lr
        self.old = {each: working.record.numbers(each)[-1] for each in parameters}
        self.new = {
            each: _descend(old, lr, working.record.grad[each]) for each, old in self.old.items()
        }

    def rule(self) -> Math:
        """w ← w − 2 × ∂L/∂w."""
        working, w = self.working, markup.name("w")
        slope = markup.derivative(working.name(working.record.root), w)
        step = markup.product([working.number(self.lr), slope])
        return markup.concat(w, markup.symbol(" ← ", r" \leftarrow "), w, MINUS, step)

    def equation(self, leaf: Value) -> Equation:
        """new w = 0.5 − 2 × 0.1 = 0.3."""
        working = self.working
        numbers = self.old[leaf], self.lr, working.record.grad[leaf]
        digits = working.digits_for(_descend, numbers, self.new[leaf]) or working.digits
        old, *step = (markup.number(x, digits) for x in numbers)
        return [
            markup.concat(markup.symbol("new ", r"\text{new }"), working.name(leaf)),
            markup.concat(old, MINUS, markup.product(step)),
            working.number(self.new[leaf]),
        ]

    def table(self) -> Iterator[Block]:
        """Old → new, and what that does to the loss."""
        working, number, grad = self.working, self.working.number, self.working.record.grad
        rows = [
            [working.name(x), number(grad[x]), number(self.old[x]), ARROW, number(self.new[x])]
            for x in self.parameters[:MAX_ROWS]
        ]
        yield Table(["", "gradient", "old", "", "new"], *rows)
        yield from _the_rest(self.parameters)
        yield self._outcome()

    def _outcome(self) -> Sentence:
        working, record = self.working, self.working.record
        if not all(map(isfinite, self.new.values())):
            return Sentence("Not every new number is finite, so no update can be made.")
        try:
            after = (
                record.replay(self.new)[record.root][0] if record.steps else self.new[record.root]
            )
        except (ArithmeticError, ValueError):
            return Sentence("The step is too long: the loss is undefined there.")
        before = record.numbers(record.root)[0]
        trend = "falls" if after < before else "rises" if after > before else "goes"
        digits = markup.digits_to_tell(before, after, working.digits)
        return Sentence(
            "Through the same operations, ", working.name(record.root), f" now {trend} from ",
            markup.number(before, digits), " to ", markup.number(after, digits),
            ". A smaller rate would overshoot less." if after > before else ".",
        )  # fmt: skip


def _descend(old: float, lr: float, gradient: float) -> float:
    from autograd.nn import SGD  # here, so that a diagram alone loads no NumPy

    return SGD([Value(0.0)], lr).update(1, old, gradient, 0.0)[0]


def _the_rest(leaves: Sequence[Value]) -> list[Block]:
    hidden = len(leaves) - MAX_ROWS
    return [Sentence(f"Likewise for {hidden:,} more.")] if hidden > 0 else []
