"""A program written for micrograd runs with only its imports changed."""

import pytest

PROGRAM = """
import random

import numpy as np

from micrograd.engine import Value
from micrograd.nn import MLP, Layer, Module, Neuron


class Net(Module):
    def __init__(self):
        self.parts = [MLP(2, [6, 4]), Layer(4, 3, nonlin=True), Neuron(3, nonlin=False)]

    def __call__(self, x):
        for part in self.parts:
            x = part(x)
        return x

    def parameters(self):
        return [p for part in self.parts for p in part.parameters()]


net = Net()
generator = random.Random(0)
for p in net.parameters():  # the two libraries draw different starting weights
    p.data = generator.uniform(-1, 1)

X = np.random.default_rng(0).normal(size=(12, 2))
y = np.sign(X[:, 0] * X[:, 1])
losses = []
for step in range(15):
    scores = [net([Value(x) for x in row]) for row in X]
    loss = sum((1 + -t * score).relu() for t, score in zip(y, scores)) / len(y)
    loss += 1e-3 * sum(p**2 for p in net.parameters())
    net.zero_grad()
    loss.backward()
    for p in net.parameters():
        p.data -= 0.1 * p.grad
    losses.append(loss.data)

first = net.parts[0].layers[0].neurons[0]
results = [*losses, first.w[1].data, first.b.grad, (2 - 3 / Value(4)).data]
"""
PORTED = PROGRAM.replace("micrograd.engine", "autograd").replace("micrograd.nn", "autograd.nn")


def run(program):
    exec(program, namespace := {})
    return namespace


def test_it_learns():
    losses = run(PORTED)["losses"]
    assert losses[-1] < 0.9 * losses[0]


def test_it_gives_micrograds_numbers():
    pytest.importorskip("micrograd", reason="needs micrograd, from the bench extra")
    assert run(PORTED)["results"] == pytest.approx(run(PROGRAM)["results"], rel=1e-10)
