"""Ever wider networks, to find the size past which JAX or PyTorch is the better tool."""

from itertools import pairwise

from benchmarks.training import DIGITS, fit_row, pytorch


def _row(width, epochs):
    job = DIGITS._replace(widths=(64, width, width, 10), epochs=epochs, lr=0.01)
    parameters = sum((a + 1) * b for a, b in pairwise(job.widths))
    what = f"a step of digits, 64-{width}-{width}-10: {parameters:,} parameters"
    return fit_row(f"width.{width:03}", job, {"PyTorch": pytorch}, what=what)


ROWS = [_row(*each) for each in [(16, 20), (32, 20), (64, 10), (128, 10), (256, 5), (512, 3)]]
