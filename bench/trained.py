"""Trained models with real data, for judging quantizers. All is kept under build/bench/trained.

The networks are timm's, rebuilt as ONNX from their published weights. The photographs come with
scikit-image and scikit-learn, the clothes are Zalando's Fashion-MNIST from Debian's package
dataset-fashion-mnist, and the sentences are from Python's own reference manual.
"""

import gzip
import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from pydoc_data.topics import topics
from typing import Any

import numpy as np
import onnx
import onnxruntime
import skimage
import sklearn
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper
from PIL import Image
from safetensors.numpy import load_file
from sklearn.linear_model import LogisticRegression

from models import STORE

Array = NDArray[Any]
Sample = dict[str, Array]

FASHION = Path("/usr/share/datasets/fashion-mnist")
MINILM = "Xenova/all-MiniLM-L6-v2"
NETWORKS = {
    "resnet18": "timm/resnet18.a1_in1k",
    "resnet50": "timm/resnet50.a1_in1k",
    "mobilenet_v2": "timm/mobilenetv2_100.ra_in1k",
    "mobilenet_v3": "timm/mobilenetv3_small_100.lamb_in1k",
    "efficientnet_b0": "timm/efficientnet_b0.ra_in1k",
}
CALIBRATION_SAMPLES = 100


@dataclass(frozen=True)
class Task:
    """Both folders hold one .npz for each sample; a test sample may have a `label`."""

    name: str
    model: Path
    calibration: Path
    test: Path


