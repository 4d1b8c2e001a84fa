"""The debugger on the stand-in for onnx-mlir. test_debug.py has ONNX Runtime."""

import numpy as np

from debugging import array, place, replies
from graph_text import parsed
from test_backends import MLIR, X, compiled, compiler, small_model  # noqa: F401


def test_a_crash_stops_before_its_node_and_loses_nothing(compiler, tmp_path):  # noqa: F811
    model = parsed("""g (float[2,3] x) => (float[2,3] y) <float two = {2}> {
        [first] a = Add(x, x) [crash] b = Mul(a, two) [last] y = Relu(b) }""")
    commands = ["weight two 3", "run", "p a", "set a = abs(a)", "continue", "p y"]
    options = (*MLIR, "--compiler", compiler)
    _, run, a, _, _, y = replies(tmp_path, model, {"x": -X}, commands, *options)
    assert place(run) == "crash<" and "crashed" in run["debugger"]["trouble"]
    np.testing.assert_array_equal(array(a), -2 * X)
    np.testing.assert_array_equal(array(y), 6 * abs(X))


def test_a_compiled_library_gives_the_outputs_until_a_change(compiler, tmp_path):  # noqa: F811
    _, *options = compiled(compiler, small_model(), tmp_path)
    commands = ["run", "p y", "p doubled", "weight two 3", "p y"]
    _, y, doubled, _, changed = replies(tmp_path, small_model(), {"x": X}, commands, *options)
    assert [reply["recomputed"] for reply in (y, doubled, changed)] == [False, True, True]
    np.testing.assert_array_equal(array(y), np.maximum(2 * X, 0))
    np.testing.assert_array_equal(array(changed), np.maximum(3 * X, 0))
