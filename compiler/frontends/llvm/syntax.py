"""Defines the syntax tree that the parsers build."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from .types import VOID, LlvmType


@dataclass(slots=True)
class Operand:
    type: LlvmType


@dataclass(slots=True)
class Local(Operand):
    name: str


@dataclass(slots=True)
class Symbol(Operand):
    """The address of a global variable or a function."""

    name: str


@dataclass(slots=True)
class Uniform(Operand):
    """A constant whose scalars all have the same bits: a number, `null`, `zeroinitializer` or a splat."""

    bits: int | None
    """None for `undef` and `poison`."""


@dataclass(slots=True)
class Aggregate(Operand):
    members: list[Operand]


@dataclass(slots=True)
class Expression(Operand):
    instruction: Instruction


@dataclass(slots=True)
class Instruction:
    opcode: str
    line: int
    type: LlvmType = VOID
    """The result's type."""
    operands: Sequence[Operand] = ()
    name: str = ""
    """The result's name."""
    keyword: str = ""
    """A comparison's predicate, an atomic's operation or a callee's name."""
    pointee: LlvmType = VOID
    """What an `alloca` holds, or a `getelementptr` steps over."""
    indices: Sequence[int] = ()
    labels: Sequence[str] = ()
    """A terminator's targets. A switch has its default first."""
    inputs: Mapping[str, Operand] = field(default_factory=dict)
    """A phi's inputs, by the block that each comes from."""
    volatile: bool = False
    """Atomic loads and stores count too, as they must not be merged or moved either."""
    fast_math: frozenset[str] = frozenset()
    alignment: int = 1
    """The smallest alignment of a call's pointer arguments."""
    loop: str = ""
    """The metadata node that describes the loop which this branch closes."""


@dataclass(slots=True)
class BasicBlock:
    name: str
    line: int
    phis: list[Instruction] = field(default_factory=list)
    instructions: list[Instruction] = field(default_factory=list)
    """The terminator comes last."""


@dataclass(slots=True)
class Parameter:
    name: str
    type: LlvmType
    is_uniform: bool
    by_value: LlvmType | None
    """What a `byval` pointer points to, which the function may change without its caller seeing."""
    by_reference: LlvmType | None
    """What a `byref` pointer points to."""


@dataclass
class Definition:
    name: str
    line: int
    result: LlvmType
    parameters: list[Parameter]
    blocks: dict[str, BasicBlock]
    """The entry comes first."""
    workgroup_size: tuple[int, int, int] | None

    @cached_property
    def has_variables(self) -> bool:
        opcodes = (instruction.opcode for block in self.blocks.values() for instruction in block.instructions)
        return "alloca" in opcodes or any(parameter.by_value for parameter in self.parameters)

    @cached_property
    def is_one_block(self) -> bool:
        entry = next(iter(self.blocks.values()))
        return not entry.phis and entry.instructions[-1].opcode == "ret"


@dataclass
class GlobalVariable:
    line: int
    pointer: LlvmType
    type: LlvmType
    is_constant: bool
    initializer: Operand | None
