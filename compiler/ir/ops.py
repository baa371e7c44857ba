"""The opcode table. Types, folding, cost and the right to move an instruction are all derived from it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import cache
from typing import Any

import numpy as np

from . import arithmetic as lanes
from .arithmetic import LaneFunction, Lanes, any_lane, in_double, on_signed, shift, signed
from .signatures import Signature
from .types import Type


class Effect(Enum):
    """What an instruction depends on or changes, beside its arguments and results."""

    NONE = auto()
    DERIVATIVE = auto()
    """Reads the neighbouring lanes. It may be hoisted, but never sunk into divergent flow or below a discard."""
    TEXTURE = auto()
    """Reads what nothing writes, so equal ones can be shared. Too slow, and too often guarded, to speculate."""
    READ = auto()
    SUBGROUP = auto()
    """Depends on which lanes are active, so it stays where it is."""
    WRITE = auto()
    """Any side effect."""
    CONTROL = auto()
    """Phis and terminators."""


REQUIRED: Any = object()


@dataclass(frozen=True, eq=False, slots=True, repr=False)
class Op:
    name: str
    signature: Signature
    effect: Effect
    attrs: Mapping[str, Any]
    """Each attribute with its default, or REQUIRED."""
    cost: int
    """Size and latency in one figure, for speculation and unrolling. A basic operation is 1."""
    function: LaneFunction | None = None
    """Present on the ALU opcodes. Call it through `evaluate`."""
    commutative: bool = False
    """In the first two arguments."""
    converts: bool = False
    """The result's type is free, and `function` takes its dtype as a last argument."""
    keeps_nan: bool = False
    """It only moves bits, so a NaN keeps its payload."""

    def __repr__(self) -> str:
        return self.name


OPS: dict[str, Op] = {}


def evaluate(op: Op, result_type: Type, args: Sequence[Lanes]) -> Lanes:
    """Computes an ALU opcode for many lanes. Call it under `np.errstate(all="ignore")`."""
    return evaluator(op, result_type)(*args)


@cache
def evaluator(op: Op, result_type: Type) -> LaneFunction:
    """Returns the function that `evaluate` calls."""
    function, dtype = op.function, result_type.dtype
    assert function is not None
    compute: LaneFunction = (lambda x: function(x, dtype)) if op.converts else function
    if result_type.kind != "float" or op.keeps_nan:
        return compute

    def with_one_nan(*args: Lanes) -> Lanes:
        # Arithmetic gives one NaN. Otherwise swapping two arguments could change what a later bitcast sees.
        result = compute(*args)
        is_nan = np.isnan(result)
        return np.where(is_nan, dtype.type(np.nan), result) if any_lane(is_nan) else result

    return with_one_nan


def _op(name: str, signature: str, effect: Effect, /, cost: int = 1, **attrs: Any) -> Op:
    OPS[name] = Op(name, Signature(signature), effect, attrs, cost)
    return OPS[name]


def _alu(name: str, signature: str, function: LaneFunction, cost: int = 1, **properties: bool) -> Op:
    OPS[name] = Op(name, Signature(signature), Effect.NONE, {}, cost, function, **properties)
    return OPS[name]


def _conversion(name: str, signature: str, function: LaneFunction, cost: int = 1) -> Op:
    return _alu(name, signature, function, cost, converts=True)


# Transcendentals run at a quarter of the rate on both GPUs. Integer division is a long sequence.
_SLOW, _VERY_SLOW = 4, 16

COPY = _alu("copy", "A -> A", lambda x: x, cost=0, keeps_nan=True)
SELECT = _alu("select", "bool A A -> A", np.where, keeps_nan=True)

