import base64
import re
from html import unescape

import pytest

from autograd import Value, nn


def words(thing):
    html = thing._repr_html_().replace("<br>", "\n")
    return unescape(re.sub(" +", " ", re.sub("<[^>]*>", " ", html))).strip()


def test_a_value_shows_its_name_number_gradient_and_origin():
    x = Value(0.123456, "x")
    y = (x * 3e-9).named("y")
    y.backward()
    assert words(x) == "x = 0.1235 grad 3e-09"
    assert words(y) == "y = 3.704e-10 grad 1 · from multiply"
    assert words(Value(-0.0)) == "0 grad 0"


@pytest.mark.parametrize("label", ["<b> & c", r"a\b", '"q"', "重み", "a_b%$#", "two\nlines"])
def test_a_label_is_shown_as_typed(label):
    assert words(Value(1, label)) == f"{label} = 1 grad 0"


def test_a_model_lists_its_layers():
    shown = words(nn.MLP(2, [4, 1], activation=lambda z: z.sin(), output="sigmoid"))
    assert shown.startswith("MLP 2-4-1, 17 parameters")
    assert shown.endswith("hidden 1 <lambda> 2 4 12 output sigmoid 4 1 5")


def test_a_history_has_a_picture_whose_size_does_not_follow_its_length():
    history = nn.History([1 / epoch for epoch in range(1, 100_001)])
    assert words(history) == "Loss 1 → 1e-05 over 100,000 epochs"
    picture = base64.b64decode(re.search('base64,(.*?)"', history._repr_html_())[1])
    assert picture.startswith(b"\x89PNG")
    assert len(picture) < 20_000
    assert words(nn.History([])) == "No epochs were run."


def test_a_diagnosis_reads_the_same_as_text_and_as_html():
    report = nn.diagnose(nn.MLP(1, [2, 1], activation="step", seed=0), [1, 2], [3, 4])
    assert words(report).split() == str(report).split()
