import numpy as np
import pytest

from autograd import nn

X = [[0, 0], [0, 1], [1, 0], [1, 1]]


def weights(perceptron):
    return [parameter.data for parameter in perceptron.parameters()]


@pytest.mark.parametrize("y", [[0, 0, 0, 1], [0, 1, 1, 1], [1, 1, 1, 0]], ids=["AND", "OR", "NAND"])
def test_learns_what_a_line_separates(y):
    perceptron = nn.Perceptron(2)
    outcome = perceptron.fit(X, y)
    assert outcome and "converged" in str(outcome) and all(outcome.mistakes[:-1])
    assert [perceptron(x).data for x in X] == perceptron.predict(X).tolist() == y


def test_says_that_it_cannot_learn_xor():
    outcome = nn.Perceptron(2).fit(X, [0, 1, 1, 0], epochs=50)
    assert not outcome and len(outcome.mistakes) == 50 and "did not converge" in str(outcome)


def test_the_rule_by_hand():
    perceptron = nn.Perceptron(2)
    # step(0) is 1, so the first row is wrong, and the weights that it leaves get the second wrong.
    outcome = perceptron.fit([[2, 4], [1, 0]], [0, 1], lr=0.5, epochs=1)
    assert outcome.mistakes == [2] and weights(perceptron) == [-1 + 0.5, -2, -0.5 + 0.5]


def test_converges_on_random_separable_points():
    points = np.random.default_rng(0).normal(size=(60, 3))
    side = points @ [1, -2, 0.5] + 0.3
    points, y = points[abs(side) > 0.2], side[abs(side) > 0.2] > 0
    perceptron = nn.Perceptron(3)
    assert perceptron.fit(points, y) and (perceptron.predict(points) == y).all()


@pytest.mark.parametrize(
    ("rows", "y", "options", "error", "words"),
    [
        (X, [0, 1, 1, -1], {}, ValueError, "row 3.*0 or 1, but got -1"),
        (X, X, {}, ValueError, "one output"),
        ([[1, 2, 3]], [0], {}, ValueError, "2 input.*3"),
        (X, [0] * 4, {"lr": 0}, ValueError, "lr"),
        (X, [0] * 4, {"epochs": 0}, ValueError, "epochs"),
        ([[1, 1e308]], [0], {"lr": 10}, FloatingPointError, "infinite"),
    ],
)
def test_bad_input_changes_no_weight(rows, y, options, error, words):
    perceptron = nn.Perceptron(2)
    with pytest.raises(error, match=words):
        perceptron.fit(rows, y, **options)
    assert weights(perceptron) == [0, 0, 0]
