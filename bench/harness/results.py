"""Taking turns, and the table of medians, spreads, ratios and floors."""

import math
import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from statistics import median
from typing import TypeVar

Result = TypeVar("Result")


def by_turns(rounds: int, *sides: Callable[[], Result]) -> list[list[Result]]:
    """Each side's results. The order turns round in each round, so that a machine's drift falls on all alike."""
    results: list[list[Result]] = [[] for _ in sides]
    for number in range(rounds):
        for side, own in list(zip(sides, results, strict=True))[:: -1 if number % 2 else 1]:
            own.append(side())
    return results


@dataclass
class Row:
    """Auricle's figures for one job. `limit` is the floor of the ratio to a peer, or else bounds the figure."""

    work: str
    unit: str
    ours: Sequence[float]
    limit: float | None
    peer: str = ""
    theirs: Sequence[float] = ()
    less_is_better: bool = False

    def ratio(self) -> float:
        """Of the medians. Above one, Auricle is ahead."""
        ours, theirs = median(self.ours), median(self.theirs)
        return theirs / ours if self.less_is_better else ours / theirs

    def holds(self) -> bool:
        if self.limit is None:
            return True
        if self.theirs:
            return self.ratio() >= self.limit
        return median(self.ours) <= self.limit if self.less_is_better else median(self.ours) >= self.limit

    def cells(self) -> list[str]:
        beside = [self.peer, spread(self.theirs), f"{self.ratio():.2f} ×"] if self.theirs else ["", "", ""]
        bound = "" if self.limit is None else f"{'≤' if self.less_is_better else '≥'} {self.limit:,g}"
        limit = f"{self.limit:g} ×" if self.theirs and bound else bound
        return [
            f"{self.work}, {self.unit}",
            spread(self.ours),
            *beside,
            limit + ("" if self.holds() else " **missed**"),
        ]


def spread(values: Sequence[float]) -> str:
    """The median, with the lowest and the highest where there are several, to three figures."""
    middle = median(values)
    decimals = min(max(2 - math.floor(math.log10(middle or 1)), 0), 3)
    extremes = f" ({min(values):,.{decimals}f}–{max(values):,.{decimals}f})" if len(values) > 1 else ""
    return f"{middle:,.{decimals}f}{extremes}"


def note(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def report(rows: Iterable[Row]) -> int:
    """Notes each row as it comes, prints all as Markdown, and gives the exit code: 1 if any misses its limit."""
    done = []
    for row in rows:
        note("  " + "; ".join(filter(None, row.cells())))
        done.append(row)
    head = ["Work", "Auricle", "Beside", "Its figure", "Ratio", "Limit"]
    for cells in [head, ["---"] * len(head), *(row.cells() for row in done)]:
        print(f"| {' | '.join(cells)} |")
    return 0 if all(row.holds() for row in done) else 1
