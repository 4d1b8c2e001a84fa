"""The catalog, ready-made layers, and the fixes that `diagnose` offers."""

import shlex

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

from harness import ROOT, onnxlab, onnxlab_json, refusal, run_ort


def options(lines):
    return [word for line in lines for word in ("-e", line)]


def last_reply(*lines, model=()):
    return onnxlab_json("edit", *model, *options(lines))["steps"][-1]["reply"]


def build(path, *lines, model=()):
    onnxlab("edit", *model, *options(lines), "-o", path)
    built = onnx.load(path)
    onnx.checker.check_model(built, full_check=True)
    return built


def weights_of(model):
    return {w.name: numpy_helper.to_array(w) for w in model.graph.initializer}


def result(model, x):
    return next(iter(run_ort(model, {"x": x}).values()))


@pytest.fixture(scope="module")
def catalog():
    return {item["word"]: item for item in last_reply("catalog")["items"]}


def test_every_operator_is_described_in_words_of_its_own(catalog):
    for schema in onnx.defs.get_all_schemas():
        word = f"{schema.domain}.{schema.name}".lstrip(".")
        if schema.name != "Gradient":  # No runtime has it.
            assert word in catalog
    for word, item in catalog.items():
        assert item["description"].endswith(".") and item["group"] != "Other", word
    standard = [item["description"] for word, item in catalog.items() if "microsoft" not in word]
    assert len(set(standard)) == len(standard)
    assert catalog["Attention"]["needsOpset"] == 23 and catalog["Upsample"]["withdrawn"]
    told = onnxlab("edit", "-e", "help Resize").stdout
    assert catalog["Resize"]["description"] in told and "nearest linear cubic" in told


def test_every_operator_can_be_added_and_its_form_agrees_with_the_specification(catalog):
    words = [w for w, i in catalog.items() if i["sort"] == "operator" and not i.get("withdrawn")]
    lines = [f"new {onnx.defs.onnx_opset_version()}"]
    for index, word in enumerate(words):
        lines += [f"add {word} as n{index}", f"form node n{index}", f"diagnose n{index}"]
    forms = [step["reply"] for step in onnxlab_json("edit", *options(lines))["steps"][2::3]]
    for form in forms:
        if form["domain"] not in ("", "ai.onnx.ml"):
            continue
        schema = onnx.defs.get_schema(form["operator"], form["opset"], form["domain"])
        assert {field["name"] for field in form["fields"]} == set(schema.attributes)
        assert len(form["inputs"]) == len(schema.inputs)
        for field in form["fields"]:
            spec = schema.attributes[field["name"]]
            assert field["required"] == spec.required
            assert not field["choices"] or field["usual"] in ["", *field["choices"]], field
            if spec.type == spec.type.STRING and field["choices"]:
                text = (spec.description + schema.doc).lower()
                assert all(choice.lower() in text for choice in field["choices"]), field


@pytest.mark.parametrize(
    ("layer", "shape", "want"),
    [
        ("dense units=3", [2, 5], [2, 3]),
        ("convolution", [2, 3, 7, 6], [2, 8, 7, 6]),
        ("convolution filters=2 size=4", [2, 3, 9], [2, 2, 9]),
        ("convolution size=2 stride=2 padding=none", [1, 2, 4, 6, 8], [1, 8, 2, 3, 4]),
        ("pooling", [2, 3, 6, 8], [2, 3, 3, 4]),
        ("pooling keep=average size=3", [2, 3, 9], [2, 3, 3]),
        ("normalization", [2, 4, 6], [2, 4, 6]),
        ("normalization", [2, 3, 4, 6], [2, 3, 4, 6]),
        ("normalization by=batch", [2, 3, 4, 6], [2, 3, 4, 6]),
        ("self-attention heads=3", [2, 5, 7], [2, 5, 7]),
    ],
)
def test_a_layer_fits_its_input_whenever_that_comes(tmp_path, rng, layer, shape, want):
    declared = f"float32[batch,{','.join(map(str, shape[1:]))}]"
    x = rng.standard_normal(shape, np.float32)
    ways = [
        [f"add-input x {declared}", f"add {layer} x -> y as it"],
        [f"add {layer} -> y as it", f"add-input x {declared}", "connect x it"],
        ["add-input x float16[4,2,3]", f"add {layer} x -> y as it", f"type x {declared}"],
    ]
    results = [result(build(tmp_path / "m.onnx", *way, "add-output y"), x) for way in ways]
    assert list(results[0].shape) == want and results[0].std() > 0.1
    for other in results[1:]:
        np.testing.assert_array_equal(other, results[0])


