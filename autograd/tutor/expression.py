"""From a formula as people type it, such as "2×x² − tanh(w*x + b)", to a graph.

The text is never run. It is cut into tokens, Python's parser arranges stand-ins for those, and only
the kinds of node that are listed here get a meaning.
"""

from __future__ import annotations

import ast
import math
import re
import unicodedata
from collections.abc import Callable, Mapping
from importlib import import_module
from typing import Any

from autograd import functions, ops
from autograd.tutor.answers import read_answer
from autograd.value import Value, as_value, plain

MAX_LENGTH = 5000  # characters
MAX_DEPTH = 150  # operations, one inside another

_RAISED = "⁰¹²³⁴⁵⁶⁷⁸⁹"
_NAME = rf"[^\W\d{_RAISED}½][^\W{_RAISED}½]*"
_TOKEN = re.compile(
    rf"(?P<number>([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?|½)|(?P<name>{_NAME}|√)"
    rf"|(?P<power>⁻?[{_RAISED}]+)|(?P<sign>\*\*|[-+*/^(),=;])|(?P<other>\S)"
)
_SIGNS = str.maketrans("−–—×·⋅∗÷[]{}\r\n", "---****/()();;")
_CONSTANTS = {"pi": math.pi, "π": math.pi, "e": math.e}
_INSTEAD = {"|": "write |x| as abs(x)", ".": "write np.exp(x) or math.exp(x) as exp(x)"}


def _power(base: Any, exponent: Any) -> Any:
    """Python's own ** would make (−8)**0.5 complex."""
    return (ops.power if isinstance(exponent, Value) else ops.monomial)(base, exponent)


_OPERATORS: dict[type[ast.operator], Callable[..., Any]] = {
    ast.Add: ops.add,
    ast.Sub: ops.subtract,
    ast.Mult: ops.multiply,
    ast.Div: ops.divide,
    ast.Pow: _power,
}


def _loss(name: str) -> Callable[..., Any]:
    return lambda y, t: getattr(import_module("autograd.nn"), name)(y, t)  # nn loads NumPy


