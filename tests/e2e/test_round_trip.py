"""`convert` gives back what went in, and looks after side files."""

import hashlib
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

from harness import (
    THINNING,
    assert_close,
    make_model,
    onnxlab,
    refusal,
    run_onnxlab,
    run_ort,
    shared,
)

BACKEND_DATA = Path(onnx.__file__).parent / "backend/test/data"


def convert(source, target):
    onnxlab("convert", source, "-o", target)
    return target


def names_in(folder):
    return sorted(path.name for path in folder.iterdir())


def test_every_backend_model_comes_back_byte_for_byte(tmp_path):
    models = sorted(BACKEND_DATA.rglob("*.onnx"))
    assert len(models) > 1500
    models = models[::THINNING]

    def differs(k):
        return convert(models[k], tmp_path / f"{k}.onnx").read_bytes() != models[k].read_bytes()

    with ThreadPoolExecutor(4) as pool:
        results = pool.map(differs, range(len(models)))
    assert [model for model, bad in zip(models, results, strict=True) if bad] == []


def test_shared_cases(tmp_path):
    for path in sorted(shared("cases").glob("*/model.onnx")):
        before, after = onnx.load(path), onnx.load(convert(path, tmp_path / "out.onnx"))
        if path.parent.name == "unsorted_nodes":
            onnx.checker.check_model(after)
            for model in before, after:
                model.graph.node.sort(key=lambda node: node.output[0])
        assert before == after, path


def rich_model():
    """It has the parts of the format that exporters seldom write."""
    values = np.arange(300, dtype=np.float32)

    def constant(name):
        return helper.make_node("Constant", [], [name], value=numpy_helper.from_array(values + 1))

    def branch(name):
        nodes = [helper.make_node("Add", ["x", f"{name}_w"], [name])]
        weights = [numpy_helper.from_array(values * 2, f"{name}_w")]
        return helper.make_graph(nodes, name, [], [onnx.ValueInfoProto(name=name)], weights)

    scaled = helper.make_node("Elu", ["a"], ["b"])
    scaled.attribute.add(name="alpha", type=onnx.AttributeProto.FLOAT, ref_attr_name="slope")
    function = helper.make_function(
        "local",
        "F",
        ["a"],
        ["b", "c"],
        [scaled, constant("c")],
        [helper.make_opsetid("", 17)],
        attributes=["required"],
        attribute_protos=[helper.make_attribute("slope", 0.5)],
        overload="one",
        value_info=[helper.make_tensor_value_info("b", TensorProto.FLOAT, ["n"])],
    )
    nodes = [
        constant("k"),
        helper.make_node("If", ["c"], ["y"], then_branch=branch("t"), else_branch=branch("e")),
        helper.make_node("F", ["y"], ["z", ""], "", "", domain="local", overload="one"),
        helper.make_node("Odd", ["", "z"], ["o"], domain="ai.onnx", texts=[b"\xff\0", b""]),
    ]
    model = make_model(nodes, {"x": values, "c": np.array(True)}, ["o", "o", "x"], {"w": values})
    graph = model.graph
    graph.node[3].attribute.extend(
        [
            helper.make_attribute("graphs", [branch("g"), branch("h")]),
            helper.make_attribute("type", helper.make_optional_type_proto(graph.input[0].type)),
            helper.make_attribute("tensors", [numpy_helper.from_array(values)] * 2),
            onnx.AttributeProto(name="untyped", ints=[1, -1]),
            onnx.AttributeProto(name="valueless", type=onnx.AttributeProto.INT),
        ]
    )
    graph.node[3].device_configurations.add(configuration_id="pair", pipeline_stage=0)
    indices = numpy_helper.from_array(np.array([1, 4]))
    graph.sparse_initializer.append(
        helper.make_sparse_tensor(numpy_helper.from_array(values[:2], "s"), indices, [2, 3])
    )
    graph.initializer.append(helper.make_tensor("words", TensorProto.STRING, [2], [b"a", b""]))
    graph.value_info.add(name="no_such_value", doc_string="")
    graph.value_info.add(name="y").type.opaque_type.name = "handle"
    graph.quantization_annotation.add(tensor_name="y").quant_parameter_tensor_names.add(
        key="SCALE_TENSOR", value="w"
    )
    training = model.training_info.add()
    training.algorithm.CopyFrom(branch("step"))
    training.update_binding.add(key="w", value="step")
    model.functions.append(function)
    model.opset_import.add(domain="local", version=1)
    model.configuration.add(name="pair", num_devices=2)
    model.model_version = 0
    model.doc_string = "a NUL \0 and more"
    helper.set_model_props(model, {"": "", "k": "猫"})
    return model


