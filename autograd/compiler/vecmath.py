"""Each operation as machine instructions: the one second form that the table's values have.

One number at a time, the C library does the work, as it does for Python's `math`. LLVM would do the
same for each lane of a vector, so the functions that networks lean on have polynomials here. All
keep a NaN, and give a result that is not finite wherever `math` would raise.
"""

from __future__ import annotations

import ctypes
import math
import operator
from collections.abc import Callable, Sequence
from functools import partial

from autograd import ops
from autograd.compiler.ir import FLOAT, INT, POINTER, Register
from autograd.compiler.program import CHECK, COMPARISONS, EXPECT, FLOOR
from autograd.op import Op

Lowering = Callable[..., Register]

# ln 2 in two parts. The first ends in zeros, so its product with an exponent is exact.
_LN2_HIGH, _LN2_LOW = 0.6931471803691238, 1.9082149292705877e-10
_ROUNDER = 1.5 * 2**52  # adding this leaves the nearest integer in a float's low bits
_BIAS, _MANTISSA = 1023, 52

# (eʳ − 1 − r)/r² in powers of r, for |r| up to ½ ln 2: mpmath's `chebyfit`.
_EXP = (
    0.5000000000000001, 0.16666666666666669, 0.04166666666662413, 0.008333333333330062,
    0.0013888888917213717, 0.00019841269863053618, 2.4801521295954376e-05, 2.7557268459997064e-06,
    2.7620088445409746e-07, 2.510038549551032e-08,
)  # fmt: skip

# (1 + 2x)·exp(x²)·erfc(x) in powers of (x − 4)/(x + 4), for x up to 28: mpmath's `chebyfit`.
_ERFC = (
    1.2329951186255526, -0.13962111684056255, 0.015379652102606133, 0.06809705425470212,
    -0.10103906603558063, 0.09373283499798463, -0.06633036582729279, 0.03716751554242076,
    -0.016197733895959854, 0.005031969952329153, -0.0007577743061693371, -0.00019925669640425623,
    0.00015062567141369432, -2.4398609353512906e-05, -1.1232086023404734e-05,
    5.706827475068264e-06, 3.0994402010831546e-07, -8.187662562915786e-07, 5.883230632914435e-08,
    1.0181247475149971e-07, -9.456271524915692e-09, -8.906208663934622e-09,
)  # fmt: skip


def _each_lane(compute: Lowering, *operands: Register) -> Register:
    result = operands[0]
    for i in range(result.width):
        result = result.with_lane(i, compute(*[operand.lane(i) for operand in operands]))
    return result


def _library(name: str, for_vectors: Lowering | None = None) -> Lowering:
    def call(*numbers: Register) -> Register:
        return numbers[0].emit(numbers[0].function.callee(name, FLOAT, numbers))

    def lowering(*operands: Register) -> Register:
        if for_vectors and operands[0].width > 1:
            return for_vectors(*operands)
        return _each_lane(call, *operands)

    return lowering


def _polynomial(x: Register, coefficients: Sequence[float]) -> Register:
    """Σ cₖxᵏ, as even and odd halves that the processor can work on side by side."""
    square, halves = x * x, []
    for half in (coefficients[::2], coefficients[1::2]):
        total = x.like(half[-1])
        for coefficient in half[-2::-1]:
            total = total.times_plus(square, coefficient)
        halves.append(total)
    return halves[1].times_plus(x, halves[0])


def _reduced(x: Register) -> tuple[Register, Register]:
    """k and eʳ − 1, where x = k·ln 2 + r and r is small."""
    x = x.at_least(-750.0).at_most(710.0)
    rounded = x.times_plus(1 / math.log(2), _ROUNDER)
    k = rounded - _ROUNDER
    r = k.times_plus(-_LN2_LOW, k.times_plus(-_LN2_HIGH, x))
    series = _polynomial(r, _EXP)
    return rounded.cast("bitcast", INT), (r * r).times_plus(series, r)


