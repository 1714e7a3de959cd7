"""What could go wrong around native code: threads, processes, memory and odd arrays."""

import gc
import math
import multiprocessing
import signal
import subprocess
import sys
import weakref
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

import autograd as ag
from autograd import Value, nn
from autograd.compiler import engine, runtime

fuzz = settings(derandomize=True, deadline=None, max_examples=150, database=None)


def wave(x):
    return ag.sum(ag.tanh(each * (i + 1)) for i, each in enumerate(x))


def test_results_do_not_depend_on_the_number_of_threads(monkeypatch):
    rows = np.random.default_rng(0).normal(size=(200_001, 6))
    compiled = ag.jit(ag.vmap(ag.grad(wave)))
    results = []
    for count in 1, 2, 5:
        monkeypatch.setattr("autograd.compiler.rows.cores", lambda count=count: count)
        results.append(compiled(rows))
    scale = np.arange(1, 7)
    np.testing.assert_allclose(results[0], scale / np.cosh(rows * scale) ** 2, rtol=1e-12)
    assert all(np.array_equal(result, results[0]) for result in results)


@pytest.fixture
def hasty_threads():
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    with ThreadPoolExecutor(4) as pool:
        yield pool
    sys.setswitchinterval(interval)


def test_threads_share_a_compiled_function_while_others_work_eagerly(hasty_threads):
    gain = Value(3.0)
    compiled = ag.jit(ag.grad(lambda x: gain * x[0] * x[1] if x[0] > 0 else x[1] ** 2))
    mapped = ag.jit(ag.vmap(lambda x: gain * x))

    def work(seed):
        for a, b in np.random.default_rng(seed).integers(-9, 9, (100, 2)).astype(float).tolist():
            expected = [3 * b, 3 * a] if a > 0 else [0, 2 * b]
            assert compiled([a, b]) == expected == compiled(np.array([a, b])).tolist()
            assert mapped([a, b]).tolist() == [3 * a, 3 * b]
            x = Value(a)
            (x * x * gain.data).backward()
            assert x.grad == 6 * a
        return seed

    assert list(hasty_threads.map(work, range(8))) == list(range(8))


def train(seed):
    model = nn.MLP(2, [8, 1], activation="tanh", seed=seed)
    X = np.random.default_rng(seed).normal(size=(40, 2))
    nn.fit(model, X, X[:, 0] * X[:, 1], epochs=300, batch_size=8, seed=seed)
    return model


def test_threads_train_models_of_one_shape(hasty_threads):
    together = [model.get_weights() for model in hasty_threads.map(train, range(8))]
    assert together == [train(seed).get_weights() for seed in range(8)]


def test_a_sweep_runs_on_a_process_pool():
    compiled = ag.jit(ag.grad(wave))
    expected = [compiled([0.1]), compiled([0.2])], [train(1).get_weights()]
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        slopes, models = pool.map(compiled, [[0.1], [0.2]]), pool.map(train, [1])
        assert (list(slopes), [model.get_weights() for model in models]) == expected


SWEEP = """
import copy, pickle, joblib, autograd as ag

@ag.jit
def square(x):
    return x * x

print(pickle.loads(pickle.dumps(square))(2.0), copy.deepcopy(square)(3.0))
print(joblib.Parallel(2)(joblib.delayed(square)(x) for x in (4.0, 5.0)))
"""


def test_a_scripts_own_compiled_function_reaches_joblibs_workers():
    pytest.importorskip("joblib", reason="joblib is not installed")
    printed = subprocess.check_output([sys.executable, "-c", SWEEP], text=True)
    assert printed.splitlines() == ["4.0 9.0", "[16.0, 25.0]"]


def test_ctrl_c_does_not_wait_for_more_calls_of_a_primitive():
    calls = []

    def value(x):
        calls.append(result := math.gamma(x))
        if len(calls) == 20:
            signal.raise_signal(signal.SIGINT)
        return result

    with pytest.raises(KeyboardInterrupt):
        ag.jit(ag.vmap(ag.primitive("gamma", value, max)))(np.linspace(1, 2, 50_000))
    assert len(calls) == 20


def test_machine_code_is_freed_and_not_too_soon(monkeypatch):
    monkeypatch.setattr(engine, "_KEPT", 4)
    libraries, original = weakref.WeakSet(), engine.Library.__init__

    def recording(library, functions):
        original(library, functions)
        libraries.add(library)

    monkeypatch.setattr(engine.Library, "__init__", recording)

    def nested(depth):
        def function(x):
            for _ in range(depth):
                x = ag.atan(x) - x / 7
            return x

        return function

    first = ag.jit(nested(1))
    first(0.5)
    for depth in range(2, 40):
        compiled = ag.jit(nested(depth))
        assert compiled(0.5) == compiled(0.5) == nested(depth)(0.5)
    gc.collect()
    assert len(libraries) < 12
    assert first(0.25) == nested(1)(0.25)


