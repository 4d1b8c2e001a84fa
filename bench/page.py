"""Times the workbench beside Netron in the same Chromium: opening, frame rates and memory."""

import argparse
import os
import sys
import time
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from statistics import median

from playwright.sync_api import Playwright, sync_playwright

from machine import processor
from models import ROOT, choose, large_graph
from viewers import AWAIT_MARK, NETRON, OURS, Shown, Viewer, call, showing, wait_until_quiet

SIZES = (10, 50, 250, 500, 5_000, 20_000)
LARGE, EDITED, HUGE = 5_000, 20_000, 100_000
MOVING_SECONDS = 0.7
IDLE_SECONDS = 10  # Processor time is counted in hundredths of a second.
EDITS = {"delete a node": "Delete", "undo": "Control+z", "move a node": "Alt+ArrowRight"}

# One turn of the wheel in each frame. Zooming goes 20 turns out, to 14%, and back.
COUNT_FRAMES = """async ([selector, zoom, scrolls, seconds]) => {
  const graph = document.querySelector(selector);
  const { x, y, width, height } = graph.getBoundingClientRect();
  const where = { clientX: x + width / 2, clientY: y + height / 2, cancelable: true };
  await new Promise(requestAnimationFrame);
  const start = performance.now();
  let frames = 0;
  for (; frames < 2 || performance.now() - start < 1000 * seconds; frames++) {
    const deltaY = (frames % 40 < 20 ? 1 : -1) * (zoom || 30);
    if (scrolls && !zoom) graph.scrollTop += deltaY;
    else graph.dispatchEvent(new WheelEvent("wheel", { ...where, deltaY, ctrlKey: zoom > 0 }));
    await new Promise(requestAnimationFrame);
  }
  return (1000 * frames) / (performance.now() - start);
}"""
NOTE_KEYS = "addEventListener('keydown', (event) => (window.pressed = event.timeStamp), true)"


@dataclass(frozen=True)
class Figures:
    open_ms: float
    pan: float
    zoom: float
    total_mb: float
    added_mb: float


def frame_rate(shown: Shown, viewer: Viewer, zooms: bool) -> float:
    zoom = viewer.zoom_delta if zooms else 0
    return call(shown.page, COUNT_FRAMES, viewer.graph, zoom, viewer.scrolls, MOVING_SECONDS)


def measure(playwright: Playwright, viewer: Viewer, binary: Path, model: Path) -> Figures:
    with showing(playwright, viewer, binary, model) as shown:
        wait_until_quiet(shown.processes)
        memory = shown.memory()
        pan, zoom = frame_rate(shown, viewer, False), frame_rate(shown, viewer, True)
        return Figures(shown.open_ms, pan, zoom, memory / 1e6, (memory - shown.blank_bytes) / 1e6)


class Targets:
    def __init__(self) -> None:
        self.missed: list[str] = []

    def expect(self, met: bool, what: str) -> None:
        if not met:
            self.missed.append(what)


def compare(name: str, ours: Figures, theirs: Figures, is_large: bool, targets: Targets) -> None:
    sooner = theirs.open_ms / ours.open_ms
    pairs = (
        f"{getattr(ours, field):.0f} / {getattr(theirs, field):.{digits}f}"
        for field, digits in [("pan", 1), ("zoom", 1), ("total_mb", 0), ("added_mb", 0)]
    )
    opens = f"{ours.open_ms:.0f} / {theirs.open_ms:.0f}"
    print(f"{name:<20}{opens:>14}{sooner:>7.1f}x", *(f"{p:>12}" for p in pairs), flush=True)
    targets.expect(sooner >= (10 if is_large else 2), f"{name}: opens {sooner:.1f}x sooner")
    targets.expect(min(ours.pan, ours.zoom) >= 50, f"{name}: under 50 frames/s")
    targets.expect(not is_large or 2 * ours.total_mb <= theirs.total_mb, f"{name}: memory")


def time_key(shown: Shown, key: str) -> float:
    """From the key's own event to the end of the frame that shows the outcome."""
    page = shown.page
    page.evaluate("performance.clearMarks('graph-updated')")
    page.keyboard.press(key)
    time.sleep(0.15)  # Asking the page now would hold it up.
    shown_at = call(page, AWAIT_MARK, "graph-updated", 10)
    took = float(shown_at - page.evaluate("window.pressed"))
    wait_until_quiet(shown.processes)
    return took


