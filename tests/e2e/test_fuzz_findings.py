"""What `make fuzz` has found, each cut down. Some show their fault only under the sanitizers."""

import numpy as np
import onnx
import pytest

from graph_text import parsed, refused
from harness import make_model, onnxlab, refusal, run_onnxlab, saved
from test_functions import calling, chain

pytestmark = pytest.mark.every_case


def test_a_node_is_replaced_by_one_with_more_outputs(tmp_path):
    model = saved(parsed("g (float[4] x) => (y) { [old] y = Relu(x) }"), tmp_path)
    result = onnxlab("edit", model, "-e", "replace old Split x -> y b c d", "-e", "list")
    assert "Split" in result.stdout


def test_an_attribute_that_refers_to_a_caller_outside_any_function():
    model = parsed("g (float[2,3] x) => (y) { y = Transpose<perm: ints = @by>(x) }")
    assert "'perm' refers to 'by'" in refused(model, {"x": np.ones((2, 3), "f4")})


def test_a_model_with_an_odd_ir_version_and_no_opsets_opens_once_it_is_saved(tmp_path):
    model = parsed("g (float[2] x) => (y) { y = Relu(x) }")
    model.ClearField("opset_import")
    model.ir_version = 2
    later = onnx.ModelProto(ir_version=-2)  # Of two such fields, the last counts.
    (tmp_path / "a.onnx").write_bytes(model.SerializeToString() + later.SerializeToString())
    onnxlab("edit", tmp_path / "a.onnx", "-e", "doc text", "-o", tmp_path / "b.onnx")
    assert "Relu" in onnxlab("info", tmp_path / "b.onnx").stdout


def test_a_function_that_calls_itself_does_not_hide_how_far_the_others_expand(tmp_path):
    model = calling(chain(60, 2).replace("t = local.F3(p)", "t = local.F2(p)"))
    assert "calls itself" in refused(model, {"x": np.ones((2, 3, 4), "f4")})
    result = onnxlab("debug", saved(model, tmp_path), "-ex", "run", status=2)
    assert "limit of 2000000 nodes" in result.stderr  # Measured, and not walked.


def test_a_region_of_a_vast_axis_is_found_without_walking_along_it():
    model = parsed(f"""g (float x) => (y) <int64[1] n = {{{2**39}}}, float[2] roi = {{2, 3}},
                                          int64[1] zero = {{0}}, int64[1] two = {{2}}> {{
        wide = Expand(x, n)
        all = Resize<coordinate_transformation_mode = "tf_crop_and_resize",
                     extrapolation_value = 7.0>(wide, roi, "", n)
        y = Slice(all, zero, two)
    }}""")
    assert run_onnxlab(model, {"x": np.float32(1)})["y"].tolist() == [7, 7]


def with_domain(domain, text):
    model = parsed(text)
    model.opset_import.add(domain=domain, version=1)
    return model


@pytest.mark.parametrize(
    ("v", "message"),
    [
        (np.ones((1, 2, 1, 2, 3, 3), "f4"), "must have at most 4 axes"),
        (np.ones(3, "f4"), "must have at least 2 axes"),
        (np.ones((3, 3), "f8"), "must be float32"),
    ],
)
def test_a_file_names_an_operator_that_only_a_pass_should_make(v, message):
    feeds = {"q": np.ones((3, 3), "f4"), "v": v}
    node = onnx.helper.make_node("ExportedAttention", "qqv", "y", domain="onnxlab")
    model = make_model([node], feeds, "y")
    model.opset_import.add(domain="onnxlab", version=1)
    assert message in refused(model, feeds)


def test_a_mask_leaves_attention_no_keys():
    model = parsed("""g (float[2,3] q, float[3,1] k, float[2,0] m, float[0,4] v) => (y) {
        s = MatMul(q, k)  t = Add(s, m)  p = Softmax(t)  y = MatMul(p, v)
    }""")
    shapes = {"q": (2, 3), "k": (3, 1), "m": (2, 0), "v": (0, 4)}
    got = run_onnxlab(model, {name: np.ones(shape, "f4") for name, shape in shapes.items()})
    assert got["y"].tolist() == [[0] * 4] * 2


def test_an_empty_tensor_with_a_vast_axis_is_observed_at_once():
    text = f"g (float[{2**39},0] x) => (bins) {{ y, bins = onnxlab.Observe<axis=1>(x) }}"
    got = run_onnxlab(with_domain("onnxlab", text), {"x": np.ones((2**39, 0), "f4")})
    assert got["bins"].size == 0


@pytest.mark.parametrize(
    ("node", "box"),
    [
        ("RoiAlign(x, box, picture)", [0, 0, 1, 2**39]),
        ("MaxRoiPool<pooled_shape=[1,1]>(x, box)", [0, 0, 0, 1, 2**39]),
    ],
)
def test_a_region_of_an_empty_map_with_a_vast_side_is_zero(node, box):
    feeds = {"x": np.ones((1, 1, 2**39, 0), "f4"), "box": np.float32([box])}
    model = parsed(f"""g (float[1,1,{2**39},0] x, float[1,{len(box)}] box) => (y)
                       <int64[1] picture = {{0}}> {{ y = {node} }}""")
    assert run_onnxlab(model, feeds)["y"].tolist() == [[[[0]]]]


