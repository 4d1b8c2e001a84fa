"""Draws a report's ratios as SVG: a bar for each geometric mean, and a dot for each model."""

from html import escape
from math import isnan, log2

from report import Ratios, Report, Target, is_met, mean_of, threads_label, times

WIDTH, LEFT, RIGHT, TOP = 930, 290, 800, 92
BAR, GAP = 13, 14
LOWEST, HIGHEST = 0.5, 8
COLOURS = ("#8ab8ec", "#f0b272", "#93cf9a", "#c9a3e0")
INK, FAINT, RED = "#1f2328", "#59636e", "#cf222e"


def place(ratio: float) -> float:
    share = log2(min(max(ratio, LOWEST), HIGHEST) / LOWEST) / log2(HIGHEST / LOWEST)
    return round(LEFT + share * (RIGHT - LEFT), 1)


def text(x: float, y: float, words: str, anchor: str = "start", style: str = "") -> str:
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}" {style}>{escape(words)}</text>'


def box(x: float, y: float, width: float, height: float, colour: str) -> str:
    return f'<rect x="{x}" y="{y}" width="{width:.1f}" height="{height}" fill="{colour}"/>'


def dot(x: float, y: float) -> str:
    return f'<circle cx="{x}" cy="{y}" r="2" fill="{INK}" opacity="0.6"/>'


def goal_mark(x: float, y: float, height: float) -> str:
    return box(x - 1, y - 3, 2, height + 6, RED)


def bar(y: float, ratios: Ratios, colour: str) -> list[str]:
    mean = mean_of(ratios)
    if isnan(mean):
        return [text(place(1) + 6, y + 10, "results differ")]
    start, end = sorted([place(1), place(mean)])
    return [
        box(start, y, end - start, BAR - 1, colour),
        *(dot(place(ratio), y + 6) for ratio in ratios.values()),
        text(RIGHT + 60, y + 10, times(mean), "end"),
    ]


def group(y: float, target: Target, by_threads: dict[int, Ratios]) -> list[str]:
    height = BAR * len(by_threads)
    parts = [
        text(LEFT - 12, y + height / 2 - 2, target.work, "end"),
        text(LEFT - 12, y + height / 2 + 11, f"beside {target.peer}", "end", f'fill="{FAINT}"'),
    ]
    for index, ratios in enumerate(by_threads.values()):
        parts += bar(y + BAR * index, ratios, COLOURS[index % len(COLOURS)])
        if not is_met(target, ratios):
            parts.append(text(RIGHT + 70, y + BAR * index + 10, "missed", style=f'fill="{RED}"'))
    goal = target.mean or target.each or 1
    parts.append(goal_mark(place(goal), y, height))
    if goal > HIGHEST:
        parts.append(text(RIGHT - 6, y - 3, times(goal, "g"), "end", f'fill="{RED}"'))
    return parts


def legend(threads: list[int]) -> list[str]:
    parts, x = [], 16
    for index, count in enumerate(threads):
        parts += [box(x, 44, 18, 12, COLOURS[index % len(COLOURS)])]
        parts += [text(x + 24, 54, f"mean on {threads_label(count)}")]
        x += 160
    parts += [dot(x, 50), text(x + 8, 54, "one model")]
    return [*parts, goal_mark(x + 100, 46, 8), text(x + 108, 54, "target")]


def draw(report: Report, threads: list[int]) -> str:
    targets = [target for target in report.found if target.mean or target.each]
    pitch = max(2, len(threads)) * BAR + GAP
    height = TOP + pitch * len(targets) + 8
    title = "How many times faster (or smaller) onnxlab is than each peer"
    parts = [
        box(0, 0, WIDTH, height, "white"),
        text(16, 28, title, style='font-size="16" font-weight="bold"'),
        *legend(threads),
    ]
    for tick in (LOWEST, 1, 1.5, 2, 3, 4, HIGHEST):
        label = "equal" if tick == 1 else times(tick, "g") + " or more" * (tick == HIGHEST)
        colour = FAINT if tick == 1 else "#e2e6ea"
        parts += [box(place(tick) - 0.5, TOP - 8, 1, height - TOP, colour)]
        parts += [text(place(tick), TOP - 14, label, "middle", f'fill="{FAINT}"')]
    for index, target in enumerate(targets):
        parts += group(TOP + index * pitch, target, report.found[target])
    head = f'xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {height}" width="{WIDTH}"'
    style = f'font-family="sans-serif" font-size="12" fill="{INK}"'
    return "\n".join([f"<svg {head} {style}>", f"<title>{title}</title>", *parts, "</svg>\n"])
