import copy
import json
import pickle
import random
import signal
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest

import autograd as ag
from autograd import Value, nn
from autograd.nn import stepping

XOR = json.loads((Path(__file__).parents[1] / "data/worked_examples.json").read_text("utf-8"))
XOR = XOR["xor_run"]
XOR_X, XOR_Y = XOR["setup"]["x"], XOR["setup"]["target"]

both = pytest.mark.parametrize("compile", [None, False], ids=["compiled", "eager"])


def weights_of(model):
    return [parameter.data for parameter in model.parameters()]


def points(rows=37, width=3, seed=0):
    X = np.random.default_rng(seed).normal(size=(rows, width))
    return X, np.sin(X.sum(axis=1))


@both
def test_the_published_xor_run(compile):
    model = nn.MLP(2, [2, 1], activation="sigmoid", output="sigmoid", seed=42)
    optimizer = nn.SGD(model.parameters(), lr=2.0)
    options = {"epochs": 2000, "batch_size": 1, "shuffle": False, "compile": compile}
    history = nn.fit(model, XOR_X, XOR_Y, optimizer=optimizer, **options)
    for epoch, loss in XOR["reference"]["epoch_loss"].items():
        assert history.loss[int(epoch[1:]) - 1] == pytest.approx(loss, rel=1e-7)
    predictions = model.predict(XOR_X, compile=compile)
    assert predictions == pytest.approx(XOR["reference"]["predictions"], rel=1e-7)


def test_digits_reach_95_percent_on_held_out_rows():
    datasets = pytest.importorskip("sklearn.datasets", reason="scikit-learn is not installed")
    X, y = datasets.load_digits(return_X_y=True)
    train, test = np.split(np.random.default_rng(0).permutation(len(X)), [1400])
    model = nn.MLP(64, [32, 10], seed=0)
    nn.fit(model, X[train] / 16, y[train], loss="cross_entropy", batch_size=32, seed=0)
    assert (model.predict(X[test] / 16).argmax(axis=1) == y[test]).mean() >= 0.95


def test_a_batch_step_matches_the_closed_form():
    X, y = points()
    model = nn.MLP(3, [1], seed=0)
    start, design = np.array(weights_of(model)), np.column_stack([X, np.ones(len(X))])
    history = nn.fit(model, X, y, optimizer=nn.SGD(model.parameters(), 0.1), epochs=1)
    error = design @ start - y
    assert history.loss == pytest.approx([np.mean(error**2)], rel=1e-14)
    assert weights_of(model) == pytest.approx(start - 0.1 * 2 * design.T @ error / len(X), 1e-13)


@both
def test_a_hand_written_loop_gives_the_same_weights(compile):
    X, y = points(10)
    by_hand, by_fit = (nn.MLP(3, [4, 1], seed=0) for _ in range(2))
    optimizer = nn.Adam(by_hand.parameters())
    for _ in range(5):
        optimizer.zero_grad()
        ag.mean(nn.mse(by_hand(x), t) for x, t in zip(X, y, strict=True)).backward()
        optimizer.step()
    nn.fit(by_fit, X, y, epochs=5, compile=compile)
    assert weights_of(by_fit) == pytest.approx(weights_of(by_hand), rel=1e-10)


@both
@pytest.mark.parametrize("batch_size", [1, 8])
def test_two_calls_equal_one_even_across_a_pickle(compile, batch_size):
    X, y = points()
    options = {"batch_size": batch_size, "shuffle": False, "compile": compile}
    whole, halves = (nn.MLP(3, [5, 1], seed=0) for _ in range(2))
    losses = nn.fit(whole, X, y, optimizer=nn.Adam(whole.parameters()), epochs=6, **options).loss
    optimizer = nn.Adam(halves.parameters())
    first = nn.fit(halves, X, y, optimizer=optimizer, epochs=2, **options).loss
    halves, optimizer = copy.deepcopy(pickle.loads(pickle.dumps((halves, optimizer))))
    second = nn.fit(halves, X, y, optimizer=optimizer, epochs=4, **options).loss
    assert (first + second, weights_of(halves)) == (losses, weights_of(whole))


