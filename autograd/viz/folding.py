"""Which values get a box of their own, so that a graph of any size makes a readable picture.

A graph that is too large loses detail in stages, until it fits: first a network's weights and
biases, then the insides of its layers, then all but what is nearest the loss.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain
from typing import NamedTuple, TypeAlias

from autograd import graph
from autograd.tutor.layers import is_parameter
from autograd.tutor.markup import counted
from autograd.tutor.passages import MAX_FAULTS
from autograd.tutor.record import Link, Record
from autograd.value import Value

MAX_BOXES = 100
MAX_EDGES = 200

# What a summary holds
_LEVELS = 4  # operations back from the loss
_ABREAST = 3  # values at each of those levels
_LEAVES = 6
_LAYERS = 24


@dataclass(eq=False)
class Fold:
    """Values that share one box: a layer's, or with no `layer` all the rest."""

    layer: str
    members: list[Value] = field(default_factory=list)


Box: TypeAlias = "Value | Fold"


class Edge(NamedTuple):
    """From an operand to its user. In a large graph, one may stand for many links."""

    source: Box
    target: Box
    links: list[Link]

    @property
    def link(self) -> Link | None:
        """The one link that it is, if it joins two values."""
        folded = isinstance(self.source, Fold) or isinstance(self.target, Fold)
        return None if folded or len(self.links) > 1 else self.links[0]


class Scene:
    """`boxes` in the order of the forward pass, `edges` between them, and `notes` on the folds."""

    def __init__(self, record: Record, keep: Iterable[Value] = (), depth: int | None = None):
        self.record = record
        self.notes: list[str] = []
        self._keep = {record.root, *keep, *record.culprits[:MAX_FAULTS]}
        self._everything = [*record.leaves, *record.steps]
        near = self._everything if depth is None else list(chain(*self._levels(depth)))
        if not (self._show(near, depth) or self._show_neurons(near, depth)):
            self._summarise(_LEVELS if depth is None else min(depth, _LEVELS), depth is None)
        self.into: dict[Box, list[Edge]] = {box: [] for box in self.boxes}
        for edge in self.edges:
            self.into[edge.target].append(edge)

    def _show(self, shown: list[Value], depth: int | None, omit: Iterable[Value] = ()) -> bool:
        if len(shown) > MAX_BOXES:
            return False
        rest = self._arrange({*shown, *self._keep}, set(omit), {})
        reach = f"beyond {counted(depth or 0, 'operation')} from {self._root_name}"
        self.notes = [f"Folded: {counted(len(rest), 'value')} {reach}."] if rest else []
        return len(self.edges) <= MAX_EDGES

    def _show_neurons(self, near: list[Value], depth: int | None) -> bool:
        weights = set(filter(is_parameter, self.record.leaves)) - self._keep
        if not (weights and self._show([v for v in near if v not in weights], depth, weights)):
            return False
        self.notes.append(f"Folded: {len(weights):,} weights and biases, into their neurons' sums.")
        return True

    def _summarise(self, levels: int, with_leaves: bool) -> None:
        record = self.record
        layers = record.layers if len(set(record.layers.values())) <= _LAYERS else {}
        shown = set(self._keep)
        for level in self._levels(levels):
            shown.update([node for node in level if node not in layers][:_ABREAST])
        if with_leaves:  # their gradients are what the pass is for
            leaves = [leaf for leaf in record.leaves if leaf not in layers]
            shown.update(([leaf for leaf in leaves if leaf.label] or leaves)[:_LEAVES])
        rest = self._arrange(shown, set(), layers, bundled=True)
        folded = ["each layer into one box"] * bool(layers)
        folded += [f"{counted(len(rest), 'value')} into a box for the rest"] * bool(rest)
        self.notes = [
            f"Too large to draw whole, at {counted(len(self._everything), 'value')}. "
            f"Folded: {', and '.join(folded) or 'repeated edges'}."
        ]

    def _arrange(
        self, shown: set[Value], omit: set[Value], layers: dict[Value, str], bundled: bool = False
    ) -> list[Value]:
        """Set `boxes` and `edges`, and return the values that went into the fold for the rest."""
        folds = {layer: Fold(layer) for layer in ("", *dict.fromkeys(layers.values()))}
        home: dict[Value, Box] = {}
        for node in self._everything:
            if node in shown:
                home[node] = node
            elif node not in omit:
                home[node] = fold = folds[layers.get(node, "")]
                fold.members.append(node)
        self.boxes = list(dict.fromkeys(home.values()))

        edges: dict[tuple[Box, Box, int], Edge] = {}
        for step in self.record.steps:
            target = home[step]
            if all(
                home.get(each, target) is target
                for each in graph.operands(step)
                if each is not None
            ):
                continue  # the usual case in a large graph, so it is worth making no links
            links = self.record.links(step)
            apart = target is step and not (bundled and len(links) > _ABREAST)
            for link in links:
                if (source := home.get(link.operand, target)) is not target:
                    key = source, target, link.place if apart and source is link.operand else -1
                    if key not in edges:
                        edges[key] = Edge(source, target, [])
                    edges[key].links.append(link)
        self.edges = list(edges.values())
        return folds[""].members

    def _levels(self, levels: int) -> Iterator[list[Value]]:
        """The root, then its operands, then theirs."""
        level, seen = [self.record.root], {self.record.root}
        while level and levels >= 0:
            yield level
            behind = dict.fromkeys(chain.from_iterable(map(graph.operands, level)))
            level, levels = [v for v in behind if v is not None and v not in seen], levels - 1
            seen.update(level)

    @property
    def _root_name(self) -> str:
        return self.record.name(self.record.root).text
