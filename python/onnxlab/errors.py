"""The exceptions, named as ONNX Runtime's are. All of them are a Fail."""


class Fail(RuntimeError):
    pass


class InvalidArgument(Fail, ValueError):
    """A name, type or shape is not what the model takes, or an option is wrong."""


class NoSuchFile(Fail, FileNotFoundError):
    """A file cannot be read."""


class InvalidProtobuf(Fail):
    """The file is damaged, or is no model."""


class InvalidGraph(Fail):
    """The model breaks the rules of ONNX."""


class NotImplemented(Fail, NotImplementedError):
    """It may be valid, but onnxlab cannot do it."""


class OutOfMemory(Fail, MemoryError):
    pass
