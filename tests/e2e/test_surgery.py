"""`onnxlab extract` and `onnxlab merge`, against onnx.checker and ONNX Runtime."""

import random

import numpy as np
import onnx
import pytest
from onnx import helper

from graph_text import parsed
from harness import (
    IS_SANITIZED,
    assert_close,
    onnxlab,
    onnxlab_json,
    peak_megabytes,
    refusal,
    run_ort,
    saved,
)

X = np.array([[1, -2, 3], [-4, 5, -6]], "f")

MODEL = """m (float[N,3] x, bool flag, float[N,3] z) => (float[N,3] y, float[N,6] wide)
  <float[3] w = {1, 2, 3}, float[3] inner = {4, 5, 6}, float[3] late = {7, 8, 9}> {
  [first] hidden = Mul(x, w)
  positive = Relu(hidden)
  chosen = If(flag) <then_branch = t () => (float[N,3] a) { a = Add(positive, inner) },
                     else_branch = e () => (float[N,3] b) { b = local.Outer(positive) }>
  skip = Add(chosen, hidden)
  shifted = local.Other(skip, z)
  y = Mul(shifted, late)
  wide = Concat<axis = 1>(y, x)
}
<domain: "local", opset_import: ["": 17, "local": 1]>
Outer(a) => (b) { b = local.Inner(a) }
<domain: "local", opset_import: ["": 17]>
Inner(a) => (b) { b = Neg(a) }
<domain: "local", opset_import: ["": 17]>
Other(a, b) => (c) { c = Sub(a, b) }"""


def sound(path):
    onnx.checker.check_model(path, full_check=True)
    return onnx.load(path)


def ports(items):
    return {item.name: helper.printable_type(item.type) for item in items}


def names(items):
    return [item.name for item in items]


def cut(folder, model, *args):
    onnxlab("extract", saved(model, folder), *args, "-o", folder / "part.onnx")
    return sound(folder / "part.onnx")


def test_a_part_brings_its_captures_functions_and_weights_and_no_more(tmp_path):
    model = parsed(MODEL)
    helper.set_model_props(model, {"license": "MIT"})
    part = cut(tmp_path, model, "--from", "hidden", "--from", "flag", "--to", "skip")
    assert ports(part.graph.input) == {"hidden": "FLOAT, Nx3", "flag": "BOOL, scalar"}
    assert ports(part.graph.output) == {"skip": "FLOAT, Nx3"}
    assert list(part.graph.initializer) == [model.graph.initializer[1]]
    assert list(part.graph.node) == list(model.graph.node[1:4])
    assert names(part.functions) == ["Outer", "Inner"]
    assert part.metadata_props == model.metadata_props
    got = run_ort(part, {"hidden": X, "flag": np.array(False)})
    assert_close(got, {"skip": X - np.maximum(X, 0)})


@pytest.mark.parametrize(
    ("args", "inputs"),
    [
        ("--to positive", ["x"]),
        ("--from w --from x --to hidden", ["w", "x"]),
        ("--from chosen --to y --keep-inputs", ["chosen", "x", "z"]),
        ("--from hidden --to hidden", ["hidden"]),
    ],
)
def test_inputs_of_a_part(tmp_path, args, inputs):
    part = cut(tmp_path, parsed(MODEL), *args.split())
    assert names(part.graph.input) == inputs
    assert not set(inputs) & set(names(part.graph.initializer))


def test_cut_at_one_output_of_a_node_that_is_still_needed(tmp_path):
    model = parsed("m (float[4] x) => (float[2] y) { a, b = Split(x)  y = Sub(a, b) }")
    part = cut(tmp_path, model, "--from", "a", "--from", "x", "--to", "y")
    got = run_ort(part, {"a": np.zeros(2, "f"), "x": np.arange(4, dtype="f")})
    assert got["y"].tolist() == [-2, -3]


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ("--from positive --to y", "incomplete: the part also reads 'flag', 'hidden', 'z'"),
        ("--from y --to hidden", "'hidden' does not come after"),
        ("--to positve", "Did you mean 'positive'?"),
        ("--to first", "'first' is a node, not a value. It makes 'hidden'"),
        ("--to a b", "lie in opposite branches"),
        ("--to y --to y", "named twice"),
        ("--from x", "needs --to"),
    ],
)
def test_refused_cuts(tmp_path, args, message):
    path = saved(parsed(MODEL), tmp_path)
    assert message in refusal("extract", path, *args.split(), "-o", tmp_path / "part.onnx")
    assert not (tmp_path / "part.onnx").exists()


