"""The models, tensors, pictures and scripts of the growth benchmark. Each function writes its
files into the current folder."""

import json
from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnx
from onnx import numpy_helper
from PIL import Image

RANDOM = np.random.default_rng(0)
ROW = "float[batch,8]"
OPSETS = '["": 18, "ai.onnx.ml": 3, "local": 1]'
SHAPES = "d@ = Shape(v@) r@ = Reshape(v@, d@) t@ = Sin(r@) v^ = Expand(t@, d@)"
CONSTANTS = "k@ = Constant<value = float {@}>() c@ = Cos(k@) v^ = Add(v@, c@)"
SELECTIONS = (
    "k@ = Cast<to=9>(v@) i@ = NonZero(k@) f@ = Size(i@) c@ = Cast<to=1>(f@) v^ = Max(v@,c@)"
)


def each(form: str, n: int, between: str = "\n") -> str:
    """So many copies, in which @ counts from 0 and ^ from 1."""
    return between.join(form.replace("@", str(i)).replace("^", str(i + 1)) for i in range(n))


def noise(*shape: int) -> np.typing.NDArray[np.float32]:
    return RANDOM.random(shape, np.float32) - np.float32(0.5)


def save(
    nodes: str,
    last: str,
    weights: dict[str, list[int]] | None = None,
    inputs: str = f"{ROW} v0",
    outputs: str = f"{ROW} y",
    functions: str = "",
) -> None:
    """From ONNX's text. Nodes are named after their first results."""
    head = f"<ir_version: 10, opset_import: {OPSETS}>"
    text = f"{head} g ({inputs}) => ({outputs}) {{ {nodes}\n y = Tanh({last}) }} {functions}"
    model = onnx.parser.parse_model(text)
    for name, shape in (weights or {}).items():
        model.graph.initializer.append(numpy_helper.from_array(noise(*shape) / shape[-1], name))
    for node in model.graph.node:
        node.name = f"n_{node.output[0]}"
    onnx.save(model, "m.onnx")
    model.graph.node[-1].op_type = "Sigmoid"
    onnx.save(model, "other.onnx")


def chain(block: str, n: int, weights: dict[str, list[int]] | None = None, **parts: str) -> None:
    """n blocks, each from v@ to v^, with weights of its own."""
    named = {f"{name}{i}": shape for i in range(n) for name, shape in (weights or {}).items()}
    save(each(block, n), f"v{n}", named, **parts)


