"""A model's outputs for a table of rows."""

from __future__ import annotations

from typing import Any

import numpy as np

from autograd.mapping import Mapped, vmap
from autograd.nn.blueprint import blueprint, input_width, own_parameters
from autograd.nn.data import Table, as_table
from autograd.nn.modules import Module
from autograd.trees import flatten
from autograd.value import plain


def predict(model: Module, X: Any, compile: bool | None) -> Table:
    inputs = as_table(X, "X", input_width(model))

    def outputs(x: Any) -> Any:
        numbers, _ = flatten(model(x.tolist()))
        return np.array([*map(plain, numbers)])

    mapped: Mapped = vmap(outputs)
    shape = None if compile is False else blueprint(model)
    if shape and (parameters := own_parameters(model)):
        from autograd.nn.native import predict_rows

        table, failed = predict_rows(model, shape, parameters, inputs)
        for row in failed:
            table[row] = mapped.call_row([inputs], [True], row, {})[0]
    elif compile:
        from autograd.compiler.jit import jit

        table = jit(mapped)(inputs)
    else:
        table = mapped(inputs)
    return table[:, 0] if table.shape[1] == 1 else table
