"""Headings, sentences, equations and tables, set as plain text, LaTeX, Markdown or HTML."""

from __future__ import annotations

import os
import textwrap
from collections.abc import Iterable, Sequence
from html import escape
from pathlib import Path
from typing import TypeAlias

from autograd.tutor.markup import EQUALS, Math, concat

WIDTH = 88  # characters in a line of text
TYPESET_WIDTH = 84  # about as many as fit across a typeset page

Words: TypeAlias = "str | Math"
"""A `str` is the library's own prose. Whatever a user wrote arrives as `Math`, already escaped."""

FilePath: TypeAlias = "str | os.PathLike[str]"

Equation: TypeAlias = Sequence[Math]
"""Things that are equal, in order."""


class Sentence:
    def __init__(self, *words: Words) -> None:
        self.words = words

    def text(self) -> str:
        # Only the prose may break, so the spaces inside formulas are hidden from textwrap.
        line = "".join(w if isinstance(w, str) else _flat(w).replace(" ", "\0") for w in self.words)
        wrapped = textwrap.fill(line, WIDTH, break_long_words=False, break_on_hyphens=False)
        return wrapped.replace("\0", " ")

    def latex(self) -> str:
        return "".join(w if isinstance(w, str) else f"${w.latex}$" for w in self.words)

    def markdown(self) -> str:
        return Sentence.latex(self)

    def html(self) -> str:
        return f"<p>{self._inner_html()}</p>"

    def _inner_html(self) -> str:
        return "".join(escape(w) if isinstance(w, str) else _html(w) for w in self.words)


class Heading(Sentence):
    def markdown(self) -> str:
        return f"**{super().markdown()}**"

    def latex(self) -> str:
        return rf"\subsubsection*{{{super().latex()}}}"

    def html(self) -> str:
        return f"<h2>{self._inner_html()}</h2>"


class Equations:
    """Equations lined up on their first sign.

    `stacked` gives each side a line of its own, and `start` numbers them from there on.
    """

    def __init__(self, *equations: Equation, stacked: bool = False, start: int = 0) -> None:
        self.equations = [_distinct(each) for each in equations]
        self.stacked, self.start = stacked, start

    def _rows(self, width: int) -> Iterable[tuple[str, Math, Math]]:
        """Each line: its number, what stands left of the sign, and the rest."""
        room = width - max(len(equation[0].text) for equation in self.equations)
        for number, (first, *sides) in enumerate(self.equations, self.start):
            lines: list[list[Math]] = []
            for side in sides:
                head, *tail = side.pieces or [side]
                if not lines or self.stacked or _length(lines[-1]) + len(side.text) + 3 > room:
                    lines.append([])
                lines[-1].append(concat(EQUALS, head))
                for piece in tail:
                    if _length(lines[-1]) + len(piece.text) > room:
                        lines.append([_INDENT])
                    lines[-1].append(piece)
            yield f"({number})" if self.start else "", first, concat(*lines[0])
            for line in lines[1:]:
                yield "", concat(), concat(*line)

    def text(self) -> str:
        gutter = 6 if self.start else 0
        rows = list(self._rows(WIDTH - gutter - 2))
        margin = max(len(left.text) for _, left, _ in rows)
        return "\n".join(f"  {n:{gutter}}{_flat(a):>{margin}}{_flat(b)}" for n, a, b in rows)

    def _aligned(self) -> str:
        lines = [
            f"&{number} & " * bool(self.start) + f"{left.latex} &{right.latex}"
            for number, left, right in self._rows(TYPESET_WIDTH)
        ]
        gap = "[4pt]" if any(r"\frac" in line for line in lines) else ""
        return f" \\\\{gap}\n".join(lines)

    def latex(self) -> str:
        return f"\\begin{{align*}}\n{self._aligned()}\n\\end{{align*}}"

    def markdown(self) -> str:
        return f"$$\n\\begin{{aligned}}\n{self._aligned()}\n\\end{{aligned}}\n$$"

    def html(self) -> str:
        cells = []
        for first, *sides in self.equations:
            rest = "".join(f"<span>= {_html(side)}</span>" for side in sides)
            cells.append(f"<div>{_html(first)}</div><div>{rest}</div>")
        return f'<div class="equations{" stacked" * self.stacked}">{"".join(cells)}</div>'


