"""`worksheet`: a pass to work out by hand, and its answer key."""

from __future__ import annotations

from collections.abc import Iterable

from autograd.tutor import markup
from autograd.tutor.descent import Descent
from autograd.tutor.document import Block, Document, Equations, Heading, Sentence
from autograd.tutor.markup import BLANK, DIGITS
from autograd.tutor.paths import count_paths
from autograd.tutor.record import Record
from autograd.tutor.working import Working, legend
from autograd.value import Value
from autograd.viz.diagram import Diagram
from autograd.viz.folding import MAX_BOXES, MAX_EDGES, Scene
from autograd.viz.passes import Picture


class Figure(Sentence):
    """A diagram that Markdown carries within it. Text and LaTeX go without."""

    def __init__(self, diagram: Diagram, description: str) -> None:
        super().__init__()
        self.diagram, self.description = diagram, description

    def markdown(self) -> str:
        return f"![{self.description}]({self.diagram.data_uri()})"


class Sheet(Document):
    def __init__(self, blocks: Iterable[Block], diagram: Diagram) -> None:
        super().__init__(blocks)
        self.diagram = diagram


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
    givens = [Heading("Given"), *working.givens()]
    questions: list[Block] = [
        *givens,
        precision,
        Figure(blank, "The graph, with blanks to fill in"),
    ]
    answers: list[Block] = [Heading("Answer key"), Figure(full, "The graph, filled in")]
    asked = 0
    for task, equations, shown in parts:
        if equations:
            blanks = [[*equation[:shown], BLANK] for equation in equations]
            questions += [task, Equations(*blanks, start=asked + 1)]
            answers += [task, Equations(*equations, start=asked + 1)]
            asked += len(equations)
    answers += map(working.fault, record.culprits[:3])
    sheet = Worksheet(questions, blank)
    sheet.key = Sheet(answers + legend(answers), full)
    return sheet
