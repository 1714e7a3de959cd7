"""The picture of a network: a column of neurons for each layer, and a line for each weight."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise
from math import isfinite
from typing import Any, NamedTuple

import graphviz

from autograd.nn.blueprint import layers_of
from autograd.nn.diagnosis import activation_name
from autograd.nn.modules import Module, Neuron, _inputs, subscript
from autograd.tutor import markup
from autograd.tutor.escaping import printable
from autograd.tutor.markup import DIGITS, counted
from autograd.viz import diagram as look
from autograd.viz.diagram import Diagram, row, table

MAX_NEURONS = 10  # in a column
MAX_COLUMNS = 12
_MAX_LABELLED = 16  # weights between two columns, for their numbers to be written
_RADIUS = 0.38  # inches, as all lengths are here


class _Column(NamedTuple):
    title: str
    names: Sequence[str]
    neurons: Sequence[Neuron] = ()
    outputs: Sequence[float] = ()


def draw_network(model: Module, x: Any = None, *, digits: int = DIGITS) -> Diagram:
    digits = markup.check_digits(digits)
    columns = _columns(model, x)
    kept = _ends(len(columns), MAX_COLUMNS)
    rows = {c: _ends(len(columns[c].names), MAX_NEURONS) for c in kept if c is not None}
    pairs = [(a, b) for a, b in pairwise(kept) if a is not None and b is not None]
    weights = {
        (f"n{a}_{i}", f"n{b}_{j}"): columns[b].neurons[j].w[i].data
        for a, b in pairs
        for j in rows[b]
        for i in rows[a]
        if i is not None and j is not None
    }
    labelled = all(len(rows[a]) * len(rows[b]) <= _MAX_LABELLED for a, b in pairs)
    roomy = len(kept) <= 5
    along = {f"n{a}_{i}": _along(len(rows[a]), len(rows[b])) for a, b in pairs for i in rows[a]}
    clear = max((0.8 / min(x, 1 - x) for x in along.values() if labelled), default=0)  # of a circle
    gap, spacing = (max(2.9, clear) if roomy else 1.5), (1.15 if labelled else 0.85)

    dot = look.digraph("network", layout="neato", outputorder="edgesfirst")  # it obeys pins
    dot.node_attr.update(shape="plain")
    top = max(map(len, rows.values())) / 2 * spacing + 0.3
    places: dict[str, complex] = {}
    for k, c in enumerate(kept):
        if c is None:
            _text(dot, f"⋯\n{counted(len(columns) - len(rows), 'more layer')}", k * gap)
            continue
        _text(dot, columns[c].title, complex(k * gap, top))
        for r, i in enumerate(rows[c]):
            place = complex(k * gap, ((len(rows[c]) - 1) / 2 - r) * spacing)
            if i is None:
                _text(dot, f"⋮\n{len(columns[c].names) - len(rows[c]) + 1:,} more", place)
                continue
            places[f"n{c}_{i}"] = place
            dot.node(f"n{c}_{i}", pos=_pinned(place), **_neuron(columns[c], i, digits))
            if labelled and columns[c].neurons:
                bias = markup.rounded(columns[c].neurons[i].b.data, digits)
                _text(dot, f"bias {bias}", place - (_RADIUS + 0.12) * 1j, 10)

    largest = max(filter(isfinite, map(abs, weights.values())), default=0) or 1.0
    for (source, target), weight in weights.items():
        dot.edge(source, target, **_line(weight, largest, 4.5 if labelled else 2.5))
        if labelled and roomy:
            ink, fill = (
                (look.ORANGE_INK, look.ORANGE_TINT)
                if weight < 0
                else (look.BLUE_INK, look.BLUE_TINT)
            )
            place = places[source] + along[source] * (places[target] - places[source])
            label = table(row(markup.rounded(weight, digits), ink, 10, fill))
            dot.node(f"{source}_{target}", label, pos=_pinned(place))

    hidden = sum(len(column.names) for column in columns) - len(places)
    note = f"Folded: {hidden:,} of {hidden + len(places):,} inputs and neurons, with their weights."
    key = "Solid blue weights are positive, dashed orange negative; thicker is larger."
    return Diagram(dot, [note] * bool(hidden), key)


def _columns(model: Module, x: Any) -> list[_Column]:
    layers = layers_of(model)
    if not layers:
        raise TypeError(
            f"draw knows the wiring of an MLP, a Layer and a Neuron, but not of this "
            f"{type(model).__name__}. Draw what it computes instead: ag.draw(model(x))."
        )
    names = ["x" + subscript(i + 1) for i in range(len(layers[0][0].w))]
    signal = [] if x is None else _inputs(x)
    columns = [_Column(counted(len(names), "input"), names, (), [v.data for v in signal])]
    for neurons in layers:
        if x is not None:
            signal = [neuron(signal) for neuron in neurons]
        role = neurons[0].b.role
        title = (
            f"{role.layer if role else 'layer'}\n{len(neurons):,} × {activation_name(neurons[0])}"
        )
        own = [neuron._output_name for neuron in neurons]
        columns.append(_Column(printable(title), own, neurons, [v.data for v in signal]))
    return columns


def _ends(count: int, limit: int) -> list[int | None]:
    """All the indices, or the first and last few with None between."""
    if count <= limit:
        return [*range(count)]
    half = (limit - 1) // 2
    return [*range(half), None, *range(count - half, count)]


def _along(sources: int, targets: int) -> float:
    """How far along the lines between two columns they are evenly apart, to carry their labels."""
    return sources / (sources + 1) if sources <= targets else 1 / (targets + 1)


def _neuron(column: _Column, i: int, digits: int) -> dict[str, str]:
    rows, fill = [row(column.names[i], size=13, bold=True)], look.PAPER
    if column.outputs:
        output = column.outputs[i]
        rows.append(row(markup.rounded(output, digits), size=10))
        strength = min(1.0, abs(output) / max(1.0, *map(abs, column.outputs)))
        fill = f"{0.08 if output < 0 else 0.57} {0.5 * strength:.3f} 1"  # hue, saturation, value
    size = {"shape": "circle", "fixedsize": "shape", "width": str(2 * _RADIUS)}
    return {
        "label": table(*rows, padding=0),
        "style": "filled",
        "fillcolor": fill,
        "color": look.GREY,
        **size,
    }


def _line(weight: float, largest: float, thickest: float) -> dict[str, str]:
    return {
        "color": look.ORANGE if weight < 0 else look.BLUE if weight > 0 else look.GREY,
        "style": "dashed" if weight < 0 else "solid" if weight > 0 else "dotted",
        "penwidth": f"{0.3 + thickest * min(1.0, abs(weight) / largest):.2f}",
        "arrowhead": "none",
    }


def _text(dot: graphviz.Digraph, text: str, place: complex, size: int = 12) -> None:
    dot.node(f"text{len(dot.body)}", table(row(text, look.GREY, size)), pos=_pinned(place))


def _pinned(place: complex) -> str:
    return f"{place.real:.3f},{place.imag:.3f}!"
