"""Reads from SPIR-V what a pipeline must declare. The driver crashes on a descriptor that the layout lacks."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

from ...compiler.errors import CompileError, UnsupportedError
from ...compiler.frontends.spirv.binary import Instruction, decode, name_of, read_string
from ...compiler.frontends.spirv.decorations import Decorations, DecorationTable

_STAGES = {"Vertex": "vertex", "Fragment": "fragment", "GLCompute": "compute"}
_LOCATIONS = 32
_SETS = 32
_UNSIZED_ARRAY = 1024
_INTERPOLATIONS = ("Flat", "NoPerspective", "Centroid", "Sample")

# Where an instruction may name a variable or a function.
_REFERENCES = {
    **dict.fromkeys(("Store", "CopyMemory"), slice(2)),
    **dict.fromkeys(("Load", "CopyObject", "ArrayLength", "ImageTexelPointer"), slice(2, 3)),
    **dict.fromkeys(("AccessChain", "InBoundsAccessChain", "PtrAccessChain"), slice(2, 3)),
    **dict.fromkeys(("FunctionCall", "Select", "Phi"), slice(2, None)),
}


class DescriptorType(IntEnum):
    """Vulkan's VkDescriptorType."""

    SAMPLER = 0
    COMBINED_IMAGE_SAMPLER = 1
    SAMPLED_IMAGE = 2
    STORAGE_IMAGE = 3
    UNIFORM_TEXEL_BUFFER = 4
    STORAGE_TEXEL_BUFFER = 5
    UNIFORM_BUFFER = 6
    STORAGE_BUFFER = 7
    INPUT_ATTACHMENT = 10
    ACCELERATION_STRUCTURE = 1000150000


_COMBINABLE = {DescriptorType.SAMPLER, DescriptorType.SAMPLED_IMAGE, DescriptorType.COMBINED_IMAGE_SAMPLER}


class Descriptor(NamedTuple):
    type: DescriptorType
    length: int


class Scalar(NamedTuple):
    kind: str  # float, int or uint
    bits: int


class Slot(NamedTuple):
    """An input or output that is one scalar or vector."""

    location: int
    component: int
    scalar: Scalar
    length: int
    interpolation: tuple[str, ...] = ()

    @property
    def locations(self) -> int:
        return 2 if self.scalar.bits == 64 and self.length > 2 else 1


@dataclass(frozen=True)
class Interface:
    stage: str
    descriptors: Mapping[tuple[int, int], Descriptor]  # By set and binding.
    inputs: list[Slot]
    outputs: list[Slot]


class EntryPoint(NamedTuple):
    name: str
    model: str
    function: int
    variables: tuple[int, ...]

    @property
    def stage(self) -> str:
        return _STAGES.get(self.model, self.model.lower())


