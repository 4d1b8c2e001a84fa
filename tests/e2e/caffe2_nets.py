"""Writing Caffe2 nets, binary and text, and running them in NumPy as Caffe2 defines them."""

import functools
import itertools
import math
import struct
from dataclasses import dataclass, field

import numpy as np


@dataclass
class Op:
    type: str
    inputs: list
    outputs: list
    args: dict


def op(kind, inputs="x", outputs="y", **args):
    return Op(kind, inputs.split(), outputs.split(), args)


@dataclass
class Quantized:
    data: np.ndarray
    scale: float
    zero: int

    def real(self):
        return (self.data.astype(np.float64) - self.zero) * float(np.float32(self.scale))


def fill(name, weight):
    if isinstance(weight, Quantized):
        data = weight.data
        narrow = data.dtype == np.uint8
        return op(
            "Int8GivenTensorFill" if narrow else "Int8GivenIntTensorFill",
            "",
            name,
            shape=list(data.shape),
            values=data.tobytes() if narrow else data.ravel().tolist(),
            Y_scale=weight.scale,
            Y_zero_point=weight.zero,
        )
    kinds = {"float16": "Fp16", "int32": "Int", "int64": "Int64", "uint8": "ByteStringToUInt8"}
    values = [weight.tobytes()] if weight.dtype == np.uint8 else weight.ravel().tolist()
    kind = f"GivenTensor{kinds.get(weight.dtype.name, '')}Fill"
    return op(kind, "", name, shape=list(weight.shape), values=values)


@dataclass
class Model:
    ops: list
    feeds: dict
    weights: dict = field(default_factory=dict)
    outputs: str = "y"
    init: list = field(default_factory=list)

    def save(self, folder, text=False, packed=False, lists_outputs=True):
        folder.mkdir(parents=True, exist_ok=True)
        fills = self.init + [fill(name, weight) for name, weight in self.weights.items()]
        outputs = self.outputs.split() if lists_outputs else []
        for stem, fields in ("init", net(fills, [])), ("predict", net(self.ops, outputs)):
            contents = as_text(fields).encode() if text else as_binary(fields, packed)
            (folder / f"{stem}_net.pb{'txt' * text}").write_bytes(contents)
        return folder

    def hints(self):
        words = []
        for name, x in self.feeds.items():
            words += ["--shape", f"{name}={list(x.shape)}", "--input-type", f"{name}={x.dtype}"]
        return words


# A message is a list of (name, number, values).


def argument(name, value):
    if isinstance(value, list):
        kinds = {float: ("floats", 5), int: ("ints", 6), bytes: ("strings", 7)}
        return [("name", 1, [name]), (*kinds[type(value[0]) if value else int], value)]
    kinds = {float: ("f", 2), int: ("i", 3), bytes: ("s", 4), str: ("s", 4)}
    return [("name", 1, [name]), (*kinds[type(value)], [value])]


def net(ops, outputs):
    messages = [
        [
            ("input", 1, o.inputs),
            ("output", 2, o.outputs),
            ("type", 4, [o.type]),
            ("arg", 5, [argument(*item) for item in o.args.items()]),
            ("device_option", 6, [[("device_type", 1, [0])]]),
        ]
        for o in ops
    ]
    return [("name", 1, ["net"]), ("op", 2, messages), ("external_output", 8, outputs)]


def varint(number):
    number &= 2**64 - 1
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def as_binary(message, packed=False):
    def encode(value):
        if isinstance(value, float):
            return 5, struct.pack("<f", value)
        if isinstance(value, int):
            return 0, varint(value)
        if isinstance(value, list):
            value = as_binary(value, packed)
        value = value.encode() if isinstance(value, str) else value
        return 2, varint(len(value)) + value

    pieces = []
    for name, number, values in message:
        if packed and name in ("floats", "ints"):
            values = [b"".join(encode(value)[1] for value in values)]
        pieces += [bytes([number << 3 | kind]) + data for kind, data in map(encode, values)]
    return b"".join(pieces)


