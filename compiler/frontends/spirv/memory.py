"""The instructions that make, measure and store through pointers."""

from collections.abc import Callable

from ...ir import const, ops
from ...ir.types import I32, int_type
from .. import mathlib
from .binary import Words
from .function_scope import Effect, FunctionScope
from .scope import Handlers, Scalars
from .types import SpirvType
from .variables import Pointer


def _access_chain(scope: FunctionScope, operands: Words) -> Pointer:
    return scope.follow(scope.pointer(operands[0]), operands[1:])


def _pointer_access_chain(scope: FunctionScope, operands: Words) -> Pointer:
    base = scope.pointer(operands[0])
    address, offset = scope.step(
        base.address, base.offset, scope.type_of(operands[0]), scope.scalar(operands[1], "int")
    )
    return scope.follow(base._replace(address=address, offset=offset), operands[2:])


POINTERS: dict[str, Callable[[FunctionScope, Words], Pointer]] = {
    "AccessChain": _access_chain,
    "InBoundsAccessChain": _access_chain,
    "PtrAccessChain": _pointer_access_chain,
    "InBoundsPtrAccessChain": _pointer_access_chain,
}

HANDLERS = Handlers[FunctionScope]()


@HANDLERS.register("ArrayLength")
def _array_length(scope: FunctionScope, type: SpirvType, operands: Words) -> Scalars:
    b, block = scope.b, scope.pointer(operands[0])
    array, offset, _ = block.type.members[operands[1]]
    size = b.emit(ops.ISUB, b.emit(ops.BUFFER_SIZE, block.address), const(I32, block.offset + offset))
    return [b.emit(ops.UDIV, size, const(I32, array.stride))]


@HANDLERS.register("PtrDiff")
def _pointer_difference(scope: FunctionScope, type: SpirvType, operands: Words) -> Scalars:
    b, first, second = scope.b, scope.scalar(operands[0], "pointer"), scope.scalar(operands[1], "pointer")
    bits = int_type(first.type.bits)
    distance = b.emit(ops.ISUB, b.bitcast(first, bits), b.bitcast(second, bits))
    elements = b.emit(ops.SDIV, distance, const(bits, scope.type_of(operands[0]).stride))
    return [mathlib.resize(b, elements, type.scalars[0], signed=True)]


def _store(scope: FunctionScope, operands: Words) -> None:
    if operands[0] not in scope.variables.tables:
        scope.store(scope.accessed(operands[0], operands[2:]), scope.value(operands[1]))


def _copy_memory(scope: FunctionScope, operands: Words) -> None:
    scope.store(scope.accessed(operands[0], operands[2:]), scope.load(scope.accessed(operands[1], operands[2:])))


EFFECTS: dict[str, Effect] = {"Store": _store, "CopyMemory": _copy_memory}
