"""A piece of mathematics, written at once as plain text, LaTeX and HTML."""

from __future__ import annotations

import math
import re
import unicodedata
from collections.abc import Sequence
from functools import cache
from html import escape
from typing import NamedTuple

from autograd.op import ATOM, POWER, PRODUCT, QUOTIENT, SUM, Notation
from autograd.tutor.escaping import as_latex, printable

DIGITS = 4
MAX_TERMS = 10  # a longer sum or list is written with its middle left out

SUBSCRIPTS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")
SUPERSCRIPTS = str.maketrans("0123456789−()", "⁰¹²³⁴⁵⁶⁷⁸⁹⁻⁽⁾")


class Math(NamedTuple):
    text: str
    latex: str
    html: str
    binding: int = ATOM
    pieces: tuple[Math, ...] = ()  # for a sum or a chain: the parts between which a line may break


def symbol(text: str, latex: str, binding: int = ATOM) -> Math:
    return Math(text, latex, escape(text), binding)


def prose(text: str) -> Math:
    """Words that may hold a user's text, set upright."""
    return Math(text, name(text).latex, f'<span class="prose">{escape(text)}</span>')


PLUS = symbol(" + ", " + ", SUM)
MINUS = symbol(" − ", " - ", SUM)
TIMES = symbol(" × ", r" \times ", PRODUCT)
DOT = symbol(" · ", r" \cdot ", PRODUCT)
EQUALS = symbol(" = ", " = ", SUM)
COMMA = symbol(", ", r",\ ", SUM)
ARROW = symbol(" → ", r" \to ", SUM)
ELLIPSIS = symbol("…", r"\dots")
BLANK = symbol("______", r"\underline{\qquad\qquad}")


def concat(*parts: Math, binding: int = ATOM) -> Math:
    text, latex, html = ("".join(part[form] for part in parts) for form in range(3))  # type: ignore[misc]
    return Math(text, latex, html, binding)


def joined(separator: Math, items: Sequence[Math]) -> Math:
    if len(items) == 1:
        return items[0]
    pieces = (items[0], *[concat(separator, item) for item in items[1:]])
    return concat(*pieces, binding=separator.binding)._replace(pieces=pieces)


def shortened(items: Sequence[Math]) -> Sequence[Math]:
    return items if len(items) <= MAX_TERMS else [*items[:3], ELLIPSIS, *items[-2:]]


def bracketed(inner: Math) -> Math:
    tall = r"\frac" in inner.latex
    left, right = (r"\left(", r"\right)") if tall else ("(", ")")
    return concat(symbol("(", left), inner, symbol(")", right))


def total(terms: Sequence[Math]) -> Math:
    first, *rest = shortened(terms)
    return joined(PLUS, [first, *[bracketed(t) if t.text[0] == "−" else t for t in rest]])


def product(factors: Sequence[Math]) -> Math:
    """Factors kept apart by a wide ×, so that each can be matched with the line above."""
    if len(factors) == 1:
        return factors[0]
    loose = [bracketed(f) if f.binding == SUM or f.text[0] == "−" else f for f in factors]
    return joined(TIMES, loose)


# Numbers


def check_digits(digits: int) -> int:
    if isinstance(digits, bool) or not hasattr(digits, "__index__") or not 1 <= digits <= 17:
        raise ValueError(f"digits must be a whole number from 1 to 17, but got {digits!r}")
    return int(digits)


def round_to(x: float, digits: int) -> float:
    """The number that a reader sees, at so many significant digits."""
    return float(f"{x:.{digits}g}")


def digits_to_tell(a: float, b: float, least: int) -> int:
    """How many digits show that two numbers differ, if they do."""
    return next((n for n in range(least, 18) if round_to(a, n) != round_to(b, n)), least)


def rounded(x: float, digits: int = DIGITS) -> str:
    """A number to so many significant digits. −0.0 is 0, and 3e-9 is not."""
    if math.isnan(x):
        return "undefined"
    return "−" * (x < 0) + ("∞" if math.isinf(x) else f"{abs(x):.{digits}g}")


def number(x: float, digits: int = DIGITS) -> Math:
    return numeral(rounded(x, digits))


def given(x: float, digits: int) -> Math:
    """In full if it is short enough to have been typed, so that 1.00012 is not stated as 1."""
    typed = min(digits + 4, 15)
    return number(x, max(typed, digits) if round_to(x, typed) == x else digits)