class Reflection:
    """A fault in the module is a CompileError."""

    def __init__(self, spirv: bytes) -> None:
        self.entry_points: list[EntryPoint] = []
        self._decorations = DecorationTable()
        self._types: dict[int, Instruction] = {}
        self._constants: dict[int, int] = {}
        self._variables: dict[int, tuple[str, int]] = {}  # Each one's storage class and pointer type.
        self._references: dict[int, set[int]] = defaultdict(set)
        try:
            self._read(decode(spirv))
        except (IndexError, ValueError) as error:
            raise CompileError("an instruction has too few operands") from error
        if not self.entry_points:
            raise CompileError("the module has no entry point")

    def interface(self, entry: EntryPoint) -> Interface:
        if entry.model not in _STAGES:
            raise UnsupportedError(f"the {entry.model} stage is not supported")
        try:
            inputs, outputs = (self._slots(entry, storage) for storage in ("Input", "Output"))
            return Interface(entry.stage, self._descriptors(entry), inputs, outputs)
        except (LookupError, ValueError, RecursionError) as error:
            raise CompileError("a variable's type is undefined or malformed") from error

    def _read(self, instructions: list[Instruction]) -> None:
        function = 0
        for instruction in instructions:
            name, operands, _ = instruction
            if name in _REFERENCES:
                self._references[function].update(operands[_REFERENCES[name]])
            elif name == "Function":
                function = operands[1]
            elif function:
                continue
            elif name == "Variable":
                self._variables[operands[1]] = (name_of("StorageClass", operands[2]), operands[0])
            elif name in ("Constant", "SpecConstant"):
                self._constants[operands[1]] = operands[2]
            elif name.startswith("Type") and name != "TypeForwardPointer":
                self._types[operands[0]] = instruction
            elif name == "EntryPoint":
                text, words = read_string(operands[2:])
                model = name_of("ExecutionModel", operands[0])
                self.entry_points.append(EntryPoint(text, model, operands[1], operands[2 + words :]))
            elif name == "Decorate":
                self._decorations.decorate(operands)
            elif name == "MemberDecorate":
                self._decorations.decorate_member(operands)
            elif name == "GroupDecorate":
                self._decorations.decorate_group(operands)

    def _pointee(self, variable: int) -> int:
        return self._types[self._variables[variable][1]].operands[2]

    def _used_variables(self, entry: EntryPoint) -> list[int]:
        """Returns the variables in use. glslang's automatic bindings put all unused resources on binding 0."""
        reached: set[int] = set()
        pending = [entry.function]
        while pending:
            found = self._references.get(pending.pop(), set()) - reached
            reached |= found
            pending += found
        return [variable for variable in self._variables if variable in reached]

    def _descriptors(self, entry: EntryPoint) -> dict[tuple[int, int], Descriptor]:
        descriptors: dict[tuple[int, int], Descriptor] = {}
        for variable in self._used_variables(entry):
            storage = self._variables[variable][0]
            if storage not in ("UniformConstant", "Uniform", "StorageBuffer", "AtomicCounter"):
                continue
            decorations = self._decorations.of(variable)
            place = (decorations.get("DescriptorSet", 0), decorations.get("Binding", 0))
            if place[0] >= _SETS:
                raise UnsupportedError(f"the driver has only {_SETS} descriptor sets")
            descriptor = self._descriptor(self._pointee(variable), storage)
            descriptors[place] = _shared(descriptors.get(place, descriptor), descriptor, place)
        return descriptors

    def _descriptor(self, type: int, storage: str) -> Descriptor:
        name, operands, _ = self._types[type]
        match name:
            case "TypeArray" | "TypeRuntimeArray":
                element = self._descriptor(operands[1], storage)
                length = self._constants.get(operands[2], _UNSIZED_ARRAY) if name == "TypeArray" else _UNSIZED_ARRAY
                return Descriptor(element.type, element.length * length)
            case "TypeStruct" if storage == "StorageBuffer" or "BufferBlock" in self._decorations.of(type):
                return Descriptor(DescriptorType.STORAGE_BUFFER, 1)
            case "TypeStruct" if storage == "Uniform":
                return Descriptor(DescriptorType.UNIFORM_BUFFER, 1)
            case "TypeSampler":
                return Descriptor(DescriptorType.SAMPLER, 1)
            case "TypeImage":
                return Descriptor(_image_type(operands), 1)
            case "TypeSampledImage":
                image = self._descriptor(operands[1], storage)
                is_buffer = image.type == DescriptorType.UNIFORM_TEXEL_BUFFER
                return image if is_buffer else Descriptor(DescriptorType.COMBINED_IMAGE_SAMPLER, 1)
            case _ if name.startswith("TypeAccelerationStructure"):
                return Descriptor(DescriptorType.ACCELERATION_STRUCTURE, 1)
        raise UnsupportedError("a uniform outside a block belongs to OpenGL's SPIR-V, and the driver reads Vulkan's")

    def _slots(self, entry: EntryPoint, storage: str) -> list[Slot]:
        slots: list[Slot] = []
        for variable in entry.variables:
            decorations = self._decorations.of(variable)
            if self._variables[variable][0] == storage:
                if "PerVertexKHR" in decorations:
                    raise UnsupportedError("inputs for each vertex are not supported")
                slots += self._flatten(self._pointee(variable), decorations, decorations.get("Location"))
        return sorted(slots)

    def _flatten(self, type: int, decorations: Decorations, location: int | None) -> Iterator[Slot]:
        """Splits a variable into its locations. A built-in has none."""
        name, operands, _ = self._types[type]
        if name == "TypeStruct":
            parts = [(member, self._decorations.of(type, index)) for index, member in enumerate(operands[1:])]
        elif location is None:
            return
        elif name == "TypeMatrix":
            parts = [(operands[1], {})] * min(operands[2], _LOCATIONS + 1)
        elif name == "TypeArray":
            if operands[2] not in self._constants:
                raise UnsupportedError("an input or output array has a length that is computed by specialisation")
            parts = [(operands[1], {})] * min(self._constants[operands[2]], _LOCATIONS + 1)
        elif location >= _LOCATIONS:
            raise UnsupportedError(f"the driver has only {_LOCATIONS} locations for inputs or outputs")
        else:
            scalar, length = (operands[1], operands[2]) if name == "TypeVector" else (type, 1)
            interpolation = tuple(each for each in _INTERPOLATIONS if each in decorations)
            yield Slot(location, decorations.get("Component", 0), self._scalar(scalar), length, interpolation)
            return
        for part, own in parts:
            location = own.get("Location", location)
            for slot in self._flatten(part, {**decorations, **own}, location):
                location = slot.location + slot.locations
                yield slot

    def _scalar(self, type: int) -> Scalar:
        name, operands, _ = self._types[type]
        if name not in ("TypeFloat", "TypeInt") or operands[1] not in (16, 32, 64):
            raise CompileError("an input or output is not made of numbers of 16, 32 or 64 bits")
        return Scalar("float" if name == "TypeFloat" else "int" if operands[2] else "uint", operands[1])


def _image_type(operands: tuple[int, ...]) -> DescriptorType:
    is_storage = operands[6] == 2
    match name_of("Dim", operands[2]):
        case "SubpassData":
            return DescriptorType.INPUT_ATTACHMENT
        case "Buffer":
            return DescriptorType.STORAGE_TEXEL_BUFFER if is_storage else DescriptorType.UNIFORM_TEXEL_BUFFER
        case _:
            return DescriptorType.STORAGE_IMAGE if is_storage else DescriptorType.SAMPLED_IMAGE


def _shared(first: Descriptor, second: Descriptor, place: tuple[int, int]) -> Descriptor:
    """Returns the descriptor that serves two variables on one binding. The driver would accept a wrong one."""
    length = max(first.length, second.length)
    if first.type == second.type:
        return Descriptor(first.type, length)
    if {first.type, second.type} <= _COMBINABLE:
        return Descriptor(DescriptorType.COMBINED_IMAGE_SAMPLER, length)
    kinds = " and as ".join(each.type.name.lower().replace("_", " ") for each in (first, second))
    raise UnsupportedError(f"set {place[0]}, binding {place[1]} is used as {kinds}")
