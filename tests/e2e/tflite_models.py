"""Building and quantizing small TFLite models with LiteRT's schema module, and running them."""

import copy

import flatbuffers
import numpy as np
import onnx
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, OpResolverType

from harness import onnxlab, ort_session, run_onnxlab, run_ort

REFERENCE = OpResolverType.BUILTIN_REF
OPTIMIZED = OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
DEFAULT = OpResolverType.AUTO


def type_code(dtype):
    name = dtype if isinstance(dtype, str) else np.dtype(dtype).name
    return getattr(schema.TensorType, {"object": "STRING"}.get(name, name.upper()))


class Tensor:
    def __init__(self, dtype, shape=(), data=None):
        self.dtype, self.shape, self.data = dtype, shape, data
        self.name = self.signature = self.sparsity = self.scale = self.blocks = None
        self.zero, self.axis, self.is_variable = 0, 0, False

    def scaled(self, scale, zero=0, axis=0):
        self.scale, self.zero, self.axis = scale, zero, axis
        return self

    def raw(self):
        if self.dtype == "int4":
            nibbles = np.append(self.data.ravel(), [0] * (self.data.size % 2)).astype(np.uint8) & 15
            return (nibbles[::2] | nibbles[1::2] << 4).tobytes()
        if self.data.dtype != object:
            return self.data.tobytes()
        texts = [text.encode() for text in self.data.ravel()]
        offsets = 4 * (len(texts) + 2) + np.cumsum([0, *map(len, texts)])
        return np.int32([len(texts), *offsets]).tobytes() + b"".join(texts)


def constant(data):
    """Python's own numbers become float32 and int32."""
    if data is None or isinstance(data, Tensor):
        return data
    if not isinstance(data, np.ndarray | np.generic):
        data = np.array(data)
        data = data.astype({"f": np.float32, "i": np.int32, "U": object}.get(data.dtype.kind, bool))
    return Tensor(data.dtype, data.shape, np.asarray(data))


class Net:
    """A subgraph. The shapes of results are left out, so readers have to work them out."""

    def __init__(self, seed=0):
        self.random = np.random.default_rng(seed)
        self.operators, self.inputs, self.outputs, self.feeds = [], [], [], []
        self.subgraphs, self.signatures = [], {}

    def weights(self, *shape):
        return (self.random.normal(size=shape) * 0.5).astype(np.float32)

    def x(self, *shape):
        return self.given(self.weights(*shape) * 6)

    def positive(self, *shape):
        return self.given(self.random.uniform(0.5, 4, shape).astype(np.float32))

    def integers(self, *shape, low=-20, high=20, dtype=np.int32):
        return self.given(self.random.integers(low, high, shape).astype(dtype))

    def truths(self, *shape):
        return self.given(self.random.random(shape) < 0.5)

    def given(self, data):
        data = constant(data).data
        self.inputs.append(Tensor(data.dtype, data.shape))
        self.feeds.append(data)
        return self.inputs[-1]

    def state(self, *shape):
        tensor = Tensor(np.float32, shape)
        tensor.is_variable = True
        return tensor

    def op(self, name, /, *inputs, to=None, options=None, custom=None, **fields):
        """`to` is the result's type, or a list of them. `options` names the table of `fields`."""
        inputs = [constant(tensor) for tensor in inputs]
        to = inputs[0].dtype if to is None else to
        outputs = [Tensor(dtype) for dtype in (to if isinstance(to, list) else [to])]
        self.operators.append((name, inputs, outputs, options, fields, custom))
        self.outputs = outputs
        return outputs if isinstance(to, list) else outputs[0]

    def subgraph(self, function, *inputs):
        """Gives the index of a subgraph whose inputs are like `inputs`."""
        net = Net(len(self.subgraphs) + 1)
        net.subgraphs = self.subgraphs
        net.inputs = [Tensor(tensor.dtype, tensor.shape) for tensor in inputs]
        results = function(net, *net.inputs)
        net.outputs = list(results) if isinstance(results, list | tuple) else [results]
        self.subgraphs.append(net)
        return len(self.subgraphs)

    def tensors(self):
        used = [t for _, ins, outs, *_ in self.operators for t in (*ins, *outs) if t]
        scales = [t.blocks[0] for t in used if t.blocks]
        return list(dict.fromkeys([*self.inputs, *used, *self.outputs, *scales]))

    def named_feeds(self):
        return {t.name or f"t{k}": self.feeds[k] for k, t in enumerate(self.inputs)}


def table(name, /, **fields):
    made = getattr(schema, name + "T")()
    for key, value in fields.items():
        assert hasattr(made, key), f"{name} has no {key}"
        setattr(made, key, value)
    return made


