"""Writes the SPIR-V of the other stage in a graphics pipeline.

The driver links the stages. It deletes an output that is never read, and folds an input that is constant or equal to
another, so a partner reads every output, or gives every input a value of its own:

    for a fragment shader                          for a vertex shader
    gl_Position = source;                          colour = vec4(0);
    varying_3 = vec2(source * 5.0);                colour += vec4(varying_3, 0, 0);
"""

import struct
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from ...compiler.frontends.spirv.binary import names
from .reflection import Interface, Scalar, Slot

ENTRY = "main"
_FLOAT = Scalar("float", 32)
OWN_SLOT = Slot(0, 0, _FLOAT, 4)
"""A partner's one vertex attribute or colour output."""

_HEADER = (0x07230203, 0x00010000, 0)
_SHADER = 1
_CAPABILITIES = {("float", 16): 9, ("float", 64): 10, ("int", 64): 11, ("int", 16): 22}
_STORAGE_INPUT_OUTPUT_16 = 4436
_SAMPLE_RATE_SHADING = 35
_DECORATIONS = {
    "BuiltIn": 11,
    "NoPerspective": 13,
    "Flat": 14,
    "Centroid": 16,
    "Sample": 17,
    "Location": 30,
    "Component": 31,
}
_POSITION = 0
_LOGICAL_GLSL450 = (0, 1)
_ORIGIN_UPPER_LEFT = 7
_FROM_FLOAT = {"float": "FConvert", "int": "ConvertFToS", "uint": "ConvertFToU"}
_TO_FLOAT = {"float": "FConvert", "int": "ConvertSToF", "uint": "ConvertUToF"}


class Partner(NamedTuple):
    stage: str
    spirv: bytes
    # What the two stages, once linked, take and give.
    attributes: Sequence[Slot]
    colours: Sequence[Slot]


def partner_for(interface: Interface) -> Partner:
    if interface.stage == "vertex":
        return Partner("fragment", _fragment_partner(interface.outputs), interface.inputs, [OWN_SLOT])
    return Partner("vertex", _vertex_partner(interface.inputs), [OWN_SLOT], interface.outputs)


def _vertex_partner(varyings: Sequence[Slot]) -> bytes:
    module = _Module()
    source = module.load(OWN_SLOT)
    module.emit("Store", module.variable("Output", module.type(_FLOAT, 4), {"BuiltIn": _POSITION}), source)
    for slot in varyings:
        factor = module.constant(slot.location + 2 + slot.component / 4)
        scaled = module.compute("VectorTimesScalar", module.type(_FLOAT, 4), source, factor)
        if slot.length == 1:
            value = module.compute("CompositeExtract", module.type(_FLOAT), scaled, 0)
        else:
            value = module.compute(
                "VectorShuffle", module.type(_FLOAT, slot.length), *[scaled] * 2, *range(slot.length)
            )
        if slot.scalar != _FLOAT:
            value = module.compute(_FROM_FLOAT[slot.scalar.kind], module.type(slot.scalar, slot.length), value)
        module.store(slot, value)
    return module.finish("Vertex")


def _fragment_partner(varyings: Sequence[Slot]) -> bytes:
    module = _Module()
    vector, zero = module.type(_FLOAT, 4), module.constant(0)
    colour = module.compute("CompositeConstruct", vector, *[zero] * 4)
    for slot in varyings:
        can_interpolate = slot.scalar.kind == "float" and slot.scalar.bits < 64
        value = module.load(slot if can_interpolate else slot._replace(interpolation=("Flat",)))
        if slot.scalar != _FLOAT:
            value = module.compute(_TO_FLOAT[slot.scalar.kind], module.type(_FLOAT, slot.length), value)
        if slot.length < 4:
            value = module.compute("CompositeConstruct", vector, value, *[zero] * (4 - slot.length))
        colour = module.compute("FAdd", vector, colour, value)
    module.store(OWN_SLOT, colour)
    return module.finish("Fragment")


