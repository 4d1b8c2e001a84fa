"""What must work with any package of onnxlab."""

import json
import re
import shutil
import signal
import subprocess

import numpy as np

from harness import EXAMPLE, run_ort
from test_server import Server


def output_of(*words, **options):
    result = subprocess.run(
        list(map(str, words)), capture_output=True, text=True, timeout=600, **options
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def check_program(program, folder):
    """It runs a model and serves the workbench, from `folder`."""
    for name in "model.onnx", "image.npy":
        shutil.copy(EXAMPLE / name, folder)
    output_of(program, "run", "model.onnx", "-i", "image.npy", "-o", "got.npy", cwd=folder)
    (want,) = run_ort(folder / "model.onnx", {"image": np.load(folder / "image.npy")}).values()
    np.testing.assert_allclose(np.load(folder / "got.npy"), want, atol=1e-5)

    words = [program, "open", "model.onnx", "--port", "0", "--no-browser"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(words, cwd=folder, text=True, **pipes) as process:
        try:
            server = Server(process)
            status, _, page = server.request(f"/?{server.url.query}")
            scripts = re.findall(r'<script[^>]* src="\.?/?([^"]+)"', page.decode())
            assert status == 200 and scripts
            for script in scripts:
                status, _, code = server.request(f"/{script}", headers=server.proof)
                assert status == 200 and code
            assert "error" not in server.ask("run")
            assert "Softmax" in json.dumps(server.ask("list"))
            process.send_signal(signal.SIGINT)
            assert process.wait(timeout=30) == 0
        finally:
            process.kill()
