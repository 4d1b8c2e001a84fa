"""`onnxlab check`, with onnx.checker as the oracle."""

import json
import os
import random
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

from graph_text import parsed
from harness import EXAMPLE, THINNING, onnxlab, onnxlab_json, refusal, saved
from mutations import mutate

DATA = Path(onnx.__file__).parent / "backend/test/data"
BACKEND_MODELS = sorted(DATA.glob("*/*/model.onnx")) + sorted(DATA.glob("light/*.onnx"))

NESTED = """
g (float[2,3] x, bool c, int64 n) => (float[2,3] y, float[2,3] z) <float[3] w = {1, 2, 3}> {
  a = Add(x, w)
  b = local.Scale <k = 2.0> (a)
  y = If(c) <
    then_branch = yes () => (float[2,3] p) { p = Softmax <axis = 1> (b) },
    else_branch = no () => (float[2,3] q) { t = Transpose <perm = [1, 0]> (a)  q = Transpose(t) }>
  z = Loop(n, c, x) <body = turn (int64 i, bool go, float[2,3] s) => (bool on, float[2,3] next) {
    on = Identity(go)
    next = Mul(s, b)
  }>
}
<domain: "local", opset_import: ["": 17]>
Scale <k> (u) => (v) { f = Constant <value_float: float = @k> ()  v = Mul(u, f) }
"""


def objection(model):
    try:
        onnx.checker.check_model(model, full_check=True)
    except (onnx.checker.ValidationError, onnx.shape_inference.InferenceError, ValueError) as error:
        return str(error)
    return None


def report(model, folder):
    path = saved(model, folder) if isinstance(model, onnx.ModelProto) else model
    result = onnxlab("check", path, "--json", status=None)
    assert result.returncode in (0, 1), result.stderr
    found = json.loads(result.stdout)
    assert found["sound"] == (not found["faults"]) == (result.returncode == 0)
    return found


def faults(model, folder):
    return [(fault["where"], fault["problem"]) for fault in report(model, folder)["faults"]]


@pytest.mark.slow
def test_no_fault_in_the_backend_models_that_the_checker_accepts(tmp_path):
    assert len(BACKEND_MODELS) > 1900
    found = {path: faults(path, tmp_path) for path in BACKEND_MODELS}
    wrong = [f"{path.parent.name}: {f}" for path, f in found.items() if f and not objection(path)]
    assert not wrong, "\n".join(wrong)


def judged(changed_models):
    """Adds the checker's objection to each. It crashes on a few, so it has a process of its own."""
    pool = ProcessPoolExecutor(1)
    for model, change in changed_models:
        try:
            yield model, change, pool.submit(objection, model.SerializeToString()).result()
        except BrokenExecutor:
            pool = ProcessPoolExecutor(1)
            yield model, change, None
    pool.shutdown()


def mutants(count):
    rng = random.Random(int(os.environ.get("ONNXLAB_SEED", "0")))
    small = [path for path in BACKEND_MODELS if path.stat().st_size < 4000]
    own = [parsed(NESTED), onnx.load(EXAMPLE / "model.onnx")]
    while count:
        model = rng.choice(own) if rng.random() < 0.3 else onnx.load(rng.choice(small))
        if model.graph.node and not objection(model):
            count -= 1
            yield mutate(model, rng)


