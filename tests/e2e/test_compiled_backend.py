"""`--backend compiled`, and libraries with onnx-mlir's ABI. Most use the smallest kernels."""

import ctypes
import errno
import json
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from onnx.helper import make_node

from graph_text import parsed
from harness import (
    EXAMPLE,
    assert_close,
    make_model,
    onnxlab,
    onnxlab_json,
    refusal,
    run_onnxlab,
    run_ort,
    saved,
    write_tensors,
)

pytestmark = pytest.mark.slow
COMPILED = ("--backend", "compiled")
SMALL = ("--backend", "compiled:target=cortex-m")


def softmax(shape=("N", 5)):
    return make_model([make_node("Softmax", ["x"], ["y"])], {"x": (np.float32, shape)}, ["y"])


def floats(rng, *shape):
    return {"x": rng.normal(size=shape).astype(np.float32)}


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "cache/onnxlab/compiled"


@pytest.fixture
def compiler(tmp_path, monkeypatch):
    """Gives a function that tells what the compiler was asked since the last time."""
    log, program = tmp_path / "asked", tmp_path / "counting cc"
    program.write_text(f'#!/bin/sh\necho "$@" >> "{log}"\nexec cc "$@"\n')
    program.chmod(0o755)
    monkeypatch.setenv("CC", str(program))

    def asked():
        lines = log.read_text().splitlines() if log.exists() else []
        log.unlink(missing_ok=True)
        return lines

    return asked


def test_it_gives_the_engines_bits_on_several_threads(rng):
    x = floats(rng, 3000, 5)
    got = run_onnxlab(softmax(), x, *COMPILED, "--threads", 3)
    assert got["y"].tobytes() == run_onnxlab(softmax(), x)["y"].tobytes()


def test_only_what_has_changed_is_compiled_again(cache, compiler, rng):
    def check(rows):
        x = floats(rng, rows, 5)
        assert_close(run_onnxlab(softmax(), x, *SMALL), run_ort(softmax(), x))
        return compiler()

    assert any("kernels/" in line for line in check(2))
    assert check(2) == []
    assert (again := check(3))
    assert not any("kernels/" in line for line in again)
    assert cache.stat().st_mode & 0o077 == 0
    for entry in cache.iterdir():
        entry.write_bytes(entry.read_bytes()[:-50] + b"?" * 50)
    assert any("kernels/" in line for line in check(3))


def test_the_cache_is_bounded_and_shared_by_runs_at_once(cache, rng):
    cache.mkdir(parents=True, mode=0o700)
    with (cache / "old.entry").open("wb") as old:
        old.truncate(256 << 20)
    os.utime(cache / "old.entry", (0, 0))
    x = floats(rng, 2, 5)
    with ThreadPoolExecutor(3) as pool:
        for got in pool.map(lambda _: run_onnxlab(softmax(), x, *SMALL), range(3)):
            assert_close(got, run_ort(softmax(), x))
    assert {entry.suffix for entry in cache.iterdir()} == {".entry"}
    assert not (cache / "old.entry").exists()


def test_a_cache_that_others_can_write_to_is_not_used(cache, tmp_path):
    cache.mkdir(parents=True)
    cache.chmod(0o777)
    result = onnxlab("run", saved(softmax((2, 5)), tmp_path), "--random-inputs", *SMALL)
    assert "other users can write" in result.stderr
    assert not list(cache.iterdir())


def test_new_shapes_and_new_values_of_shapes_compile_again(tmp_path, rng):
    nodes = [make_node("Reshape", ["x", "shape"], ["r"]), make_node("Softmax", ["r"], ["y"])]
    model = make_model(nodes, {"x": (np.float32, ["N"]), "shape": (np.int64, [2])}, ["y"])
    saved(model, tmp_path)
    for k, shape in enumerate([(2, 3), (3, 2), (2, 2)]):
        feeds = floats(rng, np.prod(shape)) | {"shape": np.int64(shape)}
        write_tensors(tmp_path / f"test_data_set_{k}", "input", feeds)
        write_tensors(tmp_path / f"test_data_set_{k}", "output", run_ort(model, feeds))
    onnxlab("test", tmp_path, *SMALL)


def test_data_past_a_default_bound_compiles_again():
    model = parsed("""g (float last) => (float[] all) { yes = Constant<value = bool {1}>()
      all = Loop("", yes) <body = b (int64 i, bool c) => (bool d, float k) {
        k = Cast<to=1>(i)  d = Less(k, last) }> }""")
    got = run_onnxlab(model, {"last": np.array(2500, np.float32)}, *SMALL)
    assert got["all"].tolist() == list(range(2501))


def test_compare_and_bench_take_it():
    digits = (EXAMPLE / "model.onnx", "-i", EXAMPLE / "image.npy")
    onnxlab("compare", *digits, "--backends", f"native,{SMALL[1]}")
    times = onnxlab_json("bench", *digits, *SMALL, "--runs", 3)
    assert (times["backend"], len(times["times_ms"])) == ("compiled", 3)


