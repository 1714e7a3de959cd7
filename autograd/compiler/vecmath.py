"""Each operation as machine instructions: the one second form that the table's values have.

One number at a time, the C library does the work, as it does for Python's `math`. LLVM would do the
same for each lane of a vector, so the commonest functions have polynomials instead. All keep a
NaN, and give a result that is not finite wherever `math` would raise.
"""

from __future__ import annotations

import ctypes
import math
import operator
from collections.abc import Callable, Sequence
from functools import partial

from autograd import ops
from autograd.compiler import polynomials
from autograd.compiler.ir import FLOAT, POINTER, Register
from autograd.compiler.program import CHECK, COMPARISONS, DECAY, EXPECT, FLOOR
from autograd.op import Op

Lowering = Callable[..., Register]

interrupted: list[int] = []  # signals that wait for native code, which should hurry back


def _each_lane(compute: Lowering, *operands: Register) -> Register:
    result = operands[0]
    for i in range(result.width):
        result = result.with_lane(i, compute(*[operand.lane(i) for operand in operands]))
    return result


def _library(name: str) -> Lowering:
    def call(*numbers: Register) -> Register:
        return numbers[0].emit(numbers[0].function.callee(name, FLOAT, numbers))

    return partial(_each_lane, call)


def _vectorised(name: str, polynomial: Lowering, covers: Lowering) -> Lowering:
    """A polynomial for the lanes that it covers, and the C library for any others."""
    library = _library(name)

    def lowering(x: Register) -> Register:
        if x.width == 1:
            return library(x)
        return x.function.amend(polynomial(x), covers(x), lambda: library(x))

    return lowering


exp = _vectorised("exp", polynomials.exp, lambda x: abs(x) < 708.0)
expm1 = _vectorised("expm1", polynomials.expm1, lambda x: abs(x) < 708.0)
log = _vectorised("log", polynomials.log, lambda x: (x > 1e-300) & (x < 1e300))
log1p = _vectorised("log1p", polynomials.log1p, lambda x: (x > -1.0) & (x < 1e300))
erf = _vectorised("erf", polynomials.erf, lambda x: abs(x) < 26.0)
erfc = _vectorised("erfc", polynomials.erfc, lambda x: abs(x) < 26.0)
sin = _vectorised("sin", polynomials.sin, lambda x: abs(x) < 1e5)
cos = _vectorised("cos", polynomials.cos, lambda x: abs(x) < 1e5)


def _decay(z: Register) -> Register:
    return exp(-abs(z))


def _sigmoid(z: Register, decay: Register) -> Register:
    return (z >= 0.0).select(1.0, decay) / (decay + 1.0)


def _bell(z: Register, decay: Register) -> Register:
    return decay / ((decay + 1.0) * (decay + 1.0))


def _tanh(x: Register, decay: Register) -> Register:
    return polynomials.tanh(x, decay) if x.width > 1 else _library("tanh")(x)


def _softplus(z: Register, decay: Register) -> Register:
    return log1p(decay) + _relu(z)


def _normal_cdf(z: Register) -> Register:
    return erfc(-z / math.sqrt(2)) * 0.5


def _relu(z: Register) -> Register:
    return (z <= 0.0).select(0.0, z)


def _extreme(wins: Lowering, a: Register, b: Register) -> Register:
    return (wins(a, b) | a.differs(a)).select(a, b)


def _comparison(holds: Lowering, a: Register, b: Register) -> Register:
    return holds(a, b).select(a.like(1.0), 0.0)


def _where(condition: Register, a: Register, b: Register) -> Register:
    return condition.differs(0.0).select(a, b)


def _check(status: Register, x: Register) -> Register:
    return x.times_plus(0.0, status)  # ∞ × 0 is NaN


def _expect(holds: Lowering, status: Register, condition: Register) -> Register:
    return holds(condition, 0.0).select(status, math.nan)


def _same(x: Register) -> Register:
    return x


_RELATIONS = {
    "lt": operator.lt, "le": operator.le, "gt": operator.gt, "ge": operator.ge,
    "eq": Register.equals, "ne": Register.differs,
}  # fmt: skip
_PLAIN = (ops.add, ops.subtract, ops.multiply, ops.divide, ops.negate, ops.absolute)
_BY_NAME = (
    ops.tan, ops.asin, ops.acos, ops.atan, ops.atan2, ops.sinh, ops.cosh, ops.hypot, ops.power,
    ops.monomial,
)  # fmt: skip

LOWERINGS: dict[Op, Lowering] = {
    **{op: op.value for op in _PLAIN},
    **{op: _library(op.name) for op in _BY_NAME},
    **{op: partial(_comparison, _RELATIONS[name]) for name, op in COMPARISONS.items()},
    ops.identity: _same,
    ops.exp: exp,
    ops.expm1: expm1,
    ops.log: log,
    ops.log1p: log1p,
    ops.sqrt: partial(Register.intrinsic, name="sqrt"),
    ops.sin: sin,
    ops.cos: cos,
    ops.tanh: _tanh,
    ops.erf: erf,
    ops.sigmoid: _sigmoid,
    ops.bell: _bell,
    ops.softplus: _softplus,
    ops.normal_cdf: _normal_cdf,
    ops.relu: _relu,
    ops.maximum: partial(_extreme, operator.ge),
    ops.minimum: partial(_extreme, operator.le),
    ops.where: _where,
    DECAY: _decay,
    FLOOR: partial(Register.intrinsic, name="floor"),
    CHECK: _check,
    EXPECT[True]: partial(_expect, Register.differs),
    EXPECT[False]: partial(_expect, Register.equals),
}


def lower(op: Op, operands: Sequence[Register]) -> Register:
    if op in LOWERINGS:
        return LOWERINGS[op](*operands)
    return _each_lane(_call_python(op, operands[0], len(operands)), *operands)


def _call_python(op: Op, example: Register, count: int) -> Lowering:
    """An operation that only Python can compute. If that fails, the result stays NaN."""

    def compute(cells: ctypes._Pointer[ctypes.c_double]) -> None:
        try:
            cells[0] = math.nan if interrupted else op.value(*cells[1 : count + 1])
        except Exception:
            cells[0] = math.nan

    function = example.function
    callback = ctypes.CFUNCTYPE(None, ctypes.POINTER(ctypes.c_double))(compute)
    function.callbacks.append(callback)
    address = function.constant(ctypes.cast(callback, ctypes.c_void_p).value, POINTER)
    cells = function.stack(count + 1)

    def call(*numbers: Register) -> Register:
        for i, number in enumerate([function.constant(math.nan, FLOAT), *numbers]):
            cells.offset(i).store(number)
        function.call(address, cells)
        return cells.load()

    return call