class _Module:
    """A module with one function of one block."""

    def __init__(self) -> None:
        self._last_id = 0
        self._capabilities = {_SHADER}
        self._variables: list[int] = []
        self._declared: dict[tuple[str | int, ...], int] = {}
        self._decorations: list[int] = []
        self._declarations: list[int] = []
        self._body: list[int] = []

    def type(self, scalar: Scalar, length: int = 1) -> int:
        if length > 1:
            return self._declare("TypeVector", self.type(scalar), length)
        if scalar.bits != 32:
            self._capabilities.add(_CAPABILITIES[scalar.kind.removeprefix("u"), scalar.bits])
        if scalar.bits == 16:
            self._capabilities.add(_STORAGE_INPUT_OUTPUT_16)
        if scalar.kind == "float":
            return self._declare("TypeFloat", scalar.bits)
        return self._declare("TypeInt", scalar.bits, scalar.kind == "int")

    def constant(self, value: float) -> int:
        type, id = self.type(_FLOAT), self._new_id()
        self._declarations += _instruction("Constant", type, id, *struct.unpack("<I", struct.pack("<f", value)))
        return id

    def variable(self, storage: str, type: int, decorations: dict[str, int | None]) -> int:
        storage_class = _numbers("StorageClass")[storage]
        pointer, id = self._declare("TypePointer", storage_class, type), self._new_id()
        self._declarations += _instruction("Variable", pointer, id, storage_class)
        self._variables.append(id)
        for name, value in decorations.items():
            self._decorations += _instruction("Decorate", id, _DECORATIONS[name], *([] if value is None else [value]))
        return id

    def load(self, slot: Slot) -> int:
        return self.compute("Load", self.type(slot.scalar, slot.length), self._slot_variable("Input", slot))

    def store(self, slot: Slot, value: int) -> None:
        self.emit("Store", self._slot_variable("Output", slot), value)

    def compute(self, opcode: str, type: int, *operands: int) -> int:
        id = self._new_id()
        self.emit(opcode, type, id, *operands)
        return id

    def emit(self, opcode: str, *operands: int) -> None:
        self._body += _instruction(opcode, *operands)

    def finish(self, model: str) -> bytes:
        void = self._declare("TypeVoid")
        signature, main, label = self._declare("TypeFunction", void), self._new_id(), self._new_id()
        is_16_bit = _STORAGE_INPUT_OUTPUT_16 in self._capabilities
        words = [
            *_HEADER,
            self._new_id(),
            0,
            *(word for capability in sorted(self._capabilities) for word in _instruction("Capability", capability)),
            *(_instruction("Extension", *_string("SPV_KHR_16bit_storage")) if is_16_bit else []),
            *_instruction("MemoryModel", *_LOGICAL_GLSL450),
            *_instruction("EntryPoint", _numbers("ExecutionModel")[model], main, *_string(ENTRY), *self._variables),
            *(_instruction("ExecutionMode", main, _ORIGIN_UPPER_LEFT) if model == "Fragment" else []),
            *self._decorations,
            *self._declarations,
            *_instruction("Function", void, main, 0, signature),
            *_instruction("Label", label),
            *self._body,
            *_instruction("Return"),
            *_instruction("FunctionEnd"),
        ]
        return struct.pack(f"<{len(words)}I", *words)

    def _slot_variable(self, storage: str, slot: Slot) -> int:
        decorations: dict[str, int | None] = {"Location": slot.location, **dict.fromkeys(slot.interpolation)}
        if slot.component:
            decorations["Component"] = slot.component
        if "Sample" in decorations:
            self._capabilities.add(_SAMPLE_RATE_SHADING)
        return self.variable(storage, self.type(slot.scalar, slot.length), decorations)

    def _declare(self, opcode: str, *operands: int) -> int:
        if (opcode, *operands) not in self._declared:
            self._declared[opcode, *operands] = id = self._new_id()
            self._declarations += _instruction(opcode, id, *operands)
        return self._declared[opcode, *operands]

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
