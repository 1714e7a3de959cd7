"""A thin writer of LLVM's text form, in which registers take Python's operators.

llvmlite has a builder of its own, but on code of our size it takes longer than LLVM does.
"""

from __future__ import annotations

import struct
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

INT, FLOAT, POINTER = "i64", "double", "ptr"
_LIKELY = '!prof !{!"branch_weights", i32 1000, i32 1}'


def vector(element: str, width: int) -> str:
    return element if width == 1 else f"<{width} x {element}>"


def _operator(on_floats: str, on_ints: str) -> Callable[[Register, Any], Register]:
    def method(self: Register, other: Any) -> Register:
        opcode = on_floats if self.element == FLOAT else on_ints
        result = "i1" if "cmp" in opcode else self.element
        return self.emit(f"{opcode} {self}, {self.like(other).name}", result)

    return method


class Register:
    """A number or pointer, or a vector of `width` of them. `str` gives its type and name."""

    __slots__ = ("element", "function", "name", "width")

    def __init__(self, function: Function, element: str, width: int, name: str) -> None:
        self.function, self.element, self.width, self.name = function, element, width, name

    @property
    def type(self) -> str:
        return vector(self.element, self.width)

    def __str__(self) -> str:
        return f"{self.type} {self.name}"

    def emit(self, text: str, element: str = "") -> Register:
        return self.function.pure(text, element or self.element, self.width)

    def like(self, other: Any) -> Register:
        """A register, or a constant of this one's type."""
        if isinstance(other, Register):
            return other
        return self.function.constant(other, self.element, self.width)

    __add__ = __radd__ = _operator("fadd", "add")
    __sub__ = _operator("fsub", "sub")
    __mul__ = __rmul__ = _operator("fmul", "mul")
    __truediv__ = _operator("fdiv", "")
    __floordiv__ = _operator("", "udiv")
    __lshift__ = _operator("", "shl")
    __rshift__ = _operator("", "ashr")
    __and__ = _operator("", "and")
    __or__ = _operator("", "or")
    __lt__ = _operator("fcmp olt", "icmp slt")
    __le__ = _operator("fcmp ole", "icmp sle")
    __gt__ = _operator("fcmp ogt", "icmp sgt")
    __ge__ = _operator("fcmp oge", "icmp sge")
    equals = _operator("fcmp oeq", "icmp eq")
    differs = _operator("fcmp une", "icmp ne")

    def __rsub__(self, other: float) -> Register:
        return self.like(other) - self

    def __rtruediv__(self, other: float) -> Register:
        return self.like(other) / self

    def __neg__(self) -> Register:
        return self.emit(f"fneg {self}")

    def __abs__(self) -> Register:
        return self.intrinsic("fabs")

    def intrinsic(self, name: str, *others: Any) -> Register:
        suffix = "f64" if self.width == 1 else f"v{self.width}f64"
        operands = [self, *map(self.like, others)]
        return self.emit(self.function.callee(f"llvm.{name}.{suffix}", self.type, operands))

    def times_plus(self, factor: Any, term: Any) -> Register:
        """self · factor + term, rounded once where the processor can."""
        return self.intrinsic("fmuladd", factor, term)

    def select(self, a: Any, b: Any) -> Register:
        """a where this mask is true, else b. One of the two is a register."""
        known: Register = a if isinstance(a, Register) else b
        return known.emit(f"select {self}, {known.like(a)}, {known.like(b)}")

    def at_most(self, limit: Any) -> Register:  # NaN stays NaN
        return (self > self.like(limit)).select(limit, self)

    def cast(self, how: str, element: str) -> Register:
        return self.emit(f"{how} {self} to {vector(element, self.width)}", element)

    # Lanes

    def lane(self, i: int) -> Register:
        if self.width == 1:
            return self
        return self.function.pure(f"extractelement {self}, i32 {i}", self.element)

    def with_lane(self, i: int, number: Register) -> Register:
        return number if self.width == 1 else self.emit(f"insertelement {self}, {number}, i32 {i}")

    def shuffle(self, other: Register, lanes: Sequence[int]) -> Register:
        mask = ", ".join(f"i32 {lane}" for lane in lanes)
        return self.emit(f"shufflevector {self}, {other}, <{len(lanes)} x i32> <{mask}>")

    def broadcast(self, width: int) -> Register:
        if width == 1:
            return self
        empty = Register(self.function, self.element, width, "poison")
        return empty.with_lane(0, self).shuffle(empty, [0] * width)

    # Pointers

    def offset(self, by: Any, element: str = FLOAT) -> Register:
        by = by if isinstance(by, Register) else f"i64 {by}"
        return self.emit(f"getelementptr {element}, {self}, {by}")

    def load(self, element: str = FLOAT, width: int = 1) -> Register:
        text = f"load {vector(element, width)}, {self}, align {4 if element == 'i32' else 8}"
        return self.function.effect(text, element, width)

    def store(self, value: Register) -> None:
        self.function.line(f"store {value}, {self}, align 8")

    def load_masked(self, mask: Register) -> Register:
        """The lanes that the mask lets through, and 0 for those that must not be touched."""
        function, width = self.function, mask.width
        zero, align = function.constant(0.0, FLOAT, width), function.constant(8, "i32")
        name = f"llvm.masked.load.v{width}f64.p0"
        return function.effect(
            function.callee(name, zero.type, [self, align, mask, zero]), FLOAT, width
        )

    def prefetch(self) -> None:
        """Start fetching this into the cache. Any address will do: it cannot fault."""
        reading, keep, data = (self.function.constant(n, "i32") for n in (0, 3, 1))
        call = self.function.callee("llvm.prefetch.p0", "void", [self, reading, keep, data])
        self.function.line(call)

    def entry(self, i: Any) -> Register:
        """Entry i of the table of 32-bit integers that this points to."""
        return self.offset(i, "i32").load("i32").cast("sext", INT)


