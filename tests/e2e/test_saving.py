"""Saving: where the weights go, large models, full disks and killed processes."""

import os
import resource
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper

from harness import (
    BINARY,
    EXAMPLE,
    IS_SANITIZED,
    assert_close,
    make_model,
    onnxlab,
    peak_megabytes,
    refusal,
    run_ort,
    saved,
)
from test_round_trip import names_in, rich_model, save_external, small_model

EXTERNAL, INTERNAL = ("--weights", "external"), ("--weights", "internal")


def weights_of(path):
    return [weight.raw_data for weight in onnx.load(path).graph.initializer]


def test_weights_move_out_and_back_in(tmp_path):
    source, out = saved(rich_model(), tmp_path / "in"), tmp_path / "m.onnx"
    onnxlab("convert", source, *EXTERNAL, "-o", out)
    assert names_in(tmp_path) == ["in", "m.onnx", "m.onnx.data"]
    assert out.stat().st_size < source.stat().st_size - 10000
    onnxlab("convert", out, *INTERNAL, "-o", out)
    assert names_in(tmp_path) == ["in", "m.onnx"]
    assert out.read_bytes() == source.read_bytes()
    assert "'internal'" in refusal("convert", source, "--weights", "out", "-o", out)


def test_weights_in_typed_fields_move_out(tmp_path):
    model = make_model([helper.make_node("Neg", ["w"], ["y"])], {}, ["y"])
    model.graph.initializer.append(helper.make_tensor("w", TensorProto.INT64, [300], range(300)))
    onnxlab("convert", saved(model, tmp_path), *EXTERNAL, "-o", tmp_path / "m.onnx")
    assert (tmp_path / "m.onnx.data").stat().st_size == 2400
    assert_close(run_ort(tmp_path / "m.onnx", {}), run_ort(model, {}))


def test_converted_weights_stay_outside_and_leave_the_original_alone(tmp_path):
    source = save_external(small_model(), tmp_path / "m.onnx")
    want = onnx.load(source)
    want.graph.initializer[0].dims[0] = 800
    want.graph.initializer[0].raw_data *= 2
    save_external(want, source, location="m.onnx.data")
    before = (tmp_path / "m.onnx.data").read_bytes()
    onnxlab("convert", source, "--float16", "-o", tmp_path / "half.onnx")
    assert (tmp_path / "m.onnx.data").read_bytes() == before
    onnxlab("convert", source, "--float16", "-o", source)
    for name in "half.onnx", "m.onnx":
        data = (tmp_path / f"{name}.data").read_bytes()
        assert data == np.frombuffer(before, np.float32).astype(np.float16).tobytes()


def test_a_model_is_not_saved_over_a_side_file(tmp_path):
    path, side_file = tmp_path / "m.onnx", tmp_path / "m.onnx.data"
    onnxlab("convert", EXAMPLE / "model.onnx", *EXTERNAL, "-o", path)
    weights = side_file.read_bytes()
    for source in (path, EXAMPLE / "model.onnx"):
        assert "it is a side file" in refusal("convert", source, "-o", side_file)
    assert side_file.read_bytes() == weights
    assert names_in(tmp_path) == ["m.onnx", "m.onnx.data"]


def test_the_side_file_of_a_private_model_is_private(tmp_path):
    path = tmp_path / "m.onnx"
    shutil.copy(EXAMPLE / "model.onnx", path)
    path.chmod(0o600)
    onnxlab("convert", path, *EXTERNAL, "-o", path)
    assert [file.stat().st_mode & 0o777 for file in tmp_path.iterdir()] == [0o600] * 2


def test_a_file_that_merely_has_the_side_files_name_is_kept(tmp_path):
    source = saved(small_model(), tmp_path / "in")
    (tmp_path / "m.onnx.data").write_text("not ours")
    for _ in range(3):
        onnxlab("convert", source, *EXTERNAL, "-o", tmp_path / "m.onnx")
    assert (tmp_path / "m.onnx.data").read_text() == "not ours"
    assert len(names_in(tmp_path)) == 4


def old_and_new(tmp_path):
    """The target, the model that it holds, and one to put in its place."""
    (tmp_path / "out").mkdir()
    old, new = (saved(small_model(k), tmp_path / str(k)) for k in (1, 2))
    onnxlab("convert", old, *EXTERNAL, "-o", tmp_path / "out/m.onnx")
    return tmp_path / "out/m.onnx", old, new


@pytest.mark.parametrize("room", [0, 100, 1000])
@pytest.mark.parametrize("place", [EXTERNAL, INTERNAL])
def test_a_full_disk_changes_nothing(tmp_path, room, place):
    target, old, new = old_and_new(tmp_path)

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    for source in new, target:
        assert "cannot write" in refusal("convert", source, *place, "-o", target, preexec_fn=limit)
        assert names_in(target.parent) == ["m.onnx", "m.onnx.data"]
        assert weights_of(target) == weights_of(old)


def can_trace():
    return (
        shutil.which("strace")
        and not subprocess.run(["strace", "-qo", os.devnull, "true"]).returncode
    )


