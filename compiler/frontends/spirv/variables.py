"""The variables of one entry point. Each is made when it is first used, so unused ones cost and clash with nothing."""

from typing import NamedTuple

from ... import limits
from ...errors import CompileError, UnsupportedError
from ...ir import Builder, Const, Value, Variable
from ...ir.memory import may_be_written, root_of
from ...ir.types import BUFFER, PRIVATE, RESOURCE, SHARED, UNIFORM, round_up
from .binary import OPERAND_ERRORS, Instruction, locate
from .builtins import BuiltIns
from .declarations import Declarations
from .decorations import Decorations
from .interface import Input, Output
from .scope import Scalars, check_fit
from .types import SpirvType

_RUNTIME_DESCRIPTORS = 1024
"""The length given to an array of descriptors that has none."""


class Pointer(NamedTuple):
    address: Value
    offset: int
    """The constant part, which goes into the load or the store."""
    type: SpirvType
    """What it points to, as laid out there."""
    volatile: bool = False
    descriptor: Value | int | None = None
    """While it points to an array of buffers or images: which of the variable's descriptors that starts at."""


def descriptor_count(type: SpirvType) -> int:
    count = 1
    while type.kind == "array" and type.element:
        count, type = count * (type.count or _RUNTIME_DESCRIPTORS), type.element
    return count


def pointee_of(type: SpirvType) -> SpirvType:
    if type.pointee is None:
        raise CompileError(f"a pointer is needed, not the {type.kind}")
    return type.pointee


def _is_unaliased(decorations: Decorations, block: SpirvType) -> bool:
    """Returns whether a buffer, or else each of its members, is `readonly` or `restrict`."""
    own = [member.decorations for member in block.members]
    return any(name in decorations or all(name in each for each in own) for name in ("NonWritable", "Restrict"))


def private_variable(name: str, type: SpirvType, initial: Scalars | None = None) -> Variable:
    limits.enforce(type.width, limits.MAX_AGGREGATE_SCALARS, "scalars in a private variable")
    limits.enforce(type.size, limits.MAX_PRIVATE_BYTES, "bytes in a private variable")
    if initial is None:
        return Variable(name, PRIVATE, type.size)
    check_fit(initial, type.scalars, "the initializer")
    data = bytearray(type.size)
    for value, (scalar, offset) in zip(initial, type.leaves, strict=True):
        if isinstance(value, Const):
            data[offset : offset + scalar.size] = value.bits.to_bytes(scalar.size, "little")
    return Variable(name, PRIVATE, type.size, initializer=bytes(data))


