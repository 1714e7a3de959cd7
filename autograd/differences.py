"""A slope measured by finite differences, with its uncertainty.

No one step size suits every function: a long step bends with the curve or leaves the domain, and
a short one drowns in rounding. So we take ever shorter steps and extrapolate to a step of 0. Each
side is measured alone, which reveals a kink and still works at the edge of a domain.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

TOLERANCE = 1e-6  # relative, on top of a measurement's own uncertainty
ROUGH = 1e-3  # a measurement with more relative uncertainty than this confirms little


class Slope(NamedTuple):
    value: float
    error: float = 0.0

    def matches(self, other: Slope) -> bool:
        slack = self.error + other.error + TOLERANCE * max(abs(self.value), abs(other.value))
        return abs(self.value - other.value) <= slack

    def within(self, share: float) -> bool:
        return self.error < share * abs(self.value)


def measure(curve: Callable[[float], float], x: float, noise: float) -> list[Slope]:
    """The slopes to the left and right of x, bar a side where the curve is NaN.

    `noise` is how far rounding may move the curve. A side that never settles has infinite error.
    """
    y, left, right = curve(x), _Side(), _Side()
    step = max(abs(x), 1.0) / 50
    while step > (4 * math.ulp(x) if x else 1e-30):
        for side, near in (left, x - step), (right, x + step):
            height = curve(near)
            side.add(near - x, height - y, noise + math.ulp(height) * (height != 0))
        if left.finished and right.finished and left.best.matches(right.best):
            break
        step /= math.pi  # no round ratio, for a period to fall in with
    return [
        side.best if side.settled else Slope(side.best.value, math.inf)
        for side in (left, right)
        if math.isfinite(side.best.value)
    ]


class _Side:
    """What the steps so far, all in one direction, say about the slope."""

    def __init__(self) -> None:
        self.best = Slope(math.nan, math.inf)
        self.settled = False  # the best estimate means something
        self.finished = False  # and shorter steps would not improve it
        self.size = 0.0  # how steep the curve is nearby, to judge a slope of 0 against
        self.steps: list[float] = []
        self.estimates: list[float] = []

    def add(self, step: float, rise: float, noise: float) -> None:
        # Neville's scheme: each entry cancels one more power of the step.
        earlier, row = self.estimates, [rise / step]
        for longer, estimate in zip(self.steps[::-1], earlier[:3], strict=False):
            row.append(row[-1] + (row[-1] - estimate) * (step / (longer - step)))
        self.steps.append(step)
        self.estimates = row
        if len(earlier) < 4 or not math.isfinite(row[-1] - earlier[-1]):
            return
        rounding = 4 * noise / abs(step)
        bend = 4 * max(abs(row[-1] - row[-2]), abs(row[-1] - earlier[-1]))
        slope, best = Slope(row[-1], bend + rounding), self.best
        self.size = max(self.size or slope.error, abs(slope.value))
        if slope.error <= best.error or not slope.matches(best):  # in a clash, shorter steps win
            self.best = slope
            self.finished = slope.within(TOLERANCE / 100) or bend <= 10 * rounding
            self.settled = self.finished or slope.error <= ROUGH * self.size
        elif best.within(10 * TOLERANCE):
            self.finished = True  # rounding has taken over, though `noise` did not foresee it
