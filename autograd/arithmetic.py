"""Python's operators and NumPy's method names, mapped onto the table.

`Value`, the compiler's symbols and the tutor's formulas all behave as numbers. They differ only in
what they do with an operation, which is their `record` method.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from math import isfinite
from operator import countOf
from typing import Any, ClassVar, Self

from autograd import ops
from autograd.op import Op, Recorder, Scalar, is_real


def _method(op: Op) -> Callable[[Recorder], Recorder]:
    def method(self: Recorder) -> Recorder:
        return self._record_unary(op)

    method.__name__ = method.__qualname__ = op.name
    return method


class Arithmetic:
    """A number that records what is done to it."""

    __slots__ = ()

    _rank: ClassVar[int] = 1  # where two kinds meet, the higher records and the lower is a constant

    def record(self, op: Op, operands: Sequence[Any]) -> Self:
        """The result of `op` on `operands`, of which this is one."""
        raise NotImplementedError

    def is_finite(self) -> bool:
        raise NotImplementedError

    def _as_float(self) -> Any:
        """The same number, with a float's rules rather than an integer's."""
        return self

    def _record_unary(self, op: Op) -> Self:
        return self.record(op, (self,))

    def _record_binary(self, op: Op, a: Any, b: Any) -> Any:
        other = b if a is self else a
        if not (type(other) in (type(self), float, int) or is_real(other)):
            return NotImplemented  # an array or a `Value` knows what to do with us
        return self.record(op, (a, b))

    def __add__(self, other: Scalar) -> Any:
        return self._record_binary(ops.add, self, other)

    def __radd__(self, other: Scalar) -> Any:
        return self._record_binary(ops.add, other, self)

    def __sub__(self, other: Scalar) -> Any:
        return self._record_binary(ops.subtract, self, other)

    def __rsub__(self, other: Scalar) -> Any:
        return self._record_binary(ops.subtract, other, self)

    def __mul__(self, other: Scalar) -> Any:
        return self._record_binary(ops.multiply, self, other)

    def __rmul__(self, other: Scalar) -> Any:
        return self._record_binary(ops.multiply, other, self)

    def __truediv__(self, other: Scalar) -> Any:
        return self._record_binary(ops.divide, self, other)

    def __rtruediv__(self, other: Scalar) -> Any:
        return self._record_binary(ops.divide, other, self)

    def __pow__(self, other: Scalar) -> Any:
        return self._record_binary(ops.power, self, other)

    def __rpow__(self, other: Scalar) -> Any:
        return self._record_binary(ops.power, other, self)

    def __pos__(self) -> Self:
        return self

    # Comparisons give a bool, or a symbol that stands for one.

    def _compare(self, relation: str, other: Any) -> Any:
        """`relation` is the name of a function in `operator`, such as "lt"."""
        raise NotImplementedError

    def __lt__(self, other: Scalar) -> Any:
        return self._compare("lt", other)

    def __le__(self, other: Scalar) -> Any:
        return self._compare("le", other)

    def __gt__(self, other: Scalar) -> Any:
        return self._compare("gt", other)

    def __ge__(self, other: Scalar) -> Any:
        return self._compare("ge", other)

    def __eq__(self, other: object) -> Any:
        return self._compare("eq", other)

    def __ne__(self, other: object) -> Any:
        return self._compare("ne", other)

    __hash__ = object.__hash__

    __neg__ = _method(ops.negate)
    __abs__ = _method(ops.absolute)
    exp = _method(ops.exp)
    expm1 = _method(ops.expm1)
    log = _method(ops.log)
    log1p = _method(ops.log1p)
    sqrt = _method(ops.sqrt)
    sin = _method(ops.sin)
    cos = _method(ops.cos)
    tan = _method(ops.tan)
    asin = arcsin = _method(ops.asin)
    acos = arccos = _method(ops.acos)
    atan = arctan = _method(ops.atan)
    sinh = _method(ops.sinh)
    cosh = _method(ops.cosh)
    tanh = _method(ops.tanh)
    erf = _method(ops.erf)
    sigmoid = _method(ops.sigmoid)
    softplus = _method(ops.softplus)
    relu = _method(ops.relu)
    gelu = _method(ops.gelu)
    silu = _method(ops.silu)
    step = _method(ops.step)

    def leaky_relu(self, slope: Scalar = ops.LEAK) -> Self:
        return ops.leaky_relu(self, slope)

    def arctan2(self, other: Scalar) -> Self:
        return ops.atan2(self, other)

    def hypot(self, other: Scalar) -> Self:
        return ops.hypot(self, other)

    def conjugate(self) -> Self:  # np.var and np.std ask for it
        return self


def all_finite(numbers: Sequence[Any]) -> bool:
    if countOf(map(type, numbers), float) == len(numbers):
        return all(map(isfinite, numbers))
    return all(n.is_finite() if isinstance(n, Arithmetic) else isfinite(n) for n in numbers)
