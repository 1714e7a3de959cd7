"""A hand-worked answer, read as people type it, together with the precision that it claims."""

from __future__ import annotations

import re
import unicodedata
from decimal import Decimal
from math import isfinite
from typing import NamedTuple

from autograd.op import is_real
from autograd.tutor.markup import DIGITS

_EXACT = 400  # more places than a float has
_DASHES = str.maketrans("−–—", "---")
_TIMES_TEN = re.compile(r"[x×*·]10(?:\^|\*\*)?[({]?([-+]?\d+)[)}]?$")
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d{1,3})?")
_FRACTION = re.compile(r"([-+]?\d{1,15})[/⁄](0*[1-9]\d{0,14})")
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?")


class Answer(NamedTuple):
    """`places` and `digits` count decimal places and significant digits: 0.0817 has 4 and 3."""

    number: float
    places: int
    digits: int

    @property
    def unit(self) -> float:
        """One in the last place typed."""
        return 10.0**-self.places

    def __str__(self) -> str:
        if self.places == _EXACT:
            text = f"{self.number:.12g}"
        elif self.places < 0 or 0 < abs(self.number) < 1e-4:
            text = f"{self.number:.{self.digits - 1}e}"
        else:
            text = f"{self.number + 0.0:.{self.places}f}"
        return re.sub("^-", "−", text)


def read_answer(given: object) -> Answer:
    """A number, or text such as "0.0817", "−8.2e-2", "8.2 × 10⁻²", "0,0817" or "3/4"."""
    if not isinstance(given, str) and (isinstance(given, bool) or not is_real(given)):
        raise TypeError(
            f"an answer is a number or text, but got {type(given).__name__} {given!r:.60}"
        )
    text = "".join(unicodedata.normalize("NFKC", str(given)).translate(_DASHES).lower().split())
    if fraction := _FRACTION.fullmatch(text):
        return Answer(int(fraction[1]) / int(fraction[2]), _EXACT, 17)
    if _THOUSANDS.fullmatch(text):
        if text.count(",") == 1 and "." not in text:
            raise ValueError(
                f"{given!r} could mean {text.replace(',', '')} or {text.replace(',', '.')}; "
                "type the one that you mean"
            )
        text = text.replace(",", "")
    text = _TIMES_TEN.sub(r"e\1", text.replace(",", "."))
    if not _NUMBER.fullmatch(text) or not isfinite(float(text)):
        raise ValueError(f"cannot read {given!r:.60} as a number; type it like 0.0817 or -8.2e-2")
    _, digits, exponent = Decimal(text).as_tuple()
    places = -int(exponent)
    if float(text) == 0 and not 1 < places < _EXACT:  # a bare 0 or 0.0 is not a rounded 0.04
        return Answer(0.0, _EXACT, 17)
    # Rounded to the usual four digits, 123,457 has to be typed as 123500.
    padding = len(text) - len(text.rstrip("0")) if text.lstrip("+-").isdecimal() else 0
    padding = max(0, min(padding, len(digits) - DIGITS))
    return Answer(float(text), places - padding, len(digits) - padding)
