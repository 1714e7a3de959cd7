"""Shapes, options and interfaces that the main table leaves out, so that none is left slow."""

import math
from dataclasses import replace
from functools import partial

import numpy as np

import autograd as ag
from autograd import Value, nn
from benchmarks import training
from benchmarks.timer import OURS, Row
from benchmarks.training import DIGITS, MOONS, Job, fit_row, jax_forward, jax_layers
from benchmarks.workloads import rosenbrock


def noise(nin, classes=0):
    generator = np.random.default_rng(1)
    X = generator.standard_normal((1000, nin))
    return X, X[:, :classes].argmax(axis=1) if classes else np.sin(X[:, 0]) * X[:, 1]


class OwnNetwork(nn.Module):
    """A ReLU network with one output, as a user might write it from bare `Value`s."""

    def __init__(self, weights, biases, dot):
        self.dot = dot
        self.layers = [
            [([*map(Value, row)], Value(b)) for row, b in zip(*layer, strict=True)]
            for layer in zip(weights, biases, strict=True)
        ]

    def __call__(self, x):
        *hidden, [(weights, bias)] = self.layers
        for layer in hidden:
            x = [(self.dot(w, x) + b).relu() for w, b in layer]
        return self.dot(weights, x) + bias


def spelt_out_dot(weights, inputs):
    return sum(w * x for w, x in zip(weights, inputs, strict=True))


def own_module(dot, job, X, y, weights, biases):
    model = OwnNetwork(weights, biases, dot)
    return training.ours(job, X, y, weights, biases, model=model, compile=True)


def own_loop(dot, job, X, y, weights, biases):
    model = OwnNetwork(weights, biases, dot) if dot else job.model()
    optimizer = training.our_optimizer(job, model)
    rows = [*zip(X.tolist(), y.tolist(), strict=True)]

    def step(x, t):
        loss = nn.hinge(model(x), t)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        return loss.data

    return lambda: [sum(step(*row) for row in rows) / len(rows) for _ in range(job.epochs)]


def loop_row(name, what, job, dot):
    sides = {OURS: partial(own_loop, dot), "PyTorch": training.pytorch}
    return Row(name, f"{what}: a step of {job}", sides, job.data, per=job.steps)


def our_predict(X, weights, biases):
    return partial(MOONS.model().predict, X)


def jax_predict(X, weights, biases):
    import jax

    forward, layers = jax.jit(partial(jax_forward, MOONS)), jax_layers(weights, biases)
    return lambda: np.asarray(forward(layers, X))


def predict_row(name, rows):
    def data():
        return np.random.default_rng(2).standard_normal((rows, 2)), *MOONS.data()[3:]

    sides = {OURS: our_predict, "JAX": jax_predict}
    return Row(name, f"`predict` on {rows:,} row(s), {MOONS.shape}", sides, data)


def array_rosenbrock(x):
    return (100.0 * (x[1:] - x[:-1] ** 2) ** 2 + (1.0 - x[:-1]) ** 2).sum()


def our_derivative(kind, x, *, compile=True):
    derivative = getattr(ag, kind)(rosenbrock)
    return partial(ag.jit(derivative) if compile else derivative, x)


def jax_derivative(kind, x):
    import jax

    compiled = jax.jit(getattr(jax, kind)(array_rosenbrock))
    if isinstance(x, list):  # one array costs JAX far less than an argument for each number
        return lambda: np.asarray(compiled(np.array(x)))
    return lambda: np.asarray(compiled(x))


def pytorch_hessian(kind, x):
    import torch

    hessian = torch.autograd.functional.hessian
    return partial(hessian, array_rosenbrock, torch.tensor(x), vectorize=True)


def derivative_row(name, kind, size, container, sides=None):
    def data():
        return kind, container(np.linspace(-1.2, 1.3, size).tolist())

    call = f"{kind}(f)" if sides else f"jit({kind}(f))"
    what = f"`{call}` for Rosenbrock's function, {size} numbers as {container.__name__}"
    sides = sides or {OURS: our_derivative, "JAX": jax_derivative}
    return Row(name, what, sides, data)


def huber_loss(residuals):
    return sum(0.5 * r * r if abs(r) < 1 else abs(r) - 0.5 for r in residuals)


def our_guards(points):
    compiled = ag.jit(ag.grad(huber_loss))
    return lambda: [compiled(point) for point in points]


def jax_guards(points):
    import jax

    def loss(r):
        return jax.numpy.where(abs(r) < 1, 0.5 * r * r, abs(r) - 0.5).sum()

    compiled = jax.jit(jax.grad(loss))
    return lambda: [np.asarray(compiled(point)) for point in points]


def guards_row(name, ifs, inputs):
    def data():
        return ([*np.random.default_rng(3).standard_normal((inputs, ifs))],)

    what = f"`jit(grad(f))` with {ifs} `if`s, on {inputs} random inputs in turn"
    return Row(name, what, {OURS: our_guards, "JAX": jax_guards}, data, per=inputs)


_JOBS = {
    "odd": Job((13, 37, 19, 3), partial(noise, 13, 3), 994, 7, 10, "cross_entropy", 0.01),
    "regression": Job((7, 50, 1), partial(noise, 7), 990, 45, 40, "mse", 0.01),
    "tanh": MOONS._replace(activation="tanh", loss="mse"),
    "gelu": DIGITS._replace(activation="gelu"),
    "adam": DIGITS._replace(optimizer="Adam", lr=0.001),
    "momentum": DIGITS._replace(optimizer="momentum", lr=0.01),
    "shuffled": DIGITS._replace(shuffle=True),
    "one-row": DIGITS._replace(batch=1, epochs=3, lr=0.01),
}


def _rows(scale):
    """Every row, with `scale` times the parameters, rows, entries or branches."""
    moons, side = MOONS.enlarged(scale), round(30 * math.sqrt(scale))
    by_row = moons._replace(rows=100 // scale, batch=1, epochs=1, lr=0.01)
    module = f"a step of a user's {moons.shape} `Module`, with `compile=True` and "
    eager = {OURS: partial(our_derivative, compile=False), "PyTorch": pytorch_hessian}
    return [
        *[fit_row(name, job.enlarged(scale)) for name, job in _JOBS.items()],
        fit_row("module", moons, {OURS: partial(own_module, ag.dot)}, what=module + "`ag.dot`"),
        fit_row("sum", moons, {OURS: partial(own_module, spelt_out_dot)}, what=module + "`sum`"),
        fit_row("short-fit", moons._replace(epochs=1), what=f"a `fit` of one step, {moons.shape}"),
        loop_row("loop", "a loop with `optimizer.step()`", by_row, None),
        loop_row("loop-sum", "the same, with `sum(w * x for ...)`", by_row, spelt_out_dot),
        predict_row("predict-few", scale),
        predict_row("predict-many", 100_000 * scale),
        derivative_row("hessian", "hessian", side, np.array),
        derivative_row("hessian-eager", "hessian", side, np.array, eager),
        derivative_row("list", "grad", 100 * scale, list),
        derivative_row("array", "grad", 100 * scale, np.array),
        guards_row("guards", 8 * scale, 4),
        guards_row("guards-many", 8 * scale, 100),
    ]


# A first result takes a fresh process a side, so only the rows that compile in a new way have one.
_FIRST = "odd", "gelu", "module", "sum", "hessian", "guards"

ROWS = [replace(row, name=f"wide.{row.name}", first=row.name in _FIRST) for row in _rows(1)]
LARGE_ROWS = [replace(row, name=f"large.{row.name}", first=False) for row in _rows(10)]