def add_unknown_fields(message):
    for field, value in message.ListFields():
        if field.message_type:
            for inner in value if hasattr(value, "add") else [value]:
                add_unknown_fields(inner)
    # Fields 100 to 104: a varint, bytes, 32 bits, 64 bits and a group.
    message.MergeFromString(
        b"\xa0\x06\x07\xaa\x06\x02hi\xb5\x06abcd\xb9\x06abcdefgh\xc3\x06\x08\x01\xc4\x06"
    )


@pytest.mark.parametrize("unknown_fields", [False, True])
def test_rare_parts_come_back_byte_for_byte(tmp_path, unknown_fields):
    model = rich_model()
    if unknown_fields:
        add_unknown_fields(model)
    onnx.save(model, tmp_path / "in.onnx")
    assert convert(tmp_path / "in.onnx", tmp_path / "out.onnx").read_bytes() == (
        model.SerializeToString()
    )


def test_fields_in_another_order(tmp_path):
    model = rich_model()
    pieces = []
    for field, _ in model.ListFields():
        piece = onnx.ModelProto()
        piece.CopyFrom(model)
        for other, _ in model.ListFields():
            if other != field:
                piece.ClearField(other.name)
        pieces.append(piece.SerializeToString())
    (tmp_path / "in.onnx").write_bytes(b"".join(reversed(pieces)))
    assert onnx.load(convert(tmp_path / "in.onnx", tmp_path / "out.onnx")) == model


@pytest.mark.parametrize("raw", [False, True])
@pytest.mark.parametrize("number", [n for n in TensorProto.DataType.values() if n not in (0, 8)])
def test_every_element_type_is_decoded(tmp_path, number, raw):
    dtype = helper.tensor_dtype_to_np_dtype(number)
    values = np.array([1, -1, 0, -2, 1], np.float32)
    if "uint" in dtype.name or number == TensorProto.FLOAT8E8M0:
        values = np.array([1, 2, 1, 2, 2], np.float32)
    values = values.astype(dtype)
    model = make_model([], {}, ["w"])
    model.graph.initializer.append(
        numpy_helper.from_array(values, "w")
        if raw
        else helper.make_tensor("w", number, [5], values)
    )
    got = run_onnxlab(model, {})["w"]
    assert (got.dtype, got.tobytes()) == (dtype, values.tobytes())


@pytest.mark.parametrize("indices", [[1, 5], [[0, 1], [1, 2]]])
def test_sparse_initializers_are_made_dense(indices):
    model = make_model([helper.make_node("Neg", ["s"], ["y"])], {}, ["y"])
    values = numpy_helper.from_array(np.array([3, 4], np.float32), "s")
    model.graph.sparse_initializer.append(
        helper.make_sparse_tensor(values, numpy_helper.from_array(np.array(indices)), [2, 3])
    )
    assert_close(run_onnxlab(model, {}), run_ort(model, {}))


def save_external(model, path, **options):
    path.parent.mkdir(exist_ok=True)
    options = {"location": "weights.bin", "convert_attribute": True, **options}
    onnx.save(model, path, save_as_external_data=True, **options)
    return path


def small_model(scale=1):
    weights = {"w": np.arange(400, dtype=np.float32) * scale}
    return make_model([helper.make_node("Neg", ["w"], ["y"])], {}, ["y"], weights)


def with_checksum(folder, data, checksum):
    """Its weight is all but the first byte of the side file."""
    model = make_model([helper.make_node("Identity", ["w"], ["y"])], {}, [])
    model.graph.output.append(helper.make_tensor_value_info("y", TensorProto.UINT8, [None]))
    weight = model.graph.initializer.add(name="w", dims=[len(data) - 1], data_location=1)
    weight.data_type = TensorProto.UINT8
    for key, value in {"location": "w.bin", "offset": "1", "checksum": checksum}.items():
        weight.external_data.add(key=key, value=value)
    (folder / "w.bin").write_bytes(data)
    (folder / "m.onnx").write_bytes(model.SerializeToString())
    return folder / "m.onnx"


