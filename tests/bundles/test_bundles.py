"""`make test-bundles`: bundles of many models pass their self-test, with warnings as errors."""

import os
import shutil
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest

from bundles import STRICT, Compiler, call, emit
from graph_text import parsed
from harness import EXAMPLE, ROOT, shared

DATA = Path(onnx.__file__).parent / "backend/test/data"
FOLDERS = sorted(path.parent for path in DATA.glob("*/*/model.onnx"))
CACHE = Path(os.environ.get("ONNXLAB_KERNEL_CACHE", ROOT / "build/bundle-kernels"))
SHARDS = 16
EXACT, NEAR, RANDOM = "bit for bit", "are near", "random numbers"
GRAPHS = """efficientnet_b0 lstm_tagger minilm_l6 mobilenet_v2 mobilenet_v3_small resnet18 resnet50
            squeezenet1_1 vit_tiny""".split()
TINY = """ad01_fp32 ad01_int8 kws_ref_model kws_ref_model_float32 pretrainedResnet
          pretrainedResnet_quant vww_96_float vww_96_int8""".split()
COMPILERS = ["gcc", "clang"]


def needs(*programs):
    for program in programs:
        if not shutil.which(program):
            pytest.skip(f"{program} is not installed")


def holds_only_numbers(graph):
    """By what the graph says of itself, so that a refusal cannot excuse a fault."""
    ends = [*graph.input, *graph.output]
    unfit = ("Sequence", "Optional", "String", "Regex", "TfIdf", "ImageDecoder", "Gradient")
    inner = [a.g for node in graph.node for a in node.attribute if a.HasField("g")]
    return (
        all(end.type.WhichOneof("value") in (None, "tensor_type") for end in ends)
        and all(end.type.tensor_type.elem_type != onnx.TensorProto.STRING for end in ends)
        and not any(
            word in node.op_type
            for node in graph.node
            for word in unfit
            if node.op_type != "ReverseSequence"
        )
        and all(map(holds_only_numbers, inner))
    )


def inputs_of(folder):
    data = folder / "test_data_set_0"
    return ["--inputs", data] if list(data.glob("input_*")) else []


def compiled(folders, tmp_path, *args):
    for folder in folders:
        model = folder / "model.onnx"
        if holds_only_numbers(onnx.load(model, load_external_data=False).graph):
            yield folder.name, emit(model, tmp_path, *inputs_of(folder), *args)


@pytest.mark.parametrize("shard", range(SHARDS))
def test_every_backend_test(shard, tmp_path):
    for name, report in compiled(FOLDERS[shard::SHARDS], tmp_path):
        is_random = "bernoulli" in name or "training_dropout" in name
        for command in COMPILERS:
            verdict = Compiler(command, CACHE).self_test(report)
            assert EXACT in verdict or (is_random and RANDOM in verdict), name


@pytest.mark.parametrize("command", COMPILERS)
def test_the_models_that_have_broken_other_tools(command, tmp_path):
    folders = sorted(path.parent for path in shared("cases").glob("*/model.onnx"))
    verdicts = [
        Compiler(command, CACHE).self_test(report) for _, report in compiled(folders, tmp_path)
    ]
    assert [EXACT in verdict for verdict in verdicts] == [True] * len(folders)


def model_named(name, folder):
    if name in TINY:
        return shared(f"models/mlperf-tiny/{name}.tflite"), []
    call(
        sys.executable,
        shared("models/fill_weights.py"),
        folder,
        shared(f"models/graphs/{name}.graph.gz"),
    )
    return folder / name / "model.onnx", ["--inputs", folder / name]


@pytest.mark.parametrize("name", TINY + GRAPHS)
def test_whole_models(name, tmp_path):
    model, inputs = model_named(name, tmp_path)
    report = emit(model, tmp_path, *inputs, "--name", "model")
    for command in COMPILERS:
        assert EXACT in Compiler(command, CACHE).self_test(report)
    shutil.rmtree(tmp_path)


def layers(tmp_path):
    """Among them they take each way of packing weights."""
    rng = np.random.default_rng(0)
    model = parsed("""g (float[1,16,20,20] x, uint8[5,70] q) => (float[] y, int32[] z, float[] h) {
      a = Conv<pads = [1, 1, 1, 1]>(x, w)  b = Relu(a)  c = Conv<group = 70>(b, d)  y = Conv(c, p)
      z = MatMulInteger(q, i)  flat = Flatten(x)  h = MatMul(flat, halves) }""")
    weights = {
        name: rng.standard_normal(shape).astype(np.float32)
        for name, shape in {"w": (70, 16, 3, 3), "d": (70, 1, 3, 3), "p": (21, 70, 1, 1)}.items()
    }
    weights["i"] = rng.integers(-128, 128, (70, 67), np.int8)
    weights["halves"] = rng.standard_normal((6400, 67)).astype(np.float16).astype(np.float32)
    model.graph.initializer.extend(onnx.numpy_helper.from_array(w, n) for n, w in weights.items())
    onnx.save(model, tmp_path / "model.onnx")
    return tmp_path / "model.onnx"


@pytest.mark.parametrize(
    "target", ["portable", "avx2", "avxvnni", "avx512", "aarch64", "aarch64-dot", "wasm"]
)
def test_make_check_on_each_target(target, tmp_path):
    report = emit(layers(tmp_path), tmp_path, "--target", target)
    assert {"winograd", "half_gemm", "integer_gemm"} <= set(report["kernels"])
    if target.startswith("aarch64") and not report["exact"]:
        needs("aarch64-linux-gnu-gcc", "qemu-aarch64")
    elif target == "wasm":
        needs("clang", "wasm-ld", "node")
    elif target != "portable" and not report["exact"]:
        pytest.skip(f"this processor lacks {target}")
    verdict = call(
        "make", "-s", "-C", report["folder"], "all", "check", f"CFLAGS={' '.join(STRICT)}"
    )
    assert (EXACT if report["exact"] else NEAR) in verdict


