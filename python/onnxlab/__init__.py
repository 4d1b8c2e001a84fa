"""Runs ONNX models. `import onnxlab as ort` takes the place of `import onnxruntime as ort`."""

from onnxlab import errors
from onnxlab._buffers import IOBinding, OrtValue
from onnxlab._native import version as __version__
from onnxlab._options import (
    CPU,
    ExecutionMode,
    ExecutionOrder,
    GraphOptimizationLevel,
    RunOptions,
    SessionOptions,
    set_default_logger_severity,
)
from onnxlab._session import InferenceSession
from onnxlab._types import ModelMetadata, NodeArg
from onnxlab._workbench import Workbench, open

__all__ = [
    "ExecutionMode",
    "ExecutionOrder",
    "GraphOptimizationLevel",
    "IOBinding",
    "InferenceSession",
    "ModelMetadata",
    "NodeArg",
    "OrtValue",
    "RunOptions",
    "SessionOptions",
    "Workbench",
    "__version__",
    "disable_telemetry_events",
    "errors",
    "get_all_providers",
    "get_available_providers",
    "get_device",
    "get_version_string",
    "open",
    "set_default_logger_severity",
    "set_default_logger_verbosity",
]


def get_available_providers() -> list[str]:
    return [CPU]


get_all_providers = get_available_providers


def get_device() -> str:
    return "CPU"


def get_version_string() -> str:
    return __version__


def set_default_logger_verbosity(level: int) -> None:
    """onnxlab keeps no log."""


def disable_telemetry_events() -> None:
    """onnxlab has no telemetry."""
