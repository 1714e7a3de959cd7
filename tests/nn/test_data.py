"""Data as people bring it, through `fit` and `predict`."""

import io
import math

import numpy as np
import pandas as pd
import pytest

from autograd import Value, nn

X = np.array([[0.0, 1.0], [2.0, 3.0], [5.0, 4.0]])
Y = np.array([1.0, 0.0, 1.0])
CSV = "age,size\n0,1\n2,3\n5,4\n"


def read_only(array):
    array = array.copy()
    array.flags.writeable = False
    return array


def unaligned(array):
    return np.frombuffer(b"\0" + array.tobytes(), offset=1).reshape(array.shape)


FORMS = {
    "lists": np.ndarray.tolist,
    "tuples": lambda a: tuple(tuple(row) if a.ndim > 1 else row for row in a.tolist()),
    "generator": lambda a: (row for row in a),
    "Values": np.vectorize(Value),
    **{kind: lambda a, kind=kind: a.astype(kind) for kind in ["u1", "i8", "f2", "f4", ">f8", "g"]},
    "objects": lambda a: a.astype(object),
    "Fortran order": np.asfortranarray,
    "strided": lambda a: np.repeat(a, 2, axis=0)[::2],
    "backwards": lambda a: a[::-1].copy()[::-1],
    "read-only": read_only,
    "unaligned": unaligned,
    "masked": np.ma.array,
    "frame": lambda a: pd.DataFrame(a, index=[7, 3, 5]),
    "nullable frame": lambda a: pd.DataFrame(a).convert_dtypes(),
}
INPUTS = {name: lambda form=form: form(X) for name, form in FORMS.items()} | {
    "mixed frame": lambda: pd.read_csv(io.StringIO(CSV), dtype={"size": float}),
    "named columns": lambda: np.genfromtxt(io.StringIO(CSV), delimiter=",", names=True),
}
TARGETS = {name: lambda form=form: form(Y) for name, form in FORMS.items()} | {
    "column": lambda: Y[:, None],
    "column of lists": lambda: Y[:, None].tolist(),
    "bools": lambda: Y == 1,
    "series": lambda: pd.Series(Y, index=[2, 1, 0]),
    "categories": lambda: pd.Series(Y, dtype="category"),
}


@pytest.fixture(params=[None, False], ids=["native", "eager"])
def compile(request):
    return request.param


def new_model():
    return nn.MLP(2, [3, 1], activation="tanh", output="sigmoid", seed=0)


def outcome(inputs, targets, compile):
    model = new_model()
    history = nn.fit(model, inputs(), targets(), epochs=2, compile=compile)
    return history.loss, model.predict(inputs(), compile=compile).tolist()


@pytest.mark.parametrize("form", INPUTS)
def test_inputs_in_any_form(form, compile):
    assert outcome(INPUTS[form], Y.copy, compile) == outcome(X.copy, Y.copy, compile)


@pytest.mark.parametrize("form", TARGETS)
def test_targets_in_any_form(form, compile):
    assert outcome(X.copy, TARGETS[form], compile) == outcome(X.copy, Y.copy, compile)


def test_a_flat_list_is_a_column_or_one_whole_row():
    narrow, wide = nn.MLP(1, [1], seed=0), new_model()
    assert narrow.predict([1, 2]).tolist() == narrow.predict([[1], [2]]).tolist()
    assert wide.predict([1, 2]).tolist() == wide.predict([[1, 2]]).tolist()


def test_the_data_is_left_as_it_was(compile):
    inputs, targets = X.copy(), Y.copy()
    nn.fit(new_model(), inputs, targets, epochs=3, batch_size=1, compile=compile)
    assert (inputs == X).all() and (targets == Y).all()


def frame(size):
    return pd.DataFrame({"age": [0, 2, 5], "size": size})


@pytest.mark.parametrize(
    ("inputs", "targets", "words"),
    [
        ([[0, 1], [2, math.nan], [5, 4]], Y, "X, row 1, column 1 holds a missing"),
        ([[0, 1], [2, 3], [None, 4]], Y, "X, row 2, column 0 holds a missing"),
        ([[0, 1], [2, 3], [5, -math.inf]], Y, "X, row 2, column 1 holds an infinite"),
        ([[0, 1], [2, "3"], [5, 4]], Y, "X, row 1, column 1 holds text '3'"),
        ([[0, 1], [2, 3j], [5, 4]], Y, "X, row 1, column 1 holds complex"),
        (np.ma.masked_equal(X, 3), Y, "X, row 1, column 1 holds a missing"),
        (frame([1, None, 4]), Y, "X, row 1, column 'size' holds a missing"),
        (frame(pd.array([1, 3, None])), Y, "X, row 2, column 'size' holds a missing"),
        (frame(["S", "M", "L"]), Y, "X, row 0, column 'size' holds text 'S'"),
        (frame(pd.date_range("2020", periods=3)), Y, "X, row 0, column 'size' holds Timestamp"),
        (X, [1, None, 1], "y, row 1, column 0 holds a missing"),
        (X, pd.Series(["yes", "no", "yes"]), "y, row 0, column 0 holds text 'yes'"),
        (X, [1, 0, 2], "y, row 2.*from 0 to 1, but got 2"),
        (X, [1, 0], "X has 3 row.*y has 2"),
        (X, X, "1 prediction.*2 target"),
        (X.T, Y, "takes 2 input.*3 a row"),
        ([[0, 1], [2], [5, 4]], Y, "ragged: row 0 has 2.*row 1 has 1"),
        ([], [], "X is empty"),
        ([[], [], []], Y, "X is empty"),
        (X[None], Y, "3 dimensions"),
        ({"age": [0, 2, 5]}, Y, "table.*dict"),
    ],
)
def test_bad_data_is_located_before_any_weight_changes(inputs, targets, words):
    model = new_model()
    with pytest.raises(ValueError, match=words):
        nn.fit(model, inputs, targets, batch_size=1)
    assert model.get_weights() == new_model().get_weights()


def test_a_missing_value_far_down_a_large_table():
    table = np.zeros((100_000, 2))
    table[99_998, 1] = math.nan
    with pytest.raises(ValueError, match="row 99998, column 1"):
        new_model().predict(table)
