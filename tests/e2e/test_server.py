"""`onnxlab open` as a server: its guards, its life, and what its commands answer.

Every request here goes to a server that the test has started.
"""

import contextlib
import http.client
import io
import json
import os
import signal
import socket
import struct
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import parse_qs, urlsplit

import numpy as np
import onnx
import pytest
from onnx.helper import make_node

from harness import BINARY, EXAMPLE, make_model, refusal, run_ort


class Server:
    def __init__(self, process):
        self.process = process
        line = process.stdout.readline()
        assert line, process.stderr.read()
        self.url = urlsplit(line.strip())
        self.token = parse_qs(self.url.query)["token"][0]
        self.proof = {"Authorization": f"Bearer {self.token}"}

    def request(self, path, body=None, headers=None):
        connection = http.client.HTTPConnection(self.url.hostname, self.url.port, timeout=60)
        with contextlib.closing(connection):
            connection.request("GET" if body is None else "POST", path, body, headers or {})
            response = connection.getresponse()
            return response.status, response.headers, response.read()

    def ask(self, line, attachment=b""):
        status, _, data = self.request("/command", line.encode() + b"\n" + attachment, self.proof)
        version, size = struct.unpack_from("<II", data)
        assert (status, version) == (200, 1)
        envelope = json.loads(data[8 : 8 + size])
        arrays = {
            name: np.frombuffer(data, dtype, count, 8 + size + offset)
            for name, (dtype, offset, count) in envelope.get("arrays", {}).items()
        }
        return envelope.get("fields", {}) | arrays


@contextlib.contextmanager
def serving(*args, options=("--port", "0", "--no-browser"), env=None, killed=False):
    with subprocess.Popen(
        [BINARY, "open", *args, *options],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        encoding="utf-8",
        env=env,
    ) as process:
        try:
            yield Server(process)
            if not killed:
                process.send_signal(signal.SIGINT)
                assert process.wait(timeout=30) == 0, process.stderr.read()
        finally:
            process.kill()


def saved(folder, model):
    onnx.save(model, folder / "model.onnx")
    return folder / "model.onnx"


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.fixture(scope="module")
def server():
    with serving() as started:
        yield started


def test_page_comes_with_its_safety_headers(server):
    assert server.url.hostname == "127.0.0.1"
    for _ in range(2):
        status, headers, page = server.request(f"/?token={server.token}")
        assert status == 200 and b"<title>onnxlab</title>" in page
    policy = headers["Content-Security-Policy"]
    assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy
    assert "unsafe" not in policy
    assert headers["X-Content-Type-Options"] == "nosniff"
    assert headers["Referrer-Policy"] == "no-referrer"


def test_token_is_needed(server):
    nearly = server.token[:-1] + ("1" if server.token[-1] == "0" else "0")
    for path in ("/", "/index.html"):
        assert server.request(path)[0] == 403
    assert server.request("/command", b"model")[0] == 403
    for wrong in ("", nearly, server.token[:-1], server.token + "0"):
        assert server.request(f"/?token={wrong}")[0] == 403
        assert server.request("/command", b"model", {"Authorization": f"Bearer {wrong}"})[0] == 403


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "example.com"}, 403),
        ({"Host": "localhost.example.com"}, 403),
        ({"Host": "127.0.0.1:80@example.com"}, 403),
        ({"Origin": "http://example.com"}, 403),
        ({"Origin": "null"}, 403),
        ({"Host": "localhost:9000", "Origin": "http://localhost:9001"}, 403),
        ({"Host": "localhost:9000", "Origin": "http://localhost:9000"}, 200),  # As by a tunnel.
    ],
)
def test_host_and_origin_are_checked(server, headers, status):
    assert server.request("/command", b"model", server.proof | headers)[0] == status
    assert server.request(f"/?token={server.token}", headers=headers)[0] == status


def test_request_size_is_limited(server):
    status, _, text = server.request("/command", b"", server.proof | {"Content-Length": 2**28 + 1})
    assert status == 413 and b"256 MiB" in text
    assert (
        server.request("/command", b"", server.proof | {"Transfer-Encoding": "chunked"})[0] == 411
    )


def test_only_the_page_is_served(server):
    assert server.request("/model.onnx")[0] == 404
    assert server.request("/../CMakeLists.txt")[0] == 404


def test_a_taken_default_port_gives_way():
    with serving(options=["--no-browser"]) as first, serving(options=["--no-browser"]) as second:
        assert first.url.port != second.url.port
        assert first.token != second.token


def test_a_taken_port_that_was_asked_for_is_an_error():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert f"cannot listen on port {port}" in refusal("open", "--port", port, "--no-browser")