def test_whatever_the_checker_rejects_is_reported(tmp_path):
    missed, rejected = [], 0
    for model, change, why in judged(mutants(1000 // THINNING)):
        (tmp_path / "model.onnx").write_bytes(model.SerializeToString())
        status = onnxlab("check", tmp_path / "model.onnx", status=None).returncode
        assert status in (0, 1, 2), change
        if why:
            rejected += 1
            if status != 1:
                missed.append(f"{model.graph.name}: {change}: {status}: {why}")
    assert rejected > 600 // THINNING
    assert not missed, "\n".join(missed)


def test_a_sound_model(tmp_path):
    assert objection(parsed(NESTED)) is None
    assert report(parsed(NESTED), tmp_path) == {"sound": True, "faults": [], "notes": []}
    assert onnxlab("check", EXAMPLE / "model.onnx").stdout.endswith("has no faults\n")


def test_all_faults_come_at_once(tmp_path):
    model = parsed("""
        g (float[2,3] x, float[2,3] x) => (float[2,4] y, float[1] lost) <float[2] w = {1, 2}> {
          [late] y = Relu(a)
          [early] a = Neg(x)
          [again] a = Abs(x)
          [both] b = Concat <size = 1, size = 2> (x, ghost)
          [shapes] c = MatMul(x, x)
          [future] d = Gelu(x)
          [typo] e = relu(x)
          [foreign] f = ai.onnx.ml.Scaler(x)
          [custom] h = local.Mystery(w)
        }""")
    model.graph.initializer[0].dims[0] = 3
    model.graph.output[1].ClearField("type")
    want = [
        (None, "'x' is defined twice: two inputs"),
        (None, "tensor 'w': it has 2 values, but float32[3] needs 3"),
        (None, "output 'lost' has no type"),
        (None, "output 2 is 'lost', which nothing defines"),
        ("late", "'a' is read before node 'early' (Neg) makes it"),
        ("late", "'y' is declared as float32[2,4], but it is really float32[2,3]"),
        ("again", "'a' is defined twice"),
        ("both", "input 2 is 'ghost', which nothing defines"),
        ("both", "attribute 'size' is given twice"),
        ("both", "Concat has no attribute 'size'"),
        ("both", "Concat has no attribute 'size'"),
        ("both", "attribute 'axis' is missing"),
        ("shapes", "3 columns"),
        ("future", "Gelu came with opset 20 of ai.onnx, but opset 17 is imported"),
        ("typo", "it is spelt Relu"),
        ("foreign", "imports no opset of the domain 'ai.onnx.ml'"),
    ]
    found = report(model, tmp_path)
    for fault, (node, words) in zip(found["faults"], want, strict=True):
        assert fault["node"] == node and words in fault["problem"]
    assert [note["node"] for note in found["notes"]] == ["custom"]
    shown = onnxlab("check", tmp_path / "model.onnx", status=1).stdout
    assert "  node 'typo' (relu): ai.onnx has no operator 'relu'" in shown
    assert shown.endswith("has 16 faults\n")


def test_a_fault_names_its_subgraph_or_function(tmp_path):
    text = NESTED.replace("axis = 1", "axis = 2").replace("Mul(u, f)", "Mul <odd = 1> (u, f)")
    (fault,) = report(parsed(text), tmp_path)["faults"]
    assert (fault["function"], fault["operator"]) == ("Scale", "Mul")
    assert fault["where"] == "the Mul node that makes 'v', in function 'Scale'"
    (fault,) = report(parsed(NESTED.replace("axis = 1", "axis = 2")), tmp_path)["faults"]
    assert fault["subgraph"] == "yes"
    assert fault["where"].endswith("'p', in the then_branch of the If node that makes 'y'")


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("Add(x, w)", "Add(x, z)", "the graph has a cycle"),
        (
            "t = Transpose <perm = [1, 0]> (a)  q = Transpose(t)",
            "b = Neg(a) q = Neg(b)",
            "enclosing",
        ),
        ("v = Mul(u, f)", "v = Concat <axis = 5> (u, u)", "in function 'Scale', the Concat node"),
        ("v = Mul(u, f)", "v = local.Scale(u)", "itself"),
        ('["": 17]', '["": 13]', "and Mul differs between them"),
    ],
)
def test_faults_of_structure(tmp_path, old, new, words):
    assert words in str(faults(parsed(NESTED.replace(old, new)), tmp_path))


def test_every_weight_is_read(tmp_path):
    model = parsed("g (float[1] x) => (float[1] y) { y = Neg(x) }")
    short = onnx.TensorProto(name="short", data_type=7, dims=[6000], int64_data=[300] * 5999)
    absent = onnx.TensorProto(name="absent", data_type=1, dims=[1], data_location=1)
    absent.external_data.add(key="location", value="gone.bin")
    model.graph.initializer.extend([short, absent])
    values = numpy_helper.from_array(np.ones(2, np.float32), "sparse")
    indices = numpy_helper.from_array(np.array([3, 1]))
    model.graph.sparse_initializer.append(helper.make_sparse_tensor(values, indices, [2**39]))
    (tmp_path / "model.onnx").write_bytes(model.SerializeToString())
    found = faults(tmp_path / "model.onnx", tmp_path)
    want = ["it has 5999 numbers, and needs 6000", "'gone.bin' is missing", "not in rising order"]
    for (_, problem), words in zip(found, want, strict=True):
        assert words in problem


def test_a_file_that_cannot_be_read(tmp_path):
    (tmp_path / "cut.onnx").write_bytes((EXAMPLE / "model.onnx").read_bytes()[:1000])
    assert "truncated" in refusal("check", tmp_path / "cut.onnx")
    assert "missing.onnx" in refusal("check", tmp_path / "missing.onnx")


def test_a_stale_annotation_is_a_warning_elsewhere(tmp_path):
    model = parsed("g (float[N,3] x) => (float[N,3] y) <float[1,4] a> { a = Neg(x) y = Abs(a) }")
    path = saved(model, tmp_path)
    (warning,) = onnxlab_json("info", path)["warnings"]
    words = "'a' is declared as float32[1,4], but it is really float32["
    assert words in warning
    for mode in [[], ["--no-optimize"]]:
        assert onnxlab("run", path, "--random-inputs", *mode).stderr.count(words) == 1


def test_an_unknown_node_opens_shows_and_saves(tmp_path):
    model = parsed("""
        g (float[2] x) => (float[2] y, float[5] z) {
          a, z = local.Mystery <k = [1, 2], inner = f () => (float[2] p) { p = Neg(x) }> (x, "", x)
          y = Newfangled <mode = "fast"> (a)
        }""")
    path = saved(model, tmp_path)
    info = onnxlab_json("info", path)
    assert info["unsupported"] == ["Newfangled", "local.Mystery"]
    assert [output["type"] for output in info["outputs"]] == ["float32[2]", "float32[5]"]
    onnxlab("convert", path, "-o", tmp_path / "copy.onnx")
    assert (tmp_path / "copy.onnx").read_bytes() == path.read_bytes()
