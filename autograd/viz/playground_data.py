"""The playground's data: the user's own, or two classes of points within about ±2 of the origin."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from autograd.nn.data import Table, as_examples
from autograd.viz.plane import CLASSES

POINTS, MAX_POINTS = 200, 5000

# A shape takes each point's place along it, from 0 to 1, and its class. It gives x₁ + i·x₂.
Shape = Callable[[Any, Any], Any]


def _xor(along: Any, kind: Any) -> Any:
    return (1 + 1j) * 1j**kind * np.where(along < 0.5, 1, -1)


def _moons(along: Any, kind: Any) -> Any:
    return 1.2 * (np.exp(1j * np.pi * along) - (0.5 + 0.25j)) * (1 - 2 * kind)


def _circles(along: Any, kind: Any) -> Any:
    return np.exp(2j * np.pi * along) * (1.7 - kind)


def _spiral(along: Any, kind: Any) -> Any:
    return (0.2 + 1.7 * along) * np.exp(2.6j * np.pi * along) * (1 - 2 * kind)


SHAPES: dict[str, tuple[Shape, float]] = {  # with the spread of the noise
    "xor": (_xor, 0.33),
    "moons": (_moons, 0.12),
    "circles": (_circles, 0.15),
    "spiral": (_spiral, 0.06),
}


def sample(name: str) -> tuple[Table, Table]:
    """X and y: the same points every time."""
    shape, noise = SHAPES[name]
    kind = np.arange(POINTS) % 2
    points = shape(np.linspace(0, 1, POINTS), kind)
    scatter = np.random.default_rng(0).normal(0, noise, (POINTS, 2))
    return np.column_stack([points.real, points.imag]) + scatter, kind.astype(float)


def own_data(X: Any, y: Any) -> tuple[Table, Table]:
    """A copy of the user's X and y, if the playground can show them."""
    inputs, targets = as_examples(X, y, None)
    if inputs.shape[1] != 2 or targets.shape[1] != 1:
        raise ValueError(
            "the playground draws a plane, so it needs 2 columns in X and 1 in y, "
            f"but got {inputs.shape[1]} and {targets.shape[1]}"
        )
    if len(inputs) > MAX_POINTS:
        raise ValueError(f"X has {len(inputs):,} rows; give a sample of at most {MAX_POINTS:,}")
    if not 2 <= (kinds := len(np.unique(targets))) <= len(CLASSES):
        raise ValueError(f"y must hold 2 to {len(CLASSES)} classes, but has {kinds}")
    return inputs.copy(), targets[:, 0].copy()