def as_text(message):
    def spell(value):
        if isinstance(value, list):
            return f" {{\n{as_text(value)}}}"
        if isinstance(value, bytes):
            escapes = (f"\\{byte:03o}" if byte % 2 else f"\\x{byte:02x}" for byte in value)
            return f': "{"".join(escapes)}"'
        return f': "{value}"' if isinstance(value, str) else f": {value!r}"

    return "".join(f"{name}{spell(value)}\n" for name, _, values in message for value in values)


# ---- The operators. Each takes its arguments and inputs. ----

TYPES = {1: "f4", 2: "i4", 5: "?", 6: "u1", 7: "i1", 8: "u2", 9: "i2", 10: "i8", 12: "f2", 13: "f8"}


def each(a, name, count, default, sides="hw"):
    if f"{name}_{sides[0]}" in a:
        return [a[f"{name}_{side}"] for side in sides]
    return a.get(f"{name}s", [a.get(name, default)] * count)


def channels_first(operator):
    def turned(a, x, *rest):
        if a.get("order") != "NHWC":
            return operator(a, x, *rest)
        y = operator(a, *(np.moveaxis(v, -1, 1) if v.ndim > 2 else v for v in (x, *rest)))
        return (
            tuple(np.moveaxis(v, 1, -1) for v in y)
            if isinstance(y, tuple)
            else np.moveaxis(y, 1, -1)
        )

    return turned


def windows(a, x, kernel, padding):
    """For each place in the kernel, what it sees: [N, C, *output]."""
    n = x.ndim - 2
    strides, dilations = each(a, "stride", n, 1), each(a, "dilation", n, 1)
    pads, sizes, widths = each(a, "pad", 2 * n, 0, "tlbr"), [], [(0, 0), (0, 0)]
    for i, (size, k, s, d) in enumerate(zip(x.shape[2:], kernel, strides, dilations, strict=True)):
        head, reach = pads[i], (k - 1) * d + 1
        out = (size + head + pads[n + i] - reach) // s + 1
        if a.get("legacy_pad") == 2:
            out = math.ceil(size / s)
            head = max(0, (out - 1) * s + reach - size) // 2
        if a.get("legacy_pad") == 3:
            out = math.ceil((size + 2 * head - k) / s) + 1
            out -= head > 0 and (out - 1) * s >= size + head
        sizes.append(out)
        widths.append((head, reach + s))
    x = np.pad(x.astype(np.float64), widths, constant_values=padding)
    for place in itertools.product(*map(range, kernel)):
        steps = zip(place, dilations, strides, sizes, strict=True)
        yield place, x[(..., *(slice(p * d, p * d + out * s, s) for p, d, s, out in steps))]


def per_channel(vector, x):
    return vector.reshape(-1, *[1] * (x.ndim - 2))


@channels_first
def conv(a, x, w, b=None):
    group, y = a.get("group", 1), 0
    for place, seen in windows(a, x, w.shape[2:], 0):
        taps = w[(..., *place)].reshape(group, -1, w.shape[1])
        parts = seen.reshape(len(x), group, -1, *seen.shape[2:])
        y = y + np.einsum("gmc,ngc...->ngm...", taps, parts).reshape(len(x), -1, *seen.shape[2:])
    return y if b is None else y + per_channel(b, y)


@channels_first
def conv_transpose(a, x, w, b):
    (sh, sw), (ah, aw) = each(a, "stride", 2, 1), each(a, "adj", 2, 0)
    top, left, bottom, right = each(a, "pad", 4, 0, "tlbr")
    (height, width), (kh, kw) = x.shape[2:], w.shape[2:]
    y = np.zeros((len(x), w.shape[1], (height - 1) * sh + kh + ah, (width - 1) * sw + kw + aw))
    for i, j in itertools.product(range(height), range(width)):
        y[..., i * sh : i * sh + kh, j * sw : j * sw + kw] += np.tensordot(x[..., i, j], w, 1)
    return y[..., top : y.shape[2] - bottom, left : y.shape[3] - right] + per_channel(b, y)


