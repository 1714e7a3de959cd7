"""LaTeX that compiles, with labels that come out as typed."""

import shutil
import subprocess

import pytest

import autograd as ag
from autograd import Value, nn
from autograd.tutor.expression import FUNCTIONS


def labelled(labels):
    return ag.sum([Value(2, label) ** 2 for label in labels])


def test_every_kind_of_document_and_operation_compiles(one_output, two_outputs, compile_latex):
    a, zero = Value(0.3, "α"), Value(0)
    every = [
        f(*[a] * max(counts, default=3))
        for name, (f, counts) in FUNCTIONS.items()
        if name != "hinge"
    ]
    every += [nn.hinge(a, 1), nn.cross_entropy([a, a * 3e-9], 0), a**a / -a, ag.where(a, a, 1)]
    sheet = ag.worksheet(one_output.loss, lr=2)
    documents = [
        *map(ag.explain, every),
        ag.explain(zero.sqrt() + zero, zero),
        ag.explain(one_output.loss),
        ag.explain(two_outputs.loss, "w1"),
        ag.check(two_outputs.loss, {"w1": "0.00275", "w5": "0.0818"}),
        sheet,
        sheet.key,
    ]
    text = compile_latex("\n\n".join(document.latex() for document in documents))
    assert "0.0004476" in text and "Answer key" in text


def test_labels_in_text(awkward_labels):
    text = str(ag.explain(labelled(awkward_labels)))
    assert all(label.replace("\n", "↵") in text for label in awkward_labels)


def test_labels_in_latex(awkward_labels, compile_latex):
    labels = [label for label in awkward_labels if label.isascii()] + [r"\input{x}", "a--b", "^~`"]
    whys = [ag.explain(Value(2, label) ** 2, label).latex() for label in labels]
    text = "".join(compile_latex("\n\n".join(whys), preamble=r"\usepackage[T1]{fontenc}").split())
    for label in labels[:-1]:
        assert all(word in text for word in label.split())


def test_a_japanese_label_with_a_font_that_has_it(compile_latex):
    fonts = shutil.which("fc-list") and subprocess.check_output(["fc-list", ":lang=ja", "family"])
    if not fonts:
        pytest.skip("there is no Japanese font")
    family = min(fonts.decode().splitlines()).split(",")[0]
    preamble = rf"\usepackage{{xeCJK}}\setCJKmainfont{{{family}}}"
    if not subprocess.run(["sh", "-c", "kpsewhich xeCJK.sty"], capture_output=True).stdout:
        pytest.skip("there is no xeCJK")
    assert "重み" in compile_latex(ag.explain(labelled(["重み"])).latex(), "xelatex", preamble)


def test_markdown_holds_no_markup_of_the_users(awkward_labels):
    markdown = ag.explain(labelled([*awkward_labels, "<script>", "[a](b)"]))._repr_markdown_()
    assert not any(part in markdown for part in ("<b>", "<script", "](", "&lt;"))


def test_each_format_is_saved_as_utf8(one_output, tmp_path):
    why = ag.explain(one_output.loss, "w11")
    for name, content in [("a.txt", str(why)), ("a.MD", why.markdown()), ("a.tex", why.latex())]:
        why.save(tmp_path / name)
        assert content in (tmp_path / name).read_text("utf-8")
    if shutil.which("pdflatex") is None:
        pytest.skip("there is no pdflatex on PATH")
    subprocess.run(["pdflatex", "-interaction=batchmode", "a.tex"], cwd=tmp_path, check=True)
