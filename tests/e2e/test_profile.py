"""`onnxlab profile`. Times vary, so these check what is charged to whom, and exact counts."""

import csv
import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from onnx import TensorProto, helper
from onnx.helper import make_node, make_tensor_value_info

from debugging import signed_layers
from harness import EXAMPLE, make_model, onnxlab, onnxlab_json, refusal, saved
from test_server import serving, wait_until

on_both = pytest.mark.parametrize("backend", ["native", "ort"])


def ones(*shape):
    return np.ones(shape, np.float32)


def profile(model, folder, backend, *options):
    report = onnxlab_json(
        "profile", saved(model, folder), "--backend", backend, "--runs", 3, *options
    )
    for rows in report["nodes"], report["operators"]:
        assert sum(row["flops"] for row in rows) == report["flops"]
    assert sum(step["share"] for step in report["steps"]) == pytest.approx(1, abs=1e-3)
    return report, {row["name"]: row for row in report["nodes"]}


def residual_block():
    nodes = [
        make_node("Conv", ["x", "w1"], ["a"], "first", pads=[1] * 4),
        make_node("BatchNormalization", ["a", *"ssss"], ["b"], "norm"),
        make_node("Relu", ["b"], ["c"], "relu"),
        make_node("Conv", ["c", "w2"], ["d"], "second"),
        make_node("Add", ["d", "c"], ["e"], "skip"),
        make_node("Relu", ["e"], ["f"]),
        make_node("GlobalAveragePool", ["f"], ["y"], "mean"),
    ]
    weights = {"w1": ones(32, 16, 3, 3), "w2": ones(32, 32, 1, 1), "s": ones(32)}
    return make_model(nodes, {"x": (np.float32, ["n", 16, 20, 20])}, ["y"], weights)


@on_both
def test_fused_work_is_mapped_back_to_its_nodes(tmp_path, backend):
    report, rows = profile(residual_block(), tmp_path, backend, "--shape", "x=2x16x20x20")
    size = 2 * 32 * 20 * 20
    assert report["flops"] == size * (2 * 16 * 9 + 2 + 1 + 2 * 32 + 1 + 1 + 1)
    assert rows["norm"]["fused_into"]["name"] == rows["relu"]["fused_into"]["name"] == "first"
    assert rows["f"]["fused_into"] and rows["f"]["time_ms"] == 0
    first = rows["first"]
    assert {"norm", "relu"} <= {node["name"] for node in first["fused"]}
    assert first["gflops_per_second"] == pytest.approx(
        first["flops"] / first["time_ms"] / 1e6, 1e-3
    )
    assert [value["shape"] for value in first["inputs"]] == [[2, 16, 20, 20], [32, 16, 3, 3]]
    assert (first["output_bytes"], first["weight_bytes"]) == (4 * size, 4 * 32 * 16 * 9)
    convolutions = next(row for row in report["operators"] if row["op_type"] == "Conv")
    assert convolutions["nodes"] == 2


@on_both
def test_a_quantized_product_is_charged_for_its_step(tmp_path, backend):
    _, rows = profile(signed_layers(), tmp_path, backend)
    assert rows["product"]["fused_into"] is None
    assert rows["product"]["flops"] >= 16
    assert rows["v"]["flops"] == 0


@on_both
def test_without_optimizing_each_node_has_its_own_time(tmp_path, backend):
    _, rows = profile(residual_block(), tmp_path, backend, "--no-optimize")
    assert [name for name, row in rows.items() if row["fused_into"] or not row["kernel"]] == []
    assert rows["first"]["flops"] == 2 * 32 * 20 * 20 * 16 * 9


