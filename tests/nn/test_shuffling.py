import numpy as np
import pytest

from autograd import nn
from autograd.nn import shuffling


@pytest.mark.parametrize(
    ("rows", "batch"), [(5, 2), (40_000, 7), (65_537, 1000), (300_001, 99_999)]
)
def test_each_epoch_meets_each_row_once_in_an_order_of_its_own(rows, batch):
    stretches = list(shuffling.shuffled(3, rows, batch, seed=0))
    assert [each.start for each in stretches] == [0, *[each.stop for each in stretches[:-1]]]
    assert all(each.start % rows % batch == 0 for each in stretches)
    epochs = np.concatenate([each.order for each in stretches]).reshape(3, rows)
    assert (np.sort(epochs) == np.arange(rows)).all()
    assert len({epoch.tobytes() for epoch in epochs}) == 3


@pytest.mark.parametrize("seed", range(5))
def test_batches_of_a_long_sorted_table_are_as_mixed_as_chance_makes_them(seed):
    rows, batch = 200_000, 50
    order = np.concatenate([each.order for each in shuffling.shuffled(1, rows, batch, seed)])
    for classes in order < rows // 2, order % 2:
        counts = classes.reshape(-1, batch).sum(axis=1)
        assert counts.var() == pytest.approx(batch / 4, rel=0.1)  # as a binomial's
    assert abs(np.corrcoef(order[:-1], order[1:])[0, 1]) < 0.01


@pytest.mark.parametrize("at_once", [16, 120])
def test_training_carries_on_across_stretches(at_once, monkeypatch):
    monkeypatch.setattr(shuffling, "_AT_ONCE", at_once)
    X = np.random.default_rng(0).normal(size=(50, 2))

    def losses(compile):
        model = nn.MLP(2, [3, 1], seed=0)
        return nn.fit(model, X, X[:, 0], epochs=5, batch_size=7, seed=0, compile=compile).loss

    assert losses(None) == pytest.approx(losses(False), rel=1e-12)
