"""`jit` never changes a pure function's answer."""

import copy
import enum
import math
import pickle
import random
from collections import namedtuple
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

import autograd as ag
from autograd import Value, nn
from autograd.compiler.catalogue import MAX_TRACES

Point = namedtuple("Point", "x y")


def cube(x):
    return x**3


@ag.jit
def decorated(x):
    """Twice x."""
    return 2 * x


def test_a_function_is_traced_once(counted):
    function = counted(lambda a, b: a * b + ag.sin(a))
    compiled = ag.jit(ag.value_and_grad(function, (0, 1)))
    for a in 0.5, 2.0, -3.0:
        assert compiled(a, 4.0) == (a * 4 + math.sin(a), (4 + math.cos(a), a))
    assert function.traces == 1


def test_each_way_through_an_if_is_traced_once(counted):
    function = counted(lambda x: x * x if x > 0 else -3 * x)
    compiled = ag.jit(ag.grad(function))
    assert [compiled(x) for x in (2.0, -1.0, 5.0, -7.0, 0.0)] == [4, -3, 10, -3, -3]
    assert function.traces == 2


def test_past_the_limit_on_traces_it_runs_eagerly(counted):
    @counted
    def halvings(x):
        while x > 1:
            x = x / 2
        return x

    compiled = ag.jit(halvings)
    points = [1.5 * 2.0**n for n in range(MAX_TRACES + 5)]
    assert [compiled(x) for x in points + points] == [0.75] * 2 * len(points)
    assert halvings.runs == 2 * MAX_TRACES + 2 * 5


