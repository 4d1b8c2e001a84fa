"""Starts the workbench. It is a process of its own, so nothing in it can take Python down."""

import atexit
import contextlib
import html
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Self

from onnxlab._source import ModelSource, path_or_bytes
from onnxlab.errors import Fail
from onnxlab_command import PROGRAM

# Runs a command until its standard input closes, which happens however Python ends.
_TETHER = 'exec 3<&0; (read -r _ <&3; kill 0) >/dev/null 2>&1 & exec "$@" </dev/null 3<&-'


def _stamps(folder: Path) -> dict[Path, int]:
    return {file: file.stat().st_mtime_ns for file in folder.iterdir()}


class Workbench:
    """A running workbench. `url` is its address, and `path` the file that its Save writes."""

    def __init__(self, model: ModelSource | None, port: int | None, browser: bool) -> None:
        source = None if model is None else path_or_bytes(model)
        self._scratch: tuple[Path, dict[Path, int]] | None = None
        if isinstance(source, bytes):
            folder = Path(tempfile.mkdtemp(prefix="onnxlab-"))
            (folder / "model.onnx").write_bytes(source)
            self._scratch = folder, _stamps(folder)
            source = str(folder / "model.onnx")
        self.path = None if source is None else Path(source).absolute()
        words = [PROGRAM, "open", *([str(self.path)] if self.path else [])]
        words += ["--folder", os.getcwd()] if self._scratch else []
        words += [] if port is None else ["--port", str(port)]
        words += [] if browser else ["--no-browser"]
        self._messages = tempfile.TemporaryFile("w+", errors="replace")  # noqa: SIM115
        self._process = subprocess.Popen(
            ["/bin/sh", "-c", _TETHER, "sh", *words],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._messages,
            text=True,
            start_new_session=True,  # Interrupting a notebook's cell must not end it.
        )
        self._owner = os.getpid()
        assert self._process.stdout
        self.url: str = self._process.stdout.readline().strip()
        if not self.url:
            raise Fail(self._end().strip())
        atexit.register(self._at_exit)

    def _end(self) -> str:
        """Gives all that the program has said."""
        self._process.communicate()
        with self._messages as messages:
            messages.seek(0)
            said = messages.read()
        if self._scratch:
            folder, stamps = self._scratch
            if folder.exists() and (_stamps(folder) != stamps or "unsaved edits" in said):
                print(f"onnxlab: the edited model stays in {folder}", file=sys.stderr)
            else:
                shutil.rmtree(folder, ignore_errors=True)
        return said

    def close(self) -> None:
        """Ends the workbench. The start page of the next one brings back unsaved edits."""
        atexit.unregister(self._at_exit)
        if not self._messages.closed:
            self._end()

    def wait(self) -> None:
        """Waits for Ctrl-C, and then closes."""
        with self, contextlib.suppress(KeyboardInterrupt):
            print("The workbench is running. Press Ctrl-C to end it.", file=sys.stderr)
            self._process.wait()

    def _at_exit(self) -> None:
        if os.getpid() != self._owner:
            return
        if hasattr(sys, "ps1") or hasattr(sys, "last_value"):  # A prompt, or a script that failed.
            self.close()
        else:
            self.wait()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<onnxlab workbench at {self.url}>"

    def _repr_html_(self) -> str:
        name = html.escape(self.path.name if self.path else "the start page")
        return f'<a href="{html.escape(self.url)}" target="_blank">Open {name} in onnxlab</a>'


def open(
    model: ModelSource | None = None, *, port: int | None = None, browser: bool = True
) -> Workbench:
    """Shows a path, bytes or a ModelProto in the workbench, prints its address, and returns.

    A script that has not closed the workbench waits at its end for Ctrl-C.
    """
    workbench = Workbench(model, port, browser)
    print(workbench.url, flush=True)
    return workbench