class Network:
    """Builds the graph as an exporter would, with batch normalization left in."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.weights: dict[str, Array] = load_file(
            hf_hub_download(NETWORKS[name], "model.safetensors")
        )
        self.weights |= {"zero": np.array(0, np.float32), "six": np.array(6, np.float32)}
        self.nodes: list[onnx.NodeProto] = []
        self.features = self.resnet() if name.startswith("resnet") else self.mobile()

    def add(self, op: str, *inputs: str, name: str = "", **attrs: Any) -> str:
        name = name or f"{op.lower()}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(op, inputs, [f"{name}_out"], name, **attrs))
        return f"{name}_out"

    def parts(self, layer: str, *kinds: str) -> list[str]:
        return [f"{layer}.{kind}" for kind in kinds if f"{layer}.{kind}" in self.weights]

    def conv(self, x: str, layer: str, norm: str = "", stride: int = 1) -> str:
        shape = self.weights[f"{layer}.weight"].shape
        attrs = {"strides": [stride] * 2, "pads": [shape[2] // 2] * 4}
        group = shape[0] if shape[1] == 1 else 1
        x = self.add(
            "Conv", x, *self.parts(layer, "weight", "bias"), name=layer, group=group, **attrs
        )
        kinds = "weight", "bias", "running_mean", "running_var"
        return self.add("BatchNormalization", x, *self.parts(norm, *kinds)) if norm else x

    def activate(self, x: str, gentle: bool = True) -> str:
        if self.name == "efficientnet_b0":
            return self.add("Mul", x, self.add("Sigmoid", x))
        if self.name == "mobilenet_v2":
            return self.add("Clip", x, "zero", "six")
        return self.add("HardSwish" if self.name == "mobilenet_v3" and gentle else "Relu", x)

    def blocks(self, pattern: str) -> list[tuple[str, int, int]]:
        found = {m for key in self.weights for m in re.findall(pattern, key)}
        return sorted(((n, int(s), int(i)) for n, s, i in found), key=lambda block: block[1:])

    def resnet(self) -> str:
        x = self.activate(self.conv("image", "conv1", "bn1", 2))
        x = self.add("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
        depth = 3 if self.name == "resnet50" else 2
        for block, stage, index in self.blocks(r"^(layer(\d)\.(\d+))\."):
            y, stride = x, 2 if stage > 1 and not index else 1
            for i in range(1, depth + 1):
                step = stride if i == depth - 1 else 1
                y = self.conv(y, f"{block}.conv{i}", f"{block}.bn{i}", step)
                y = self.activate(y) if i < depth else y
            if self.parts(f"{block}.downsample.0", "weight"):
                x = self.conv(x, f"{block}.downsample.0", f"{block}.downsample.1", stride)
            x = self.activate(self.add("Add", y, x))
        return self.add("Flatten", self.add("GlobalAveragePool", x))

    def mobile(self) -> str:
        v3 = self.name == "mobilenet_v3"
        x = self.activate(self.conv("image", "conv_stem", "bn1", 2))
        for block, stage, index in self.blocks(r"^(blocks\.(\d)\.(\d+))\."):
            if self.parts(f"{block}.conv", "weight"):
                x = self.activate(self.conv(x, f"{block}.conv", f"{block}.bn1"))
                continue
            stride = 2 if stage in ((0, 1, 2, 4) if v3 else (1, 2, 3, 5)) and not index else 1
            y, norms = x, iter(f"{block}.bn{i}" for i in (1, 2, 3))
            if stage:
                y = self.activate(self.conv(y, f"{block}.conv_pw", next(norms)), stage > 1)
            y = self.activate(self.conv(y, f"{block}.conv_dw", next(norms), stride), stage > 1)
            if self.parts(f"{block}.se.conv_reduce", "weight"):
                gate = self.conv(self.add("GlobalAveragePool", y), f"{block}.se.conv_reduce")
                gate = self.conv(self.activate(gate, False), f"{block}.se.conv_expand")
                gate = (
                    self.add("HardSigmoid", gate, alpha=1 / 6) if v3 else self.add("Sigmoid", gate)
                )
                y = self.add("Mul", y, gate)
            y = self.conv(y, f"{block}.conv_pwl" if stage else f"{block}.conv_pw", next(norms))
            x = self.add("Add", y, x) if index else y
        if v3:
            x = self.activate(self.conv(self.add("GlobalAveragePool", x), "conv_head"))
        else:
            x = self.add("GlobalAveragePool", self.activate(self.conv(x, "conv_head", "bn2")))
        return self.add("Flatten", x)

    def model(self, size: int, head: tuple[Array, Array] | None = None) -> onnx.ModelProto:
        """With ImageNet's classifier, or another's weight and bias."""
        own = "fc" if self.name.startswith("resnet") else "classifier"
        matrix, bias = head or (self.weights[f"{own}.weight"], self.weights[f"{own}.bias"])
        weights = self.weights | {"w": matrix.astype(np.float32), "b": bias.astype(np.float32)}
        last = helper.make_node("Gemm", [self.features, "w", "b"], ["logits"], own, transB=1)
        used = dict.fromkeys(name for node in [*self.nodes, last] for name in node.input)
        graph = helper.make_graph(
            [*self.nodes, last],
            self.name,
            [helper.make_tensor_value_info("image", TensorProto.FLOAT, ["batch", 3, size, size])],
            [helper.make_tensor_value_info("logits", TensorProto.FLOAT, ["batch", len(bias)])],
            [numpy_helper.from_array(weights[name], name) for name in used if name in weights],
        )
        return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)


def normalized(picture: Image.Image, size: int) -> Array:
    pixels = np.asarray(picture.convert("RGB").resize((size, size), Image.Resampling.BILINEAR))
    scaled = (pixels / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    return np.ascontiguousarray(scaled.transpose(2, 0, 1)[None], np.float32)


def photographs(count: int, seed: int) -> Iterator[Sample]:
    """Random crops, half of them mirrored."""
    names = "astronaut.png chelsea.png coffee.png rocket.jpg motorcycle_left.png camera.png"
    paths = [
        Path(skimage.__file__).with_name("data") / name
        for name in [*names.split(), "coins.png", "brick.png"]
    ]
    paths += sorted(Path(sklearn.__file__).parent.glob("datasets/images/*.jpg"))
    pictures, rng = [Image.open(path) for path in paths], np.random.default_rng(seed)
    for i in range(count):
        picture = pictures[i % len(pictures)]
        side = int(min(picture.size) * rng.uniform(0.4, 1))
        x, y = (int(rng.integers(0, length - side + 1)) for length in picture.size)
        image = normalized(picture.crop((x, y, x + side, y + side)), 224)
        yield {"image": image[..., ::-1] if rng.random() < 0.5 else image}


def clothes(part: str, count: int, size: int) -> Iterator[Sample]:
    with gzip.open(FASHION / f"{part}-images-idx3-ubyte.gz") as file:
        images = np.frombuffer(file.read(16 + 784 * count), np.uint8, offset=16)
    with gzip.open(FASHION / f"{part}-labels-idx1-ubyte.gz") as file:
        labels = np.frombuffer(file.read(8 + count), np.uint8, offset=8)
    for image, label in zip(images.reshape(-1, 28, 28), labels, strict=True):
        yield {"image": normalized(Image.fromarray(image), size), "label": np.array([label])}


def word_pieces(sentence: str, vocabulary: dict[str, int]) -> list[int]:
    """BERT's tokens of plain ASCII: the longest known piece first."""
    ids = [vocabulary["[CLS]"]]
    for word in re.findall(r"\w+|\S", sentence.lower()):
        mark = ""
        while word:
            size = next(n for n in range(len(word), 0, -1) if mark + word[:n] in vocabulary)
            ids.append(vocabulary[mark + word[:size]])
            word, mark = word[size:], "##"
    return [*ids, vocabulary["[SEP]"]]


