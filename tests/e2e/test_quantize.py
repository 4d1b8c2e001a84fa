"""`onnxlab quantize`. ONNX Runtime and NumPy judge what it writes."""

import json
import os
import pty
import subprocess

import numpy as np
import onnx
import pytest
from onnx import helper
from PIL import Image

from harness import (
    BINARY,
    EXAMPLE,
    assert_close,
    instruction_sets,
    make_model,
    onnxlab,
    onnxlab_json,
    ort_session,
    refusal,
    run_onnxlab,
    run_ort,
    saved,
)
from quantizing import (
    IMAGE,
    Net,
    cnn,
    error_of,
    folder_of,
    gated,
    outputs,
    quantize,
    samples_for,
    stored,
    transformer,
)

DIGITS, HELD_OUT = EXAMPLE / "model.onnx", EXAMPLE / "held_out.npz"


def layers(report):
    return {layer["name"]: layer for layer in report["layers"]}


@pytest.mark.parametrize(
    ("make", "options", "most"),
    [
        (cnn, "", 0.02),
        (cnn, "--plain --per-tensor --method minmax", 0.03),
        (cnn, "--schema symmetric --method kl", 0.03),
        (cnn, "--schema symmetric-uint8 --method percentile", 0.02),
        (cnn, "--schema power2", 0.04),
        (cnn, "--weight-bits 7", 0.03),
        (cnn, "--precision int16", 0.0002),
        (cnn, "--precision int16 --weight-bits 8 --schema symmetric", 0.01),
        (cnn, "--mode dynamic", 0.02),
        (cnn, "--mode weights --weight-bits 4", 0.15),
        (gated, "", 0.03),
        (gated, "--all-activations", 0.06),
        (transformer, "", 0.03),
        (transformer, "--per-tensor", 0.04),
        (transformer, "--mode dynamic", 0.03),
        (transformer, "--mode weights", 0.02),
        (transformer, "--mode weights --block 16", 0.02),
        (transformer, "--mode weights --weight-bits 4", 0.16),
    ],
)
def test_the_result_is_standard_and_close(make, options, most, tmp_path):
    model = make()
    report, result = quantize(tmp_path, model, *options.split())
    fresh = samples_for(model, 8, seed=2)
    error = error_of(result, model, fresh)
    assert 0 < error < most
    assert all(node.domain == "" for node in result.graph.node)
    assert (result.graph.input, result.graph.output) == (model.graph.input, model.graph.output)
    assert report["latency_ms"]["before"] > 0 < report["latency_ms"]["after"]
    if report["result"]:
        assert report["result"]["error"] == pytest.approx(error, rel=0.5)
    # A rounding that tips the other way is a small part of all the rounding.
    feeds, exact = {"x": fresh[0]}, outputs(model, fresh[:1])
    theirs = run_ort(result, feeds)["y"]
    for other in run_onnxlab(result, feeds), run_ort(ort_session(result, optimize=True), feeds):
        assert np.linalg.norm(other["y"] - theirs) < most / 2 * np.linalg.norm(exact)


@pytest.mark.parametrize("schema", ["asymmetric", "symmetric", "symmetric-uint8", "power2"])
def test_every_instruction_set_gives_the_same_bits(schema, tmp_path):
    _, result = quantize(tmp_path, cnn(), "--schema", schema, "--no-check")
    feeds = {"x": np.concatenate(samples_for(result, 40, seed=3))}
    first, *others = (run_onnxlab(result, feeds, isa=isa)["y"] for isa in instruction_sets())
    for other in others:
        np.testing.assert_array_equal(other, first)


def one_layer(width=8):
    n = Net()
    n.node("MatMul", "x", n.normal(width, 4), name="y")
    return n.model({"x": (np.float32, [1, width])}, ["y"])


