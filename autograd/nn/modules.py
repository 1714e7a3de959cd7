"""Neurons, layers and multilayer perceptrons.

A network names its own nodes. Neurons are numbered straight through the layers, so every name is
unique: neuron 3 has weights w₃₁, w₃₂ …, bias b₃, weighted sum z₃ and activation h₃ (y if last).
"""

from __future__ import annotations

import os
import random
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import pairwise
from typing import TYPE_CHECKING, Any

from autograd import ops
from autograd.arithmetic import Arithmetic, all_finite
from autograd.nn.init import (
    ACTIVATIONS,
    SPREADS,
    Activation,
    activation_named,
    choose,
    count,
    default_init,
    generator,
)
from autograd.op import is_real
from autograd.value import Role, Value, as_number, as_value, leaf, make_node

if TYPE_CHECKING:
    from numpy.typing import NDArray

Seed = int | random.Random | None
Weights = list[list[list[float]]]
Biases = list[list[float]]

MAX_PARAMETERS = 10_000_000  # about 2.5 GB of Values

_INPUT = Role("input")
_SUBSCRIPTS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")


class Module:
    """Something with parameters. Subclass it and write `__call__`."""

    def __call__(self, x: Any) -> Any:
        raise NotImplementedError(f"{type(self).__name__} needs a __call__(self, x) method")

    def parameters(self) -> list[Value]:
        """Each leaf among the attributes, also within modules, lists, tuples, dicts and arrays."""
        found: list[Value] = []
        seen: dict[int, object] = {id(self): self}
        pending = [object.__getstate__(self)]  # unlike vars, it sees __slots__ too
        while pending:
            item = pending.pop()
            if isinstance(item, Value):
                found.append(item)
            elif type(item) is Neuron:  # nearly all of any network, so worth a short cut
                found += *item.w, item.b
            elif id(item) not in seen:
                seen[id(item)] = item  # held, so that its id is not reused
                pending += _parts(item)[::-1]
        return [value for value in dict.fromkeys(found) if value._op is None]

    def zero_grad(self) -> None:
        for parameter in self.parameters():
            parameter.grad = 0.0

    def predict(self, X: Any, *, compile: bool | None = None) -> NDArray[Any]:
        """The output for each row of X: shape (rows,) for one output, else (rows, outputs)."""
        from autograd.nn.predict import predict

        return predict(self, X, compile)


def _parts(item: Any) -> list[Any]:
    if isinstance(item, Module):
        inherited = type(item).parameters is Module.parameters
        return [object.__getstate__(item)] if inherited else item.parameters()
    if isinstance(item, dict):
        return list(item.values())
    if getattr(item, "dtype", None) == "O" and hasattr(item, "flat"):
        return list(item.flat)
    return list(item) if isinstance(item, (list, tuple)) else []


class Neuron(Module):
    """activation(w·x + b). `nonlin=False` is micrograd's way to say activation="linear"."""

    def __init__(
        self,
        nin: int,
        nonlin: bool = True,
        *,
        activation: Activation = "relu",
        init: str | None = None,
        seed: Seed = None,
        _nout: int = 1,
    ) -> None:
        if nonlin not in (True, False):
            raise TypeError(f"nonlin is True or False; did you mean activation={nonlin!r}?")
        nin = count(nin, "the number of inputs")
        _check_size(nin + 1)
        self.activation = activation_named(activation) if nonlin else "linear"
        spread = choose(init or default_init(self.activation), SPREADS, "init")(nin, _nout)
        draw = generator(seed).gauss
        self.w = [Value(draw(0.0, spread)) for _ in range(nin)]
        self.b = Value(0.0)
        if _nout == 1:
            self._name("", "y", "neuron")

    def _name(self, number: str, output: str, layer: str) -> None:
        self._sum_name, self._output_name = "z" + number, output
        comma = "," if number and (len(number) > 1 or len(self.w) > 9) else ""
        prefix, role = f"w{number}{comma}", Role("weight", layer)
        for i, weight in enumerate(self.w, 1):
            weight.label, weight._x = prefix + subscript(i), role
        self.b.label, self.b._x = "b" + number, Role("bias", layer)

    def __call__(self, x: Any) -> Value:
        inputs = _inputs(x)
        return self._fire(inputs, [each._data for each in inputs])

    def _fire(self, inputs: list[Value], numbers: list[float]) -> Value:
        w, b, activation = self.w, self.b, self.activation
        if len(inputs) != len(w):
            raise ValueError(f"expected {len(w)} input(s), but got {len(inputs)}")
        given = (*[weight._data for weight in w], *numbers, b._data)
        z = make_node(ops.dot, (*w, *inputs, b), given, self._sum_name)
        if isinstance(activation, str):
            result = ACTIVATIONS[activation](z)
        else:
            result = as_value(activation(z))  # max(z, 0) may give a plain number
        result.label = self._output_name
        return result

    def __repr__(self) -> str:
        return f"Neuron({len(self.w)}, activation={self.activation!r})"


