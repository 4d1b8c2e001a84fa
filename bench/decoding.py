"""Decoding with a key and value cache, in tokens per second. Both sides choose each next token,
but are given the prompt's last one again, so that their results stay comparable."""

import json
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnxruntime import OrtValue

from contenders import LARGEST_ERROR, Arrays, alternate, job_for, largest_error, ort_session
from latency import ORT, Bench
from models import made_once
from report import Target, figure, threads_label
from workloads import LARGEST_INT8_ERROR

SMOLLM = "HuggingFaceTB/SmolLM2-135M-Instruct"
GROUPED = "GroupQueryAttention"
FEED_BACK = ["--feed", "present*=past*"]
SIZES: dict[str, dict[str, int]] = {
    "small": {"layers": 8, "heads": 8, "key_heads": 2, "features": 32, "hidden": 704},
    "SmolLM2": {"layers": 30, "heads": 9, "key_heads": 3, "features": 64, "hidden": 1536},
}
SIZES["small"] |= {"words": 2048, "positions": 2048}
SIZES["SmolLM2"] |= {"words": 49152, "positions": 2048, "theta": 100000}


@dataclass(frozen=True)
class Decoding:
    size: str
    form: str
    prompt: int
    tokens: int
    bits: int = 0

    @property
    def name(self) -> str:
        return f"{self.size}, {self.form}" + f", {self.bits}-bit" * bool(self.bits)


CASES = [
    Decoding("small", "plain", 512, 128),
    Decoding("small", "Attention", 512, 128),
    Decoding("small", GROUPED, 512, 128),
    Decoding("SmolLM2", "plain", 128, 16),
    Decoding("SmolLM2", GROUPED, 128, 16),
    Decoding("SmolLM2", GROUPED, 128, 32, bits=8),
    Decoding("SmolLM2", GROUPED, 128, 32, bits=4),
]


def smollm_weights() -> Callable[..., Any]:
    """Its file holds bfloat16, which is the upper half of float32."""
    from huggingface_hub import hf_hub_download

    data = np.memmap(hf_hub_download(SMOLLM, "model.safetensors"), np.uint8, "r")
    start = 8 + int(data[:8].view("<u8")[0])
    index = json.loads(data[8:start].tobytes())

    def weight(name: str, *shape: int) -> Any:
        begin, end = index[name.replace("lm_head", "model.embed_tokens")]["data_offsets"]
        halves = data[start + begin : start + end].view("<u2")
        return (halves.astype(np.uint32) << 16).view(np.float32).reshape(shape)

    return weight


def build(case: Decoding, path: Path) -> None:
    from decoders import Decoder, Sizes

    decoder = Decoder(case.form, Sizes(**SIZES[case.size]), case.bits)
    if case.size == "SmolLM2":
        decoder.weight = smollm_weights()
    onnx.save(decoder.build(), path)


def prompt_of(case: Decoding) -> Arrays:
    sizes = SIZES[case.size]
    empty = np.zeros((1, sizes["key_heads"], 0, sizes["features"]), np.float32)
    return {
        "input_ids": np.random.default_rng(0).integers(0, sizes["words"], (1, case.prompt)),
        "attention_mask": np.ones((1, case.prompt), np.int64),
        "position_ids": np.arange(case.prompt)[None],
        **{f"past.{i}.{part}": empty for i in range(sizes["layers"]) for part in ("key", "value")},
    }


def decode_with_ort(session: Any, case: Decoding) -> tuple[list[float], NDArray[Any]]:
    """Gives the times of its runs, and the last scores. The cache is never handed to Python. With
    GroupQueryAttention past and present share one buffer, as in its library for generating text."""
    feeds, binding, times_ms = prompt_of(case), session.io_binding(), []
    caches = {name: feeds.pop(name) for name in list(feeds) if name.startswith("past")}
    room = [(0, 0), (0, 0), (0, (case.prompt + case.tokens) * (case.form == GROUPED)), (0, 0)]
    values = [OrtValue.ortvalue_from_numpy(np.pad(cache, room)) for cache in caches.values()]
    for total in range(case.prompt + 1, case.prompt + case.tokens + 2):
        binding.bind_output("token")
        binding.bind_output(session.get_outputs()[-1].name)
        for name, array in feeds.items():
            binding.bind_cpu_input(name, array)
        for name, value in zip(caches, values, strict=True):
            binding.bind_ortvalue_input(name, value)
            if case.form == GROUPED:
                binding.bind_ortvalue_output(name.replace("past", "present"), value)
            else:
                binding.bind_output(name.replace("past", "present"))
        start = time.perf_counter()
        session.run_with_iobinding(binding)
        times_ms.append(1e3 * (time.perf_counter() - start))
        outputs = binding.get_outputs()
        feeds = {
            "input_ids": feeds["input_ids"][:, -1:].copy(),
            "attention_mask": np.ones((1, total), np.int64),
            "position_ids": np.array([[total - 1]]),
        }
        if case.form != GROUPED:
            # What get_outputs gives lives only as long as its binding stays as it is.
            values, binding = [outputs[2 + i] for i in range(len(caches))], session.io_binding()
    return times_ms[1:], outputs[1].numpy().copy()


def time_case(bench: Bench, case: Decoding, threads: int) -> tuple[float, float, float]:
    """Our milliseconds for a token, ONNX Runtime's, and the error at the last token."""
    name = f"decoders/{case.size}_{case.form}_{case.bits}.onnx"
    with job_for(made_once(name, partial(build, case)), prompt_of(case), threads) as job:
        session = ort_session(job)
        scores = bench.ours.outputs(job, *FEED_BACK, "--runs", 1 + case.tokens)[-1]
        error = largest_error([scores], [decode_with_ort(session, case)[1]])
        if not error <= (LARGEST_INT8_ERROR if case.bits else LARGEST_ERROR):
            bench.report.all_match = False
            return np.nan, np.nan, error
        sides: list[Callable[[], list[float]]] = [
            partial(bench.ours.turn(job, *FEED_BACK), 0, case.tokens),
            lambda: decode_with_ort(session, case)[0],
        ]
        ours, theirs = alternate(sides, bench.rounds)
    return ours, theirs, error


def time_decoding(bench: Bench) -> None:
    report, target = bench.report, Target("Decoding with a KV cache", ORT, 1.3)
    report.section(
        target.work,
        "Llama-style decoders in three exported forms: a small one with seeded float32 weights, "
        "and SmolLM2-135M with its own, as float32 or as MatMulNBits in blocks of 32 at accuracy "
        "level 4. The speed is that of the median token after the prompt.",
    )
    cases = [case for case in CASES if all(word in case.name for word in bench.wanted)]
    for threads in bench.threads:
        first = f"{threads_label(threads)}, tokens/s"
        report.table(first, "Prompt", "onnxlab", ORT, "Ratio", "Error")
        for case in cases:
            ours, theirs, error = time_case(bench, case, threads)
            ratio = report.note(target, threads, case.name, theirs / ours)
            speeds = figure(1e3 / ours), figure(1e3 / theirs)
            report.row(case.name, str(case.prompt), *speeds, ratio, f"{error:.0e}")
        report.row("Geometric mean", "", "", "", report.mean(target, threads), "")
