"""Rerun the notebooks and store their outputs: `make outputs`, or name the ones to rerun."""

import base64
import io
import os
import re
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
            extra_arguments=["--log-level=ERROR"],  # the kernel's own remarks, not the cells'
            resources={"metadata": {"path": folder}},
        ).execute(env=os.environ | {"TQDM_DISABLE": "1"})  # a progress bar is a timing
    notebook.metadata["language_info"] = {"name": "python"}
    for cell in notebook.cells:
        for output in cell.get("outputs", []):
            keep_stills(output.get("data", {}))
    return notebook


def keep_stills(data):
    """Cut an output down to what every viewer can show, with no kernel and no scripts."""
    data.pop(WIDGET, None)
    if "text/html" in data:
        data["text/html"] = re.sub("<iframe.*?</iframe>", "", data["text/html"], flags=re.DOTALL)
        data.pop("image/svg+xml", None)  # a diagram's HTML holds the same picture
    if "image/png" in data:
        data["image/png"] = with_palette(data["image/png"])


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
