"""Random programs: eager code, both kinds of compiled code and mpmath must agree."""

import math
import operator
import random

import mpmath
import numpy as np
import pytest

import autograd as ag

mp = mpmath.mp.clone()
mp.dps = 60


class Exact:
    """The library's functions, from their definitions."""

    exp, log, sqrt, sin, cos = map(staticmethod, [mp.exp, mp.log, mp.sqrt, mp.sin, mp.cos])
    tanh, erf, atan = map(staticmethod, [mp.tanh, mp.erf, mp.atan])
    hypot, maximum, minimum = staticmethod(mp.hypot), max, min
    sum, dot = staticmethod(mp.fsum), staticmethod(mp.fdot)
    sigmoid = staticmethod(lambda x: 1 / (1 + mp.exp(-x)))
    softplus = staticmethod(lambda x: mp.log(1 + mp.exp(x)))
    gelu = staticmethod(lambda x: x * mp.ncdf(x))
    silu = staticmethod(lambda x: x / (1 + mp.exp(-x)))
    relu = staticmethod(lambda x: max(x, 0))
    where = staticmethod(lambda condition, a, b: a if condition else b)
    logsumexp = staticmethod(lambda xs: mp.log(mp.fsum(map(mp.exp, xs))))


def countdown(lib, a, b, c):
    while abs(a) > 0.4:
        a, b = a / 3, b + lib.sin(a * c)
    return b


STEPS = [
    lambda lib, a, b, c: a + b,
    lambda lib, a, b, c: a - 0.7 * b,
    lambda lib, a, b, c: lib.tanh(a * b) + c,
    lambda lib, a, b, c: a / (1 + b**2),
    lambda lib, a, b, c: (1 + a * a) ** lib.sin(b),
    lambda lib, a, b, c: (2 + lib.cos(a)) ** -3,
    lambda lib, a, b, c: lib.exp(-abs(a - 0.3)),
    lambda lib, a, b, c: lib.log(1 + a * a) - lib.sqrt(2 + lib.erf(b)),
    lambda lib, a, b, c: lib.sigmoid(a) * lib.softplus(b),
    lambda lib, a, b, c: lib.gelu(a) + lib.silu(b) - lib.relu(c + 0.1),
    lambda lib, a, b, c: lib.hypot(a, 0.5) * lib.atan(b),
    lambda lib, a, b, c: lib.maximum(a, b + 0.11) - lib.minimum(0.23, c),
    lambda lib, a, b, c: lib.where(a > 0.21, b, 2 * c),
    lambda lib, a, b, c: lib.sin(lib.dot([a, b, 0.5], [c, a, b])),
    lambda lib, a, b, c: lib.sum([a, b, c, 1]) / 4,
    lambda lib, a, b, c: lib.logsumexp([a, b, c]),
]
BRANCHES = [
    lambda lib, a, b, c: b * 0.5 if a > 0.17 else lib.cos(c),
    lambda lib, a, b, c: sorted([a, b + 0.13, c - 0.19])[1],
    countdown,
]


def random_program(seed, steps=STEPS + BRANCHES):
    """A function of four numbers. Some repeat their body, since the scheduler looks for loops."""
    generator = random.Random(seed)
    body = [
        (generator.choice(steps), generator.sample(range(-4, 0), 3))
        for _ in range(generator.randint(1, 14))
    ]
    turns = generator.choice([1, 1, 6])

    def program(x, lib=ag):
        made = list(x)
        for turn in range(turns):
            if turn:  # or the loop could turn chaotic, and rounding would decide its result
                made = [each / (2 + each * each) for each in made[-4:]]
            for step, places in body:
                made.append(step(lib, *[made[place] for place in places]))
        return made[-1] + 0.5 * made[-2]

    return program


def flat(result):
    return [result[0], *result[1]]


@pytest.mark.parametrize("seed", range(60))
def test_eager_compiled_and_mpmath_agree(seed):
    program = random_program(seed)
    rows = np.random.default_rng(seed).normal(size=(5, 4))
    eager = ag.value_and_grad(program)
    compiled = ag.jit(eager)
    in_lanes = np.column_stack(ag.jit(ag.vmap(eager))(rows))
    for row, lane in zip(rows.tolist(), in_lanes, strict=True):
        exact = [
            float(mp.diff(lambda *x: program(x, Exact), row, orders))
            for orders in [(0, 0, 0, 0), *np.eye(4, dtype=int).tolist()]
        ]
        compiled(row)  # the first call of a trace returns what the tracing itself found
        for result in flat(eager(row)), flat(compiled(row)), list(lane):
            assert result == pytest.approx(exact, rel=1e-9, abs=1e-11)


