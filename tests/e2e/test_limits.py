"""What is past a limit of docs/limits.md is refused at once, in little memory."""

import functools
import io
import resource
import struct
import sys
import zipfile

import numpy as np
import pytest
from onnx import TensorProto, helper, numpy_helper

from caffe2_nets import as_binary
from graph_text import parsed
from harness import BINARY, identity_model, make_model, onnxlab, saved


@functools.cache
def can_cap_memory():
    """ASan reserves terabytes of addresses, and macOS does not enforce the cap."""
    return sys.platform == "linux" and b"__asan_init" not in BINARY.read_bytes()


def capped(*args, **options):
    caps = {resource.RLIMIT_CPU: 20}
    if can_cap_memory():
        caps |= {resource.RLIMIT_STACK: 2 << 20, resource.RLIMIT_DATA: 256 << 20}

    def cap():
        for what, most in caps.items():
            resource.setrlimit(what, (most, most))

    return onnxlab(*args, preexec_fn=cap, **options)


def wrapped(inner, *numbers):
    """In a field of each number, from the innermost on."""
    for number in numbers:
        inner = as_binary([("", number, [inner])])
    return inner


def deep_subgraphs():
    graph = b""
    for _ in range(2000):
        attribute = as_binary([("name", 1, ["body"]), ("g", 6, [graph])])
        graph = wrapped(as_binary([("op", 4, ["Loop"]), ("attribute", 5, [attribute])]), 1)
    return b"\x08\x08" + wrapped(graph, 7) + b"\x42\x02\x10\x11"


def deep_type():
    value = as_binary([("name", 1, ["x"]), ("type", 2, [wrapped(b"", *[1, 4] * 2000)])])
    return b"\x08\x08" + wrapped(value, 11, 7) + b"\x42\x02\x10\x11"


def calling(callees):
    """`callees` maps each function to those that it calls in turn. The graph calls f0."""
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid("own", 1)]
    model = make_model([helper.make_node("f0", ["x"], ["y"], domain="own")], X, ["y"])
    model.opset_import.append(opsets[1])
    for name, called in callees.items():
        nodes = [
            helper.make_node(callee, [f"v{k}"], [f"v{k + 1}"], domain="own")
            for k, callee in enumerate(called)
        ]
        nodes.append(helper.make_node("Neg", [f"v{len(called)}"], ["y"]))
        model.functions.append(helper.make_function("own", name, ["v0"], ["y"], nodes, opsets))
    return model


def sparse(size):
    model = make_model([helper.make_node("Neg", ["w"], ["y"])], {}, ["y"])
    values = numpy_helper.from_array(np.float32([1]), "w")
    indices = numpy_helper.from_array(np.int64([0]))
    model.graph.sparse_initializer.append(helper.make_sparse_tensor(values, indices, [size]))
    return model


def weight_of(*dims):
    model = make_model([helper.make_node("Neg", ["w"], ["y"])], {}, ["y"])
    model.graph.initializer.append(TensorProto(name="w", data_type=TensorProto.FLOAT, dims=dims))
    return model


def of_shape(*dims):
    node = helper.make_node("ConstantOfShape", ["shape"], ["y"])
    return make_model([node], {}, ["y"], {"shape": np.int64(dims)})


X = {"x": ("f4", [2])}
MODELS = {
    "subgraphs": (deep_subgraphs, "limit of 64 levels"),
    "types": (deep_type, "limit of 64 levels"),
    "rank of a weight": (lambda: weight_of(*[1] * 11), "the limit is 10"),
    "rank of a result": (lambda: of_shape(*[1] * 11), "the limit is 10"),
    "elements of a weight": (lambda: weight_of(2**32, 2**32), "2^40"),
    "elements of a result": (lambda: of_shape(2**32, 2**32), "2^40"),
    "memory for a result": (lambda: of_shape(2**39), "out of memory"),
    "memory for an input": (lambda: identity_model({"x": ("f4", [2**39])}), "out of memory"),
    "memory for a sparse weight": (lambda: sparse(2**39), "out of memory"),
    "cycle": (lambda: parsed("g (float[2] x) => (y) { a = Add(x, y) y = Neg(a) }"), "cycle"),
    "function that calls itself": (lambda: calling({"f0": ["f0"]}), "itself"),
    "functions that call each other": (lambda: calling({"f0": ["f1"], "f1": ["f0"]}), "itself"),
    "depth of calls": (
        lambda: calling({f"f{k}": [f"f{k + 1}"] * (k < 3000) for k in range(3001)}),
        "100 deep",
    ),
    "nodes of calls": (
        lambda: calling({f"f{k}": [f"f{k + 1}"] * 2 * (k < 60) for k in range(61)}),
        "2000000 nodes",
    ),
}
OTHER_COMMANDS = [
    "info",
    "check",
    "optimize -o out.onnx",
    "convert --float16 -o out.onnx",
    "convert --opset 21 --batch N -o out.onnx",
    "quantize --mode dynamic -o out.onnx",
    "draw -o out.svg",
    "diff model.onnx",
    "ops",
    "compile -o bundle",
    "compile --target cortex-m -o firmware",
    "edit -e problems -e graph -e run",
    "extract --to y -o out.onnx",
    "merge model.onnx --side-by-side -o out.onnx",
]
RUNNERS = ["run", "profile", "compare", "debug --batch -ex run"]


