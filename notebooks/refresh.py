"""Rerun the notebooks and store their outputs: `make outputs`, or name the ones to rerun."""

import base64
import io
import sys
import tempfile
import time
from pathlib import Path

import nbformat
from nbclient import NotebookClient
from PIL import Image

NOTEBOOKS = sorted(Path(__file__).parent.glob("*.ipynb"))
WIDGET = "application/vnd.jupyter.widget-view+json"


def run(path, seconds=120):
    """The notebook, run from an empty folder in a new kernel, less all that varies between runs."""
    notebook = nbformat.read(path, as_version=4)
    deadline = time.monotonic() + seconds
    with tempfile.TemporaryDirectory() as folder:
        NotebookClient(
            notebook,
            timeout_func=lambda cell: max(deadline - time.monotonic(), 0.01),
            record_timing=False,
            store_widget_state=False,
            coalesce_streams=True,
            resources={"metadata": {"path": folder}},
        ).execute()
    notebook.metadata["language_info"] = {"name": "python"}
    for cell in notebook.cells:
        for output in cell.get("outputs", []):
            data = output.get("data", {})
            # A widget dies with its kernel. Without it, viewers show the still picture beside it.
            data.pop(WIDGET, None)
            if "image/png" in data:
                data["image/png"] = with_palette(data["image/png"])
    return notebook


def with_palette(png):
    """A plot looks the same in 256 colours, at under half the size."""
    smaller = io.BytesIO()
    image = Image.open(io.BytesIO(base64.b64decode(png))).convert("RGB")
    image.quantize(method=Image.Quantize.MAXCOVERAGE).save(smaller, "png", optimize=True)
    return base64.b64encode(smaller.getvalue()).decode()


if __name__ == "__main__":
    for path in map(Path, sys.argv[1:] or NOTEBOOKS):
        nbformat.write(run(path), path)
        print(f"{path.name}: {path.stat().st_size // 1000} kB")
