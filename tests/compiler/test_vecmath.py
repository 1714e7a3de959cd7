"""The machine form of each operation, against reference values and against the table."""

import json
import math
import operator
from pathlib import Path

import numpy as np
import pytest

import autograd as ag
from autograd import ops
from autograd.compiler.passes import finish
from autograd.compiler.rows import Rows
from autograd.compiler.trace import Trace

REFERENCE = json.loads((Path(__file__).parents[1] / "data/op_reference.json").read_text("utf-8"))
OPERATORS = {"neg": operator.neg, "pow": operator.pow, "div": operator.truediv}


def named(name):
    return OPERATORS.get(name) or getattr(ag, name)


def close(actual, expected, rel):
    return actual == pytest.approx(expected, rel=rel, abs=1e-320)


@pytest.mark.parametrize("name", REFERENCE["unary"])
def test_unary_values_and_slopes_match_the_reference(name, counted):
    x, value, slope, second = np.array(REFERENCE["unary"][name]).T
    function = counted(named(name))
    one_at_a_time = ag.jit(ag.value_and_grad(function))
    assert close(np.array([*map(one_at_a_time, x.tolist())]).T, np.array([value, slope]), 1e-12)
    in_lanes = ag.jit(ag.vmap(ag.value_and_grad(function)))(x)
    assert close(np.array(in_lanes), np.array([value, slope]), 1e-12)
    assert function.traces == 2
    curvature = ag.jit(ag.vmap(ag.grad(ag.grad(function))))(x)
    assert curvature == pytest.approx(second, rel=1e-9, abs=1e-15)


@pytest.mark.parametrize("name", REFERENCE["binary"])
@pytest.mark.parametrize("argnum", [0, 1])
def test_binary_values_and_slopes_match_the_reference(name, argnum):
    rows = [[*row[:3], row[3 + argnum]] for row in REFERENCE["binary"][name]]
    a, b, value, slope = np.array([row for row in rows if None not in row]).T
    function = ag.value_and_grad(named(name), argnum)
    one_at_a_time = np.array([*map(ag.jit(function), a.tolist(), b.tolist())]).T
    assert close(one_at_a_time, np.array([value, slope]), 1e-12)
    assert close(np.array(ag.jit(ag.vmap(function))(a, b)), np.array([value, slope]), 1e-12)


def samples():
    generator = np.random.default_rng(0)
    sizes = np.concatenate(
        [
            10 ** generator.uniform(-320, 308, 1500),
            10 ** generator.uniform(-3, 3, 3000),
            generator.uniform(700, 750, 200),
            np.arange(1, 200) * math.pi / 2,
            [0, 1, 0.5, 0.34, 5e-324, 709.782712893384, 709.7827128933841, 1.7e308, math.inf],
        ]
    )
    return np.concatenate([sizes, -sizes])


POLYNOMIALS = [
    "exp", "expm1", "log", "log1p", "sin", "cos", "tanh", "erf", "sigmoid", "bell", "softplus",
    "normal_cdf", "sqrt", "relu",
]  # fmt: skip


@pytest.mark.parametrize("name", POLYNOMIALS)
def test_each_vector_form_agrees_with_the_table_and_fails_where_it_does(name):
    op, x = getattr(ops, name), samples()
    trace = Trace()
    symbol = trace.input(0.5)
    rows = Rows(finish(trace, [op(symbol)]), [[symbol.index]])
    results, _ = rows([], [x[:, None]])
    for number, result in zip(x.tolist(), results[:, 0].tolist(), strict=True):
        try:
            expected = op(number)
        except (ValueError, OverflowError):
            expected = math.inf
        if math.isfinite(expected):
            # The error in Φ's tail is the rounding of x², which exp magnifies.
            assert close(result, expected, 3e-13 if name == "normal_cdf" else 2e-15), number
        else:
            assert not math.isfinite(result), number
