"""The options that the `onnxlab` command carries out."""

import subprocess
import tempfile
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from onnxlab._native import Model
from onnxlab._types import Value
from onnxlab.errors import Fail
from onnxlab_command import PROGRAM


def run_tool(command: str, model: Model, feed: Mapping[str, Value], *words: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.onnx")
        model.encode().tofile(path)
        inputs = []
        for number, (name, value) in enumerate(feed.items()):
            array = np.asarray(value)
            np.save(f"{folder}/{number}.npy", array.astype(str) if array.dtype == object else array)
            inputs += ["--input", f"{name}={folder}/{number}.npy"]
        done = subprocess.run(
            [PROGRAM, command, path, *inputs, *words],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="replace",
        )
    if done.returncode:
        raise Fail(done.stderr.strip())
