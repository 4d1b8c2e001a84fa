"""Importing Caffe2 models, against the NumPy versions of their operators."""

import dataclasses
import random

import numpy as np
import onnx
import pytest

from caffe2_cases import CASES, f
from caffe2_nets import Model, op, run_in_numpy
from harness import assert_close, onnxlab, onnxlab_json, refusal, run_onnxlab, run_ort

NETWORK = CASES["network"]
SHAPE = ["--shape", "2x3x10x10"]


def converted(path, *words):
    target = (path if path.is_dir() else path.parent) / "out.onnx"
    onnxlab("convert", path, *words, "-o", target)
    onnx.checker.check_model(target, full_check=True)
    return onnx.load(target)


@pytest.mark.parametrize("name", CASES)
def test_operators(name, tmp_path):
    model = CASES[name]
    want = run_in_numpy(model)
    result = converted(model.save(tmp_path), *model.hints())
    assert_close(run_ort(result, model.feeds), want, 1e-5)
    assert_close(run_onnxlab(tmp_path, model.feeds, *model.hints()), want, 1e-5)


@pytest.mark.parametrize("name", ["fills", "moves", "int8"])
def test_every_encoding_gives_the_same_model(name, tmp_path):
    model = CASES[name]
    plain = converted(model.save(tmp_path / "plain"), *model.hints())
    for form in "text", "packed":
        folder = model.save(tmp_path / form, **{form: True})
        assert converted(folder, *model.hints()).graph == plain.graph


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_text_as_people_write_it(encoding, tmp_path):
    text = """# A comment, with a { in it.
        name: 'by' "hand"; op < output: "w" type: "GivenTensorFill"
          arg { name: "shape" ints: [0x2, 02] } engine: "CUDNN" is_gradient_op: false
          arg: { name: "values", floats: [1, -2.5f, 1e1] floats: -inf } >
        op { input: ["x", "w"] output: "\\303\\xa9\\'" type: "Max"
          device_option { device_type: 1 extra_info: ["a"] } }"""
    path = tmp_path / "model.prototxt"
    path.write_text(text, encoding, newline="\r\n")
    got = run_onnxlab(path, {"x": np.full((2, 2), -3, np.float32)})
    assert_close(got, {"é'": np.array([[1, -2.5], [10, -3]], np.float32)}, 0)


def test_layers_with_channels_last_need_one_transpose(tmp_path):
    model = CASES["network_nhwc"]
    kinds = [node.op_type for node in converted(model.save(tmp_path), *model.hints()).graph.node]
    assert kinds[0] == "Transpose" and kinds.count("Transpose") == 2  # The other is the shuffle.


def test_the_ways_to_name_the_files(tmp_path):
    folder = NETWORK.save(tmp_path / "usual")
    want = converted(folder, *SHAPE)
    assert [value.name for value in want.graph.input] == ["gpu_0/data"]
    for name in "predict_net.pb", "init_net.pb":
        assert converted(folder / name, *SHAPE).graph == want.graph
    (folder / "predict_net.pb").rename(folder / "cats_predict_net.pb")
    (folder / "init_net.pb").rename(folder / "cats_init_net.pb")
    assert converted(folder, *SHAPE).graph == want.graph
    net = (folder / "cats_predict_net.pb").rename(tmp_path / "graph")
    assert "--init-net" in refusal("info", net, *SHAPE)
    assert converted(net, *SHAPE, "--init-net", folder / "cats_init_net.pb").graph == want.graph


def test_outputs_are_found_without_a_list(tmp_path):
    result = converted(NETWORK.save(tmp_path, lists_outputs=False), *SHAPE)
    assert [value.name for value in result.graph.output] == ["prob"]


def test_a_named_input_wins_over_a_weight(tmp_path):
    model = Model([op("Add", "x w")], {"x": f(3), "w": f(3)}, {"x": f(1), "w": f(3)})
    assert_close(run_onnxlab(model.save(tmp_path), model.feeds), run_in_numpy(model))


