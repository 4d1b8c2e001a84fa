"""The backend tests that ship with the onnx package, at their own tolerances."""

from pathlib import Path

import onnx
import pytest
from onnx import helper

from harness import IS_WEBASSEMBLY, onnxlab, onnxlab_json, shared

DATA = Path(onnx.__file__).parent / "backend/test/data"
FOLDERS = sorted(path.parent for path in DATA.glob("*/*/model.onnx"))

# Folders that we refuse, and words that the refusal must have.
REFUSED = {
    # A training operator.
    "test_gradient_of_add": "Gradient",
    "test_gradient_of_add_and_mul": "Gradient",
    # Codecs that we do not link.
    **{
        f"test_image_decoder_decode_{codec}_rgb": "only PNG, JPEG and PPM can be decoded"
        for codec in ["bmp", "jpeg2k", "tiff", "webp"]
    },
}
if IS_WEBASSEMBLY:
    REFUSED |= {
        f"test_regex_full_match_{case}": "PCRE2" for case in ["basic", "email_domain", "empty"]
    }

# Their expected values are draws from a generator whose state the model does not give.
UNREPEATABLE = {
    f"test_bernoulli{a}{b}" for a in ["", "_double", "_seed"] for b in ["", "_expanded"]
}


@pytest.mark.parametrize("options", [[], ["--no-optimize"]], ids=["optimized", "as_written"])
def test_every_folder_passes_or_is_listed_with_its_reason(options, isa):
    report = onnxlab_json("test", *FOLDERS, *options, status=None, isa=isa)
    assert len(report["tests"]) == 1905
    surprises = []
    for test in report["tests"]:
        name = Path(test["folder"]).name
        if name in REFUSED:
            as_expected = test["result"] == "error" and REFUSED[name] in test["message"]
        elif name in UNREPEATABLE:
            as_expected = test["result"] != "error"
        else:
            as_expected = test["result"] == "passed"
        if not as_expected:
            surprises.append(f"{name}: {test['result']}: {test['message']}")
    assert not surprises, "\n".join(surprises)


def test_the_models_that_have_broken_other_tools(isa):
    for options in [[], ["--no-optimize"]]:
        onnxlab("test", shared("cases"), "--rtol", 1e-4, "--atol", 1e-5, *options, isa=isa)


OUR_TYPE_NAMES = {"object": "string", "float4_e2m1fn": "float4e2m1", "float8_e8m0fnu": "float8e8m0"}


def without_annotations(folder):
    """Small inputs become constants, since shapes may depend on their values."""
    model = onnx.load(folder / "model.onnx")
    graph = model.graph
    stored = {weight.name for weight in graph.initializer}
    for k, value in enumerate(value for value in graph.input if value.name not in stored):
        if value.type.HasField("tensor_type"):
            tensor = onnx.load_tensor(folder / f"test_data_set_0/input_{k}.pb")
            if k and len(tensor.dims) < 2:
                tensor.name = value.name
                graph.initializer.append(tensor)
    is_tensor = [output.type.HasField("tensor_type") for output in graph.output]
    for output in graph.output:
        output.ClearField("type")
    graph.ClearField("value_info")
    return model, is_tensor


@pytest.mark.slow
def test_inferred_shapes_agree_with_the_computed_ones(tmp_path):
    outputs = fully_known = 0
    for folder in FOLDERS:
        model, is_tensor = without_annotations(folder)
        onnx.save(model, tmp_path / "model.onnx")
        info = onnxlab_json("info", tmp_path / "model.onnx")
        assert not info["problems"], folder.name
        for k, inferred in enumerate(info["outputs"]):
            if not is_tensor[k]:
                continue
            computed = onnx.load_tensor(folder / f"test_data_set_0/output_{k}.pb")
            dtype = helper.tensor_dtype_to_np_dtype(computed.data_type).name
            dtype = OUR_TYPE_NAMES.get(dtype, dtype.replace("_", ""))
            assert inferred["dtype"] in (None, dtype), folder.name
            outputs += 1
            if inferred["shape"] is not None:
                pairs = zip(inferred["shape"], computed.dims, strict=True)
                assert all(a == b or not isinstance(a, int) for a, b in pairs), folder.name
                fully_known += (inferred["dtype"], inferred["shape"]) == (
                    dtype,
                    list(computed.dims),
                )
    assert fully_known > 0.95 * outputs, "only sizes that depend on data may stay unknown"