def _exp(x: Register) -> Register:
    k, small = _reduced(x)
    # 2ᵏ in two halves, since near the ends of the range it is no float itself.
    half = (k >> 1) << _MANTISSA
    first = (half + (_BIAS << _MANTISSA)).cast("bitcast", FLOAT)
    second = ((k << _MANTISSA) - half + (_BIAS << _MANTISSA)).cast("bitcast", FLOAT)
    return small.times_plus(first, first) * second


def _expm1(x: Register) -> Register:
    return (abs(x) < 0.34).select(_reduced(x)[1], _exp(x) - 1.0)


def _log(x: Register) -> Register:
    tiny = x < 2.0**-1022  # subnormal, so with no exponent to read
    bits = tiny.select(x * 2.0**54, x).cast("bitcast", INT)
    root_half = x.like(math.sqrt(0.5)).cast("bitcast", INT)
    exponent = (bits - root_half) >> _MANTISSA
    m = (bits - (exponent << _MANTISSA)).cast("bitcast", FLOAT)  # from √½ to √2
    k = exponent.cast("sitofp", FLOAT) - tiny.select(x.like(54.0), 0.0)
    s = (m - 1.0) / (m + 1.0)  # log m = 2 atanh s
    log_m = s * _polynomial(s * s, [2 / n for n in range(1, 22, 2)])
    result = k.times_plus(_LN2_HIGH, k.times_plus(_LN2_LOW, log_m))
    return ((x > 0.0) & (x < math.inf)).select(result, math.nan)


def _log1p(x: Register) -> Register:
    rounded = x + 1.0
    return _log(rounded) + (x - (rounded - 1.0)) / rounded


def _tanh(x: Register) -> Register:
    fall = _expm1(-abs(x * 2.0))
    return (fall / (fall + 2.0)).intrinsic("copysign", x)


def _erfc(x: Register) -> Register:
    size = abs(x).at_most(28.0)
    shape = _polynomial((size - 4.0) / (size + 4.0), _ERFC) / size.times_plus(2.0, 1.0)
    tail = _exp(-(size * size)) * shape
    return (x < 0.0).select(2.0 - tail, tail)


def _erf(x: Register) -> Register:
    series = [
        2 / math.sqrt(math.pi) * (-1) ** n / math.factorial(n) / (2 * n + 1) for n in range(12)
    ]
    far = (1.0 - _erfc(abs(x))).intrinsic("copysign", x)
    return (abs(x) < 0.5).select(x * _polynomial(x * x, series), far)


exp, log1p, erfc = _library("exp", _exp), _library("log1p", _log1p), _library("erfc", _erfc)


def _sigmoid(z: Register) -> Register:
    small = exp(-abs(z))
    return (z >= 0.0).select(1.0, small) / (small + 1.0)


def _bell(z: Register) -> Register:
    small = exp(-abs(z))
    return small / ((small + 1.0) * (small + 1.0))


def _softplus(z: Register) -> Register:
    return log1p(exp(-abs(z))) + _relu(z)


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
    ops.sin, ops.cos, ops.tan, ops.asin, ops.acos, ops.atan, ops.atan2, ops.sinh, ops.cosh,
    ops.hypot, ops.power, ops.monomial,
)  # fmt: skip

LOWERINGS: dict[Op, Lowering] = {
    **{op: op.value for op in _PLAIN},
    **{op: _library(op.name) for op in _BY_NAME},
    **{op: partial(_comparison, _RELATIONS[name]) for name, op in COMPARISONS.items()},
    ops.identity: _same,
    ops.exp: exp,
    ops.expm1: _library("expm1", _expm1),
    ops.log: _library("log", _log),
    ops.log1p: log1p,
    ops.sqrt: partial(Register.intrinsic, name="sqrt"),
    ops.tanh: _library("tanh", _tanh),
    ops.erf: _library("erf", _erf),
    ops.sigmoid: _sigmoid,
    ops.bell: _bell,
    ops.softplus: _softplus,
    ops.normal_cdf: _normal_cdf,
    ops.relu: _relu,
    ops.maximum: partial(_extreme, operator.ge),
    ops.minimum: partial(_extreme, operator.le),
    ops.where: _where,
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
            cells[0] = op.value(*cells[1 : count + 1])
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
