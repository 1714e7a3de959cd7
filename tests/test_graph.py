import gc
import math
import random
from concurrent.futures import ThreadPoolExecutor

import pytest

import autograd as ag
from autograd import Value, graph, nn


def test_leaves_accumulate_and_other_nodes_hold_one_pass():
    a, b, d = Value(2), Value(3), Value(1)
    total = a + b
    e = total * d
    e.backward()
    e.backward()
    assert (a.grad, d.grad, total.grad, e.grad) == (2, 10, 1, 1)


def test_two_results_that_share_a_node():
    x = Value(3)
    h = x * x
    (2 * h).backward()
    (5 * h).backward()
    assert (x.grad, h.grad) == (42, 5)


def test_backward_on_a_leaf():
    x = Value(3)
    x.backward()
    x.backward()
    assert x.grad == 2


def test_each_node_is_visited_once_however_many_paths_it_has():
    y = a = Value(1)
    for _ in range(200):
        y = y + y
    y.backward()
    assert a.grad == 2.0**200


@pytest.mark.parametrize(
    ("function", "slope"),
    [
        (lambda x: x * x, 6),
        (lambda x: 9 / x, -1),
        (ag.log, 1 / 3),
        (lambda x: ag.dot([x, x], [x, 1]), 7),
    ],
)
def test_changing_a_leaf_does_not_change_a_past_computation(function, slope):
    x = Value(3)
    y = function(x)
    x.data = 10
    y.backward()
    assert x.grad == ag.gradients(y, [x])[0].data == slope


def random_graph(generator):
    """Leaves, and nodes that reuse each other freely. Slopes come from the complex step."""
    leaves = [Value(generator.uniform(-1, 1)) for _ in range(3)]
    shadows = {x: [x.data + 1e-30j * (x is y) for y in leaves] for x in leaves}
    forms = [
        (lambda a, b, c: a * b,) * 2,
        (lambda a, b, c: a - 0.5 * b,) * 2,
        (lambda a, b, c: a / (2 + b * b),) * 2,
        (lambda a, b, c: -a,) * 2,
        (lambda a, b, c: ag.sum([a, 0.25, b, c]), lambda a, b, c: a + 0.25 + b + c),
        (lambda a, b, c: ag.dot([a, 0.5], [b, c]), lambda a, b, c: a * b + 0.5 * c),
    ]
    for _ in range(20):
        (ours, plain), operands = generator.choice(forms), generator.choices([*shadows], k=3)
        node = ours(*operands)
        shadows[node] = [*map(plain, *map(shadows.get, operands))]
    return leaves, node, [each.imag * 1e30 for each in shadows[node]]


def test_random_graphs():
    generator = random.Random(0)
    for _ in range(200):
        leaves, result, slopes = random_graph(generator)
        order = graph.topological_order(result)
        places = {node: i for i, node in enumerate(order)}
        assert len(places) == len(order) and order[-1] is result
        assert all(places.get(x, -1) < places[node] for node in order for x in node.operands)
        result.backward()
        assert [x.grad for x in leaves] == pytest.approx(slopes, rel=1e-9, abs=1e-12)


def test_depth_is_no_limit():
    terms = [Value(i) for i in range(100_000)]
    sum(terms).backward()
    assert {term.grad for term in terms} == {1}


def test_graphs_are_freed_without_the_garbage_collector():
    def work():
        y = x = Value(0.5)
        for _ in range(50_000):
            y = ag.dot([y, x], [x, 0.5]).tanh()
        y.backward()
        ag.hessian(ag.logsumexp)([1.0, 2.0])
        nn.bce(nn.MLP(2, [2, 1], output="sigmoid")([1, 0]), 1).backward()

    ag.grad(nn.MLP(1, [1]))(1.0)  # imports leave cycles of their own
    gc.collect()
    gc.disable()
    try:
        work()
        assert gc.collect() == 0
    finally:
        gc.enable()


@pytest.mark.parametrize(
    ("function", "at", "culprit"),
    [
        (lambda x: x.sqrt() ** 2, 0, r"sqrt\(x\)"),
        (lambda x: 0 * x.sqrt(), 0, "sqrt"),
        (lambda x: ag.dot([x.sqrt(), 1], [1, -1]).relu(), 0, "sqrt"),
        (lambda x: ag.dot([x, 1], [math.inf, 1]).tanh(), 1, "dot"),
        (lambda x: ag.where(x > 0, x.sqrt(), 0), 0, "sqrt"),
        (lambda x: x.sqrt().sqrt().exp(), 0, r"sqrt"),
        (lambda x: x**0.5, 0, "pow"),
        (lambda x: (-2) ** x, 2, "pow"),
        (ag.asin, 1, "asin"),
        (lambda x: ag.hypot(x, 0), 0, "hypot"),
        (ag.log, 1e-320, "log"),
        (lambda x: x * 1e200 * 1e200, 1e-300, "multiply.*too large"),
    ],
)
def test_an_undefined_gradient_names_its_cause_and_changes_no_leaf(function, at, culprit):
    x, other = Value(at, label="x"), Value(1.0)
    x.grad = other.grad = 7.0
    with pytest.raises(FloatingPointError, match=culprit):
        (function(x) + other).backward()
    assert x.grad == other.grad == 7


def test_a_constant_needs_no_slope():
    x = Value(0.0)
    (x * ag.sqrt(0.0) + (x - 3) ** 2).backward()
    assert x.grad == -6


def test_threads_with_their_own_graphs():
    def power_slope(n):
        y = x = Value(1.0)
        for _ in range(n - 1):
            y = y * x
        y.backward()
        return x.grad, ag.grad(ag.grad(lambda x: math.prod([x] * n)))(1.0)

    sizes = range(2000, 2008)
    with ThreadPoolExecutor(4) as pool:
        assert [*pool.map(power_slope, sizes)] == [(n, n * (n - 1)) for n in sizes]


def test_an_overflow_on_the_way_forward_is_blamed_where_it_began():
    x = Value(1e200, label="x")
    square = (x * x).named("s")
    with pytest.raises(FloatingPointError, match="multiply gave s = inf"):
        (square - square).tanh().backward()
