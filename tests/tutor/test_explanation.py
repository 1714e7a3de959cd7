import math
import random
import re

import pytest

import autograd as ag
from autograd import Value, nn
from autograd.tutor.expression import FUNCTIONS, evaluate
from autograd.tutor.record import Record
from autograd.tutor.working import Working


def flat(document):
    return " ".join(str(document).split())


def test_one_path_in_symbols_then_numbers(one_output):
    why = ag.explain(one_output.loss, one_output.model.layers[0].neurons[0].w[0])
    reference = one_output.reference
    assert why.total == pytest.approx(reference["grad"]["W1"][0][0], rel=1e-12)
    [path] = why.paths
    slopes = reference["slope"]
    expected = [reference["grad"]["y"][0], slopes["y"][0], 0.6, slopes["a1"][0], 1]
    assert path.factors == pytest.approx(expected, rel=1e-12)
    assert (
        "∂L/∂w₁₁ = ∂L/∂y · ∂y/∂z₃ · ∂z₃/∂h₁ · ∂h₁/∂z₁ · ∂z₁/∂w₁₁ "
        "= (y − t)/(y·(1 − y)) × y·(1 − y) × w₃₁ × h₁·(1 − h₁) × x₁ "
        "= (−1.614) × 0.2357 × 0.6 × 0.2288 × 1 = −0.05223"
    ) in flat(why)
    assert "× y·(1 − y) = y − t = 0.6195 − 1 = −0.3805" in flat(why)


def test_two_paths_are_added(two_outputs):
    why = ag.explain(two_outputs.loss, "w1")
    products = [path.product for path in why.paths]
    assert products == pytest.approx(two_outputs.reference["grad_w1_by_output"], rel=1e-12)
    assert "path 1 + path 2 = 0.0006626 + (−0.000215) = 0.0004476" in flat(why)


def test_the_whole_pass_has_every_value_and_gradient(one_output):
    text = flat(ag.explain(one_output.loss))
    assert "h₁ = σ(z₁) = σ(0.6) = 0.6457" in text
    assert "= (−0.05223) × 0.5 + 0.03805 × 0.2 = −0.01851" in text
    assert all(f"∂L/∂{p.label} =" in text for p in one_output.model.parameters())
    assert text.index("∂L/∂z₃ =") < text.index("∂L/∂h₁ =") < text.index("∂L/∂w₁₁ =")


@pytest.mark.parametrize("seed", range(30))
def test_paths_add_up_to_a_finite_difference(seed):
    def program(x):
        draw, values = random.Random(seed), [x]
        for _ in range(7):
            a, b = draw.choice(values), values[-1]
            values.append(draw.choice([a + b, a * b, ag.sin(b), ag.tanh(a - 2 * b), ag.sigmoid(b)]))
        return values[-1]

    x = Value(0.7)
    why = ag.explain(program(x), x)
    assert why.total == pytest.approx((program(0.700001) - program(0.699999)) / 2e-6, abs=1e-6)
    if why.path_count <= 12:
        assert len(why.paths) == why.path_count
        assert sum(math.prod(path.factors) for path in why.paths) == pytest.approx(why.total)


@pytest.mark.parametrize(
    "formula",
    [f"{name}(a)" for name, (_, counts) in FUNCTIONS.items() if 1 in counts]
    + [f"{name}(a, b)" for name in ("atan2", "hypot", "maximum", "minimum", "logsumexp", "mse")]
    + ["a - b", "a / b", "a ^ b", "b ^ 3", "2 ^ b", "-b", "b / -2", "a * b", "bce(a, 1)"],
)
def test_printed_formulas_give_the_printed_numbers(formula):
    """Each formula is read back as text, so a missing bracket or a wrong textbook form fails."""
    values = {"a": Value(0.3, "a"), "b": Value(-0.8, "b")}
    result = evaluate(formula, values)
    working = Working(Record(result), 17)
    equations = [working.forward(result), *map(working.slope, working.record.links(result))]
    for *_, filled, number in equations:
        text = re.sub(r"\|(.*)\|", r"abs(\1)", filled.text).replace("≥", ">=")
        text = (
            re.sub(r"\[(\S+) ([<>]=?) (\S+)\]", lambda m: str(compare(*m.groups())), text)
            .replace("√π", "√(π)")
            .replace("2π", "2·π")
        )
        text = re.sub(r"Φ\((.*?)\)", r"((1 + erf(\1/√(2)))/2)", text)
        text = re.sub(r"σ′\((.*?)\)", r"(σ(\1)·σ(−\1))", text)
        text = re.sub(r"where\(1, (.*), .*\)", r"\1", text)
        assert evaluate(text, {}).data == pytest.approx(evaluate(number.text, {}).data, rel=1e-9)


