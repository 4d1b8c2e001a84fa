"""Changing the opset. ONNXLAB_OPSETS="7 13 21" takes every backend test to each of those."""

import os
import random

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

from converting import converted, model_of, operators, passes_check, refused
from harness import assert_close, onnxlab, onnxlab_json, run_onnxlab, run_ort
from test_backend_suite import FOLDERS, REFUSED, UNREPEATABLE

X = "g (float[2,3,4] x) => "
IMAGE = "g (float[1,1,3,4] x) => (float[a,b,c,d] y) "
SAME, ANY = X + "(float[2,3,4] y) ", X + "(float[a,b,c] y) "
CASES = [
    (11, SAME + "{ y = Softmax(x) }"),
    (11, SAME + "{ y = Hardmax<axis=0>(x) }"),
    (13, SAME + "{ y = LogSoftmax<axis=1>(x) }"),
    (13, SAME + "{ y = Softmax(x) }"),
    (7, SAME + "{ y = Clip<max=0.5>(x) }"),
    (7, SAME + "{ y, mask = Dropout<ratio=0.25>(x) }"),
    (7, ANY + "{ y = Pad<pads=[0,1,0,0,0,2], value=3.0>(x) }"),
    (7, ANY + "{ y = Slice<starts=[1], ends=[3], axes=[2]>(x) }"),
    (7, ANY + "{ y, i = TopK<k=2>(x) }"),
    (7, ANY + "{ a = ReduceSum<axes=[1]>(x) y = ReduceMean<axes=[2]>(a) }"),
    (7, ANY + "{ a = Unsqueeze<axes=[0]>(x) y = Squeeze<axes=[0]>(a) }"),
    (7, ANY + "{ y, b = Split<axis=2>(x) }"),
    (7, IMAGE + "{ y = Upsample<scales=[1.0,1.0,2.0,1.5]>(x) }"),
    (10, IMAGE + '<float[4] s = {1,1,2,3}> { y = Resize<mode="linear">(x, s) }'),
    (18, ANY + "{ y, b = Split<axis=-2, num_outputs=2>(x) }"),
    (18, ANY + "{ k = Constant<value_ints=[-1]>() y = ReduceMax(x, k) }"),
    (18, ANY + "<int64[1] i = {-1}> { y = Gather<axis=-1>(x, i) }"),
    (18, ANY + "<int64[3] s = {4,-1,2}> { y = Reshape<allowzero=1>(x, s) }"),
    (18, X + "(int64[1] y) { y = Shape<start=-2, end=2>(x) }"),
    (17, SAME + "<float[4] w = {1,2,3,4}> { y = LayerNormalization(x, w, w) }"),
    (20, SAME + '{ a = HardSwish(x) y = Gelu<approximate="tanh">(a) }'),
    (11, ANY + """<bool c = {1}> { y = If(c) <
        then_branch = t () => (float[2,1,4] a) { a = ReduceSum<axes=[1]>(x) },
        else_branch = e () => (float[2,1,4] b) { b = ReduceMax<axes=[1]>(x) }> }"""),
]  # fmt: skip


@pytest.mark.parametrize(("opset", "text"), CASES, ids=range(len(CASES)))
def test_meaning_is_kept_there_and_back(opset, text, rng):
    model = model_of(text, opset)
    feeds = {"x": rng.standard_normal((1, 1, 3, 4) if IMAGE in text else (2, 3, 4), np.float32)}
    want = run_ort(model, feeds)
    for target in 21, 12, 7, 13, 18:
        model, _ = converted(model, "--opset", target)
        assert model.opset_import[0].version == target
        assert_close(run_ort(model, feeds), want, 1e-6)


@pytest.mark.parametrize("dtype", ["int32", "int64"])
@pytest.mark.parametrize("opset", [7, 10])
def test_indices_that_a_run_gives_are_counted_from_the_start_below_11(opset, dtype):
    model = model_of(
        f"g (float[2,N] x, {dtype}[3] i) => (float[2,3] y) {{ y = Gather<axis=-1>(x, i) }}"
    )
    feeds = {"x": np.arange(10, dtype="f").reshape(2, 5), "i": np.array([-1, 0, -5], dtype)}
    result, _ = converted(model, "--opset", opset)
    indices = result.graph.node[-1].input[1]
    result.graph.output.append(onnx.ValueInfoProto(name=indices))
    got = run_ort(result, feeds)
    assert got[indices].tolist() == [4, 0, 0]
    assert got["y"].tolist() == [[4, 0, 0], [9, 5, 5]]


