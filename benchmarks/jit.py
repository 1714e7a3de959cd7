"""`ag.jit` and `ag.vmap`. Each peer's inputs are already in its own arrays when timing starts."""

from functools import partial

import numpy as np

import autograd as ag
from benchmarks.timer import OURS, Row
from benchmarks.workloads import (
    MARKET,
    PATHS,
    POINT,
    RATES,
    START,
    asian_call,
    draws,
    ode,
    rk4_step,
    tiny,
)

STEPS = 1000


def ours(function, point):
    compiled = ag.jit(ag.value_and_grad(function, argnums=tuple(range(len(point)))))
    return partial(compiled, *point)


def jax_call(function, point):
    import jax

    compiled = jax.jit(jax.value_and_grad(lambda x: function(*x)))
    x = jax.device_put(np.array(point))

    def run():
        value, gradient = compiled(x)
        return value, gradient.block_until_ready()

    return run


def jax_ode(function, point):
    import jax

    def scanned(*rates):
        # Recomputing a step on the way back is many times faster than storing its working.
        step = jax.checkpoint(lambda at, _: (rk4_step(*at, rates), None), prevent_cse=False)
        (x, y), _ = jax.lax.scan(step, START, length=STEPS)
        return x * x + y * y

    return jax_call(scanned, point)


def _casadi_function(function, point):
    import casadi

    x = casadi.SX.sym("x", len(point))
    value = function(*casadi.vertsplit(x))
    return casadi.Function("f", [x], [casadi.vertcat(value, casadi.gradient(value, x))])


def casadi_call(function, point):
    import casadi

    return partial(_casadi_function(function, point), casadi.DM(point))


def casadi_buffer(function, point):
    buffer, evaluate = _casadi_function(function, point).buffer()
    x, result = np.array(point), np.empty(1 + len(point))
    buffer.set_arg(0, memoryview(x))
    buffer.set_res(0, memoryview(result))

    def run(keep_alive=(buffer, x)):
        evaluate()
        return result

    return run


def our_paths(by_path, by_date):
    compiled = ag.jit(ag.vmap(ag.value_and_grad(asian_call), in_axes=(None, 0)))
    return partial(compiled, MARKET, by_path)


def jax_paths(by_path, by_date):
    """Unrolled, on a row for each date: several times faster than with `scan` or `cumsum`."""
    import jax

    one_path = jax.value_and_grad(partial(asian_call, lib=jax.numpy))
    compiled = jax.jit(jax.vmap(one_path, in_axes=(None, 1)))
    market, table = jax.device_put((MARKET, by_date))
    return lambda: jax.block_until_ready(compiled(market, table))


def drjit_paths(by_path, by_date):
    import drjit as dr
    from drjit.llvm.ad import Float64

    @dr.freeze  # replays the kernel, with no tracing after the first call
    def kernel(market, dates):
        market = [x + dr.zeros(Float64, PATHS) for x in market]  # a gradient for each path
        dr.enable_grad(market)
        payoff = asian_call(market, dates, dr)
        dr.backward(payoff)
        return dr.detach(payoff), dr.grad(market)

    market, dates = [dr.opaque(Float64, x) for x in MARKET], [*map(Float64, by_date)]

    def run():
        result = kernel(market, dates)
        dr.sync_thread()
        return result

    return run


ROWS = [
    Row(
        "jit.tiny",
        "one call: value and gradient, 30 operations",
        {OURS: ours, "JAX": jax_call, "CasADi, call": casadi_call, "CasADi, buffer": casadi_buffer},
        lambda: (tiny, POINT),
        floors={"JAX": 10},
        targets={"JAX": 25},
        first=True,
    ),
    Row(
        "jit.ode",
        "gradient through 1,000 RK4 steps",
        {OURS: ours, "CasADi, buffer": casadi_buffer, "JAX": jax_ode},
        lambda: (partial(ode, steps=STEPS), RATES),
        floors={"CasADi, buffer": 2},
        targets={"CasADi, buffer": 10},
        first=True,
    ),
    Row(
        "jit.paths",
        "payoff and gradient of 100,000 paths",
        {OURS: our_paths, "Dr.Jit": drjit_paths, "JAX": jax_paths},
        draws,
        floors={"JAX": 5},
        targets={"Dr.Jit": 2},
        first=True,
    ),
]
