"""Whole jobs, done by running the commands of their how-to pages."""

import json
import os
import re
import shutil

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper

from decoders import MS, Decoder, Sizes
from harness import BINARY, ROOT, assert_close, onnxlab_json, printed_and_peak, run_ort
from manual import blocks_of, checked, commands_of
from small_models import Builder


def measure(commands, folder):
    """Gives what they printed, and their peak memory in megabytes."""
    if not (folder / "bin").exists():
        (folder / "bin").mkdir()
        (folder / "bin/onnxlab").symlink_to(BINARY)
    env = {**os.environ, "PATH": f"{folder / 'bin'}:{os.environ['PATH']}"}
    return printed_and_peak("sh", "-ec", commands, cwd=folder, env=env)


def follow(page, folder):
    """Measures each block of commands."""
    scripts = ("\n".join(map(checked, commands_of(b))) for b in blocks_of(ROOT / "docs" / page))
    return zip(*(measure(script, folder) for script in scripts), strict=True)


def detector(classes, seed):
    """Its Reshape constants pin the batch, in the backbone's channel shuffle and in the head."""
    b = Builder()
    b.rng = np.random.default_rng(seed)

    def call(name):
        b.nodes[-1].output[0] = name
        return name

    x = b.Relu(b.conv("images", 3, 8, 3, 2))
    x = b.Reshape(
        b.Transpose(b.Reshape(x, [1, 2, 4, 16, 16]), perm=[0, 2, 1, 3, 4]), [1, 8, 16, 16]
    )
    x = b.conv(x, 8, 12, 3, 2)
    b.Mul(x, b.Sigmoid(x))
    features = call("features")
    b.Transpose(b.Reshape(b.conv(features, 12, 4), [1, 4, 64]), perm=[0, 2, 1])
    call("boxes")
    b.Sigmoid(b.Reshape(b.conv(features, 12, classes), [1, classes, -1]))
    call("scores")
    model = b.model({"images": ("f4", [1, 3, 32, 32])}, "boxes", "scores")
    model.doc_string, model.producer_name = "Finds things", "trainer"
    helper.set_model_props(model, {"license": "Apache-2.0", "stride": "4"})
    return onnx.shape_inference.infer_shapes(model, strict_mode=True)


def save_detectors(folder):
    onnx.save(detector(5, seed=1), folder / "detector.onnx")
    onnx.save(detector(2, seed=2), folder / "faces.onnx")
    frames = np.random.default_rng(0).integers(0, 256, (4, 32, 32, 3), np.uint8)
    np.save(folder / "one.npy", frames[:1])
    np.save(folder / "four.npy", frames)


def backbone_of(original):
    return onnx.utils.Extractor(original).extract_model(["images"], ["features"])


def trained_weights(original):
    return [w for w in backbone_of(original).graph.initializer if w.data_type == TensorProto.FLOAT]


def assert_deployable(folder):
    """Gives the right results for each batch, worked out from the two originals."""
    onnx.checker.check_model(folder / "deployable.onnx", full_check=True)
    original, faces, result = (
        onnx.load(folder / f"{name}.onnx") for name in ("detector", "faces", "deployable")
    )
    ports = [*result.graph.input, *result.graph.output]
    assert {port.name: helper.printable_type(port.type) for port in ports} == {
        "frames": "UINT8, Nx32x32x3",
        "face_boxes": "FLOAT, Nx64x4",
        "face_scores": "FLOAT, Nx2x64",
    }

    head = onnx.utils.Extractor(faces).extract_model(["features"], ["boxes", "scores"])
    wanted = {}
    for name in "one", "four":
        frames = np.load(folder / f"{name}.npy")
        pictures = frames.transpose(0, 3, 1, 2).astype("f") / 255
        each = [
            run_ort(head, run_ort(backbone_of(original), {"images": x[None]})) for x in pictures
        ]
        wanted[name] = {f"face_{k}": np.concatenate([y[k] for y in each]) for k in each[0]}
        assert_close(run_ort(result, {"frames": frames}), wanted[name])

    for field in "metadata_props", "doc_string", "producer_name":
        assert getattr(result, field) == getattr(original, field)
    kept = {weight.name: weight for weight in result.graph.initializer}
    assert len(trained_weights(original)) == 4
    for weight in trained_weights(original):
        assert kept[weight.name].SerializeToString() == weight.SerializeToString()
    return wanted


def test_make_a_detector_deployable(tmp_path):
    save_detectors(tmp_path)
    original = onnx.load(tmp_path / "detector.onnx")

    (listing, *_, differences), _ = follow("deploy-a-detector.md", tmp_path)

    wires = [line for line in listing.splitlines() if " -> " in line]
    assert len(wires) == len(original.graph.node)
    assert all(re.search(r": float32\[[0-9,]+\]$", line) for line in wires)
    for name, want in assert_deployable(tmp_path).items():
        assert_close(dict(np.load(tmp_path / f"{name}.npz")), want)
    for weight in trained_weights(original):
        assert f"'{weight.name}'" not in differences
    for operator in "Cast", "Div", "Transpose":
        assert re.search(rf"^  \+ .*{operator}\(", differences, re.MULTILINE)
    assert "metadata" not in differences


SIZES = Sizes(layers=142, heads=8, key_heads=2, features=64, hidden=2048)


