"""Derivatives that leave `.grad` alone: copy the part of the graph that matters, and sweep that.

A twin's numbers may be the original nodes themselves. The same sweep then does its arithmetic on
`Value`s, and the gradient comes out as a graph that can be differentiated again.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from autograd import graph, ops
from autograd.arithmetic import all_finite
from autograd.value import Value, make_node


class _Nothing(float):
    """The zero that a gradient starts from, which adds no `0 +` node to a graph."""

    def __add__(self, other: Any) -> Any:
        return other


_NOTHING = _Nothing()


class _Twin:
    __slots__ = Value.__slots__

    def __init__(self, label: str) -> None:
        self._op = self._a = self._b = None
        self.label, self.grad = label, _NOTHING


def derivatives(
    outputs: Sequence[Any],
    inputs: Sequence[Value],
    *,
    as_graph: bool = False,
    skip: set[Any] | None = None,
) -> list[list[Any]]:
    """For each output, its derivative in each input: floats, or with `as_graph` also `Value`s.

    Nothing behind a node in `skip` is looked at. The nodes that are looked at get added to it.
    """
    twins: dict[Any, Any] = {node: _Twin(node.label) for node in inputs}
    asked, wanted = set(twins), [twins[node] for node in inputs]
    roots = [output for output in outputs if isinstance(output, Value)]
    order, reorder = [], len(outputs) > 1
    for node in graph.topological_order(*roots, done=skip):
        if node._op is None:
            continue
        operands = tuple(map(twins.get, graph.operands(node)))
        if node._op.aside and node._a[0] not in asked:  # it gets nothing to pass on
            operands, reorder = (None, *operands[1:]), True
        if any(operands):  # else it does not depend on the inputs
            twin = twins.get(node) or twins.setdefault(node, _Twin(node.label))
            twin._op, twin._data = node._op, node if as_graph else node._data
            graph.link(twin, operands, _live_numbers(node) if as_graph else graph.numbers(node))
            order.append(twin)

    rows = []
    for output in outputs:
        root = twins.get(output) if isinstance(output, Value) else None
        if root is not None:
            if reorder:
                order = [twin for twin in graph.topological_order(root) if twin._op]
            root.grad = 1.0
            _sweep(order, wanted)
        rows.append([0.0 if twin.grad is _NOTHING else twin.grad for twin in wanted])
        if len(outputs) > 1:
            for twin in (*order, *wanted):
                twin.grad = _NOTHING
    return rows


def _sweep(steps: list[Any], wanted: list[_Twin]) -> None:
    for twin in graph.sweep(steps, wanted):
        if (stepped_over := twin._a[0]) is not None:
            graph.report_aside(twin)
            if not all_finite([stepped_over.grad]):
                raise FloatingPointError(
                    f"the gradient of {twin._op.name} is too large for a float"
                )


def _live_numbers(node: Value) -> tuple[Any, ...]:
    """A node's operands, standing in for its numbers. One that has changed since is set back."""
    return tuple(
        [
            number
            if operand is None
            else operand
            if operand._data is number
            else make_node(ops.identity, (operand,), (number,), operand.label)
            for operand, number in zip(node.operands, node.numbers, strict=True)
        ]
    )