def test_features_are_picked_from_ten_axes_by_a_matrix_of_indices():
    text = "g (float[1,1,1,1,1,1,1,1,1,4] x, int64[2,2] i) => (y) {"
    model = with_domain("ai.onnx.ml", text + "y = ai.onnx.ml.ArrayFeatureExtractor(x, i) }")
    feeds = {"x": np.float32([5, 6, 7, 8]).reshape([1] * 9 + [4]), "i": np.int64([[3, 0], [1, 1]])}
    assert run_onnxlab(model, feeds)["y"].ravel().tolist() == [8, 5, 6, 6]


def test_a_convolution_of_bytes_with_ten_axes():
    x = np.ones([2, 3] + [1] * 8, "u1")
    model = make_model([onnx.helper.make_node("ConvInteger", "xx", "y")], {"x": x}, "y")
    assert "more than 10 axes" in refused(model, {"x": x})


def test_a_run_after_several_edits_to_a_drawn_graph_are_undone_at_once(tmp_path):
    model = saved(parsed("g (float[2] x) => (y) { a = Neg(x)  b = Relu(a)  y = Abs(b) }"), tmp_path)
    lines = ["run", "clone #2", "insert Exp x", "erase #0", "undo all", "run", "assert a == -x"]
    result = onnxlab("debug", model, *(word for line in lines for word in ("-ex", line)))
    assert "Exp" not in result.stdout.split("Undid: clone")[1]


def test_advice_on_an_input_that_declares_the_largest_size(tmp_path):
    model = parsed(f"g (float[3,{2**63 - 1}] x, float[2,2] w) => (y) {{ y = MatMul(x, w) }}")
    result = onnxlab("edit", saved(model, tmp_path), "-e", "diagnose")
    assert "Reshape to pictures" not in result.stdout


@pytest.mark.parametrize(
    ("node", "old", "new"),
    [
        (f"y = Softmax<axis={-(2**63)}>(x)", 13, 11),
        (f"y = Softmax<axis={2**63 - 1}>(x)", 13, 11),
        (f"y, z = Split<axis={-(2**63)}, num_outputs=2>(x)", 18, 13),
        (f"y = Concat<axis={-(2**63)}>(x, x)", 11, 10),
        (f"y = LayerNormalization<axis={-(2**63)}>(x, x)", 17, 16),
        (f"y = Add<axis={2**63 - 1}, broadcast=1>(w, w)", 6, 7),
    ],
)
def test_an_axis_at_the_end_of_the_integers_keeps_a_node_in_its_opset(tmp_path, node, old, new):
    model = parsed(f"g (float[] x, float[2] w) => (y) {{ {node} }}")
    model.opset_import[0].version = old
    line = refusal("convert", saved(model, tmp_path), "--opset", new, "-o", tmp_path / "b.onnx")
    assert node.split("= ")[1].split("<")[0] in line


@pytest.mark.parametrize("count", [-(2**31), 2**32 + 1])
def test_a_scan_with_an_impossible_number_of_scanned_inputs_is_reduced(tmp_path, count):
    model = parsed(f"""g (float[2,3] x) => (y) {{
        y = Scan<num_scan_inputs={count}, body = b (row) => (out) {{ out = Neg(row) }}>(x)
    }}""")
    onnxlab("reduce", saved(model, tmp_path), "-o", tmp_path / "small")
    (node,) = onnx.load(tmp_path / "small/model.onnx").graph.node
    assert node.op_type == "Scan"


def test_a_node_with_an_attribute_twice_is_neither_run_nor_converted(tmp_path):
    node = "LpPool<ceil_mode=1, kernel_shape=[2], ceil_mode=0>(x)"
    model = parsed(f"g (float[1,1,4] x) => (y) {{ y = {node} }}")
    model.opset_import[0].version = 21
    message = "attribute 'ceil_mode' is given twice"
    assert message in refused(model, {"x": np.ones((1, 1, 4), "f4")})
    path = saved(model, tmp_path)
    assert message in refusal("convert", path, "--opset", 13, "-o", tmp_path / "b.onnx")
    assert onnxlab("check", path, status=1).stdout.count(message) == 1


def test_an_attribute_of_the_wrong_type_is_not_converted_as_its_default(tmp_path):
    model = parsed('g (float[2,3] x) => (y) { y = Shape<start="1">(x) }')
    line = refusal("convert", saved(model, tmp_path), "--opset", 13, "-o", tmp_path / "b.onnx")
    assert "attribute 'start' must be" in line


@pytest.mark.parametrize("edit", ["weight w float32[2] zeros", "set-model ir_version=4"])
def test_a_model_from_before_opsets_names_its_own_once_it_needs_to(tmp_path, edit):
    model = parsed("g (float[2] x) => (float[2] y) { y = Relu(x) }")
    model.ClearField("opset_import")
    model.ir_version = 2
    onnxlab("edit", saved(model, tmp_path), "-e", edit, "-o", tmp_path / "b.onnx")
    result = onnx.load(tmp_path / "b.onnx")
    onnx.checker.check_model(result)
    assert (result.ir_version, [x.version for x in result.opset_import]) == (4, [1])
