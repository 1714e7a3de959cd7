"""Why a network will not learn: dead units, saturated units, and gradients of the wrong size.

The gradient measured is δ, the loss's derivative in a layer's weighted sums. That is the signal
that backpropagation hands from layer to layer, so it shows where the signal fades or swells. A
bias enters its sum with slope 1, so δ is simply the gradient of the layer's biases.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from autograd.nn.blueprint import input_width, layers_of
from autograd.nn.data import Table, as_examples
from autograd.nn.losses import Loss
from autograd.nn.modules import MLP, Module, Neuron
from autograd.nn.train import check_targets, choose_loss
from autograd.op import NotANumber
from autograd.twins import derivatives

VANISHING, EXPLODING = 1e-3, 1e2  # a layer's δ, as a multiple of the output layer's
HUGE = 1e4  # a δ that explodes whatever the other layers have
MOST_ROWS = 0.9  # a unit is saturated if it is flat on this share of the rows
MANY_UNITS = 0.25  # a few idle units are normal; this share of a layer is a problem

_OVERFLOWS = FloatingPointError, OverflowError, NotANumber
_RANGES = {"sigmoid": (0.0, 1.0), "tanh": (-1.0, 1.0)}
_MARGIN = 0.01  # this close to an end of its range, a unit has under 4% of its steepest slope
_SAMPLE = 256  # rows, for the gradient
_WORK = 1_000_000  # rows × parameters, for the gradient: about a second
_BLOCK = 4096  # rows whose activations are held at once


class LayerHealth(NamedTuple):
    """`dead` and `saturated` count units; `gradient` is the length of δ, as an RMS over rows."""

    name: str
    activation: str
    units: int
    dead: int
    saturated: int
    gradient: float


class Problem(NamedTuple):
    kind: str  # "dead", "saturated", "blocked", "vanishing" or "exploding"
    layers: list[int]  # places in `Diagnosis.layers`
    words: str


@dataclass(repr=False)
class Diagnosis:
    """Each layer's figures, and what is wrong in plain words. True if nothing is."""

    layers: list[LayerHealth]
    problems: list[Problem]
    rows: int
    sampled: int  # how many of the rows the gradients come from

    def __bool__(self) -> bool:
        return not self.problems

    def table(self) -> list[list[str]]:
        """The figures as text, under a row of headings."""
        rows = [[*map(str, layer[:-1]), f"{layer.gradient:.3g}"] for layer in self.layers]
        return [["layer", "activation", "units", "dead", "saturated", "gradient |δ|"], *rows]

    def findings(self) -> list[str]:
        found = [problem.words for problem in self.problems] or ["No problems found."]
        if self.sampled < self.rows:
            found.append(f"Gradients are from a sample of {self.sampled} of {self.rows:,} rows.")
        return found

    def __repr__(self) -> str:
        table = self.table()
        widths = [max(map(len, column)) for column in zip(*table, strict=True)]
        lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in table]
        return "\n".join([*lines, "", *self.findings()])

    def _repr_html_(self) -> str:
        from autograd.viz.display import diagnosis_html

        return diagnosis_html(self)


