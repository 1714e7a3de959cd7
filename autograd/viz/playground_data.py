"""The playground's data sets: two classes of points in the plane, within about ±2 of the origin."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from autograd.nn.data import Table

POINTS = 200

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
