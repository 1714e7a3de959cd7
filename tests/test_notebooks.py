import json
import re
from pathlib import Path

import pytest

from notebooks.refresh import NOTEBOOKS, WIDGET, run

# What each notebook's prose relies on, as patterns in what its cells print.
CLAIMS = {}

each_notebook = pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)


def outputs(notebook):
    return [output for cell in notebook["cells"] for output in cell.get("outputs", [])]


def check(notebook, path):
    shown = outputs(notebook)
    assert not [output for output in shown if output.get("name") == "stderr"]
    assert any(kind.startswith("image/") for output in shown for kind in output.get("data", {}))
    text = "\n".join("".join(each.get("text") or each["data"]["text/plain"]) for each in shown)
    for claim in CLAIMS[path.stem]:
        assert re.search(claim, text), claim
    assert not re.search(r" at 0x|<Axes", text)


def test_the_course_is_whole():
    assert [path.stem for path in NOTEBOOKS] == list(CLAIMS)


@each_notebook
def test_it_runs_from_an_empty_folder_and_shows_what_it_says(path):
    check(run(path, seconds=30), path)


@each_notebook
def test_the_stored_copy_can_be_read_without_a_kernel(path):
    source = path.read_text(encoding="utf-8")
    notebook = json.loads(source)
    check(notebook, path)
    code = [cell for cell in notebook["cells"] if cell["cell_type"] == "code"]
    assert [cell["execution_count"] for cell in code] == list(range(1, len(code) + 1))
    for output in outputs(notebook):
        data = output.get("data", {})
        if re.search("<script|<iframe", "".join(data.get("text/html", ""))):
            assert any(kind.startswith("image/") for kind in data)
    for unwanted in (WIDGET, str(Path(__file__).parents[1]), "iopub.", "site-packages"):
        assert unwanted not in source
    for link in re.findall(r"\]\(([\w-]+\.ipynb)\)", source):
        assert (path.parent / link).exists()
    assert len(source) < 500_000
