"""Times each action of the workbench, in Chromium, on inputs of three sizes."""

import argparse
import os
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper
from playwright.sync_api import Playwright, sync_playwright

from machine import processor
from models import ROOT, large_graph
from viewers import OURS, Shown, showing

NODES = (50, 10_000, 100_000)
CHANNELS = (2, 40, 400)  # Of 256 by 256 values each.
GROWTH = 20  # Ten times the size may take this many times as long...
NOTICEABLE_MS = 300  # ...or this long.

# Notes when the page last had a reply or painted. The request that waits for news never ends.
WATCH = """() => {
  const state = (window.watched = { waiting: 0, last: 0 });
  const note = () => (state.last = performance.now());
  const ask = window.fetch;
  window.fetch = async (url, options) => {
    if (/^@\\S+ await /.test(options.body)) return ask(url, options);
    state.waiting++;
    const response = await ask(url, options);
    const bytes = await response.arrayBuffer();
    state.waiting--;
    note();
    return { ok: response.ok, arrayBuffer: async () => bytes, text: async () => "refused" };
  };
  const fill = CanvasRenderingContext2D.prototype.fillRect;
  CanvasRenderingContext2D.prototype.fillRect = function (...sides) {
    if (sides[2] === this.canvas.width) queueMicrotask(note);
    fill.apply(this, sides);
  };
  const begin = ({ timeStamp }) => {
    state.first ||= timeStamp;
    requestAnimationFrame(note);
  };
  for (const name of ["keydown", "click", "wheel"]) addEventListener(name, begin, true);
}"""
SETTLE = """async (rest) => {
  const state = window.watched;
  do await new Promise((resolve) => setTimeout(resolve, rest));
  while (state.waiting || document.querySelector("[data-updating]") ||
    performance.now() - state.last < rest);
  const took = Math.max(0, state.last - state.first);
  state.first = 0;
  return [took, document.querySelector("[role=alert]")?.textContent ?? ""];
}"""


@dataclass(frozen=True)
class Cost:
    wall: float
    page: float
    server: float


class Hands:
    """Works the page. Each step ends when the page has come to rest."""

    def __init__(self, shown: Shown) -> None:
        self.page = shown.page
        self.server = shown.processes[-1]
        self.session = self.page.context.new_cdp_session(self.page)
        self.session.send("Performance.enable", {"timeDomain": "threadTicks"})
        self.page.evaluate(WATCH)
        self.costs = {"open": Cost(shown.open_ms, np.nan, self.used()[1])}

    def used(self) -> tuple[float, float]:
        metrics = self.session.send("Performance.getMetrics")["metrics"]
        page = next(one["value"] for one in metrics if one["name"] == "TaskDuration")
        return 1000 * page, 1000 * sum(self.server.cpu_times()[:2])

    def do(self, name: str, gesture: Callable[[], object], rest_ms: int = 120) -> None:
        """Without a name it is not timed."""
        before = self.used()
        gesture()
        wall, problem = self.page.evaluate(SETTLE, rest_ms)
        if problem:
            sys.exit(f"{name or 'Preparing'}: {problem}")
        after = self.used()
        if name:
            self.costs[name] = Cost(wall, after[0] - before[0], after[1] - before[1])

    def press(self, name: str, key: str, rest_ms: int = 120) -> None:
        self.do(name, lambda: self.page.keyboard.press(key), rest_ms)

    def click(self, name: str, selector: str, rest_ms: int = 120) -> None:
        box = self.page.locator(selector).first
        box.scroll_into_view_if_needed()
        place = box.bounding_box()
        assert place
        self.do(name, lambda: self.page.mouse.click(place["x"] + 8, place["y"] + 8), rest_ms)

    def button(self, name: str, label: str, rest_ms: int = 120) -> None:
        self.click(name, f"button:not([role=tab]):text-is('{label}'):visible", rest_ms)

    def command(self, name: str, label: str, rest_ms: int = 120) -> None:
        self.page.keyboard.press("Control+k")
        self.do("", lambda: self.page.keyboard.insert_text(label), 20)
        self.press(name, "Enter", rest_ms)

    def fill(self, name: str, label: str, text: str) -> None:
        self.do("", lambda: self.page.get_by_label(label, exact=True).last.fill(text), 20)
        self.press(name, "Enter")
        self.page.focus("[data-testid=graph]")

    def find(self, name: str, text: str) -> None:
        self.page.keyboard.press("Control+f")
        self.do("", lambda: self.page.keyboard.insert_text(text))
        self.press(name, "Enter")

    def wheel(self, name: str, turn: int) -> None:
        self.page.mouse.move(600, 300)
        self.do(name, lambda: self.page.mouse.wheel(0, turn))

    def undo(self, name: str = "") -> None:
        self.page.focus("[data-testid=graph]")
        self.press(name, "Control+z")

    def submit(self, name: str) -> None:
        self.click(name, "dialog footer .primary")
        if self.page.locator("dialog").count():
            self.press("", "Escape")


