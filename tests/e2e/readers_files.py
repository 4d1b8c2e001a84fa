"""Small stand-ins for the files that the manual and the help take their reader to have.

`make practice` runs this, to write those of the how-to pages. Usage: readers_files.py FOLDER
"""

import shutil
import sys
import wave
from pathlib import Path

import numpy as np
import onnx
from PIL import Image

import caffe2_nets
import tflite_models
from decoders import Decoder, Sizes, generate
from graph_text import parsed
from harness import EXAMPLE, onnxlab, ort_session, run_ort
from small_models import Builder
from test_compare import save_wrong_rewrite
from test_debug import save_overflowing_model
from test_jobs import save_detectors, save_language_model
from test_quantize_job import save_picture_classifier
from tflite_cases import RELU, VALID, conv, dense

DIGITS = EXAMPLE / "model.onnx"


def save_resnet(folder):
    b = Builder()
    features = b.Flatten(b.GlobalAveragePool(b.conv("x", 3, 4, 3, 2)))
    scores = b.Gemm(features, b.random(4, 2), np.float32([100, 0]))  # It sees only cats.
    model = b.model({"x": ("f4", ["batch", 3, 32, 32])}, scores)
    onnx.save(model, folder / "resnet.onnx")
    (folder / "photos").mkdir()
    for name in "cat.jpg", "photos/1.jpg", "photos/2.png":
        Image.open(EXAMPLE / "seven.jpg").save(folder / name)
    (folder / "names.txt").write_text("cat\ndog\n")
    (folder / "validation.csv").write_text("photos/1.jpg,0\nphotos/2.png,0\n")


def save_models_of_other_data(folder):
    save_resnet(folder)
    for name, text in {
        "pipeline": "g (float[N,1] age, float[N,1] fare) => (float[N,1] y) { y = Add(age, fare) }",
        "speech": "g (float[1,N] audio, int64[1] length) => (float[1,N] y) { y = Abs(audio) }",
        "model": "g (float[3] x, float[2,2] w) => (float[2,2] y) { y = Relu(w) }",
    }.items():
        onnx.save(parsed(text), folder / f"{name}.onnx")
    (folder / "passengers.csv").write_text("age,fare\n22,7.25\n38,71.28\n")
    with wave.open(str(folder / "hello.wav"), "wb") as sound:
        sound.setparams((1, 2, 8000, 0, "NONE", ""))
        sound.writeframes(np.arange(8000, dtype=np.int16).tobytes())


def save_decoder(folder):
    model = Decoder("plain", Sizes()).build()
    onnx.save(model, folder / "decoder.onnx")
    session = ort_session(model)
    feeds, _ = next(generate(lambda feeds: run_ort(session, feeds), [[1, 2, 3]], 1, Sizes()))
    np.savez(folder / "prompt.npz", **feeds)


def save_squeezenet(folder):
    picture = np.ones((1, 3, 224, 224), "f")
    ops = [caffe2_nets.op("Conv", "data w", kernel=1)]
    model = caffe2_nets.Model(ops, {"data": picture}, {"w": np.ones((2, 3, 1, 1), "f")})
    model.save(folder / "squeezenet")
    np.save(folder / "picture.npy", picture)
    as_text = model.save(folder / "text", text=True)
    shutil.copy(as_text / "predict_net.pbtxt", folder / "graph.pbtxt")
    shutil.copy(folder / "squeezenet/init_net.pb", folder / "weights.pb")


def save_tflite(folder):
    n = tflite_models.Net()
    dense(n, (1, 16), 16)
    return tflite_models.written(tflite_models.with_integers(n, np.int8), folder)