class Table:
    """Its first row is the header."""

    def __init__(self, *rows: Sequence[Words]) -> None:
        self.rows = [[Sentence(cell) for cell in row] for row in rows]

    def text(self) -> str:
        rows = [[cell.text() for cell in row] for row in self.rows]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        return "\n".join("  " + "  ".join(map(str.rjust, row, widths)) for row in rows)

    def latex(self) -> str:
        head, *body = [" & ".join(cell.latex() for cell in row) + r" \\" for row in self.rows]
        begin = rf"\begin{{tabular}}{{{'r' * len(self.rows[0])}}}"
        return "\n".join([begin, head + r" \hline", *body, r"\end{tabular}"])

    def markdown(self) -> str:
        head, *body = [[cell.markdown() for cell in row] for row in self.rows]
        return "\n".join(f"| {' | '.join(row)} |" for row in [head, ["--:"] * len(head), *body])

    def html(self) -> str:
        lines = []
        for i, row in enumerate(self.rows):
            tag = "td" if i else "th"
            lines.append("".join(f"<{tag}>{cell._inner_html()}</{tag}>" for cell in row))
        return f"<table><tr>{'</tr><tr>'.join(lines)}</tr></table>"


Block: TypeAlias = "Sentence | Equations | Table"


class Document:
    """Something to read: it prints as text, and is typeset in Jupyter."""

    def __init__(self, blocks: Iterable[Block]) -> None:
        self._blocks = list(blocks)

    def __repr__(self) -> str:
        return _paragraphs(block.text() for block in self._blocks)

    def latex(self) -> str:
        """Paragraphs and `align*` displays, for the body of a document that loads amsmath."""
        return _paragraphs(block.latex() for block in self._blocks).replace(
            "\n\n\\begin{a", "\n\\begin{a"
        )

    def markdown(self) -> str:
        """Markdown with LaTeX maths."""
        return _paragraphs(block.markdown() for block in self._blocks)

    def _repr_markdown_(self) -> str:
        return self.markdown()

    def save(self, path: FilePath) -> None:
        """Write .md, .txt, or .tex as a whole document, as the name says."""
        file, kind = destination(path, FORMATS)
        text = self.markdown() if kind == ".md" else _TEX % self.latex() if kind == ".tex" else self
        file.write_bytes(f"{text}\n".encode())


FORMATS = ".md", ".tex", ".txt"
_TEX = r"""\documentclass{article}
\usepackage{amsmath,graphicx}
\usepackage[margin=2cm]{geometry}
\allowdisplaybreaks
\setlength{\parindent}{0pt}
\setlength{\parskip}{1ex}
\begin{document}
%s
\end{document}"""


def destination(path: FilePath, kinds: Sequence[str]) -> tuple[Path, str]:
    """The file to write, and which of these kinds its name asks for."""
    file = Path(path).expanduser()
    if (kind := file.suffix.lower()) not in kinds:
        raise ValueError(
            f"cannot save as {file.name!r}; end the name with one of {', '.join(kinds)}"
        )
    return file, kind


def _paragraphs(texts: Iterable[str]) -> str:
    return "\n\n".join(filter(None, texts))


_INDENT = Math("  ", r"\quad", "")


def _distinct(sides: Equation) -> list[Math]:
    """Without the steps that say nothing new, such as the middle of ∂z/∂b = 1 = 1."""
    return [side for i, side in enumerate(sides) if i < 2 or side.text != sides[i - 1].text]


def _length(line: list[Math]) -> int:
    return sum(len(piece.text) for piece in line)


def _flat(math: Math) -> str:
    return math.text.replace("\n", "↵")


def _html(math: Math) -> str:
    return "<wbr>".join(
        f'<span class="math">{piece.html}</span>' for piece in math.pieces or [math]
    )