def residuals(n: int) -> None:
    block = "p@ = MatMul(v@, w@) s@ = Add(p@, b@) t@ = Tanh(s@) v^ = Add(t@, v@)"
    chain(block, n // 4, {"w": [8, 8], "b": [8]})
    np.save("x.npy", noise(2, 8))


def convolutions(n: int) -> None:
    block = """c@ = Conv<pads=[1,1,1,1]>(v@, w@) e@ = Abs(d@)
        r@ = BatchNormalization(c@, a@, b@, b@, e@) v^ = Relu(r@)"""
    weights, picture = {"w": [4, 4, 3, 3], "a": [4], "b": [4], "d": [4]}, "float[batch,4,6,6]"
    chain(block, n // 4, weights, inputs=f"{picture} v0", outputs=f"{picture} y")
    np.save("x.npy", noise(2, 4, 6, 6))


def fan(n: int) -> None:
    nodes = f"{each('a@ = Mul(v0, w@)', n)} all = Concat<axis=0>({each('a@', n, ',')})"
    save(nodes, "all", {f"w{i}": [8] for i in range(n)}, outputs="float[rows,8] y")


def twins(n: int) -> None:
    save(f"{each('a@ = Sin(v0)', n)} all = Sum({each('a@', n, ',')}) b = Cos(all)", "b")


def skips(n: int) -> None:
    """As in a U-Net: the first value made is the last one read."""
    n //= 2
    back = "\n".join(f"v{n + i + 1} = Add(v{n + i}, v{n - i - 1})" for i in range(n))
    save(each("v^ = Softmax(v@)", n) + "\n" + back, f"v{2 * n}")


def ports(kind: str, n: int) -> None:
    inputs, outputs = each(f"{kind} v@", n, ","), each(f"{kind} o@", n, ",")
    save(each("o@ = Sin(v@)", n), "v0", None, inputs, f"{each(kind, 1)} y, {outputs}")


def pieces(n: int) -> None:
    """Nodes with n outputs, and with n inputs."""
    names, row = each("a@", n, ","), f"float[batch,{n}]"
    nodes = f"""{names} = Split<axis=1, num_outputs={n}>(v0) s = SequenceConstruct({names})
        b = ConcatFromSequence<axis=1>(s) c = Concat<axis=1>({names}) d = Add(b, c)"""
    save(nodes, "d", None, f"{row} v0", f"{row} y")


def sequence(n: int) -> None:
    nodes = f"""r = Constant<value = int64 {{{n}}}>() e = SequenceEmpty() s = Loop(r, "", e)<body =
        b (int64 i, bool c, seq({ROW}) t) => (bool d, seq({ROW}) u)
        {{ d = Identity(c) u = SequenceInsert(t, v0) }}> all = ConcatFromSequence<axis=0>(s)"""
    save(nodes, "all", outputs="float[rows,8] y")


def insertions(n: int) -> None:
    """A sequence that each second node adds to."""
    blocks = each("v^ = Sin(v@) s^ = SequenceInsert(s@, v^)", n // 2)
    nodes = f"s0 = SequenceEmpty() {blocks} all = ConcatFromSequence<axis=0>(s{n // 2})"
    save(nodes, "all", outputs="float[rows,8] y")


def held_selections(n: int) -> None:
    """Each block's result stays in use, past all the sizes that depend on data."""
    nodes = f"{each(SELECTIONS, n // 5)} all = Concat<axis=0>({each('v^', n // 5, ',')})"
    save(nodes, "all", outputs="float[rows,8] y")


def rewritten(n: int) -> None:
    """The other model has no name in common, and another operator in every tenth block."""
    residuals(n)
    model = onnx.load("m.onnx")
    for weight in model.graph.initializer:
        weight.name += "_"
    for i, node in enumerate(model.graph.node):
        node.name, node.op_type = "", "Softsign" if i % 40 == 2 else node.op_type
        for names in (node.input, node.output):
            names[:] = [name if name in ("v0", "y") else f"{name}_" for name in names]
    onnx.save(model, "other.onnx")


def branches(n: int) -> None:
    block = f"""v^ = If(c)<then_branch = a () => ({ROW} a@) {{ a@ = Sin(v@) }},
        else_branch = b () => ({ROW} b@) {{ b@ = Cos(v@) }}>"""
    save(each(block, n // 3), f"v{n // 3}", inputs=f"{ROW} v0, bool c")


def loop(rounds: int, body: str = "z@ = Sin(x@)", stacks: bool = False) -> str:
    results, stacked = ("v^, all", f", {ROW} k") if stacks else ("v^", "")
    return f"""r@ = Constant<value = int64 {{{rounds}}}>() {results} = Loop(r@, "", v@)<body =
        b (int64 i@, bool c@, {ROW} x@) => (bool d@, {ROW} z@{stacked})
        {{ d@ = Identity(c@) {body} }}>"""


def captures(n: int) -> None:
    """One body that reads n values from around it."""
    body = f"q0 = Sin(x0) {each('q^ = Add(q@, a@)', n // 2)} z0 = Sin(q{n // 2})"
    save(each("a@ = Cos(v0)", n // 2) + "\n" + each(loop(2, body), 1), "v1")


def enclosed(kind: str, n: int) -> None:
    """All but a few nodes lie in one branch, loop or function."""
    block = "p@ = Cos(u@) s@ = Add(p@, u@) t@ = Tanh(s@) u^ = Add(t@, u@)"
    body = f"u0 = Sin(x0) {each(block, n // 4)} z0 = Sin(u{n // 4})"
    choice = f"""x0 = Abs(v0) v1 = If(c)<then_branch = a () => ({ROW} z0) {{ {body} }},
        else_branch = b () => ({ROW} e) {{ e = Cos(v0) }}>"""
    nodes = {"branch": choice, "loop": each(loop(2, body), 1), "function": "v1 = local.F(v0)"}
    function = f'<domain: "local", opset_import: {OPSETS}> F (x0) => (z0) {{ {body} }}'
    save(nodes[kind], "v1", inputs=f"{ROW} v0, bool c", functions=function * (kind == "function"))


def calls(distinct: bool, n: int) -> None:
    name, head = "F@" if distinct else "F", f'<domain: "local", opset_import: {OPSETS}>'
    function = f"{head} {name} (a) => (b) {{ c = Sin(a) b = Add(a, c) }}"
    chain(f"v^ = local.{name}(v@)", n // 2, functions=each(function, n // 2 if distinct else 1))


def renamed(name: Callable[[int, int], str], nodes: int | None, n: int) -> None:
    """A chain whose nodes and values have other names."""
    chain("v^ = Sin(v@)", nodes or n)
    for path in ("m.onnx", "other.onnx"):
        model = onnx.load(path)
        for i, node in enumerate(model.graph.node[:-1]):
            node.name = name(i, n)
            node.output[0] = model.graph.node[i + 1].input[0] = f"{node.name}_output"
        onnx.save(model, path)


def layers(n: int) -> None:
    """Eight matrices, of n kilobytes in all."""
    width = round((n * 1000 / 32) ** 0.5)
    row = f"float[batch,{width}]"
    block = "p@ = MatMul(v@, w@) v^ = Relu(p@)"
    chain(block, 8, {"w": [width, width]}, inputs=f"{row} v0", outputs=f"{row} y")
    np.save("x.npy", noise(2, width))


def forest(n: int) -> None:
    """Trees of seven nodes."""
    trees, leaves = np.arange(n), [3, 4, 5, 6]
    lists = {
        "nodes_treeids": trees.repeat(7),
        "nodes_nodeids": np.tile(range(7), n),
        "nodes_featureids": RANDOM.integers(0, 8, 7 * n),
        "nodes_values": noise(7 * n),
        "nodes_modes": np.tile(["BRANCH_LEQ"] * 3 + ["LEAF"] * 4, n),
        "nodes_truenodeids": np.tile([1, 3, 5, 0, 0, 0, 0], n),
        "nodes_falsenodeids": np.tile([2, 4, 6, 0, 0, 0, 0], n),
        "target_treeids": trees.repeat(4),
        "target_nodeids": np.tile(leaves, n),
        "target_ids": np.tile(leaves, n),
        "target_weights": noise(4 * n) / n,
    }
    listed = ",".join(f"{name} = {json.dumps(items.tolist())}" for name, items in lists.items())
    save(f"v1 = ai.onnx.ml.TreeEnsembleRegressor<n_targets = 8, {listed}>(v0)", "v1")


def tflite(n: int) -> None:
    import tflite_models

    net = tflite_models.Net()
    value = net.x(1, 8)
    for _ in range(n // 2):
        value = net.op("TANH", net.op("FULLY_CONNECTED", value, noise(8, 8), noise(8)))
    Path("m.tflite").write_bytes(tflite_models.packed(net))


def caffe2(n: int) -> None:
    import caffe2_nets

    op, weights = caffe2_nets.op, {f"w{i}": noise(4, 4) for i in range(n // 2)} | {"b": noise(4)}
    ops = [o for i in range(n // 2) for o in (op("FC", f"x w{i} b", "y"), op("Relu", "y", "x"))]
    for folder in ("binary", "text"):
        caffe2_nets.Model(ops, {}, weights, "x").save(Path(folder), folder == "text")


def tensors(n: int) -> None:
    save("", "v0")
    rows = noise(n // 8, 8)
    np.save("x.npy", rows)
    np.savez_compressed("x.npz", v0=rows)
    np.savetxt("x.csv", rows, "%.6f", ",")
    Path("x.json").write_text(json.dumps(rows.astype(float).round(6).tolist()))
    onnx.save_tensor(numpy_helper.from_array(rows), "x.pb")


def named_tensors(n: int) -> None:
    ports("float[batch,1]", n)
    arrays = {f"v{i}": noise(2, 1) for i in range(n)}
    np.savez("x.npz", allow_pickle=False, **arrays)
    np.savez("y.npz", allow_pickle=False, **{f"o{k[1:]}": np.sin(x) for k, x in arrays.items()})
    Path("x.json").write_text(json.dumps({name: x.tolist() for name, x in arrays.items()}))
    Path("x.csv").write_text("\n".join([",".join(arrays), *[each("0.5", n, ",")] * 2]))
    Path("test_data_set_0").mkdir()
    tensors = {f"input_{i}": x for i, x in enumerate(arrays.values())}
    results = [np.tanh(arrays["v0"]), *map(np.sin, arrays.values())]
    Path("model.onnx").hardlink_to("m.onnx")
    for name, x in (tensors | {f"output_{i}": y for i, y in enumerate(results)}).items():
        onnx.save_tensor(numpy_helper.from_array(x), f"test_data_set_0/{name}.pb")


def classifier(classes: int = 10) -> None:
    nodes = "f = Flatten(v0) p = MatMul(f, w) r = Relu(p) v1 = MatMul(r, u)"
    weights = {"w": [192, 8], "u": [8, classes]}
    save(nodes, "v1", weights, "float[batch,3,8,8] v0", f"float[batch,{classes}] y")


def picture(pixels: int, *paths: str) -> None:
    side = round(pixels**0.5)
    for path in paths:
        Image.fromarray(RANDOM.integers(0, 256, (8, 8, 3), np.uint8)).resize((side, side)).save(
            path
        )


def pictures(n: int) -> None:
    classifier()
    Path("x").mkdir()
    picture(64, *each("x/@.png", n).split())
    Path("list.txt").write_text(each("x/@.png 3", n))
    Path("classes.txt").write_text(each("@.png 3", n))
    np.savez("x.npz", v0=noise(n, 3, 8, 8), label=np.arange(n) % 10)


def one_picture(n: int) -> None:
    classifier()
    picture(n, "x.png", "x.jpg", "x.ppm")


def labels(n: int) -> None:
    classifier(n)
    picture(64, "x.png")
    Path("labels.txt").write_text(each("class @", n))
    Path("labels.json").write_text("{" + each('"@": "class @"', n, ",") + "}")
    Path("list.txt").write_text(each("x.png,class @", 10))


def folders(n: int) -> None:
    save("", "v0")
    x = noise(1, 8)
    for i in range(n):
        data = Path(f"tests/{i}/test_data_set_0")
        data.mkdir(parents=True)
        data.with_name("model.onnx").hardlink_to("m.onnx")
        onnx.save_tensor(numpy_helper.from_array(x), data / "input_0.pb")
        onnx.save_tensor(numpy_helper.from_array(np.tanh(x)), data / "output_0.pb")


def scripts(forms: dict[str, str], make: Callable[[int], object], n: int) -> None:
    """Each form once for every second block of the graph, so that the job grows as n does. One
    that starts with ! takes time in proportion to the model, and so comes only 20 times."""
    make(n)
    for name, form in forms.items():
        first, _, repeated = form.removeprefix("!").rpartition("|")
        repeated, _, last = repeated.partition("&")
        lines = [first, each(repeated, min(n // 8, 20 if form[0] == "!" else n)), last]
        Path(f"{name}.txt").write_text("\n".join(filter(None, lines)).replace(";", "\n") + "\n")