def test_the_seed_decides_the_shuffle():
    def trained(seed):
        model = nn.MLP(3, [2, 1], seed=0)
        nn.fit(model, *points(), epochs=3, batch_size=4, seed=seed)
        return weights_of(model)

    assert trained(1) == trained(1) != trained(2)


class Dropout(nn.MLP):
    def __call__(self, x):
        return super().__call__([each * (random.random() < 0.5) for each in x])


def test_a_users_code_runs_eagerly_unless_it_is_vouched_for():
    random.seed(0)
    model = Dropout(3, [1], seed=0)
    assert len(set(model.predict([[1.0, 2.0, 4.0]] * 50))) > 2
    frozen = nn.SGD(model.parameters(), lr=0.0)
    assert len(set(nn.fit(model, *points(), optimizer=frozen, epochs=5).loss)) == 5
    with pytest.raises(RuntimeError, match="random numbers"):
        nn.fit(model, *points(), compile=True)


class Line(nn.Module):
    __slots__ = ("slope",)

    def __init__(self, how):
        self.slope, self.how = Value(1.0), how

    def __call__(self, x):
        return self.how(self.slope, x[0])


@pytest.mark.parametrize("compile", [None, True])
@pytest.mark.parametrize(
    "how",
    [
        lambda w, x: ag.jit(lambda x: w * x)(x),
        lambda w, x: ag.grad(lambda x: w * x * x / 2)(x),
    ],
    ids=["jit", "grad"],
)
def test_gradients_pass_through_jit_and_grad_inside_a_model(compile, how):
    model = Line(how)
    optimizer = nn.SGD(model.parameters(), 0.2)
    nn.fit(model, [1, 2], [3, 6], optimizer=optimizer, epochs=3, compile=compile)
    assert model.slope.data == pytest.approx(3)


def test_a_model_that_cuts_off_its_own_gradient_is_refused():
    with pytest.raises(ValueError, match="would train nothing"):
        nn.fit(Line(lambda w, x: w.data * x), [1, 2], [3, 6])
    with pytest.raises(TypeError, match=r"Call model\(x\)"):
        ag.grad(lambda x: nn.MLP(1, [1]).predict([[x]])[0])(1.0)


@pytest.mark.parametrize("compile", [None, True])
@pytest.mark.parametrize("outcome", [lambda w: w, lambda w: (w, 0.0)])
def test_an_update_rule_must_return_what_it_declares(compile, outcome):
    class Forgetful(nn.Optimizer):
        def update(self, step, weight, grad, *state):
            return outcome(weight - grad)

    model = nn.MLP(1, [1])
    with pytest.raises(TypeError, match="memory"):
        nn.fit(model, [1, 2], [3, 6], optimizer=Forgetful(model.parameters(), 1), compile=compile)


@both
@pytest.mark.parametrize(
    ("loss", "outputs", "rate"), [("mse", 1, 10.0), ("cross_entropy", 3, 1e6), ("hinge", 1, 1e150)]
)
@pytest.mark.parametrize("batch_size", [1, None])
def test_divergence_names_the_epoch_and_leaves_finite_weights(
    compile, loss, outputs, rate, batch_size
):
    model = nn.MLP(2, [4, 4, outputs], activation="linear", seed=0)
    y = [-1, 1, 1, -1] if loss == "hinge" else [0, 1, 2, 0]
    options = {"loss": loss, "batch_size": batch_size, "compile": compile, "seed": 0}
    with pytest.raises(FloatingPointError, match=r"diverged in epoch \d+.*rate below"):
        nn.fit(model, XOR_X, y, optimizer=nn.SGD(model.parameters(), rate), **options)
    assert np.isfinite(weights_of(model)).all()


