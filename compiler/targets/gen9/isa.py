"""Gen9's registers, data types and instructions.

Machine code is selected once for all SIMD widths, so the unit of `LANES` is one word for each lane: 1, 2 or 4 GRFs.
`encoding` gives units their GRFs, and splits the instructions that are too wide.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import cache
from typing import NamedTuple

from ... import ir
from ...ir import ops, types
from .. import machine
from ..machine import Operand, Reg, RegisterClass, RegisterFile

GRF_WORDS = 8
GRF_COUNT = 128
BANK_LANES = 16
"""An operand can span two GRFs, so the upper lanes of a SIMD32 value lie in a second bank of registers."""

LANES = RegisterFile("registers")
SCALARS = RegisterFile("scalar words")
"""Words of GRFs that the whole thread shares: promoted constants, message headers and pulled constants."""
ALLOCATED_FILES = (LANES, SCALARS)
FLAGS = RegisterFile("flags")
LANE_SLOTS, SCALAR_SLOTS = RegisterFile("scratch slots"), RegisterFile("scalar scratch slots")

FLAG = RegisterClass(FLAGS)
CONDITION_FLAG, LIVE_FLAG = 0, 1
"""As in the real compiler, every condition goes through f0, and f1 holds the pixels that are not yet discarded."""
HEADER = RegisterClass(SCALARS, GRF_WORDS, GRF_WORDS, per_lane=False)


@cache
def lane_words(count: int = 1) -> RegisterClass:
    return RegisterClass(LANES, count)


@cache
def scalar_words(count: int = 1) -> RegisterClass:
    return RegisterClass(SCALARS, count, min(count, GRF_WORDS), per_lane=False)


@dataclass(frozen=True)
class Pushed(Operand):
    """Words that are in the first GRFs when the thread starts, and stay there."""

    word: int
    size: int = 1
    per_quad: bool = False
    """Each four lanes read the next word."""


@dataclass(frozen=True)
class Pattern(Operand):
    """A vector immediate, which repeats across the lanes."""

    text: str
    values: tuple[int, ...]


class ExecutionMask(Operand):
    """The thread's active lanes, as the bits of a word."""


class Kind(NamedTuple):
    """How an instruction reads or writes a register. A narrow kind takes the low bits of a word."""

    name: str
    type: ir.Type
    is_signed: bool = False


HF, F, DF = Kind("HF", types.F16), Kind("F", types.F32), Kind("DF", types.F64)
UB, UW, UD, UQ = Kind("UB", types.I8), Kind("UW", types.I16), Kind("UD", types.I32), Kind("UQ", types.I64)
B, W, D, Q = (Kind(kind.name[1], kind.type, is_signed=True) for kind in (UB, UW, UD, UQ))
_KINDS = {(kind.type, kind.is_signed): kind for kind in (HF, F, DF, UB, UW, UD, UQ, B, W, D, Q)}


@cache
def kind_of(type: ir.Type, is_signed: bool = False) -> Kind:
    """Returns a type's kind. A bool is a word of all zeros or all ones."""
    if type.kind == "float":
        return _KINDS[type, False]
    return _KINDS[types.int_type(32 if type is types.BOOL else type.bits), is_signed]


class Region(NamedTuple):
    """Which lanes of a register an instruction's lanes use, if not their own."""

    first: int
    stride: int = 1
    repeats: int = 1
    """How many in a row use the same one."""


class Source(NamedTuple):
    """How an argument is read."""

    kind: Kind
    negate: bool = False
    """On a logic instruction it inverts the bits."""
    absolute: bool = False
    high_half: bool = False
    swizzle: tuple[int, int, int, int] | None = None
    """Which lane of its quad each lane reads."""
    region: Region | None = None


class Form(Enum):
    """Instructions of one form share their timing and their limits."""

    PSEUDO = auto()
    ALU = auto()
    MAD = auto()
    SLOW_ALU = auto()
    MATH = auto()
    POWER = auto()
    DIVIDE = auto()
    CONTROL = auto()
    SEND = auto()

    __hash__ = object.__hash__  # an Enum's own is Python code, and tables keyed by form are read for every instruction


@dataclass(frozen=True, eq=False, repr=False)
class Opcode(machine.Opcode):
    form: Form = Form.ALU
    meanings: tuple[ops.Op, ...] = ()
    """What it computes: on floats, on signed and on unsigned integers. Three sources come in reverse order."""
    saturates: bool = False
    sets_flag: bool = False
    """It can take a conditional modifier."""
    is_logic: bool = False
    max_lanes: int = 16


