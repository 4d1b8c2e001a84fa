"""Models for the page's tests, and ONNX's and ONNX Runtime's word on what the page has saved.

Usage: page_oracles.py FUNCTION JSON_LIST_OF_ARGUMENTS
"""

import json
import sys
from pathlib import Path

import numpy as np
import onnx

from harness import run_ort
from test_jobs import assert_deployable, save_detectors


def values_of(path, given, names):
    """Checks the model in full, and gives the flat values of those wires."""
    onnx.checker.check_model(path, full_check=True)
    model = onnx.load(path)
    outputs = {output.name for output in model.graph.output}
    model.graph.output.extend(onnx.ValueInfoProto(name=n) for n in names if n not in outputs)
    results = run_ort(model, {name: np.float32(values) for name, values in given.items()})
    return [results[name].ravel().tolist() for name in names]


def make_detectors():
    save_detectors(Path())


def check_detector():
    """Gives the largest face score for each batch."""
    results = assert_deployable(Path())
    return {name: float(values["face_scores"].max()) for name, values in results.items()}


if __name__ == "__main__":
    print(json.dumps(globals()[sys.argv[1]](*json.loads(sys.argv[2]))))
