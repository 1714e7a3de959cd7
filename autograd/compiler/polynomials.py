"""exp, log and their kin on whole vectors. `vecmath.py` says where each one holds.

Each moves its argument into a small interval, where a short polynomial is right to the last digit.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

from autograd.compiler.ir import FLOAT, INT, Register

# Constants in parts. All but the last end in zeros, so their products with an integer are exact.
_LN2 = 0.6931471803691238, 1.9082149292705877e-10
_HALF_PI = 1.5707963267341256, 6.077100506303966e-11, 2.0222662487959506e-21

_ROUNDER = 1.5 * 2**52  # adding this leaves the nearest integer in a float's low bits
_MANTISSA = 52

# (eʳ − 1 − r)/r² in powers of r, for |r| up to ½ ln 2: mpmath's `chebyfit`.
_EXP = (
    0.5000000000000001, 0.16666666666666669, 0.04166666666662413, 0.008333333333330062,
    0.0013888888917213717, 0.00019841269863053618, 2.4801521295954376e-05, 2.7557268459997064e-06,
    2.7620088445409746e-07, 2.510038549551032e-08,
)  # fmt: skip

# (1 + 2x)·exp(x²)·erfc(x) in powers of (x − 4)/(x + 4), for x up to 28: likewise.
_ERFC = (
    1.2329951186255526, -0.13962111684056255, 0.015379652102606133, 0.06809705425470212,
    -0.10103906603558063, 0.09373283499798463, -0.06633036582729279, 0.03716751554242076,
    -0.016197733895959854, 0.005031969952329153, -0.0007577743061693371, -0.00019925669640425623,
    0.00015062567141369432, -2.4398609353512906e-05, -1.1232086023404734e-05,
    5.706827475068264e-06, 3.0994402010831546e-07, -8.187662562915786e-07, 5.883230632914435e-08,
    1.0181247475149971e-07, -9.456271524915692e-09, -8.906208663934622e-09,
)  # fmt: skip

# tanh(x)/x in powers of x²: its Taylor series.
_TANH = (
    1, -1 / 3, 2 / 15, -17 / 315, 62 / 2835, -1382 / 155925, 21844 / 6081075, -929569 / 638512875,
)  # fmt: skip


def _polynomial(x: Register, coefficients: Sequence[float]) -> Register:
    """Σ cₖxᵏ, as even and odd halves that the processor can work on side by side."""
    square, halves = x * x, []
    for half in (coefficients[::2], coefficients[1::2]):
        total = x.like(half[-1])
        for coefficient in half[-2::-1]:
            total = total.times_plus(square, coefficient)
        halves.append(total)
    return halves[1].times_plus(x, halves[0])


def _reduced(x: Register, unit: Sequence[float]) -> tuple[Register, Register]:
    """An integer whose low bits are k, and the small r, where x = k·unit + r."""
    rounded = x.times_plus(1 / sum(unit), _ROUNDER)
    for part in unit:
        x = (rounded - _ROUNDER).times_plus(-part, x)
    return rounded.cast("bitcast", INT), x


def _small_expm1(r: Register) -> Register:
    return (r * r).times_plus(_polynomial(r, _EXP), r)


def exp(x: Register) -> Register:
    k, r = _reduced(x, _LN2)
    bits = (_small_expm1(r) + 1.0).cast("bitcast", INT)
    return (bits + (k << _MANTISSA)).cast("bitcast", FLOAT)  # times 2ᵏ


def expm1(x: Register) -> Register:
    return (abs(x) < 0.34).select(_small_expm1(_reduced(x, _LN2)[1]), exp(x) - 1.0)


def log(x: Register) -> Register:
    bits, root_half = (each.cast("bitcast", INT) for each in (x, x.like(math.sqrt(0.5))))
    exponent = (bits - root_half) >> _MANTISSA
    m = (bits - (exponent << _MANTISSA)).cast("bitcast", FLOAT)  # from √½ to √2
    k = (exponent + x.like(_ROUNDER).cast("bitcast", INT)).cast("bitcast", FLOAT) - _ROUNDER
    s = (m - 1.0) / (m + 1.0)  # log m = 2 atanh s
    log_m = s * _polynomial(s * s, [2 / n for n in range(1, 22, 2)])
    return k.times_plus(_LN2[0], k.times_plus(_LN2[1], log_m))


def log1p(x: Register) -> Register:
    rounded = x + 1.0
    return log(rounded) + (x - (rounded - 1.0)) / rounded


def tanh(x: Register, decay: Register) -> Register:
    """`decay` is exp(−2|x|)."""
    far = ((1.0 - decay) / (1.0 + decay)).intrinsic("copysign", x)
    return (abs(x) < 0.15).select(x * _polynomial(x * x, _TANH), far)


def erfc(x: Register) -> Register:
    size = abs(x)
    shape = _polynomial((size - 4.0) / (size + 4.0), _ERFC) / size.times_plus(2.0, 1.0)
    tail = exp(-(size * size)) * shape
    return (x < 0.0).select(2.0 - tail, tail)


def erf(x: Register) -> Register:
    scale = 2 / math.sqrt(math.pi)
    series = [scale * (-1) ** n / math.factorial(n) / (2 * n + 1) for n in range(12)]
    far = (1.0 - erfc(abs(x))).intrinsic("copysign", x)
    return (abs(x) < 0.5).select(x * _polynomial(x * x, series), far)


def sin(x: Register, quarter_turns: int = 0) -> Register:
    k, r = _reduced(x, _HALF_PI)
    k += quarter_turns
    even, odd = (
        _polynomial(r * r, [(-1) ** n / math.factorial(2 * n + first) for n in range(9)])
        for first in (0, 1)
    )
    size = (k & 1).equals(0).select(r * odd, even)
    return (k & 2).equals(0).select(size, -size)


def cos(x: Register) -> Register:
    return sin(x, 1)
