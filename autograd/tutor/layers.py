"""Which layer of a network each value belongs to, read off the roles that its leaves carry."""

from __future__ import annotations

from collections import Counter

from autograd import graph, ops
from autograd.value import Value

_ACTIVATIONS = (
    ops.step, ops.sigmoid, ops.tanh, ops.relu, ops.leaky_relu, ops.gelu, ops.silu, ops.softplus,
)  # fmt: skip


def is_parameter(node: Value) -> bool:
    """Whether this is a network's weight or bias."""
    return node.role is not None and node.role.kind != "input"


def find_layers(leaves: list[Value], steps: list[Value]) -> dict[Value, str]:
    """A title for the inputs, and for each neuron's weights, bias, weighted sum and activation.

    Layers that share a title, as `nn.Layer`s in a row do, are numbered.
    """
    titles = {leaf: leaf.role.layer for leaf in leaves if leaf.role and is_parameter(leaf)}
    layers: dict[Value, tuple[str, int]] = {}  # a title, and how many layers lie before it
    behind: dict[Value | None, int] = {}
    for step in steps if titles else ():
        operands = graph.operands(step)
        first, last = operands[0], operands[-1]
        behind[step] = level = max([behind.get(each, 0) for each in operands])
        if step.op is ops.dot and first in titles and last in titles:
            layers[step] = layer = layers.get(first, (titles[first], level))
            layers.update((each, layer) for each in operands if each in titles)
            behind[step] += 1
        elif first in layers and first.op is ops.dot and step.op in _ACTIVATIONS:
            layers[step] = layers[first]

    distinct = sorted(set(layers.values()), key=lambda layer: layer[1])
    sharing, seen, names = Counter(title for title, _ in distinct), Counter[str](), {}
    for title, level in distinct:
        seen[title] += 1
        names[title, level] = f"{title} ({seen[title]})" if sharing[title] > 1 else title
    inputs = {leaf: "inputs" for leaf in leaves if leaf.role and leaf not in titles}
    return inputs | {node: names[layer] for node, layer in layers.items()}
