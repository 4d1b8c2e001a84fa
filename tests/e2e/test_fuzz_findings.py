"""What `make fuzz` has found, each cut down. Some show their fault only under the sanitizers."""

import numpy as np

from graph_text import parsed, refused
from harness import onnxlab, saved


def test_a_node_is_replaced_by_one_with_more_outputs(tmp_path):
    model = saved(parsed("g (float[4] x) => (y) { [old] y = Relu(x) }"), tmp_path)
    result = onnxlab("edit", model, "-e", "replace old Split x -> y b c d", "-e", "list")
    assert "Split" in result.stdout


def test_an_attribute_that_refers_to_a_caller_outside_any_function():
    model = parsed("g (float[2,3] x) => (y) { y = Transpose<perm: ints = @by>(x) }")
    assert "'perm' refers to 'by'" in refused(model, {"x": np.ones((2, 3), "f4")})