def test_a_type_that_is_not_known_can_be_declared(tmp_path):
    model = parsed("m (float[2] x) => (float[2] y) { a = local.Odd(x)  b = Neg(a)  y = Abs(b) }")
    args = ["--from", "b", "--to", "y"]
    message = refusal("extract", saved(model, tmp_path), *args, "-o", tmp_path / "part.onnx")
    assert "type of 'b' is not known" in message
    assert "the Odd node" in message
    part = cut(tmp_path, model, *args, "--type", "b=float32[2]")
    assert ports(part.graph.input) == {"b": "FLOAT, 2"}


def test_a_rank_that_is_not_known_has_to_be_declared(tmp_path):
    model = parsed("m (float[N,M] x) => (float y) { a = Squeeze(x) y = ReduceSum<keepdims=0>(a) }")
    assert "number of axes of 'a'" in refusal(
        "extract", saved(model, tmp_path), "--to", "a", "-o", tmp_path / "part.onnx"
    )
    assert cut(tmp_path, model, "--to", "a", "--type", "a=[?,?]").graph.output[0].name == "a"


# As decoders with and without a cache are merged: the branches use the same names.
MERGED = """m (float[N,3] x, float[N,3] past, bool cached) => (float[N,3] y)
  <float[3] w = {1, 2, 3}> {
  y = If(cached) <
    then_branch = t () => (float[N,3] out) <float[3] own = {4, 5, 6}> {
      [first] a = Mul(x, w) [second] b = Add(a, past) [third] c = Mul(b, own) out = Neg(c) },
    else_branch = e () => (float[N,3] out) {
      [first] a = Div(x, w) [second] b = Relu(a) out = If(cached) <
        then_branch = tt () => (float[N,3] r) { deep = Abs(b) r = Neg(deep) },
        else_branch = ee () => (float[N,3] r) { r = Neg(b) }> }>
}"""


@pytest.mark.parametrize(
    ("args", "feeds", "want"),
    [
        (
            "--from a --to b c --keep-inputs --branch then",
            "a past",
            {"b": 2 * X, "c": 2 * X * [4, 5, 6]},
        ),
        ("--from b own --to out --branch then", "b own", {"y": -X * X[0]}),
        ("--to b --branch else", "x", {"b": np.maximum(X / [1, 2, 3], 0)}),
        ("--from x --to deep", "x", {"deep": np.maximum(X / [1, 2, 3], 0)}),
    ],
)
def test_a_cut_inside_a_branch(tmp_path, args, feeds, want):
    part = cut(tmp_path, parsed(MERGED), *args.split())
    assert names(part.graph.input) == feeds.split()
    got = run_ort(part, {name: X[0] if name == "own" else X for name in feeds.split()})
    assert_close(got, {name: value.astype("f") for name, value in want.items()})


def test_a_type_is_declared_in_the_chosen_branch(tmp_path):
    model = parsed(MERGED.replace("Mul(x, w)", "local.Odd(x)"))
    args = "--from a --to c --keep-inputs --branch then --type a=float32[N,3]"
    part = cut(tmp_path, model, *args.split())
    assert_close(run_ort(part, {"a": X, "past": X}), {"c": 2 * X * np.float32([4, 5, 6])})


TWO_IFS = """m (float[N,3] x, bool c, bool d) => (float[N,3] y) {
  h = If(c) <then_branch = t () => (float[N,3] out) { a = Add(x, x) p = Neg(a) out = Neg(p) },
             else_branch = e () => (float[N,3] out) { b = Relu(x) out = Neg(b) }>
  y = If(d) <then_branch = tt () => (float[N,3] out) { b = Mul(h, x) out = Neg(b) },
             else_branch = ee () => (float[N,3] out) { a = Sub(h, x) out = Neg(a) }>
}"""


