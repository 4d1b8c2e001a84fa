"""How `run` finds, fits and makes up inputs."""

import numpy as np
import pytest
from onnx import helper

from harness import (
    identity_model,
    make_model,
    onnxlab,
    onnxlab_json,
    refusal,
    run_onnxlab,
    saved,
    write_tensors,
)

A, B, C = (np.array([value], np.float32) for value in (10, 3, 1))


@pytest.fixture
def subtract(tmp_path):
    """a - b - c, where c has a default of 0. Runs in a folder with a.npy, b.npy and c.npy."""
    nodes = [helper.make_node("Sub", ["a", "b"], ["d"]), helper.make_node("Sub", ["d", "c"], ["y"])]
    saved(make_model(nodes, {"c": C, "a": A, "b": B}, ["y"], {"c": 0 * C}), tmp_path)
    for name, array in {"a": A, "b": B, "c": C}.items():
        np.save(tmp_path / name, array)

    def run(*args, fails=False):
        if fails:
            return refusal("run", "model.onnx", *args, cwd=tmp_path)
        return onnxlab_json("run", "model.onnx", *args, cwd=tmp_path)["outputs"][0]["max"]

    return run


def test_ways_to_give_inputs(subtract, tmp_path):
    np.savez(tmp_path / "named.npz", b=B, a=A)
    np.savez(tmp_path / "placed.npz", A, B)
    write_tensors(tmp_path / "named", "input", {"b": B, "a": A})
    write_tensors(tmp_path / "placed", "input", {"": A, "other": B})
    assert subtract("-i", "b=b.npy", "--input=a=a.npy") == 7
    for source in ("named.npz", "placed.npz", "named", "placed"):
        assert subtract("--inputs", source) == 7
    assert subtract("--inputs", ".") == 6
    assert subtract("--inputs", "named.npz", "-i", "c=c.npy") == 6
    assert subtract("--inputs", "named.npz", "-i", "b=c.npy") == 9
    assert subtract("-i", "a=named.npz", "-i", "b=named/input_0.pb") == 7
    assert 9 < subtract("-i", "a=a.npy", "--random-inputs") <= 10


def test_inputs_that_cannot_be_matched(subtract, tmp_path):
    np.savez(tmp_path / "typo.npz", a=A, bb=B)
    write_tensors(tmp_path / "test_data_set_0", "input", {"": A, "a": B})
    write_tensors(tmp_path / "three", "input", {"p": A, "q": B, "r": C})
    write_tensors(tmp_path / "case/test_data_set_0", "input", {"a": A})
    for args, words in [
        ([], "input 'a' (float32[1]), 'b' (float32[1])"),
        (["-i", "a=a.npy"], "no data was given for input 'b'"),
        (["-i", "z=a.npy"], "no input 'z'. It takes 'a', 'b'"),
        (["-i", "a.npy"], "-i needs NAME=FILE"),
        (["-i", "a=a.npy", "-i", "a=b.npy"], "'a' is given twice"),
        (["-i", "a=gone.npy"], "'gone.npy': No such file"),
        (["-i", "b=typo.npz"], "none is called 'b'"),
        (["--inputs", "typo.npz"], "'typo.npz': the model has no input 'bb'"),
        (["--inputs", "test_data_set_0"], "input_1.pb': input 'a' has already been given"),
        (["--inputs", "three"], "input_2.pb' is not named after an input"),
        (["--inputs", "case"], "Try case/test_data_set_0"),
        (["--inputs", ".", "--seed", "1"], "need --random-inputs"),
    ]:
        assert words in subtract(*args, fails=True)


def test_an_old_model_keeps_its_weights(tmp_path):
    model = make_model(
        [helper.make_node("Add", ["a", "w"], ["y"])], {"a": A, "w": B}, ["y"], {"w": B}
    )
    model.ir_version = 3
    np.savez(tmp_path / "in.npz", a=A, w=C)
    assert run_onnxlab(model, {"a": A})["y"] == A + B
    message = refusal("run", saved(model, tmp_path), "--inputs", tmp_path / "in.npz")
    assert "'w' is a stored weight" in message


def test_names_and_paths_may_hold_signs(tmp_path):
    model = saved(identity_model({"k": A, "k=v:0": A}), tmp_path)
    np.save(tmp_path / "lr=1.npy", A)
    np.save(tmp_path / "b.npy", B)
    given = ["-i", "k=lr=1.npy", "-i", "k=v:0=b.npy"]
    outputs = onnxlab_json("run", model, *given, cwd=tmp_path)["outputs"]
    assert [output["max"] for output in outputs] == [10, 3]
    model = saved(identity_model({"x": A}), tmp_path)
    assert onnxlab_json("run", model, "-i", "lr=1.npy", cwd=tmp_path)["outputs"][0]["max"] == 10