class LargeDecoder(Decoder):
    """Its matrices are holes in a side file, except those of layers 64 and 65."""

    def __init__(self, side_file):
        super().__init__("plain", SIZES)
        self.side_file, self.external, self.size = side_file, [], 0

    def project(self, x, name, inputs, outputs):
        weight = TensorProto(name=name, data_type=TensorProto.FLOAT, dims=[inputs, outputs])
        weight.data_location, length = TensorProto.EXTERNAL, 4 * inputs * outputs
        for key, value in {"location": "weights", "offset": self.size, "length": length}.items():
            weight.external_data.add(key=key, value=str(value))
        if re.search(r"layers\.6[45]\.", name):
            self.side_file.seek(self.size)
            self.side_file.write(self.random(inputs, outputs, fan_in=inputs).astype("f").tobytes())
        self.external.append(weight)
        self.size += length
        y = self.MatMul(x, name)
        return self.FastGelu(y, domain=MS) if name.endswith("up_proj") else y

    def attend_plainly(self, q, k, v, past, present):
        if past[0] == "past.64.key":
            branches = {}
            for side, op in [("then", "Identity"), ("else", "Neg")]:
                output = helper.make_tensor_value_info(side, TensorProto.FLOAT, None)
                nodes = [helper.make_node(op, past[:1], [side])]
                branches[f"{side}_branch"] = helper.make_graph(nodes, side, [], [output])
            self.nodes.append(helper.make_node("If", ["use_cache"], ["layers.64/old"], **branches))
            self.nodes.append(helper.make_node("Identity", ["layers.64/old"], ["layers.64/keys"]))
            past = ["layers.64/keys", past[1]]
        return super().attend_plainly(q, k, v, past, present)

    def layer(self, x, index):
        super().layer(x, index)
        self.nodes[-1].output[0] = f"layers.{index}/out"
        return self.nodes[-1].output[0]

    def build(self):
        model = super().build()
        self.side_file.truncate(self.size)
        graph = model.graph
        graph.initializer.extend(self.external)
        graph.input.append(helper.make_tensor_value_info("use_cache", TensorProto.BOOL, []))
        graph.node.append(helper.make_node("Sample", ["token"], ["next"], domain="acme", top_k=40))
        model.opset_import.append(helper.make_opsetid("acme", 3))
        del graph.output[:]
        graph.output.append(helper.make_tensor_value_info("next", TensorProto.INT64, ["batch", 1]))
        return model


def save_language_model(folder):
    """Gives the model, and inputs for its layers 64 and 65."""
    rng = np.random.default_rng(0)
    (folder / "llm").mkdir()
    with (folder / "llm/weights").open("wb") as side_file:
        original = LargeDecoder(side_file).build()
    (folder / "llm/model.onnx").write_bytes(original.SerializeToString())
    caches = ["cached_keys", "past.64.value", "past.65.key", "past.65.value"]
    feeds = {
        "layers.63/out": rng.standard_normal((1, 2, 512), "f"),
        "attention_mask": np.ones((1, 5), np.int64),
        "position_ids": np.array([[3, 4]]),
        "use_cache": np.array(True),
        **{name: rng.standard_normal((1, 2, 3, 64), "f") for name in caches},
    }
    np.savez(folder / "inputs.npz", **feeds)
    return original, feeds


@pytest.fixture
def large_folder(tmp_path):
    yield tmp_path
    shutil.rmtree(tmp_path / "edited", ignore_errors=True)


@pytest.mark.slow
def test_operate_on_a_language_model(large_folder):
    folder = large_folder
    original, feeds = save_language_model(folder)
    source, weights = folder / "llm/model.onnx", folder / "llm/weights"
    before = weights.stat()
    assert len(original.graph.node) > 8000
    assert before.st_size > 2 << 30

    (_, looked, _, _, timed, differences), peaks = follow("operate-on-a-language-model.md", folder)

    assert max(peaks) < 200
    assert "-> layers.64/out: float32[batch,new,512]" in looked
    assert re.search(r"If use_cache.*input use_cache.*input past\.64\.key", looked, re.DOTALL)
    assert "Median" in timed
    assert re.search(r"GFLOP/s.*\n  MatMul .*Other values peak at", timed, re.DOTALL)
    events = json.loads((folder / "trace.json").read_text())["traceEvents"]
    assert {"present.64.key", "present.65.key"} <= {event["name"] for event in events}
    assert "name: past.64.key -> cached_keys" in differences
    assert differences.endswith("1 change: 0 added, 0 removed, 1 changed\n")

    after = weights.stat()
    assert (after.st_mtime_ns, after.st_ino) == (before.st_mtime_ns, before.st_ino)
    assert source.read_bytes() == original.SerializeToString()
    assert sorted(path.name for path in source.parent.iterdir()) == ["model.onnx", "weights"]
    onnx.checker.check_model(folder / "edited/model.onnx")
    edited = onnx.load(folder / "edited/model.onnx", load_external_data=False)
    changed = [b for a, b in zip(original.graph.node, edited.graph.node, strict=True) if a != b]
    assert [branch.g.node[0].input for node in changed for branch in node.attribute] == [
        ["cached_keys"]
    ] * 2
    assert edited.graph.node[-1].op_type == "Sample"
    assert edited.opset_import == original.opset_import

    layers = folder / "layers.onnx"
    onnx.checker.check_model(layers, full_check=True)
    assert (folder / "layers.onnx.data").stat().st_size < before.st_size / 60
    assert {port["name"] for port in onnxlab_json("info", layers)["inputs"]} == set(feeds)
    got = dict(np.load(folder / "outputs.npz"))
    assert_close(got, run_ort(layers, feeds))

    # The same two layers, cut from the original by the onnx package.
    feeds["past.64.key"] = feeds.pop("cached_keys")
    for name in "layers.63/out", "layers.65/out":
        original.graph.value_info.append(helper.make_tensor_value_info(name, 1, [1, 2, 512]))
    part = onnx.utils.Extractor(original).extract_model(list(feeds), ["layers.65/out"])
    (folder / "llm/part.onnx").write_bytes(part.SerializeToString())
    assert_close(got, run_ort(folder / "llm/part.onnx", feeds))
