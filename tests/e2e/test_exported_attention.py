"""Attention as exporters spell it out, which the engine runs as one kernel."""

import numpy as np
import pytest
from onnx import helper

from harness import assert_close, instruction_sets, make_model, run_onnxlab, run_ort


def attention(rng, batch, queries, keys):
    def pick(*choices):
        return choices[rng.integers(len(choices))]

    def add(op, *inputs, **attrs):
        nodes.append(helper.make_node(op, inputs, [f"v{len(nodes)}"], **attrs))
        return nodes[-1].output[0]

    def scaled(x):
        return pick(lambda: x, lambda: add("Mul", "factor", x), lambda: add("Div", x, "factor"))()

    features, rank = pick(1, 8, 35), len(batch) + 2
    shared = pick(batch, [1] * len(batch), batch[1:])
    shapes = {
        "q": [*batch, queries, features],
        "k": [*shared, keys, features],
        "v": [*shared, keys, pick(3, 32)],
    }
    turn = [*range(len(shared)), len(shared) + 1, len(shared)]
    nodes = []
    scores = scaled(add("MatMul", scaled("q"), scaled(add("Transpose", "k", perm=turn))))
    mask = pick(
        None, [keys], [queries, keys], [*batch, pick(queries, 1, 3 if queries == 1 else 1), 1]
    )
    if mask:
        shapes["mask"] = mask
        scores = add("Add", *pick([scores, "mask"], ["mask", scores]))
    p = add("Softmax", scores, axis=pick(-1, -1, rank - 1, rank - 2))
    if pick(True, False):
        p = add("Where", add("IsNaN", p), "zero", p)
    feeds = {name: rng.standard_normal(shape, np.float32) for name, shape in shapes.items()}
    if mask:
        feeds["mask"][feeds["mask"] < -0.5] = pick(-np.inf, np.finfo(np.float32).min)
    weights = {"factor": np.float32(0.8), "zero": np.float32(0)}
    return make_model(nodes, feeds, [add("MatMul", p, "v")], weights), feeds


@pytest.mark.parametrize("seed", range(48))
def test_any_spelling_gives_the_results_of_its_nodes(seed):
    rng = np.random.default_rng(seed)
    batch = [[2, 3], [3], [], [1, 2]][seed % 4]
    model, feeds = attention(rng, batch, rng.choice([1, 7, 30, 133]), rng.choice([1, 20, 150]))
    isa = instruction_sets()[seed // 4 % len(instruction_sets())]
    alone = run_onnxlab(model, feeds, "--threads", 1, isa=isa)
    assert_close(alone, run_ort(model, feeds), share=1e-5)
    assert_close(run_onnxlab(model, feeds, "--threads", 3, isa=isa), alone, share=0)


@pytest.mark.parametrize("mask", [(4, 1), (1, 5)])
def test_a_mask_may_stretch_the_scores(mask, rng):
    nodes = [
        helper.make_node("MatMul", ["q", "k"], ["scores"]),
        helper.make_node("Add", ["scores", "mask"], ["masked"]),
        helper.make_node("Softmax", ["masked"], ["p"]),
        helper.make_node("MatMul", ["p", "v"], ["y"]),
    ]
    shapes = {"q": (2, 1, 8), "k": (2, 8, 1), "mask": mask, "v": (2, mask[1], 3)}
    feeds = {name: rng.standard_normal(shape, np.float32) for name, shape in shapes.items()}
    model = make_model(
        nodes, {name: (np.float32, [None] * x.ndim) for name, x in feeds.items()}, ["y"]
    )
    assert_close(run_onnxlab(model, feeds), run_ort(model, feeds), share=1e-5)
