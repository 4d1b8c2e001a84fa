"""The two ONNXIFI libraries from outside: through ONNX's own header, loader and dispatcher, and
through foxi's layout as ctypes gives it. tests/unit/test_onnxifi.c has the status rules."""

import ctypes as c
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

from harness import BINARY, EXAMPLE, IS_EMULATED, ROOT, assert_close, make_model, run_ort, saved

pytestmark = [pytest.mark.slow, pytest.mark.skipif(IS_EMULATED, reason="it cannot be loaded")]
SUFFIX = "dylib" if sys.platform == "darwin" else "so"
LIBRARIES = {
    "onnx": BINARY.parent / f"libonnxifi-onnxlab.{SUFFIX}",
    "foxi": BINARY.parent / f"foxi/libonnxifi.{SUFFIX}",
}
HEADER = Path("/usr/include/onnx/onnxifi.h")
needs_onnx = pytest.mark.skipif(
    not HEADER.exists(), reason="ONNXIFI's header is not here; Debian 12 has it in libonnx-dev"
)


@needs_onnx
def test_our_constants_are_the_headers():
    theirs = dict(re.findall(r"#define (ONNXIFI_\w+) (0x\w+|\d+)\n", HEADER.read_text()))
    text = (ROOT / "src/apps/onnxifi/abi.h").read_text().partition("foxi's own")[0]
    ours = {name: int(value, 0) for name, value in re.findall(r"(ONNXIFI_\w+) = (\w+)", text)}
    assert len(ours) > 70
    assert ours == {name: int(theirs[name], 0) for name in ours}


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    path = tmp_path_factory.mktemp("client") / "client"
    source = ROOT / "tests/e2e/devices/onnxifi_client.c"
    subprocess.run(["cc", source, "-o", path, "-rdynamic", "-lonnxifi_loader", "-ldl"], check=True)
    return path


@needs_onnx
@pytest.mark.parametrize("library", [LIBRARIES["onnx"], "-"], ids=["loader", "dispatcher"])
def test_through_onnx(library, client, rng, tmp_path):
    x = rng.standard_normal((5, 30), np.float32)
    nodes = [helper.make_node("MatMul", ["x", "w"], ["a"]), helper.make_node("Tanh", ["a"], ["y"])]
    weights = {"w": rng.standard_normal((30, 7), np.float32)}
    model = make_model(nodes, {"x": (np.float32, ["N", 30])}, ["y"], weights)
    (tmp_path / LIBRARIES["onnx"].name).symlink_to(LIBRARIES["onnx"])
    result = subprocess.run(
        [client, library, saved(model, tmp_path), "x", "5", "30", "y", "7"],
        input=x.tobytes(),
        capture_output=True,
        env={"LD_LIBRARY_PATH": str(tmp_path)},
        timeout=300,
    )
    assert (result.returncode, result.stderr) == (0, b"1 back end: onnxlab\n")
    got = np.frombuffer(result.stdout, np.float32).reshape(5, 7)
    assert_close({"y": got}, run_ort(model, {"x": x}))


class Backend:
    """Descriptors are laid out by offset, so that nothing comes from our own header."""

    def __init__(self, abi):
        self.is_foxi = abi == "foxi"
        self.library = c.CDLL(str(LIBRARIES[abi]))
        self.id, self.handle, self.kept = c.c_void_p(), c.c_void_p(), []
        self.call("GetBackendIDs", c.byref(self.id), c.byref(c.c_size_t(1)))
        self.call("InitBackend", self.id, None, c.byref(self.handle))

    def call(self, name, *arguments):
        assert getattr(self.library, f"onnx{name}")(*arguments) == 0, name

    def describe(self, arrays):
        rows = np.zeros((len(arrays), 12 if self.is_foxi else 7), np.uint64)
        for row, (name, array) in zip(rows, arrays.items(), strict=True):
            text, shape = c.create_string_buffer(name.encode()), np.array(array.shape, np.uint64)
            dtype = helper.np_dtype_to_tensor_dtype(array.dtype)
            row[:6] = 0x43DFBF69, c.addressof(text), dtype, 0, array.ndim, shape.ctypes.data
            row[-1] = array.ctypes.data
            self.kept += [text, shape, array, rows]
        return len(arrays), c.c_void_p(rows.ctypes.data)

    def run(self, model, weights, inputs, outputs):
        data, graph, function = model.SerializeToString(), c.c_void_p(), c.c_void_p()
        properties = (c.c_uint64 * 2)(self.is_foxi, 0)
        arguments = [c.c_size_t(len(data)), data, *self.describe(weights), c.byref(graph)]
        self.call("InitGraph", self.handle, properties, *arguments, *[0, None] * self.is_foxi)
        name = b"onnxSetIOAndRunGraphFunction"
        self.call("GetExtensionFunctionAddress", self.id, name, c.byref(function))
        fence, trace = (c.c_uint64 * 3)(0x23E08AAB), (c.c_uint64 * 2)()
        run = c.CFUNCTYPE(c.c_int32)(function.value)
        run.argtypes = None
        places = [*self.describe(inputs), *self.describe(outputs)]
        assert run(graph, *places, fence, *[trace] * self.is_foxi) == 0
        self.call("WaitEvent", c.c_void_p(fence[2]))
        self.call("ReleaseEvent", c.c_void_p(fence[2]))
        self.call("ReleaseGraph", graph)
        events = [c.string_at(at, 64) for at in (c.c_uint64 * trace[0]).from_address(trace[1])]
        if self.is_foxi:
            self.call("ReleaseTraceEvents", trace)
        return events


@pytest.mark.parametrize("abi", LIBRARIES)
def test_the_digits_with_their_weights_apart(abi):
    model, inputs = (
        onnx.load(EXAMPLE / "model.onnx"),
        {"image": np.load(EXAMPLE / "zero_to_nine.npy")},
    )
    want = run_ort(model, inputs)
    weights = {w.name: numpy_helper.to_array(w) for w in model.graph.initializer}
    for w in model.graph.initializer:
        model.graph.input.append(helper.make_tensor_value_info(w.name, w.data_type, w.dims))
    model.graph.ClearField("initializer")
    got, backend = {name: np.zeros_like(array) for name, array in want.items()}, Backend(abi)
    events = backend.run(model, weights, inputs, got)
    backend.call("ReleaseBackend", backend.handle)
    assert_close(got, want)
    if abi == "foxi":
        names = [event[:33].rstrip(b"\0").decode() for event in events]
        assert names[:2] == ["queue", "run"] and "softmax" in names
        assert {event[33:34] for event in events} == {b"X"}
        starts, devices, spans = np.frombuffer(b"".join(events), np.uint64).reshape(-1, 8).T[5:]
        assert starts[0] > 1.6e15 and set(devices[1:]) == {1}
        assert max(starts + spans) <= starts[1] + spans[1] + 1


@pytest.mark.parametrize("abi", LIBRARIES)
def test_only_onnxifi_is_exported(abi):
    table = "-g" if sys.platform == "darwin" else "-D"
    listing = subprocess.check_output(["nm", table, "--defined-only", LIBRARIES[abi]], text=True)
    names = [line.split()[-1].lstrip("_") for line in listing.splitlines()]
    names = [name for name in names if "llvm_prf" not in name]  # Under `make coverage`.
    assert len(names) == 21 + (abi == "foxi") and all(name.startswith("onnx") for name in names)