def random_formula(draw, depth):
    if not depth:
        return draw.choice(["a", "b", "c", "a", "b", "2", "(-1.5)", "1.00001"])
    shape = draw.choice(
        ["({} + {})", "({} - {})", "({} * {})", "({} / {})", "(-{})", "{}^2", "({})^-1", "2^({})",
         "exp({})", "tanh({})", "cos({})", "log({})", "mse({}, {})", "bce(σ({}), 1)",
         "mean({}, {})"]
    )  # fmt: skip
    return shape.format(*[random_formula(draw, depth - 1) for _ in range(2)])


def test_every_line_can_be_redone_from_the_numbers_shown():
    """Operands that nearly cancel are the hard case: 1 − 1 = 1e-05 must never be printed."""
    draw, lines = random.Random(0), 0
    for _ in range(300):
        a = draw.choice([1.00012, draw.gauss(0, 3)])
        values = {"a": Value(a, "a"), "b": Value(a * 1.0003, "b"), "c": Value(-7.0, "c")}
        try:
            record = Record(evaluate(random_formula(draw, 3), values))
        except (ValueError, ArithmeticError):
            continue
        working, links = Working(record, 4), [x for v in record.steps for x in record.links(v)]
        for *_, filled, number in [*map(working.forward, record.steps), *map(working.slope, links)]:
            if not re.search(r"\b[abcJLtv](?![a-z])|undefined", filled.text + number.text):
                lines += 1
                redone, shown = (evaluate(side.text, {}).data for side in (filled, number))
                assert redone == pytest.approx(shown, rel=3e-3, abs=0), filled.text
    assert lines > 2000


def test_numbers_that_nearly_cancel_get_the_digits_that_they_need():
    a, b, x = Value(1.00012, "a"), Value(1.00011, "b"), Value(1, "x")
    assert "a = 1.00012, b = 1.00011" in (text := flat(ag.explain(a - b)))
    assert "a − b = 1.00012 − 1.00011 = 1e-05" in text
    assert "= 1.00012 + (−1.00011) = 1e-05" in flat(ag.explain(a * x - b * x, x))
    assert "1 × 1.00012 + (−1) × 1.00011 = 1e-05" in flat(ag.explain(a * x - b * x))


def test_formulas_are_written_as_in_a_textbook():
    x, y = Value(-2, "x"), Value(3, "y")
    assert "L = e^x" in flat(ag.explain(math.e**x))
    assert "∂L/∂x = L·log(2)" in (text := flat(ag.explain(2**x))) and "natural logarithm" in text
    assert "∂L/∂x = −x⁻²" in flat(ag.explain(x**-1))
    assert "= 3 × 3 + (−2) × (−2) = 13" in flat(ag.explain(ag.dot([y, x], [y, x])))
    assert "L = (x²)²" in flat(ag.explain(Value(2, "x²") ** 2))
    assert "Read where(c, a, b)" in flat(ag.explain(x.leaky_relu()))


def test_a_loss_with_a_penalty_is_called_j():
    w = Value(3, "w")
    assert "The gradient ∂J/∂w = 4.6" in flat(ag.explain(nn.mse(w, 1) + 0.1 * w**2, w))


def compare(a, relation, b):
    a, b = (float(x.replace("−", "-")) for x in (a, b))
    return int({"<": a < b, ">": a > b, ">=": a >= b}[relation])


def test_too_many_paths_are_explained_briefly_and_exactly():
    y = x = Value(1, "x")
    for _ in range(200):
        y = y + y
    why = ag.explain(y, x)
    assert why.total == 2.0**200 == why.path_count and why.paths == []
    assert "too many to list" in flat(why) and len(str(why).splitlines()) < 40