def test_a_bad_model_is_refused(tmp_path):
    (tmp_path / "bad.onnx").write_text("not a model")
    assert "bad.onnx" in refusal("open", tmp_path / "bad.onnx", "--no-browser")


def test_the_browser_gets_an_address_that_works_once(tmp_path):
    browser, seen = tmp_path / "my browser", tmp_path / "seen"
    browser.write_text(f'#!/bin/sh\necho "$1" > "{seen}.part" && mv "{seen}.part" "{seen}"\n')
    browser.chmod(0o755)
    with serving(options=["--port", "0"], env=os.environ | {"BROWSER": str(browser)}) as started:
        wait_until(seen.exists)
        query = urlsplit(seen.read_text().strip()).query
        assert started.token not in query
        status, headers, _ = started.request(f"/?{query}")
        assert (status, headers["Location"]) == (303, f"/?token={started.token}")
        assert started.request(f"/?{query}")[0] == 403


def test_over_ssh_it_says_how_to_reach_the_page():
    env = os.environ | {"SSH_CONNECTION": "set", "BROWSER": ""}
    with serving(options=["--port", "0"], env=env) as started:
        advice = started.process.stderr.readline() + started.process.stderr.readline()
        assert f"-L {started.url.port}:127.0.0.1:{started.url.port}" in advice


def test_inner_values_match_onnx_runtime(rng):
    images = rng.random((3, 1, 8, 8), np.float32)
    upload = io.BytesIO()
    np.savez(upload, other=np.zeros(2), image=images)
    model = onnx.load(EXAMPLE / "model.onnx")
    model.graph.output.append(onnx.ValueInfoProto(name="strokes"))
    want = run_ort(model, {"image": images})["strokes"]
    with serving(EXAMPLE / "model.onnx") as started:
        assert started.ask("status")["feeds"][0]["source"] == "sample"
        assert started.ask("input image upload a.npz", upload.getvalue())["inputsChanged"]
        assert started.ask("run")["hasResults"]
        statistics = started.ask("value strokes")["tensor"]["statistics"]
        window = started.ask("window strokes 1 2 3 4 2 5")["cells"]
    got = [statistics[name] for name in ("min", "max", "mean", "deviation")]
    np.testing.assert_allclose(got, [want.min(), want.max(), want.mean(), want.std()], atol=1e-5)
    np.testing.assert_allclose(window, want[2, 5, 1:4, 2:6].ravel(), atol=1e-5)
    assert sum(statistics["histogram"]) == want.size


def test_a_faulty_model_opens_and_says_why_it_cannot_run(tmp_path):
    nodes = [
        make_node("MatMul", ["x", "w"], ["y"], "misfit"),
        make_node("Mystery", ["y"], ["z"], "stranger"),
    ]
    model = make_model(nodes, {"x": ("float32", [2, 3])}, ["z"], {"w": np.ones((5, 4), "float32")})
    with serving(saved(tmp_path, model)) as started:
        assert len(started.ask("graph")["boxes"]) == 4 * 17
        problems = {p["node"]["name"]: p for p in started.ask("diagnose")["troubles"]}
        assert "3" in problems["misfit"]["text"] and "5" in problems["misfit"]["text"]
        assert problems["stranger"]["text"]
        assert problems["misfit"]["detail"] in started.ask("run")["error"]


def test_names_that_are_not_utf8_can_be_shown_and_named(tmp_path):
    model = make_model([make_node("Relu", ["x"], ["a b@@"])], {"x": ("float32", [2])}, ["a b@@"])
    (tmp_path / "model.onnx").write_bytes(model.SerializeToString().replace(b"@@", b'"\xff'))
    with serving(tmp_path / "model.onnx") as started:
        assert started.ask(r'value "a b\"\xff"')["name"] == 'a b"\ufffd'


def test_a_long_run_blocks_nothing_and_can_be_stopped(tmp_path):
    nodes = [make_node("MatMul", [f"v{i}", "w"], [f"v{i + 1}"]) for i in range(400)]
    nodes.insert(0, make_node("Expand", ["x", "size"], ["w"]))
    inputs = {"x": ("float32", [1]), "v0": ("float32", [32, 4096])}
    model = make_model(nodes, inputs, ["v400"], {"size": np.array([4096, 4096])})
    with serving(saved(tmp_path, model)) as started, ThreadPoolExecutor() as pool:
        run = pool.submit(started.ask, "run")
        wait_until(lambda: started.ask("status")["running"])
        assert started.request("/icon.svg")[0] == 200
        assert started.ask("node #1")["operator"] == "MatMul"
        assert "already" in started.ask("run")["error"]
        started.ask("stop")
        assert "stopped" in run.result()["error"]
