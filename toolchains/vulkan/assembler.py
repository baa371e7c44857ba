"""Writes a SPIR-V module that has one function of one block."""

import struct
from collections.abc import Mapping, Sequence
from functools import cache

from ...compiler.frontends.spirv.binary import names
from .reflection import Scalar
from .stages import STAGES

ENTRY = "main"
BOOL, FLOAT, UINT = Scalar("bool", 1), Scalar("float", 32), Scalar("uint", 32)

_MAGIC = 0x07230203
_LOGICAL_GLSL450 = (0, 1)
_CAPABILITIES = {
    "Shader": 1,
    "Tessellation": 3,
    "Float16": 9,
    "Float64": 10,
    "Int64": 11,
    "Int16": 22,
    "TessellationPointSize": 23,
    "ClipDistance": 32,
    "CullDistance": 33,
    "SampleRateShading": 35,
    "InterpolationFunction": 52,
    "StorageInputOutput16": 4436,
    "RayTracingKHR": 4479,
    "MeshShadingEXT": 5283,
}
# The extension that brings a capability, and the minor version of SPIR-V that it needs.
_EXTENSIONS = {
    "StorageInputOutput16": ("SPV_KHR_16bit_storage", 0),
    "RayTracingKHR": ("SPV_KHR_ray_tracing", 4),
    "MeshShadingEXT": ("SPV_EXT_mesh_shader", 4),
}
_DECORATIONS = {
    "BuiltIn": 11,
    "NoPerspective": 13,
    "Flat": 14,
    "Patch": 15,
    "Centroid": 16,
    "Sample": 17,
    "Location": 30,
    "Component": 31,
    "PerPrimitiveEXT": 5271,
}


class Assembler:
    def __init__(self) -> None:
        self.capabilities = {"Shader"}
        self._last_id = 0
        self._variables: dict[int, int] = {}  # Each one's storage class.
        self._declared: dict[tuple[str | int, ...], int] = {}
        self._decorations: list[int] = []
        self._declarations: list[int] = []
        self._body: list[int] = []
        self.glsl = self._new_id()  # The instruction set GLSL.std.450.

    def type(self, scalar: Scalar, length: int = 1) -> int:
        if length > 1:
            return self.declare("TypeVector", self.type(scalar), length)
        if scalar == BOOL:
            return self.declare("TypeBool")
        if scalar.bits != 32:
            self.capabilities.add(f"{'Float' if scalar.kind == 'float' else 'Int'}{scalar.bits}")
        if scalar.bits == 16:
            self.capabilities.add("StorageInputOutput16")
        if scalar.kind == "float":
            return self.declare("TypeFloat", scalar.bits)
        return self.declare("TypeInt", scalar.bits, scalar.kind == "int")

    def array(self, type: int, *lengths: int) -> int:
        """Returns the type with these dimensions, the outermost first."""
        for length in reversed(lengths):
            type = self.declare("TypeArray", type, self.constant(length))
        return type

    def constant(self, value: float) -> int:
        """Returns a float, or for an `int` an unsigned integer."""
        type = self.type(UINT if isinstance(value, int) else FLOAT)
        bits = value if isinstance(value, int) else int.from_bytes(struct.pack("<f", value), "little")
        if ("Constant", type, bits) not in self._declared:
            self._declared["Constant", type, bits] = id = self._new_id()
            self._declarations += _instruction("Constant", type, id, bits)
        return self._declared["Constant", type, bits]

    def declare(self, opcode: str, *operands: int) -> int:
        if (opcode, *operands) not in self._declared:
            self._declared[opcode, *operands] = id = self._new_id()
            self._declarations += _instruction(opcode, id, *operands)
        return self._declared[opcode, *operands]

    def variable(self, storage: str, type: int, decorations: Mapping[str, int | None]) -> int:
        storage_class = _numbers("StorageClass")[storage]
        pointer, id = self.declare("TypePointer", storage_class, type), self._new_id()
        self._declarations += _instruction("Variable", pointer, id, storage_class)
        self._variables[id] = storage_class
        for name, value in decorations.items():
            self._decorations += _instruction("Decorate", id, _DECORATIONS[name], *([] if value is None else [value]))
        return id

    def built_in(self, storage: str, type: int, name: str) -> int:
        return self.variable(storage, type, {"BuiltIn": _numbers("BuiltIn")[name]})

    def element(self, variable: int, type: int, indices: Sequence[int]) -> int:
        """Returns a pointer to the part of a variable that these indices select, which has this type."""
        pointer = self.declare("TypePointer", self._variables[variable], type)
        return self.compute("AccessChain", pointer, variable, *indices) if indices else variable

    def compute(self, opcode: str, type: int, *operands: int) -> int:
        id = self._new_id()
        self.emit(opcode, type, id, *operands)
        return id

    def emit(self, opcode: str, *operands: int) -> None:
        self._body += _instruction(opcode, *operands)

    def finish(self, stage: str, modes: Mapping[int, Sequence[int]]) -> bytes:
        """Returns the module. The body must have ended its block."""
        void = self.declare("TypeVoid")
        signature, main, label = self.declare("TypeFunction", void), self._new_id(), self._new_id()
        capabilities = sorted(self.capabilities)
        extensions = dict(_EXTENSIONS[name] for name in capabilities if name in _EXTENSIONS)
        words = [
            *(_MAGIC, 1 << 16 | max(extensions.values(), default=0) << 8, 0, self._new_id(), 0),
            *(word for name in capabilities for word in _instruction("Capability", _CAPABILITIES[name])),
            *(word for name in extensions for word in _instruction("Extension", *_string(name))),
            *_instruction("ExtInstImport", self.glsl, *_string("GLSL.std.450")),
            *_instruction("MemoryModel", *_LOGICAL_GLSL450),
            *_instruction("EntryPoint", STAGES[stage].model, main, *_string(ENTRY), *self._variables),
            *(word for mode, values in modes.items() for word in _instruction("ExecutionMode", main, mode, *values)),
            *self._decorations,
            *self._declarations,
            *_instruction("Function", void, main, 0, signature),
            *_instruction("Label", label),
            *self._body,
            *_instruction("FunctionEnd"),
        ]
        return struct.pack(f"<{len(words)}I", *words)

    def _new_id(self) -> int:
        self._last_id += 1
        return self._last_id


@cache
def _numbers(kind: str) -> dict[str, int]:
    return {name: number for number, name in names(kind).items()}


def _instruction(opcode: str, *operands: int) -> list[int]:
    return [(len(operands) + 1) << 16 | _numbers("Op")[opcode], *operands]


def _string(text: str) -> tuple[int, ...]:
    words = len(text) // 4 + 1
    return struct.unpack(f"<{words}I", text.encode().ljust(words * 4, b"\0"))
