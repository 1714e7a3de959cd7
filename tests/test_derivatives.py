import math
from typing import NamedTuple

import numpy as np
import pytest
from scipy import optimize

import autograd as ag
from autograd import Value, graph, nn


def nth(function, order):
    for _ in range(order):
        function = ag.grad(function)
    return function


def test_derivatives_nest_to_any_order():
    assert [nth(lambda x: x**3, order)(3.0) for order in range(6)] == [27, 27, 18, 6, 0, 0]
    assert nth(ag.tanh, 3)(0.0) == -2
    assert nth(lambda x: x * x.exp(), 6)(1.0) == pytest.approx(7 * math.e, rel=1e-14)


def test_a_power_at_zero_to_any_order():
    assert [nth(lambda x: x**2, order)(0.0) for order in range(1, 5)] == [0, 2, 0, 0]


@pytest.mark.parametrize(
    ("function", "slope"),
    [
        (lambda x: x * ag.grad(lambda y: x + y)(1.0), 1),
        (lambda x: x * ag.grad(lambda y: x + y)(x), 1),
        (lambda x: x * ag.grad(lambda y: x * y)(x), 6),
        (lambda x: ag.grad(lambda y: x * x)(x), 0),
        (lambda x: ag.grad(lambda y: ag.grad(lambda z: x * y * z * z)(y))(x), 24),
        (lambda x: ag.value_and_grad(lambda y: x * y)(x)[0], 6),
        (lambda x: ag.sum(ag.grad(lambda p: p[0] * p[1] ** 2)([x, x])), 18),
        (lambda x: ag.jacobian(lambda y: [y * x, y * y])(x)[1], 2),
        (lambda x: ag.gradients(x**3, [x])[0], 18),
    ],
)
def test_an_inner_derivative_is_not_confused_with_an_outer_one(function, slope):
    assert ag.grad(function)(3.0) == slope


def test_differentiating_through_a_long_descent():
    def descend(rate):
        x = 1.0
        for _ in range(2000):
            x = x - rate * ag.grad(lambda x: x * x / 2)(x)
        return x

    assert ag.grad(descend)(1e-3) == pytest.approx(-2000 * (1 - 1e-3) ** 1999)


def test_results_are_plain_except_inside_another_derivative():
    seen = []

    def outer(x):
        seen.extend([*ag.value_and_grad(ag.sin)(x), ag.grad(lambda y: 1.0)(x)])
        raise KeyError

    with pytest.raises(KeyError):
        ag.grad(outer)(1.0)
    assert [type(each) for each in seen] == [Value] * 3
    assert [type(each) for each in ag.value_and_grad(ag.sin)(Value(1.0))] == [float] * 2


class Line(NamedTuple):
    slope: float
    offset: float


def test_a_gradient_has_the_shape_of_its_argument():
    def function(p):
        return p["line"].slope * p["lists"][0][1] + p["array"][1, 0] ** 2 + p["lists"][1][0]

    array = np.arange(6, dtype=np.int8).reshape(2, 3).T
    gradient = ag.grad(function)({"line": Line(2, 3), "lists": [(4, 5), [6], []], "array": array})
    assert gradient.pop("array").tolist() == [[0, 0], [2, 0], [0, 0]]
    assert gradient == {"line": Line(5, 0), "lists": [(0, 2), [1], []]}
    assert type(gradient["line"]) is Line


def test_argnums_and_other_arguments():
    def function(a, name, b, *, power=1):
        return a * b**power * len(name)

    assert ag.grad(function)(2, "x", 3) == 3
    assert ag.grad(function, -1)(2, "x", 3, power=2) == 12
    assert ag.value_and_grad(function, (2, 0))(2, "xy", 3) == (12, (4, 6))
    assert ag.grad(function, np.int64(2))(2, "x", 3) == 2


def test_unused_inputs_and_constant_results():
    assert ag.grad(lambda p: p[0])([1.0, 2.0]) == [1, 0]
    assert ag.value_and_grad(lambda x: 5)(1.0) == (5, 0)
    assert ag.hessian(lambda p: p[0] + 1)([1.0, 2.0]) == [[0, 0], [0, 0]]
    assert ag.jacobian(lambda x: [x, 2, x])(1.0) == [1, 0, 1]


def test_loops_and_ifs():
    def root(a):
        x = a
        while abs(x * x - a) > 1e-14:
            x = (x + a / x) / 2
        return x

    assert ag.value_and_grad(root)(4.0) == pytest.approx((2, 0.25))