def numeral(text: str) -> Math:
    if text == "undefined":
        return symbol(text, r"\text{undefined}")
    mantissa, _, exponent = text.replace("−", "-").replace("∞", r"\infty").partition("e")
    latex = rf"{mantissa} \times 10^{{{int(exponent)}}}" if exponent else mantissa
    return symbol(text, latex, PRODUCT if exponent or text[0] == "−" else ATOM)


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


# Names

_LETTER = re.compile(r"([A-Za-zα-ωΓΔΘΛΞΠΣΦΨΩ])((?:[₀-₉]+,?)*)")
_WORD = re.compile(r"[\w.,'′]+")


def name(label: str, copy: int = 0) -> Math:
    """A user's text, which stays text. `copy` tells apart values that share a label."""
    if match := _LETTER.fullmatch(label):
        letter, index = match[1], unicodedata.normalize("NFKC", match[2])
        latex = (letter if letter.isascii() else as_latex(letter)) + (
            f"_{{{index}}}" if index else ""
        )
        result = Math(label, latex, f"<var>{letter}</var>" + f"<sub>{index}</sub>" * bool(index))
    else:
        latex = "{" + as_latex(label) + "}"
        html = f'<span class="label">{escape(label)}</span>'
        result = Math(label, latex, html, ATOM if _WORD.fullmatch(label) else SUM)
    if not copy:
        return result
    return Math(
        label + f"({copy})".translate(SUPERSCRIPTS),
        f"{{{result.latex}^{{({copy})}}}}",
        f"{result.html}<sup>({copy})</sup>",
        result.binding,
    )


def derivative(of: Math, by: Math) -> Math:
    of, by = (part if part.binding == ATOM else bracketed(part) for part in (of, by))
    return Math(
        f"∂{of.text}/∂{by.text}",
        rf"\frac{{\partial {of.latex}}}{{\partial {by.latex}}}",
        fraction(f"∂{of.html}", f"∂{by.html}"),
    )


def fraction(above: str, below: str) -> str:
    """In HTML."""
    return f'<span class="fraction"><span>{above}</span><span>{below}</span></span>'


# Operations


def call(function: str, operands: Sequence[Math]) -> Math:
    upright = name(printable(function) or "f")
    return concat(upright, bracketed(joined(COMMA, shortened(operands))))


def written(notation: Notation, operands: Sequence[Math]) -> Math:
    """Fill a notation in, with brackets only where the signs beside an operand call for them."""
    plain = _fitted(notation.text, operands)
    text = notation.text.format(*[each.text for each in plain])
    html = escape(notation.text).format(*[each.html for each in plain])
    latex = notation.latex.format(*[each.latex for each in _fitted(notation.latex, operands)])
    return Math(text, latex, html, notation.binding)


def _fitted(template: str, operands: Sequence[Math]) -> list[Math]:
    fitted = list(operands)
    for place, before, after in _slots(template):
        operand = operands[place]
        needs = max(_AFTER_SIGN.get(before, SUM), _BEFORE_SIGN.get(after, SUM))
        if operand.binding == QUOTIENT and "*" in (before, after):
            needs = min(needs, QUOTIENT)  # a stacked fraction shows its own extent
        if operand.binding < needs or (before in _AFTER_SIGN and operand.text[0] == "−"):
            fitted[place] = bracketed(operand)
    return fitted


# How tightly an operand must bind to stand after, or before, each sign. * stands for \cdot.
_AFTER_SIGN = {
    "+": SUM, "−": QUOTIENT, "-": QUOTIENT, "·": PRODUCT, "*": PRODUCT, "/": POWER, "^": ATOM,
}  # fmt: skip
_BEFORE_SIGN = {"·": PRODUCT, "*": PRODUCT, "/": PRODUCT, "^": ATOM}


@cache
def _slots(template: str) -> list[tuple[int, str, str]]:
    """Each operand's place in a template, with the characters on either side."""
    marks = "⓪①②③④⑤⑥⑦⑧⑨"
    bare = "(" + template.format(*marks).replace(r"\cdot", "*").replace(" ", "") + ")"
    return [(marks.index(c), bare[i - 1], bare[i + 1]) for i, c in enumerate(bare) if c in marks]
