"""Times the WebAssembly engine beside onnxruntime-web's, with the toolkit page in one Chromium."""

import contextlib
import gzip
import json
import sys
from dataclasses import dataclass
from math import nan
from pathlib import Path
from statistics import median
from typing import Any
from urllib.parse import urlencode

from playwright.sync_api import Browser, sync_playwright

from latency import Bench
from models import Model, choose
from report import Target, figure
from viewers import LOCAL_ONLY, chromium, running

PEER = "onnxruntime-web"
SIDES = ("onnxlab", "wasm")
RUNS = Target("Runs in the browser", PEER, mean=1.5, each=1)
STARTS = Target("A first result in the browser", PEER, mean=2)
LARGEST_MODULE = 2_000_000
# The browser compiles a function well only once it has been busy, so the warm-up is long.
WARMUP_MS = 500


@dataclass(frozen=True)
class Toolkit:
    browser: Browser
    url: str

    def ask(self, **parameters: object) -> dict[str, Any]:
        """In a new context, so that nothing is cached or compiled already."""
        with contextlib.closing(self.browser.new_context()) as context:
            page = context.new_page()
            page.goto(f"{self.url}&{urlencode(parameters)}")
            report: dict[str, Any] = json.loads(page.inner_text("#result", timeout=900_000))
        if report["status"] != "done":
            sys.exit(report["error"])
        return report


def race(bench: Bench, toolkit: Toolkit, threads: int, counts: dict[str, int]) -> list[float]:
    """Milliseconds of a run and to a first result, each ours and then theirs."""
    found: dict[str, list[dict[str, Any]]] = {side: [] for side in SIDES}
    for turn in range(bench.rounds):
        for side in SIDES[:: -1 if turn % 2 else 1]:
            (result,) = toolkit.ask(ep=side, wasmThreads=threads, **counts)["results"]
            if result["threads"] != threads:
                sys.exit(f"{side}: {' '.join(result['notes'])}")
            found[side].append(result)
    runs = [median(result["median"] for result in found[side]) for side in SIDES]
    return runs + [median(one["load"] + one["first"] for one in found[side]) for side in SIDES]


def time_model(bench: Bench, browser: Browser, model: Model) -> None:
    report = bench.report
    command = [str(bench.ours.binary), "open", str(model.path), "--port", "0", "--no-browser"]
    with running(command) as server:
        assert server.stdout
        toolkit = Toolkit(browser, server.stdout.readline().strip().replace("/?", "/toolkit.html?"))
        trial = toolkit.ask(
            tasks="conformance,performance", ep=SIDES[0], runTimes=1, warmupTimes=0,
            wasmThreads=max(bench.threads),
        )  # fmt: skip
        report.all_match &= trial["result"]
        each = max(trial["median"], 0.1)
        counts = {
            "warmupTimes": max(2, round(WARMUP_MS / each)),
            "runTimes": max(5, round(5000 * bench.seconds / each)),
        }
        error = max(float(row.get("relativeError", nan)) for row in trial["results"][0]["outputs"])
        for threads in bench.threads:
            times = race(bench, toolkit, threads, counts) if trial["result"] else [nan] * 4
            cells = [model.name, str(threads)]
            for target, (ours, theirs) in [(RUNS, times[:2]), (STARTS, times[2:])]:
                ratio = report.note(target, threads, model.name, theirs / ours if ours else nan)
                cells += [figure(ours), figure(theirs), ratio]
            report.row(*cells, f"{error:.0e}")


def tell_sizes(bench: Bench, ours: list[Path], theirs: Path) -> None:
    bench.report.table("Module", "MB", "MB with gzip", "Under 2 MB")
    for path in [*ours, theirs]:
        data = path.read_bytes()
        verdict = "met" if len(data) < LARGEST_MODULE else "**missed**"
        if path == theirs or path.stem.endswith("-tools"):  # A run does not fetch the tools.
            verdict = "-"
        sizes = (f"{size / 1e6:.2f}" for size in (len(data), len(gzip.compress(data, 6))))
        bench.report.row(path.name, *sizes, verdict)


def time_in_browser(bench: Bench) -> None:
    report, folder = bench.report, bench.ours.binary.parent
    modules = sorted(folder.glob("site/onnxlab*.wasm"))
    if not modules:
        sys.exit(f"There is no module in {folder / 'site'}. 'make site' builds it.")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium(), args=LOCAL_ONLY)
        report.section(
            "In the browser",
            f"Milliseconds in Chromium {browser.version}, beside {PEER}'s `wasm`. A first result "
            "takes starting a worker, fetching and compiling the module, loading the model and "
            "one run.",
        )
        tell_sizes(bench, modules, folder / "runtimes/ort-wasm-simd-threaded.wasm")
        report.table(
            "Model", "Threads", "onnxlab", PEER, "Ratio", "First result", PEER, "Ratio", "Error"
        )
        with contextlib.closing(browser):
            for model in choose(bench.wanted):
                time_model(bench, browser, model)
    for threads in bench.threads:
        runs, starts = (report.mean(target, threads) for target in (RUNS, STARTS))
        report.row("Geometric mean", str(threads), "", "", runs, "", "", starts, "")
