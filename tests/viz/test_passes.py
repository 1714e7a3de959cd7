import re
from itertools import combinations
from xml.etree import ElementTree

import pygraphviz
import pytest

import autograd as ag
from autograd import Value, nn

MODES = "forward", "backward", "both"


def parts(diagram, kind):
    """The lines of text in each node, edge or cluster of the SVG, by its title."""
    groups = ElementTree.fromstring(diagram.svg()).iterfind(".//{*}g")
    return [
        (group.findtext("{*}title"), [text.text for text in group.iterfind("{*}text")])
        for group in groups
        if kind in group.get("class").split()
    ]


def boxes(diagram):
    return {lines[0].split(" = ")[0]: lines for _, lines in parts(diagram, "node")}


def edges(diagram):
    names = {title: lines[0].split(" = ")[0] for title, lines in parts(diagram, "node")}
    return [(*map(names.get, title.split("->")), *lines) for title, lines in parts(diagram, "edge")]


@pytest.fixture(params=["one_output", "two_outputs"])
def example(request):
    return request.getfixturevalue(request.param)


@pytest.mark.parametrize("mode", MODES)
def test_the_worked_examples_fit_a_page(example, mode):
    width, height = map(
        float, re.search(r'(\d+)pt" height="(\d+)', ag.draw(example.loss, mode).svg()).groups()
    )
    assert width < 1400 and width < 4 * height


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("widths", [[2, 1], [2, 2], [4, 1], [3, 3, 2], [8, 8, 1]])
def test_in_a_network_no_text_overlaps_or_leaves_its_box(page, widths, mode):
    model = nn.MLP(2, widths, activation="tanh", seed=0)
    svg = ag.draw(nn.half_sse(model([0.05, -1]), [0.99] * widths[-1]), mode).svg()
    page.set_content(svg[svg.index("<svg") :])
    measure = "all => all.map(each => each.getBoundingClientRect().toJSON())"
    shapes = page.locator(".node > path, .edge > text").evaluate_all(measure)
    for a, b in combinations(shapes, 2):
        apart = max(
            a["left"] - b["right"],
            b["left"] - a["right"],
            a["top"] - b["bottom"],
            b["top"] - a["bottom"],
        )
        assert apart > -1
    wholes, outlines = (page.locator(s).evaluate_all(measure) for s in (".node", ".node > path"))
    assert [whole["width"] for whole in wholes] == pytest.approx(
        [o["width"] for o in outlines], abs=1
    )


def test_a_box_has_name_operation_number_and_gradient(one_output):
    found = boxes(ag.draw(one_output.loss))
    assert found["h₁"] == ["h₁ = σ(z₁)", "0.6457", "grad −0.2283"]
    assert found["w₁₁"] == ["w₁₁ = 0.5", "grad −0.05223"]
    assert found["L"] == ["L = bce(y, 1)", "0.4789", "grad 1"]
    assert len(found) == 18
    layers = [lines for _, lines in parts(ag.draw(one_output.loss), "cluster")]
    assert layers == [["inputs"], ["hidden layer"], ["output layer"]]


def test_backward_arrows_run_from_the_loss_with_their_slopes(one_output):
    forward, backward = (edges(ag.draw(one_output.loss, mode)) for mode in MODES[:2])
    assert sorted(forward) == sorted((b, a) for a, b, _ in backward)
    assert {("L", "y", "× −1.614"), ("y", "z₃", "× 0.2357"), ("z₃", "h₂", "× −0.4")} < {*backward}
    assert "grad" not in ag.draw(one_output.loss, "forward").svg()


def test_constants_are_folded_and_each_use_is_an_edge():
    a = Value(2, "a")
    b = (a + a).named("b")
    diagram = ag.draw(3 * b)
    assert edges(diagram) == [("a", "b", "× 1"), ("a", "b", "× 1"), ("b", "L", "× 3")]
    assert boxes(diagram)["L"][0] == "L = 3·b" and len(boxes(diagram)) == 3