def sentences(first: int, count: int) -> Iterator[Sample]:
    vocabulary = json.loads(Path(hf_hub_download(MINILM, "tokenizer.json")).read_bytes())
    text = " ".join(" ".join(topics.values()).split())
    found = sorted(set(re.findall(r"(?<=\. )[A-Z][A-Za-z ,;()'-]{60,400}\.", text)))
    for index in np.random.default_rng(0).permutation(len(found))[first : first + count]:
        ids = np.array([word_pieces(found[index], vocabulary["model"]["vocab"])], np.int64)
        yield {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": 0 * ids}


def folder_of(name: str, samples: Iterator[Sample]) -> Path:
    folder = STORE / "trained" / name
    if not folder.exists():
        partial = folder.with_suffix(".partial")
        partial.mkdir(parents=True, exist_ok=True)
        for i, sample in enumerate(samples):
            np.savez(partial / f"{i:04}.npz", allow_pickle=False, **sample)
        partial.rename(folder)
    return folder


def file_of(name: str, make: Callable[[], onnx.ModelProto]) -> Path:
    path = STORE / "trained" / f"{name}.onnx"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        onnx.save(make(), path)
    return path


def with_head_for_clothes(name: str, size: int) -> onnx.ModelProto:
    """The trained network, with a last layer that is fitted to Fashion-MNIST."""
    network = Network(name)
    probe = network.model(size)
    probe.graph.output.append(onnx.ValueInfoProto(name=network.features))
    session = onnxruntime.InferenceSession(probe.SerializeToString())
    rows = [
        (session.run([network.features], {"image": sample["image"]})[0][0], sample["label"][0])
        for sample in clothes("train", 2000, size)
    ]
    fitted = LogisticRegression(C=0.05, max_iter=300).fit(*map(np.array, zip(*rows, strict=True)))
    return network.model(size, (fitted.coef_, fitted.intercept_))


def task(name: str) -> Task:
    network, _, data = name.partition("/")
    if data == "text":
        return Task(
            name,
            Path(hf_hub_download(MINILM, "onnx/model.onnx")),
            folder_of("text_calibration", sentences(0, CALIBRATION_SAMPLES)),
            folder_of("text_test", sentences(CALIBRATION_SAMPLES, 300)),
        )
    if data == "clothes":
        unlabelled = ({"image": s["image"]} for s in clothes("train", CALIBRATION_SAMPLES, 96))
        return Task(
            name,
            file_of(f"{network}_clothes", lambda: with_head_for_clothes(network, 96)),
            folder_of("clothes_calibration", unlabelled),
            folder_of("clothes_test", clothes("t10k", 2000, 96)),
        )
    return Task(
        name,
        file_of(network, lambda: Network(network).model(224)),
        folder_of("photos_calibration", photographs(CALIBRATION_SAMPLES, 0)),
        folder_of("photos_test", photographs(200, 1)),
    )


def task_names() -> list[str]:
    names = [f"{network}/photos" for network in NETWORKS]
    if FASHION.exists():
        names += [f"{network}/clothes" for network in NETWORKS if network != "resnet50"]
    else:
        print(
            "The Debian package dataset-fashion-mnist is not installed, so its rows are left out."
        )
    return [*names, "minilm/text"]
