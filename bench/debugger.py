"""Times the debugger: a new result after a change to the last layer, and large or long runs."""

import json
import tempfile
from pathlib import Path
from statistics import median

import onnx

from contenders import Onnxlab
from models import Model, large_graph

REPEATS = 15
LOOP = """<ir_version: 10, opset_import: ["": 17]>
count (int64 n, float x) => (float y) {
    y = Loop(n, "", x) <body = body (int64 i, bool go, float sum) => (bool go, float next) {
        number = Cast<to = 1>(i)
        share = Tanh(number)
        next = Add(sum, share)
    }>
}"""


def time_commands(ours: Onnxlab, model: Path, commands: list[str], *options: object) -> list[float]:
    given = [word for command in commands for word in ("-ex", command)]
    report = json.loads(ours.call("debug", model, *given, *options, "--json"))
    return [step["ms"] for step in report["steps"]]


def last_weight(model: Model) -> str:
    """Of the last layer that has a weight with two axes or more."""
    graph = onnx.load(model.path, load_external_data=False).graph
    weights = {weight.name for weight in graph.initializer if len(weight.dims) > 1}
    names: list[str] = [name for node in graph.node for name in node.input if name in weights]
    return names[-1]


def time_changes(ours: Onnxlab, models: list[Model], threads: int) -> None:
    print(f"\nThe last layer gets new weights; {threads} thread(s), median of {REPEATS}, in ms")
    row = "{:<22}{:>12}{:>14}{:>12}{:>14}".format
    print(row("model", "full run", "node by node", "new result", "of a full run"))
    for model in models:
        options = ("--threads", threads)
        full = json.loads(ours.call("bench", model.path, *options, "--json"))["median_ms"]
        change = [f'weight "{last_weight(model)}" he', "run"]
        first, *rest = time_commands(ours, model.path, ["run", *change * REPEATS], *options)
        again = median(rest[1::2])
        print(row(model.name, f"{full:.2f}", f"{first:.1f}", f"{again:.3f}", f"{again / full:.1%}"))


def time_scale(ours: Onnxlab) -> None:
    def report(title: str, model: Path, commands: list[str], *options: object) -> None:
        print(f"\n{title}")
        for command, ms in zip(
            commands, time_commands(ours, model, commands, *options), strict=True
        ):
            print(f"{command:<36}{ms:>10.1f} ms")

    report("100,000 nodes", large_graph(100_000), ["break nan", "run", "back", "back 50000"])
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "loop.onnx")
        onnx.save(onnx.parser.parse_model(LOOP), path)
        commands = ["break if $iteration == 999990", "run", "back", "back", "iteration 500000"]
        report("A million iterations of 3 nodes", path, commands, "-i", "n=1000000", "-i", "x=0")
