"""A name of its own for every value in a pass, whatever labels it came with."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import count

from autograd.op import Notation
from autograd.tutor import markup
from autograd.tutor.escaping import printable
from autograd.tutor.markup import SUBSCRIPTS, SUPERSCRIPTS, Math
from autograd.value import Value

MAX_LABEL = 100  # characters


class Names:
    """Without a label, leaves are u₁, u₂ …, results v₁, v₂ … and the last is L, or else J.

    Values that share a label become h⁽¹⁾, h⁽²⁾ … in the order of the forward pass, which is how
    textbooks number both layers and examples.
    """

    def __init__(self, leaves: list[Value], steps: list[Value], root: Value) -> None:
        labels = {node: _shown(node.label) for node in (*leaves, *steps) if node.label != ""}
        self._uses = Counter(labels.values())
        # A batch's losses become L⁽¹⁾, L⁽²⁾ …, which leaves L free. One loss plus a penalty is J.
        free = [] if labels.get(root) else [x for x in "LJ" if self._uses[x] != 1]
        if free:
            labels[root] = free[0]
        self._names: dict[Value, tuple[str, int]] = {}
        copies: dict[str, Iterator[int]] = {}
        for nodes, spare in (leaves, self._spare("u")), (steps, self._spare("v")):
            for node in nodes:
                label = labels.get(node) or next(spare)
                if self._uses.get(label, 0) > 1 and label not in copies:
                    copies[label] = self._copies(label)
                self._names[node] = label, next(copies[label]) if label in copies else 0
        if free:
            self._names[root] = free[0], 0

        losses = [step for step in steps if _has_plain_target(step)]
        alone = len(losses) == 1 and "t" not in self._uses
        self.targets = dict(zip(losses, ["t"] if alone else self._spare("t"), strict=False))
        """For each loss whose target is a plain number, the name of that number."""

    def __call__(self, node: Value) -> Math:
        return markup.name(*self._names[node])

    def find(self, text: str) -> Value:
        """The value that goes by this name. w1 finds w₁, unless something is labelled w1."""
        for wanted in text, text.translate(SUBSCRIPTS):
            found = [
                node
                for node, (label, copy) in self._names.items()
                if label == wanted or (copy and _numbered(label, copy) == wanted)
            ]
            exact = [node for node in found if self._names[node] == (wanted, 0)] or found
            if len(exact) == 1:
                return exact[0]
            if found:
                raise ValueError(
                    f"{text!r} could mean any of {self._listed(found)}; pass the Value"
                )
        raise ValueError(f"nothing is called {text!r}; choose from {self._listed(self._names)}")

    def _listed(self, nodes: Iterable[Value]) -> str:
        first = [self(node).text for node, _ in zip(nodes, range(21), strict=False)]
        return ", ".join(first[:20] + ["…"] * (len(first) > 20))

    def _spare(self, letter: str) -> Iterator[str]:
        names = (letter + str(i).translate(SUBSCRIPTS) for i in count(1))
        return (name for name in names if name not in self._uses)

    def _copies(self, label: str) -> Iterator[int]:
        return (copy for copy in count(1) if _numbered(label, copy) not in self._uses)


def _numbered(label: str, copy: int) -> str:
    return label + f"({copy})".translate(SUPERSCRIPTS)


def _has_plain_target(node: Value) -> bool:
    notation = node.op and node.op.notation
    if not isinstance(notation, Notation) or notation.target is None:
        return False
    return node.operands[notation.target] is None


def _shown(label: object) -> str:
    text = printable("" if label is None else str(label)).strip()
    return text if len(text) <= MAX_LABEL else text[: MAX_LABEL - 1] + "…"
