"""`onnxlab ops`, and how the build of a reduced runtime reads its file."""

import subprocess

import onnx
import onnxruntime
import pytest
from onnxruntime.tools.reduced_build_config_parser import parse_config

import small_models
from graph_text import parsed
from harness import EXAMPLE, IS_EMULATED, ROOT, onnxlab, onnxlab_json, refusal, saved

NESTED = """
    g (float[2] x, bool c) => (float[2] y) {
      y = If(c) <then_branch = a () => (float[2] t) { t = local.Outer(x) },
                 else_branch = b () => (float[2] e) { e = Neg(x) }>
    }
    <domain: "local", opset_import: ["": 17, "local": 1]>
    Outer (a) => (b) { s = local.Inner(a) b = Abs(s) }
    <domain: "local", opset_import: ["": 17, "com.microsoft": 1]>
    Inner (a) => (b) { b = com.microsoft.Gelu(a) }
    <domain: "local", opset_import: ["": 17]>
    Unused (a) => (b) { b = Sin(a) }"""


def one_node(op, opset=17):
    return parsed(f"g (float[2] x) => (float[2] y) {{ y = {op}(x) }}", opset)


def as_ort_reads(folder, *words):
    onnxlab("ops", *words, "-o", folder / "out.config")
    return parse_config(str(folder / "out.config"))[0]


def test_subgraphs_and_called_functions(tmp_path):
    assert as_ort_reads(tmp_path, saved(parsed(NESTED), tmp_path)) == {
        "ai.onnx": {17: {"If", "Neg", "Abs"}},
        "com.microsoft": {1: {"Gelu"}},
    }


def test_folders_are_searched_and_lines_sorted(tmp_path):
    saved(one_node("Tanh", 9), tmp_path / "a")
    saved(one_node("Relu"), tmp_path / "a/deep/line\nbreak é")
    onnx.save(one_node("local.Mine"), tmp_path / "LOUD.ONNX", format="protobuf")
    onnx.save(one_node("Abs"), tmp_path / "z.onnx")
    (tmp_path / "._z.onnx").write_text("macOS")
    (tmp_path / "a/round").symlink_to(tmp_path)
    result = onnxlab("ops", tmp_path, tmp_path / "z.onnx")
    lines = [line for line in result.stdout.splitlines() if not line.startswith("# ")]
    assert lines == ["ai.onnx;9;Tanh", "ai.onnx;17;Abs,Relu", "local;1;Mine"]
    assert "onnxlab itself does not have Mine of local 1" in result.stderr
    found = onnxlab_json("ops", tmp_path)
    assert len(found["models"]) == 4
    assert [op["supported"] for op in found["operators"]] == [True, True, True, False]


@pytest.mark.parametrize(
    ("make", "line"),
    [
        (small_models.residual_cnn, "# onnxlab: winograd"),
        (small_models.squeeze_excite_cnn, "# onnxlab: wide_depthwise"),
        (small_models.transformer, "# onnxlab: all_types"),
        (small_models.bidirectional_lstm, None),
    ],
)
def test_extras_follow_the_windows_and_types(make, line, tmp_path):
    lines = onnxlab("ops", saved(make()[0], tmp_path)).stdout.splitlines()
    assert lines[2:-1] == ([line] if line else [])


@pytest.mark.skipif(IS_EMULATED, reason="it loads ONNX Runtime")
@pytest.mark.parametrize("make", [small_models.squeeze_excite_cnn, small_models.transformer])
def test_what_the_optimizer_of_ort_brings_in(make, tmp_path):
    path = saved(make()[0], tmp_path)
    plain, listed = (as_ort_reads(tmp_path, path, *more) for more in ([], ["--backend", "ort"]))
    assert plain["ai.onnx"][17] <= listed["ai.onnx"][17] and "com.microsoft" in listed
    for level in onnxruntime.GraphOptimizationLevel.__members__.values():
        options = onnxruntime.SessionOptions()
        options.log_severity_level, options.graph_optimization_level = 4, level
        options.optimized_model_filepath = str(tmp_path / "optimized")
        onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
        optimized = onnx.load(tmp_path / "optimized")
        opsets = {opset.domain: opset.version for opset in optimized.opset_import}
        for node in optimized.graph.node:
            assert node.op_type in listed[node.domain or "ai.onnx"][opsets[node.domain]]
    basic = as_ort_reads(tmp_path, path, "--backend", "ort", "--opt-level", "basic")
    assert list(basic) == ["ai.onnx"]


