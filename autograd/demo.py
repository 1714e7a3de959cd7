"""`autograd xor`: train a small network on native code, and draw what it does."""

from __future__ import annotations

from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

from autograd import nn
from autograd.viz import draw, plots, walkthrough

INPUTS = [[0, 0], [0, 1], [1, 0], [1, 1]]
TARGETS = [0, 1, 1, 0]
TOLERANCE = 0.25  # a stuck network says about 0.5, which may well round the right way


def xor(hidden: int, seed: int, epochs: int, lr: float, out: Path) -> None:
    model = nn.MLP(2, [hidden, 1], activation="sigmoid", output="sigmoid", seed=seed)
    optimizer = nn.SGD(model.parameters(), lr=lr)
    out.mkdir(parents=True, exist_ok=True)
    print(f"Training a 2-{hidden}-1 sigmoid network on XOR: SGD at rate {lr:g}, seed {seed}\n")
    history = nn.fit(
        model, INPUTS, TARGETS, loss="bce", optimizer=optimizer, epochs=epochs, batch_size=1,
        shuffle=False, compile=True,
    )  # fmt: skip

    print("   epoch    loss")
    for epoch in sorted({max(1, epochs * quarter // 4) for quarter in range(5)}):
        print(f"{epoch:8}  {history.loss[epoch - 1]:.4f}")
    print("\n  x₁  x₂  target  output")
    outputs = model.predict(INPUTS)
    for (first, second), target, output in zip(INPUTS, TARGETS, outputs, strict=True):
        print(f"{first:4}{second:4}{target:8}  {output:.4f}")
    wrong = int((abs(outputs - TARGETS) > TOLERANCE).sum())
    if wrong:
        print(f"\nIt did not learn XOR: {wrong} of 4 outputs are over {TOLERANCE} from the target.")
        print(_advice(hidden, seed, epochs, lr))
    else:
        print("\nIt learned XOR.")

    loss = nn.bce(model([1, 0]), 1)
    draw(loss, "forward").save(out / "forward.svg")
    draw(loss, "backward").save(out / "backward.svg")
    walkthrough(loss, lr).save(out / "walkthrough.html")
    curve, boundary = (Figure((4.8, 3.6), layout="constrained") for _ in range(2))
    plots.loss_curve(history, curve.add_subplot())
    plots.decision_boundary(model, INPUTS, TARGETS, boundary.add_subplot())
    with matplotlib.rc_context({"svg.hashsalt": "autograd"}):  # the same bytes on every run
        curve.savefig(out / "loss.svg", metadata={"Date": None})
        boundary.savefig(out / "boundary.svg", metadata={"Date": None})
    print(f"\nIn {out}:")
    print("  forward.svg, backward.svg   both passes, for the input (1, 0)")
    print("  walkthrough.html            the same, step by step")
    print("  loss.svg, boundary.svg      the loss curve and the decision boundary")


def _advice(hidden: int, seed: int, epochs: int, lr: float) -> str:
    if hidden == 1:
        return "One hidden neuron draws one line, and XOR needs two. Try --hidden 4."
    if lr > 5:
        return "Steps this long overshoot. Try --lr 2."
    if lr * epochs < 1000:
        return "It may only need longer. Try --epochs 2000 --lr 2."
    if hidden < 4:
        return (
            "So few hidden neurons often get stuck: with 2, about half of all starts do.\n"
            f"Try --hidden 4, which almost never does, or another start, such as --seed {seed + 1}."
        )
    return (
        f"Try another start, such as --seed {seed + 1}, or a lower rate, such as --lr {lr / 4:g}."
    )
