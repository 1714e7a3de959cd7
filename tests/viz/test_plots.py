import io
import math

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure

import autograd as ag
from autograd import nn
from autograd.viz import plots

X, Y = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]


@pytest.fixture
def ax():
    figure = Figure(dpi=30)
    yield figure.add_subplot()
    figure.savefig(io.BytesIO())  # some faults show only on drawing


def network(*sizes, **options):
    return nn.MLP(sizes[0], sizes[1:], seed=0, **options)


def bowl(a, b):
    return a**2 + 4 * b**2


@pytest.mark.parametrize(
    "draw",
    [
        lambda **ax: plots.function(ag.tanh, **ax),
        lambda **ax: plots.loss_curve(nn.History([2.0, 1.0]), **ax),
        lambda **ax: plots.decision_boundary(network(2, 3, 1), X, Y, **ax),
        lambda **ax: plots.neuron_responses(network(2, 3, 1), X, **ax),
        lambda **ax: plots.optimizer_paths(bowl, {"a": [(1, 1), (0, 0)]}, **ax),
        lambda **ax: plots.gradient_sizes(network(2, 3, 1), X, Y, **ax),
    ],
)
def test_each_uses_the_axes_given_or_else_a_new_figure(draw, ax):
    before = pyplot.get_fignums()
    assert draw(ax=ax) is ax
    assert pyplot.get_fignums() == before
    figure = draw().figure
    assert figure.number not in before
    pyplot.close(figure)


def test_function_draws_the_value_and_the_slope(ax):
    value, slope = plots.function(lambda x: x.sin(), -1, 2, ax).lines
    xs = value.get_xdata()
    assert (xs[0], xs[-1]) == (-1, 2)
    assert value.get_ydata() == pytest.approx(np.sin(xs))
    assert slope.get_ydata() == pytest.approx(np.cos(xs))


@pytest.mark.parametrize("f", [ag.tan, ag.log, ag.sqrt, lambda x: 1 / x, lambda x: 1 / (x - 0.123)])
def test_a_pole_does_not_flatten_the_function(f, ax):
    bottom, top = plots.function(f, ax=ax).get_ylim()
    assert top - bottom < 60
    rises = np.diff(ax.lines[0].get_ydata())
    assert not ((rises > 0).any() and (rises < 0).any())  # no line joins the two sides


@pytest.mark.parametrize("f", [ag.exp, ag.relu, lambda x: ag.exp(-(x**2))])
def test_a_steep_or_narrow_function_is_shown_whole(f, ax):
    bottom, top = plots.function(f, -50, 50, ax).get_ylim()
    assert all(bottom < y < top for line in ax.lines for y in line.get_ydata())


def test_function_leaves_a_gap_outside_the_domain_but_reports_a_total_failure(ax):
    value, _ = plots.function(ag.log, -1, 1, ax).lines
    assert np.array_equal(np.isnan(value.get_ydata()), value.get_xdata() <= 0)
    with pytest.raises(ValueError, match="positive"):
        plots.function(ag.log, -2, -1, ax)
    with pytest.raises(TypeError, match=r"ag\.exp"):
        plots.function(math.exp, ax=ax)


@pytest.mark.parametrize(
    ("losses", "scale"),
    [([1, 0.001], "log"), ([1, 0.5], "linear"), ([1, 0], "linear"), ([], "linear")],
)
def test_loss_curve_takes_a_log_scale_only_where_it_helps_and_hides_nothing(losses, scale, ax):
    [line] = plots.loss_curve(losses, ax).lines
    assert line.get_xydata().tolist() == [[i, loss] for i, loss in enumerate(losses, 1)]
    assert ax.get_yscale() == scale


def test_compared_curves_differ_in_more_than_colour(ax):
    for name in "ab":
        plots.loss_curve([2, 1], ax, label=name)
    first, second = ax.lines
    assert first.get_color() != second.get_color()
    assert first.get_linestyle() != second.get_linestyle()


