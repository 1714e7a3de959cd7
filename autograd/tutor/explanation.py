"""`explain`: the worked solution, for one gradient or for the whole pass."""

from __future__ import annotations

from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from math import isfinite

from autograd.tutor import markup
from autograd.tutor.document import Block, Document, Equation, Equations, Heading, Sentence
from autograd.tutor.markup import DIGITS, DOT, EQUALS, Math
from autograd.tutor.passages import cancelling, faults, givens, unrelated, with_legend
from autograd.tutor.paths import Path, count_paths, list_paths
from autograd.tutor.record import Record
from autograd.tutor.working import Working
from autograd.value import Value

MAX_FACTORS = 12  # a longer chain is explained value by value
MAX_LINES = 60  # of one pass; beyond that, only its two ends are written out
_ENDS = 4
_RULE = (
    "gradient is the upstream gradient times the local slope, summed over every use of the value."
)


class Explanation(Document):
    """`str()` gives text; `latex()` and `markdown()` give the same, typeset.

    total        the gradient, or for a whole pass the loss; NaN where there is none
    paths        each path's `factors` and `product`; empty if there are too many to list
    path_count   how many there are, listed or not
    """

    def __init__(
        self, blocks: Iterable[Block], total: float, paths: Sequence[Path] = (), count: float = 0
    ) -> None:
        super().__init__(blocks)
        self.total, self.paths = total, list(paths)
        self.path_count = int(count) if count < 2**53 else count


def explain(loss: Value, wrt: Value | str | None = None, *, digits: int = DIGITS) -> Explanation:
    """Work out ∂loss/∂wrt by the chain rule, path by path, or without `wrt` the whole pass.

    `wrt` is any `Value`, or its label. No `.grad` or `.data` changes.
    """
    record = Record(loss)
    working = Working(record, digits)
    if wrt is None:
        return Explanation(with_legend([*_whole_pass(working)]), loss.data)
    target = record.find(wrt)
    if target not in record.grad:
        return Explanation([unrelated(working, target)], 0.0)
    counts = count_paths(record, target)
    paths = list_paths(record, target, counts)
    blocks = with_legend([*_one_gradient(working, target, counts, paths)])
    return Explanation(blocks, record.grad[target], paths, counts[loss])


def _whole_pass(working: Working) -> Iterator[Block]:
    record = working.record
    yield Heading("Given")
    yield from givens(working)
    if record.steps:
        yield Heading("Forward pass")
        yield from _lines(record.steps, working.forward, MAX_LINES)
    yield Heading("Backward pass")
    yield Sentence("Start at ", working.name(record.root), f" and work back. Each {_RULE}")
    yield from _value_by_value(working, record.grad, MAX_LINES)
    yield from faults(working)


def _one_gradient(
    working: Working, target: Value, counts: dict[Value, float], paths: list[Path]
) -> Iterator[Block]:
    record, symbol = working.record, working.gradient(target)
    root, result = working.name(record.root), working.number(record.grad[target])
    yield Heading("The gradient ", markup.concat(symbol, EQUALS, result))
    route = " from ", root, " back to ", working.name(target)
    if target is record.root:
        yield Sentence("A value changes one for one with itself. Every backward pass starts here.")
    elif not paths or any(len(path.links) > MAX_FACTORS for path in paths):
        yield Sentence(
            *_how_many(counts[record.root]), *route,
            ", too long to write as a chain." if paths else ", too many to list.",
            f" Going value by value gives the same total: each {_RULE}",
        )  # fmt: skip
        yield from _value_by_value(working, counts, 3 * _ENDS)
    else:
        plan = "it." if len(paths) == 1 else "each, then add the paths."
        yield Sentence(*_how_many(len(paths)), *route, f". Multiply the local slopes along {plan}")
        yield from _path_by_path(working, symbol, paths, record.grad[target])
    if not isfinite(record.grad[target]):
        yield from faults(working, counts.keys() - {target})


def _how_many(count: float) -> list[str | Math]:
    if count < 1e15:
        return ["One path leads" if count == 1 else f"{count:,.0f} paths lead"]
    return [
        "About " if isfinite(count) else "Over ",
        markup.number(min(count, 1e308), 2),
        " paths lead",
    ]


def _path_by_path(
    working: Working, symbol: Math, paths: list[Path], exact: float
) -> Iterator[Block]:
    record = working.record
    links = list(dict.fromkeys(link for path in paths for link in path.links))
    names = [markup.symbol(f"path {i}", rf"\text{{path {i}}}") for i in range(1, len(paths) + 1)]
    for name, path in zip(names, paths, strict=True):
        yield Heading(
            name.text.capitalize() + ": " if len(paths) > 1 else "Path: ", working.route(path)
        )
        slopes = [working.slope_formula(x.node, x.place) or working.local(x) for x in path.links]
        chain = [
            name if len(paths) > 1 else symbol,
            markup.joined(DOT, [working.local(link) for link in path.links]),
            markup.product(slopes),
            markup.product([working.number(factor) for factor in path.factors]),
            working.number(path.product),
        ]
        yield Equations(chain, stacked=True)
    if len(paths) > 1:
        yield Heading("Sum over the paths")
        products = working.total([path.product for path in paths], exact)
        yield Equations([symbol, markup.total(names), products, working.number(exact)])
    passed = {link.node for link in links}
    for link in links:
        if record.cancels(link) and link.operand in passed:
            yield from cancelling(working, link.node)


def _value_by_value(working: Working, nodes: Container[Value], limit: int) -> Iterator[Block]:
    record = working.record
    ordered = [node for node in record.backward_values if node in nodes]
    yield from _lines(ordered, working.backward, limit)
    losses = [step for step in record.short_cuts if step.operands[-1] in nodes]
    if losses:
        yield from cancelling(working, losses[0])


def _lines(
    nodes: Sequence[Value], write: Callable[[Value], Equation], limit: int
) -> Iterator[Block]:
    if len(nodes) <= limit:
        yield Equations(*map(write, nodes))
        return
    ends = max(_ENDS, limit // 5)
    yield Equations(*map(write, nodes[:ends]))
    yield Sentence(f"The next {len(nodes) - 2 * ends:,} values go the same way. Last come:")
    yield Equations(*map(write, nodes[-ends:]))
