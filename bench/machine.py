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
def peak_gflops() -> float:
    """Of one core, in float32."""
    STORE.mkdir(parents=True, exist_ok=True)
    native = "-march=native" if platform.machine() == "x86_64" else "-mcpu=native"
    command = [*shlex.split(os.environ.get("CC", "cc")), "-O3", "-ffp-contract=fast", native]
    source = Path(__file__).with_name("peak.c")
    subprocess.run([*command, source, "-o", STORE / "peak"], check=True)
    return float(subprocess.check_output([STORE / "peak"]))