class Layer(Module):
    """`nout` neurons that share their inputs. The options are those of `Neuron`."""

    def __init__(self, nin: int, nout: int, *, seed: Seed = None, **options: Any) -> None:
        nout = count(nout, "a layer's width")
        _check_size((count(nin, "the number of inputs") + 1) * nout)
        source = None if seed is None else generator(seed)
        self.neurons = [Neuron(nin, seed=source, _nout=nout, **options) for _ in range(nout)]
        self._name(1, "layer", last=False)

    def _name(self, first: int, layer: str, last: bool) -> None:
        for i, neuron in enumerate(self.neurons):
            number = subscript(first + i)
            y = "y" + subscript(i + 1) if len(self.neurons) > 1 else "y"
            neuron._name(number, y if last else "h" + number, layer)

    def __call__(self, x: Any) -> Any:
        inputs = _inputs(x)
        numbers = [each._data for each in inputs]
        outputs = [
            neuron._fire(inputs, numbers) if type(neuron) is Neuron else neuron(inputs)
            for neuron in self.neurons
        ]
        return outputs[0] if len(outputs) == 1 else outputs

    def __repr__(self) -> str:
        first = self.neurons[0]
        return f"Layer({len(first.w)}, {len(self.neurons)}, activation={first.activation!r})"


