"""`onnxlab compare` beside Polygraphy, on every value of a model: whole processes, in turns."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import geometric_mean, median

import numpy as np
import onnxruntime
import polygraphy

from contenders import Arrays
from models import Model

Command = list[str | Path]


def seconds_of(command: Command, statuses: tuple[int, ...] = (0,)) -> float:
    env = {**os.environ, "ONNXLAB_ORT_LIBRARY": str(Path(onnxruntime.__file__).parent)}
    start = time.perf_counter()
    result = subprocess.run(command, env=env, capture_output=True, text=True, check=False)
    if result.returncode not in statuses:
        raise RuntimeError(f"{command} failed:\n{result.stdout[-2000:]}{result.stderr[-2000:]}")
    return time.perf_counter() - start


def race(binary: Path, model: Model, inputs: Arrays, folder: Path, rounds: int) -> list[float]:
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
    return [median(times) for times in zip(*turns, strict=True)]


def time_comparers(binary: Path, models: dict[Model, Arrays], rounds: int) -> None:
    print(f"onnxlab compare --backends native,ort beside Polygraphy {polygraphy.__version__}")
    print("Both compare every value of onnxlab's engine with ONNX Runtime's. onnxlab also finds")
    print("the own errors. Polygraphy is handed the engine's values, which is not timed.")
    print("The last column is Polygraphy running ONNX Runtime and comparing nothing.")
    row = "{:<22}{:>10}{:>12}{:>10}{:>12}".format
    print(f"\n{'':<22}{f'seconds, median of {rounds}':>22}")
    print(row("model", "onnxlab", "Polygraphy", "speed-up", "only a run"))
    ratios = []
    for model, inputs in models.items():
        with tempfile.TemporaryDirectory() as folder:
            ours, theirs, bare = race(binary, model, inputs, Path(folder), rounds)
        ratios.append(theirs / ours)
        cells = f"{ours:.2f}", f"{theirs:.2f}", f"{ratios[-1]:.1f}x", f"{bare:.2f}"
        print(row(model.name, *cells), flush=True)
    print(f"{'geometric mean':<44}{geometric_mean(ratios):>9.1f}x")
