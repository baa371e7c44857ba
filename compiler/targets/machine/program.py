"""The machine IR: a list of blocks in the order of the final code, over virtual registers.

Two graphs join the blocks. A lane takes one arm of a divergent if, while its wave runs both under a mask. So a
register that holds a value for each lane lives along the lanes' edges, and one that the wave shares along the wave's.

A register may be written more than once. That expresses phis, masks and an operand tied to a result. Copies are the
only instructions that shared code looks into: they also gather values into a tuple, and take one apart.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from types import MappingProxyType
from typing import Any, Generic, TypeVar


@dataclass(frozen=True, eq=False)
class RegisterFile:
    """A row of units, each of which holds one 32-bit value. Spill slots are files too."""

    name: str


@dataclass(frozen=True)
class RegisterClass:
    file: RegisterFile
    size: int = 1
    """In consecutive units."""
    align: int = 1
    per_lane: bool = True
    """Writes touch only the active lanes. Otherwise the wave has one copy, and every write replaces it."""


class Operand:
    """Targets derive their own kinds, which shared code carries along unread."""

    __slots__ = ()
    size: int = 1


@dataclass(frozen=True)
class Constant(Operand):
    bits: int
    size: int = 1


@dataclass(frozen=True)
class Undefined(Operand):
    """Copying it costs nothing, but starts the destination's life."""

    size: int = 1


class Reg(Operand):
    __slots__ = ("cls", "file", "hint", "number", "size", "spillable")

    def __init__(self, cls: RegisterClass, number: int | None = None) -> None:
        self.cls = cls
        self.file = cls.file
        self.size = cls.size
        self.number = number
        """Its first unit. Given from the start where the hardware decides, and otherwise by `allocate`."""
        self.hint: Reg | int | None = None
        """Where it would best be. A number may name a special register beyond the end of the file."""
        self.spillable = number is None

    @property
    def units(self) -> range:
        assert self.number is not None
        return range(self.number, self.number + self.size)


@dataclass(frozen=True, eq=False, repr=False)
class Opcode:
    """What shared code must know of an instruction. Each target adds its own columns."""

    name: str
    reads: tuple[str, ...] = ()
    writes: tuple[str, ...] = ()
    """State beside the operands, such as memory or a condition code. The scheduler keeps accesses in order."""
    has_effect: bool = False
    """It stays even if nothing reads what it writes."""
    is_barrier: bool = False
    """It stays, and nothing moves across it: a branch, or a change of the active lanes."""
    early_clobber: bool = False
    """Its results may not share a unit with its arguments."""
    is_copy: bool = False
    """The units of its results, end to end, receive those of its arguments, all at once."""

    def __repr__(self) -> str:
        return self.name


OpcodeT = TypeVar("OpcodeT", bound=Opcode)

_NO_ATTRS: Mapping[str, Any] = MappingProxyType({})


class Instr(Generic[OpcodeT]):
    __slots__ = ("args", "attrs", "defs", "is_barrier", "op")

    def __init__(
        self,
        op: OpcodeT,
        defs: Sequence[Reg] = (),
        args: Sequence[Operand] = (),
        attrs: Mapping[str, Any] = _NO_ATTRS,
    ) -> None:
        self.op = op
        self.defs = defs
        self.args = args
        """A register that is written only in part must be here too."""
        self.attrs = attrs
        """The target's own: modifiers, offsets, a branch's destination. Never a register."""
        self.is_barrier = op.is_barrier

    @property
    def is_pairwise_copy(self) -> bool:
        """A copy that neither gathers nor splits."""
        return self.op.is_copy and [reg.size for reg in self.defs] == [arg.size for arg in self.args]


@dataclass(eq=False, repr=False)
class Block(Generic[OpcodeT]):
    instrs: list[Instr[OpcodeT]] = field(default_factory=list)
    lane_preds: list[Block[OpcodeT]] = field(default_factory=list)
    wave_preds: list[Block[OpcodeT]] = field(default_factory=list)
    weight: float = 1.0
    """How often it is assumed to run, for spill costs and the cycle estimate."""
    is_divergent: bool = False
    """Some lanes may be waiting elsewhere while it runs. Matters only to a file with both kinds of class."""


@dataclass(eq=False)
class Program(Generic[OpcodeT]):
    copy: OpcodeT
    """The target's opcode with `is_copy`."""
    blocks: list[Block[OpcodeT]] = field(default_factory=list)

    def instrs(self) -> Iterator[Instr[OpcodeT]]:
        return chain.from_iterable(block.instrs for block in self.blocks)
