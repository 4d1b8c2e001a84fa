"""`compare --against` a folder of values that NumPy computed."""

import numpy as np
import pytest

from graph_text import parsed
from harness import onnxlab_json, refusal, saved, write_tensors

MODEL = "g (float[4] x) => (float[4] y) { [sine] a = Sin(x) [exp] b = Exp(a) [neg] y = Neg(b) }"
X = np.array([0.5, -1, 2, 3], np.float32)


@pytest.mark.parametrize("error", [0, 0.01])
def test_a_folder_of_named_arrays(error, tmp_path):
    model, folder = saved(parsed(MODEL), tmp_path), tmp_path / "values"
    folder.mkdir()
    (folder / "notes.txt").write_text("passed over")
    b = np.exp(np.sin(X)) + error
    for name, value in {"x": X, "a": np.sin(X), "b": b, "y": -b}.items():
        np.save(folder / name, value)
    report = onnxlab_json("compare", model, "--against", folder, status=int(error > 0))
    assert (report["first_divergence"] or {}).get("node") == ("exp" if error else None)


@pytest.mark.parametrize(("sign", "status"), [(-1, 0), (1, 1)])
def test_a_test_data_set(sign, status, tmp_path):
    model, folder = saved(parsed(MODEL), tmp_path), tmp_path / "test_data_set_0"
    folder.mkdir()
    assert "has no output_0.pb" in refusal("compare", model, "--against", folder)
    write_tensors(folder, "input", {"": X})
    write_tensors(folder, "output", {"": sign * np.exp(np.sin(X))})
    report = onnxlab_json("compare", model, "--against", folder, status=status)
    assert report["match"] == (status == 0)