@pytest.mark.parametrize(
    ("schema", "low", "dtype", "scale", "zero"),
    [
        ("asymmetric", -1, np.uint8, 4 / 255, 64),
        ("asymmetric", 1, np.uint8, 3 / 255, 0),
        ("symmetric", -1, np.int8, 3 / 127, 0),
        ("symmetric", -4, np.int8, 4 / 128, 0),
        ("symmetric_with_uint8", -1, np.int8, 3 / 127, 0),
        ("symmetric_with_uint8", 1, np.int8, 3 / 255, -128),
        ("symmetric_with_power2_scale", -1, np.int8, 1 / 32, 0),
    ],
)
def test_schemas(schema, low, dtype, scale, zero, tmp_path):
    samples = [np.linspace(low, 3, 8, dtype=np.float32)[None]]
    options = "--schema", schema, "--method", "minmax"
    weights = stored(quantize(tmp_path, one_layer(), *options, samples=samples)[1])
    assert weights["x_scale"] == pytest.approx(scale)
    assert (weights["x_zero_point"], weights["x_zero_point"].dtype) == (zero, dtype)
    assert weights["w0_scale"].shape == (4,)
    assert np.all(np.log2(weights["w0_scale"]) % 1 == 0) == ("power2" in schema)
    error = weights["w0_quantized"] * weights["w0_scale"] - stored(one_layer())["w0"]
    assert np.all(np.abs(error) <= weights["w0_scale"] * 0.5001)


def test_calibration_methods(tmp_path, rng):
    samples = [rng.exponential(size=(1, 20000)).astype(np.float32) for _ in range(10)]
    samples[0][0, 0] = 25
    every = np.concatenate(samples).ravel()

    def top(*options):
        result = quantize(tmp_path, one_layer(20000), "--no-check", *options, samples=samples)[1]
        return stored(result)["x_scale"] * 255

    def squared_error(high):
        return np.mean((np.minimum(np.round(every / high * 255), 255) * high / 255 - every) ** 2)

    assert top("--method", "minmax") == pytest.approx(25)
    for share in 99, 99.9:
        assert top("--percentile", share) == pytest.approx(np.percentile(every, share), rel=0.01)
    assert np.percentile(every, 99.9) < top("--method", "kl") < 16
    assert squared_error(top()) < squared_error(25)


def test_a_profile_holds_what_numpy_finds(tmp_path):
    model, path = cnn(), tmp_path / "profile.json"
    samples = samples_for(model)
    folder = folder_of(tmp_path / "samples", samples)
    onnxlab("quantize", saved(model, tmp_path), "--calibrate", folder, "--save-profile", path)
    profile = json.loads(path.read_text())
    assert (profile["version"], profile["samples"]) == (1, len(samples))
    values = {value["name"]: value for value in profile["values"]}
    model.graph.output.extend(onnx.ValueInfoProto(name=n) for n in values if n not in "xy")
    feeds = {"x": np.concatenate(samples)}
    for name, x in (feeds | run_ort(model, feeds)).items():
        seen, axes = values[name], (0, *range(2, x.ndim)) if values[name]["axis"] else None
        for kind, find in ("min", x.min), ("max", x.max), ("mean", x.mean):
            np.testing.assert_allclose(seen["channels"][kind], find(axes), atol=1e-4)
    x = feeds["x"]
    for side, part in ("positive", x[x > 0]), ("negative", -x[x < 0]):
        bins = (part.view(np.int32) >> 17) - (127 - 24) * 64
        counts = {"first": bins.min(), "counts": np.bincount(bins - bins.min()).tolist()}
        assert values["x"]["histogram"][side] == counts


@pytest.mark.parametrize("width", [6143, 6144, 6145])
def test_histograms_on_both_sides_of_the_number_of_bins(width, tmp_path, rng):
    weight = onnx.numpy_helper.from_array(np.ones((width, 2), "f4"), "w")
    head = '<ir_version: 10, opset_import: ["": 18]>'
    model = onnx.parser.parse_model(
        f"{head} g (float[1,{width}] x) => (float[1,2] y) {{ y = MatMul(x, w) }}"
    )
    model.graph.initializer.append(weight)
    x, path = rng.standard_normal((3, width), "f4"), tmp_path / "profile.json"
    x[:, :4] = 0, -0.0, 1e-30, -1e9
    folder = folder_of(tmp_path / "samples", x[:, None])
    onnxlab("quantize", saved(model, tmp_path), "--calibrate", folder, "--save-profile", path)
    values = {value["name"]: value for value in json.loads(path.read_text())["values"]}
    assert values["x"]["histogram"]["zeros"] == 9
    for side, part in ("positive", x[x > 1e-20]), ("negative", -x[x < 0]):
        bins = np.minimum((part.view(np.int32) >> 17) - (127 - 24) * 64, 48 * 64 - 1)
        counts = {"first": bins.min(), "counts": np.bincount(bins - bins.min()).tolist()}
        assert values["x"]["histogram"][side] == counts