def look_around(hands: Hands, count: int) -> None:
    hands.wheel("pan", 300)
    hands.press("zoom", "-")
    hands.press("show the whole graph", "0")
    hands.wheel("pan, with all in view", 30)
    hands.page.keyboard.press("Control+f")
    hands.do("", lambda: hands.page.keyboard.insert_text("tan"))
    hands.press("search", "h")
    hands.press("", "Escape")
    hands.find("go to a match", f"tanh{count // 8}")
    hands.press("select a neighbour", "ArrowUp")
    hands.press("trace", "p")
    hands.press("", "Escape")
    hands.press("fold all", "Shift+F")
    hands.press("unfold all", "Shift+U")
    hands.command("problems", "Problems")


def edit_one(hands: Hands, count: int) -> None:
    hands.find("", f"tanh{count // 8}")
    hands.press("move a node", "Alt+ArrowRight")
    hands.press("duplicate a node", "Control+d")
    hands.undo()
    hands.find("", f"tanh{count // 8}")
    hands.fill("rename a node", "Name", "renamed")
    hands.press("", "a")
    hands.do("", lambda: hands.page.keyboard.insert_text("LeakyRelu"))
    hands.press("insert a node", "Enter")
    hands.fill("set an attribute", "alpha", "0.5")
    hands.press("", "r")
    hands.press("disconnect a wire", "Delete")
    hands.undo()
    hands.find("", "renamed")
    hands.press("delete a node", "Delete")
    hands.undo("undo")
    hands.press("redo", "Control+y")
    hands.press("tidy", "t")
    hands.command("show the changes", "Show the changes since")
    hands.click("", "[aria-label='Close the diff']")
    hands.command("history", "History")


def edit_all(hands: Hands, count: int) -> None:
    hands.page.focus("[data-testid=graph]")
    hands.press("select all", "Control+a")
    hands.press("move all", "Alt+ArrowRight")
    hands.press("copy all", "Control+c")
    hands.press("", "Control+g")
    hands.submit("group all")
    hands.undo()
    hands.press("", "Control+a")
    hands.press("delete all", "Delete")
    hands.press("paste all", "Control+v")
    hands.undo("undo that")
    hands.undo()
    hands.undo()
    hands.press("", "Escape")
    for name, label in [("float16", "Convert to float16"), ("optimize", "Optimize")]:
        hands.command("", label)
        hands.submit(name)
        hands.undo()
    hands.command("", "Change the batch")
    hands.do("", lambda: hands.page.keyboard.insert_text("1"))
    hands.submit("change the batch")
    hands.find("", f"tanh{count // 8 + 1}")
    hands.command("", "Extract a part")
    hands.submit("extract a half")
    hands.undo()


def run_and_measure(hands: Hands, _: int) -> None:
    later = 450  # A large graph gets its sizes a while after a run.
    hands.press("run", "Control+Enter", later)
    hands.press("", "F7", later)
    hands.press("step", "F7", later)
    hands.press("continue", "F9", later)
    hands.command("", "Profile")
    hands.button("profile", "Profile")
    hands.button("sort its table", "Node")
    hands.command("", "Compare")
    hands.button("compare", "Compare")
    hands.command("", "Quantize")
    hands.button("", "Measure")
    hands.do("", lambda: hands.page.keyboard.insert_text("samples"))
    hands.press("measure the damage", "Enter")
    hands.button("quantize", "Apply")
    hands.undo()


def write(hands: Hands, _: int) -> None:
    hands.command("export as SVG", "Export as SVG")
    hands.command("export as PNG", "Export as PNG")
    hands.command("size the C", "Export as C")
    hands.submit("export as C")
    hands.press("save", "Control+s")


