"""Small networks and their samples, for the tests of `onnxlab quantize`."""

import numpy as np
import onnx
from onnx import helper, numpy_helper

from harness import make_model, onnxlab_json, ort_session, saved


class Net:
    """Nodes are named as their results."""

    def __init__(self, seed=0):
        self.rng, self.nodes, self.weights = np.random.default_rng(seed), [], {}

    def node(self, op, *inputs, name=None, **attrs):
        name = name or f"{op.lower()}{len(self.nodes)}"
        names = [x if isinstance(x, str) else self.store(x) for x in inputs]
        self.nodes.append(helper.make_node(op, names, [name], name, **attrs))
        return name

    def store(self, array):
        name = f"w{len(self.weights)}"
        self.weights[name] = np.asarray(array)
        return name

    def normal(self, *shape, size=1.0):
        return (self.rng.standard_normal(shape) * size).astype(np.float32)

    def conv(self, x, before, after, size=3, group=1, gains=1, **attrs):
        w = self.normal(after, before // group, size, size, size=(group / before) ** 0.5 / size)
        gains = np.broadcast_to(np.float32(gains), after)
        w, bias = w * gains[:, None, None, None], self.normal(after, size=0.1) * gains
        return self.node("Conv", x, w, bias, group=group, pads=[size // 2] * 4, **attrs)

    def dense(self, x, before, after):
        product = self.node("MatMul", x, self.normal(before, after, size=before**-0.5))
        return self.node("Add", product, self.normal(after, size=0.1))

    def model(self, inputs, outputs, opset=17):
        model = make_model(self.nodes, inputs, outputs, self.weights, opset)
        return onnx.shape_inference.infer_shapes(model, strict_mode=True)


IMAGE = {"x": (np.float32, ["batch", 3, 12, 12])}


def cnn(opset=17):
    """Has each operator that runs on integers."""
    n = Net()
    norm = [n.normal(16, size=0.1) + k for k in (1, 0, 0, 1)]
    x = n.node("Relu", n.node("BatchNormalization", n.conv("x", 3, 16, name="stem"), *norm))
    x = n.node("MaxPool", x, kernel_shape=[2, 2], strides=[2, 2])
    y = n.node("Clip", n.conv(x, 16, 16, group=16, name="filter"), np.float32(0), np.float32(6))
    x = n.node("Relu", n.node("Add", n.conv(y, 16, 16, 1, name="mix"), x, name="skip"))
    parts = [n.node("Relu", n.conv(x, 16, 8, size, name=f"part{size}")) for size in (1, 3)]
    x = n.node("AveragePool", n.node("Concat", *parts, axis=1), kernel_shape=[2, 2])
    x = n.node("Flatten", n.node("GlobalAveragePool", x))
    n.node("Gemm", x, n.normal(10, 16), n.normal(10), transB=1, name="y")
    return n.model(IMAGE, ["y"], opset)


def gated():
    """A block of EfficientNet."""
    n = Net()

    def silu(x):
        return n.node("Mul", x, n.node("Sigmoid", x))

    x = silu(n.conv(silu(n.conv("x", 3, 16)), 16, 16, group=16, name="filter"))
    gate = n.conv(silu(n.conv(n.node("GlobalAveragePool", x), 16, 4, 1)), 4, 16, 1)
    n.conv(n.node("Mul", x, n.node("Sigmoid", gate)), 16, 8, 1, name="y")
    return n.model(IMAGE, ["y"])


def transformer(width=64, hidden=1100):
    """With its head tied to its embedding."""
    n = Net()
    table = n.store(n.normal(100, width))
    x = n.node("Gather", table, "x", name="embed")
    h = n.node("LayerNormalization", x, n.normal(width, size=0.1) + 1)
    q, k, v = (n.dense(h, width, width) for _ in range(3))
    scores = n.node("MatMul", q, n.node("Transpose", k, perm=[0, 2, 1]))
    weights = n.node("Softmax", n.node("Mul", scores, np.float32(width**-0.5)))
    x = n.node("Add", x, n.node("MatMul", weights, v))
    x = n.node("Add", x, n.dense(n.node("Tanh", n.dense(x, width, hidden)), hidden, width))
    n.node("MatMul", x, n.node("Transpose", table), name="y")
    return n.model({"x": (np.int64, ["batch", "tokens"])}, ["y"])


def samples_for(model, count=24, seed=1):
    rng, (declared,) = np.random.default_rng(seed), model.graph.input
    if declared.type.tensor_type.elem_type == onnx.TensorProto.INT64:
        return [rng.integers(0, 100, (1, rng.integers(8, 20))) for _ in range(count)]
    shape = [d.dim_value or 1 for d in declared.type.tensor_type.shape.dim]
    return [rng.standard_normal(shape).astype(np.float32) for _ in range(count)]


def folder_of(path, samples):
    path.mkdir(parents=True)
    for i, sample in enumerate(samples):
        np.save(path / f"{i}.npy", sample)
    return path


def quantize(folder, model, *args, samples=None):
    """Gives the report and the result, which has passed the checker."""
    if not (folder / "samples").exists():
        folder_of(folder / "samples", samples or samples_for(model))
    result = folder / "quantized.onnx"
    given = [] if "--calibrate" in args or "--mode" in args else ["--calibrate", folder / "samples"]
    report = onnxlab_json("quantize", saved(model, folder), "-o", result, *given, *args)
    onnx.checker.check_model(result, full_check=True)
    return report, onnx.load(result)


def outputs(model, samples):
    session = ort_session(model)
    name = session.get_inputs()[0].name
    return np.concatenate([session.run(None, {name: x})[0].ravel() for x in samples])


def error_of(result, model, samples):
    """As ONNX Runtime finds it."""
    exact = outputs(model, samples)
    return np.linalg.norm(outputs(result, samples) - exact) / np.linalg.norm(exact)


def stored(model):
    return {w.name: numpy_helper.to_array(w) for w in model.graph.initializer}