def test_what_goes_wrong_is_named(tmp_path):
    run = ("run", saved(softmax((2, 5)), tmp_path), "--random-inputs")
    assert "no program 'no-such-cc'" in refusal(*run, *COMPILED, "--compiler", "no-such-cc")
    assert "the C compiler quit" in refusal(*run, *COMPILED, "--compiler", "false")
    assert "Install gcc or clang" in refusal(*run, *COMPILED, env={"PATH": "", "CC": ""})
    assert "cannot run a bundle for wasm" in refusal(*run, "--backend", "compiled:target=wasm")


# ---- onnx-mlir's ABI ----


class Tensor(ctypes.Structure):
    """As in onnx-mlir's OMTensor.inc. Its loader makes these without the library's help."""

    _fields_ = (
        ("allocated", ctypes.c_void_p),
        ("data", ctypes.c_void_p),
        ("offset", ctypes.c_int64),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
        ("strides", ctypes.POINTER(ctypes.c_int64)),
        ("rank", ctypes.c_int64),
        ("type", ctypes.c_int),
        ("owning", ctypes.c_int64),
    )


class TensorList(ctypes.Structure):
    _fields_ = (
        ("tensors", ctypes.POINTER(ctypes.POINTER(Tensor))),
        ("size", ctypes.c_int64),
        ("shallow", ctypes.c_bool),
    )


def call_as_its_loader(library, x):
    pair = ctypes.c_int64 * 2
    tensor = Tensor(None, x.ctypes.data, 0, pair(*x.shape), pair(x.shape[1], 1), 2, 1, 0)
    entry = library.run_main_graph_my_net
    entry.restype = ctypes.POINTER(TensorList)
    outputs = entry(ctypes.byref(TensorList(ctypes.pointer(ctypes.pointer(tensor)), 1)))
    if not outputs:
        return ctypes.get_errno()
    y = outputs.contents.tensors[0].contents
    assert (outputs.contents.size, y.type, y.owning, y.strides[:2]) == (1, 1, 1, [5, 1])
    data = ctypes.cast(y.data, ctypes.POINTER(ctypes.c_float))
    result = np.ctypeslib.as_array(data, y.shape[: y.rank]).copy()
    library.omTensorListDestroy(outputs)
    return result


def test_a_library_has_onnx_mlirs_abi(tmp_path, rng):
    model, x, folder = saved(softmax(), tmp_path), floats(rng, 2, 5), tmp_path / "a b"
    options = ("--name", "My_net", "--shape", "x=2x5", "--abi", "onnx-mlir")
    strict = {"CFLAGS": "-Wall -Wextra -Werror"}
    folder.mkdir()
    mine = [folder / name for name in ("My_net.so", "make.log")]
    for file in mine:
        file.write_text("mine")
    assert "My_net.so' is in the way" in refusal("compile", model, "-o", folder, *options)
    assert sorted(folder.iterdir()) == mine and mine[0].read_text() == "mine"
    mine[0].unlink()
    for _ in range(2):  # Its own library is replaced.
        path = onnxlab_json("compile", model, "-o", folder, *options, env=strict)["library"]
    assert mine[1].read_text() == "mine"
    assert path == str(folder / "My_net.so")
    want = run_onnxlab(model, x)
    assert_close(run_onnxlab(model, x, "--backend", "onnx-mlir", "--library", path), want, share=0)

    library = ctypes.CDLL(path, use_errno=True)
    assert np.array_equal(call_as_its_loader(library, x["x"]), want["y"])
    assert call_as_its_loader(library, np.zeros((3, 5), np.float32)) == errno.EINVAL
    library.omQueryEntryPoints_my_net.restype = ctypes.POINTER(ctypes.c_char_p)
    entries = library.omQueryEntryPoints_my_net(None)[:3]
    assert entries == [b"run_main_graph", b"run_main_graph_my_net", None]
    library.omInputSignature_my_net.restype = ctypes.c_char_p
    signature = json.loads(library.omInputSignature_my_net(entries[1]))
    assert signature == [{"type": "f32", "dims": [2, 5], "name": "x"}]
    assert library.omInputSignature_my_net(b"other") is None
    assert not hasattr(library, "My_net_run")
    subprocess.run(["make", "-s", "-C", folder, "check"], check=True, env=os.environ | strict)


def test_what_that_abi_cannot_hold_is_refused(tmp_path):
    start = ("compile", saved(softmax((2, 5)), tmp_path), "-o", tmp_path / "out", "--abi")
    assert "must be embedded" in refusal(*start, "onnx-mlir", "--weights", "file")
    assert "no shared libraries" in refusal(*start, "onnx-mlir", "--target", "cortex-m")
    assert "onnx-mlir" in refusal(*start, "glow2")
    assert not (tmp_path / "out").exists()
