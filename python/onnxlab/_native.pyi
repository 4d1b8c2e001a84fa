from collections.abc import Mapping, Sequence
from typing import Any, final

import numpy as np
from numpy.typing import NDArray

from onnxlab._options import RunOptions
from onnxlab._types import Port, Value

version: str

@final
class Model:
    def __new__(
        cls,
        content: bytes | NDArray[np.uint8] | None,
        path: bytes,
        weights: tuple[tuple[str, Value], ...],
        copies_files: bool = False,
        /,
    ) -> Model:
        """Without `content`, opens the file at `path`. With it, `path` holds the side files."""

    def ports(self) -> tuple[list[Port], list[Port], int]:
        """The inputs, the outputs and the IR version."""

    def metadata(self) -> tuple[str, str, str, str, str, int, list[tuple[str, str]]]: ...
    def infer(self) -> tuple[list[Port], list[list[Port]]]:
        """The outputs of the model, and those of each node, with all that is known of shapes."""

    def encode(self) -> NDArray[np.uint8]: ...
    def check_support(self) -> None: ...

@final
class Program:
    def __new__(
        cls,
        model: Model,
        threads: int,
        optimize: bool,
        given_inputs: frozenset[str],
        extra_outputs: frozenset[str],
        /,
    ) -> Program: ...
    def warning(self) -> str: ...
    def run(
        self,
        names: Sequence[str] | None,
        feed: Mapping[str, Value],
        options: RunOptions | None,
        buffers: dict[str, NDArray[Any]] | None,
        /,
    ) -> list[Value] | None:
        """None if a name is not this program's, or if it is not given a list and a dict."""
