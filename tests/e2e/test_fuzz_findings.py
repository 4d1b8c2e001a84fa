"""What `make fuzz` has found, each cut down. Some show their fault only under the sanitizers."""

import numpy as np
import onnx

from graph_text import parsed, refused
from harness import onnxlab, run_onnxlab, saved
from test_functions import calling, chain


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
