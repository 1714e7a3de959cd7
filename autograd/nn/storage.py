"""Models as JSON files: exact, whole or not at all. docs/file-format.md describes the format."""

from __future__ import annotations

import json
import math
import os
import shutil
from collections import Counter
from itertools import pairwise
from pathlib import Path
from typing import Any

from autograd.nn.init import ACTIVATIONS, activation_named, choose
from autograd.nn.modules import MLP, Layer, Neuron
from autograd.value import Value

FORMAT = "scalar-autograd"
VERSION = 1
MAX_BYTES = 1_000_000_000  # room for the largest model that can be built

_ACTIVATIONS = {name: name for name in ACTIVATIONS}
_USE_PICKLE = "To keep such a model, use pickle."


def save(model: MLP, path: str | os.PathLike[str]) -> None:
    """Write a model, or say why a file cannot hold it. A failure leaves an old file whole."""
    try:
        document = _describe(model)
    except ValueError as error:
        raise ValueError(f"cannot save this model: {error}") from None
    # For the one thing that UTF-8 cannot hold, a lone surrogate, this escape is also JSON's.
    _replace(Path(path).expanduser(), f"{_laid_out(document)}\n".encode(errors="backslashreplace"))


def load(path: str | os.PathLike[str]) -> MLP:
    """The model that `model.save` wrote. Nothing in the file is run."""
    file = Path(path).expanduser()
    try:
        if file.stat().st_size > MAX_BYTES:
            raise ValueError(f"it is over {MAX_BYTES:,} bytes, which no model file is")
        return _build(_parse(file.read_bytes()))
    except ValueError as error:
        raise ValueError(f"cannot load {file}: {error}") from None


# From a model to a file


def _describe(model: MLP) -> dict[str, Any]:
    _require_plain(model)
    widths = [len(model.layers[0].neurons[0].w), *[len(layer.neurons) for layer in model.layers]]
    entries: list[dict[str, Any]] = []
    for layer, weights, biases in zip(model.layers, *model.get_weights(), strict=True):
        activations = [activation_named(neuron.activation) for neuron in layer.neurons]
        activation = activations[0] if len(set(activations)) == 1 else activations
        entries.append({"activation": activation, "weights": weights, "biases": biases})

    # What would load tells which names need writing down, and that the file will load at all.
    document = {"format": FORMAT, "version": VERSION, "widths": widths, "layers": entries}
    for entry, layer, usual in zip(entries, model.layers, _build(document).layers, strict=True):
        pairs = zip(map(_names, layer.neurons), map(_names, usual.neurons), strict=True)
        names = [None if ours == theirs else ours for ours, theirs in pairs]
        if any(names):
            entry["names"] = names
    return document


def _names(neuron: Neuron) -> list[str]:
    labels = [parameter.label for parameter in neuron.parameters()]
    return [*map(str, labels), neuron._sum_name, neuron._output_name]


def _require_plain(model: MLP) -> None:
    """Refuse a model that would not come back as it is."""
    seen: set[Value] = set()
    _require_part(model, MLP, "it", "layers")
    for i, layer in enumerate(model.layers):
        _require_part(layer, Layer, f"layers[{i}]", "neurons")
        for j, neuron in enumerate(layer.neurons):
            where = f"layers[{i}].neurons[{j}]"
            _require_part(neuron, Neuron, where, "w", "b", "activation")
            if not isinstance(activation_named(neuron.activation), str):
                raise ValueError(
                    f"{where} has your own activation function, and a model file holds no code. "
                    + _USE_PICKLE
                )
            for k, parameter in enumerate([*neuron.w, neuron.b]):
                if fault := _fault(parameter, seen):
                    raise ValueError(f"{where}.{f'w[{k}]' if k < len(neuron.w) else 'b'} {fault}")
                seen.add(parameter)


def _require_part(part: object, kind: type, where: str, contents: str, *others: str) -> None:
    if type(part) is not kind:
        raise ValueError(
            f"{where} is a {type(part).__name__} rather than a plain {kind.__name__}, and a model "
            f"file holds no code. {_USE_PICKLE}"
        )
    for name in vars(part):
        if name not in (contents, *others) and not name.startswith("_"):
            raise ValueError(f"{where} has an attribute, {name}, that would be lost. {_USE_PICKLE}")
    if not len(getattr(part, contents)):
        raise ValueError(f"{where} has nothing in its .{contents}")


def _fault(parameter: object, seen: set[Value]) -> str:
    if type(parameter) is not Value:
        return f"is a {type(parameter).__name__} rather than a plain Value."
    if parameter.op is not None:
        return f"is not a leaf but the result of {parameter.op.name}. To change it, set its .data."
    if parameter in seen:
        return f"is shared with another place, and would load as two weights. {_USE_PICKLE}"
    return ""


def _laid_out(item: Any, margin: str = "") -> str:
    """JSON with a line for each neuron, so that people can read it and compare versions."""
    inner = margin + "  "
    if isinstance(item, dict):
        lines = [f'{inner}"{key}": {_laid_out(part, inner)}' for key, part in item.items()]
        return "{\n" + ",\n".join(lines) + f"\n{margin}}}"
    if isinstance(item, list) and not isinstance(item[0], (int, float, str)):
        return "[\n" + ",\n".join(inner + _laid_out(part, inner) for part in item) + f"\n{margin}]"
    return json.dumps(item, ensure_ascii=False)


