from itertools import combinations
from xml.etree import ElementTree

import pygraphviz
import pytest

import autograd as ag
from autograd import nn


def lines(diagram):
    return [text.text for text in ElementTree.fromstring(diagram.svg()).iterfind(".//{*}text")]


def test_weights_show_as_sign_and_thickness(one_output):
    graph = pygraphviz.AGraph(string=ag.draw(one_output.model).dot.source)
    weights = {
        ("n0_0", "n1_0"): 0.5, ("n0_1", "n1_0"): -0.3, ("n0_0", "n1_1"): 0.2,
        ("n0_1", "n1_1"): 0.8, ("n1_0", "n2_0"): 0.6, ("n1_1", "n2_0"): -0.4,
    }  # fmt: skip
    styles = {tuple(edge): edge.attr for edge in graph.edges()}
    by_thickness = sorted(styles, key=lambda ends: float(styles[ends]["penwidth"]))
    assert by_thickness == sorted(weights, key=lambda ends: abs(weights[ends]))
    assert all((styles[ends]["style"] == "dashed") == (w < 0) for ends, w in weights.items())


@pytest.mark.parametrize("inputs, units", [(2, 2), (3, 3), (4, 4), (8, 2), (2, 8), (3, 5), (9, 1)])
def test_the_weights_labels_stay_apart(inputs, units):
    graph = pygraphviz.AGraph(string=ag.draw(nn.Layer(inputs, units)).dot.source)
    places = [node.attr["pos"] for node in graph.nodes() if node.count("_") == 3]
    heights = [72 * float(place.strip("!").split(",")[1]) for place in places]
    assert len(heights) == inputs * units
    assert min(abs(a - b) for a, b in combinations(heights, 2)) > 15  # points; the type has 10


def test_an_input_shows_the_activations(one_output):
    assert "0.6457" not in lines(ag.draw(one_output.model))
    assert "h₁ 0.6457 bias 0.1" in " ".join(drawn := lines(ag.draw(one_output.model, iter([1, 0]))))
    assert "y 0.6195" in " ".join(drawn)


def test_wide_and_deep_networks_say_what_is_left_out():
    assert {"92 more", "22 more", "x₁₀₀"} < set(lines(ag.draw(nn.MLP(100, [30, 10]))))
    deep = ag.draw(nn.MLP(1, [2] * 30))
    assert "21 more layers" in lines(deep) and "42 of 61" in deep.notes[0]


def test_a_layer_and_a_neuron():
    assert "h₂" in lines(ag.draw(nn.Layer(3, 2))) and "y" in lines(ag.draw(nn.Neuron(1), 0.5))


def test_bad_input():
    class Own(nn.Module):
        pass

    with pytest.raises(TypeError, match=r"ag.draw\(model\(x\)\)"):
        ag.draw(Own())
    with pytest.raises(ValueError, match="expected 2 input"):
        ag.draw(nn.MLP(2, [1]), [1, 2, 3])
    with pytest.raises(TypeError, match="Draw a loss instead"):
        ag.draw(nn.MLP(2, [1]), "backward")
    with pytest.raises(TypeError, match="Draw a loss instead"):
        ag.draw(nn.MLP(2, [1]), mode="backward")
