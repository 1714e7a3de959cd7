import numpy as np
import pytest

import autograd as ag

both = pytest.mark.parametrize("wrap", [lambda f: f, ag.jit], ids=["eager", "compiled"])
ROWS = np.arange(6.0).reshape(3, 2)


@both
def test_each_number_of_the_result_becomes_an_array(wrap):
    function = ag.value_and_grad(lambda p, x: p["slope"] * x[0] + p["offset"] * x[1])
    values, slopes = wrap(ag.vmap(function, in_axes=(None, 0)))({"slope": 2, "offset": 1}, ROWS)
    assert values.tolist() == [1, 7, 13]
    assert (slopes["slope"].tolist(), slopes["offset"].tolist()) == ([0, 2, 4], [1, 3, 5])


@both
@pytest.mark.parametrize("rows", [ROWS, ROWS.tolist(), ROWS.astype(np.int8), tuple(ROWS)])
def test_rows_may_come_in_any_form(wrap, rows):
    assert wrap(ag.vmap(lambda x: x[0] * x[1] * 100))(rows).tolist() == [0, 600, 2000]


@both
def test_other_axes_dicts_and_mixed_rows(wrap):
    assert wrap(ag.vmap(ag.sum, in_axes=1))(ROWS).tolist() == [6, 9]
    columns = {"a": [1.0, 2.0], "b": np.array([3.0, 4.0])}
    assert wrap(ag.vmap(lambda row: row["a"] * row["b"]))(columns).tolist() == [3, 8]
    examples = [([1.0, 2.0], 3.0), ([4.0, 5.0], 6.0)]
    assert wrap(ag.vmap(lambda row: ag.sum(row[0]) * row[1]))(examples).tolist() == [9, 54]


@both
def test_vmap_nests_and_can_be_differentiated(wrap):
    assert wrap(ag.vmap(ag.vmap(ag.grad(lambda x: x * x))))(ROWS).tolist() == (2 * ROWS).tolist()

    def total(w):
        return ag.sum(ag.vmap(lambda x: w * w * x[1])(ROWS))

    assert wrap(ag.grad(total))(2.0) == 36


@both
@pytest.mark.parametrize(
    ("args", "error", "words"),
    [
        (([[1.0, 2.0], [3.0]], [1.0, 2.0]), ValueError, "row 0 has 2 number.* row 1 has 1"),
        (([1.0, 2.0], [1.0]), ValueError, r"same number of rows.*\[2, 1\]"),
        (([], []), ValueError, "at least one row"),
        (([1.0], 2.0), TypeError, "in_axes entry of None"),
    ],
)
def test_bad_rows_are_named(wrap, args, error, words):
    with pytest.raises(error, match=words):
        wrap(ag.vmap(lambda a, b: b))(*args)


@both
def test_results_of_different_shapes_are_refused(wrap):
    with pytest.raises(ValueError, match="row 2's differs"):
        wrap(ag.vmap(lambda x: [x] if x < 3 else [x, x]))([1.0, 2.0, 3.0])
