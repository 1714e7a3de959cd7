"""Naming the likely slip: make each common mistake on purpose, and see which gives the answer."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import combinations
from math import prod
from typing import NamedTuple

from autograd.tutor import markup
from autograd.tutor.answers import Answer
from autograd.tutor.document import Words
from autograd.tutor.markup import EQUALS
from autograd.tutor.passages import operation_name
from autograd.tutor.paths import Path
from autograd.tutor.record import Link, Record, operation
from autograd.tutor.working import Working

MAX_FACTORS = 40  # in a chain that anyone would multiply by hand


class Slip(NamedTuple):
    """A way to go wrong, and the gradient that it gives."""

    result: float
    followed: Sequence[Path] = ()
    missed: Sequence[Path] = ()
    dropped: Sequence[Link] = ()
    doubled: Sequence[Link] = ()
    flipped: bool = False
    subtracted: Sequence[Path] = ()

    @property
    def kinds(self) -> list[str]:
        made = {
            "missed path": self.missed,
            "dropped factor": self.dropped,
            "repeated factor": self.doubled,
            "flipped sign": self.flipped or self.subtracted,
        }
        return [kind for kind, was_made in made.items() if was_made]


def likely_slips(record: Record, exact: float, paths: list[Path], answer: Answer) -> list[Slip]:
    """The simplest slips that give this answer."""
    if any(len(path.links) > MAX_FACTORS for path in paths):
        paths = []
    found = [slip for slip in _slips(record, exact, paths) if _gives(slip, answer)]
    fewest = min((len(slip.kinds) for slip in found), default=0)
    return [slip for slip in found if len(slip.kinds) == fewest]


def _gives(slip: Slip, answer: Answer) -> bool:
    """With few digits to go on, some mixture of slips would always fit, so it must fit exactly."""
    error = abs(slip.result - answer.number)
    if error <= 1e-9 * abs(slip.result):
        return True
    if answer.digits < 3:
        return error <= answer.unit / 2 and len(slip.kinds) <= answer.digits and answer.number != 0
    return error <= max(1.5 * answer.unit, 5e-4 * abs(slip.result))  # steps of four digits


def _slips(record: Record, exact: float, paths: list[Path]) -> Iterator[Slip]:
    yield Slip(-exact, flipped=True)
    for path in paths if len(paths) > 1 else ():
        yield Slip(exact - 2 * path.product, subtracted=[path])
    for followed in _selections(paths):
        missed = [path for path in paths if path not in followed]
        partial = sum(path.product for path in followed)
        if missed:
            yield Slip(partial, followed, missed)
            yield Slip(-partial, followed, missed, flipped=True)
        for dropped in _factors(followed):
            result = sum(prod(x.slope for x in p.links if x not in dropped) for p in followed)
            yield Slip(result, followed, missed, dropped)
            if not missed:
                yield Slip(-result, dropped=dropped, flipped=True)
    for loss in record.short_cuts:  # y − t already holds the sigmoid's slope
        [link] = record.links(record.links(loss)[0].operand)
        if any(link in path.links for path in paths):
            result = sum(p.product * (link.slope if link in p.links else 1) for p in paths)
            yield Slip(result, doubled=[link])


def _selections(paths: list[Path]) -> Iterator[tuple[Path, ...]]:
    """All the paths, all but one, and one alone; of a few, every selection."""
    n = len(paths)
    for size in range(n, 0, -1) if n <= 4 else (n, n - 1, 1):
        yield from combinations(paths, size)


def _factors(paths: Sequence[Path]) -> list[tuple[Link, ...]]:
    """Each factor alone, and with those that play the same part in the other paths."""
    alike: dict[tuple[int, str], dict[Link, None]] = {}
    for path in paths:
        for i, link in enumerate(path.links):
            if abs(link.slope) != 1:  # dropping 1 does nothing, and −1 is a flipped sign
                alike.setdefault((i, operation(link.node).name), {})[link] = None
    singles = [(link,) for links in alike.values() for link in links]
    return list(dict.fromkeys([*singles, *map(tuple, alike.values())]))


def describe(working: Working, slip: Slip) -> list[Words]:
    """What the student did, to follow "you"."""
    deeds: list[list[Words]] = []
    if len(slip.missed) >= len(slip.followed) == 1:
        others = "other path" if len(slip.missed) == 1 else f"other {len(slip.missed)} paths"
        deeds.append(
            [
                "followed only the path ",
                *_routes(working, slip.followed),
                f" and missed the {others}",
            ]
        )
    elif slip.missed:
        deeds.append(
            ["missed the path" + "s" * (len(slip.missed) > 1) + " ", *_routes(working, slip.missed)]
        )
    deeds += [["dropped the factor ", *_factor(working, link)] for link in slip.dropped]
    deeds += [
        ["multiplied again by ", *_factor(working, link), ", which had already cancelled"]
        for link in slip.doubled
    ]
    if slip.flipped:
        deeds.append(["flipped the sign"])
    if slip.subtracted:
        deeds.append(["flipped the sign of the path ", *_routes(working, slip.subtracted)])
    return [word for deed in deeds for word in (", and ", *deed)][1:]


def _routes(working: Working, paths: Sequence[Path]) -> list[Words]:
    words: list[Words] = []
    for path in paths:
        words += [" and ", working.route(path)]
    return words[1:]


def _factor(working: Working, link: Link) -> list[Words]:
    sides = working.slope(link)
    shown = {side.text: side for side in (*sides[:2], sides[-1])}
    words: list[Words] = [markup.joined(EQUALS, list(shown.values()))]
    if len(link.node.operands) == 1:
        layer = working.record.layers.get(link.node)
        words += [
            " (the slope of ",
            *[f"the {layer}'s "] * bool(layer),
            operation_name(link.node),
            ")",
        ]
    return words
