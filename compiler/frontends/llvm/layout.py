"""Makes the types that depend on the target triple and the data layout."""

import re

from ...ir import Type
from ...ir.types import BOOL, CONSTANT, F16, F32, F64, GENERIC, GLOBAL, I8, I16, I32, I64, PRIVATE, SHARED
from .types import LlvmType, Scalar, Vector

FLOATS: dict[str, tuple[int, Type | None]] = {
    "half": (16, F16),
    "float": (32, F32),
    "double": (64, F64),
    "bfloat": (16, None),
    "x86_fp80": (80, None),
    "fp128": (128, None),
    "ppc_fp128": (128, None),
}

# AMDGPU's numbering, which NVPTX shares. SPIR, and AMDGPU before LLVM 7, have constant memory at 2 and generic at 4.
_SPACES = {0: GENERIC, 1: GLOBAL, 2: CONSTANT, 3: SHARED, 4: CONSTANT, 5: PRIVATE, 6: CONSTANT}
_ALIGNMENT = re.compile(r"([ifv])([0-9]{1,5}):([0-9]{1,5})")


class Layout:
    """A module's data layout. Alignment is natural unless it says otherwise, and a pointer always has its IR width."""

    def __init__(self, triple: str = "", data_layout: str = "") -> None:
        items = data_layout.split("-")
        self.is_big_endian = "E" in items
        self._alignments = {
            (match[1], int(match[2])): max(int(match[3]) // 8, 1) for match in map(_ALIGNMENT.match, items) if match
        }
        self._spaces = dict(_SPACES)
        if triple.startswith("spir") or (triple.startswith(("amdgcn", "r600")) and "p2:64:64" in items):
            self._spaces[4] = GENERIC
        self._integers: dict[int, Scalar] = {}
        self._vectors: dict[tuple[int, Scalar], Vector] = {}
        self._pointers: dict[tuple[int, LlvmType | None], Scalar] = {}

    def integer(self, bits: int) -> Scalar:
        if bits not in self._integers:
            type = next((type for type in (BOOL, I8, I16, I32, I64) if type.bits >= bits), None)
            self._integers[bits] = Scalar(f"i{bits}", bits, type, self._alignment("i", type.bits if type else bits))
        return self._integers[bits]

    def float(self, name: str) -> Scalar:
        bits, type = FLOATS[name]
        return Scalar(name, bits, type, self._alignment("f", bits))

    def pointer(self, address_space: int = 0, pointee: LlvmType | None = None) -> Scalar:
        key = address_space, pointee
        if key not in self._pointers:
            type = self._spaces.get(address_space)
            bits = type.bits if type else 64
            name = f"ptr addrspace({address_space})" if address_space else "ptr"
            self._pointers[key] = Scalar(name, bits, type, bits // 8, pointee)
        return self._pointers[key]

    def vector(self, count: int, element: Scalar) -> Vector:
        key = count, element
        if key not in self._vectors:
            self._vectors[key] = Vector(count, element, self._alignment("v", count * element.bits))
        return self._vectors[key]

    def _alignment(self, letter: str, bits: int) -> int:
        return self._alignments.get((letter, bits)) or 1 << ((bits + 7) // 8 - 1).bit_length()
