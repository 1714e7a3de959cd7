"""A `Value` is one number that remembers how it was computed.

A node holds its operation, its operands (`_a`, `_b`) and the numbers that they had at the time
(`_x`, `_y`), so changing a leaf later cannot change a past computation. A plain number has no
node: its operand is None. With one operand, `_y` is None; with more than two, `_a` and `_x` are
tuples. Fixed slots, rather than a list and a closure a node, are most of this engine's speed.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, NoReturn, Self

from autograd import graph, ops
from autograd.arithmetic import Arithmetic, all_finite
from autograd.op import Op, Scalar, as_float, is_real

_new = object.__new__
_FAILURES = (TypeError, ValueError, ArithmeticError)

Operator = Callable[["Value", Scalar], "Value"]


class Role(NamedTuple):
    """What a leaf is to a network. It survives a change of label."""

    kind: str  # "input", "weight" or "bias"
    layer: str = ""  # such as "hidden layer 2"


def _quickly(op: Op) -> Callable[[Any, Any], Any]:
    """An operator's value. All but pow take the compiler's symbols as they take floats."""
    if op is not ops.power:
        return op.value
    return lambda x, y: op.value(x, y) if type(x) is type(y) is float else op(x, y)


def _operator(op: Op, with_constant: Op | None = None) -> Operator:
    """The method for `value ∘ other`: `record`, unrolled for the case that matters most."""
    compute, constant_op = _quickly(op), with_constant or op

    def method(self: Value, other: Any) -> Any:
        node = _new(Value)
        if isinstance(other, Value):
            node._op, node._b, y = op, other, other._data
        else:
            y = other if type(other) is float and other == other else _constant(other)
            if y is NotImplemented:
                return y
            node._op, node._b = constant_op, None
        node._x = x = self._data
        try:
            node._data = compute(x, y)
        except _FAILURES:
            node._data = _compute(op, (self, node._b), (x, y))
        node._a, node._y = self, y
        node.grad, node.label = 0.0, ""
        return node

    return method


def _reflected(op: Op) -> Operator:
    """The method for `number ∘ value`."""
    compute = _quickly(op)

    def method(self: Value, other: Any) -> Any:
        x = other if type(other) is float and other == other else _constant(other)
        if x is NotImplemented:
            return x
        node = _new(Value)
        node._y = y = self._data
        try:
            node._data = compute(x, y)
        except _FAILURES:
            node._data = _compute(op, (None, self), (x, y))
        node._op, node._a, node._b = op, None, self
        node._x, node.grad, node.label = x, 0.0, ""
        return node

    return method


class Value(Arithmetic):
    """A number, `data`, and after `backward()` the result's derivative in it, `grad`."""

    __slots__ = ("_a", "_b", "_data", "_op", "_x", "_y", "grad", "label")
    _rank = 2

    _op: Op | None
    _a: Any
    _b: Value | None
    _x: Any
    _y: Any

    def __init__(self, data: float, label: str = "") -> None:
        self._data: float = data if type(data) is float and data == data else as_number(data)
        self.grad: float = 0.0
        self.label = label
        self._op = self._a = self._b = self._x = self._y = None

    @property
    def data(self) -> float:
        return self._data

    @data.setter
    def data(self, data: float) -> None:
        if self._op is not None:  # its slope may depend on it
            raise ValueError(
                f"only a leaf's data can change, and this is the result of {self._op.name}. "
                "To shift it but keep its gradient, use v + (number - v.data)."
            )
        self._data = data if type(data) is float and data == data else as_number(data)

    def backward(self) -> None:
        """Add this value's derivative in each leaf to that leaf's `grad`."""
        graph.backward(self)

    def item(self) -> float:
        """The plain number, which carries no gradient."""
        return self._data

    def detach(self) -> Value:
        """A new leaf with the same number: gradients stop here."""
        return Value(self._data, self.label)

    def named(self, label: str) -> Self:
        """Set the label and return this value, for use inside an expression."""
        self.label = label
        return self

    # How it was computed

    @property
    def op(self) -> Op | None:
        """The operation that made this value; None for a leaf."""
        return self._op

    @property
    def operands(self) -> tuple[Value | None, ...]:
        """The values that it was computed from, with None for each plain number."""
        return graph.operands(self)

    @property
    def numbers(self) -> tuple[float, ...]:
        """What its operands were at the time."""
        return graph.numbers(self)

    @property
    def role(self) -> Role | None:
        """What this leaf is to the network that made it, if one did."""
        return self._x if self._op is None else None

    # Operations

    __add__, __radd__ = _operator(ops.add), _reflected(ops.add)
    __sub__, __rsub__ = _operator(ops.subtract), _reflected(ops.subtract)
    __mul__, __rmul__ = _operator(ops.multiply), _reflected(ops.multiply)
    __truediv__, __rtruediv__ = _operator(ops.divide), _reflected(ops.divide)
    __pow__, __rpow__ = _operator(ops.power, ops.monomial), _reflected(ops.power)

    def record(self, op: Op, operands: Sequence[Any]) -> Any:
        return make_node(op, *split(operands))

    def _record_unary(self, op: Op) -> Any:
        node = _new(Value)
        node._x = x = self._data
        try:
            node._data = op.value(x) if type(x) is float else op(x)
        except _FAILURES:
            node._data = _compute(op, (self,), (x,))
        node._op, node._a, node._b = op, self, None
        node._y, node.grad, node.label = None, 0.0, ""
        return node

    def _compare(self, relation: str, other: Any) -> Any:
        if isinstance(other, Value):
            if relation in ("eq", "ne"):  # by identity, so that `p in frozen` works
                return (self is other) == (relation == "eq")
            other = other._data
        return getattr(operator, relation)(self._data, other)

    def is_finite(self) -> bool:
        return all_finite([self._data])

    def __bool__(self) -> bool:
        return bool(self._data)

    def __float__(self) -> NoReturn:
        raise TypeError(
            "a Value cannot become a float, which would drop its gradient. Use ag.exp(v) in place "
            "of math.exp(v), and likewise for other functions, or v.item() for the bare number."
        )

    def __format__(self, spec: str) -> str:
        return format(self._data, spec) if spec else repr(self)

    def __repr__(self) -> str:
        label = f", label={self.label!r}" if self.label else ""
        return f"Value(data={self._data}, grad={self.grad}{label})"

    def _repr_html_(self) -> str:
        from autograd.viz.display import value_html

        return value_html(self)

    def __reduce__(self) -> tuple[Any, ...]:
        from autograd.copying import reduce_value

        return reduce_value(self)