def write_model(name, folder):
    """Gives the words that its refusal has."""
    make, words = MODELS[name]
    model = make()
    contents = model if isinstance(model, bytes) else model.SerializeToString()
    (folder / "model.onnx").write_bytes(contents)
    return words


@pytest.mark.parametrize("name", MODELS)
def test_models(name, tmp_path):
    words = write_model(name, tmp_path)
    for command in RUNNERS:
        run = [*command.split(), "model.onnx", "--random-inputs", "--threads", "1"]
        assert words in capped(*run, status=2, cwd=tmp_path).stderr, command


@pytest.mark.slow
@pytest.mark.parametrize("name", MODELS)
def test_other_commands_end_on_such_models(name, tmp_path):
    words = write_model(name, tmp_path)
    for command in OTHER_COMMANDS:
        first, *rest = command.split()
        result = capped(first, "model.onnx", *rest, status=None, cwd=tmp_path)
        assert result.returncode in (0, 1, 2), command
        assert words == "out of memory" or "out of memory" not in result.stderr, command


@pytest.mark.slow
def test_planning_for_least_memory_does_not_walk_a_vast_result(tmp_path):
    if not can_cap_memory():
        pytest.skip("the result might fit")
    pools = [
        f"p{k} = AveragePool<kernel_shape = [1, 1], pads = [0, 0, 0, 130000000]>(a{k})"
        f" a{k + 1} = GlobalMaxPool(p{k})"
        for k in range(100)
    ]
    model = parsed(f"g (float[1,1,1,1] x) => (a100) {{ a0 = Neg(x) {' '.join(pools)} }}")
    options = ["--target", "cortex-m", "-o", tmp_path / "firmware"]
    capped("compile", saved(model, tmp_path), *options, status=2)


def npy(shape):
    header = f"{{'descr': '<f4', 'fortran_order': False, 'shape': {shape}}}\n".encode()
    return b"\x93NUMPY\x01\x00" + struct.pack("<H", len(header)) + header


def npz_that_claims(size):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("x.npy", npy((size // 4,)))
        archive.getinfo("x.npy").file_size = size
    return buffer.getvalue()


FILES = {
    "rank.npy": (npy((1,) * 11), "10"),
    "count.npy": (npy((2**32, 2**32)), "2^40"),
    "short.npy": (npy((2**36,)), "cut short"),
    "large.npz": (npz_that_claims(2**36), "limit of 8 GiB"),
    "lists.json": (b"[" * 100_000, "depth"),
    "objects.json": (b'{"x":' * 100_000, "depth"),
    "brackets.txt": (b"[" * 100_000 + b"1", "deep"),
    "wide.ppm": (b"P5 70000 1 255\n" + bytes(70000), "limits"),
    "short.ppm": (b"P6 15000 15000 255\n", "cut short"),
}


@pytest.mark.parametrize("name", FILES)
def test_inputs(name, tmp_path):
    contents, words = FILES[name]
    (tmp_path / name).write_bytes(contents)
    model = saved(identity_model({"x": ("f4", None)}), tmp_path)
    assert words in capped("run", model, "-i", tmp_path / name, status=2).stderr


COMMANDS = {
    "words": ("list" + " x" * 5000, "4096 words"),
    "parentheses": ("print " + "(" * 100_000, "64 levels"),
    "signs": ("print " + "-" * 100_000 + "1", "64 levels"),
    "sums": ("print 1" + "+1" * 100_000, "64 levels"),
    "subscripts": ("print x" + "[:]" * 100_000, "64 levels"),
    "type": ("add-input s " + "sequence(" * 100_000, "type"),
    "name": ("add-input s " + "é" * 100_000, "element type"),
    "weight": (f"weight w float32[{2**39}] zeros", "out of memory"),
}


@pytest.mark.parametrize("name", COMMANDS)
def test_commands(name, tmp_path):
    line, words = COMMANDS[name]
    (tmp_path / "script.txt").write_text(line)
    model = saved(identity_model(X), tmp_path)
    assert words in capped("edit", model, "-f", tmp_path / "script.txt", status=2).stderr