def test_allowzero_with_one_open_size_needs_no_new_node():
    def reshaping(order):
        return model_of(f"""g (float[N,6] x) => (float[a,b] y) <int64[1] k = {{6}}> {{
            n = Shape<end=1>(x) s = Concat<axis=0>({order}) y = Reshape<allowzero=1>(x, s) }}""")

    result, _ = converted(reshaping("n, k"), "--opset", 13)
    assert run_ort(result, {"x": np.zeros((0, 6), np.float32)})["y"].shape == (0, 6)
    result, _ = converted(reshaping("k, n"), "--opset", 13)
    assert run_ort(result, {"x": np.zeros((0, 6), np.float32)})["y"].shape == (6, 0)
    assert operators(result.graph) == {"Reshape": 1}


def test_a_function_is_converted_too(rng):
    text = """{ y = local.F(x) } <domain: "local", opset_import: ["": 11]>
        F (a) => (b) { c = ReduceSum<axes=[1]>(a) b = Softmax<axis=0>(c) }"""
    model, feeds = model_of(ANY + text, 11), {"x": rng.random((2, 3, 4), np.float32)}
    result, _ = converted(model, "--opset", 18)
    assert result.functions[0].opset_import[0].version == 18
    assert_close(run_ort(result, feeds), run_ort(model, feeds))


def test_nodes_that_need_no_change_keep_their_bytes():
    model = model_of(SAME + "{ a = Relu(x) y = LeakyRelu<alpha=0.5>(a) }", 13)
    model.graph.node[0].doc_string = "kept"
    assert converted(model, "--opset", 21)[0].graph == model.graph


def test_a_constant_that_becomes_an_attribute_goes():
    model = model_of(ANY + "{ k = Constant<value_ints=[1]>() y = ReduceSum(x, k) }")
    result, _ = converted(model, "--opset", 11)
    assert operators(result.graph) == {"ReduceSum": 1} and result.ir_version == 6


def test_every_node_in_the_way_is_named():
    chain = " ".join(f"v{k + 1} = Mish(v{k})" for k in range(100))
    model = model_of(
        f"""g (float[2,2] v0, int64[1] axes, int32[2] i) => (float[a,b] y, int32[2] z)
        {{ {chain} y = ReduceSum(v100, axes) z = Relu(i) }}""",
        18,
    )
    message = refused(model, "--opset", 12)
    assert "102 nodes" in message and all(f"'v{k + 1}'" in message for k in range(100))
    assert "must be a constant, but comes from 'axes'" in message and "int32" in message
    assert "from 7 to" in refused(model, "--opset", 99)


def with_constants(folder):
    """Inputs after the first become initializers, so that they can become attributes."""
    model = onnx.load(folder / "model.onnx")
    inputs = model.graph.input
    if model.ir_version < 4 or not all(v.type.HasField("tensor_type") for v in inputs):
        return model, len(inputs)
    for k in range(1, 0 if model.graph.initializer else len(inputs)):
        array = numpy_helper.to_array(onnx.load_tensor(folder / f"test_data_set_0/input_{k}.pb"))
        model.graph.initializer.append(numpy_helper.from_array(array, inputs[1].name))
        del inputs[1]
    return model, len(inputs)


@pytest.mark.slow
def test_backend_models_are_refused_or_give_the_same_outputs(tmp_path):
    choices, every, made = random.Random(0), os.environ.get("ONNXLAB_OPSETS"), []
    folders = [f for f in FOLDERS if f.name not in {*REFUSED, *UNREPEATABLE}]
    for folder in folders if every else choices.sample(folders, 300):
        model, input_count = with_constants(folder)
        onnx.save(model, tmp_path / "in.onnx")
        for opset in every.split() if every else [choices.randrange(7, 28)]:
            out = tmp_path / f"{folder.parent.name}_{folder.name}_{opset}"
            run = onnxlab(
                "convert", tmp_path / "in.onnx", "--opset", opset, "-o", tmp_path / "out.onnx",
                status=None,
            )  # fmt: skip
            if run.returncode:
                assert run.returncode == 2 and "because of" in run.stderr, out.name
                continue
            (out / "test_data_set_0").mkdir(parents=True)
            (tmp_path / "out.onnx").rename(out / "model.onnx")
            for file in [*folder.glob("test_data_set_0/*"), *folder.glob("data.json")]:
                if not file.stem.startswith("input") or int(file.stem[6:]) < input_count:
                    (out / file.relative_to(folder)).symlink_to(file)
            made.append(passes_check(out / "model.onnx") or not passes_check(model) or out.name)
    assert [name for name in made if name is not True] == []
    assert len(made) > 150
    report = onnxlab_json("test", tmp_path, status=None)
    assert [(t["folder"], t["message"]) for t in report["tests"] if t["result"] != "passed"] == []