def pool(reduce):
    @channels_first
    def operator(a, x):
        kernel = x.shape[2:] if a.get("global_pooling") else each(a, "kernel", x.ndim - 2, 0)
        padding = 0 if a.get("count_include_pad") else np.nan
        return reduce([seen for _, seen in windows(a, x, kernel, padding)], axis=0)

    return operator


@channels_first
def batch_norm(a, x, *vectors):
    scale, bias, mean, variance = (per_channel(v, x) for v in vectors)
    return (x - mean) / np.sqrt(variance + a.get("epsilon", 1e-5)) * scale + bias


@channels_first
def lrn(a, x):
    half = a["size"] // 2
    sums = [(x[:, max(0, c - half) : c + half + 1] ** 2).sum(1) for c in range(x.shape[1])]
    scale = a.get("bias", 1) + a["alpha"] / a["size"] * np.stack(sums, 1)
    return x * scale ** -a["beta"], scale


@channels_first
def shuffle(a, x):
    return x.reshape(len(x), a["group"], -1, *x.shape[2:]).swapaxes(1, 2).reshape(x.shape)


def matrix(x, axis):
    return x.reshape(math.prod(x.shape[:axis]), -1)


def dense(a, x, w, b, transposed=False):
    w = matrix(w, a.get("axis_w", 1))
    y = matrix(x, a.get("axis", 1)) @ (w if transposed else w.T) + b
    return y.reshape(*x.shape[: a.get("axis", 1)], -1)


def matmul(a, x, w):
    return (x.T if a.get("trans_a") else x) @ (w.T if a.get("trans_b") else w)


def binary(combine):
    def operator(a, x, b):
        axis = a.get("order", "NCHW").index(a["axis_str"]) if "axis_str" in a else a.get("axis", -1)
        if a.get("broadcast") and axis != -1:
            b = b.reshape(*b.shape, *[1] * (x.ndim - axis - b.ndim))
        return combine(x, b)

    return operator


def concat(a, *parts):
    axis = a.get("axis", 3 if a.get("order") == "NHWC" else 1)
    parts = [np.expand_dims(p, axis) if a.get("add_axis") else p for p in parts]
    return np.concatenate(parts, axis), np.array([p.shape[axis] for p in parts], np.int32)


def reshape(a, x, given=None):
    sizes = a["shape"] if given is None else given
    old = np.array(x.shape, np.int64 if given is None else given.dtype)
    return x.reshape([size or x.shape[i] for i, size in enumerate(sizes)]), old


def softmax(a, x):
    powers = np.exp(matrix(x, a.get("axis", 1)).astype(np.float64))
    return (powers / powers.sum(1, keepdims=True)).reshape(x.shape)


def cut(a, x, *given):
    limits = zip(*(given or (a["starts"], a["ends"])), x.shape, strict=False)
    return x[tuple(slice(s + (n + 1) * (s < 0), e + (n + 1) * (e < 0)) for s, e, n in limits)]


def constant(a, like=None):
    shape = a.get("shape", []) if like is None else like if a.get("input_as_shape") else like.shape
    return np.full([*shape, *a.get("extra_shape", [])], a.get("value", 0), TYPES[a.get("dtype", 1)])


def same(a, x):
    return x


