"""A Graphviz graph that renders itself, in this process, and the look that all diagrams share."""

from __future__ import annotations

import base64
import os
import re
import sys
import tempfile
import textwrap
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from html import escape, unescape

import graphviz

from autograd.tutor.document import FilePath, destination

# Blue and orange stay apart with any common kind of colour blindness. The page shows through, so
# dark text always sits on a pale fill, and bare lines and captions are tones that suit any theme.
INK, FAINT_INK, PAPER = "#1c2430", "#69727d", "#ffffff"
BLUE, BLUE_INK, BLUE_TINT = "#3d8fc9", "#075a94", "#e6f1fa"
ORANGE, ORANGE_INK, ORANGE_TINT = "#d9822b", "#994a00", "#fdf1e1"
GREY, GREY_TINT = "#767b83", "#eff1f4"
FONT = "Helvetica,Arial,sans-serif"

FORMATS = ".svg", ".png", ".pdf", ".dot"
_PNG_DPI = 144
_NOTE_WIDTH = 80  # characters

_graphviz_lock = threading.Lock()  # Graphviz keeps its layout's state in globals


class Diagram:
    """`dot` is a `graphviz.Digraph`, yours to restyle. `notes` say what is folded or at fault."""

    def __init__(self, dot: graphviz.Digraph, notes: Sequence[str] = (), key: str = "") -> None:
        self.dot, self.notes = dot, list(notes)
        lines = [line for note in (key, *notes) for line in textwrap.wrap(note, _NOTE_WIDTH)]
        if lines:
            dot.graph_attr["label"] = table(row("\n".join(lines), GREY, 11), padding=8)

    def svg(self) -> str:
        return self._render("svg").decode()

    def save(self, path: FilePath) -> None:
        """Write .svg, .png, .pdf or .dot, as the name says."""
        file, kind = destination(path, FORMATS)
        file.write_bytes(self.dot.source.encode() if kind == ".dot" else self._render(kind[1:]))

    def data_uri(self) -> str:
        """The SVG as an address, for a page that must hold its own pictures."""
        return "data:image/svg+xml;base64," + base64.b64encode(self._render("svg")).decode()

    def _repr_svg_(self) -> str:
        return self.svg()

    def _repr_html_(self) -> str:  # JupyterLab shows no bare SVG until a notebook is trusted
        return f'<img alt="Diagram" style="max-width: 100%" src="{self.data_uri()}">'

    def __repr__(self) -> str:
        return " ".join(["<Diagram: see it with .save('graph.svg').", *self.notes]) + ">"

    def _render(self, kind: str) -> bytes:
        import pygraphviz

        with _graphviz_lock, _complaints():
            # From text, since the object interface would merge the two edges of a + a.
            graph = pygraphviz.AGraph().from_string(self.dot.source)
            try:
                if kind == "png":  # viewers put a clear PNG on black, or on a chessboard
                    graph.graph_attr.update(dpi=_PNG_DPI, bgcolor=PAPER)
                picture: bytes = graph.draw(format=kind, prog=self.dot.engine)
            finally:
                graph.close()
        return picture


@contextmanager
def _complaints() -> Iterator[None]:
    """Graphviz reports on the process's stderr, and carries on even after an error.

    Raise its errors, drop the bundled Fontconfig's remarks on the system's newer files, and pass
    on the rest, which may be another thread's.
    """
    with tempfile.TemporaryFile() as log:
        stderr = os.dup(2)
        os.dup2(log.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(stderr, 2)
            os.close(stderr)
            log.seek(0)
            lines = log.read().decode(errors="replace").splitlines(keepends=True)
            said = "".join(line for line in lines if not line.startswith("Fontconfig"))
            if any(line.startswith("Error:") for line in lines):
                raise ValueError(f"Graphviz cannot draw this diagram. {' '.join(said.split())}")
            print(said, end="", file=sys.stderr)


def digraph(name: str, **options: str) -> graphviz.Digraph:
    text = {"fontname": FONT, "fontsize": "12"}
    page = {"bgcolor": "transparent", "pad": "0.12", **text, **options}
    return graphviz.Digraph(name, graph_attr=page, node_attr=text, edge_attr=text)


def row(text: str, colour: str = INK, size: int = 12, fill: str = "", bold: bool = False) -> str:
    """A row of a label. This is the one way into a diagram for text, which stays text."""
    lines = [escape(line).replace("\\", "\\\\") or " " for line in text.split("\n")]
    words = "<br/>".join(f"<b>{line}</b>" if bold else line for line in lines)
    cell = f'<td bgcolor="{fill}">' if fill else "<td>"
    return f'<tr>{cell}<font color="{colour}" point-size="{size}">{words}</font></td></tr>'


def extent(label: str) -> complex:
    """About how wide and high a label will be, in points. Only Graphviz knows the font."""
    lines = unescape(re.sub("<[^<>]*>", "", re.sub("<br/>|</tr>", "\n", label[1:-1]))).splitlines()
    ems = [sum(_EMS.get(c, 0.56 if c < "⺀" else 1) for c in line) for line in lines]
    return complex(12 * max(ems, default=0), 15.5 * len(lines))


_EMS = (
    dict.fromkeys(" .,·()|ijlrt", 0.33)
    | dict.fromkeys("₀₁₂₃₄₅₆₇₈₉²", 0.42)
    | dict.fromkeys("wm½", 0.85)
)


def table(*rows: str, padding: int = 1) -> str:
    return f'<<table border="0" cellspacing="0" cellpadding="{padding}">{"".join(rows)}</table>>'
