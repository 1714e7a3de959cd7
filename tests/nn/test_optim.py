import math

import numpy as np
import pytest

from autograd import Value, nn


def take_step(optimizer, loss):
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("SGD", {"lr": 0.05}),
        ("SGD", {"lr": 0.05, "momentum": 0.9}),
        ("SGD", {"lr": 0.05, "momentum": 0.5, "weight_decay": 0.1}),
        ("Adam", {}),
        ("Adam", {"lr": 0.1, "weight_decay": 0.1}),
        ("Adam", {"lr": 0.1, "betas": (0.0, 0.9), "eps": 1e-3}),
    ],
)
def test_steps_match_pytorch(name, options):
    torch = pytest.importorskip("torch", reason="needs PyTorch, from the bench extra")

    def loss(a, b, c):
        return (a * b - 1) ** 2 + (a + b).tanh() + 0 * c

    ours = [Value(x) for x in (0.5, -1.5, 2.0)]
    theirs = [torch.tensor(x.data, dtype=torch.float64, requires_grad=True) for x in ours]
    optimizers = getattr(nn, name)(ours, **options), getattr(torch.optim, name)(theirs, **options)
    for _ in range(30):
        for optimizer, parameters in zip(optimizers, [ours, theirs], strict=True):
            take_step(optimizer, loss(*parameters))
        assert [x.data for x in ours] == pytest.approx([x.item() for x in theirs], rel=1e-11)


def test_momentum_by_hand():
    w = Value(0.0)
    optimizer = nn.SGD([w], lr=1, momentum=0.5)
    take_step(optimizer, 2 * w)
    optimizer.lr = 10.0
    take_step(optimizer, 4 * w)
    assert w.data == -2 - 10 * (0.5 * 2 + 4)


def test_only_the_given_parameters_move_and_a_shared_one_moves_once():
    a, b = Value(1.0), Value(2.0)
    take_step(nn.SGD(iter([a, a]), lr=np.float32(0.25)), a * b)
    assert (a.data, b.data) == (0.5, 2) and type(a.data) is float


def test_a_users_optimiser_needs_only_an_update_rule():
    class Sign(nn.Optimizer):
        def update(self, step, weight, grad):
            return [weight - self.lr / step * math.copysign(1, grad)]

    w = Value(5.0)
    optimizer = Sign([w], lr=1)
    for _ in range(2):
        take_step(optimizer, w * w)
    assert w.data == 3.5


@pytest.mark.parametrize("kind", [nn.SGD, nn.Adam])
@pytest.mark.parametrize("grad", [math.inf, math.nan, -1e308])
def test_no_step_writes_infinity_or_nan(kind, grad):
    a, b = Value(1.0), Value(2.0, label="bias")
    optimizer = kind([a, b], lr=10)
    a.grad, b.grad = 1.0, grad
    with pytest.raises(FloatingPointError, match="bias"):
        optimizer.step()
    assert (a.data, b.data, optimizer.steps) == (1, 2, 0) and not np.any(optimizer.state)


def test_the_result_of_the_learners_slip_is_refused():
    p = Value(1.0)
    p -= 0.1 * p.grad
    with pytest.raises(ValueError, match=r"not a leaf.*p\.data -= lr \* p\.grad"):
        nn.SGD([p])


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda p: nn.SGD(nn.MLP(1, [1])), TypeError, r"model\.parameters\(\)"),
        (lambda p: nn.SGD([]), ValueError, "at least one"),
        (lambda p: nn.SGD([*p, 1.0]), TypeError, "parameter 1.*float"),
        (lambda p: nn.SGD(p, lr=-1), ValueError, "lr"),
        (lambda p: nn.SGD(p, lr=math.nan), ValueError, "lr"),
        (lambda p: nn.SGD(p, lr="0.1"), TypeError, "lr"),
        (lambda p: nn.SGD(p, momentum=1), ValueError, "momentum.*below 1"),
        (lambda p: nn.Adam(p, betas=(0.9, 1)), ValueError, r"betas\[1\]"),
        (lambda p: nn.Adam(p, eps=0), ValueError, "eps"),
    ],
)
def test_bad_settings_name_their_cause(call, error, words):
    with pytest.raises(error, match=words):
        call([Value(1.0)])
