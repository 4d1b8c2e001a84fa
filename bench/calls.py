"""The part that times InferenceSession.run, with the same Python code on both sides."""

import importlib
import sys
import tempfile
import timeit
from collections.abc import Callable
from functools import partial
from math import nan
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from onnx import helper

import workloads
from contenders import LARGEST_ERROR, Arrays, largest_error, race, timed
from latency import ORT, Bench
from report import Target, figure, threads_label

CALLS = 200  # A short call is timed in groups, so that reading the clock does not count.
Timer = Callable[[Callable[[], object], int, int], list[float]]


def one_node(op: str, names: list[str], folder: Path) -> tuple[Path, Arrays]:
    *inputs, output = (
        helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [1, 16])
        for name in [*names, "y"]
    )
    graph = helper.make_graph([helper.make_node(op, names, ["y"])], op, inputs, [output])
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    onnx.save(model, folder / f"{op}.onnx")
    random = np.random.default_rng(0)
    return folder / f"{op}.onnx", {n: random.standard_normal((1, 16), np.float32) for n in names}


def in_groups(run: Callable[[], object], warmup: int, runs: int) -> list[float]:
    """Microseconds for each call."""
    groups = timeit.repeat(run, number=CALLS, repeat=max(3, (warmup + runs) // 50))
    return [1e6 * seconds / CALLS for seconds in groups[1:]]


def time_both(
    bench: Bench, lab: Any, path: Path, feed: Arrays, threads: int, timer: Timer
) -> list[float]:
    calls = []
    for runtime in (lab, onnxruntime):
        options = runtime.SessionOptions()
        options.intra_op_num_threads = threads
        options.log_severity_level = 3
        options.add_session_config_entry("session.set_denormal_as_zero", "1")
        session = runtime.InferenceSession(path, options, ["CPUExecutionProvider"])
        calls.append(partial(session.run, None, feed))
    if not largest_error(*(call() for call in calls)) <= LARGEST_ERROR:
        bench.report.all_match = False
        return [nan, nan]
    return race([partial(timer, call) for call in calls], bench.rounds, bench.seconds)


def time_python(bench: Bench) -> None:
    report, folder = bench.report, bench.ours.binary.parent / "python"
    report.section(
        "From Python",
        "`session.run(None, feed)` with NumPy arrays, which gives new arrays each time. The "
        "one-node models take 16 floats.",
    )
    if not (folder / "onnxlab").exists():
        report.say("", f"Left out, since there is no package in {folder}. `make python` builds it.")
        return
    sys.path.insert(0, str(folder))
    lab = importlib.import_module("onnxlab")

    def table(target: Target, unit: str, timer: Timer, cases: dict[str, Any]) -> None:
        for threads in bench.threads:
            report.table(f"{threads_label(threads)}, {unit}", "onnxlab", ORT, "Ratio")
            for name, (path, feed) in cases.items():
                ours, theirs = time_both(bench, lab, path, feed, threads, timer)
                ratio = report.note(target, threads, name, theirs / ours)
                report.row(name, figure(ours), figure(theirs), ratio)
            report.row("Geometric mean", "", "", report.mean(target, threads))

    with tempfile.TemporaryDirectory() as scratch:
        nodes = {"Relu": ["x"], "Add": ["a", "b"]}
        small = {op: one_node(op, names, Path(scratch)) for op, names in nodes.items()}
        table(Target("One node from Python", ORT, each=2), "\N{MICRO SIGN}s", in_groups, small)
    if graphs := {case.name: (case.path, case.inputs) for case in workloads.graphs(bench.wanted)}:
        table(Target("Graphs from Python", ORT), "ms", timed, graphs)