@pytest.mark.parametrize("options", ["", "--schema power2 --io both --all-activations"])
def test_a_profile_gives_the_same_model_as_its_samples(options, tmp_path):
    path = tmp_path / "profile.json"
    quantize(tmp_path, cnn(), "--save-profile", path, "--keep", "Conv", "--threads", 3)
    _, direct = quantize(tmp_path, cnn(), *options.split(), "--threads", 1)
    report, later = quantize(tmp_path, cnn(), "--calibrate", path, *options.split())
    assert later == direct
    assert layers(report)["stem"]["estimated"] and report["latency_ms"]


def test_profiles_that_do_not_fit_are_refused(tmp_path):
    path = tmp_path / "profile.json"
    quantize(tmp_path, cnn(), "--save-profile", path)
    text, model = path.read_text(), tmp_path / "model.onnx"
    assert "another model" in refusal("quantize", DIGITS, "--calibrate", path)
    for damaged, message in [
        (text.replace('"version":1', '"version":2'), "version 2"),
        (text[: len(text) // 2], "damaged at line"),
        (text.replace('"first":', '"first":9999', 1), "damaged"),
        (text.replace('"axis"', '"other"'), "lacks a part"),
    ]:
        path.write_text(damaged)
        assert message in refusal("quantize", model, "--calibrate", path)


def test_kept_layers_stay_exactly_as_they_were(tmp_path):
    model = cnn()
    report, result = quantize(tmp_path, model, "--keep", "part*,filter", "--keep", "Gemm")
    assert report["float_layers"] == ["filter", "part1", "part3", "y"]
    before, after = stored(model), stored(result)
    for node in result.graph.node:
        if node.name in report["float_layers"]:
            np.testing.assert_array_equal(after[node.input[1]], before[node.input[1]])
    assert "stem" in quantize(tmp_path, model, "--keep", "stem")[0]["float_layers"]
    assert len(quantize(tmp_path, model, "--keep", "*")[0]["float_layers"]) == 6
    assert "skip" in layers(quantize(tmp_path, model)[0])
    assert "skip" not in layers(quantize(tmp_path, model, "--keep", "Add")[0])


@pytest.mark.parametrize("which", ["inputs", "outputs", "both"])
def test_quantized_inputs_and_outputs(which, tmp_path):
    model = cnn()
    report, result = quantize(tmp_path, model, "--io", which)
    ends = {end["name"]: end for end in report["quantized_ends"]}
    assert list(ends) == {"inputs": ["x"], "outputs": ["y"], "both": ["x", "y"]}[which]
    x = samples_for(model)[0]
    exact = run_ort(model, {"x": x})["y"]
    if "x" in ends:
        x = (np.round(x / ends["x"]["scale"]) + ends["x"]["zero_point"]).clip(0, 255).astype("u1")
    y = run_ort(result, {"x": x})["y"]
    if "y" in ends:
        assert y.dtype == np.uint8
        y = (y.astype(int) - ends["y"]["zero_point"]) * ends["y"]["scale"]
    np.testing.assert_allclose(y, exact, atol=0.03 * np.abs(exact).max())


@pytest.mark.parametrize("activation", ["Relu", "Tanh"])
def test_channels_of_very_different_sizes_are_balanced(activation, tmp_path):
    n, gains = Net(), np.geomspace(0.01, 1, 16)
    x = n.node(activation, n.conv("x", 3, 16, gains=gains))
    x = n.node("Relu", n.conv(x, 16, 16, group=16, gains=1 / gains))
    n.conv(x, 16, 8, 1, name="y")
    model = n.model(IMAGE, ["y"])
    fresh = samples_for(model, 8, seed=2)
    plain, best = (
        error_of(quantize(tmp_path, model, *o)[1], model, fresh) for o in (["--plain"], [])
    )
    assert best < plain / 3


def test_biases_make_up_for_the_rounding_of_weights(tmp_path):
    n = Net()
    n.node("Gemm", "x", n.normal(256, 32), name="y")
    model = n.model({"x": (np.float32, [1, 256])}, ["y"])
    samples = [x + 20 for x in samples_for(model)]
    plain, best = (
        error_of(quantize(tmp_path, model, *options, samples=samples)[1], model, samples)
        for options in (["--plain"], [])
    )
    assert best < plain / 2


def test_damage_is_the_error_of_the_layer_alone(tmp_path):
    model = cnn()
    samples = samples_for(model, 4)
    report, _ = quantize(tmp_path, model, "--sensitivity", samples=samples)
    _, alone = quantize(tmp_path, model, "--keep", "Conv")
    error = error_of(alone, model, samples)
    assert layers(report)["y"]["damage"] == pytest.approx(error, rel=0.05)
    assert layers(report)["y"]["effect"] == pytest.approx(error, rel=0.05)


def chain_with_a_weak_layer():
    """One input of the third layer is huge and unused, which leaves the others few steps."""
    n, x = Net(), "x"
    for i in range(6):
        w = np.linalg.qr(n.normal(32, 32))[0]
        w[:, 0] *= 60 if i == 1 else 1
        w[0] *= i != 2
        x = n.node("MatMul", x, w, name=f"layer{i}")
    return n.model({"x": (np.float32, [1, 32])}, [x])


def test_a_budget_finds_the_layer_that_does_the_harm(tmp_path):
    model = chain_with_a_weak_layer()
    samples = samples_for(model, 64)
    options = "--plain", "--method", "minmax"
    report, result = quantize(tmp_path, model, *options, "--max-error", "3%", samples=samples)
    assert report["untuned"]["error"] > 0.1
    assert len(report["float_layers"]) <= 1
    assert error_of(result, model, samples) <= 0.0301
    assert max(report["layers"], key=lambda layer: layer["effect"])["name"] == "layer2"
    report, result = quantize(tmp_path, model, *options, "--max-error", "0.012")
    assert "layer2" in report["float_layers"] and len(report["float_layers"]) < 6
    assert error_of(result, model, samples) <= 0.0121
    assert quantize(tmp_path, model, "--max-error", "50%")[0]["float_layers"] == []


def test_an_accuracy_budget_with_labels(tmp_path):
    model = chain_with_a_weak_layer()
    samples = samples_for(model, 200)
    labels = outputs(model, samples).reshape(200, -1).argmax(1)
    labels[:20] = (labels[:20] + 1) % 32
    lines = [f"{i}.npy,{label}\r\n" for i, label in enumerate(labels)]
    (tmp_path / "labels.csv").write_text("\ufefffile,class\r\n" + "".join(reversed(lines)))
    options = "--plain", "--labels", tmp_path / "labels.csv", "--max-drop", "1.5"
    report, result = quantize(tmp_path, model, *options, samples=samples)
    accuracy = np.mean(outputs(result, samples).reshape(200, -1).argmax(1) == labels)
    assert report["untuned"]["accuracy"]["after"] < 0.885 <= accuracy
    assert report["result"]["accuracy"] == pytest.approx({"before": 0.9, "after": accuracy})


def test_shared_weights_are_stored_once_and_subgraphs_are_reached(tmp_path):
    n = Net()
    w = n.store(n.normal(128, 128, size=0.1))
    x = n.node("MatMul", n.node("Tanh", n.node("MatMul", "x", w)), w)

    def branch(name):
        result = helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [1, 128])
        return helper.make_graph([helper.make_node("MatMul", [x, w], [name])], name, [], [result])

    condition = n.node("Greater", n.node("ReduceSum", "x", keepdims=0), np.float32(0))
    n.node("If", condition, then_branch=branch("a"), else_branch=branch("b"), name="y")
    model = n.model({"x": (np.float32, [1, 128])}, ["y"])
    for options in [], ["--mode", "dynamic"], ["--mode", "weights"]:
        report, result = quantize(tmp_path, model, *options)
        assert len(report["layers"]) == 4
        assert result.ByteSize() < 0.35 * model.ByteSize()
        assert error_of(result, model, samples_for(model)) < 0.04


@pytest.mark.parametrize("keepdims", [0, 1])
def test_a_mean_over_the_map_runs_on_integers(keepdims, tmp_path):
    n = Net()
    x = n.node("ReduceMean", n.conv("x", 3, 16), np.array([-1, 2]), keepdims=keepdims)
    y = n.conv(x, 16, 4, 1) if keepdims else n.dense(x, 16, 4)
    model = n.model(IMAGE, [y], opset=18)
    report, result = quantize(tmp_path, model)
    assert "GlobalAveragePool" in [layer["operator"] for layer in report["layers"]]
    assert error_of(result, model, samples_for(model)) < 0.02


def test_a_model_with_stored_integers_can_be_quantized_fully(tmp_path):
    model = cnn()
    report, result = quantize(tmp_path, quantize(tmp_path, model, "--mode", "weights")[1])
    assert {layer["precision"] for layer in report["layers"]} == {"int8"}
    assert error_of(result, model, samples_for(model)) < 0.02


def pooled(**attrs):
    n = Net()
    x = n.node("Relu", n.conv("x", 3, 8))
    x = n.node("AveragePool", x, kernel_shape=[3, 3], strides=[2, 2], **attrs)
    n.conv(x, 8, 8, name="y")
    return n.model(IMAGE, ["y"], 19)


def with_large_biases():
    """One weight serves three layers. Beside the input of the second, its bias is huge."""
    n = Net()
    w = n.store(n.normal(3, 3, 3, 3, size=0.2))
    x = n.node("Mul", n.node("Conv", "x", w, n.normal(3)), np.float32(1e-6))
    n.node("Conv", n.node("Relu", n.node("Conv", x, w, n.normal(3) + 2)), w, name="y")
    return n.model(IMAGE, ["y"])


def with_a_float_branch():
    n = Net()
    x = n.node("Relu", n.conv("x", 3, 8))
    side = n.node("Tanh", n.node("Transpose", x, perm=[0, 1, 3, 2]))
    n.node(
        "Add", n.conv(x, 8, 8), n.conv(n.node("Transpose", side, perm=[0, 1, 3, 2]), 8, 8), name="y"
    )
    return n.model(IMAGE, ["y"], 21)


@pytest.mark.parametrize(
    ("model", "options", "integer_pools"),
    [
        (with_a_float_branch(), "--schema symmetric", 0),
        (pooled(dilations=[1, 1]), "", 1),
        (pooled(dilations=[2, 2]), "--all-activations", 0),
        (pooled(ceil_mode=1, count_include_pad=1, pads=[0] * 4), "", 1),
        (pooled(ceil_mode=1, count_include_pad=1, pads=[1] * 4), "", 0),
        (with_large_biases(), "", 0),
        (with_large_biases(), "--schema power2", 0),
        (with_large_biases(), "--precision int16", 0),
    ],
)
def test_the_rewrites_of_onnx_runtime_keep_the_result(model, options, integer_pools, tmp_path):
    report, result = quantize(tmp_path, model, *options.split())
    feeds = {"x": samples_for(model)[0]}
    assert_close(run_ort(ort_session(result, optimize=True), feeds), run_ort(model, feeds), 0.03)
    assert sum(layer["operator"] == "AveragePool" for layer in report["layers"]) == integer_pools


def test_onnx_runtime_loads_a_signed_input_that_is_transposed(tmp_path):
    n = Net()
    n.conv(n.node("Tanh", n.node("Transpose", "x", perm=[0, 1, 3, 2])), 3, 8, name="y")
    _, result = quantize(
        tmp_path, n.model(IMAGE, ["y"], 21), "--schema", "symmetric", "--io", "inputs"
    )
    feeds = {"x": n.rng.integers(-99, 99, (1, 3, 12, 12), np.int8)}
    assert_close(run_ort(ort_session(result, optimize=True), feeds), run_ort(result, feeds), 0.01)


@pytest.mark.parametrize("make", [cnn, transformer])
@pytest.mark.parametrize("ends", ["--float16", "--float16-io"])
def test_a_model_in_float16_keeps_its_ends(make, ends, tmp_path):
    onnxlab("convert", saved(make(), tmp_path), ends, "-o", tmp_path / "half.onnx")
    model, samples = onnx.load(tmp_path / "half.onnx"), samples_for(make())
    if make is cnn and ends == "--float16-io":
        samples = [x.astype(np.float16) for x in samples]
    _, result = quantize(tmp_path, model, samples=samples)
    assert (result.graph.input, result.graph.output) == (model.graph.input, model.graph.output)
    assert any(w.dtype == np.int8 and w.size > 1000 for w in stored(result).values())
    assert_close(run_ort(result, {"x": samples[0]}), run_ort(model, {"x": samples[0]}), 0.05)


@pytest.mark.parametrize(
    "text",
    [
        "{0}\n{1}\n{2}\n",
        "val/c.npz {2}\nval/a.npz {0}\nval/b.npz {1}\n",
        "Held out\n\nlabel;file;source\n{1}.0;b.npz;web\n{0}.0;a.npz;web\n{2}.0;c.npz;web\n;;\n",
    ],
)
def test_lists_of_labels(text, tmp_path):
    model, folder = cnn(), tmp_path / "samples"
    folder.mkdir()
    samples = samples_for(model, 3)
    for name, x in zip("abc", samples, strict=True):
        np.savez(folder / name, x=x)
    a, b, c = outputs(model, samples).reshape(3, -1).argmax(1)
    (tmp_path / "labels.csv").write_text(text.format(a, b, (c + 1) % 10))
    report, _ = quantize(tmp_path, model, "--labels", tmp_path / "labels.csv")
    assert report["result"]["accuracy"]["before"] == pytest.approx(2 / 3)


def test_an_old_opset_is_raised(tmp_path):
    report, result = quantize(tmp_path, cnn(opset=11))
    assert result.opset_import[0].version == 13
    assert "from 11 to 13" in report["notes"][0]


def test_a_value_without_a_finite_range_stays_in_float(tmp_path):
    n = Net()
    x = n.node("MatMul", n.node("Log", n.node("Relu", "x")), np.abs(n.normal(8, 8)), name="odd")
    n.node("MatMul", n.node("Tanh", x), n.normal(8, 4), name="y")
    report, _ = quantize(tmp_path, n.model({"x": (np.float32, [1, 8])}, ["y"]))
    assert [layer["reason"] for layer in report["layers"]] == ["no range", None]


def test_samples_in_any_form_give_the_same_model(tmp_path):
    model = cnn()
    model.graph.input[0].type.tensor_type.shape.dim[0].dim_value = 1
    pixels = np.random.default_rng(0).integers(0, 256, (6, 12, 12, 3), np.uint8)
    stack = pixels.transpose(0, 3, 1, 2).astype(np.float32)
    for kind in "pictures/cats", "archives":
        (tmp_path / kind).mkdir(parents=True)
    for i in range(6):
        Image.fromarray(pixels[i]).save(tmp_path / f"pictures/cats/{i}.png")
        np.savez(tmp_path / f"archives/{i}.npz", x=stack[i].astype(float), label=i, note="")
    (tmp_path / "pictures/README.txt").write_text("Cats")
    np.save(tmp_path / "stack.npy", stack)
    np.savez(tmp_path / "stacked.npz", images=stack[:, None])
    _, expected = quantize(tmp_path, model, "--plain", samples=list(stack))
    for path, *more in (
        ["pictures", "--range", "0,255"],
        ["archives"],
        ["stack.npy"],
        ["stacked.npz"],
    ):
        report, result = quantize(tmp_path, model, "--plain", "--calibrate", tmp_path / path, *more)
        assert (report["samples"], result) == (6, expected)
    assert quantize(tmp_path, model, "--limit", 4)[0]["samples"] == 4


def test_bad_samples_are_named(tmp_path):
    model = saved(cnn(), tmp_path)
    folder, out = folder_of(tmp_path / "samples", samples_for(cnn(), 4)), tmp_path / "out.onnx"
    for array, message in [(np.zeros(5), "takes float32"), (np.full((3, 12, 12), np.nan), "NaN")]:
        np.save(folder / "bad.npy", array)
        said = refusal("quantize", model, "--calibrate", folder, "-o", out)
        assert "bad.npy" in said and message in said
    (tmp_path / "empty").mkdir()
    assert "has no samples" in refusal("quantize", model, "--calibrate", tmp_path / "empty")
    assert not out.exists()
    lost = tmp_path / "missing/out.onnx"
    assert "cannot write" in refusal("quantize", model, "--calibrate", folder, "-o", lost)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--schema other", "takes asymmetric|"),
        ("--keep nothing", "no node or operator 'nothing'"),
        ("--max-error 2", "such as 2%"),
        ("--weight-bits 4", "needs --mode weights"),
        ("--mode weights --block 48", "power of two"),
        ("--mode dynamic --io both", "static mode"),
        ("--max-error 0 --io both", "missed even with every layer in float"),
        ("--mean 0.5", "--mean"),
    ],
)
def test_refusals(options, message):
    assert message in refusal("quantize", DIGITS, "--calibrate", HELD_OUT, *options.split())


