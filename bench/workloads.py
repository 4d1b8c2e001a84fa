"""The models and inputs of each part. What has to be made is kept under build/bench."""

import json
import logging
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import onnx
from onnxruntime import quantization

from contenders import LARGEST_ERROR, Arrays, Onnxlab, job_for
from models import SHARED, Model, choose, inputs_of, made_once, shared_graphs

# A last-bit difference can tip the rounding of an integer, which later layers then amplify.
LARGEST_INT8_ERROR = 0.15
INT8_GRAPHS = ("resnet50", "mobilenet_v2", "minilm_l6")
ODD_IMAGES = ((161, 203), (97, 131), (299, 251))
ODD_LENGTH = 77
TINY = {
    "anomalies": ("ad01_fp32", "ad01_int8"),
    "keywords": ("kws_ref_model_float32", "kws_ref_model"),
    "images": ("pretrainedResnet", "pretrainedResnet_quant"),
    "wake words": ("vww_96_float", "vww_96_int8"),
}


@dataclass(frozen=True)
class Case:
    name: str
    path: Path
    inputs: Arrays
    tolerance: float = LARGEST_ERROR
    original: Path | None = None  # The TFLite file that it was converted from.


def graphs(wanted: list[str]) -> Iterator[Case]:
    for model in choose(wanted):
        yield Case(model.name, model.path, inputs_of(model))


def with_free_axes(case: Case, axes: list[int], path: Path) -> None:
    model = onnx.load(case.path)
    for axis in axes:
        model.graph.input[0].type.tensor_type.shape.dim[axis].dim_param = f"free{axis}"
    model.graph.ClearField("value_info")
    for output in model.graph.output:
        output.type.tensor_type.ClearField("shape")
    onnx.save(model, path, format="protobuf")


def resized(case: Case, sizes: dict[int, int], label: str) -> Case:
    """The inputs repeat to fill their new shapes."""
    inputs = {
        name: np.resize(array, [sizes.get(axis, size) for axis, size in enumerate(array.shape)])
        for name, array in case.inputs.items()
    }
    declared = onnx.load(case.path).graph.input[0].type.tensor_type.shape.dim
    path = case.path
    if fixed := [axis for axis in sizes if declared[axis].dim_value]:
        path = made_once(f"free/{case.name}.onnx", partial(with_free_axes, case, fixed))
    return replace(case, name=f"{case.name}, {label}", path=path, inputs=inputs)


def other_shapes(wanted: list[str]) -> Iterator[Case]:
    """The transformer for images has learnt positions, and so takes only one size."""
    for index, case in enumerate(graphs(wanted)):
        rank = next(iter(case.inputs.values())).ndim
        batch_axis = int(case.name == "lstm_tagger")
        yield resized(case, {batch_axis: 8}, "batch 8")
        if case.name in ("lstm_tagger", "minilm_l6"):
            yield resized(case, {1 - batch_axis: ODD_LENGTH}, f"length {ODD_LENGTH}")
        elif rank == 4 and case.name in shared_graphs() and case.name != "vit_tiny":
            height, width = ODD_IMAGES[index % len(ODD_IMAGES)]
            yield resized(case, {2: height, 3: width}, f"{height}x{width}")


def trained() -> Iterator[Case]:
    import published

    for name, (path, inputs) in published.samples().items():
        yield Case(name, Path(path), inputs)


def tiny(ours: Onnxlab, integers: bool) -> Iterator[Case]:
    """ONNX Runtime runs what `onnxlab convert` makes of each file."""

    def convert(original: Path, path: Path) -> None:
        ours.call("convert", original, "-o", path)

    for name, files in TINY.items():
        original = SHARED / "mlperf-tiny" / f"{files[integers]}.tflite"
        if not original.exists():
            continue
        path = made_once(f"tiny/{original.stem}.onnx", partial(convert, original), ours.binary)
        inputs, rng = inputs_of(Model(name, path), quietly=True), np.random.default_rng(0)
        if integers:
            inputs = {k: rng.integers(-128, 128, x.shape, np.int8) for k, x in inputs.items()}
        yield Case(name, path, inputs, LARGEST_INT8_ERROR if integers else LARGEST_ERROR, original)


class OneSample(quantization.CalibrationDataReader):  # type: ignore[misc]
    def __init__(self, inputs: Arrays) -> None:
        self.left = [inputs]

    def get_next(self) -> Arrays | None:
        return self.left.pop() if self.left else None


def quantize_with_ort(case: Case, path: Path) -> None:
    """As its manual advises: statically for convolutions, dynamically for transformers. The weights
    have seven bits, without which its sums overflow on processors that lack VNNI."""
    logging.disable(logging.WARNING)
    if "input_ids" in case.inputs:
        quantization.quantize_dynamic(case.path, path, reduce_range=True)
        return
    prepared = path.with_name("prepared.onnx")
    quantization.quant_pre_process(case.path, prepared, skip_symbolic_shape=True)
    options = {"per_channel": True, "reduce_range": True}
    unsigned = quantization.QuantType.QUInt8
    quantization.quantize_static(
        prepared, path, OneSample(case.inputs), activation_type=unsigned, **options
    )
    prepared.unlink()


def quantize_with_onnxlab(ours: Onnxlab, case: Case, path: Path) -> None:
    with job_for(case.path, case.inputs, 1) as job:
        ours.call("quantize", case.path, "--calibrate", job.inputs, "--no-check", "-o", path)


def int8(ours: Onnxlab, wanted: list[str]) -> Iterator[Case]:
    quantizers: dict[str, Callable[[Case, Path], None]] = {
        "ORT": quantize_with_ort,
        "onnxlab": partial(quantize_with_onnxlab, ours),
    }
    for case in graphs(wanted or [name for name in INT8_GRAPHS if name in shared_graphs()]):
        for maker, quantize in quantizers.items():
            source = ours.binary if maker == "onnxlab" else case.path
            path = made_once(f"int8/{case.name}_{maker}.onnx", partial(quantize, case), source)
            yield Case(f"{case.name}, by {maker}", path, case.inputs, LARGEST_INT8_ERROR)


def gflop_of(ours: Onnxlab, case: Case) -> float:
    with job_for(case.path, case.inputs, 1) as job:
        profile = ours.call_on(job, "profile", "--warmup", 0, "--runs", 1, "--json")
    return float(json.loads(profile)["flops"]) / 1e9
