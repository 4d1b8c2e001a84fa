"""Quantizing to a budget by the how-to page, in flat memory, and from the workbench."""

import re
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import pytest
from PIL import Image

from harness import (
    EXAMPLE,
    IS_SANITIZED,
    instruction_sets,
    onnxlab,
    onnxlab_json,
    run_onnxlab,
    run_ort,
    saved,
)
from quantizing import Net, cnn, folder_of, samples_for
from test_jobs import follow, measure
from test_server import serving, wait_until


def digits_from_pictures():
    """The trained example, for pixels from -1 to 1, without its Softmax."""
    model = onnx.load(EXAMPLE / "model.onnx")
    n = Net()
    n.node("Conv", "x", np.full((1, 3, 1, 1), 1 / 6, "f"), np.float32([0.5]), name="image")
    n.weights |= {w.name: onnx.numpy_helper.to_array(w) for w in model.graph.initializer}
    n.nodes += model.graph.node[:-1]
    return n.model({"x": (np.float32, ["batch", 3, 8, 8])}, ["scores"])


def save_picture_classifier(root):
    model, data = digits_from_pictures(), np.load(EXAMPLE / "held_out.npz")
    pixels = np.round(data["image"][:, 0] * 255).astype(np.uint8)
    saved(model, root)
    for folder, numbers in ("photos", range(100)), ("held-out", range(100, 360)):
        (root / folder).mkdir()
        for i in numbers:
            Image.fromarray(pixels[i]).convert("RGB").save(root / folder / f"{i}.png")
    lines = [f"{i}.png {label}\n" for i, label in enumerate(data["label"])]
    (root / "labels.txt").write_text("".join(lines))
    return model, pixels, data["label"]


def test_job_quantize_to_a_budget(tmp_path):
    model, pixels, labels = save_picture_classifier(tmp_path)

    (calibrated, report, budget, checked), _ = follow("quantize-to-a-budget.md", tmp_path)
    assert "Calibrated on 100 samples" in calibrated
    assert re.search(r"conv2 +Conv +int8 +\d+\.\d+% +#", report)
    assert re.search(r"Latency .* ms -> .* ms", report)
    assert "Budget    met" in budget and "fault" not in checked.replace("no faults", "")

    result = tmp_path / "int8.onnx"
    onnx.checker.check_model(result, full_check=True)
    feeds = {"x": np.repeat(pixels[100:, None], 3, 1).astype("f") / 127.5 - 1}
    before, after = (
        np.mean(run_ort(m, feeds)["scores"].argmax(1) == labels[100:]) for m in (model, result)
    )
    assert before > 0.99 and after >= before - 0.01
    first, *others = (run_onnxlab(result, feeds, isa=isa)["scores"] for isa in instruction_sets())
    for other in others:
        np.testing.assert_array_equal(other, first)
    # Whether it is faster is for the benchmark. Here: that every layer runs on integers.
    steps = onnxlab_json("profile", result, "--runs", 1, "--by", "step")["steps"]
    kernels = [step["kernel"] for step in steps]
    assert [kernel for kernel in kernels if "gemm" in kernel] == 4 * ["integer_gemm"]


@pytest.mark.slow
@pytest.mark.parametrize("ending", ["", ".npy", ".npz"])
def test_memory_is_the_same_for_100_and_1000_samples(ending, tmp_path):
    if IS_SANITIZED:
        pytest.skip("the sanitizer holds on to freed memory")
    n = Net()
    n.conv(n.node("Relu", n.conv("x", 3, 8)), 8, 8, name="y")
    model = n.model({"x": (np.float32, [1, 3, 64, 64])}, ["y"])
    saved(model, tmp_path)
    samples = samples_for(model, 1000)
    peaks = []
    for count in 100, 1000:
        (tmp_path / "data").mkdir()
        write = {"": folder_of, ".npy": np.save, ".npz": np.savez}[ending]
        write(tmp_path / "data/set", samples[:count])
        command = f"onnxlab quantize model.onnx --calibrate data/set{ending} --threads 2"
        peaks.append(measure(command, tmp_path)[1])
        shutil.rmtree(tmp_path / "data")
    # The further samples are 44 MB. The system may map a large file 2 MB at a time on each thread.
    assert peaks[1] <= peaks[0] + (9 if ending else 1)


def test_the_page_gets_damage_by_node_id(tmp_path):
    model = cnn()
    np.save(tmp_path / "x.npy", np.concatenate(samples_for(model)))
    upload = (tmp_path / "x.npy").read_bytes()
    with serving(saved(model, tmp_path)) as server:
        names = [node.name for node in model.graph.node]
        layers = server.ask("damage --calibrate x.npy", upload)["layers"]
        assert [names[i] for i in layers[0]["sources"]] == ["stem", "batchnormalization1", "relu2"]
        assert server.ask("history")["done"] == 0
        for layer in server.ask("quantize --calibrate x.npy", upload)["layers"]:
            assert server.ask(f"node #{layer['id']}")["operator"] == layer["operator"]
            assert 0 < layer["damage"] < 0.05
        assert "error" not in server.ask("undo")
        assert "not within" in server.ask(f"damage --calibrate '{tmp_path.parent}'")["error"]
        folder = folder_of(tmp_path / "linked", samples_for(model, 2))
        for target, words in (EXAMPLE / "image.npy", "not within"), (folder / "0.npy", "is a link"):
            (folder / "other.npy").unlink(missing_ok=True)
            (folder / "other.npy").symlink_to(target)
            assert words in server.ask(f"damage --calibrate '{folder}'")["error"]


def test_the_page_sees_progress_and_can_cancel(tmp_path):
    n, x = Net(), "x"
    for i in range(60):
        x = n.node("Relu", n.conv(x, 32 if i else 3, 32))
    model = n.model({"x": (np.float32, [1, 3, 64, 64])}, [x])
    folder = folder_of(tmp_path / "samples", samples_for(model, 50))
    with serving(saved(model, tmp_path)) as server, ThreadPoolExecutor() as pool:
        reply = pool.submit(server.ask, f"quantize --calibrate '{folder}' --max-error 0")
        wait_until(lambda: server.ask("quantize-progress")["total"])
        assert "running" in server.ask("rename x z")["error"]
        server.ask("stop")
        assert "stopped" in reply.result()["error"]
        assert server.ask("quantize-progress")["stage"] is None
        assert server.ask("history")["done"] == 0


def test_a_result_without_samples_says_that_it_is_not_measured():
    command = ["quantize", EXAMPLE / "model.onnx", "--mode", "dynamic"]
    assert "not measured; --evaluate" in onnxlab(*command).stdout
    assert "output error" in onnxlab(*command, "--evaluate", EXAMPLE / "image.npy").stdout
