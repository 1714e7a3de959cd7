"""`worksheet`: a pass to work out by hand, and its answer key."""

from __future__ import annotations

import re
from collections.abc import Iterable

from autograd.tutor import markup
from autograd.tutor.document import (
    FORMATS,
    Block,
    Document,
    Equations,
    FilePath,
    Heading,
    Sentence,
    destination,
)
from autograd.tutor.markup import BLANK, DIGITS
from autograd.tutor.passages import faults, givens, with_legend
from autograd.tutor.paths import count_paths
from autograd.tutor.record import Record
from autograd.tutor.working import Working
from autograd.value import Value
from autograd.viz.descent import Descent
from autograd.viz.diagram import Diagram
from autograd.viz.folding import MAX_BOXES, MAX_EDGES, Scene
from autograd.viz.passes import Picture

_UNROUNDED = "Nothing here was rounded on the way, so a pass by hand may differ in its last digits."


class Figure(Sentence):
    """A diagram that Markdown carries within it, until it is saved. Plain text goes without."""

    def __init__(self, diagram: Diagram, description: str, file: str = "") -> None:
        super().__init__()
        self.diagram, self.description, self.file = diagram, description, file

    def markdown(self) -> str:
        return f"![{self.description}]({self.file or self.diagram.data_uri()})"

    def latex(self) -> str:
        size = r"width=\linewidth,height=0.7\textheight,keepaspectratio"
        return self.file and rf"\includegraphics[{size}]{{{self.file}}}"


class Sheet(Document):
    def __init__(self, blocks: Iterable[Block], diagram: Diagram) -> None:
        super().__init__(blocks)
        self.diagram = diagram

    def save(self, path: FilePath) -> None:
        """Write .md, .tex or .txt. The diagram of a.md goes in a.md.svg, of a.tex in a.tex.pdf."""
        file, kind = destination(path, FORMATS)
        blocks = self._blocks
        if ending := {".md": ".svg", ".tex": ".pdf"}.get(kind):
            name = re.sub(r"[^\w.-]", "-", file.name) + ending  # which neither needs to quote
            self.diagram.save(file.with_name(name))
            blocks = [
                Figure(x.diagram, x.description, name) if isinstance(x, Figure) else x
                for x in blocks
            ]
        Document(blocks).save(file)


class Worksheet(Sheet):
    """The exercise, with its `diagram` of blanks. `key` is the same sheet, worked out."""

    key: Sheet


def worksheet(
    loss: Value,
    lr: float | None = None,
    *,
    params: Iterable[Value | str] | None = None,
    digits: int = DIGITS,
) -> Worksheet:
    """The givens, a diagram with blanks and numbered questions, with the answers in `.key`.

    It asks for the gradients of `params`: by default a network's weights and biases, or every
    leaf if there is no network. Given a rate, it asks for their update too.
    """
    record = Record(loss)
    working, scene = Working(record, digits), Scene(record)
    if scene.notes:
        raise ValueError(
            f"this pass, of {len(record.grad):,} values, is too large to work by hand: a worksheet "
            f"holds {MAX_BOXES} values and {MAX_EDGES} uses of them. Try fewer neurons or rows."
        )
    parameters = record.parameters(params)
    needed = {node for each in parameters for node in count_paths(record, each)}
    backward = [node for node in record.backward_values if node in needed and node is not loss]

    forward_answers = [working.forward(step) for step in record.steps]
    backward_answers = [working.backward(node) for node in backward or [loss]]
    parts = [
        (Sentence("Forward pass. Work out each value."), forward_answers, 2),
        (Sentence("Backward pass. Find each gradient by the chain rule."), backward_answers, 1),
    ]
    if lr is not None:
        descent = Descent(working, parameters, lr)
        task = Sentence("Update. Move each one by ", descent.rule(), ".")
        parts.append((task, [*map(descent.equation, parameters)], 1))

    blank, full = (Picture(working, scene, blank=blank).diagram() for blank in (True, False))
    precision = Sentence(f"Give your answers to {markup.counted(digits, 'significant digit')}.")
    questions: list[Block] = [
        Heading("Given"),
        *givens(working),
        precision,
        Figure(blank, "The graph, with blanks to fill in"),
    ]
    answers: list[Block] = [
        Heading("Answer key"),
        Sentence(_UNROUNDED),
        Figure(full, "The graph, filled in"),
    ]
    asked = 0
    for task, equations, shown in parts:
        if equations:
            blanks = [[*equation[:shown], BLANK] for equation in equations]
            questions += [task, Equations(*blanks, start=asked + 1)]
            answers += [task, Equations(*equations, start=asked + 1)]
            asked += len(equations)
    answers += faults(working)
    sheet = Worksheet(with_legend(questions), blank)
    sheet.key = Sheet(with_legend(answers), full)
    return sheet
