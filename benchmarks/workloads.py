"""The functions that are differentiated, in plain scalar Python, which most peers run as well."""

import math
from itertools import pairwise

import numpy as np

import autograd as ag

POINT = [1.5, -0.7]
RATES = [1.1, 0.4, 0.1, 0.4]
START, STEP = (10.0, 5.0), 0.01
OPERATIONS_A_STEP = 58
MARKET = [100.0, 0.03, 0.2]  # spot, rate and volatility
STRIKE, PATHS, DATES = 100.0, 100_000, 32


def tiny(a, b):
    """30 operations, all of which micrograd has."""
    c = a * b + b**3 - 0.5
    d = (a - c) * (a + 2.0) / (b * b + 1.0)
    e = c * d - 3.0 * a + d**2
    f = (e + a * c) / (d * d + 4.0) - b
    return f * f + 0.25 * e - c / a + 1.0


def rk4_step(x, y, rates):
    """One step of Lotka-Volterra."""
    birth, predation, growth, death = rates

    def slopes(x, y):
        return birth * x - predation * x * y, growth * x * y - death * y

    x1, y1 = slopes(x, y)
    x2, y2 = slopes(x + STEP / 2 * x1, y + STEP / 2 * y1)
    x3, y3 = slopes(x + STEP / 2 * x2, y + STEP / 2 * y2)
    x4, y4 = slopes(x + STEP * x3, y + STEP * y3)
    return (
        x + STEP / 6 * (x1 + 2.0 * x2 + 2.0 * x3 + x4),
        y + STEP / 6 * (y1 + 2.0 * y2 + 2.0 * y3 + y4),
    )


def ode(*rates, steps):
    x, y = START
    for _ in range(steps):
        x, y = rk4_step(x, y, rates)
    return x * x + y * y


def asian_call(market, draws, lib=ag):
    """One path's discounted payoff, a year out. `lib` has `exp` and `maximum`."""
    price, rate, volatility = market
    drift = (rate - 0.5 * volatility * volatility) / DATES
    spread = volatility * math.sqrt(1 / DATES)
    total = 0.0
    for draw in draws:
        price = price * lib.exp(drift + spread * draw)
        total = total + price
    return lib.exp(-rate) * lib.maximum(total / DATES - STRIKE, 0.0)


def draws():
    """A row for each path, and the same as a row for each date, which the array peers prefer."""
    by_path = np.random.default_rng(0).standard_normal((PATHS, DATES))
    return by_path, np.ascontiguousarray(by_path.T)


def rosenbrock(x):
    return sum(100.0 * (b - a * a) ** 2 + (1.0 - a) ** 2 for a, b in pairwise(x))
