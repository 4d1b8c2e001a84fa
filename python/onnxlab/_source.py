"""The forms in which a model can be given."""

import os
from typing import Protocol, runtime_checkable


@runtime_checkable
class Message(Protocol):
    """An onnx.ModelProto, described so that the onnx package need not be installed."""

    def SerializeToString(self) -> bytes: ...


ModelSource = str | os.PathLike[str] | bytes | bytearray | memoryview | Message


def path_or_bytes(model: ModelSource) -> str | bytes:
    if isinstance(model, str | os.PathLike):
        return os.fsdecode(model)
    if isinstance(model, bytes | bytearray | memoryview):
        return bytes(model)
    if isinstance(model, Message):
        return model.SerializeToString()
    raise TypeError(f"a model is a path, bytes or a ModelProto, and not {type(model).__name__}")
