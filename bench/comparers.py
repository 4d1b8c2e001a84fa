"""`onnxlab compare` beside Polygraphy, on every value of a model: whole processes, in turns."""

import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import geometric_mean

import numpy as np
import onnxruntime
import polygraphy
from numpy.typing import NDArray

from contenders import Arrays
from models import Model

Command = list[str | Path]
Times = NDArray[np.float64]


def clocks() -> Times:
    """The time on the wall, and that which the processes so far have had on a processor."""
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return np.array([time.perf_counter(), used.ru_utime + used.ru_stime])


def seconds_of(command: Command, statuses: tuple[int, ...] = (0,)) -> Times:
    env = {**os.environ, "ONNXLAB_ORT_LIBRARY": str(Path(onnxruntime.__file__).parent)}
    start = clocks()
    result = subprocess.run(command, env=env, capture_output=True, text=True, check=False)
    if result.returncode not in statuses:
        raise RuntimeError(f"{command} failed:\n{result.stdout[-2000:]}{result.stderr[-2000:]}")
    return clocks() - start


def race(binary: Path, model: Model, inputs: Arrays, folder: Path, rounds: int) -> Times:
    given, saved, values = (folder / name for name in ("in.npz", "in.json", "values.json"))
    np.savez(given, allow_pickle=False, **inputs)
    run: Command = [binary, "run", model.path, "--inputs", given]
    seconds_of([*run, "--all-values", "--save-inputs", saved, "-o", values])
    ours: Command = [binary, "compare", model.path, "--inputs", given, "--backends", "native,ort"]
    theirs: Command = [sys.executable, Path(sys.executable).with_name("polygraphy"), "run"]
    theirs += [model.path, "--onnxrt", "--onnx-outputs", "mark", "all", "--load-inputs", saved]
    turns = [
        # Polygraphy's default tolerance calls rounding a difference, so it may give 1.
        (
            seconds_of(ours),
            seconds_of([*theirs, "--load-outputs", values], (0, 1)),
            seconds_of(theirs),
        )
        for _ in range(rounds)
    ]
    return np.asarray(np.median(turns, axis=0))


def time_comparers(binary: Path, models: dict[Model, Arrays], rounds: int) -> None:
    print(f"onnxlab compare --backends native,ort beside Polygraphy {polygraphy.__version__}")
    print("Both compare every value of onnxlab's engine with ONNX Runtime's. onnxlab also finds")
    print("the own errors. Polygraphy is handed the engine's values, which is not timed.")
    print("'Only a run' is Polygraphy running ONNX Runtime and comparing nothing.")
    row = ("{:<20}" + 2 * "{:>12}{:>12}{:>10}{:>12}").format
    print(f"\n{f'median of {rounds}':<20}{'seconds':>24}{'processor seconds':>46}")
    print(row("model", *2 * ["onnxlab", "Polygraphy", "speed-up", "only a run"]))
    ratios = []
    for model, inputs in models.items():
        with tempfile.TemporaryDirectory() as folder:
            times = race(binary, model, inputs, Path(folder), rounds)
        ratios.append(times[1] / times[0])
        cells = [
            cell
            for ours, theirs, bare in times.T
            for cell in (f"{ours:.2f}", f"{theirs:.2f}", f"{theirs / ours:.1f}x", f"{bare:.2f}")
        ]
        print(row(model.name, *cells), flush=True)
    wall, processor = (f"{geometric_mean(each):.1f}x" for each in zip(*ratios, strict=True))
    print(row("geometric mean", "", "", wall, "", "", "", processor, ""))
