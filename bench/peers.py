"""OpenVINO and LiteRT, which only some parts of the benchmark load."""

import sys
import time
from functools import partial
from pathlib import Path
from statistics import median

from contenders import Job, Loaded, timed


def load_openvino(job: Job) -> Loaded:
    # Its converter is not needed, and would start its telemetry wherever that is installed.
    sys.modules.setdefault("openvino.tools.ovc", None)  # type: ignore[arg-type]
    import openvino

    core, feeds = openvino.Core(), job.feeds()
    core.get_versions("CPU")  # Loads the plug-in.
    settings = {
        "PERFORMANCE_HINT": "LATENCY",
        "INFERENCE_PRECISION_HINT": "f32",
        "INFERENCE_NUM_THREADS": job.threads,
        "NUM_STREAMS": 1,
    }
    start = time.perf_counter()
    model = core.read_model(job.model)
    model.reshape({name: list(array.shape) for name, array in feeds.items()})
    request = core.compile_model(model, "CPU", settings).create_infer_request()
    outputs = list(request.infer(feeds).values())
    start_ms = 1e3 * (time.perf_counter() - start)
    # The inputs stay where they are, and the outputs are not copied.
    return Loaded(outputs, start_ms, partial(timed, partial(request.infer, share_outputs=True)))


def load_litert(job: Job, original: Path) -> Loaded:
    """With XNNPACK, which is its default. The cost of a call from Python is taken off its times."""
    from ai_edge_litert.interpreter import Interpreter

    start = time.perf_counter()
    interpreter = Interpreter(str(original), num_threads=job.threads)
    interpreter.allocate_tensors()
    for detail, array in zip(interpreter.get_input_details(), job.feeds().values(), strict=True):
        interpreter.set_tensor(detail["index"], array)
    interpreter.invoke()
    start_ms = 1e3 * (time.perf_counter() - start)
    outputs = [interpreter.get_tensor(each["index"]) for each in interpreter.get_output_details()]

    def turn(warmup: int, runs: int) -> list[float]:
        bare = interpreter._interpreter
        call_ms = median(timed(partial(bare.NumTensors, 0), 10, 100))
        return [ms - call_ms for ms in timed(partial(bare.Invoke, 0), warmup, runs)]

    return Loaded(outputs, start_ms, turn)
