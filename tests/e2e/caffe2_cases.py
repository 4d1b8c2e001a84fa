"""Small Caffe2 models, each with several forms of one operator or a whole network."""

import numpy as np

from caffe2_nets import Model, Quantized, op

rng = np.random.default_rng(7)
NHWC = {"order": "NHWC"}


def f(*shape):
    return rng.standard_normal(shape).astype(np.float32)


def side_by_side(feeds, weights, *forms):
    """Each form is an operator whose outputs get a number and are outputs of the model."""
    for number, form in enumerate(forms):
        form.outputs = [f"{name}{number}" for name in form.outputs]
    outputs = [name for form in forms for name in form.outputs if not name.startswith("_")]
    return Model(list(forms), feeds, weights, " ".join(outputs))


def pools(kind):
    forms = [
        {"kernel": 2},
        {"kernel": 3, "stride": 2, "pad": 1},
        {"kernel_h": 2, "kernel_w": 3, "stride_h": 1, "stride_w": 2},
        {"kernel": 3, "pad_t": 0, "pad_l": 1, "pad_b": 2, "pad_r": 0},
        {"kernels": [3, 2], "strides": [2, 1], "pads": [2, 1, 0, 0]},
        {"global_pooling": 1},
        {"kernel": 3, "stride": 2, "legacy_pad": 1},
        {"kernel": 3, "stride": 2, "legacy_pad": 2},
        {"kernel": 3, "stride": 2, "legacy_pad": 3},
        {"kernel": 3, "stride": 2, "pad": 1, "legacy_pad": 3},
        {"kernel": 2, "stride": 2, "pad": 1, "legacy_pad": 3},
        {"kernel": 4, "stride": 3, "pad": 2, "legacy_pad": 3},
    ]
    if kind == "AveragePool":
        forms += [{**forms[i], "count_include_pad": 1} for i in (1, 3, 9)]
    both = [op(kind, **form, **order) for form in forms for order in ({}, NHWC)]
    return side_by_side({"x": f(2, 7, 8, 9) - 1}, {}, *both)


def statistics(channels):
    return {"s": f(channels), "b": f(channels), "m": f(channels), "v": abs(f(channels)) + 0.1}


def arithmetic(kind):
    weights = {"c": f(3) + 3, "ch": f(3, 4) + 4, "w": f(5) + 4, "one": f(1) + 4}
    return side_by_side(
        {"x": f(2, 3, 4, 5), "z": f(2, 3, 4, 5) + 5},
        weights,
        op(kind, "x z"),
        op(kind, "x w"),
        op(kind, "x c", broadcast=1, axis=1),
        op(kind, "x ch", broadcast=1, axis=1),
        op(kind, "x w", broadcast=1),
        op(kind, "x one", broadcast=1, axis=2),
        op(kind, "x c", broadcast=1, axis_str="C"),
        op(kind, "x w", broadcast=1, axis_str="C", **NHWC),
    )


def network(**order):
    """As the old image networks are, with names written over and a dummy for the data."""

    def kernel(m, c, k):
        return (f(m, k, k, c) if order else f(m, c, k, k)) / 4

    ops = [
        op("Conv", "gpu_0/data w1 b", "a", kernel=3, pad=1, **order),
        op("SpatialBN", "a s b m v", "bn", is_test=1, **order),
        op("Mul", "bn s", "bn", broadcast=1, axis=3 if order else 1),
        op("Relu", "bn", "bn"),
        op("LRN", "bn", "n _scale", size=3, alpha=0.1, beta=0.75, **order),
        op("MaxPool", "n", "p", kernel=3, stride=2, legacy_pad=3, **order),
        op("Conv", "p w2", "q", kernel=1, group=2, **order),
        op("ChannelShuffle", "q", "r", group=2, **order),
        op("Sum", "r p", "r"),
        op("Concat", "r p", "c _sizes", **order),
        op("Dropout", "c", "c _mask", is_test=1),
        op("AveragePool", "c", "mean", global_pooling=1, **order),
        op("FC", "mean w3 b3", "logits"),
        op("Softmax", "logits", "prob"),
    ]
    weights = {"w1": kernel(6, 3, 3), "w2": kernel(6, 3, 1), "w3": f(5, 12), "b3": f(5)}
    feeds = {"gpu_0/data": f(2, 10, 10, 3) if order else f(2, 3, 10, 10)}
    dummy = op("ConstantFill", "", "gpu_0/data", shape=[1])
    return Model(ops, feeds, weights | statistics(6), "prob", [dummy])


