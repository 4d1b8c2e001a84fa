"""What the sweep of growth times: inputs that grow along one axis each, and the jobs on them.

An input is made in the current folder, for a size n. Its model is m.onnx, with the output y, and
other.onnx differs from it in the last node. A job is a command line, where `c` is caller.c, and
`py IMPORTS:` takes statements. Jobs write into out/.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from growth_inputs import (
    CONSTANTS,
    ROW,
    SELECTIONS,
    SHAPES,
    branches,
    caffe2,
    calls,
    captures,
    chain,
    convolutions,
    enclosed,
    fan,
    folders,
    forest,
    held_selections,
    insertions,
    labels,
    layers,
    loop,
    named_tensors,
    one_picture,
    pictures,
    pieces,
    ports,
    renamed,
    residuals,
    rewritten,
    scripts,
    sequence,
    skips,
    tensors,
    tflite,
    twins,
)

Jobs = dict[str, str]


@dataclass(frozen=True)
class Axis:
    unit: str
    large: int  # The small size is a hundredth of it.
    make: Callable[[int], object]
    jobs: Jobs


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
