"""Tracing: run ordinary code with symbols in place of floats, and write down what it does.

A symbol carries its number along, so Python's `if` can go ahead. The trace notes the way it went as
a guard, and the compiled program is good for any input on which every guard holds.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NoReturn

from autograd import ops
from autograd.arithmetic import Arithmetic
from autograd.compiler.program import (
    COMPARISONS,
    DECAY,
    FLOOR,
    FLOOR_DIVIDE,
    INPUT,
    MODULO,
    ROUND,
    Program,
)
from autograd.compiler.vecmath import LOWERINGS
from autograd.op import Op

_NATIVE = {*LOWERINGS, ops.dot, ops.total}
_KEEP_INTEGERS = {  # Python's own operators. The table's functions compute on floats.
    ops.add, ops.subtract, ops.multiply, ops.power, ops.negate, ops.absolute, MODULO, FLOOR_DIVIDE,
    ROUND,
}  # fmt: skip
LARGEST_EXACT = 2**53  # past this, floats cannot follow Python's integers
_MULTIPLIED_OUT = 8  # the largest whole power that becomes multiplications


class Trace:
    """A program being written. `spoiled` means that it is good for this one input at best."""

    def __init__(self) -> None:
        self.program = Program()
        self.guards: dict[int, bool] = {}
        self.finite: set[int] = set()  # eager code raises unless these are finite
        self.open, self.spoiled = True, False
        self._known: dict[Any, int] = {}

    def input(self, number: Any) -> Symbol:
        index = self.program.add(INPUT)
        self.program.inputs.append(index)
        self.spoiled |= bool(number != number)
        return Symbol(self, index, self._exact(number))

    def inputs(self, numbers: Iterable[Any]) -> list[Any]:
        return [self.input(number) for number in numbers]

    def symbol(self, number: Any) -> Symbol:
        """A symbol of this trace, for one of its own or for a constant."""
        if type(number) is Symbol:
            if number.trace is not self:
                _escaped()
            return number
        number = self._exact(number)
        key = number or repr(float(number))  # 0.0 and -0.0 are equal, but not the same
        index = self._known.get(key)
        if index is None:
            index = self._known[key] = self.program.constant(float(number))
        return Symbol(self, index, number)

    def record(self, op: Op, operands: Sequence[Any]) -> Any:
        if not self.open:
            _escaped()
        symbols = [self.symbol(operand) for operand in operands]
        whole = op in _KEEP_INTEGERS and not any(type(each.number) is float for each in symbols)
        if whole and op is ops.power:
            whole = bool(symbols[1].index in self.program.constants or symbols[1] >= 0)
            whole &= symbols[1].number >= 0
        if not whole:
            symbols = [symbol._as_float() for symbol in symbols]
        numbers = [symbol.number for symbol in symbols]
        try:
            number = op.compute(numbers)
        except Exception:
            self.spoiled = True  # the function may catch it, and no guard would know
            raise
        if type(number) is not float or whole:
            number = self._exact(pow(*numbers) if op is ops.power else number)
        index = self._simplest(op, symbols, number)
        if whole and bool not in map(type, numbers):
            # Native code holds it in a float, which has a -0 and only so many digits.
            exact = Symbol(self, index, float(number)) + 0.0
            self.spoiled |= not abs(exact) < LARGEST_EXACT
            index = exact.index
        return Symbol(self, index, number)

    def _simplest(self, op: Op, symbols: list[Symbol], number: float) -> int:
        """The index of an instruction that gives this result."""
        other = None
        if op is ops.identity:
            other = symbols[0]
        elif op is ops.multiply:
            for factor, rest in (symbols, symbols[::-1]):
                if factor.number == 1 and factor.index in self.program.constants:
                    other = rest
        elif op is ops.power or op is ops.monomial:
            other = self._simpler_power(*symbols)
        elif op in (ops.sigmoid, ops.bell, ops.softplus, ops.tanh):
            [x], program = symbols, self.program
            z = (2 * x if op is ops.tanh else x).index
            unsigned = program.args[z][0] if program.ops[z] is ops.negate else z
            return self.instruction(op, x.index, self.instruction(DECAY, unsigned))
        elif op not in _NATIVE and op not in _KEEP_INTEGERS:
            other = self._inline(op, symbols, number)
        if other is not None:
            return other.index
        return self.instruction(op, *[symbol.index for symbol in symbols])

    def instruction(self, op: Op, *args: int) -> int:
        """The index of `op` on `args`. Work that was done before is shared."""
        program, key = self.program, (op, args)
        index = self._known.setdefault(key, len(program.ops))
        if index == len(program.ops):
            program.ops.append(op)
            program.args.append(args)
        return index

    def _simpler_power(self, base: Symbol, exponent: Symbol) -> Any:
        if exponent.index not in self.program.constants:
            return None
        n = abs(exponent.number)
        if n != 0.5 and n not in range(1, _MULTIPLIED_OUT + 1):
            return None
        base = base._as_float()
        result = factor = base if exponent.number > 0 else 1 / base
        for _ in range(int(n) - 1):
            result = result * factor
        result = result.sqrt() if n == 0.5 else result
        self.finite.add(result.index)
        return result

    def _inline(self, op: Op, symbols: list[Symbol], number: float) -> Symbol | None:
        """Trace through an operation's value, if it is plain arithmetic. Else Python is called."""
        spoiled, self.spoiled = self.spoiled, False
        constants = self.program.constants
        try:
            result = self.symbol(
                op.value(*[s.number if s.index in constants else s for s in symbols])
            )
            return None if self.spoiled or not agree([result.number], [number]) else result
        except Exception:  # it wants real floats, as `math` and SciPy do
            return None
        finally:
            self.spoiled = spoiled

    def _exact(self, number: Any) -> Any:
        """A number as Python's own float, int or bool."""
        if type(number) is float:
            return number
        number = number.item() if hasattr(number, "item") else number
        if not isinstance(number, int):
            return float(number)
        self.spoiled |= abs(number) > LARGEST_EXACT
        return number

    def close(self) -> None:
        self.open = False
        self._known.clear()


