"""Defines what an opcode is, and the functions with which a table adds one to `ISA`."""

from dataclasses import dataclass
from enum import Enum, IntEnum, auto
from typing import TYPE_CHECKING, Any

from ...ir import Type, ops
from ...ir.arithmetic import LaneFunction
from ...ir.signatures import Signature
from ...ir.types import I32, TYPES
from .. import machine


class GfxLevel(IntEnum):
    """A generation of the instruction set."""

    GFX9 = auto()
    GFX10_3 = auto()


class InstrClass(IntEnum):
    """A group of opcodes that cost the same. Each chip gives the costs."""

    VALU32 = auto()
    VALU64 = auto()
    QUARTER_RATE = auto()
    TRANSCENDENTAL = auto()
    DOUBLE_ADD = auto()
    DOUBLE = auto()
    SALU = auto()
    SMEM = auto()
    BRANCH = auto()
    LDS = auto()
    VMEM = auto()
    EXPORT = auto()
    OTHER = auto()


class Format(Enum):
    """An encoding, with its bytes before any literal and the class that its opcodes have by default."""

    PSEUDO = "pseudo", 0, InstrClass.VALU32
    SALU = "scalar ALU", 4, InstrClass.SALU
    CONTROL = "wait, nop or end", 4, InstrClass.OTHER
    BRANCH = "branch", 4, InstrClass.BRANCH
    SMEM = "scalar memory", 8, InstrClass.SMEM
    VOP1 = "one vector source", 4, InstrClass.VALU32
    VOP2 = "two vector sources", 4, InstrClass.VALU32
    VOPC = "vector comparison", 4, InstrClass.VALU32
    VOP3 = "three vector sources, or modifiers", 8, InstrClass.VALU32
    VINTRP = "interpolation", 4, InstrClass.VALU32
    DS = "LDS", 8, InstrClass.LDS
    MUBUF = "buffer", 8, InstrClass.VMEM
    MIMG = "image", 8, InstrClass.VMEM
    FLAT = "global or scratch", 8, InstrClass.VMEM
    EXP = "export", 8, InstrClass.EXPORT

    def __init__(self, _: str, size: int, cls: InstrClass) -> None:
        self.size = size
        self.cls = cls
        self.is_valu = size > 0 and cls is InstrClass.VALU32

    # An Enum's own hash is Python code, and tables keyed by format are read for every instruction.
    __hash__ = object.__hash__


SCC = ("scc",)


@dataclass(frozen=True, eq=False, repr=False)
class Opcode(machine.Opcode):
    format: Format = Format.PSEUDO
    cls: InstrClass = InstrClass.VALU32
    length: int = 1
    """The instructions that a pseudo-instruction is expected to become."""
    since: GfxLevel = GfxLevel.GFX9
    until: GfxLevel = GfxLevel.GFX10_3
    """The first and the last generation that have it."""
    types: tuple[Type, ...] = ()
    result: Type = I32
    function: LaneFunction | None = None
    """Computes a `result` from arguments of `types`. A bool is a bit of a lane mask, or in the scalar unit SCC."""
    carry: LaneFunction | None = None
    """Computes a second result. Without it, a scalar instruction sets SCC if its result is not zero."""
    swapped: str | None = None
    """The opcode that does the same with the first two arguments exchanged."""
    opposite: str | None = None
    """The vector comparison that gives the other answer."""
    access: str | None = None
    """`load`, `store` or `atomic`."""


if TYPE_CHECKING:
    Instr = machine.Instr[Opcode]
else:
    Instr = machine.Instr  # calling the subscripted class takes several times as long
Block = machine.Block[Opcode]
Program = machine.Program[Opcode]

ISA: dict[str, Opcode] = {}
"""The opcodes of every generation, by the name that they had first."""


def define(name: str, format: Format, **columns: Any) -> Opcode:
    ISA[name] = Opcode(name, format=format, **{"cls": format.cls, **columns})
    return ISA[name]


def define_alu(name: str, format: Format, signature: str, function: ops.Op | LaneFunction, **columns: Any) -> Opcode:
    """Defines an opcode that the simulator executes by calling `function`, which may be one of the IR's opcodes."""
    parts = Signature(signature)
    types, result = tuple(TYPES[name] for name in parts.args), TYPES[parts.results[0]]
    if isinstance(function, ops.Op):
        columns.setdefault("swapped", name if function.commutative else None)
        function = like(function, result)
    return define(name, format, types=types, result=result, function=function, **columns)


def define_salu(name: str, signature: str, function: ops.Op | LaneFunction, **columns: Any) -> Opcode:
    """Defines a scalar opcode, which by default writes SCC."""
    return define_alu(name, Format.SALU, signature, function, **{"writes": SCC, **columns})


def like(op: ops.Op, result: Type = I32) -> LaneFunction:
    """Returns the function of one of the IR's opcodes."""
    return ops.evaluator(op, result)


def ir_opcode(name: str, signature: str, function: LaneFunction) -> ops.Op:
    """Makes an IR opcode that only AMD has. The lowering puts these into the IR, so that verification stays exact."""
    return ops.Op(name, Signature(signature), ops.Effect.NONE, {}, 1, function)
