"""`onnxlab edit`: what each command leaves, judged by onnx.checker, ONNX Runtime and NumPy."""

import random

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

from converting import sizes
from graph_text import parsed
from harness import (
    EXAMPLE,
    ROOT,
    make_model,
    onnxlab,
    onnxlab_json,
    refusal,
    run_onnxlab,
    run_ort,
    saved,
)

X = np.array([[1, -2, 3], [-4, 5, -6]], np.float32)
W = np.arange(6, dtype=np.float32).reshape(3, 2) - 2
CHAIN = [
    "add-input x float32[N,3]",
    "weight w float32[3,2] [-2, -1, 0, 1, 2, 3]",
    "add MatMul x w -> p as product",
    "add Relu p -> r as relu",
    "add Neg r -> y as neg",
    "add-output y",
]
RELU = np.maximum(X @ W, 0)


def options(commands):
    return [word for command in commands for word in ("-e", command)]


def edited(folder, commands, model=None):
    """The result, which must be valid."""
    path = folder / "out.onnx"
    result = onnxlab(
        "edit", *([model] if model else []), *options(commands), "-o", path, cwd=folder
    )
    assert not result.stderr
    onnx.checker.check_model(path, full_check=True)
    return onnx.load(path)


@pytest.mark.parametrize(
    ("commands", "want"),
    [
        ([], -RELU),
        (["delete relu"], -(X @ W)),
        (["delete neg"], RELU),
        (["delete product relu neg"], X),
        (["delete relu --open", "add Abs p -> r"], -np.abs(X @ W)),
        (["delete relu --dependents", "add Abs p -> y", "add-output y"], np.abs(X @ W)),
        (["replace relu LeakyRelu alpha=0.5"], -np.maximum(X @ W, X @ W / 2)),
        (["replace neg Pow r 2"], RELU**2),
        (
            ["replace relu Elu alpha=3", "replace relu LeakyRelu"],
            -np.where(X @ W < 0, 3, 1) * (X @ W),
        ),
        (["insert Mul p 2"], -2 * RELU),
        (["insert Mul y 2"], -2 * RELU),
        (["insert Transpose y perm=[1, 0]"], -RELU.T),
        (["insert Cast y to=int32"], -RELU.astype(np.int32)),
        (["insert Reshape r [-1] before neg"], -RELU.ravel()),
        (["insert Abs x"], -np.maximum(np.abs(X) @ W, 0)),
        (["add Abs p -> q", "connect q relu X"], -np.abs(X @ W)),
        (["add Abs p -> q", "rewire p q"], -np.abs(X @ W)),
        (["disconnect relu 1", "connect x relu"], -np.maximum(X, 0)),
        (
            ["duplicate neg -> n as again", "connect p again 1", "connect n relu 1"],
            np.minimum(X @ W, 0),
        ),
        (["insert ArgMax y as top", "set top axis=1 keepdims=0"], np.argmax(-RELU, 1)),
        (["insert ArgMax y axis=1 as top", "unset top axis"], np.argmax(-RELU, 0)[None]),
        (["insert Clip p _ 1"], -np.clip(X @ W, 0, 1)),
        (["weight w 1"], -np.maximum(X @ np.ones((3, 2), np.float32), 0)),
        (["weight w [3,5] ones"], -np.maximum(X @ np.ones((3, 5), np.float32), 0)),
        (["group Block product relu"], -RELU),
        (["group Block product relu", "enter Block", "insert Add r 1"], -RELU - 1),
        (
            ["group Block relu neg", "insert Block x", "inline Block"],
            -np.maximum(-np.maximum(X, 0) @ W, 0),
        ),
        (["delete relu", "weight w zeros", "undo 2"], -RELU),
        (["delete relu", "undo", "redo"], -(X @ W)),
    ],
)
def test_results(commands, want, tmp_path):
    got = run_ort(edited(tmp_path, CHAIN + commands), {"x": X})
    assert list(got) == ["y"]
    np.testing.assert_array_equal(got["y"], want)


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("frobnicate", "there is no command 'frobnicate'"),
        ("add Rleu x", "there is no operator 'Rleu'"),
        ("add Swish x", "opset 21 has no operator Swish"),
        ("add Relu nothing", "there is no value 'nothing'"),
        ("add Relu x -> p", "there is already a value called 'p'"),
        ("add Softmax x dim=1", "Softmax has no attribute 'dim'; it has axis"),
        ("add Softmax x axis=0.5", "attribute 'axis'"),
        ("connect y relu 1", "that would make a cycle"),
        ("connect x relu", "has no free input"),
        ("connect x relu 0", "from 1 to 1"),
        ("rename p r", "there is already a value called 'r'"),
        ("rename q r", "there is no value or node 'q'"),
        ("type y float16", "insert a Cast"),
        ("add-input k float32", "needs a type with a shape"),
        ("weight p zeros", "'p' is no weight"),
        ("weight w [2,2] [1, 2, 3]", "the values have shape [3], not [2,2]"),
        ("group Block product neg", "a path leaves these nodes and comes back"),
        ("new", "not saved"),
        ("redo", "there is nothing to redo"),
    ],
)
def test_refusals(command, message, tmp_path):
    said = refusal("edit", *options([*CHAIN, command]), "-o", tmp_path / "out.onnx")
    assert f"command 7 ({command}): " in said
    assert message in said
    assert not list(tmp_path.iterdir())


