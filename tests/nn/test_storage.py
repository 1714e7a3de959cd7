import json
import math
import os
import pickle
import random
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import autograd as ag
from autograd import Value, graph, nn

FIXTURE = Path(__file__).parents[1] / "data" / "model_v1.json"
TEXT = FIXTURE.read_text(encoding="utf-8")
fuzz = settings(derandomize=True, database=None, deadline=None, max_examples=150)


def everything(model):
    """What can be seen of a model: each node of a forward pass, to the bit."""
    outputs = model([0.0] * len(model.layers[0].neurons[0].w))
    nodes = graph.topological_order(*(outputs if isinstance(outputs, list) else [outputs]))
    return [(node.op, node.label, node.data.hex()) for node in nodes]


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    return tmp_path_factory.mktemp("models") / "model.json"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.json"


@pytest.fixture
def model():
    return nn.MLP(2, [3, 2, 1], activation="tanh", output="sigmoid", seed=1)


def test_the_version_1_fixture_loads():
    model = nn.load(FIXTURE)
    hidden = math.tanh(0.5 * 1 - 0.3 * 2 + 0.1), max(0, 0.2 * 1 + 0.8 * 2 - 0.2)
    z = 0.6 * hidden[0] - 0.4 * hidden[1] + 0.30000000000000004
    assert model([1, 2]).data == pytest.approx(1 / (1 + math.exp(-z)), rel=1e-15)
    assert [p.label for p in model.layers[0].neurons[0].parameters()] == ["w₁", "重み", "b₁"]
    assert model([1, 2]).label == "ŷ"


@fuzz
@given(
    st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=4, max_size=4),
    st.lists(st.text(st.characters(exclude_categories=["Cs"])), min_size=4, max_size=4),
)
def test_any_numbers_and_labels_come_back_exactly(scratch, numbers, labels):
    model = nn.MLP(3, [1], seed=0)
    for parameter, number, label in zip(model.parameters(), numbers, labels, strict=True):
        parameter.data, parameter.label = number, label
    model.save(scratch)
    assert everything(nn.load(scratch)) == everything(model)


