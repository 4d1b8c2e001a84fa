"""`onnxlab classify`, against Pillow and NumPy."""

import json
import re
import subprocess

import numpy as np
import pytest
from onnx import helper
from PIL import Image

from caffe2_nets import Model, op
from harness import (
    BINARY,
    EXAMPLE,
    make_model,
    onnxlab,
    onnxlab_json,
    refusal,
    run_ort,
    saved,
    shared,
)

rng = np.random.default_rng(5)
WEIGHTS = rng.standard_normal((6, 3 * 4 * 4)).astype(np.float32)
PIXELS = rng.integers(0, 256, (7, 4, 4, 3), np.uint8)
PLANES = PIXELS.transpose(0, 3, 1, 2) / 255
SCORES = PLANES.reshape(7, -1) @ WEIGHTS.T
BEST = SCORES.argmax(1)
NAMES = ["cat", "tench, Tinca tinca", "héron", 'a "dog"', "ant", "bee"]


def linear(folder, batch="N", *more_nodes):
    nodes = [
        helper.make_node("Flatten", ["x"], ["flat"]),
        helper.make_node("Gemm", ["flat", "w"], ["y"], transB=1),
        *more_nodes,
    ]
    inputs = {"x": (np.float32, [batch, 3, 4, 4])}
    return saved(make_model(nodes, inputs, nodes[-1].output, {"w": WEIGHTS}), folder)


@pytest.fixture
def model(tmp_path):
    return linear(tmp_path)


@pytest.fixture
def photos(tmp_path):
    (tmp_path / "my photos").mkdir()
    for i, pixels in enumerate(PIXELS):
        Image.fromarray(pixels).save(tmp_path / f"my photos/p {i}.{'ppm' if i == 3 else 'png'}")
    return tmp_path / "my photos"


def assert_ranked(images, scores, offset=0, tolerance=1e-4):
    assert len(images) == len(scores)
    for image, row in zip(images, scores, strict=True):
        order = np.argsort(-row, kind="stable")[: len(image["top"])]
        assert [one["class"] for one in image["top"]] == list(order - offset)
        got = [one["score"] for one in image["top"]]
        np.testing.assert_allclose(got, row[order], atol=tolerance)


@pytest.mark.parametrize("backend", ["native", "ort"])
@pytest.mark.parametrize(
    ("fixed", "asked", "runs"), [("N", 1, 7), ("N", 3, 3), ("N", 99, 1), (1, 4, 7), (4, 1, 2)]
)
def test_batches(backend, fixed, asked, runs, photos, tmp_path):
    words = ["--batch", asked, "--backend", backend, "--threads", 3]
    result = onnxlab_json("classify", linear(tmp_path, fixed), photos, *words)
    assert_ranked(result["images"], SCORES)
    assert result["runs"] == runs and len(result["images"][0]["top"]) == 5


def test_many_pictures_come_out_in_order(model, photos):
    order = rng.integers(0, 7, 500)
    paths = np.array(sorted(photos.iterdir()))[order]
    result = onnxlab_json("classify", model, *paths, "--threads", 5, "--batch", 3)
    assert_ranked(result["images"], SCORES[order])


def test_preprocessing_softmax_and_offset(model, photos):
    words = ["--channels", "bgr", "--range", "-1,1", "--mean", "0.1,0.2,0.3", "--deviation", 2]
    words += ["--softmax", "--label-offset", 1, "--top", 99]
    x = (2 * PLANES[:, ::-1] - 1 - np.array([0.1, 0.2, 0.3])[:, None, None]) / 2
    powers = np.exp(x.reshape(7, -1) @ WEIGHTS.T)
    images = onnxlab_json("classify", model, photos, *words)["images"]
    assert_ranked(images, powers / powers.sum(1, keepdims=True), offset=1)
    assert "--filter takes" in refusal("classify", model, photos, "--filter", "soft")


