"""onnxlab and its peers, timed in the same way.

Sides take turns. In a turn a side warms up and times some runs, and the next turn waits until its
threads have stopped spinning. onnxlab is a fresh process in each turn; a peer stays loaded.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray

LARGEST_ERROR = 1e-4  # As a share of the output's largest value.
MOST_RUNS = 5000
Arrays = dict[str, NDArray[Any]]
Turn = Callable[[int, int], list[float]]  # From untimed and timed runs to milliseconds.


@dataclass(frozen=True)
class Job:
    model: Path
    inputs: Path  # An .npz file.
    threads: int

    def feeds(self) -> Arrays:
        return dict(np.load(self.inputs))


@contextmanager
def job_for(model: Path, inputs: Arrays, threads: int) -> Iterator[Job]:
    with tempfile.TemporaryDirectory() as folder:
        job = Job(model, Path(folder, "inputs.npz"), threads)
        np.savez(job.inputs, allow_pickle=False, **inputs)
        yield job


@dataclass(frozen=True)
class Loaded:
    """A side that has run its model once."""

    outputs: list[NDArray[Any]]
    start_ms: float  # Loading, compiling and that first run.
    turn: Turn


def timed(run: Callable[[], object], warmup: int, runs: int) -> list[float]:
    times_ms = []
    for _ in range(warmup + runs):
        start = time.perf_counter()
        run()
        times_ms.append(1e3 * (time.perf_counter() - start))
    return times_ms[warmup:]


def output_of(command: Sequence[object], **variables: str) -> str:
    words = [str(word) for word in command]
    # A process starts with its parent's record of peak memory, so the parent is a small shell.
    in_shell = ["sh", "-c", '"$@"; exit $?', "sh", *words]
    result = subprocess.run(in_shell, capture_output=True, text=True, env=os.environ | variables)
    if result.returncode:
        sys.exit(f"{' '.join(words)} failed:\n{result.stderr}")
    return result.stdout


@dataclass(frozen=True)
class Onnxlab:
    binary: Path
    isa: str | None

    def call(self, *args: object) -> str:
        library = str(Path(onnxruntime.__file__).parent)
        isa = {"ONNXLAB_ISA": self.isa} if self.isa else {}
        return output_of([self.binary, *args], ONNXLAB_ORT_LIBRARY=library, **isa)

    def call_on(self, job: Job, command: str, *args: object) -> str:
        inputs = ["--inputs", job.inputs] if np.load(job.inputs).files else []
        return self.call(command, job.model, *inputs, "--threads", job.threads, *args)

    def bench(self, job: Job, warmup: int, runs: int, *args: object) -> Any:
        counts = ["--warmup", warmup, "--runs", runs]
        return json.loads(self.call_on(job, "bench", *counts, "--json", *args))

    def turn(self, job: Job, *args: object) -> Turn:
        return lambda warmup, runs: list(self.bench(job, warmup, runs, *args)["times_ms"])

    def outputs(self, job: Job, *args: object) -> list[NDArray[Any]]:
        path = job.inputs.with_name("outputs.npz")
        self.call_on(job, "run", "-o", path, *args)
        return list(np.load(path).values())


def ort_session(job: Job, optimized: bool = True) -> Any:
    options = onnxruntime.SessionOptions()
    levels = onnxruntime.GraphOptimizationLevel
    options.graph_optimization_level = (
        levels.ORT_ENABLE_ALL if optimized else levels.ORT_DISABLE_ALL
    )
    options.intra_op_num_threads = job.threads
    options.inter_op_num_threads = 1
    options.log_severity_level = 3
    options.add_session_config_entry("session.intra_op.allow_spinning", "1")
    options.add_session_config_entry("session.set_denormal_as_zero", "1")
    return onnxruntime.InferenceSession(str(job.model), options, ["CPUExecutionProvider"])


def load_ort(job: Job) -> Loaded:
    feeds = job.feeds()
    start = time.perf_counter()
    session = ort_session(job)
    results = session.run(None, feeds)
    start_ms = 1e3 * (time.perf_counter() - start)
    if any(array.dtype.kind in "OU" for array in [*feeds.values(), *results]):
        return Loaded(results, start_ms, partial(timed, partial(session.run, None, feeds)))

    def turn(warmup: int, runs: int) -> list[float]:
        """With both ends bound to memory that stays, a run converts and allocates nothing."""
        binding = session.io_binding()
        for name, array in feeds.items():
            binding.bind_cpu_input(name, array)
        for output, array in zip(session.get_outputs(), results, strict=True):
            value = onnxruntime.OrtValue.ortvalue_from_numpy(array)
            binding.bind_ortvalue_output(output.name, value)
        return timed(partial(session.run_with_iobinding, binding), warmup, runs)

    return Loaded(results, start_ms, turn)


def wait_until_quiet() -> None:
    """Until no thread of this process spins, or for a second."""
    for _ in range(200):
        used = time.process_time()
        time.sleep(0.005)
        if time.process_time() - used < 0.0005:
            return


def alternate(sides: Sequence[Callable[[], list[float]]], rounds: int) -> list[float]:
    """The median of all that each side gives. Who goes first changes every round."""
    found: list[list[float]] = [[] for _ in sides]
    for number in range(rounds):
        for place in range(len(sides)):
            side = (number + place) % len(sides)
            wait_until_quiet()
            found[side] += sides[side]()
    return [median(values) for values in found]


def race(sides: Sequence[Turn], rounds: int, seconds: float) -> list[float]:
    """Each side's median run in milliseconds. The last side's speed sets the number of runs."""
    runs = max(2, min(MOST_RUNS, round(1e3 * seconds / min(sides[-1](0, 2)))))
    return alternate([partial(turn, max(1, runs // 4), runs) for turn in sides], rounds)


def largest_error(got: Sequence[NDArray[Any]], want: Sequence[NDArray[Any]]) -> float:
    errors = [0.0]
    for found, expected in zip(got, want, strict=True):
        if found.shape != expected.shape:
            return np.inf
        wide = expected.astype(np.float64)
        scale = np.abs(wide).max(initial=0) or 1
        errors.append(np.abs(found - wide).max(initial=0) / scale)
    return float(np.max(errors))  # Keeps a NaN, as max() would not.


if __name__ == "__main__":  # MODEL INPUTS THREADS RUNS: prints how far ORT raises the peak memory.
    from resource import RUSAGE_SELF, getrusage

    before = getrusage(RUSAGE_SELF).ru_maxrss
    measured = Job(Path(sys.argv[1]), Path(sys.argv[2]), int(sys.argv[3]))
    timed(partial(ort_session(measured).run, None, measured.feeds()), 0, int(sys.argv[4]))
    print((getrusage(RUSAGE_SELF).ru_maxrss - before) * (1 if sys.platform == "darwin" else 1024))
