"""matplotlib pictures of functions and of training, public as `ag.plots`.

Each draws on `ax`, or else on a new figure, and returns the axes. None changes a model.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.ticker import MaxNLocator

from autograd.derivatives import value_and_grad
from autograd.nn.blueprint import input_width, layers_of
from autograd.nn.data import Table, as_examples, as_table
from autograd.nn.diagnosis import diagnose, layer_outputs
from autograd.nn.losses import Loss
from autograd.nn.modules import MLP, Module
from autograd.nn.train import History
from autograd.value import Value
from autograd.viz.axes import MARKERS, add_dots, add_legend, add_shading, next_style, own_or_new
from autograd.viz.plane import CLASSES, COLOURS, grid, shading_range

__all__ = [
    "decision_boundary", "function", "gradient_sizes", "loss_curve", "neuron_responses",
    "optimizer_paths",
]  # fmt: skip

MAX_NEURONS = 64  # in one picture


def function(
    f: Callable[[Any], Any],
    low: float = -4.0,
    high: float = 4.0,
    ax: Axes | None = None,
    *,
    label: str | None = None,
) -> Axes:
    """A function of one number, and its derivative. Where either is undefined, there is a gap."""
    if not (low < high and math.isfinite(high - low)):
        raise ValueError(f"low must be below high, and both finite, but got {low} and {high}")
    xs = np.linspace(low, high, 401)
    values = _sample(lambda x: _number(f(Value(x))), xs[:, None])
    slopes = _slopes(f, xs)
    name = getattr(f, "name", None) or getattr(f, "__name__", "f")
    name = label or (name if name.isidentifier() else "f")

    ax = own_or_new(ax)
    if _has_pole(f, xs, slopes):  # which would flatten everything else
        bottom, top = np.nanquantile([values, slopes], [0.1, 0.9], axis=1)
        margin = 0.25 * (top.max() - bottom.min())
        ax.set_ylim(bottom.min() - margin, top.max() + margin)
        rise = np.diff(values)
        values[1:][(rise * slopes[1:] < 0) & (rise * slopes[:-1] < 0)] = math.nan  # a jump over it
    colour = next_style(ax)["color"]
    ax.plot(xs, values, color=colour, linewidth=2, label=name)
    ax.plot(xs, slopes, color=colour, linestyle="--", label=f"slope of {name}")
    ax.grid(alpha=0.25)
    add_legend(ax)
    return ax


def loss_curve(
    history: History | Sequence[float], ax: Axes | None = None, *, label: str | None = None
) -> Axes:
    """The loss at each epoch, on a log scale if it spans a wide range. Call again to compare."""
    losses = np.asarray(history.loss if isinstance(history, History) else history, dtype=float)
    if losses.ndim != 1:
        raise TypeError("loss_curve needs the History that nn.fit returns, or a list of losses")
    ax = own_or_new(ax)
    marker = "o" if len(losses) == 1 else ""
    ax.plot(np.arange(1, len(losses) + 1), losses, marker=marker, label=label, **next_style(ax))
    shown = np.concatenate([line.get_ydata() for line in ax.lines])
    ax.set(xlabel="epoch", ylabel="loss", yscale="log" if _is_wide(shown) else "linear")
    ax.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))
    ax.grid(alpha=0.25)
    add_legend(ax)
    return ax


def decision_boundary(model: Module, X: Any, y: Any, ax: Axes | None = None) -> Axes:
    """The points by class, over what a model of two inputs predicts around them.

    With one output the line is halfway between the two targets. With more, the largest wins.
    """
    inputs, targets = as_examples(X, y, input_width(model))
    if inputs.shape[1] != 2:
        raise ValueError(f"a decision boundary needs 2 inputs, but X has {inputs.shape[1]} a row")
    classes = targets[:, 0] if targets.shape[1] == 1 else targets.argmax(axis=1)
    xs, ys, points = grid(inputs, 120)
    outputs = model.predict(points).reshape(len(ys), len(xs), -1)

    if outputs.shape[2] == 1:
        kinds = _two_classes(classes)
        ax = own_or_new(ax)
        add_shading(ax, xs, ys, outputs[:, :, 0], *kinds)
        margins = [outputs[:, :, 0] - sum(kinds) / 2]
    else:
        kinds = list(range(outputs.shape[2]))
        if not np.isin(classes, kinds).all():
            raise ValueError(
                f"y must hold class indices from 0 to {kinds[-1]}, one for each output"
            )
        ax = own_or_new(ax)
        colours = ListedColormap([CLASSES[k % len(CLASSES)] for k in range(len(kinds))])
        add_shading(ax, xs, ys, outputs.argmax(axis=2), 0, kinds[-1], cmap=colours, alpha=0.3)
        margins = [
            outputs[:, :, k] - np.delete(outputs, k, axis=2).max(axis=2) for k in range(len(kinds))
        ]
    for margin in margins:
        if margin.min() < 0 <= margin.max():
            ax.contour(xs, ys, margin, [0], colors="#333333", linewidths=1.2)

    size = 70 if len(inputs) <= 20 else 20
    for kind, colour, marker in zip(kinds, cycle(CLASSES), cycle(MARKERS)):
        add_dots(ax, inputs[classes == kind], size, colour, marker=marker, label=f"{kind:g}")
    first, second = getattr(X, "columns", ["x₁", "x₂"])
    ax.set_xlabel(str(first), parse_math=False)
    ax.set_ylabel(str(second), parse_math=False)
    add_legend(ax, title="target", loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    return ax


def neuron_responses(model: MLP, X: Any, ax: Axes | None = None, *, layer: int = 0) -> Axes:
    """What each neuron of `model.layers[layer]` gives, over the range of X.

    For one input, a curve for each. For two, a tile for each, as one of `ax.child_axes`.
    """
    layers = layers_of(model)
    if not layers:
        raise TypeError(f"neuron_responses needs an nn.MLP, but got {type(model).__name__}")
    if layer not in range(-len(layers), len(layers)):
        raise ValueError(f"layer must be from 0 to {len(layers) - 1}, but got {layer!r}")
    inputs = as_table(X, "X", input_width(model))
    if inputs.shape[1] > 2:
        raise ValueError(f"responses can be drawn for 1 or 2 inputs, but X has {inputs.shape[1]}")
    names = [neuron._output_name for neuron in layers[layer]]
    if len(names) > MAX_NEURONS:
        raise ValueError(f"that layer has {len(names)} neurons; a picture holds {MAX_NEURONS}")

    if inputs.shape[1] == 1:
        xs = np.linspace(inputs.min(), inputs.max(), 200)
        ax = own_or_new(ax)
        for name, curve in zip(names, [*layer_outputs(model, xs[:, None])][layer].T, strict=True):
            ax.plot(xs, curve, label=name, **next_style(ax))
        ax.set(xlabel="x₁", ylabel="activation")
        if len(names) <= len(COLOURS):
            add_legend(ax)
        return ax

    xs, ys, points = grid(inputs, 60)
    responses = [*layer_outputs(model, points)][layer]
    low, high = shading_range(layers[layer][0].activation, responses)
    columns = min(len(names), max(4, math.ceil(math.sqrt(len(names)))))
    rows = math.ceil(len(names) / columns)
    ax = own_or_new(ax, (1.5 * columns + 1, 1.6 * rows + 0.2))
    ax.set_axis_off()
    for i, (name, response) in enumerate(zip(names, responses.T, strict=True)):
        row, column = divmod(i, columns)
        tile = ax.inset_axes((column / columns, 1 - (row + 1) / rows, 0.92 / columns, 0.84 / rows))
        image = add_shading(tile, xs, ys, response.reshape(len(ys), len(xs)), low, high)
        if len(inputs) <= 20:
            add_dots(tile, inputs, 12, "#222222")
        tile.set(xticks=[], yticks=[], box_aspect=1)
        tile.set_title(name, pad=3)
    bar = ax.figure.colorbar(image, ax=ax, pad=0.01, aspect=10 * rows, label="activation")
    bar.ax.set_ylim(low if responses.min() < 0 else 0, high)
    return ax


def optimizer_paths(
    loss: Callable[[Any, Any], Any], paths: Mapping[str, Any], ax: Axes | None = None
) -> Axes:
    """Contours of `loss(a, b)`, under each named path: the (a, b) that an optimiser visited."""
    if not isinstance(paths, Mapping) or not paths:
        raise TypeError("paths must give each path a name, as in {'SGD': [(0, 0), (0.1, 0.2)]}")
    tables = {name: as_table(path, f"the path {name!r}") for name, path in paths.items()}
    for name, table in tables.items():
        if table.shape[1] != 2:
            raise ValueError(f"the path {name!r} needs 2 numbers a step, but has {table.shape[1]}")
    xs, ys, points = grid(np.concatenate(list(tables.values())), 50)
    heights = _sample(lambda a, b: _number(loss(a, b)), points)

    ax = own_or_new(ax)
    # Even steps in height would crowd the walls and leave the valley floor bare.
    levels = np.unique(np.nanquantile(heights, np.linspace(0.06, 0.95, 10) ** 2))
    ax.contour(xs, ys, heights.reshape(len(ys), -1), levels, colors="#999999", linewidths=0.6)
    for name, table in tables.items():
        ax.plot(
            *table.T, label=str(name), markersize=2.5, linewidth=1.1, **next_style(ax, marked=True)
        )
    starts = np.array([table[0] for table in tables.values()])
    add_dots(ax, starts, 50, "white", label="start")
    add_legend(ax)
    return ax


def gradient_sizes(
    model: Module,
    X: Any,
    y: Any,
    ax: Axes | None = None,
    *,
    loss: str | Loss | None = None,
    label: str | None = None,
) -> Axes:
    """The size of the gradient that reaches each layer, as `nn.diagnose` measures it."""
    sizes = [layer.gradient for layer in diagnose(model, X, y, loss=loss).layers]
    ax = own_or_new(ax)
    style = next_style(ax, marked=True)
    drawn = [size if 0 < size < math.inf else math.nan for size in sizes]
    ax.set_yscale("log", nonpositive="mask")
    ax.plot(range(1, len(sizes) + 1), drawn, label=label, markersize=4, **style)
    for place, size in enumerate(sizes, 1):
        if size in (0, math.inf):  # a log scale has no room for either
            text, height = ("∞", 0.93) if size else ("0", 0.02)
            where = ax.get_xaxis_transform()
            ax.text(place, height, text, color=style["color"], ha="center", transform=where)
    ax.set(xlabel="layer, from input to output", ylabel="gradient |δ|")
    measured = any(np.isfinite(line.get_ydata()).any() for line in ax.lines)
    ax.tick_params(which="both", left=measured, labelleft=measured)
    ax.set_xlim(0.5, max(len(np.asarray(line.get_xdata())) for line in ax.lines) + 0.5)
    ax.xaxis.set_major_locator(MaxNLocator(12, integer=True, min_n_ticks=1))
    ax.grid(alpha=0.25)
    add_legend(ax)
    return ax


def _slopes(f: Callable[[Any], Any], xs: Table) -> Table:
    return _sample(lambda x: value_and_grad(f)(x)[1], xs[:, None])


def _has_pole(f: Callable[[Any], Any], xs: Table, slopes: Table) -> bool:
    """Whether the steepest slope depends on how closely one looks, as an unbounded one does."""
    sizes = np.abs(slopes)
    place = int(np.nanargmax(sizes))
    if not sizes[place] > 10 * np.nanquantile(sizes, 0.9) > 0:
        return False
    around = np.linspace(xs[max(place - 1, 0)], xs[min(place + 1, len(xs) - 1)], 200)
    return not 0.5 < np.nanmax(np.abs(_slopes(f, around))) / sizes[place] < 2


def _two_classes(targets: Table) -> list[float]:
    """The low and the high target, even if only one of them occurs."""
    found = np.unique(targets).tolist()
    for kinds in ([0.0, 1.0], [-1.0, 1.0], found):
        if len(kinds) == 2 and set(found) <= set(kinds):
            return kinds
    raise ValueError(f"one output can separate 2 classes, but y has {len(found)} distinct value(s)")


def _is_wide(losses: Table) -> bool:
    """Whether these losses need a log scale."""
    return bool(len(losses) and 0 < 20 * losses.min() < losses.max())


def _sample(f: Callable[..., float], points: Table) -> Table:
    """f at each point, or NaN where it is undefined. If that is everywhere, its own error."""
    results, failures = [], 0
    for point in points.tolist():
        try:
            results.append(f(*point))
        except (ArithmeticError, ValueError):
            results.append(math.nan)
            if (failures := failures + 1) == len(points):
                raise
    return np.array(results, dtype=float)


def _number(result: Any) -> float:
    return float(result.item() if hasattr(result, "item") else result)
