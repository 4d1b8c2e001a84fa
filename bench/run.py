"""Times onnxlab beside ONNX Runtime, OpenVINO and LiteRT, after checking that they agree."""

import argparse
import os
import platform
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # Before it is imported.

import latency
import startup
from calls import time_python
from chart import draw
from comparers import time_comparers
from compiled import time_bundles
from contenders import Onnxlab
from debugger import time_changes, time_scale
from decoding import time_decoding
from devices import time_devices
from growth import time_growth
from latency import Bench
from machine import processor
from models import ROOT, STORE, choose, inputs_of
from report import Report
from runtime_sizes import measure_runtimes
from simplifiers import compare_simplifiers
from sweep import time_operators

PEERS = {"ONNX Runtime": "onnxruntime", "OpenVINO": "openvino", "LiteRT": "ai_edge_litert"}


def sweep(bench: Bench) -> None:
    for threads in bench.threads:
        time_operators(bench.ours, bench.wanted, threads, bench.rounds)


def beside_tools(compare: Callable[..., bool | None], bench: Bench) -> None:
    models = {model: inputs_of(model) for model in choose(bench.wanted)}
    bench.report.all_match &= compare(bench.ours.binary, models, bench.rounds) is not False


def time_debugger(bench: Bench) -> None:
    time_changes(bench.ours, choose(bench.wanted or ["resnet50"]), bench.threads[-1])
    time_scale(bench.ours)


def time_in_browser(bench: Bench) -> None:
    import browser  # Only this part has Playwright installed for it.

    browser.time_in_browser(bench)


def run_script(name: str, words: Callable[[Bench], list[object]], bench: Bench) -> None:
    command = [sys.executable, Path(__file__).with_name(name), *words(bench)]
    bench.report.all_match &= not subprocess.run([str(word) for word in command]).returncode


def profiled(bench: Bench) -> list[object]:
    return [*(model.path for model in choose(bench.wanted)), "--binary", bench.ours.binary]


Part = tuple[Callable[[Bench], None], str]
USUAL: dict[str, Part] = {
    "models": (latency.time_models, "the shared graphs, or the named graphs and files"),
    "shapes": (latency.time_shapes, "the same at batch 8, and at odd sizes and lengths"),
    "trained": (latency.time_trained, "the models of `make test-models`; downloads 250 MB"),
    "tiny": (latency.time_tiny, "MLPerf Tiny"),
    "int8": (latency.time_int8, "quantized graphs"),
    "decoding": (time_decoding, "tokens per second; names pick rows; downloads 270 MB"),
    "start": (startup.time_starts, "load plus first result"),
    "large": (startup.time_large_graph, "a graph of 20,000 nodes"),
    "python": (time_python, "InferenceSession.run from Python, on one node and on the graphs"),
    "memory": (startup.measure_memory, "peak memory"),
    "devices": (time_devices, "throughput on two devices beside one"),
}
ON_REQUEST: dict[str, Part] = {
    "operators": (sweep, "each operator alone, or the named ones"),
    "edits": (startup.time_editing, "opening and editing large graphs"),
    "growth": (time_growth, "every command at three sizes; names pick inputs and jobs"),
    "optimize": (partial(beside_tools, compare_simplifiers), "installs onnxslim and onnxsim"),
    "bundles": (time_bundles, "`compile` beside the engine; installs emx-onnx-cgen"),
    "runtimes": (measure_runtimes, "the size and speed of each model's reduced runtime"),
    "compare": (partial(beside_tools, time_comparers), "beside Polygraphy"),
    "debug": (time_debugger, "rerunning after a change, and large graphs in the debugger"),
    "profile": (partial(run_script, "profiling.py", profiled), "what profiling adds to a run"),
    "quantize": (
        partial(run_script, "quantizers.py", lambda b: [b.ours.binary, *b.wanted]),
        "beside ONNX Runtime's quantizer; downloads 300 MB",
    ),
    "page": (
        partial(run_script, "page.py", lambda b: [*b.wanted, "--binary", b.ours.binary]),
        "the workbench beside Netron, in Chromium",
    ),
    "browser": (time_in_browser, "the WebAssembly engine beside onnxruntime-web, in Chromium"),
}
PARTS = USUAL | ON_REQUEST


def part_list(text: str) -> list[str]:
    for name in text.split(","):
        if name not in PARTS:
            raise argparse.ArgumentTypeError(f"'{name}' is none of {', '.join(PARTS)}")
    return text.split(",")


def parse_arguments() -> argparse.Namespace:
    lines = []
    for title, parts in [("parts that run by default:", USUAL), ("other parts:", ON_REQUEST)]:
        lines += [title, *(f"  {name:<12}{text}" for name, (_, text) in parts.items()), ""]
    parser = argparse.ArgumentParser(
        description=__doc__,
        epilog="\n".join([*lines, 'Example: make bench ARGS="resnet18 my.onnx --threads 1 4"']),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("names", nargs="*", help="shared graphs by name, or .onnx files (default: all graphs)")
    add("--only", type=part_list, metavar="PART,...", help="with names, the default is models")
    add("--threads", type=int, nargs="+", default=[1, 2], help="thread counts (default: 1 2)")
    add("--isa", help="onnxlab's instruction set; the peers always pick their own")
    add("--rounds", type=int, default=3, help="turns for each side (default: 3)")
    add("--seconds", type=float, default=0.1, help="time for each turn's runs (default: 0.1)")
    add("--output", type=Path, default=STORE, help="the folder for results.md and results.svg")
    add("--binary", type=Path, default=os.environ.get("ONNXLAB_BINARY", ROOT / "build/onnxlab"))
    return parser.parse_args()


def introduce(bench: Bench) -> None:
    ours, isa, _, cores = (line.split()[-1] for line in bench.ours.call("--version").splitlines())
    peers = [
        f"{name} {version(package) if find_spec(package) else 'not installed'}"
        for name, package in PEERS.items()
    ]
    bench.report.say(
        f"{processor()}, {cores} cores, {platform.system()} {platform.machine()}.",
        f"onnxlab {ours} ({isa}), {', '.join(peers)}.",
        f"Medians over {bench.rounds} alternating rounds. Above 1, a ratio is in onnxlab's favour.",
        "An error is the largest difference from ONNX Runtime, as a share of the largest output.",
    )


def main() -> None:
    args, report = parse_arguments(), Report()
    ours = Onnxlab(args.binary.resolve(), args.isa)
    bench = Bench(ours, report, args.names, args.threads, args.rounds, args.seconds)
    introduce(bench)
    for name in args.only or (["models"] if args.names else USUAL):
        start = time.perf_counter()
        PARTS[name][0](bench)
        print(f"({name} took {time.perf_counter() - start:.0f} s)", file=sys.stderr)
    if report.found:
        report.sum_up(args.threads)
        args.output.mkdir(parents=True, exist_ok=True)
        (args.output / "results.md").write_text("\n".join([*report.lines, ""]), "utf-8")
        (args.output / "results.svg").write_text(draw(report, args.threads), "utf-8")
        print(f"\nSaved as results.md and results.svg in {args.output}", file=sys.stderr)
    sys.exit(0 if report.all_match else 1)


if __name__ == "__main__":
    main()