@on_both
def test_the_peak_names_the_values_that_cause_it(tmp_path, backend):
    nodes = [
        make_node("MatMul", ["x", "up"], ["wide"], "widen"),
        make_node("Softmax", ["wide"], ["soft"], "soften"),
        make_node("MatMul", ["soft", "down"], ["y"], "narrow"),
    ]
    weights = {"up": ones(4, 1000), "down": ones(1000, 4)}
    report, _ = profile(make_model(nodes, {"x": ones(100, 4)}, ["y"], weights), tmp_path, backend)
    memory = report["memory"]
    held = {value["name"]: value["bytes"] for value in memory["peak_values"]}
    assert held == {"wide": 400_000, "soft": 400_000, "x": 1600}
    assert (memory["peak_bytes"], memory["peak_node"]["name"]) == (801_600, "soften")
    assert memory["weight_bytes"] == 32_000


def growing_loop(count):
    """Each iteration adds a row, and multiplies all rows by a matrix inside a branch."""

    def graph(name, nodes, inputs, outputs):
        ports = [[make_tensor_value_info(*port) for port in side] for side in (inputs, outputs)]
        return helper.make_graph(nodes, name, *ports)

    rows = TensorProto.FLOAT, [None, 8]
    branches = {
        f"{side}_branch": graph(side, [node], [], [(side, *rows)])
        for side, node in [
            ("then", make_node("MatMul", ["more", "w"], ["then"], "product")),
            ("else", make_node("Neg", ["more"], ["else"], "never")),
        ]
    }
    nodes = [
        make_node("Concat", ["rows", "x"], ["more"], "grow", axis=0),
        make_node("If", ["go"], ["next"], "choose", **branches),
        make_node("Identity", ["go"], ["again"]),
    ]
    flag = TensorProto.BOOL, []
    inputs = [("i", TensorProto.INT64, []), ("go", *flag), ("rows", *rows)]
    body = graph("body", nodes, inputs, [("again", *flag), ("next", *rows)])
    loop = make_node("Loop", ["count", "yes", "x"], ["y"], "loop", body=body)
    weights = {"count": np.int64(count), "yes": np.array(True), "w": ones(8, 8) / 8}
    return make_model([loop], {"x": ones(1, 8)}, ["y"], weights)


@on_both
def test_subgraphs_count_within_their_nodes(tmp_path, backend):
    report, rows = profile(growing_loop(5), tmp_path, backend, "--trace", tmp_path / "trace.json")
    assert [rows[name]["calls"] for name in ("loop", "product", "never")] == [1, 5, 0]
    assert [node["name"] for node in rows["product"]["within"]] == ["choose", "loop"]
    assert rows["loop"]["total_ms"] == pytest.approx(report["steps_ms"], 1e-3)
    assert rows["product"]["flops"] == 2 * 8 * 8 * (2 + 3 + 4 + 5 + 6)

    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    loop = max((event for event in events if event["name"] == "loop"), key=lambda e: e["dur"])
    inside = [event for event in events if event["name"] == "product"]
    assert len(inside) >= 5
    end = loop["ts"] + loop["dur"] + 1
    assert all(loop["ts"] <= event["ts"] <= event["ts"] + event["dur"] <= end for event in inside)


@on_both
def test_a_function_adds_up_over_its_calls(tmp_path, backend):
    calls = [
        make_node("Square", ["x"], ["a"], "one", domain="own"),
        make_node("Square", ["z"], ["b"], "two", domain="own"),
    ]
    model = make_model(calls, {"x": ones(40, 40), "z": ones(50, 50)}, ["a", "b"])
    body = [make_node("MatMul", ["m", "m"], ["n"], "product")]
    model.functions.append(
        helper.make_function("own", "Square", ["m"], ["n"], body, list(model.opset_import))
    )
    model.opset_import.append(helper.make_opsetid("own", 1))
    _, rows = profile(model, tmp_path, backend)
    assert (rows["product"]["calls"], rows["product"]["flops"]) == (2, 2 * (40**3 + 50**3))
    both = rows["one"]["total_ms"] + rows["two"]["total_ms"]
    assert both == pytest.approx(rows["product"]["time_ms"], 1e-3)


