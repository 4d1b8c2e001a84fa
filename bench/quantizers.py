"""`onnxlab quantize` beside ONNX Runtime's quantizer, on trained models and real data.

Both get the same calibration samples. ONNX Runtime runs all the results, on other samples. Its
quantizer is tried as it comes and with a scale for each channel, after its own preprocessing, and
the better of the two counts. It measures nothing, so the lead in time is that of --no-check.
"""

import argparse
import json
import logging
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from onnxruntime import quantization

from trained import Array, Sample, Task, task, task_names


@dataclass(frozen=True)
class Quality:
    error: float
    score: float  # Accuracy where there are labels; else the share of choices that stay the same.


def load(path: Path) -> Sample:
    with np.load(path) as arrays:
        return {name: arrays[name] for name in arrays if name != "label"}


class Reader(quantization.CalibrationDataReader):  # type: ignore[misc]
    def __init__(self, folder: Path) -> None:
        self.samples = map(load, sorted(folder.iterdir()))

    def get_next(self) -> Sample | None:
        return next(self.samples, None)


def outputs_of(model: Path, folder: Path) -> list[Array]:
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    options.intra_op_num_threads = 1
    if model.name == "ours.onnx":  # Its uint8 sums would saturate on AVX2; the others are int8.
        options.add_session_config_entry("session.x64quantprecision", "1")
    session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    return [session.run(None, load(path))[0][0] for path in sorted(folder.iterdir())]


def choices(outputs: list[Array]) -> Array:
    """The top class; or for the tokens of sentences, the sentence that is most alike."""
    if outputs[0].ndim == 1:
        return np.asarray(np.argmax(outputs, axis=1))
    means = np.array([tokens.mean(axis=0) for tokens in outputs])
    means /= np.linalg.norm(means, axis=1, keepdims=True)
    return np.asarray(np.argmax(means @ means.T - 2 * np.eye(len(means)), axis=1))


def quality(got: list[Array], exact: list[Array], wanted: Array) -> Quality:
    error = np.linalg.norm(np.concatenate(got) - np.concatenate(exact))
    return Quality(
        float(error / np.linalg.norm(np.concatenate(exact))), float(np.mean(choices(got) == wanted))
    )


def quantize_with_peer(job: Task, folder: Path) -> tuple[list[Path], float]:
    """The time is the quicker variant's, without its preprocessing and Python's start."""
    model = onnx.load(job.model)
    if model.opset_import[0].version < 13:
        model = onnx.version_converter.convert_version(model, 13)
    quantization.quant_pre_process(model, folder / "prepared.onnx", skip_symbolic_shape=True)
    results, times = [folder / "plain.onnx", folder / "channels.onnx"], []
    for per_channel, result in enumerate(results):
        start = time.perf_counter()
        quantization.quantize_static(
            folder / "prepared.onnx", result, Reader(job.calibration), per_channel=bool(per_channel)
        )
        times.append(time.perf_counter() - start)
    return results, min(times)


def quantize(binary: Path, job: Task, result: Path, *options: str) -> tuple[Any, float]:
    command: list[str | Path] = [binary, "quantize", job.model, "--calibrate", job.calibration]
    start = time.perf_counter()
    printed = subprocess.run(
        [*command, "-o", result, "--json", *options], check=True, capture_output=True
    )
    return json.loads(printed.stdout), time.perf_counter() - start


def compare(binary: Path, job: Task, folder: Path) -> bool:
    """False if ours loses more, beyond what chance does to so many samples."""
    _, seconds = quantize(binary, job, folder / "ours.onnx", "--no-check")
    report, with_report = quantize(binary, job, folder / "ours.onnx")
    onnx.checker.check_model(folder / "ours.onnx", full_check=True)
    theirs, their_seconds = quantize_with_peer(job, folder)

    exact = outputs_of(job.model, job.test)
    labels = [np.load(path).get("label") for path in sorted(job.test.iterdir())]
    wanted = choices(exact) if labels[0] is None else np.concatenate(labels)
    ours, *peers = (
        quality(outputs_of(path, job.test), exact, wanted)
        for path in [folder / "ours.onnx", *theirs]
    )
    peer = Quality(min(p.error for p in peers), max(p.score for p in peers))
    latency = report["latency_ms"]
    print(
        f"{job.name:<24}{quality(exact, exact, wanted).score:>8.1%}{ours.score:>8.1%}"
        f"{peer.score:>8.1%}{ours.error:>9.1%}{peer.error:>8.1%}{seconds:>9.2f}"
        f"{their_seconds:>7.2f}{their_seconds / seconds:>6.1f}x{with_report:>10.2f}"
        f"{latency['before']:>9.2f}{latency['after']:>7.2f}",
        flush=True,
    )
    chance = np.sqrt(peer.score * (1 - peer.score) / len(exact))
    return bool(ours.error <= peer.error and ours.score >= peer.score - chance)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("tasks", nargs="*", help="such as mobilenet_v2/photos (default: all)")
    arguments = parser.parse_args()
    logging.disable(logging.WARNING)
    names = arguments.tasks or task_names()
    print(f"onnxlab quantize beside ONNX Runtime {onnxruntime.__version__}")
    print("Score: accuracy on clothes; the same top class on photos; the same nearest sentence.")
    print(f"\n{'':<24}{'score':>24}{'output error':>17}{'seconds':>33}{'latency, ms':>16}")
    row = "{:<24}{:>8}{:>8}{:>8}{:>9}{:>8}{:>9}{:>7}{:>7}{:>10}{:>9}{:>7}".format
    print(row("task", "float", *3 * ["ours", "ORT"], "lead", "+report", "float", "ours"))
    passed = True
    for name in names:
        with tempfile.TemporaryDirectory() as folder:
            passed &= compare(arguments.binary, task(name), Path(folder))
    sys.exit(not passed)


if __name__ == "__main__":
    main()