@pytest.mark.parametrize("opset", [11, 21])
def test_self_attention_computes_attention(tmp_path, rng, opset):
    lines = [f"new {opset}", "add-input x float32[N,T,6]", "add self-attention x -> y as a"]
    model = build(tmp_path / "m.onnx", *lines, "layer a heads=3", "add-output y")
    w = weights_of(model)
    x = rng.standard_normal((2, 4, 6), np.float32)
    q, k, v = ((x @ w[f"a.{part}"]).reshape(2, 4, 3, 2) for part in ("query", "key", "value"))
    shares = np.exp(np.einsum("bqhd,bkhd->bhqk", q, k) / np.sqrt(2))
    mixed = np.einsum("bhqk,bkhd->bqhd", shares / shares.sum(-1, keepdims=True), v)
    np.testing.assert_allclose(result(model, x), mixed.reshape(2, 4, 6) @ w["a.output"], atol=1e-5)


CHAIN = ["add-input x float32[N,4]", "add dense x -> h as one", "add dense h -> y as two"]


def test_a_change_reaches_later_layers_also_after_a_save(tmp_path):
    first, second = tmp_path / "a.onnx", tmp_path / "b.onnx"
    build(first, *CHAIN, "add-output y")
    shapes = weights_of(build(second, "layer one units=6", model=[first]))
    assert shapes["one.weight"].shape == (4, 6) and shapes["two.weight"].shape == (6, 10)
    build(second, "layer one units=6", "undo", model=[first])
    assert second.read_bytes() == first.read_bytes()


def test_weights_that_were_set_are_never_redrawn_unasked(tmp_path):
    lines = [*CHAIN, "add-output y", "weight two.weight 0.5", "layer one units=6"]
    (trouble,) = last_reply(*lines, "diagnose")["troubles"]
    assert trouble["node"]["name"] == "two"
    kept = weights_of(build(tmp_path / "m.onnx", *lines, "layer one units=10"))
    assert (kept["two.weight"] == 0.5).all()
    build(tmp_path / "m.onnx", *lines, trouble["fixes"][0]["command"])


def test_bad_settings_are_refused():
    for settings, words in [
        ("dense units=0", "from 1 to"),
        ("dense colour=red", "no setting 'colour'"),
        ("pooling keep=some", "largest or average"),
        ("dense x units=1000000", "million numbers"),
        ("dense x x", "reads one value"),
    ]:
        assert words in refusal(
            "edit", "-e", "add-input x float32[1,9999]", "-e", f"add {settings}"
        )


@pytest.mark.parametrize(
    ("declared", "lines", "fix"),
    [
        ("float32[N,2,3,3]", ["add dense x -> y"], "Flatten"),
        ("uint8[N,4]", ["add dense x -> y"], "Convert 'x' to float32"),
        ("float32[N,64]", ["add convolution x -> y"], "pictures of 8"),
        ("float32[N,10]", ["add pooling x -> y"], "axis of size 1"),
        ("float32[N,4]", ["add self-attention x -> y"], "axis of size 1"),
        ("float32[N,2,4]", ["add self-attention -> y"], "Connect 'x'"),
        ("float32[N,4]", ["weight w float32[5,3] he", "add MatMul x w -> y"], "Resize the weight"),
        ("float32[4,2]", ["weight w float32[4,3] he", "add MatMul x w -> y"], "Transpose"),
        (
            "float32[N,8,8,3]",
            ["weight w float32[5,3,2,2] he", "add Conv x w -> y"],
            "channels first",
        ),
        ("float32[N,1,8,8]", ["weight w float32[5,3,2,2] he", "add Conv x w -> y"], "Resize"),
        ("float32[3,8,8]", ["weight w float32[5,3,2,2] he", "add Conv x w -> y"], "for the batch"),
        (
            "float32[N,5,2,2]",
            [
                *(f"weight {w} float32[3] 1" for w in "sbmv"),
                "add BatchNormalization x s b m v -> y",
            ],
            "Resize the weights",
        ),
        ("int64[N,4]", ["weight w float32[4] 1", "add Add x w -> y"], "Convert 'x' to float32"),
        ("float32[2]", ["weight w float32[4] 1", "add Gather w x -> y"], "to int64"),
        ("float32[N,1,8,8]", ["add MaxPool x -> y"], "Start with [2,2]"),
        ("float32[N,4]", ["add Mul x -> y"], "Start with 1"),
        ("float32[N,4]", ["add Relu -> y"], "Connect 'x'"),
    ],
)
def test_the_first_fix_makes_the_model_valid(tmp_path, declared, lines, fix):
    lines = [f"add-input x {declared}", *lines]
    for wanted in (fix, "Make 'y' the output"):
        trouble = last_reply(*lines, "diagnose")["troubles"][0]
        assert wanted in trouble["fixes"][0]["label"]
        assert trouble["text"].endswith(".")
        lines.append(trouble["fixes"][0]["command"])
    assert last_reply(*lines, "diagnose")["total"] == 0
    build(tmp_path / "m.onnx", *lines)