def test_a_dummy_beside_another_input_is_pointed_out(tmp_path):
    model = Model([op("Add", "data x")], {"x": f(3)}, {"data": np.zeros(1, np.float32)})
    result = onnxlab("run", model.save(tmp_path), *model.hints(), "--random-inputs")
    assert "'data' holds what looks like a dummy" in result.stderr


def test_shapes_come_from_the_user_or_from_the_files_of_inputs(tmp_path):
    folder = NETWORK.save(tmp_path / "net")
    assert "--shape gpu_0/data=1x3x224x224" in refusal("info", folder)
    assert "no input 'data'; it has 'gpu_0/data'" in refusal("info", folder, "--shape", "data=1")
    assert "operator 1 (Conv, making 'a')" in refusal("info", folder, "--shape", "1x4x9x9")
    np.save(tmp_path / "x.npy", NETWORK.feeds["gpu_0/data"])
    onnxlab("run", folder, "-i", tmp_path / "x.npy", "-o", tmp_path / "y.npz")
    assert_close(dict(np.load(tmp_path / "y.npz")), run_in_numpy(NETWORK))


def test_random_fills(tmp_path):
    fills = [
        op("UniformFill", "", "u", shape=[4000], min=2.0, max=4.0),
        op("GaussianFill", "", "g", shape=[4000], mean=-3.0, std=2.0),
    ]
    copies = [op("Copy", "x", "y"), op("Copy", "u", "a"), op("Copy", "g", "b")]
    for name, ops, init in ("once", copies, fills), ("always", fills + copies, []):
        model = Model(ops, {"x": f(1)}, outputs="a b", init=init)
        result = converted(model.save(tmp_path / name), *model.hints())
        for got in run_ort(result, model.feeds), run_onnxlab(result, model.feeds):
            assert 2 <= got["a"].min() < 2.1 and 3.9 < got["a"].max() <= 4
            assert abs(got["b"].mean() + 3) < 0.2 and abs(got["b"].std() - 2) < 0.2


def test_every_command_takes_a_folder(tmp_path):
    folder, out = NETWORK.save(tmp_path / "net"), tmp_path / "out.onnx"
    assert onnxlab_json("compare", folder, *SHAPE, "--backends", "native,ort")["match"]
    for command, *words in [
        ["info"],
        ["check"],
        ["run", "--random-inputs"],
        ["bench", "--runs", 1],
        ["profile", "--runs", 1],
        ["draw", "-o", tmp_path / "net.svg"],
        ["debug", "--random-inputs", "--batch", "-ex", "run"],
        ["extract", "--to", "logits", "-o", out],
        ["optimize", "-o", out],
        ["edit", "-e", "rename prob result", "-o", out],
        ["diff", folder],
    ]:
        onnxlab(command, folder, *words, *SHAPE)


def test_merging_two(tmp_path):
    first = Model([op("Relu", "x", "a")], {"x": f(3)}, outputs="a").save(tmp_path / "first")
    second = Model([op("Exp", "b")], {}).save(tmp_path / "second")
    shapes, x = ["--shape", "x=3", "--shape", "b=3"], f(3)
    onnxlab("merge", first, second, "--connect", "a=b", *shapes, "-o", tmp_path / "out.onnx")
    assert_close(run_ort(tmp_path / "out.onnx", {"x": x}), {"y": np.exp(np.maximum(x, 0))})


def test_the_files_of_a_model_are_never_replaced(tmp_path):
    for name in "predict_net.pb", "init_net.pb":
        message = refusal("convert", NETWORK.save(tmp_path), *SHAPE, "-o", tmp_path / name)
        assert "another format" in message


