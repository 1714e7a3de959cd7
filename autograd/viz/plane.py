"""How the plots and the playground sample and colour the plane, so that the two look alike."""

from __future__ import annotations

import numpy as np
from matplotlib.colors import LinearSegmentedColormap

from autograd.nn.data import Table

# Okabe and Ito's colours, which stay distinct with any common kind of colour blindness. Dashes and
# marker shapes repeat the distinction, for print.
COLOURS = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#d55e00", "#56b4e9", "#777777"]
# As in a network's diagram, blue is high or positive. So class 0 is orange, and class 1 blue.
CLASSES = [COLOURS[1], COLOURS[0], *COLOURS[2:]]
SHADING = LinearSegmentedColormap.from_list("autograd", ["#f2bd57", "#f7f7f7", "#6fb1dc"], 255)


def grid(points: Table, side: int) -> tuple[Table, Table, Table]:
    """Ticks on two axes around the points, and every crossing as a row, from the bottom left."""
    low, high = points.min(axis=0), points.max(axis=0)
    margin = np.where(high > low, (high - low) * (0.25 if len(points) <= 20 else 0.1), 1.0)
    xs, ys = np.linspace(low - margin, high + margin, side).T
    return xs, ys, np.stack(np.meshgrid(xs, ys), axis=-1).reshape(-1, 2)


def shading_range(activation: object, responses: Table) -> tuple[float, float]:
    """The responses that get the two ends of `SHADING`."""
    if activation in ("sigmoid", "step"):
        return 0.0, 1.0
    reach = 1.0 if activation == "tanh" else float(np.abs(responses).max()) or 1.0
    return -reach, reach