@pytest.mark.parametrize(
    ("output", "targets", "offset"),
    [("sigmoid", Y, 1), ("linear", [-1, 1, 1, -1], 1), ("linear", Y, 1.5)],
)
def test_the_boundary_lies_halfway_between_the_targets(output, targets, offset, ax):
    model = network(2, 1, output=output)
    model.set_weights([[[1, 2]]], [[-1]])
    line, *dots = plots.decision_boundary(model, X, targets, ax).collections
    assert line.get_paths()[0].vertices @ [1, 2] == pytest.approx(offset, abs=1e-3)
    assert [each.get_offsets().tolist() for each in dots] == [[X[0], X[3]], [X[1], X[2]]]


@pytest.mark.parametrize("targets", [[0, 1, 2, 0], np.eye(3)[[0, 1, 2, 0]]])
def test_the_largest_output_colours_each_region(targets, ax):
    model = network(2, 3)
    model.set_weights([[[0, 0], [0, 1], [1, 0]]], [[0.5, 0, 0]])
    regions = plots.decision_boundary(model, X, targets, ax).images[0].get_array()
    assert (regions[0, 0], regions[-1, 0], regions[0, -1]) == (0, 1, 2)


def test_names_are_shown_as_typed(ax):
    name = r"$\nonsense$"
    plots.decision_boundary(network(2, 1), pd.DataFrame(X, columns=[name, "b"]), Y, ax)
    assert ax.get_xlabel() == name
    plots.loss_curve([1], ax, label=name)
    assert name in {text.get_text() for text in ax.get_legend().get_texts()}


def test_each_tile_is_one_neuron_over_the_plane(ax):
    model = network(2, 2, 1, activation="tanh")
    model.set_weights([[[1, 0], [0, -1]], [[1, 1]]], [[0, 0], [0]])
    first, second = plots.neuron_responses(model, X, ax).child_axes
    ticks = np.linspace(-0.25, 1.25, 60)
    assert (first.get_title(), second.get_title()) == ("h₁", "h₂")
    assert first.images[0].get_array()[7].tolist() == pytest.approx(np.tanh(ticks))
    assert second.images[0].get_array()[:, 7].tolist() == pytest.approx(np.tanh(-ticks))


def test_one_input_gives_a_curve_for_each_neuron(ax):
    model = network(1, 2, 1)
    model.set_weights([[[1], [-1]], [[1, 1]]], [[0, 0], [0]])
    [line] = plots.neuron_responses(model, [-1, 2], ax, layer=1).lines
    assert line.get_ydata() == pytest.approx(np.abs(line.get_xdata()))


def test_paths_lie_over_true_contours(ax):
    path = [[2, 1], [1, -1], [0, 0]]
    contours = plots.optimizer_paths(bowl, {"SGD": path}, ax).collections[0]
    assert ax.lines[0].get_xydata().tolist() == path
    for level, line in zip(contours.levels, contours.get_paths(), strict=True):
        assert bowl(*line.vertices.T) == pytest.approx(level, abs=0.01)


def test_gradient_sizes_marks_a_zero_that_the_log_scale_would_hide(ax):
    model = network(2, 3, 1, activation="step")
    [line] = plots.gradient_sizes(model, X, Y, ax).lines
    assert line.get_ydata()[1] == pytest.approx(2 * np.sqrt(np.mean((model.predict(X) - Y) ** 2)))
    assert [(text.get_position()[0], text.get_text()) for text in ax.texts] == [(1, "0")]


@pytest.mark.parametrize(
    ("draw", "words"),
    [
        (lambda: plots.function(ag.exp, 1, 0), "low must be below high"),
        (lambda: plots.decision_boundary(network(3, 1), [[1, 2, 3]], [0]), "needs 2 inputs"),
        (lambda: plots.decision_boundary(network(2, 1), X, [0, 1, 2, 3]), "4 distinct"),
        (lambda: plots.decision_boundary(network(2, 2), X, [0, 1, 2, 3]), "from 0 to 1"),
        (lambda: plots.neuron_responses(network(2, 2, 1), X, layer=2), "from 0 to 1"),
        (lambda: plots.neuron_responses(network(2, 65, 1), X), "holds 64"),
        (lambda: plots.optimizer_paths(bowl, {"a": [(1, 2, 3)]}), "2 numbers a step"),
    ],
)
def test_bad_input_names_its_cause_and_leaves_no_empty_figure(draw, words):
    before = pyplot.get_fignums()
    with pytest.raises(ValueError, match=words):
        draw()
    assert pyplot.get_fignums() == before
