"""The models that the benchmark times, and the large graphs that it opens."""

import os
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from contenders import Arrays

ROOT = Path(__file__).resolve().parents[1]
SHARED = Path(os.environ.get("ONNXLAB_SHARED", ROOT.parent / "shared")) / "models"
STORE = ROOT / "build/bench"
# The tests build the decoders and fetch the trained models.
sys.path += [str(ROOT / "tests/e2e"), str(ROOT / "tests/trained")]


@dataclass(frozen=True)
class Model:
    """Its inputs are the NAME.npy files beside it, or else made up."""

    name: str
    path: Path


def made_once(name: str, make: Callable[[Path], None], source: Path | None = None) -> Path:
    """A file in the store, which is made again only when `source` is newer."""
    path = STORE / name
    if not path.exists() or (source and source.stat().st_mtime > path.stat().st_mtime):
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_name(f"partial.{path.name}")
        make(partial)
        partial.rename(path)
    return path


def install_apart(label: str, versions: dict[str, str]) -> Path:
    """Installs packages into an environment of their own, and gives its folder of programs."""
    wanted = [f"{name}=={version}" for name, version in versions.items()]
    folder = STORE / label
    done = folder / "installed"
    if not done.exists() or done.read_text().split() != wanted:
        print(f"Installing {' '.join(wanted)} into {folder}", file=sys.stderr)
        subprocess.run([sys.executable, "-m", "venv", "--clear", folder], check=True)
        pip = [str(folder / "bin/pip"), "install", "--quiet", "--disable-pip-version-check"]
        subprocess.run(pip + wanted, check=True)
        done.write_text(" ".join(wanted))
    return folder / "bin"


def shared_graphs() -> dict[str, Path]:
    return {path.name.split(".")[0]: path for path in sorted(SHARED.glob("graphs/*.graph.gz"))}


def with_weights(name: str, graph: Path) -> Model:
    path = STORE / name / "model.onnx"
    done = path.with_name("filled")
    if not done.exists():
        print(f"Filling {name} with seeded weights", file=sys.stderr)
        subprocess.run([sys.executable, SHARED / "fill_weights.py", STORE, graph], check=True)
        done.touch()
    return Model(name, path)


def choose(wanted: list[str]) -> list[Model]:
    """Each of `wanted` is a file or the name of a shared graph. None means all shared graphs."""
    graphs = shared_graphs()
    models = []
    if not graphs:
        print("../shared/models is not present, so the example stands in for its nine graphs.")
        models.append(Model("digits", ROOT / "examples/digits/model.onnx"))
    for word in wanted or graphs:
        path = Path(word)
        if word in graphs:
            models.append(with_weights(word, graphs[word]))
        elif path.is_file():
            models.append(
                Model(path.resolve().parent.name if path.stem == "model" else path.stem, path)
            )
        else:
            sys.exit(f"'{word}' is not a file, nor a shared graph ({', '.join(graphs) or 'none'})")
    return models


def inputs_of(model: Model, quietly: bool = False) -> Arrays:
    rng = np.random.default_rng(0)
    graph = onnx.load(model.path, load_external_data=False).graph
    stored = {weight.name for weight in graph.initializer}
    beside = {path.stem: path for path in model.path.parent.glob("*.npy")}
    inputs = {}
    for value in graph.input:
        if value.name in beside:
            inputs[value.name] = np.load(beside[value.name])
        elif value.name not in stored:
            tensor = value.type.tensor_type
            dtype = helper.tensor_dtype_to_np_dtype(tensor.elem_type)
            shape = [max(1, dim.dim_value) for dim in tensor.shape.dim]
            if not quietly:
                note = f"{model.name}: there is no {value.name}.npy, so it is made up as {shape}"
                print(note, file=sys.stderr)
            made_up = rng.random(shape) if dtype.kind == "f" else np.ones(shape)
            inputs[value.name] = made_up.astype(dtype)
    return inputs


def large_graph(count: int) -> Path:
    return made_once(f"residual_{count}.onnx", lambda path: onnx.save(residuals(count), path))


def residuals(count: int) -> onnx.ModelProto:
    """Residual blocks of four nodes and two weights each, and Relus to make up the count."""
    width = 16
    matrix, bias = np.eye(width, dtype=np.float32), np.zeros(width, np.float32)
    nodes, weights = [], []
    for i in range(count // 4):
        weights += [
            numpy_helper.from_array(matrix, f"w{i}"),
            numpy_helper.from_array(bias, f"b{i}"),
        ]
        nodes += [
            helper.make_node("MatMul", [f"x{i}", f"w{i}"], [f"p{i}"], f"product{i}"),
            helper.make_node("Add", [f"p{i}", f"b{i}"], [f"s{i}"], f"bias{i}"),
            helper.make_node("Tanh", [f"s{i}"], [f"t{i}"], f"tanh{i}"),
            helper.make_node("Add", [f"t{i}", f"x{i}"], [f"x{i + 1}"], f"skip{i}"),
        ]
    end = count // 4 + count % 4
    nodes += [helper.make_node("Relu", [f"x{i}"], [f"x{i + 1}"]) for i in range(count // 4, end)]
    first = helper.make_tensor_value_info("x0", TensorProto.FLOAT, ["batch", width])
    last = helper.make_tensor_value_info(f"x{end}", TensorProto.FLOAT, None)
    graph = helper.make_graph(nodes, "residual", [first], [last], weights)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
