"""Whatever runs a model can be stopped in an endless Loop."""

import functools
import os
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

import numpy as np
import pytest

from graph_text import parsed
from harness import BINARY, saved
from test_server import serving, wait_until

GRAPH = """g (float[1, 2] x) => (float[1, 2] y) <bool go = {1}, float[2, 2] w = {1, 2, 3, 4}> {
    moved = Identity(x)
    product = MatMul(moved, w)
    y = Loop("", go, product) <body = b (int64 i, bool on, float[1, 2] a) => %s>
}"""
BODIES = {
    "no step": "(bool on, float[1, 2] a) {}",
    # It is not known ahead that this never ends, so it can be compiled.
    "by its data": """(bool more, float[1, 2] b) <float floor = {-1}> {
        b = Abs(a) sum = ReduceSum<keepdims = 0>(b) more = Greater(sum, floor) }""",
}


def endless(folder, body):
    np.save(folder / "x.npy", np.ones((1, 2), np.float32))
    return saved(parsed(GRAPH % BODIES[body]), folder)


def is_in_the_loop(process):
    """Most likely. A signal that comes earlier only makes the test easier."""
    ticks = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()[11]
    return int(ticks) > os.sysconf("SC_CLK_TCK") / 10


# The commands that handle Ctrl-C themselves. It simply ends the others.
@pytest.mark.slow
@pytest.mark.skipif(not Path("/proc/self/stat").exists(), reason="needs /proc")
@pytest.mark.parametrize("command", ["compare", "debug --batch -ex run"])
@pytest.mark.parametrize("body", BODIES)
def test_in_a_terminal(tmp_path, body, command):
    words = [BINARY, *command.split(), endless(tmp_path, body), "-i", tmp_path / "x.npy"]
    heeds = functools.partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen(words, stdin=subprocess.DEVNULL, preexec_fn=heeds) as process:
        try:
            wait_until(lambda: is_in_the_loop(process))
            process.send_signal(signal.SIGINT)
            if "debug" in command:  # It forgets a press that comes before its run.
                wait_until(lambda: process.send_signal(signal.SIGINT) or process.poll() is not None)
            assert process.wait(timeout=60) in (2, -signal.SIGINT)
        finally:
            process.kill()


WORK = ["run", "profile", "compare", "reduce", "optimize", "quantize --calibrate x.npy"]


@pytest.mark.slow
@pytest.mark.parametrize("body", BODIES)
def test_in_the_workbench(tmp_path, monkeypatch, body):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    monkeypatch.chdir(tmp_path)
    with ThreadPoolExecutor() as pool, serving(endless(tmp_path, body)) as server:
        for line in WORK + ["compile -o bundle"] * (body == "by its data"):
            work = pool.submit(server.ask, line)
            while not wait([work], timeout=0.15).done:
                server.ask("cancel")
            reply = work.result()
            said = reply.get("error") or " ".join(reply["said"])
            assert any(word in said for word in ("stopped", "cancelled", "Interrupted")), line
            assert not server.ask("desk")["unsaved"], line
    assert not (tmp_path / "bundle").exists()
