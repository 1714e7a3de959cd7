"""The layout of one pass through a network, as a textbook would draw it.

Graphviz places any graph, but it tangles these, and leaves in doubt whose label is whose. Here the
neurons stand in columns, with the next layer's weights above and below them. Each edge runs level
out of its operand, in a lane of its own that carries its label, and only then bends to its user.

Lengths are in points, and a place or a size is a complex number.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from autograd.tutor.layers import is_parameter
from autograd.value import Value
from autograd.viz.folding import Box, Edge, Scene

_ARROW = 7
_MARGIN = 8  # between boxes, and inside a frame
_TITLE = 18  # the height of a frame's title
_LANE = 16
_SPREAD = 0.85  # the part of a box's side that edges meet


class Rectangle(NamedTuple):
    centre: complex
    size: complex

    def at(self, x: float, y: float) -> complex:
        """A point of it: x and y run from −1, at the bottom left, to 1."""
        return self.centre + complex(x * self.size.real, y * self.size.imag) / 2


def columns_of(scene: Scene) -> list[list[Value]]:
    """The boxes from the inputs to the loss; none unless they are one pass through a network."""
    record, depth = scene.record, scene.record.depth
    values = [box for box in scene.boxes if isinstance(box, Value)]
    if len(values) < len(scene.boxes) or not any(v.op and v in record.layers for v in values):
        return []
    links = [link for edge in scene.edges for link in edge.links]
    weights = Counter(link.operand for link in links if is_parameter(link.operand))
    if weights.total() > len(weights) or any(depth[x.operand] != depth[x.node] + 1 for x in links):
        return []
    depths = sorted({depth[value] for value in values}, reverse=True)
    columns = [[value for value in values if depth[value] == each] for each in depths]
    layers = [{record.layers.get(v) for v in column if not is_parameter(v)} for column in columns]
    return columns if all(len(each) == 1 for each in layers) else []


class Columns:
    """Graphviz attributes that pin each box, frame and edge, given the sizes of their labels."""

    def __init__(
        self, scene: Scene, columns: list[list[Value]], sizes: dict[Box, complex], tags: list[float]
    ) -> None:
        self._scene = scene
        self._places: dict[Box, Rectangle] = {}
        self._lanes: dict[Box, float] = {}  # how long they are, behind each box
        self._out: dict[Box, list[Edge]] = {box: [] for box in scene.boxes}
        for edge in scene.edges:
            self._out[edge.source].append(edge)
        room = _LANE / _SPREAD if any(tags) else 0  # for each of a box's lanes
        self._heights = {box: max(sizes[box].imag, room * len(self._out[box])) for box in sizes}
        pitch = max(self._heights.values()) + 2 * _MARGIN

        left = 0.0
        for column, following in zip(columns, [*columns[1:], []], strict=True):
            width = max(sizes[value].real for value in column)
            height = self._stack(column, following, left + width / 2, width, pitch)
            leaving = [i for i, edge in enumerate(scene.edges) if edge.source in column]
            lane = max([0, *[tags[i] for i in leaving]]) + 2
            self._lanes.update(dict.fromkeys(column, lane))
            level = len(leaving) == sum(not is_parameter(value) for value in following)
            left += width + lane + 2 * _ARROW + (10 if level else 24 + height / 14)

    def _stack(
        self, column: list[Value], following: list[Value], x: float, width: float, pitch: float
    ) -> float:
        """Place a column, with the weights of the neurons that follow it. Returns its height."""
        core = [value for value in column if not is_parameter(value)]
        for i, value in enumerate(core):
            centre = complex(x, ((len(core) - 1) / 2 - i) * pitch)
            self._places[value] = Rectangle(centre, complex(width, self._heights[value]))
        sources = [edge.source for neuron in following for edge in self._scene.into[neuron]]
        weights = [box for box in sources if isinstance(box, Value) and is_parameter(box)]
        half = (len(weights) + 1) // 2
        reach = len(core) * pitch / 2
        for part, way, y in (weights[:half][::-1], 1, reach + _TITLE), (weights[half:], -1, reach):
            for weight in part:
                size = complex(width, self._heights[weight])
                self._places[weight] = Rectangle(
                    complex(x, way * (y + _MARGIN + size.imag / 2)), size
                )
                y += _MARGIN + size.imag
        heights = [self._places[value].centre.imag for value in column]
        return max(heights) - min(heights)

    def box(self, box: Box) -> dict[str, str]:
        centre, size = self._places[box]
        return {
            "pos": _at(centre),
            "width": f"{size.real / 72:.3f}",
            "height": f"{size.imag / 72:.3f}",
        }

    def frame(self, boxes: Sequence[Box]) -> dict[str, str]:
        corners = [self._places[box].at(x, x) for box in boxes for x in (-1, 1)]
        xs, ys = [corner.real for corner in corners], [corner.imag for corner in corners]
        low = complex(min(xs) - _MARGIN, min(ys) - _MARGIN)
        high = complex(max(xs) + _MARGIN, max(ys) + _MARGIN + _TITLE)
        title = complex((low + high).real / 2, high.imag - _TITLE * 0.75)
        return {"bb": f"{_at(low)},{_at(high)}", "lp": _at(title)}

    def edge(self, edge: Edge, onward: bool, back: bool) -> dict[str, str]:
        """With an arrow for each way that it runs. One that only runs back starts at the user."""
        source, target = self._places[edge.source], self._places[edge.target]
        leaving = self._out[edge.source]
        start = source.at(1, self._offset(edge, leaving, [each.target for each in leaving]))
        arriving = self._scene.into[edge.target]
        end = target.at(-1, self._offset(edge, arriving, [each.source for each in arriving]))

        lane = self._lanes[edge.source]
        leave = start + _ARROW + 4 + lane
        first, last = start + _ARROW * back, end - _ARROW * onward
        bend = (last.real - leave.real) * 0.4
        points = [first, first + 1, leave - 1, leave, leave + bend, last - bend, last]
        if not onward:
            start, end, points = end, start, points[::-1]
        arrows = [f"s,{_at(start)}"] * (onward and back) + [f"e,{_at(end)}"]
        return {"pos": " ".join([*arrows, *map(_at, points)]), "lp": _at(leave - lane / 2)}

    def _offset(self, edge: Edge, edges: list[Edge], far_ends: list[Box]) -> float:
        """From −1 to 1: where an edge lies among a box's others, so that they do not cross."""
        order = sorted(range(len(edges)), key=lambda i: self._places[far_ends[i]].centre.imag)
        return _SPREAD * ((2 * order.index(edges.index(edge)) + 1) / len(edges) - 1)


def _at(place: complex) -> str:
    return f"{place.real:.1f},{place.imag:.1f}"
