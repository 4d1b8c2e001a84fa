"""Back ends in a child process: the real ONNX Runtime, and a stand-in for onnx-mlir."""

import json
import os
import shlex
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import ml_dtypes
import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import TensorProto, helper
from onnx.helper import make_node

from harness import (
    BINARY,
    EXAMPLE,
    assert_close,
    make_model,
    onnxlab,
    onnxlab_json,
    refusal,
    run_onnxlab,
    run_ort,
    saved,
    with_time_limit,
)
from test_server import serving, wait_until

ORT = ("--backend", "ort")
MLIR = ("--backend", "onnx-mlir")
DIGITS = (EXAMPLE / "model.onnx", "-i", EXAMPLE / "image.npy")
SUITE = Path(onnx.__file__).parent / "backend/test/data/node"
X = np.array([[1, -2, 3], [-4, 5, -6]], np.float32)


@pytest.fixture(autouse=True)
def scratch(tmp_path_factory, monkeypatch):
    """Nothing is ever left in the temporary folder, whose name a shell would trip on."""
    folder = tmp_path_factory.mktemp("scratch") / "a b;$(c)'"
    folder.mkdir()
    monkeypatch.setenv("TMPDIR", str(folder))
    yield folder
    wait_until(lambda: not list(folder.glob("onnxlab-*")))


def listed(**env):
    return {entry["name"]: entry for entry in onnxlab_json("backends", env=env)["backends"]}


# ---- ONNX Runtime ----


def test_backends_tells_what_was_found_and_how_to_get_the_rest(tmp_path):
    found = listed()
    assert found["native"]["available"]
    assert found["ort"]["version"] == onnxruntime.__version__
    providers = [name + "ExecutionProvider" for name in found["ort"]["providers"]]
    assert providers == onnxruntime.get_available_providers()
    missing = {"ONNXLAB_ORT_LIBRARY": str(tmp_path)}
    assert "pip install onnxruntime" in onnxlab("backends", env=missing).stdout
    assert "pip install onnxruntime" in refusal("run", *DIGITS, *ORT, env=missing)


def test_a_pip_install_is_found_by_the_path_but_not_in_the_current_folder(tmp_path):
    library = Path(listed()["ort"]["path"])
    prefix = tmp_path / "[env]"
    place = prefix / "lib/python3.99/site-packages/onnxruntime/capi"
    place.mkdir(parents=True)
    (prefix / "bin").mkdir()
    shutil.copy(library, place)
    env = dict.fromkeys(("ONNXLAB_ORT_LIBRARY", "VIRTUAL_ENV", "CONDA_PREFIX", "PYTHONPATH"), "")
    assert listed(**env, PATH=str(prefix / "bin"))["ort"]["path"] == str(place / library.name)
    assert "[env]" not in onnxlab("backends", env=env | {"PATH": "bin"}, cwd=prefix).stdout
    onnxlab("run", *DIGITS, *ORT, "--library", prefix)
    in_wheel = place.parents[1] / "onnxlab/bin"
    in_wheel.mkdir(parents=True)
    words = [shutil.copy(BINARY, in_wheel), "backends", "--json"]
    assert str(place / library.name) in subprocess.check_output(words, env={}, text=True)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ((*ORT, "--provider", "warp"), "no provider 'warp', only"),
        ((*ORT, "--opt-level", "most"), "none, basic, extended or all"),
        ((*ORT, "--library", EXAMPLE / "image.npy"), "image.npy"),
        ((*ORT, "--compiler", "cc"), "it is for compiled and onnx-mlir"),
        (("--provider", "cuda"), "it is for ort"),
        (("--backend", "ort:fast"), "as in ort:opt-level=none"),
        ((*MLIR, "--compiler", "/no/such/program"), "no program '/no/such/program'"),
        ((*MLIR, "--library", "nothing.so"), "cannot open 'nothing.so'"),
    ],
)
def test_bad_options_are_refused(options, message):
    assert message in refusal("run", *DIGITS, *options)


