"""What the benchmark runs on."""

import os
import platform
import re
import shlex
import subprocess
import sys
from functools import cache
from pathlib import Path

from models import STORE


def processor() -> str:
    if sys.platform == "darwin":
        query = ["sysctl", "-n", "machdep.cpu.brand_string"]
        return subprocess.check_output(query, text=True).strip()
    found = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return found[1] if found else platform.machine()


@cache
def built(name: str, *flags: str) -> Path:
    """The program of a C file in this folder."""
    STORE.mkdir(parents=True, exist_ok=True)
    compiler, source = shlex.split(os.environ.get("CC", "cc")), Path(__file__).with_stem(name)
    subprocess.run([*compiler, source.with_suffix(".c"), *flags, "-o", STORE / name], check=True)
    return STORE / name


@cache
def peak_gflops() -> float:
    """Of one core, in float32."""
    native = "-march=native" if platform.machine() == "x86_64" else "-mcpu=native"
    return float(subprocess.check_output([built("peak", "-O3", "-ffp-contract=fast", native)]))