@pytest.mark.parametrize("size", [2, 55, 56, 64, 5_000_003])
def test_a_side_file_must_have_its_checksum(tmp_path, size):
    data = np.random.default_rng(0).bytes(size)
    whole, own = (hashlib.sha1(part).hexdigest() for part in (data, data[1:]))
    for checksum in whole, own.upper():
        onnxlab("check", with_checksum(tmp_path, data, checksum))
    damaged = data[:-1] + bytes([data[-1] ^ 1])
    path = with_checksum(tmp_path, damaged, whole)
    why = f"'w.bin' has the checksum {hashlib.sha1(damaged).hexdigest()}, not {whole}"
    assert why in onnxlab("check", path, status=1).stdout
    assert why in refusal("run", path)


def test_a_checksum_of_another_kind_is_a_fault_that_stops_no_run(tmp_path):
    path = with_checksum(tmp_path, b"abc", "crc:1234")
    assert "is no SHA-1 digest" in onnxlab("check", path, status=1).stdout
    assert run_onnxlab(path, {})["y"].tobytes() == b"bc"


@pytest.mark.parametrize("one_file", [False, True])
def test_external_data_comes_along(tmp_path, one_file):
    source = save_external(rich_model(), tmp_path / "a/m.onnx", all_tensors_to_one_file=one_file)
    want = onnx.load(source)
    (tmp_path / "b").mkdir()
    target = convert(source, tmp_path / "b/copy.onnx")
    shutil.rmtree(tmp_path / "a")
    assert names_in(tmp_path / "b") == ["copy.onnx", "copy.onnx.data"]
    assert onnx.load(target) == want


def test_saving_in_place_leaves_the_side_file_alone(tmp_path):
    path = save_external(small_model(), tmp_path / "m.onnx")
    before = path.read_bytes(), (tmp_path / "weights.bin").stat().st_mtime_ns
    convert(path, path)
    assert (path.read_bytes(), (tmp_path / "weights.bin").stat().st_mtime_ns) == before
    assert names_in(tmp_path) == ["m.onnx", "weights.bin"]


def test_a_side_file_of_another_model_is_never_touched(tmp_path):
    source = save_external(small_model(1), tmp_path / "m.onnx", location="out.onnx.data")
    want = onnx.load(source)
    for _ in range(3):
        assert onnx.load(convert(source, tmp_path / "out.onnx")) == want
        assert onnx.load(source) == want
        assert len(names_in(tmp_path)) == 4


def test_replacing_a_model_replaces_its_side_file_unless_a_copy_needs_it(tmp_path):
    one, two = (save_external(small_model(k), tmp_path / f"{k}/m.onnx") for k in (1, 2))
    (tmp_path / "out").mkdir()
    target = convert(two, convert(one, tmp_path / "out/m.onnx"))
    assert names_in(target.parent) == ["m.onnx", "m.onnx.data"]
    backup = shutil.copy(target, tmp_path / "out/backup")
    convert(one, target)
    assert onnx.load(target) == onnx.load(one)
    assert onnx.load(backup) == onnx.load(two)


def test_a_failed_save_leaves_nothing(tmp_path):
    source = save_external(small_model(), tmp_path / "a/m.onnx")
    (tmp_path / "taken.onnx").mkdir()
    assert "folder" in refusal("convert", source, "-o", tmp_path / "taken.onnx")
    assert "nowhere/m.onnx" in refusal("convert", source, "-o", tmp_path / "nowhere/m.onnx")
    assert names_in(tmp_path) == ["a", "taken.onnx"]


@pytest.mark.parametrize("side_file_is_linked", [False, True])
def test_a_model_that_is_a_link_into_a_download_cache(tmp_path, side_file_is_linked):
    blob = save_external(small_model(), tmp_path / "blobs/1a2b")
    want = onnx.load(blob)
    snapshot = tmp_path / "snapshots/main"
    snapshot.mkdir(parents=True)
    (snapshot / "m.onnx").symlink_to("../../blobs/1a2b")
    if side_file_is_linked:
        (tmp_path / "blobs/weights.bin").rename(tmp_path / "blobs/3c4d")
        (snapshot / "weights.bin").symlink_to("../../blobs/3c4d")
    assert onnx.load(convert(snapshot / "m.onnx", tmp_path / "out.onnx")) == want