@pytest.mark.parametrize(
    ("target", "nodes", "shapes"),
    [
        ("s = Identity(given)", 10, [((2, 6), (3, 4)), ((3, 0), (0, 5)), ((0, 2), (4, 0))]),
        ("s = Constant <value = int64[2] {0, 3}> ()", 1, [((3, 0), (0, 3))]),
        ("n = Size(x) m = Unsqueeze(n, zero) s = Concat <axis = 0> (one, m)", 1, [((0, 2), ())]),
        ("m = Shape <end = 1> (given) s = Concat <axis = 0> (m, rest)", 5, [((2, 6), (0, 0))]),
    ],
)
def test_allowzero_keeps_its_meaning_without_the_attribute(target, nodes, shapes):
    model = model_of(
        f"""g (float[A,B] x, int64[K] given) => (float[?,?] y)
        <int64[1] zero = {{0}}, int64[1] one = {{1}}, int64[1] rest = {{-1}}>
        {{ {target} y = Reshape <allowzero = 1> (x, s) }}"""
    )
    result, _ = converted(model, "--opset", 13)
    assert len(result.graph.node) <= nodes
    for shape, given in shapes:
        x = np.arange(np.prod(shape), dtype=np.float32).reshape(shape)
        feeds = {"x": x, "given": np.array(given, np.int64)}
        want = run_ort(model, feeds)
        assert_close(run_ort(result, feeds), want)
        assert_close(run_onnxlab(result, feeds), want)


BOXES = "<float[1,4] box = {0.5, 0.5, 2.5, 1.5}, int64[1] picture = {0}>"
ALIGNED = BOXES + "{ y = RoiAlign<output_height=2, output_width=2%s>(x, box, picture) }"
POOLED = "{ y = MaxPool<kernel_shape=[2,2], strides=[2,2], ceil_mode=1%s>(x) }"


@pytest.mark.parametrize(
    ("opset", "target", "text"),
    [
        (10, 16, ALIGNED % ""),
        (16, 10, ALIGNED % ', coordinate_transformation_mode="output_half_pixel"'),
        (19, 22, POOLED % ""),
        (13, 10, "<int64[1] b = {1}, int64[1] k = {-1}> { y = Slice(x, b, k, k) }"),
        (17, 20, "{ t = Transpose<perm=[0,2,3,1]>(x) y = DFT(t) }"),
        (20, 17, "{ t = Transpose<perm=[0,2,3,1]>(x) y = DFT(t) }"),
    ],
)  # fmt: skip
def test_a_default_that_changed_is_spelled_out(opset, target, text, rng):
    model, feeds = model_of(IMAGE + text, opset), {"x": rng.random((1, 1, 3, 4), np.float32)}
    result, _ = converted(model, "--opset", target)
    assert_close(run_ort(result, feeds), run_ort(model, feeds), 1e-6)


@pytest.mark.parametrize(
    ("opset", "target", "text", "cause"),
    [(16, 10, ALIGNED % "", "half_pixel"), (19, 22, POOLED % ", pads=[1,1,1,1]", "last window")],
)
def test_a_meaning_that_the_other_opset_lacks_is_refused(opset, target, text, cause):
    assert cause in refused(model_of(IMAGE + text, opset), "--opset", target)


def test_broadcasting_along_an_axis_becomes_a_reshape(rng):
    model = model_of(SAME + "<float[3] w = {1,2,3}> { y = Mul<broadcast=1, axis=1>(x, w) }", 6)
    x = rng.random((2, 3, 4), np.float32)
    result, _ = converted(model, "--opset", 13)
    assert_close(run_ort(result, {"x": x}), {"y": x * np.float32([[1], [2], [3]])})
