"""The Python package that was built beside the program, as `lab`."""

import importlib
import os
import subprocess
import sys

import pytest

from harness import BINARY

FOLDER = BINARY.parent / "python"
if not (FOLDER / "onnxlab/__init__.py").exists():
    pytest.skip("this build has no Python package (-DOXL_PYTHON=ON)", allow_module_level=True)
sys.path.insert(0, str(FOLDER))
lab = importlib.import_module("onnxlab")
ENVIRONMENT = {**os.environ, "PYTHONPATH": str(FOLDER)}


def python(*args, status=0):
    """Runs a fresh Python that can import the package."""
    command = [sys.executable, *map(str, args)]
    done = subprocess.run(command, env=ENVIRONMENT, capture_output=True, text=True, timeout=300)
    assert done.returncode == status, done.stdout + done.stderr
    return done
