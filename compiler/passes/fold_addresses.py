"""Gives memory accesses one form: the most specific pointer, and a constant offset.

    %g = spacecast @array
    %p = ptradd %g, 8:i64          ->      %x = load @array offset=12
    %x = load %p offset=4

A constant is also taken out of an index, so `a[base + 1]` and `a[base + 2]` share a pointer. The passes over private
variables recognise an access only in this form, and a target merges only the accesses through one pointer.
"""

from ..ir import Builder, Const, Function, Instr, Value, const, ops
from ..ir.known_bits import alignment_of
from ..ir.types import GENERIC, I32
from ..runner import Context, function_pass

_ACCESSES = (ops.LOAD, ops.STORE, ops.ATOMIC)
_POINTER_USERS = frozenset((*_ACCESSES, ops.PTRADD, ops.SPACECAST))
_LINEAR = frozenset((ops.IADD, ops.ISUB, ops.IMUL, ops.SHL, ops.OR))
_MAX_INDEX_DEPTH = 8


@function_pass()
def fold_addresses(function: Function, context: Context) -> None:
    """Move constant offsets into loads and stores, and see through casts to generic pointers."""
    splitter = _Splitter()
    for block in function.body.blocks():
        for instr in block.instrs():
            if instr.op not in _POINTER_USERS:
                continue
            if instr.op is ops.PTRADD and splitter.move_constant_out(instr):
                context.fired()
                continue
            if instr.args[0].instr is None:
                continue
            if instr.op in _ACCESSES:
                while _fold_into_access(instr):
                    context.fired()
            elif (pointer := _before_cast(instr.args[0])) and (value := _without_cast(instr, pointer)):
                instr.replace_with(value)
                context.fired()


class _Splitter:
    """Splits integers into a variable and a constant part. The arithmetic wraps, so the sum is always the same."""

    def __init__(self) -> None:
        self._parts: dict[Value, tuple[Value, int]] = {}

    def move_constant_out(self, add: Instr) -> bool:
        """Rewrites `ptradd p, a + k` as `ptradd (ptradd p, a), k`, and returns whether it had that form."""
        pointer, step = add.args
        variable, constant = self._split(step, _MAX_INDEX_DEPTH)
        builder = Builder.at(add)
        if variable is not step:
            pointer, step = builder.emit(ops.PTRADD, pointer, variable), const(step.type, constant)
        elif (inner := pointer.defined_by(ops.PTRADD)) and isinstance(inner.args[1], Const) and not step.is_literal:
            pointer, step = builder.emit(ops.PTRADD, inner.args[0], step), inner.args[1]
        else:
            return False
        add.set_args([pointer, step])
        return True

    def _split(self, value: Value, depth: int) -> tuple[Value, int]:
        instr = value.instr
        if instr is None or instr.op not in _LINEAR or not depth:
            return value, 0
        if value not in self._parts:
            self._parts[value] = self._split_instr(instr, depth - 1)
        return self._parts[value]

    def _split_instr(self, instr: Instr, depth: int) -> tuple[Value, int]:
        op, (a, b) = instr.op, instr.args
        if op.commutative and isinstance(a, Const):
            a, b = b, a
        is_scaling = op is ops.IMUL or op is ops.SHL
        if isinstance(b, Const) and not is_scaling and (op is not ops.OR or b.bits < alignment_of(a)):
            variable, constant = self._split(a, depth)
            return variable, constant + (-b.bits if op is ops.ISUB else b.bits)
        if op is ops.OR or (is_scaling and not isinstance(b, Const)):
            return instr.result, 0
        (x, j), (y, k) = self._split(a, depth), self._split(b, depth)
        if x is a and y is b:
            return instr.result, 0
        if isinstance(b, Const):
            constant = j * b.bits if op is ops.IMUL else j << b.bits % a.type.bits
        else:
            constant = j + k if op is ops.IADD else j - k
        return Builder.at(instr).emit(op, x, y), constant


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
