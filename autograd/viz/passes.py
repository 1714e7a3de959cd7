"""The picture of a computation: one box a value, one edge a use."""

from __future__ import annotations

import textwrap
from collections import Counter
from collections.abc import Collection
from math import isnan

from autograd import ops
from autograd.tutor import formulas, markup
from autograd.tutor.escaping import printable
from autograd.tutor.formulas import Formula
from autograd.tutor.layers import is_parameter
from autograd.tutor.markup import DIGITS, Math, counted
from autograd.tutor.passages import faults
from autograd.tutor.paths import count_paths
from autograd.tutor.record import Record, operation
from autograd.tutor.working import Working
from autograd.value import Value
from autograd.viz import diagram as look
from autograd.viz.columns import Columns, columns_of
from autograd.viz.diagram import Diagram, row, table
from autograd.viz.folding import Box, Edge, Fold, Scene

MODES = "forward", "backward", "both"
_MAX_CAPTION = 20  # characters; a longer formula gives way to its operation's name
_MAX_COLUMNS = 9  # a longer graph runs down the page, where there is room
_BLANK = "________"


def draw_passes(
    loss: Value,
    mode: str = "both",
    *,
    highlight: Value | str | None = None,
    depth: int | None = None,
    digits: int = DIGITS,
) -> Diagram:
    record = Record(loss)
    if mode not in MODES:
        raise ValueError(f"unknown mode {mode!r}; choose from {', '.join(MODES)}")
    if depth is not None and (not hasattr(depth, "__index__") or depth < 0):
        raise ValueError(f"depth must be a whole number, 0 or more, but got {depth!r}")
    targets = [] if highlight is None else [record.find(highlight)]
    if targets and targets[0] not in record.grad:
        raise ValueError(
            f"there is no path to highlight: {record.name(loss).text} was not computed from "
            f"{targets[0].label or 'that value'}. Is it a copy, or from another pass?"
        )
    scene = Scene(record, targets, depth)
    lit = count_paths(record, targets[0]) if targets else {}
    return Picture(Working(record, digits), scene, mode, lit).diagram()


