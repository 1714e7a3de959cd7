"""Derivatives of functions: `grad`, `jacobian` and `hessian`, which nest to any order.

Each call gives its arguments fresh nodes and differentiates in those alone. That is what keeps an
inner derivative from being confused with an outer one, even through a closure.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from contextvars import ContextVar
from typing import Any

from autograd import ops
from autograd.arithmetic import Arithmetic
from autograd.op import is_real
from autograd.trees import Array, Structure, fixed_parts, flatten, unflatten
from autograd.twins import derivatives
from autograd.value import Value, as_number, as_value, plain

Function = Callable[..., Any]
Argnums = int | Sequence[int]

# Inside a derivative: the nodes that earlier inner derivatives have walked. They are older than
# any fresh node, so the next inner one can skip them, and a long loop of them stays linear.
_enclosing: ContextVar[set[Any] | None] = ContextVar("enclosing", default=None)


def differentiating() -> bool:
    """Whether we are inside a function that `grad` or one of its kin is running."""
    return _enclosing.get() is not None


def to_be_differentiated(function: Function, /, *args: Any, **kwargs: Any) -> Any:
    """Call a function so that `grad` and `jit` inside it give `Value`s, and drop no gradient."""
    token = _enclosing.set(set())
    try:
        return function(*args, **kwargs)
    finally:
        _enclosing.reset(token)


def gradients(output: Value, inputs: Iterable[Value]) -> list[Value]:
    """The derivative of `output` in each input, as `Value`s that can be differentiated again."""
    if isinstance(inputs, Value):
        raise TypeError("gradients takes a list of inputs, as in [slope] = gradients(y, [x])")
    inputs = list(inputs)
    for each in inputs:
        if not isinstance(each, Value):
            raise TypeError(f"gradients needs Values as inputs, but got {type(each).__name__}")
    # With several inputs, one may lie behind another.
    skip = set(inputs) if len(inputs) == 1 else None
    [row] = derivatives([_scalar(output, "gradients")], inputs, as_graph=True, skip=skip)
    return [*map(as_value, row)]


class Derivative:
    """A function's derivative, as a function. A class rather than a closure, so that it pickles."""

    def __init__(self, kind: str, function: Function, argnums: Argnums) -> None:
        if not callable(function):
            raise TypeError(
                f"{kind} takes a function, but got {type(function).__name__}. "
                "For a Value that is already computed, use ag.gradients(value, inputs)."
            )
        self.kind, self.function, self.argnums = kind, function, argnums

    def __repr__(self) -> str:
        return f"{self.kind}({getattr(self.function, '__name__', self.function)})"

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        numbers, structure, replace = choose_arguments(args, self.argnums)
        inputs = [ops.identity(x) if isinstance(x, Value) else Value(x) for x in numbers]
        result = to_be_differentiated(self.function, *replace(inputs), **kwargs)

        if self.kind == "jacobian":
            outputs, shape = numbers_of(result, "the function's result")
        else:
            outputs = [_scalar(result, self.kind)]
        older = _enclosing.get()
        skip = set() if older is None else older
        skip.update(inputs)
        rows = derivatives(outputs, inputs, as_graph=older is not None, skip=skip)
        finish = number_of if older is None else as_value
        rows = [[finish(slope) for slope in row] for row in rows]

        if self.kind == "jacobian":
            return _nest(shape, structure, rows)
        gradient = unflatten(structure, rows[0])
        return gradient if self.kind == "grad" else (finish(outputs[0]), gradient)


def grad(function: Function, argnums: Argnums = 0) -> Function:
    """The gradient of a function that returns one number, shaped like the argument `argnums`."""
    return Derivative("grad", function, argnums)


def value_and_grad(function: Function, argnums: Argnums = 0) -> Function:
    """Like `grad`, but gives (value, gradient) for the price of the gradient."""
    return Derivative("value_and_grad", function, argnums)


def jacobian(function: Function, argnums: Argnums = 0) -> Function:
    """The gradient of each number that the function returns: result[output][input]."""
    return Derivative("jacobian", function, argnums)


def hessian(function: Function, argnums: Argnums = 0) -> Function:
    """The second derivatives of a function that returns one number: result[input][input]."""
    return jacobian(grad(function, argnums), argnums)


def places_of(argnums: Argnums) -> list[int]:
    places = list(argnums) if isinstance(argnums, Iterable) else [argnums]
    if not all(hasattr(place, "__index__") for place in places):
        raise TypeError(f"argnums takes positions, such as 0 or (0, 1), but got {argnums!r}")
    return places


def choose_arguments(
    args: tuple[Any, ...], argnums: Argnums
) -> tuple[list[Any], Structure, Callable[[Sequence[Any]], list[Any]]]:
    """The chosen arguments' numbers and structure, and a way to put others in their place."""
    single, places = not isinstance(argnums, Iterable), places_of(argnums)
    if any(not -len(args) <= place < len(args) for place in places):
        raise TypeError(
            f"argnums is {argnums}, but the call has {len(args)} positional argument(s)"
        )
    if len({place % len(args) for place in places}) < len(places):
        raise ValueError(f"argnums is {argnums}, which names an argument twice")
    chosen = tuple(args[place] for place in places)
    numbers, structure = numbers_of(chosen[0] if single else chosen, "the argument")

    def replace(others: Sequence[Any]) -> list[Any]:
        rebuilt, changed = unflatten(structure, others), list(args)
        for place, argument in zip(places, [rebuilt] if single else rebuilt, strict=True):
            changed[place] = argument
        return changed

    return numbers, structure, replace


def numbers_of(tree: Any, what: str) -> tuple[list[Any], Structure]:
    numbers, structure = flatten(tree)
    for thing in fixed_parts(structure):
        raise TypeError(
            f"{what} must be a number, or lists, tuples, dicts or NumPy arrays of numbers, "
            f"but it holds {type(thing).__name__} {thing!r:.60}"
        )
    return numbers, structure


def _scalar(result: Any, caller: str) -> Any:
    if getattr(result, "shape", None) == ():
        result = result.item()
    if not (isinstance(result, Arithmetic) or is_real(result)):
        raise TypeError(
            f"{caller} needs a scalar result, one number, but got {type(result).__name__}. "
            "For several numbers, use ag.jacobian or add them up with ag.sum."
        )
    return result


def number_of(number: Any) -> float:
    return as_number(plain(number))


def _nest(outer: Structure, inner: Structure, rows: list[list[Any]]) -> Any:
    """The outputs' structure with an input structure at each number; two arrays make one."""
    if isinstance(outer, Array) and isinstance(inner, Array):
        return unflatten(Array(outer.shape + inner.shape), [x for row in rows for x in row])
    return unflatten(outer, [unflatten(inner, row) for row in rows])
