"""ONNX's types, as NumPy has them and as ONNX Runtime spells them."""

import functools
import importlib
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

# What `run` gives: an array, a list for a sequence, a dict for a map, None for an empty optional.
Value: TypeAlias = Any
Shape: TypeAlias = list[int | str | None]
# The kind, the element type, the shape, and the type of what a container holds.
Type: TypeAlias = "tuple[int, int, Shape, Type] | None"
Port: TypeAlias = tuple[str, Type, bool]  # The last tells whether it has an initializer.

TENSOR, SEQUENCE, MAP, OPTIONAL = range(1, 5)
STRING, FIRST_OF_ML_DTYPES = 8, 16
# By ONNX's number.
ONNX_NAMES = """undefined float uint8 int8 uint16 int16 int32 int64 string bool float16 double
    uint32 uint64 complex64 complex128 bfloat16 float8e4m3fn float8e4m3fnuz float8e5m2
    float8e5m2fnuz uint4 int4 float4e2m1 float8e8m0 uint2 int2""".split()
NUMPY_NAMES = """- float32 uint8 int8 uint16 int16 int32 int64 object bool float16 float64
    uint32 uint64 complex64 complex128 bfloat16 float8_e4m3fn float8_e4m3fnuz float8_e5m2
    float8_e5m2fnuz uint4 int4 float4_e2m1fn float8_e8m0fnu uint2 int2""".split()


def numpy_type(number: int) -> np.dtype[Any]:
    name = NUMPY_NAMES[number]
    if number < FIRST_OF_ML_DTYPES:
        return np.dtype(name)
    scalar: type[np.generic] = getattr(importlib.import_module("ml_dtypes"), name)
    return np.dtype(scalar)


@functools.lru_cache
def element_type(dtype: np.dtype[Any]) -> int:
    if dtype.kind in "OSUT":
        return STRING
    if dtype.name not in NUMPY_NAMES:
        raise TypeError(f"ONNX has no type like {dtype}")
    return NUMPY_NAMES.index(dtype.name)


def type_name(described: Type) -> str:
    if described is None:
        return ""
    kind, number, _, element = described
    if kind == TENSOR:
        return f"tensor({ONNX_NAMES[number]})"
    if kind == MAP:
        return f"map({ONNX_NAMES[number]},{type_name(element)})"
    return f"{'seq' if kind == SEQUENCE else 'optional'}({type_name(element)})"


def shape_of(described: Type) -> Shape:
    if described is None:
        return []
    kind, _, shape, element = described
    return shape_of(element) if kind == OPTIONAL else shape


@dataclass(frozen=True)
class NodeArg:
    """A value of the model. An axis is a size, a name or None; an unknown rank shows as []."""

    name: str
    type: str
    shape: Shape


@dataclass(frozen=True)
class ModelMetadata:
    producer_name: str
    graph_name: str
    domain: str
    description: str
    graph_description: str
    version: int
    custom_metadata_map: dict[str, str]
