"""Building reduced runtimes, and running models through them and through the full library."""

import os
import platform
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from onnx import helper

ROOT = Path(__file__).resolve().parents[2]
IS_X86 = platform.machine() in ("x86_64", "AMD64")
SHARED_SUFFIX = ".dylib" if platform.system() == "Darwin" else ".so"


def checked(*command):
    result = subprocess.run([*map(str, command)], capture_output=True, text=True)
    assert not result.returncode, f"{command}\n{result.stdout}{result.stderr}"
    return result.stdout + result.stderr


class Runtime:
    """A built libonnxlab in `folder`, with tests/reduced/caller.c linked against it."""

    def __init__(self, folder, static=False):
        self.library = folder / f"libonnxlab{SHARED_SUFFIX}"
        self.caller = folder / ("static-caller" if static else "caller")
        library = [folder / "libonnxlab.a", "-lm", "-pthread"] if static else [self.library]
        source = Path(__file__).with_name("caller.c")
        rpath = f"-Wl,-rpath,{folder}"
        checked("cc", f"-I{ROOT}/include", source, *library, rpath, "-o", self.caller)

    def call(self, model, feeds, isa, runs=1):
        with tempfile.TemporaryDirectory() as name:
            words = []
            for k, (input_name, array) in enumerate(feeds.items()):
                array = np.asarray(array)
                array.tofile(f"{name}/{k}")
                dtype = str(helper.np_dtype_to_tensor_dtype(array.dtype))
                words += [input_name, dtype, "x".join(map(str, array.shape)), f"{name}/{k}"]
            env = {**os.environ, "ONNXLAB_ISA": isa or ""}
            command = [self.caller, model, str(runs), *words]
            return subprocess.run(command, capture_output=True, env=env)

    def milliseconds(self, model, feeds, isa, runs):
        return float(self.call(model, feeds, isa, runs).stderr.splitlines()[-1])

    def stripped_size(self):
        with tempfile.TemporaryDirectory() as name:
            checked("strip", "-x", "-o", f"{name}/copy", self.library)
            if SHARED_SUFFIX == ".so":
                checked("strip", f"{name}/copy")
            return Path(name, "copy").stat().st_size


def build(config, sets="avx2"):
    """Each build replaces the last, and compiles only what differs from it."""
    folder = ROOT / "build/reduced"
    options = [f"-DOXL_OPS_CONFIG={config}", *[f"-DOXL_INSTRUCTION_SETS={sets}"] * IS_X86]
    checked("cmake", "-S", ROOT, "-B", folder, "-G", "Ninja", "-DOXL_WERROR=ON", *options)
    checked("cmake", "--build", folder)
    return Runtime(folder)


def full_runtime(binary):
    """The library that was built with the program."""
    folders = [binary.parent, binary.parent / "release"]
    return Runtime(next(f for f in folders if (f / f"libonnxlab{SHARED_SUFFIX}").exists()))