def _alu(name: str, *meanings: ops.Op, form: Form = Form.ALU, can: str = "", max_lanes: int = 16) -> Opcode:
    """Defines an ALU opcode. The last meaning serves for those left out."""
    meanings += meanings[-1:] * (3 - len(meanings))
    return Opcode(
        name,
        form=form,
        meanings=meanings,
        saturates="saturate" in can,
        sets_flag="flag" in can,
        is_logic="invert" in can,
        max_lanes=max_lanes,
    )


MOV = _alu("mov", ops.COPY, can="saturate flag")
ADD = _alu("add", ops.FADD, ops.IADD, can="saturate flag")
MUL = _alu("mul", ops.FMUL, ops.IMUL, can="saturate flag")
MAD = _alu("mad", ops.FFMA, form=Form.MAD, can="saturate flag")
LRP = _alu("lrp", ops.FLERP, form=Form.SLOW_ALU, can="saturate flag")
MIN = _alu("sel.l", ops.FMIN, ops.SMIN, ops.UMIN, can="saturate")
MAX = _alu("sel.ge", ops.FMAX, ops.SMAX, ops.UMAX, can="saturate")
FRC = _alu("frc", ops.FFRACT, can="flag")
RNDD = _alu("rndd", ops.FFLOOR, can="saturate flag")
RNDZ = _alu("rndz", ops.FTRUNC, can="saturate flag")
RNDE = _alu("rnde", ops.FROUND, can="saturate flag")
NOT = _alu("not", ops.NOT, can="flag invert")
AND = _alu("and", ops.AND, can="flag invert")
OR = _alu("or", ops.OR, can="flag invert")
XOR = _alu("xor", ops.XOR, can="flag invert")
SHL = _alu("shl", ops.SHL, can="flag")
SHR = _alu("shr", ops.LSHR, can="flag")
ASR = _alu("asr", ops.ASHR, can="flag")
BFE = _alu("bfe", ops.SBFE, ops.SBFE, ops.UBFE, form=Form.MAD)
BFREV = _alu("bfrev", ops.BIT_REVERSE)
CBIT = _alu("cbit", ops.BIT_COUNT)
FBL = _alu("fbl", ops.FIND_LSB)
MACH = _alu("mach", ops.SMUL_HIGH, ops.SMUL_HIGH, ops.UMUL_HIGH, form=Form.SLOW_ALU, max_lanes=8)
"""Completes the product that a `mul` began in the accumulator."""
INV = _alu("math inv", ops.FRCP, form=Form.MATH, can="saturate")
SQRT = _alu("math sqrt", ops.FSQRT, form=Form.MATH, can="saturate")
RSQ = _alu("math rsq", ops.FRSQ, form=Form.MATH, can="saturate")
EXP = _alu("math exp", ops.FEXP2, form=Form.MATH, can="saturate")
LOG = _alu("math log", ops.FLOG2, form=Form.MATH, can="saturate")
SIN = _alu("math sin", ops.FSIN, form=Form.MATH, can="saturate")
COS = _alu("math cos", ops.FCOS, form=Form.MATH, can="saturate")
POW = _alu("math pow", ops.FPOW, form=Form.POWER, can="saturate")
INTDIV = _alu("math intdiv", ops.SDIV, ops.SDIV, ops.UDIV, form=Form.DIVIDE, max_lanes=8)
INTMOD = _alu("math intmod", ops.SREM, ops.SREM, ops.UREM, form=Form.DIVIDE, max_lanes=8)
SHIFT_LANES = _alu("movi", ops.COPY)
"""No region can start in the middle of a GRF and run on into the next, so this too is an indirect move."""
COMBINERS = {meaning: op for op in (ADD, MUL, MIN, MAX, AND, OR, XOR) for meaning in op.meanings}

# The simulator defines these.
MUL_TO_ACCUMULATOR = Opcode("mul", max_lanes=8)
SEL = Opcode("sel", saturates=True)
CMP = Opcode("cmp")
LZD = Opcode("lzd")
PLN = Opcode("pln", form=Form.SLOW_ALU, saturates=True, sets_flag=True)
MOV_INDIRECT = Opcode("movi", early_clobber=True)  # from the lane whose byte offset the second source gives