@pytest.mark.skipif(IS_SANITIZED or not can_trace(), reason="needs strace, and no sanitizer")
@pytest.mark.parametrize("fault", ["signal=KILL", "error=ENOSPC"])
@pytest.mark.parametrize("calls", ["write", "fsync", "/^rename", "/^unlink"])
def test_a_save_stopped_at_any_step_leaves_a_whole_model_and_no_growing_litter(
    tmp_path, calls, fault
):
    target, old, new = old_and_new(tmp_path)
    for step in range(1, 20):
        trace = ["strace", "-o", tmp_path / "log", "-e", f"inject={calls}:{fault}:when={step}"]
        for _ in range(3):
            command = [*trace, BINARY, "convert", new, *EXTERNAL, "-o", target]
            subprocess.run(command, capture_output=True)
            assert weights_of(target) in (weights_of(old), weights_of(new))
            assert len(names_in(target.parent)) <= 6
        onnxlab("convert", old, *EXTERNAL, "-o", target)
        if "KILL" in fault or "unlink" not in calls:
            assert names_in(target.parent) == ["m.onnx", "m.onnx.data"]
        log = (tmp_path / "log").read_text()
        if "INJECTED" not in log and "SIGKILL" not in log:
            break
        if "KILL" not in fault and "unlink" in calls:
            break
    assert step > 1 or "unlink" in calls


def test_saves_at_the_same_time_leave_one_whole_model(tmp_path):
    target, old, new = old_and_new(tmp_path)
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda m: onnxlab("convert", m, *EXTERNAL, "-o", target), [old, new] * 6))
    assert names_in(target.parent) == ["m.onnx", "m.onnx.data"]
    assert weights_of(target) in (weights_of(old), weights_of(new))


def hollow_model(folder, layers):
    """Has 64 MiB of zeros for each layer, in a side file that takes no room."""
    size = 64 << 20
    nodes = [helper.make_node("MatMul", [f"v{k}", f"w{k}"], [f"v{k + 1}"]) for k in range(layers)]
    model = make_model(nodes, {"v0": (np.float32, [1, 4096])}, [f"v{layers}"])
    for k in range(layers):
        weight = model.graph.initializer.add(name=f"w{k}", dims=[4096, 4096], data_type=1)
        weight.data_location = TensorProto.EXTERNAL
        for key, value in {"location": "w.bin", "offset": k * size, "length": size}.items():
            weight.external_data.add(key=key, value=str(value))
    folder.mkdir()
    (folder / "m.onnx").write_bytes(model.SerializeToString())
    with open(folder / "w.bin", "wb") as file:
        file.truncate(layers * size)
    return folder / "m.onnx"


def test_three_gigabytes_are_described_and_changed_without_being_read(tmp_path):
    path = hollow_model(tmp_path / "a", 48)
    assert peak_megabytes("info", path) < 100
    assert peak_megabytes("convert", path, "--opset", "21", "-o", path) < 100
    part = tmp_path / "part.onnx"
    assert peak_megabytes("edit", path, "-e", "insert Identity v47", "-o", path) < 100
    unread = ("--no-check", "--skip", "merge-weights")
    assert peak_megabytes("optimize", path, *unread, "-o", path) < 100
    assert peak_megabytes("edit", path, "-e", f"merge '{path}'", "-e", "problems") < 100
    assert peak_megabytes("extract", path, "--from", "v47", "--to", "v48", "-o", part) < 100
    assert (tmp_path / "part.onnx.data").stat().st_size == 64 << 20
    (tmp_path / "part.onnx.data").unlink()
    assert "an ONNX file can have" in refusal("convert", path, *INTERNAL, "-o", path)
    assert names_in(path.parent) == ["m.onnx", "w.bin"]


@pytest.mark.skipif(IS_SANITIZED, reason="the sanitizers take memory of their own")
def test_the_trial_of_a_new_batch_holds_one_weight_at_a_time(tmp_path):
    path = hollow_model(tmp_path / "a", 8)
    assert peak_megabytes("convert", path, "--batch", "n", "-o", path) < 100


@pytest.mark.skipif(IS_SANITIZED, reason="the sanitizers take memory of their own")
def test_weights_pass_through_little_memory(tmp_path):
    path, out = hollow_model(tmp_path / "a", 2), tmp_path / "m.onnx"
    assert peak_megabytes("convert", path, *INTERNAL, "-o", out) < 64
    assert peak_megabytes("convert", out, "--float16", "--no-check", *EXTERNAL, "-o", out) < 64
    assert (tmp_path / "m.onnx.data").stat().st_size == 64 << 20
    (tmp_path / "m.onnx.data").unlink()


@pytest.mark.skipif(IS_SANITIZED, reason="the sanitizers take memory of their own")
def test_many_weights_inside_are_not_all_mapped_at_once(tmp_path):
    """The system maps the cached pages around each tensor's header, here all of them."""
    weights = {f"w{k}": np.zeros(1 << 14, np.float32) for k in range(2500)}
    total = helper.make_node("Sum", list(weights), ["y"])
    path = saved(make_model([total], {}, ["y"], weights), tmp_path)
    assert peak_megabytes("edit", path, "-e", "rename y z", "-o", path) < 110
    path.unlink()
