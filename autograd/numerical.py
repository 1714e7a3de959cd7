"""`gradcheck`: slopes from the chain rule, beside slopes measured by finite differences.

No one step size suits every function: a long step bends with the curve or leaves the domain, and
a short one drowns in rounding. So each slope is measured with ever shorter steps, extrapolated to
a step of 0, and given with its uncertainty. Each side is measured alone, which reveals a kink and
still works at the edge of a domain.
"""

from __future__ import annotations

import html
import inspect
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from itertools import product
from typing import Any, NamedTuple

from autograd import graph
from autograd.derivatives import Argnums, choose_arguments, grad, numbers_of
from autograd.trees import Array, Branch, Structure
from autograd.twins import derivatives
from autograd.value import Value, as_number

TOLERANCE = 1e-6  # relative, on top of a measurement's own uncertainty
ROUGH = 1e-3  # a measurement with more relative uncertainty than this confirms little
ROWS_SHOWN = 20

_NOTES = {
    "differs": "The slopes differ. Look for a wrong rule in a primitive, or for .data, .item() or "
    ".detach() cutting the gradient off.",
    "kink": "At a kink the two sides have different slopes, so there is no one slope to check. "
    "Try a point a little way off.",
    "unclear": "Where it is unclear, the measurement did not settle: the function jumps or is "
    "too rough there. Try a point a little way off.",
    "too small to measure": "A slope that is too small to measure is lost in the rounding of the "
    "result. It counts as agreeing.",
}


class Slope(NamedTuple):
    value: float
    error: float

    def matches(self, other: Slope) -> bool:
        slack = self.error + other.error + TOLERANCE * max(abs(self.value), abs(other.value))
        return abs(self.value - other.value) <= slack

    def within(self, share: float) -> bool:
        return self.error < share * abs(self.value)


class Row(NamedTuple):
    """One slope. `sides` has what was measured to the left and right, where that was possible."""

    name: str
    at: float
    analytic: float
    numerical: float
    uncertainty: float
    verdict: str  # "agrees", "too small to measure", "differs", "kink" or "unclear"
    sides: tuple[float, ...]

    @property
    def agrees(self) -> bool:
        return self.verdict in ("agrees", "too small to measure")

    def cells(self) -> list[str]:
        numerical = f"{self.numerical + 0.0:.8g}"
        if self.verdict == "kink":
            numerical = "{:.4g} left, {:.4g} right".format(*[side + 0.0 for side in self.sides])
        numbers = f"{self.at:.8g}", f"{self.analytic + 0.0:.8g}", numerical
        return [self.name, *numbers, f"{self.uncertainty:.1g}", self.verdict]


@dataclass(repr=False)
class GradientReport:
    """True when finite differences agree with every slope."""

    rows: list[Row]

    def __bool__(self) -> bool:
        return all(row.agrees for row in self.rows)

    def _parts(self) -> tuple[str, list[list[str]], list[str]]:
        """The headline, the table and the notes."""
        rows, good = self.rows, sum(row.agrees for row in self.rows)
        headline = f"Finite differences agree with {good:,} of {len(rows):,} slope(s)."
        notes = [_NOTES[kind] for kind in _NOTES if any(row.verdict == kind for row in rows)]
        if len(rows) > ROWS_SHOWN:
            notes.insert(0, f"… and {len(rows) - ROWS_SHOWN:,} more, in .rows.")
            rows = sorted(rows, key=lambda row: row.agrees)[:ROWS_SHOWN]
        headings = ["slope in", "at", "analytic", "numerical", "±", "verdict"]
        return headline, [headings, *[row.cells() for row in rows]], notes

    def __repr__(self) -> str:
        headline, table, notes = self._parts()
        widths = [max(map(len, column)) for column in zip(*table, strict=True)]
        lines = ["  ".join(map(str.ljust, cells, widths)).rstrip() for cells in table]
        return "\n".join([headline, "", *lines, *[""] * bool(notes), *notes])

    def _repr_html_(self) -> str:
        headline, table, notes = self._parts()
        lines = [
            "".join(f"<{tag}>{html.escape(cell)}</{tag}>" for cell in cells)
            for tag, cells in zip(["th"] + ["td"] * ROWS_SHOWN, table, strict=False)
        ]
        body = "".join(f"<tr>{line}</tr>" for line in lines)
        ending = "".join(f"<p>{note}</p>" for note in notes)
        # The classes keep Jupyter from reading a label's $ signs as maths.
        return (
            f'<div class="tex2jax_ignore mathjax_ignore"><p><b>{headline}</b></p>'
            f"<table>{body}</table>{ending}</div>"
        )


