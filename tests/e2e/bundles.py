"""Building bundles cheaply, and calling them. A kernel is compiled once for each text."""

import ctypes
import hashlib
import os
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx

from harness import onnxlab_json, saved, write_tensors

STRICT = ["-Wall", "-Wextra", "-Werror"]
BAD_CALL, BAD_WEIGHTS, BAD_INPUT, PAST_BOUND = range(1, 5)


def call(*words, **options):
    result = subprocess.run(list(map(str, words)), capture_output=True, text=True, **options)
    assert result.returncode == 0, (
        f"{words[0]}: {result.returncode}\n{result.stdout}{result.stderr}"
    )
    return result.stdout


def emit(model, folder, *args, feeds=None, **options):
    """Compiles a ModelProto or a file into folder/bundle, and gives the report."""
    if isinstance(model, onnx.ModelProto):
        model = saved(model, folder)
    if feeds:
        write_tensors(folder / "in", "input", feeds)
        args = ("--inputs", folder / "in", *args)
    return onnxlab_json("compile", model, "-o", folder / "bundle", *args, **options)


def text_with_includes(path, seen):
    seen.add(path)
    text = path.read_text()
    paths = (path.parent / name for name in re.findall(r'#include "(.*)"', text))
    return text + "".join(text_with_includes(each, seen) for each in paths if each not in seen)


@dataclass
class Compiler:
    command: str
    cache: Path

    def words(self, report):
        flags = [*report["flags"].split(), *STRICT, "-fPIC"]
        return [*self.command.split(), *flags]

    def kernels(self, report):
        words, objects = self.words(report), []
        self.cache.mkdir(parents=True, exist_ok=True)
        for source in report["sources"]:
            if not source.startswith("kernels/"):
                continue
            path = Path(report["folder"]) / source
            key = hashlib.sha256(f"{words}{text_with_includes(path, set())}".encode()).hexdigest()
            objects.append(self.cache / f"{key}.o")
            if not objects[-1].exists():
                partial = self.cache / f"{key}.{os.getpid()}.o"
                call(*words, "-c", path, "-o", partial)
                partial.rename(objects[-1])
        return objects

    def link(self, report, output, *more, programs=()):
        """The bundle's own sources are compiled as one, which is quicker."""
        folder = Path(report["folder"])
        own = [name for name in report["sources"] if not name.startswith("kernels/")]
        (folder / "all.c").write_text("".join(f'#include "{name}"\n' for name in [*programs, *own]))
        words = [*self.words(report), "-O0", "-I", folder, folder / "all.c", *self.kernels(report)]
        call(*words, *more, "-o", folder / output)
        return folder / output

    def self_test(self, report, *link, emulator=()):
        program = self.link(report, "selftest", *link, programs=["programs/selftest.c"])
        return call(*emulator, program, cwd=program.parent)


class Shape(ctypes.Structure):
    _fields_ = (("rank", ctypes.c_int64), ("dims", ctypes.c_int64 * 10))


class Call(ctypes.Structure):
    _fields_ = (
        *(
            (name, ctypes.c_void_p)
            for name in "inputs outputs workspace weights shapes parallel context".split()
        ),
        ("threads", ctypes.c_int),
        ("seed", ctypes.c_uint32),
        ("error", ctypes.c_char * 200),
    )


class Failed(Exception):
    """With the status and the message."""


def aligned(size, dirt=0xA5):
    block = np.full(size + 64, dirt, np.uint8)
    return block[-block.ctypes.data % 64 :][:size]


def pointers(arrays):
    return (ctypes.c_void_p * (len(arrays) + 1))(*(array.ctypes.data for array in arrays))


class Loaded:
    """A bundle as a function from feeds to outputs. It checks that nothing else is written to."""

    GUARD = 256

    def __init__(self, compiler, report):
        self.report = report
        library = ctypes.CDLL(compiler.link(report, "bundle.so", "-shared"))
        self.function = library[f"{report['name']}_run"]

    def __call__(self, feeds, **fields):
        report = self.report
        inputs = [np.ascontiguousarray(feeds[port["name"]]) for port in report["inputs"]]
        sizes = [report["workspace_bytes"], *(port["bytes"] for port in report["outputs"])]
        workspace, *outputs = memory = [aligned(size + self.GUARD) for size in sizes]
        lists = pointers(inputs), pointers(outputs)
        shapes = (Shape * len(outputs))()
        run = Call(*map(ctypes.addressof, lists), workspace.ctypes.data)
        for name, value in {"shapes": ctypes.addressof(shapes), **fields}.items():
            setattr(run, name, value)
        status = self.function(ctypes.byref(run))
        assert all((block[-self.GUARD :] == 0xA5).all() for block in memory)
        if status:
            raise Failed(status, run.error.decode(errors="replace"))
        return {
            port["name"]: np.ndarray(shape.dims[: shape.rank], port["type"], data)
            for port, shape, data in zip(report["outputs"], shapes, outputs, strict=True)
        }