def test_unsupported_operators_are_listed_at_once(tmp_path):
    ops = [op("RoIAlign"), op("Relu"), op("GenerateProposals"), op("RoIAlign")]
    model = Model(ops, {}, init=[op("Load", "", "w")])
    assert "Load, RoIAlign, GenerateProposals\n" in refusal("info", model.save(tmp_path))


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        (op("MaxPool"), "needs a 'kernel'"),
        (op("MaxPool", kernel=2, dilation=2), "cannot have a dilation"),
        (op("MaxPool", kernel=2, stride=0), "'stride' cannot be 0"),
        (op("MaxPool", kernels=[2]), "'kernels' has 1 numbers"),
        (op("MaxPool", kernel=2, order="CHWN"), "NCHW or NHWC"),
        (op("Conv"), "has 1 inputs, but needs 2"),
        (op("Transpose", axes=[0, 1, 1, 2]), "axes once"),
        (op("ChannelShuffle", group=3), "do not make 3 groups"),
        (op("Add", "x x", broadcast=1, axis=2), "from axis 2 on"),
        (op("GivenTensorFill", "", shape=[3], values=[1.0]), "1 values, but the shape [3] needs 3"),
        (op("Int8Quantize", Y_scale=0.0), "'Y_scale' must be above 0"),
        (op("Relu", outputs="other"), "nothing makes 'y'"),
    ],
)
def test_faults_are_named(bad, message, tmp_path):
    model = Model([op("Relu", "x", "x"), bad], {"x": f(1, 4, 5, 5)})
    assert message in refusal("info", model.save(tmp_path), *model.hints())


def test_damaged_files_are_named(tmp_path):
    init = NETWORK.save(tmp_path / "binary") / "init_net.pb"
    init.write_bytes(init.read_bytes()[:-9])
    assert "init_net.pb: it is cut short" in refusal("info", init.parent, *SHAPE)
    net = tmp_path / "predict_net.pbtxt"
    for text, message in [
        ('name: "n"\nop {\n  tipe: "Relu"\n}', "line 3: there is no field 'tipe'"),
        ("op { arg { i: 1.5 } }", "line 1: expected a whole number"),
        ('op {\n type: "Relu', "line 2: a quote is never closed"),
        ("op { device_option " + "{ a " * 999, "nest more than"),
    ]:
        net.write_text(text)
        assert message in refusal("info", net)


def survives(folder, model):
    result = onnxlab("check", folder, *model.hints(), status=None, errors="replace")
    assert result.returncode in (0, 1, 2), result.stderr
    return result.returncode == 0


@pytest.mark.parametrize("text", [False, True])
def test_mutated_files_are_read_or_refused(text, tmp_path, rounds=100):
    rng, accepted = random.Random(text), 0
    for name in rng.choices(["network", "moves", "fills", "int8"], k=rounds):
        folder = CASES[name].save(tmp_path, text=text)
        path = rng.choice(sorted(folder.iterdir()))
        data = bytearray(path.read_bytes())
        at, source, size = rng.randrange(len(data)), rng.randrange(len(data)), rng.randrange(1, 30)
        piece = rng.choice([rng.randbytes(1), data[source : source + size], b""])
        data[at : at + rng.choice([len(piece), len(piece), size])] = piece
        path.write_bytes(data)
        accepted += survives(folder, CASES[name])
    assert 0 < accepted < rounds


def test_wild_arguments_are_read_or_refused(tmp_path, rounds=150):
    rng = random.Random(3)
    wild = [0, -1, -5, 9, 2**31, -(2**63), 2**63 - 1, 0.5, "N", [], [0] * 9, [-1, 2**62], [1.0]]
    for model in rng.choices(list(CASES.values()), k=rounds):
        ops = list(model.ops)
        at = rng.randrange(len(ops))
        names = [*ops[at].args, "axis", "legacy_pad"]
        inputs = [
            rng.choice([name, name, rng.choice(rng.choice(ops).outputs)]) for name in ops[at].inputs
        ]
        args = {**ops[at].args, rng.choice(names): rng.choice(wild)}
        ops[at] = dataclasses.replace(ops[at], inputs=inputs, args=args)
        survives(dataclasses.replace(model, ops=ops).save(tmp_path), model)
