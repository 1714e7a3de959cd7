"""Native training and prediction against the same Python code, run eagerly."""

import random

import numpy as np
import pytest

import autograd as ag
from autograd import Value, nn
from autograd.nn import stepping
from autograd.nn.init import ACTIVATIONS

OPTIMIZERS = [
    lambda weights: nn.SGD(weights, 0.02),
    lambda weights: nn.SGD(weights, 0.01, momentum=0.9, weight_decay=0.01),
    lambda weights: nn.Adam(weights, 0.01, eps=1e-4),
    lambda weights: nn.Adam(weights[::2], 0.01, eps=1e-4, weight_decay=0.1),
    lambda weights: nn.SGD(weights[::-1], 0.02),
]


@pytest.fixture
def python_steps(monkeypatch):
    """The steps that native code left to Python."""
    steps, step = [], stepping.Stepper._step

    def recorded(stepper, *args):
        if stepper.native:
            steps.append(args)
        return step(stepper, *args)

    monkeypatch.setattr(stepping.Stepper, "_step", recorded)
    return steps


def assert_same_training(make_model, X, y, make_optimizer=OPTIMIZERS[0], **options):
    outcomes = []
    for compile in True, False:
        model = make_model()
        optimizer = make_optimizer(model.parameters())
        history = nn.fit(
            model, X, y, optimizer=optimizer, epochs=2, seed=0, compile=compile, **options
        )
        weights = [parameter.data for parameter in model.parameters()]
        predictions = model.predict(X, compile=compile).ravel()
        state = np.ravel(optimizer.state)
        outcomes.append([optimizer.steps, *history.loss, *weights, *state, *predictions])
    assert outcomes[0] == pytest.approx(outcomes[1], rel=1e-9, abs=1e-12)


def assert_random_case(seed):
    generator, numbers = random.Random(seed), np.random.default_rng(seed)
    loss = generator.choice(["mse", "half_sse", "bce", "hinge", "cross_entropy"])
    nin, *hidden = generator.choices([1, 2, 3, 5, 8, 9, 17], k=generator.randint(1, 3))
    outputs = generator.choice([1, 2, 5]) + (loss == "cross_entropy")
    rows = generator.choice([1, 7, 33, 50, 210])
    y = {
        "bce": numbers.random((rows, outputs)),
        "hinge": numbers.choice([-1, 1], (rows, outputs)),
        "cross_entropy": numbers.integers(outputs, size=rows),
    }.get(loss, numbers.normal(size=(rows, outputs)))
    shape = {
        "activation": generator.choice(list(ACTIVATIONS)),
        "output": "sigmoid" if loss == "bce" else generator.choice(["linear", "tanh"]),
    }
    assert_same_training(
        lambda: nn.MLP(nin, [*hidden, outputs], seed=seed, **shape),
        numbers.normal(size=(rows, nin)),
        y,
        generator.choice(OPTIMIZERS),
        loss=loss,
        batch_size=generator.choice([1, 2, 5, 16, 32, 45, None]),
        shuffle=generator.random() < 0.5,
    )


@pytest.mark.parametrize("seed", range(60))
def test_random_networks_train_alike(seed, python_steps):
    assert_random_case(seed)
    assert not python_steps


@pytest.mark.parametrize("seed", range(100, 106))
def test_on_any_processor(seed, vector_width, python_steps):
    assert_random_case(seed)
    assert not python_steps


X = np.random.default_rng(0).normal(size=(50, 4))
Y = np.sin(X.sum(axis=1))


class Residual(nn.Module):
    """Uses one layer twice, writes its own sums, and has a weight that it never uses."""

    def __init__(self):
        self.layer = nn.Layer(4, 4, activation="tanh", seed=0)
        self.mix = [[Value(0.1 * (i - j)) for i in range(4)] for j in range(9)]
        self.unused = Value(1.0)

    def __call__(self, x):
        for _ in range(2):
            x = [a + b for a, b in zip(x, self.layer(x), strict=True)]
        return ag.mean(sum(w * h for w, h in zip(row, x, strict=True)).sin() for row in self.mix)


class Branching(nn.Module):
    def __init__(self):
        self.left, self.right = nn.Neuron(4, seed=0), nn.Neuron(4, activation="tanh", seed=1)

    def __call__(self, x):
        return self.left(x) if x[0] > 0 else self.right(x)


def huber(y, t):
    error = abs(y - t)
    return 0.5 * error**2 if error < 1 else error - 0.5


class Sign(nn.Optimizer):
    def update(self, step, weight, grad, *state):
        return [weight - self.lr * ag.tanh(grad * step)]


class Clipped(nn.SGD):
    def update(self, step, weight, grad, *state):
        return super().update(step, weight, max(-0.1, min(0.1, grad)), *state)


