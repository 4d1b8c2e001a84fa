"""A file that cannot be opened gets exit status 2, and a message that names it and the cause."""

import gzip
import io
import pickle
import zipfile

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

from harness import make_model, onnxlab, refusal

VALUES = np.arange(400, dtype=np.float32)
LFS_POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:%s\nsize 9\n" % (b"0" * 64)


def good_model():
    return make_model([helper.make_node("Neg", ["w"], ["y"], "flip")], {}, ["y"], {"w": VALUES})


def zipped():
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr("archive/data.pkl", pickle.dumps({}))
    return buffer.getvalue()


def message_for(path, contents):
    path.write_bytes(contents if isinstance(contents, bytes) else contents.SerializeToString())
    message = refusal("info", path)
    assert path.name in message
    return message


GOOD = good_model().SerializeToString()
FILES = {
    "is empty": b"",
    "truncated": GOOD[:900],
    "Git LFS pointer": LFS_POINTER,
    "HTML page": b"\n<!DOCTYPE html>\n<html><title>model.onnx at main</title></html>",
    "PyTorch": zipped(),
    "pickle": pickle.dumps({"weight": [1.0]}, protocol=2),
    "gzip": gzip.compress(GOOD, mtime=0),
    "safetensors": b'\x10\0\0\0\0\0\0\0{"w":{"a":"F32"}}',
    "JSON": b'{"error": "not found"}',
    "text file": b"Entry not found\n",
    "single tensor": numpy_helper.from_array(VALUES, "x").SerializeToString(),
    "not an ONNX model": bytes(1000),
    "damaged": GOOD[:20] + bytes(len(GOOD) - 20),
    "2 models": GOOD + GOOD,
}


@pytest.mark.parametrize("words", FILES)
def test_files_that_are_no_model(tmp_path, words):
    assert words in message_for(tmp_path / "bad.onnx", FILES[words])


def test_a_missing_file_and_a_folder(tmp_path):
    message = refusal("info", tmp_path / "absent.onnx")
    assert "absent.onnx" in message
    assert "No such file" in message
    assert "folder" in refusal("info", tmp_path)


def test_a_file_cut_anywhere_is_called_truncated(tmp_path):
    for size in [*range(1, 12), 100, *range(len(GOOD) - 10, len(GOOD))]:
        assert "truncated" in message_for(tmp_path / "cut.onnx", GOOD[:size]), size


def test_faults_in_the_graph_name_the_node(tmp_path):
    model = good_model()
    model.graph.node.append(helper.make_node("Abs", ["w"], ["y"], "again"))
    assert "'y' is defined twice: by node 'flip' (Neg), and by node 'again'" in message_for(
        tmp_path / "m.onnx", model
    )
    model = good_model()
    model.graph.node[0].input[0] = "y"
    assert "cycle: node 'flip'" in message_for(tmp_path / "m.onnx", model)


def test_an_undefined_value_opens_and_saves_but_does_not_run(tmp_path):
    model = good_model()
    model.graph.node[0].input[0] = "ghost"
    onnx.save(model, tmp_path / "m.onnx")
    onnxlab("convert", tmp_path / "m.onnx", "-o", tmp_path / "out.onnx")
    assert onnx.load(tmp_path / "out.onnx") == model
    assert "'ghost'" in refusal("run", tmp_path / "m.onnx")


def test_data_that_does_not_fit_its_shape(tmp_path):
    model = good_model()
    model.graph.initializer[0].dims[0] = 401
    assert "tensor 'w': it has 1600 bytes of data, but float32[401] needs 1604" in message_for(
        tmp_path / "m.onnx", model
    )
    # A long run of varints is counted only when it is decoded.
    model.graph.initializer[0].CopyFrom(
        TensorProto(name="w", data_type=TensorProto.INT64, dims=[3001], int64_data=[300] * 3000)
    )
    onnx.save(model, tmp_path / "m.onnx")
    assert "3000 numbers, and needs 3001" in refusal("run", tmp_path / "m.onnx")


@pytest.mark.parametrize(
    ("entries", "words"),
    [
        ({"location": "gone.bin"}, "side file 'gone.bin' is missing"),
        ({"location": "../outside.bin"}, "outside the model's folder"),
        ({"location": "sub/../../outside.bin"}, "outside the model's folder"),
        ({"location": "{root}/outside.bin"}, "absolute path"),
        ({"location": "link.bin"}, "link that leads outside"),
        ({"location": "up/outside.bin"}, "link that leads outside"),
        ({"location": "sub"}, "a folder"),
        ({"location": "pointer.bin"}, "Git LFS pointer"),
        ({"location": "w.bin", "offset": "4"}, "past the end of the side file 'w.bin'"),
        ({"location": "w.bin", "length": "1604"}, "past the end"),
        ({"location": "w.bin", "length": "16"}, "length of 16 bytes, but its shape needs 1600"),
        ({"location": "w.bin", "offset": "-1"}, "offset '-1'"),
        ({"location": "w.bin", "offset": "9" * 30}, "no size"),
        ({}, "names no side file"),
    ],
)
def test_bad_external_data(tmp_path, entries, words):
    folder = tmp_path / "model"
    (folder / "sub").mkdir(parents=True)
    VALUES.tofile(folder / "w.bin")
    VALUES.tofile(tmp_path / "outside.bin")
    (folder / "pointer.bin").write_bytes(LFS_POINTER)
    (folder / "link.bin").symlink_to("../outside.bin")
    (folder / "up").symlink_to("..")
    model = good_model()
    tensor = model.graph.initializer[0]
    tensor.ClearField("raw_data")
    tensor.data_location = TensorProto.EXTERNAL
    for key, value in entries.items():
        tensor.external_data.add(key=key, value=value.format(root=tmp_path))
    message = message_for(folder / "m.onnx", model)
    assert "tensor 'w'" in message
    assert words in message
