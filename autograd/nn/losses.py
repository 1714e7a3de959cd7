"""Losses: each takes one example's prediction and target, and gives a `Value`.

Their rules are in the table's form, so that a loss is one box in a diagram and one factor in a
chain, as it is in a textbook.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from autograd import functions, ops
from autograd.nn.modules import as_row, subscript
from autograd.op import POWER, PRODUCT, Notation, Op, Scalar
from autograd.ops import Pair, log, log1p, pick, relu, sigmoid, softplus
from autograd.value import Value, as_number, as_value, make_node, plain, split

Loss = Callable[[Any, Any], Value]


def mse(prediction: Any, target: Any) -> Value:
    """(y − t)², averaged over the outputs."""
    return _combine(functions.mean, [_squared(*pair) for pair in _pairs(prediction, target)])


def half_sse(prediction: Any, target: Any) -> Value:
    """½ Σ (y − t)²."""
    return _combine(functions.sum, [_half_squared(*pair) for pair in _pairs(prediction, target)])


def bce(prediction: Any, target: Any) -> Value:
    """Binary cross-entropy of probabilities, averaged over the outputs.

    For a sigmoid's output, the loss and its gradient come from the logit, and are exact anywhere.
    """
    return _combine(functions.mean, [_bce_term(*pair) for pair in _pairs(prediction, target, bce)])


def hinge(prediction: Any, target: Any) -> Value:
    """max(0, 1 − t·y) for targets of −1 and 1, averaged over the outputs."""
    return _combine(functions.mean, [_hinge(*pair) for pair in _pairs(prediction, target, hinge)])


def cross_entropy(prediction: Any, target: Any) -> Value:
    """−log softmax(prediction)[target], for logits and a class index."""
    logits, targets = _listed(prediction), _listed(target)
    check_widths(cross_entropy, len(logits), len(targets))
    index = plain(targets[0])
    _check_target(cross_entropy, index, len(logits))
    return _combine(functions.sum, [_cross_entropy(*logits, index)])


LOSSES: dict[str, Loss] = {
    loss.__name__: loss for loss in (mse, half_sse, bce, cross_entropy, hinge)
}


# What each loss accepts. The tests are written so as to run on a number or on a whole array.


class Targets(NamedTuple):
    accepts: Callable[[Any, int], Any]
    words: str


def _is_probability(t: Any, outputs: int) -> Any:
    return (t >= 0) & (t <= 1)


def _is_sign(t: Any, outputs: int) -> Any:
    return abs(t) == 1


def _is_class(t: Any, outputs: int) -> Any:
    return sum(t == k for k in range(outputs)) == 1


TARGETS: dict[Loss, Targets] = {
    bce: Targets(_is_probability, "targets from 0 to 1"),
    hinge: Targets(_is_sign, "targets of -1 or 1"),
    cross_entropy: Targets(_is_class, "a whole class index from 0 to {last}"),
}


def _check_target(loss: Loss, target: Any, outputs: int) -> None:
    if loss in TARGETS and not TARGETS[loss].accepts(target, outputs):
        raise ValueError(bad_target(loss, target, outputs))


def bad_target(loss: Loss, target: Any, outputs: int) -> str:
    needs = TARGETS[loss].words.format(last=outputs - 1)
    return f"{loss.__name__} needs {needs}, but got {target:g}"


def check_widths(loss: Loss, outputs: int, targets: int) -> None:
    if loss is not cross_entropy:
        if outputs != targets or not outputs:
            advice = " For a class index, use cross_entropy." * (targets == 1)
            raise ValueError(f"got {outputs} prediction(s) but {targets} target(s).{advice}")
    elif outputs < 2:
        raise ValueError("cross_entropy needs a logit for each class; for one output, use bce")
    elif targets != 1:
        raise ValueError(f"cross_entropy needs one class index as its target, but got {targets}")


def _listed(numbers: Any) -> list[Any]:
    if isinstance(numbers, Value):
        return [numbers]
    return [each if isinstance(each, Value) else as_number(each) for each in as_row(numbers)]


def _pairs(prediction: Any, target: Any, loss: Loss = mse) -> list[tuple[Any, Any]]:
    predictions, targets = _listed(prediction), _listed(target)
    check_widths(loss, len(predictions), len(targets))
    for each in targets:
        _check_target(loss, each, len(predictions))
    return list(zip(predictions, targets, strict=True))


def _combine(how: Callable[[list[Any]], Any], terms: list[Any]) -> Value:
    if len(terms) > 1:
        for i, term in enumerate(terms, 1):
            if isinstance(term, Value):
                term.label = "L" + subscript(i)
    loss = terms[0] if len(terms) == 1 else how(terms)
    return as_value(loss).named("L")


# The rules


def _squared_value(y: Scalar, t: Scalar) -> Scalar:
    return (y - t) ** 2


def _squared_slopes(loss: Scalar, y: Scalar, t: Scalar) -> Pair:
    return 2 * (y - t), 2 * (t - y)


def _half_squared_value(y: Scalar, t: Scalar) -> Scalar:
    return 0.5 * (y - t) ** 2


def _half_squared_slopes(loss: Scalar, y: Scalar, t: Scalar) -> Pair:
    return y - t, t - y


def _hinge_value(y: Scalar, t: Scalar) -> Scalar:
    return relu(1 - t * y)


def _hinge_slopes(loss: Scalar, y: Scalar, t: Scalar) -> Pair:
    return -t * (loss > 0), -y * (loss > 0)


def _hinge_textbook(loss: Scalar, y: Scalar, t: Scalar) -> Pair:
    return -t * (t * y < 1), -y * (t * y < 1)


def _bce_term(y: Any, t: Any) -> Any:
    if not (isinstance(y, Value) and y.op is sigmoid):
        return _bce(y, t)
    operands, numbers = split([y, t])
    return make_node(_sigmoid_bce, operands + y.operands, numbers + y.numbers)


def _bce_value(y: Scalar, t: Scalar) -> Scalar:
    if (y == 0 or y == 1) and y == t:  # 0·log 0 is 0
        return 0.0
    return -(t * log(y) + (1 - t) * log1p(-y))


def _bce_slopes(loss: Scalar, y: Scalar, t: Scalar) -> Pair:
    in_target = math.nan if y == 0 or y == 1 else log1p(-y) - log(y)
    return _bce_slope(y, 1 - y, t), in_target


def _bce_slope(y: Scalar, not_y: Scalar, t: Scalar) -> Scalar:
    return _ratio(1 - t, not_y) - _ratio(t, y)


def _ratio(weight: Scalar, probability: Scalar) -> Scalar:
    if probability == 0:
        return 0.0 if weight == 0 else math.inf
    return weight / probability


def _bce_textbook(loss: Scalar, y: Scalar, t: Scalar) -> Pair:
    return (y - t) / (y * (1 - y)), log((1 - y) / y)


def _sigmoid_bce_value(y: Scalar, t: Scalar, z: Scalar) -> Scalar:
    return t * softplus(-z) + (1 - t) * softplus(z)


def _sigmoid_bce_slopes(loss: Scalar, y: Scalar, t: Scalar, z: Scalar) -> Sequence[Scalar]:
    # The gradient steps over y, straight to z. It is y − t, in a form that cannot cancel.
    return 0.0, -z, (1 - t) * sigmoid(z) - t * sigmoid(-z)


def _sigmoid_bce_aside(loss: Scalar, y: Scalar, t: Scalar, z: Scalar) -> Scalar:
    rounding = ops.frozen(sigmoid(-z) - (1 - y))  # what 1 − y loses as y nears 1
    return _bce_slope(y, 1 - y + rounding, t)


def _sigmoid_bce_textbook(loss: Scalar, y: Scalar, t: Scalar, z: Scalar) -> Sequence[Scalar]:
    return *_bce_textbook(loss, y, t), y - t


def _cross_entropy_value(*operands: Scalar) -> Scalar:
    *logits, index = operands
    top, _, others = ops.shifted(logits)
    right = ops.total(*[pick(index == k, logit, 0.0) for k, logit in enumerate(logits)])
    return top - right + log1p(others)


def _cross_entropy_slopes(loss: Scalar, *operands: Scalar) -> Sequence[Scalar]:
    *logits, index = operands
    wrong = [pick(index == k, 0.0, p) for k, p in enumerate(ops.softmax(logits))]
    shortfall = -ops.total(*wrong)  # not p − 1, which cancels when the prediction is right
    return *[pick(index == k, shortfall, p) for k, p in enumerate(wrong)], 0.0


def _softmax_spelled(logits: Sequence[Scalar]) -> list[Scalar]:
    terms = [ops.exp(logit) for logit in logits]
    whole = ops.total(*terms)
    return [term / whole for term in terms]


def _cross_entropy_spelled(*operands: Any) -> Scalar:
    *logits, index = operands
    return -log(_softmax_spelled(logits)[int(index)])


def _cross_entropy_textbook(loss: Scalar, *operands: Scalar) -> Sequence[Scalar]:
    *logits, index = operands
    return *[p - 1 if index == k else p for k, p in enumerate(_softmax_spelled(logits))], 0.0


_BCE_NOTATION = Notation(
    "−({1}·log({0}) + (1 − {1})·log(1 − {0}))",
    r"-\left({1} \cdot \log({0}) + (1 - {1}) \cdot \log(1 - {0})\right)",
    PRODUCT,
    target=1,
)
_squared = Op(
    "mse",
    _squared_value,
    _squared_slopes,
    Notation("({0} − {1})²", "({0} - {1})^2", POWER, target=1),
)
_half_squared = Op(
    "half_sse",
    _half_squared_value,
    _half_squared_slopes,
    Notation("½({0} − {1})²", r"\tfrac{{1}}{{2}}({0} - {1})^2", PRODUCT, target=1),
)
_hinge = Op(
    "hinge",
    _hinge_value,
    _hinge_slopes,
    Notation("max(0, 1 − {1}·{0})", r"\max(0, 1 - {1} \cdot {0})", target=1),
    textbook=_hinge_textbook,
)
_bce = Op(
    "bce",
    _bce_value,
    _bce_slopes,
    _BCE_NOTATION,
    needs="a probability above 0 and below 1, such as a sigmoid's output",
    textbook=_bce_textbook,
)
_sigmoid_bce = Op(
    "bce",
    _sigmoid_bce_value,
    _sigmoid_bce_slopes,
    _BCE_NOTATION,
    textbook=_sigmoid_bce_textbook,
    aside=_sigmoid_bce_aside,
)
_cross_entropy = Op(
    "cross_entropy",
    _cross_entropy_value,
    _cross_entropy_slopes,
    _cross_entropy_spelled,
    textbook=_cross_entropy_textbook,
)