def test_models_with_nothing_to_quantize(tmp_path):
    assert "--calibrate PATH" in refusal("quantize", DIGITS)
    quantize(tmp_path, cnn())
    assert "quantized already" in refusal(
        "quantize", tmp_path / "quantized.onnx", "--mode", "weights"
    )
    relu = make_model([helper.make_node("Relu", ["x"], ["y"])], IMAGE, ["y"])
    assert "no convolution" in refusal("quantize", saved(relu, tmp_path), "--mode", "weights")


def test_a_terminal_gets_a_progress_bar():
    ours, theirs = pty.openpty()
    command = [BINARY, "quantize", DIGITS, "--calibrate", HELD_OUT]
    subprocess.run(command, stderr=theirs, stdout=subprocess.DEVNULL, check=True)
    assert b"Calibrating [" in os.read(ours, 4096)
    for end in ours, theirs:
        os.close(end)


def test_the_editing_command_can_be_undone(tmp_path):
    paths = [tmp_path / f"{name}.onnx" for name in ("direct", "edited", "undone")]
    line = f"quantize --calibrate '{HELD_OUT}' --keep=conv1"
    onnxlab_json("quantize", DIGITS, "--calibrate", HELD_OUT, "--keep", "conv1", "-o", paths[0])
    onnxlab("edit", DIGITS, "-e", line, "-o", paths[1])
    onnxlab("edit", DIGITS, "-e", line, "-e", "undo", "-e", f"damage{line[8:]}", "-o", paths[2])
    direct, edited, undone = map(onnx.load, paths)
    assert (edited.graph.node, stored(edited).keys()) == (direct.graph.node, stored(direct).keys())
    assert undone == onnx.load(DIGITS)


