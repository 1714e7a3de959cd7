"""What the plots share on a set of axes: line styles, legends, dots and shading."""

from __future__ import annotations

from typing import Any

from matplotlib.axes import Axes

from autograd.nn.data import Table
from autograd.viz.plane import COLOURS, SHADING

_DASHES = ["-", "--", "-.", ":"]
MARKERS = "os^Dv"
_SIZE = (4.8, 3.4)


def own_or_new(ax: Axes | None, size: tuple[float, float] = _SIZE) -> Axes:
    if ax is not None:
        return ax
    from matplotlib import pyplot  # here, so that a caller with axes of its own needs no backend

    return pyplot.figure(figsize=size, layout="constrained").add_subplot()


def next_style(ax: Axes, marked: bool = False) -> dict[str, Any]:
    """A look for the next line that the lines already there do not have."""
    used = len({str(line.get_color()) for line in ax.lines})
    place = used if used < len(COLOURS) else len(ax.lines)
    key, choices = ("marker", MARKERS) if marked else ("linestyle", _DASHES)
    return {"color": COLOURS[place % len(COLOURS)], key: choices[place % len(choices)]}


def add_legend(ax: Axes, **options: Any) -> None:
    if ax.get_legend_handles_labels()[0]:
        for text in ax.legend(fontsize="small", **options).get_texts():
            text.set_parse_math(False)  # a $ in a name is a $


def add_dots(ax: Axes, points: Table, size: float, colour: str, **options: Any) -> None:
    xs, ys = points.T
    ax.scatter(xs, ys, size, color=colour, edgecolors="#222222", lw=0.6, zorder=3, **options)


def add_shading(
    ax: Axes, xs: Table, ys: Table, heights: Any, low: float, high: float, **options: Any
) -> Any:
    dx, dy = (xs[1] - xs[0]) / 2, (ys[1] - ys[0]) / 2  # each sample is a pixel's centre
    extent = (xs[0] - dx, xs[-1] + dx, ys[0] - dy, ys[-1] + dy)
    options.setdefault("cmap", SHADING)
    options.update(aspect="auto", interpolation="nearest", origin="lower")
    return ax.imshow(heights, vmin=low, vmax=high, extent=extent, **options)
