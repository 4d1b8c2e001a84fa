"""What the server and the core do for the toolkit page."""

import json
import random

import numpy as np
import onnx
import pytest

from graph_text import parsed
from harness import BINARY, run_ort
from test_server import saved, serving

MODEL = parsed("g (float[N, 3] x) => (float[N, 3] y, int64[N, 1] top) { y = Exp(x)\n"
               "top = ArgMax<axis = 1>(x) }")  # fmt: skip
X = np.float32([[0, 1, 2], [3, 2, 1]])
WANT = {"y": np.exp(X), "top": np.int64([[2], [0]])}


@pytest.fixture(scope="module")
def server():
    with serving() as started:
        yield started


def attachment(model=None, **fields):
    data = model.SerializeToString() if model else b""
    if model:
        fields.setdefault("modelSize", len(data))
    for key, arrays in list(fields.items()):
        if isinstance(arrays, dict):
            fields[key] = []
            for name, array in arrays.items():
                place = {"offset": len(data), "size": array.nbytes}
                fields[key].append(
                    {"name": name, "type": array.dtype.name, "shape": array.shape, **place}
                )
                data += array.tobytes()
    return json.dumps(fields).encode() + b"\n" + data


def order(server, kind, model=None, **fields):
    return server.ask(f"toolkit {kind}", attachment(model, **fields))


def arrays_of(reply):
    return {
        one["name"]: np.frombuffer(
            reply["data"][one["offset"] :][: one["size"]], one["type"]
        ).reshape(one["shape"])
        for one in reply["values"]
    }


def test_inputs_are_made_and_run_as_onnx_runtime_runs_them(server):
    prepared = order(server, "prepare", MODEL, shapes=["x=4x3"])
    assert prepared["sizes"] == [["N", 4]] and prepared["hasOpenSizes"]
    assert "model" not in prepared
    inputs = arrays_of(prepared)
    got = arrays_of(order(server, "run", MODEL, inputs=inputs))
    for name, want in run_ort(MODEL, inputs).items():
        np.testing.assert_allclose(got[name], want, rtol=1e-6)
    assert len(order(server, "run", MODEL, inputs=inputs, warmup=2, runs=4)["times"]) == 7


def test_containers_travel_too(server):
    model = parsed("g (seq(float[2]) s) => (seq(float[2]) t) { t = Identity(s) }")
    prepared = order(server, "prepare", model)
    data = model.SerializeToString()
    fields = {"modelSize": len(data), "inputs": [prepared["values"][0] | {"offset": len(data)}]}
    reply = server.ask("toolkit run", attachment(**fields) + data + prepared["data"].tobytes())
    assert arrays_of(reply)["t[0]"].shape == (2,)


def test_open_model_comes_with_its_edits_and_stays_as_it_is(tmp_path):
    with serving(saved(tmp_path, MODEL)) as server:
        server.ask("rename y result")
        server.ask("input x typed '1, 2, 3'")
        before = server.ask("desk")
        reply = order(server, "prepare")
        assert onnx.load_from_string(reply["model"].tobytes()).graph.output[0].name == "result"
        assert arrays_of(reply)["x"].tolist() == [[1, 2, 3]]
        assert "error" not in order(server, "run", MODEL, inputs={"x": X})
        assert server.ask("desk") == before


@pytest.mark.parametrize(
    ("change", "options", "verdicts"),
    [
        ({}, {}, "agrees,agrees"),
        ({"y": np.nextafter(WANT["y"], np.float32(99))}, {}, "agrees,agrees"),
        ({"y": WANT["y"] * np.float32(1.001)}, {}, "differs,agrees"),
        ({"y": WANT["y"] * np.float32(1.001)}, {"rtol": 0.01}, "agrees,agrees"),
        ({"y": WANT["y"] * np.float32("nan")}, {"atol": 1e9}, "differs,agrees"),
        ({"top": np.int64([[2], [1]])}, {}, "agrees,differs"),
        ({"y": WANT["y"].reshape(3, 2)}, {}, "other shape,agrees"),
        ({"top": np.int32([[2], [0]])}, {}, "agrees,other type"),
        ({"top": None, "more": X}, {}, "agrees,missing,unexpected"),
    ],
)
def test_verdicts(server, change, options, verdicts):
    got = {name: array for name, array in (WANT | change).items() if array is not None}
    rows = order(server, "judge", MODEL, inputs={"x": X}, got=got, want=WANT, **options)["outputs"]
    assert ",".join(row["verdict"] for row in rows) == verdicts


def test_largest_errors_come_in_order(server):
    want = {"y": np.zeros((2, 3), np.float32)}
    got = {"y": np.float32([[3, -6, 1], [5, 2, -4]])}
    (row,) = order(server, "judge", MODEL, inputs={"x": X}, got=got, want=want)["outputs"]
    assert (row["largestError"], row["meanError"], row["differing"]) == (6, 3.5, 6)
    assert [one["at"] for one in row["worst"]] == ["[0,1]", "[1,0]", "[1,2]", "[0,0]", "[1,1]"]


def test_damaged_orders_are_refused(server):
    whole = attachment(MODEL, inputs={"x": X}, got=WANT, want=WANT)
    line, data = whole.split(b"\n", 1)
    rng = random.Random(1)
    odd = [None, -1, 0, 2**62, 1.5, "", "string", "int4", [], [-1], [2**40] * 3, [1] * 99, {}]
    refused = 0
    for _ in range(200):
        fields = json.loads(line)
        place = rng.choice([fields, *fields["inputs"], *fields["got"], *fields["want"]])
        place[rng.choice(list(place))] = rng.choice(odd)
        kind = rng.choice(["run", "judge"])
        refused += "error" in server.ask(
            f"toolkit {kind}", json.dumps(fields).encode() + b"\n" + data
        )
    assert refused > 50
    assert "order" in server.ask("toolkit run")["error"]
    assert "outputs" in server.ask("toolkit judge", whole)


def test_orders_reach_only_the_opened_folders(server, tmp_path):
    assert "error" in order(server, "prepare", path=str(saved(tmp_path, MODEL)))
    path = server.ask("upload model 7 m.onnx 0", MODEL.SerializeToString())["path"]
    assert "values" in order(server, "prepare", path=path)
    server.ask("discard-upload 7")
    assert "error" in order(server, "prepare", path=path)


def test_page_needs_the_token_and_leaves_the_workbench_strict(server):
    for path in ("/toolkit", "/toolkit.html"):
        assert server.request(path)[0] == 403
        status, headers, _ = server.request(f"{path}?token={server.token}")
        assert (status, headers["Cross-Origin-Embedder-Policy"]) == (200, "require-corp")
    policy = server.request(f"/?token={server.token}")[1]["Content-Security-Policy"]
    assert "script-src 'self';" in policy and "connect-src 'self';" in policy


def test_only_the_runtimes_are_served_from_beside_the_program(server):
    name = "runtimes/ort.wasm.min.js"
    assert server.request(f"/{name}")[2] == (BINARY.parent / name).read_bytes()
    for path in (f"runtimes/../{name}", f"runtimes/%2e%2e/{name}", f"onnxlab/../../{name}"):
        assert server.request(f"/{path}")[0] == 404
        assert server.request(f"/has/{path}")[2] == b"false"
