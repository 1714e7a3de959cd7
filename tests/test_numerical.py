import math
import random

import numpy as np
import pytest

import autograd as ag
from autograd import Value, nn


def skewed(function, factor):
    """The same function, with every slope wrong by a factor."""
    skew = ag.primitive("skew", lambda x: x, lambda result, x: factor)
    return lambda x: skew(function(x))


def verdicts(report):
    return [row.verdict for row in report.rows]


HARD = {
    "ordinary": (lambda x: x.tanh() * x, 0.7, math.tanh(0.7) + 0.7 / math.cosh(0.7) ** 2),
    "huge x": (lambda x: x * x, 1e150, 2e150),
    "huge x, gentle slope": (ag.log, 1e300, 1e-300),
    "huge x, short waves": (ag.sin, 1e10, math.cos(1e10)),
    "huge result": (ag.exp, 709.0, math.exp(709)),
    "tiny result": (ag.exp, -600.0, math.exp(-600)),
    "tiny x, tiny scale": (ag.log, 1e-300, 1e300),
    "tiny x, usual scale": (ag.exp, 1e-300, 1.0),
    "tiny x, absorbed": (lambda x: ag.log(1 + x), 1e-30, 1.0),
    "tiny x, half absorbed": (lambda x: ag.log(1 + x), 1e-13, 1.0),
    "tiny scale at 0": (lambda x: ag.sin(1e15 * x), 0.0, 1e15),
    "near the edge of sqrt": (ag.sqrt, 1e-12, 5e5),
    "near the edge of asin": (ag.asin, 1 - 2**-30, (2**-29 - 2**-60) ** -0.5),
    "near a pole": (lambda x: 1 / (x - 1), 1 + 2**-30, -(2.0**60)),
    "near a kink": (lambda x: abs(x - 1), 1.00001, 1.0),
    "very near a kink at 0": (abs, -1e-30, -1.0),
    "near a jump": (lambda x: x + ag.step(x - 1), 0.99999, 1.0),
    "on the edge": (lambda x: x**2.5 + x, 0.0, 1.0),
    "cancelling": (lambda x: (x + 1e6) - 1e6, 0.3, 1.0),
    "a narrow bump": (lambda x: ag.exp(-(((x - 1) * 2**20) ** 2)), 1 + 2**-20, -(2**21) / math.e),
}


@pytest.mark.parametrize("case", HARD)
def test_measures_hard_slopes_and_catches_an_error_of_a_thousandth(case):
    function, x, slope = HARD[case]
    report = ag.gradcheck(function, x)
    assert report and verdicts(report) == ["agrees"], report
    assert report.rows[0].numerical == pytest.approx(slope, rel=1e-4, abs=0)
    for factor in (1.001, -1.0, 0.0):
        wrong = ag.gradcheck(skewed(function, factor), x)
        assert not wrong and verdicts(wrong) == ["differs"], wrong


@pytest.mark.parametrize(
    ("function", "x"),
    [
        (lambda x: x * x, 0.0),
        (lambda x: x**7, 0.0),
        (lambda x: x**1.5, 0.0),
        (lambda x: (x - 3) ** 2 + 5, 3.0),
        (ag.cos, 0.0),
        (ag.sin, math.pi / 2),
        (ag.relu, -1e-30),
        (lambda x: ag.relu(x - 1), 0.9999),
        (lambda x: 3.0, 1.0),
        (lambda x: ag.sin(x) ** 2 + ag.cos(x) ** 2 - 1, 0.4),
    ],
)
def test_flat_places_agree_but_not_with_a_slope(function, x):
    assert (report := ag.gradcheck(function, x)), report
    assert not ag.gradcheck(lambda x: function(x) + 1e-3 * (x - x.detach()), x)


def test_random_programs_pass_and_their_skewed_twins_fail():
    unary = [ag.sin, ag.tanh, ag.softplus, ag.gelu, ag.atan, ag.erf, abs, ag.leaky_relu]
    generator = random.Random(0)
    for _ in range(200):
        plan = [(generator.choice(unary), generator.uniform(-2, 2)) for _ in range(4)]

        def program(x, plan=plan):
            y = x
            for function, weight in plan:
                y = function(y * weight + 0.3) + weight * x
            return y

        x = generator.choice([-1, 1]) * 10 ** generator.uniform(-9, 3)
        assert (report := ag.gradcheck(program, x)), report
        assert not ag.gradcheck(skewed(program, 1.001), x)


