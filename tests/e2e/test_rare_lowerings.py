"""Paths of the engine that only unusual models take."""

import numpy as np
import pytest

from graph_text import agree, parsed
from harness import assert_close, onnxlab_json, run_onnxlab, saved


@pytest.mark.parametrize("op", ["LayerNormalization", "RMSNormalization"])
def test_normalizing_in_float64(op, rng):
    text = f"g (double[3,2,5] x, double[2,5] w) => (y) {{ y = {op}<axis=1, stash_type=11>(x, w) }}"
    x, w = rng.standard_normal((3, 2, 5)) + 3, rng.random((2, 5))
    centred = x - x.mean((1, 2), keepdims=True) * (op == "LayerNormalization")
    variance = np.mean(centred**2, (1, 2), keepdims=True) + float(np.float32(1e-5))
    got = run_onnxlab(parsed(text, 23), {"x": x, "w": w})
    assert_close(got, {"y": centred / np.sqrt(variance) * w}, 1e-12)


def test_twins_with_several_outputs(tmp_path, rng):
    model = parsed("""g (float[6] x) => (float[3] y, float[3] f) {
        a, b = Split(x) c, d = Split(x) e, f = Split(x)
        p = Mul(a, d) q = Mul(b, c) y = Sum(p, q, e) }""")
    agree(model, {"x": rng.random(6, np.float32)})
    onnxlab_json("optimize", saved(model, tmp_path), "-o", tmp_path / "out.onnx")
    assert (tmp_path / "out.onnx").read_bytes().count(b"Split") <= 2


def test_text_inputs_can_be_made_up(tmp_path):
    model = parsed("g (string[2,3] x) => (y) { y = StringConcat(x, x) }", 20)
    onnxlab_json("run", saved(model, tmp_path), "--random-inputs", "-o", tmp_path / "y.npy")
    words = np.load(tmp_path / "y.npy")
    assert words.shape == (2, 3)
    assert all(word.isalpha() and word == word[: len(word) // 2] * 2 for word in words.ravel())