def test_rosenbrock_matches_scipy():
    def rosenbrock(x):
        return (100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2).sum()

    x = np.random.default_rng(0).normal(size=6)
    np.testing.assert_allclose(ag.grad(rosenbrock)(x), optimize.rosen_der(x), rtol=1e-13)
    np.testing.assert_allclose(ag.hessian(rosenbrock)(x), optimize.rosen_hess(x), rtol=1e-13)
    assert ag.hessian(rosenbrock)(x).dtype == np.float64


def test_a_jacobian_is_indexed_by_output_then_input():
    A = np.arange(6.0).reshape(2, 3)
    np.testing.assert_array_equal(ag.jacobian(lambda x: A @ x)(np.ones(3)), A)
    assert ag.jacobian(lambda m: m.sum(axis=0))(A).shape == (3, 2, 3)
    polar = ag.jacobian(lambda p: {"x": p[0] * p[1].cos(), "y": p[0] * p[1].sin()})((2.0, 0.0))
    assert polar == {"x": (1, 0), "y": (0, 2)}


def test_one_outputs_undefined_slope_is_an_error():
    with pytest.raises(FloatingPointError, match="sqrt"):
        ag.jacobian(lambda x: [x, x.sqrt()])(0.0)


def test_what_does_not_depend_on_the_argument_needs_no_slope():
    assert ag.grad(lambda x: x * (1 + Value(0.0).sqrt()))(2.0) == 1


def test_no_grad_is_touched():
    model, x = nn.MLP(1, [2, 1], activation="tanh", output="sigmoid", seed=0), Value(0.5)
    loss = nn.bce(model(x), 1)
    nodes = graph.topological_order(loss)
    for node in nodes:
        node.grad = 7.0
    ag.gradients(loss, nodes)
    for transform in ag.grad, ag.value_and_grad, ag.jacobian, ag.hessian:
        transform(lambda y: model(y) * loss)(x)
    assert {node.grad for node in nodes} == {7}


def test_gradients_agree_with_backward_at_every_node():
    model = nn.MLP(2, [3, 2], activation="gelu", output="sigmoid", seed=0)
    outputs = model([0.5, -1])
    loss = nn.bce(outputs, [1, 0.25]) + outputs[0] ** 2
    nodes = graph.topological_order(loss)
    loss.backward()
    expected = pytest.approx([node.grad for node in nodes], rel=1e-13)
    assert [slope.data for slope in ag.gradients(loss, nodes)] == expected
    assert [ag.gradients(loss, [node])[0].data for node in nodes] == expected


def test_gradients_are_graphs():
    x, y, unused = Value(2.0), Value(3.0), Value(0.0)
    in_x, in_y, in_unused, again = ag.gradients(x * x * y, [x, y, unused, x])
    assert [in_x.data, in_y.data, in_unused.data, again.data] == [12, 4, 0, 12]
    in_x.backward()
    assert (x.grad, y.grad) == (6, 4)


def test_second_derivatives_describe_the_computation_as_it_was():
    x = Value(3.0)
    y = x * x * x
    x.data = 10.0
    ag.gradients(y, [x])[0].backward()
    assert x.grad == 18


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda: ag.grad(lambda x: [x, x])(1.0), TypeError, "scalar.*list.*jacobian"),
        (lambda: ag.hessian(lambda x: x * x)(np.ones(2)), TypeError, "scalar"),
        (lambda: ag.grad(lambda x: None)(1.0), TypeError, "NoneType"),
        (lambda: ag.jacobian(lambda x: [x, "a"])(1.0), TypeError, "result.*str"),
        (lambda: ag.grad(Value(1.0)), TypeError, "takes a function.*gradients"),
        (lambda: ag.grad(ag.sum)([1.0, "2"]), TypeError, "argument.*str"),
        (lambda: ag.grad(ag.sum)(np.array([1j])), TypeError, "complex"),
        (lambda: ag.grad(ag.sum)([math.nan]), ValueError, "NaN"),
        (lambda: ag.grad(ag.sin, 1)(1.0), TypeError, "argnums is 1.*1 positional"),
        (lambda: ag.grad(ag.sin, "x")(1.0), TypeError, "argnums takes positions"),
        (lambda: ag.grad(ag.sin, (0, -1))(1.0), ValueError, "twice"),
        (lambda: ag.gradients(Value(1.0), [1.0]), TypeError, "needs Values"),
        (lambda: ag.gradients(Value(1.0), Value(1.0)), TypeError, "list of inputs"),
    ],
)
def test_bad_input_names_its_cause(call, error, words):
    with pytest.raises(error, match=words):
        call()
