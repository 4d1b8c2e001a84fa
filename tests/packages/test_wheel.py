"""The wheel and `pip install git+file://...`, each in a new virtual environment, used from outside
the checkout. The second builds what is committed."""

import os
import shutil
import signal
import subprocess
import sys
import urllib.request
from pathlib import Path

import numpy as np
import pytest

from harness import EXAMPLE, ROOT, assert_close, run_ort

ENVIRONMENT = {key: value for key, value in os.environ.items() if key != "PYTHONPATH"}
# What a manylinux wheel may expect of every system.
SYSTEM_LIBRARIES = (
    "linux-vdso ld-linux libc. libm. libdl. librt. libpthread. libz. libgcc_s.".split()
)


def call(*words, folder, status=0, **variables):
    done = subprocess.run(
        words, cwd=folder, env=ENVIRONMENT | variables, capture_output=True, text=True
    )
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout + done.stderr


def new_environment(folder):
    call(sys.executable, "-m", "venv", "venv", folder=folder)
    shutil.copytree(EXAMPLE, folder, dirs_exist_ok=True)
    return folder


def install(source, folder, **options):
    return call("venv/bin/pip", "install", "--no-cache-dir", source, folder=folder, **options)


@pytest.fixture(scope="module")
def from_wheel(tmp_path_factory):
    folder = new_environment(tmp_path_factory.mktemp("wheel"))
    (wheel,) = (ROOT / "build/packages").glob("onnxlab-*-cp311-abi3-*.whl")
    install(wheel, folder)
    return folder


@pytest.fixture(scope="module")
def from_git(tmp_path_factory):
    folder = new_environment(tmp_path_factory.mktemp("git"))
    install(f"git+{ROOT.as_uri()}", folder)
    return folder


@pytest.fixture(params=["from_wheel", "from_git"])
def folder(request):
    return request.getfixturevalue(request.param)


def test_it_runs_a_model(folder):
    want = run_ort(EXAMPLE / "model.onnx", {"image": np.load(EXAMPLE / "image.npy")})
    words = "venv/bin/onnxlab run model.onnx --input image=image.npy -o command.npz".split()
    call(*words, folder=folder)
    script = """
import numpy, onnxlab
(found,) = onnxlab.InferenceSession("model.onnx").run(None, {"image": numpy.load("image.npy")})
numpy.savez("python.npz", probabilities=found)
"""
    call("venv/bin/python", "-c", script, folder=folder)
    for name in ["command.npz", "python.npz"]:
        assert_close(dict(np.load(folder / name)), want)


@pytest.mark.parametrize(
    "command",
    [
        ["venv/bin/onnxlab", "open", "model.onnx", "--port", "0", "--no-browser"],
        ["venv/bin/python", "-c", "import onnxlab; onnxlab.open('model.onnx', browser=False)"],
    ],
    ids=["command", "python"],
)
def test_it_opens_the_workbench(folder, command):
    environment = ENVIRONMENT | {"XDG_STATE_HOME": str(folder / "state")}
    fetch = urllib.request.build_opener(urllib.request.ProxyHandler({})).open
    with subprocess.Popen(command, cwd=folder, env=environment, stdout=subprocess.PIPE) as process:
        try:
            url = process.stdout.readline().decode().strip()
            assert b"<script" in fetch(url).read()
            address, token = url.split("?token=")
            proof = {"Authorization": f"Bearer {token}"}
            answer = fetch(urllib.request.Request(f"{address}command", b"run\n", proof)).read()
            assert b'"hasResults":true' in answer
        finally:
            process.send_signal(signal.SIGTERM)


@pytest.mark.skipif(sys.platform != "linux", reason="it asks ldd")
def test_the_wheel_brings_its_libraries(from_wheel):
    (package,) = from_wheel.glob("venv/lib/*/site-packages/onnxlab")
    lines = call("ldd", "bin/onnxlab", folder=package) + call(
        "ldd", "./_native.abi3.so", folder=package
    )
    others = [line for line in lines.splitlines() if "/onnxlab.libs/" not in line]
    assert "libmicrohttpd" in lines
    for line in others:
        assert Path(line.split()[0]).name.startswith(tuple(SYSTEM_LIBRARIES)), line


def test_pip_says_what_to_install(tmp_path):
    hidden = {"PKG_CONFIG_LIBDIR": str(tmp_path), "PKG_CONFIG_PATH": ""}
    said = install(f"git+{ROOT.as_uri()}", new_environment(tmp_path), status=1, **hidden)
    assert "what this machine lacks" in said
    assert "install libzip" in said
