"""--devices, --every-device, `run --each` and --plugin."""

import re
import subprocess
import sys

import numpy as np
import pytest
from onnx import helper

from harness import (
    EXAMPLE,
    IS_EMULATED,
    ROOT,
    assert_close,
    make_model,
    onnxlab,
    onnxlab_json,
    refusal,
    run_onnxlab,
    run_ort,
    saved,
)

DIGITS, IMAGE = EXAMPLE / "model.onnx", EXAMPLE / "image.npy"
TEN = np.load(EXAMPLE / "zero_to_nine.npy")
backends = pytest.mark.parametrize("backend", ["native", "ort"])


@pytest.fixture
def digits(tmp_path):
    (tmp_path / "digits").mkdir()
    for i, image in enumerate(TEN):
        np.save(tmp_path / f"digits/{i}.npy", image)
    return tmp_path / "digits"


@backends
def test_run_on_every_device(backend):
    words = ["--devices", 3, "--every-device", "--backend", backend]
    assert_close(run_onnxlab(DIGITS, {"image": TEN}, *words), run_ort(DIGITS, {"image": TEN}))


@backends
def test_run_each(backend, digits, tmp_path):
    (digits / ".hidden.npy").write_text("")
    (digits / "two").mkdir()
    np.save(digits / "two/image.npy", TEN[:2])
    out = tmp_path / "out"
    result = onnxlab_json(
        "run", DIGITS, "--each", digits, "-o", out, "--devices", 2, "--backend", backend
    )
    names = [*(f"{i}.npy" for i in range(10)), "two"]
    assert [run["inputs"] for run in result["runs"]] == [str(digits / name) for name in names]
    assert {run["device"] for run in result["runs"]} <= {1, 2}
    for run, image in zip(result["runs"], [*TEN[:, None], TEN[:2]], strict=True):
        assert_close(dict(np.load(run["saved"])), run_ort(DIGITS, {"image": image}))


def test_each_loses_nothing(digits, tmp_path):
    each = ["run", DIGITS, "--each", digits]
    assert "could be overwritten" in refusal(*each, "-o", digits)
    assert "-o is a folder" in refusal(*each, "-o", tmp_path / "all.npz")
    assert "does not go with --inputs" in refusal(*each, "--inputs", IMAGE)
    np.savez(digits / "4.npz", image=TEN[:1, :, :5])
    assert "would both be saved" in refusal(*each, "-o", tmp_path / "out")
    assert "4.npz" in refusal(*each, "--devices", 2)
    (tmp_path / "empty").mkdir()
    assert "no files or folders" in refusal("run", DIGITS, "--each", tmp_path / "empty")


@backends
@pytest.mark.parametrize("every", [False, True])
def test_bench(backend, every):
    words = ["--devices", 2, "--threads", 1, "--runs", 777, "--backend", backend]
    result = onnxlab_json(
        "bench", DIGITS, "--shape", "8x1x8x8", *words, *["--every-device"] * every
    )
    assert (result["devices"], result["threads"]) == (2, 1)
    assert (
        result["runs"]
        == len(result["times_ms"])
        == sum(result["runs_by_device"])
        == 777 * (1 + every)
    )
    assert min(result["times_ms"]) > 0 and result["first_ms"] > 0
    # Two devices cannot do more than two runs in the time of one.
    assert 0 < result["runs_per_second"] <= 2.001e3 / result["mean_ms"]
    assert result["devices_match"] == (every or None)


@backends
@pytest.mark.parametrize("every", [False, True])
def test_classify(backend, every, digits):
    words = ["--devices", 3, "--batch", 2, "--backend", backend, *["--every-device"] * every]
    result = onnxlab_json("classify", DIGITS, digits, *words)
    assert [image["top"][0]["class"] for image in result["images"]] == list(range(10))
    assert (result["devices"], result["runs"]) == (3, 15 if every else 5)
    assert result["devices_match"] == (every or None)