@pytest.mark.parametrize(
    ("second", "args", "more", "want"),
    [
        ("d", "--to a --branch then", {}, {"a": 2 * X}),
        ("d", "--to a --branch else", {"c": np.array(True)}, {"a": X}),
        ("c", "--to b --branch then", {}, {"b": 2 * X * X}),
        ("c", "--to p y", {}, {"p": -2 * X, "y": -2 * X * X}),
    ],
)
def test_a_cut_in_one_of_two_ifs(tmp_path, second, args, more, want):
    part = cut(tmp_path, parsed(TWO_IFS.replace("If(d)", f"If({second})")), *args.split())
    assert names(part.graph.input) == ["x", *more]
    assert_close(run_ort(part, {"x": X} | more), want)


@pytest.mark.parametrize(
    ("args", "why"),
    [
        ("--to a", "each have a value 'a'; choose one with --branch"),
        ("--to out --branch then", "each have a value 'out'; choose one with 'enter'"),
        ("--to p a --branch else", "never run together"),
        ("--to p --branch neither", "'then' or 'else'"),
    ],
)
def test_no_guess_is_made_between_two_ifs(tmp_path, args, why):
    path = saved(parsed(TWO_IFS.replace("If(d)", "If(c)")), tmp_path)
    assert why in refusal("extract", path, *args.split(), "-o", tmp_path / "out.onnx")


def test_an_if_is_replaced_by_a_branch_that_keeps_its_names(tmp_path):
    path, out = saved(parsed(MERGED), tmp_path), tmp_path / "out.onnx"
    assert "choose one with --branch" in refusal("extract", path, "--to", "b", "-o", out)
    assert "add 'then' or 'else'" in refusal("edit", path, "-e", "inline y")
    for commands in (
        ["inline y then"],
        ["weight cached true", "inline y"],
        ["enter y then", "extract --to out"],
    ):
        onnxlab("edit", path, *(f"--execute={command}" for command in commands), "-o", out)
        assert names(sound(out).graph.node)[:3] == ["first", "second", "third"]
        assert [node.output[0] for node in sound(out).graph.node] == ["a", "b", "c", "y"]
    onnxlab(
        "edit",
        path,
        "-e",
        "inline y else",
        "-e",
        "undo",
        "-e",
        "rename x x2",
        "-e",
        "undo",
        "-o",
        out,
    )
    assert onnx.load(out) == onnx.load(path)


def joined(folder, a, b, *args):
    paths = saved(a, folder / "a"), saved(b, folder / "b")
    onnxlab("merge", *paths, *args, "-o", folder / "both.onnx")
    return sound(folder / "both.onnx")


def test_a_fixed_batch_is_opened_to_fit_the_first_model(tmp_path):
    first = parsed("m (float[N,3] x) => (float[N,3] y) { y = Neg(x) }")
    second = """m (float[1,3] i) => (float[1,3] o) <int64[2] row = {1, -1}>
        { flat = Reshape(i, row) o = Softmax<axis=%d>(flat) }"""
    both = joined(tmp_path, first, parsed(second % 1))
    assert_close(run_ort(both, {"x": X}), {"o": np.exp(-X) / np.exp(-X).sum(1, keepdims=True)})
    paths = saved(first, tmp_path / "a"), saved(parsed(second % 0), tmp_path / "b")
    assert "first model a batch of 1" in refusal("merge", *paths, "-o", tmp_path / "both.onnx")


@pytest.mark.parametrize("opset", [11, 18])
def test_a_size_that_only_the_second_model_fixes_is_checked_in_each_run(tmp_path, opset):
    first = parsed("m (float[N,T] x) => (float[N,T] y) { y = Neg(x) }")
    second = parsed("""m (float[N,3] i) => (float[N,3] o) <int64[2] rows = {-1, 3}>
        { o = Reshape(i, rows) }""")
    first.opset_import[0].version = second.opset_import[0].version = opset
    both = joined(tmp_path, first, second)
    assert_close(run_ort(both, {"x": X}), {"o": -X})
    with pytest.raises(Exception, match="axis_1_must_be_3"):
        run_ort(both, {"x": np.hstack([X, X])})
    wide = "--random-inputs", "--shape", "2x6"
    assert "axis_1_must_be_3" in refusal("run", tmp_path / "both.onnx", *wide)


