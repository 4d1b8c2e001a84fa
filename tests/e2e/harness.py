"""What the end-to-end tests share: running the program, and running ONNX Runtime beside it."""

import functools
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import helper, numpy_helper

ROOT = Path(__file__).resolve().parents[2]
BINARY = Path(os.environ.get("ONNXLAB_BINARY", ROOT / "build/onnxlab")).resolve()
IS_EMULATED = BINARY.name == "emulated"  # Then it cannot load this machine's libraries.
IS_WEBASSEMBLY = BINARY.name.endswith("-node")
IS_SANITIZED = BINARY.exists() and b"__asan_init" in BINARY.read_bytes()
THINNING = int(os.environ.get("ONNXLAB_THINNING", "1"))  # With 3, a test takes every third case.
EXAMPLE = ROOT / "examples/digits"
# `--backend ort` is the same ONNX Runtime that the tests import.
os.environ.setdefault("ONNXLAB_ORT_LIBRARY", str(Path(onnxruntime.__file__).parent))


def onnxlab(*args, status=0, isa=None, env=None, **options):
    """Runs the program and checks its exit status, unless `status` is None."""
    env = {**os.environ, **({"ONNXLAB_ISA": isa} if isa else {}), **(env or {})}
    result = subprocess.run(
        [BINARY, *map(str, args)],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        env=env,
        timeout=300,
        **options,
    )
    assert status in (None, result.returncode), (
        f"exit status {result.returncode}\n{result.stdout}{result.stderr}"
    )
    return result


def onnxlab_json(*args, **options):
    def refuse(constant):
        raise ValueError(f"{constant} is not JSON")

    return json.loads(onnxlab(*args, "--json", **options).stdout, parse_constant=refuse)


def refusal(*args, **options):
    """The message of a command that must fail with exit status 2."""
    return onnxlab(*args, status=2, **options).stderr


def printed_and_peak(*words, **options):
    """Runs a program, and gives its output and its peak memory in megabytes. A small process starts
    it, since a child inherits its parent's peak."""
    script = """import json, resource, subprocess, sys
printed = subprocess.check_output(sys.argv[1:], text=True)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(json.dumps([printed, used.ru_maxrss >> (20 if sys.platform == "darwin" else 10)]))"""
    return json.loads(subprocess.check_output([sys.executable, "-Sc", script, *words], **options))


def peak_megabytes(*args):
    return printed_and_peak(BINARY, *args)[1]


def with_time_limit(check, seconds):
    """Calls `check` with a limit that only a hang should reach. On a loaded machine any call can
    reach a short one, so a failure counts only if it comes again with a long one."""
    try:
        check(seconds)
    except AssertionError:
        check(20)


@functools.cache
def instruction_sets():
    """Those that this machine can run."""
    lines = onnxlab("--version").stdout.splitlines()
    return next(line for line in lines if line.startswith("Available:")).split()[1:]


def shared(relative):
    """A path in the optional folder of outside test material. Skips the test without it."""
    path = Path(os.environ.get("ONNXLAB_SHARED", ROOT.parent / "shared")) / relative
    if not path.exists():
        pytest.skip(f"../shared/{relative} is not present")
    return path


def make_model(nodes, inputs, outputs, weights=None, opset=17):
    """`inputs` maps names to example arrays or to (dtype, shape); `outputs` lists names."""

    def declare(name, kind):
        dtype, shape = kind if isinstance(kind, tuple) else (kind.dtype, kind.shape)
        dtype = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        return helper.make_tensor_value_info(name, dtype, shape)

    graph = helper.make_graph(
        nodes,
        "test",
        [declare(name, kind) for name, kind in inputs.items()],
        [onnx.ValueInfoProto(name=name) for name in outputs],
        [numpy_helper.from_array(np.asarray(w), name) for name, w in (weights or {}).items()],
    )
    opsets = [helper.make_opsetid("", opset)]
    ir_version = max(8, helper.find_min_ir_version_for(opsets))
    return helper.make_model(graph, opset_imports=opsets, ir_version=ir_version)


def identity_model(inputs, opset=21):
    """Gives each input NAME back as the output NAME_out."""
    nodes = [helper.make_node("Identity", [name], [f"{name}_out"]) for name in inputs]
    return make_model(nodes, inputs, [f"{name}_out" for name in inputs], opset=opset)


def saved(model, folder):
    folder.mkdir(parents=True, exist_ok=True)
    onnx.save(model, folder / "model.onnx")
    return folder / "model.onnx"


def write_tensors(folder, stem, values):
    """Writes a dict of arrays as STEM_0.pb, STEM_1.pb and so on."""
    folder.mkdir(parents=True, exist_ok=True)
    for k, (name, value) in enumerate(values.items()):
        onnx.save_tensor(
            numpy_helper.from_array(np.asarray(value), name), folder / f"{stem}_{k}.pb"
        )


def run_onnxlab(model, feeds, *args, isa=None):
    """Runs a ModelProto or a model's file through `onnxlab run`; gives the outputs by name."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if isinstance(model, onnx.ModelProto):
            model = saved(model, folder)
        write_tensors(folder / "in", "input", feeds)
        inputs = ["--inputs", folder / "in"] if feeds else []
        onnxlab("run", model, *inputs, "-o", folder / "out", *args, isa=isa)
        count = len(list((folder / "out").iterdir()))
        tensors = [onnx.load_tensor(folder / f"out/output_{k}.pb") for k in range(count)]
        return {tensor.name: numpy_helper.to_array(tensor) for tensor in tensors}


def ort_session(model, optimize=False):
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    options.intra_op_num_threads = 1
    if not optimize:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    source = model.SerializeToString() if isinstance(model, onnx.ModelProto) else str(model)
    return onnxruntime.InferenceSession(source, options, providers=["CPUExecutionProvider"])


def run_ort(model, feeds):
    """As run_onnxlab, on ONNX Runtime with its rewrites off. Also takes an ort_session."""
    session = model if isinstance(model, onnxruntime.InferenceSession) else ort_session(model)
    names = [output.name for output in session.get_outputs()]
    return dict(zip(names, session.run(None, feeds), strict=True))


def assert_close(got, want, share=1e-4):
    """Integers match exactly. A float may be off by `share` of its output's largest value."""
    assert list(got) == list(want)
    for name, expected in want.items():
        actual = got[name]
        assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape), name
        if expected.dtype.kind == "f":
            largest = float(np.abs(expected[np.isfinite(expected)]).max(initial=0))
            np.testing.assert_allclose(actual, expected, rtol=0, atol=share * largest, err_msg=name)
        else:
            np.testing.assert_array_equal(actual, expected, err_msg=name)