def test_calls_leak_no_objects():
    compiled, argument = ag.jit(lambda x: [x[0] * x[1], (x[0],)]), [1.5, 2.5]
    compiled(argument)
    gc.collect()
    before = sys.getallocatedblocks(), sys.getrefcount(argument[0])
    for _ in range(20_000):
        compiled(argument)
    after = sys.getallocatedblocks(), sys.getrefcount(argument[0])
    assert after[0] < before[0] + 1000 and after[1] == before[1]


@st.composite
def odd_arrays(draw, shapes):
    """Any real dtype and byte order, reversed, strided, transposed, broadcast or misaligned."""
    kind = draw(arrays.integer_dtypes() | arrays.floating_dtypes() | arrays.boolean_dtypes())
    shape = draw(shapes)
    array = np.random.default_rng(draw(st.integers(0, 9))).uniform(-4, 4, shape).astype(kind)
    views = [
        lambda a: a,
        np.asfortranarray,
        np.flip,
        lambda a: np.repeat(a, 2, axis=-1)[..., ::2],
        lambda a: np.broadcast_to(a[:1], a.shape),
        lambda a: np.frombuffer(b"x" + a.tobytes(), a.dtype, offset=1).reshape(a.shape),
    ]
    return draw(st.sampled_from(views))(array) if array.size else array


def outcome(function, *args):
    try:
        return np.asarray(function(*args), float)
    except (TypeError, ValueError, IndexError) as error:
        return type(error)


def assert_same(compiled, eager):
    if isinstance(eager, type):
        assert compiled is eager
    else:
        np.testing.assert_allclose(compiled, eager, rtol=1e-12, atol=1e-14, strict=True)


SHAPES = st.tuples(st.integers(0, 70), st.integers(0, 9)) | arrays.array_shapes(max_side=4)
MAPPED = ag.vmap(ag.grad(wave))
COMPILED_ROWS, COMPILED_ONCE = ag.jit(MAPPED), ag.jit(ag.grad(wave))
MODEL = nn.MLP(3, [9, 2], activation="tanh", seed=0)


@fuzz
@given(odd_arrays(SHAPES))
def test_any_array_gives_the_eager_outcome(array):
    assert_same(outcome(COMPILED_ROWS, array), outcome(MAPPED, array))
    row = array.reshape(-1)[:5] if array.dtype != bool else array.sum(keepdims=True).ravel()
    assert_same(outcome(COMPILED_ONCE, row), outcome(ag.grad(wave), row))


@fuzz
@given(odd_arrays(SHAPES | st.tuples(st.integers(1, 70), st.just(3))), st.integers(1, 80))
def test_any_table_trains_and_predicts_as_in_eager_code(X, batch):
    def trained(compile):
        model = nn.MLP(3, [2, 1], activation="tanh", seed=0)
        y = np.arange(len(X)) % 2
        nn.fit(model, X, y, epochs=1, batch_size=batch, seed=0, compile=compile)
        return [parameter.data for parameter in model.parameters()]

    assert_same(outcome(MODEL.predict, X), outcome(lambda: MODEL.predict(X, compile=False)))
    compiled, eager = outcome(trained, None), outcome(trained, False)
    assert compiled is eager if isinstance(eager, type) else compiled == pytest.approx(eager, 1e-6)


ANYTHING = st.recursive(
    st.floats() | st.integers() | st.booleans() | st.none() | st.text(max_size=2),
    lambda children: st.lists(children, max_size=3) | st.tuples(children, children),
    max_leaves=5,
)


def product(pair, scale):
    return pair[0] * pair[1] / scale


WARM = ag.jit(product)


@fuzz
@given(ANYTHING | st.lists(st.floats(), min_size=1, max_size=3), ANYTHING | st.floats())
def test_a_warm_function_checks_whatever_it_is_given(pair, scale):
    def described(function):
        try:
            return repr(function(pair, scale))
        except Exception as error:
            return type(error)

    assert WARM([2.0, 3.0], 4.0) == 1.5
    if isinstance(pair, (list, tuple)) and {*map(type, pair)} & {list, tuple, str}:
        pair = [each for each in pair if type(each) is not int]  # [0] * 10**18 is no fair test
    assert described(WARM) == described(product)


@pytest.mark.parametrize(
    "array", [np.zeros((4, 3)), np.zeros((4, 2), np.float32), np.zeros((4, 4))[:, ::2]]
)
def test_the_last_check_before_native_code(array):
    with pytest.raises(ValueError, match="contiguous float64 array of shape"):
        runtime.address(array, np.float64, 4, 2)
