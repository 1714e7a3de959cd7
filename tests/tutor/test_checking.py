import numpy as np
import pytest

import autograd as ag
from autograd import Value, nn


def flat(report):
    return " ".join(str(report).split())


def test_the_published_slip_is_diagnosed(two_outputs):
    report = ag.check(two_outputs.loss, {"w1": "0.00275"})
    assert not report and report.verdicts["w1"].slips == ("missed path", "dropped factor")
    assert "followed only the path L → L₁ → y₁ → z₃ → h₁ → z₁ → w1" in flat(report)
    assert "h₁·(1 − h₁) = 0.2411 (the slope of the hidden layer's sigmoid)" in flat(report)


def test_the_published_gradients_are_right(one_output):
    published = {
        "z3": "-0.3805", "w31": "-0.2457", "w32": "-0.1903", "h1": "-0.2283", "h2": "0.1522",
        "z2": "0.0381", "w11": "-0.0522", "w12": "0.0000", "w21": "0.0381",
    }  # fmt: skip
    report = ag.check(one_output.loss, published)
    assert report and "9 of 9 right" in str(report)


@pytest.mark.parametrize(
    "answer",
    [0.0817, np.float32(0.0817), "0.0817", " +.0817 ", "0,0817", "8.2e-2", "8.17 × 10⁻²", "0.08",
     "０.０８１７", "0.081 696", 0.08169585986200882],
)  # fmt: skip
def test_answers_as_people_type_them(two_outputs, answer):
    assert ag.check(two_outputs.loss, {"w5": answer})


@pytest.mark.parametrize("answer", ["0.0800", "0.09", "0.0822", "0.081600", 0, "0.0", "−8.2e-2"])
def test_wrong_at_the_precision_typed(two_outputs, answer):
    assert not ag.check(two_outputs.loss, {"w5": answer})


def test_rounded_steps_are_allowed_for_and_the_rule_is_stated(one_output):
    assert not ag.check(one_output.loss, {"w11": "−0.0527"})  # exactly, it is −0.05223
    report = ag.check(one_output.loss, {"w11": "−0.0523"})
    assert report and "allowing for rounded steps" in flat(report)
    assert "An answer is right if" in flat(report)


def test_a_coarse_answer_is_told_the_exact_one():
    x = Value(3, "x")
    assert "to the digits typed. More exactly, it is 0.6." in flat(ag.check(x * 0.6, {x: 1}))


def test_a_wrong_answer_is_shown_where_it_differs():
    x = Value(3, "x")
    assert "It should be 0.3333333333." in flat(ag.check(x / 3, {x: 0.33333333341234567}))


def test_zeros_that_pad_four_digits_claim_no_precision():
    x = Value(3, "x")
    assert ag.check(x * 123456.7, {x: "123500"}) and not ag.check(x * 123456.7, {x: "123500."})
    assert not ag.check(x * 1204, {x: 1200})


@pytest.mark.parametrize("seed", range(20))
def test_working_from_the_givens_as_printed_is_right(seed):
    model, seen = (nn.MLP(2, [3, 1], activation="tanh", seed=seed) for _ in range(2))
    for weight in seen.parameters():
        weight.data = float(f"{weight.data:.4g}")
    nn.mse(seen([1, -2]), 1).backward()
    answers = {weight.label: f"{weight.grad:.4g}" for weight in seen.parameters()}
    assert ag.check(nn.mse(model([1, -2]), 1), answers)


def test_exact_arithmetic_gets_no_allowance():
    x = Value(3, "x")
    assert ag.check(x * 123, {x: 123}) and not ag.check(x * 123, {x: 124})
    assert ag.check(x / 3, {x: "1/3"}) and not ag.check(x / 3, {x: "1/4"})


@pytest.mark.parametrize(
    "answer, slips, words",
    [
        ("-0.0004476", ("flipped sign",), "flipped the sign"),
        ("0.0006626", ("missed path",), "only the path L → L₁"),
        ("-0.000215", ("missed path",), "only the path L → L₂"),
        ("0.008952", ("dropped factor",), "∂z₁/∂w1 = x₁ = 0.05"),
        ("0.0008776", ("flipped sign",), "sign of the path L → L₂"),
        ("0.7777", (), "cannot tell"),
    ],
)
def test_slips(two_outputs, answer, slips, words):
    report = ag.check(two_outputs.loss, {"w1": answer})
    assert not report and report.verdicts["w1"].slips == slips and words in flat(report)


def test_the_sigmoid_counted_twice(one_output):
    assert "had already cancelled" in flat(ag.check(one_output.loss, {"w31": "-0.0579"}))


def test_it_says_when_two_slips_fit():
    x = Value(1, "x")
    assert "cannot tell which" in flat(ag.check(x * 3.21 * 3.21, {x: 3.21}))


def test_an_undefined_gradient_and_a_stranger():
    x, other = Value(0, "x"), Value(1)
    assert "sqrt has no finite slope" in flat(report := ag.check(x.sqrt(), {x: 0})) and not report
    assert ag.check(x * 2, {other: 0}) and not ag.check(x * 2, {other: 2})


@pytest.mark.parametrize(
    "answers, error, words",
    [
        ({"x": "about 3"}, ValueError, "cannot read 'about 3'"),
        ({"x": "1,234"}, ValueError, "could mean 1234 or 1.234"),
        ({"x": float("nan")}, ValueError, "cannot read"),
        ({"x": "1e999"}, ValueError, "cannot read"),
        ({"x": None}, TypeError, "a number or text"),
        ({"y": 1}, ValueError, "nothing is called 'y'"),
        ({}, TypeError, "needs answers"),
        ([1], TypeError, "needs answers"),
    ],
)
def test_bad_input(answers, error, words):
    with pytest.raises(error, match=words):
        ag.check(Value(1, "x") * 2, answers)