def test_a_provider_that_takes_no_node_is_no_way_to_the_cpu():
    if "AzureExecutionProvider" not in onnxruntime.get_available_providers():
        pytest.skip("this build has no second provider")
    assert "all would run on the CPU" in refusal("run", *DIGITS, *ORT, "--provider", "azure")


def test_all_values_on_ort_are_those_of_its_python_package():
    model = onnx.load(EXAMPLE / "model.onnx")
    feeds = {"image": np.load(EXAMPLE / "image.npy")}
    got = run_onnxlab(model, feeds, *ORT, "--all-values", "--opt-level", "none", "--threads", "1")
    made = [name for node in model.graph.node for name in node.output if name != "probabilities"]
    model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in made)
    assert_close(got, run_ort(model, feeds), share=0)


def test_every_element_type_goes_to_ort_and_back():
    names = "float16 float32 float64 int8 int16 int32 int64 uint8 uint16 uint32 uint64 bool"
    narrow = "bfloat16 float8_e4m3fn float8_e5m2 float8_e8m0fnu int4 uint4 int2 uint2"
    kinds = [*map(np.dtype, names.split()), *(getattr(ml_dtypes, name) for name in narrow.split())]
    feeds = {f"x{k}": np.array([1, 0, -2, 1, -1]).astype(kind) for k, kind in enumerate(kinds)}
    feeds |= {"text": np.array(["", "é", "a\0b"], object), "none": np.zeros((0, 2), np.float32)}
    got = run_onnxlab(make_model([], feeds, list(feeds), opset=25), feeds, *ORT)
    for name, want in feeds.items():
        assert (got[name].dtype, got[name].shape) == (want.dtype, want.shape)
        assert str(got[name].tolist()) == str(want.tolist())


def test_sequences_optionals_and_packed_types_pass_the_backend_tests_on_ort():
    patterns = "sequence_insert* identity_* optional_* loop1[36]_seq* if_opt cast_INT[24]_to_FLOAT"
    folders = [path for word in patterns.split() for path in SUITE.glob(f"test_{word}")]
    assert onnxlab_json("test", *folders, *ORT)["passed"] == len(folders) > 15


def test_maps_go_to_ort_and_come_back(tmp_path):
    nodes = [
        make_node("DictVectorizer", ["m"], ["v"], domain="ai.onnx.ml", int64_vocabulary=[7, 8]),
        make_node("ZipMap", ["v"], ["y"], domain="ai.onnx.ml", classlabels_strings=["a", "b"]),
    ]
    model = make_model(nodes, {}, ["y"])
    model.opset_import.append(helper.make_opsetid("ai.onnx.ml", 3))
    values = helper.make_tensor_type_proto(TensorProto.FLOAT, None)
    kind = helper.make_map_type_proto(TensorProto.INT64, values)
    model.graph.input.append(helper.make_value_info("m", kind))
    given = onnx.numpy_helper.from_dict({np.int64(8): np.float32(0.5)}, "m")
    (tmp_path / "m.pb").write_bytes(given.SerializeToString())
    out = tmp_path / "y.npz"
    onnxlab("run", saved(model, tmp_path), "-i", tmp_path / "m.pb", *ORT, "-o", out)
    assert np.load(out)["y[keys]"].tolist() == ["a", "b"]
    assert np.load(out)["y[values]"].tolist() == [[0, 0.5]]