def gradcheck(
    function: Callable[..., Any], *args: Any, argnums: Argnums | None = None
) -> GradientReport:
    """Check the slope of each number that a function returns, in each number of its arguments.

    `argnums` picks arguments, by default all. Leaves among them, such as `model.parameters()`, are
    nudged in place and put back, so the function may also reach them through the model.
    """
    if not callable(function):
        raise TypeError(f"gradcheck takes a function, but got {type(function).__name__}")
    if argnums is None:
        argnums = range(len(args))
    places = [argnums] if isinstance(argnums, int) else list(argnums)
    numbers, structure, replace = choose_arguments(args, places)
    inputs = [_leaf(number) for number in numbers]
    outputs, shape = numbers_of(_as_graph(lambda: function(*replace(inputs))), "the result")
    if not inputs or not outputs:
        raise ValueError("gradcheck needs a number in and a number out, as in gradcheck(f, 2.0)")

    def evaluate() -> list[float]:
        return [*map(_number, numbers_of(function(*replace(inputs)), "the result")[0])]

    results = evaluate()
    if not all(map(math.isfinite, [*results, *map(_number, inputs)])):
        raise ValueError("gradcheck needs finite arguments and a finite result")
    if results != evaluate():
        raise ValueError(
            "gradcheck needs the same result from the same arguments, but two calls differed. "
            "Make any random draws outside the function."
        )

    assert isinstance(structure, Branch)
    names = _argument_names(function, len(args))
    names = [
        path
        for place, part in zip(places, structure.children, strict=True)
        for path in _paths(names[place], part)
    ]
    prefixes = [""] if shape is None else [f"{path} in " for path in _paths("result", shape)]
    analytic, noises = derivatives(outputs, inputs), [*map(_rounding, outputs)]
    rows = []
    for i, (name, leaf) in enumerate(zip(names, inputs, strict=True)):
        nudged = _nudged(leaf, evaluate)
        for k, prefix in enumerate(prefixes):
            curve = _Curve(nudged, k, leaf.data, results[k], noises[k])
            rows.append(curve.judge(prefix + (leaf.label or name), analytic[k][i]))
    return GradientReport(rows)


class _Curve(NamedTuple):
    """One output as a function of one input, around the point (x, y)."""

    results: Callable[[float], list[float] | None]
    output: int
    x: float
    y: float
    noise: float  # how far rounding may have moved y

    def judge(self, name: str, analytic: float) -> Row:
        sides = self.measure()
        best = min(sides, key=lambda side: side.error, default=Slope(math.nan, math.inf))
        if not sides or any(side.error == math.inf for side in sides):
            verdict = "unclear"
        elif not sides[0].matches(sides[-1]):
            verdict = "kink"
        elif not best.matches(Slope(analytic, 0.0)):
            verdict = "differs"
        else:
            verdict = "agrees" if best.within(ROUGH) or not analytic else "too small to measure"
        return Row(name, self.x, analytic, *best, verdict, tuple(side.value for side in sides))

    def sides(self, scale: float) -> list[Slope]:
        """The slopes to the left and right, bar a side where the function is not defined."""
        return [side for side in map(self.descend, (-scale, scale)) if side]

    def measure(self) -> list[Slope]:
        near = self.sides(abs(self.x) or 1.0)
        if not 0 < abs(self.x) < 1 or (near and all(side.within(TOLERANCE) for side in near)):
            return near
        # A tiny x need not mean a tiny scale: exp(x) does not stir for steps of 1e-20.
        far = self.sides(1.0)
        if len(far) != len(near):
            return near or far
        if far and far[0].matches(far[-1]) and all(side.within(TOLERANCE) for side in far):
            return [_better(a, b) if b.within(ROUGH) else a for a, b in zip(far, near, strict=True)]
        return [*map(_better, far, near)]

    def descend(self, scale: float) -> Slope | None:
        """The best that ever shorter steps can tell. Its error is infinite if they never settle."""
        best, size, settled = None, 0.0, False
        for slope, rounding in self.extrapolations(scale):
            size = max(size, abs(slope.value)) if best else abs(slope.value) + slope.error
            if best and best.within(10 * TOLERANCE) and slope.error > best.error:
                break
            if (best := _better(best, slope) if best else slope) is slope:
                settled = slope.error <= max(ROUGH * size, 10 * rounding)
            if best.within(TOLERANCE / 100) or (settled and rounding >= 1e6 * best.error):
                break
        return best if settled or best is None else Slope(best.value, math.inf)

    def extrapolations(self, scale: float) -> Iterator[tuple[Slope, float]]:
        """Estimates of the slope, each with the part of its error that is rounding."""
        steps: list[float] = []
        earlier: list[float] = []
        for rung in range(60):
            x = self.x + scale / 50 / math.pi**rung  # no round ratio, for a period to fall in with
            if abs(step := x - self.x) < 4 * math.ulp(self.x):
                return
            results = self.results(x)
            if results is None or not math.isfinite(y := results[self.output]):
                steps, earlier = [], []
                continue
            # Neville's scheme: each entry cancels one more power of the step.
            row = [(y - self.y) / step]
            for longer, estimate in zip(steps[::-1], earlier[:3], strict=False):
                row.append(row[-1] + (row[-1] - estimate) * (step / (longer - step)))
            if len(earlier) == 4 and math.isfinite(row[-1]):
                rounding = 4 * (self.noise + math.ulp(y) * (y != 0)) / abs(step)
                bend = 4 * max(abs(row[-1] - row[-2]), abs(row[-1] - earlier[-1]))
                yield Slope(row[-1], bend + rounding), rounding
            steps, earlier = [*steps, step], row


