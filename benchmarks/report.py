"""Results as Markdown tables and a chart."""

import os
import platform
from importlib import metadata
from itertools import groupby
from pathlib import Path

from benchmarks.timer import PACKAGES, Comparison

_SCALES = {
    "s": [(1, "s"), (1e-3, "ms"), (1e-6, "µs"), (1e-9, "ns")],
    "B": [(1e9, "GB"), (1e6, "MB"), (1e3, "kB"), (1, "B")],
}


def amount(number: float, unit: str = "s") -> str:
    scales = _SCALES[unit]
    scale, name = next((each for each in scales if number >= each[0]), scales[-1])
    return f"{_rounded(number / scale)} {name}"


def times(ratio: float) -> str:
    return f"{_rounded(ratio)}×"


def verdict(goal: str, met: bool) -> str:
    return f"{goal}: {'met' if met else '**missed**'}"


def _rounded(number: float) -> str:
    return f"{float(f'{number:.3g}'):,g}"


def table(lines: list[Comparison] | list[dict[str, str]]) -> str:
    """A Markdown table, without the columns that no line uses."""
    if isinstance(lines[0], Comparison):
        rows = groupby(lines, lambda line: line.name)
        lines = [_cells(line, i == 0) for _, row in rows for i, line in enumerate(row)]
    columns = [column for column in lines[0] if any(line[column] for line in lines)]
    cells = [columns, ["---"] * len(columns), *[[line[c] for c in columns] for line in lines]]
    return "\n".join(f"| {' | '.join(row)} |" for row in cells)


def _cells(line: Comparison, leads: bool) -> dict[str, str]:
    def goal(wanted: float | None) -> str:
        if wanted is None or line.ratio is None:
            return times(wanted) if wanted else ""
        return verdict(times(wanted), line.ratio >= wanted)

    return {
        "Row": f"`{line.name}`" * leads,
        "What": line.what * leads,
        "Ours": amount(line.ours, line.unit) * leads,
        "Peer": line.peer,
        "Peer's": "skipped: not installed"
        if line.ratio is None
        else amount(line.theirs, line.unit),
        "Peer's ÷ ours": "" if line.ratio is None else times(line.ratio),
        "Floor": goal(line.floor),
        "Target": goal(line.target),
        "First result: ours, peer's": ", ".join(map(amount, line.firsts or ())),
    }


def setting() -> str:
    """The hardware and the versions."""
    wanted = ["scalar-autograd", "llvmlite", "numpy", *PACKAGES.values()]
    found = [each for name in wanted for each in [*metadata.distributions(name=name)][:1]]
    versions = ", ".join(f"{each.name} {each.version}" for each in found)
    return (
        f"{_processor()}, {os.cpu_count()} cores, {platform.system()} {platform.machine()}. "
        f"Python {platform.python_version()}, {versions}."
    )


def _processor() -> str:
    from llvmlite import binding

    features = binding.get_host_cpu_features()
    vectors = [name for name in ("avx512f", "avx2", "sve", "neon") if features.get(name)]
    return " with ".join([f"CPU {binding.get_host_cpu_name()}", *vectors[:1]])


def chart(lines: list[Comparison], path: Path) -> None:
    """Each ratio as a bar from 1×, beside its floor and target."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(8, 1.3 + 0.3 * len(lines)), layout="constrained")
    ax = figure.subplots()
    for y, line in enumerate(lines):
        below = line.ratio < (line.floor or 0)
        style = {"color": "#D55E00", "label": "below its floor"} if below else {"color": "#56B4E9"}
        ax.barh(y, line.ratio - 1, left=1, height=0.6, **style)
        ax.text(1.01, y, times(line.ratio), va="center", transform=ax.get_yaxis_transform())
    for goal, marker, fill in [("floor", "o", "black"), ("target", "D", "white")]:
        marks = [getattr(line, goal) or float("nan") for line in lines]
        ax.plot(marks, range(len(lines)), marker, color="black", markerfacecolor=fill, label=goal)
    ax.axvline(1, color="black", linewidth=0.8)
    ax.use_sticky_edges = False
    ax.set(xscale="log", ylim=(len(lines) - 0.4, -0.6))
    ax.set_xlabel("the peer's time or memory ÷ ours (further right is better)")
    ax.xaxis.set_major_formatter("{x:g}×")
    ax.xaxis.set_minor_formatter("")
    ax.set_yticks(range(len(lines)), [f"{line.name} against {line.peer}" for line in lines])
    keys = {label: handle for handle, label in zip(*ax.get_legend_handles_labels(), strict=True)}
    figure.legend(keys.values(), keys, loc="outside upper right", ncols=3, frameon=False)
    figure.savefig(path, metadata={"Date": None})
