"""Markdown tables, and the targets that their ratios are held to."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from math import isnan
from statistics import geometric_mean


@dataclass(frozen=True)
class Target:
    work: str
    peer: str
    mean: float | None = None  # The least geometric mean of the ratios,
    each: float | None = None  # and the least for any one model.

    def __str__(self) -> str:
        goals = {"mean": self.mean, "each": self.each}
        return ", ".join(f"{kind} {times(goal, 'g')}" for kind, goal in goals.items() if goal)


Ratios = dict[str, float]  # The peer's figure over onnxlab's, by model. NaN: results differ.


def times(ratio: float, form: str = ".2f") -> str:
    return "-" if isnan(ratio) else f"{ratio:{form}}\N{MULTIPLICATION SIGN}"


def figure(value: float) -> str:
    """Three digits, but never an exponent."""
    if isnan(value):
        return "-"
    return f"{value:,.0f}" if value >= 99.95 else f"{value:#.3g}"


def threads_label(count: int) -> str:
    return f"{count} thread{'s' * (count > 1)}"


def mean_of(ratios: Ratios) -> float:
    return geometric_mean(ratios.values())


def is_met(target: Target, ratios: Ratios) -> bool:
    return mean_of(ratios) >= (target.mean or 0) and min(ratios.values()) >= (target.each or 0)


@dataclass
class Report:
    """Prints as it goes."""

    lines: list[str] = field(default_factory=list)
    found: dict[Target, dict[int, Ratios]] = field(default_factory=dict)  # By number of threads.
    remarks: list[str] = field(default_factory=list)  # They wait for the end of a table.
    all_match: bool = True

    def say(self, *lines: str) -> None:
        self.lines += lines
        print(*lines, sep="\n", flush=True)

    def say_remarks(self) -> None:
        while self.remarks:
            self.say("", self.remarks.pop(0))

    def section(self, title: str, text: str) -> None:
        self.say("", f"## {title}", "", text)

    def table(self, *headings: str) -> None:
        self.say("", f"| {' | '.join(headings)} |", "|---|" + "--:|" * (len(headings) - 1))

    def row(self, *cells: str) -> None:
        self.say(f"| {' | '.join(cells)} |")

    def note(self, target: Target, threads: int, model: str, ratio: float) -> str:
        """Gives the ratio's cell."""
        self.found.setdefault(target, {}).setdefault(threads, {})[model] = ratio
        return times(ratio)

    def mean(self, target: Target, threads: int) -> str:
        ratios = self.found.get(target, {}).get(threads)
        return f"**{times(mean_of(ratios))}**" if ratios else "-"

    def sum_up(self, threads: Sequence[int]) -> None:
        self.section("Targets", "Each cell has the geometric mean, and then the lowest ratio.")
        self.table("Work", "Beside", "Target", *map(threads_label, threads))
        for target, by_threads in self.found.items():
            if target.mean or target.each:
                cells = (
                    verdict(target, by_threads[n]) if n in by_threads else "-" for n in threads
                )
                self.row(target.work, target.peer, str(target), *cells)


def verdict(target: Target, ratios: Ratios) -> str:
    if any(map(isnan, ratios.values())):
        return "**missed**: results differ"
    worst = min(ratios, key=ratios.__getitem__)
    lowest = f" ({worst} {times(ratios[worst])})" if len(ratios) > 1 else ""
    return f"{times(mean_of(ratios))}{lowest}, {'met' if is_met(target, ratios) else '**missed**'}"