def time_edits(playwright: Playwright, binary: Path, targets: Targets) -> None:
    with showing(playwright, OURS, binary, large_graph(EDITED)) as shown:
        page = shown.page
        page.evaluate(NOTE_KEYS)
        times: dict[str, list[float]] = {name: [] for name in EDITS}
        for turn in range(5):
            for name, key in EDITS.items():
                if name != "undo":
                    node = f"tanh{EDITED // 8 + turn}"
                    page.get_by_role("combobox", name="Find a node").fill(node)
                    page.keyboard.press("Enter")
                    page.wait_for_selector(f'.graph-spoken[data-text$="{node}"]', state="attached")
                    wait_until_quiet(shown.processes)
                times[name].append(time_key(shown, key))
        print(f"\nFrom a key to the frame that shows it, at {EDITED:,} nodes (median, worst of 5)")
        for name, took in times.items():
            print(f"  {name:<16}{median(took):>5.0f} ms{max(took):>5.0f} ms")
            targets.expect(median(took) <= 50, f"{name}: over 50 ms")

        wait_until_quiet(shown.processes)
        before = shown.cpu_seconds()
        time.sleep(IDLE_SECONDS)
        share = (shown.cpu_seconds() - before) / IDLE_SECONDS
        print(f"Idle, browser and server together: {100 * share:.1f}% of a core")
        targets.expect(share < 0.01, "an idle page uses the processor")


def time_huge(playwright: Playwright, binary: Path, targets: Targets) -> None:
    with showing(playwright, OURS, binary, large_graph(HUGE)) as shown:
        wait_until_quiet(shown.processes)
        memory = shown.memory() / 1e6
        near = [frame_rate(shown, OURS, zooms) for zooms in (False, True)]
        shown.page.keyboard.press("0")
        for _ in range(8):
            shown.page.keyboard.press("+")
        far = frame_rate(shown, OURS, True)
    print(
        f"{HUGE:,} nodes: open in {shown.open_ms:.0f} ms, {memory:.0f} MB; frames/s {near[0]:.0f} "
        f"panning, {near[1]:.0f} zooming, {far:.0f} zooming with all in view"
    )
    targets.expect(shown.open_ms < 3000, f"{HUGE:,} nodes: over 3 s")
    targets.expect(min(*near, far) >= 50, f"{HUGE:,} nodes: under 50 frames/s")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, epilog='Example: make bench-page ARGS="500 resnet50 edits"'
    )
    add = parser.add_argument
    add("cases", nargs="*", help="node counts, shared graphs, .onnx files, 'edits' or 'huge'")
    add("--binary", type=Path, default=os.environ.get("ONNXLAB_BINARY", ROOT / "build/onnxlab"))
    args = parser.parse_args()
    named = [case for case in args.cases if not case.isdigit() and case not in ("edits", "huge")]
    sizes = [int(case) for case in args.cases if case.isdigit()] if args.cases else SIZES
    cases = [(f"{size:,} nodes", large_graph(size), size >= LARGE) for size in sizes]
    if named or not args.cases:
        cases += [(model.name, model.path, False) for model in choose(named)]

    targets = Targets()
    print(f"{processor()}, {os.cpu_count()} cores; Netron {version('netron')}; 1440x900, one run")
    print("Each cell is onnxlab / Netron. Memory is the browser's and the server's together.")
    headings = ["pan, 1/s", "zoom, 1/s", "memory, MB", "over blank"]
    print(f"{'':<20}{'open, ms':>14}{'sooner':>8}", *(f"{h:>12}" for h in headings))
    with sync_playwright() as playwright:
        for name, model, is_large in cases:
            ours, theirs = (measure(playwright, v, args.binary, model) for v in (OURS, NETRON))
            compare(name, ours, theirs, is_large, targets)
        if not args.cases or "edits" in args.cases:
            time_edits(playwright, args.binary, targets)
        if not args.cases or "huge" in args.cases:
            time_huge(playwright, args.binary, targets)
    print("\nMissed: " + "; ".join(targets.missed) if targets.missed else "\nEvery target is met.")
    sys.exit(1 if targets.missed else 0)


if __name__ == "__main__":
    main()
