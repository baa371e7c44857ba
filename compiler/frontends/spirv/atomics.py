"""Atomics on memory and on texels, and barriers."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from ...ir import Value, const, ops
from .binary import Words
from .function_scope import Effect, FunctionScope, ImageAddress
from .images import emit_image
from .scope import Handlers, Scalars, check_fit
from .types import SpirvType

_OPERATIONS = {
    "AtomicExchange": "exchange",
    "AtomicIAdd": "add",
    "AtomicAnd": "and",
    "AtomicOr": "or",
    "AtomicXor": "xor",
    "AtomicSMin": "smin",
    "AtomicSMax": "smax",
    "AtomicUMin": "umin",
    "AtomicUMax": "umax",
    "AtomicFAddEXT": "fadd",
    "AtomicFMinEXT": "fmin",
    "AtomicFMaxEXT": "fmax",
}

# Bits of the memory semantics.
_ACQUIRES, _RELEASES = 0x2 | 0x8 | 0x10, 0x4 | 0x8 | 0x10
_OUTSIDE_MEMORY = 0x40 | 0x200 | 0x400 | 0x800 | 0x1000  # buffers, global memory, counters, images and outputs
_WORKGROUP_SCOPE, _SUBGROUP_SCOPE = 2, 3

HANDLERS = Handlers[FunctionScope]()


@contextmanager
def _ordered(scope: FunctionScope, operands: Words) -> Iterator[None]:
    semantics = scope.constant(operands[2])
    if semantics & _RELEASES:
        scope.b.add(ops.FENCE)
    yield
    if semantics & _ACQUIRES:
        scope.b.add(ops.FENCE)


def _with_data(texel: ImageAddress, *data: Value) -> ImageAddress:
    return ImageAddress(texel.dim, {**texel.args, "data": list(data[:1]), "expected": list(data[1:])})


def _atomic(scope: FunctionScope, type: SpirvType, operands: Words, operation: str, *data: Value) -> Scalars:
    for value in data:
        check_fit([value], type.scalars, "the operand")
    with _ordered(scope, operands):
        if texel := scope.texel(operands[0]):
            return emit_image(scope, ops.IMAGE_ATOMIC, _with_data(texel, *data), type.scalars, operation=operation)
        address, offset, *_ = scope.pointer(operands[0])
        scope.forget_memory()
        attrs = {"offset": offset, "operation": operation}
        return scope.b.add_checked(ops.ATOMIC, (address, *data), type.scalars, attrs).results


def _combine(operation: str, scope: FunctionScope, type: SpirvType, operands: Words) -> Scalars:
    return _atomic(scope, type, operands, operation, scope.scalar(operands[3]))


def _count(step: int, scope: FunctionScope, type: SpirvType, operands: Words) -> Scalars:
    return _atomic(scope, type, operands, "add", const(type.scalars[0], step))


HANDLERS.update({name: partial(_combine, operation) for name, operation in _OPERATIONS.items()})
HANDLERS.update(AtomicIIncrement=partial(_count, 1), AtomicIDecrement=partial(_count, -1))


@HANDLERS.register("AtomicISub")
def _subtract(scope: FunctionScope, type: SpirvType, operands: Words) -> Scalars:
    return _atomic(scope, type, operands, "add", scope.b.emit(ops.INEG, scope.scalar(operands[3])))


@HANDLERS.register("AtomicCompareExchange", "AtomicCompareExchangeWeak")
def _compare_exchange(scope: FunctionScope, type: SpirvType, operands: Words) -> Scalars:
    return _atomic(scope, type, operands, "compare_exchange", scope.scalar(operands[4]), scope.scalar(operands[5]))


@HANDLERS.register("AtomicLoad")
def _load(scope: FunctionScope, type: SpirvType, operands: Words) -> Scalars:
    with _ordered(scope, operands):
        if texel := scope.texel(operands[0]):
            return emit_image(scope, ops.IMAGE_LOAD, texel, type.scalars)
        return scope.load(scope.pointer(operands[0])._replace(volatile=True))


def _store(scope: FunctionScope, operands: Words) -> None:
    data = [scope.scalar(operands[3])]
    with _ordered(scope, operands):
        if texel := scope.texel(operands[0]):
            emit_image(scope, ops.IMAGE_STORE, _with_data(texel, *data), [])
        else:
            scope.store(scope.pointer(operands[0])._replace(volatile=True), data)


def _fence_scope(scope: FunctionScope, operands: Words) -> str:
    """Takes the ids of a memory scope and of semantics."""
    if not scope.constant(operands[1]) & _OUTSIDE_MEMORY:
        return "shared"
    return "workgroup" if scope.constant(operands[0]) in (_WORKGROUP_SCOPE, _SUBGROUP_SCOPE) else "device"


def _control_barrier(scope: FunctionScope, operands: Words) -> None:
    # A subgroup runs in step, so it has nobody to wait for.
    waits = scope.constant(operands[0]) <= _WORKGROUP_SCOPE and scope.variables.stage == "compute"
    scope.b.add(ops.BARRIER if waits else ops.FENCE, orders=_fence_scope(scope, operands[1:]))


def _memory_barrier(scope: FunctionScope, operands: Words) -> None:
    scope.b.add(ops.FENCE, orders=_fence_scope(scope, operands))


EFFECTS: dict[str, Effect] = {
    "AtomicStore": _store,
    "ControlBarrier": _control_barrier,
    "MemoryBarrier": _memory_barrier,
}
