"""Reads from SPIR-V what a pipeline must declare. The driver crashes on a descriptor that the layout lacks."""

import math
import operator
import struct
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

from ...compiler.errors import CompileError, UnsupportedError
from ...compiler.frontends.spirv.binary import Instruction, decode, name_of, read_string
from ...compiler.frontends.spirv.decorations import Decorations, DecorationTable
from .stages import STAGES

MAX_LOCATIONS = 32
_MAX_SETS = 32
_MAX_DISTANCES = 8
_UNSIZED_ARRAY = 1024
_STAGE_NAMES = {stage.model: name for name, stage in STAGES.items()}
_QUALIFIERS = ("Flat", "NoPerspective", "Centroid", "Sample", "Patch", "PerPrimitiveEXT")
_RESOURCE_CLASSES = ("UniformConstant", "Uniform", "StorageBuffer", "AtomicCounter")
# By opcode: IAdd, ISub, IMul and UDiv.
_ARITHMETIC: Mapping[int, Callable[[int, int], int]] = {
    128: operator.add,
    130: operator.sub,
    132: operator.mul,
    134: lambda left, right: left // right if right else 0,
}
_CHANGEABLE = {30: "Location", 33: "Binding"}
# Where a varying is an array over the vertices, unless it belongs to the patch.
_ARRAYED = {"Input": ("tess_control", "tess_evaluation", "geometry"), "Output": ("tess_control", "mesh")}
# gl_PerVertex has these whether they are used or not. One of these capabilities says that they are.
_PER_VERTEX_CAPABILITIES = {"Position": {1, 2, 3}, "PointSize": {23, 24}, "ClipDistance": {32}, "CullDistance": {33}}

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


class Mode(IntEnum):
    """Those of SPIR-V's execution modes that partners declare, or that decide the pipeline's state."""

    SPACING_EQUAL = 1
    SPACING_FRACTIONAL_EVEN = 2
    SPACING_FRACTIONAL_ODD = 3
    VERTEX_ORDER_CW = 4
    VERTEX_ORDER_CCW = 5
    ORIGIN_UPPER_LEFT = 7
    LOCAL_SIZE = 17
    INPUT_POINTS = 19
    INPUT_LINES = 20
    INPUT_LINES_ADJACENCY = 21
    TRIANGLES = 22
    INPUT_TRIANGLES_ADJACENCY = 23
    QUADS = 24
    ISOLINES = 25
    OUTPUT_VERTICES = 26
    LOCAL_SIZE_ID = 38
    OUTPUT_PRIMITIVES = 5270
    OUTPUT_TRIANGLES = 5298


class Resource(NamedTuple):
    variable: int
    set: int
    binding: int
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
    qualifiers: tuple[str, ...] = ()

    @property
    def locations(self) -> int:
        return 2 if self.scalar.bits == 64 and self.length > 2 else 1


class Varyings(NamedTuple):
    """All that a stage takes, or all that it gives."""

    slots: tuple[Slot, ...] = ()
    built_ins: tuple[tuple[str, int], ...] = ()  # The members of gl_PerVertex in use, each with its length or 0.


class Varying(NamedTuple):
    variable: int
    name: str  # That of its block, if it is one.
    slots: list[Slot]


@dataclass(frozen=True)
class Interface:
    resources: list[Resource]
    inputs: Varyings
    outputs: Varyings
    modes: Mapping[int, tuple[int, ...]]
    input_vertices: int | None  # The length of its arrays over the vertices.
    has_task_payload: bool
    lanes: int  # In a workgroup.
    shared_bytes: int  # At least, since padding is not counted.


class EntryPoint(NamedTuple):
    name: str
    model: int
    function: int
    variables: tuple[int, ...]

    @property
    def stage(self) -> str:
        return _STAGE_NAMES.get(self.model) or name_of("ExecutionModel", self.model).removesuffix("NV").lower()


