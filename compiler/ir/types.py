"""The scalar types. Each exists once, so compare them with `is`."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np


@dataclass(frozen=True, eq=False, slots=True, repr=False)
class Type:
    name: str
    kind: Literal["bool", "int", "float", "pointer"]
    """Integers have no sign: the operation decides. A pointer counts bytes, and its type is its address space."""
    bits: int
    dtype: np.dtype[Any]
    """How NumPy holds it. Integers and pointers are unsigned."""
    size: int
    """Bytes in memory."""

    def __repr__(self) -> str:
        return self.name


TYPES: dict[str, Type] = {}


def _define(name: str, kind: Literal["bool", "int", "float", "pointer"], bits: int) -> Type:
    dtype = np.dtype({"bool": "bool", "float": f"float{bits}"}.get(kind, f"uint{bits}"))
    TYPES[name] = Type(name, kind, bits, dtype, dtype.itemsize)
    return TYPES[name]


BOOL = _define("bool", "bool", 1)
I8, I16, I32, I64 = (_define(f"i{bits}", "int", bits) for bits in (8, 16, 32, 64))
F16, F32, F64 = (_define(f"f{bits}", "float", bits) for bits in (16, 32, 64))

PRIVATE = _define("private", "pointer", 32)  # one lane's own memory
SHARED = _define("shared", "pointer", 32)  # one workgroup's memory
UNIFORM = _define("uniform", "pointer", 32)  # an offset into a uniform buffer or the push constants
BUFFER = _define("buffer", "pointer", 32)  # an offset into a storage buffer
RESOURCE = _define("resource", "pointer", 32)  # an image, a sampler or both; never loaded from
GLOBAL = _define("global", "pointer", 64)
CONSTANT = _define("constant", "pointer", 64)  # global memory that nothing writes
GENERIC = _define("generic", "pointer", 64)  # global, shared or private: only the address tells

READ_ONLY_SPACES = (UNIFORM, CONSTANT)


def int_type(bits: int) -> Type:
    return TYPES[f"i{bits}"]


def float_type(bits: int) -> Type:
    return TYPES[f"f{bits}"]


def round_up(size: int, alignment: int) -> int:
    return -(-size // alignment) * alignment
