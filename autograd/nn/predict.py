from __future__ import annotations
import numpy as np
from autograd.nn.blueprint import input_width
from autograd.nn.data import as_table


def predict(model, X, compile):
    rows = [model(x) for x in as_table(X, "X", input_width(model)).tolist()]
    return np.array([[v.data for v in r] if isinstance(r, list) else r.data for r in rows])
