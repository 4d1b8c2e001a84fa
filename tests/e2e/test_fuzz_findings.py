"""What `make fuzz` has found, each cut down. Some show their fault only under the sanitizers."""

import numpy as np
import onnx

from graph_text import parsed, refused
from harness import onnxlab, saved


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
