"""Reads all that stands outside the functions: entry points, decorations, types, constants and variables."""

from collections.abc import Callable
from typing import Any, NamedTuple

from ...errors import CompileError, UnsupportedError
from ...ir import FALSE, TRUE, Const, Region, Type, Value, const_bits, ops, undef
from ...ir.types import BOOL, RESOURCE, TYPES
from ...ir.values import fold
from . import alu, composites, types
from .binary import OPERAND_ERRORS, Instruction, Words, decode, locate, malformed, name_of, not_supported, read_string
from .decorations import DecorationTable
from .scope import CheckingBuilder, Handlers, Scalars, Scope
from .types import ImageShape, SpirvType

_DEBUG_SETS = ("NonSemantic.", "DebugInfo", "OpenCL.DebugInfo")
_IGNORED = (
    "Capability",
    "Extension",
    "MemoryModel",
    "DecorationGroup",
    "DecorateId",
    "DecorateString",
    "MemberDecorateString",
    "MemberDecorateIdEXT",
)
_EXTENDED_INSTRUCTIONS = ("ExtInst", "ExtInstWithForwardRefsKHR")

# The image formats with fewer than four channels, by their number of them.
_FORMATS = {
    1: (3, 9, 14, 15, 19, 20, 24, 28, 29, 33, 38, 39, 40, 41),
    2: (6, 7, 12, 13, 17, 18, 25, 26, 27, 35, 36, 37),
    3: (8,),
}


class Entry(NamedTuple):
    model: str
    function: int
    name: str
    instruction: Instruction


class _FoldingBuilder(CheckingBuilder):
    """Evaluates operations on specialisation constants, which keep their default values."""

    def emit(self, op: ops.Op, /, *args: Value, type: Type | None = None, **attrs: Any) -> Value:
        result = super().emit(op, *args, type=type, **attrs)
        constants = [arg for arg in args if isinstance(arg, Const)]
        return fold(op, result.type, constants) if len(constants) == len(args) else undef(result.type)


_OPERATIONS = {**alu.HANDLERS, **composites.HANDLERS}
_CONSTANTS = Handlers[Scope](
    {name: _OPERATIONS[name] for name in ("Undef", "ConstantNull", "ConstantComposite", "SpecConstantComposite")}
)
_CONSTANTS.update(dict.fromkeys(("ConstantTrue", "SpecConstantTrue"), lambda *_: [TRUE]))
_CONSTANTS.update(dict.fromkeys(("ConstantFalse", "SpecConstantFalse"), lambda *_: [FALSE]))


def literal(words: Words) -> int:
    return words[0] | (words[1] << 32 if len(words) > 1 else 0)


@_CONSTANTS.register("Constant", "SpecConstant")
def _number(scope: Scope, type: SpirvType, operands: Words) -> Scalars:
    return [const_bits(type.scalars[0], literal(operands))]


@_CONSTANTS.register("SpecConstantOp")
def _operation(scope: Scope, type: SpirvType, operands: Words) -> Scalars:
    name = name_of("Op", operands[0])
    if name not in _OPERATIONS:
        raise UnsupportedError(f"Op{name} is not supported in a constant")
    return _OPERATIONS[name](scope, type, operands[1:])


