"""The size and speed of each model's reduced runtime, beside the full library's."""

import sys
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

from latency import Bench
from models import ROOT, STORE, choose, inputs_of
from report import figure

RUNS = 20


def measure_runtimes(bench: Bench) -> None:
    sys.path.append(str(ROOT / "tests/reduced"))
    runtimes = import_module("runtimes")
    full, report = runtimes.full_runtime(Path(bench.ours.binary).resolve()), bench.report
    isa = (bench.ours.isa or "avx2") if runtimes.IS_X86 else None
    spec = find_spec("onnxruntime")
    assert spec and spec.origin
    theirs = next(Path(spec.origin).parent.glob("capi/libonnxruntime.*[0-9b]")).stat().st_size
    report.section(
        "Reduced runtimes",
        f"Stripped sizes, and the best run on one thread with {isa or 'the best set'}. The full "
        f"library has {full.stripped_size() / 1e3:,.0f} KB; ONNX Runtime's {theirs / 1e3:,.0f}.",
    )
    report.table("Model", "KB", "ms", "Full library, ms")
    STORE.mkdir(parents=True, exist_ok=True)
    for model in choose(bench.wanted):
        bench.ours.call("ops", model.path, "-o", STORE / "operators.config")
        sides = [runtimes.build(STORE / "operators.config", isa), full]
        job = model.path, inputs_of(model), isa
        report.all_match &= sides[0].call(*job).stdout == full.call(*job).stdout
        rounds = [[side.milliseconds(*job, RUNS) for side in sides] for _ in range(bench.rounds)]
        times = [figure(min(column)) for column in zip(*rounds, strict=True)]
        report.row(model.name, f"{sides[0].stripped_size() / 1e3:,.0f}", *times)
