"""Scalar reverse-mode automatic differentiation that shows its working."""

from importlib import import_module  # noqa: I001
from typing import TYPE_CHECKING

from autograd.functions import dot, leaky_relu, logsumexp, mean, primitive, softmax, sum
from autograd.ops import (
    acos, asin, atan, atan2, cos, cosh, erf, exp, expm1, gelu, hypot, log, log1p, maximum, minimum,
    relu, sigmoid, silu, sin, sinh, softplus, sqrt, step, tan, tanh, where,
)  # fmt: skip
from autograd.value import Value

if TYPE_CHECKING:
    from autograd import nn
    from autograd.compiler.jit import jit
    from autograd.derivatives import grad, gradients, hessian, jacobian, value_and_grad
    from autograd.mapping import vmap
    from autograd.numerical import gradcheck
    from autograd.tutor import check, explain
    from autograd.viz import draw, plots, walkthrough, worksheet
    from autograd.viz.playground import playground

__version__ = "0.1.0"

# These load on first use, so that `import autograd` costs no NumPy, LLVM or matplotlib.
_LAZY = {
    "autograd.derivatives": ["grad", "gradients", "hessian", "jacobian", "value_and_grad"],
    "autograd.numerical": ["gradcheck"],
    "autograd.mapping": ["vmap"],
    "autograd.compiler.jit": ["jit"],
    "autograd.tutor": ["check", "explain"],
    "autograd.viz": ["draw", "walkthrough", "worksheet"],
    "autograd.viz.playground": ["playground"],
}
_MODULES = {"nn": "autograd.nn", "plots": "autograd.viz.plots"}

__all__ = [
    "Value", "acos", "asin", "atan", "atan2", "check", "cos", "cosh", "dot", "draw", "erf", "exp",
    "explain", "expm1", "gelu", "grad", "gradcheck", "gradients", "hessian", "hypot", "jacobian",
    "jit", "leaky_relu", "log", "log1p", "logsumexp", "maximum", "mean", "minimum", "nn",
    "playground", "plots", "primitive", "relu", "sigmoid", "silu", "sin", "sinh", "softmax",
    "softplus", "sqrt", "step", "sum", "tan", "tanh", "value_and_grad", "vmap", "walkthrough",
    "where", "worksheet",
]  # fmt: skip


def _load(name: str) -> object:
    if name in _MODULES:
        return import_module(_MODULES[name])
    for module, names in _LAZY.items():
        if name in names:
            return globals().setdefault(name, getattr(import_module(module), name))
    raise AttributeError(f"module 'autograd' has no attribute {name!r}")


if not TYPE_CHECKING:  # a type checker that saw it would accept any misspelt name
    __getattr__ = _load


def __dir__() -> list[str]:
    return __all__