@pytest.mark.slow
def test_no_operator_is_offered_a_fix_that_is_refused(catalog, rng):
    lines = [f"new {onnx.defs.onnx_opset_version()}"]
    types = ["float32[N,4]", "float32[1,8,8,3]", "uint8[N,3,5]", "int64[]", "sequence(float32[2])"]
    lines += [f"add-input v{index} {declared}" for index, declared in enumerate(types)]
    words = [w for w, i in catalog.items() if i["sort"] in ("operator", "layer")]
    for word in words:
        reads = [f"v{index}" for index in rng.integers(0, len(types), rng.integers(3))]
        lines.append(" ".join(["add", word, *reads, *["float32:[[1,2,3]]"] * rng.integers(2)]))

    def steps(more):
        return onnxlab_json("edit", "-k", *options(lines + more), status=None)["steps"][
            len(lines) :
        ]

    told = steps([f"diagnose #{node}" for node in range(len(words))])
    troubles = [trouble for step in told for trouble in step.get("reply", {}).get("troubles", [])]
    fixes = [fix["command"] for trouble in troubles for fix in trouble["fixes"]]
    assert len(fixes) > 100
    assert [
        step for step in steps([x for fix in fixes for x in (fix, "undo")]) if "error" in step
    ] == []


def test_joined_edits_are_made_and_undone_as_one():
    start = ["add-input x float32[2]", "add Relu x -> y", "also add-output y"]
    assert last_reply(*start, "history")["steps"] == start[:2]
    assert last_reply(*start, "undo", "model")["nodeCount"] == 0
    assert last_reply(*start, "undo", "redo", "model")["problemCount"] == 0
    failing = shlex.join(["together", "add Neg y", "add Nothing y"])
    steps = onnxlab_json("edit", "-k", *options([*start, failing, "model"]), status=2)["steps"]
    assert "Nothing" in steps[-2]["error"] and steps[-1]["reply"]["nodeCount"] == 1


@pytest.mark.parametrize(
    ("name", "given", "want"),
    [
        ("arithmetic", {"celsius": [0, 100, -40]}, [32, 212, -40]),
        ("dense", {"switches": [[0, 0], [0, 1], [1, 0], [1, 1]]}, [[0], [1], [1], [0]]),
    ],
)
def test_the_examples_do_what_they_say(tmp_path, name, given, want):
    model = build(tmp_path / "m.onnx", model=["-f", ROOT / f"examples/first-steps/{name}.txt"])
    (got,) = run_ort(model, {key: np.float32(value) for key, value in given.items()}).values()
    np.testing.assert_allclose(got, want, atol=1e-4)


@pytest.mark.parametrize("opset", [13, 21])
def test_a_layer_that_cannot_size_its_weights_says_so(tmp_path, opset):
    start, end = [f"new {opset}", "add-input x float32[batch,steps,8]"], "add-output dense_out"
    flattened = [*start, "add Flatten x", "add dense Flatten_out", end]
    (trouble,) = last_reply(*flattened, "diagnose")["troubles"]
    assert "cannot size its weights" in trouble["text"]
    lines = [*start, "add dense x units=3", end]
    (fix,) = last_reply(*lines, "diagnose")["troubles"][0]["fixes"]
    model = build(tmp_path / "made.onnx", *lines, fix["command"])
    assert run_ort(model, {"x": np.ones((2, 5, 8), "f")})["dense_out"].shape == (2, 3)
