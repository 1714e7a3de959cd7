"""`walkthrough`: a page that steps through both passes, on one drawing of the graph.

Every slide is written here. The page's script, assets/walkthrough.js, only shows one at a time.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from html import escape
from importlib.resources import files
from string import Template
from typing import NamedTuple

from autograd.tutor import markup
from autograd.tutor.document import (
    Block,
    Equations,
    FilePath,
    Heading,
    Sentence,
    Words,
    destination,
)
from autograd.tutor.markup import DIGITS, counted
from autograd.tutor.passages import cancelling, faults, givens, with_legend
from autograd.tutor.record import Link, Record
from autograd.tutor.working import Working
from autograd.value import Value
from autograd.viz.descent import Descent, gradient_table
from autograd.viz.diagram import Diagram
from autograd.viz.folding import Box, Edge, Fold, Scene
from autograd.viz.passes import Picture

_ASSETS = files("autograd.viz") / "assets"
# Graphviz's ids would show as tooltips, and the page's styles set the font.
_UNWANTED = re.compile(r'<!--.*?-->\n|<title>.*?</title>\n| (font-family|xml:space)="[^"]*"')


class Slide(NamedTuple):
    phase: str
    blocks: Sequence[Block]
    boxes: Sequence[Box] = ()  # the boxes that it is about, which light up with its edges
    edges: Sequence[Edge] = ()
    gradient: str = ""  # what its box's gradient has come to


class Walkthrough:
    """One self-contained page. It shows itself in Jupyter."""

    def __init__(self, page: str, diagram: Diagram, slides: int) -> None:
        self._page, self._diagram, self._slides = page, diagram, slides

    def html(self) -> str:
        return self._page

    def save(self, path: FilePath) -> None:
        file, _ = destination(path, (".html", ".htm"))
        file.write_bytes(self._page.encode())

    def __repr__(self) -> str:
        return f"<Walkthrough of {self._slides} steps: see it with .save('steps.html')>"

    def _repr_html_(self) -> str:
        # A frame keeps each page's keys, ids and styles to itself. A viewer that strips frames
        # thereby uncovers the still picture.
        return (
            "<div><style>iframe.ag-walkthrough + img { display: none }</style>"
            '<iframe class="ag-walkthrough" title="Backpropagation, step by step" '
            f'style="width: 100%; height: 720px; border: 0" srcdoc={_quoted(self._page)}></iframe>'
            '<img alt="Both passes. Run this cell to step through them." style="max-width: 100%" '
            f'src="{self._diagram.data_uri()}"></div>'
        )


def walkthrough(
    loss: Value,
    lr: float | None = None,
    *,
    params: Iterable[Value | str] | None = None,
    digits: int = DIGITS,
) -> Walkthrough:
    """The givens, each step forward, each step back and, given a rate, the update.

    `params` are the leaves that the update moves: by default a network's weights and biases, or
    every leaf if there is no network. No `.grad` or `.data` changes.
    """
    record = Record(loss)
    working, scene = Working(record, digits), Scene(record)
    slides = [
        _givens(working, scene),
        *_forward(working, scene),
        *_backward(working, scene),
        _ending(working, scene, record.parameters(params), lr),
    ]
    picture = Picture(working, scene)
    diagram = picture.diagram(captioned=False)
    svg = diagram.svg()
    edge_ids = {id(edge): f"e{i}" for i, edge in enumerate(scene.edges)}
    sections = []
    for slide in slides:
        facts = {
            "phase": slide.phase,
            "boxes": [picture.ids[box] for box in slide.boxes],
            "edges": [edge_ids[id(edge)] for edge in slide.edges],
            "gradient": slide.gradient,
        }
        body = "".join(block.html() for block in with_legend(slide.blocks))
        sections.append(f"<section hidden data-slide={_quoted(json.dumps(facts))}>{body}</section>")
    page = Template(_asset("walkthrough.html")).substitute(
        style=_asset("walkthrough.css"),
        script=_asset("walkthrough.js"),
        graph=_UNWANTED.sub("", svg[svg.index("<svg") :]),
        slides="\n".join(sections),
    )
    return Walkthrough(page, diagram, len(slides))


def _quoted(text: str) -> str:
    """An attribute's value, in single quotes since the text is full of double ones."""
    return "'" + escape(text).replace("&quot;", '"') + "'"


def _asset(name: str) -> str:
    return (_ASSETS / name).read_text(encoding="utf-8")


def _givens(working: Working, scene: Scene) -> Slide:
    leaves = [box for box in scene.boxes if isinstance(box, Value) and not box.op]
    notes = [Sentence(markup.prose(note)) for note in scene.notes]
    return Slide("Given", [Heading("What we start from"), *givens(working), *notes], leaves)