def view_values(hands: Hands) -> None:
    hands.press("run", "Control+Enter")
    hands.find("show a value", "name:between")
    hands.button("heat map", "Heat map")
    hands.click("", "[aria-label='Table of values']")
    hands.press("scroll the table", "End")
    hands.click("show it larger", "[aria-label='Show it larger']")
    hands.press("", "Escape")
    hands.button("export as NumPy", "NumPy")
    hands.fill("slice", "Slice", "0, :, 1:")
    hands.button("", "Overwrite…")
    hands.do("", lambda: hands.page.keyboard.insert_text("1"))
    hands.click("overwrite", "dialog footer .primary", 200)


def values_model(channels: int) -> onnx.ModelProto:
    x, y = (
        helper.make_tensor_value_info(name, TensorProto.FLOAT, [1, channels, 256, 256])
        for name in "xy"
    )
    nodes = [helper.make_node("Neg", ["x"], ["between"]), helper.make_node("Abs", ["between"], "y")]
    graph = helper.make_graph(nodes, "values", [x], [y])
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)


PARTS = {
    "look": look_around,
    "edit": edit_one,
    "all": edit_all,
    "run": run_and_measure,
    "write": write,
}


def on_graphs(playwright: Playwright, args: argparse.Namespace) -> Iterator[dict[str, Cost]]:
    for count in args.nodes:
        with tempfile.TemporaryDirectory() as folder:
            model = Path(shutil.copy(large_graph(count), folder))
            (model.parent / "samples").mkdir()
            for index, sample in enumerate(np.random.default_rng(0).random((2, 1, 16), np.float32)):
                np.save(model.parent / f"samples/{index}.npy", sample)
            with showing(playwright, OURS, args.binary, model) as shown:
                hands = Hands(shown)
                for part in (part for name, part in PARTS.items() if name in args.only):
                    part(hands, count)
                yield hands.costs


def on_values(playwright: Playwright, args: argparse.Namespace) -> Iterator[dict[str, Cost]]:
    for channels in CHANNELS:
        with tempfile.TemporaryDirectory() as folder:
            onnx.save(values_model(channels), model := Path(folder) / "values.onnx")
            with showing(playwright, OURS, args.binary, model) as shown:
                view_values(hands := Hands(shown))
                yield hands.costs


def tabulate(titles: list[str], columns: list[dict[str, Cost]]) -> list[str]:
    """Gives the actions that grow too fast between the last two columns."""
    print(f"\n{'':<24}", *(f"{title:>22}" for title in titles))
    for name in columns[0]:
        cells = (column[name] for column in columns)
        texts = (f"{c.wall:>8.0f}{c.page:>7.0f}{c.server:>7.0f}" for c in cells)
        print(f"{name:<24}", *(text.replace("nan", "  -") for text in texts))
    return [
        name
        for large, larger in zip(columns[-2:-1], columns[-1:], strict=False)
        for name, cost in larger.items()
        if cost.page + cost.server
        > max(NOTICEABLE_MS, GROWTH * (large[name].page + large[name].server + 10))
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--only", nargs="+", choices=[*PARTS, "values"], default=[*PARTS, "values"])
    add("--nodes", nargs="+", type=int, default=NODES, help="the sizes of the graphs")
    add("--binary", type=Path, default=os.environ.get("ONNXLAB_BINARY", ROOT / "build/onnxlab"))
    args = parser.parse_args()
    print(f"{processor()}, {os.cpu_count()} cores; 1440x900, one run. Each cell has three times in")
    print("ms: until the page rests, and the processor's on the page's thread and in the server.")
    steep = []
    with sync_playwright() as playwright:
        if set(args.only) & set(PARTS):
            titles = [f"{count:,} nodes" for count in args.nodes]
            steep += tabulate(titles, list(on_graphs(playwright, args)))
        if "values" in args.only:
            titles = [f"{channels << 16:,} values" for channels in CHANNELS]
            steep += tabulate(titles, list(on_values(playwright, args)))
    print(f"\nGrows faster than its input: {', '.join(steep) or 'nothing'}")
    sys.exit(1 if steep else 0)


if __name__ == "__main__":
    main()
