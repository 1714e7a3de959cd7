import json
import re
from pathlib import Path

import pytest

from notebooks.refresh import NOTEBOOKS, WIDGET, run

# What each notebook's prose relies on, as patterns in what its cells print.
CLAIMS = {
    "1-values": [
        r"12\.009", r"w\.grad = 12\.0", r"after h: .* x 39", r"after h: .* h 7 .* x 21",
        r"\['x', 'h', 'u', 'f'\]", "agree with 2 of 2", r"L = 0\.0026",
    ],
    "2-backpropagation-by-hand": [
        r"loss = 0\.4789", "y − t", r"Right: ∂L/∂w₁₁", r"Wrong: ∂L/∂w₂₁", r"Right: ∂L/∂w₅",
        r"followed only the path", r"(w[₁-₈] +(\S+) +\2\n){8}", r"w₁ +0\.000447584",
        r"nudging: +0\.0004476\s+.*old W₂: 0\.0004476\n.*new W₂: 0\.000374", r"0\.3037 → 0\.2859",
    ],
    "3-xor": [
        "AND: .* converged", "\nOR: .* converged", "XOR: .* did not converge",
        r"\[0\. 1\. 1\. 0\.\]", r"loss: 1\.0  gradients: \[0\.0(, 0\.0){8}\]", r"1\.169 → 0\.0007",
        r"\[0, 1\] → (\(.*\))\n\[1, 0\] → \1",
        r"2-2-1 .* from [45]\d of", r"2-4-1 .* (9[5-9]|100) of",
    ],
    "4-activations-and-losses": [
        r"mse: .* dL/dz = -0\.0049", r"bce: .* dL/dz = -0\.9975",
        r"2 neurons: .* 0\.[1-9].*\n4 neurons: .* 0\.00[1-9].*\n16 neurons: .* 0\.000",
    ],
    "5-optimisers": [
        r"0\.01: loss 8\.07", r"0\.07: loss 1\.16", r"\[119, 147, 196,", r"batch of 1: loss 2\.",
        r"26 in w and 2 in b, .* 0\.077",
        r"batch of 25: loss 2\.", r"momentum: loss 1\.17", r"\(-1\.0, -4\.0\) → \(-0\.6, -3\.6\)",
    ],
    "6-depth": [
        "Vanishing gradients in hidden 1", "Exploding gradients in hidden 1", "training diverged",
        r"sigmoid: .* → 0\.2[45]", r"relu: .* → 0\.0[01]", r"xavier: .* → 0\.1",
        r"Dead ReLUs in hidden 1: ([7-9]|1\d) of 12",
    ],
    "7-beyond-toys": [
        r"9[5-9]\.\d% right", r"compile=True: (loss \S+)\ncompile=False: \1",
        r"\[0\.3, 0\.2\] (\[.*?\]) \1\n\[0\.6, 0\.1\] (\[.*?\]) \2",
        r"spread 0\.4[45]\d, recovery 0\.1[12]",
    ],
}  # fmt: skip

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
        if re.match("<?(Diagram|Walkthrough|Playground)", "".join(data.get("text/plain", ""))):
            assert "image/png" in data or "<img " in "".join(data["text/html"])
    here = str(Path(__file__).parents[1])
    for unwanted in (WIDGET, "<script", "<iframe", "iopub.", "site-packages", here):
        assert unwanted not in source
    for link in re.findall(r"\]\(([\w-]+\.ipynb)\)", source):
        assert (path.parent / link).exists()
    assert len(source) < 300_000