def quantized_network():
    def layer(name, input_scale, *shape):
        return {
            f"w{name}": Quantized(rng.integers(0, 256, shape, np.uint8), 0.002, 121),
            f"b{name}": Quantized(
                rng.integers(-999, 999, shape[0], np.int32), input_scale * 0.002, 0
            ),
        }

    def out(scale, zero):
        return {"Y_scale": scale, "Y_zero_point": zero}

    ops = [
        op("NCHW2NHWC", "x", "t"),
        op("Int8Quantize", "t", "q", **out(0.031, 125)),
        op("Int8ConvRelu", "q w1 b1", "a", kernel=3, pad=1, **NHWC, **out(0.0171, 9)),
        op("Int8MaxPool", "a", "p", kernel=2, stride=2, **NHWC, **out(0.0171, 9)),
        op("Int8Conv", "p w2 b2", "c", kernel=1, **NHWC, **out(0.0133, 130)),
        op("Int8SumRelu", "c p", "s", **out(0.0237, 5)),
        op("Int8AveragePool", "s", "m", kernel=2, stride=2, **NHWC, **out(0.0191, 3)),
        op("Int8FC", "m w3 b3", "d", **out(0.0411, 128)),
        op("Int8Dequantize", "d", "y"),
    ]
    weights = layer(1, 0.031, 8, 3, 3, 3) | layer(2, 0.0171, 8, 1, 1, 8) | layer(3, 0.0191, 5, 32)
    return Model(ops, {"x": f(2, 3, 8, 8)}, weights, "q a p c s m d y")


UNARY = "Relu Sigmoid Tanh Exp Abs Negative Softplus Softsign Elu LeakyRelu Flatten Shape"
COPIES = "Copy Alias StopGradient EnsureCPUOutput NCHW2NHWC NHWC2NCHW"