def agree(traced: Sequence[float], eager: Sequence[float]) -> bool:
    """Whether two runs gave the same numbers, to rounding."""
    noise = 1e-12 * max(map(abs, eager), default=0)  # what is left where terms cancel
    return len(traced) == len(eager) and all(
        a == b or math.isclose(a, b, abs_tol=noise) for a, b in zip(traced, eager, strict=True)
    )


def _shortcut(op: Op, general: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    """An operator that is quick between two floats, which is most of any trace."""
    compute = op.value

    def method(self: Symbol, other: Any) -> Any:
        trace = self.trace
        if type(other) is float and other != 1 and other == other and trace.open:
            other = trace.symbol(other)
        if type(other) is Symbol and other.trace is trace and trace.open:
            number = compute(self.number, other.number)
            if type(number) is float:
                return Symbol(trace, trace.instruction(op, self.index, other.index), number)
        return general(self, other)

    return method


class Symbol(Arithmetic):
    """Instruction `index` of a trace, which on this run gave `number`."""

    __slots__ = ("index", "number", "trace")

    def __init__(self, trace: Trace, index: int, number: Any) -> None:
        self.trace, self.index, self.number = trace, index, number

    def record(self, op: Op, operands: Sequence[Any]) -> Any:
        return self.trace.record(op, operands)

    @property  # type: ignore[misc]
    def __class__(self) -> type:  # so that isinstance(x, float) goes the way that it does eagerly
        return type(self.number)

    def _as_float(self) -> Symbol:
        return Symbol(self.trace, self.index, float(self.number))

    __add__ = _shortcut(ops.add, Arithmetic.__add__)
    __sub__ = _shortcut(ops.subtract, Arithmetic.__sub__)
    __mul__ = __rmul__ = _shortcut(ops.multiply, Arithmetic.__mul__)

    def is_finite(self) -> bool:
        self.trace.finite.add(self.index)
        if math.isfinite(self.number):
            return True
        self.trace.spoiled = True
        return False

    def _compare(self, relation: str, other: Any) -> Any:
        return self._record_binary(COMPARISONS[relation], self, other)

    def __bool__(self) -> bool:
        if not self.trace.open:
            _escaped()
        return self.trace.guards.setdefault(self.index, bool(self.number))

    def _pinned(self) -> Any:
        """The number itself, under a guard that it stays the same."""
        if not self == self.number:  # noqa: SIM201  # NaN
            self.trace.spoiled = True
        return self.number

    def __and__(self, other: Any) -> Any:
        if type(self.number) is bool and type(getattr(other, "number", other)) is bool:
            return self * other != 0
        return self._pinned() & other

    def __or__(self, other: Any) -> Any:
        if type(self.number) is bool and type(getattr(other, "number", other)) is bool:
            return self + other != 0
        return self._pinned() | other

    def __xor__(self, other: Any) -> Any:
        return self._pinned() ^ other

    __rand__, __ror__, __rxor__ = __and__, __or__, __xor__

    def __mod__(self, other: Any) -> Any:
        return self._record_binary(MODULO, self, other)

    def __rmod__(self, other: Any) -> Any:
        return self._record_binary(MODULO, other, self)

    def __floordiv__(self, other: Any) -> Any:
        return self._record_binary(FLOOR_DIVIDE, self, other)

    def __rfloordiv__(self, other: Any) -> Any:
        return self._record_binary(FLOOR_DIVIDE, other, self)

    def __divmod__(self, other: Any) -> Any:
        return self // other, self % other

    def __rdivmod__(self, other: Any) -> Any:
        return other // self, other % self

    def __floor__(self) -> Any:
        floor = self.record(FLOOR, (self,))
        return Symbol(self.trace, floor.index, self.trace._exact(int(floor.number)))

    def __ceil__(self) -> Any:
        return -math.floor(-self)

    def __trunc__(self) -> Any:
        return math.floor(self) if self >= 0 else math.ceil(self)

    def __round__(self, digits: int | None = None) -> Any:
        if digits is None:
            return self.record(ROUND, (self,))
        return round(self._pinned(), digits)

    def __int__(self) -> int:
        return int(math.trunc(self)._pinned())

    def __index__(self) -> int:
        return range(self._pinned()).stop  # which refuses a float, as eager code would

    def __hash__(self) -> int:
        return hash(self._pinned())

    def __float__(self) -> NoReturn:
        if not self.trace.open:
            _escaped()
        self.trace.spoiled = True  # in case the function catches this
        raise TypeError(
            "a traced number cannot become a float, because compiled code would not see what "
            "happens to it next. Use ag.exp(x) in place of math.exp(x), and likewise for other "
            "functions; keep numbers in lists rather than in float arrays; or wrap the outside "
            "function with ag.primitive."
        )

    def __format__(self, spec: str) -> str:
        return format(self._pinned(), spec) if self.trace.open else repr(self)

    def __repr__(self) -> str:
        return repr(self._pinned()) if self.trace.open else "<a traced number that escaped>"


def _escaped() -> NoReturn:
    raise TypeError(
        "a traced number escaped its trace: a compiled function stored it in a global, a list or "
        "an attribute, and it is now being used. Return the number from the function instead."
    )
