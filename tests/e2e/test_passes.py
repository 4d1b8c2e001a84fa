"""Rewritten models give what ONNX Runtime gives with its own rewrites off.

tests/unit/test_passes.c checks which rules fire.
"""

import numpy as np
import onnx
import pytest
from onnx.helper import make_graph
from onnx.helper import make_node as node

from harness import assert_close, make_model, run_onnxlab, run_ort


def check(nodes, feeds, weights, outputs=("y",), opset=17):
    model = make_model(nodes, feeds, outputs, weights, opset)
    assert_close(run_onnxlab(model, feeds), run_ort(model, feeds), share=1e-5)


@pytest.fixture
def normal(rng):
    return lambda *shape: rng.standard_normal(shape, dtype=np.float32)


@pytest.mark.parametrize("has_bias", [False, True])
@pytest.mark.parametrize(
    ("op_type", "x", "w", "attributes"),
    [
        ("Conv", (2, 4, 7, 7), (6, 4, 3, 3), {"strides": [2, 1]}),
        ("Conv", (2, 4, 9), (6, 2, 3), {"group": 2}),
        ("ConvTranspose", (2, 4, 5, 5), (4, 6, 2, 2), {}),
        ("ConvTranspose", (2, 4, 5), (4, 3, 3), {"group": 2, "strides": [2]}),
        ("Gemm", (5, 4), (4, 6), {"alpha": 0.5, "beta": 3.0}),
        ("Gemm", (4, 5), (6, 4), {"transA": 1, "transB": 1}),
    ],
)
def test_batch_norm_and_channel_arithmetic(normal, op_type, x, w, attributes, has_bias):
    nodes = [
        node(op_type, ["x", "w", "b"][: 2 + has_bias], ["c"], **attributes),
        node("BatchNormalization", ["c", "scale", "shift", "mean", "var"], ["n"], epsilon=0.1),
        node("Mul", ["k", "n"], ["m"]),
        node("Add", ["m", "k"], ["y"]),
    ]
    weights = {name: normal(6) for name in ("b", "scale", "shift", "mean")}
    weights |= {"w": normal(*w), "var": normal(6) ** 2, "k": normal(6, *[1] * (len(x) - 2))}
    check(nodes, {"x": normal(*x)}, weights)


@pytest.mark.parametrize("shape", [(), (3,), (3, 1), (3, 1, 1), (1, 3, 1, 1), (3, 1, 1, 1)])
def test_a_constant_is_per_channel_only_on_the_channel_axis(normal, shape):
    nodes = [node("Conv", ["x", "w"], ["c"]), node("Mul", ["c", "k"], ["y"])]
    check(nodes, {"x": normal(3, 3, 3, 3)}, {"w": normal(3, 3, 1, 1), "k": normal(*shape)})


def test_shared_weights_stay_for_their_other_reader(normal):
    nodes = [
        node("Conv", ["x", "w"], ["c"]),
        node("Mul", ["c", "k"], ["y"]),
        node("Conv", ["x", "w"], ["z"]),
    ]
    weights = {"w": normal(64, 8, 3, 3), "k": normal(64, 1, 1)}
    check(nodes, {"x": normal(1, 8, 4, 4)}, weights, ["y", "z"])


@pytest.mark.parametrize("conv", [{}, {"pads": [1, 0, 0, 2]}, {"auto_pad": "SAME_LOWER"}])
@pytest.mark.parametrize("opset", [10, 13, 18])
def test_pad_before_conv(normal, opset, conv):
    weights = {"w": normal(3, 2, 3, 2)}
    pads = [0, 0, 1, 4, 0, 0, 2, 3]
    if opset == 10:
        pad = node("Pad", ["x"], ["p"], pads=pads)
    elif opset == 13:
        pad, weights["pads"] = node("Pad", ["x", "pads"], ["p"]), pads
    else:
        pad = node("Pad", ["x", "pads", "", "axes"], ["p"])
        weights |= {"pads": [4, 1, 3, 2], "axes": [-1, 2]}
    nodes = [pad, node("Conv", ["p", "w"], ["y"], strides=[2, 1], **conv)]
    check(nodes, {"x": normal(1, 2, 5, 6)}, weights, opset=opset)


@pytest.mark.parametrize("half", [0.5, 0.51])
@pytest.mark.parametrize("order", ["x g h", "h x g", "g h x"])
@pytest.mark.parametrize(("op_type", "root"), [("Div", 2**0.5), ("Mul", 0.5**0.5), ("Mul", 2**0.5)])
def test_gelu(normal, op_type, root, order, half):
    first, second, third = order.split()
    nodes = [
        node(op_type, ["x", "root"], ["d"]),
        node("Erf", ["d"], ["e"]),
        node("Add", ["one", "e"], ["g"]),
        node("Mul", [first, second], ["a"]),
        node("Mul", ["a", third], ["y"]),
    ]
    weights = {"root": np.float32(root), "one": np.float32(1), "h": np.float32(half)}
    check(nodes, {"x": normal(3, 17)}, weights, opset=13)