def _forward(working: Working, scene: Scene) -> Iterator[Slide]:
    # A fold is worked out when its last member is, or before the first step that needs it.
    done: set[Box] = set()
    for step in working.record.steps:
        if step not in scene.into:
            continue
        for box in _folds_behind(scene, step, done):
            count = sum(member.op is not None for member in box.members)
            words = f"This box holds {counted(count, 'operation')}, each worked out in turn."
            about = Sentence(words if count else "These are given.")
            yield Slide("Forward", [Heading(*_title(working, box)), about], [box], scene.into[box])
        last = step is working.record.root
        heading = Heading("The loss, " if last else "Work out ", working.name(step))
        blocks: list[Block] = [heading, Equations(working.forward(step), stacked=True)]
        yield Slide("Loss" if last else "Forward", blocks, [step], scene.into[step])


def _folds_behind(scene: Scene, step: Value, done: set[Box]) -> list[Fold]:
    """The folds that feed this step, directly or through other folds, and are not yet `done`."""
    found: list[Box] = [step]
    for box in found:
        for edge in scene.into[box]:
            if isinstance(edge.source, Fold) and edge.source not in done:
                done.add(edge.source)
                found.append(edge.source)
    return [box for box in reversed(found) if isinstance(box, Fold)]


def _backward(working: Working, scene: Scene) -> Iterator[Slide]:
    record, one = working.record, working.number(1.0)
    start: list[Block] = [
        Heading("Start from the loss"),
        Sentence("A value changes one for one with itself:"),
        Equations([working.gradient(record.root), one]),
        Sentence(
            "From here back, each edge passes on the upstream gradient times its local slope."
        ),
    ]
    yield Slide("Backward", start, [record.root], gradient=one.text)

    # An edge comes after every edge that adds to the gradient that it passes on.
    edges = sorted(scene.edges, key=lambda e: max(record.depth[link.node] for link in e.links))
    uses = {box: sum(edge.source is box for edge in edges) for box in scene.boxes}
    received: dict[Box, list[float]] = {box: [] for box in scene.boxes}
    for edge in edges:
        box = edge.source
        route = [*_title(working, edge.target), " → ", *_title(working, box)]
        blocks: list[Block] = [Heading("Back along ", *route)]
        if isinstance(box, Fold):
            words = f"This edge stands for {counted(len(edge.links), 'use')}."
            blocks.append(
                Sentence(words, " Each passes on upstream × local, and so on inside the box.")
            )
            yield Slide("Backward", blocks, [box], [edge])
            continue
        received[box].append(sum(map(record.contribution, edge.links)))
        so_far = received[box]
        total = record.grad[box] if len(so_far) == uses[box] else sum(so_far)
        if edge.link:
            blocks += _one_link(working, edge.link, alone=uses[box] == 1)
        else:
            words = f"Upstream × local, added over {counted(len(edge.links), 'use')} here, gives "
            blocks.append(Sentence(words, working.number(so_far[-1]), "."))
        if uses[box] > 1:
            blocks += _running_sum(working, box, so_far, total, uses[box])
        yield Slide("Backward", blocks, [box], [edge], working.number(total).text)


def _one_link(working: Working, link: Link, alone: bool) -> Iterator[Block]:
    record = working.record
    yield Sentence("The local slope:")
    yield Equations(working.slope(link))
    yield Sentence("Upstream × local:")
    symbols, numbers = working.share(link)
    left = working.gradient(link.operand) if alone else markup.prose("contribution")
    yield Equations([left, symbols, numbers, working.number(record.contribution(link))])
    for loss in record.short_cuts:
        if loss.operands[0] is link.node:
            yield from cancelling(working, loss)
            break
    yield from faults(working, {link.node})


def _running_sum(
    working: Working, node: Value, so_far: list[float], total: float, uses: int
) -> Iterator[Block]:
    left = uses - len(so_far)
    status = f"So far, with {left:,} to come:" if left else "That was the last:"
    yield Sentence(f"{uses:,} paths meet at ", working.name(node), f", and add up. {status}")
    terms = working.total(so_far, total)
    subject = markup.prose("running sum") if left else working.gradient(node)
    yield Equations([subject, terms, working.number(total)])


def _ending(working: Working, scene: Scene, parameters: list[Value], lr: float | None) -> Slide:
    shown = [each for each in parameters if each in scene.into]
    if lr is None:
        return Slide(
            "Result", [Heading("The gradients"), *gradient_table(working, parameters)], shown
        )
    words = "Every gradient was found at the old numbers, so all of them move together:"
    descent = Descent(working, parameters, lr)
    blocks = [
        Heading("One step downhill"),
        Sentence(words),
        Sentence(descent.rule()),
        *descent.table(),
    ]
    return Slide("Update", blocks, shown)


def _title(working: Working, box: Box) -> list[Words]:
    if isinstance(box, Value):
        return [working.name(box)]
    return [markup.prose(box.layer or "the folded values")]