@pytest.mark.skipif(sys.platform == "win32", reason="it needs POSIX signals")
@pytest.mark.parametrize("batch_size", [1, 64])
def test_ctrl_c_leaves_the_weights_of_a_whole_step(batch_size, monkeypatch):
    X, y = points(64)
    model, again = (nn.MLP(3, [4, 1], activation="tanh", seed=0) for _ in range(2))
    optimizer = nn.SGD(model.parameters(), 1e-4, momentum=0.9)
    options = {"batch_size": batch_size, "shuffle": False, "progress": False}
    interrupt = threading.Timer(0.05, signal.raise_signal, [signal.SIGINT])
    run = stepping.Stepper.run
    monkeypatch.setattr(stepping.Stepper, "run", lambda *args: interrupt.start() or run(*args))
    with pytest.raises(KeyboardInterrupt):
        nn.fit(model, X, y, optimizer=optimizer, epochs=10**8, **options)
    monkeypatch.undo()

    epochs, rows = divmod(optimizer.steps * batch_size, len(X))
    repeat = nn.SGD(again.parameters(), 1e-4, momentum=0.9)
    nn.fit(again, X, y, optimizer=repeat, epochs=epochs, **options)
    if rows:
        nn.fit(again, X[:rows], y[:rows], optimizer=repeat, epochs=1, **options)
    assert optimizer.steps > 0
    assert (weights_of(model), optimizer.state) == (weights_of(again), repeat.state)


@both
@pytest.mark.parametrize(
    ("changes", "error", "words"),
    [
        ({"X": [[0, 0, 0]] * 4}, ValueError, "takes 2 input.*has 3"),
        ({"X": [[0, 0], [1], [1, 0], [1, 1]]}, ValueError, "ragged"),
        ({"X": [], "y": []}, ValueError, "empty"),
        ({"X": [[0, 0], [0, 1], [1, 0], [1, np.nan]]}, ValueError, "row 3, column 1"),
        ({"y": [0, 1, 1]}, ValueError, "4 row.*has 3"),
        ({"y": [0, 1, 1, 2]}, ValueError, "row 3: bce needs targets from 0 to 1"),
        ({"loss": "hinge"}, ValueError, "row 0: hinge needs targets of -1 or 1"),
        ({"loss": "cross_entropy"}, ValueError, "use bce"),
        ({"loss": "l2"}, ValueError, "mse.*hinge"),
        ({"loss": lambda y, t: y.data}, ValueError, r"does \.data"),
        ({"seed": -1}, ValueError, "seed"),
        ({"epochs": -1}, ValueError, "epochs"),
        ({"batch_size": 0}, ValueError, "batch_size"),
        ({"optimizer": "adam"}, TypeError, "nn.Adam"),
        ({"optimizer": nn.SGD([Value(1.0)])}, ValueError, "another model"),
    ],
)
def test_bad_input_is_refused_before_any_weight_changes(compile, changes, error, words):
    model = nn.MLP(2, [2, 1], output="sigmoid", seed=0)
    before = weights_of(model)
    arguments = {"X": XOR_X, "y": XOR_Y, "batch_size": 1, "compile": compile} | changes
    with pytest.raises(error, match=words):
        nn.fit(model, **arguments)
    assert weights_of(model) == before


def test_the_bar_is_on_stderr_only_outside_jupyter(capsys, monkeypatch):
    model = nn.MLP(2, [1], seed=0)
    monkeypatch.delitem(sys.modules, "ipykernel", raising=False)
    nn.fit(model, XOR_X, XOR_Y, epochs=7, progress=False)
    assert capsys.readouterr() == ("", "")
    nn.fit(model, XOR_X, XOR_Y, epochs=7, progress=True)
    assert ["7/7" in text for text in capsys.readouterr()] == [False, True]
    monkeypatch.setitem(sys.modules, "ipykernel", sys)
    nn.fit(model, XOR_X, XOR_Y, epochs=7, progress=True)
    assert ["7/7" in text for text in capsys.readouterr()] == [True, False]


def test_eager_training_loads_no_compiler():
    script = (
        "import sys; from autograd import nn; "
        "nn.fit(nn.MLP(1, [1]), [1, 2], [1, 2], epochs=1, compile=False); "
        "print('llvmlite' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "False"