def _listing(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda *operands: function(operands)


_UNARY = (
    "acos asin atan cos cosh erf exp expm1 gelu log log1p relu sigmoid silu sin sinh softplus sqrt "
    "step tan tanh"
)
FUNCTIONS: dict[str, tuple[Callable[..., Any], tuple[int, ...]]] = {
    **{name: (getattr(ops, name), (1,)) for name in _UNARY.split()},
    **{name: (getattr(ops, name), (2,)) for name in ("atan2", "hypot", "maximum", "minimum")},
    **{name: (_listing(getattr(functions, name)), ()) for name in ("logsumexp", "mean", "sum")},
    **{name: (_loss(name), (2,)) for name in ("bce", "half_sse", "hinge", "mse")},
    "abs": (ops.absolute, (1,)),
    "leaky_relu": (functions.leaky_relu, (1, 2)),
}
"""Each function, and how many arguments it takes; any number, if none is listed."""

_ALIASES = {
    "ln": "log", "σ": "sigmoid", "√": "sqrt", "max": "maximum", "min": "minimum",
    "arcsin": "asin", "arccos": "acos", "arctan": "atan",
}  # fmt: skip


def read_number(text: str) -> float:
    """A number written like an answer, or an angle such as pi/2."""
    if "pi" in text or "π" in text:
        return evaluate(text, {}).data
    if re.search(r"[\d.]\s+[\d.]", text):  # which an answer may do to group its digits
        raise ValueError(f"expected one number, but got {text!r:.60}")
    return read_answer(text).number


def read_values(text: str) -> dict[str, Value]:
    """Leaves, from text such as "w=0.5 x=2 b=−1"."""
    stray, *parts = re.split(rf"(?:^|[\s,;])({_NAME})\s*=", text)
    if stray.strip():
        raise ValueError(
            f"cannot read {stray.strip()!r:.60}; put the expression first and in quotes, "
            "then each variable as in x=2"
        )
    values: dict[str, Value] = {}
    for name, number in zip(parts[::2], parts[1::2], strict=True):
        if name in values:
            raise ValueError(f"{name} is given twice")
        try:
            values[name] = Value(read_number(number.strip().strip(" ,;")), name)
        except (ValueError, ArithmeticError) as error:
            raise ValueError(f"for {name}: {error}") from None
    return values


def evaluate(text: str, values: Mapping[str, Value]) -> Value:
    """The formula's result. Steps may be named on the way: "z = w*x + b; y = tanh(z)"."""
    if len(text) > MAX_LENGTH:
        raise ValueError(
            f"the expression has {len(text):,} characters; the limit is {MAX_LENGTH:,}"
        )
    return _Formula(text, values).result()


class _Formula:
    def __init__(self, text: str, values: Mapping[str, Value]) -> None:
        self.text, self.values = text.strip(), dict(values)
        self.meanings: dict[str, float | str] = {}  # of each stand-in: a number or a name
        self.source = self._translate()

    def _translate(self) -> str:
        """Python's syntax, with stand-ins so that lambda and w₁ are names like any other."""
        words: list[str] = []
        before = None
        for token in _TOKEN.finditer(self.text.translate(_SIGNS)):
            kind, word = token.lastgroup, token[0]
            if kind == "other":
                advice = _INSTEAD.get(word, "use + - * / ^ and ( )")
                raise ValueError(f"{word!r} has no meaning in an expression; {advice}")
            ended = before is not None and (before.lastgroup != "sign" or before[0] == ")")
            if before and ended and (kind != "sign" or word == "(") and kind != "power":
                if before.lastgroup == "name" and word != "(" and self._function(before[0]):
                    raise ValueError(f"{before[0]} needs brackets: write {before[0]}({word})")
                if before.lastgroup != "name" or word != "(":
                    raise ValueError(f"expected a sign such as * between {before[0]} and {word}")
            before = token
            if kind == "sign":
                if word != ";" or (words and words[-1] != ";"):
                    words.append("**" if word == "^" else word)
                continue
            if kind == "power":
                words.append("**")
                word = unicodedata.normalize("NFKC", word).replace("−", "-")
            words.append(stand_in := f"_{len(self.meanings)}")
            self.meanings[stand_in] = (
                word if kind == "name" else 0.5 if word == "½" else float(word)
            )
        return " ".join(words)

    def result(self) -> Value:
        try:
            statements = ast.parse(self.source).body
        except (SyntaxError, RecursionError, MemoryError) as error:
            if not isinstance(error, SyntaxError) or "too many nested" in error.msg:
                raise _too_deep() from None
            if re.match(r"_0 \( [^()]* \) =", self.source):
                raise ValueError("name the result without its arguments, as in f = x^2") from None
            unpaired = self.source.count("(") != self.source.count(")")
            reason = "its brackets do not pair up" if unpaired else "a sign is out of place"
            raise ValueError(f"cannot read {self.text!r:.60}: {reason}") from None
        if not statements:
            raise ValueError('the expression is empty; try "tanh(w*x + b)" w=0.5 x=2 b=-1')
        for statement in statements:
            match statement:
                case ast.Assign([ast.Name(id)], formula) if isinstance(self.meanings[id], str):
                    result = self._define(str(self.meanings[id]), self._compute(formula, 0))
                case ast.Expr(formula) if statement is statements[-1]:
                    result = self._compute(formula, 0)
                case _:
                    raise ValueError('each step needs a name, as in "z = w*x + b; y = tanh(z)"')
        return as_value(result)

    def _define(self, name: str, result: Any) -> Value:
        if name in self.values:
            raise ValueError(f"{name} is given twice")
        if not isinstance(result, Value):
            result = Value(result)
        elif result in self.values.values():  # which keeps its own name
            result = ops.identity(result)
        self.values[name] = named = result.named(name)
        return named  # type: ignore[no-any-return]

    def _compute(self, node: ast.expr, depth: int) -> Any:
        if depth > MAX_DEPTH:
            raise _too_deep()
        match node:
            case ast.Name(id):
                result = self._look_up(self.meanings[id])
            case ast.UnaryOp(ast.USub() | ast.UAdd() as sign, operand):
                result = self._compute(operand, depth + 1)
                result = -result if isinstance(sign, ast.USub) else result
            case ast.BinOp(left, sign, right) if type(sign) in _OPERATORS:
                result = self._apply(_OPERATORS[type(sign)], [left, right], depth)
            case ast.Call(ast.Name(id), arguments, []):
                function = self._callable(str(self.meanings[id]), len(arguments))
                result = self._apply(function, arguments, depth)
            case ast.Tuple([_, *_]):
                raise ValueError("a comma only separates a function's arguments; write 0,5 as 0.5")
            case _:
                raise ValueError(f"cannot read {self.text!r:.60}: a sign is out of place")
        if not math.isfinite(plain(result)):
            raise OverflowError("a number in the expression is too large for a float")
        return result

    def _apply(self, function: Callable[..., Any], nodes: list[ast.expr], depth: int) -> Any:
        operands = [self._compute(node, depth + 1) for node in nodes]
        try:
            return function(*operands)
        except (ValueError, ArithmeticError):
            # Fail again, with each operand under its own text, so that the message points at it.
            numbers = map(plain, operands)
            function(*map(Value, numbers, map(self._spelt, nodes)))
            raise

    def _spelt(self, node: ast.expr) -> str:
        text = re.sub(
            r"_\d+", lambda m: str(self.meanings[m[0]]).removesuffix(".0"), ast.unparse(node)
        )
        return text if len(text) <= 40 else text[:39] + "…"

    def _look_up(self, name: float | str) -> Any:
        if isinstance(name, float):
            return name
        if name in self.values or name in _CONSTANTS:
            return self.values[name] if name in self.values else _CONSTANTS[name]
        if self._function(name):
            raise ValueError(f"{name} is a function, so it needs an argument: {name}(x)")
        raise ValueError(f"{name} has no value; give it one after the expression, as in {name}=1")

    def _function(self, name: str) -> str | None:
        known = _ALIASES.get(name.lower(), name.lower())
        return known if known in FUNCTIONS and name not in self.values else None

    def _callable(self, name: str, count: int) -> Callable[..., Any]:
        if name in self.values:
            raise ValueError(f"{name} is a variable, not a function; to multiply, write {name}*(…)")
        if not (known := self._function(name)):
            raise ValueError(f"unknown function {name}; choose from {', '.join(sorted(FUNCTIONS))}")
        function, counts = FUNCTIONS[known]
        if count not in counts and (counts or not count):
            wanted = " or ".join(map(str, counts)) or "1 or more"
            raise ValueError(f"{name} takes {wanted} argument(s), but got {count}")
        return function


def _too_deep() -> ValueError:
    return ValueError(f"the expression is nested too deeply; the limit is {MAX_DEPTH} levels")