@pytest.mark.parametrize(("kind", "white"), [(3, 255), (6, 85), (6, 255 * 257)])
def test_ppm_and_arrays(kind, white, model, tmp_path):
    levels = PIXELS[0].astype(int) * white // 255
    raw = levels.astype(">u2" if white > 255 else "u1").tobytes()
    body = " ".join(map(str, levels.flat)).encode() if kind == 3 else raw
    (tmp_path / "a.ppm").write_bytes(f"P{kind}\n# A comment\n4 4\n{white}\n".encode() + body)
    planes = levels.transpose(2, 0, 1) / white
    np.save(tmp_path / "b.npy", planes)
    images = onnxlab_json("classify", model, tmp_path)["images"]
    assert_ranked(images, [planes.ravel() @ WEIGHTS.T] * 2)


def test_a_bad_picture_is_reported_and_the_rest_go_on(photos, tmp_path):
    bad = {"p 0.png": b"", "p 3.ppm": b"P6\n4 4\n255\nshort", "p 4.png": b"\x89PNG\r\n\x1a\nxx"}
    for name, contents in bad.items():
        (photos / name).write_bytes(contents)
    words = ["classify", linear(tmp_path, 2), photos, tmp_path / "gone.jpg"]
    result = onnxlab_json(*words, status=2)
    assert (result["classified"], result["failed"]) == (4, 4)
    assert_ranked([image for image in result["images"] if "top" in image], SCORES[[1, 2, 5, 6]])
    assert all(name in refusal(*words) for name in [*bad, "gone.jpg"])


def test_pictures_of_any_size(tmp_path):
    nodes = [
        helper.make_node("Conv", ["x", "w"], ["c"]),
        helper.make_node("GlobalAveragePool", ["c"], ["y"]),
    ]
    weights = {"w": WEIGHTS.reshape(6, 3, 4, 4)}
    model = make_model(nodes, {"x": (np.float32, ["N", 3, "H", "W"])}, ["y"], weights)
    want = []
    for i, side in enumerate([5, 5, 9, 5, 2, 6]):
        pixels = rng.integers(0, 256, (side, side, 3), np.uint8)
        Image.fromarray(pixels).save(tmp_path / f"{i}.png")
        x = pixels.transpose(2, 0, 1)[None].astype(np.float32) / 255
        want += [run_ort(model, {"x": x})["y"].ravel()] if side > 3 else []
    result = onnxlab_json("classify", saved(model, tmp_path), tmp_path, "--batch", 4, status=2)
    assert "4.png" in result["images"].pop(4)["error"]
    assert_ranked(result["images"], want)


def test_accuracy(model, photos):
    second = np.argsort(-SCORES)[:, 1]
    classes = ",".join(map(str, [*second[:2], *BEST[2:]]))
    words = ["classify", model, photos, "--expected", classes]
    accuracy = onnxlab_json(*words, "--top", 2)["accuracy"]
    assert (accuracy["top1_right"], accuracy["topk_right"], accuracy["images"]) == (5, 7, 7)
    assert "Top-1 accuracy: 71.43% (5 of 7)" in onnxlab(*words, status=1).stdout
    assert "2 classes, for 7 pictures" in refusal(*words[:-1], "1,2")
    assert "has the classes 0 to 5" in refusal(*words[:-1], "1,2,3,4,5,6,0")


def quoted(text):
    return '"' + text.replace('"', '""') + '"'


LABEL_FILES = {
    "plain": "\n".join(NAMES).encode(),
    "notepad": "".join(f"{name} \r\n" for name in [*NAMES, ""]).encode("utf-8-sig"),
    "utf-16": "\r\n".join(NAMES).encode("utf-16"),
    "column": "".join(f"{quoted(name)};;\n" for name in ["label", *NAMES]).encode(),
    "table": "\n".join(["id,name", *(f"{i},{quoted(n)}" for i, n in enumerate(NAMES))]).encode(),
    "columns": "\n".join(
        ["n;class;name;id", *(f"x;y;{n};{i},0" for i, n in enumerate(NAMES))]
    ).encode(),
    "number last": "\n".join([f"{name}\t{i}" for i, name in enumerate(NAMES)][::-1]).encode(),
    "numbered": "\n".join(f"{i} {name}" for i, name in enumerate(NAMES)).encode(),
    "json": json.dumps(NAMES).encode(),
}