@pytest.mark.parametrize("seed", range(6))
def test_cutting_in_two_and_merging_gives_the_model_back(tmp_path, seed):
    rng = random.Random(seed)
    lines, values = [], ["x"]
    for i in range(30):
        op = rng.choice(["Add", "Mul", "Sub"])
        lines.append(f"v{i} = {op}({values[-1]}, {rng.choice([*values[-4:], f'w{i}'])})")
        values.append(f"v{i}")
    used = [i for i, line in enumerate(lines) if f"w{i})" in line]
    weights = ", ".join(f"float[1] w{i} = {{{i}}}" for i in used)
    model = parsed(f"m (float[N,3] x) => (float[N,3] v29) <{weights}> {{ {' '.join(lines)} }}")
    at = rng.randrange(5, 25)
    later = {name for node in model.graph.node[at:] for name in node.input}
    seam = [name for name in values[: at + 1] if name in later]
    front = cut(tmp_path, model, *(f"--to={name}" for name in seam))
    back = cut(tmp_path, model, *(f"--from={name}" for name in seam), "--to=v29")
    joined(tmp_path, front, back)
    assert not onnxlab_json("diff", tmp_path / "model.onnx", tmp_path / "both.onnx")["renames"]


FIRST = "a (float[N,3] x) => (float[N,3] y) <float[3] w = {1, 2, 3}> { t = Mul(x, w)  y = Relu(t) }"
SECOND = """b (float[B,3] x) => (float[B,3] t) <float[3] w = {4, 5, 6}, bool c = {1}> {
  y = Add(x, w)
  t = If(c) <then_branch = p () => (float[B,3] r) { r = Neg(y) },
             else_branch = q () => (float[B,3] r) { r = Abs(y) }> }"""
Y = np.maximum(X * [1, 2, 3], 0).astype("f")
W = np.array([4, 5, 6], "f")


@pytest.mark.parametrize(
    ("args", "inputs", "outputs"),
    [
        ("", ["x"], {"t": -(Y + W)}),
        ("--keep-outputs --prefix b/", ["x"], {"y": Y, "b/t": -(Y + W)}),
        ("--connect t=x", ["x"], {"y": Y, "t": -(X * (W - 3) + W)}),
        ("--side-by-side", ["x"], {"y": Y, "t": -(X + W)}),
        ("--side-by-side --separate-inputs", ["x", "x_1"], {"y": Y, "t": -(X + W)}),
    ],
)
def test_ways_to_join_models_whose_names_clash(tmp_path, args, inputs, outputs):
    both = joined(tmp_path, parsed(FIRST), parsed(SECOND), *args.split())
    assert names(both.graph.input) == inputs
    assert_close(run_ort(both, dict.fromkeys(inputs, X)), outputs)
    if len(inputs) == 1:
        assert set(ports(both.graph.output).values()) == {"FLOAT, Nx3"}


@pytest.mark.parametrize(
    ("second", "args", "message"),
    [
        ("(int64[N,3] i) => (int64[N,3] o) { o = Neg(i) }", "", "'y' is float32[N,3], but"),
        ("(float[N,4] i) => (float[N,4] o) { o = Neg(i) }", "", "takes float32[N,4]"),
        ("(float[N,C] i) => (float[N,2] o) <float[2] k = {1, 2}> { o = Add(i, k) }", "",
         "do not fit together: the Add node"),
        ("(float[N,3] i, float[N,3] j) => (float[N,3] o) { o = Add(i, j) }", "",
         "gives 'y', and the second takes 'i', 'j'"),
        ("(float[N,3] image) => (float[N,3] o) { o = Neg(image) }", "--connect y=imge",
         "Did you mean 'image'?"),
        ("(float[N,3] i) => (float[N,3] o) { o = Neg(i) }", "--connect y", "OUT=IN"),
        ("(float[N,3] i) => (float[N,3] o) { o = Neg(i) }", "--connect y=o", "not an input"),
        ("(float[5] x) => (float[5] o) { o = Neg(x) }", "--side-by-side", "--separate-inputs"),
    ],
)  # fmt: skip
def test_refused_merges(tmp_path, second, args, message):
    paths = saved(parsed(FIRST), tmp_path / "a"), saved(parsed(f"b {second}"), tmp_path / "b")
    assert message in refusal("merge", *paths, *args.split(), "-o", tmp_path / "both.onnx")
    assert not (tmp_path / "both.onnx").exists()


def scaled(source, result):
    return onnx.parser.parse_model(
        f"""<ir_version: 10, opset_import: ["": 17]> g (float[2] {source}) => (float[2] {result})
        <float scale = {{2}}> {{ h = Mul({source}, scale)  {result} = Relu(h) }}"""
    )


