"""InferenceSession, with ONNX Runtime's methods."""

import dataclasses
import functools
import os
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from onnxlab._buffers import IOBinding, OrtValue, unwrap
from onnxlab._native import Model, Program
from onnxlab._options import CPU, Providers, RunOptions, SessionOptions, lacking, warn
from onnxlab._source import ModelSource, path_or_bytes
from onnxlab._tools import run_tool
from onnxlab._types import ModelMetadata, NodeArg, Port, Value, shape_of, type_name
from onnxlab.errors import Fail, InvalidArgument

if TYPE_CHECKING:
    from concurrent.futures import Executor, Future

UserData = TypeVar("UserData")
KEPT_VARIANTS = 4  # Each has packed weights of its own.
ASYNC_THREADS = 4
NO_NAMES = frozenset[str]()
PICKLE_VERSION = 1
State = tuple[int, NDArray[np.uint8], SessionOptions, dict[str, object]]
# A pickle keeps all other attributes, such as a subclass's.
REBUILT = "_model _program _variant _inputs _outputs _inferred_outputs _profiled_feed".split()


def load(source: ModelSource, options: SessionOptions) -> Model:
    model = path_or_bytes(source)
    weights = tuple((name, unwrap(value)) for name, value in options._weights.items())
    copies = not options.map_model_file  # People export to the same path while a session lasts.
    if isinstance(model, str):
        return Model(None, os.fsencode(model), weights, copies)
    folder = options._entries.get("session.model_external_initializers_file_folder_path", "")
    return Model(model, os.fsencode(folder), weights, copies)


@functools.cache
def executor(process: int) -> "Executor":
    """A forked process needs threads of its own."""
    from concurrent.futures import ThreadPoolExecutor

    return ThreadPoolExecutor(ASYNC_THREADS, "onnxlab")


