import math

import numpy as np
import pytest

from autograd import nn

X = np.random.default_rng(0).normal(size=(24, 2))
Y = (X[:, 0] * X[:, 1] > 0).astype(float)


def kinds(report):
    return {problem.kind: problem.layers for problem in report.problems}


def scaled(model, factor):
    for parameter in model.parameters():
        parameter.data *= factor
    return model


@pytest.mark.parametrize("activation", ["relu", "tanh", "sigmoid", "gelu"])
def test_a_fresh_shallow_network_is_healthy(activation):
    report = nn.diagnose(nn.MLP(2, [8, 8, 1], activation=activation, seed=0), X, Y)
    assert report
    assert "No problems found" in str(report)


@pytest.mark.parametrize("seed", range(5))
def test_gradient_sizes_match_the_matrix_form(seed):
    model = nn.MLP(2, [5, 3, 1], activation="tanh", output="sigmoid", seed=seed)
    W1, W2, W3 = map(np.array, model.get_weights()[0])
    h1 = np.tanh(X @ W1.T)
    h2 = np.tanh(h1 @ W2.T)
    d3 = 1 / (1 + np.exp(-h2 @ W3.T)) - Y[:, None]
    d2 = d3 @ W3 * (1 - h2**2)
    d1 = d2 @ W2 * (1 - h1**2)
    expected = [np.sqrt((d**2).sum(axis=1).mean()) for d in (d1, d2, d3)]
    assert [layer.gradient for layer in nn.diagnose(model, X, Y).layers] == pytest.approx(expected)


def test_dead_relus_are_counted_in_their_layer():
    model = nn.MLP(2, [4, 4, 1], seed=1)
    for neuron, bias in zip(model.layers[1].neurons, [-99, 99, -99, 99], strict=True):
        neuron.b.data = bias
    report = nn.diagnose(model, X, Y)
    assert [layer.dead for layer in report.layers] == [0, 2, 0]
    assert not report
    assert "Dead ReLUs in hidden 2: 2 of 4 units" in str(report)


def test_one_row_outside_the_sample_keeps_a_unit_alive():
    model = nn.MLP(1, [2, 1])
    model.set_weights([[[1], [-1]], [[1, 1]]], [[0, 0], [0]])
    x = np.append(-np.ones(5000), 1.0)
    report = nn.diagnose(model, x, x)
    assert report.layers[0].dead == 0
    assert "a sample of 256 of 5,001 rows" in str(report)


@pytest.mark.parametrize("activation", ["sigmoid", "tanh"])
def test_unscaled_inputs_saturate(activation):
    report = nn.diagnose(nn.MLP(2, [6, 1], activation=activation, seed=0), X * 1e4, Y)
    assert report.layers[0].saturated == 6
    assert kinds(report)["saturated"] == [0]


@pytest.mark.parametrize(("target", "healthy"), [(1, True), (0, False)])
def test_a_saturated_output_is_a_problem_only_when_wrong(target, healthy):
    neuron = nn.Neuron(2, activation="sigmoid", seed=0)
    neuron.b.data = 20
    assert bool(nn.diagnose(neuron, X, np.full(len(X), target))) == healthy


def test_deep_sigmoids_vanish_and_large_weights_explode():
    deep = [8] * 10 + [1]
    faint = kinds(nn.diagnose(nn.MLP(2, deep, activation="sigmoid", seed=0), X, Y))
    assert list(faint) == ["vanishing"]
    assert faint["vanishing"][0] == 0
    assert 0 in kinds(nn.diagnose(scaled(nn.MLP(2, deep, seed=0), 4), X, Y))["exploding"]


@pytest.mark.parametrize("activation", ["relu", "leaky_relu", "gelu", "linear"])
@pytest.mark.parametrize("factor", [1e60, 1e200])
def test_overflow_is_reported_and_not_raised(factor, activation):
    model = nn.MLP(2, [4, 4, 4, 1], activation=activation, seed=0)
    report = nn.diagnose(scaled(model, factor), X, Y)
    assert report.layers[0].gradient == math.inf
    assert "too large for a float" in str(report)


def test_steps_and_zero_weights_block_the_gradient():
    steps = nn.diagnose(nn.MLP(2, [3, 1], activation="step", output="step", seed=0), X, Y)
    assert kinds(steps) == {"blocked": [0, 1]}
    zeros = nn.diagnose(scaled(nn.MLP(2, [3, 1], activation="tanh", seed=0), 0), X, Y)
    assert kinds(zeros) == {"blocked": [0]}


def test_it_changes_no_data_and_no_grad():
    model = nn.MLP(2, [3, 3], seed=0)
    nn.cross_entropy(model([1, 2]), 0).backward()
    before = [(p.data, p.grad) for p in model.parameters()]
    nn.diagnose(model, X, Y, loss="cross_entropy")
    assert [(p.data, p.grad) for p in model.parameters()] == before


def test_bad_input_names_its_cause():
    with pytest.raises(TypeError, match=r"needs an nn\.MLP"):
        nn.diagnose(nn.Module(), X, Y)
    with pytest.raises(ValueError, match="takes 3 input"):
        nn.diagnose(nn.MLP(3, [1]), X, Y)
    with pytest.raises(ValueError, match="hinge needs targets"):
        nn.diagnose(nn.MLP(2, [1]), X, Y, loss="hinge")