def pack_tensor(tensor, places, model):
    packed = table(
        "Tensor", name=tensor.name or f"t{places[tensor]}", type=type_code(tensor.dtype),
        shape=list(tensor.shape), shapeSignature=tensor.signature, sparsity=tensor.sparsity,
        isVariable=tensor.is_variable,
    )  # fmt: skip
    if tensor.data is not None:
        packed.buffer = len(model.buffers)
        model.buffers.append(table("Buffer", data=np.frombuffer(tensor.raw(), np.uint8)))
    if tensor.scale is not None:
        scale = np.ravel(tensor.scale).astype(np.float32)
        zero = np.broadcast_to(tensor.zero, scale.shape).astype(np.int64)
        packed.quantization = table(
            "QuantizationParameters", scale=scale, zeroPoint=zero, quantizedDimension=tensor.axis
        )
    if tensor.blocks:
        scales, size = tensor.blocks
        blocks = table(
            "BlockwiseQuantization", scales=places[scales], zeroPoints=-1, blockSize=size
        )
        packed.quantization = table("QuantizationParameters", detailsType=2, details=blocks)
    return packed


def pack_operator(operator, places, model):
    name, inputs, outputs, options, fields, custom = operator
    code = getattr(schema.BuiltinOperator, name, schema.BuiltinOperator.CUSTOM)
    custom_code = name if code == schema.BuiltinOperator.CUSTOM else None
    known = [(c.builtinCode, c.customCode) for c in model.operatorCodes]
    if (code, custom_code) not in known:
        known.append((code, custom_code))
        model.operatorCodes.append(
            table("OperatorCode", builtinCode=code, deprecatedBuiltinCode=min(code, 127),
                  customCode=custom_code, version=VERSIONS.get(name, 1))
        )  # fmt: skip
    packed = table(
        "Operator", opcodeIndex=known.index((code, custom_code)),
        inputs=[places.get(t, -1) for t in inputs], outputs=[places[t] for t in outputs],
        customOptions=custom and list(custom),
    )  # fmt: skip
    if options:
        options += "Options"
        suffix = "" if hasattr(schema.BuiltinOptions, options) else "2"
        kinds = getattr(schema, "BuiltinOptions" + suffix)
        setattr(packed, f"builtinOptions{suffix}Type", getattr(kinds, options))
        setattr(packed, f"builtinOptions{suffix}", table(options, **fields))
    return packed


VERSIONS = {"BROADCAST_TO": 2}  # LiteRT has no first version of it.


def unpacked(net):
    model = table("Model", version=3, operatorCodes=[], subgraphs=[], buffers=[table("Buffer")])
    for graph in [net, *net.subgraphs]:
        places = {tensor: k for k, tensor in enumerate(graph.tensors())}
        model.subgraphs.append(
            table("SubGraph", tensors=[pack_tensor(t, places, model) for t in places],
                  inputs=[places[t] for t in graph.inputs],
                  outputs=[places[t] for t in graph.outputs],
                  operators=[pack_operator(o, places, model) for o in graph.operators])
        )  # fmt: skip
    model.signatureDefs = [
        table("SignatureDef", signatureKey=key, subgraphIndex=index, inputs=[], outputs=[])
        for key, index in net.signatures.items()
    ]
    return model


def packed(model):
    builder = flatbuffers.Builder()
    builder.Finish((unpacked(model) if isinstance(model, Net) else model).Pack(builder), b"TFL3")
    return bytes(builder.Output())


def written(model, folder):
    path = folder / "model.tflite"
    path.write_bytes(model if isinstance(model, bytes) else packed(model))
    return path


# ---- Running ----


def interpreter(content, resolver=REFERENCE, **options):
    return Interpreter(model_content=content, experimental_op_resolver_type=resolver, **options)


def invoke(runner, feeds):
    """Gives the outputs by name."""
    details = runner.get_input_details()
    for detail, feed in zip(details, feeds, strict=True):
        if tuple(detail["shape"]) != feed.shape:
            runner.resize_tensor_input(detail["index"], feed.shape)
    runner.allocate_tensors()
    for detail, feed in zip(details, feeds, strict=True):
        runner.set_tensor(
            detail["index"], np.char.encode(feed.astype(str)) if feed.dtype == object else feed
        )
    runner.invoke()
    results = {d["name"]: runner.get_tensor(d["index"]) for d in runner.get_output_details()}
    return {
        name: np.array([text.decode() for text in y.ravel()], object).reshape(y.shape)
        if y.dtype.kind in "OS"
        else y
        for name, y in results.items()
    }


def run_litert(net, resolver=REFERENCE):
    return invoke(interpreter(packed(net), resolver), net.feeds)


def converted(path, *options):
    """The ONNX model, which has passed the checker."""
    onnxlab("convert", path, *options, "-o", path.with_suffix(".onnx"))
    model = onnx.load(path.with_suffix(".onnx"))
    onnx.checker.check_model(model, full_check=True)
    return model


def both_results(path, feeds, *options):
    """Of onnxlab on the TFLite file, and of ONNX Runtime on the converted one.

    With its rewrites on, that has to run it too, but may saturate sums of bytes on AVX2.
    """
    model = converted(path, *options)
    run_ort(ort_session(model, optimize=True), feeds)
    return run_onnxlab(path, feeds, *options), run_ort(model, feeds)


# ---- Quantizing, by the rules of TFLite's quantization specification ----