@on_both
def test_names_stay_text(tmp_path, backend):
    names = ["=1+1", 'a"b\\,\n\x1b[2J', "twin", "twin"]
    values = ["x", 'v"1', "v2", "v3", "y"]
    nodes = [make_node("Softmax", [values[k]], [values[k + 1]], names[k]) for k in range(4)]
    path = saved(make_model(nodes, {"x": ones(9, 99)}, ["y"]), tmp_path)
    files = "--csv", tmp_path / "nodes.csv", "--trace", tmp_path / "trace.json"
    assert "\x1b" not in onnxlab("profile", path, "--backend", backend, "--runs", 2, *files).stdout
    with (tmp_path / "nodes.csv").open(newline="") as file:
        rows = list(csv.DictReader(file))
    assert sorted(row["name"] for row in rows) == sorted(["'=1+1", *names[1:]])
    assert {(row["inputs"], row["calls"]) for row in rows} <= {("9x99", "1"), ("9x99", "1.0")}
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    assert [event["name"] for event in events if event["ph"] == "X"] == names


def test_each_view_and_a_model_with_no_steps(tmp_path):
    nothing = saved(make_model([], {"x": ones(2)}, ["x"]), tmp_path)
    for view, heading in ("node", "Shapes"), ("operator", "Fused"), ("step", "Kernel"):
        for path in nothing, EXAMPLE / "model.onnx":
            options = "--by", view, "--runs", 2, "--csv", tmp_path / "out.csv"
            assert heading in onnxlab("profile", path, *options).stdout
            assert "gflops_per_second" in (tmp_path / "out.csv").read_text()
    assert "node, operator or step" in refusal("profile", nothing, "--by", "size")


def test_small_steps_are_timed_in_few_runs_and_still_add_up():
    report = onnxlab_json("profile", EXAMPLE / "model.onnx", "--runs", 2000)
    assert report["runs"] == 2000 > report["timed_runs"] > 0
    assert report["steps_ms"] > 0


@on_both
def test_the_workbench_gets_rows_and_can_cancel(tmp_path, backend):
    with serving(saved(residual_block(), tmp_path)) as server, ThreadPoolExecutor() as pool:
        server.ask(f"backend {backend}")
        waiting = pool.submit(server.ask, "profile 1000000")
        wait_until(lambda: server.ask("profile-progress")["profiling"])
        assert "running" in server.ask("delete relu")["error"]
        server.ask("stop")
        assert waiting.result()["error"] == "profiling was stopped"
        reply = server.ask("profile 2 files")
        assert reply["profile"]["backend"] == backend
        first = next(row for row in reply["profile"]["nodes"] if row["name"] == "first")
        assert server.ask(f"node #{first['id']}")["name"] == "first"
        assert json.loads(reply["trace"].tobytes())["traceEvents"]
        assert reply["csv"].tobytes().startswith(b'"name"')


@pytest.mark.parametrize(
    ("op", "attrs", "shapes", "flops"),
    [
        ("Einsum", {"equation": "ij,jk->ik"}, [(3, 4), (4, 5)], 2 * 3 * 4 * 5),
        ("Einsum", {"equation": "...ij,...jk"}, [(6, 2, 3, 4), (6, 2, 4, 5)], 2 * 12 * 3 * 4 * 5),
        # Two products for each head: the scores, and the values weighted by them.
        ("Attention", {}, [(1, 2, 3, 8), (1, 2, 5, 8), (1, 2, 5, 8)], 2 * 2 * (2 * 3 * 5 * 8)),
    ],
)
def test_products_in_other_forms_count_as_products(op, attrs, shapes, flops, tmp_path):
    inputs = {f"x{k}": ones(*shape) for k, shape in enumerate(shapes)}
    model = make_model([make_node(op, list(inputs), ["y"], **attrs)], inputs, ["y"], opset=23)
    assert profile(model, tmp_path, "native")[0]["flops"] == flops
