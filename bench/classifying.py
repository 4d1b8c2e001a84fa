"""Times `onnxlab classify` beside a Pillow and ONNX Runtime script, as whole processes.

Usage: classifying.py MODEL FOLDER [--binary PATH] [--threads N] [--rounds N]

The model takes 1x3x224x224 with ImageNet's preparation. The script runs twice: in a plain loop, and
with a pool of threads that each decode and run.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path


def script(model: Path, folder: Path, workers: int, threads: int) -> None:
    import numpy as np
    import onnxruntime
    from PIL import Image

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads // workers
    session = onnxruntime.InferenceSession(str(model), options)
    name = session.get_inputs()[0].name
    mean = np.array([0.485, 0.456, 0.406], np.float32)
    deviation = np.array([0.229, 0.224, 0.225], np.float32)

    def classify(path: Path) -> int:
        picture = Image.open(path).convert("RGB")
        width, height = (side * 256 // min(picture.size) for side in picture.size)
        left, top = round((width - 224) / 2), round((height - 224) / 2)
        picture = picture.resize((width, height), Image.Resampling.BILINEAR)
        pixels = np.asarray(picture.crop((left, top, left + 224, top + 224)), np.float32)
        x = ((pixels / 255 - mean) / deviation).transpose(2, 0, 1)[None]
        return int(session.run(None, {name: x})[0].argmax())

    paths = sorted(folder.iterdir())
    with ThreadPoolExecutor(workers) as pool:
        print(json.dumps(dict(zip(map(str, paths), pool.map(classify, paths), strict=True))))


def measure(words: list[object]) -> tuple[float, float, bytes]:
    start = time.perf_counter()
    with subprocess.Popen([str(word) for word in words], stdout=subprocess.PIPE) as process:
        assert process.stdout
        printed = process.stdout.read()
        peak = os.wait4(process.pid, 0)[2].ru_maxrss / (2**20 if sys.platform == "darwin" else 1024)
    return time.perf_counter() - start, peak, printed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--binary", type=Path, default=Path("build/onnxlab"))
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--workers", type=int, help="be the script, with so many threads")
    options = parser.parse_args()
    if options.workers:
        script(options.model, options.folder, options.workers, options.threads)
        return
    shared = [options.model, options.folder, "--threads", options.threads]
    sides = {
        "onnxlab": [options.binary, "classify", *shared, "--preset", "imagenet", "--json"],
        "loop": [sys.executable, __file__, *shared, "--workers", 1],
        "pool": [sys.executable, __file__, *shared, "--workers", options.threads],
    }
    rounds = [[measure(words) for words in sides.values()] for _ in range(options.rounds)]
    for name, results in zip(sides, zip(*rounds, strict=True), strict=True):
        seconds, peak, _ = min(results)
        print(f"{name}: {seconds:.2f} s, {peak:.0f} MB")
    ours, theirs = (json.loads(result[2]) for result in rounds[0][:2])
    same = sum(image["top"][0]["class"] == theirs[image["file"]] for image in ours["images"])
    print(f"The same first class for {same} of {len(theirs)} pictures")


if __name__ == "__main__":
    main()
