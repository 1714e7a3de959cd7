"""A user's text, made safe to show. The LaTeX keeps to what TeX, MathJax and KaTeX all know."""

from __future__ import annotations

import re
import unicodedata

_UNPRINTABLE = ("Cc", "Cs", "Cn")
_ESCAPES = {
    **{character: "\\" + character for character in "#$%&_{}"},
    **{character: f"{{{character}}}" for character in "<>[]*"},
    **{character: rf"\texttt{{{character}}}" for character in "\"'"},
    **{chr(ord("₀") + digit): f"{{}}_{digit}" for digit in range(10)},
    **{raised: f"{{}}^{digit}" for digit, raised in enumerate("⁰¹²³⁴⁵⁶⁷⁸⁹")},
    "\\": r"{\backslash}",
    "|": r"{\vert}",
    "^": r"\hat{\ }",
    "~": r"{\sim}",
    "`": r"\grave{\ }",
    "-": r"\text{-}",  # on its own, so that two do not become a dash
    " ": r"\ ",
    "−": "{-}",
    "×": r"{\times}",
    "·": r"{\cdot}",
    "′": "{}'",
    "∂": r"{\partial}",
    "ŷ": r"\hat{y}",
    "ο": "o",
    "ς": r"{\varsigma}",
    "λ": r"{\lambda}",  # Unicode spells it lamda
    "Λ": r"{\Lambda}",
}
for _letter in "αβγδεζηθικμνξπρστυφχψωΓΔΘΞΠΣΦΨΩ":
    _spelt = unicodedata.name(_letter).split()[-1]
    _ESCAPES[_letter] = f"{{\\{_spelt.lower() if _letter.islower() else _spelt.title()}}}"
_RUNS = re.compile(f"[^{re.escape(''.join(_ESCAPES))}]+|.")


def printable(text: str) -> str:
    """Text with its control characters, which XML and TeX both refuse, spelt out."""
    if text.isprintable():
        return text
    return "\n".join(
        "".join(repr(c)[1:-1] if unicodedata.category(c) in _UNPRINTABLE else c for c in line)
        for line in text.expandtabs(4).splitlines()
    )


def as_latex(text: str) -> str:
    """Text as typed, for use inside mathematics."""
    lines = [_RUNS.sub(_latex_run, line) for line in text.split("\n")]
    return r"\begin{array}{l}" + r" \\ ".join(lines) + r"\end{array}" if lines[1:] else lines[0]


def _latex_run(run: re.Match[str]) -> str:
    return _ESCAPES.get(run[0]) or rf"\text{{{run[0]}}}"