PYTHON = {
    "max": lambda x, y: max(x, y, 0.5) * min(x, y),
    "sorted": lambda x, y: sorted([x, y, 0.0]),
    "and": lambda x, y: (x > 0 and y) or -x,
    "chained": lambda x, y: x if -1 < x <= y else y,
    "equal": lambda x, y: 1.0 if x == y else x - y,
    "modulo": lambda x, y: [x % 0.7, y // 0.3, 5 % (y * y + 1), divmod(x, 2)],
    "round": lambda x, y: [round(x), round(y, 1), math.floor(x), math.ceil(y), int(x)],
    "index": lambda x, y: [x, y, 7.0][int(abs(x)) % 3],
    "count": lambda x, y: (x > 0) + (y > 0),
    "flags": lambda x, y: [(x > 0) & (y > 0), (x > 0) | (y > 0), not x, x != y],
    "lookup": lambda x, y: {2.0: y}.get(x, x),
    "text": lambda x, y: len(f"{x:.1f}") * y,
    "numpy": lambda x, y: (np.array([1.0, 2.0]) * x + np.exp(y) * np.float64(2)).tolist(),
    "nothing": lambda x, y: [None, "done", []],
    "constant": lambda x, y: 3,
}


@pytest.mark.parametrize("name", PYTHON)
def test_ordinary_python_keeps_its_meaning(name):
    function = PYTHON[name]
    compiled = ag.jit(function)
    points = [(x, y) for x in (-12.5, -0.5, 0.0, 2.0, 2.5) for y in (-1.25, 0.0, 2.0)]
    for point in points + points:
        result, expected = compiled(*point), function(*point)
        assert result == (pytest.approx(expected, rel=1e-15) if name == "numpy" else expected)
        assert type(result) is type(expected)


def test_a_caught_error_is_no_part_of_a_trace():
    def safe_log(x):
        try:
            return ag.log(x)
        except ValueError:
            return -99.0

    for points in [-1.0, 1.0, -2.0], [1.0, -1.0, 1.0]:
        compiled = ag.jit(safe_log)
        assert [compiled(x) for x in points] == [safe_log(x) for x in points]


def test_integers_stay_exact():
    compiled = ag.jit(lambda n, x: [n * n, sum(x for _ in range(n % 5))])
    for n in 3, 4, 3, 2**40 + 1, 2**70 + 1:
        assert compiled(n, 0.5) == [n * n, n % 5 * 0.5]
    assert type(compiled(3, 0.5)[0]) is int
    remainder = ag.jit(lambda n: n * n % 7)
    assert [remainder(n) for n in (3, 2**40 + 1)] == [2, (2**40 + 1) ** 2 % 7]


def test_containers_come_back_in_their_own_shape(counted):
    @counted
    def energy(state, *, scale):
        return scale * (state["p"].x * state["p"].y + (state["m"] ** 2).sum())

    compiled = ag.jit(ag.grad(energy))
    for scale in 1.0, 3.0:
        matrix = np.arange(6.0).reshape(2, 3) * scale
        gradient = compiled({"p": Point(2.0, 5.0), "m": matrix}, scale=scale)
        assert gradient["p"] == Point(5 * scale, 2 * scale) and type(gradient["p"]) is Point
        assert gradient["m"].tolist() == (2 * scale * matrix).tolist()
    assert energy.traces == 1


def test_a_new_shape_is_traced_again(counted):
    function = counted(lambda xs: ag.sum(x * x for x in xs))
    compiled = ag.jit(ag.grad(function))
    assert compiled([1.0, 2.0]) == [2, 4]
    assert compiled([1.0, 2.0, 3.0]) == [2, 4, 6]
    assert compiled((4.0, 5.0)) == (8, 10)
    assert compiled([6.0, 7.0]) == [12, 14]
    assert function.traces == 3


def test_the_first_call_returns_the_same_type_as_the_rest():
    compiled = ag.jit(lambda x: (x * x).sum())
    assert [type(compiled(np.ones(2))) for _ in range(2)] == [float, float]


def test_results_are_not_shared_between_calls():
    compiled = ag.jit(lambda x: 2 * x)
    first, second, third = (compiled(np.full(3, x)) for x in (1.0, 2.0, 3.0))
    assert (first[0], second[0], third[0]) == (2, 4, 6)


def test_captured_values_are_read_at_each_call(counted):
    model = nn.MLP(2, [3, 1], activation="tanh", seed=0)
    function = counted(model)
    compiled = ag.jit(ag.value_and_grad(function))
    for _ in range(3):
        assert compiled([0.5, 1.0]) == ag.value_and_grad(model)([0.5, 1.0])
        for parameter in model.parameters():
            parameter.data += 0.25
    assert function.traces == 1


def test_a_captured_value_is_read_through_data_and_in_a_branch():
    gain = Value(2.0)
    compiled = ag.jit(lambda x: x * gain.data if gain > 0 else x)
    assert compiled(3.0) == 6
    gain.data = 5.0
    assert compiled(3.0) == 15
    gain.data = -1.0
    assert compiled(3.0) == 3


def test_a_gradient_in_captured_weights():
    w = Value(3.0)
    compiled = ag.jit(lambda x: ag.gradients((w * x) ** 2, [w]))
    assert compiled(2.0) == [24]
    w.data = 1.0
    assert compiled(2.0) == [8] and w.grad == 0


def test_changing_a_captured_value_is_refused():
    w = Value(3.0)
    with pytest.raises(RuntimeError, match=r"ag\.grad"):
        ag.jit(lambda x: (w * x).backward())(2.0)
    assert (w.data, w.grad) == (3, 0)


def test_jit_nests_inside_grad_and_inside_itself():
    assert ag.grad(ag.jit(cube))(2.0) == 12
    assert ag.jit(ag.grad(ag.jit(ag.grad(cube))))(2.0) == 12
    x = Value(2.0)
    ag.jit(cube)(x).backward()
    assert x.grad == 12


def test_a_warm_function_still_passes_gradients_to_what_it_captures():
    def outer(w):
        return ag.jit(lambda x: w * x)(2.0) ** 2

    assert ag.grad(outer)(3.0) == 24


@pytest.mark.parametrize("draw", [random.random, np.random.normal])
def test_random_draws_are_refused(draw):
    with pytest.raises(RuntimeError, match="pass them as an argument"):
        ag.jit(lambda x: x + draw())(1.0)


@pytest.mark.parametrize(
    ("function", "bad", "error", "words"),
    [
        (ag.grad(ag.log), -1.0, ValueError, r"log\(u\) needs a positive number, but u = -1.0"),
        (ag.grad(ag.sqrt), 0.0, FloatingPointError, "sqrt"),
        (lambda x: ag.tanh(1 / x), 0.0, ZeroDivisionError, "division"),
        (lambda x: ag.sigmoid(ag.exp(x)), 1000.0, OverflowError, "exp"),
    ],
)
def test_errors_are_those_of_eager_code_also_where_the_result_is_unused(
    function, bad, error, words
):
    compiled, mapped = ag.jit(function), ag.jit(ag.vmap(function))
    assert compiled(2.0) == function(2.0)
    with pytest.raises(error, match=words):
        compiled(bad)
    with pytest.raises(error, match=f"row 37: .*{words}"):
        mapped([2.0] * 37 + [bad, 2.0, bad])


def test_a_traced_number_that_escapes_says_so():
    kept = []
    ag.jit(lambda x: kept.append(x) or x)(1.0)
    for use in (lambda x: x + 1), bool, float, ag.jit(lambda y: y * kept[0]), Value:
        with pytest.raises(TypeError, match="escaped its trace"):
            use(kept[0]) * 2.0


def test_math_on_a_traced_number_names_the_way_out():
    with pytest.raises(TypeError, match=r"ag\.exp"):
        ag.jit(lambda x: math.exp(x))(1.0)


@pytest.mark.parametrize(
    "argument", [{"a"}, pd.Series([1.0, 2.0]), np.array([True, False]), np.ma.array([1.0])]
)
def test_an_argument_that_symbols_cannot_stand_for_is_refused(argument):
    with pytest.raises(TypeError, match=f"cannot take this {type(argument).__name__}"):
        ag.jit(lambda x, other: x)(1.0, argument)


def test_grad_does_not_turn_a_series_into_an_array():
    with pytest.raises(TypeError, match=r"NumPy arrays.*Series"):
        ag.grad(lambda series: series.std())(pd.Series([1.0, 2.0, 4.0]))


@pytest.mark.parametrize(
    ("function", "points"),
    [
        (lambda x: ag.maximum(x, 0), [-1.5, 2.5]),
        (lambda x: ag.where(x > 0, 1, x), [1.5, -0.5]),
        (ag.leaky_relu, [2, -3]),
        (lambda n: 2**n, [3, -1, 4]),
        (lambda n: [n**2, n**-1, n / 2, -n, abs(n), ag.sum([n, n])], [3, -4]),
        (ag.value_and_grad(lambda x: ag.maximum(x, 0.5)), [2, 0]),
        (lambda n: ag.atan2(-n, -1.0), [1, 0]),
    ],
)
def test_a_result_is_an_integer_only_where_python_makes_it_one(function, points):
    compiled = ag.jit(function)
    assert repr([*map(compiled, points + points)]) == repr([*map(function, points + points)])


class Kind(enum.IntEnum):
    CALL, PUT = 1, 2


def forgiving_log(x):
    try:
        return math.log(x)
    except Exception:
        return 0.0


@pytest.mark.parametrize(
    "function",
    [
        lambda x, flag, kind: 2 * (x - 1) if isinstance(x, float) and np.isscalar(x) else 0.0,
        lambda x, flag, kind: x - 1 if flag is True and kind is Kind.CALL else 0.0,
        lambda x, flag, kind: x if type(x) is float else -x,
        lambda x, flag, kind: forgiving_log(x),
        lambda x, flag, kind, op=ag.primitive("log", forgiving_log, lambda y, x: 1 / x): op(x),  # noqa: B008
    ],
)
def test_code_that_could_tell_a_symbol_from_a_float_keeps_its_answer(function):
    compiled = ag.jit(function)
    for x in 1.0, 10.0, 3.0:  # at 1, the wrong way gives the right answer
        assert compiled(x, True, Kind.CALL) == function(x, True, Kind.CALL)


def test_a_generator_of_ones_own_is_not_frozen():
    generator = random.Random(0)
    noisy = ag.jit(lambda x: x + generator.random())
    assert len({noisy(1.0) for _ in range(5)}) == 5


def test_another_threads_draws_are_not_the_functions():
    with ThreadPoolExecutor(1) as pool:
        compiled = ag.jit(lambda x: (pool.submit(random.random).result(), 2 * x)[1])
        assert [compiled(1.0), compiled(2.0)] == [2, 4]


def test_changing_an_argument_is_refused_before_it_happens():
    def step(p):
        p -= 0.5
        return p.sum()

    with pytest.raises(RuntimeError, match="changed one of its arguments"):
        ag.jit(step)(point := np.ones(2))
    assert point.tolist() == [1, 1]


def test_what_cannot_be_traced_says_so_and_a_real_error_comes_as_it_is():
    with pytest.raises(TypeError, match=r"cannot be traced.*log10.*ag functions"):
        ag.jit(lambda x: np.log10(x))(2.0)
    with pytest.raises(KeyError, match="3"):
        ag.jit(lambda n: {1: 2.0}[n])(3)


def test_rows_that_spoil_their_traces_are_not_all_traced(counted):
    function = counted(lambda x: 2 * x)
    assert np.isnan(ag.jit(ag.vmap(function))(np.full(500, np.nan))).all()
    assert function.runs == 500 + MAX_TRACES


def test_a_primitive_runs_natively_or_calls_python(counted):
    square = ag.primitive("square", lambda x: x * x, lambda y, x: 2 * x)
    gamma = ag.primitive("log_gamma", math.lgamma, lambda y, x: ag.log(x) - 0.5 / x)
    function = counted(lambda x: square(gamma(x)))
    compiled = ag.jit(ag.value_and_grad(function))
    mapped = ag.jit(ag.vmap(ag.value_and_grad(function)))
    points = [3.0, 4.5, 9.0]
    results, in_lanes = [*map(compiled, points)], np.column_stack(mapped(points))
    assert function.traces == 2
    expected = [(math.lgamma(x) ** 2, 2 * math.lgamma(x) * (math.log(x) - 0.5 / x)) for x in points]
    assert np.array(results) == pytest.approx(np.array(expected))
    assert in_lanes == pytest.approx(np.array(expected))
    with pytest.raises(ValueError, match="log_gamma"):
        compiled(0.0)


def test_rows_may_take_different_branches(counted):
    function = counted(lambda x, limit: x * x if x < limit else ag.sqrt(x))
    rows = np.random.default_rng(0).uniform(-2, 4, 5000)
    result = ag.jit(ag.vmap(function, in_axes=(0, None)))(rows, 1.0)
    assert result.tolist() == [x * x if x < 1 else math.sqrt(x) for x in rows.tolist()]
    assert function.traces == 2


def test_rows_with_more_branches_than_traces_are_still_right():
    def digits(x):
        total = 0.0
        while x >= 1:
            x, total = x / 2, total + x
        return total

    rows = 2.0 ** np.arange(60)
    assert ag.jit(ag.vmap(digits))(rows).tolist() == [digits(x) for x in rows.tolist()]


def test_integer_rows_can_index():
    pick = ag.vmap(lambda table, i: table[i] * 2, in_axes=(None, 0))
    assert ag.jit(pick)([1.0, 2.0, 3.0], np.array([2, 0, 1, 2])).tolist() == [6, 2, 4, 6]


def test_the_program_can_be_printed():
    text = ag.jit(lambda a, b: ag.exp(a * b) + ag.exp(a * b)).program(1.0, 2.0)
    assert text.splitlines() == [
        "def program(x0, x1):",
        "    v0 = multiply(x0, x1)",
        "    v1 = exp(v0)",
        "    v2 = add(v1, v1)",
        "    return v2",
    ]


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda f: pickle.loads(pickle.dumps(f))])
def test_compiled_functions_can_be_copied(clone):
    slope, slopes = ag.jit(ag.grad(cube)), ag.jit(ag.vmap(ag.grad(cube)))
    assert (slope(1.0), slopes([1.0]), decorated(1.0)) == (3, [3], 2)
    assert clone(slope)(2.0) == 12
    assert clone(slopes)([2.0, 3.0]).tolist() == [12, 27]
    assert clone(decorated)(4.0) == 8 and decorated.__doc__ == "Twice x."


def test_jit_decorates_a_method():
    class Spring(nn.Module):
        def __init__(self, stiffness):
            self.stiffness = Value(stiffness)

        @ag.jit
        def energy(self, x):
            return self.stiffness * x * x

    soft, hard = Spring(1.0), Spring(10.0)
    assert [soft.energy(2.0), hard.energy(2.0), soft.energy(3.0)] == [4, 40, 9]
