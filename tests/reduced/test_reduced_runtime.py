"""Reduced runtimes give the full library's results, bit for bit. `make test-reduced` runs this."""

import platform
import re
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper
from runtimes import IS_X86, Runtime, build, checked, full_runtime

import small_models
from graph_text import parsed
from harness import BINARY, instruction_sets, onnxlab, saved
from small_models import IMAGE, Builder, images

NODE_TESTS = Path(onnx.__file__).parent / "backend/test/data/node"
SETS = "avx2" if "avx2" in instruction_sets() else "portable"
ISA = SETS if IS_X86 else None


@pytest.fixture(scope="module")
def full():
    return full_runtime(BINARY)


def runtime_for(folder, *paths, sets=SETS):
    onnxlab("ops", *paths, "-o", folder / "operators.config")
    return build(folder / "operators.config", sets)


def assert_same(reduced, full, path, feeds, isa=ISA):
    got, want = reduced.call(path, feeds, isa), full.call(path, feeds, isa)
    assert (got.returncode, want.returncode) == (0, 0), got.stderr + want.stderr
    assert got.stdout == want.stdout != b""
    assert got.stderr.splitlines()[:-1] == want.stderr.splitlines()[:-1]


def inverted_residuals():
    """The operators and windows of mobilenet_v2."""
    b = Builder()

    def clipped(x):
        bounds = [b.Constant(value=numpy_helper.from_array(np.float32(n))) for n in (0, 6)]
        return b.Clip(x, *bounds)

    x = clipped(b.conv("input", 3, 12, size=3, stride=2))
    for wide, stride in [(40, 1), (35, 2), (72, 1)]:
        y = b.conv(clipped(b.conv(x, 12, wide)), wide, wide, 3, stride, group=wide)
        y = b.conv(clipped(y), wide, 12)
        x = b.Add(x, y) if stride == 1 else y
    return b.model(IMAGE, b.classify(x, 12), x), images


@pytest.fixture(scope="class")
def folder(tmp_path_factory):
    return saved(inverted_residuals()[0], tmp_path_factory.mktemp("mobilenet")).parent


@pytest.fixture(scope="class")
def reduced(folder):
    return runtime_for(folder, folder)


class TestMobilenet:
    def test_is_under_400_kb(self, reduced, folder):
        lines = (folder / "operators.config").read_text().splitlines()
        assert lines[2:] == ["ai.onnx;17;Add,Clip,Constant,Conv,Flatten,Gemm,GlobalAveragePool"]
        assert reduced.stripped_size() < 400_000

    @pytest.mark.skipif(platform.system() != "Linux", reason="it reads ELF")
    def test_needs_libc_alone_and_cannot_save(self, reduced):
        needed = re.findall(r"NEEDED.*\[(\w+)", checked("readelf", "-d", reduced.library))
        assert "libc" in needed and set(needed) <= {"libc", "libm", "libpthread", "ld"}
        exported = checked("nm", "-D", "--defined-only", reduced.library).split()
        assert "oxl_session_run" in exported and "oxl_save_model" not in exported

    def test_results_shared_and_static(self, reduced, full, folder, rng):
        for runtime in reduced, Runtime(reduced.library.parent, static=True):
            for feeds in images(rng):
                assert_same(runtime, full, folder / "model.onnx", feeds)

    def test_integers_and_float64_work_too(self, reduced, full, rng, tmp_path):
        for name, dtype in [("int64", "i8"), ("double", "f8"), ("float16", "f2")]:
            model = parsed(f"g ({name}[9] x) => ({name}[9] y) {{ y = Add(x, x) }}")
            feeds = {"x": (99 * rng.random(9)).astype(dtype)}
            assert_same(reduced, full, saved(model, tmp_path), feeds)

    def test_a_model_that_needs_more_is_told_the_line(self, reduced, tmp_path):
        body = "a = Sigmoid(x) b = Add(a, x) c = Tanh(b) y = local.Mine(c)"
        model = parsed(f"g (float[2] x) => (float[2] y) {{ {body} }}", opset=14)
        result = reduced.call(saved(model, tmp_path), {}, ISA)
        message, line = result.stderr.decode().splitlines()
        assert result.returncode == 2 and "add this to its config" in message
        assert "local.Mine" in message and line == "ai.onnx;14;Sigmoid,Tanh"

    def test_a_model_that_could_be_faster_is_told_the_line(self, reduced, full, rng, tmp_path):
        b = Builder()
        y = b.conv(b.conv(b.conv("input", 3, 16), 16, 16, 3), 16, 16, 5, group=16)
        path, feeds = saved(b.model(IMAGE, y), tmp_path), images(rng)[0]
        got, want = reduced.call(path, feeds, ISA), full.call(path, feeds, ISA)
        assert b"\n# onnxlab: winograd,wide_depthwise\n" in got.stderr
        numbers = [np.frombuffer(result.stdout, "f4", offset=32) for result in (got, want)]
        np.testing.assert_allclose(*numbers, atol=1e-4)

    @pytest.mark.skipif(SETS != "avx2", reason="it takes a processor with AVX2")
    def test_a_set_that_it_lacks_is_refused(self, reduced, folder, rng):
        result = reduced.call(folder / "model.onnx", images(rng)[0], "portable")
        assert b"add portable to OXL_INSTRUCTION_SETS" in result.stderr
        assert reduced.call(folder / "model.onnx", images(rng)[0], None).returncode == 0