# Floats. Negation, absolute value and saturation are modifiers on both GPUs, and so cost nothing.
FNEG = _alu("fneg", "F -> F", np.negative, cost=0, keeps_nan=True)
FABS = _alu("fabs", "F -> F", np.abs, cost=0, keeps_nan=True)
FSAT = _alu("fsat", "F -> F", lanes.saturate, cost=0)
FADD = _alu("fadd", "F F -> F", np.add, commutative=True)
FSUB = _alu("fsub", "F F -> F", np.subtract)
FMUL = _alu("fmul", "F F -> F", np.multiply, commutative=True)
FDIV = _alu("fdiv", "F F -> F", np.divide, cost=_SLOW + 1)
FFMA = _alu("ffma", "F F F -> F", in_double(lambda a, b, c: a * b + c), commutative=True)
FLERP = _alu("flerp", "F F F -> F", lambda a, b, t: a * (1 - t) + b * t, cost=2)
FMIN = _alu("fmin", "F F -> F", lanes.minimum, commutative=True)
FMAX = _alu("fmax", "F F -> F", lanes.maximum, commutative=True)
FSIGN = _alu("fsign", "F -> F", lanes.sign, cost=2)
FFLOOR = _alu("ffloor", "F -> F", np.floor)
FCEIL = _alu("fceil", "F -> F", np.ceil)
FTRUNC = _alu("ftrunc", "F -> F", np.trunc)
FROUND = _alu("fround", "F -> F", np.rint)  # ties to even
FFRACT = _alu("ffract", "F -> F", lambda x: x - np.floor(x))
FRCP = _alu("frcp", "F -> F", np.reciprocal, cost=_SLOW)
FSQRT = _alu("fsqrt", "F -> F", np.sqrt, cost=_SLOW)
FRSQ = _alu("frsq", "F -> F", in_double(lambda x: 1 / np.sqrt(x)), cost=_SLOW)
FEXP2 = _alu("fexp2", "F -> F", in_double(np.exp2), cost=_SLOW)
FLOG2 = _alu("flog2", "F -> F", in_double(np.log2), cost=_SLOW)
# Not np.power, which takes a square root where one 0.5 serves all lanes, and so differs at -0 and -infinity.
FPOW = _alu("fpow", "F F -> F", in_double(np.float_power), cost=2 * _SLOW + 1)
FSIN = _alu("fsin", "F -> F", in_double(np.sin), cost=_SLOW)
FCOS = _alu("fcos", "F -> F", in_double(np.cos), cost=_SLOW)
FLDEXP = _alu("fldexp", "F i32 -> F", lanes.ldexp)
FMANTISSA = _alu("fmantissa", "F -> F", lambda x: np.frexp(x)[0])
FEXPONENT = _alu("fexponent", "F -> i32", lanes.exponent_of)

# Integers wrap. Division by zero is undefined.
INEG = _alu("ineg", "I -> I", np.negative)
IABS = _alu("iabs", "I -> I", on_signed(np.abs))
IADD = _alu("iadd", "I I -> I", np.add, commutative=True)
ISUB = _alu("isub", "I I -> I", np.subtract)
IMUL = _alu("imul", "I I -> I", np.multiply, commutative=True)
SMUL_HIGH = _alu("smul_high", "I I -> I", on_signed(lanes.multiply_high), cost=_SLOW, commutative=True)
UMUL_HIGH = _alu("umul_high", "I I -> I", lanes.multiply_high, cost=_SLOW, commutative=True)
SDIV = _alu("sdiv", "I I -> I", on_signed(lanes.divide_towards_zero), cost=_VERY_SLOW)
UDIV = _alu("udiv", "I I -> I", np.floor_divide, cost=_VERY_SLOW)
SREM = _alu("srem", "I I -> I", on_signed(np.fmod), cost=_VERY_SLOW)  # takes the dividend's sign
UREM = _alu("urem", "I I -> I", np.fmod, cost=_VERY_SLOW)
SMIN = _alu("smin", "I I -> I", on_signed(np.minimum), commutative=True)
SMAX = _alu("smax", "I I -> I", on_signed(np.maximum), commutative=True)
UMIN = _alu("umin", "I I -> I", np.minimum, commutative=True)
UMAX = _alu("umax", "I I -> I", np.maximum, commutative=True)
DIVISIONS = (SDIV, UDIV, SREM, UREM)

