"""The playground and inline walkthroughs, driven in a real JupyterLab on loopback."""

import json
import os
import re
import secrets
import subprocess
import sys
import time
from contextlib import contextmanager

import nbformat
import pytest

expect = pytest.importorskip("playwright.sync_api", reason="Playwright is not installed").expect
expect.set_options(timeout=30_000)


@contextmanager
def serve(folder):
    """JupyterLab on this folder, with none of the user's settings. Gives a notebook's address."""
    token = secrets.token_hex()
    places = ["CONFIG", "DATA", "RUNTIME"]
    settings = {f"JUPYTER_{place}_DIR": str(folder / f".{place}") for place in places}
    options = [
        "--no-browser", "--allow-root", "--ip=127.0.0.1", "--port=0", "--expose-app-in-browser",
        "--LabApp.extension_manager=readonly", "--LabApp.news_url=None",
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    ]  # fmt: skip
    log = folder / "server.log"
    with log.open("w") as stream:
        server = subprocess.Popen(
            [sys.executable, "-m", "jupyterlab", *options],
            cwd=folder,
            env=os.environ | settings | {"JUPYTER_TOKEN": token},
            stdout=stream,
            stderr=stream,
        )
    try:
        deadline = time.monotonic() + 60
        while "is running at" not in log.read_text():
            assert server.poll() is None and time.monotonic() < deadline, log.read_text()
            time.sleep(0.1)
        [record] = folder.glob(".RUNTIME/jpserver-*.json")
        port = json.loads(record.read_text())["port"]
        yield lambda name: f"http://127.0.0.1:{port}/lab/tree/{name}?token={token}&reset"
    finally:
        server.terminate()
        server.wait(30)


@pytest.fixture
def notebook(page, tmp_path):
    """Opens a notebook of these cells. Gives a function that runs one and returns its output."""

    def run(index):
        page.evaluate(
            """async (index) => {
                const panel = jupyterapp.shell.currentWidget;
                await panel.sessionContext.ready;
                panel.content.activeCellIndex = index;
                await jupyterapp.commands.execute("notebook:run-cell");
            }""",
            index,
        )
        return page.locator(".jp-CodeCell").nth(index).locator(".jp-OutputArea")

    def start(*sources):
        cells = [nbformat.v4.new_code_cell(source) for source in sources]
        kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
        nbformat.write(nbformat.v4.new_notebook(cells=cells, metadata=kernel), tmp_path / "a.ipynb")
        page.set_viewport_size({"width": 1366, "height": 2000})  # cells out of sight are not drawn
        page.goto(address("a.ipynb"))
        page.wait_for_function(
            "window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel?.status"
            " === 'idle'",
            timeout=60_000,
        )
        return run

    with serve(tmp_path) as address:
        yield start
        page.goto("about:blank")


def test_the_playground(notebook):
    run = notebook(
        "import autograd as ag\nplay = ag.playground('moons', layers=[3])\nplay",
        "print(play.model, len(play.history.loss), 'epochs')",
    )
    widget = run(0).locator(".ag-playground")
    status, message = widget.locator(".agp-status"), widget.get_by_role("alert")

    def press(name):
        widget.get_by_role("button", name=name, exact=True).click()

    def pictures():
        return widget.locator("canvas").evaluate_all("all => all.map(each => each.toDataURL())")

    def enter(label, text):
        widget.get_by_label(label).fill(text)
        widget.get_by_label(label).press("Enter")

    expect(status).to_contain_text("epoch 0 ")
    start = pictures()
    assert len(start) == 3 + 1
    press("Step")
    expect(status).to_contain_text("epoch 1 ")
    press("Play")
    expect(status).to_contain_text(re.compile(r"epoch \d\d"))
    press("Pause")
    expect(widget.get_by_role("button", name="Play")).to_be_visible()
    assert not set(start) & set(pictures())
    press("Reset")
    expect(status).to_contain_text("epoch 0 ")
    assert pictures() == start

    enter("Hidden layers", "<b>8</b>")
    expect(message).to_contain_text("but got '<b>8</b>'")
    expect(widget.get_by_label("Hidden layers")).to_have_value("3")
    enter("Hidden layers", "2, 2")
    expect(widget.locator(".agp-tiles canvas")).to_have_count(4)
    widget.get_by_label("Data", exact=False).first.select_option("xor")
    widget.get_by_label("Activation").select_option("gelu")
    widget.get_by_label("Optimiser").select_option("sgd")
    enter("Rate", "0.25")

    # The next cell gets the very model, and taking it pauses.
    press("Play")
    expect(status).to_contain_text(re.compile("epoch [1-9]"))
    printed = run(1)
    expect(printed).to_contain_text("MLP(2, [2, 2, 1], activation='gelu', output='sigmoid')")
    expect(widget.get_by_role("button", name="Play")).to_be_visible()
    epochs = re.search(r"(\d+) epochs", printed.inner_text())[1]
    expect(status).to_contain_text(f"epoch {epochs} ")

    widget.locator("[data-row='199']").click()
    expect(widget).to_contain_text(f"Row 199, with the weights of epoch {epochs}")
    steps = widget.frame_locator("iframe")
    steps.get_by_role("button", name="Next").click()
    expect(steps.get_by_text("Step 2 of")).to_be_visible()
    steps.locator("body").press("End")
    expect(steps.locator("section:visible")).to_contain_text("0.25")  # the update, at our rate
    press("Close")
    expect(widget.locator("iframe")).to_have_count(0)


def test_two_views_share_one_run_which_ends_when_they_go(notebook, page):
    run = notebook(
        "import autograd as ag\nplay = ag.playground()\ndisplay(play, play)",
        "import time\nbefore = len(play.history.loss)\ntime.sleep(1)\n"
        "print('trained on for', len(play.history.loss) - before)",
    )
    views = run(0).locator(".ag-playground")
    views.first.get_by_role("button", name="Play").click()
    expect(views.nth(1).locator(".agp-status")).to_contain_text(re.compile(r"epoch \d\d"))
    page.evaluate("jupyterapp.commands.execute('notebook:clear-all-cell-outputs')")
    expect(run(1)).to_contain_text(re.compile(r"trained on for [012]\b"))  # asked for already


def test_walkthroughs_in_one_notebook_keep_their_own_place_and_keys(notebook, page):
    run = notebook(
        "import autograd as ag\nag.walkthrough(ag.Value(2, '<b>$a$') ** 2, lr=0.1)",
        "ag.walkthrough(ag.Value(3, 'c').tanh())",
    )
    first, second = run(0).frame_locator("iframe"), run(1).frame_locator("iframe")
    expect(first.locator("section:visible")).to_contain_text("<b>$a$")
    first.get_by_role("button", name="Next").click()
    page.keyboard.press("ArrowRight")
    expect(first.get_by_text("Step 3 of")).to_be_visible()
    expect(second.get_by_text("Step 1 of")).to_be_visible()
    second.get_by_role("button", name="Next").click()
    expect(second.get_by_text("Step 2 of")).to_be_visible()
    expect(first.get_by_text("Step 3 of")).to_be_visible()
    expect(page.locator(".jp-OutputArea img:visible")).to_have_count(0)  # the stills stay hidden
