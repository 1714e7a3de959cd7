"""A training job, and that job as each library's expert would write it.

Each side starts from the same weights. A call trains on, and returns each epoch's mean loss.
"""

import os
import timeit
from collections.abc import Callable
from itertools import pairwise
from statistics import median
from typing import NamedTuple

import numpy as np

from autograd import nn
from benchmarks.timer import OURS, Row


def xor_data():
    return np.array([[0.0, 0.0], [0.0, 1.0], [1.0, 0.0], [1.0, 1.0]]), np.array([0.0, 1, 1, 0])


def moons_data():
    from sklearn.datasets import make_moons

    X, y = make_moons(100, noise=0.1, random_state=0)
    return X, 2.0 * y - 1


def digits_data():
    from sklearn.datasets import load_digits

    X, y = load_digits(return_X_y=True)
    return X / 16, y


class Job(NamedTuple):
    widths: tuple[int, ...]
    source: Callable
    rows: int  # a whole number of batches, since JAX's `scan` needs them all of one size
    batch: int
    epochs: int
    loss: str
    lr: float
    activation: str = "relu"
    optimizer: str = "SGD"  # or "momentum" or "Adam"
    shuffle: bool = False

    @property
    def steps(self):
        return self.epochs * self.rows // self.batch

    @property
    def shape(self):
        return "-".join(map(str, self.widths))

    @property
    def parameters(self):
        return sum((a + 1) * b for a, b in pairwise(self.widths))

    def enlarged(self, factor):
        """Wider hidden layers, for `factor` times the parameters, and fewer epochs to match."""
        job = self._replace(epochs=max(1, self.epochs // factor))
        while job.parameters < factor * self.parameters:
            nin, *hidden, nout = job.widths
            job = job._replace(widths=(nin, *[width + 1 for width in hidden], nout))
        return job

    def __str__(self):
        batches = f"{'shuffled ' * self.shuffle}batches of {self.batch}"
        return f"{self.shape} {self.activation}, {self.loss}, {self.optimizer}, {batches}"

    def data(self):
        """What each side is given: the job, X, y, and the starting weights and biases."""
        X, y = self.source()
        weights, biases = ([*map(np.array, part)] for part in self.model().get_weights())
        return self, X[: self.rows], y[: self.rows], weights, biases

    def model(self):
        output = "sigmoid" if self.loss == "bce" else "linear"
        nin, *nouts = self.widths
        return nn.MLP(nin, nouts, activation=self.activation, output=output, seed=42)

    def flops(self):
        """A step's matrix products: forward, for the weights, and for all inputs but the data."""
        sizes = [a * b for a, b in pairwise(self.widths)]
        return 2 * self.batch * (3 * sum(sizes) - sizes[0])


XOR = Job((2, 2, 1), xor_data, 4, 1, 2000, "bce", 2.0, "sigmoid")
MOONS = Job((2, 16, 16, 1), moons_data, 100, 100, 1000, "hinge", 0.05)
DIGITS = Job((64, 32, 10), digits_data, 1792, 32, 20, "cross_entropy", 0.1)
MOMENTUM = 0.9


def our_optimizer(job, model):
    if job.optimizer == "Adam":
        return nn.Adam(model.parameters(), job.lr)
    return nn.SGD(model.parameters(), job.lr, MOMENTUM if job.optimizer == "momentum" else 0.0)


def ours(job, X, y, weights, biases, *, model=None, compile=None):
    model = model or job.model()
    options = {"loss": job.loss, "epochs": job.epochs, "batch_size": job.batch}
    options |= {"shuffle": job.shuffle, "seed": 0, "progress": False, "compile": compile}
    optimizer = our_optimizer(job, model)
    return lambda: nn.fit(model, X, y, optimizer=optimizer, **options).loss


def jax_forward(job, layers, x):
    """The last layer's weighted sums."""
    import jax

    for w, b in layers[:-1]:
        z = x @ w + b
        exact = {"approximate": False} if job.activation == "gelu" else {}
        x = getattr(jax.nn, job.activation)(z, **exact)
    w, b = layers[-1]
    return x @ w + b


def jax_layers(weights, biases):
    import jax

    return jax.device_put([(w.T.copy(), b) for w, b in zip(weights, biases, strict=True)])


def jax_scan(job, X, y, weights, biases):
    """All the steps of all the epochs in one compiled call."""
    import jax
    import jax.numpy as jnp
    from jax import lax, tree

    def batch_loss(layers, x, t):
        z = jax_forward(job, layers, x)
        if job.loss == "cross_entropy":
            return -(jax.nn.log_softmax(z) * jax.nn.one_hot(t, z.shape[1])).sum() / len(z)
        z = z[:, 0]
        if job.loss == "bce":
            return (jax.nn.softplus(z) - t * z).mean()
        return (jax.nn.relu(1 - t * z) if job.loss == "hinge" else (z - t) ** 2).mean()

    def step(state, batch):
        layers, *memory = state
        loss, move = jax.value_and_grad(batch_loss)(layers, *batch)
        if job.optimizer == "momentum":
            move = tree.map(lambda v, g: MOMENTUM * v + g, memory[0], move)
            memory = [move]
        elif job.optimizer == "Adam":
            mean = tree.map(lambda m, g: 0.9 * m + 0.1 * g, memory[0], move)
            square = tree.map(lambda s, g: 0.999 * s + 0.001 * g * g, memory[1], move)
            t = memory[2] + 1
            first, second = 1 / (1 - 0.9**t), 1 / (1 - 0.999**t)
            move = tree.map(lambda m, s: first * m / (jnp.sqrt(second * s) + 1e-8), mean, square)
            memory = [mean, square, t]
        return [tree.map(lambda w, d: w - job.lr * d, layers, move), *memory], loss

    @jax.jit
    def train(state, X, y, orders):
        def epoch(state, order):
            rows = (X, y) if order is None else (X[order], y[order])
            if job.batch == job.rows:
                return step(state, rows)
            batches = [each.reshape(-1, job.batch, *each.shape[1:]) for each in rows]
            state, losses = lax.scan(step, state, batches)
            return state, losses.mean()

        return lax.scan(epoch, state, orders, length=job.epochs)

    layers = jax_layers(weights, biases)
    zeros = tree.map(lambda w: np.zeros(w.shape), layers)
    memory = {"SGD": [], "momentum": [zeros], "Adam": [zeros, zeros, np.zeros(())]}[job.optimizer]
    state, X, y = jax.device_put(([layers, *memory], X, y))

    def run():
        nonlocal state
        orders = None
        if job.shuffle:  # NumPy shuffles faster than jax.random, and gives the order that fit uses
            orders = np.tile(np.arange(job.rows, dtype=np.int32), (job.epochs, 1))
            orders = np.random.default_rng(0).permuted(orders, axis=1)
        state, losses = train(state, X, y, orders)
        return np.asarray(losses)

    return run


def pytorch(job, X, y, weights, biases):
    """For ReLU networks with plain SGD. `torch.compile` needs a C++ compiler, and is not used."""
    import torch
    from torch.nn import functional

    layers = [
        (torch.tensor(w, requires_grad=True), torch.tensor(b, requires_grad=True))
        for w, b in zip(weights, biases, strict=True)
    ]
    optimizer = torch.optim.SGD([p for layer in layers for p in layer], job.lr, fused=True)
    batches = [*zip(*[torch.tensor(each).split(job.batch) for each in (X, y)], strict=True)]

    def batch_loss(x, t):
        for layer in layers[:-1]:
            x = functional.linear(x, *layer).relu_()
        z = functional.linear(x, *layers[-1])
        if job.loss == "hinge":
            return (1 - t * z.squeeze(1)).relu().mean()
        return functional.cross_entropy(z, t)

    def step(x, t):
        loss = batch_loss(x, t)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        return loss.item()

    def trial(threads):
        torch.set_num_threads(threads)
        return median(timeit.repeat(lambda: batch_loss(*batches[0]).backward(), number=2))

    cores = os.cpu_count()  # threads can slow a small job down, so they have to show a clear gain
    torch.set_num_threads(cores if trial(cores) < 0.85 * trial(1) else 1)
    return lambda: [sum(step(*each) for each in batches) / len(batches) for _ in range(job.epochs)]


def fit_row(name, job, sides=None, **options):
    """`nn.fit` beside JAX and any other `sides`, a step at a time."""
    options = {"what": f"a step of {job}", "per": job.steps, "first": True} | options
    return Row(name, sides={OURS: ours, "JAX": jax_scan} | (sides or {}), data=job.data, **options)