# The weights are input 1. For each, the axis of their channels and the input that they multiply.
PRODUCTS = {
    "CONV_2D": (0, 0), "DEPTHWISE_CONV_2D": (3, 0), "FULLY_CONNECTED": (0, 0),
    "TRANSPOSE_CONV": (0, 2), "BATCH_MATMUL": (None, 0), "EMBEDDING_LOOKUP": (0, 0),
}  # fmt: skip
FIXED_RANGES = {
    "LOGISTIC": (0, 1), "SOFTMAX": (0, 1), "TANH": (-1, 1), "L2_NORMALIZATION": (-1, 1),
    "LOG_SOFTMAX": (-255 / 16, 1 / 16),
}  # fmt: skip
RESCALING = {
    *PRODUCTS, *FIXED_RANGES, "ADD", "SUB", "MUL", "DIV", "MEAN", "SUM", "REDUCE_PROD", "PRELU",
    "SQUARED_DIFFERENCE", "ABS", "EXP", "LOG", "RSQRT", "SQRT", "ELU", "GELU", "HARD_SWISH",
    "LEAKY_RELU", "RELU", "RELU6", "RELU_N1_TO_1", "RELU_0_TO_1", "LESS", "GREATER",
}  # fmt: skip


def scale_for(tensor, dtype, low, high):
    low, high, limits = min(low, 0), max(high, 1e-3), np.iinfo(dtype)
    if dtype == np.int16:
        return tensor.scaled(max(-low, high) / limits.max)
    scale = (high - low) / 255
    return tensor.scaled(scale, round(limits.min - low / scale))


def rounded(data, tensor, dtype):
    along = [-1 if axis == tensor.axis else 1 for axis in range(data.ndim)]
    scale = np.reshape(tensor.scale, along) if np.ndim(tensor.scale) else tensor.scale
    limits = np.iinfo(dtype)
    tensor.dtype = dtype
    return np.clip(np.round(data / scale) + tensor.zero, limits.min, limits.max).astype(dtype)


def quantize_weights(tensor, axis, most=127):
    others = tuple(i for i in range(tensor.data.ndim) if i != axis)
    tensor.scaled(np.abs(tensor.data).max(others) / most, 0, axis or 0)
    tensor.data = rounded(tensor.data, tensor, np.int8)
    if most == 7:
        tensor.dtype = "int4"


def with_dynamic_range(net, per_channel=True, most=127):
    net = copy.deepcopy(net)
    for name, inputs, *_ in net.operators:
        if name in PRODUCTS:
            quantize_weights(inputs[1], PRODUCTS[name][0] if per_channel else None, most)
    return net


def float_ranges(net):
    runner = interpreter(packed(net), experimental_preserve_all_tensors=True)
    invoke(runner, net.feeds)
    values = {t: runner.get_tensor(k) for k, t in enumerate(net.tensors()) if t.dtype == np.float32}
    ranges = {t: (float(x.min()), float(x.max())) for t, x in values.items()}
    for name, inputs, outputs, *_ in net.operators * 2:
        tied = [t for t in (*inputs, *outputs) if t in ranges and name not in RESCALING]
        for t in tied:
            ranges[t] = (min(ranges[u][0] for u in tied), max(ranges[u][1] for u in tied))
    return ranges


def with_integers(net, dtype, per_channel=True, most=127):
    net = copy.deepcopy(net)
    ranges = float_ranges(net)
    for tensor, (low, high) in ranges.items():
        scale_for(tensor, dtype, low, high)
    for name, inputs, outputs, *_ in net.operators:
        if name in FIXED_RANGES:
            low, high = FIXED_RANGES[name]
            zero = round(np.iinfo(dtype).min - low * 256 / (high - low))
            outputs[0].scaled(
                *((1 / 32768, 0) if dtype == np.int16 else ((high - low) / 256, zero))
            )
        if name not in PRODUCTS or inputs[1].data is None:
            continue
        axis, x = PRODUCTS[name]
        if dtype != np.uint8:
            quantize_weights(inputs[1], axis if per_channel else None, most)
        for bias in inputs[max(x, 1) + 1 :]:
            if bias:
                bias.scaled(inputs[x].scale * inputs[1].scale)
                bias.data = rounded(bias.data, bias, np.int64 if dtype == np.int16 else np.int32)
    for tensor in ranges:
        if tensor in net.inputs:
            k = net.inputs.index(tensor)
            net.feeds[k] = rounded(net.feeds[k], tensor, dtype)
        elif tensor.data is None:
            tensor.dtype = dtype
        elif tensor.dtype == np.float32:
            tensor.data = rounded(tensor.data, tensor, dtype)
    return net


def with_float16(net):
    net = copy.deepcopy(net)
    operators, net.operators, outputs = net.operators, [], net.outputs
    for name, inputs, *rest in operators:
        inputs = [
            net.op("DEQUANTIZE", t.data.astype(np.float16), to=np.float32)
            if t and t.data is not None and t.dtype == np.float32
            else t
            for t in inputs
        ]
        net.operators.append((name, inputs, *rest))
    net.outputs = outputs
    return net
