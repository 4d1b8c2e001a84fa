"""`onnxlab optimize` beside onnxslim and onnxsim: each one's default command, as a process."""

import subprocess
import tempfile
import time
from pathlib import Path
from statistics import median
from typing import Any

import onnx
import onnxruntime
from numpy.typing import NDArray

from contenders import LARGEST_ERROR, Arrays, largest_error
from models import Model, install_apart

PEERS = {"onnxslim": "0.1.99", "onnxsim": "0.8.1"}


def install_peers() -> Path:
    """Into an environment of their own, with the ONNX Runtime that both use for folding."""
    versions = {**PEERS, "onnx": onnx.__version__, "onnxruntime": onnxruntime.__version__}
    return install_apart("simplifiers", versions)


def count_nodes(graph: onnx.GraphProto) -> int:
    inner = (a.g for node in graph.node for a in node.attribute if a.HasField("g"))
    return len(graph.node) + sum(map(count_nodes, inner))


def outputs_of(path: Path, inputs: Arrays) -> list[NDArray[Any]]:
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    return list(session.run(None, inputs))


def seconds_of(command: list[str | Path]) -> float:
    start = time.perf_counter()
    subprocess.run(command, check=True, capture_output=True)
    return time.perf_counter() - start


def compare_simplifiers(binary: Path, models: dict[Model, Arrays], rounds: int) -> bool:
    """False if any result of ours differs from its original in ONNX Runtime."""
    peers = install_peers()
    commands: list[list[str | Path]] = [[binary, "optimize"]]
    commands += [[peers / name] for name in PEERS]
    print("onnxlab optimize beside " + " and ".join(f"{n} {v}" for n, v in PEERS.items()))
    print("By default onnxlab runs both models to compare them if it has changed anything.")
    print("The other two do not. Lead is the faster one's time over onnxlab's.")
    print(f"\n{'':<20}{'nodes':>18}{f'seconds, median of {rounds}':>44}")
    row = "{:<20}{:>8}{:>9}{:>9}{:>9}{:>11}{:>9}{:>9}{:>8}{:>8}".format
    print(row("model", "before", *2 * ["onnxlab", *PEERS], "lead", "error"))
    all_match = True
    for model, inputs in models.items():
        with tempfile.TemporaryDirectory() as folder:
            results = [Path(folder, f"{k}.onnx") for k in range(len(commands))]
            times: list[list[float]] = [[] for _ in commands]
            for _ in range(rounds):
                for command, result, taken in zip(commands, results, times, strict=True):
                    result.unlink(missing_ok=True)
                    flag = ["-o"] if command[0] == binary else []
                    taken.append(seconds_of([*command, model.path, *flag, result]))
            graphs = [onnx.load(p, load_external_data=False).graph for p in [model.path, *results]]
            error = largest_error(outputs_of(results[0], inputs), outputs_of(model.path, inputs))
        all_match &= error <= LARGEST_ERROR
        ours, *theirs = medians = [median(taken) for taken in times]
        cells = [*map(count_nodes, graphs), *(f"{seconds:.3f}" for seconds in medians)]
        print(row(model.name, *cells, f"{min(theirs) / ours:.1f}x", f"{error:.0e}"), flush=True)
    return all_match