@pytest.mark.parametrize("form", LABEL_FILES)
def test_labels_as_people_save_them(form, model, photos, tmp_path):
    (tmp_path / "labels").write_bytes(LABEL_FILES[form])
    result = onnxlab_json("classify", model, photos, "--labels", tmp_path / "labels", "-k", 6)
    got = {one["class"]: one["label"] for one in result["images"][0]["top"]}
    assert got == dict(enumerate(NAMES))


def test_labels_that_do_not_fit(model, photos, tmp_path):
    words = ["classify", model, photos / "p 0.png", "--labels", tmp_path / "labels", "-k", 6]
    (tmp_path / "labels").write_bytes("\n".join(NAMES[1:]).encode("cp1252"))
    assert "--encoding" in refusal(*words)
    words += ["--encoding", "windows-1252"]
    assert "--label-offset 1" in refusal(*words)
    top = onnxlab_json(*words, "--label-offset", 1)["images"][0]["top"]
    assert {one["class"]: one["label"] for one in top} == dict(enumerate([None, *NAMES[1:]], -1))


@pytest.mark.parametrize(
    ("heading", "row", "encoding"),
    [
        ("", "{path} {number}\n", "utf-8"),
        ("", "{path},{number}\r\n", "utf-8-sig"),
        ("", "{number}\t{path}\n\n", "utf-8"),
        ("file\tlabel\r\n", "{windows}\t{name}\r\n", "utf-16"),
        ("My pictures\n;label;size;file\n", '9;{number},0;44;"{path}";;\n', "utf-8"),
    ],
)
def test_lists_as_people_save_them(heading, row, encoding, model, photos, tmp_path):
    paths = [f"my photos/{path.name}" for path in sorted(photos.iterdir())]
    rows = [
        row.format(path=path, windows=path.replace("/", "\\"), number=n, name=quoted(NAMES[n]))
        for path, n in zip(paths, BEST, strict=True)
    ]
    (tmp_path / "list").write_bytes((heading + "".join(rows[::-1])).encode(encoding))
    (tmp_path / "labels").write_bytes(LABEL_FILES["plain"])
    for words, scores in (["--list"], SCORES[::-1]), ([photos, "--expected"], SCORES):
        words += [tmp_path / "list", "--labels", tmp_path / "labels"]
        result = onnxlab_json("classify", model, *words)
        assert_ranked(result["images"], scores)
        assert result["accuracy"]["top1_right"] == 7


def test_in_the_command_language(model, photos):
    printed = onnxlab("debug", model, "--batch", "-ex", f"classify '{photos}' --batch 2").stdout
    assert re.findall(r"p \d\.p..: (\d)", printed) == [str(number) for number in BEST]


def test_names_from_standard_input(model, photos):
    names = "".join(f"{path}\n" for path in sorted(photos.iterdir()))
    command = [BINARY, "classify", model, "-", "--json"]
    printed = subprocess.run(command, input=names.encode(), capture_output=True, check=True).stdout
    assert_ranked(json.loads(printed)["images"], SCORES)


def test_classes_by_folder_with_a_trained_model(tmp_path):
    held_out = np.load(EXAMPLE / "held_out.npz")
    for i, (image, label) in enumerate(zip(held_out["image"], held_out["label"], strict=True)):
        (tmp_path / str(label)).mkdir(exist_ok=True)
        np.save(tmp_path / f"{label}/{i}.npy", image)
    scores = run_ort(EXAMPLE / "model.onnx", {"image": held_out["image"]})["probabilities"]
    words = [tmp_path, "--by-folder", "--batch", 32, "--quiet"]
    result = onnxlab_json("classify", EXAMPLE / "model.onnx", *words, status=1)
    assert result["accuracy"]["top1_right"] == (scores.argmax(1) == held_out["label"]).sum()


