"""The commands behind the page's tensor viewer."""

import json

import numpy as np
import pytest
from onnx import helper

from graph_text import parsed
from test_server import saved, serving

SCORES = "g (float[2,3] x) => (float[2,3] y) { y = Neg(x) }"
NAMES = ["cat", "dog's", 'the "owl"']


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with serving(saved(tmp_path_factory.mktemp("viewing"), parsed(SCORES))) as running:
        running.ask('input x typed "3 2 1 -4 6 -5"')
        running.ask("run")
        yield running


def top(server, words):
    return [
        (row["place"], row["number"], row["label"]) for row in server.ask(f"top {words}")["largest"]
    ]


@pytest.mark.parametrize(
    "contents",
    [
        "\n".join(NAMES).encode(),
        ("\r\n".join(NAMES) + "\r\n\r\n").encode("utf-8-sig"),
        "\n".join(NAMES).encode("utf-16"),
        ", ".join(NAMES).encode(),
        json.dumps(NAMES).encode(),
        json.dumps({i: [f"n{i}", name] for i, name in reversed(list(enumerate(NAMES)))}).encode(),
        (repr(dict(enumerate(NAMES)))[:-1] + ",\n}").encode(),
    ],
)
def test_labels_as_people_save_them(server, contents):
    assert "error" not in server.ask("labels", contents)
    assert [label for _, _, label in top(server, "x 3 0")] == NAMES


@pytest.mark.parametrize(
    "contents", [b"", b"one", b"\0\1\2", b'{"cat": 0}', b"{'", b"{99999999: 'x'}"]
)
def test_unfit_labels_are_refused(server, contents):
    assert "labels" in server.ask("labels", contents)["error"]


def test_the_largest_of_a_row_a_slice_or_all(server):
    server.ask("labels --off")
    assert top(server, "y 2") == [("[1,2]", 5, ""), ("[1,0]", 4, "")]
    assert top(server, "y 1 0") == [("[2]", -1, "")]
    assert top(server, '="y[:, 1]" 5') == [("[0]", -2, ""), ("[1]", -6, "")]
    assert "ROW" in server.ask("top y 1 2")["error"]


def test_previews_use_the_labels_in_the_model(tmp_path):
    model = parsed("""g (float[1,5] x) => (float[1,5] y) {
        root = Sqrt(x)
        size = Shape(x)
        y = Neg(x)
    }""")
    helper.set_model_props(model, {"names": repr(dict(enumerate("abcde")))})
    with serving(saved(tmp_path, model)) as server:
        assert server.ask("previews y")["previews"] == []
        server.ask('input x typed "1 -2.5 3 -1 4"')
        server.ask("run")
        previews = server.ask("previews x root size y")["previews"]
        assert [(one["text"], one["alarming"]) for one in previews] == [
            ("-2.5 to 4", False),
            ("2 NaN", True),
            ("1, 5", False),
            ("2.5 b", False),
        ]


def test_maps_follow_the_chosen_table(tmp_path):
    x = np.arange(48, dtype="f").reshape(2, 4, 2, 3)
    np.save(tmp_path / "x.npy", x)
    model = parsed("g (float[2,4,2,3] x) => (float[2,4,2,3] y) { y = Neg(x) }")
    with serving(saved(tmp_path, model)) as server:
        server.ask("run")
        np.testing.assert_array_equal(server.ask("maps x 9 9 8 1 2")["cells"], x[1, 2:].ravel())
        np.testing.assert_array_equal(server.ask("maps y 1 1 4")["cells"], -x[0].max((1, 2)))
