"""The one timer. A row's sides must first agree on their numbers, and then take turns."""

import gc
import multiprocessing
import os
import pkgutil
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from importlib import import_module
from importlib.util import find_spec
from statistics import median

import numpy as np

OURS = "ours"
PACKAGES = {
    "micrograd": "micrograd",
    "XAD": "xad",
    "PyTorch": "torch",
    "JAX": "jax",
    "CasADi": "casadi",
    "Dr.Jit": "drjit",
}
TURN = 0.05  # seconds: a quick call is repeated for about this long in each turn
PATIENCE = 2.5  # seconds: a slow row stops after this, once it has had three rounds
ROUNDS = 7


@dataclass
class Comparison:
    """Our cost and one peer's, in seconds or bytes. `theirs` is None for a skipped peer."""

    name: str
    what: str
    unit: str
    peer: str
    ours: float
    theirs: float | None
    floor: float | None = None
    target: float | None = None
    firsts: tuple[float, float] | None = None

    @property
    def ratio(self) -> float | None:
        return None if self.theirs is None else self.theirs / self.ours


def seconds(runs: dict[str, Callable]) -> dict[str, float]:
    """The median time of one call of each, with the garbage collector on."""
    gc.collect()
    gc.freeze()  # so that no side pays to scan what JAX and PyTorch made when imported
    calls = dict.fromkeys(runs, 1)
    for side, run in runs.items():
        while (spent := _turn(run, calls[side])) < TURN / 2:
            calls[side] = int(calls[side] * min(TURN / spent, 100))
    samples = {side: [] for side in runs}
    deadline = time.perf_counter() + PATIENCE
    for done in range(1, ROUNDS + 1):
        for side, run in runs.items():
            samples[side].append(_turn(run, calls[side]) / calls[side])
        if done >= 3 and time.perf_counter() > deadline:
            break
    gc.unfreeze()
    return {side: median(times) for side, times in samples.items()}


def _turn(run: Callable, calls: int) -> float:
    start = time.perf_counter()
    for _ in range(calls):
        run()
    gc.collect()  # on the clock: a graph with cycles is freed here, and one without was already
    return time.perf_counter() - start


def time_once(run: Callable) -> float:
    gc.collect()
    start = time.perf_counter()
    run()
    return time.perf_counter() - start


@dataclass
class Row:
    """One workload. A side takes `data()` and returns a function that does the work once.

    A side's name starts with its library's. Floors and targets are our speed over a peer's.
    """

    name: str
    what: str
    sides: dict[str, Callable]
    data: Callable[[], tuple] = tuple
    floors: dict[str, float] = field(default_factory=dict)
    targets: dict[str, float] = field(default_factory=dict)
    per: int = 1  # how many steps or nodes one call covers
    meter: Callable = seconds
    unit: str = "s"
    first: bool = False  # also time the first result, for each side that compiles
    first_goals: dict[str, tuple[float, float]] = field(default_factory=dict)  # (floor, target)

    def measure(self) -> list[Comparison]:
        data = self.data()
        runs = {side: make(*data) for side, make in self.sides.items() if load(side)}
        require_agreement(runs)
        costs = {side: cost / self.per for side, cost in self.meter(runs).items()}
        compiling = [side for side in runs if self.first and side != "PyTorch"]
        firsts = {side: self._first_result(side) for side in compiling}
        lines = []
        for peer in [side for side in self.sides if side != OURS]:
            goals = self.floors.get(peer), self.targets.get(peer)
            pair = (firsts[OURS], firsts[peer]) if peer in firsts else None
            figures = costs[OURS], costs.get(peer), *goals, pair
            lines.append(Comparison(self.name, self.what, self.unit, peer, *figures))
        for peer, goals in self.first_goals.items():
            figures = firsts[OURS], firsts.get(peer), *goals
            lines.append(Comparison(self.name + ".first", "first result", "s", peer, *figures))
        return lines

    def _first_result(self, side: str) -> float:
        tries = 3 if self.first_goals and side in (OURS, *self.first_goals) else 1
        job = side, self.sides[side], self.data()
        return median(in_fresh_process(_time_first_result, *job) for _ in range(tries))


def _time_first_result(side: str, make: Callable, data: tuple) -> float:
    with tempfile.TemporaryDirectory() as home:
        os.environ["HOME"] = home  # Dr.Jit keeps compiled kernels there from run to run
        load(side)
        return time_once(lambda: make(*data)())


def in_fresh_process(function: Callable, *args):
    # Unlike a spawned process, a fork server's child does not inherit our peak memory.
    with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as pool:
        return pool.submit(function, *args).result()


def load(side: str) -> bool:
    """Import all that a side will use, so that no timing includes it. False if not installed."""
    library = side.split(",")[0]
    if library == OURS:
        for package in map(import_module, ["autograd.nn", "autograd.compiler"]):
            for module in pkgutil.iter_modules(package.__path__, package.__name__ + "."):
                import_module(module.name)
    if library not in PACKAGES:
        return True
    if not find_spec(PACKAGES[library]):
        return False
    module = import_module(PACKAGES[library])
    if library == "JAX":
        module.config.update("jax_enable_x64", True)
        module.devices()  # starts its runtime
    if library == "PyTorch":
        module.set_default_dtype(module.float64)
        import_module("torch._dynamo")  # or its first optimiser would
    return library != "Dr.Jit" or bool(module.has_backend(module.JitBackend.LLVM))


def require_agreement(runs: dict[str, Callable]) -> None:
    """Each side's first call must give the same numbers as ours."""
    results = {side: _flat(run()) for side, run in runs.items()}
    for side, result in results.items():
        np.testing.assert_allclose(
            result, results[OURS], 1e-7, 1e-10, equal_nan=False, err_msg=f"{side} disagrees"
        )


def _flat(result) -> np.ndarray:
    if isinstance(result, (list, tuple)):
        return np.concatenate([np.empty(0), *map(_flat, result)])
    return np.ravel(np.asarray(result))