NOT = _alu("not", "L -> L", np.invert)
AND = _alu("and", "L L -> L", np.bitwise_and, commutative=True)
OR = _alu("or", "L L -> L", np.bitwise_or, commutative=True)
XOR = _alu("xor", "L L -> L", np.bitwise_xor, commutative=True)
SHL = _alu("shl", "I i32 -> I", shift(np.left_shift))
LSHR = _alu("lshr", "I i32 -> I", shift(np.right_shift))
ASHR = _alu("ashr", "I i32 -> I", on_signed(shift(np.right_shift)))
UBFE = _alu("ubfe", "i32 i32 i32 -> i32", lanes.extract_field)  # value, offset, count
SBFE = _alu("sbfe", "i32 i32 i32 -> i32", on_signed(lanes.extract_field))
BIT_COUNT = _alu("bit_count", "I -> i32", lanes.count_bits)
BIT_REVERSE = _alu("bit_reverse", "I -> I", lanes.reverse_bits)
FIND_LSB = _alu("find_lsb", "I -> i32", lanes.lowest_set_bit)
FIND_MSB = _alu("find_msb", "I -> i32", lanes.highest_set_bit, cost=2)

# Comparisons. Swap the arguments for `>` and `<=`. With a NaN, only `fne` is true.
FEQ = _alu("feq", "F F -> bool", np.equal, commutative=True)
FNE = _alu("fne", "F F -> bool", np.not_equal, commutative=True)
FLT = _alu("flt", "F F -> bool", np.less)
FGE = _alu("fge", "F F -> bool", np.greater_equal)
IEQ = _alu("ieq", "N N -> bool", np.equal, commutative=True)
INE = _alu("ine", "N N -> bool", np.not_equal, commutative=True)
SLT = _alu("slt", "I I -> bool", on_signed(np.less))
SGE = _alu("sge", "I I -> bool", on_signed(np.greater_equal))
ULT = _alu("ult", "N N -> bool", np.less)
UGE = _alu("uge", "N N -> bool", np.greater_equal)

# Conversions. A bool becomes a number through `select`, and a number a bool through a comparison.
BITCAST = _alu("bitcast", "A -> A2", lambda x, to: x.view(to), cost=0, converts=True, keeps_nan=True)
ZEXT = _conversion("zext", "I -> I2", lambda x, to: x.astype(to))
SEXT = _conversion("sext", "I -> I2", lambda x, to: signed(x).astype(to))
TRUNC = _conversion("trunc", "I -> I2", lambda x, to: x.astype(to), cost=0)
FCONVERT = _conversion("fconvert", "F -> F2", lambda x, to: x.astype(to))
S2F = _conversion("s2f", "I -> F", lambda x, to: signed(x).astype(to))
U2F = _conversion("u2f", "I -> F", lambda x, to: x.astype(to))
F2S = _conversion("f2s", "F -> I", lanes.float_to_signed)
F2U = _conversion("f2u", "F -> I", lanes.float_to_int)
PACK = _alu("pack", "i32 i32 -> i64", lambda low, high: low | high.astype(np.uint64) << 32, cost=0)
LOW = _alu("low", "i64 -> i32", lambda x: x.astype(np.uint32), cost=0)
HIGH = _alu("high", "i64 -> i32", lambda x: (x >> 32).astype(np.uint32), cost=0)

# Pointers. A pointer stays within the variable or argument that it was derived from.
PTRADD = _alu("ptradd", "P I -> P", np.add)  # the offset is in bytes, and as wide as the pointer
SPACECAST = _op("spacecast", "P -> P2", Effect.NONE, cost=0)
ELEMENT = _op("element", "P i32 -> P", Effect.NONE)  # one buffer or image of a variable with a `count`
BUFFER_SIZE = _op("buffer_size", "buffer -> i32", Effect.NONE)  # in bytes

# Memory. Several results or stored values lie one after another; only a target's lowering makes those.
LOAD = _op("load", "P -> A ...", Effect.READ, offset=0, volatile=False)
STORE = _op("store", "P A ... ->", Effect.WRITE, offset=0, volatile=False)
ATOMIC = _op("atomic", "P A ... -> A", Effect.WRITE, offset=0, operation=REQUIRED)  # gives the old value
BARRIER = _op("barrier", "->", Effect.WRITE, orders="device")  # the workgroup meets here; also a fence
FENCE = _op("fence", "->", Effect.WRITE, orders="device")