@pytest.mark.parametrize("linked", [False, True])
def test_external_weights_reach_ort(tmp_path, linked):
    weights = {"w": np.arange(3000, dtype=np.float32).reshape(3, -1), "shape": np.array([4, -1])}
    nodes = [make_node("MatMul", ["x", "w"], ["p"]), make_node("Reshape", ["p", "shape"], ["y"])]
    model, path = make_model(nodes, {"x": X}, ["y"], weights), tmp_path / "model.onnx"
    onnx.save(model, path, save_as_external_data=True, location="w", size_threshold=0)
    if linked:  # ONNX Runtime may refuse such a file, so it gets a copy.
        os.link(tmp_path / "w", tmp_path / "other")
    assert_close(run_onnxlab(path, {"x": X}, *ORT), {"y": (X @ weights["w"]).reshape(4, -1)})


def test_an_input_replaces_its_default_on_ort():
    model = make_model([make_node("Add", ["x", "b"], ["y"])], {"x": X, "b": X}, ["y"], {"b": X})
    assert_close(run_onnxlab(model, {"x": X}, *ORT), {"y": 2 * X})
    assert_close(run_onnxlab(model, {"x": X, "b": 2 * X}, *ORT), {"y": 3 * X})


def test_an_error_of_ort_names_the_node_and_none_of_our_files(tmp_path):
    nodes = [make_node("Gather", ["x", "i"], ["y"], name="pick")]
    path = saved(make_model(nodes, {"x": X}, ["y"], {"i": np.array([9])}), tmp_path)
    message = refusal("run", path, "--random-inputs", *ORT)
    assert "'pick'" in message and ".cc:" not in message and "onnxlab-" not in message


def test_bench_times_inside_the_child(tmp_path):
    large = {"x": (np.float32, [4 << 20])}
    path = saved(make_model([make_node("Shape", ["x"], ["y"])], large, ["y"]), tmp_path)
    times = onnxlab_json("bench", path, *ORT, "--runs", 7)
    assert (times["backend"], len(times["times_ms"])) == ("ort", 7)
    assert 0 < times["best_ms"] < 0.2  # No machine sends 16 MB in that time.


# ---- onnx-mlir ----


@pytest.fixture(scope="module")
def compiler(tmp_path_factory):
    path = tmp_path_factory.mktemp("bin") / "onnx-mlir"
    script = Path(__file__).parent / "onnx_mlir/compiler.py"
    path.write_text(f'#!/bin/sh\nexec {shlex.join([sys.executable, str(script)])} "$@"\n')
    path.chmod(0o755)
    return path


def small_model(name=""):
    nodes = [
        make_node("Mul", ["x", "two"], ["doubled"], name=name),
        make_node("Relu", ["doubled"], ["y"]),
    ]
    model = make_model(nodes, {"x": X}, [], {"two": np.float32(2)})
    model.graph.output.append(helper.make_tensor_value_info("y", TensorProto.FLOAT, X.shape))
    return model


def compiled(compiler, model, folder, *options):
    path = saved(model, folder)
    subprocess.run([compiler, path, "-o", folder / "Net", *options], check=True)
    return path, *MLIR, "--library", folder / "Net.so"


