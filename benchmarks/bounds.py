"""Jobs with no peer, at their usual size and ten times that, each in a fresh process.

A job takes its size, does what should not be timed, and returns a function that does the rest.
"""

import math
import pickle
import resource
import sys
import tempfile
from collections.abc import Callable
from contextlib import chdir
from functools import partial
from typing import NamedTuple

import numpy as np

import autograd as ag
from autograd import Value, nn
from benchmarks.report import amount, times, verdict
from benchmarks.timer import OURS, in_fresh_process, load, time_once
from benchmarks.workloads import OPERATIONS_A_STEP, RATES, ode, rosenbrock


class Bound(NamedTuple):
    name: str
    what: str
    job: Callable[[int], Callable]
    size: int
    seconds: float | None = None  # the limits, at the usual size
    memory: float | None = None
    flat: bool = False  # whether memory must not grow with size

    def measure(self) -> list[dict[str, str]]:
        sizes = self.size, 10 * self.size
        small, large = (in_fresh_process(_cost, self.job, size) for size in sizes)
        bound = ""
        if self.seconds:
            bound = verdict(f"under {amount(self.seconds)}", small.seconds < self.seconds)
        if self.memory:
            bound = verdict(f"under {amount(self.memory, 'B')} in all", small.peak < self.memory)
        if self.flat:  # the slack is under a byte for each further row
            bound = verdict("memory does not grow", large.growth < small.growth + 5e6)
        return [
            {
                "Row": f"`{self.name}`",
                "What": self.what.format(self.size),
                "Time": amount(small.seconds),
                "Memory": amount(small.peak if self.memory else small.growth, "B"),
                "Time at 10×": f"{amount(large.seconds)} ({times(large.seconds / small.seconds)})",
                "Memory at 10×": amount(large.peak if self.memory else large.growth, "B"),
                "Bound": bound,
            }
        ]


class Cost(NamedTuple):
    seconds: float
    peak: float  # the whole process's, in bytes
    growth: float  # how far the job raised that peak, less the size of an array that it returned


def _cost(job: Callable[[int], Callable], size: int) -> Cost:
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        run, results = job(size), []
        before = _peak()
        spent = time_once(lambda: results.append(run()))
        return Cost(spent, _peak(), max(0, _peak() - before - getattr(results[0], "nbytes", 0)))


def _peak() -> float:
    unit = 1 if sys.platform == "darwin" else 1024
    return unit * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def chain(nodes):
    """A deep graph's result, and the leaf that all of it depends on."""
    result = weight = Value(1.0000001, label="w")
    for _ in range(nodes):
        result = result * weight
    return result, weight


def backward(nodes):
    return lambda: chain(nodes)[0].backward()


def first_step(width):
    load(OURS)
    X, y = np.random.default_rng(0).random((32, 784)), np.arange(32) % 10
    return lambda: nn.fit(
        nn.MLP(784, [width, 10], seed=0), X, y, loss="cross_entropy", epochs=1, progress=False
    )


def many_rows(use, rows):
    load(OURS)
    model, generator = nn.MLP(2, [8, 1], seed=0), np.random.default_rng(0)
    X = generator.random((rows, 2))
    if use == "predict":
        return partial(model.predict, X)
    y = generator.random(rows)  # only now, or `predict` would reuse its memory unseen
    return partial(nn.fit, model, X, y, epochs=1, batch_size=100, seed=0, progress=False)


def small_loss(width):
    model = nn.MLP(2, [width, 1], activation="sigmoid", output="sigmoid", seed=0)
    return nn.bce(model([1, 0]), 1), model.parameters()[0]


def show(view, loss, weight):
    if view == "draw":
        return ag.draw(loss).svg()
    if view == "explain":
        return str(ag.explain(loss, weight))
    return ag.walkthrough(loss, lr=0.5).save("steps.html")


def showing(view, graph, size):
    show(view, *chain(2))  # imports all that it needs
    return partial(show, view, *graph(size))


def draw_model(width):
    ag.draw(nn.MLP(1, [1])).svg()
    model = nn.MLP(784, [width, 10], seed=0)
    return lambda: ag.draw(model).svg()


def hessian(entries):
    return partial(ag.hessian(rosenbrock), [0.5] * math.isqrt(entries))


def jacobian(entries):
    return partial(ag.jacobian(ag.softmax), [0.5] * math.isqrt(entries))


def compiling(operations):
    load(OURS)
    return partial(ag.jit(partial(ode, steps=operations // OPERATIONS_A_STEP)), *RATES)


def storing(use, width):
    model = nn.MLP(784, [width, 10], seed=0)
    if use == "pickle":
        return lambda: pickle.loads(pickle.dumps(model))
    if use == "save":
        return partial(model.save, "model.json")
    model.save("model.json")
    return lambda keep_alive=model: nn.load("model.json")  # or loading would reuse its memory


def pickle_graph(nodes):
    result, _ = chain(nodes)
    return lambda: pickle.loads(pickle.dumps(result))


_VIEWS = "draw", "explain", "walkthrough"

ROWS = [
    Bound("size.backward", "build {:,} nodes, then `backward`", backward, 10**6, memory=250e6),
    Bound("size.first-step", "build 784-{}-10, then one `fit` step", first_step, 128, 5),
    *[
        Bound(f"size.{use}", f"`{use}` on {{:,}} rows", partial(many_rows, use), 10**6, flat=True)
        for use in ("fit", "predict")
    ],
    *[
        Bound(f"size.{view}", "the loss of 2-{}-1", partial(showing, view, small_loss), 4, 0.3)
        for view in _VIEWS
    ],
    *[
        Bound(f"size.{view}-deep", "{:,} nodes", partial(showing, view, chain), 10**5, 3)
        for view in _VIEWS
    ],
    Bound("size.draw-model", "784-{}-10", draw_model, 128, 3),
    Bound("size.jit", "the first call of `jit`, {:,} operations", compiling, 10**5),
    Bound("size.hessian", "{:,} entries, of Rosenbrock's function", hessian, 10**4),
    Bound("size.jacobian", "{:,} entries, of softmax", jacobian, 10**4),
    *[
        Bound(f"size.{use}", "784-{}-10", partial(storing, use), 32)
        for use in ("save", "load", "pickle")
    ],
    Bound("size.pickle-graph", "{:,} nodes, there and back", pickle_graph, 50_000),
]