IF, ELSE, ENDIF, WHILE, BREAK, CONTINUE, HALT, WAIT = (
    Opcode(name, form=Form.CONTROL, is_barrier=True, max_lanes=32)
    for name in ("if", "else", "endif", "while", "break", "cont", "halt", "wait")
)
DO = Opcode("do", form=Form.PSEUDO, is_barrier=True)  # marks where a loop starts
HALT_TARGET = Opcode("halt", form=Form.CONTROL, is_barrier=True, max_lanes=32)  # where halted lanes come back
REDUCE = Opcode("reduce", early_clobber=True)  # its second result is a temporary
COPY = Opcode("copy", form=Form.PSEUDO, is_copy=True)

SEND = Opcode("send", form=Form.SEND)
SEND_WITH_EFFECT = Opcode("send", form=Form.SEND, is_barrier=True)

SWAPPED = {"z": "z", "nz": "nz", "l": "g", "g": "l", "le": "ge", "ge": "le"}
"""Each condition, with the one that gives the same answer for exchanged sources."""


class Port(Enum):
    """The shared function that serves a message."""

    SAMPLER = auto()
    CONSTANT_CACHE = auto()
    DATA_CACHE = auto()
    ATOMIC = auto()
    SCRATCH = auto()
    INTERPOLATOR = auto()
    URB = auto()
    RENDER = auto()
    GATEWAY = auto()
    SPAWNER = auto()


class Action(Enum):
    """What a message does, for the simulator."""

    NONE = auto()
    ORIGIN = auto()
    """Whatever the IR instruction that it came from does."""
    READ_BLOCK = auto()
    OUTPUT = auto()
    SPILL = auto()
    FILL = auto()


class Parameter(NamedTuple):
    """A value in the words that each lane sends."""

    position: int
    size: int = 1


class HeaderField(NamedTuple):
    """Signed bits of the header's third word."""

    shift: int
    bits: int


class Surface(NamedTuple):
    variable: ir.Variable
    element: Parameter | int = 0


Argument = Parameter | HeaderField | Surface | int
"""Where a message has one of its values. A number is implied by the message's descriptor."""


@dataclass(frozen=True)
class Message:
    text: str
    port: Port
    action: Action = Action.NONE
    arguments: Sequence[Argument] = ()
    origin: ir.Instr | None = None
    outputs: Sequence[ir.Instr] = ()
    """What each argument of an output message is."""
    has_header: bool = False
    ends_thread: bool = False
    max_lanes: int = 16


class Instruction(machine.Instr[Opcode]):
    """The flag that it sets is its last result, and the flag that predicates it is its last argument."""

    __slots__ = (
        *("condition", "element", "is_64_bit", "kind", "lanes"),
        *("message", "origin", "predicate", "region", "saturate", "sources"),
    )

    def __init__(
        self,
        op: Opcode,
        defs: Sequence[Reg] = (),
        args: Sequence[Operand] = (),
        kind: Kind = UD,
        sources: Sequence[Source] = (),
        *,
        message: Message | None = None,
        lanes: int | None = None,
    ) -> None:
        super().__init__(op, defs, args)
        self.kind = kind
        """Of the result."""
        self.sources = sources
        """One for each of the first arguments."""
        self.is_64_bit = kind.type.bits == 64
        for source in sources:
            self.is_64_bit |= source.kind.type.bits == 64
        self.message = message
        self.lanes = lanes
        """Given for an instruction that ignores the execution mask, and runs once whatever the SIMD width."""
        self.element = 0
        """The word of a scalar result at which writing starts."""
        self.region: Region | None = None
        """Of the result."""
        self.saturate = False
        self.condition: str | None = None
        self.predicate: Predicate | None = None
        self.origin: ir.Instr | None = None
        """The input that a `pln` interpolates, or the reduction that this is."""

    @property
    def result(self) -> Reg | None:
        """None stands for the null register."""
        return self.defs[0] if len(self.defs) > (self.condition is not None) else None

    def set_flag(self, condition: str, flag: Reg) -> None:
        self.condition, self.defs = condition, (*self.defs, flag)

    def set_predicate(self, predicate: Predicate, flag: Operand) -> None:
        self.predicate, self.args = predicate, (*self.args, flag)


class Predicate(NamedTuple):
    inverted: bool = False
    any_in_quad: bool = False

    @property
    def opposite(self) -> Predicate:
        return self._replace(inverted=not self.inverted)


Program = machine.Program[Opcode]