CASES = {
    "Conv": side_by_side(
        {"x": f(2, 4, 9, 8), "z": f(2, 9, 8, 4), "line": f(1, 2, 9), "cube": f(1, 2, 4, 5, 4)},
        {"w": f(6, 4, 3, 3), "b": f(6), "g": f(6, 2, 2, 3), "n": f(6, 3, 2, 2)}
        | {"w1": f(3, 2, 3), "w3": f(3, 2, 2, 3, 2)},
        op("Conv", "x w b", kernel=3, use_cudnn=1),
        op("Conv", "x w", kernel=3, stride=2, pad=1),
        op("Conv", "x w b", kernel=3, dilation=2, pad_t=2, pad_l=0, pad_b=1, pad_r=3),
        op("Conv", "x w b", kernels=[3, 3], strides=[2, 1], dilations=[1, 2], pads=[0, 1, 2, 0]),
        op("Conv", "x g b", kernel_h=2, kernel_w=3, stride_h=2, stride_w=1, group=2),
        op("Conv", "x w b", kernel=3, stride=2, legacy_pad=1),
        op("Conv", "x w b", kernel=3, stride=2, legacy_pad=2),
        op("Conv", "z n b", kernel_h=3, kernel_w=2, pad=1, group=2, **NHWC),
        op("Conv", "line w1", kernels=[3], pads=[1, 1], strides=[2]),
        op("Conv", "cube w3", kernels=[2, 3, 2]),
    ),
    "ConvTranspose": side_by_side(
        {"x": f(2, 3, 4, 5), "z": f(1, 4, 5, 3)},
        {"w": f(3, 2, 3, 3), "n": f(3, 3, 3, 2), "b": f(2)},
        op("ConvTranspose", "x w b", kernel=3),
        op("ConvTranspose", "x w b", kernel=3, stride=2, pad=1, adj=1),
        op(
            "ConvTranspose", "x w b", kernels=[3, 3], strides=[3, 2], adjs=[2, 0], pads=[1, 0, 0, 1]
        ),
        op("ConvTranspose", "z n b", kernel=3, stride=2, adj=1, **NHWC),
    ),
    "MaxPool": pools("MaxPool"),
    "AveragePool": pools("AveragePool"),
    "normalizations": side_by_side(
        {"x": f(2, 6, 3, 6)},
        statistics(6),
        *(
            form
            for order in ({}, NHWC)
            for form in (
                op("SpatialBN", "x s b m v", is_test=1, **order),
                op("SpatialBN", "x s b m v", is_test=1, epsilon=0.5, **order),
                op("LRN", size=5, alpha=0.3, beta=0.75, **order),
                op("LRN", "x", "y scale", size=3, alpha=0.3, beta=0.5, bias=2.0, **order),
                op("ChannelShuffle", group=3, **order),
                op("PRelu", "x s", **order),
            )
        ),
    ),
    "products": side_by_side(
        {"x": f(2, 3, 4), "m": f(5, 12)},
        {"w": f(5, 12), "b": f(5), "k": f(5, 4), "deep": f(5, 3, 4), "t": f(12, 5)}
        | {"tall": f(2, 3, 4), "six": f(6)},
        op("FC", "x w b"),
        op("FC", "x k b", axis=2),
        op("FC", "x deep b"),
        op("FC", "x tall six", axis=-1, axis_w=2),
        op("FCTransposed", "x t b"),
        op("MatMul", "m t"),
        op("MatMul", "m t", trans_a=1, trans_b=1),
    ),
    **{kind: arithmetic(kind) for kind in ("Add", "Sub", "Mul", "Div")},
    "joins": side_by_side(
        {"x": f(2, 3, 4, 5), "z": f(2, 3, 4, 5)},
        {},
        op("Sum", "x"),
        *(op(kind, "x z x") for kind in ("Sum", "Max", "Min", "Mean")),
        op("Concat", "x z", "y sizes"),
        op("Concat", "x z x", "y _sizes", **NHWC),
        op("Concat", "x z", "y _sizes", axis=-2),
        op("Concat", "x z", "y sizes", axis=1, add_axis=1),
        op("Split", "x", "a b", axis=3, split=[2, 3]),
    ),
    "moves": side_by_side(
        {"x": f(2, 3, 4, 5), "thin": f(2, 1, 3, 1), "to": np.array([-1, 3, -2, 5], np.int32)},
        {"sizes": np.array([0, -1, 5], np.int32), "from": np.array([0, 1, 0, 0], np.int32)}
        | {"ends": np.array([-1, -2, -1, -1], np.int32)},
        op("Reshape", "x", "y old", shape=[0, -1, 10]),
        op("Reshape", "x sizes", "y old"),
        op("Transpose"),
        op("Transpose", axes=[0, 2, 3, 1]),
        op("Squeeze", "thin", dims=[3, 1]),
        op("ExpandDims", dims=[0, 3]),
        op("Slice", starts=[0, 1], ends=[-1, -1]),
        op("Slice", starts=[0, 0, 0, -4], ends=[-1, 3, -1, -2]),
        op("Slice", "x from ends"),
        op("Slice", "x zeros to"),
        op("Dropout", "x", "y _mask", is_test=1, ratio=0.5),
        *(op(kind) for kind in COPIES.split()),
    ),
    "elementwise": side_by_side(
        {"x": f(2, 3, 4, 1) * 2, "p": abs(f(7)) + 0.1},
        {},
        *(op(kind) for kind in UNARY.split()),
        *(op("Softmax", axis=axis) for axis in (0, 1, 2, -1)),
        op("Softmax"),
        op("Log", "p"),
        op("Sqrt", "p"),
        op("Clip", min=-0.5, max=1.0),
        op("Scale", scale=1.5),
        *(op("Cast", "p", to=code) for code in (2, 5, 6, 7, 8, 9, 10, 13)),
    ),
    "fills": side_by_side(
        {"x": f(2, 3)},
        {"int": np.array([[-3, 2**31 - 1]], np.int32), "long": np.array([-(2**40), 5])}
        | {"bytes": np.array([[0, 34, 92, 255]], np.uint8), "half": f(3).astype(np.float16)}
        | {"sizes": np.array([3, 2])},
        *(op("Copy", name) for name in ("int", "long", "bytes")),
        op("HalfToFloat", "half"),
        op("ConstantFill", "", shape=[2, 2]),
        op("ConstantFill", "", shape=[40, 40], value=1.5),
        op("ConstantFill", "", shape=[3], value=2**40 + 1, dtype=10),
        op("ConstantFill", "x", value=-7, dtype=2, extra_shape=[2]),
        op("ConstantFill", "sizes", value=2.0, input_as_shape=1),
    ),
    "network": network(),
    "network_nhwc": network(**NHWC),
    "int8": quantized_network(),
}
CASES["moves"].init.append(op("ConstantFill", "", "zeros", shape=[4], value=0, dtype=2))