def test_tiny_and_negative_zero_gradients():
    a, b = Value(1, "a"), Value(1, "b")
    found = boxes(ag.draw(a * 3e-9 + b * -0.0))
    assert (found["a"][1], found["b"][1]) == ("grad 3e-09", "grad 0")


def test_the_same_expression_gives_the_same_text():
    def build(width):
        return nn.mse(nn.MLP(2, [width, 1], seed=0)([1, 2]), 1)

    for width in 2, 20, 200:
        assert ag.draw(build(width)).dot.source == ag.draw(build(width)).dot.source


def test_highlight_marks_exactly_the_paths(two_outputs):
    diagram = ag.draw(two_outputs.loss, highlight="w1")
    names = {title: lines[0].split(" = ")[0] for title, lines in parts(diagram, "node")}
    graph = pygraphviz.AGraph(string=diagram.dot.source)
    lit = {names[node] for node in graph if node.attr["penwidth"]}
    assert lit == {"w1", "z₁", "h₁", "z₃", "z₄", "y₁", "y₂", "L₁", "L₂", "L"}
    assert sum(bool(edge.attr["penwidth"]) for edge in graph.edges()) == 10


def test_depth(two_outputs):
    diagram = ag.draw(two_outputs.loss, depth=1)
    assert set(boxes(diagram)) == {"L", "L₁", "L₂", "22 more values"}
    assert diagram.notes == ["Folded: 22 values beyond 1 operation from L."]
    assert not ag.draw(two_outputs.loss, depth=99).notes


def test_weights_fold_first_and_then_layers():
    model = nn.MLP(2, [8, 8, 1], seed=0)
    diagram = ag.draw(nn.mse(model([1, 2]), 1), highlight="w11")
    assert "104 weights and biases" in diagram.svg() and {"w₁₁", "h₁₆"} < set(boxes(diagram))
    diagram = ag.draw(nn.cross_entropy(nn.MLP(64, [32, 10], seed=0)([0.5] * 64), 3))
    assert list(boxes(diagram)["hidden layer"][1:3]) == ["2,080 parameters", "32 × dot"]
    assert "each layer into one box" in diagram.notes[0]


def test_layers_in_a_row_are_numbered():
    loss = nn.Layer(2, 1, seed=0)(nn.Layer(2, 2, seed=0)([1, 2]))
    assert [lines[0] for _, lines in parts(ag.draw(loss), "cluster")][1:] == [
        "layer (1)",
        "layer (2)",
    ]


@pytest.mark.parametrize("join", [sum, ag.sum])
def test_a_large_graph_is_summarised_with_its_named_leaves(join):
    x = Value(2, "x")
    for loss in join([x * 3 for _ in range(5000)]), ag.sum([x] * 15_000):
        diagram = ag.draw(loss)
        assert boxes(diagram)["x"] == ["x = 2", "grad 1.5e+04"]
        assert len(edges(diagram)) < 40 and "Too large to draw whole" in diagram.svg()


@pytest.mark.parametrize("length", [0, 500])
def test_an_undefined_gradient_draws_with_its_culprit_marked(length):
    x = Value(0, "x")
    loss = x.sqrt().named("r") ** 2
    for _ in range(length):
        loss = loss + 1
    diagram = ag.draw(loss)
    assert [name for name, lines in boxes(diagram).items() if "✗" in lines[1]] == ["r"]
    assert boxes(diagram)["x"][1] == "grad undefined"
    assert "sqrt has no finite slope at x = 0" in diagram.notes[-1]


@pytest.mark.parametrize(
    "options, words",
    [
        ({"mode": "reverse"}, "choose from forward, backward, both"),
        ({"depth": -1}, "0 or more"),
        ({"depth": 1.5}, "whole number"),
        ({"highlight": "w"}, "nothing is called 'w'"),
        ({"highlight": Value(1, "w")}, "not computed from w"),
    ],
)
def test_bad_options(options, words):
    with pytest.raises(ValueError, match=words):
        ag.draw(Value(1) * 2, **options)