class Declarations:
    def __init__(self, data: bytes) -> None:
        self.entries: list[Entry] = []
        self.modes: dict[tuple[int, int], Instruction] = {}
        """By function and execution mode."""
        self.names: dict[int, str] = {}
        self.instruction_sets: dict[int, str] = {}
        self.decorations = DecorationTable()
        self.scope = Scope(_FoldingBuilder(Region(None).first))
        self.variables: dict[int, Instruction] = {}
        self.functions: dict[int, list[Instruction]] = {}
        """From OpFunction up to OpFunctionEnd, without that and without debug information."""
        self.workgroup_size: int | None = None
        """The constant that overrides the execution mode."""
        self._read(decode(data))

    def _read(self, instructions: list[Instruction]) -> None:
        body: list[Instruction] | None = None
        for instruction in instructions:
            name, operands, _ = instruction
            try:
                if name in _EXTENDED_INSTRUCTIONS and self._is_for_debuggers(operands[2]):
                    continue
                if name == "Function":
                    if body is not None:
                        raise CompileError("the function before it has no end")
                    body = self.functions[operands[1]] = [instruction]
                elif body is None:
                    self._declare(instruction)
                elif name == "FunctionEnd":
                    body = None
                else:
                    body.append(instruction)
            except OPERAND_ERRORS as error:
                raise locate(error, instruction) from None
        if body is not None:
            raise malformed(body[0], "the file is truncated before the function's end")

    def _is_for_debuggers(self, instruction_set: int) -> bool:
        return self.instruction_sets.get(instruction_set, "").startswith(_DEBUG_SETS)

    def _declare(self, instruction: Instruction) -> None:
        name, operands, _ = instruction
        scope = self.scope
        if name in _ANNOTATIONS:
            _ANNOTATIONS[name](self.decorations, operands)
        elif name in _HEADINGS:
            _HEADINGS[name](self, instruction)
        elif name not in _IGNORED:
            # An instruction that is newer than our names has a result type only if it starts with one.
            is_typed = not name.startswith("code ") or operands[0] in scope.types or operands[0] in scope.refusals
            id = operands[1 if is_typed and not name.startswith("Type") and len(operands) > 1 else 0]
            try:
                if name in _TYPES:
                    self._define_type(id, _TYPES[name](self, id, operands[1:]))
                elif name in _CONSTANTS:
                    type = scope.type(operands[0])
                    scope.define(id, type, _CONSTANTS[name](scope, type, operands[2:]))
                    if name_of("BuiltIn", self.decorations.of(id).get("BuiltIn", 0)) == "WorkgroupSize":
                        self.workgroup_size = id
                elif name == "Variable":
                    self.variables[id] = instruction
                    scope.value_types[id] = scope.type(operands[0])
                else:
                    raise not_supported(name, "declaration")
            except UnsupportedError as error:
                scope.refusals[id] = locate(error, instruction)
                scope.b.charge(0)  # being over the limit is the whole module's fault

    def _define_type(self, id: int, type: SpirvType) -> None:
        forward = self.scope.types.setdefault(id, type)
        if forward is not type:
            if forward.kind != "pointer" or forward.pointee is not None:
                raise CompileError(f"%{id} is defined twice")
            forward.pointee, forward.stride = type.pointee, type.stride

    def _entry_point(self, instruction: Instruction) -> None:
        model, function, *rest = instruction.operands
        self.entries.append(Entry(name_of("ExecutionModel", model), function, read_string(rest)[0], instruction))

    def _execution_mode(self, instruction: Instruction) -> None:
        self.modes[instruction.operands[0], instruction.operands[1]] = instruction

    def _name(self, instruction: Instruction) -> None:
        self.names[instruction.operands[0]] = read_string(instruction.operands[1:])[0]

    def _import(self, instruction: Instruction) -> None:
        self.instruction_sets[instruction.operands[0]] = read_string(instruction.operands[1:])[0]

    def _int(self, id: int, operands: Words) -> SpirvType:
        return _number_type("int", operands[0])

    def _float(self, id: int, operands: Words) -> SpirvType:
        if len(operands) > 1:
            raise UnsupportedError("floats in other encodings than IEEE 754 are not supported")
        return _number_type("float", operands[0])

    def _vector(self, id: int, operands: Words) -> SpirvType:
        return self._short_sequence("vector", ("bool", "int", "float"), operands)

    def _matrix(self, id: int, operands: Words) -> SpirvType:
        return self._short_sequence("matrix", ("vector",), operands)

    def _short_sequence(self, kind: str, element_kinds: tuple[str, ...], operands: Words) -> SpirvType:
        element, count = self.scope.type(operands[0]), operands[1]
        if element.kind not in element_kinds or count < 2:
            raise CompileError(f"a {kind} cannot have {count} elements of the kind {element.kind}")
        if count > 4:
            raise UnsupportedError(f"a {kind} of {count} elements is not supported")
        return types.sequence_type(kind, element, count)

    def _array(self, id: int, operands: Words) -> SpirvType:
        count = self.scope.constant(operands[1]) if len(operands) > 1 else 0
        stride = self.decorations.of(id).get("ArrayStride")
        return types.sequence_type("array", self.scope.type(operands[0]), count, stride)

    def _struct(self, id: int, operands: Words) -> SpirvType:
        parts = [(self.scope.type(part), self.decorations.of(id, index)) for index, part in enumerate(operands)]
        return types.struct_type(parts, self.decorations.of(id))

    def _pointer(self, id: int, operands: Words) -> SpirvType:
        pointee = self.scope.type(operands[1]) if len(operands) > 1 else None
        stride = self.decorations.of(id).get("ArrayStride", pointee.size if pointee else 0)
        return types.pointer_type(name_of("StorageClass", operands[0]), pointee, stride)

    def _image(self, id: int, operands: Words) -> SpirvType:
        channels = next((count for count, formats in _FORMATS.items() if operands[6] in formats), 4)
        shape = ImageShape(name_of("Dim", operands[1]), bool(operands[3]), bool(operands[4]), channels)
        return types.scalar_type("image", RESOURCE, shape)

    def _sampled_image(self, id: int, operands: Words) -> SpirvType:
        return types.sampled_image_type(self.scope.type(operands[0]))


def _number_type(kind: str, bits: int) -> SpirvType:
    scalar = TYPES.get(f"{kind[0]}{bits}")
    if scalar is None:
        raise UnsupportedError(f"{bits}-bit {kind}s are not supported")
    return types.scalar_type(kind, scalar)


_ANNOTATIONS: dict[str, Callable[[DecorationTable, Words], None]] = {
    "Decorate": DecorationTable.decorate,
    "MemberDecorate": DecorationTable.decorate_member,
    "GroupDecorate": DecorationTable.decorate_group,
    "GroupMemberDecorate": DecorationTable.decorate_group_members,
}

_HEADINGS: dict[str, Callable[[Declarations, Instruction], None]] = {
    "EntryPoint": Declarations._entry_point,
    "ExecutionMode": Declarations._execution_mode,
    "ExecutionModeId": Declarations._execution_mode,
    "Name": Declarations._name,
    "ExtInstImport": Declarations._import,
}

_TYPES: dict[str, Callable[[Declarations, int, Words], SpirvType]] = {
    "TypeVoid": lambda *_: SpirvType("void"),
    "TypeFunction": lambda *_: SpirvType("function"),
    "TypeBool": lambda *_: types.scalar_type("bool", BOOL),
    "TypeSampler": lambda *_: types.scalar_type("sampler", RESOURCE),
    "TypeInt": Declarations._int,
    "TypeFloat": Declarations._float,
    "TypeVector": Declarations._vector,
    "TypeMatrix": Declarations._matrix,
    "TypeArray": Declarations._array,
    "TypeRuntimeArray": Declarations._array,
    "TypeStruct": Declarations._struct,
    "TypePointer": Declarations._pointer,
    "TypeForwardPointer": Declarations._pointer,
    "TypeImage": Declarations._image,
    "TypeSampledImage": Declarations._sampled_image,
}