class Reflection:
    """A fault in the module is a CompileError."""

    def __init__(self, spirv: bytes) -> None:
        self.spirv = spirv
        self.entry_points: list[EntryPoint] = []
        self._capabilities: set[int] = set()
        self._modes: dict[int, dict[int, tuple[int, ...]]] = defaultdict(dict)
        self._names: dict[int, tuple[int, ...]] = {}
        self._operand_offsets: dict[tuple[int, str], int] = {}
        self._decorations = DecorationTable()
        self._types: dict[int, Instruction] = {}
        self._constants: dict[int, int] = {}
        self._computed: dict[int, int] = {}
        self._composites: dict[int, tuple[int, ...]] = {}
        self._variables: dict[int, tuple[str, int]] = {}  # Each one's storage class and pointer type.
        self._references: dict[int, set[int]] = defaultdict(set)
        try:
            self._read(decode(spirv))
        except (IndexError, ValueError) as error:
            raise CompileError("an instruction has too few operands") from error
        if not self.entry_points:
            raise CompileError("the module has no entry point")

    def interface(self, entry: EntryPoint) -> Interface:
        if entry.model not in _STAGE_NAMES:
            raise UnsupportedError(f"the {name_of('ExecutionModel', entry.model)} stage is not supported")
        with _malformed_types():
            used = self._used_variables(entry)
            arrays = (self._varying_type(entry, variable)[1] for variable in self._declared(entry, "Input"))
            return Interface(
                [self._resource(variable) for variable in used if self._variables[variable][0] in _RESOURCE_CLASSES],
                self._all_varyings(entry, "Input"),
                self._all_varyings(entry, "Output"),
                self._modes[entry.function],
                next(filter(None, arrays), None),
                any(self._variables[variable][0] == "TaskPayloadWorkgroupEXT" for variable in used),
                math.prod(self._workgroup_size(entry)),
                self._shared_bytes(variable for variable in used if self._variables[variable][0] == "Workgroup"),
            )

    def varyings(self, entry: EntryPoint, storage: str) -> list[Varying]:
        """Returns the inputs or the outputs that have locations."""
        varyings = []
        with _malformed_types():
            for variable in self._declared(entry, storage):
                type, decorations = self._varying_type(entry, variable)[0], self._decorations.of(variable)
                if slots := list(self._flatten(type, decorations, decorations.get("Location"))):
                    name = self._names.get(self._block(type) or variable, (0,))
                    varyings.append(Varying(variable, read_string(name)[0], slots))
        return varyings

    def with_decorations(self, decoration: str, values: Mapping[int, int]) -> bytes:
        """Returns the module with a new Location or Binding for each of these variables."""
        spirv = bytearray(self.spirv)
        for variable, value in values.items():
            if (variable, decoration) not in self._operand_offsets:
                raise UnsupportedError(f"a variable needs another {decoration}, and has no such decoration of its own")
            struct.pack_into("<I", spirv, 4 * self._operand_offsets[variable, decoration], value)
        return bytes(spirv)

    def _read(self, instructions: list[Instruction]) -> None:
        function = 0
        for instruction in instructions:
            name, operands, offset = instruction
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
                self.entry_points.append(EntryPoint(text, operands[0], operands[1], operands[2 + words :]))
            elif name == "Capability":
                self._capabilities.add(operands[0])
            elif name in ("ConstantComposite", "SpecConstantComposite"):
                self._composites[operands[1]] = operands[2:]
            elif name == "SpecConstantOp":
                self._compute(operands[1], operands[2], operands[3:])
            elif name in ("ExecutionMode", "ExecutionModeId"):
                self._modes[operands[0]][operands[1]] = operands[2:]
            elif name == "Name":
                self._names[operands[0]] = operands[1:]
            elif name == "Decorate":
                self._decorations.decorate(operands)
                if operands[1] in _CHANGEABLE and len(operands) > 2:
                    self._operand_offsets[operands[0], _CHANGEABLE[operands[1]]] = offset + 3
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

    def _resource(self, variable: int) -> Resource:
        decorations = self._decorations.of(variable)
        if decorations.get("DescriptorSet", 0) >= _MAX_SETS:
            raise UnsupportedError(f"the driver has only {_MAX_SETS} descriptor sets")
        type, length = self._descriptor(self._pointee(variable), self._variables[variable][0])
        return Resource(variable, decorations.get("DescriptorSet", 0), decorations.get("Binding", 0), type, length)

    def _descriptor(self, type: int, storage: str) -> tuple[DescriptorType, int]:
        name, operands, _ = self._types[type]
        match name:
            case "TypeArray" | "TypeRuntimeArray":
                element, count = self._descriptor(operands[1], storage)
                length = self._constants.get(operands[2], _UNSIZED_ARRAY) if name == "TypeArray" else _UNSIZED_ARRAY
                return element, count * length
            case "TypeStruct" if storage == "StorageBuffer" or "BufferBlock" in self._decorations.of(type):
                return DescriptorType.STORAGE_BUFFER, 1
            case "TypeStruct" if storage == "Uniform":
                return DescriptorType.UNIFORM_BUFFER, 1
            case "TypeSampler":
                return DescriptorType.SAMPLER, 1
            case "TypeImage":
                return _image_type(operands), 1
            case "TypeSampledImage":
                image, _ = self._descriptor(operands[1], storage)
                is_buffer = image == DescriptorType.UNIFORM_TEXEL_BUFFER
                return image if is_buffer else DescriptorType.COMBINED_IMAGE_SAMPLER, 1
            case _ if name.startswith("TypeAccelerationStructure"):
                return DescriptorType.ACCELERATION_STRUCTURE, 1
        raise UnsupportedError("a uniform outside a block belongs to OpenGL's SPIR-V, and the driver reads Vulkan's")

    def _compute(self, id: int, opcode: int, operands: Iterable[int]) -> None:
        """Works out a specialisation constant's default, if that takes only arithmetic."""
        values = [self._constants.get(each, self._computed.get(each)) for each in operands]
        match values:
            case [int(left), int(right)] if opcode in _ARITHMETIC:
                self._computed[id] = _ARITHMETIC[opcode](left, right) & 0xFFFFFFFF

    def _workgroup_size(self, entry: EntryPoint) -> Iterable[int]:
        modes = self._modes[entry.function]
        for id, parts in self._composites.items():
            if name_of("BuiltIn", self._decorations.of(id).get("BuiltIn", -1)) == "WorkgroupSize":
                return (self._constants.get(part, 1) for part in parts)
        return modes.get(Mode.LOCAL_SIZE) or (self._constants.get(id, 1) for id in modes.get(Mode.LOCAL_SIZE_ID, ()))

    def _shared_bytes(self, variables: Iterable[int]) -> int:
        types = [self._pointee(variable) for variable in variables]
        sizes = [self._bytes(type) for type in types]
        return max(sizes) if any(map(self._block, types)) else sum(sizes)  # Blocks lie over one another.

    def _bytes(self, type: int) -> int:
        name, operands, _ = self._types[type]
        match name:
            case "TypeInt" | "TypeFloat":
                return operands[1] // 8
            case "TypeVector" | "TypeMatrix":
                return self._bytes(operands[1]) * operands[2]
            case "TypeArray":
                return self._bytes(operands[1]) * self._constants.get(operands[2], self._computed.get(operands[2], 1))
            case "TypeStruct":
                return sum(map(self._bytes, operands[1:]))
        return 0

    def _declared(self, entry: EntryPoint, storage: str) -> list[int]:
        return [variable for variable in entry.variables if self._variables[variable][0] == storage]

    def _block(self, type: int) -> int | None:
        """Returns the block that a type is, or is an array of."""
        name, operands, _ = self._types[type]
        if name == "TypeArray":
            return self._block(operands[1])
        return type if "Block" in self._decorations.of(type) else None

    def _varying_type(self, entry: EntryPoint, variable: int) -> tuple[int, int | None]:
        """Returns a varying's type for one vertex, and the number of vertices if it is an array over them."""
        type, decorations = self._pointee(variable), self._decorations.of(variable)
        name, operands, _ = self._types[type]
        is_arrayed = entry.stage in _ARRAYED[self._variables[variable][0]] or "PerVertexKHR" in decorations
        is_patch = "Patch" in decorations or "Patch" in self._decorations.of(self._block(type) or 0, 0)
        if name == "TypeArray" and is_arrayed and not is_patch:
            return operands[1], self._constants.get(operands[2])
        return type, None

    def _all_varyings(self, entry: EntryPoint, storage: str) -> Varyings:
        slots = sorted(slot for varying in self.varyings(entry, storage) for slot in varying.slots)
        built_ins = {}
        for variable in self._declared(entry, storage):
            type = self._varying_type(entry, variable)[0]
            members = self._members(type) if self._block(type) == type else [(type, self._decorations.of(variable))]
            for member, decorations in members:
                name = name_of("BuiltIn", decorations.get("BuiltIn", -1))
                if self._capabilities & _PER_VERTEX_CAPABILITIES.get(name, set()):
                    kind, operands, _ = self._types[member]
                    length = self._constants.get(operands[2], 1) if kind == "TypeArray" else 0
                    built_ins[name] = min(length, _MAX_DISTANCES)
        return Varyings(tuple(slots), tuple(built_ins.items()))

    def _members(self, type: int) -> list[tuple[int, Decorations]]:
        members = self._types[type].operands[1:]
        return [(member, self._decorations.of(type, index)) for index, member in enumerate(members)]

    def _flatten(self, type: int, decorations: Decorations, location: int | None) -> Iterator[Slot]:
        """Splits a variable into its locations. A built-in has none."""
        name, operands, _ = self._types[type]
        if name == "TypeStruct":
            parts = self._members(type)
        elif location is None and not self._block(type):
            return
        elif name == "TypeMatrix":
            parts = [(operands[1], {})] * min(operands[2], MAX_LOCATIONS + 1)
        elif name == "TypeArray":
            if operands[2] not in self._constants:
                raise UnsupportedError("an input or output array has a length that is computed by specialisation")
            parts = [(operands[1], {})] * min(self._constants[operands[2]], MAX_LOCATIONS + 1)
        elif location is None or location >= MAX_LOCATIONS:
            raise UnsupportedError(f"the driver has only {MAX_LOCATIONS} locations for inputs or outputs")
        else:
            scalar, length = (operands[1], operands[2]) if name == "TypeVector" else (type, 1)
            qualifiers = tuple(each for each in _QUALIFIERS if each in decorations)
            yield Slot(location, decorations.get("Component", 0), self._scalar(scalar), length, qualifiers)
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


@contextmanager
def _malformed_types() -> Iterator[None]:
    try:
        yield
    except (LookupError, ValueError, RecursionError) as error:
        raise CompileError("a variable's type is undefined or malformed") from error
