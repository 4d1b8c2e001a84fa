"""Times every command on a small input, a large one and one ten times as large."""

import contextlib
import os
import shlex
import shutil
import signal
import subprocess
import sys
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from growth_cases import AXES, PEERS
from latency import Bench
from machine import built
from models import ROOT, STORE
from report import figure, times

MOST_SECONDS = 4  # Of the processor, for one job.
MOST_GROWTH = 20  # Linear work can take this much longer, once its data outgrows the caches.
# Starting Python and importing do not count. Under a limit, the process's own clock is coarse.
IN_PYTHON = """
import pickle, sys, time, numpy, {imports}
def one_thread(runtime):
    options = runtime.SessionOptions()
    options.intra_op_num_threads = 1
    return options
def zeros(session):
    shapes = {{v.name: [n if type(n) is int else 1 for n in v.shape] for v in session.get_inputs()}}
    return {{name: numpy.zeros(shape, "f") for name, shape in shapes.items()}}
start = time.thread_time()
{statements}
print(time.thread_time() - start, file=sys.stderr)
"""


@dataclass(frozen=True, order=True)
class Usage:
    seconds: float
    megabytes: float
    was_stopped: bool

    def __str__(self) -> str:
        return f"{'over ' * self.was_stopped}{figure(1e3 * self.seconds)}"


def folder_of(axis: str, size: int) -> Path:
    folder = STORE / "growth" / f"{axis}_{size}"
    done = folder / "made"
    changed = max(path.stat().st_mtime for path in Path(__file__).parent.glob("growth_*.py"))
    if not done.exists() or done.stat().st_mtime < changed:
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        with contextlib.chdir(folder):
            AXES[axis].make(size)
        done.touch()
    return folder


def command_of(job: str, binary: Path) -> list[str | Path]:
    kind, _, rest = job.partition(" ")
    if kind == "py":
        imports, _, statements = rest.partition(": ")
        return [sys.executable, "-c", IN_PYTHON.format(imports=imports, statements=statements)]
    if kind == "c":
        library = binary.with_name("release")
        flags = [f"-I{ROOT}/include", f"-L{library}", f"-Wl,-rpath,{library}", "-lonnxlab"]
        return [built("caller", *flags), *shlex.split(rest)]
    return [binary, *shlex.split(job)]


def measure(job: str, binary: Path, folder: Path) -> Usage:
    words = [built("usage"), str(MOST_SECONDS), *command_of(job, binary)]
    variables = os.environ | {"PYTHONPATH": str(binary.with_name("python"))}
    (folder / "out").mkdir(exist_ok=True)
    result = subprocess.run(words, cwd=folder, env=variables, capture_output=True, text=True)
    shutil.rmtree(folder / "out")
    status, seconds, peak = map(float, result.stdout.split())
    if -status in (signal.SIGKILL, signal.SIGXCPU):
        return Usage(seconds, peak / 1e6, True)
    differs = status == 1 and job.startswith(("diff", "compare", "classify"))
    # Thousands of layers are too many for float16, which its trial finds after all the work.
    drifts = status == 2 and "--float16" in job and "is off by" in result.stderr
    if status != 0 and not differs and not drifts:
        raise RuntimeError(f"`{job}` failed in {folder}:\n{result.stderr[-500:]}")
    if job.startswith("py"):
        seconds = float(result.stderr.split()[-1])
    return Usage(seconds, peak / 1e6, False)


def picked(wanted: list[str]) -> list[tuple[str, str]]:
    """Names pick axes, and jobs by any of their words."""
    axes, words = [axis for axis in AXES if axis in wanted], set(wanted) - set(AXES)
    cases = [(axis, job) for axis in axes or AXES for job in AXES[axis].jobs]
    cases = [(axis, job) for axis, job in cases if not words or words & set(job.split())]
    if not cases:
        sys.exit(f"No such job. Name commands, `c` or `python`, or inputs: {', '.join(AXES)}")
    return cases


def time_job(bench: Bench, axis: str, job: str) -> Usage:
    """Gives the usage at the largest size."""
    size, report = AXES[axis].large, bench.report
    small, large, huge = (
        measure(AXES[axis].jobs[job], bench.ours.binary, folder_of(axis, n))
        for n in (size // 100, size, size * 10)
    )
    # Memory that the system has to fetch first can take several times as long.
    if not huge.was_stopped and (huge.seconds > 13 * large.seconds or (axis, job) in PEERS):
        again = measure(AXES[axis].jobs[job], bench.ours.binary, folder_of(axis, size * 10))
        huge = min(huge, again)
    slower, fuller = huge.seconds / large.seconds, huge.megabytes / large.megabytes
    if huge.was_stopped or max(slower, fuller) > MOST_GROWTH:
        report.remarks.append(f"**Look at** `{job}` on {axis}.")
    memory = [figure(large.megabytes), figure(huge.megabytes), times(fuller, ".1f")]
    label = f"{axis}, {size:,} {AXES[axis].unit}"
    report.row(label, job, str(small), str(large), str(huge), times(slower, ".1f"), *memory)
    return huge


def time_growth(bench: Bench) -> None:
    report, found = bench.report, {}
    report.section("Growth", "Processor time on one thread, and peak memory.")
    sizes = ["Large", "Ten times", "Growth"]
    report.table("Large input", "Job", "Small, ms", *sizes, "Large, MB", *sizes[1:])
    for case in picked(bench.wanted):
        try:
            found[case] = time_job(bench, *case)
        except RuntimeError as failure:
            report.remarks.append(str(failure))
            report.all_match = False
    report.say_remarks()
    rivals = {case: peer for case, peer in PEERS.items() if case in found}
    if rivals:
        report.table("Ten times the large input", "Job", "ms", "Peer", "ms", "Ratio")
    for (axis, job), (name, statements) in rivals.items():
        ours, folder = found[axis, job], folder_of(axis, AXES[axis].large * 10)
        turn = partial(measure, f"py {statements}", bench.ours.binary, folder)
        theirs = first if (first := turn()).was_stopped else min(first, turn())
        ratio = "over " * theirs.was_stopped + times(theirs.seconds / ours.seconds, ".1f")
        report.row(axis, job, str(ours), name, str(theirs), ratio)
