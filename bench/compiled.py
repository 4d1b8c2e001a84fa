"""Bundles beside the engine and beside emx-onnx-cgen's C, on one thread."""

import ctypes
import json
import re
import subprocess
import sys
import tempfile
import time
from functools import partial
from math import nan
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray

import workloads
from contenders import LARGEST_ERROR, Job, Loaded, job_for, largest_error, output_of, race, timed
from latency import Bench
from models import install_apart
from report import Target, figure

PEER = "emx-onnx-cgen"
VERSIONS = {PEER: "1.4.0"}
PEER_FLAGS = ["-O3", "-march=native"]


def aligned(size: int) -> NDArray[np.uint8]:
    block = np.zeros(size + 64, np.uint8)
    return block[-block.ctypes.data % 64 :][:size]


def addresses(arrays: list[NDArray[Any]]) -> list[ctypes.c_void_p]:
    return [array.ctypes.data_as(ctypes.c_void_p) for array in arrays]


def load_bundle(bench: Bench, job: Job, folder: Path) -> Loaded:
    start = time.perf_counter()
    args = ["-o", folder, "--name", "net", "--json"]
    report = json.loads(bench.ours.call_on(job, "compile", *args))
    output_of(["make", "-C", folder, "CFLAGS=-fPIC"])
    start_ms = 1e3 * (time.perf_counter() - start)
    output_of(["cc", "-shared", *(folder / "build").rglob("*.o"), "-o", folder / "net.so"])
    ports, at, views = [*report["inputs"], *report["outputs"]], 0, []
    ends = aligned(sum(port["bytes"] + 64 for port in ports))
    for port in ports:
        views.append(np.ndarray(port["shape"], port["type"], ends, at))
        at += -(-max(port["bytes"], 1) // 64) * 64
    for port, view in zip(report["inputs"], views, strict=False):
        view[...] = job.feeds()[port["name"]]
    memory = addresses([ends, aligned(report["workspace_bytes"])])
    run = partial(ctypes.CDLL(str(folder / "net.so")).net, None, *memory)
    run()
    return Loaded(views[len(report["inputs"]) :], start_ms, partial(timed, run))


def load_peer(job: Job, like: list[NDArray[Any]], folder: Path) -> Loaded | None:
    """None if it cannot compile the model."""
    tools, feeds = install_apart("emx", VERSIONS), job.feeds()
    model = onnx.load(job.model)
    inputs = [value for value in model.graph.input if value.name in feeds]
    arrays = [*(feeds[value.name] for value in inputs), *map(np.zeros_like, like)]
    for value, array in zip([*inputs, *model.graph.output], arrays, strict=True):
        for dim, size in zip(value.type.tensor_type.shape.dim, array.shape, strict=False):
            dim.dim_value = size
    onnx.save(model, folder / "peer.onnx")
    start = time.perf_counter()
    commands: list[list[str | Path]] = [
        [tools / PEER, "compile", "peer.onnx", "peer.c", "--model-name", "peer"],
        ["cc", *PEER_FLAGS, "-fPIC", "-shared", "peer.c", "-lm", "-o", "peer.so"],
    ]
    for command in commands:
        result = subprocess.run(command, cwd=folder, capture_output=True, text=True)
        if result.returncode:
            said = re.sub(r"\s+", " ", result.stdout + result.stderr)[-200:]
            print(f"{PEER} fails on {job.model}: {said}", file=sys.stderr)
            return None
    start_ms = 1e3 * (time.perf_counter() - start)
    library = ctypes.CDLL(str(folder / "peer.so"))
    for weights in folder.glob("*.bin"):
        library.peer_load(bytes(weights))
    run = partial(library.peer, *addresses(arrays))
    run()
    return Loaded(arrays[len(inputs) :], start_ms, partial(timed, run))


def time_bundles(bench: Bench) -> None:
    report, work = bench.report, "Bundles"
    report.section(
        work,
        f"One thread. {PEER} {VERSIONS[PEER]} is built with {' '.join(PEER_FLAGS)}, and run once. "
        "Build is from the model's file to a library, in seconds.",
    )
    engine, peer = Target(work, "the engine", 1), Target(work, PEER, each=10)
    report.table("ms", "Bundle", "Engine", "Ratio", PEER, "Ratio", "Build", "Its build")
    for case in workloads.graphs(bench.wanted):
        with job_for(case.path, case.inputs, 1) as job, tempfile.TemporaryDirectory() as name:
            ours = load_bundle(bench, job, Path(name, "bundle"))
            report.all_match &= largest_error(ours.outputs, bench.ours.outputs(job)) == 0
            ms, engine_ms = race([ours.turn, bench.ours.turn(job)], bench.rounds, bench.seconds)
            cells = [
                figure(ms),
                figure(engine_ms),
                report.note(engine, 1, case.name, engine_ms / ms),
            ]
            theirs = load_peer(job, ours.outputs, Path(name))
            if theirs and largest_error(theirs.outputs, ours.outputs) <= LARGEST_ERROR:
                their_ms = theirs.turn(0, 1)[0]
                cells += [figure(their_ms), report.note(peer, 1, case.name, their_ms / ms)]
            else:
                cells += ["Differs" if theirs else "Fails", "-"]
        builds = [ours.start_ms, theirs.start_ms if theirs else nan]
        report.row(case.name, *cells, *(figure(each / 1e3) for each in builds))