class Decaying(nn.SGD):
    def step(self):
        super().step()
        self.lr *= 0.9


class Scheduled(nn.Optimizer):
    def update(self, step, weight, grad, *state):
        return [weight - self.lr / (1 + self.steps) * [1, 0.5][step % 2] * grad]


class Bounded(nn.SGD):
    def commit(self, weights, state, steps):
        super().commit([max(-0.3, min(0.3, weight)) for weight in weights], state, steps)


def small():
    return nn.MLP(4, [3, 1], activation="tanh", seed=0)


@pytest.mark.parametrize("batch_size", [1, 16])
def test_a_users_pure_parts_run_natively(batch_size, python_steps):
    def loss(y, t):
        return ag.log(ag.cosh(y - t))

    assert_same_training(Residual, X, Y, lambda w: Sign(w, 0.01), loss=loss, batch_size=batch_size)
    assert not python_steps


@pytest.mark.parametrize("batch_size", [1, 16])
@pytest.mark.parametrize(
    "case",
    [
        {"make_model": Branching},
        {"make_model": small, "loss": huber},
        {"make_model": small, "make_optimizer": lambda weights: Clipped(weights, 0.1)},
        {"make_model": small, "make_optimizer": lambda weights: Decaying(weights, 0.1)},
        {"make_model": small, "make_optimizer": lambda weights: Scheduled(weights, 0.1)},
        {"make_model": small, "make_optimizer": lambda weights: Bounded(weights, 0.1)},
        {"make_model": small, "loss": lambda y, t: max(0, 0.1 - y * t)},
        {"make_model": small, "loss": lambda y, t: (y - t) ** 2 * (1 + (type(t) is float))},
    ],
    ids=["module", "loss", "update", "step", "steps", "commit", "max", "type"],
)
def test_a_users_branches_are_followed(case, batch_size):
    assert_same_training(X=X, y=Y, batch_size=batch_size, **case)


def test_a_loss_may_read_and_train_values_of_its_own():
    def trained(compile):
        model, scale, penalty = small(), Value(1.0), Value(0.01)

        def loss(y, t):
            return (scale * y - t) ** 2 + penalty * ag.sum(w * w for w in model.parameters())

        optimizer = nn.SGD([*model.parameters(), scale], 0.05)
        for penalty.data in 0.01, 0.5:
            nn.fit(model, X, Y, loss=loss, optimizer=optimizer, epochs=3, compile=compile)
        return [parameter.data for parameter in optimizer.parameters]

    assert trained(True) == pytest.approx(trained(False), rel=1e-10)


def test_kept_code_notices_every_change_to_the_model_or_optimiser():
    def trained(compile):
        model = small()
        optimizer = nn.SGD(model.parameters(), 0.05)
        hidden = model.layers[0].neurons
        changes = [
            lambda: None,
            lambda: setattr(optimizer, "lr", 0.01),
            lambda: setattr(optimizer, "momentum", 0.5),
            lambda: setattr(hidden[0], "activation", "relu"),
            lambda: hidden[1].w.reverse(),
            lambda: setattr(hidden[2], "w", hidden[1].w),
            lambda: setattr(hidden[0], "b", Value(3.0)),
        ]
        outcomes = []
        for change in changes:
            change()
            outcomes += nn.fit(model, X, Y, optimizer=optimizer, epochs=2, compile=compile).loss
            outcomes += model.predict(X[:2], compile=compile).tolist()
        return outcomes

    assert trained(None) == pytest.approx(trained(False), rel=1e-10)


def test_a_domain_error_names_its_row_and_undoes_nothing():
    def loss(y, t):
        return (y - ag.log(t)) ** 2

    targets = np.ones(50)
    targets[41] = -1
    outcomes = []
    for compile in True, False:
        model = small()
        with pytest.raises(ValueError, match="row 41: log"):
            nn.fit(model, X, targets, loss=loss, batch_size=10, shuffle=False, compile=compile)
        outcomes.append([parameter.data for parameter in model.parameters()])
    assert outcomes[0] == pytest.approx(outcomes[1], rel=1e-10)
    assert outcomes[0] != [parameter.data for parameter in small().parameters()]


def test_predict_matches_numpy_on_many_rows():
    model = nn.MLP(5, [11, 3], seed=0)
    rows = np.random.default_rng(0).normal(size=(100_003, 5))
    (first, second), _ = model.get_weights()
    expected = np.maximum(rows @ np.transpose(first), 0) @ np.transpose(second)
    np.testing.assert_allclose(model.predict(rows), expected, atol=1e-13, strict=True)
    assert model.predict(rows[0]).shape == (1, 3)
    assert nn.MLP(5, [1]).predict(rows[:4]).shape == (4,)
