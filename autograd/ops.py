"""The table: each operation's value, local slopes and notation, written once.

A slope rule takes the result and the operands, and is plain arithmetic. Run it on floats and you
get `backward()`; on `Value`s, a gradient that can be differentiated again; on symbols, a program
to compile or a formula to print. That is why a rule calls this table's `cos`, never `math.cos`.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Sequence

from autograd.op import POWER, PRODUCT, QUOTIENT, SUM, Notation, Op, Scalar

Pair = tuple[Scalar, Scalar]
LEAK = 0.01  # the default slope of leaky_relu below zero


# Arithmetic


def _add_slopes(total: Scalar, a: Scalar, b: Scalar) -> Pair:
    return 1.0, 1.0


def _subtract_slopes(difference: Scalar, a: Scalar, b: Scalar) -> Pair:
    return 1.0, -1.0


def _multiply_slopes(product: Scalar, a: Scalar, b: Scalar) -> Pair:
    return b, a


def _divide_slopes(quotient: Scalar, a: Scalar, b: Scalar) -> Pair:
    return 1 / b, -quotient / b  # not -a / b**2, which overflows first


def _divide_textbook(quotient: Scalar, a: Scalar, b: Scalar) -> Pair:
    return 1 / b, -a / b**2


def _monomial_slopes(result: Scalar, base: Scalar, exponent: Scalar) -> Pair:
    if exponent == 0:  # x**0 is flat, even where x**-1 is infinite
        return 0.0, 0.0
    return exponent * base ** (exponent - 1), 0.0


def _power_slopes(result: Scalar, base: Scalar, exponent: Scalar) -> Pair:
    # A slope that does not exist is NaN: that is an error only if its operand's gradient is wanted.
    if base == 0:
        steep = exponent != 0 and exponent < 1
        in_base = math.nan if steep else _monomial_slopes(result, base, exponent)[0]
        return in_base, 0.0 if exponent > 0 else math.nan
    return exponent * base ** (exponent - 1), result * log(base) if base > 0 else math.nan


def _negate_slope(result: Scalar, x: Scalar) -> Scalar:
    return -1.0


def _unit_slope(result: Scalar, x: Scalar) -> Scalar:
    return 1.0


def _no_slope(result: Scalar, x: Scalar) -> Scalar:
    return 0.0


_POWER_NEEDS = "a whole exponent for a negative base, and none below 0 for a base of 0"
_POWER_NOTATION = Notation("{0}^{1}", "{0}^{{{1}}}", POWER)

add = Op("add", operator.add, _add_slopes, Notation("{0} + {1}", "{0} + {1}", SUM))
subtract = Op("subtract", operator.sub, _subtract_slopes, Notation("{0} − {1}", "{0} - {1}", SUM))
multiply = Op(
    "multiply", operator.mul, _multiply_slopes, Notation("{0}·{1}", r"{0} \cdot {1}", PRODUCT)
)
divide = Op(
    "divide",
    operator.truediv,
    _divide_slopes,
    Notation("{0}/{1}", r"\frac{{{0}}}{{{1}}}", QUOTIENT),
    needs="a divisor other than 0",
    textbook=_divide_textbook,
)
power = Op("pow", math.pow, _power_slopes, _POWER_NOTATION, _POWER_NEEDS)
monomial = Op("pow", math.pow, _monomial_slopes, _POWER_NOTATION, _POWER_NEEDS)  # fixed exponent
negate = Op("negate", operator.neg, _negate_slope, Notation("−{0}", "-{0}", PRODUCT))
identity = Op("identity", operator.pos, _unit_slope, Notation("{0}", "{0}"))
frozen = Op("frozen", operator.pos, _no_slope)


# Exponentials and roots


def _exp_slope(result: Scalar, x: Scalar) -> Scalar:
    return result


def _expm1_slope(result: Scalar, x: Scalar) -> Scalar:
    return exp(x)  # not result + 1, which rounds to 0 far to the left


def _log(x: float) -> float:
    return math.log(x)  # which by itself would also take a base


def _log_slope(result: Scalar, x: Scalar) -> Scalar:
    return 1 / x


def _log1p_slope(result: Scalar, x: Scalar) -> Scalar:
    return 1 / (1 + x)


def _sqrt_slope(root: Scalar, x: Scalar) -> Scalar:
    return 0.5 / root


def _sqrt_textbook(root: Scalar, x: Scalar) -> Scalar:
    return 1 / (2 * sqrt(x))


def _hypot(a: float, b: float) -> float:
    return math.hypot(a, b)  # which by itself would take any number of operands


def _hypot_slopes(length: Scalar, a: Scalar, b: Scalar) -> Pair:
    return a / length, b / length


exp = Op("exp", math.exp, _exp_slope)
expm1 = Op("expm1", math.expm1, _expm1_slope)
log = Op("log", _log, _log_slope, needs="a positive number")
log1p = Op("log1p", math.log1p, _log1p_slope, needs="a number above -1")
sqrt = Op(
    "sqrt", math.sqrt, _sqrt_slope, Notation("√({0})", r"\sqrt{{{0}}}"), "0 or more", _sqrt_textbook
)
hypot = Op("hypot", _hypot, _hypot_slopes)


# Trigonometry


def _sin_slope(result: Scalar, x: Scalar) -> Scalar:
    return cos(x)


def _cos_slope(result: Scalar, x: Scalar) -> Scalar:
    return -sin(x)


def _tan_slope(result: Scalar, x: Scalar) -> Scalar:
    return 1 + result * result


def _asin_slope(angle: Scalar, x: Scalar) -> Scalar:
    return 1 / sqrt((1 - x) * (1 + x))  # not 1 - x**2, which cancels near ±1


def _acos_slope(angle: Scalar, x: Scalar) -> Scalar:
    return -_asin_slope(angle, x)


def _asin_textbook(angle: Scalar, x: Scalar) -> Scalar:
    return 1 / sqrt(1 - x**2)


def _acos_textbook(angle: Scalar, x: Scalar) -> Scalar:
    return -_asin_textbook(angle, x)


def _atan_slope(angle: Scalar, x: Scalar) -> Scalar:
    return _atan2_slopes(angle, x, 1.0)[0]


def _atan_textbook(angle: Scalar, x: Scalar) -> Scalar:
    return 1 / (1 + x**2)


def _atan2_slopes(angle: Scalar, y: Scalar, x: Scalar) -> Pair:
    radius = hypot(y, x)  # not x**2 + y**2, which overflows first
    return x / radius / radius, -y / radius / radius


def _atan2_textbook(angle: Scalar, y: Scalar, x: Scalar) -> Pair:
    return x / (x**2 + y**2), -y / (x**2 + y**2)


def _sinh_slope(result: Scalar, x: Scalar) -> Scalar:
    return cosh(x)


def _cosh_slope(result: Scalar, x: Scalar) -> Scalar:
    return sinh(x)


sin = Op("sin", math.sin, _sin_slope, needs="a finite angle")
cos = Op("cos", math.cos, _cos_slope, needs="a finite angle")
tan = Op("tan", math.tan, _tan_slope, needs="a finite angle")
asin = Op("asin", math.asin, _asin_slope, needs="a number from -1 to 1", textbook=_asin_textbook)
acos = Op("acos", math.acos, _acos_slope, needs="a number from -1 to 1", textbook=_acos_textbook)
atan = Op("atan", math.atan, _atan_slope, textbook=_atan_textbook)
atan2 = Op("atan2", math.atan2, _atan2_slopes, textbook=_atan2_textbook)
sinh = Op("sinh", math.sinh, _sinh_slope)
cosh = Op("cosh", math.cosh, _cosh_slope)


# S-curves and their kin. Forms such as y(1 − y) round to 0 in the tails, so they are only printed.


def _sigmoid(z: float) -> float:
    small = math.exp(-abs(z))
    return (1 if z >= 0 else small) / (1 + small)


def _sigmoid_slope(y: Scalar, z: Scalar) -> Scalar:
    return bell(z)


def _sigmoid_textbook(y: Scalar, z: Scalar) -> Scalar:
    return y * (1 - y)


def _bell(z: float) -> float:
    small = math.exp(-abs(z))
    return small / ((1 + small) * (1 + small))  # σ(z)σ(−z)


def _bell_slope(height: Scalar, z: Scalar) -> Scalar:
    return -height * tanh(0.5 * z)


def _tanh_slope(y: Scalar, z: Scalar) -> Scalar:
    return 4 * bell(2 * z)


def _tanh_textbook(y: Scalar, z: Scalar) -> Scalar:
    return 1 - y**2


def _softplus(z: float) -> float:
    return math.log1p(math.exp(-abs(z))) + max(z, 0.0)


def _softplus_slope(result: Scalar, z: Scalar) -> Scalar:
    return sigmoid(z)


def _erf_slope(result: Scalar, x: Scalar) -> Scalar:
    return 2 / math.sqrt(math.pi) * exp(-(x * x))


def _normal_cdf(z: float) -> float:
    return math.erfc(-z / math.sqrt(2)) / 2  # not 1 + erf, which cancels on the left


def _normal_cdf_slope(result: Scalar, z: Scalar) -> Scalar:
    return 1 / math.sqrt(math.tau) * exp(-0.5 * (z * z))


def _gelu(z: Scalar) -> Scalar:
    return z * normal_cdf(z)


def _gelu_slope(result: Scalar, z: Scalar) -> Scalar:
    below = normal_cdf(z)
    return below + z * _normal_cdf_slope(below, z)


def _silu(z: Scalar) -> Scalar:
    return z * sigmoid(z)


def _silu_slope(result: Scalar, z: Scalar) -> Scalar:
    return sigmoid(z) + z * bell(z)


sigmoid = Op(
    "sigmoid",
    _sigmoid,
    _sigmoid_slope,
    Notation("σ({0})", r"\sigma({0})"),
    textbook=_sigmoid_textbook,
)
bell = Op("bell", _bell, _bell_slope, Notation("σ′({0})", r"\sigma'({0})"))
tanh = Op("tanh", math.tanh, _tanh_slope, textbook=_tanh_textbook)
softplus = Op("softplus", _softplus, _softplus_slope)
erf = Op("erf", math.erf, _erf_slope)
normal_cdf = Op("normal_cdf", _normal_cdf, _normal_cdf_slope, Notation("Φ({0})", r"\Phi({0})"))
gelu = Op("gelu", _gelu, _gelu_slope)
silu = Op("silu", _silu, _silu_slope)


# Kinks and choices. A comparison counts as 1 or 0, so these rules need no `if`.


def _absolute_slope(size: Scalar, x: Scalar) -> Scalar:
    return 1.0 * (x > 0) - (x < 0)


def _relu(z: float) -> float:
    return 0.0 if z <= 0 else z


def _relu_slope(result: Scalar, z: Scalar) -> Scalar:
    return 1.0 * (z > 0)


def _leaky_relu(z: Scalar, leak: Scalar) -> Scalar:
    return where(z > 0, z, leak * z)


def _leaky_relu_slopes(result: Scalar, z: Scalar, leak: Scalar) -> Pair:
    return where(z > 0, 1.0, leak), where(z > 0, 0.0, z)


def _step(z: Scalar) -> Scalar:
    return 1.0 * (z >= 0)


def _maximum(a: float, b: float) -> float:
    return a if a >= b or a != a else b


def _maximum_slopes(result: Scalar, a: Scalar, b: Scalar) -> Pair:
    share = 0.5 * (a > b) + 0.5 * (a >= b)  # a tie splits evenly
    return share, 1 - share


def _minimum(a: float, b: float) -> float:
    return a if a <= b or a != a else b


def _minimum_slopes(result: Scalar, a: Scalar, b: Scalar) -> Pair:
    return _maximum_slopes(result, b, a)


def _where(condition: float, a: float, b: float) -> float:
    return a if condition else b


def _where_slopes(result: Scalar, condition: Scalar, a: Scalar, b: Scalar) -> Sequence[Scalar]:
    return 0.0, 1.0 * (condition != 0), 1.0 * (condition == 0)


absolute = Op("abs", abs, _absolute_slope, Notation("|{0}|", r"\lvert {0} \rvert"))
relu = Op("relu", _relu, _relu_slope)
leaky_relu = Op("leaky_relu", _leaky_relu, _leaky_relu_slopes)
step = Op("step", _step, _no_slope)
maximum = Op("maximum", _maximum, _maximum_slopes)
minimum = Op("minimum", _minimum, _minimum_slopes)
where = Op("where", _where, _where_slopes)


# Many operands, one node


def _total(*terms: float) -> float:
    return sum(terms)


def _total_slopes(result: Scalar, *terms: Scalar) -> Sequence[Scalar]:
    return (1.0,) * len(terms)


def _dot(*operands: float) -> float:
    """Operands are w₁ … wₙ, then x₁ … xₙ, then perhaps a bias."""
    n = len(operands) // 2
    result: float = sum(map(operator.mul, operands[:n], operands[n:]))
    return result + operands[-1] if len(operands) % 2 else result


def _dot_slopes(result: Scalar, *operands: Scalar) -> Sequence[Scalar]:
    n = len(operands) // 2
    return operands[n : 2 * n] + operands[:n] + (1.0,) * (len(operands) % 2)


def _dot_spelled(*operands: Scalar) -> Scalar:
    n = len(operands) // 2
    products: list[Scalar] = [*map(operator.mul, operands[:n], operands[n:])]
    return total(*products, *operands[2 * n :])


def shifted(logits: Sequence[Scalar]) -> tuple[Scalar, list[Scalar], Scalar]:
    """The top logit, each exp(logit − top), and the sum of those bar the top's own 1.

    Shifting keeps exp from overflowing, and leaving out the 1 keeps small sums accurate. Any one
    logit would do as the shift, so choosing the first largest puts no kink into the derivatives.
    """
    top: Scalar = logits[0]
    place: Scalar = 0.0
    for i, logit in enumerate(logits[1:], 1):
        higher = logit > top
        top, place = pick(higher, logit, top), pick(higher, float(i), place)
    others = [pick(place == i, 0.0, exp(logit - top)) for i, logit in enumerate(logits)]
    return top, [pick(place == i, 1.0, term) for i, term in enumerate(others)], total(*others)


def pick(condition: Scalar, a: Scalar, b: Scalar) -> Scalar:
    """Like `where`, but adds no node when the condition is already known."""
    if type(condition) is bool:
        return a if condition else b
    return where(condition, a, b)


def softmax(logits: Sequence[Scalar]) -> list[Scalar]:
    _, terms, others = shifted(logits)
    scale = 1 / (1 + others)
    return [term * scale for term in terms]


def _logsumexp(*logits: Scalar) -> Scalar:
    top, _, others = shifted(logits)
    return top + log1p(others)


def _logsumexp_slopes(result: Scalar, *logits: Scalar) -> Sequence[Scalar]:
    return softmax(logits)


def _logsumexp_textbook(result: Scalar, *logits: Scalar) -> Sequence[Scalar]:
    return [exp(logit - result) for logit in logits]


total = Op("sum", _total, _total_slopes)
dot = Op("dot", _dot, _dot_slopes, _dot_spelled)
logsumexp = Op("logsumexp", _logsumexp, _logsumexp_slopes, textbook=_logsumexp_textbook)
