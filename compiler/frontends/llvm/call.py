"""Defines the call that an intrinsic's translation receives, and helpers that build such translations."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from ...errors import CompileError
from ...ir import Const, Value, ops
from .context import Context
from .emitter import Emitter
from .syntax import Instruction
from .types import LlvmType


@dataclass(frozen=True)
class Call:
    """A call to an intrinsic. Each argument is checked on access, since the module may call the intrinsic wrongly."""

    context: Context
    instruction: Instruction
    args: Sequence[list[Value]]

    @property
    def b(self) -> Emitter:
        return self.context.emitter

    @property
    def type(self) -> LlvmType:
        return self.instruction.type

    def values(self, index: int) -> list[Value]:
        if index >= len(self.args) or not self.args[index]:
            raise CompileError(f"@{self.instruction.keyword} lacks argument {index + 1}")
        return self.args[index]

    def type_of(self, index: int) -> LlvmType:
        self.values(index)
        return self.instruction.operands[index].type

    def scalar(self, index: int) -> Value:
        return self.values(index)[0]

    def constant(self, index: int) -> int:
        value = self.scalar(index)
        if not isinstance(value, Const):
            raise CompileError(f"argument {index + 1} of @{self.instruction.keyword} must be a constant")
        return value.bits

    def lanes(self, count: int) -> list[tuple[Value, ...]]:
        """Returns the first `count` arguments lane by lane, with scalars broadcast."""
        columns = [self.values(index) for index in range(count)]
        width = max(map(len, columns))
        if any(len(column) not in (1, width) for column in columns):
            raise CompileError(f"the arguments of @{self.instruction.keyword} differ in length")
        return list(zip(*(column * (width // len(column)) for column in columns), strict=True))


Intrinsic = Callable[[Call], Sequence[Value]]


def lanewise(count: int, function: Callable[..., Value]) -> Intrinsic:
    """Makes an intrinsic of a function that takes the builder and that many scalars."""
    return lambda call: [function(call.b, *lane) for lane in call.lanes(count)]


def alu(op: ops.Op) -> Intrinsic:
    return lanewise(len(op.signature.args), lambda b, *args: b.emit(op, *args))


def effect(op: ops.Op) -> Intrinsic:
    return lambda call: call.b.add(op).results


def no_op(call: Call) -> list[Value]:
    return []