def save_keyword_spotter(folder):
    """It has the layers of MLPerf Tiny's, with random weights."""
    n = tflite_models.Net()
    x = conv(n, (1, 49, 10, 1), 64, (10, 4), stride=(2, 2), channels=1, activation=RELU)
    steps = {"strideH": 1, "strideW": 1}
    for _ in range(4):
        weights = n.weights(1, 3, 3, 64), n.weights(64)
        x = n.op("DEPTHWISE_CONV_2D", x, *weights, options="DepthwiseConv2D", **steps,
                 depthMultiplier=1, fusedActivationFunction=RELU)  # fmt: skip
        x = conv(n, x, 64, (1, 1), channels=64, activation=RELU)
    window = {"filterHeight": 25, "filterWidth": 5, "padding": VALID}
    x = n.op("RESHAPE", n.op("AVERAGE_POOL_2D", x, options="Pool2D", **window, **steps), [1, 64])
    x = n.op("FULLY_CONNECTED", x, n.weights(12, 64), n.weights(12), options="FullyConnected")
    n.op("SOFTMAX", x, options="Softmax", beta=1.0)
    spotter = tflite_models.with_integers(n, np.int8)
    spotter.inputs[0].name, spotter.outputs[0].name = "input_1", "Identity"
    tflite_models.written(spotter, folder).rename(folder / "kws.tflite")
    save_tflite(folder).rename(folder / "other.tflite")


def save_samples(folder):
    (folder / "samples").mkdir()
    for k, image in enumerate(np.load(EXAMPLE / "zero_to_nine.npy")):
        np.save(folder / f"samples/{k}.npy", image[None])


def save_two_versions(folder, names=("original", "optimized")):
    shutil.copy(DIGITS, folder / f"{names[0]}.onnx")
    onnxlab("edit", DIGITS, "-e", "weight conv2.bias 0", "-o", folder / f"{names[1]}.onnx")


def save_for_comparing(folder):
    save_two_versions(folder)
    shutil.copy(DIGITS, folder / "model.onnx")
    files = "--save-inputs", "inputs.json", "-o", "outputs.json"
    onnxlab("run", DIGITS, "--random-inputs", *files, cwd=folder)


def save_for_reducing(folder):
    """Only ONNX Runtime has Inverse."""
    save_two_versions(folder)
    model = parsed("g (float[2,2] x) => (float[2,2] y) { y = com.microsoft.Inverse(x) }")
    model.opset_import.append(onnx.helper.make_opsetid("com.microsoft", 1))
    onnx.save(model, folder / "model.onnx")
    (folder / "check.py").write_text("raise SystemExit('it cannot be loaded')")


def save_halves(folder):
    onnxlab("extract", DIGITS, "--to", "features", "-o", folder / "backbone.onnx")
    cut = "extract --from features --to probabilities"
    onnxlab("edit", DIGITS, "-e", cut, "-e", "rename features x", "-o", folder / "head.onnx")


FOR_HOW_TO_PAGES = {
    "deploy-a-detector": save_detectors,
    "find-a-nan": save_overflowing_model,
    "find-a-wrong-rewrite": save_wrong_rewrite,
    "operate-on-a-language-model": save_language_model,
    "quantize-to-a-budget": save_picture_classifier,
    "tflite-to-firmware": save_keyword_spotter,
}
FOR_PAGES = {
    **FOR_HOW_TO_PAGES,
    "caffe2": save_squeezenet,
    "classifying": save_resnet,
    "command-line": save_decoder,
    "devices": save_samples,
    "inputs-and-outputs": save_models_of_other_data,
    "quantizing": save_decoder,
    "tflite": save_tflite,
}
FOR_HELP = {
    "classify": save_resnet,
    "compare": save_for_comparing,
    "diff": lambda folder: save_two_versions(folder, ("before", "after")),
    "merge": save_halves,
    "reduce": save_for_reducing,
    "test": lambda folder: (folder / "onnx").symlink_to(Path(onnx.__file__).parent),
}

if __name__ == "__main__":
    for page, save in FOR_HOW_TO_PAGES.items():
        folder = Path(sys.argv[1], page)
        if not folder.exists():
            folder.mkdir(parents=True)
            save(folder)
            (folder / "examples").symlink_to(EXAMPLE.parent)
        print(f"For docs/{page}.md: cd {folder}")
