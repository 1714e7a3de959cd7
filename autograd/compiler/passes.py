"""From a trace to a finished program: only what is needed, and a check wherever one is.

Eager code raises at log(−1) even if nobody uses the result, so such an instruction outlives its
users. But most need no check of their own: an infinity that is only added and multiplied from
there on still shows at the end.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from autograd import ops
from autograd.compiler.program import CHECK, COMPARISONS, CONSTANT, DECAY, EXPECT, INPUT, Program
from autograd.compiler.trace import Trace

# What will come of an instruction's result
DEAD, USED, NAN_SHOWS, INFINITY_SHOWS = range(4)

_KEEP_INFINITY = {ops.add, ops.subtract, ops.multiply, ops.negate, ops.absolute, ops.dot, ops.total}
_BOUNDED = {
    ops.sigmoid, ops.bell, ops.tanh, ops.softplus, ops.erf, ops.normal_cdf, ops.atan, ops.atan2,
    ops.relu, ops.maximum, ops.minimum, DECAY,
}  # fmt: skip
_NEVER_RAISE = {ops.where, ops.divide, CONSTANT, *_KEEP_INFINITY, *_BOUNDED, *COMPARISONS.values()}
_KEEP_NAN = {ops.exp, ops.expm1, ops.log, ops.log1p, ops.sqrt, ops.sin, ops.cos, *_BOUNDED}


def finish(
    trace: Trace, outputs: Sequence[Any], *, checked: int = 1, clean_inputs: bool = False
) -> Program:
    """The program for these outputs, of which the caller will check the first `checked` itself.

    `clean_inputs` says that no input can be NaN.
    """
    program = trace.program
    program.outputs = [trace.symbol(output).index for output in outputs or [0.0]]
    checks, guards, fate = _audit(trace, checked, clean_inputs)

    status = all_well = program.constant(0.0)
    for index, outcome in enumerate(fate):
        if outcome:
            if program.args[index]:
                program.order.append(index)
            if index in checks:
                program.order.append(status := program.add(CHECK, status, index))
            if index in guards:
                program.order.append(status := program.add(EXPECT[guards[index]], status, index))
    if status != all_well:
        program.outputs[0] = program.add(ops.subtract, program.outputs[0], status)
        program.order.append(program.outputs[0])
    return program


def _audit(
    trace: Trace, checked: int, clean_inputs: bool
) -> tuple[set[int], dict[int, bool], list[int]]:
    """Walk backward to find what to check, what to guard, and each instruction's fate."""
    program, guards, checks = trace.program, dict(trace.guards), set()
    finite = trace.finite.union(program.outputs)
    fate = [DEAD] * len(program.ops)
    for index in guards:
        fate[index] = USED
    for index in program.outputs[:checked]:
        fate[index] = INFINITY_SHOWS

    for index in reversed(range(len(fate))):
        op, args = program.ops[index], program.args[index]
        if op is INPUT and index not in finite:
            needed = DEAD if clean_inputs else NAN_SHOWS
        else:
            needed = INFINITY_SHOWS if index in finite or op not in _NEVER_RAISE else DEAD
        if fate[index] < needed:
            checks.add(index)
            fate[index] = INFINITY_SHOWS
        passed = fate[index]

        if op is ops.divide:
            dividend, divisor = args
            if passed < INFINITY_SHOWS and divisor not in program.constants:
                guards[divisor] = True  # that is, not zero
            fate[dividend] = max(fate[dividend], passed)
            fate[divisor] = max(fate[divisor], min(passed, NAN_SHOWS), USED * (divisor in guards))
        elif passed:
            if op not in _KEEP_INFINITY:
                passed = min(passed, NAN_SHOWS if op in _KEEP_NAN else USED)
            for arg in args:
                if fate[arg] < passed:
                    fate[arg] = passed
    return checks, guards, fate


def spread(program: Program, inputs: Sequence[int]) -> set[int]:
    """These inputs and every instruction that depends on one. The rest is the same for all rows."""
    varying = set(inputs)
    for index in program.order:
        if not varying.isdisjoint(program.args[index]):
            varying.add(index)
    return varying


def expand_dots(program: Program) -> None:
    """Write each many-operand instruction out as products and sums, in eager code's order."""
    order: list[int] = []

    def emit(op: Any, a: int, b: int) -> int:
        order.append(program.add(op, a, b))
        return order[-1]

    for index in program.order:
        op, args = program.ops[index], program.args[index]
        if op is ops.dot or op is ops.total:
            n = len(args) // 2 if op is ops.dot else 0
            total = emit(ops.multiply, args[0], args[n]) if n else args[0]
            for i in range(1, n):
                total = emit(ops.add, total, emit(ops.multiply, args[i], args[n + i]))
            for term in args[2 * n or 1 :]:
                total = emit(ops.add, total, term)
            # The last of those takes the original's place, which is where its users look.
            program.ops[index], program.args[index] = program.ops[total], program.args[total]
            order.pop()
        order.append(index)
    program.order = order