def diagnose(model: Module, X: Any, y: Any, *, loss: str | Loss | None = None) -> Diagnosis:
    """Examine a network on this data, layer by layer. `loss` is as for `fit`. Changes nothing."""
    layers = layers_of(model)
    if not layers:
        raise TypeError(
            f"diagnose needs an nn.MLP, Layer or Neuron, but got {type(model).__name__}, whose "
            "layers it cannot tell. If that holds an MLP, diagnose the MLP."
        )
    inputs, targets = as_examples(X, y, input_width(model))
    loss = choose_loss(model, loss)
    check_targets(model, loss, inputs, targets)

    size = min(len(inputs), _SAMPLE, max(8, _WORK // len(model.parameters())))
    sample = np.random.default_rng(0).choice(len(inputs), size, replace=False)
    gradients = _gradient_sizes(model, loss, inputs[sample], targets[sample])
    health = []
    for i, (layer, flat) in enumerate(zip(layers, _flat_shares(model, inputs), strict=True)):
        activation = activation_name(layer[0])
        dead = int((flat == 1).sum()) if activation == "relu" else 0
        saturated = int((flat >= MOST_ROWS).sum()) if activation in _RANGES else 0
        name = layer_name(i, len(layers))
        health.append(LayerHealth(name, activation, len(layer), dead, saturated, gradients[i]))
    return Diagnosis(health, list(_problems(health)), len(inputs), size)


def layer_name(place: int, depth: int) -> str:
    return "output" if place == depth - 1 else f"hidden {place + 1}"


def activation_name(neuron: Neuron) -> str:
    return getattr(neuron.activation, "__name__", None) or str(neuron.activation)


def layer_outputs(model: Module, inputs: Table) -> Iterator[Table]:
    """Each layer's activations, as (rows, units). All NaN from the first layer that overflows."""
    parts = model.layers if isinstance(model, MLP) else [model]
    finite = True
    for part, neurons in zip(parts, layers_of(model), strict=True):
        try:
            if finite:
                inputs = part.predict(inputs).reshape(len(inputs), -1)
                finite = bool(np.isfinite(inputs).all())
        except _OVERFLOWS:
            finite = False
        yield inputs if finite else np.full((len(inputs), len(neurons)), np.nan)


def _flat_shares(model: Module, inputs: Table) -> list[Table]:
    """For each unit, the share of rows on which its activation is flat."""
    layers = layers_of(model)
    counts = [np.zeros(len(layer)) for layer in layers]
    for start in range(0, len(inputs), _BLOCK):
        outputs = layer_outputs(model, inputs[start : start + _BLOCK])
        for layer, count, h in zip(layers, counts, outputs, strict=True):
            if ends := _RANGES.get(activation_name(layer[0])):
                count += (np.minimum(h - ends[0], ends[1] - h) < _MARGIN * np.ptp(ends)).sum(axis=0)
            else:
                count += (h == 0).sum(axis=0)
    return [count / len(inputs) for count in counts]


def _gradient_sizes(model: Module, loss: Loss, inputs: Table, targets: Table) -> list[float]:
    """Row by row, since at a minimum the rows' gradients cancel and their mean says nothing."""
    layers = layers_of(model)
    biases = [neuron.b for layer in layers for neuron in layer]
    deltas, overflow = [], [math.inf] * len(layers)
    *_, outputs = layer_outputs(model, inputs)
    if np.isnan(outputs).any():
        return overflow
    for x, target in zip(inputs.tolist(), targets.tolist(), strict=True):
        try:
            deltas += derivatives([loss(model(x), target if target[1:] else target[0])], biases)
        except _OVERFLOWS:
            return overflow
    by_layer = np.split(np.array(deltas), np.cumsum([len(layer) for layer in layers])[:-1], axis=1)
    return [math.hypot(*delta.flat) / math.sqrt(len(inputs)) for delta in by_layer]


def _problems(layers: list[LayerHealth]) -> Iterator[Problem]:
    hidden, top = layers[:-1], layers[-1].gradient

    def where(places: list[int]) -> str:
        names = [layers[i].name for i in places]
        if len(names) > 2 and places[-1] - places[0] == len(places) - 1:
            return f"{names[0]} to {names[-1]}"
        return ", ".join(names)

    def units(places: list[int], counts: list[int]) -> str:
        return f"{sum(counts[i] for i in places)} of {sum(layers[i].units for i in places)} units"

    dead = [layer.dead for layer in layers]
    if found := [i for i, layer in enumerate(layers) if layer.dead >= MANY_UNITS * layer.units]:
        yield Problem(
            "dead",
            found,
            f"Dead ReLUs in {where(found)}: {units(found, dead)} give 0 for every row, so their "
            "weights get no gradient. Try a lower learning rate, centred inputs, or 'leaky_relu'.",
        )

    # An output that is saturated and right has simply learned, and then its δ is small.
    suspects = layers if top > 0.1 else hidden
    saturated = [layer.saturated for layer in layers]
    if found := [i for i, each in enumerate(suspects) if each.saturated >= MANY_UNITS * each.units]:
        yield Problem(
            "saturated",
            found,
            f"Saturated units in {where(found)}: {units(found, saturated)} sit on a flat end of "
            f"their curve for at least {MOST_ROWS:.0%} of the rows, so they learn very slowly. "
            "If the loss is still high, scale the inputs to about ±1 or use smaller weights.",
        )

    steps = [i for i, layer in enumerate(layers) if layer.activation == "step"]
    if steps or (top and any(layer.gradient == 0 for layer in hidden)):
        found = [i for i, layer in enumerate(layers) if layer.gradient == 0]
        cause = (
            "A step's slope is 0 everywhere: use 'sigmoid', its smooth cousin."
            if steps
            else "Every path back from the loss meets a flat activation or a weight of 0."
        )
        if found:
            words = f"No gradient reaches {where(found)}, so gradient descent cannot learn there."
            yield Problem("blocked", found, f"{words} {cause}")

    if found := [i for i, layer in enumerate(hidden) if 0 < layer.gradient < VANISHING * top]:
        least = min(layers[i].gradient for i in found)
        yield Problem(
            "vanishing",
            found,
            f"Vanishing gradients in {where(found)}: down to {least / top:.2g} times the output "
            "layer's, so learning there is very slow. Try 'relu' with init='he', or fewer layers.",
        )

    limit = min(HUGE, EXPLODING * top)
    if found := [i for i, layer in enumerate(layers) if layer.gradient > limit]:
        most = max(layers[i].gradient for i in found)
        size = "too large for a float" if most == math.inf else f"up to {most:.3g}"
        if most > EXPLODING * top > 0:
            size += f", or {most / top:.3g} times the output layer's"
        yield Problem(
            "exploding",
            found,
            f"Exploding gradients in {where(found)}: {size}, so a step will overshoot. Start from "
            "smaller weights, scale the inputs and targets to about ±1, or lower the rate.",
        )