def _replace(path: Path, content: bytes) -> None:
    """Write beside the file and then rename, which happens wholly or not at all."""
    target = path.resolve()  # so that a link stays a link
    if target.exists() and not target.is_file():
        raise ValueError(f"cannot save as {path}, which is a folder or a device. Name a file.")
    draft = target.with_name(f".{os.urandom(8).hex()}.tmp")
    try:
        with draft.open("xb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None  # not the draft's name
    finally:
        if draft.exists():
            draft.unlink()


# From a file to a model


def _parse(content: bytes) -> Any:
    try:
        # Some tools write -0.0 as -0, which would lose its sign as an int.
        return json.loads(content, parse_int=float, object_pairs_hook=_without_repeats)
    except UnicodeDecodeError:
        problem = "it is not UTF-8 text, so it is cut short, damaged or not a model file"
    except RecursionError:
        problem = "it is not a model file: it is nested too deeply"
    except json.JSONDecodeError as error:
        text = error.doc.strip()
        if not text:
            problem = "it is empty"
        elif not text.startswith("{"):
            problem = f"it is not a model file, which is JSON: it starts {text[:20]!r}"
        else:
            problem = f"its JSON is cut short or damaged. {error}"
    raise ValueError(problem)


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    for key, count in Counter(key for key, _ in pairs).items():
        if count > 1:
            raise ValueError(f"it gives {key!r:.40} more than once")
    return dict(pairs)


def _build(document: Any) -> MLP:
    widths = _checked_widths(document)
    layers = _list(document["layers"], "layers", len(widths) - 1)
    for i, (layer, (nin, nout)) in enumerate(zip(layers, pairwise(widths), strict=True)):
        _check_layer(layer, f"layers[{i}]", nin, nout)

    # Only now is anything built, so a size that the file does not fill costs nothing.
    model = MLP(widths[0], widths[1:], seed=0)  # seeded, to leave `random` as it was
    model.set_weights([layer["weights"] for layer in layers], [layer["biases"] for layer in layers])
    for i, (entry, layer) in enumerate(zip(layers, model.layers, strict=True)):
        for j, neuron in enumerate(layer.neurons):
            name = entry["activation"]
            name = name[j] if isinstance(name, list) else name
            neuron.activation = choose(name, _ACTIVATIONS, f"layers[{i}].activation")
            if "names" in entry and entry["names"][j] is not None:
                _rename(neuron, entry["names"][j], f"layers[{i}].names[{j}]")
    return model


def _checked_widths(document: Any) -> list[int]:
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise ValueError(f'it is JSON but not a model file, which has "format": "{FORMAT}"')
    if (version := _whole(document.get("version"), "version")) > VERSION:
        raise ValueError(
            f"it is in version {version} of the format, newer than this library's {VERSION}. "
            "Upgrade scalar-autograd."
        )
    _check_keys(document, "the file", ["format", "version", "widths", "layers"])
    widths = document["widths"]
    if not isinstance(widths, list) or len(widths) < 2:
        raise ValueError("widths must list the number of inputs, then each layer's width")
    return [_whole(width, f"widths[{i}]") for i, width in enumerate(widths)]


def _check_layer(layer: Any, where: str, nin: int, nout: int) -> None:
    _check_keys(layer, where, ["activation", "weights", "biases"], "names")
    for j, row in enumerate(_list(layer["weights"], f"{where}.weights", nout)):
        _check_numbers(row, f"{where}.weights[{j}]", nin)
    _check_numbers(layer["biases"], f"{where}.biases", nout)
    if isinstance(layer["activation"], list):
        _list(layer["activation"], f"{where}.activation", nout)
    if "names" in layer:
        _list(layer["names"], f"{where}.names", nout)


def _rename(neuron: Neuron, names: Any, where: str) -> None:
    for name in _list(names, where, len(_names(neuron))):
        if not isinstance(name, str):
            raise ValueError(f"{where} must hold text, but holds {_shown(name)}")
    *labels, neuron._sum_name, neuron._output_name = names
    for parameter, label in zip(neuron.parameters(), labels, strict=True):
        parameter.label = label


def _check_keys(item: Any, where: str, required: list[str], *optional: str) -> None:
    if not isinstance(item, dict):
        raise ValueError(f"{where} must be a JSON object, but is {_shown(item)}")
    for key in required:
        if key not in item:
            raise ValueError(f'{where} has no "{key}"')
    for key in item:
        if key not in (known := [*required, *optional]):
            raise ValueError(f"{where} has {_shown(key)}, which is none of {', '.join(known)}")


def _check_numbers(item: Any, where: str, length: int) -> None:
    for i, number in enumerate(_list(item, where, length)):
        if not (isinstance(number, float) and math.isfinite(number)):
            raise ValueError(f"{where}[{i}] must be a finite number, but is {_shown(number)}")


def _list(item: Any, where: str, length: int) -> list[Any]:
    if not isinstance(item, list):
        raise ValueError(f"{where} must be a list, but is {_shown(item)}")
    if len(item) != length:
        raise ValueError(f"{where} has {len(item)} entries, but the widths call for {length:.12g}")
    return item


def _whole(item: Any, where: str) -> int:
    if type(item) not in (int, float) or item < 1 or item % 1 != 0:
        raise ValueError(f"{where} must be a whole number above 0, but is {_shown(item)}")
    return int(item)


def _shown(item: Any) -> str:
    if isinstance(item, (list, dict)):
        return "a list" if isinstance(item, list) else "an object"
    return f"{item:.12g}" if isinstance(item, float) else f"{json.dumps(item):.40}"