@pytest.mark.parametrize("seed", range(100, 115))
def test_second_derivatives_agree(seed):
    program = random_program(seed)
    row = np.random.default_rng(seed).normal(size=4).tolist()
    compiled = ag.jit(ag.hessian(program))
    compiled(row)
    unit = np.eye(4, dtype=int)
    exact = [
        [float(mp.diff(lambda *x: program(x, Exact), row, (a + b).tolist())) for b in unit]
        for a in unit
    ]
    for result in ag.hessian(program)(row), compiled(row):
        assert np.array(result) == pytest.approx(np.array(exact), rel=1e-8, abs=1e-10)


@pytest.mark.parametrize("seed", range(200, 206))
def test_a_program_without_branches_is_traced_once_on_any_processor(seed, vector_width, counted):
    program = counted(random_program(seed, STEPS[:-1]))
    rows = np.random.default_rng(seed).normal(size=(71, 4))
    mapped = ag.vmap(ag.value_and_grad(program))
    result = np.column_stack(ag.jit(mapped)(rows))
    assert program.traces == 1
    assert result == pytest.approx(np.column_stack(mapped(rows)), rel=1e-9, abs=1e-11)


RISKY = [
    ag.exp, ag.log, ag.log1p, ag.sqrt, ag.sin, ag.asin, ag.tan, ag.cosh, ag.tanh, ag.relu, ag.step,
    *[lambda x, n=n: x**n for n in (0, 2, 3, -1, 0.5, 1.5)], abs,
]  # fmt: skip
JOINS = [
    operator.add, operator.mul, operator.truediv, ag.maximum, ag.hypot, ag.atan2,
    lambda a, b: a, lambda a, b: 0 * a + b, lambda a, b: ag.where(a > 0, a, b),
]  # fmt: skip
AWKWARD = [0.0, -0.0, 1.0, -1.0, 0.5, -2.0, 1e-200, 1e200, 800.0, -800.0, math.inf, math.nan]


def outcome(function, *args):
    try:
        return flat(function(*args))
    except (ArithmeticError, ValueError) as error:
        return type(error)


@pytest.mark.parametrize("seed", range(80))
def test_compiled_code_raises_exactly_where_eager_code_does(seed):
    generator = random.Random(seed)
    inner, other, outer = generator.choices(RISKY, k=3)
    join = generator.choice(JOINS)
    eager = ag.value_and_grad(lambda a, b: outer(join(inner(a), other(b))), (0, 1))
    compiled, mapped = ag.jit(eager), ag.jit(ag.vmap(eager))

    def in_lanes(a, b):
        value, slopes = mapped([a], [b])
        return value[0], [slope[0] for slope in slopes]

    for point in [(0.3, 0.4), *[generator.choices(AWKWARD, k=2) for _ in range(25)]]:
        expected = outcome(eager, *point)
        if isinstance(expected, list):
            expected = pytest.approx(expected, rel=1e-10, abs=1e-300, nan_ok=True)
        assert outcome(compiled, *point) == expected, point
        assert outcome(in_lanes, *point) == expected, point


@pytest.mark.parametrize("spelling", ["dot", "sum", "loop"])
def test_matrix_products_are_right_however_they_are_spelled(spelling, vector_width, counted):
    def weighted(w, x):
        if spelling == "dot":
            return ag.dot(w, x)
        terms = [a * b if i % 2 else b * a for i, (a, b) in enumerate(zip(w, x, strict=True))]
        return ag.sum(terms) if spelling == "sum" else sum(terms, x[0] * x[1]) - x[0] * x[1]

    generator = np.random.default_rng(0)
    weights, rows = generator.normal(size=(7, 9)), generator.normal(size=(45, 9))

    @counted
    def layer(weights, x):
        computed = [
            [-each if j % 3 else each for j, each in enumerate(w, i)]
            for i, w in enumerate(-weights)
        ]
        return [ag.tanh(weighted(w, x) + 0.5 + w[0]) for w in computed]

    signed = weights * np.where(np.add.outer(range(7), range(9)) % 3, 1, -1)
    result = ag.jit(ag.vmap(layer, in_axes=(None, 0)))(weights, rows)
    assert (
        pytest.approx(np.tanh(rows @ signed.T + 0.5 + signed[:, 0]), abs=1e-14)
        == np.array(result).T
    )
    assert layer.traces == 1


def test_a_long_program_that_never_repeats_itself(counted):
    generator = random.Random(0)
    body = [(generator.choice(STEPS), generator.sample(range(-4, 0), 3)) for _ in range(1500)]

    @counted
    def program(x):
        made = list(x)
        for step, places in body:
            made.append(ag.tanh(step(ag, *[made[place] for place in places])))
        return ag.sum(made)

    compiled = ag.jit(ag.value_and_grad(program))
    compiled([0.1, 0.2, 0.3, 0.4])
    result = flat(compiled([0.5, -0.6, 0.7, 0.8]))
    assert program.traces == 1
    assert result == pytest.approx(flat(ag.value_and_grad(program)([0.5, -0.6, 0.7, 0.8])), 1e-9)