@pytest.mark.parametrize("dtype", ["int64", "float32"])
def test_labels_in_an_array(dtype, tmp_path):
    model = cnn()
    samples = samples_for(model, 4)
    labels = outputs(model, samples).reshape(4, -1).argmax(1)
    labels[2] = (labels[2] + 1) % 10
    np.save(tmp_path / "labels.npy", labels.astype(dtype))
    report, _ = quantize(tmp_path, model, "--labels", tmp_path / "labels.npy", samples=samples)
    assert report["result"]["accuracy"]["before"] == 0.75


def test_weights_of_layers_without_an_integer_form_are_stored_small(tmp_path, rng):
    nodes = [
        helper.make_node("ConvTranspose", ["x", "up"], ["a"]),
        helper.make_node("Reshape", ["a", "steps"], ["b"]),
        helper.make_node("GRU", ["b", "w", "r"], ["y"], hidden_size=32),
    ]
    shapes = {"up": (16, 32, 2, 2), "w": (1, 96, 32), "r": (1, 96, 32)}
    weights = {name: 0.1 * rng.standard_normal(shape, np.float32) for name, shape in shapes.items()}
    feeds = {"x": rng.random((1, 16, 2, 2), np.float32)}
    model = make_model(nodes, feeds, [], weights | {"steps": np.array([9, 1, 32])})
    model.graph.output.append(helper.make_tensor_value_info("y", 1, [9, 1, 1, 32]))
    _, result = quantize(tmp_path, model, "--mode", "weights", samples=[feeds["x"]])
    assert [w.dtype.itemsize for w in stored(result).values() if w.size > 1000] == [1] * 3
    assert_close(run_ort(result, feeds), run_ort(model, feeds), 0.02)