def test_inputs_and_outputs(tmp_path):
    commands = ["add-input k int64[]", "order-inputs k", "add-output p", "order-outputs p"]
    graph = edited(tmp_path, [*CHAIN, *commands, "type x [batch,7,3]", "rename y result"]).graph
    assert [(v.name, sizes(v)) for v in graph.input] == [("k", []), ("x", ["batch", 7, 3])]
    assert [v.name for v in graph.output] == ["p", "result"]
    assert [sizes(v) for v in graph.output] == [["batch", 7, 2]] * 2
    graph = edited(tmp_path, [*CHAIN, "add-input r", "prune", "remove-input x"]).graph
    assert ([v.name for v in graph.input], len(graph.node), len(graph.initializer)) == (["r"], 1, 0)


def test_a_node_can_take_the_place_of_an_input(tmp_path):
    front = ["add-input raw uint8[3,N]", "add Cast raw to=float32 -> f", "add Div f 2 -> half"]
    model = edited(tmp_path, [*CHAIN, *front, "add Transpose half -> x"])
    raw = np.arange(6, dtype=np.uint8).reshape(3, 2)
    np.testing.assert_array_equal(run_ort(model, {"raw": raw})["y"], -np.maximum(raw.T / 2 @ W, 0))


def test_annotations_of_an_unknown_operator_last_until_its_input_changes(tmp_path):
    custom = ["add my.Thing y size=3 mode=fast scales=[0.5] -> z", "add-output z float32[2,9]"]
    model = edited(tmp_path, [*CHAIN, *custom, "replace relu Abs", "weight w ones"])
    assert sizes(model.graph.output[1]) == [2, 9]
    attributes = [helper.get_attribute_value(a) for a in model.graph.node[-1].attribute]
    assert attributes == [3, b"fast", [0.5]]
    model = edited(tmp_path, [*CHAIN, *custom, "weight w [3,4] ones"])
    assert sizes(model.graph.output[1]) == [None, None]


def test_an_edit_in_a_body_leaves_the_type_of_its_input(tmp_path):
    text = """g (seq(float[]) x) => (seq(float[]) y) { y = SequenceMap(x) <body =
        b (float[2,3] e) => (float[2,3] o) { [neg] a = Neg(e)  o = Abs(a) }> }"""
    model = edited(tmp_path, ["replace neg Transpose"], saved(parsed(text), tmp_path))
    body = model.graph.node[0].attribute[0].g
    assert (sizes(body.input[0]), sizes(body.output[0])) == ([2, 3], [3, 2])


@pytest.mark.parametrize(
    ("commands", "want"),
    [
        *[
            (commands, [3, 2])
            for commands in (
                ["insert Relu b"],
                ["insert Softmax x", "insert Cast b to=float32"],
                ["replace neg Tanh"],
                ["delete neg"],
                ["group F neg", "inline F"],
                ["opset 21"],
                ["float16"],
                ["insert Identity b", "optimize no-check"],
                ["together 'insert Relu b' 'delete neg'"],
            )
        ],
        (["together 'insert Transpose b' 'delete neg'"], [None, None]),
        (["insert Transpose b", "type y [2,3]", "delete Transpose"], [None, None]),
    ],
)
def test_a_shape_that_cannot_be_inferred_outlasts_only_edits_that_keep_shapes(
    commands, want, tmp_path
):
    text = """g (float[2,3] x, int64[K] s) => (float[3,2] y) {
        a = Reshape(x, s)  [neg] b = Neg(a)  d = Abs(b)  y = Sin(d) }"""
    model = edited(tmp_path, commands, saved(parsed(text), tmp_path))
    assert sizes(model.graph.output[0]) == want