class MLP(Module):
    """Layers of widths `nouts`, one after another. Gives a `Value`, or a list for several outputs.

    `activation` is for the hidden layers and `output` for the last. `init` is "xavier" or "he"; by
    default He for ReLU and its kin, else Xavier.
    """

    def __init__(
        self,
        nin: int,
        nouts: Sequence[int],
        *,
        activation: Activation = "relu",
        output: Activation = "linear",
        init: str | None = None,
        seed: Seed = None,
    ) -> None:
        if not isinstance(nouts, Iterable) or not (nouts := list(nouts)):
            raise ValueError(f"nouts must list the layers' widths, as in [4, 1], but got {nouts!r}")
        widths = [count(nin, "the number of inputs"), *[count(n, "a layer's width") for n in nouts]]
        _check_size(sum((a + 1) * b for a, b in pairwise(widths)))
        activation, output = activation_named(activation), activation_named(output)
        init = init or default_init(activation)
        source = None if seed is None else generator(seed)
        self.layers: list[Layer] = []
        for i, width in enumerate(widths[1:], 1):
            last = i == len(nouts)
            kind = output if last else activation
            layer = Layer(widths[i - 1], width, activation=kind, init=init, seed=source)
            hidden = f"hidden layer {i}" if len(nouts) > 2 else "hidden layer"
            layer._name(1 + sum(widths[1:i]), "output layer" if last else hidden, last)
            self.layers.append(layer)

    def __call__(self, x: Any) -> Any:
        for layer in self.layers:
            x = layer(x)
        return x

    def get_weights(self) -> tuple[Weights, Biases]:
        """weights[layer][neuron][input] and biases[layer][neuron], as in PyTorch's `Linear`."""
        layers = [layer.neurons for layer in self.layers]
        return (
            [[[weight.data for weight in neuron.w] for neuron in layer] for layer in layers],
            [[neuron.b.data for neuron in layer] for layer in layers],
        )

    def set_weights(self, weights: Any, biases: Any) -> None:
        """The reverse of `get_weights`. If anything is amiss, no weight changes."""
        changes: list[tuple[Value, Any]] = []
        layers = zip(
            _paired(self.layers, weights, "weights", "layers"),
            _paired(self.layers, biases, "biases", "layers"),
            strict=True,
        )
        for i, ((layer, rows), (_, offsets)) in enumerate(layers):
            for j, (neuron, row) in enumerate(
                _paired(layer.neurons, rows, f"weights[{i}]", "neurons")
            ):
                changes += _paired(neuron.w, row, f"weights[{i}][{j}]", "inputs")
            changes += _paired([n.b for n in layer.neurons], offsets, f"biases[{i}]", "neurons")
        numbers = [_finite(parameter, number) for parameter, number in changes]
        for (parameter, _), number in zip(changes, numbers, strict=True):
            parameter.data = number

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model as JSON, which `nn.load` reads back exactly."""
        from autograd.nn.storage import save

        save(self, path)

    def __repr__(self) -> str:
        first, last = self.layers[0].neurons[0], self.layers[-1].neurons[0]
        widths = [len(layer.neurons) for layer in self.layers]
        hidden = f", activation={first.activation!r}" if len(widths) > 1 else ""
        return f"MLP({len(first.w)}, {widths}{hidden}, output={last.activation!r})"

    def _repr_html_(self) -> str:
        from autograd.viz.display import model_html

        return model_html(self)


@cache
def subscript(number: int) -> str:
    return str(number).translate(_SUBSCRIPTS)


def as_row(x: Any) -> list[Any]:
    """One number, or a flat sequence of them, as a list."""
    if isinstance(x, (float, int, Arithmetic)) or is_real(x):
        return [x]
    if getattr(x, "ndim", 1) > 1:  # a data frame would give its headings
        raise TypeError(
            f"expected a row of numbers, but got a table of shape {tuple(x.shape)}. "
            "For several rows, use model.predict or nn.fit."
        )
    if isinstance(x, (str, bytes, dict, set)) or not isinstance(x, Iterable):
        raise TypeError(f"expected a row of numbers, but got {type(x).__name__} {x!r:.60}")
    return list(x)


def _inputs(x: Any) -> list[Value]:
    """One row, with each plain number wrapped as a named leaf so that diagrams can show it."""
    if type(x) is not list:
        x = as_row(x)
    return [
        each if isinstance(each, Value) else leaf(each, "x" + subscript(i), _INPUT)
        for i, each in enumerate(x, 1)
    ]


def _paired(ours: Sequence[Any], given: Any, where: str, what: str) -> list[tuple[Any, Any]]:
    if not hasattr(given, "__len__") or len(given) != len(ours):
        got = len(given) if hasattr(given, "__len__") else repr(given)
        raise ValueError(f"{where} needs {len(ours)} entries, for its {what}, but got {got}")
    return list(zip(ours, given, strict=True))


def _finite(parameter: Value, number: Any) -> float:
    try:
        if all_finite([result := as_number(number)]):
            return result
        raise ValueError(f"expected a finite number, but got {number}")
    except (TypeError, ValueError) as error:
        raise type(error)(f"for {parameter.label}: {error}") from None


def _check_size(parameters: int) -> None:
    if parameters > MAX_PARAMETERS:
        raise ValueError(
            f"that makes {parameters:,} parameters, and the limit is {MAX_PARAMETERS:,}. "
            "For a network of this size, use PyTorch or JAX."
        )
