"""What the Python package has beside InferenceSession."""

import http.client
import importlib
import io
import os
import signal
import subprocess
import sys
import time
import unittest
import urllib.request
import warnings

import numpy as np
import onnx
import pytest
from onnx import numpy_helper
from onnx.helper import make_node

from binding import ENVIRONMENT, lab, python
from harness import EXAMPLE, ROOT, assert_close, identity_model, onnxlab, run_ort
from test_backend_suite import DATA, FOLDERS, REFUSED, UNREPEATABLE

backend = importlib.import_module("onnxlab.backend")
MODEL = EXAMPLE / "model.onnx"
SCALAR_IN_LIST = "test_loop16_seq_none"


def test_the_runner_of_onnx_passes_what_onnxlab_test_passes(monkeypatch):
    with warnings.catch_warnings(action="ignore"):
        runner = importlib.import_module("onnx.backend.test").BackendTest(backend)
    monkeypatch.setattr(backend, "is_compatible", None)  # A refusal must not pass as a skip.
    expected = {folder.name for folder in FOLDERS} - set(REFUSED) - UNREPEATABLE - {SCALAR_IN_LIST}
    tests = runner.tests
    suite = unittest.TestSuite(tests(f"{name}_cpu") for name in sorted(expected))
    result = unittest.TextTestRunner(io.StringIO(), warnings="ignore").run(suite)
    assert [f"{test}: {text}" for test, text in result.errors + result.failures] == []
    assert (result.testsRun, result.skipped) == (len(expected), [])


def test_the_one_whose_own_expected_outputs_the_runner_rejects():
    folder = DATA / "node" / SCALAR_IN_LIST

    def read(kind, name):
        return kind.FromString((folder / f"test_data_set_0/{name}.pb").read_bytes())

    want = numpy_helper.to_list(read(onnx.SequenceProto, "output_0"))
    runner = importlib.import_module("onnx.backend.test").BackendTest
    with pytest.raises(TypeError, match="Unable to compare"):
        runner.assert_similar_outputs([want], [want], 1e-3, 1e-7)
    inputs = [numpy_helper.to_array(read(onnx.TensorProto, f"input_{k}")) for k in (0, 1)]
    inputs.append(numpy_helper.to_optional(read(onnx.OptionalProto, "input_2")))
    (got,) = backend.run_model(folder / "model.onnx", inputs)
    assert [item.tolist() for item in got] == [item.tolist() for item in want]


def test_the_rest_of_the_backend_interface():
    x = np.float32([[1, -2]])
    results = backend.run_node(make_node("Clip", ["x", "", "top"], ["y"]), [x, np.float32(0)])
    assert results["y"].tolist() == results[0].tolist() == [[0, -2]]
    old = backend.run_node(make_node("Clip", ["x"], ["y"], min=0.0), [x], opset_version=6)
    assert old.y.tolist() == [[1, 0]]
    model = identity_model({"x": x})
    assert backend.run_model(model, x, intra_op_num_threads=1)[0].tolist() == x.tolist()
    assert backend.is_compatible(model)
    assert not backend.is_compatible(model, "CUDA")
    model.graph.node[0].op_type = "Frobnicate"
    assert not backend.is_compatible(model)


def test_the_command():
    assert python("-m", "onnxlab", "info", MODEL).stdout == onnxlab("info", MODEL).stdout
    assert "no.onnx" in python("-m", "onnxlab", "info", "no.onnx", status=2).stderr
    assert lab.__version__ in onnxlab("--version").stdout


def ask(url, line):
    address, token = url.split("?token=")
    proof = {"Authorization": f"Bearer {token}"}
    request = urllib.request.Request(f"{address}command", f"{line}\n".encode(), proof)
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as response:
        return response.read()


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    return tmp_path


def test_the_workbench_opens_each_kind_of_model(home, capsys):
    model = onnx.load(MODEL)
    for source in [MODEL, MODEL.read_bytes(), model]:
        with lab.open(source, port=0, browser=False) as workbench:
            assert capsys.readouterr().out == workbench.url + "\n"
            assert workbench.url in workbench._repr_html_()
            assert model.graph.input[0].name.encode() in ask(workbench.url, "status")
        workbench.close()
    assert not list(home.glob("onnxlab-*"))
    with pytest.raises(lab.errors.Fail, match=r"no\.onnx"):
        lab.open(home / "no.onnx", browser=False)


@pytest.mark.parametrize("saves", [True, False])
def test_edits_to_a_model_from_memory_are_kept(home, saves):
    with lab.open(identity_model({"x": np.zeros(1)}), port=0, browser=False) as workbench:
        ask(workbench.url, "rename x renamed")
        if saves:
            ask(workbench.url, "save")
    assert onnx.load(workbench.path).graph.input[0].name == ("renamed" if saves else "x")


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_a_script_waits_for_its_workbench_which_ends_with_it(home, ending):
    script = f"""
import onnxlab, signal
signal.signal(signal.SIGINT, signal.default_int_handler)
onnxlab.open({str(MODEL)!r}, port=0, browser=False)
"""
    environment = ENVIRONMENT | {"XDG_STATE_HOME": os.environ["XDG_STATE_HOME"]}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", script], env=environment, **pipes) as process:
        try:
            url = process.stdout.readline().strip()
            assert "Ctrl-C" in process.stderr.readline()
            ask(url, "status")
            process.send_signal(ending)
            assert process.wait(120) == (0 if ending == signal.SIGINT else -ending)
        finally:
            process.kill()
    for _ in range(1200):
        try:
            ask(url, "status")
        except (OSError, http.client.HTTPException):
            return
        time.sleep(0.1)
    pytest.fail("the workbench still answers")


def test_the_dask_example_on_a_local_cluster(tmp_path):
    model, image = onnx.load(MODEL), np.load(EXAMPLE / "image.npy")
    name = model.graph.input[0].name
    onnx.save(model, tmp_path / "model.onnx", save_as_external_data=True, location="weights")
    batches = {tmp_path / f"{k}.npy": np.roll(image, k) for k in range(6)}
    for path, batch in batches.items():
        np.save(path, batch)
    example = ROOT / "examples/python/on_dask.py"
    python(example, tmp_path / "model.onnx", *batches, "-o", tmp_path / "out", "--workers", 2)
    for path, batch in batches.items():
        got = dict(np.load(tmp_path / f"out/{path.stem}.npz"))
        assert_close(got, run_ort(MODEL, {name: batch}))
