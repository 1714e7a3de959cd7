import copy
import math
import pickle
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context

import pytest

import autograd as ag
from autograd import Value, graph, nn


def pickled(thing, protocol=None):
    return pickle.loads(pickle.dumps(thing, protocol))


@pytest.fixture(params=[copy.deepcopy, pickled, partial(pickled, protocol=0)])
def duplicate(request):
    return request.param


def chain(length):
    nodes = [Value(1.0)]
    for _ in range(length):
        nodes.append(nodes[-1] + nodes[0])
    return nodes


def test_only_the_copys_gradient_changes(duplicate):
    x = Value(3.0, label="x")
    x.grad = 1.0
    new_x, new_y = duplicate((x, x * x))
    new_y.backward()
    assert (x.grad, new_x.grad, new_x.label) == (1, 7, "x")


def test_a_copy_keeps_the_numbers_that_it_was_computed_from(duplicate):
    x = Value(3.0)
    y = x**3
    x.data = 10.0
    y, x = duplicate((y, x))
    [slope] = ag.gradients(y, [x])
    assert (x.data, slope.data, ag.gradients(slope, [x])[0].data) == (10, 27, 18)


@pytest.mark.parametrize("duplicate", [copy.deepcopy, pickled])
def test_a_sum_of_100_000_values(duplicate):
    terms = [Value(i) for i in range(100_000)]
    total, copies = duplicate((sum(terms), terms))
    total.backward()
    assert {term.grad for term in copies} == {1} and {term.grad for term in terms} == {0}


@pytest.mark.parametrize("direction", [1, -1])
def test_listing_every_node_costs_no_more_than_the_graph(duplicate, direction):
    small, large = chain(300)[::direction], chain(3000)[::direction]
    assert len(pickle.dumps(large)) < 12 * len(pickle.dumps(small))
    nodes = duplicate(large)[::direction]
    assert graph.topological_order(nodes[-1]) == nodes


def test_one_copy_does_not_disturb_another():
    nodes, memo = chain(3000), {}
    copy.deepcopy(nodes[2000], memo)  # the memo, and all that it remembers, stays alive
    assert pickled(nodes[-1]).data == 3001
    assert copy.deepcopy(nodes[-1], memo).data == 3001
    with pytest.raises((pickle.PicklingError, AttributeError)):
        pickle.dumps([nodes[1000], lambda: None])
    assert pickled(nodes[-1]).data == 3001


def test_a_copied_sigmoid_is_still_known_to_bce(duplicate):
    z = Value(-800.0)
    z, y = duplicate((z, z.sigmoid()))
    duplicate(nn.bce(y, 1)).backward()
    nn.bce(y, 1).backward()
    assert z.grad == -1


class Tagged(Value):
    pass


def test_a_subclass_keeps_its_attributes():
    x = Tagged(2.0)
    x.unit = "m"
    x, y = copy.deepcopy((x, x * x))
    assert (type(x), x.unit) == (Tagged, "m") and y.operands == (x, x)


def test_a_model_and_its_optimiser_carry_on_together(duplicate):
    def step(model, optimizer):
        optimizer.zero_grad()
        nn.mse(model([1, 2]), 3).backward()
        optimizer.step()
        return model.get_weights()

    model = nn.MLP(2, [3, 1], activation="tanh", seed=0)
    optimizer = nn.Adam(model.parameters(), lr=0.1)
    before = step(model, optimizer)
    after = step(*duplicate((model, optimizer)))
    assert model.get_weights() == before != after
    assert step(model, optimizer) == after


def test_derivatives_and_primitives_pickle():
    half = ag.primitive("half", partial(math.ldexp, 0.5), max)
    assert pickled(half).name == "half"
    assert pickled(ag.grad(ag.grad(ag.sin)))(1.0) == -math.sin(1.0)


def test_a_sweep_on_a_process_pool():
    models = [nn.MLP(1, [3, 1], activation="tanh", seed=seed) for seed in range(3)]
    train = partial(nn.fit, X=[[0], [1]], y=[1, 0], epochs=5, compile=False)
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        elsewhere = [*pool.map(train, models)]
    assert [history.loss for history in elsewhere] == [train(model).loss for model in models]
