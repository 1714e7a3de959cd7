"""Backpropagation: put the nodes in order, then apply the chain rule from the last to the first.

A node may pass its gradient on only once every node that uses it has contributed, and the reverse
of a topological order guarantees that. Nothing here recurses, so depth is no limit.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import filterfalse, islice
from math import nan
from typing import TYPE_CHECKING, Any

from autograd.arithmetic import all_finite

if TYPE_CHECKING:
    from autograd.value import Value

    Node = Any  # a `Value`, or anything with the same slots


def topological_order(*roots: Node, done: dict[Node, None] | None = None) -> list[Value]:
    """The roots and all that they were computed from, each node after its operands.

    Nodes in `done` are left out and not looked behind. The nodes found are added to it.
    """
    if done is None:
        done = {}  # a dict, as a set that keeps its order
    done[None] = None  # a plain number's place
    known = len(done)
    stack = [root for root in roots[::-1] if root not in done]
    while stack:
        node = stack[-1]
        a = node._a
        if type(a) is tuple:
            if node not in done and (waiting := [*filterfalse(done.__contains__, a)]):
                stack += waiting[::-1]
                continue
        elif a not in done:
            stack.append(a)
            continue
        elif node._b not in done:
            stack.append(node._b)
            continue
        done[stack.pop()] = None
    return [*islice(reversed(done), len(done) - known)][::-1]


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
            op, a, upstream = node._op, node._a, node.grad
            if node._y is not None:
                slope_a, slope_b = op.slopes(node._data, node._x, node._y)
                if a is not None:
                    a.grad += upstream * slope_a  # the chain rule
                if (b := node._b) is not None:
                    b.grad += upstream * slope_b
            elif type(a) is not tuple:
                a.grad += upstream * op.slopes(node._data, node._x)
            else:
                for operand, slope in zip(a, op.slopes(node._data, *node._x), strict=True):
                    if operand is not None:
                        operand.grad += upstream * slope
                if op.aside:
                    asides.append(node)
    except (ArithmeticError, ValueError) as error:
        raise _blame(steps) from error
    # An infinity or NaN always reaches a leaf, so one look at the end finds it.
    if not all_finite([leaf.grad for leaf in leaves]):
        raise _blame(steps)
    return asides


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
        inputs = operands(node)
        for operand, slope in zip(inputs, local_slopes(node), strict=True):
            if operand is None:
                continue
            if not all_finite([slope]):
                problem = "has no finite slope"
            elif not all_finite([node.grad]) or not all_finite([node.grad * slope]):
                problem = "makes it too large for a float"
            else:
                continue
            labels = ["" if each is None else each.label for each in inputs]
            call, given = node._op.describe([f"{x:}" for x in numbers(node)], labels)
            return FloatingPointError(f"the gradient is undefined: {call} {problem} at {given}.")
    return FloatingPointError("the gradient is undefined: a leaf's total is too large for a float.")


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
