"""What an operation is: a value, its local slopes and its notation. The table is in ops.py."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from numbers import Number
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias, TypeVar, overload
from weakref import WeakValueDictionary

if TYPE_CHECKING:
    from autograd.arithmetic import Arithmetic

Scalar: TypeAlias = "float | Arithmetic"
"""What the rules run on: a float, or something that records what is done to it."""

Recorder = TypeVar("Recorder", bound="Arithmetic")
Rule: TypeAlias = Callable[..., Any]

# How tightly a notation binds, which decides where a formula needs brackets.
SUM, QUOTIENT, PRODUCT, POWER, ATOM = range(5)


class Notation(NamedTuple):
    """How to write an operation, with {0}, {1} ... for its operands."""

    text: str
    latex: str
    binding: int = ATOM
    target: int | None = None  # which operand is a loss's target, written t even if a plain number


class Op:
    """One operation. Calling it on floats computes; calling it on `Value`s builds a node.

    value(*operands)            the result, given floats
    slopes(result, *operands)   its derivative in each operand: a tuple, or one number for one
                                operand. Plain arithmetic, so that it runs on any `Scalar`.
    notation                    None writes it as name(operands). A function of the operands
                                spells it out in other operations, as one with many must.
    needs                       its domain, in words, for error messages
    textbook                    the slopes as a textbook prints them, where the rule has to take
                                a less familiar route to stay accurate. Never computed with.
    aside                       like `slopes`, for a first operand that the rule steps over: its
                                gradient is reported but not passed on. See `nn.bce`.
    """

    def __init__(
        self,
        name: str,
        value: Rule,
        slopes: Rule,
        notation: Notation | Rule | None = None,
        needs: str = "",
        textbook: Rule | None = None,
        aside: Rule | None = None,
    ) -> None:
        self.name, self.value, self.slopes = name, value, slopes
        self.notation, self.needs, self.textbook, self.aside = notation, needs, textbook, aside
        _known.setdefault((name, value, slopes), self)

    @overload
    def __call__(self, *operands: float) -> float: ...
    @overload
    def __call__(self, first: Recorder, /, *rest: Scalar) -> Recorder: ...
    @overload
    def __call__(self, *operands: Scalar) -> Scalar: ...
    def __call__(self, *operands: Any) -> Any:
        if len(operands) == 1 and hasattr(operands[0], "_record_unary"):
            return operands[0]._record_unary(self)
        for operand in operands:
            if type(operand) is not float or operand != operand:
                break
        else:
            return self.compute(operands)
        recorder = max(operands, key=_rank)
        if _rank(recorder):
            return recorder.record(self, operands)
        return self.compute([as_float(operand) for operand in operands])

    def compute(self, numbers: Sequence[float], labels: Sequence[str] = ()) -> Any:
        """The value at these floats, or the exception that `math` raises, reworded."""
        try:
            return self.value(*numbers)
        except (ValueError, ZeroDivisionError, OverflowError) as error:
            if self.needs and not isinstance(error, OverflowError):
                problem = f"needs {self.needs}, but"
            elif isinstance(error, OverflowError):
                problem = "is too large for a float at"
            else:
                problem = f"failed ({error}) at"
            call, given = self.describe(numbers, labels)
            error.args = (f"{call} {problem} {given}.",)
            raise

    def describe(self, numbers: Sequence[Scalar], labels: Sequence[str]) -> tuple[str, str]:
        """For messages: ("log(p)", "p = 0.0")."""
        known = [*labels, *[""] * len(numbers)][: min(len(numbers), 4)]
        if isinstance(self.notation, Notation) and (place := self.notation.target) is not None:
            known[place] = known[place] or "t"
        spare = (letter for letter in "uvrspqmn" if letter not in labels)  # x may mean another
        names = [label or next(spare) for label in known]
        more = ["…"] * (len(numbers) > len(names))
        given = [f"{name} = {number}" for name, number in zip(names, numbers, strict=False)]
        return f"{self.name}({', '.join(names + more)})", ", ".join(given + more)

    def __repr__(self) -> str:
        return f"<operation {self.name}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return _restore, tuple(vars(self).values())


# A copied graph must point at the table's own entries, since operations compare by identity.
_known: WeakValueDictionary[tuple[str, Rule, Rule], Op] = WeakValueDictionary()


def _restore(*fields: Any) -> Op:
    return _known.get(fields[:3]) or Op(*fields)


def _rank(operand: object) -> int:
    return getattr(operand, "_rank", 0)


class NotANumber(ValueError):
    """A NaN where a number was needed. On data that was checked, it means an earlier overflow."""


def as_float(number: Any) -> float:
    """Any real number as a float. Text, complex numbers, arrays and NaN are refused."""
    if not isinstance(number, (float, int)) and not is_real(number):
        raise TypeError(f"expected a real number, but got {type(number).__name__} {number!r:.60}")
    result = float(number)
    if result != result:
        raise NotANumber("expected a real number, but got NaN")
    return result


def is_real(number: Any) -> bool:
    if hasattr(number, "dtype"):  # NumPy's, without importing it
        return number.shape == () and getattr(number.dtype, "kind", "O") in "biuf"
    return isinstance(number, Number) and not isinstance(number, complex)
