"""Published hand calculations, against the same sums done in mpmath."""

import json
from pathlib import Path

import numpy as np
import pytest

from autograd import graph, nn

EXAMPLES = json.loads((Path(__file__).parent / "data" / "worked_examples.json").read_text("utf-8"))


def assert_matches(found, expected, rtol=1e-12):
    for name, numbers in found.items():
        np.testing.assert_allclose(numbers, expected[name], rtol, 1e-15, err_msg=name)


def parameters(model, field):
    found = {}
    for i, layer in enumerate(model.layers, 1):
        found[f"W{i}"] = [[getattr(w, field) for w in neuron.w] for neuron in layer.neurons]
        found[f"b{i}"] = [getattr(neuron.b, field) for neuron in layer.neurons]
    return found


def nodes(loss, field):
    """The network's own nodes, under the names that the examples use."""
    starts = {"x": "x", "z1": ("z₁", "z₂"), "a1": "h", "z2": ("z₃", "z₄"), "y": "y"}
    ordered = sorted(graph.topological_order(loss), key=lambda node: node.label)
    return {
        name: [getattr(node, field) for node in ordered if node.label.startswith(start)]
        for name, start in starts.items()
    }


@pytest.fixture(params=["one_output", "two_outputs"])
def example(request):
    return request.getfixturevalue(request.param)


def test_the_forward_pass(example):
    found = nodes(example.loss, "data") | {"loss": example.loss.data}
    del found["x"]
    assert_matches(found, example.reference["forward"])


def test_the_backward_pass(example):
    example.loss.backward()
    found = nodes(example.loss, "grad") | parameters(example.model, "grad")
    assert_matches(found, example.reference["grad"])


def test_the_update(example):
    example.loss.backward()
    nn.SGD(example.model.parameters(), example.lr).step()
    assert_matches(parameters(example.model, "data"), example.reference["updated"])


def test_the_figures_as_printed(one_output, two_outputs):
    one_output.loss.backward()
    two_outputs.loss.backward()
    first, w = (
        one_output.model.parameters()[0],
        {p.label: p for p in two_outputs.model.parameters()},
    )
    assert f"{one_output.loss:.4f} {first.grad:.4f}" == "0.4789 -0.0522"
    assert f"{w['w5'].grad:.4f} {w['w1'].grad:.9f}" == "0.0817 0.000447584"


def test_xor_in_a_hand_written_loop_from_its_seed_alone():
    setup, reference = EXAMPLES["xor_run"]["setup"], EXAMPLES["xor_run"]["reference"]
    model = nn.MLP(2, [2, 1], activation="sigmoid", output="sigmoid", seed=42)
    assert parameters(model, "data") == setup["params"]
    optimizer, losses = nn.SGD(model.parameters(), setup["lr"]), {}
    for epoch in range(1, setup["epochs"] + 1):
        losses[f"e{epoch}"] = 0
        for x, target in zip(setup["x"], setup["target"], strict=True):
            loss = nn.bce(model(x), target)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            losses[f"e{epoch}"] += loss.data / 4
    assert_matches(
        {key: losses[key] for key in reference["epoch_loss"]}, reference["epoch_loss"], 1e-9
    )
    assert_matches(parameters(model, "data"), reference["final_params"], 1e-9)
    assert_matches({"predictions": [model(x).data for x in setup["x"]]}, reference, 1e-9)