@pytest.mark.parametrize("z, t, slope", [(-40, 1, -1), (40, 0, 1), (-800, 1, -1), (0, 1, -0.5)])
def test_bce_is_exact_in_the_tails(z, t, slope):
    z = Value(z, "z")
    loss = nn.bce(z.sigmoid(), t)
    why = ag.explain(loss, z)
    assert why.total == why.paths[0].product == slope
    whole = flat(ag.explain(loss))
    assert "undefined" not in whole and "log(1 − 1)" not in whole and "× (1 − 1))" not in whole


def test_a_value_used_twice_has_two_paths():
    a = Value(3, "a")
    assert "(∂L/∂a)₁" in str(why := ag.explain(a * a, a)) and "(∂L/∂a)₂" in str(why)
    assert [path.product for path in why.paths] == [3, 3]
    assert "(∂L/∂a)|direct" in str(ag.explain(a.exp() + a, a))


def test_the_pass_is_explained_as_it_was_computed():
    x = Value(3, "x")
    y = x * x
    x.data = 10
    assert ag.explain(y, x).total == 6 and "x = 3" in str(ag.explain(y))


def test_an_undefined_gradient_names_the_culprit():
    x = Value(0, "x")
    why = ag.explain(x.sqrt() ** 2, x)
    assert math.isnan(why.total) and "sqrt has no finite slope at x = 0" in flat(why)


def test_a_stranger_has_no_path():
    why = ag.explain(Value(1) * 2, Value(1, "w"))
    assert why.total == 0 and "No path leads from L back to w" in flat(why)


def test_a_rule_that_needs_floats_is_shown_by_its_numbers():
    cube = ag.primitive("cube", lambda x: x**3, lambda _, x: 3 * math.pow(x, 2))
    x = Value(2, "x")
    assert "L = cube(x) = cube(2) = 8" in flat(ag.explain(cube(x)))
    assert ag.explain(cube(x), x).total == 12


def test_shared_labels_are_told_apart():
    model = nn.MLP(1, [1], seed=0)
    loss = nn.mse(model([1]), 0) + nn.mse(model([2]), 0)
    assert "L = L⁽¹⁾ + L⁽²⁾" in flat(ag.explain(loss))
    assert ag.explain(loss, "L").total == 1
    with pytest.raises(ValueError, match="could mean any of y⁽¹⁾, y⁽²⁾"):
        ag.explain(loss, "y")


def test_tiny_and_negative_zero_gradients_and_digits():
    x = Value(1, "x")
    assert "∂L/∂x = 3e-09" in flat(ag.explain(x * 3e-9, x))
    assert "−0" not in str(ag.explain(x * -0.0))
    assert "= 0.333333 " in flat(ag.explain(x / 3, x, digits=6))


@pytest.mark.parametrize("join", [sum, ag.sum, ag.logsumexp, lambda v: ag.dot(v, v[::-1])])
def test_a_large_graph_gets_a_short_explanation(join):
    leaves = [Value(i / 5000) for i in range(5000)]
    loss = join(leaves)
    loss.backward()
    why = ag.explain(loss, leaves[7])
    assert why.total == pytest.approx(leaves[7].grad)
    assert len(str(why)) + len(str(ag.explain(loss))) < 12_000


def test_looking_changes_nothing(two_outputs):
    loss, values = two_outputs.loss, list(Record(two_outputs.loss).grad)
    for value in values:
        value.grad = 7.0
    before = [(value.data, value.grad, value.label) for value in values]
    ag.explain(loss), ag.explain(loss, "w1"), ag.check(loss, {"w1": 1}), ag.draw(loss)
    ag.walkthrough(loss, lr=1), ag.worksheet(loss, lr=1), ag.draw(two_outputs.model, [1, 2])
    assert [(value.data, value.grad, value.label) for value in values] == before


@pytest.mark.parametrize(
    "call, error, words",
    [
        (lambda x: ag.explain(2.0), TypeError, "expected one Value"),
        (lambda x: ag.explain([x, x]), TypeError, "ag.sum"),
        (lambda x: ag.explain(x * 2, "w"), ValueError, "nothing is called 'w'; choose from x, L"),
        (lambda x: ag.explain(x * 2, 3), TypeError, "a Value or its label"),
        (lambda x: ag.explain(x, digits=0), ValueError, "from 1 to 17"),
        (lambda x: ag.explain(x).save("a.docx"), ValueError, ".md, .tex, .txt"),
    ],
)
def test_bad_input(call, error, words):
    with pytest.raises(error, match=words):
        call(Value(1, "x"))