def test_refusals(tmp_path):
    run = ["run", DIGITS, "-i", IMAGE]
    assert "from 1 to 1" in refusal(*run, "--devices", 0)
    assert "needs --devices 2" in refusal(*run, "--every-device")
    assert "threads in all" in refusal(*run, "--devices", 40, "--threads", 40)
    assert "--feed does not go with --devices" in refusal(*run, "--devices", 2, "--feed", "a=b")
    assert "--plugin 'none.so=1': No such file" in refusal(*run, "--plugin", "none.so=1")
    assert "cannot be loaded" in refusal(*run, "--plugin", DIGITS)
    model = make_model(
        [helper.make_node("Gather", ["w", "i"], ["y"], "pick")],
        {"i": np.array([9])},
        ["y"],
        {"w": [1.0]},
    )
    for command in ["run", "bench"]:
        message = refusal(command, saved(model, tmp_path), "-i", "i=9", "--devices", 2)
        assert re.search(r"cannot run '.*model.onnx': node 'pick' \(Gather\): index 9", message)


def compiled(source, folder, *flags):
    if IS_EMULATED:
        pytest.skip("it cannot load this machine's libraries")
    flags += ("-undefined", "dynamic_lookup") * (sys.platform == "darwin")
    strict = ["-std=c11", "-Wall", "-Wextra", "-Werror", "-shared", "-fPIC"]
    path = folder / f"{source.stem}.so"
    subprocess.run(["cc", *strict, f"-I{ROOT}/include", source, "-o", path, *flags], check=True)
    return path


@pytest.fixture(scope="module")
def plugin(tmp_path_factory):
    return compiled(ROOT / "tests/e2e/devices/plugin.c", tmp_path_factory.mktemp("plugin"))


def test_the_example_plugin(digits, tmp_path):
    example = compiled(ROOT / "examples/plugin/brightness.c", tmp_path)
    got = run_onnxlab(
        DIGITS, {"image": TEN}, "--plugin", f"{example}=0.5", "--plugin", f"{example}=0.25"
    )
    assert_close(got, run_ort(DIGITS, {"image": TEN / 8}))
    said = onnxlab(
        "classify", DIGITS, digits, "--batch", 4, "--plugin", example.name, cwd=tmp_path
    ).stderr
    assert f"{DIGITS} has 6 weights" in said and said.endswith("mini-batches: 3, items: 10\n")
    assert "the argument is a factor" in refusal("bench", DIGITS, "--plugin", f"{example}=much")
    other = compiled(ROOT / "examples/plugin/brightness.c", tmp_path, "-Doxl_plugin_v1=other")
    assert "does not define oxl_plugin_v1" in refusal("bench", DIGITS, "--plugin", other)


def test_hooks_see_each_item_once(plugin, digits):
    want = [f"item {i} {digits}/{i}.npy" for i in range(10)]
    for words in [["classify", DIGITS, digits, "--batch", 3], ["run", DIGITS, "--each", digits]]:
        said = onnxlab(*words, "--devices", 2, "--plugin", f"{plugin}=list").stderr
        assert sorted(re.findall("^item .*", said, re.M)) == want
        assert "the hook after_batch: item 3 will not do" in refusal(
            *words, "--plugin", f"{plugin}=refuse"
        )
    said = onnxlab("bench", DIGITS, "--runs", 5, "--warmup", 0, "--plugin", f"{plugin}=list").stderr
    assert re.findall(r"^item (\d) -", said, re.M) == list("001234")


def test_devices_that_differ_are_found(plugin, digits):
    words = ["--devices", 3, "--every-device", "--plugin", f"{plugin}=spoil"]
    for command, count in [
        (["run", DIGITS, "-i", IMAGE], 1),
        (["bench", DIGITS, "--runs", 2], 1),
        (["run", DIGITS, "--each", digits], 5),
        (["classify", DIGITS, digits], 5),
    ]:
        result = onnxlab(*command, *words, status=1)
        found = "device 2 differs from device 1 in output 'probabilities': 1 of 10 values differs"
        assert result.stderr.count(found) == count
        assert "The 3 devices gave different outputs" + " in 5 of 10" * (count > 1) in result.stdout
        assert onnxlab_json(*command, *words, status=1)["devices_match"] is False


def test_a_plugin_adds_an_operator_and_edits_the_model(plugin):
    x = np.array([2, 6], np.float32)
    model = make_model([helper.make_node("Halve", ["x"], ["y"])], {"x": x}, ["y"])
    assert_close(run_onnxlab(model, {"x": x}, "--plugin", plugin), {"y": x / 2})
    words = ["--plugin", plugin, "--plugin", f"{plugin}=insert Neg x", "--devices", 1]
    assert_close(run_onnxlab(model, {"x": x}, *words), {"y": -x / 2})
