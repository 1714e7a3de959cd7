"""The `autograd` command: xor, draw and explain. Each loads only what it needs."""

from __future__ import annotations

import argparse
import io
import re
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NoReturn

import autograd as ag

_EXAMPLE = '"tanh(w*x + b)" w=0.5 x=2 b=-1'
_PAGES = ".html", ".htm"


def main(arguments: Sequence[str] | None = None) -> int:
    for stream in sys.stdout, sys.stderr:
        if isinstance(stream, io.TextIOWrapper):  # a pipe on Windows would refuse ∂ and σ
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    parser = _parser()
    given = sys.argv[1:] if arguments is None else arguments
    options, extra = parser.parse_known_args([*map(_unlike_an_option, given)])
    if extra and (options.run is _xor or any(word.startswith("--") for word in extra)):
        parser.error(f"unrecognized arguments: {' '.join(extra)}")
    if extra:  # values that came after an option
        options.values += extra
    try:
        options.run(options)
    except (ValueError, ArithmeticError, OSError) as error:
        print("autograd:", *str(error).split(), file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0


def _unlike_an_option(word: str) -> str:
    """-x*y is an expression. With a real minus sign, argparse takes it for one."""
    for_argparse = re.fullmatch(r"-h|-o|-o.+\.[A-Za-z]+|--.*|-[0-9.]+", word)
    return word if for_argparse else re.sub("^-", "−", word)


def _xor(options: argparse.Namespace) -> None:
    from autograd.demo import xor

    xor(options.hidden, options.seed, options.epochs, options.lr, options.out.expanduser())


def _show(options: argparse.Namespace) -> None:
    from autograd.tutor.document import destination
    from autograd.tutor.expression import evaluate, read_values

    kind = destination(options.output, (*options.kinds, *_PAGES))[1] if options.output else ""
    loss = evaluate(options.expression, read_values(" ".join(options.values)))
    names = "mode", "highlight", "depth", "wrt", "lr"
    chosen = {name: value for name in names if (value := getattr(options, name, None)) is not None}
    for name in chosen:
        if (name == "lr") != (kind in _PAGES):
            raise ValueError(
                f"--{name} is {'only' if name == 'lr' else 'not'} for a walkthrough (.html)"
            )
    view: Any = getattr(ag, "walkthrough" if kind in _PAGES else options.command)
    result = view(loss, digits=options.digits, **chosen)
    if options.output:
        result.save(options.output)
        print(f"Wrote {options.output}.", *getattr(result, "notes", ()))
    else:
        print(result)


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"autograd: {message} (see {self.prog} --help)\n")


def _count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"expected a whole number, 1 or more, but got {text!r}")
    return int(text)


def _rate(text: str) -> float:
    from autograd.tutor.expression import read_number

    try:
        return read_number(text)
    except (ValueError, ArithmeticError) as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="autograd", description=ag.__doc__)
    parser.add_argument("--version", action="version", version=f"autograd {ag.__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="{xor,draw,explain}")

    about = "train a network on XOR, and draw both passes"
    xor = commands.add_parser("xor", help=about, description=about)
    xor.add_argument("--hidden", type=_count, default=2, help="hidden neurons (default: 2)")
    xor.add_argument("--seed", type=int, default=42, help="for the first weights (default: 42)")
    xor.add_argument("--epochs", type=_count, default=2000, help="(default: 2000)")
    xor.add_argument("--lr", type=_rate, default=2.0, help="the learning rate (default: 2)")
    xor.add_argument("-o", "--out", type=Path, default="out", help="a folder (default: out)")
    xor.set_defaults(run=_xor)

    draw = _expression_command(
        commands, "draw", "draw an expression's graph", ".svg .png .pdf .dot"
    )
    draw.add_argument("--mode", choices=["forward", "backward", "both"], help="(default: both)")
    draw.add_argument("--highlight", metavar="NAME", help="make the paths to this value stand out")
    draw.add_argument("--depth", type=int, help="fold what is further than this from the result")

    explain = _expression_command(commands, "explain", "work out its gradients", ".txt .md .tex")
    explain.add_argument("--wrt", metavar="NAME", help="only the gradient in this, path by path")
    return parser


def _expression_command(
    commands: Any, name: str, about: str, kinds: str
) -> argparse.ArgumentParser:
    example = f"example: autograd {name} {_EXAMPLE}" + " -o graph.svg" * (name == "draw")
    command: argparse.ArgumentParser = commands.add_parser(
        name, help=about, description=about, epilog=example
    )
    command.add_argument("expression", help='in quotes; "z = w*x + b; y = tanh(z)" names its steps')
    command.add_argument(
        "values", nargs="*", default=[], metavar="name=number", help="its variables"
    )
    command.add_argument(
        "-o", "--output", metavar="FILE", required=name == "draw",
        help=f"{', '.join(kinds.split())}, or .html for a walkthrough",
    )  # fmt: skip
    command.add_argument("--digits", type=int, default=4, help="significant digits (default: 4)")
    command.add_argument("--lr", type=_rate, help="end a walkthrough with an update at this rate")
    command.set_defaults(run=_show, kinds=kinds.split())
    return command