def test_refusals_leave_no_file(tmp_path):
    config, model = tmp_path / "out.config", EXAMPLE / "model.onnx"
    assert "there is no .onnx or .tflite file" in refusal("ops", tmp_path, "-o", config)
    assert "is the name of a model" in refusal("ops", model, "-o", tmp_path / "precious.onnx")
    assert "native and ort" in refusal("ops", model, "--backend", "onnx-mlir")
    odd = one_node("Relu")
    odd.graph.node[0].op_type = "Relu\nai.onnx;1;Abs"
    assert "a config cannot list" in refusal("ops", saved(odd, tmp_path), "-o", config)
    assert "is not imported" in refusal("ops", saved(one_node("other.Op"), tmp_path), "-o", config)
    (tmp_path / "model.onnx").write_bytes(model.read_bytes()[:999])
    assert "model.onnx': the file is truncated" in refusal("ops", model, tmp_path, "-o", config)
    assert [path.name for path in tmp_path.iterdir()] == ["model.onnx"]


# ---- Reading a config ----

CLEAN = "# Made [by] me; \\\n# onnxlab: winograd\nai.onnx;17;Add,Conv\ncom.microsoft;1;Gelu\n"
TYPES = 'Add{"inputs": {"0": ["float", "std::string"]}, "custom": [["float"]]}'


def read_by_cmake(folder, data):
    (folder / "config").write_bytes(data)
    (folder / "read.cmake").write_text(
        f'cmake_minimum_required(VERSION 3.20)\ninclude("{ROOT}/cmake/reduced/config.cmake")\n'
        'read_operator_config(config listed extras)\nmessage("${listed} ${extras}")'
    )
    result = subprocess.run(["cmake", "-P", "read.cmake"], cwd=folder, capture_output=True)
    return " ".join(result.stderr.decode().split())


@pytest.mark.parametrize(
    "data",
    [
        CLEAN.encode(),
        CLEAN.strip().encode("utf-8-sig"),
        CLEAN.replace("\n", "\r\n").encode("utf-16"),
        CLEAN.replace("\n", "\r").encode(),
        CLEAN.replace(";", " ; ").replace(",", ",\t").replace("\n", " \r\n\r\n  ").encode(),
        CLEAN.replace("Add", TYPES).replace("17", "13, 17").encode(),
        CLEAN.replace("Conv", "Conv, # the rest").replace("Made", "Café").encode("cp1252"),
        f"!globally_allowed_types;float\n{CLEAN}ai.onnx;9;Add\n".encode(),
        f"!no_ops_specified_means_all_ops_are_required\n{CLEAN}".encode(),
    ],
)
def test_a_config_as_people_save_it(data, tmp_path):
    assert read_by_cmake(tmp_path, data) == "ai.onnx/Add;ai.onnx/Conv;com.microsoft/Gelu winograd"


@pytest.mark.parametrize(
    ("data", "told"),
    [
        (b"\n\nai.onnx;Add", "line 3 of 'config' is not of the form"),
        (b"ai.onnx;17;Add Conv", "ai.onnx;17;Add Conv"),
        (b'ai.onnx;17;Add{"inputs": {}', "line 1"),
        (b"# Nothing", "lists no operator"),
        ((EXAMPLE / "model.onnx").read_bytes()[:999], "is no text file"),
        (b"!no_ops_specified_means_all_ops_are_required", "ALL winograd;"),
    ],
    ids=range(6),
)
def test_other_configs(data, told, tmp_path):
    assert told in read_by_cmake(tmp_path, data)