def test_quantization_annotations_follow_their_values(tmp_path):
    for name, ends in [("a", ("x", "m")), ("b", ("n", "y"))]:
        model = scaled(*ends)
        for tensor in (*ends, "h"):
            note = model.graph.quantization_annotation.add(tensor_name=tensor)
            note.quant_parameter_tensor_names.add(key="SCALE_TENSOR", value="scale")
        onnx.save(model, tmp_path / f"{name}.onnx")
    lines = ["-e", "merge b.onnx", "-e", "rename scale_1 other", "-e", "optimize"]
    onnxlab("edit", "a.onnx", *lines, "-o", "both.onnx", cwd=tmp_path)
    notes = onnx.load(tmp_path / "both.onnx").graph.quantization_annotation
    found = [(note.tensor_name, note.quant_parameter_tensor_names[0].value) for note in notes]
    assert found == [*((name, "scale") for name in "xmh"), ("y", "other"), ("h_1", "other")]


def test_training_information_follows_its_values(tmp_path):
    second = scaled("n", "y")
    second.opset_import.add(domain="ai.onnx.preview.training", version=1)
    training = second.training_info.add()
    step = """step () => (float next) {
        fall = ai.onnx.preview.training.Gradient <xs = ["scale"], zs = ["n"], y = "h"> (scale, n)
        next = Sub(scale, fall) }"""
    training.algorithm.CopyFrom(onnx.parser.parse_graph(step))
    training.update_binding.add(key="scale", value="next")
    onnx.save(second, tmp_path / "b.onnx")
    lines = ["-e", "merge b.onnx", "-e", "rename scale_1 other"]
    onnxlab("edit", saved(scaled("x", "m"), tmp_path), *lines, "-o", "both.onnx", cwd=tmp_path)
    [carried] = onnx.load(tmp_path / "both.onnx").training_info
    gradient, update = carried.algorithm.node
    assert (carried.update_binding[0].key, update.input[0]) == ("other", "other")
    assert list(gradient.input) == ["other", "m"]
    assert list(map(helper.get_attribute_value, gradient.attribute)) == [[b"other"], [b"m"], b"h_1"]
    first = saved(scaled("x", "next"), tmp_path)
    assert "'next'" in refusal("merge", first, tmp_path / "b.onnx", "-o", tmp_path / "no.onnx")


@pytest.mark.parametrize("old_first", [True, False])
def test_opsets_are_reconciled(tmp_path, old_first):
    old = "a (float[2,3] x) => (float[2,3] y) { s = ReduceSum<axes = [1]>(x)  y = Add(x, s) }"
    models = [parsed(old, 11), parsed("b (float[2,3] x) => (float[2,3] y) { y = Mish(x) }", 18)]
    a, b = models if old_first else models[::-1]
    both = joined(tmp_path, a, b)
    assert both.opset_import[0].version == 18
    assert_close(run_ort(both, {"x": X}), run_ort(b, {"x": run_ort(a, {"x": X})["y"]}))


def test_an_unknown_operator_cannot_change_its_opset(tmp_path):
    a, b = (parsed("m (float[2] x) => (float[2] y) { y = local.Odd(x) }") for _ in "ab")
    b.opset_import[1].version = 2
    paths = saved(a, tmp_path / "a"), saved(b, tmp_path / "b")
    assert "the Odd node" in refusal("merge", *paths, "-o", tmp_path / "both.onnx")


CALLER = """m (float[N,3] x) => (float[N,3] y) { y = local.Outer(x) }
<domain: "local", opset_import: ["": 17, "local": 1]> Outer(a) => (b) { b = local.Inner(a) }
<domain: "local", opset_import: ["": 17]> Inner(a) => (b) { b = Neg(a) }"""


@pytest.mark.parametrize(("op", "count", "want"), [("Neg", 2, X), ("Relu", 4, np.maximum(-X, 0))])
def test_functions_of_one_name_are_shared_only_if_equal(tmp_path, op, count, want):
    both = joined(tmp_path, parsed(CALLER), parsed(CALLER.replace("Neg", op)))
    assert len(both.functions) == count
    assert_close(run_ort(both, {"x": X}), {"y": want})