@pytest.mark.parametrize("top", [6, 5])
@pytest.mark.parametrize("order", ["x g h", "h x g", "g h x"])
@pytest.mark.parametrize("opset", [10, 13])
def test_hard_swish(normal, opset, order, top):
    first, second, third = order.split()
    nodes = [
        node("Add", ["x", "three"], ["s"]),
        node("Clip", ["s", "low", "top"], ["g"])
        if opset > 10
        else node("Clip", ["s"], ["g"], min=0.0, max=float(top)),
        node("Mul", [first, second], ["a"]),
        node("Mul", ["a", third], ["y"]),
        node("HardSigmoid", ["x"], ["gate"], alpha=1 / top),
        node("Mul", ["gate", "x"], ["z"]),
    ]
    numbers = {"three": 3, "low": 0, "top": top, "h": 1 / 6}
    weights = {name: np.float32(number) for name, number in numbers.items()}
    check(nodes, {"x": 3 * normal(3, 17)}, weights, ["y", "z"], opset)


@pytest.mark.parametrize(
    ("split", "perm", "joined"),
    [
        ((2, 2, 18, 6, 8), (0, 2, 1, 3, 4), (2, 36, 6, 8)),
        ((2, 9, 2, 2, 6, 8), (0, 1, 4, 2, 5, 3), (2, 9, 12, 16)),
        ((216, 2, 4, 2), (0, 2, 1, 3), (2, 36, 12, 4)),
    ],
    ids=["channel shuffle", "pixel shuffle", "patches"],
)
def test_shuffles_between_convolutions(normal, split, perm, joined):
    nodes = [
        node("Conv", ["x", "w"], ["c"]),
        node("Reshape", ["c", "split"], ["s"]),
        node("Transpose", ["s"], ["t"], perm=perm),
        node("Reshape", ["t", "joined"], ["z"]),
        node("Conv", ["z", "v"], ["y"]),
    ]
    weights = {"w": normal(36, 5, 1, 1), "v": normal(7, joined[1], 1, 1)}
    weights |= {"split": list(split), "joined": list(joined)}
    check(nodes, {"x": normal(2, 5, 6, 8)}, weights, ["y", "z"])


@pytest.mark.parametrize("scale", [(5,), (5, 1), (5, 5)])
@pytest.mark.parametrize("axes", [[-1], [2, 1], [1]])
@pytest.mark.parametrize("opset", [11, 18])
def test_layer_norm(normal, opset, axes, scale):
    def mean(source, result):
        if opset < 18:
            return node("ReduceMean", [source], [result], axes=axes)
        return node("ReduceMean", [source, "axes"], [result])

    nodes = [
        mean("x", "m"),
        node("Sub", ["x", "m"], ["d"]),
        node("Pow", ["d", "two"], ["q"]) if opset < 18 else node("Mul", ["d", "d"], ["q"]),
        mean("q", "v"),
        node("Add", ["v", "eps"], ["e"]),
        node("Sqrt", ["e"], ["r"]),
        node("Div", ["d", "r"], ["n"]),
        node("Mul", ["n", "scale"], ["s"]),
        node("Add", ["bias", "s"], ["y"]),
    ]
    weights = {"axes": axes, "two": np.float32(2), "eps": np.float32(0.25)}
    weights |= {"scale": normal(*scale), "bias": normal(5)}
    check(nodes, {"x": normal(2, 5, 5)}, weights, ["y", "d"], opset)


def test_folded_and_bypassed_outputs_keep_their_names(normal):
    nodes = [
        node("Transpose", ["w"], ["t"]),
        node("Neg", ["t"], ["u"]),
        node("MatMul", ["x", "u"], ["a"]),
        node("Dropout", ["a"], ["y"]),
        node("Identity", ["y"], ["same"]),
        node("Identity", ["x"], ["echo"]),
        node("Identity", ["w"], ["weight"]),
        node("Shape", ["a"], ["shape"]),
    ]
    outputs = ["y", "same", "echo", "weight", "shape", "t"]
    check(nodes, {"x": normal(2, 80)}, {"w": normal(70, 80)}, outputs)


@pytest.mark.parametrize("condition", [False, True])
def test_rewrites_inside_subgraphs(normal, condition):
    def branch(*nodes):
        return make_graph(nodes, "branch", [], [onnx.ValueInfoProto(name=nodes[-1].output[0])])

    nodes = [
        node("Identity", ["x"], ["alias"]),
        node("Neg", ["w"], ["minus"]),
        node(
            "If",
            ["c"],
            ["y"],
            then_branch=branch(node("Add", ["alias", "minus"], ["s"]), node("Identity", "s", "t")),
            else_branch=branch(node("Mul", ["minus", "w"], ["e"])),
        ),
    ]
    check(nodes, {"x": normal(3), "c": np.array(condition)}, {"w": normal(3)})