def test_a_portable_bundle_gives_the_same_bits_on_arm(tmp_path):
    needs("aarch64-linux-gnu-gcc", "qemu-aarch64")
    report = emit(layers(tmp_path), tmp_path, "--target", "portable")
    arm = Compiler("aarch64-linux-gnu-gcc", CACHE)
    assert EXACT in arm.self_test(report, "-static", emulator=["qemu-aarch64"])


def test_an_arm_bundle_made_here_equals_the_arm_engine(tmp_path):
    """The engine under qemu makes the expected values, and this machine the plan and weights."""
    emulated = Path(os.environ.get("ONNXLAB_ARM_BINARY", ROOT / "build/arm/emulated"))
    if not emulated.exists():
        pytest.skip("`make test-arm` has not built the program for Arm")
    model, args = layers(tmp_path), ["--target", "aarch64", "--threads", 1]
    call(emulated, "compile", model, "-o", tmp_path / "there", *args)
    report = emit(model, tmp_path, *args)
    for name in ["sample.h", "sample.bin", "selftest.c"]:
        shutil.copy(tmp_path / "there/programs" / name, tmp_path / "bundle/programs")
    arm = Compiler("aarch64-linux-gnu-gcc", CACHE)
    assert EXACT in arm.self_test(report, "-static", emulator=["qemu-aarch64"])


@pytest.mark.parametrize(
    "name", ["kws_ref_model", "vww_96_float", "mobilenet_v3_small", "lstm_tagger"]
)
def test_whole_models_on_arm(name, tmp_path):
    needs("aarch64-linux-gnu-gcc", "qemu-aarch64")
    model, inputs = model_named(name, tmp_path)
    report = emit(model, tmp_path, *inputs, "--name", "model", "--target", "aarch64")
    arm = Compiler("aarch64-linux-gnu-gcc", CACHE)
    assert "passed" in arm.self_test(report, "-static", emulator=["qemu-aarch64"])


def test_javascript_runs_a_wasm_bundle(tmp_path):
    needs("clang", "wasm-ld", "node")
    model = parsed("g (float[5] x) => (int64[] y) { y = NonZero(x) }")
    folder = Path(emit(model, tmp_path, "--target", "wasm", "--weights", "file")["folder"])
    call("make", "-s", "-C", folder, "all", "check")
    script = """import { readFileSync as read } from 'fs'; import { load } from './model.mjs';
      const model = await load(read('build/model.wasm'), read('model.weights.bin'));
      const { y } = model.run({ x: [0, 2, 0, 0, 1] }); console.log(`${y.shape} ${y.data}`)"""
    assert call("node", "--input-type=module", "-e", script, cwd=folder) == "1,2 1,4\n"


def test_cmake_builds_it(tmp_path):
    folder = emit(EXAMPLE / "model.onnx", tmp_path, "--weights", "file")["folder"]
    call("cmake", "-S", folder, "-B", tmp_path / "build", "-DCMAKE_C_COMPILER=clang")
    call("cmake", "--build", tmp_path / "build")
    call("ctest", "--no-tests=error", cwd=tmp_path / "build")


@pytest.mark.parametrize("flags", ["gcc -O2 -march=native", "clang -O2", "gcc"])
def test_it_builds_without_its_own_flags(flags, tmp_path):
    report = emit(EXAMPLE / "model.onnx", tmp_path)
    sources = [*report["sources"], "programs/selftest.c"]
    call(*flags.split(), *STRICT, *sources, "-o", "selftest", cwd=report["folder"])
    assert EXACT in call(tmp_path / "bundle/selftest")


GLOW_PROGRAM = """#include <stdio.h>
#include <string.h>
#include "net.h"
GLOW_MEM_ALIGN(NET_MEM_ALIGN) uint8_t constants[NET_CONSTANT_MEM_SIZE] = {
#include "net.weights.txt"
};
GLOW_MEM_ALIGN(NET_MEM_ALIGN) uint8_t ends[NET_MUTABLE_MEM_SIZE];
GLOW_MEM_ALIGN(NET_MEM_ALIGN) uint8_t activations[NET_ACTIVATIONS_MEM_SIZE];
int main() {
  const float x[] = {1, 2, 3};
  memcpy(GLOW_GET_ADDR(ends, NET_x), x, sizeof x);
  if (net(constants, ends, activations) != GLOW_SUCCESS) return 1;
  for (int i = 0; i < 3; i++) printf("%g ", ((float *)GLOW_GET_ADDR(ends, NET_y))[i]);
}
"""


def test_a_program_written_for_glow(tmp_path):
    model = parsed("g (float[3] x) => (float[] y) { y = Softmax(x) }")
    folder = Path(emit(model, tmp_path, "--name", "net", "--weights", "file")["folder"])
    (folder / "main.cpp").write_text(GLOW_PROGRAM)
    call("make", "-s", "glow", cwd=folder)
    call("clang++", *STRICT, "main.cpp", "net.o", "-o", "main", cwd=folder)
    got = np.array(call(folder / "main").split(), np.float32)
    np.testing.assert_allclose(got, np.exp([1, 2, 3]) / np.exp([1, 2, 3]).sum(), rtol=1e-5)
