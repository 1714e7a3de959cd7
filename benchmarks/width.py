"""Ever wider networks, to find the size past which JAX or PyTorch is the better tool."""

from benchmarks.timer import Comparison
from benchmarks.training import DIGITS, fit_row, pytorch

JOBS = {
    f"width.{width:03}": DIGITS._replace(widths=(64, width, width, 10), epochs=epochs, lr=0.01)
    for width, epochs in [(16, 10), (32, 10), (64, 10), (128, 5), (256, 3), (512, 3)]
}

ROWS = [
    fit_row(
        name,
        job,
        {"PyTorch": pytorch},
        what=f"a step of digits, {job.shape}: {job.parameters:,} parameters",
    )
    for name, job in JOBS.items()
]


def crossovers(lines: list[Comparison]) -> str:
    """For each peer, the size from which it is faster at every size measured."""
    sentences = []
    for peer in dict.fromkeys(line.peer for line in lines if line.ratio):
        sizes = {JOBS[line.name].parameters: line.ratio for line in lines if line.peer == peer}
        last_win = max([size for size, ratio in sizes.items() if ratio >= 1], default=0)
        if beyond := [size for size in sizes if size > last_win]:
            sentences.append(f"{peer} is faster from {min(beyond):,} parameters on.")
        else:
            sentences.append(f"{peer} is still slower at {last_win:,} parameters.")
    return " ".join(sentences)
