"""The record of one forward and backward pass, from which every view is written.

It differs from `backward()` in three ways: it writes to no `Value`, it carries on past an undefined
slope so that the culprit can be shown, and it keeps the textbook's route where a rule takes a
short cut (see `Op.aside`).
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from math import isfinite, nan
from typing import Any, NamedTuple

from autograd import graph
from autograd.op import Op
from autograd.tutor.layers import find_layers, is_parameter
from autograd.tutor.names import Names
from autograd.value import Role, Value


class Link(NamedTuple):
    """One use of `operand` by `node`: an edge of the graph, and a factor in a chain."""

    node: Value
    operand: Value
    place: int
    slope: float


class Record:
    """
    steps        the computed values, in the order of the forward pass
    leaves       the given values, in order of first use
    slopes       each step's local slopes
    grad         the root's derivative in each; NaN where there is none
    short_cuts   for a step whose rule jumps over its first operand, the slope of that jump
    culprits     the steps at which the gradient stops being a finite number
    """

    def __init__(self, root: Value) -> None:
        if not isinstance(root, Value):
            raise TypeError(
                f"expected one Value, such as a loss, but got {type(root).__name__}"
                + ". Pick one of them, or add them with ag.sum." * isinstance(root, (list, tuple))
            )
        if not isinstance(root.data, float):
            raise TypeError("a Value has no number to show while it is being compiled")
        self.root = root
        order = graph.topological_order(root)
        self.steps = [node for node in order if node._op]
        self._numbers: dict[Value, dict[float, None]] = (
            {} if self.steps else {root: {root.data: None}}
        )
        for step in self.steps:
            for operand, number in zip(graph.operands(step), graph.numbers(step), strict=True):
                if operand is not None and operand._op is None:
                    self._numbers.setdefault(operand, {})[number] = None
        self.leaves = list(self._numbers)
        self.name = Names(self.leaves, self.steps, root)

        self.grad = dict.fromkeys(order, 0.0)
        self.short_cuts: dict[Value, float] = {}
        self.culprits: list[Value] = []
        self.slopes: dict[Value, Sequence[float]] = {}
        self._passed: dict[Value, float] = {}
        self._sweep()

    def _sweep(self) -> None:
        grad = self.grad
        grad[self.root] = 1.0
        for step in reversed(self.steps):
            upstream, at_fault = grad[step], False
            self.slopes[step] = slopes = graph.local_slopes(step)
            for operand, slope in zip(graph.operands(step), slopes, strict=True):
                if operand is not None:
                    before = grad[operand]
                    grad[operand] = after = before + upstream * slope
                    if not isfinite(after):
                        at_fault |= not isfinite(slope) or (isfinite(upstream) and isfinite(before))
                        grad[operand] = nan
            if at_fault:
                self.culprits.append(step)
        for step in self.steps:
            if aside := operation(step).aside:
                self._take_the_long_way(step, aside(step.data, *step.numbers))

    def _take_the_long_way(self, step: Value, slope: float) -> None:
        """Show L → y → z where the rule went L → z, but keep the rule's exact share for z."""
        *slopes, self.short_cuts[step] = self.slopes[step]
        self.slopes[step] = slope, *slopes[1:]
        over, upstream = self.links(step)[0].operand, self.grad[step]
        if over not in self._passed:
            self._passed[over] = self.grad[over] * self.slopes[over][0]
        self._passed[over] += upstream * self.short_cuts[step]
        self.grad[over] += upstream and upstream * slope

    def links(self, node: Value) -> list[Link]:
        pairs = zip(graph.operands(node), self.slopes.get(node, ()), strict=False)
        return [
            Link(node, each, i, slope) for i, (each, slope) in enumerate(pairs) if each is not None
        ]

    def contribution(self, link: Link) -> float:
        """Upstream × local: what flows along one link."""
        if link.node in self._passed:
            return self._passed[link.node]
        upstream = self.grad[link.node]
        return 0.0 if upstream == 0 and self.cancels(link) else upstream * link.slope

    def cancels(self, link: Link) -> bool:
        """Whether this link and the one after it are the two halves of a short cut."""
        return link.place == 0 and link.node in self.short_cuts

    def numbers(self, node: Value) -> list[float]:
        """What a value was in this pass: one number, unless a leaf was changed between uses."""
        return list(self._numbers.get(node) or [node.data])

    def find(self, node: Value | str) -> Value:
        """A value that the user points at, itself or by name. It need not be in the graph."""
        if isinstance(node, str):
            return self.name.find(node)
        if not isinstance(node, Value):
            raise TypeError(f"expected a Value or its label, but got {type(node).__name__}")
        return node

    @cached_property
    def depth(self) -> dict[Value, int]:
        """The most operations that lie between each value and the root."""
        depth = dict.fromkeys(self.grad, 0)
        for step in reversed(self.steps):
            below = depth[step] + 1
            for operand in graph.operands(step):
                if operand is not None and depth[operand] < below:
                    depth[operand] = below
        return depth

    @cached_property
    def backward_values(self) -> list[Value]:
        """Every value, in an order for the backward pass that goes layer by layer."""
        inputs_last = sorted(self.leaves, key=lambda leaf: leaf.role == Role("input"))
        return sorted([*self.steps, *inputs_last], key=self.depth.__getitem__)

    @cached_property
    def uses(self) -> dict[Value, list[Link]]:
        """For each value, the links by which its gradient arrives, in the order that they do."""
        uses: dict[Value, list[Link]] = {node: [] for node in self.grad}
        for step in self.backward_values:
            for link in self.links(step):
                uses[link.operand].append(link)
        return uses

    @cached_property
    def layers(self) -> dict[Value, str]:
        """The layer of each value that is part of a network."""
        return find_layers(self.leaves, self.steps)

    def parameters(self, chosen: Iterable[Value | str] | None) -> list[Value]:
        """The leaves that an update moves: a network's weights and biases, or else all of them."""
        if chosen is None:
            own = [leaf for leaf in self.leaves if is_parameter(leaf)]
            return own or [leaf for leaf in self.leaves if not leaf.role]
        listed = [chosen] if isinstance(chosen, (Value, str)) else chosen
        found = list(dict.fromkeys(map(self.find, listed)))
        for node in found:
            if node.op:
                which = node.label or "one"
                raise ValueError(f"params must be leaves, but {which} comes from {node.op.name}")
        if not (present := [node for node in found if node in self.grad]):
            raise ValueError("the loss depends on none of params. Are they another model's?")
        return present

    def replay(
        self, changed: Mapping[Value, float], adjust: Callable[[float], float] = float
    ) -> dict[Value, tuple[float, list[float]]]:
        """Each step's result and operands, had leaves been `changed` and each result adjusted."""
        now, found = dict(changed), {}
        for step in self.steps:
            pairs: Iterable[tuple[Any, float]] = zip(step.operands, step.numbers, strict=True)
            numbers = [now.get(operand, number) for operand, number in pairs]
            now[step] = adjust(operation(step).value(*numbers))
            found[step] = now[step], numbers
        return found


def operation(step: Value) -> Op:
    assert step._op is not None
    return step._op
