"""`Value` and `backward`, with nothing compiled."""

import sys
import tracemalloc
from functools import partial

import autograd as ag
from autograd import nn
from benchmarks.timer import OURS, Row
from benchmarks.training import MOONS
from benchmarks.workloads import POINT, RATES, ode, tiny

NODES = 100_000


def our_value():
    return ag.Value


def micrograd_value():
    from micrograd.engine import Value

    sys.setrecursionlimit(1_000_000)  # its backward pass recurses
    return Value


def backward(engine, function, point):
    Value = engine()

    def run():
        inputs = [Value(x) for x in point]
        result = function(*inputs)
        result.backward()
        return result.data, [x.grad for x in inputs]

    return run


def xad(function, point):
    from xad.adj_1st import Real, Tape

    tape = Tape()  # reused, since making one costs more than a small function does

    def run():
        with tape:
            tape.clearAll()
            inputs = [Real(x) for x in point]
            tape.registerInputs(inputs)
            tape.newRecording()
            result = function(*inputs)
            tape.registerOutput(result)
            result.derivative = 1.0
            tape.computeAdjoints()
            return result.value, [x.derivative for x in inputs]

    return run


def pytorch(function, point):
    import torch

    def run():
        inputs = [torch.tensor(x, requires_grad=True) for x in point]
        result = function(*inputs)
        result.backward()
        return result.item(), [x.grad.item() for x in inputs]

    return run


def our_step(job, X, y, weights, biases):
    model, rows = job.model(), [*zip(X.tolist(), y.tolist(), strict=True)]
    optimizer = nn.SGD(model.parameters(), job.lr)

    def run():
        loss = ag.mean(nn.hinge(model(x), t) for x, t in rows)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        return loss.data, [p.data for p in optimizer.parameters]

    return run


def micrograd_step(job, X, y, weights, biases):
    from micrograd.nn import MLP

    Value = micrograd_value()
    model, rows = MLP(2, list(job.widths[1:])), [*zip(X.tolist(), y.tolist(), strict=True)]
    parameters = model.parameters()
    for theirs, ours in zip(parameters, job.model().parameters(), strict=True):
        theirs.data = ours.data

    def run():
        loss = sum((1 + -t * model([*map(Value, x)])).relu() for x, t in rows) * (1 / len(rows))
        model.zero_grad()
        loss.backward()
        for p in parameters:
            p.data -= job.lr * p.grad
        return loss.data, [p.data for p in parameters]

    return run


def chain(engine):
    Value = engine()

    def run():
        product, factor = Value(1.0), Value(1.00001)
        for _ in range(NODES):
            product = product * factor
        return product.data

    return run


def peak_bytes(runs):
    peaks = {}
    for side, run in runs.items():
        tracemalloc.start()
        run()
        peaks[side] = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    return peaks


def _engines(side):
    return {OURS: partial(side, our_value), "micrograd": partial(side, micrograd_value)}


ROWS = [
    Row(
        "eager.tiny",
        "value and gradient, 30 operations",
        _engines(backward) | {"XAD": xad},
        lambda: (tiny, POINT),
        floors={"micrograd": 3},
        targets={"XAD": 2},
    ),
    Row(
        "eager.ode",
        "gradient through 200 RK4 steps",
        _engines(backward) | {"XAD": xad, "PyTorch": pytorch},
        lambda: (partial(ode, steps=200), RATES),
        floors={"micrograd": 8},
        targets={"XAD": 1},
    ),
    Row(
        "eager.moons",
        f"a step of {MOONS}",
        {OURS: our_step, "micrograd": micrograd_step},
        MOONS.data,
        floors={"micrograd": 40},
        targets={"micrograd": 80},
    ),
    Row(
        "eager.memory",
        "a node, in a chain of products",
        _engines(chain),
        floors={"micrograd": 3.5},
        targets={"micrograd": 5},
        per=NODES,
        meter=peak_bytes,
        unit="B",
    ),
]