class Variables:
    def __init__(
        self,
        declarations: Declarations,
        stage: str,
        workgroup_size: tuple[int, int, int] | None,
        tables: dict[int, int],
    ) -> None:
        self.declarations = declarations
        self.stage = stage
        self.builtins = BuiltIns(workgroup_size)
        self.inputs: dict[Value, Input] = {}
        self.outputs: dict[Value, Output] = {}
        self.tables = tables
        """The variables that only ever hold one constant, with that constant."""
        self._made: list[Variable] = [self.builtins.demoted]
        self._pointers: dict[int, Pointer] = {}
        self._table_variables: dict[tuple[SpirvType, int], Variable] = {}
        self._default_block = Variable("uniforms", UNIFORM)
        self._unaliased: set[Variable] = set()
        """The buffers that are not written through any other binding."""
        self._any_index_may_diverge = False
        self._scalars = 0
        self._initialized_bytes = 0

    def used(self) -> list[Variable]:
        return [variable for variable in (*self._made, self._default_block) if variable.uses]

    def pointer(self, id: int) -> Pointer:
        if id not in self._pointers:
            instruction = self.declarations.variables[id]
            try:
                self._pointers[id] = self._make(id, instruction)
            except OPERAND_ERRORS as error:
                raise locate(error, instruction) from None
        return self._pointers[id]

    def table(self, id: int, type: SpirvType) -> Pointer:
        key = type, self.tables[id]
        if key not in self._table_variables:
            self._table_variables[key] = self._private("table", type, self.declarations.scope.value(key[1]))
            self._made.append(self._table_variables[key])
        return Pointer(self._table_variables[key], 0, type)

    def mark_nonuniform(self, pointer: Value) -> None:
        """Notes that lanes may choose different descriptors. A pointer of unknown origin may be to any of them."""
        root = root_of(pointer)
        self._any_index_may_diverge |= not isinstance(root, Variable)
        for variable in [root] if isinstance(root, Variable) else self._made:
            variable.uniform_index = False

    def mark_read_only(self, writes_buffers: bool) -> None:
        """Finds the buffers that stay as they are, as Mesa's `nir_opt_access` does. Call it after the last function."""
        buffers = [variable for variable in self._made if variable.type is BUFFER]
        written = {variable.binding for variable in buffers if may_be_written(variable)}
        for variable in buffers:
            is_shielded = variable in self._unaliased and variable.binding not in written
            variable.read_only = is_shielded or not writes_buffers

    def copy_inputs(self, b: Builder) -> None:
        for variable in self._made:
            if variable.uses and variable in self.inputs:
                self.inputs[variable].copy_to(b, variable)

    def emit_outputs(self, b: Builder) -> None:
        for id, pointer in sorted(self._pointers.items()):
            if isinstance(pointer.address, Variable) and pointer.address in self.outputs:
                try:
                    self.outputs[pointer.address].emit(b, pointer.address)
                except OPERAND_ERRORS as error:
                    raise locate(error, self.declarations.variables[id]) from None

    def _make(self, id: int, instruction: Instruction) -> Pointer:
        scope, decorations = self.declarations.scope, self.declarations.decorations.of(id)
        pointer_type, name = scope.type_of(id), self.declarations.names.get(id, "")
        type, storage, space = pointee_of(pointer_type), pointer_type.storage, pointer_type.scalars[0]
        initial = scope.value(instruction.operands[3]) if len(instruction.operands) > 3 else None
        binding = decorations.get("DescriptorSet", 0), decorations.get("Binding", 0)
        offset, descriptor = 0, None
        if id in self.tables:
            return self.table(id, type)
        if space is PRIVATE:
            variable = self._private(name, type, initial)
            if storage == "Input":
                self.inputs[variable] = Input(type, decorations, self.stage, self.builtins)
            elif storage == "Output":
                self.outputs[variable] = Output(type, decorations)
                if initial is not None:
                    self.outputs[variable].exposed.add((type, 0))
        elif space is SHARED:
            if initial is not None or "Aliased" in decorations:
                raise UnsupportedError("workgroup variables that are initialised or aliased are not supported")
            variable = Variable(name, SHARED, type.size)
        elif storage == "PushConstant":
            variable = Variable(name, UNIFORM, type.size)
        elif storage == "AtomicCounter":
            offset = decorations.get("Offset", 0)
            variable = Variable(name, BUFFER, offset + type.size, binding=binding)
        elif storage == "UniformConstant" and space is UNIFORM:
            return self._loose_uniform(type)
        elif space in (UNIFORM, BUFFER, RESOURCE):
            size = 0 if space is RESOURCE else type.innermost.size
            variable = Variable(name, space, size, binding=binding, count=descriptor_count(type))
            descriptor = 0 if type.kind == "array" else None
            variable.uniform_index = descriptor is not None and not self._any_index_may_diverge
            if space is BUFFER and _is_unaliased(decorations, type.innermost):
                self._unaliased.add(variable)
        else:
            raise CompileError(f"a variable cannot have the storage class {storage}")
        self._made.append(variable)
        return Pointer(variable, offset, type, "Volatile" in decorations and space is not PRIVATE, descriptor)

    def _private(self, name: str, type: SpirvType, initial: Scalars | None) -> Variable:
        variable = private_variable(name, type, initial)
        self._scalars += type.width
        self._initialized_bytes += len(variable.initializer or b"")
        limits.enforce(self._scalars, limits.MAX_SCALARS, "scalars in all variables")
        limits.enforce(self._initialized_bytes, limits.MAX_INITIALIZED_BYTES, "bytes in initialised variables")
        return variable

    def _loose_uniform(self, type: SpirvType) -> Pointer:
        """OpenGL's uniforms outside blocks are packed into one, which takes the place of the push constants."""
        if type.has_opaque:
            raise UnsupportedError("uniform structs that hold images or samplers are not supported")
        offset = round_up(self._default_block.size, 16)
        self._default_block.size = offset + type.size
        return Pointer(self._default_block, offset, type)
