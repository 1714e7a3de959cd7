import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import autograd as ag
from autograd.tutor.expression import FUNCTIONS, evaluate, read_values

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=300)


def result(text, values="x=3 y=2"):
    return evaluate(text, read_values(values)).data


@pytest.mark.parametrize(
    "text, expected",
    [
        ("2*x^2 + 1", 19),
        ("2×x² − 1", 17),
        ("−x^2", -9),
        ("y^x^2", 512),
        ("x^-1 + x⁻¹", 2 / 3),
        ("x ÷ y·4", 6),
        ("[x + 1]*½", 2),
        ("√(x + 1) + LN(e)", 3),
        ("max(x, y) + sum(x, y, 007)", 15),
        ("sin(π/2) + 1e-3", 1.001),
        ("z = x*y; L = z + z", 12),
        ("z = x\r\nz + 1;", 4),
        ("z = x\rz + 1", 4),
        ("e^{-x}", math.exp(-3)),
        ("bce(σ(0), 1)", math.log(2)),
    ],
)
def test_formulas_as_people_mean_them(text, expected):
    assert result(text) == pytest.approx(expected)


def test_any_name_will_do():
    assert result("lambda*w₁ + w1 + e + 重み", "lambda=2, w₁ = 0,5; w1=−1/4 e=1e2 重み=0") == 100.75


def test_an_angle_may_be_given_in_pi():
    assert result("sin(a) + cos(b)", "a=pi/6 b=−2*π") == pytest.approx(1.5)


def test_a_fixed_exponent_has_a_slope_at_a_negative_base():
    assert ag.explain(evaluate("x^3", read_values("x=-2")), "x").total == 12


@pytest.mark.parametrize(
    "text, words",
    [
        ("x + w", "w has no value"),
        ("foo(x)", "unknown function foo; choose from abs"),
        ("2x", r"such as \* between 2 and x"),
        ("x(y + 1)", "x is a variable"),
        ("sin x", r"write sin\(x\)"),
        ("sin + 1", "sin is a function"),
        ("hypot(x)", "takes 2 argument"),
        ("0,5*x", "write 0,5 as 0.5"),
        ("(x", "do not pair"),
        ("x +", "out of place"),
        ("x // y", "out of place"),
        ("", "empty"),
        ("x; y", "needs a name"),
        ("x = 1", "given twice"),
        ("log(x - 3)", "needs a positive number, but x - 3 = 0"),
        ("(-8)^0.5", "negative base"),
        ("1/0", "other than 0"),
        ("9^9^9", "too large"),
        ("1e308*x", "too large"),
        ("|x|", r"as abs\(x\)"),
        ("np.exp(x)", r"as exp\(x\)"),
        ("f(x) = x^2", "without its arguments"),
        ("x.data", "no meaning"),
        ("__import__('os')", "no meaning"),
        ("eval(x)", "unknown function"),
        ("(" * 1000 + "x" + ")" * 1000, "too deeply"),
        ("-" * 4000 + "x", "too deeply"),
        ("x" + "+x" * 2000, "too deeply"),
        ("x" + "^x" * 2000, "too deeply"),
        ("x" * 6000, "limit is 5,000"),
    ],
    ids=lambda text: text[:20],
)
def test_each_refusal_names_its_cause(text, words):
    with pytest.raises((ValueError, ArithmeticError), match=words):
        result(text)


@pytest.mark.parametrize(
    "values, words",
    [("x", "as in x=2"), ("x=", "for x"), ("x=1 x=2", "twice"), ("x=1 2", "one number"),
     ("x=nan", "for x"), ("x=1,234", "could mean")],
)  # fmt: skip
def test_bad_values(values, words):
    with pytest.raises(ValueError, match=words):
        read_values(values)


WORDS = [*FUNCTIONS, *"xy+-*/^()(),;=²⁻−×½√ .e0", "**", "1e308", "2", "if", "not", "z="]


@seeded
@given(st.text(max_size=30) | st.lists(st.sampled_from(WORDS), max_size=14).map("".join))
def test_any_text_gives_a_finite_number_or_a_one_line_refusal(text):
    for attempt in (lambda: result(text), lambda: result("x", f"x={text}")):
        try:
            assert math.isfinite(attempt())
        except (ValueError, ArithmeticError) as error:
            assert len(str(error).splitlines()) == 1


def _grow(parts):
    signs = st.sampled_from([("+", "+"), ("−", "-"), ("×", "*"), ("/", "/"), ("^", "**")])
    calls = st.sampled_from([("({})", "({})"), ("−{}", "-{}"), ("tanh({})", "tanh({})")])
    return st.builds(
        lambda a, s, b: tuple(map("".join, zip(a, s, b, strict=True))), parts, signs, parts
    ) | st.builds(lambda call, a: tuple(map(str.format, call, a)), calls, parts)


@seeded
@given(
    st.recursive(st.sampled_from([(w, w) for w in ("x", "y", "2.0", ".5")]), _grow, max_leaves=7)
)
def test_precedence_is_pythons(formula):
    typed, python = formula
    try:
        ours = evaluate(typed, read_values("x=3 y=2"))
    except (ValueError, ArithmeticError) as error:
        assert any(cause in str(error) for cause in ("needs", "too large"))
        return
    assert ours.data == eval(python, {"x": 3.0, "y": 2.0, "tanh": math.tanh})
    assert str(ag.explain(ours)) and ag.draw(ours).svg()