def leaf(data: float, label: str, role: Role) -> Value:
    value = Value(data, label)
    value._x = role
    return value


def make_node(
    op: Op, operands: tuple[Value | None, ...], numbers: tuple[float, ...], label: str = ""
) -> Value:
    """The result of `op` at `numbers`, which came from `operands`."""
    node = _new(Value)
    try:
        floats = type(numbers[0]) is type(numbers[-1]) is float
        node._data = op.value(*numbers) if floats else op(*numbers)
    except _FAILURES:
        node._data = _compute(op, operands, numbers)
    node._op, node.grad, node.label = op, 0.0, label
    graph.link(node, operands, numbers)
    return node


def split(operands: Sequence[Any]) -> tuple[tuple[Value | None, ...], tuple[float, ...]]:
    """A mix of `Value`s and plain numbers, as `make_node` takes it."""
    return (
        tuple([each if isinstance(each, Value) else None for each in operands]),
        tuple([each._data if isinstance(each, Value) else as_number(each) for each in operands]),
    )


def as_number(number: Any) -> float:
    """A float, or the symbol that stands for one while a function is traced."""
    if isinstance(number, Value):
        raise TypeError("expected a plain number, but got a Value. Use its .data or .detach().")
    result: float = number._as_float() if isinstance(number, Arithmetic) else as_float(number)
    return result


def as_value(number: Any) -> Value:
    """A `Value` as it is; a plain number as a new leaf."""
    return number if isinstance(number, Value) else Value(number)


def plain(number: Any) -> Any:
    """A `Value`'s number; anything else as it is."""
    return number._data if isinstance(number, Value) else number


def _constant(other: Any) -> Any:
    if type(other) is int:
        return float(other)
    return as_number(other) if is_real(other) or isinstance(other, Arithmetic) else NotImplemented


def _compute(op: Op, operands: Sequence[Value | None], numbers: Sequence[float]) -> Any:
    """The slow way to a value, which copes with symbols and words its errors."""
    try:
        if any(isinstance(number, Arithmetic) for number in numbers):
            return op(*numbers)
        return op.compute(numbers, ["" if each is None else each.label for each in operands])
    except _FAILURES as error:
        raise error from None  # the fast way's own exception would only repeat this one
