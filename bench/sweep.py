"""Times each operator alone beside ONNX Runtime, at a small and a large size."""

import tempfile
from pathlib import Path
from statistics import geometric_mean

import onnx
from onnxruntime.capi import onnxruntime_pybind11_state as ort_state

from contenders import Onnxlab, job_for, load_ort, race
from operator_models import Case, cases

SIZES = {"small": 16, "large": 1024}
ORT_REFUSALS = (ort_state.Fail, ort_state.InvalidGraph, ort_state.NotImplemented)


def time_case(ours: Onnxlab, case: Case, threads: int, rounds: int) -> list[float]:
    """Our median and ONNX Runtime's, in milliseconds."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.onnx")
        onnx.save(case.model, path)
        with job_for(path, case.feeds, threads) as job:
            return race([ours.turn(job), load_ort(job).turn], rounds, seconds=0.01)


def time_operators(ours: Onnxlab, wanted: list[str], threads: int, rounds: int) -> None:
    """`wanted` names operators; none means all."""
    by_size = {size: cases(n) for size, n in SIZES.items()}
    ratios: dict[str, dict[str, float]] = {size: {} for size in SIZES}
    row = "{:<34}{:>9}{:>9}{:>10}{:>12}{:>10}{:>10}".format
    print(f"\n{f'{threads} thread(s)':<34}{'small, microseconds':>28}{'large, microseconds':>32}")
    print(row("operator", *(["onnxlab", "ORT", "speed-up"] * 2)))
    for name in by_size["small"]:
        if wanted and name.split()[0] not in wanted:
            continue
        cells = []
        try:
            for size, made in by_size.items():
                our_ms, their_ms = time_case(ours, made[name], threads, rounds)
                ratios[size][name] = their_ms / our_ms
                cells += [
                    f"{1e3 * our_ms:.1f}",
                    f"{1e3 * their_ms:.1f}",
                    f"{their_ms / our_ms:.2f}x",
                ]
            print(row(name, *cells), flush=True)
        except ORT_REFUSALS as refusal:
            print(f"{name:<34}ONNX Runtime refuses it: {str(refusal)[-90:]}")
    for size, found in ratios.items():
        slowest = ", ".join(
            f"{n} {found[n]:.2f}x" for n in sorted(found, key=found.__getitem__)[:5]
        )
        if found:
            mean = geometric_mean(found.values())
            print(f"{size}: geometric mean {mean:.2f}x of {len(found)}; lowest: {slowest}")
