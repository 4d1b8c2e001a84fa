"""What `make fuzz` has found, each cut down. Some show their fault only under the sanitizers."""

from graph_text import parsed
from harness import onnxlab, saved


def test_a_node_is_replaced_by_one_with_more_outputs(tmp_path):
    model = saved(parsed("g (float[4] x) => (y) { [old] y = Relu(x) }"), tmp_path)
    result = onnxlab("edit", model, "-e", "replace old Split x -> y b c d", "-e", "list")
    assert "Split" in result.stdout