OPERATORS = {
    "Conv": conv,
    "ConvTranspose": conv_transpose,
    "MaxPool": pool(np.nanmax),
    "AveragePool": pool(np.nanmean),
    "SpatialBN": batch_norm,
    "LRN": lrn,
    "ChannelShuffle": shuffle,
    "FC": dense,
    "FCTransposed": functools.partial(dense, transposed=True),
    "MatMul": matmul,
    "Add": binary(np.add),
    "Sub": binary(np.subtract),
    "Mul": binary(np.multiply),
    "Div": binary(np.divide),
    "Sum": lambda a, *terms: sum(terms),
    "Max": lambda a, *terms: np.max(terms, 0),
    "Min": lambda a, *terms: np.min(terms, 0),
    "Mean": lambda a, *terms: np.mean(terms, 0),
    "Concat": concat,
    "Split": lambda a, x: tuple(np.split(x, np.cumsum(a["split"])[:-1], a["axis"])),
    "Reshape": reshape,
    "Flatten": lambda a, x: matrix(x, a.get("axis", 1)),
    "Shape": lambda a, x: np.array(x.shape),
    "Softmax": softmax,
    "Transpose": lambda a, x: x.transpose(a.get("axes")),
    "NCHW2NHWC": lambda a, x: np.moveaxis(x, 1, -1),
    "NHWC2NCHW": lambda a, x: np.moveaxis(x, -1, 1),
    "Squeeze": lambda a, x: x.squeeze(tuple(a["dims"])),
    "ExpandDims": lambda a, x: np.expand_dims(x, a["dims"]),
    "Slice": cut,
    "ConstantFill": constant,
    "Cast": lambda a, x: x.astype(TYPES[a["to"]]),
    "HalfToFloat": lambda a, x: x.astype(np.float32),
    "Relu": lambda a, x: np.maximum(x, 0),
    "LeakyRelu": lambda a, x: np.where(x < 0, x * a.get("alpha", 0.01), x),
    "PRelu": channels_first(lambda a, x, slope: np.where(x < 0, x * per_channel(slope, x), x)),
    "Elu": lambda a, x: np.where(x < 0, np.expm1(x) * a.get("alpha", 1), x),
    "Sigmoid": lambda a, x: 1 / (1 + np.exp(-x)),
    "Softplus": lambda a, x: np.log1p(np.exp(x)),
    "Softsign": lambda a, x: x / (1 + abs(x)),
    "Clip": lambda a, x: np.clip(x, a.get("min"), a.get("max")),
    "Scale": lambda a, x: x * a["scale"],
    **{
        name: lambda a, x, name=name: getattr(np, name.lower())(x)
        for name in ("Tanh", "Exp", "Log", "Sqrt", "Abs", "Negative")
    },
    **dict.fromkeys(["Copy", "Alias", "StopGradient", "EnsureCPUOutput", "Dropout"], same),
    **dict.fromkeys(["Quantize", "Dequantize"], same),
}


def evaluate(o, inputs):
    kind = o.type.removeprefix("Int8")
    proper = kind.removesuffix("Relu") if kind not in OPERATORS else kind
    y = OPERATORS[proper](o.args, *(v.real() if isinstance(v, Quantized) else v for v in inputs))
    results = list(y) if isinstance(y, tuple) else [y]
    results[0] = results[0] if proper == kind else np.maximum(results[0], 0)
    if kind != o.type and kind != "Dequantize":
        scale, zero = o.args.get("Y_scale"), o.args.get("Y_zero_point")
        if kind in ("MaxPool", "Relu"):
            scale, zero = inputs[0].scale, inputs[0].zero
        steps = np.clip(np.rint(results[0] / np.float32(scale)) + zero, 0, 255)
        return [Quantized(steps.astype(np.uint8), scale, zero)]
    keeps_type = kind in ("Cast", "ConstantFill")
    return [v.astype(np.float32) if v.dtype == float and not keeps_type else v for v in results]


def run_in_numpy(model):
    blobs = dict(model.weights)
    for ops, given in (model.init, model.feeds), (model.ops, {}):
        for o in ops:
            blobs.update(zip(o.outputs, evaluate(o, [blobs[n] for n in o.inputs]), strict=False))
        blobs.update(given)
    values = {name: blobs[name] for name in model.outputs.split()}
    return {name: v.data if isinstance(v, Quantized) else v for name, v in values.items()}