CHANGES = {
    "nothing": lambda m: None,
    "a label": lambda m: m.layers[1].neurons[1].w[2].named('"<w>"\n\udc80'),
    "a neuron's activation": lambda m: setattr(m.layers[0].neurons[1], "activation", "gelu"),
    "an activation as a function": lambda m: setattr(m.layers[0].neurons[1], "activation", ag.relu),
    "a layer swapped": lambda m: m.layers.__setitem__(1, nn.Layer(3, 2, activation="silu")),
    "a layer added": lambda m: m.layers.append(nn.Layer(1, 2)),
    "a layer dropped": lambda m: m.layers.pop(),
    "a neuron added": lambda m: m.layers[-1].neurons.append(nn.Neuron(2, nonlin=False)),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_changed_model_comes_back_whole(model, path, change):
    CHANGES[change](model)
    model.save(path)
    first, loaded = path.read_bytes(), nn.load(str(path))
    assert everything(loaded) == everything(model)
    assert repr(loaded([0.3, -2])) == repr(model([0.3, -2]))
    loaded.save(path)
    assert path.read_bytes() == first


def test_saving_and_loading_draw_no_random_numbers(model, path):
    state = random.getstate()
    model.save(path)
    nn.load(path)
    assert random.getstate() == state


class Doubled(nn.MLP):
    def __call__(self, x):
        return 2 * super().__call__(x)


def neuron(model):
    return model.layers[0].neurons[0]


UNSAVABLE = {
    "is a Doubled": lambda m: setattr(m, "__class__", Doubled),
    r"neurons\[0\] is a Perceptron": lambda m: m.layers[0].neurons.__setitem__(0, nn.Perceptron(2)),
    "own activation": lambda m: setattr(neuron(m), "activation", lambda z: z * z),
    r"neurons\[1\].w\[0\] is shared": lambda m: setattr(m.layers[0].neurons[1], "w", neuron(m).w),
    "b is not a leaf": lambda m: setattr(neuron(m), "b", neuron(m).b - 0.1),
    "b is a float": lambda m: setattr(neuron(m), "b", 0.1),
    "finite number, but is inf": lambda m: setattr(neuron(m).b, "data", math.inf),
    "attribute, scale": lambda m: setattr(m, "scale", Value(2.0)),
    "has 3 entries, but the widths call for 2": lambda m: m.layers[0].neurons.pop(),
    "nothing in its .layers": lambda m: m.layers.clear(),
}


@pytest.mark.parametrize("cause", UNSAVABLE)
def test_what_cannot_be_saved_whole_is_refused(model, path, cause):
    path.write_text("old")
    UNSAVABLE[cause](model)
    with pytest.raises(ValueError, match=cause):
        model.save(path)
    assert path.read_text() == "old"


@pytest.mark.parametrize("failure", [OSError(28, "No space left on device"), KeyboardInterrupt()])
def test_a_failed_save_leaves_the_old_file_and_nothing_else(model, path, monkeypatch, failure):
    def fail(descriptor):
        raise failure

    path.write_text("old")
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(type(failure)):
        model.save(path)
    assert path.read_text() == "old" and list(path.parent.iterdir()) == [path]


def test_saving_keeps_a_link_and_its_files_permissions(model, path):
    path.touch(0o600)
    link = path.with_name("latest.json")
    link.symlink_to(path)
    model.save(link)
    assert link.is_symlink() and path.stat().st_mode & 0o777 == 0o600
    assert everything(nn.load(path)) == everything(model)


def test_a_bad_path_is_named(model, tmp_path):
    with pytest.raises(FileNotFoundError, match=r"nowhere.model\.json"):
        model.save(tmp_path / "nowhere" / "model.json")
    with pytest.raises(ValueError, match="folder"):
        model.save(tmp_path)
    with pytest.raises(FileNotFoundError, match=r"absent\.json"):
        nn.load(tmp_path / "absent.json")


@pytest.mark.parametrize(
    "content",
    [
        TEXT.replace("\n", "\r\n").encode(),
        TEXT.encode("utf-8-sig"),
        TEXT.encode("utf-16"),
        json.dumps(json.loads(TEXT), indent="\t", sort_keys=True).encode(),
        json.dumps(json.loads(TEXT), separators=(",", ":")).encode(),
        TEXT.replace('"version": 1', '"version": 1.0').replace("0.5", "5E-1").encode(),
    ],
    ids=["CRLF", "BOM", "UTF-16", "sorted", "packed", "other numerals"],
)
def test_a_file_that_an_editor_saved_loads_the_same(path, content):
    path.write_bytes(content)
    assert everything(nn.load(path)) == everything(nn.load(FIXTURE))


def edited(old, new):
    assert old in TEXT
    return TEXT.replace(old, new, 1).encode()


BAD_FILES = {
    "is empty": b" \n",
    "cut short": TEXT[:200].encode(),
    "not UTF-8 text": pickle.dumps([1.0]),
    "not a model file, which is JSON": b"x,y\n1,2\n",
    "JSON but not a model": b'{"cells": []}',
    "nested too deeply": b"[" * 200_000,
    "damaged.* line 3": edited('"version":', '"version"'),
    "version 2 .* newer": edited('"version": 1', '"version": 2, "tensors": []'),
    "version must be a whole number": edited('"version": 1', '"version": true'),
    r"widths\[1\] must be a whole": edited("[2, 2, 1]", "[2, 2.5, 1]"),
    "layers has 2 entries": edited("[2, 2, 1]", "[2, 2, 1, 1]"),
    r"weights\[0\] has 3 entries": edited("0.5,", "0.5, 0.5,"),
    "finite number, but is nan": edited("0.5", "NaN"),
    "finite number, but is inf": edited("0.5", "9" * 5000),
    'finite number, but is "0.5"': edited("0.5", '"0.5"'),
    "'swish'; choose from linear": edited("sigmoid", "swish"),
    'has no "biases"': edited('"biases"', '"bias"'),
    'has "dropout"': edited('"biases"', '"dropout": 0.5, "biases"'),
    "'biases' more than once": edited('"biases"', '"biases": [0, 0], "biases"'),
    "must hold text": edited('"ŷ"', "3"),
}


@pytest.mark.parametrize("cause", BAD_FILES)
def test_a_bad_file_names_its_cause(path, cause):
    path.write_bytes(BAD_FILES[cause])
    with pytest.raises(ValueError, match=rf"cannot load .*model\.json: .*{cause}"):
        nn.load(path)


def test_no_truncated_file_loads(path):
    content = TEXT.rstrip().encode()
    for length in range(1, len(content)):
        path.write_bytes(content[:length])
        with pytest.raises(ValueError, match="cut short"):
            nn.load(path)


def test_declared_sizes_are_checked_before_anything_is_built(path):
    path.write_bytes(edited("[2, 2, 1]", "[1000, 1000, 1]"))
    tracemalloc.start()
    try:
        with pytest.raises(ValueError, match="widths call for 1000"):
            nn.load(path)
        assert tracemalloc.get_traced_memory()[1] < 1_000_000
    finally:
        tracemalloc.stop()


def loads_whole_or_is_refused(path, content):
    path.write_bytes(content)
    try:
        model = nn.load(path)
    except ValueError as error:
        assert str(error).startswith("cannot load") and len(str(error)) < len(str(path)) + 300
    else:
        model.save(path)
        assert nn.load(path).get_weights() == model.get_weights()
        assert model.get_weights()[0] == [each["weights"] for each in json.loads(content)["layers"]]


def places(item):
    """Each (container, key) in a JSON document."""
    if isinstance(item, (list, dict)):
        for key in item if isinstance(item, dict) else range(len(item)):
            yield item, key
            yield from places(item[key])


json_items = st.recursive(
    st.none() | st.booleans() | st.integers(-(2**53), 2**53) | st.floats() | st.text(),
    lambda items: st.lists(items, max_size=3) | st.dictionaries(st.text(), items, max_size=2),
    max_leaves=5,
)


@settings(fuzz, max_examples=500)
@given(st.sampled_from(range(len([*places(json.loads(TEXT))]))), st.booleans(), json_items)
def test_fuzz_the_structure(scratch, place, delete, item):
    document = json.loads(TEXT)
    container, key = [*places(document)][place]
    container[key] = item
    if delete:
        del container[key]
    loads_whole_or_is_refused(scratch, json.dumps(document).encode())


@fuzz
@given(st.integers(0, len(TEXT)), st.integers(0, 8), st.binary(max_size=4))
def test_fuzz_the_bytes(scratch, start, cut, inserted):
    content = TEXT.encode()
    loads_whole_or_is_refused(scratch, content[:start] + inserted + content[start + cut :])


def test_weights_move_to_and_from_pytorch():
    torch = pytest.importorskip("torch", reason="needs PyTorch, from the bench extra")
    first, second = torch.nn.Linear(3, 4).double(), torch.nn.Linear(4, 2).double()
    theirs = torch.nn.Sequential(first, torch.nn.GELU(), second)
    X = np.random.default_rng(0).normal(size=(5, 3))

    ours = nn.MLP(3, [4, 2], activation="gelu")
    ours.set_weights(
        [first.weight.tolist(), second.weight.tolist()], [first.bias.tolist(), second.bias.tolist()]
    )
    np.testing.assert_allclose(ours.predict(X), theirs(torch.tensor(X)).detach(), atol=1e-13)

    ours = nn.MLP(3, [4, 2], activation="gelu", seed=1)
    for linear, weight, bias in zip([first, second], *ours.get_weights(), strict=True):
        state = {"weight": np.array(weight), "bias": np.array(bias)}
        linear.load_state_dict({name: torch.tensor(array) for name, array in state.items()})
    np.testing.assert_allclose(ours.predict(X), theirs(torch.tensor(X)).detach(), atol=1e-13)
