"""Measures what profiling adds to a run: `profile` beside `bench`, taking turns.

Usage: profiling.py MODEL... [--binary PATH] [--seconds S] [--rounds N]

Each side's figure is the mean time of a run, in its quickest round. For `profile` that is all the
time from its first run to its last, so it includes the bookkeeping between them.
"""

import argparse
import json
import subprocess
from pathlib import Path


def mean_ms(binary: Path, command: str, model: Path, runs: int) -> float:
    words = [str(binary), command, str(model), "--threads", "1", "--runs", str(runs), "--json"]
    printed = subprocess.run(words, capture_output=True, check=True).stdout
    return float(json.loads(printed)["mean_ms"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+", type=Path)
    parser.add_argument("--binary", type=Path, default=Path("build/onnxlab"))
    parser.add_argument("--seconds", type=float, default=0.5)
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    for model in options.models:
        runs = max(5, int(1e3 * options.seconds / mean_ms(options.binary, "bench", model, 5)))
        rounds = [
            [mean_ms(options.binary, command, model, runs) for command in ("bench", "profile")]
            for _ in range(options.rounds)
        ]
        plain, profiled = map(min, zip(*rounds, strict=True))
        print(f"{model}: {plain:.4g} ms, profiled {profiled:.4g} ms, {profiled / plain - 1:+.1%}")


if __name__ == "__main__":
    main()
