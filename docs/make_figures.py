"""Redraw docs/figures/. Run it with `make figures`."""

from pathlib import Path

import autograd as ag
from autograd import Value, nn

FIGURES = Path(__file__).parent / "figures"


def sigmoid_network(weights, biases):
    model = nn.MLP(2, [len(layer) for layer in biases], activation="sigmoid", output="sigmoid")
    model.set_weights(weights, biases)
    return model


def main():
    FIGURES.mkdir(exist_ok=True)
    a, b = Value(2.0, label="a"), Value(-3.0, label="b")
    z = (a * b + 5).named("z")

    one = sigmoid_network([[[0.5, -0.3], [0.2, 0.8]], [[0.6, -0.4]]], [[0.1, -0.2], [0.3]])
    one_loss = nn.bce(one([1, 0]), 1)

    two = sigmoid_network(
        [[[0.15, 0.25], [0.2, 0.3]], [[0.4, 0.5], [0.45, 0.55]]], [[0.35, 0.35], [0.6, 0.6]]
    )
    weights = [w for layer in two.layers for neuron in layer.neurons for w in neuron.w]
    for weight, subscript in zip(weights, "₁₃₂₄₅₇₆₈", strict=True):
        weight.label = "w" + subscript
    two_loss = nn.half_sse(two([0.05, 0.1]), [0.01, 0.99])

    digits = nn.MLP(64, [32, 10], seed=0)
    x = Value(0.0, label="x")
    figures = {
        "readme.svg": ag.draw(z.tanh()),
        "2-2-1-forward.svg": ag.draw(one_loss, "forward"),
        "2-2-1-backward.svg": ag.draw(one_loss, "backward"),
        "2-2-1-network.svg": ag.draw(one, [1, 0]),
        "2-2-1-walkthrough.html": ag.walkthrough(one_loss, lr=2),
        "2-2-2-both.svg": ag.draw(two_loss),
        "2-2-2-paths.svg": ag.draw(two_loss, "backward", highlight="w1"),
        "2-2-2-walkthrough.html": ag.walkthrough(two_loss, lr=0.5),
        "folded.svg": ag.draw(nn.cross_entropy(digits([0.5] * 64), 3)),
        "undefined.svg": ag.draw(ag.sqrt(x) ** 2, "backward"),
    }
    for name, figure in figures.items():
        figure.save(FIGURES / name)


if __name__ == "__main__":
    main()
