import os
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

from autograd.cli import main

NEURON = ["tanh(w*x + b)", "w=0.5", "x=2", "b=-1"]


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def command(*words):
        try:
            status = main(words)
        except SystemExit as exit:
            status = exit.code
        return status, *capsys.readouterr()

    return command


def test_xor_gives_the_published_run_and_its_pictures(run):
    status, out, err = run("xor")
    assert (status, err) == (0, "")
    figures = [word for word in out.split() if word[:2] in ("0.", "1.") and len(word) == 6]
    assert figures == [
        "1.1687",
        "0.0085",
        "0.0018",
        "0.0010",
        "0.0007",
        "0.0006",
        "0.9994",
        "0.9994",
        "0.0010",
    ]
    assert "It learned XOR" in out and Path("out/walkthrough.html").exists()
    for name in "forward", "backward", "loss", "boundary":
        assert ElementTree.parse(f"out/{name}.svg").getroot().tag.endswith("svg")


@pytest.mark.parametrize(
    "options, advice",
    [("--seed 1", "--hidden 4"), ("--hidden 1", "needs two"), ("--epochs 1", "need longer"),
     ("--lr 500", "overshoot")],
)  # fmt: skip
def test_a_run_that_fails_says_so_and_what_to_try(run, options, advice):
    status, out, _ = run("xor", *options.split(), "--out", "a/b")
    assert status == 0  # getting stuck is a result of the experiment, and not an error
    assert "did not learn" in out and advice in out and Path("a/b/boundary.svg").exists()


@pytest.mark.parametrize(
    "name, start",
    [("a.svg", b"<?xml"), ("a.png", b"\x89PNG"), ("a.pdf", b"%PDF"), ("a.dot", b"digraph"),
     ("a.html", b"<!doctype")],
)  # fmt: skip
def test_draw(run, name, start):
    assert run("draw", *NEURON, "-o", name) == (0, f"Wrote {name}.\n", "")
    assert Path(name).read_bytes().startswith(start)


def test_options_and_values_in_any_order(run):
    run("draw", "-x*y", "x=2", "--mode", "backward", "-oa.dot", "y", "=", "-3", "--highlight", "x")
    assert "digraph backward" in (dot := Path("a.dot").read_text("utf-8")) and "y = −3" in dot
    run("explain", *NEURON, "--lr", "0,1", "-o", "a.html")
    assert "One step downhill" in Path("a.html").read_text("utf-8")


def test_explain(run):
    assert "The gradient ∂L/∂x = 12" in run("explain", "2*x^2 + 1", "x=3", "--wrt", "x")[1]
    assert "L = tanh(v₂) = tanh(0) = 0" in run("explain", *NEURON)[1]
    run("explain", *NEURON, "-o", "a.tex")
    assert Path("a.tex").read_text("utf-8").startswith(r"\documentclass")


@pytest.mark.parametrize(
    "words, cause",
    [
        ("draw w*x w=1 -o a.svg", "x has no value"),
        ("draw foo(1) -o a.svg", "unknown function foo"),
        (f"draw {'(' * 500}1{')' * 500} -o a.svg", "too deeply"),
        ("draw 1 -o a.jpg", ".svg, .png, .pdf, .dot, .html"),
        ("draw 1 -o nowhere/a.svg", "No such file"),
        ("draw 1", "-o/--output"),
        ("draw 1 -o a.svg --lr 1", "only for a walkthrough"),
        ("draw 1 -o a.html --depth 1", "not for a walkthrough"),
        ("explain x x=1 --wrt y", "nothing is called 'y'"),
        ("explain 1 --colour", "--colour"),
        ("explain 1/x x=0", "other than 0"),
        ("xor --hidden 0", "1 or more"),
        ("xor --lr -1", "lr"),
        ("xor --lr nan", "cannot read 'nan'"),
        ("explain x + y x=1 y=2", "in quotes"),
        ("train", "choose from"),
    ],
    ids=lambda text: text[:30],
)
def test_bad_input_gets_one_line_and_writes_nothing(run, words, cause):
    status, out, err = run(*words.split())
    assert status and not out and cause in err and err.count("\n") == 1
    assert not os.listdir()


def test_the_module_runs_through_a_pipe_that_is_not_utf8():
    command = [sys.executable, "-m", "autograd", "explain", *NEURON]
    out = subprocess.check_output(command, env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    assert "∂L/∂w" in out.decode()
