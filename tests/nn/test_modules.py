import math
import random

import numpy as np
import pandas as pd
import pytest

import autograd as ag
from autograd import Value, graph, nn
from autograd.nn.init import ACTIVATIONS


@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_a_network_is_its_matrix_form(activation):
    model, x = nn.MLP(3, [4, 1, 2], activation=activation, seed=0), np.array([0.5, -1.0, 2.0])
    for i, parameter in enumerate(model.parameters()):
        parameter.data += math.sin(i)  # so that the biases count too
    outputs = [y.data for y in model(x)]
    function = float if activation == "linear" else getattr(ag, activation)
    for weights, biases in zip(*model.get_weights(), strict=True):
        z = np.array(weights) @ x + biases
        x = [*map(function, z)]
    assert outputs == pytest.approx(z, rel=1e-13)


def test_one_output_is_a_value_and_several_are_a_list():
    assert type(nn.MLP(2, [16, 1, 1])([1, 2])) is type(nn.Layer(1, 1)(3.0)) is Value
    assert [type(y) for y in nn.Layer(2, 3)([1, 2])] == [Value] * 3


@pytest.mark.parametrize(
    ("options", "spreads"),
    [
        ({}, [2 / 3, 2 / 4]),
        ({"activation": "gelu"}, [2 / 3, 2 / 4]),
        ({"activation": "tanh"}, [2 / 7, 2 / 5]),
        ({"init": "xavier"}, [2 / 7, 2 / 5]),
        ({"activation": "sigmoid", "init": "He"}, [2 / 3, 2 / 4]),
    ],
)
def test_starting_weights(options, spreads):
    draw = random.Random(5).gauss
    weights = [
        [[draw(0, math.sqrt(variance)) for _ in range(nin)] for _ in range(nout)]
        for variance, nin, nout in zip(spreads, [3, 4], [4, 1], strict=True)
    ]
    state = random.getstate()
    assert nn.MLP(3, [4, 1], seed=5, **options).get_weights() == (weights, [[0] * 4, [0]])
    assert random.getstate() == state
    random.seed(5)
    assert nn.MLP(3, [4, 1], **options).get_weights()[0] == weights


@pytest.mark.parametrize("given", ["ReLU", " relu", ag.relu, Value.relu, lambda z: max(z, 0)])
def test_ways_to_give_an_activation(given):
    model, plain = nn.MLP(2, [8, 1], activation=given, seed=0, init="he"), nn.MLP(2, [8, 1], seed=0)
    assert model([1, -2]).data == plain([1, -2]).data


def test_a_network_names_its_nodes():
    model = nn.MLP(2, [2, 1], activation="sigmoid", output="sigmoid")
    labels = {node.label for node in graph.topological_order(model([1, 0]))}
    assert labels == {*"x₁ x₂ w₁₁ w₁₂ b₁ z₁ h₁ w₂₁ w₂₂ b₂ z₂ h₂ w₃₁ w₃₂ b₃ z₃ y".split()}  # noqa: SIM905


def test_names_are_unique_in_a_wide_deep_network():
    nodes = graph.topological_order(*nn.MLP(12, [12, 12, 11])([1.0] * 12))
    assert len({node.label for node in nodes}) == len(nodes)


def test_values_as_inputs_get_gradients_and_keep_their_labels():
    neuron, x = nn.Neuron(2, nonlin=False, seed=0), Value(1.0, label="age")
    neuron([x, 2]).backward()
    assert (x.label, x.grad) == ("age", neuron.w[0].data)
    assert [p.grad for p in neuron.parameters()] == [1, 2, 1]
    neuron.zero_grad()
    assert [p.grad for p in neuron.parameters()] == [0, 0, 0]


@pytest.mark.parametrize("row", [(1, 2), np.float32([1, 2]), pd.Series([1, 2], index=[1, 0])])
def test_a_row_may_be_any_sequence(row):
    model = nn.MLP(2, [3, 1], activation="tanh", seed=0)
    assert model(row).data == model([1.0, 2.0]).data


@pytest.mark.parametrize("row", ["12", {0: 5, 1: 6}, [[1, 2], [3, 4]], pd.DataFrame([[5, 6]])])
def test_what_is_not_one_row_is_refused(row):
    with pytest.raises(TypeError):
        nn.MLP(2, [3, 1])(row)


def test_a_users_module_finds_each_parameter_once():
    class Mine(nn.Module):
        def __init__(self):
            self.layer, self.gain = nn.Layer(2, 2), Value(1.0)
            self.more = {"again": [self.gain, self.layer], "array": np.array([Value(2.0)])}
            self.cached, self.myself = self.gain * 2, self

    model = Mine()
    assert model.parameters() == [*model.layer.parameters(), model.gain, model.more["array"][0]]


def test_modules_that_refer_to_each_other():
    parent, child = nn.Module(), nn.Module()
    parent.child, child.parent, child.weight = child, parent, Value(1.0)
    assert parent.parameters() == [child.weight]


@pytest.mark.parametrize(
    ("weights", "biases", "error", "words"),
    [
        ([[[1, 2]]], [[0], [0]], ValueError, "weights needs 2 entries"),
        ([[[1, 2]], [[3, 4]]], [[0], [0]], ValueError, r"weights\[1\]\[0\] needs 1"),
        ([[[1, 2]], [[3]]], [0, 0], ValueError, r"biases\[0\] needs 1"),
        ([[[1, 2]], [[3]]], [[0], [math.inf]], ValueError, "b₂.*finite"),
        ([[[1, 2]], [["3"]]], [[0], [0]], TypeError, "w₂₁.*str"),
    ],
)
def test_bad_weights_change_nothing(weights, biases, error, words):
    model = nn.MLP(2, [1, 1])
    before = model.get_weights()
    with pytest.raises(error, match=words):
        model.set_weights(weights, biases)
    assert model.get_weights() == before


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda: nn.MLP(2, [4, 1])([1, 2, 3]), ValueError, "2 input.*3"),
        (lambda: nn.MLP(2, [4, 1])([1, math.nan]), ValueError, "NaN"),
        (lambda: nn.MLP(2, []), ValueError, "widths"),
        (lambda: nn.MLP(2, 3), ValueError, "widths"),
        (lambda: nn.MLP(2, [0, 1]), ValueError, "at least 1"),
        (lambda: nn.MLP(2.5, [1]), TypeError, "whole number"),
        (lambda: nn.MLP(2, [1], activation="swish"), ValueError, "'swish'.*silu"),
        (lambda: nn.MLP(2, [1], init="zeros"), ValueError, "'zeros'.*xavier, he"),
        (lambda: nn.MLP(10**6, [10**6]), ValueError, "limit"),
        (lambda: nn.Neuron(2, "tanh"), TypeError, "activation='tanh'"),
        (lambda: nn.Module()([1]), NotImplementedError, "__call__"),
    ],
)
def test_bad_input_names_its_cause(call, error, words):
    with pytest.raises(error, match=words):
        call()
