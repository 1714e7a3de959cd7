import math

import numpy as np
import pytest
from scipy import special

import autograd as ag
from autograd import Value, graph


def values(*numbers):
    return [Value(number) for number in numbers]


@pytest.mark.parametrize("count", [1, 2, 3, 1000])
def test_sum_is_one_node(count):
    terms = values(*range(count))
    total = ag.sum(iter(terms))
    total.backward()
    assert total.data == count * (count - 1) / 2 and {term.grad for term in terms} == {1}
    assert len(graph.topological_order(total)) == count + 1


@pytest.mark.parametrize("count", [1, 2, 5])
def test_dot_is_one_node(count):
    w, x = values(*range(1, count + 1)), np.arange(count) + 10
    result = ag.dot(w, x)
    result.backward()
    assert result.data == np.arange(1, count + 1) @ x and [each.grad for each in w] == [*x]
    assert len(graph.topological_order(result)) == count + 1


def test_constants_and_repeats_among_many_operands():
    x = Value(3.0)
    (ag.dot([x, 2, x], [x, x, 1]) + ag.mean([x, 1, x, 4])).backward()
    assert x.grad == 6 + 2 + 1 + 0.5


def test_plain_numbers_give_floats():
    results = [ag.sum([]), ag.sum([1, 2]), ag.mean([1, 2]), ag.dot([], []), ag.dot([1, 2], [3, 4])]
    results += [ag.logsumexp([5]), *ag.softmax([1, 1]), ag.where(0, 1, 2), ag.hypot(3, 4)]
    assert results == [0, 3, 1.5, 0, 11, 5, 0.5, 0.5, 2, 5]
    assert {type(result) for result in results} == {float}


@pytest.mark.parametrize(
    "logits",
    [[2.0], [1, 2], [0, 0, 0], [1000, 1001, 999], [-1000, -1001], [0, -40], [1, -math.inf, 2]],
)
def test_logsumexp_and_softmax_match_scipy(logits):
    inputs, shares = values(*logits), special.softmax(logits)
    result = ag.logsumexp(inputs)
    result.backward()
    assert result.data == pytest.approx(np.logaddexp.reduce(logits, dtype=float), rel=1e-14, abs=0)
    np.testing.assert_allclose([x.grad for x in inputs], shares, rtol=1e-14)
    np.testing.assert_allclose([p.data for p in ag.softmax(inputs)], shares, rtol=1e-14)
    slopes = np.diag(shares) - np.outer(shares, shares)
    for jacobian in ag.jacobian(ag.softmax), ag.hessian(ag.logsumexp):
        np.testing.assert_allclose(jacobian(logits), slopes, atol=1e-15)


def test_a_confident_softmax_keeps_its_slope():
    slope = ag.grad(lambda z: ag.softmax([z, 0])[0])(40.0)
    assert slope == pytest.approx(4.248354255291589e-18, rel=1e-12, abs=0)


@pytest.mark.parametrize("at", [-2.0, 2.0])
def test_where_passes_the_gradient_to_one_arm(at):
    assert ag.grad(lambda x: ag.where(x > 0, 3 * x, x * x))(at) == (3 if at > 0 else -4)


def test_where_cannot_guard_a_domain_but_if_can():
    with pytest.raises(ValueError, match="log"):
        ag.grad(lambda x: ag.where(x > 0, x.log(), 0))(-1.0)
    assert ag.grad(lambda x: x.log() if x > 0 else 0)(-1.0) == 0


def test_leaky_relu_takes_a_slope():
    assert [ag.leaky_relu(-2), ag.leaky_relu(-2, slope=0.25)] == [-0.02, -0.5]
    assert ag.grad(lambda x: x.leaky_relu(0.25))(-2.0) == 0.25


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda: ag.dot([1, 2], [1, 2, 3]), ValueError, "2 and 3"),
        (lambda: ag.mean([]), ValueError, "mean needs at least one"),
        (lambda: ag.softmax([]), ValueError, "softmax needs at least one"),
        (lambda: ag.logsumexp([]), ValueError, "logsumexp needs at least one"),
        (lambda: ag.sum([Value(1), "2", 3]), TypeError, "str"),
        (lambda: ag.softmax([1, math.nan]), ValueError, "NaN"),
        (lambda: ag.primitive(math.exp, math.exp, "exp"), TypeError, "takes a name"),
    ],
)
def test_bad_input(call, error, words):
    with pytest.raises(error, match=words):
        call()


# A user's own operations

cube_root = ag.primitive("cbrt", math.cbrt, lambda root, x: 1 / (3 * root * root))


def test_a_primitive_in_backward_and_on_plain_numbers():
    x = Value(-8.0)
    cube_root(x).backward()
    assert (cube_root(27), x.grad) == (pytest.approx(3), pytest.approx(1 / 12))


def test_a_primitive_to_third_order():
    second = ag.grad(ag.grad(cube_root))
    assert second(8.0) == pytest.approx(-2 / 9 * 8 ** (-5 / 3))
    assert ag.grad(second)(8.0) == pytest.approx(10 / 27 * 8 ** (-8 / 3))


def test_a_primitive_whose_rule_uses_itself():
    w = ag.primitive("W", lambda x: special.lambertw(x).real, lambda _, x: w(x) / (x + x * w(x)))
    assert ag.grad(w)(math.e) == pytest.approx(1 / (2 * math.e))
    assert ag.grad(ag.grad(w))(math.e) == pytest.approx(-3 / (8 * math.e**2))


@pytest.mark.parametrize("container", [tuple, list, np.array])
def test_a_primitive_with_several_operands(container):
    volume = ag.primitive(
        "volume", lambda a, b, c: a * b * c, lambda _, a, b, c: container([b * c, a * c, a * b])
    )
    assert ag.grad(lambda p: volume(p[0], 3, p[1]))([2.0, 5.0]) == [15, 6]
    assert ag.hessian(lambda p: volume(*p))([2.0, 3.0, 5.0]) == [[0, 5, 3], [5, 0, 2], [3, 2, 0]]


def test_only_floats_come_out_of_a_primitive():
    gain, x = Value(2.0), Value(1.0)
    y = ag.primitive("scale", lambda x: np.float32(gain.data * x), lambda _, x: gain)(x)
    y.backward()
    assert (type(y.data), type(x.grad), x.grad) == (float, float, 2)


@pytest.mark.parametrize(
    ("value", "slopes", "error", "words"),
    [
        (abs, lambda y, x: (1, 1), TypeError, r"mine has 1 operand.*2 slope"),
        (abs, lambda y, x: None, TypeError, "NoneType"),
        (abs, lambda y, x: math.nan, FloatingPointError, "mine"),
        (abs, lambda y, x: 1 / (x - 1), FloatingPointError, "mine"),
        (str, max, TypeError, "str"),
        (lambda x: math.nan, max, ValueError, r"mine\(u\).*NaN"),
        (lambda x: math.log(-x), max, ValueError, r"mine\(u\).*u = 1.0"),
    ],
)
def test_a_faulty_primitive_is_reported(value, slopes, error, words):
    with pytest.raises(error, match=words):
        ag.primitive("mine", value, slopes)(Value(1.0)).backward()


def test_a_rule_that_uses_math_cannot_give_a_wrong_second_derivative():
    sine = ag.primitive("sine", math.sin, lambda _, x: math.cos(x))
    assert ag.grad(sine)(1.0) == math.cos(1.0)
    with pytest.raises(TypeError, match="drop its gradient"):
        ag.grad(ag.grad(sine))(1.0)
