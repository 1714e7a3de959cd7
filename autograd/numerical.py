"""`gradcheck`: slopes from the chain rule, beside slopes measured by finite differences."""

from __future__ import annotations

import html
import inspect
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, partial
from itertools import product
from typing import Any, NamedTuple

from autograd import graph
from autograd.derivatives import Argnums, choose_arguments, grad, number_of, numbers_of, places_of
from autograd.differences import ROUGH, Slope, measure
from autograd.trees import Array, Branch, Structure
from autograd.twins import derivatives
from autograd.value import Value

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
    places = places_of(range(len(args)) if argnums is None else argnums)
    numbers, structure, replace = choose_arguments(args, places)
    inputs = [_leaf(number) for number in numbers]
    outputs, shape = numbers_of(_as_graph(lambda: function(*replace(inputs))), "the result")
    if not inputs or not outputs:
        raise ValueError("gradcheck needs a number in and a number out, as in gradcheck(f, 2.0)")

    def evaluate() -> list[float]:
        return [*map(number_of, numbers_of(function(*replace(inputs)), "the result")[0])]

    results = evaluate()
    if not all(map(math.isfinite, [*results, *map(number_of, inputs)])):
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
        nudged = cache(partial(_nudged, evaluate, leaf))  # one call serves every output
        for k, prefix in enumerate(prefixes):
            sides = measure(partial(_one_output, nudged, k), leaf.data, noises[k])
            rows.append(_judge(prefix + (leaf.label or name), leaf.data, analytic[k][i], sides))
    return GradientReport(rows)


def _judge(name: str, at: float, analytic: float, sides: list[Slope]) -> Row:
    best = min(sides, key=lambda side: side.error, default=Slope(math.nan, math.inf))
    if not sides or any(side.error == math.inf for side in sides):
        verdict = "unclear"
    elif not sides[0].matches(sides[-1]):
        verdict = "kink"
    elif not best.matches(Slope(analytic)):
        verdict = "differs"
    else:
        verdict = "agrees" if best.within(ROUGH) or not analytic else "too small to measure"
    return Row(name, at, analytic, *best, verdict, tuple(side.value for side in sides))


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


def _nudged(evaluate: Callable[[], list[float]], leaf: Value, x: float) -> list[float] | None:
    """The results with one leaf moved to x, or None outside the function's domain."""
    original, leaf.data = leaf.data, x
    try:
        return evaluate()
    except (ValueError, ArithmeticError):
        return None
    finally:
        leaf.data = original


def _one_output(nudged: Callable[[float], list[float] | None], k: int, x: float) -> float:
    results = nudged(x)
    return math.nan if results is None else results[k]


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
