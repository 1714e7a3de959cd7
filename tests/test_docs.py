"""The README and the manual: every example runs, and every link leads somewhere."""

import re
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

import autograd as ag
from autograd import nn

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def examples(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("page", [*filter(examples, PAGES)], ids=lambda page: page.name)
def test_the_examples_run(page, tmp_path, monkeypatch):
    blocks = examples(page)
    runnable = [block for block in blocks if find_spec("torch") or "torch" not in block]
    (tmp_path / "examples.py").write_text("\n".join(runnable), "utf-8")
    monkeypatch.setenv("MPLBACKEND", "agg")
    monkeypatch.setenv("PYTHONUTF8", "1")
    command = [sys.executable, "examples.py"]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, encoding="utf-8", timeout=300)
    assert (run.returncode, run.stderr) == (0, "")
    # In `print(…)  # text`, the comment is what it prints.
    for claim in re.findall(r"^print\(.*\)  +# (.*)$", "\n".join(runnable), re.MULTILINE):
        assert claim in run.stdout.splitlines()
    if runnable != blocks:
        pytest.skip("the other examples ran, but PyTorch is not installed")


@each_page
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!https?:)([^)#\s]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_reference_has_every_public_name():
    words = set(re.findall(r"\w+", (ROOT / "docs/api.md").read_text("utf-8")))
    assert {*ag.__all__, *nn.__all__} - words == set()
