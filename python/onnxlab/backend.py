"""ONNX's interface for back ends. The module and its class both serve. It needs `onnx`."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import onnx
from onnx import helper
from onnx.backend import base

from onnxlab._options import SessionOptions
from onnxlab._session import InferenceSession, load
from onnxlab._source import ModelSource
from onnxlab._types import Value, element_type
from onnxlab.errors import InvalidArgument, NotImplemented


class BackendRep(base.BackendRep):
    def __init__(self, session: InferenceSession) -> None:
        self.session = session
        self._names = [value.name for value in session.get_inputs()]
        self._results = base.namedtupledict("Outputs", [v.name for v in session.get_outputs()])

    def run(self, inputs: Any, **ignored: Any) -> tuple[Value, ...]:
        """Takes a dict, a list in the model's order, or one array. Results go by number or name."""
        if not isinstance(inputs, Mapping):
            values = inputs if isinstance(inputs, list | tuple) else [inputs]
            if len(values) > len(self._names):
                raise InvalidArgument(f"{len(values)} inputs are given for {self._names}")
            inputs = dict(zip(self._names, values, strict=False))
        return self._results(*self.session.run(None, inputs))


def _type_of(value: Value) -> onnx.TypeProto:
    if isinstance(value, list) and value and isinstance(value[0], np.ndarray):
        element = helper.make_tensor_type_proto(element_type(value[0].dtype), None)
        return helper.make_sequence_type_proto(element)
    array = np.asarray(value)
    return helper.make_tensor_type_proto(element_type(array.dtype), array.shape)


class Backend(base.Backend):
    @classmethod
    def supports_device(cls, device: str) -> bool:
        return device.split(":")[0] == "CPU"

    @classmethod
    def is_compatible(cls, model: ModelSource, device: str = "CPU", **ignored: Any) -> bool:
        try:
            load(model, SessionOptions()).check_support()
        except NotImplemented:
            return False
        return cls.supports_device(device)

    @classmethod
    def prepare(cls, model: ModelSource, device: str = "CPU", **options: Any) -> BackendRep:
        """Keywords that name a field of SessionOptions set it."""
        if not cls.supports_device(device):
            raise InvalidArgument(f"onnxlab runs on the CPU, and has no device '{device}'")
        known = {key: value for key, value in options.items() if hasattr(SessionOptions, key)}
        return BackendRep(InferenceSession(model, SessionOptions(**known)))

    @classmethod
    def run_model(
        cls, model: ModelSource, inputs: Any, device: str = "CPU", **options: Any
    ) -> tuple[Value, ...]:
        return cls.prepare(model, device, **options).run(inputs)

    @classmethod
    def run_node(
        cls,
        node: onnx.NodeProto,
        inputs: Any,
        device: str = "CPU",
        outputs_info: Sequence[tuple[np.dtype[Any], tuple[int, ...]]] | None = None,
        **options: Any,
    ) -> tuple[Value, ...]:
        """`opset_version` is that of the node's domain; by default, the operator's latest."""
        if not isinstance(inputs, Mapping):
            inputs = dict(zip(filter(None, node.input), inputs, strict=True))
        graph = helper.make_graph(
            [node],
            node.op_type,
            [helper.make_value_info(name, _type_of(value)) for name, value in inputs.items()],
            [onnx.ValueInfoProto(name=name) for name in node.output if name],
        )
        version = options.get("opset_version", 1)
        if "opset_version" not in options and onnx.defs.has(node.op_type, node.domain):
            version = onnx.defs.get_schema(node.op_type, node.domain).since_version
        opsets = {"": onnx.defs.onnx_opset_version(), node.domain: version}
        imports = [helper.make_opsetid(*opset) for opset in opsets.items()]
        model = helper.make_model(graph, opset_imports=imports)
        return cls.run_model(model, inputs, device, **options)


is_compatible = Backend.is_compatible
prepare = Backend.prepare
run = run_model = Backend.run_model
run_node = Backend.run_node
supports_device = Backend.supports_device
