import math
import random

import mpmath as mp
import numpy as np
import pytest

import autograd as ag
from autograd import Value, nn


def exactly(expected, rel=1e-12):
    return pytest.approx(expected, rel=rel, abs=0)


def bce(y, t):
    return -(t * mp.log(y) + (1 - t) * mp.log(1 - y))


def mean_of(term):
    return lambda ys, ts: mp.fsum(map(term, ys, ts)) / len(ys)


def signs(generator, count):
    return generator.choices([-1, 1], k=count)


def fractions(generator, count):
    return [generator.uniform(0.01, 0.99) for _ in range(count)]


DEFINITIONS = {  # the loss, its definition, and a source of targets
    "mse": (nn.mse, mean_of(lambda y, t: (y - t) ** 2), fractions),
    "half_sse": (nn.half_sse, lambda y, t: mp.norm(mp.matrix(y) - mp.matrix(t)) ** 2 / 2, signs),
    "hinge": (lambda y, t: nn.hinge([3 * each for each in y], t),
              mean_of(lambda y, t: max(0, 1 - 3 * t * y)), signs),
    "bce": (nn.bce, mean_of(bce), fractions),
    "bce of a sigmoid": (lambda z, t: nn.bce([*map(ag.sigmoid, z)], t),
                         mean_of(lambda z, t: bce(mp.sigmoid(z), t)), fractions),
    "cross_entropy": (nn.cross_entropy, lambda z, k: mp.log(mp.fsum(map(mp.exp, z))) - z[k],
                      lambda generator, count: generator.randrange(count)),
}  # fmt: skip


@pytest.mark.parametrize("name", DEFINITIONS)
def test_each_loss_to_second_order(name):
    (loss, definition, targets), generator = DEFINITIONS[name], random.Random(0)
    for count in [1, 2, 3, 3, 3][name == "cross_entropy" :]:
        y, t, units = (
            fractions(generator, count),
            targets(generator, count),
            np.eye(count, dtype=int),
        )

        def exact(orders, y=y, t=t):
            with mp.workdps(40):
                return float(mp.diff(lambda *y: definition(y, t), y, orders.tolist()))

        value, gradient = ag.value_and_grad(loss)(y, t)
        assert [value, loss(y, t).data] == [exactly(exact(0 * units[0]))] * 2
        np.testing.assert_allclose(gradient, [*map(exact, units)], 1e-12, 1e-15)
        second = [[exact(a + b) for b in units] for a in units]
        np.testing.assert_allclose(ag.hessian(loss)(y, t), second, 1e-9, 1e-15)


@pytest.mark.parametrize("name", ["mse", "half_sse", "bce", "bce of a sigmoid"])
def test_a_target_that_is_a_value_gets_its_gradient(name):
    loss, definition, _ = DEFINITIONS[name]
    expected = float(mp.diff(lambda t: definition([0.3], [t]), 0.6))
    assert ag.grad(loss, 1)([0.3], [0.6]) == [exactly(expected)]


@pytest.mark.parametrize(
    ("z", "t", "value", "slope"),
    [
        (-40, 1, 40, -1),
        (40, 0, 40, 1),
        (-800, 1, 800, -1),
        (800, 0, 800, 1),
        (0, 1, math.log(2), -0.5),
        (40, 1, 4.248354255291589e-18, -4.248354255291589e-18),
        (800, 1, 0, 0),
    ],
)
def test_bce_of_a_sigmoid_is_exact_anywhere(z, t, value, slope):
    logit = Value(z)
    loss = nn.bce(logit.sigmoid(), t)
    loss.backward()
    assert (loss.data, logit.grad) == exactly((value, slope))
    assert ag.grad(lambda z: nn.bce(z.sigmoid(), t))(z) == exactly(slope)


@pytest.mark.parametrize(
    ("z", "t", "slope"), [(0, 1, -2), (40, 0, 1 + math.exp(40)), (-800, 1, -math.inf), (800, 1, -1)]
)
def test_the_sigmoids_output_still_shows_its_own_gradient(z, t, slope):
    y = Value(z).sigmoid()
    nn.bce(y, t).backward()
    assert y.grad == exactly(slope)


def test_a_sigmoid_that_is_also_used_elsewhere():
    z = Value(0.0)
    y = z.sigmoid()
    (nn.bce(y, 1) + 3 * y).backward()
    assert (y.grad, z.grad) == (-2 + 3, -0.5 + 3 / 4)


def test_a_certain_right_probability_costs_nothing():
    assert ag.value_and_grad(nn.bce)(1.0, 1) == (0, -1)
    assert ag.value_and_grad(nn.bce)(0.0, 0) == (0, 1)


def test_cross_entropy_in_the_tails():
    tiny = 4.248354255291589e-18
    value, gradient = ag.value_and_grad(nn.cross_entropy)([1040.0, 1000.0], 0)
    assert [value, *gradient] == exactly([tiny, -tiny, tiny])
    assert ag.value_and_grad(nn.cross_entropy)([800.0, -800.0], np.int64(1)) == (1600, [1, -1])


def test_hinge_is_flat_from_its_margin_on():
    assert [ag.grad(nn.hinge)(y, -1) for y in (-2.0, -1.0, 0.0)] == [0, 0, 1]


@pytest.mark.parametrize("target", [1, True, [1], (1.0,), np.float32(1), np.array([1])])
def test_one_target_in_any_form(target):
    assert nn.mse(Value(3.0), target).data == nn.mse([Value(3.0)], target).data == 4


@pytest.mark.parametrize(
    ("loss", "prediction", "target", "error", "words"),
    [
        (nn.mse, [1, 2], [1, 2, 3], ValueError, "2 prediction.*3 target"),
        (nn.mse, [1, 2], 1, ValueError, "cross_entropy"),
        (nn.mse, [], [], ValueError, "0 prediction"),
        (nn.mse, 1, math.nan, ValueError, "NaN"),
        (nn.mse, 1, "1", TypeError, "str"),
        (nn.bce, 0.5, -1, ValueError, "from 0 to 1, but got -1"),
        (nn.bce, Value(1.5), 1, ValueError, "probability"),
        (nn.bce, Value(0.0), 1, ValueError, "probability"),
        (nn.hinge, 0.5, 0, ValueError, "-1 or 1, but got 0"),
        (nn.cross_entropy, [1, 2], 2, ValueError, "from 0 to 1, but got 2"),
        (nn.cross_entropy, [1, 2], -1, ValueError, "got -1"),
        (nn.cross_entropy, [1, 2], 0.5, ValueError, "whole"),
        (nn.cross_entropy, [1, 2], [0, 1], ValueError, "one class index"),
        (nn.cross_entropy, [1], 0, ValueError, "use bce"),
    ],
)
def test_bad_input_names_its_cause(loss, prediction, target, error, words):
    with pytest.raises(error, match=words):
        loss(prediction, target)
