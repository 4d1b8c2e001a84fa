"""The project's own checks and benchmark."""

import os
import shutil
import subprocess
import sys

import pytest

from harness import BINARY, ROOT

pytestmark = pytest.mark.slow


def python(script, *args, **options):
    command = [sys.executable, ROOT / script, *args]
    return subprocess.run(command, capture_output=True, text=True, **options)


@pytest.mark.parametrize(
    ("file", "line", "fault"),
    [
        ("graph/a.c", '#include "base/error.h"', None),
        ("graph/a.c", "#include <stdio.h>", None),
        ("kernels/vector/a.c", "#include <string.h>", None),
        ("graph/a.c", '#include "engine/engine.h"', "a.c:1: graph may not include engine/"),
        ("graph/a.h", "#  include <engine/engine.h>", "graph may not include"),
        ("graph/a.c", '#include "../engine/engine.h"', "graph may not include"),
        ("kernels/a.h", '#include "base/error.h"', "kernels may not include"),
        ("kernels/vector/a.c", "#include <math.h>", "freestanding"),
        ("misc/a.c", "", "in no layer"),
    ],
)
def test_layer_check(tmp_path, file, line, fault):
    for path, text in {"engine/engine.h": "", file: line}.items():
        (tmp_path / path).parent.mkdir(parents=True)
        (tmp_path / path).write_text(text)
    result = python("scripts/check_layers.py", tmp_path)
    assert result.returncode == (1 if fault else 0)
    assert (fault or "") in result.stderr


def test_plain_make_says_what_is_missing(tmp_path):
    hidden = os.environ | {"PKG_CONFIG_LIBDIR": str(tmp_path), "PKG_CONFIG_PATH": ""}
    shutil.copytree(ROOT / "scripts", tmp_path / "scripts")
    shutil.copy(ROOT / "Makefile", tmp_path)
    result = subprocess.run(["make"], cwd=tmp_path, env=hidden, capture_output=True, text=True)
    assert result.returncode != 0
    assert "libzip" in result.stderr and "make setup" in result.stderr


def test_the_benchmark_runs_without_the_shared_graphs(tmp_path):
    brief = [
        "--rounds",
        "1",
        "--seconds",
        "0",
        "--threads",
        "1",
        "--only",
        "models",
        "--binary",
        BINARY,
    ]
    result = python(
        "bench/run.py",
        *brief,
        "--output",
        tmp_path,
        env=os.environ | {"ONNXLAB_SHARED": str(tmp_path)},
    )
    assert result.returncode == 0, result.stderr
    for words in ("is not present", "\n| digits |", "Geometric mean", "## Targets"):
        assert words in result.stdout
    assert "beside ONNX Runtime" in (tmp_path / "results.svg").read_text()
