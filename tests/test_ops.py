"""The table of rules, against figures from mpmath."""

import json
import math
import operator
from itertools import product
from pathlib import Path

import mpmath as mp
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import autograd as ag
from autograd import Value, ops
from autograd.op import Op

REFERENCE = json.loads((Path(__file__).parent / "data" / "op_reference.json").read_text("utf-8"))
OPERATORS = {"neg": operator.neg, "pow": operator.pow, "div": operator.truediv}


def function_named(name):
    return OPERATORS.get(name) or getattr(ag, name)


def close(expected, rel, absolute=0.0):
    return pytest.approx(expected, rel=rel, abs=absolute + 1e-320)  # subnormals have few digits


def backward(function, *point):
    inputs = [Value(x) for x in point]
    result = function(*inputs)
    result.backward()
    return result.data, *[x.grad for x in inputs]


@pytest.mark.parametrize("name", REFERENCE["unary"])
def test_unary_reference(name):
    function = function_named(name)
    for x, value, slope, curvature in REFERENCE["unary"][name]:
        # Where terms of opposite sign cancel, the error is absolute.
        cancels = 1e-16 * (name in ("gelu", "silu", "asin", "acos") and abs(x) < 3)
        assert function(x) == close(value, 1e-12), x
        assert backward(function, x) == (close(value, 1e-12), close(slope, 1e-12, cancels)), x
        assert ag.grad(ag.grad(function))(x) == close(curvature, 1e-9, cancels), x


@pytest.mark.parametrize("name", REFERENCE["binary"])
def test_binary_reference(name):
    function = function_named(name)
    for a, b, value, in_a, in_b, *second in REFERENCE["binary"][name]:
        assert backward(lambda x, b=b: function(x, b), a) == close((value, in_a), 1e-12), (a, b)
        if in_b is None:
            assert ag.grad(ag.grad(function))(a, b) == close(second[0], 1e-9), (a, b)
            with pytest.raises(FloatingPointError, match="pow"):
                backward(function, a, b)
            continue
        assert backward(lambda y, a=a: function(a, y), b) == close((value, in_b), 1e-12), (a, b)
        assert backward(function, a, b) == close((value, in_a, in_b), 1e-12), (a, b)
        (aa, ab), (ba, bb) = ag.hessian(function, (0, 1))(a, b)
        cancels = 1e-15 * max(map(abs, second))
        assert [aa, ab, bb, ba] == close([*second, second[1]], 1e-9, cancels), (a, b)


def sigmoid(z):
    return 1 / (1 + mp.exp(-z))


# Each entry of the table: its number of operands, and its definition in mpmath.
SAME_NAME = "exp expm1 log log1p sqrt sin cos tan asin acos atan sinh cosh tanh erf"
DEFINITIONS = {name: (1, getattr(mp, name)) for name in SAME_NAME.split()} | {
    "add": (2, operator.add),
    "subtract": (2, operator.sub),
    "multiply": (2, operator.mul),
    "divide": (2, operator.truediv),
    "power": (2, operator.pow),
    "negate": (1, operator.neg),
    "identity": (1, operator.pos),
    "hypot": (2, mp.hypot),
    "atan2": (2, mp.atan2),
    "sigmoid": (1, sigmoid),
    "bell": (1, lambda z: sigmoid(z) * sigmoid(-z)),
    "softplus": (1, lambda z: mp.log(1 + mp.exp(z))),
    "normal_cdf": (1, mp.ncdf),
    "gelu": (1, lambda z: z * mp.ncdf(z)),
    "silu": (1, lambda z: z * sigmoid(z)),
    "absolute": (1, abs),
    "relu": (1, lambda z: max(z, 0)),
    "leaky_relu": (2, lambda z, leak: z if z > 0 else leak * z),
    "step": (1, lambda z: int(z >= 0)),
    "maximum": (2, max),
    "minimum": (2, min),
    "where": (3, lambda condition, a, b: a if condition else b),
    "total": (3, lambda *terms: mp.fsum(terms)),
    "dot": (5, lambda w1, w2, x1, x2, b: w1 * x1 + w2 * x2 + b),
    "logsumexp": (3, lambda *logits: mp.log(mp.fsum(map(mp.exp, logits)))),
}
HOLD_AN_OPERAND_FIXED = {"monomial", "frozen"}  # tested below
TABLE = {name for name, entry in vars(ops).items() if isinstance(entry, Op)}


def in_domain(name, x):
    if name in ("log", "sqrt", "power"):
        return abs(x)
    return x / 4.1 if name in ("asin", "acos", "log1p") else x


