"""The parts that time warm runs."""

from collections.abc import Iterable
from dataclasses import dataclass
from importlib.util import find_spec
from math import nan

import workloads
from contenders import Job, Loaded, Onnxlab, job_for, largest_error, load_ort, ort_session, race
from machine import peak_gflops
from peers import load_litert, load_openvino
from report import Report, Target, figure, threads_label
from workloads import Case

ORT, OPENVINO, LITERT = "ONNX Runtime", "OpenVINO", "LiteRT"


@dataclass(frozen=True)
class Bench:
    ours: Onnxlab
    report: Report
    wanted: list[str]
    threads: list[int]
    rounds: int
    seconds: float


def load_peer(bench: Bench, peer: str, case: Case, job: Job) -> Loaded | None:
    if case.original and peer == LITERT:
        return load_litert(job, case.original)
    if case.original:  # Through its C interface, so that no Python is timed.
        loaded = load_ort(job)
        return Loaded(loaded.outputs, loaded.start_ms, bench.ours.turn(job, "--backend", "ort"))
    if peer == ORT:
        return load_ort(job)
    try:
        return load_openvino(job)
    except RuntimeError:  # It cannot read some models, or fix their shapes.
        return None


def is_acceptable(bench: Bench, case: Case, job: Job, error: float, ort: Loaded) -> bool:
    """Some models amplify rounding so much that ONNX Runtime does not agree with itself."""
    if error <= case.tolerance:
        return True
    spread = largest_error(ort_session(job, False).run(None, job.feeds()), ort.outputs)
    bench.report.remarks.append(
        f"{case.name} is off by {error:.1e}, which is over the limit of {case.tolerance:.0e}. ONNX "
        f"Runtime's own results change by {spread:.1e} when its optimizer is off."
    )
    return error <= 2 * spread


def time_case(
    bench: Bench, case: Case, threads: int, peers: list[str]
) -> tuple[list[float], float]:
    """Milliseconds, ours first, and our error against ONNX Runtime. NaN is a side that gives no
    result, or another one."""
    with job_for(case.path, case.inputs, threads) as job:
        got = bench.ours.outputs(job)
        loaded = {peer: side for peer in peers if (side := load_peer(bench, peer, case, job))}
        errors = {peer: largest_error(got, side.outputs) for peer, side in loaded.items()}
        if not is_acceptable(bench, case, job, errors[ORT], loaded[ORT]):
            bench.report.all_match = False
            return [nan] * (1 + len(peers)), errors[ORT]
        # The others may round more coarsely: LiteRT quantizes the inputs of int8 weights.
        racing = [peer for peer in loaded if errors[peer] <= workloads.LARGEST_INT8_ERROR]
        turns = [bench.ours.turn(job), *(loaded[peer].turn for peer in racing)]
        ours, *theirs = race(turns, bench.rounds, bench.seconds)
    by_peer = dict(zip(racing, theirs, strict=True))
    return [ours, *(by_peer.get(peer, nan) for peer in peers)], errors[ORT]


def time_cases(
    bench: Bench, cases: Iterable[Case], targets: list[Target], unit: str = "ms", peak: bool = False
) -> None:
    """The first target's peer is ONNX Runtime, which also checks the results."""
    report, cases = bench.report, list(cases)
    targets = [target for target in targets if target.peer != OPENVINO or find_spec("openvino")]
    scale = 1 if unit == "ms" else 1000
    gflop = {case.name: workloads.gflop_of(bench.ours, case) for case in cases if peak}
    for threads in bench.threads if cases else []:
        headings = [heading for target in targets for heading in (target.peer, "Ratio")]
        headings += ["Error", *["GFLOP", "Share of peak"] * peak]
        report.table(f"{threads_label(threads)}, {unit}", "onnxlab", *headings)
        for case in cases:
            (ours, *theirs), error = time_case(bench, case, threads, [t.peer for t in targets])
            cells = [figure(scale * ours)]
            for target, ms in zip(targets, theirs, strict=True):
                counts = target is targets[0] or ms > 0
                ratio = report.note(target, threads, case.name, ms / ours) if counts else "-"
                cells += [figure(scale * ms), ratio]
            cells.append(f"{error:.0e}" if error else "0")
            if peak:
                share = 1e3 * gflop[case.name] / ours / (threads * peak_gflops())
                cells += [figure(gflop[case.name]), f"{share:.0%}"]
            report.row(case.name, *cells)
        means = [cell for target in targets for cell in ("", report.mean(target, threads))]
        report.row("Geometric mean", "", *means, *[""] * (1 + 2 * peak))
        report.say_remarks()


def time_models(bench: Bench) -> None:
    bench.report.section(
        "Models",
        f"float32. One core peaks at {peak_gflops():.0f} GFLOP/s in a loop of multiply-adds. GFLOP "
        "counts direct convolutions, so Winograd's method can pass 100%.",
    )
    work = "Your models" if bench.wanted else "The shared graphs at batch 1"
    targets = [Target(work, ORT, 1.5, 1), Target(work, OPENVINO, 1.25, 1)]
    time_cases(bench, workloads.graphs(bench.wanted), targets, peak=True)


def time_shapes(bench: Bench) -> None:
    work = "Batch 8, and odd sizes and lengths"
    bench.report.section(work, "The same graphs, with their input sizes set free where need be.")
    time_cases(bench, workloads.other_shapes(bench.wanted), [Target(work, ORT, 1.3, 1)])


def time_trained(bench: Bench) -> None:
    work = "Trained models"
    bench.report.section(work, "Those of `make test-models`, in float32.")
    time_cases(bench, workloads.trained(), [Target(work, ORT, 1.3, 1), Target(work, OPENVINO)])


def time_tiny(bench: Bench) -> None:
    for integers, kind in enumerate(["float32", "int8"]):
        work, cases = f"MLPerf Tiny, {kind}", list(workloads.tiny(bench.ours, bool(integers)))
        text = "ONNX Runtime is called from C. LiteRT's times are less the cost of Python's call."
        bench.report.section(work, text if cases else "Skipped: ../shared/models is not present.")
        time_cases(bench, cases, [Target(work, ORT, 2), Target(work, LITERT, 1.25)], "µs")


def time_int8(bench: Bench) -> None:
    bench.report.section("int8", "Both sides run the same file, made by each side's quantizer.")
    time_cases(bench, workloads.int8(bench.ours, bench.wanted), [Target("int8", ORT, each=1)])