def test_the_compiler_is_found_and_gives_every_value(compiler, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", f"{compiler.parent}:{os.environ['PATH']}")
    monkeypatch.setenv("COMPILER_LOG", str(tmp_path / "words"))
    assert listed()["onnx-mlir"]["version"] == "0.5.1"
    model = small_model()
    model.graph.node.extend(
        [
            make_node("Transpose", ["y"], ["view"]),
            make_node("Greater", ["x", "two"], ["large"]),
            make_node("Identity", ["text"], ["same"]),
        ]
    )
    model.graph.input.append(helper.make_tensor_value_info("text", TensorProto.STRING, [2]))
    feeds = {"x": X, "text": np.array(["é", ""], object)}
    got = run_onnxlab(model, feeds, *MLIR, "--all-values", "--opt-level", "2")
    y = np.maximum(2 * X, 0)
    want = {"y": y, "doubled": 2 * X, "view": y.T, "large": X > 2, "same": feeds["text"]}
    assert_close(got, want)
    assert json.loads((tmp_path / "words").read_text())[:2] == ["-O2", "--EmitLib"]


def test_the_compilers_refusal_is_passed_on(compiler):
    message = refusal("run", *DIGITS, *MLIR, "--compiler", compiler)
    assert "quit with status 1" in message and "failed to legalize operation 'onnx.Conv'" in message


def test_a_library_stands_only_for_the_model_as_it_is(compiler, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", "/usr/bin:/bin")
    path, *options = compiled(compiler, small_model(), tmp_path, "--only-tagged")
    assert_close(run_onnxlab(path, {"x": X}, *options), {"y": np.maximum(2 * X, 0)})
    assert onnxlab_json("bench", path, *options, "--runs", 3)["runs"] == 3
    run = ("--random-inputs", *options)
    assert "need the onnx-mlir compiler" in refusal("run", path, *run, "--all-values")
    assert (
        "compiled anew" in onnxlab("run", path, *run, "--all-values", "--compiler", compiler).stderr
    )
    assert "only 'bench' can time it" in refusal("profile", path, *run)
    assert "refuses the types or shapes" in refusal("run", EXAMPLE / "model.onnx", *run)
    two_inputs = make_model([make_node("Add", ["a", "b"], ["y"])], {"a": X, "b": X}, ["y"])
    assert "of another model" in refusal("run", saved(two_inputs, tmp_path / "other"), *run)


@pytest.mark.parametrize(
    ("mishap", "told"),
    [("crash", "crashed (Abort"), ("quit", "quit with status 3"), ("hang", "no answer for {} s")],
)
def test_a_mishap_is_reported_and_the_next_run_works(compiler, tmp_path, mishap, told):
    _, *options = compiled(compiler, small_model(mishap), tmp_path)
    for folder, x in ("a", -X), ("b", X):
        saved(small_model(mishap), tmp_path / folder)
        (tmp_path / folder / "test_data_set_0").mkdir()
        for name, value in ("input", x), ("output", np.maximum(2 * x, 0)):
            path = tmp_path / folder / f"test_data_set_0/{name}_0.pb"
            onnx.save_tensor(onnx.numpy_helper.from_array(value), path)
    folders = tmp_path / "a", tmp_path / "b"

    def check(limit):
        bad, good = onnxlab_json("test", *folders, *options, "--timeout", limit, status=2)["tests"]
        assert told.format(limit) in bad["message"] and "last words" in bad["message"]
        assert good["result"] == "passed"

    with_time_limit(check, 2)


def test_a_child_that_hangs_goes_with_its_parent(compiler, tmp_path, scratch):
    command = compiled(compiler, small_model("hang"), tmp_path)
    np.save(tmp_path / "x.npy", -X)
    with subprocess.Popen([BINARY, "run", *command, "-i", tmp_path / "x.npy"]) as parent:
        try:
            wait_until(lambda: any(log.read_text() for log in scratch.glob("onnxlab-*/log")))
        finally:
            parent.send_signal(signal.SIGKILL)
    wait_until(lambda: not list(scratch.iterdir()))


def test_a_crash_loses_no_edit_in_the_workbench(compiler, tmp_path):
    env = {
        **os.environ,
        "ONNXLAB_ONNX_MLIR": str(compiler),
        "COMPILER_LOG": str(tmp_path / "words"),
    }
    with serving(saved(small_model("crash"), tmp_path), env=env, killed=True) as server:
        ready = {e["name"] for e in server.ask("backends")["backends"] if e["available"]}
        assert ready >= {"native", "compiled", "ort", "onnx-mlir"}
        for line in "rename y result", "backend onnx-mlir", "input x typed '-1 2 3 4 5 6'":
            assert "error" not in server.ask(line)
        for _ in range(3):
            assert "crashed" in server.ask("run")["error"]
        server.ask("input x typed '1 2 3 4 5 6'")
        assert server.ask("run")["outputs"][0]["name"] == "result"
    assert "--parallel" not in (tmp_path / "words").read_text()