def _phi(a: Register, a_from: str, b: Register, b_from: str) -> str:
    return f"phi {a.type} [{a.name}, %{a_from}], [{b.name}, %{b_from}]"


class Loop:
    """`index` counts. `carried` values are replaced in the body, and hold the results after it."""

    def __init__(self, index: Register, carried: list[Register]) -> None:
        self.index, self.carried = index, carried


class Function:
    """A function being written. Pure instructions that it already has are not written again."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.declarations: set[str] = set()
        self.callbacks: list[object] = []  # they must live as long as the code
        self._header, self._block, self._count = "", "start", 0
        self._allocations: list[str] = []
        self._lines: list[str] = []
        self._known: dict[str, Register] = {}

    def parameters(self, *elements: str, returns: str = "void") -> list[Register]:
        registers = [self._fresh(element) for element in elements]
        self._header = f"define {returns} @{self.name}({', '.join(map(str, registers))}) #0"
        return registers

    def __str__(self) -> str:
        end = "ret void" if self._header.startswith("define void") else "unreachable"
        return "\n".join(
            [self._header + " {", "start:", *self._allocations, *self._lines, end, "}"]
        )

    def line(self, text: str) -> None:
        self._lines.append(text)

    def _fresh(self, element: str, width: int = 1) -> Register:
        self._count += 1
        return Register(self, element, width, f"%r{self._count}")

    def effect(self, text: str, element: str, width: int = 1) -> Register:
        result = self._fresh(element, width)
        self._lines.append(f"{result.name} = {text}")
        return result

    def pure(self, text: str, element: str, width: int = 1) -> Register:
        if text not in self._known:
            self._known[text] = self.effect(text, element, width)
        return self._known[text]

    def constant(self, number: Any, element: str = INT, width: int = 1) -> Register:
        if element == FLOAT:
            text = "0x" + struct.pack(">d", number).hex()
        else:
            text = f"inttoptr (i64 {number} to ptr)" if element == POINTER else str(number)
        return Register(self, element, width, text if width == 1 else f"splat ({element} {text})")

    def lanes_below(self, limit: Register, width: int) -> Register:
        """A mask of the first `limit` lanes."""
        lanes = "<" + ", ".join(f"i64 {lane}" for lane in range(width)) + ">"
        return (
            (limit.broadcast(width) > Register(self, INT, width, lanes)) if width > 1 else limit > 0
        )

    def callee(self, name: str, returns: str, operands: Sequence[Register]) -> str:
        """The text of a call to a function that is known by name."""
        types = ", ".join(operand.type for operand in operands)
        self.declarations.add(f"declare {returns} @{name}({types})")
        return f"call {returns} @{name}({', '.join(map(str, operands))})"

    def call(self, address: Register, *operands: Register, returns: str = "void") -> Any:
        text = f"call {returns} {address.name}({', '.join(map(str, operands))})"
        return self.line(text) if returns == "void" else self.effect(text, returns)

    def stack(self, count: int) -> Register:
        """Room for `count` numbers while the function runs."""
        result = self._fresh(POINTER)
        self._allocations.append(f"{result.name} = alloca double, i64 {count}, align 64")
        return result

    # Control flow

    def _label(self) -> str:
        self._count += 1
        return f"b{self._count}"

    def _enter(self, label: str) -> None:
        self._block = label
        self._lines.append(f"{label}:")

    def give(self, value: Register) -> None:
        self.line(f"ret {value}")
        self._enter(self._label())

    @contextmanager
    def when(self, condition: Register) -> Iterator[None]:
        inside, after, known = self._label(), self._label(), dict(self._known)
        self.line(f"br {condition}, label %{inside}, label %{after}")
        self._enter(inside)
        yield
        self.line(f"br label %{after}")
        self._enter(after)
        self._known = known

    def choose(self, condition: Register, *arms: Callable[[], list[Register]]) -> list[Register]:
        """The first arm's results if the condition holds, as it mostly should, or the second's."""
        *labels, after = (self._label() for _ in range(3))
        self.line(f"br {condition}, label %{labels[0]}, label %{labels[1]}, {_LIKELY}")
        results, ends, known = [], [], self._known
        for label, arm in zip(labels, arms, strict=True):
            self._known = dict(known)
            self._enter(label)
            results.append(arm())
            ends.append(self._block)
            self.line(f"br label %{after}")
        self._known = known
        self._enter(after)
        return [
            self.effect(_phi(a, ends[0], b, ends[1]), a.element, a.width)
            for a, b in zip(*results, strict=True)
        ]

    def amend(self, value: Register, sound: Register, mend: Callable[[], Register]) -> Register:
        """`value`, with any lanes that are not `sound` taken from `mend()`, which seldom runs."""
        key = f"amend {value.name}"
        if key not in self._known:
            every = self.pure(f"bitcast {sound} to i{sound.width}", f"i{sound.width}").equals(-1)
            [result] = self.choose(every, lambda: [value], lambda: [sound.select(value, mend())])
            self._known[key] = result
        return self._known[key]

    @contextmanager
    def loop(
        self, start: Any, stop: Any, step: Any = 1, carry: Sequence[Register] = ()
    ) -> Iterator[Loop]:
        """Like `for index in range(start, stop, step)`, but the body runs at least once."""
        first = [self.constant(0).like(start), *carry]
        current = [self._fresh(each.element, each.width) for each in first]
        before, body, after = self._block, self._label(), self._label()
        self.line(f"br label %{body}")
        self._enter(body)
        top, loop = len(self._lines), Loop(current[0], current[1:])
        yield loop
        following = [loop.index + step, *loop.carried]
        self._lines[top:top] = [
            f"{now.name} = {_phi(a, before, b, self._block)}"
            for now, a, b in zip(current, first, following, strict=True)
        ]
        self.line(f"br {following[0] < stop}, label %{body}, label %{after}")
        self._enter(after)