@pytest.mark.parametrize(("over", "other"), ["ab", "ba"])
def test_metadata_and_external_weights_of_both_are_kept(tmp_path, over, other):
    a, b = parsed(FIRST), parsed(SECOND)
    helper.set_model_props(a, {"same": "1", "author": "a"})
    helper.set_model_props(b, {"same": "1", "author": "b", "labels": "cat,dog"})
    b.graph.output[0].doc_string, b.graph.node[0].doc_string = "scores", "shifts"
    for name, model in [("a", a), ("b", b)]:
        weight = model.graph.initializer[0]
        weight.CopyFrom(onnx.numpy_helper.from_array(onnx.numpy_helper.to_array(weight), "w"))
        (tmp_path / name).mkdir()
        options = {"save_as_external_data": True, "location": "weights", "size_threshold": 0}
        onnx.save(model, tmp_path / name / "m.onnx", **options)
    out = tmp_path / over / "m.onnx"
    onnxlab("merge", tmp_path / "a/m.onnx", tmp_path / "b/m.onnx", "-o", out)
    (tmp_path / other / "weights").unlink()
    both = sound(out)
    assert_close(run_ort(out, {"x": X}), {"t": -(Y + W)})
    assert {p.key: p.value for p in both.metadata_props} == {
        "same": "1",
        "author": "a",
        "author_2": "b",
        "labels": "cat,dog",
    }
    assert (both.graph.output[0].doc_string, both.graph.node[2].doc_string) == ("scores", "shifts")


def test_both_are_commands_that_can_be_undone(tmp_path):
    model, other = saved(parsed(MODEL), tmp_path / "a"), saved(parsed(SECOND, 16), tmp_path / "b")
    out = tmp_path / "out.onnx"
    lines = ["-e", "extract --to positive", "-e", f"merge '{other}'"]
    onnxlab("edit", model, *lines, "-e", "undo 2", "-o", out)
    assert out.read_bytes() == model.read_bytes()
    onnxlab("edit", model, *lines, "-e", "undo 2", "-e", "redo 2", "-o", out)
    assert_close(run_ort(sound(out), {"x": X}), {"t": -(Y + W)})


def test_search_and_trace(tmp_path):
    def said(line):
        return onnxlab("edit", saved(parsed(MODEL), tmp_path), "-e", line).stdout.splitlines()

    outer, inner = sorted(said("search ADD"), key=len)
    assert "Add chosen hidden -> skip" in outer
    assert inner.endswith("in the then_branch of the If node that makes 'chosen'")
    assert said("search neg")[0].endswith("in function 'Inner'")
    assert said("search absent")[0].startswith("No node")
    steps = [(len(line) - len(line.lstrip()), line) for line in said("trace skip 2")]
    expected = [(0, "-> skip"), (2, "-> chosen"), (4, "input flag"), (4, "-> positive")]
    expected += [(4, "weight inner"), (2, "-> hidden"), (4, "input x"), (4, "weight w")]
    for (indent, line), (depth, words) in zip(steps, expected, strict=True):
        assert (indent, words in line) == (depth, True), line


def test_sizes_that_differ_at_the_seam_come_with_the_remedy(tmp_path):
    a = saved(parsed("m (float[1,2,8] x) => (float[1,2,8] h) { h = Neg(x) }"), tmp_path / "a")
    b = saved(parsed("m (float[1,2,7] h) => (float[1,2,1] y) { y = GlobalMaxPool(h) }"), tmp_path)
    assert "--dim 'h:2=8'" in refusal("merge", a, b, "-o", tmp_path / "both.onnx")
    onnxlab("convert", b, "--dim", "h:2=8", "-o", b)
    onnxlab("merge", a, b, "-o", tmp_path / "both.onnx")


def test_much_metadata_is_merged_in_little_memory(tmp_path):
    paths, entries = [tmp_path / "a.onnx", tmp_path / "b.onnx"], {}
    for path in paths:
        model = parsed("g (float[2] x) => (float[2] y) { y = Neg(x) }")
        model.metadata_props.add(key=f"{path.stem}0", value="repeated")
        for k in range(path.stem == "a", 5000):
            model.metadata_props.add(key=f"{path.stem}{k}", value=str(k))
        entries |= {p.key: p.value for p in model.metadata_props}
        onnx.save(model, path)
    out = tmp_path / "both.onnx"
    assert peak_megabytes("merge", *paths, "--connect", "y=x", "-o", out) < 100 or IS_SANITIZED
    assert [(p.key, p.value) for p in onnx.load(out).metadata_props] == list(entries.items())