class Picture:
    """`lit` values stand out, if there are any. With `blank`, only the givens are filled in."""

    def __init__(
        self,
        working: Working,
        scene: Scene,
        mode: str = "both",
        lit: Collection[Value] = (),
        blank: bool = False,
    ) -> None:
        self.working, self.record, self.scene = working, working.record, scene
        self.mode, self.lit, self.blank = mode, lit, blank
        self.ids = {box: f"n{i}" for i, box in enumerate(scene.boxes)}
        self.culprits = [] if mode == "forward" else self.record.culprits

    def diagram(self, captioned: bool = True) -> Diagram:
        scene, mode = self.scene, self.mode
        boxes = {box: self._box(box) for box in scene.boxes}
        edges = [self._edge(edge) for edge in scene.edges]
        # A layer's frame holds its neurons. Its weights stand before it, beside its inputs.
        frames: dict[str, list[Box]] = {}
        for box in scene.boxes:
            if isinstance(box, Value) and box in self.record.layers and not is_parameter(box):
                frames.setdefault(self.record.layers[box], []).append(box)
        borders: dict[str, dict[str, str]] = {layer: {} for layer in frames}

        across = self._length() <= _MAX_COLUMNS
        if across and (columns := columns_of(scene)):
            dot = look.digraph(mode, layout="nop2")  # which leaves everything where it is put
            sizes = {box: look.extent(style["label"]) + 12 + 6j for box, style in boxes.items()}
            tags = [look.extent(style.get("label", "")).real * 11 / 12 for style in edges]
            layout = Columns(scene, columns, sizes, tags)
            boxes = {box: style | layout.box(box) for box, style in boxes.items()}
            ways = mode != "backward", mode != "forward"
            edges = [
                style | layout.edge(e, *ways) for e, style in zip(scene.edges, edges, strict=True)
            ]
            borders = {layer: layout.frame(members) for layer, members in frames.items()}
        else:
            onward, back = ("LR", "RL") if across else ("TB", "BT")
            dot = look.digraph(
                mode,
                rankdir=back if mode == "backward" else onward,  # so the loss is always last
                nodesep="0.2" if across else "0.3",
                ranksep="0.5",
                nslimit="20",  # this bounds the time that the layout takes
            )

        dot.node_attr.update(shape="box", style="rounded,filled", margin="0.08,0.03", height="0.3")
        dot.edge_attr.update(arrowsize="0.7")
        for box, style in boxes.items():
            dot.node(self.ids[box], id=self.ids[box], **style)
        for i, (layer, members) in enumerate(frames.items()):
            with dot.subgraph(name=f"cluster_{i}") as frame:
                title = table(row(layer, look.GREY))
                frame.attr(label=title, style="rounded,filled", color="#8892a022", **borders[layer])
                for box in members:
                    frame.node(self.ids[box])
        for i, (edge, style) in enumerate(zip(scene.edges, edges, strict=True)):
            ends = [self.ids[edge.source], self.ids[edge.target]]
            dot.edge(*ends[:: -1 if mode == "backward" else 1], id=f"e{i}", **style)
        if not captioned:
            return Diagram(dot)
        reasons = [fault.text() for fault in faults(self.working, self.culprits)]
        notes = [" ".join(note.split()) for note in (*self.scene.notes, *reasons)]
        return Diagram(dot, notes, self._key())

    def _key(self) -> str:
        if self.mode == "forward" or not self.scene.edges:
            return ""
        loss = self.record.name(self.record.root).text
        return f"grad is ∂{loss}/∂(value). Going back, each edge multiplies it by its local slope."

    def _length(self) -> int:
        column = dict.fromkeys(self.scene.boxes, 1)
        for edge in self.scene.edges:
            column[edge.target] = max(column[edge.target], column[edge.source] + 1)
        return max(column.values())

    # Boxes

    def _box(self, box: Box) -> dict[str, str]:
        if isinstance(box, Fold):
            style = {"style": "rounded,filled,dashed", "fillcolor": look.GREY_TINT, "class": "fold"}
            return {"label": table(*self._fold_rows(box)), "color": look.GREY, **style}
        style = {"color": look.GREY, "fillcolor": look.PAPER if box.op else look.BLUE_TINT}
        if box in self.culprits:
            style.update(color="#d1342f", fillcolor="#fdecea", penwidth="3")
        elif box in self.lit:
            style.update(color=look.ORANGE, penwidth="2.5")
        elif self.lit:
            style.update(color=f"{look.GREY}66", fillcolor=look.GREY_TINT)
        return {"label": table(*self._value_rows(box)), **style}

    def _value_rows(self, node: Value) -> list[str]:
        """The walkthrough's styles count on the order: the number, and last the gradient."""
        working, faint = self.working, bool(self.lit) and node not in self.lit
        inks = [look.FAINT_INK] * 3 if faint else [look.INK, look.BLUE_INK, look.ORANGE_INK]
        name, number = _wrapped(working.name(node).text), working.value(node).text
        if node.op:
            rows = [row(f"{name} = {self._caption(node)}", inks[0], bold=True)]
            rows += [row("✗ gradient fails here", "#a51d19")] * (node in self.culprits)
            rows.append(row(_BLANK if self.blank else number, inks[1]))
        else:
            rows = [row(f"{name} = {number}", inks[0], bold=True)]
        if self.mode != "forward":
            rows.append(row(f"grad {self._number(self.record.grad[node])}", inks[2]))
        return rows

    def _caption(self, step: Value) -> str:
        """The operation, with its constants: as a formula if that is short, else by name."""
        op, digits = operation(step), self.working.digits
        if op is ops.dot and step in self.record.layers:
            return "Σ w·x + b"
        pairs = list(zip(step.operands, step.numbers, strict=True))
        if len(pairs) > markup.MAX_TERMS:
            first, last = self._operand(*pairs[0]), self._operand(*pairs[-1])
            return _wrapped(markup.call(op.name, [first, markup.ELLIPSIS, last]).text)
        names = [self._operand(*pair) for pair in pairs]
        operands = [
            x if operand is None else Formula(name, x, digits)
            for name, (operand, x) in zip(names, pairs, strict=True)
        ]
        formula = formulas.operation(op, operands, digits).text
        by_name = markup.call(op.name, names[: -1 if op.aside else None]).text
        return _wrapped(formula if len(formula) <= max(_MAX_CAPTION, len(by_name)) else by_name)

    def _operand(self, operand: Value | None, number: float) -> Math:
        if operand is None:
            return self.working.number(number)
        name = self.working.name(operand)
        return name if len(name.text) <= 12 and "\n" not in name.text else _DOT

    def _fold_rows(self, fold: Fold) -> list[str]:
        steps = Counter(node.op.name for node in fold.members if node.op)
        weights = sum(map(is_parameter, fold.members))
        others = len(fold.members) - steps.total() - weights
        lines = [counted(weights, "parameter")] * bool(weights)
        lines += [counted(others, "given value")] * bool(others)
        lines += [f"{count:,} × {printable(name)}" for name, count in steps.most_common(3)]
        rows = [row(fold.layer or counted(len(fold.members), "more value"), bold=True)]
        rows.append(row("\n".join(lines + ["…"] * (len(steps) > 3)), look.BLUE_INK))
        if self.mode != "forward":
            sizes = [abs(self.record.grad[node]) for node in fold.members]
            largest = next(filter(isnan, sizes), max(sizes))
            rows.append(row(f"max |grad| {self._number(largest)}", look.ORANGE_INK))
        return rows

    # Edges

    def _edge(self, edge: Edge) -> dict[str, str]:
        colours = {
            "forward": [look.BLUE], "backward": [look.ORANGE], "both": [look.BLUE, look.ORANGE]
        }[self.mode]  # fmt: skip
        style = {"dir": "both"} if self.mode == "both" else {}
        ink, fill = look.ORANGE_INK, look.ORANGE_TINT
        if any(link.operand in self.lit for link in edge.links):
            style["penwidth"] = "2"
        elif self.lit:
            colours, ink, fill = [f"{look.GREY}66"], look.FAINT_INK, look.GREY_TINT
        if edge.link is None:
            style["style"] = "dashed"
        elif self.mode != "forward":
            style["label"] = table(row(f"× {self._number(edge.link.slope)}", ink, 11, fill))
        return {"color": ":".join(colours), **style}

    def _number(self, x: float) -> str:
        return _BLANK if self.blank else self.working.number(x).text


_DOT = markup.symbol("•", "")  # stands for an operand with a long name


def _wrapped(text: str) -> str:
    return "\n".join(
        line if len(line) <= 32 else textwrap.fill(line, 32) for line in text.split("\n")
    )
