"""ONNX Runtime's options. Those that only tune its own insides are accepted, and do nothing."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any

from onnxlab import errors
from onnxlab._types import Value

CPU = "CPUExecutionProvider"
Providers = Sequence[str | tuple[str, Mapping[Any, Any]]]


class GraphOptimizationLevel(IntEnum):
    """The first runs each node as written. All others are the same."""

    ORT_DISABLE_ALL = 0
    ORT_ENABLE_BASIC = 1
    ORT_ENABLE_EXTENDED = 2
    ORT_ENABLE_LAYOUT = 3
    ORT_ENABLE_ALL = 99


class ExecutionMode(IntEnum):
    ORT_SEQUENTIAL = 0
    ORT_PARALLEL = 1


class ExecutionOrder(IntEnum):
    DEFAULT = 0
    PRIORITY_BASED = 1
    MEMORY_EFFICIENT = 2


def _entry(entries: dict[str, str], key: str) -> str:
    if key not in entries:
        raise errors.InvalidArgument(f"there is no entry '{key}'")
    return entries[key]


@dataclass(slots=True, kw_only=True)
class SessionOptions:
    intra_op_num_threads: int = 0
    graph_optimization_level: GraphOptimizationLevel = GraphOptimizationLevel.ORT_ENABLE_ALL
    optimized_model_filepath: str = ""
    enable_profiling: bool = False
    profile_file_prefix: str = "onnxlab_profile_"
    log_severity_level: int = -1
    map_model_file: bool = False
    """Saves copying the model's files, which then must not be overwritten during the session."""

    inter_op_num_threads: int = 0
    execution_mode: ExecutionMode = ExecutionMode.ORT_SEQUENTIAL
    execution_order: ExecutionOrder = ExecutionOrder.DEFAULT
    enable_cpu_mem_arena: bool = True
    enable_mem_pattern: bool = True
    enable_mem_reuse: bool = True
    use_deterministic_compute: bool = False
    use_per_session_threads: bool = True
    log_verbosity_level: int = 0
    logid: str = ""

    _entries: dict[str, str] = field(default_factory=dict, repr=False)
    _sizes: dict[str, int] = field(default_factory=dict, repr=False)
    _weights: dict[str, Value] = field(default_factory=dict, repr=False)

    def add_session_config_entry(self, key: str, value: str) -> None:
        self._entries[key] = value

    def get_session_config_entry(self, key: str) -> str:
        return _entry(self._entries, key)

    def add_free_dimension_override_by_name(self, name: str, size: int) -> None:
        """Shows in the shapes that the session reports. Runs may still have any size."""
        self._sizes[name] = size

    def add_free_dimension_override_by_denotation(self, denotation: str, size: int) -> None:
        """Does nothing, since each run is planned for the sizes that it has."""

    def add_initializer(self, name: str, value: Value) -> None:
        """Replaces a weight. The array is not copied, and must not change."""
        self._weights[name] = value

    def add_external_initializers(self, names: Sequence[str], values: Sequence[Value]) -> None:
        self._weights.update(zip(names, values, strict=True))

    def register_custom_ops_library(self, path: str) -> None:
        raise errors.NotImplemented(f"{path} is made for ONNX Runtime, and onnxlab cannot load it")


@dataclass(slots=True, kw_only=True)
class RunOptions:
    terminate: bool = False
    """Set from any thread, it ends the runs that were given these options."""

    log_severity_level: int = -1
    log_verbosity_level: int = 0
    logid: str = ""
    only_execute_path_to_fetches: bool = False
    _entries: dict[str, str] = field(default_factory=dict, repr=False)

    def add_run_config_entry(self, key: str, value: str) -> None:
        self._entries[key] = value

    def get_run_config_entry(self, key: str) -> str:
        return _entry(self._entries, key)


_WARNING = 2
_default_severity = _WARNING


def set_default_logger_severity(level: int) -> None:
    """Above 2, sessions give no warnings."""
    global _default_severity
    _default_severity = level


def warn(options: SessionOptions, message: str) -> None:
    level = options.log_severity_level
    if message and (_default_severity if level < 0 else level) <= _WARNING:
        warnings.warn(message, stacklevel=3)


def lacking(providers: Providers | None) -> str:
    """A warning about the providers that onnxlab does not have, or ''."""
    names = [entry if isinstance(entry, str) else entry[0] for entry in providers or []]
    others = ", ".join(name for name in names if name != CPU)
    return others and f"onnxlab has no {others}, and runs the model on the CPU"
