"""The debugger's prompt, in a terminal."""

import fcntl
import os
import pty
import re
import select
import struct
import subprocess
import termios
import time

import pytest

from debugging import arguments, counter
from harness import BINARY

PROMPT = "(onnxlab) "
UP, LEFT, CONTROL_A, CONTROL_C, CONTROL_D = "\x1b[A", "\x1b[D", "\x01", "\x03", "\x04"


class Terminal:
    def __init__(self, folder, *options):
        self.port, inner = pty.openpty()
        fcntl.ioctl(inner, termios.TIOCSWINSZ, struct.pack("4H", 40, 200, 0, 0))
        self.process = subprocess.Popen(
            [BINARY, *arguments(folder, *counter(10**12)), *options],
            **dict.fromkeys(["stdin", "stdout", "stderr"], inner),
            env={**os.environ, "HOME": str(folder), "TERM": "xterm", "NO_COLOR": ""},
            cwd=folder,
            start_new_session=True,
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
        )
        os.close(inner)
        self.type("")

    def type(self, keys, until=r"\n\(onnxlab\) "):
        """Gives what appears, up to the next prompt."""
        os.write(self.port, keys.encode())
        shown, deadline = b"", time.monotonic() + 60
        while not re.search(until.encode(), shown):
            assert select.select([self.port], [], [], deadline - time.monotonic())[0], shown
            shown += os.read(self.port, 4096)
        # The prompt comes a moment before the terminal is ready for single keys.
        while shown.endswith(PROMPT.encode()) and termios.tcgetattr(self.port)[3] & termios.ICANON:
            time.sleep(0.01)
        return shown.decode()

    def interrupt(self):
        """Presses Ctrl-C until a prompt comes: one press may come before the run has started."""
        shown = ""
        for _ in range(200):
            time.sleep(0.3)
            shown += self.type(CONTROL_C, r"\^C")
            if "Interrupted" in shown:
                break
        return shown + self.type("echo over\n", r"\nover\s+\(onnxlab\) ")

    def leave(self, keys):
        os.write(self.port, keys.encode())
        return self.process.wait(60)


@pytest.fixture
def terminal(tmp_path):
    opened = []
    yield lambda *options: opened.append(Terminal(tmp_path, *options)) or opened[-1]
    for each in opened:
        each.process.kill()
        each.process.wait()
        os.close(each.port)


def test_editing_completion_and_history(terminal):
    t = terminal()
    assert "at node 'double'" in t.type("tbr\tdou\t\n")
    assert "In iteration 0" in t.type("r\n")
    assert "total  twice" in t.type("p t\t", "twice(?s:.*)p t")
    assert "twice[1] = 4" in t.type(f"w\t[]{LEFT}1\n")
    assert "twice[1] = 4" in t.type(f"{UP}\n")
    assert "$iteration = 0" in t.type(f"$iteration{CONTROL_A}p \n")
    t.type("s\n")
    assert "add = Add" in t.type("\n")
    assert "\x1b[48;5;226m" in t.type("heatmap next\n")
    t.type("half a line", "line")
    assert "^C" in t.type(CONTROL_C)
    assert "no value 'nope'" in t.type("p nope\n")
    assert t.leave(CONTROL_D) == 0
    assert "no value 'nope'" in terminal().type(f"{UP}\n")


@pytest.mark.parametrize("backend", ["native", "ort"])
def test_control_c_pauses_a_long_loop(terminal, backend):
    t = terminal("--backend", backend)
    t.type("until double\n")
    stopped = 0
    while not stopped:  # The loop may be stopped before its first iteration has ended.
        t.type("continue\n", "continue\r*\n")
        stopped = int(re.search(r"Interrupted(?s:.*?)iteration (\d+)", t.interrupt())[1])
    t.type("until double\n")
    now = int(re.search(r"= (\d+)", t.type("p $iteration\n"))[1])
    assert now - stopped in (0, 1)
    assert f"= {now * (now + 1) // 2 + 2} " in t.type("p round(next[1])\n")
    assert f"iteration {now - 1} " in t.type("back 3\n")


def test_unsaved_edits_are_not_dropped_at_once(terminal):
    t = terminal()
    t.type("rename y z\n")
    assert "not saved" in t.type("quit\n")
    assert t.leave("quit\n") == 0