@pytest.mark.parametrize(
    ("function", "x", "sides"),
    [(ag.relu, 0.0, (0, 1)), (abs, 0.0, (-1, 1)), (lambda x: ag.maximum(x * x, 4), 2.0, (0, 4))],
)
def test_says_so_at_a_kink(function, x, sides):
    report = ag.gradcheck(function, x)
    assert not report and verdicts(report) == ["kink"]
    assert "{} left, {} right".format(*sides) in str(report)


@pytest.mark.parametrize(("function", "x"), [(ag.step, 0.0), (ag.sin, 1e18)])
def test_says_so_when_it_cannot_tell(function, x):
    report = ag.gradcheck(function, x)
    assert not report and verdicts(report) == ["unclear"], report


def test_says_when_a_slope_is_lost_in_rounding():
    report = ag.gradcheck(ag.sigmoid, 40.0)
    assert report and verdicts(report) == ["too small to measure"]


def test_finds_which_slope_of_a_primitive_is_wrong():
    area = ag.primitive("area", lambda w, h: w * h, lambda result, w, h: (h, h))
    report = ag.gradcheck(lambda width, height: area(width, height), 2.0, 3.0)
    assert [(row.name, row.verdict) for row in report.rows] == [
        ("width", "agrees"),
        ("height", "differs"),
    ]
    assert str(report).splitlines()[4].split()[:4] == ["height", "3", "3", "2"]


def test_names_each_number_of_nested_arguments_and_results():
    def function(p, table):
        return [p["w"][0] * table[0, 1], p["b"] + table[0, 0]]

    report = ag.gradcheck(function, {"w": [2.0], "b": 1}, np.array([[3.0, 4.0]]))
    assert report
    assert {row.name: row.analytic for row in report.rows if row.analytic} == {
        "result[0] in p['w'][0]": 4,
        "result[0] in table[0, 1]": 2,
        "result[1] in p['b']": 1,
        "result[1] in table[0, 0]": 1,
    }


def test_argnums_leaves_other_arguments_as_they_are():
    report = ag.gradcheck(lambda n, x: sum(x**k for k in range(n)), 3, 2.0, argnums=1)
    assert report and [(row.name, row.analytic) for row in report.rows] == [("x", 5)]


def test_checks_second_derivatives():
    report = ag.gradcheck(ag.grad(lambda x: x**3), 3.0)
    assert report and report.rows[0].analytic == 18


def test_checks_a_model_and_leaves_it_as_it_was():
    model = nn.MLP(2, [6, 2], activation="tanh", seed=0)
    before = model.get_weights()
    report = ag.gradcheck(lambda _: nn.cross_entropy(model([0.3, -1]), 1), model.parameters())
    assert report and all(row.analytic for row in report.rows)
    assert report.rows[0].name == "w₁₁"
    assert model.get_weights() == before
    assert not any(p.grad for p in model.parameters())


def test_a_long_report_leads_with_its_failures():
    report = ag.gradcheck(lambda xs: ag.sum(xs[:-1]) + xs[-1].detach(), [1.0] * 50)
    lines = str(report).splitlines()
    assert "49 of 50" in lines[0] and lines[3].startswith("xs[49]") and len(lines) < 30


def test_labels_stay_text_in_html():
    page = ag.gradcheck(ag.exp, Value(1.0, label="<b> & c"))._repr_html_()
    assert "<td>&lt;b&gt; &amp; c</td>" in page


@pytest.mark.parametrize(
    ("arguments", "error", "words"),
    [
        ((Value(1.0), 1.0), TypeError, "takes a function"),
        ((lambda: 1.0,), ValueError, "needs a number in"),
        ((ag.exp, "1"), TypeError, "str"),
        ((ag.atan, math.inf), ValueError, "finite"),
        ((ag.log, -1.0), ValueError, "positive"),
        ((ag.sqrt, 0.0), FloatingPointError, "sqrt"),
        ((lambda x: x * random.random(), 1.0), ValueError, "two calls differed"),
    ],
)
def test_bad_input_names_its_cause(arguments, error, words):
    with pytest.raises(error, match=words):
        ag.gradcheck(*arguments)
