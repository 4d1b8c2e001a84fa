"""The wheel and `pip install git+file://...`, each in a new virtual environment, used from outside
the checkout. The second builds what is committed."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from trying import check_program, output_of

from harness import EXAMPLE, ROOT, assert_close, run_ort

CHECKOUT = f"git+{ROOT.as_uri()}"
# What a manylinux wheel may expect of every system.
EVERYWHERE = tuple(
    "linux-vdso ld-linux libc. libm. libdl. librt. libpthread. libz. libgcc_s.".split()
)


def installed(source, folder):
    output_of(sys.executable, "-m", "venv", folder / "venv")
    subprocess.run([folder / "venv/bin/pip", "install", "--no-cache-dir", source], check=True)
    return shutil.copytree(EXAMPLE, folder, dirs_exist_ok=True)


@pytest.fixture(scope="module")
def from_wheel(tmp_path_factory):
    (wheel,) = (ROOT / "build").glob("onnxlab-*-cp311-abi3-*.whl")
    return installed(wheel, tmp_path_factory.mktemp("wheel"))


@pytest.fixture(scope="module")
def from_git(tmp_path_factory):
    return installed(CHECKOUT, tmp_path_factory.mktemp("git"))


@pytest.fixture(params=["from_wheel", "from_git"])
def folder(request):
    return request.getfixturevalue(request.param)


def test_the_command_runs_a_model_and_opens_the_workbench(folder):
    check_program(folder / "venv/bin/onnxlab", folder)


def test_python_does_too(folder):
    script = """
import numpy, onnxlab, urllib.request
(found,) = onnxlab.InferenceSession("model.onnx").run(None, {"image": numpy.load("image.npy")})
numpy.savez("found.npz", probabilities=found)
with onnxlab.open("model.onnx", port=0, browser=False) as workbench:
    print(urllib.request.build_opener(urllib.request.ProxyHandler({})).open(workbench.url).read())
"""
    assert "<script" in output_of("venv/bin/python", "-I", "-c", script, cwd=folder)
    want = run_ort(EXAMPLE / "model.onnx", {"image": np.load(EXAMPLE / "image.npy")})
    assert_close(dict(np.load(folder / "found.npz")), want)


@pytest.mark.skipif(sys.platform != "linux", reason="it asks ldd")
def test_the_wheel_brings_its_libraries(from_wheel):
    (package,) = from_wheel.glob("venv/lib/*/site-packages/onnxlab")
    assert list(package.glob("bin/runtimes/*.wasm"))
    for file in ["bin/onnxlab", "_native.abi3.so"]:
        lines = output_of("ldd", package / file).splitlines()
        others = [line.split()[0] for line in lines if "/onnxlab.libs/" not in line]
        assert len(others) < len(lines)
        assert [path for path in others if not Path(path).name.startswith(EVERYWHERE)] == []


def test_pip_says_what_to_install(tmp_path):
    output_of(sys.executable, "-m", "venv", tmp_path)
    hidden = os.environ | {"PKG_CONFIG_LIBDIR": str(tmp_path), "PKG_CONFIG_PATH": ""}
    words = [tmp_path / "bin/pip", "install", "--no-cache-dir", CHECKOUT]
    done = subprocess.run(words, env=hidden, capture_output=True, text=True)
    assert done.returncode
    assert "what this machine lacks" in done.stderr
    assert "install libzip" in done.stderr
