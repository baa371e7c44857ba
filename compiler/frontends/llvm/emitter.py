"""Builds IR, type-checking each instruction and folding integer constants.

Device libraries choose their code by constants, such as the chip and the dimension asked for. Folding those on the way
in means that most of a library is never translated.
"""

from collections.abc import Sequence
from typing import Any

from ... import limits
from ...errors import CompileError
from ...ir import TRUE, Block, Builder, Const, Instr, Region, Type, Value, const, ops
from ...ir.typecheck import type_problem
from ...ir.types import I32
from ...ir.values import fold

# Each operation's right identity.
_IDENTITIES = {ops.IADD: 0, ops.PTRADD: 0, ops.OR: 0, ops.SHL: 0, ops.LSHR: 0, ops.ASHR: 0, ops.IMUL: 1}


def detached_block() -> Block:
    """Returns a block outside any function, for code whose place is not known yet."""
    return Region(None).first


class Emitter(Builder):
    def __init__(self) -> None:
        super().__init__(detached_block())
        self._work = 0

    def charge(self, instructions: int) -> None:
        self._work += instructions
        if self._work > limits.MAX_INSTRUCTIONS:
            limits.enforce(self._work, limits.MAX_INSTRUCTIONS, "instructions")

    def add(self, op: ops.Op, args: Sequence[Value] = (), types: Sequence[Type] = (), /, **attrs: Any) -> Instr:
        self.charge(1)
        instr = super().add(op, args, types, **attrs)
        if problem := type_problem(instr):
            raise CompileError(problem)
        return instr

    def emit(self, op: ops.Op, /, *args: Value, type: Type | None = None, **attrs: Any) -> Value:
        result = super().emit(op, *args, type=type, **attrs)
        known = _known_value(op, args, result.type) if op.function else None
        if known is None:
            return result
        assert result.instr is not None
        result.instr.remove()
        return known

    def convert(self, op: ops.Op, value: Value, type: Type) -> Value:
        return value if value.type is type else self.emit(op, value, type=type)

    def with_number(self, op: ops.Op, value: Value, number: float) -> Value:
        """Emits an operation whose second argument is a constant of the first one's type."""
        return self.emit(op, value, const(value.type, number))

    def system(self, name: str, component: int = 0) -> Value:
        return self.emit(ops.SYSTEM, type=I32, name=name, component=component)


def _known_value(op: ops.Op, args: Sequence[Value], type: Type) -> Value | None:
    first, last = args[0], args[-1]
    if op is ops.SELECT and isinstance(first, Const):
        return args[1] if first.bits else args[2]
    if not isinstance(last, Const):
        return TRUE if op is ops.ULT and _counts_workgroups(first, last) else None
    if _IDENTITIES.get(op) == last.bits:
        return first
    constants = [arg for arg in args if isinstance(arg, Const) and arg.type.kind != "float"]
    return fold(op, type, constants) if len(constants) == len(args) and op not in ops.DIVISIONS else None


def _counts_workgroups(index: Value, count: Value) -> bool:
    """Returns whether the values are a workgroup's id and the count of workgroups.

    ROCm compares them to tell a whole workgroup from a partial one, and then picks a field to load.
    """
    first, second = index.defined_by(ops.SYSTEM), count.defined_by(ops.SYSTEM)
    if first is None or second is None or first.attrs["name"] != "workgroup_id":
        return False
    return second.attrs == {**first.attrs, "name": "workgroup_count"}
