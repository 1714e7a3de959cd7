"""`check`: judge a hand calculation at the precision typed, and name the likely slip."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import product
from math import isfinite
from typing import Any, NamedTuple

from autograd.tutor import markup
from autograd.tutor.answers import Answer, read_answer
from autograd.tutor.document import Block, Document, Sentence, Words
from autograd.tutor.markup import DIGITS, EQUALS
from autograd.tutor.passages import faults, unrelated
from autograd.tutor.paths import count_paths, list_paths
from autograd.tutor.record import Record, operation
from autograd.tutor.slips import Slip, describe, likely_slips
from autograd.tutor.working import Working
from autograd.value import Value

MAX_BY_HAND = 2000  # values: no allowance is made for rounding in a longer pass
MAX_DRIFT = 0.05  # of the gradient: rounding that loses more has lost the answer
MAX_GUESSES = 3
COARSE = 0.01  # of the gradient: a right answer that is further off is told the exact one

Rounding = Callable[[float], float]

RULE = (
    "An answer is right if, to the digits typed, it lies between the exact gradient and what "
    "rounding every step to that many decimal places or significant digits gives. From three "
    "digits on, the last may then be off by one."
)


class Verdict(NamedTuple):
    """`slips` names what explains a wrong answer, and is empty if that cannot be told."""

    right: bool
    answer: float
    exact: float
    slips: tuple[str, ...] = ()


class Report(Document):
    """True when every answer is right. `verdicts` has a `Verdict` under each key that was given."""

    def __init__(self, blocks: Iterable[Block], verdicts: dict[Any, Verdict]) -> None:
        super().__init__(blocks)
        self.verdicts = verdicts

    def __bool__(self) -> bool:
        return all(verdict.right for verdict in self.verdicts.values())


def check(loss: Value, answers: Mapping[Any, object], *, digits: int = DIGITS) -> Report:
    """Mark hand-worked gradients, given as {value or its label: answer}.

    An answer is a number, or text such as "0.0817", "−8.2e-2" or "0,0817". Text keeps its
    trailing zeros, and so its precision. `RULE` says what counts as right.
    """
    if not isinstance(answers, Mapping) or not answers:
        raise TypeError(f'check needs answers such as {{w: "0.0817"}}, but got {answers!r:.60}')
    record, digits = Record(loss), markup.check_digits(digits)
    blocks: list[Block] = []
    verdicts = {}
    for key, given in answers.items():
        answer = read_answer(given)
        shown = digits if answer.digits > 12 else max(digits, answer.digits)
        verdicts[key], remarks = _mark(Working(record, shown), record.find(key), answer)
        blocks += remarks
    if len(verdicts) > 1:
        right = sum(verdict.right for verdict in verdicts.values())
        blocks.insert(0, Sentence(f"{right} of {len(verdicts)} right."))
    if any(_needs_the_rule(verdict) for verdict in verdicts.values()):
        blocks.append(Sentence(RULE))
    return Report(blocks, verdicts)


def _needs_the_rule(verdict: Verdict) -> bool:
    return verdict.slips == ("rounding",)


def _mark(working: Working, node: Value, answer: Answer) -> tuple[Verdict, list[Block]]:
    record = working.record
    if node not in record.grad:
        verdict = Verdict(answer.number == 0, answer.number, 0.0)
        return verdict, [
            Sentence("Right. " if verdict.right else "Wrong. ", *unrelated(working, node).words)
        ]
    exact = record.grad[node]
    claim = markup.concat(working.gradient(node), EQUALS, markup.numeral(str(answer)))
    right, wrong = Verdict(True, answer.number, exact), Verdict(False, answer.number, exact)
    counts = count_paths(record, node)
    if not isfinite(exact):
        reasons = faults(working, counts.keys() - {node})
        return wrong, [Sentence("Wrong: ", claim, ". It has no finite value."), *reasons[:1]]

    truth = markup.number(exact, markup.digits_to_tell(exact, answer.number, working.digits))
    noise = 1e-12 * sum(abs(record.contribution(link)) for link in record.uses[node])
    if abs(answer.number - exact) <= answer.unit / 2 + noise:
        if abs(answer.number - exact) <= COARSE * abs(exact) + noise:
            return right, [Sentence("Right: ", claim, ".")]
        remark = Sentence(
            "Right: ", claim, ", to the digits typed. More exactly, it is ", truth, "."
        )
        return right, [remark]
    if _within_rounding(record, node, answer):
        remark = Sentence(
            "Right: ", claim, ", allowing for rounded steps. Unrounded, it is ", truth, "."
        )
        return right._replace(slips=("rounding",)), [remark]

    slips = likely_slips(record, exact, list_paths(record, node, counts), answer)
    if 0 < len(slips) <= MAX_GUESSES:
        wrong = wrong._replace(slips=tuple(dict.fromkeys(k for slip in slips for k in slip.kinds)))
    elif abs(answer.number - exact) <= MAX_DRIFT * abs(exact):
        wrong = wrong._replace(slips=("rounding",))
    opening = Sentence("Wrong: ", claim, ". It should be ", truth, ".")
    return wrong, [opening, Sentence(*_diagnosis(working, slips, wrong))]


def _diagnosis(working: Working, slips: list[Slip], verdict: Verdict) -> Iterator[Words]:
    if len(slips) == 1:
        yield from ("Most likely you ", *describe(working, slips[0]), ". That gives ")
        yield working.number(slips[0].result)
        yield "."
    elif 0 < len(slips) <= MAX_GUESSES:
        yield "More than one slip gives this answer, so I cannot tell which."
        for i, slip in enumerate(slips):
            yield from [" Or you " if i else " Perhaps you ", *describe(working, slip), "."]
    else:
        reason = (
            "too many would fit"
            if slips
            else "no missed path, dropped factor or flipped sign that I tried fits"
        )
        yield f"I cannot tell what the slip was: {reason}. "
        if _needs_the_rule(verdict):
            yield "It is close, so try keeping more digits along the way."
        else:
            yield "Compare your steps with those that ag.explain gives."


def _within_rounding(record: Record, node: Value, answer: Answer) -> bool:
    if len(record.grad) > MAX_BY_HAND or answer.digits > 12:
        return False
    exact, places, digits = record.grad[node], max(2, answer.places), max(2, answer.digits)
    roundings: list[Rounding] = [
        float,
        lambda x: round(x, places),
        lambda x: markup.round_to(x, digits),
    ]
    results = [exact]
    # Random weights are only ever seen rounded, so that is where a student starts from.
    seen = {
        leaf: markup.round_to(record.numbers(leaf)[-1], max(digits, DIGITS))
        for leaf in record.leaves
    }
    for rounding, leaves in product(roundings, [{}, seen]):
        for products in rounding, float:  # some round each product, and some only its factors
            try:
                result = _by_hand(record, leaves, rounding, products)[node]
            except (ArithmeticError, ValueError):
                continue  # rounding left the domain, so nobody went this way
            if abs(result - exact) <= MAX_DRIFT * abs(exact):
                results.append(result)
    low, high = min(results), max(results)
    drifted = high - low > 1e-12 * abs(exact)
    slack = answer.unit * (1.5 if answer.digits >= 3 and drifted else 0.5)
    return low - slack <= answer.number <= high + slack


def _by_hand(
    record: Record, leaves: Mapping[Value, float], rounding: Rounding, products: Rounding
) -> dict[Value, float]:
    """The gradients as a student gets them: from the textbook's formulas, rounding on the way."""
    forward = record.replay(leaves, rounding)
    grad = dict.fromkeys(record.grad, 0.0) | {record.root: 1.0}
    for step in reversed(record.steps):
        op, (result, numbers) = operation(step), forward[step]
        slopes = (op.textbook or op.slopes)(result, *numbers)
        given = set(numbers)  # an operand is copied down as it stands
        for link in record.links(step):
            slope = slopes[link.place] if len(numbers) > 1 else slopes
            slope = slope if slope in given else rounding(slope)
            grad[link.operand] += products(grad[step] * slope)
    return grad