@pytest.mark.parametrize("in_function", [False, True])
@pytest.mark.parametrize("in_branch", [False, True])
def test_a_change_of_shape_is_followed_through_values_of_unknown_rank(
    in_branch, in_function, tmp_path
):
    nodes = "a = Reshape(x, s)  [neg] b = Neg(a)  d = Abs(b)  y = Sin(d)"
    if in_branch:
        nodes = f"""y = If(c) <then_branch = t () => (r) {{ {nodes.replace("y =", "r =")} }},
            else_branch = e () => (q) {{ q = Reshape(x, s) }}>"""
    if in_function:
        nodes = f"""y = local.F(x, s, c) }}
            <domain: "local", opset_import: ["": 17]> F (x, s, c) => (y) {{ {nodes}"""
    text = f"g (float[2,3] x, int64[K] s, bool c) => (float[3,2] y) {{ {nodes} }}"
    model = edited(tmp_path, ["replace neg Transpose"], saved(parsed(text), tmp_path))
    assert run_ort(model, {"x": X, "s": np.array([3, 2]), "c": np.array(True)})["y"].shape == (2, 3)
    assert sizes(model.graph.output[0]) == [None, None]


def test_building_subgraphs(tmp_path):
    commands = [*CHAIN, "add-input flag bool[]", "add If flag -> z as choice"]
    for branch, op in [("then", "Abs"), ("else", "Sign")]:
        commands += [f"enter choice {branch}", f"add {op} p -> out", "add-output out", "leave"]
    commands += ["add-output z", "enter choice else", "rename out sign", "insert Neg out"]
    model = edited(tmp_path, [*commands, "leave", "rename p shared"])
    for flag, want in [(True, -np.abs(X @ W)), (False, np.sign(X @ W))]:
        np.testing.assert_array_equal(run_ort(model, {"x": X, "flag": np.array(flag)})["z"], want)


def test_building_a_loop(tmp_path):
    body = ["add-input i", "add-input go", "add-input sum", "add Identity go -> on"]
    body += ["add Add sum y -> next", "add-output on", "add-output next"]
    commands = ["add Loop 3 _ y -> z as loop", "enter loop", *body, "leave", "add-output z"]
    model = edited(tmp_path, CHAIN + commands)
    np.testing.assert_array_equal(run_ort(model, {"x": X})["z"], -4 * RELU)


def test_weights_and_files(tmp_path):
    np.save(tmp_path / "new.npy", np.full((3, 4), 0.5))
    model = edited(tmp_path, [*CHAIN, "export old.npz", "import new.npy w", "export back.npy w"])
    np.testing.assert_array_equal(np.load(tmp_path / "old.npz")["w"], W)
    assert np.load(tmp_path / "back.npy").dtype == np.float32
    assert sizes(model.graph.output[0]) == ["N", 4]
    model = edited(tmp_path, ["import old.npz", "weight big [200,500] he"], tmp_path / "out.onnx")
    w, big = map(numpy_helper.to_array, model.graph.initializer)
    np.testing.assert_array_equal(w, W)
    assert big.std() == pytest.approx(np.sqrt(2 / 200), rel=0.02)


def test_text_weights(tmp_path):
    model = edited(tmp_path, ["weight labels string [cat, big dog]", "add-output labels"])
    assert model.graph.initializer[0].string_data == [b"cat", b"big dog"]


@pytest.mark.parametrize("seed", range(8))
def test_metadata_follows_undo_and_redo(tmp_path, seed):
    draw, states, at, commands = random.Random(seed), [{}], 0, []
    for step in range(80):
        key, chance = f"k{draw.randrange(40)}", draw.random()
        if chance < 0.3 and at:
            commands.append("undo")
            at -= 1
        elif chance < 0.5 and at + 1 < len(states):
            commands.append("redo")
            at += 1
        else:
            state = states[at] | {key: f"v{step}"}
            removes = chance > 0.8 and key in states[at]
            commands.append(f"remove-meta {key}" if removes else f"meta {key} {state[key]}")
            if removes:
                del state[key]
            at += 1
            states[at:] = [state]
    path = saved(parsed("g (float[2] x) => (float[2] y) { y = Neg(x) }"), tmp_path)
    got = edited(tmp_path, commands, path)
    assert [(p.key, p.value) for p in got.metadata_props] == list(states[at].items())


def test_only_what_is_named_changes(tmp_path):
    want = onnx.load(EXAMPLE / "model.onnx")
    commands = ["meta owner 'Ada L'", "doc 'Reads digits'", "set-model version=7 producer=me"]
    got = edited(tmp_path, [*commands, "doc #0 first"], EXAMPLE / "model.onnx")
    want.metadata_props.add(key="owner", value="Ada L")
    want.doc_string, want.model_version, want.producer_name = "Reads digits", 7, "me"
    want.graph.node[0].doc_string = "first"
    assert got == want


