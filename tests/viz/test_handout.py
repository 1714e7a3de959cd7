import base64
import re
import shutil
import subprocess

import pytest

import autograd as ag
from autograd import Value, nn


def numbered(sheet):
    return dict(re.findall(r"\((\d+)\) +(.+?) = ", str(sheet)))


def test_the_key_matches_the_questions_and_the_reference(one_output):
    sheet = ag.worksheet(one_output.loss, lr=one_output.lr)
    assert numbered(sheet) == numbered(sheet.key) and len(numbered(sheet)) == 7 + 15 + 9
    key = " ".join(str(sheet.key).split())
    assert "= (−0.05223) × 1 = −0.05223 (18)" in key
    assert f"= {one_output.reference['updated']['W1'][0][0]:.4} (24)" in key


def test_the_exercise_gives_no_answer_away(one_output):
    sheet = ag.worksheet(one_output.loss)
    [picture] = re.findall(r"!\[.*\]\(data:image/svg\+xml;base64,(.*)\)", sheet.markdown())
    svg = base64.b64decode(picture).decode()
    assert "w₁₁ = 0.5" in svg and "w_{11} = 0.5" in sheet.markdown() and "____" in svg
    for answer in "0.6457", "0.4789", "0.2288", "0.05223":
        assert answer not in svg + sheet.latex() and answer in sheet.key.diagram.svg()


def test_params_limit_the_questions(one_output):
    asked = [*numbered(ag.worksheet(one_output.loss, params=["w31"])).values()]
    assert asked[7:] == ["∂L/∂y", "∂L/∂z₃", "∂L/∂w₃₁"]


def test_a_lone_value_and_a_pass_too_large_to_work_by_hand():
    assert numbered(ag.worksheet(Value(1, "x"))) == {"1": "∂x/∂x"}
    with pytest.raises(ValueError, match="too large to work by hand"):
        ag.worksheet(nn.MLP(2, [8, 8, 1])([1, 2]))


def test_saved_markdown_links_to_a_picture_beside_it(one_output, tmp_path):
    sheet = ag.worksheet(one_output.loss)
    sheet.save(tmp_path / "week 1 (a).md")
    [name] = re.findall(r"!\[.*\]\((.*)\)", (tmp_path / "week 1 (a).md").read_text("utf-8"))
    assert (
        name == "week-1--a-.md.svg" and (tmp_path / name).read_text("utf-8") == sheet.diagram.svg()
    )
    assert "natural logarithm" in str(sheet) and "1/(1 + exp(−z))" in str(sheet)


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="there is no pdflatex on PATH")
def test_saved_latex_shows_the_diagram(one_output, tmp_path):
    ag.worksheet(one_output.loss).save(tmp_path / "a_1.tex")
    subprocess.run(["pdflatex", "-interaction=batchmode", "a_1.tex"], cwd=tmp_path, check=True)
    assert b"a_1.tex.pdf" in (tmp_path / "a_1.log").read_bytes()