@pytest.mark.parametrize(
    ("dtype", "shape", "given", "fitted_shape"),
    [
        ("f4", [2], np.array([0.1, np.nan]), (2,)),
        ("f4", ["batch", 3], np.arange(3), (1, 3)),
        ("f2", [1, 1, 2], np.float32([0.1, -np.inf]), (1, 1, 2)),
        ("i8", ["batch", "tokens"], np.int32([7, -8]), (1, 2)),
        ("i4", [2], np.array([1.0, -3.0]), (2,)),
        ("?", [2], np.array([1, 0]), (2,)),
        ("i8", [], np.array([16000]), ()),
        ("f4", None, np.ones((2, 1)), (2, 1)),
    ],
)
def test_data_that_fits(dtype, shape, given, fitted_shape):
    got = run_onnxlab(identity_model({"x": (dtype, shape)}), {"x": given})["x_out"]
    np.testing.assert_array_equal(got, given.astype(dtype).reshape(fitted_shape), strict=True)


@pytest.mark.parametrize(
    ("dtype", "shape", "given", "reason"),
    [
        ("i8", [2], np.array([1, 2.5]), "turn the 2.5 at [1] into 2"),
        ("i8", [1], np.array([np.nan]), "NaN"),
        ("u1", [1], np.int8([-1]), "-1 at [0] into 255"),
        ("i4", [1], np.array([2**31]), "2147483648"),
        ("f4", [1], np.array([2**24 + 1]), "16777217"),
        ("f8", [1], np.array([2**53 + 1]), "9007199254740993"),
        ("f2", [1], np.array([1e6]), "into Inf"),
        ("?", [1], np.array([2]), "into true"),
        ("f4", [1], np.array(["1"]), "string cannot be converted to float32"),
        ("f4", [1, 4], np.ones((1, 5)), "takes float32[1,4], but was given float64[1,5]"),
        ("f4", [1, 3, 2, 2], np.ones((1, 2, 2, 3)), "shapes differ"),
        ("f4", [2, 3], np.ones(3), "number of axes"),
        ("f4", ["n", "c", "w"], np.ones(3), "number of axes"),
    ],
)
def test_data_that_does_not_fit(tmp_path, dtype, shape, given, reason):
    np.save(tmp_path / "x.npy", given)
    model = saved(identity_model({"x": (dtype, shape)}), tmp_path)
    message = refusal("run", model, "-i", tmp_path / "x.npy")
    assert "x.npy': input 'x' takes" in message
    assert reason in message


@pytest.fixture
def text_model():
    names = ["input_ids", "attention_mask", "token_type_ids", "position_ids"]
    inputs = {name: ("i8", ["batch", "tokens"]) for name in names}
    model = identity_model(inputs | {"pixels": ("f4", ["batch", 3, None, "width"])})
    lookup = helper.make_node("Gather", ["table", "input_ids"], ["rows"])
    extra = make_model([lookup], {}, ["rows"], {"table": np.ones((5, 2), np.float32)})
    model.graph.MergeFrom(extra.graph)
    return model


def test_made_up_inputs_suit_the_model(text_model):
    got = run_onnxlab(text_model, {}, "--random-inputs", "--shape", "attention_mask=2x40")
    assert got["input_ids_out"].shape == (2, 40)
    assert set(got["input_ids_out"].flat) == {0, 1, 2, 3, 4}
    assert (got["attention_mask_out"] == 1).all()
    assert (got["token_type_ids_out"] == 0).all()
    assert (got["position_ids_out"] == np.arange(40)).all()
    pixels = got["pixels_out"]
    assert pixels.shape == (2, 3, 224, 224)
    assert pixels.min() >= 0 and pixels.max() <= 1 and 0.28 < pixels.std() < 0.3


def test_made_up_inputs_follow_given_ones_and_the_seed(text_model):
    def pixels(seed):
        given = {"input_ids": np.zeros((3, 4), np.int64)}
        return run_onnxlab(text_model, given, "--random-inputs", "--seed", seed)["pixels_out"]

    assert len(pixels(1)) == 3
    assert (pixels(1) == pixels(1)).all()
    assert (pixels(1) != pixels(2)).mean() > 0.99


def test_a_made_up_attention_mask_is_square(tmp_path):
    inputs = {"x": ("f4", ["batch", "new", 8]), "bias": ("f4", ["batch", 1, "new", "total"])}
    run = onnxlab("run", saved(identity_model(inputs), tmp_path), "--random-inputs")
    assert "bias: float32[1,1,32,32]" in run.stderr


def test_made_up_inputs_are_announced_or_refused(tmp_path):
    run = ["run", saved(identity_model({"x": ("f4", ["n", 4])}), tmp_path), "--random-inputs"]
    assert "x: float32[1,4], random from 0 to 1" in onnxlab(*run).stderr
    for spelling in ("x=2x4", "2,4", "x=[2, 4]"):
        assert "x: float32[2,4]" in onnxlab(*run, "--shape", spelling).stderr
    assert "cannot have the shape [2,5]" in refusal(*run, "--shape", "x=2x5")
    assert "no input 'y'" in refusal(*run, "--shape", "y=2x4")
    assert "not a shape" in refusal(*run, "--shape", "x=-1x4")
    assert "past the limit" in refusal(*run, "--shape", "x=99999999999999999999999x4")
    saved(identity_model({"x": ("f4", None)}), tmp_path)
    assert "does not say its shape" in refusal(*run)
