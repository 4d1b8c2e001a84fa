"""`onnxlab compare`: silent on honest rounding, and exact on planted faults."""

import json
import os
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import pytest
from onnx import helper

from debugging import signed_layers
from faults import (
    FAULTS,
    change_weight,
    disguised,
    every_value,
    feeds_for,
    folded,
    network,
    planted,
)
from graph_text import parsed
from harness import (
    BINARY,
    IS_SANITIZED,
    onnxlab,
    onnxlab_json,
    printed_and_peak,
    refusal,
    run_ort,
    shared,
)
from small_models import Builder
from test_jobs import follow
from test_server import serving

TWO = ("--backends", "native,ort")


@pytest.fixture
def compare(tmp_path):
    """Models and dicts of arrays become files; the first dict is the inputs."""

    def call(*args, command="compare", **options):
        words = []
        for k, arg in enumerate(args):
            if isinstance(arg, onnx.ModelProto):
                onnx.save(arg, tmp_path / f"{k}.onnx")
                words.append(tmp_path / f"{k}.onnx")
            elif isinstance(arg, dict):
                np.savez(tmp_path / f"{k}.npz", **arg)
                words += ["--against" if "--inputs" in words else "--inputs", tmp_path / f"{k}.npz"]
            else:
                words.append(arg)
        result = onnxlab(command, "--json", *words, status=None, **options)
        assert result.returncode in (0, 1), result.stderr
        assert "Sanitizer" not in result.stderr, result.stderr  # It exits with 1 too.
        answer = json.loads(result.stdout)
        assert answer["match"] == (answer["first_divergence"] is None) == (result.returncode == 0)
        return answer

    return call


def culprit(answer):
    return answer["first_divergence"] and answer["first_divergence"]["node"]


def verdicts(answer):
    return {row["value"]: row["verdict"] for row in answer["values"]}


def noise(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape).astype("f4")


# ---- Planted faults ----


@pytest.mark.parametrize(("seed", "fault"), list(enumerate(FAULTS)))
def test_a_planted_fault_is_named_exactly(compare, seed, fault):
    rng, model, feeds = np.random.default_rng(seed), network(seed, 200), feeds_for(seed)
    wrong, name = planted(model, fault, rng)
    answer = compare(model, wrong, feeds)
    assert culprit(answer) == name
    if "NaN" not in fault:
        assert list(verdicts(answer).values()).count("fault") == 1

    other, names = disguised(wrong if fault == "epsilon" else folded(wrong), rng)
    assert culprit(compare(model, other, feeds)) == names[name]
    if name != "stray":
        assert culprit(compare(model, feeds, run_ort(every_value(wrong), feeds))) == name


def gated_layers(fused, wrong=None, factor=1.0):
    """Fusing leaves hardly an operator as it was, so nothing but the elements can pair values."""
    b, x = Builder(), "x"
    for layer in range(10):
        weight, bias = b.random(6, 6, 1, 1, fan_in=3), b.random(6)
        weight = weight * np.float32(factor if layer == wrong else 1)
        if fused:
            x = b.Conv(x, weight, bias)
            b.nodes[-1].name = f"conv{layer}"
            x = b.HardSwish(x)
        else:
            x = b.Add(b.Conv(x, weight / 2), bias.reshape(6, 1, 1) / 2)
            x = b.Add(x, x)
            x = b.Mul(x, b.HardSigmoid(x, alpha=1 / 6))
    return b.model({"x": ("f4", [1, 6, 5, 5])}, x)


@pytest.mark.parametrize("factor", [1.01, -1])
@pytest.mark.parametrize("wrong", [2, 6])
def test_a_fault_is_named_where_no_name_or_structure_is_left(compare, wrong, factor):
    feeds, rng = {"x": noise(1, 6, 5, 5)}, np.random.default_rng(0)
    assert compare(gated_layers(False), disguised(gated_layers(True), rng)[0], feeds)["match"]
    other, names = disguised(gated_layers(True, wrong, factor), rng)
    assert culprit(compare(gated_layers(False), other, feeds)) == names[f"conv{wrong}"]


