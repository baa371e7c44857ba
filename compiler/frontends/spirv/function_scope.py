"""The ids of one function, and access to memory through its pointers."""

from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

from ...errors import CompileError, UnsupportedError
from ...ir import Const, Function, Type, Value, Variable, const, ops, undef
from ...ir.memory import root_of
from ...ir.types import BOOL, BUFFER, I32, PRIVATE, READ_ONLY_SPACES, RESOURCE, UNIFORM, int_type
from .. import mathlib
from ..structurize import Node
from .alu import as_i32
from .binary import Words
from .blocks import Graph
from .scope import CheckingBuilder, Scalars, Scope, check_fit
from .types import SpirvType
from .variables import Pointer, Variables, descriptor_count, pointee_of

_VOLATILE = 0x1
_DESCRIPTORS = frozenset((UNIFORM, BUFFER, RESOURCE))
_MAX_CONSTANT_OFFSET = 1 << 30


class ImageAddress(NamedTuple):
    """Where an image instruction acts."""

    dim: str
    args: dict[str, Scalars]
    """By role."""


class FunctionScope(Scope):
    """Adds pointers, which stay symbolic until an instruction needs one as a value."""

    def __init__(self, builder: CheckingBuilder, function: Function, graph: Graph, variables: Variables) -> None:
        super().__init__(builder, variables.declarations.scope)
        self.function = function
        self.variables = variables
        self._pointers: dict[int, Pointer] = {}
        self._texels: dict[int, ImageAddress] = {}
        self._known: dict[tuple[Value, int], Value] = {}
        self._graph = graph
        self._node = graph.entry
        self._homes: dict[int, Node] = {}

    def enter(self, node: Node) -> None:
        self._node = node
        self.forget_memory()

    def _place(self, id: int) -> None:
        if id in self._homes:
            raise CompileError(f"%{id} is defined twice")
        self._homes[id] = self._node

    def _check_dominance(self, id: int) -> None:
        home = self._homes.get(id, self._node)
        if home is not self._node and not self._graph.dominates(home, self._node):
            raise CompileError(f"%{id} is not defined on every path to this use")

    def define(self, id: int, type: SpirvType, scalars: Scalars) -> None:
        self._place(id)
        super().define(id, type, scalars)
        self._note_nonuniform(id, scalars)

    def define_pointer(self, id: int, type: SpirvType, pointer: Pointer) -> None:
        self._place(id)
        self._pointers[id], self.value_types[id] = pointer, type
        self._note_nonuniform(id, [pointer.address])

    def define_texel(self, id: int, texel: ImageAddress) -> None:
        self._place(id)
        self._texels[id] = texel
        self._note_nonuniform(id, texel.args["image"])

    def _note_nonuniform(self, id: int, values: Scalars) -> None:
        """Compilers put `NonUniform` on the index, on the pointer or on what is loaded, so any of them counts."""
        for value in values:
            if value.type in _DESCRIPTORS and "NonUniform" in self.variables.declarations.decorations.of(id):
                self.variables.mark_nonuniform(value)

    def value(self, id: int) -> Scalars:
        if self._homes.get(id) is self._node and id in self.values:  # most are
            return self.values[id]
        self._check_dominance(id)
        return super().value(id)

    def texel(self, id: int) -> ImageAddress | None:
        self._check_dominance(id)
        return self._texels.get(id)

    def forget_memory(self) -> None:
        """Within a block, what a private variable or a uniform is known to hold is not loaded again."""
        self._known = {}

    def pointer(self, id: int) -> Pointer:
        if id in self._pointers:
            self._check_dominance(id)
            return self._pointers[id]
        if id in self.variables.declarations.variables:
            return self.variables.pointer(id)
        type, address = pointee_of(self.type_of(id)), self.scalar(id)
        is_descriptors = address.type is RESOURCE and type.kind == "array"
        return Pointer(address, 0, type, descriptor=0 if is_descriptors else None)

    def _find_value(self, id: int) -> Scalars:
        if id not in self._pointers and id not in self.variables.declarations.variables:
            return super()._find_value(id)
        address, offset, type, _, descriptor = self.pointer(id)
        declared = pointee_of(self.type_of(id))
        if descriptor not in (None, 0) or (type is not declared and type.leaves != declared.leaves):
            raise UnsupportedError("passing on a pointer into a matrix or into arrays of descriptors is not supported")
        self._expose(address, type, offset)
        return [self.b.emit(ops.PTRADD, address, const(int_type(address.type.bits), offset)) if offset else address]

    def _expose(self, address: Value, type: SpirvType, offset: int) -> None:
        if address in self.variables.outputs:
            self.variables.outputs[address].exposed.add((type, offset))

    def follow(self, pointer: Pointer, indices: Sequence[int]) -> Pointer:
        """An access chain."""
        address, offset, type, volatile, descriptor = pointer
        for id in indices:
            element = type.element
            if element is None:
                index = self.constant(id)
                if index >= len(type.members):
                    raise CompileError(f"the index {index} is outside the {type.kind}")
                type, start, decorations = type.members[index]
                offset += start
                volatile = volatile or "Volatile" in decorations
            elif descriptor is None:
                address, offset = self.step(address, offset, type, self.scalar(id, "int"))
                type = element
            else:
                type = element
                self._note_nonuniform(id, [address])
                descriptor = self._descriptor_index(descriptor, self.scalar(id, "int"), descriptor_count(type))
                if type.kind != "array":
                    address, descriptor = self.b.emit(ops.ELEMENT, address, descriptor), None
        return Pointer(address, offset, type, volatile, descriptor)

    def step(self, address: Value, offset: int, type: SpirvType, index: Value) -> tuple[Value, int]:
        """Moves by a number of the type's strides."""
        if isinstance(index, Const) and 0 <= offset + index.number * type.stride < _MAX_CONSTANT_OFFSET:
            return address, offset + index.number * type.stride
        self._expose(address, type, offset)
        if isinstance(root := root_of(address), Variable):
            known = root.array_lengths.setdefault(type.stride, type.count)
            root.array_lengths[type.stride] = known and type.count and max(known, type.count)
        b, wide = self.b, int_type(address.type.bits)
        distance = b.emit(ops.IMUL, mathlib.resize(b, index, wide, signed=True), const(wide, type.stride))
        return b.emit(ops.PTRADD, address, distance), offset

    def _descriptor_index(self, first: Value | int, index: Value, step: int) -> Value:
        index = as_i32(self.b, index)
        if step > 1:
            index = self.b.emit(ops.IMUL, index, const(I32, step))
        return index if isinstance(first, int) else self.b.emit(ops.IADD, first, index)

    def load(self, pointer: Pointer, wanted: Collection[int] | None = None) -> Scalars:
        """Of a vector, only the wanted components are loaded."""
        address, offset, type, volatile, descriptor = pointer
        if address.type is RESOURCE or descriptor is not None:
            return self._load_descriptors(pointer)
        if wanted is None or volatile or type.kind != "vector":
            return [self._load_scalar(scalar, address, offset + start, volatile) for scalar, start in type.leaves]
        wanted = {index % type.count for index in wanted}  # a shuffle sees the vector twice
        return [
            self._load_scalar(scalar, address, offset + start, False) if index in wanted else undef(scalar)
            for index, (scalar, start) in enumerate(type.leaves)
        ]

    def _load_descriptors(self, pointer: Pointer) -> Scalars:
        if pointer.address.type is not RESOURCE:
            raise UnsupportedError("loading a whole array of buffers is not supported")
        width = pointer.type.innermost.width
        if pointer.descriptor is None:
            return [pointer.address] * width
        count = len(pointer.type.scalars) // max(width, 1)
        indices = [self._descriptor_index(pointer.descriptor, const(I32, index), 1) for index in range(count)]
        return [image for index in indices for image in [self.b.emit(ops.ELEMENT, pointer.address, index)] * width]

    def _load_scalar(self, type: Type, address: Value, offset: int, volatile: bool) -> Value:
        value = self._known.get((address, offset))
        if value is not None and value.type is type and not volatile:
            return value
        b = self.b
        if address in self.variables.inputs:
            value = self.variables.inputs[address].read(b, type, offset)
        elif type is BOOL and address.type is not PRIVATE:
            value = b.emit(ops.INE, self._load_scalar(I32, address, offset, volatile), const(I32, 0))
        elif volatile:
            return b.emit(ops.LOAD, address, type=type, offset=offset, volatile=True)
        else:
            value = b.emit(ops.LOAD, address, type=type, offset=offset)
        if address.type in READ_ONLY_SPACES or _is_private_variable(address):
            self._known[address, offset] = value
        return value

    def store(self, pointer: Pointer, scalars: Scalars) -> None:
        address, offset, type, volatile, _ = pointer
        if address.type in READ_ONLY_SPACES or address.type is RESOURCE or address in self.variables.inputs:
            raise CompileError("the memory is read-only")
        check_fit(scalars, type.scalars, "the stored value")
        b, is_tracked = self.b, _is_private_variable(address)
        b.charge(len(scalars))
        if address.type is PRIVATE and not is_tracked:
            self.forget_memory()
        for value, (scalar, start) in zip(scalars, type.leaves, strict=True):
            if is_tracked:
                if self._known.get((address, offset + start)) is value and address not in self.variables.outputs:
                    continue
                self._known[address, offset + start] = value
            elif scalar is BOOL and address.type is not PRIVATE:
                value = b.emit(ops.SELECT, value, const(I32, 1), const(I32, 0))
            b.add(ops.STORE, (address, value), offset=offset + start, volatile=volatile)

    def accessed(self, id: int, memory_operands: Words) -> Pointer:
        pointer = self.pointer(id)
        return pointer._replace(volatile=True) if memory_operands and memory_operands[0] & _VOLATILE else pointer


def _is_private_variable(address: Value) -> bool:
    return address.type is PRIVATE and isinstance(address, Variable)


Effect = Callable[[FunctionScope, Words], None]
"""Handles an instruction that has no result."""