# The shader's interface. The attributes' values are listed in interface.py.
INPUT = _op("input", "-> A", Effect.NONE, location=REQUIRED, component=0, interpolation=None, sampling="center")
INPUT_AT = _op(  # at (x, y) from the pixel's centre, or at a sample's index
    "input_at", "A ... -> F", Effect.DERIVATIVE, cost=_SLOW, location=REQUIRED, component=0, interpolation="smooth"
)
SYSTEM = _op("system", "-> A", Effect.NONE, cost=0, name=REQUIRED, component=0)
ARGUMENT = _op("argument", "-> A", Effect.NONE, cost=0, offset=REQUIRED)  # a kernel's, the same in all lanes
OUTPUT = _op("output", "A ->", Effect.WRITE, name="location", index=0, component=0)  # never inside an if or a loop
DISCARD = _op("discard", "bool ->", Effect.WRITE)  # where true, the lane ends
DEMOTE = _op("demote", "bool ->", Effect.WRITE)  # where true, the lane goes on only to serve derivatives

# Images. `roles` names each argument. The first is the image: a resource, or the address of its descriptor.
_IMAGE: dict[str, Any] = {"dim": REQUIRED, "roles": REQUIRED}
SAMPLE = _op("sample", "P ... -> A ...", Effect.TEXTURE, **_IMAGE)  # implicit LOD unless given `lod` or `ddx`
GATHER = _op("gather", "P ... -> A ...", Effect.TEXTURE, **_IMAGE, component=0)
FETCH = _op("fetch", "P ... -> A ...", Effect.TEXTURE, **_IMAGE)
QUERY_LOD = _op("query_lod", "P ... -> f32 f32", Effect.TEXTURE, **_IMAGE)
IMAGE_SIZE = _op("image_size", "P ... -> i32 ...", Effect.TEXTURE, **_IMAGE)
IMAGE_LEVELS = _op("image_levels", "P -> i32", Effect.TEXTURE, **_IMAGE)
IMAGE_SAMPLES = _op("image_samples", "P -> i32", Effect.TEXTURE, **_IMAGE)
IMAGE_LOAD = _op("image_load", "P ... -> A ...", Effect.READ, **_IMAGE)
IMAGE_STORE = _op("image_store", "P ... ->", Effect.WRITE, **_IMAGE)
IMAGE_ATOMIC = _op("image_atomic", "P ... -> A", Effect.WRITE, **_IMAGE, operation=REQUIRED)

# Across lanes.
DDX = _op("ddx", "F -> F", Effect.DERIVATIVE, cost=2, fine=False)
DDY = _op("ddy", "F -> F", Effect.DERIVATIVE, cost=2, fine=False)
BALLOT = _op("ballot", "bool -> i64", Effect.SUBGROUP)
READ_FIRST = _op("read_first", "A -> A", Effect.SUBGROUP)
READ_LANE = _op("read_lane", "A i32 -> A", Effect.SUBGROUP)  # the index may differ from lane to lane
# Combines the active lanes of each cluster, in the order that interface.py gives.
REDUCE = _op("reduce", "A -> A", Effect.SUBGROUP, cost=_VERY_SLOW, combine=REQUIRED, scan=None, cluster=64, row=1)

# Control flow.
CALL = _op("call", "... -> ...", Effect.WRITE, function=REQUIRED)
PHI = _op("phi", "... -> A", Effect.CONTROL, cost=0)
BRANCH = _op("if", "bool ->", Effect.CONTROL)  # ends the block before an if, and holds its condition
BREAK = _op("break", "->", Effect.CONTROL)
CONTINUE = _op("continue", "->", Effect.CONTROL)
RETURN = _op("return", "... ->", Effect.CONTROL)
JUMPS = (BREAK, CONTINUE, RETURN)
