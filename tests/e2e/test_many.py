"""Models with so many inputs, functions or steps that they are found through an index."""

import json

import numpy as np
import onnx
import pytest
from onnx.helper import make_function, make_node, make_opsetid

from harness import make_model, onnxlab, onnxlab_json, run_onnxlab, saved

COUNT = 200


def joined(names):
    inputs = dict.fromkeys(names, (np.float32, ["n", "k"]))
    return make_model([make_node("Concat", names, ["y"], axis=1)], inputs, ["y"])


@pytest.mark.parametrize("ending", ["csv", "json", "npz"])
def test_each_input_gets_its_own_values(ending, tmp_path):
    names = [form.format(i) for i in range(COUNT) for form in ("x{}", "a_b[{}]", "größe {}")]
    order = np.random.default_rng(0).permutation(len(names)).tolist()
    columns, path = {names[i]: [[i], [-i]] for i in order}, tmp_path / f"x.{ending}"
    if ending == "csv":
        headings = [name.replace("x", "X ") for name in columns]
        rows = [headings, order, [-i for i in order]]
        path.write_text("\n".join(",".join(map(str, row)) for row in rows), "utf-8")
    elif ending == "json":
        path.write_text(json.dumps(columns))
    else:
        np.savez(path, **columns)
    onnxlab("run", saved(joined(names), tmp_path), "--inputs", path, "-o", tmp_path / "y.npy")
    assert (np.load(tmp_path / "y.npy") == np.outer([1, -1], range(len(names)))).all()


def test_a_profile_lists_the_inputs_of_a_wide_node_once(tmp_path):
    model = joined([f"x{i}" for i in range(COUNT)])
    steps = onnxlab_json("profile", saved(model, tmp_path), "--runs", 1)["steps"]
    assert len(steps) > 1
    assert sum(len(step["inputs"]) for step in steps) == COUNT


def test_merged_functions_are_all_found(tmp_path):
    def adding(numbers, first, last):
        names = [first, *(f"v{i}" for i in numbers[1:]), last]
        calls = [
            make_node(f"F{i}", names[k : k + 1], names[k + 1 : k + 2], domain="local")
            for k, i in enumerate(numbers)
        ]
        model = make_model(calls, {first: (np.float32, [1])}, [last])
        for i in numbers:
            body = [
                make_node("Constant", [], ["c"], value_float=i * 1.0),
                make_node("Add", "ac", "b"),
            ]
            model.functions.append(
                make_function("local", f"F{i}", "a", "b", body, model.opset_import)
            )
        model.opset_import.append(make_opsetid("local", 1))
        onnx.save(model, tmp_path / f"{first}.onnx")
        return tmp_path / f"{first}.onnx"

    numbers = np.random.default_rng(0).permutation(COUNT).tolist()
    parts = adding(numbers[:50], "x", "m"), adding(numbers[50:], "m", "y")
    onnxlab("merge", *parts, "-o", tmp_path / "whole.onnx")
    y = run_onnxlab(onnx.load(tmp_path / "whole.onnx"), {"x": np.zeros(1, np.float32)})["y"]
    assert y == sum(numbers)