class InferenceSession:
    """A compiled model. Any number of threads may run it at once."""

    def __init__(
        self,
        path_or_bytes: ModelSource,
        sess_options: SessionOptions | None = None,
        providers: Providers | None = None,
        provider_options: Sequence[Mapping[Any, Any]] | None = None,
        **ignored: object,
    ) -> None:
        options = sess_options or SessionOptions()
        if not isinstance(options, SessionOptions):
            raise TypeError(f"sess_options must be an onnxlab.SessionOptions, not {type(options)}")
        self._start(load(path_or_bytes, options), options)
        warn(options, lacking(providers))
        warn(options, self._program.warning())
        if options.optimized_model_filepath:
            run_tool("optimize", self._model, {}, "-o", os.fspath(options.optimized_model_filepath))

    def _start(self, model: Model, options: SessionOptions) -> None:
        self._model = model
        self._options = dataclasses.replace(options, _sizes=dict(options._sizes), _weights={})
        self._inputs, self._outputs, self._ir_version = model.ports()
        self._is_profiling = options.enable_profiling
        self._profiled_feed: Mapping[str, Value] = {}
        threads, level = options.intra_op_num_threads, options.graph_optimization_level
        compile_with = functools.partial(Program, model, threads, bool(int(level)))
        self._program = compile_with(NO_NAMES, NO_NAMES)
        self._variant = functools.lru_cache(KEPT_VARIANTS)(compile_with)

    def __getstate__(self) -> State:
        added = {key: value for key, value in vars(self).items() if key not in REBUILT}
        return PICKLE_VERSION, self._model.encode(), self._options, added

    def __setstate__(self, state: State) -> None:
        if state[0] != PICKLE_VERSION:
            raise Fail("this session was pickled by another version of onnxlab")
        _, model, options, added = state
        self._start(Model(model, b"", ()), options)
        vars(self).update(added)

    def run(
        self,
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, Value],
        run_options: RunOptions | None = None,
    ) -> list[Value]:
        """Gives the named values, which may be intermediate ones, or else all the outputs."""
        results = self._program.run(output_names, input_feed, run_options, None)
        if results is None or self._is_profiling:
            return self._run(output_names, input_feed, run_options, None, results)
        return results

    def _run(
        self,
        names: Iterable[str] | None,
        feed: Mapping[str, Value],
        options: RunOptions | None,
        buffers: dict[str, NDArray[Any]] | None,
        results: list[Value] | None,
    ) -> list[Value]:
        """Without results, the run needs the model compiled with more inputs or outputs."""
        if self._is_profiling:
            self._profiled_feed = dict(feed)
        if results is not None:
            return results
        if isinstance(names, str):
            raise TypeError(f"output_names is a list, such as [{names!r}], or None")
        if not isinstance(feed, Mapping):
            raise TypeError(f"input_feed is a dict of inputs by name, not {type(feed).__name__}")
        names = [] if names is None else list(names)
        for name in names:
            if not isinstance(name, str):
                raise TypeError(f"output_names holds names, and not {name!r}")
        takes = [name for name, _, has_default in self._inputs if not has_default]
        given = frozenset(feed).difference(takes)
        for name in given.difference(port[0] for port in self._overridable()):
            listed = ", ".join(map(repr, takes)) or "none"
            raise InvalidArgument(f"the model has no input named {name!r}; it takes {listed}")
        extra = frozenset(names).difference(port[0] for port in self._outputs)
        program = self._variant(given, extra) if given or extra else self._program
        results = program.run(names, dict(feed), options, buffers)
        assert results is not None
        return results

    def run_async(
        self,
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, Value],
        callback: Callable[[list[Value], UserData, str], object],
        user_data: UserData,
        run_options: RunOptions | None = None,
    ) -> "Future[object]":
        """Another thread runs, and calls back with the results, `user_data` and an error or ''."""
        feed = dict(input_feed)

        def work() -> object:
            results, message = [], ""
            try:
                results = self.run(output_names, feed, run_options)
            except Exception as error:
                message = str(error) or repr(error)
            return callback(results, user_data, message)

        future = executor(os.getpid()).submit(work)
        future.add_done_callback(lambda done: done.cancelled() or done.result())  # Logs a failure.
        return future

    def run_with_ort_values(
        self,
        output_names: Sequence[str] | None,
        input_dict_ort_values: Mapping[str, OrtValue],
        run_options: RunOptions | None = None,
    ) -> list[OrtValue]:
        feed = {name: unwrap(value) for name, value in input_dict_ort_values.items()}
        return [OrtValue(result) for result in self.run(output_names, feed, run_options)]

    def io_binding(self) -> IOBinding:
        return IOBinding(self)

    def run_with_iobinding(
        self, iobinding: IOBinding, run_options: RunOptions | None = None
    ) -> None:
        """Outputs that are bound to memory are computed there."""
        names, feed = list(iobinding._outputs), iobinding._inputs
        if not names:
            raise InvalidArgument("no output is bound")
        buffers = {name: array for name, array in iobinding._outputs.items() if array is not None}
        iobinding._results = []
        results = self._program.run(names, feed, run_options, buffers)
        iobinding._results = self._run(names, feed, run_options, buffers, results)

    def end_profiling(self) -> str:
        """Profiles the last run's inputs, and gives the path of a trace in Chrome's format."""
        if not self._is_profiling:
            return ""
        self._is_profiling = False
        feed, self._profiled_feed = self._profiled_feed, {}
        options = self._options
        path = f"{options.profile_file_prefix}_{time.strftime('%Y-%m-%d_%H-%M-%S')}.json"
        words = ["--trace", path, "--runs", "1"]
        if options.intra_op_num_threads:
            words += ["--threads", str(options.intra_op_num_threads)]
        if not options.graph_optimization_level:
            words += ["--no-optimize"]
        run_tool("profile", self._model, feed, *words)
        return path

    def _overridable(self) -> list[Port]:
        # Before IR 4 every initializer had to be listed as an input, so that offered no choice.
        return [port for port in self._inputs if port[2] and self._ir_version >= 4]

    def _describe(self, ports: Iterable[Port]) -> list[NodeArg]:
        sizes: Mapping[Any, int] = self._options._sizes
        return [
            NodeArg(name, type_name(kind), [sizes.get(axis, axis) for axis in shape_of(kind)])
            for name, kind, _ in ports
        ]

    def get_inputs(self) -> list[NodeArg]:
        return self._describe(port for port in self._inputs if not port[2])

    def get_outputs(self) -> list[NodeArg]:
        return self._describe(self._inferred_outputs)

    @functools.cached_property
    def _inferred_outputs(self) -> list[Port]:
        is_fixed = all(isinstance(n, int) for port in self._outputs for n in shape_of(port[1]))
        return self._outputs if is_fixed else self._model.infer()[0]

    def get_overridable_initializers(self) -> list[NodeArg]:
        return self._describe(self._overridable())

    def get_intermediates(self) -> list[NodeArg]:
        """The other values that the main graph's nodes give, in order. `run` takes their names."""
        listed = {"", *(port[0] for port in self._outputs)}
        nodes = self._model.infer()[1]
        return self._describe(port for node in nodes for port in node if port[0] not in listed)

    def get_modelmeta(self) -> ModelMetadata:
        fields = self._model.metadata()
        return ModelMetadata(*fields[:-1], dict(fields[-1]))

    def get_session_options(self) -> SessionOptions:
        return self._options

    def get_providers(self) -> list[str]:
        return [CPU]

    def get_provider_options(self) -> dict[str, dict[str, str]]:
        return {CPU: {}}

    def set_providers(
        self,
        providers: Providers | None = None,
        provider_options: Sequence[Mapping[Any, Any]] | None = None,
    ) -> None:
        warn(self._options, lacking(providers))

    def disable_fallback(self) -> None:
        """There is only one provider."""

    def enable_fallback(self) -> None:
        """There is only one provider."""
