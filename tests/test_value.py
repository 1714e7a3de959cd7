import math
import operator
import subprocess
import sys
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest

import autograd as ag
from autograd import Value

METHODS = (
    "exp expm1 log log1p sqrt sin cos tan asin acos atan sinh cosh tanh erf "
    "sigmoid softplus relu leaky_relu gelu silu step"
)
OPERATORS = {  # the slopes at (2, 3)
    operator.add: (1, 1),
    operator.sub: (1, -1),
    operator.mul: (3, 2),
    operator.truediv: (1 / 3, -2 / 9),
    operator.pow: (12, 8 * math.log(2)),
}
NUMBER_TYPES = [int, float, Fraction, Decimal, np.int8, np.int64, np.float32, np.float64, np.array]


@pytest.mark.parametrize("kind", NUMBER_TYPES)
@pytest.mark.parametrize("operate", OPERATORS)
def test_any_real_number_is_a_constant_on_either_side(operate, kind):
    a, b = Value(kind(2)), Value(kind(3))
    for result in operate(a, kind(3)), operate(kind(2), b):
        assert type(result) is Value and type(result.data) is float
        assert result.data == operate(2.0, 3.0)
        result.backward()
    assert (a.grad, b.grad) == pytest.approx(OPERATORS[operate], rel=1e-15)
    assert type(a.grad) is type(b.grad) is float


@pytest.mark.parametrize("name", METHODS.split())
def test_a_method_is_its_function_which_also_takes_plain_numbers(name):
    x, function = Value(0.3), getattr(ag, name)
    assert getattr(x, name)().op is function(x).op
    assert getattr(x, name)().data == function(x).data == function(0.3)
    assert type(function(0.3)) is type(function(np.float32(0.5))) is float


def test_unary_operators():
    x = Value(-2)
    assert [(-x).data, (+x).data, abs(x).data] == [2, -2, 2]
    (-x + 10 * +x + 100 * abs(x)).backward()
    assert x.grad == -1 + 10 - 100


@pytest.mark.parametrize("bad", ["3", b"3", 1j, np.complex128(1), None, [1.0], np.str_("3")])
def test_what_is_not_a_real_number_is_refused(bad):
    x = Value(1.0)
    for attempt in Value, ag.exp, lambda v: x + v, lambda v: setattr(x, "data", v):
        with pytest.raises(TypeError):
            attempt(bad)
    assert x.data == 1


@pytest.mark.parametrize("nan", [math.nan, np.float32("nan")])
def test_nan_is_refused(nan):
    x = Value(1.0)
    for attempt in Value, ag.exp, x.__mul__, x.__rsub__, lambda v: setattr(x, "data", v):
        with pytest.raises(ValueError, match="NaN"):
            attempt(nan)


def test_no_array_or_value_lands_in_data():
    x = Value(1.0)
    for bad in np.ones(1), np.ones(2), Value(2.0):
        with pytest.raises(TypeError):
            Value(bad)
        with pytest.raises(TypeError):
            x.data = bad
    x.data -= np.float32(0.5)
    assert type(x.data) is float


@pytest.mark.parametrize(
    "convert", [float, lambda x: x * math.exp(x), lambda x: np.array([x], dtype=float)]
)
def test_becoming_a_float_would_drop_the_gradient(convert):
    with pytest.raises(TypeError, match=r"ag\.exp.*v\.item\(\)"):
        convert(Value(1.0))


def test_item_detach_and_named():
    x = Value(3.0, label="x")
    y = (x * x.detach()).named("y")
    y.backward()
    assert (y.item(), y.label, x.grad) == (9, "y", 3)


def test_formatting():
    x = Value(2 / 3, label="x")
    assert f"{x:.3f}" == "0.667"
    assert f"{x}" == repr(x) == f"Value(data={2 / 3}, grad=0.0, label='x')"


def test_comparisons_go_by_data():
    one, two = Value(1), Value(2)
    assert two == 2 and two != 3 and np.float64(2) == two
    assert one < two and one <= 1 and two > 1.5 and two >= one and not two < one
    assert two and not Value(0)
    assert max(one, two) is two and sorted([two, 1.5, one])[0] is one


def test_two_values_are_equal_only_if_they_are_one():
    p, q = Value(0.0), Value(0.0)
    assert p != q and p not in [q] and p in [q, p] and len({p, q}) == 2
    frozen = {p}
    p.data = 5.0
    assert p in frozen


@pytest.mark.parametrize(
    "name", ["exp", "expm1", "log", "log1p", "sqrt", "sin", "tanh", "arcsin", "arccos", "arctan"]
)
def test_numpy_functions_keep_the_gradient(name):
    function, x = getattr(np, name), Value(0.3)
    (function(x) + function(np.array([x, x])).sum()).backward()
    assert x.grad == pytest.approx(3 * function(0.3 + 1e-30j).imag * 1e30)  # the complex step


def test_an_array_times_a_value_is_an_array_of_values():
    x = Value(3.0)
    for result in np.array([1.0, 2.0]) * x, x * np.array([1, 2], dtype=np.float32):
        assert [(type(each.data), each.data) for each in result] == [(float, 3), (float, 6)]


def test_matrix_products_of_object_arrays():
    A, x = np.array([[1.0, 2.0], [3.0, 4.0]]), np.array([Value(5.0), Value(6.0)])
    (x @ A @ x).backward()
    assert [each.grad for each in x] == ((A + A.T) @ [5, 6]).tolist()


def test_the_eager_engine_loads_only_the_standard_library():
    program = """
import sys
before = set(sys.modules)
import autograd as ag
ag.Value(1.0).tanh().backward()
ag.hessian(lambda x: x[0] * ag.logsumexp(x))([1.0, 2.0])
print(*{name.split(".")[0] for name in set(sys.modules) - before} - sys.stdlib_module_names)
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True).split() == [
        "autograd"
    ]


def test_a_misspelt_name_is_an_attribute_error():
    with pytest.raises(AttributeError, match="gard"):
        ag.gard  # noqa: B018


def test_only_a_leafs_data_can_change():
    x = Value(0.0)
    y = x.exp()
    with pytest.raises(ValueError, match="result of exp"):
        y.data = 10
    y.backward()
    assert (y.data, x.grad) == (1, 1)
