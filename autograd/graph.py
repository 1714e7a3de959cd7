"""Backpropagation: put the nodes in order, then apply the chain rule from the last to the first.

A node may pass its gradient on only once every node that uses it has contributed, and the reverse
of a topological order guarantees that. Nothing here recurses, so depth is no limit.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import filterfalse
from math import isfinite, nan
from typing import TYPE_CHECKING, Any

from autograd.arithmetic import all_finite
from autograd.ops import dot

if TYPE_CHECKING:
    from autograd.value import Value

    Node = Any  # a `Value`, or anything with the same slots


def topological_order(*roots: Node, done: set[Node] | None = None) -> list[Value]:
    """The roots and all that they were computed from, each node after its operands.

    Nodes in `done` are left out and not looked behind. The nodes found are added to it.
    """
    order = []
    seen = set() if done is None else done
    seen.add(None)  # a plain number's place
    # The way down from the roots. A node with many operands is followed by an iterator over them.
    path: list[Node] = [filterfalse(seen.__contains__, roots)]
    while path:
        if type(top := path[-1]) is filterfalse:
            if (node := next(top, None)) is None:
                path.pop()
                continue
        elif (node := top._b) in seen:  # we have come back up from its last operand
            order.append(path.pop())
            continue
        while True:  # go down to a node whose operands are all done
            seen.add(node)
            below = node._a
            if type(below) is tuple:
                if not seen.issuperset(below):
                    path += node, filterfalse(seen.__contains__, below)
                    break
            elif below not in seen or (below := node._b) not in seen:
                path.append(node)
                node = below
                continue
            order.append(node)
            break
    return order


def backward(root: Value) -> None:
    """Leaves accumulate; other nodes get this pass's gradient. An error changes no leaf."""
    steps, leaves, earlier = [], [], []
    for node in topological_order(root):
        if node._op is None:
            leaves.append(node)
            earlier.append(node.grad)
        else:
            steps.append(node)
            node.grad = 0.0
    root.grad += 1.0
    try:
        stepped_over = sweep(steps, leaves)
    except BaseException:
        for leaf, grad in zip(leaves, earlier, strict=True):
            leaf.grad = grad
        raise
    for node in stepped_over:
        report_aside(node)


def sweep(steps: Sequence[Node], leaves: Sequence[Node]) -> list[Node]:
    """Pass each node's `grad` on to its operands. Returns the nodes that have an aside."""
    asides = []
    try:
        for node in reversed(steps):
            slopes, a, upstream = node._op.slopes, node._a, node.grad
            if (y := node._y) is not None:
                slope_a, slope_b = slopes(node._data, node._x, y)
                if a is not None:
                    a.grad += upstream * slope_a  # the chain rule
                if (b := node._b) is not None:
                    b.grad += upstream * slope_b
            elif type(a) is not tuple:
                a.grad += upstream * slopes(node._data, node._x)
            elif not _passes_nothing(node):
                for operand, slope in zip(a, slopes(node._data, *node._x)):  # noqa: B905
                    if operand is not None:
                        operand.grad += upstream * slope
                if node._op.aside:
                    asides.append(node)
    except (ArithmeticError, ValueError) as error:
        raise _blame(steps) from error
    # An infinity or NaN always reaches a leaf, so one look at the end finds it.
    if not all_finite([leaf.grad for leaf in leaves]):
        raise _blame(steps)
    return asides


def _passes_nothing(node: Node) -> bool:
    """A weighted sum behind an idle ReLU. If it is finite, so are its slopes: this is no 0 × ∞."""
    plain = type(node.grad) is type(node._data) is float
    return plain and node.grad == 0 and node._op is dot and isfinite(node._data)


def report_aside(node: Node) -> None:
    """Give the operand that `node`'s rule stepped over its share, once the sweep has passed it."""
    if node.grad != 0:  # the share may be infinite
        node._a[0].grad += node.grad * node._op.aside(node._data, *node._x)


def local_slopes(node: Node) -> tuple[float, ...]:
    """A node's derivative in each of its operands; NaN where there is none."""
    given = numbers(node)
    try:
        slopes = node._op.slopes(node._data, *given)
    except (ArithmeticError, ValueError):
        return (nan,) * len(given)
    return (slopes,) if len(given) == 1 else tuple(slopes)


def _blame(steps: Sequence[Node]) -> FloatingPointError:
    """The error for a sweep that went wrong, naming the first operation at fault."""
    for node in reversed(steps):
        if problem := _problem(node):
            overflows = (step for step in steps if not all_finite([step._data]))
            if not all_finite(numbers(node)) and (first := next(overflows, None)) is not None:
                return FloatingPointError(
                    f"the gradient is undefined: on the way forward, {first._op.name} gave "
                    f"{first.label or 'the result'} = {first._data}."
                )
            labels = ["" if each is None else each.label for each in operands(node)]
            call, given = node._op.describe([f"{x:}" for x in numbers(node)], labels)
            return FloatingPointError(f"the gradient is undefined: {call} {problem} at {given}.")
    return FloatingPointError("the gradient is undefined: a leaf's total is too large for a float.")


def _problem(node: Node) -> str:
    slopes = [
        s for each, s in zip(operands(node), local_slopes(node), strict=True) if each is not None
    ]
    if not all_finite(slopes):
        return "has no finite slope"
    if not all_finite([node.grad]) or not all_finite([node.grad * slope for slope in slopes]):
        return "makes it too large for a float"
    return ""


# A node's slots, as plain tuples


def link(node: Node, operands: tuple[Node, ...], numbers: tuple[Any, ...]) -> None:
    if len(operands) > 2:
        node._a, node._b, node._x, node._y = operands, None, numbers, None
    elif len(operands) == 2:
        (node._a, node._b), (node._x, node._y) = operands, numbers
    else:
        node._a, node._b, node._x, node._y = operands[0], None, numbers[0], None


def operands(node: Node) -> tuple[Value | None, ...]:
    if node._op is None:
        return ()
    if type(node._a) is tuple:
        return node._a
    return (node._a,) if node._y is None else (node._a, node._b)


def numbers(node: Node) -> tuple[float, ...]:
    if node._op is None:
        return ()
    if type(node._x) is tuple:
        return node._x
    return (node._x,) if node._y is None else (node._x, node._y)
