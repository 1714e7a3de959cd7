"""Fixtures that several folders share: the worked examples, a browser and TeX."""

import json
import shutil
import subprocess
from pathlib import Path
from types import SimpleNamespace

import pytest

EXAMPLES = json.loads((Path(__file__).parent / "data" / "worked_examples.json").read_text("utf-8"))


def _worked_example(name):
    from autograd import nn

    example = EXAMPLES[name]
    setup, given = example["setup"], example["setup"]["params"]
    model = nn.MLP(2, [2, len(given["W2"])], activation="sigmoid", output="sigmoid")
    model.set_weights([given["W1"], given["W2"]], [given["b1"], given["b2"]])
    for layer, rows in zip(model.layers, example.get("names", {}).values(), strict=False):
        for neuron, labels in zip(layer.neurons, rows, strict=True):
            for weight, label in zip(neuron.w, labels, strict=True):
                weight.label = label
    loss = getattr(nn, setup["loss"])(model(setup["x"]), setup["target"])
    return SimpleNamespace(model=model, loss=loss, lr=setup["lr"], reference=example["reference"])


@pytest.fixture
def one_output():
    """The 2-2-1 example: its model, loss, lr and reference figures."""
    return _worked_example("one_output_221")


@pytest.fixture
def two_outputs():
    """The 2-2-2 example, with its weights labelled w1 to w8."""
    return _worked_example("two_outputs_222")


@pytest.fixture
def awkward_labels():
    return ["<b> & c", "a\\b", "w:1", "{x|y}", '"q"', "重み", "a_b%$#", "two\nlines", "\\N &lt;"]


@pytest.fixture(scope="session")
def browser():
    """Headless Chromium, driven by Playwright."""
    playwright = pytest.importorskip("playwright.sync_api", reason="Playwright is not installed")
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    if path is None:
        pytest.skip("there is no chromium on PATH")
    with playwright.sync_playwright() as driver:
        chromium = driver.chromium.launch(executable_path=path, args=["--disable-gpu"])
        yield chromium
        chromium.close()


@pytest.fixture
def page(browser):
    """A laptop-sized tab. An uncaught script error fails the test."""
    context = browser.new_context(viewport={"width": 1366, "height": 768})
    tab, errors = context.new_page(), []
    tab.on("pageerror", lambda error: errors.append(error))
    yield tab
    context.close()
    assert not errors


@pytest.fixture
def compile_latex(tmp_path):
    """A function that typesets the body of a document, and returns the text of the PDF."""

    def typeset(body, engine="pdflatex", preamble=""):
        for program in engine, "pdftotext":
            if shutil.which(program) is None:
                pytest.skip(f"there is no {program} on PATH")
        head = rf"\documentclass{{article}}\usepackage{{amsmath}}{preamble}\begin{{document}}"
        (tmp_path / "page.tex").write_text(f"{head}\n{body}\n\\end{{document}}\n", "utf-8")
        command = [engine, "-interaction=nonstopmode", "-halt-on-error", "page.tex"]
        run = subprocess.run(command, cwd=tmp_path, capture_output=True, timeout=120)
        log = (tmp_path / "page.log").read_text("utf-8", "replace")
        assert run.returncode == 0 and "Missing character" not in log, log[-2000:]
        return subprocess.check_output(["pdftotext", "page.pdf", "-"], cwd=tmp_path).decode()

    return typeset