def test_quantized_ends(photos, tmp_path):
    nodes = [
        helper.make_node("DequantizeLinear", ["x", "in_scale", "zero"], ["real"]),
        helper.make_node("Flatten", ["real"], ["flat"]),
        helper.make_node("Gemm", ["flat", "w"], ["scores"], transB=1),
        helper.make_node("QuantizeLinear", ["scores", "out_scale", "zero"], ["y"]),
    ]
    scales = {"in_scale": np.float32(0.0101), "out_scale": np.float32(0.2), "zero": np.int8(-3)}
    model = make_model(nodes, {"x": (np.int8, [1, 3, 4, 4])}, ["y"], {"w": WEIGHTS, **scales})
    given = {(): PLANES * 255 - 128, ("--range", "-1,1"): (2 * PLANES - 1) / 0.0101 - 3}
    for words, x in given.items():
        steps = [run_ort(model, {"x": np.rint(one[None]).astype(np.int8)})["y"][0] for one in x]
        images = onnxlab_json("classify", saved(model, tmp_path), photos, *words)["images"]
        assert_ranked(images, (np.array(steps, float) + 3) * 0.2)


def test_a_model_that_gives_the_class(photos, tmp_path):
    model = linear(tmp_path, "N", helper.make_node("ArgMax", ["y"], ["class"], axis=1))
    images = onnxlab_json("classify", model, photos, "--batch", 4)["images"]
    assert [image["top"][0]["class"] for image in images] == list(BEST)


def test_other_inputs(photos, tmp_path):
    nodes = [helper.make_node("Mul", ["x", "gain"], ["y"])]
    inputs = {"gain": (np.float32, []), "x": (np.float32, [1, 3, 4, 4])}
    model = saved(make_model(nodes, inputs, ["y"]), tmp_path)
    assert "'gain', 'x'" in refusal("classify", model, photos)
    np.savez(tmp_path / "more.npz", gain=-2.0)
    images = onnxlab_json("classify", model, photos, "--inputs", tmp_path / "more.npz")["images"]
    assert_ranked(images, -2 * PLANES.reshape(7, -1))


def test_caffe2(photos, tmp_path):
    weights = {"w": WEIGHTS, "b": np.zeros(6, np.float32)}
    folder = Model([op("FC", "data w b")], {}, weights).save(tmp_path / "net")
    assert_ranked(onnxlab_json("classify", folder, photos, "--shape", "3x3x4x4")["images"], SCORES)


def test_tflite(tmp_path):
    model = shared("models/mlperf-tiny/vww_96_int8.tflite")
    pixels = rng.integers(0, 256, (96, 96, 3), np.uint8)
    Image.fromarray(pixels).save(tmp_path / "a.png")
    onnxlab("convert", model, "-o", tmp_path / "model.onnx")
    x = (pixels[None].astype(int) - 128).astype(np.int8)
    (steps,) = run_ort(tmp_path / "model.onnx", {"input_1_int8": x}).values()
    images = onnxlab_json("classify", model, tmp_path / "a.png")["images"]
    assert_ranked(images, (steps.astype(float) + 128) / 256, tolerance=3 / 256)


@pytest.mark.parametrize("backend", ["native", "ort"])
def test_time_and_trace(backend, model, photos, tmp_path):
    words = ["--time", "--trace", tmp_path / "trace.json", "--batch", 3, "--backend", backend]
    assert "Per picture:" in onnxlab("classify", model, photos, *words).stdout
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    names = [event["name"] for event in events]
    assert (names.count("read"), names.count("run")) == (7, 3)
    assert any(event.get("cat") == "Gemm" for event in events)
