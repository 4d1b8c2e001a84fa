"""Deep seeded networks, and faults to plant in them."""

import copy

import numpy as np
import onnx
from onnx import helper, numpy_helper

from small_models import Builder

CHANNELS = 6
SHAPE = [1, CHANNELS, 6, 6]


def residual_blocks(b, x):
    """Each gives a value of about the size of `x`."""
    c = CHANNELS

    def attention():
        tokens = b.Transpose(b.Reshape(x, [1, c, 36]), perm=[0, 2, 1])
        scores = b.MatMul(b.dense(tokens, c, c), b.Transpose(tokens, perm=[0, 2, 1]))
        mixed = b.MatMul(b.Softmax(b.Mul(scores, 0.4), axis=-1), tokens)
        return b.Reshape(b.Transpose(mixed, perm=[0, 2, 1]), SHAPE)

    def pooled():
        padded = b.Pad(b.Sigmoid(x), [0, 0, 1, 1, 0, 0, 1, 1], 0.25)
        return b.AveragePool(padded, kernel_shape=[3, 3])

    return [
        lambda: b.Relu(b.batch_norm(b.conv(x, c, c, 3), c)),
        lambda: b.LeakyRelu(b.batch_norm(b.conv(x, c, c), c), alpha=0.1),
        lambda: b.Tanh(b.Mul(b.Mul(x, 1 + b.random(c, 1, 1)), 1 + b.random(c, 1, 1))),
        lambda: b.Mul(x, b.Sigmoid(b.conv(b.GlobalAveragePool(x), c, c))),
        lambda: b.Clip(b.Sub(b.dense(x, 6, 6), b.Erf(x)), -1.0, 1.5),
        attention,
        pooled,
    ]


def network(seed, node_count):
    b = Builder()
    b.rng = np.random.default_rng(seed)
    x = "x"
    while len(b.nodes) < node_count:
        blocks = residual_blocks(b, x)
        x = b.layer_norm(b.Add(x, blocks[b.rng.integers(len(blocks))]()), 6)
    for node in b.nodes:
        node.name = "node" + node.output[0]
    return onnx.shape_inference.infer_shapes(b.model({"x": ("f4", SHAPE)}, x))


def feeds_for(seed):
    return {"x": np.random.default_rng(seed).standard_normal(SHAPE).astype("f4")}


def weights_of(model):
    return {weight.name: weight for weight in model.graph.initializer}


def change_weight(model, name, change):
    weight = weights_of(model)[name]
    array = numpy_helper.to_array(weight)
    weight.CopyFrom(numpy_helper.from_array(np.asarray(change(array.copy()), array.dtype), name))


def set_attribute(node, name, value):
    kept = [a for a in node.attribute if a.name != name]
    del node.attribute[:]
    node.attribute.extend([*kept, helper.make_attribute(name, value)])


def with_first(value):
    def change(array):
        array.flat[0] = value if np.isnan(value) else array.flat[0] + value
        return array

    return change


def scale_after(model, node):
    """A node too many, which is then the one at fault."""
    at = list(model.graph.node).index(node)
    model.graph.initializer.append(numpy_helper.from_array(np.float32(1.001), "stray_factor"))
    result, node.output[0] = node.output[0], "stray_input"
    stray = helper.make_node("Mul", ["stray_input", "stray_factor"], [result], "stray")
    model.graph.node.insert(at + 1, stray)
    return model.graph.node[at + 1]


def swap_inputs(model, node):
    node.input[0], node.input[1] = node.input[1], node.input[0]


def weight_fault(slot, change):
    return lambda model, node: change_weight(model, node.input[slot], change)


def attribute_fault(name, value):
    return lambda model, node: set_attribute(node, name, value)


def operator_fault(op_type):
    return lambda model, node: setattr(node, "op_type", op_type)


# Each with the operator that it needs.
FAULTS = {
    "weights a thousandth too large": ("Conv", weight_fault(1, lambda w: w * 1.001)),
    "one bias off": ("Conv", weight_fault(2, with_first(0.002))),
    "a NaN in a weight": ("Conv", weight_fault(1, with_first(np.nan))),
    "gain off": ("LayerNormalization", weight_fault(1, with_first(0.002))),
    "pad value": ("Pad", weight_fault(2, lambda w: w * 0)),
    "epsilon": ("BatchNormalization", attribute_fault("epsilon", 1e-3)),
    "slope": ("LeakyRelu", attribute_fault("alpha", 0.101)),
    "axis": ("Softmax", attribute_fault("axis", 1)),
    "another function": ("Tanh", operator_fault("Erf")),
    "another pool": ("GlobalAveragePool", operator_fault("GlobalMaxPool")),
    "operands swapped": ("Sub", swap_inputs),
    "a stray node": ("Relu", scale_after),
}


def planted(model, fault, rng):
    """A copy with the fault at a random place, and the name of the node there."""
    model = copy.deepcopy(model)
    op_type, plant = FAULTS[fault]
    nodes = [node for node in model.graph.node if node.op_type == op_type]
    node = nodes[rng.integers(len(nodes))]
    return model, (plant(model, node) or node).name


def folded(model, wrong=None):
    """Folds each BatchNormalization into its Conv; the one called `wrong` with a bad epsilon."""
    model = copy.deepcopy(model)
    producers = {node.output[0]: node for node in model.graph.node}
    for norm in [node for node in model.graph.node if node.op_type == "BatchNormalization"]:
        conv, weights = producers[norm.input[0]], weights_of(model)
        scale, bias, mean, variance = (numpy_helper.to_array(weights[w]) for w in norm.input[1:])
        gain = scale / np.sqrt(variance + (1e-3 if norm.name == wrong else 1e-5))
        change_weight(model, conv.input[1], lambda w, gain=gain: w * gain[:, None, None, None])
        change_weight(model, conv.input[2], lambda w, g=gain, m=mean, b=bias: (w - m) * g + b)
        # Optimizers differ in which of the two names they keep.
        for reader in model.graph.node:
            reader.input[:] = [conv.output[0] if x == norm.output[0] else x for x in reader.input]
        model.graph.node.remove(norm)
    del model.graph.value_info[:]
    return model


def disguised(model, rng):
    """Numbers all values anew and shuffles the nodes. Gives the nodes' new names by their old."""
    model = copy.deepcopy(model)
    graph = model.graph
    del graph.value_info[:]
    names = sorted({name for node in graph.node for name in [*node.input, *node.output]})
    new = dict(zip(names, map(str, rng.permutation(len(names))), strict=True))
    for item in [*graph.input, *graph.output, *graph.initializer]:
        item.name = new.get(item.name, item.name)
    nodes, renamed = [graph.node[i] for i in rng.permutation(len(graph.node))], {}
    for number, node in enumerate(nodes):
        node.input[:] = [new[name] for name in node.input]
        node.output[:] = [new[name] for name in node.output]
        renamed[node.name] = node.name = f"{node.op_type}_{number}"
    nodes = copy.deepcopy(nodes)
    del graph.node[:]
    graph.node.extend(nodes)
    return model, renamed


def every_value(model):
    """A copy whose outputs are all of its values."""
    model = copy.deepcopy(model)
    listed = {output.name for output in model.graph.output}
    made = [name for node in model.graph.node for name in node.output if name not in listed]
    model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in made)
    return model