def test_problems_are_listed_and_saving_tells_of_them(tmp_path):
    commands = options([*CHAIN, "delete relu --open", "add Gemm x as dense", "problems"])
    problems = onnxlab_json("edit", *commands)["steps"][-1]["reply"]["problems"]
    assert [(p["node"]["name"], p["text"]) for p in problems] == [
        ("neg", "input 1 is 'r', which nothing defines"),
        ("dense", "input 2 (B) is missing"),
    ]
    result = onnxlab("edit", *commands, "-o", tmp_path / "half.onnx")
    assert "which is not valid: it has 2 problems" in result.stdout
    assert "warning: node 'neg' (Neg)" in result.stderr
    edited(tmp_path, ["add Abs p -> r", "prune"], tmp_path / "half.onnx")


def test_forgetting_the_model_does_not_wipe_it(tmp_path):
    before, path = edited(tmp_path, CHAIN), tmp_path / "out.onnx"
    assert "an empty model would replace" in refusal("edit", "-e", "meta by me", "-o", path)
    assert onnx.load(path) == before


@pytest.mark.parametrize("commands", [["rewire y r"], ["add-output r", "remove-output y"]])
def test_a_former_output_keeps_its_type(commands, tmp_path):
    edited(tmp_path, CHAIN)
    graph = edited(tmp_path, commands, tmp_path / "out.onnx").graph
    assert {info.name: sizes(info) for info in graph.value_info} == {"y": ["N", 2]}


def test_a_grouped_node_goes_to_an_older_opset(tmp_path):
    model = edited(tmp_path, [*CHAIN, "group Block relu", "opset 13"])
    assert model.functions[0].opset_import[0].version == 13


def test_other_commands_see_the_edit():
    typed = "input x typed '[[1, -2, 3], [-4, 5, -6]]'"
    commands = [*CHAIN, typed, "run", "insert Transpose y as flip", "value y", "run", "value y"]
    replies = [s["reply"] for s in onnxlab_json("edit", *options([*commands, "graph"]))["steps"]]
    assert (replies[-4]["type"], "tensor" in replies[-4]) == ("float32[2,N]", False)
    assert replies[-3]["feeds"][0]["source"] == "typed"
    assert replies[-2]["type"] == "float32[2,2]"


def test_scripts_name_the_line(tmp_path):
    (tmp_path / "s.txt").write_bytes(b"\xef\xbb\xbf# Start\r\nnew 17\r\n\r\n  add Relu x\r\n")
    assert "s.txt, line 4 (add Relu x): " in refusal("edit", "-f", "s.txt", cwd=tmp_path)


def test_names_that_look_like_syntax(tmp_path):
    nodes = [helper.make_node("Relu", ["5"], ["a=b"]), helper.make_node("Neg", ["a=b"], ["as"])]
    model = saved(make_model(nodes, {"5": X}, ["as"]), tmp_path)
    model = edited(tmp_path, ["replace 'as' Add 'a=b' 5", "rename as 'my y'"], model)
    np.testing.assert_array_equal(run_ort(model, {"5": X})["my y"], np.maximum(X, 0) + X)


def test_the_manual_names_every_command():
    docs = "".join(page.read_text() for page in (ROOT / "docs").glob("*.md"))
    for line in onnxlab("edit", "-e", "help").stdout.splitlines():
        assert f"`{line.split()[0]}" in docs


def test_sparse_tensors_lists_of_tensors_and_node_metadata(tmp_path):
    lines = [
        "add Constant sparse_value=float32:[[0, 1.5], [2, 0]] -> c as const",
        "add-output c",
        "add my.Op c all=int64:[1];float16:[2, 3] one=int8:[4]; thin=sparse:[0, 7];[1] as op",
        "meta op layer 3",
        "meta op gone 1",
        "meta op layer 4",
        "remove-meta op gone",
    ]
    path = tmp_path / "made.onnx"
    onnxlab("edit", *(word for line in lines for word in ("-e", line)), "-o", path)
    model = onnx.load(path)
    onnx.checker.check_model(model, full_check=True)
    op = model.graph.node.pop()
    assert run_onnxlab(model, {})["c"].tolist() == [[0, 1.5], [2, 0]]
    assert model.graph.node[0].attribute[0].sparse_tensor.indices.dims == [2]
    lists = [[onnx.numpy_helper.to_array(t).tolist() for t in a.tensors] for a in op.attribute]
    assert lists == [[[1], [2, 3]], [[4]], []] and len(op.attribute[2].sparse_tensors) == 2
    assert [(entry.key, entry.value) for entry in op.metadata_props] == [("layer", "4")]
    before = path.read_bytes()
    onnxlab("edit", path, "-e", "meta op a b", "-e", "remove-meta op a", "-o", path)
    assert path.read_bytes() == before
