"""Rendering: file types, users' text, Graphviz's stderr, and threads."""

import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from xml.etree import ElementTree

import graphviz
import pygraphviz
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import autograd as ag
from autograd import Value


def lines(svg):
    return [text.text for text in ElementTree.fromstring(svg).iterfind(".//{*}text")]


def test_each_file_type(one_output, tmp_path):
    diagram = ag.draw(one_output.loss)
    assert isinstance(diagram.dot, graphviz.Digraph)
    for name, start in {
        "a.svg": b"<?xml",
        "a.PNG": b"\x89PNG",
        "a.pdf": b"%PDF",
        "a.dot": b"digraph",
    }.items():
        diagram.save(tmp_path / name)
        assert (tmp_path / name).read_bytes().startswith(start)
    alone = pygraphviz.AGraph(tmp_path / "a.dot").draw(format="svg", prog="dot")
    assert alone.decode() == diagram.svg()
    with pytest.raises(ValueError, match=r"\.svg, \.png, \.pdf, \.dot"):
        diagram.save(tmp_path / "a.jpg")
    assert not (tmp_path / "a.jpg").exists()


def test_labels_are_shown_as_typed(awkward_labels):
    for label in [*awkward_labels, 'charset="x"', "a\\", "]]>", "\\G\\l"]:
        drawn = lines(ag.draw((Value(2, label) * 3).named(label + "!")).svg())
        assert f"{label} = 2" in "\n".join(drawn) and f"{label}! = " in "\n".join(drawn)


def test_labels_in_pdf(awkward_labels, tmp_path):
    if shutil.which("pdftotext") is None:
        pytest.skip("there is no pdftotext on PATH")
    labels = [label for label in awkward_labels if label.isascii()]
    ag.draw(ag.sum([Value(1, label) for label in labels])).save(tmp_path / "a.pdf")
    text = subprocess.check_output(["pdftotext", tmp_path / "a.pdf", "-"]).decode()
    assert all(word in text for label in labels for word in label.split())


@settings(derandomize=True, database=None, deadline=None, max_examples=150)
@given(st.text(st.characters() | st.sampled_from("<>&\\\"'\n\t ;#]\ud800\ufffe"), max_size=12))
def test_any_label_gives_well_formed_output(label):
    x = Value(0, label)
    loss = (x.sqrt() * 2).named(label + label)
    assert "grad undefined" in lines(ag.draw(loss).svg())
    assert ag.walkthrough(loss, lr=1).html().encode().count(b"<script") == 1


def test_restyling_shows_and_a_broken_graph_raises_and_spares_the_file(tmp_path):
    diagram = ag.draw(Value(1) * 2)
    diagram.dot.attr(bgcolor="pink")
    assert 'fill="pink"' in diagram.svg()
    (old := tmp_path / "a.svg").write_text("old")
    diagram.dot.node("broken", "<<b>unclosed>")
    with pytest.raises(ValueError, match="Graphviz cannot draw"):
        diagram.save(old)
    assert old.read_text() == "old" and ag.draw(Value(1)).svg()


def test_a_fresh_process_needs_no_dot_says_nothing_and_stays_light(tmp_path):
    script = (
        "import os, sys; os.environ['PATH'] = ''; import autograd as ag;"
        "ag.draw(ag.Value(1) * 2).save('a.png');"
        "assert not {'numpy', 'matplotlib', 'llvmlite', 'anywidget'} & set(sys.modules)"
    )
    run = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True)
    assert (run.returncode, run.stdout, run.stderr) == (0, b"", b"")


def test_threads_get_their_own_pictures(capfd):
    diagrams = [ag.draw((Value(i) * i).tanh()) for i in range(40)]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda d: d.svg(), diagrams)) == [d.svg() for d in diagrams]
    subprocess.run([sys.executable, "-c", "import sys; sys.stderr.write('still here')"])
    assert capfd.readouterr().err == "still here"
