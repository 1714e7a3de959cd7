"""The prose around the equations, which the explanation, check, worksheet and walkthrough share."""

from __future__ import annotations

import re
from collections.abc import Callable, Container, Sequence
from math import isfinite

from autograd.tutor import markup
from autograd.tutor.document import Block, Equations, Sentence, Words
from autograd.tutor.escaping import printable
from autograd.tutor.markup import DOT, EQUALS, Math, symbol
from autograd.tutor.record import Record, operation
from autograd.tutor.working import Working
from autograd.value import Value

MAX_ROWS = 40  # in a table or a list of givens
MAX_FAULTS = 3


def givens(working: Working) -> list[Block]:
    """The leaves and targets, a line for each layer."""

    def stated(leaf: Value) -> Math:
        return markup.concat(working.name(leaf), EQUALS, working.value(leaf, markup.given))

    groups: dict[str, list[Value]] = {}
    for leaf in working.record.leaves:
        groups.setdefault(working.record.layers.get(leaf, ""), []).append(leaf)
    titles = sorted(groups, key=lambda title: title != "inputs")[:MAX_ROWS]
    blocks: list[Block] = [_listing(title, groups[title], stated) for title in titles]
    if losses := list(working.name.targets):
        blocks.append(_listing("target" + "s" * (len(losses) > 1), losses, working.target))
    return blocks


def _listing(title: str, nodes: list[Value], write: Callable[[Value], Math]) -> Sentence:
    words: list[Words] = [f"{title.capitalize()}: "] * bool(title)
    for node in nodes[:MAX_ROWS]:
        words += [write(node), ", "]
    hidden = len(nodes) - MAX_ROWS
    return Sentence(*words[:-1], f" and {hidden:,} more" if hidden > 0 else "")


def operation_name(step: Value) -> Math:
    return markup.name(printable(operation(step).name))


def cancelling(working: Working, loss: Value) -> list[Block]:
    """Why a sigmoid and its cross-entropy together have so simple a slope."""
    record = working.record
    first = record.links(loss)[0]
    [second] = record.links(first.operand)
    halves = [working.slope_formula(link.node, 0) for link in (first, second)]
    whole = [working.slope_formula(loss, -1, filled) for filled in (False, True)]
    claim = Sentence(
        "The slope of ", operation_name(second.node),
        " cancels the denominator in the slope of ", operation_name(loss), ":",
    )  # fmt: skip
    equation = [
        markup.joined(DOT, [working.local(first), working.local(second)]),
        markup.product(list(filter(None, halves))),
        *filter(None, whole),
        working.number(record.short_cuts[loss]),
    ]
    blocks: list[Block] = [claim, Equations(equation)]
    if not isfinite(first.slope):
        reason = " alone is too large for a float here, but the product is exact."
        blocks.append(Sentence(working.local(first), reason))
    return blocks


def faults(working: Working, among: Container[Value] | None = None) -> list[Sentence]:
    """Why the gradient is undefined, at the first few culprits."""
    culprits = [step for step in working.record.culprits if among is None or step in among]
    return [_fault(working, step) for step in culprits[:MAX_FAULTS]]


def _fault(working: Working, step: Value) -> Sentence:
    links = working.record.links(step)
    operands = dict.fromkeys(
        markup.concat(working.name(link.operand), EQUALS, working.number(step.numbers[link.place]))
        for link in links[: markup.MAX_TERMS]
    )
    steep = not all(isfinite(link.slope) for link in links)
    return Sentence(
        "The gradient is undefined behind ",
        markup.concat(working.name(step), EQUALS, working.formula(step)),
        ": ",
        operation_name(step),
        " has no finite slope at " if steep else " makes it too large for a float at ",
        markup.joined(markup.COMMA, list(operands)),
        ".",
    )


def unrelated(working: Working, stranger: Value) -> Sentence:
    root, name = working.name(working.record.root), Record(stranger).name(stranger)
    return Sentence(
        "No path leads from ", root, " back to ", name if stranger.label else "this value",
        ", so the gradient is 0. If you expected one, check that it is the very Value that ",
        root, " was computed from, and not a copy or one from another pass.",
    )  # fmt: skip


def with_legend(blocks: Sequence[Block]) -> list[Block]:
    """These, and then a line for each notation in their equations that may be new to a reader."""
    equations = [
        each for block in blocks if isinstance(block, Equations) for each in block.equations
    ]
    latex = "".join(side.latex for equation in equations for side in equation)
    return [*blocks, *[note for pattern, note in _NOTES.items() if re.search(pattern, latex)]]


_SIGMOID = symbol("σ(z) = 1/(1 + exp(−z))", r"\sigma(z) = 1/(1 + \exp(-z))")
_NOTES = {
    r"\\sigma'?\(": Sentence("The sigmoid is ", _SIGMOID, "."),
    r"\\Phi\(": Sentence(symbol("Φ", r"\Phi"), " is the standard normal distribution function."),
    r"\\log\(|{log}}": Sentence("Here log is the natural logarithm, ln on a calculator."),
    r"{\[[^}]": Sentence("A condition in square brackets counts as 1 if it holds, and 0 if not."),
    r"{where}}": Sentence("Read where(c, a, b) as b if c is 0, and otherwise as a."),
    r"\\right\)_{\d": Sentence(
        "Where an operation uses a value twice, a subscript says which use is meant."
    ),
    r"\\right\)_{\\text": Sentence(
        "A slope marked direct counts that one edge alone, without the longer paths."
    ),
}
