"""What a person waits for: an import, a command, and the playground's next frame."""

import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from typing import NamedTuple

import autograd as ag
from benchmarks.report import amount, times, verdict
from benchmarks.timer import seconds

HEAVY = {"numpy", "llvmlite", "matplotlib"}


class Wait(NamedTuple):
    name: str
    what: str
    job: Callable[[], tuple]  # gives the time, what it compares with, and the bound

    def measure(self) -> list[dict[str, str]]:
        spent, beside, bound = self.job()
        row = {"Row": f"`{self.name}`", "What": self.what}
        return [row | {"Time": amount(spent) if spent else "", "Beside": beside, "Bound": bound}]


def python(*arguments: str) -> str:
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, *arguments]
        return subprocess.check_output(command, cwd=folder, encoding="utf-8")


def _starts(*arguments: str) -> tuple[float, float, str]:
    """The time that Python takes with these arguments, that with none, and the two in words."""
    runs = {"ours": partial(python, *arguments), "bare": partial(python, "-c", "pass")}
    ours, bare = seconds(runs).values()
    return ours, bare, f"{times(ours / bare)} a bare interpreter's {amount(bare)}"


def importing():
    ours, bare, beside = _starts("-c", "import autograd")
    loaded = python("-c", "import autograd, sys; print(*sys.modules)").split()
    bounds = [
        verdict("under 3×", ours < 3 * bare),
        verdict("no NumPy, LLVM or matplotlib", HEAVY.isdisjoint(loaded)),
    ]
    return ours, beside, "; ".join(bounds)


def command(*arguments: str):
    ours, _, beside = _starts("-m", "autograd", *arguments)
    return ours, beside, ""


def playground():
    if not find_spec("anywidget"):
        return None, "", "skipped: needs the notebook extra"
    play = ag.playground("moons", layers=(8, 8))

    def frame():
        play.step()
        play.scene()
        play.frame()

    frame()
    [spent] = seconds({"frame": frame}).values()
    return spent, f"{1 / spent:.0f} frames a second", verdict("at least 10", spent < 0.1)


_EXPRESSION = "tanh(w*x + b)", "w=0.5", "x=2", "b=-1"

ROWS = [
    Wait("wait.import", "`import autograd`", importing),
    Wait("wait.help", "`autograd --help`", partial(command, "--help")),
    Wait("wait.explain", "`autograd explain`", partial(command, "explain", *_EXPRESSION)),
    Wait("wait.draw", "`autograd draw`", partial(command, "draw", *_EXPRESSION, "-o", "g.svg")),
    Wait("wait.xor", "`autograd xor`, with its four pictures", partial(command, "xor")),
    Wait("wait.playground", "a frame, 2-8-8-1 on 200 points, less the browser's part", playground),
]
