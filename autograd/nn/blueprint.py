"""What can be known about a model without running it, if it is made of the library's own parts."""

from __future__ import annotations

from autograd.nn.modules import MLP, Layer, Module, Neuron
from autograd.value import Value

Blueprint = tuple[object, ...]


def layers_of(model: Module) -> list[list[Neuron]]:
    """The neurons, layer by layer; none if a user's subclass might use them some other way."""
    if type(model).__call__ is Neuron.__call__ and isinstance(model, Neuron):
        return [[model]]
    if type(model).__call__ is Layer.__call__ and isinstance(model, Layer):
        plain = all(kind.__call__ is Neuron.__call__ for kind in set(map(type, model.neurons)))
        return [model.neurons] if plain else []
    if type(model).__call__ is MLP.__call__ and isinstance(model, MLP):
        found = [layers_of(layer) for layer in model.layers]
        return [layer for layers in found for layer in layers] if all(found) else []
    return []


def input_width(model: Module) -> int | None:
    layers = layers_of(model)
    return len(layers[0][0].w) if layers else None


def end_neurons(model: Module) -> list[Neuron]:
    layers = layers_of(model)
    return layers[-1] if layers else []


def blueprint(model: Module) -> Blueprint | None:
    """Equal for models that do the same with their parameters. None if any part is a user's."""
    if type(model) is Neuron:
        return (len(model.w), model.activation) if isinstance(model.activation, str) else None
    if type(model) is Layer:
        parts = [blueprint(neuron) for neuron in model.neurons]
    elif type(model) is MLP:
        parts = [blueprint(layer) for layer in model.layers]
    else:
        return None
    return None if None in parts else (type(model), *parts)


def own_parameters(model: Module) -> list[Value] | None:
    """A library model's parameters, unless one is shared or computed, which no blueprint shows."""
    parameters: list[Value] = []
    for layer in layers_of(model):
        for neuron in layer:
            parameters += *neuron.w, neuron.b
    distinct_leaves = {parameter for parameter in parameters if parameter._op is None}
    return parameters if len(distinct_leaves) == len(parameters) else None