def _better(far: Slope, near: Slope) -> Slope:
    """The surer of two estimates; but if they clash, the one from shorter steps."""
    return far if far.error < near.error and far.matches(near) else near


def _rounding(output: Any) -> float:
    """How far rounding may move an output: each node's last digit, times its effect on it."""
    if not isinstance(output, Value):
        return 0.0
    effects, moves = {output: 1.0}, [output.data]
    for node in reversed(graph.topological_order(output)):
        if node.op is not None:
            effect, slopes = effects[node], graph.local_slopes(node)
            moves.append(effect * node.data)
            for operand, number, slope in zip(node.operands, node.numbers, slopes, strict=True):
                if operand is not None:
                    effects[operand] = effects.get(operand, 0.0) + effect * slope
                if len(slopes) > 2:  # a long sum rounds each of its terms
                    moves.append(effect * slope * number)
    return math.hypot(*[math.ulp(1.0) * move for move in moves if math.isfinite(move)])


def _nudged(
    leaf: Value, evaluate: Callable[[], list[float]]
) -> Callable[[float], list[float] | None]:
    """The results as a function of one leaf, with None outside the domain."""

    @cache
    def results(x: float) -> list[float] | None:
        original, leaf.data = leaf.data, x
        try:
            return evaluate()
        except (ValueError, ArithmeticError):
            return None
        finally:
            leaf.data = original

    return results


def _as_graph(call: Callable[[], Any]) -> Any:
    """Make a call as if within a derivative, where any `grad` inside it returns `Value`s."""
    results = []

    def run(unused: Value) -> float:
        results.append(call())
        return 0.0

    grad(run)(0.0)
    return results[0]


def _leaf(number: Any) -> Value:
    if isinstance(number, Value):
        return number if number.op is None else number.detach()
    return Value(number)


def _number(number: Any) -> float:
    return number.data if isinstance(number, Value) else as_number(number)


def _argument_names(function: Callable[..., Any], count: int) -> list[str]:
    try:
        parameters = list(inspect.signature(function).parameters.values())
    except ValueError:  # a built-in function may not say
        parameters = []
    names = [p.name for p in parameters if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)]
    return [names[i] if i < len(names) else f"args[{i}]" for i in range(count)]


def _paths(name: str, structure: Structure) -> Iterator[str]:
    """A name for each number, such as p['w'][0], in the order that `flatten` gives them."""
    if isinstance(structure, Branch):
        keys = structure.keys or range(len(structure.children))
        for key, child in zip(keys, structure.children, strict=True):
            yield from _paths(f"{name}[{key!r}]", child)
    elif isinstance(structure, Array) and structure.shape:
        yield from (f"{name}{list(index)}" for index in product(*map(range, structure.shape)))
    else:
        yield name
