"""`nn.fit`, with the cost of the call spread over its steps."""

from benchmarks.training import DIGITS, MOONS, XOR, fit_row, pytorch

_GOALS = {"targets": {"JAX": 2}, "first_goals": {"JAX": (2, 5)}}

ROWS = [
    fit_row("fit.xor", XOR, floors={"JAX": 0.8}, **_GOALS),
    fit_row("fit.moons", MOONS, {"PyTorch": pytorch}, floors={"JAX": 1.2}, **_GOALS),
    fit_row("fit.digits", DIGITS, floors={"JAX": 1.2}, **_GOALS),
]