@pytest.mark.parametrize("name", sorted(TABLE - HOLD_AN_OPERAND_FIXED))
@settings(derandomize=True, database=None, deadline=None, max_examples=15)
@given(st.lists(st.floats(-4, -0.01) | st.floats(0.01, 4), min_size=5, max_size=5))
def test_the_whole_table_to_second_order(name, numbers):
    op, (count, definition) = getattr(ops, name), DEFINITIONS[name]
    point = [in_domain(name, numbers[0]), *numbers[1:count]]
    assume(name not in ("maximum", "minimum") or point[0] != point[1])

    def exact(*places):
        with mp.workdps(40):
            return float(mp.diff(definition, point, [places.count(i) for i in range(count)]))

    slopes = [exact(i) for i in range(count)]
    assert backward(op, *point) == close((exact(), *slopes), 1e-12, 1e-14)
    hessian = ag.hessian(lambda xs: op(*xs))(point)
    for i, j in product(range(count), repeat=2):
        assert hessian[i][j] == close(exact(i, j), 1e-9, 1e-13)
    if op.textbook:
        printed = op.textbook(op(*point), *point)
        assert ([printed] if count == 1 else list(printed)) == close(slopes, 1e-9)


@pytest.mark.parametrize(
    ("function", "point", "expected"),
    [
        (ag.step, [0], (1, 0)),
        (ag.relu, [0], (0, 0)),
        (abs, [0], (0, 0)),
        (ag.leaky_relu, [0], (0, 0.01)),
        (ag.maximum, [2, 2], (2, 0.5, 0.5)),
        (ag.minimum, [2, 2], (2, 0.5, 0.5)),
        (lambda x: ag.maximum(x, x), [2], (2, 1)),
        (lambda x: x**0, [0], (1, 0)),
        (lambda x: x**1, [0], (0, 1)),
        (lambda x: x**3, [-2], (-8, 12)),
        (operator.pow, [2, 3], (8, 12, 5.545177444479562)),
        (operator.pow, [0, 2], (0, 0, 0)),
        (lambda x: x / 49, [49], (1, 1 / 49)),
        (ag.tanh, [1000], (1, 0)),
        (ag.sigmoid, [-800], (0, 0)),
        (ops.frozen, [3], (3, 0)),
    ],
)
def test_kinks_and_special_points_are_exact(function, point, expected):
    assert backward(function, *point) == expected


def test_the_slope_of_sigmoid_far_out():
    assert backward(ag.sigmoid, 40)[1] == close(4.248354255291589e-18, 1e-15)


@pytest.mark.parametrize("name", ["sigmoid", "softplus", "tanh", "gelu", "silu", "erf"])
def test_smooth_functions_have_no_kink_at_zero(name):
    derivative = getattr(ag, name)
    for order in range(1, 5):
        derivative = ag.grad(derivative)
        with mp.workdps(40):
            expected = float(mp.diff(DEFINITIONS[name][1], 0, order))
        assert derivative(0.0) == close(expected, 1e-12, 1e-15)


@pytest.mark.parametrize(
    ("function", "x", "error", "name"),
    [
        (ag.log, 0.0, ValueError, "log"),
        (ag.log1p, -1.0, ValueError, "log1p"),
        (ag.sqrt, -1.0, ValueError, "sqrt"),
        (ag.asin, 1.5, ValueError, "asin"),
        (ag.acos, -1.5, ValueError, "acos"),
        (ag.sin, math.inf, ValueError, "sin"),
        (ag.exp, 710.0, OverflowError, "exp"),
        (ag.cosh, 1000.0, OverflowError, "cosh"),
        (lambda p: p ** (1 / 3), -8.0, ValueError, "pow"),
        (lambda p: p**-1, 0.0, ValueError, "pow"),
        (lambda p: 10**p, 400.0, OverflowError, "pow"),
        (lambda p: 1 / p, 0.0, ZeroDivisionError, "divide"),
        (lambda p: p / 0, 2.0, ZeroDivisionError, "divide"),
    ],
)
def test_leaving_a_domain_raises_at_once_and_names_the_operand(function, x, error, name):
    with pytest.raises(error, match=rf"^{name}\(.*p = {x}"):
        function(Value(x, label="p"))
    if isinstance(function, Op):
        with pytest.raises(error, match=rf"^{name}\(u\).*u = {x}"):
            function(x)


@pytest.mark.parametrize(
    ("name", "count"), [("hypot", 3), ("hypot", 1), ("maximum", 3), ("exp", 2)]
)
def test_the_wrong_number_of_operands_is_refused_at_once(name, count):
    with pytest.raises(TypeError, match=name):
        getattr(ag, name)(*[Value(1.0) for _ in range(count)])
