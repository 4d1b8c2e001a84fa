"""Bundles for Cortex-M, built with arm-none-eabi-gcc and run on qemu's boards."""

import re
import subprocess
from dataclasses import dataclass

import numpy as np
import pytest
from onnx.helper import make_node

from harness import (
    BINARY,
    ROOT,
    assert_close,
    make_model,
    onnxlab,
    onnxlab_json,
    run_onnxlab,
    saved,
    shared,
)
from tflite_cases import RELU, RELU6, VALID, conv, dense, depthwise
from tflite_models import Net, with_dynamic_range, with_float16, with_integers, written

CORTEX_M = ("--target", "cortex-m")


def command(*words, **options):
    result = subprocess.run(
        list(map(str, words)), capture_output=True, text=True, timeout=900, **options
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout + result.stderr


def pool(n, kind, x):
    size = {"strideH": 2, "strideW": 2, "filterHeight": 2, "filterWidth": 2}
    return n.op(kind, x, options="Pool2D", padding=VALID, **size)


def small_network():
    """The layers that models for microcontrollers are made of, with sizes that leave tails."""
    n = Net()
    x = conv(n, (1, 20, 13, 3), outputs=10, channels=3, activation=RELU)
    y = n.op("HARD_SWISH", depthwise(n, x, channels=10))
    x = n.op("ADD", x, conv(n, y, outputs=10, kernel=(1, 1), channels=10), options="Add")
    x = conv(n, pool(n, "MAX_POOL_2D", x), outputs=9, channels=10, groups=1, activation=RELU6)
    x = n.op("RESHAPE", pool(n, "AVERAGE_POOL_2D", x), [1, 135])
    dense(n, x, 135)
    return n


VARIANTS = {
    "int8": lambda net: with_integers(net, np.int8),
    "uint8": lambda net: with_integers(net, np.uint8),
    "dynamic": with_dynamic_range,
    "float16": with_float16,
    "float32": lambda net: net,
}


def own_model(variant, folder):
    folder.mkdir(exist_ok=True)
    return written(VARIANTS[variant](small_network()), folder)


@dataclass
class Firmware:
    flash: int
    ram: int
    stack: int
    instructions: list
    symbols: str
    reports: list


def random_input(port, rng):
    if port["type"] == "float32":
        return rng.uniform(0, 1, port["shape"]).astype(np.float32)
    kind = np.iinfo(port["type"])
    return rng.integers(kind.min, kind.max + 1, port["shape"]).astype(port["type"])


def run_example(first, second, folder, rng, *settings):
    """Builds examples/firmware, runs it, and checks both models against the ordinary engine."""
    folder.mkdir(exist_ok=True)
    models = {"first": first, "second": second}
    reports, wanted = [], {}
    for name, model in models.items():
        reports.append(
            onnxlab_json("compile", model, *CORTEX_M, "--name", name, "-o", folder / name)
        )
        (port,) = reports[-1]["inputs"]
        x = random_input(port, rng)
        x.tofile(folder / f"{name}.in")
        (wanted[name],) = run_onnxlab(model, {port["name"]: x}).values()
    paths = (f"ONNXLAB={BINARY}", f"FIRST={first}", f"SECOND={second}", f"BUILD={folder}")
    said = command("make", "-C", ROOT / "examples/firmware", "run", *paths, *settings)
    for name, want in wanted.items():
        got = np.fromfile(folder / f"{name}.out", want.dtype).reshape(want.shape)
        assert_close({name: got}, {name: want}, share=1e-3)
    rows = command("arm-none-eabi-size", "-A", folder / "firmware.elf").splitlines()
    sizes = {
        words[0]: int(words[1]) for row in rows if len(words := row.split()) == 3 and row[0] == "."
    }
    return Firmware(
        flash=sizes[".text"] + sizes.get(".ARM.exidx", 0) + sizes.get(".data", 0),
        ram=sizes[".bss"] + sizes.get(".data", 0) + sizes[".stack"],
        stack=int(re.findall(r"so far: (\d+)", said)[-1]),
        instructions=[int(count) for count in re.findall(r"ran in (\d+)", said)],
        symbols=command("arm-none-eabi-nm", folder / "firmware.elf"),
        reports=reports,
    )


def assert_report_is_true(firmware):
    """The example's own code and stack come on top of the bundles'."""
    flash = sum(report["flash_bytes"] for report in firmware.reports)
    code = sum(report["code_bytes"] for report in firmware.reports)
    assert abs(firmware.flash - 1200 - flash) < 0.15 * code + 500, "run `make firmware-sizes`"
    stack = max(report["stack_bytes"] for report in firmware.reports)
    assert stack / 3 < firmware.stack - 560 <= stack


def assert_fits_the_job(firmware):
    assert firmware.flash <= 64 << 10
    assert firmware.ram <= 24 << 10
    assert firmware.stack < 4 << 10
    assert not re.search(r"alloc|sbrk|\bfree\b", firmware.symbols)
    assert_report_is_true(firmware)


def test_the_keyword_spotter_and_a_second_model_fit_64_kb_of_flash_and_24_kb_of_ram(tmp_path, rng):
    spotter = shared("models/mlperf-tiny/kws_ref_model.tflite")
    n = Net()
    dense(n, n.op("RESHAPE", conv(n, (1, 16, 8, 4), stride=(2, 2), activation=RELU), [1, 256]), 256)
    firmware = run_example(spotter, written(with_integers(n, np.int8), tmp_path), tmp_path, rng)
    assert_fits_the_job(firmware)
    assert [value["bytes"] for value in firmware.reports[0]["peak_values"][:2]] == [8000, 8000]
    assert firmware.instructions[0] < 7e6  # It has 2.7 million products.


def test_two_models_of_our_own_do_too(tmp_path, rng):
    models = [own_model(variant, tmp_path / variant) for variant in ("int8", "uint8")]
    assert_fits_the_job(run_example(*models, tmp_path, rng))


def test_the_example_runs_as_it_comes(tmp_path):
    folder = ROOT / "examples/firmware"
    said = command("make", "-C", folder, "run", f"ONNXLAB={BINARY}", f"BUILD={tmp_path}")
    assert said.count("ran in") == 2


def test_models_of_floats(tmp_path, rng):
    models = [own_model(variant, tmp_path / variant) for variant in ("float32", "float16")]
    firmware = run_example(*models, tmp_path, rng, "RAM=32K")
    assert_report_is_true(firmware)
    wide, narrow = (report["weight_bytes"] for report in firmware.reports)
    assert narrow < wide - 2 * 7 * 135


@pytest.mark.parametrize(
    ("first", "second", "most_ram"),
    [
        ("pretrainedResnet_quant", "ad01_int8", 48),
        ("vww_96_int8", "ad01_fp32", 76),
        ("pretrainedResnet", "vww_96_float", 280),
    ],
)
def test_the_rest_of_mlperf_tiny(first, second, most_ram, tmp_path, rng):
    models = [shared(f"models/mlperf-tiny/{name}.tflite") for name in (first, second)]
    assert_report_is_true(run_example(*models, tmp_path, rng, "FLASH=2M", f"RAM={most_ram}K"))


def self_test(model, folder, *settings):
    onnxlab("compile", model, *CORTEX_M, "-o", folder / "bundle")
    flags = "CFLAGS=-Wall -Wextra -Werror"
    said = command("make", "-C", folder / "bundle", "all", "check", flags, *settings)
    assert "qemu-system-arm" in said
    assert "bit for bit" in said


@pytest.mark.parametrize("core", ["m0plus", "m3", "m4", "m7", "m33", "m55"])
@pytest.mark.parametrize("variant", ["int8", "dynamic"])
def test_the_self_test_passes_on_each_core(core, variant, tmp_path):
    self_test(own_model(variant, tmp_path), tmp_path, f"CPU=cortex-{core}")


def test_other_kernels_read_their_parameters_alike_with_short_enums(tmp_path, rng):
    weights = {name: rng.normal(size=(1, 16, 4)).astype(np.float32) for name in "wr"}
    nodes = [
        make_node("LSTM", ["x", "w", "r"], ["h"], hidden_size=4),
        make_node("Resize", ["h", "", "scales"], ["wide"], mode="linear"),
        make_node("ReduceMax", ["wide"], ["top"], axes=[0]),
        make_node("MatMul", ["wide", "top"], ["product"]),
        make_node("TopK", ["product", "k"], ["best", "places"]),
        make_node("Gather", ["wide", "places"], ["picked"], axis=3),
    ]
    weights |= {"scales": np.float32([1, 1, 4, 2]), "k": np.int64([2])}
    model = make_model(nodes, {"x": (np.float32, [3, 2, 4])}, ["best", "picked"], weights)
    self_test(saved(model, tmp_path), tmp_path)
