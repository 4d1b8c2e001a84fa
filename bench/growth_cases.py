"""What the sweep of growth times: inputs that grow along one axis each, and the jobs on them.

An input is made in the current folder, for a size n. Its model is m.onnx, with the output y, and
other.onnx differs from it in the last node. A job is a command line, where `c` is caller.c, and
`py IMPORTS:` takes statements. Jobs write into out/.
"""

import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import onnx
from onnx import numpy_helper
from PIL import Image

Jobs = dict[str, str]
RANDOM = np.random.default_rng(0)
ROW = "float[batch,8]"
OPSETS = '["": 18, "ai.onnx.ml": 3, "local": 1]'


@dataclass(frozen=True)
class Axis:
    unit: str
    large: int  # The small size is a hundredth of it.
    make: Callable[[int], object]
    jobs: Jobs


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


def scripts(forms: Jobs, make: Callable[[int], object], n: int) -> None:
    """Each form once for every second block of the graph, so that the job grows as n does. One
    that starts with ! takes time in proportion to the model, and so comes only 20 times."""
    make(n)
    for name, form in forms.items():
        first, _, repeated = form.removeprefix("!").rpartition("|")
        repeated, _, last = repeated.partition("&")
        lines = [first, each(repeated, min(n // 8, 20 if form[0] == "!" else n)), last]
        Path(f"{name}.txt").write_text("\n".join(filter(None, lines)).replace(";", "\n") + "\n")


def in_python(statements: str) -> str:
    return f"py onnxlab as ort: s = ort.InferenceSession('m.onnx', one_thread(ort)); {statements}"


ONE, MADE_UP = "--threads 1", "--random-inputs --threads 1"
SAVED = "-o out/m.onnx"
MODEL_JOBS = {
    "info": "info m.onnx",
    "check": "check m.onnx",
    "run": f"run m.onnx {MADE_UP}",
    "run all-values": f"run m.onnx {MADE_UP} --all-values -o out/y.npz",
    "bench": f"bench m.onnx --runs 3 {ONE} --json",
    "profile": f"profile m.onnx --runs 2 {ONE} --trace out/trace.json --csv out/nodes.csv",
    "convert": f"convert m.onnx --batch 2 --weights external {SAVED}",
    "convert float16": f"convert m.onnx --float16 {SAVED}",
    "convert opset": f"convert m.onnx --opset 21 {SAVED}",
    "edit": f"edit m.onnx -e list -e problems -e diagnose -e 'insert Abs v0' -e prune {SAVED}",
    "optimize": f"optimize m.onnx {ONE} {SAVED}",
    "extract": f"extract m.onnx --to y {SAVED}",
    "merge": f"merge m.onnx other.onnx --side-by-side {SAVED}",
    "diff": "diff m.onnx other.onnx",
    "debug": f"debug m.onnx {ONE} --batch -ex 'break nan' -ex run -ex back -ex locals -ex bt",
    "compare": f"compare m.onnx other.onnx {MADE_UP}",
    "draw": "draw m.onnx --unfold all -o out/m.svg",
    "draw against": "draw m.onnx --against other.onnx -o out/m.dot",
    "compile": "compile m.onnx -o out/bundle",
    "ops": "ops m.onnx",
    "c inspect": "c inspect m.onnx",
    "c run": "c run m.onnx",
    "c save": "c save m.onnx",
}
REDUCE_JOB = {"reduce": f"reduce m.onnx other.onnx {MADE_UP} -o out/case"}
QUANTIZE_JOBS = {
    "quantize": f"quantize m.onnx --calibrate x.npy {ONE} {SAVED}",
    "quantize dynamic": f"quantize m.onnx --mode dynamic {ONE} {SAVED}",
    "quantize weights": f"quantize m.onnx --mode weights --weight-bits 4 {ONE} {SAVED}",
}
PYTHON_JOBS = {
    "python": in_python("s.run([v.name for v in s.get_outputs()], zeros(s))"),
    "python values": in_python("s.run([v.name for v in s.get_intermediates()], zeros(s))"),
    "python binding": in_python(
        "b = s.io_binding(); [b.bind_cpu_input(*i) for i in zeros(s).items()]; "
        "[b.bind_output(v.name) for v in s.get_outputs()]; s.run_with_iobinding(b)"
    ),
    "python pickle": in_python("pickle.loads(pickle.dumps(s))"),
}
# What comes before | and after & is done once.
EDITS = {
    "add": "add-input x float32[1,8];add Relu x -> u0|add Relu u@ -> u^",
    "add-unnamed": "add Relu v0",
    "add-layer": "add dense v@ units=4",
    "insert": "insert Relu s@",
    "replace": "replace n_t@ Sigmoid",
    "duplicate": "duplicate n_t@",
    "delete": "delete n_t@",
    "connect": "connect p@ n_v^ 1",
    "disconnect": "add Sub s@ t@ -> u@;disconnect u@ 2;connect p@ u@ 2",
    "disconnect-chain": "!disconnect n_v^ 1;connect p@ n_v^ 1",
    "rewire": "rewire t@ s@&prune",
    "set": "replace n_t@ Elu;set n_t@ alpha=2",
    "rename": "rename s@ new@;rename-node n_t@ node@",
    "add-output": "add-output p@;add-output s@;add-output t@",
    "add-input": "add-input x@ float32[2]",
    "remove-output": "add-output s@;add-output t@;remove-output s@",
    "weight": "weight w@ he;weight new@ float32[2] 1&export out/w.npz;import out/w.npz",
    "meta": "meta n_t@ key text;doc n_t@ text",
    "group": "group F@ n_s@ n_t@",
    "inline": "group F n_s@ n_t@;inline F",
    "in-function": "group F@ n_s@ n_t@;enter F@;insert Abs s@;leave",
    "call": "group F n_t0|insert F p@",
    "delete-dependents": "add Abs t@ -> u@;add-output u@;add-output s@;delete u@ --dependents",
    "remove-input": "add-input x@ float32[2];add-input z@ float32[2];remove-input x@",
    "order": "add-input x@ float32[2];order-inputs x@;add-output s@;order-outputs s@",
    "function-ports": "group F@ n_t@;enter F@;add-input x@;add-output s@;remove-input x@;leave",
    "model-meta": "!meta key@ text;meta other@ text;remove-meta key@",
    "unfinished": "add Abs|rename s@ new@",
    "same-name": "add Abs t@ -> u@;delete u@;add Sin t@ -> u@",
    "same-node-name": "rename-node n_t@ t@;rename-node n_s@ n_t@",
    "undo": "insert Relu s@&history;undo all;redo all",
    "list": "list n_t@;trace n_t@",
}
INNER_EDITS = {
    "insert": "insert Relu s@",
    "replace": "replace t@ Elu;set t@ alpha=2",
    "delete": "delete t@",
    "rewire": "rewire t@ s@",
    "rename": "rename s@ new@",
    "connect": "duplicate p@;connect u@ t@ 1",
    "add": "add Abs t@ -> a@;insert Mul a@ 2;delete a@ --dependents",
    "group": "group G@ s@ t@",
    "inline": "group G s@ t@;inline G",
    "undo": "insert Relu s@&undo all;redo all",
}
DEBUGGING = {
    "step": "start|step;next",
    "back": "run|back",
    "break": "break n_t@&run;continue;run --through",
    "breakpoints": "start|break n_t@;break n_s@;continue;continue&delete",
    "continue": "break Tanh;run|continue",
    "until": "start|until n_t@",
    "print": "run|print max(s@);stats t@",
    "overwrite": "start|until n_t@;overwrite t@ = 0&continue",
    "optimized": "plan optimized;run|print s@",
}
FORMATS = ["npy", "npz", "pb", "json", "csv"]
SHAPES = "d@ = Shape(v@) r@ = Reshape(v@, d@) t@ = Sin(r@) v^ = Expand(t@, d@)"
CONSTANTS = "k@ = Constant<value = float {@}>() c@ = Cos(k@) v^ = Add(v@, c@)"
SELECTIONS = (
    "k@ = Cast<to=9>(v@) i@ = NonZero(k@) f@ = Size(i@) c@ = Cast<to=1>(f@) v^ = Max(v@,c@)"
)


def graphs(
    unit: str,
    make: Callable[[int], object],
    more: Jobs | None = None,
    only: str = "",
    large: int = 2000,
) -> Axis:
    jobs = {k: job for k, job in MODEL_JOBS.items() if not only or k.split()[0] in only.split()}
    return Axis(unit, large, make, jobs | (more or {}))


AXES = {
    "residuals": graphs("nodes", residuals, QUANTIZE_JOBS | PYTHON_JOBS | REDUCE_JOB),
    "convolutions": graphs("nodes", convolutions, QUANTIZE_JOBS),
    "constants": graphs("nodes", lambda n: chain(CONSTANTS, n // 3)),
    "shapes": graphs("nodes", lambda n: chain(SHAPES, n // 4)),
    "selections": graphs("nodes", lambda n: chain(SELECTIONS, n // 5), only="bench debug compare"),
    "held": graphs("nodes", held_selections, only="run bench debug compare"),
    "rewritten": graphs("nodes", rewritten, only="diff compare draw"),
    "fan": graphs("readers", fan),
    "twins": graphs("equal nodes", twins),
    "skips": graphs("nodes", skips),
    "pieces": graphs("slots", pieces, only="info run bench profile optimize merge debug compare"),
    "sequence": graphs("items", sequence, only="run bench profile debug compare"),
    "insertions": graphs(
        "nodes",
        insertions,
        {"run": MODEL_JOBS["run"], "run all-values": f"run m.onnx {MADE_UP} --all-values"},
        only="bench profile debug compare",
    ),
    "ports": graphs("inputs and outputs", partial(ports, ROW), PYTHON_JOBS | REDUCE_JOB),
    "symbols": graphs(
        "named sizes", partial(ports, "float[batch@,8]"), only="info bench optimize merge c"
    ),
    "branches": graphs("nodes", branches),
    "loops": graphs("nodes", lambda n: chain(loop(2), n // 4)),
    "captures": graphs("nodes", captures),
    "calls": graphs("nodes", partial(calls, False)),
    "functions": graphs("nodes", partial(calls, True)),
    "iterations": graphs("rounds", lambda n: chain(loop(n, "z0 = Sin(x0) k = Cos(x0)", True), 1)),
    "scopes": graphs("nodes", partial(renamed, lambda i, _: f"/layer.{i // 4}/op{i % 4}", None)),
    "names": graphs("letters", partial(renamed, lambda i, n: f"{'long' * (n // 4)}{i}", 100)),
    "weights": graphs("kB", layers, QUANTIZE_JOBS | PYTHON_JOBS | REDUCE_JOB, large=4000),
    "trees": graphs("trees", forest),
    "tflite": Axis(
        "nodes",
        1000,
        tflite,
        {"convert": f"convert m.tflite {SAVED}", "run": f"run m.tflite {MADE_UP}"},
    ),
    "caffe2": Axis(
        "nodes",
        1000,
        caffe2,
        {f"convert {f}": f"convert {f} --shape x=1x4 {SAVED}" for f in ("binary", "text")},
    ),
    "tensors": Axis(
        "numbers",
        200_000,
        tensors,
        {f"run from {f}": f"run m.onnx -i x.{f} {ONE}" for f in FORMATS}
        | {f"run to {f}": f"run m.onnx -i x.npy {ONE} -o out/y.{f}" for f in FORMATS}
        | {
            "run to plain": f"run m.onnx -i x.npy {ONE} -o out/y.json --plain",
            "compare": f"compare m.onnx other.onnx -i x.npy {ONE}",
            "debug": f"debug m.onnx -i x.npy {ONE} --batch -ex run -ex stats -ex hist -ex heat",
            "compile": "compile m.onnx -i x.npy -o out/bundle",
            "python": in_python("s.run(None, {'v0': numpy.load('x.npy')})"),
        },
    ),
    "arrays": Axis(
        "arrays",
        1000,
        named_tensors,
        {
            f"run {f}": f"run m.onnx --inputs x.{f} {ONE} -o out/y.{f}"
            for f in ("npz", "json", "csv")
        }
        | {
            "test": f"test . {ONE}",
            "compare": f"compare m.onnx --inputs x.npz --against y.npz {ONE}",
        },
    ),
    "pixels": Axis(
        "pixels",
        1_000_000,
        one_picture,
        {f"classify {f}": f"classify m.onnx x.{f} {ONE}" for f in ("png", "jpg", "ppm")}
        | {"run ink": f"run m.onnx -i x.jpg --preset ink {ONE}"},
    ),
    "pictures": Axis(
        "samples",
        500,
        pictures,
        {
            "classify": f"classify m.onnx x --expected classes.txt {ONE} --json",
            "classify list": f"classify m.onnx --list list.txt --batch 8 {ONE}",
            "run each": f"run m.onnx --each x {ONE}",
            "quantize": f"quantize m.onnx --calibrate x --evaluate x --labels classes.txt {ONE}",
        }
        | {
            f"quantize {method}": f"quantize m.onnx --calibrate x.npz --method {method} {ONE}"
            for method in ("minmax", "percentile", "kl")
        },
    ),
    "labels": Axis(
        "classes",
        20_000,
        labels,
        {
            f"classify {f}": f"classify m.onnx --list list.txt --labels labels.{f} {ONE}"
            for f in ("txt", "json")
        },
    ),
    "folders": Axis("models", 200, folders, {"test": f"test tests {ONE}", "ops": "ops tests"}),
    "edits": Axis(
        "nodes",
        2000,
        partial(scripts, EDITS, residuals),
        {f"edit {name}": f"edit m.onnx -f {name}.txt {SAVED}" for name in EDITS}
        | {"c edit": "c edit m.onnx insert.txt"},
    ),
    **{
        f"{kind}-edits": Axis(
            "nodes",
            2000,
            partial(scripts, INNER_EDITS, partial(enclosed, kind)),
            {f"edit {name}": f"edit m.onnx -f {name}.txt {SAVED}" for name in INNER_EDITS},
        )
        for kind in ("branch", "loop", "function")
    },
    "debugging": Axis(
        "nodes",
        2000,
        partial(scripts, DEBUGGING, residuals),
        {f"debug {name}": f"debug m.onnx {ONE} --batch -x {name}.txt" for name in DEBUGGING},
    ),
}

LOADED = "m = onnx.load('m.onnx')"
# Who else does a job, and how.
MODEL_PEERS = {
    "info": ("onnx's shape inference", f"onnx: {LOADED}; onnx.shape_inference.infer_shapes(m)"),
    "check": ("onnx's checker", "onnx: onnx.checker.check_model('m.onnx', True)"),
    "run": (
        "ONNX Runtime",
        "onnxruntime as ort: s = ort.InferenceSession('m.onnx', one_thread(ort)); "
        "s.run(None, zeros(s))",
    ),
    "extract": (
        "onnx's extract_model",
        "onnx: onnx.utils.extract_model('m.onnx', 'out/m.onnx', ['v0'], ['y'], False)",
    ),
    "merge": (
        "onnx's merge_models",
        f"onnx: {LOADED}; other = onnx.load('other.onnx'); "
        "onnx.save(onnx.compose.merge_models(m, other, [], prefix2='b'), 'out/m.onnx')",
    ),
    "convert opset": (
        "onnx's version converter",
        f"onnx: {LOADED}; onnx.save(onnx.version_converter.convert_version(m, 21), 'out/m.onnx')",
    ),
    "quantize dynamic": (
        "ONNX Runtime's quantizer",
        "onnxruntime.quantization as q: q.quantize_dynamic('m.onnx', 'out/m.onnx')",
    ),
}
PEERS = (
    {(axis, job): peer for axis in ("residuals", "weights") for job, peer in MODEL_PEERS.items()}
    | {
        ("tensors", "run from csv"): (
            "numpy.loadtxt",
            "numpy: numpy.loadtxt('x.csv', 'f', delimiter=',')",
        ),
        ("tensors", "run from json"): (
            "json.load",
            "json: numpy.float32(json.load(open('x.json')))",
        ),
        ("tensors", "run to csv"): (
            "numpy.savetxt",
            "numpy: numpy.savetxt('out/y.csv', numpy.load('x.npy'), '%.9g', ',')",
        ),
        ("tensors", "run to plain"): (
            "json.dumps",
            "json: open('out/y.json', 'w').write(json.dumps(numpy.load('x.npy').tolist()))",
        ),
    }
    | {
        ("pixels", f"classify {f}"): (
            "Pillow",
            f"PIL.Image: PIL.Image.open('x.{f}').resize((8, 8), PIL.Image.BILINEAR)",
        )
        for f in ("png", "jpg")
    }
)
