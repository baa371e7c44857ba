"""Gives memory accesses one form: the most specific pointer, and a constant offset.

    %g = spacecast @array
    %p = ptradd %g, 8:i64          ->      %x = load @array offset=12
    %x = load %p offset=4

The passes over private variables recognise an access only in this form.
"""

from ..ir import Builder, Const, Function, Instr, Value, const, ops
from ..ir.types import GENERIC, I32
from ..runner import Context, function_pass

_ACCESSES = (ops.LOAD, ops.STORE, ops.ATOMIC)
_POINTER_USERS = frozenset((*_ACCESSES, ops.PTRADD, ops.SPACECAST))


@function_pass()
def fold_addresses(function: Function, context: Context) -> None:
    """Move constant offsets into loads and stores, and see through casts to generic pointers."""
    for block in function.body.blocks():
        for instr in block.instrs():
            if instr.op not in _POINTER_USERS or instr.args[0].instr is None:
                continue
            if instr.op in _ACCESSES:
                while _fold_into_access(instr):
                    context.fired()
            elif (pointer := _before_cast(instr.args[0])) and (value := _without_cast(instr, pointer)):
                instr.replace_with(value)
                context.fired()


def _before_cast(pointer: Value) -> Value | None:
    cast = pointer.defined_by(ops.SPACECAST)
    return cast.args[0] if cast and pointer.type is GENERIC else None


def _fold_into_access(access: Instr) -> bool:
    if pointer := _before_cast(access.args[0]):
        access.set_arg(0, pointer)
        return True
    add = access.args[0].defined_by(ops.PTRADD)
    if add and isinstance(step := add.args[1], Const):
        access.attrs = {**access.attrs, "offset": const(step.type, access.attrs["offset"] + step.number).number}
        access.set_arg(0, add.args[0])
        return True
    return False


def _without_cast(instr: Instr, pointer: Value) -> Value | None:
    if instr.op is ops.SPACECAST:
        return pointer if pointer.type is instr.result.type else None
    builder, step = Builder.at(instr), instr.args[1]
    if step.type.bits > pointer.type.bits:
        step = const(I32, step.number) if isinstance(step, Const) else builder.emit(ops.TRUNC, step, type=I32)
    return builder.emit(ops.SPACECAST, builder.emit(ops.PTRADD, pointer, step), type=GENERIC)
