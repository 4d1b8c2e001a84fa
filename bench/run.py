"""Times onnxlab beside ONNX Runtime, in alternating turns, after checking that they agree."""

import argparse
import os
import platform
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import geometric_mean, median

import numpy as np
import onnx
import onnxruntime

from comparers import time_comparers
from contenders import LARGEST_ERROR, Arrays, Job, Onnxlab, OnnxRuntime, largest_error, race
from debugger import time_changes, time_scale
from edits import time_edits
from models import ROOT, Model, choose, large_graph
from simplifiers import compare_simplifiers
from sweep import time_operators

LARGE_GRAPHS = (20_000, 100_000)
SWEEP_ROUNDS = 3  # There are hundreds of cases.
PARTS = ("models", "graphs", "operators")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, epilog='Example: make bench ARGS="resnet18 my.onnx --threads 1 4"'
    )
    add = parser.add_argument
    add("models", nargs="*", help="shared graphs by name, or .onnx files (default: all graphs)")
    add("--threads", type=int, nargs="+", default=[1, 2], help="thread counts (default: 1 2)")
    add("--isa", help="onnxlab's instruction set; ONNX Runtime always picks its own")
    add("--rounds", type=int, default=5, help="turns for each side (default: 5)")
    add("--seconds", type=float, default=0.3, help="time for each turn's runs (default: 0.3)")
    add(
        "--only",
        choices=[*PARTS, "optimize", "compare", "debug"],
        help="one part; with operators, the names are operators'; "
        "the last ones run only when asked for; optimize installs onnxslim and onnxsim",
    )
    add("--binary", type=Path, default=os.environ.get("ONNXLAB_BINARY", ROOT / "build/onnxlab"))
    return parser.parse_args()


def processor() -> str:
    if sys.platform == "darwin":
        query = ["sysctl", "-n", "machdep.cpu.brand_string"]
        return subprocess.check_output(query, text=True).strip()
    found = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return found[1] if found else platform.machine()


def inputs_of(model: Model) -> Arrays:
    rng = np.random.default_rng(0)
    graph = onnx.load(model.path, load_external_data=False).graph
    stored = {weight.name for weight in graph.initializer}
    beside = {path.stem: path for path in model.path.parent.glob("*.npy")}
    inputs = {}
    for value in graph.input:
        if value.name in beside:
            inputs[value.name] = np.load(beside[value.name])
        elif value.name not in stored:
            tensor = value.type.tensor_type
            dtype = onnx.helper.tensor_dtype_to_np_dtype(tensor.elem_type)
            shape = [max(1, dim.dim_value) for dim in tensor.shape.dim]
            print(f"{model.name}: there is no {value.name}.npy, so it is made up as {shape}")
            inputs[value.name] = (
                rng.random(shape) if dtype.kind == "f" else np.ones(shape)
            ).astype(dtype)
    return inputs


def time_models(ours: Onnxlab, models: list[Model], args: argparse.Namespace) -> bool:
    """False if any model's results differ."""
    inputs = {model: inputs_of(model) for model in models}
    all_match = True
    for threads in args.threads:
        print(f"\n{f'{threads} thread(s)':<22}{'median run, ms':>20}{'load + first run, ms':>32}")
        row = "{:<22}{:>10}{:>10}{:>10}{:>12}{:>10}{:>10}".format
        print(row("model", "onnxlab", "ORT", "speed-up", "onnxlab", "ORT", "error"))
        ratios = []
        for model in models:
            with tempfile.TemporaryDirectory() as folder:
                job = Job(model.path, Path(folder, "inputs.npz"), threads)
                np.savez(job.inputs, allow_pickle=False, **inputs[model])
                error = largest_error(ours.outputs(job), OnnxRuntime().outputs(job))
                if not error <= LARGEST_ERROR:
                    print(f"{model.name:<22}NOT TIMED: its results differ by {error:.1e}")
                    all_match = False
                    continue
                sides = race(ours, job, args.rounds, args.seconds)
            run = [median(ms for turn in turns for ms in turn.times_ms) for turns in sides]
            start = [median(turn.start_ms for turn in turns) for turns in sides]
            ratios.append(run[1] / run[0])
            cells = [
                *(f"{ms:.3f}" for ms in run),
                f"{ratios[-1]:.2f}x",
                *(f"{ms:.1f}" for ms in start),
            ]
            print(row(model.name, *cells, f"{error:.0e}"), flush=True)
        if len(ratios) == len(models):
            print(f"{'geometric mean':<42}{geometric_mean(ratios):>9.2f}x")
    return all_match


def time_info(ours: Onnxlab, rounds: int) -> None:
    print("\n`onnxlab info`: reading and shape-inferring a graph (whole process, median)")
    for count in LARGE_GRAPHS:
        path, times_ms = large_graph(count), []
        for _ in range(rounds):
            start = time.perf_counter()
            ours.call("info", path)
            times_ms.append(1e3 * (time.perf_counter() - start))
        print(f"{count:>9,} nodes{median(times_ms):>10.1f} ms")


def main() -> None:
    args = parse_arguments()
    ours = Onnxlab(args.binary.resolve(), args.isa)
    parts = [args.only] if args.only else PARTS[:1] if args.models else PARTS
    version, isa, _, cores = (line.split()[-1] for line in ours.call("--version").splitlines())
    print(f"{processor()}, {cores} cores, {platform.system()} {platform.machine()}")
    if args.only == "compare":
        time_comparers(ours.binary, {m: inputs_of(m) for m in choose(args.models)}, args.rounds)
        return
    if args.only == "debug":
        time_changes(ours, choose(args.models or ["resnet50"]), args.threads[-1])
        time_scale(ours)
        return
    if args.only == "optimize":
        models = {model: inputs_of(model) for model in choose(args.models)}
        sys.exit(0 if compare_simplifiers(ours.binary, models, args.rounds) else 1)
    print(f"onnxlab {version} ({isa}), ONNX Runtime {onnxruntime.__version__} (ORT)")
    print(f"{args.rounds} alternating rounds; speed-up is ORT's time over onnxlab's")
    print("ORT is called from Python, which adds a few microseconds to each of its runs")
    all_match = "models" not in parts or time_models(ours, choose(args.models), args)
    if "graphs" in parts:
        time_info(ours, args.rounds)
        time_edits(ours, LARGE_GRAPHS[0])
    for threads in args.threads if "operators" in parts else []:
        time_operators(ours, args.models, threads, min(args.rounds, SWEEP_ROUNDS))
    sys.exit(0 if all_match else 1)


if __name__ == "__main__":
    main()