def spelt_out_formulas():
    """What the passes turn into operators that the model does not have."""
    b = Builder()
    x = b.Mul(b.Mul("x", b.Clip(b.Add("x", 3.0), 0.0, 6.0)), 1 / 6)
    centred = b.Sub(x, b.ReduceMean(x, axes=[-1]))
    deviation = b.Sqrt(b.Add(b.ReduceMean(b.Mul(centred, centred), axes=[-1]), 1e-5))
    y = b.Add(b.Mul(b.Div(centred, deviation), b.random(40)), b.random(40))
    return b.model({"x": ("f4", [7, 40])}, y), lambda rng: [{"x": rng.random((7, 40), "f4") * 5}]


def quantized():
    b = Builder()

    def rounded(x, scale=0.05, zero=np.uint8(120)):  # noqa: B008
        return b.DequantizeLinear(b.QuantizeLinear(x, scale, zero), scale, zero)

    def weight(*shape):
        return b.DequantizeLinear(b.rng.integers(-99, 99, shape, "i1"), 0.003, np.int8(0))

    x = rounded(b.Relu(b.Conv(rounded("input"), weight(12, 3, 3, 3))))
    y = rounded(b.Sigmoid(rounded(b.Conv(x, weight(12, 12, 1, 1)))), 1 / 256, np.uint8(0))
    y = rounded(b.Concat(rounded(b.Add(x, y)), rounded(b.Mul(x, y)), axis=1))
    y = rounded(b.AveragePool(rounded(b.LeakyRelu(y)), kernel_shape=[2, 2]))
    flat = rounded(b.Flatten(rounded(b.GlobalAveragePool(y))))
    ends = [b.Gemm(flat, weight(24, 9)), b.MatMul(flat, weight(24, 9))]
    ends += [rounded(b.Gemm(flat, weight(24, 8))), rounded(b.MatMul(flat, weight(24, 8)))]
    wide = b.MatMul(b.MatMul(flat, b.random(24, 256)), weight(256, 256))
    return b.model(IMAGE, *ends, wide, b.Conv(y, weight(5, 24, 1, 1))), images


def loop_and_function():
    model = parsed("""
        g (float[5] x, int64 n) => (float[5] y, float[5] same) {
          y = Loop(n, "", x) <body = turn (int64 i, bool go, float[5] v) => (bool on, float[5] w) {
            on = Or(go, go)
            w, unused = local.Wave(v)
          }>
          z, same = local.Wave(x)
        }
        <domain: "local", opset_import: ["": 17]>
        Wave (a) => (b, a) { b = Sin(a) }""")
    return model, lambda rng: [{"x": rng.random(5, "f4"), "n": np.int64(3)}]


@pytest.mark.parametrize(
    "make", [*small_models.ALL, spelt_out_formulas, quantized, loop_and_function]
)
def test_each_model_runs_on_its_own_config(make, full, rng, tmp_path):
    model, all_feeds = make()
    reduced = runtime_for(tmp_path, saved(model, tmp_path))
    for feeds in all_feeds(rng):
        assert_same(reduced, full, tmp_path / "model.onnx", feeds)


def plain_feeds(folder):
    """None unless all inputs are tensors of numbers."""
    feeds = {}
    for k, value in enumerate(onnx.load(folder / "model.onnx").graph.input):
        dtype = value.type.tensor_type.elem_type
        if not dtype or helper.tensor_dtype_to_np_dtype(dtype).kind not in "fiub":
            return None
        tensor = onnx.load_tensor(folder / f"test_data_set_0/input_{k}.pb")
        feeds[value.name] = numpy_helper.to_array(tensor)
    return feeds


@pytest.mark.parametrize("initials", ["[a-f]", "[g-q]", "[r-z]"])
def test_backend_suite_in_parts(initials, full, tmp_path):
    cases = {folder: plain_feeds(folder) for folder in sorted(NODE_TESTS.glob(f"test_{initials}*"))}
    cases = {folder: feeds for folder, feeds in cases.items() if feeds is not None}
    reduced, compared = runtime_for(tmp_path, *cases), 0
    for folder, feeds in cases.items():
        want = full.call(folder / "model.onnx", feeds, ISA)
        got = reduced.call(folder / "model.onnx", feeds, ISA)
        assert got.returncode == want.returncode, (folder.name, got.stderr)
        if not re.search("bernoulli|random|training_dropout", folder.name):
            assert got.stdout == want.stdout, folder.name
        compared += not want.returncode
    assert compared > 300


@pytest.mark.skipif(not IS_X86, reason="other processors have no choice of sets")
def test_every_instruction_set(full, rng, tmp_path):
    models = {tmp_path / make.__name__: make() for make in (inverted_residuals, quantized)}
    paths = [saved(model, folder) for folder, (model, _) in models.items()]
    reduced = runtime_for(tmp_path, *paths, sets="portable,avx2,avx512")
    for isa in instruction_sets():
        for path in paths:
            assert_same(reduced, full, path, images(rng)[1], isa)
