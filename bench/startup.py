"""The parts that measure what it takes to start: time to the first result, and memory."""

import sys
import time
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from statistics import median

import numpy as np

import contenders
import workloads
from contenders import Job, Loaded, alternate, job_for, largest_error, load_ort, output_of, race
from edits import time_edits
from latency import OPENVINO, ORT, Bench
from models import large_graph
from peers import load_openvino
from report import Target, figure, threads_label

LARGE, HUGE = 20_000, 100_000
MEMORY_RUNS = 3  # ONNX Runtime plans its memory in the second.


def our_start(bench: Bench, job: Job) -> list[float]:
    found = bench.ours.bench(job, 0, 1)
    return [found["load_ms"] + found["first_ms"]]


def their_start(load: Callable[[Job], Loaded], job: Job) -> list[float]:
    return [load(job).start_ms]


def time_starts(bench: Bench) -> None:
    report, work = bench.report, "Load plus first result"
    report.section(
        work,
        "The file is in the system's cache. onnxlab is a fresh process each time, while the peers "
        "have loaded models before. OpenVINO is timed once, without a cache of compiled models.",
    )
    targets = [Target(work, ORT, 2), *[Target(work, OPENVINO)] * bool(find_spec("openvino"))]
    cases = list(workloads.graphs(bench.wanted))
    for threads in bench.threads:
        headings = [heading for target in targets for heading in (target.peer, "Ratio")]
        report.table(f"{threads_label(threads)}, ms", "onnxlab", *headings)
        for case in cases:
            with job_for(case.path, case.inputs, threads) as job:
                sides = [partial(our_start, bench, job), partial(their_start, load_ort, job)]
                ours, *theirs = alternate(sides, bench.rounds)
                theirs += their_start(load_openvino, job) if len(targets) > 1 else []
            cells = [figure(ours)]
            for target, ms in zip(targets, theirs, strict=True):
                cells += [figure(ms), report.note(target, threads, case.name, ms / ours)]
            report.row(case.name, *cells)
        means = [cell for target in targets for cell in ("", report.mean(target, threads))]
        report.row("Geometric mean", "", *means)


def time_large_graph(bench: Bench) -> None:
    report, nodes = bench.report, f"{LARGE:,} nodes"
    report.section(nodes, "Residual blocks of four nodes and two weights each.")
    report.table("ms", "onnxlab", ORT, "Ratio")
    inputs = {"x0": np.random.default_rng(0).standard_normal((1, 16), np.float32)}
    for threads in bench.threads:
        with job_for(large_graph(LARGE), inputs, threads) as job:
            peer = load_ort(job)
            error = largest_error(bench.ours.outputs(job), peer.outputs)
            report.all_match &= error <= contenders.LARGEST_ERROR
            starts = [*alternate([partial(our_start, bench, job)], bench.rounds), peer.start_ms]
            runs = race([bench.ours.turn(job), peer.turn], bench.rounds, bench.seconds)
        for work, goal, (ours, theirs) in [
            ("Load plus first result", 30, starts),
            ("Warm run", 10, runs),
        ]:
            ratio = theirs / ours if error <= contenders.LARGEST_ERROR else np.nan
            cell = report.note(Target(f"{work} at {nodes}", ORT, goal), threads, nodes, ratio)
            report.row(f"{work}, {threads_label(threads)}", figure(ours), figure(theirs), cell)


def measure_memory(bench: Bench) -> None:
    report, target = bench.report, Target("Peak memory", ORT, each=1)
    report.section(
        target.work,
        f"How far loading and {MEMORY_RUNS} runs raise the peak resident memory of a fresh "
        "process, in MB. Python and the loaded libraries do not count. Mapped pages of the model's "
        "file do.",
    )
    cases = list(workloads.graphs(bench.wanted))
    if not bench.wanted:
        cases += [*workloads.trained(), *workloads.int8(bench.ours, [])]
    report.table("Model", *(h for n in bench.threads for h in (threads_label(n), ORT, "Ratio")))
    for case in cases:
        cells = []
        for threads in bench.threads:
            with job_for(case.path, case.inputs, threads) as job:
                ours = bench.ours.bench(job, 0, MEMORY_RUNS - 1)["memory_bytes"]
                probe = [sys.executable, contenders.__file__, job.model, job.inputs, threads]
                theirs = int(output_of([*probe, MEMORY_RUNS]))
            ratio = report.note(target, threads, case.name, theirs / ours)
            cells += [figure(ours / 1e6), figure(theirs / 1e6), ratio]
        report.row(case.name, *cells)


def time_editing(bench: Bench) -> None:
    print("\n`onnxlab info`: reading and shape-inferring a graph (whole process, median)")
    for count in (LARGE, HUGE):
        path, times_ms = large_graph(count), []
        for _ in range(bench.rounds):
            start = time.perf_counter()
            bench.ours.call("info", path)
            times_ms.append(1e3 * (time.perf_counter() - start))
        print(f"{count:>9,} nodes{median(times_ms):>10.1f} ms")
    time_edits(bench.ours, LARGE)
