"""What the tests of `convert` share."""

import tempfile
from collections import Counter
from pathlib import Path

import onnx

from harness import assert_close, onnxlab, refusal, run_onnxlab, run_ort, saved


def model_of(text, opset=17):
    domains = ', "local": 1' if "local." in text else ""
    return onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["": {opset}{domains}]>{text}')


def converted(model, *options):
    """The result, which passes the full check, and all that was printed."""
    with tempfile.TemporaryDirectory() as name:
        path = saved(model, Path(name))
        printed = onnxlab("convert", path, *options, "-o", path)
        result = onnx.load(path)
    onnx.checker.check_model(result, full_check=True)
    return result, printed.stdout + printed.stderr


def refused(model, *options):
    with tempfile.TemporaryDirectory() as name:
        out = Path(name) / "out.onnx"
        message = refusal("convert", saved(model, Path(name)), *options, "-o", out)
        assert not out.exists()
        return message


def operators(graph):
    counts = Counter(node.op_type for node in graph.node)
    for node in graph.node:
        for attribute in node.attribute:
            counts += operators(attribute.g)
    return counts


def sizes(info):
    return [dim.dim_param or dim.dim_value or None for dim in info.type.tensor_type.shape.dim]


def passes_check(model):
    try:
        onnx.checker.check_model(model, full_check=True)
    except (onnx.checker.ValidationError, onnx.shape_inference.InferenceError):
        return False
    return True


def halved(model, feeds, *options):
    result, printed = converted(model, "--float16", *options)
    want = run_ort(model, feeds)
    assert_close(run_ort(result, feeds), want, 1e-2)
    assert_close(run_onnxlab(result, feeds, "--no-optimize"), want, 1e-2)
    return result, printed
