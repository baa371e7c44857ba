"""Writes instructions and control flow at a cursor."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Self

from . import edit, ops
from .cfg import Block, If, IfHint, Loop, LoopHint
from .interface import FAST
from .types import Type
from .values import Instr, Phi, Value


class Builder:
    def __init__(self, block: Block, before: Instr | None = None) -> None:
        self.block = block
        self.before = before
        """New code goes before this instruction, or else before the block's terminator."""
        self.fast_math = FAST
        """The flags of the float arithmetic that it writes."""

    @classmethod
    def at(cls, instr: Instr) -> Self:
        """Returns a cursor just before an instruction or a terminator. For a phi, just after the block's phis.

        What it writes has the fast-math flags of that instruction.
        """
        block = instr.block
        if isinstance(instr, Phi):
            return cls(block, block.first)
        builder = cls(block, None if instr is block.terminator else instr)
        builder.fast_math = instr.fast_math
        return builder

    def move_to_end(self, block: Block) -> None:
        self.block, self.before = block, None

    def add(self, op: ops.Op, args: Sequence[Value] = (), types: Sequence[Type] = (), /, **attrs: Any) -> Instr:
        """Adds an instruction with any number of results."""
        instr = Instr(op, args, types, attrs)
        if self.fast_math is not FAST:
            instr.restrict(self.fast_math)
        self.block.insert(instr, self.before)
        return instr

    def emit(self, op: ops.Op, /, *args: Value, type: Type | None = None, **attrs: Any) -> Value:
        """Adds an instruction with one result, whose type is needed only where the arguments leave it open."""
        type = type or op.signature.infer([arg.type for arg in args])
        assert type is not None, f"{op} needs a result type"
        return self.add(op, args, (type,), **attrs).result

    def load(self, type: Type, pointer: Value, offset: int = 0) -> Value:
        return self.add(ops.LOAD, (pointer,), (type,), offset=offset).result

    def store(self, pointer: Value, value: Value, offset: int = 0) -> None:
        self.add(ops.STORE, (pointer, value), offset=offset)

    def bitcast(self, value: Value, type: Type) -> Value:
        return value if value.type is type else self.emit(ops.BITCAST, value, type=type)

    def begin_if(self, condition: Value, hint: IfHint | None = None) -> If:
        """Inserts an if and moves into its then-arm."""
        node = edit.insert_if(self.block, self.before, condition, hint)
        self.move_to_end(node.then.last)
        return node

    def begin_else(self, node: If) -> None:
        self.move_to_end(node.orelse.last)

    def begin_loop(self, hint: LoopHint | None = None, factor: int = 1) -> Loop:
        """Inserts a loop and moves into its body."""
        node = edit.insert_loop(self.block, self.before, hint, factor)
        self.move_to_end(node.header)
        return node

    def end(self, node: If | Loop) -> None:
        """Moves to just after an if or a loop."""
        self.block, self.before = node.after, node.after.first

    def join(self, node: If, from_then: Value, from_else: Value) -> Value:
        """Adds a phi after an if whose arms both fall through."""
        phi = node.after.add_phi(Phi(from_then.type))
        phi.add_input(node.then.last, from_then)
        phi.add_input(node.orelse.last, from_else)
        return phi.result

    def jump(self, op: ops.Op, values: Sequence[Value] = ()) -> None:
        edit.add_jump(self.block, op, values)
