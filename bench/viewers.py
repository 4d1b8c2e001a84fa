"""onnxlab's page and Netron's, each in a fresh Chromium that can reach only this machine."""

import contextlib
import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import psutil
from playwright.sync_api import Page, Playwright

LOCAL_ONLY = ["--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]

# Netron has no mark of its own, so it gets one when its nodes are on the page.
MARK_NETRON = """
document.cookie = "consent=1";
new MutationObserver((_, observer) => {
  if (!document.body?.classList.contains("default") || !document.querySelector("#origin .node"))
    return;
  observer.disconnect();
  requestAnimationFrame(() => setTimeout(() => performance.mark("graph-drawn")));
}).observe(document, { subtree: true, attributes: true, attributeFilter: ["class"] });
"""
AWAIT_MARK = """([name, seconds]) => new Promise((resolve, reject) => {
  setTimeout(() => reject(new Error(`no ${name} mark came`)), 1000 * seconds);
  new PerformanceObserver((list) => {
    for (const mark of list.getEntriesByName(name)) resolve(mark.startTime);
  }).observe({ type: "mark", buffered: true });
})"""


@dataclass(frozen=True)
class Viewer:
    name: str
    graph: str  # The selector of the element that takes the wheel.
    zoom_delta: float  # The turn of Ctrl+wheel that zooms by a tenth.
    scrolls: bool  # It pans by the browser's own scrolling, which a scripted wheel does not cause.


OURS = Viewer("onnxlab", '[data-testid="graph"]', 10, scrolls=False)
NETRON = Viewer("Netron", "#target", 7.2, scrolls=True)


@dataclass(frozen=True)
class Shown:
    page: Page
    processes: list[psutil.Process]  # The browser's and the server's.
    open_ms: float
    blank_bytes: int  # The browser's, before it had the page.

    def memory(self) -> int:
        return memory_of(self.processes)

    def cpu_seconds(self) -> float:
        return float(sum(sum(process.cpu_times()[:2]) for process in self.processes))


def call(page: Page, function: str, *arguments: object) -> float:
    """Netron takes `eval` away, which Playwright's own `evaluate` needs."""
    request = {"expression": f"({function})({json.dumps(arguments)})", "awaitPromise": True}
    session = page.context.new_cdp_session(page)
    result = session.send("Runtime.evaluate", request)["result"]
    session.detach()
    if result["type"] != "number":
        sys.exit(f"{page.url.split('?')[0]}: {result.get('description')}")
    return float(result["value"])


def memory_of(processes: list[psutil.Process]) -> int:
    """Shared pages count once on Linux. Elsewhere the resident sizes are added up."""
    total = 0
    for process in processes:
        with contextlib.suppress(psutil.NoSuchProcess):
            linux = sys.platform == "linux"
            total += process.memory_full_info().pss if linux else process.memory_info().rss
    return total


def chromium() -> str:
    mac = [f"/Applications/{n}.app/Contents/MacOS/{n}" for n in ("Chromium", "Google Chrome")]
    for name in ["chromium", "chromium-browser", "google-chrome", *mac]:
        if found := shutil.which(name):
            return found
    sys.exit("Chromium is not installed")


@contextlib.contextmanager
def running(command: list[str]) -> Iterator[subprocess.Popen[str]]:
    with (
        tempfile.TemporaryDirectory() as state,
        subprocess.Popen(
            command,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            text=True,
            env=os.environ | {"XDG_STATE_HOME": state},
        ) as process,
    ):
        try:
            yield process
        finally:
            process.kill()


@contextlib.contextmanager
def serving(viewer: Viewer, binary: Path, model: Path) -> Iterator[tuple[int, str, float]]:
    """The process, the address, and the milliseconds of starting that count.

    onnxlab reads the model as it starts, so that counts. Netron's Python only serves files.
    """
    if viewer is OURS:
        started = time.perf_counter()
        with running([str(binary), "open", str(model), "--port", "0", "--no-browser"]) as server:
            assert server.stdout
            url = server.stdout.readline().strip()
            yield server.pid, url, 1000 * (time.perf_counter() - started)
        return
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    script = (
        "import netron, sys; address = ('127.0.0.1', int(sys.argv[2]));"
        "netron.start(sys.argv[1], address, browse=False);"
        "print('ready', flush=True); netron.wait()"
    )
    with running([sys.executable, "-c", script, str(model), str(port)]) as server:
        assert server.stdout
        next(line for line in server.stdout if line == "ready\n")
        yield server.pid, f"http://127.0.0.1:{port}/", 0.0


@contextlib.contextmanager
def showing(playwright: Playwright, viewer: Viewer, binary: Path, model: Path) -> Iterator[Shown]:
    browser = playwright.chromium.launch(executable_path=chromium(), args=LOCAL_ONLY)
    with contextlib.closing(browser):
        page = browser.new_page(viewport={"width": 1440, "height": 900})
        session = browser.new_browser_cdp_session()

        def own() -> list[psutil.Process]:
            found = session.send("SystemInfo.getProcessInfo")["processInfo"]
            return [psutil.Process(p["id"]) for p in found if psutil.pid_exists(p["id"])]

        # A browser that has just started is busy with itself, and has loaded no font.
        page.set_content("<p>Ready</p>")
        wait_until_quiet(own())
        blank = memory_of(own())
        if viewer is NETRON:
            page.add_init_script(MARK_NETRON)
        with serving(viewer, binary, model) as (server, url, start_ms):
            page.goto(url, wait_until="commit")
            drawn = call(page, AWAIT_MARK, "graph-drawn", 180)
            yield Shown(page, [*own(), psutil.Process(server)], start_ms + drawn, blank)


def wait_until_quiet(processes: list[psutil.Process]) -> None:
    before = -1.0
    for _ in range(20):
        used = sum(sum(p.cpu_times()[:2]) for p in processes if p.is_running())
        if used - before < 0.015:
            return
        before = used
        time.sleep(0.1)