def test_the_errors_are_those_that_numpy_finds(compare):
    text = "g (float[500] x) => (float[500] y) <float k = {{{}}}> {{ a = Mul(x, k)\n y = Exp(a) }}"
    x = noise(500)
    a, y = compare(parsed(text.format(1.0)), parsed(text.format(1.01)), {"x": x})["values"]
    gap = np.abs(np.exp(x * np.float32(1.01)) - np.exp(x))
    assert a["own"]["relative"] == pytest.approx(0.01, rel=1e-3)
    assert y["own"]["relative"] == 0
    assert y["accumulated"]["largest"] == pytest.approx(gap.max(), rel=1e-3)
    assert y["accumulated"]["mean"] == pytest.approx(gap.mean(), rel=1e-3)
    norm = np.linalg.norm(gap) / np.linalg.norm(np.exp(x))
    assert y["accumulated"]["norm"] == pytest.approx(norm, rel=1e-3)


def save_wrong_rewrite(folder):
    """Gives the optimized model, and the BatchNormalization that is folded wrongly."""
    original = network(1, 1000)
    norms = [node for node in original.graph.node if node.op_type == "BatchNormalization"]
    norm = norms[len(norms) * 2 // 3]
    optimized = folded(original, wrong=norm.name)
    onnx.save(original, folder / "original.onnx")
    onnx.save(optimized, folder / "optimized.onnx")
    np.savez(folder / "inputs.npz", **feeds_for(1))
    return optimized, norm


def test_find_a_wrong_rewrite(tmp_path):
    optimized, norm = save_wrong_rewrite(tmp_path)
    conv = "node" + norm.input[0]

    (found, against, reduced, again), _ = follow("find-a-wrong-rewrite.md", tmp_path)
    for report in found, again:
        assert f"First fault: node '{conv}' (Conv)" in report
        assert f"Sources   '{conv}' (Conv), '{norm.name}' (BatchNormalization)" in report
        assert "Pass      fold-batch-norm" in report
    assert f"First fault: node '{conv}' (Conv)" in against
    assert " nodes to 1 in " in reduced
    for name, nodes in ("model", [conv]), ("reference", [conv, norm.name]):
        onnx.checker.check_model(tmp_path / f"case/{name}.onnx", full_check=True)
        assert [node.name for node in onnx.load(tmp_path / f"case/{name}.onnx").graph.node] == nodes
    onnxlab("test", tmp_path / "case", "--rtol", "1e-5", "--atol", "1e-5", status=1)

    optimized, names = disguised(optimized, np.random.default_rng(1))
    onnx.save(optimized, tmp_path / "optimized.onnx")
    answer = onnxlab_json("compare", "original.onnx", "optimized.onnx", cwd=tmp_path, status=1)
    assert culprit(answer) == names[conv]


@pytest.mark.parametrize("factor", [1.001, -3])
def test_a_wrong_fold_among_hundreds_of_like_layers(compare, factor):
    def layers(fold):
        b, x, rng = Builder(), "x", np.random.default_rng(1)
        for layer in range(250):
            p, q, shift = rng.uniform(0.8, 1.25, 3)
            x = b.Mul(x, p * q * (factor if layer == 170 else 1)) if fold else b.Mul(b.Mul(x, p), q)
            b.nodes[-1].name = f"mul{layer}"
            x = b.Tanh(b.Add(x, shift - 1))
        return b.model({"x": ("f4", [2, 8])}, x)

    assert culprit(compare(layers(False), layers(True))) == "mul170"


def test_a_fault_is_seen_beside_an_attention_mask(compare):
    text = """g (float[8,8] x, float[8,8] mask) => (float[8,8] y) <float k = {{{}}}>
              {{ y = Sum(x, mask, k) }}"""
    feeds = {"x": noise(8, 8), "mask": np.triu(np.full((8, 8), -3e38, "f4"), 1)}
    assert culprit(compare(parsed(text.format(0.0)), parsed(text.format(0.001)), feeds)) == "y"


def test_a_fault_is_seen_among_tiny_values(compare):
    text = "g (float[4000] x) => (float[4000] y) <float k = {{{}}}> {{ y = Mul(x, k) }}"
    models = parsed(text.format(1e-25)), parsed(text.format(1.001e-25))
    assert culprit(compare(*models, {"x": noise(4000)})) == "y"


@pytest.mark.parametrize("odd", [np.nan, np.inf])
@pytest.mark.parametrize("options", [[], ["--atol", "1e30", "--rtol", "1e30"]])
def test_what_is_not_finite_never_passes_for_a_number(compare, odd, options):
    model = parsed("g (float[3000] x) => (float[3000] y) { y = Neg(x) }")
    x = noise(3000)
    y = -x
    y[1500] = odd
    assert culprit(compare(model, {"x": x}, {"y": y}, *options)) == "y"
    assert culprit(compare(model, {"x": -y}, {"y": -x}, *options)) == "y"
    assert compare(model, {"x": -y}, {"y": y}, *options)["match"]


def test_large_integers_must_be_equal(compare):
    model = parsed("g (int64[2] x) => (int64[2] y) { y = Neg(x) }")
    x = np.array([2**62, 5])
    assert culprit(compare(model, {"x": x}, {"y": -x + [1, 0]})) == "y"


def test_a_changed_shape_is_a_fault(compare):
    text = """g (float[1,2,8,8] x) => (y) {{
        a = Relu(x)\n b = MaxPool<kernel_shape=[{0},{0}]>(a)
        c = Tanh(b)\n y = GlobalMaxPool(c) }}"""
    answer = compare(parsed(text.format(2)), parsed(text.format(3)), {"x": noise(1, 2, 8, 8)})
    assert culprit(answer) == "b"


def test_the_users_tolerance_replaces_ours(compare):
    text = "g (float[9] x) => (float[9] y) <float k = {{{}}}> {{ y = Mul(x, k) }}"
    models, feeds = (parsed(text.format(1.0)), parsed(text.format(1.01))), {"x": noise(9)}
    assert compare(*models, feeds, "--rtol", "0.011")["match"]
    assert not compare(*models, feeds, "--rtol", "0.009")["match"]


# ---- Honest differences ----


@pytest.mark.parametrize("seed", range(2))
def test_deep_networks_are_quiet(compare, tmp_path, seed):
    model, feeds = network(seed, 600), feeds_for(seed)
    answer = compare(model, feeds, *TWO)
    assert answer["match"]
    assert len(answer["values"]) == len(model.graph.node)
    assert max(row["own"]["relative"] for row in answer["values"]) > 0

    assert compare(model, feeds)["match"]
    assert compare(model, disguised(folded(model), np.random.default_rng(seed))[0], feeds)["match"]


@pytest.mark.slow
def test_the_shared_graphs_are_quiet(compare, tmp_path):
    fill = shared("models/fill_weights.py")
    for name in "mobilenet_v3_small", "lstm_tagger":
        graph = next(shared("models/graphs").glob(f"{name}.*graph.gz"))
        subprocess.run([sys.executable, fill, tmp_path, graph], check=True)
        assert compare(tmp_path / name / "model.onnx", *TWO)["match"]


def test_short_stretches_give_the_same_rows(compare):
    b, x = Builder(), "x"
    for _ in range(8):
        x = b.Add(x, b.Tanh(b.Mul(x, 0.7)))
    model = b.model({"x": ("f4", [50_000])}, x)
    whole, pieces = (compare(model, *TWO, "--memory", size) for size in (1000, 1))
    assert pieces["runs"] > whole["runs"]
    assert set(verdicts(pieces).values()) == {"agrees"}
    assert [row["own"] for row in pieces["values"]] == [row["own"] for row in whole["values"]]


def test_float16_is_quiet_but_for_a_fault(compare, tmp_path):
    model, feeds = network(3, 200), feeds_for(3)
    conv = [node for node in model.graph.node if node.op_type == "Conv"][7]
    for factor, name in (1, None), (1.05, conv.name):
        other = onnx.ModelProto.FromString(model.SerializeToString())
        change_weight(other, conv.input[1], lambda w, factor=factor: w * factor)
        onnx.save(other, tmp_path / "wide.onnx")
        onnxlab("edit", tmp_path / "wide.onnx", "-e", "float16 all", "-o", tmp_path / "half.onnx")
        assert culprit(compare(model, tmp_path / "half.onnx", feeds)) == name
    assert compare(tmp_path / "half.onnx", feeds, *TWO)["match"]


def convolutions(quantized, wrong=None):
    b, x = Builder(), "x"
    for layer in range(12):
        weight = b.random(8, 8, 3, 3, fan_in=36)
        if quantized:
            x = b.DequantizeLinear(b.QuantizeLinear(x, 0.06, np.uint8(128)), 0.06, np.uint8(128))
            scale = np.abs(weight).max() / 63
            levels = np.round(weight / scale).astype("i1")
            weight = b.DequantizeLinear(levels, scale * (1.5 if layer == wrong else 1))
        x = b.Conv(x, weight, pads=[1] * 4)
        b.nodes[-1].name = f"conv{layer}"
        x = b.Relu(x)
    return b.model({"x": ("f4", [1, 8, 20, 20])}, x)


def test_quantized_models_are_quiet_but_for_a_fault(compare):
    feeds = {"x": noise(1, 8, 20, 20)}
    assert compare(convolutions(True), feeds, *TWO)["match"]
    assert compare(convolutions(True), feeds)["match"]
    for first in convolutions(False), convolutions(True):
        assert compare(first, convolutions(True), feeds)["match"]
        assert culprit(compare(first, convolutions(True, wrong=7), feeds)) == "conv7"


def test_quantized_weights_against_quantized_values_too(compare):
    def layer(rounds):
        b = Builder()
        weight = b.DequantizeLinear(np.round(b.random(8, 8, 3, 3) * 20).astype("i1"), 0.01)
        x = b.DequantizeLinear(b.QuantizeLinear("x", 0.1, np.int8(0)), 0.1) if rounds else "x"
        return b.model({"x": ("f4", [1, 8, 20, 20])}, b.Conv(x, weight))

    assert compare(layer(False), layer(True), {"x": noise(1, 8, 20, 20)})["match"]


def test_signed_bytes_are_seen_as_written(compare):
    answer = compare(signed_layers(), {"x": np.float32([[1, -2, 3, 0.5]])})
    assert {row["accumulated"]["relative"] for row in answer["values"]} == {0}


def linear_convolutions(wrong=None, real_ports=True):
    """The same network in QLinear operators, whose range does the work of each Relu."""
    floats, b = convolutions(False), Builder()
    scale, zero = 0.06, np.int8(0)
    x = b.QuantizeLinear("x", scale, zero) if real_ports else "x"
    for layer, tensor in enumerate(floats.graph.initializer):
        weight = onnx.numpy_helper.to_array(tensor)
        step = float(np.abs(weight).max() / 127)
        levels = np.round(weight / step).astype("i1"), step * (1.5 if layer == wrong else 1)
        given, (scale, zero) = (x, scale, zero), (0.06, np.int8(-128))
        x = b.QLinearConv(*given, *levels, np.int8(0), scale, zero, pads=[1] * 4)
        b.nodes[-1].name = f"linear{layer}"
    x = b.DequantizeLinear(x, scale, zero) if real_ports else x
    return b.model({"x": ("f4" if real_ports else "i1", [1, 8, 20, 20])}, x)


@pytest.mark.parametrize("real_ports", [True, False])
def test_levels_are_compared_as_the_numbers_that_they_stand_for(compare, real_ports):
    floats, feeds = convolutions(False), {"x": noise(1, 8, 20, 20)}
    right = linear_convolutions(None, real_ports)
    answer = compare(floats, right, feeds)
    assert (answer["match"], len(answer["values"])) == (True, 12)
    for wrong in 0, 7, 11:
        other = linear_convolutions(wrong, real_ports)
        assert culprit(compare(floats, other, feeds)) == f"linear{wrong}"
    levels = {"x": np.round(feeds["x"] / 0.06).astype("i1")}
    assert compare(right, floats, feeds if real_ports else levels)["match"]


JUMPS = {
    "ArgMax": "y = ArgMax<axis=1>(s)",
    "TopK": "v, y = TopK(s, three)",
    "Floor": "y = Floor(s)",
    "Greater": "y = Greater(s, one)",
    "Cast": "y = Cast<to=6>(s)",
}


@pytest.mark.parametrize("jump", JUMPS.values(), ids=JUMPS)
def test_near_ties_may_go_either_way(compare, jump):
    model = parsed(
        f"""g (float[50,8] x) => (y) <float k = {{0.1}}, float one = {{1}}, int64[1] three = {{3}}>
            {{ s = Div(x, k)\n {jump} }}"""
    )
    ties = (0.1 + 1e-8 * noise(50, 8)).astype("f4")
    nudged = ties * (1 + 2e-7 * noise(50, 8, seed=1))
    answer = compare(model, {"x": ties}, run_ort(model, {"x": nudged}))
    assert verdicts(answer) == {"y": "sensitive"}
    far = {"x": noise(50, 8)}
    assert not compare(model, far, run_ort(model, {"x": noise(50, 8, seed=1)}))["match"]


def test_a_lone_discontinuity_must_be_exact(compare):
    text = "g (float[2,3] x) => (y) {{ y = ArgMax<axis=1, select_last_index={}>(x) }}"
    feeds = {"x": np.full((2, 3), 0.3, "f4")}
    assert culprit(compare(parsed(text.format(0)), parsed(text.format(1)), feeds)) == "y"


def test_sums_that_cancel_are_sensitive(compare):
    model = parsed("g (float[4,3000] x) => (y) { y = ReduceMean<axes=[1]>(x) }")
    x = noise(4, 3000)
    answer = compare(model, {"x": x - x.mean(1, keepdims=True)}, *TWO)
    assert verdicts(answer) == {"y": "sensitive"}


def test_random_values_hide_no_later_fault(compare):
    text = "g (float[99] x) => (y) {{ r = RandomNormalLike(x)\n a = Add(r, x)\n y = {}(a) }}"
    answer = compare(parsed(text.format("Tanh")), *TWO)
    assert verdicts(answer) == {"r": "random", "a": "agrees", "y": "agrees"}
    assert culprit(compare(parsed(text.format("Tanh")), parsed(text.format("Erf")), *TWO)) == "y"


def test_a_scale_that_is_moved_is_no_fault(compare):
    text = """g (float[99] x) => (y) <float p = {{{}}}, float q = {{{}}}>
              {{ a = Mul(x, p)\n b = Relu(a)\n c = Mul(b, q)\n y = Tanh(c) }}"""
    assert compare(parsed(text.format(2, 3)), parsed(text.format(3, 2)))["match"]


def test_a_shape_may_be_said_in_another_way(compare):
    text = """g (float[N,6] x) => (y) <int64[1] k = {{{}}}>
      {{ n = Shape<end=1>(x)\n s = Concat<axis=0>(n, k)\n y = Reshape(x, s) }}"""
    assert compare(parsed(text.format(6)), parsed(text.format(-1)))["match"]


def test_inputs_and_outputs_may_be_renamed_and_reordered(compare):
    first = parsed("g (float[5] a, float[5] b) => (p, q) { p = Sub(a, b)\n q = Tanh(p) }")
    second = parsed("g (float[5] u, float[5] v) => (s, r) { r = Sub(v, u)\n s = Tanh(r) }")
    answer = compare(first, second)
    assert answer["match"]
    assert "the input 'v' is taken to be 'a'" in answer["notes"]


# ---- Faults that exposing hides ----


def overflowing_fold(layers=40):
    """Right as written. Folding the Mul into the weights makes them infinite."""
    b, x = Builder(), "x"
    for layer in range(layers):
        if layer == layers * 2 // 3:
            small = b.Sin(b.Mul(x, 1e-30))
            x = b.Conv(small, np.full((2, 2, 1, 1), 1e20))
            b.nodes[-1].name = "conv"
            x = b.Mul(x, np.full((1, 2, 1, 1), 1e19))
            b.nodes[-1].name = "mul"
            x = b.Mul(b.Abs(x), 1e-9)
        x = b.Tanh(b.conv(x, 2, 2))
    return b.model({"x": ("f4", [1, 2, 4, 4])}, x)


@pytest.mark.parametrize(
    ("backends", "blamed"),
    [("native:opt-level=none,ort", "candidate"), ("ort,ort:opt-level=none", "reference")],
)
def test_a_hidden_fault_is_found_with_cut_down_models(compare, backends, blamed):
    fault = compare(overflowing_fold(), "--backends", backends)["first_divergence"]
    assert (fault["node"], fault["sources"]) == ("mul", ["conv", "mul"])
    assert (fault["hidden"], fault["blamed"]) == (True, blamed)
    assert fault["pass"] == "ort optimization level 'basic'"


def test_the_zero_pad_of_an_old_onnx_runtime(compare):
    library = os.environ.get("ONNXLAB_OLD_ORT_LIBRARY")
    if not library:
        pytest.skip("ONNXLAB_OLD_ORT_LIBRARY does not name ONNX Runtime 1.26")
    model = shared("cases/zero_pad_then_maxpool/model.onnx")
    fault = compare(model, *TWO, "--library", library)["first_divergence"]
    assert (fault["node"], fault["sources"]) == ("MaxPool_y", ["Pad_p", "MaxPool_y"])


# ---- Inside nodes ----

LOOP = """g (float[4] x) => (y) <int64 n = {{9}}, int64 five = {{5}}, float k = {{1.1}}> {{
  e = Exp(x)
  [loop] y = Loop<body = b (int64 i, bool go, float[4] s) => (bool on, float[4] t) {{
    on = Identity(go)
    m = Mul(s, k)
    late = Equal(i, five)
    [if] t = If<then_branch = p () => (float[4] u) {{ w = Add(m, e)\n [inner] u = {}(w) }},
                else_branch = q () => (float[4] v) {{ v = Sin(m) }}>(late)
  }}>(n, "", x) }}"""


def test_a_fault_is_followed_into_loops_and_branches(compare):
    fault = compare(parsed(LOOP.format("Tanh")), parsed(LOOP.format("Erf")))["first_divergence"]
    assert fault["node"] == "inner"
    assert [(level["node"], level["place"]) for level in fault["within"]] == [
        ("loop", "iteration 5 of the body"),
        ("if", "the then branch"),
    ]


def test_a_fault_is_followed_into_a_scan(compare):
    text = """g (float[3] s, float[3,6] x) => (y, z) {{
      y, z = Scan<num_scan_inputs=1, scan_input_axes=[1], scan_input_directions=[1],
        body = b (float[3] a, float[3] r) => (float[3] c, float[3] d)
          {{ [inner] e = {}(r)\n c = Add(a, e)\n d = Neg(c) }}>(s, x) }}"""
    x = np.ones((3, 6), "f4")
    x[1, 4] = -1
    models = parsed(text.format("Relu")), parsed(text.format("Abs"))
    fault = compare(*models, {"s": noise(3), "x": x})["first_divergence"]
    assert (fault["node"], fault["within"][0]["place"]) == ("inner", "iteration 1 of the body")


def test_a_fault_is_followed_into_a_function(compare):
    def calling(op_type):
        model = parsed("g (float[9] x) => (y) { [call] y = local.f(x) }")
        body = [helper.make_node("Exp", ["a"], ["b"]), helper.make_node(op_type, ["b"], ["c"])]
        model.functions.append(
            helper.make_function("local", "f", ["a"], ["c"], body, [helper.make_opsetid("", 17)])
        )
        model.opset_import.append(helper.make_opsetid("local", 1))
        return model

    fault = compare(calling("Tanh"), calling("Erf"))["first_divergence"]
    assert (fault["operator"], fault["within"][0]["node"]) == ("Erf", "call")


# ---- Polygraphy ----


def polygraphy(folder, *args):
    program = shutil.which("polygraphy", path=os.path.dirname(sys.executable))
    words = [
        sys.executable,
        program,
        "run",
        "model.onnx",
        "--onnxrt",
        "--onnx-outputs",
        "mark",
        "all",
    ]
    return subprocess.run([*words, *args], cwd=folder, capture_output=True, text=True)


@pytest.mark.slow
def test_polygraphy_agrees_with_our_files_and_we_with_its(tmp_path):
    model = network(0, 30)
    onnx.save(model, tmp_path / "model.onnx")
    ours = "--random-inputs", "--all-values", "--save-inputs", "in.json", "-o", "out.json"
    onnxlab("run", "model.onnx", *ours, cwd=tmp_path)
    loaded = polygraphy(tmp_path, "--load-inputs", "in.json", "--load-outputs", "out.json")
    assert loaded.returncode == 0, loaded.stdout
    assert loaded.stdout.count("PASSED | Output:") == len(model.graph.node)

    saving = "--iterations", "2", "--save-inputs", "its_in.json", "--save-outputs", "its_out.json"
    assert polygraphy(tmp_path, *saving).returncode == 0
    words = "compare", "model.onnx", "--inputs", "its_in.json", "--against", "its_out.json"
    answer = onnxlab_json(*words, "--iteration", "2", cwd=tmp_path)
    assert list(verdicts(answer).values()) == ["agrees"] * len(model.graph.node)
    onnxlab(*words[:3], "in.json", *words[4:], cwd=tmp_path, status=1)


# ---- Size, usage and the command language ----


@pytest.mark.slow
def test_memory_does_not_grow_with_the_number_of_values(tmp_path):
    if IS_SANITIZED:
        pytest.skip("the sanitizer holds on to memory")
    b, x = Builder(), "x"
    for _ in range(60):
        x = b.Neg(x)
    onnx.save(b.model({"x": ("f4", [1 << 20])}, x), tmp_path / "model.onnx")
    printed, megabytes = printed_and_peak(
        BINARY, "compare", tmp_path / "model.onnx", "--memory", "64"
    )
    assert "60 values" in printed
    assert megabytes < 120  # One side's values come to 240.


def test_refusals(tmp_path):
    onnx.save(parsed("g (float[3] x) => (y) { y = Neg(x) }"), tmp_path / "m.onnx")
    onnx.save(parsed("g (float[4] x) => (y) { y = Neg(x) }"), tmp_path / "four.onnx")
    np.savez(tmp_path / "other.npz", z=noise(3))
    np.savez(tmp_path / "both.npz", x=noise(3), y=-noise(3))
    for words, message in [
        ("--backends native", "two names"),
        ("--backends native,tpu", "tpu"),
        ("four.onnx --against other.npz", "not both"),
        ("four.onnx", "cannot take the first one's input 'x'"),
        ("--against other.npz", "none of the saved values, such as 'z'"),
        ("--against both.npz -i x=1,2,3", "saved with another input 'x'"),
    ]:
        assert message in refusal("compare", "m.onnx", *words.split(), cwd=tmp_path)
    onnxlab("compare", "m.onnx", "--against", "both.npz", cwd=tmp_path)


def test_names_stay_text(tmp_path):
    for op_type in "Tanh", "Erf":
        model = parsed(f"g (float[3] x) => (y) {{ y = {op_type}(x) }}")
        model.graph.node[0].name = "a\x1b[2J\nThe runs match"
        onnx.save(model, tmp_path / f"{op_type}.onnx")
    printed = onnxlab("compare", "Tanh.onnx", "Erf.onnx", cwd=tmp_path, status=1).stdout
    assert "\x1b" not in printed
    assert "\nThe runs match" not in printed


def test_the_page_gets_rows_by_id(tmp_path):
    model, rng = network(2, 60), np.random.default_rng(2)
    wrong, name = planted(model, "gain off", rng)
    other, names = disguised(wrong, rng)
    onnx.save(model, tmp_path / "model.onnx")
    with serving(tmp_path / "model.onnx") as server:
        for side, candidate in ("--other", names[name]), ("--reference", name):
            answer = server.ask(f"compare {side} b.onnx --upload", other.SerializeToString())
            fault = answer["first_divergence"]
            assert fault["node"] == candidate
            assert server.ask(f"node #{fault['node_id']}") == server.ask(f"node {name}")
            faulty = [row["node_id"] for row in answer["values"] if row["verdict"] == "fault"]
            assert faulty == fault["node_ids"] == [fault["node_id"]]
        answer = server.ask("reduce --other b.onnx --upload", other.SerializeToString())
        assert answer["nodes"] == [{"node": names[name], "operator": "LayerNormalization"}]
        assert server.ask("compare --backends native,ort")["match"]
        assert "error" in server.ask(f"compare --backend ort:library={tmp_path}/x.so")


def test_the_page_sees_progress_and_can_stop(tmp_path):
    endless = """g (float[4] x) => (y) <bool go = {1}> {
      y = Loop<body = b (int64 i, bool c, float[4] s) => (bool d, float[4] t)
        { d = Identity(c)\n t = Sin(s) }>("", go, x) }"""
    onnx.save(parsed(endless), tmp_path / "model.onnx")
    with serving(tmp_path / "model.onnx") as server, ThreadPoolExecutor() as pool:
        answer = pool.submit(server.ask, "compare")
        while not server.ask("comparing")["stage"] and not answer.done():
            time.sleep(0.01)
        assert "running" in server.ask("rename y z")["error"]
        server.ask("stop")
        assert "stopped" in answer.result()["error"]
        assert server.ask("comparing")["stage"] is None


@pytest.mark.parametrize(
    "changed",
    ["SequenceInsert(s199, v200, at)", "SequenceInsert(s199, v3)", "SequenceErase(s199)"],
    ids=["place", "item", "operator"],
)
def test_a_long_chain_of_sequences_is_compared_at_a_few_links_and_where_it_was_changed(
    compare, changed
):
    def chain(link):
        nodes = " ".join(
            f"v{k} = Sin(v{k - 1}) [n{k}] s{k} = "
            + (link if k == 200 else f"SequenceInsert(s{k - 1}, v{k})")
            for k in range(1, 301)
        )
        return parsed(f"""g (float[2] v0) => (float[N] y) <int64 at = {{0}}> {{
            s0 = SequenceEmpty() {nodes} y = ConcatFromSequence<axis=0>(s300) }}""")

    report = compare(
        chain("SequenceInsert(s199, v200)"), chain(changed), {"v0": np.float32([1, 2])}
    )
    assert report["first_divergence"]["nodes"] == ["n200"]
    links = [int(row["value"][1:]) for row in report["values"] if row["value"][0] == "s"]
    assert links == [*range(1, 65), 128, 199, 200, 256, 300]
