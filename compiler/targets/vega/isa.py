"""The GCN5 instructions that this target emits: their encodings, their cycles and, for arithmetic, what they compute.

Arithmetic is written with the IR's definitions, so denormals are kept and transcendentals are correctly rounded.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import Enum
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np

from ...ir import Type, ops
from ...ir.arithmetic import LaneFunction, Lanes, highest_set_bit, in_double
from ...ir.signatures import Signature
from ...ir.types import BOOL, F16, F32, F64, I32, I64, TYPES
from .. import machine


class Format(Enum):
    """An encoding, with its bytes before any literal and the unit that it keeps busy."""

    PSEUDO = "pseudo", 0, None
    SALU = "scalar ALU", 4, "scalar"
    CONTROL = "wait, nop or end", 4, None
    BRANCH = "branch", 4, "branch"
    SMEM = "scalar memory", 8, "scalar"
    VOP1 = "one vector source", 4, "vector"
    VOP2 = "two vector sources", 4, "vector"
    VOPC = "vector comparison", 4, "vector"
    VOP3 = "three vector sources, or modifiers", 8, "vector"
    VINTRP = "interpolation", 4, "vector"
    DS = "LDS", 8, "lds"
    MUBUF = "buffer", 8, "memory"
    MIMG = "image", 8, "memory"
    FLAT = "global or scratch", 8, "memory"
    EXP = "export", 8, "export"

    def __init__(self, _: str, size: int, unit: str | None) -> None:
        self.size = size
        self.unit = unit

    __hash__ = (
        object.__hash__
    )  # an Enum's own is Python code, and tables keyed by format are read for every instruction


SCC = ("scc",)
_MEMORY, _LDS, _SCRATCH, _EXPORTS = ("memory",), ("lds",), ("scratch",), ("exports",)


@dataclass(frozen=True, eq=False, repr=False)
class Opcode(machine.Opcode):
    format: Format = Format.PSEUDO
    cycles: int = 4
    """A wave starts nothing else in this time."""
    types: tuple[Type, ...] = ()
    result: Type = I32
    function: LaneFunction | None = None
    """From arguments of `types` to a `result`. A vector bool is a lane's bit of a mask, and a scalar one is SCC."""
    carry: LaneFunction | None = None
    """A second result. Without it, a scalar instruction that writes SCC says whether its result is not zero."""
    swapped: str | None = None
    """The opcode that does the same with the first two arguments exchanged."""
    access: str | None = None
    """`load`, `store` or `atomic`."""


if TYPE_CHECKING:
    Instr = machine.Instr[Opcode]
else:
    Instr = machine.Instr  # calling the subscripted class takes several times as long
Block = machine.Block[Opcode]
Program = machine.Program[Opcode]

ISA: dict[str, Opcode] = {}


def _define(name: str, format: Format, **columns: Any) -> Opcode:
    ISA[name] = Opcode(name, format=format, **columns)
    return ISA[name]


def _alu(name: str, format: Format, signature: str, function: ops.Op | LaneFunction, **columns: Any) -> Opcode:
    """An IR opcode stands for its function."""
    parts = Signature(signature)
    types, result = tuple(TYPES[name] for name in parts.args), TYPES[parts.results[0]]
    if isinstance(function, ops.Op):
        columns.setdefault("swapped", name if function.commutative else None)
        function = _like(function, result)
    return _define(name, format, types=types, result=result, function=function, **columns)


def _like(op: ops.Op, result: Type = I32) -> LaneFunction:
    return lambda *args: ops.evaluate(op, result, args)


def _reversed(function: LaneFunction) -> LaneFunction:
    return lambda a, b: function(b, a)


def _chained(outer: ops.Op, inner: ops.Op, type: Type = I32) -> LaneFunction:
    return lambda a, b, c: _like(outer, type)(_like(inner, type)(a, b), c)


def _median(low: ops.Op, high: ops.Op, type: Type = I32) -> LaneFunction:
    least, greatest = _like(low, type), _like(high, type)
    return lambda a, b, c: greatest(least(a, b), least(greatest(a, b), c))


def _negated(function: LaneFunction) -> LaneFunction:
    return lambda a, b: ~function(a, b)


def _choose(yes: Lanes, no: Lanes, condition: Lanes) -> Lanes:
    return np.where(condition, yes, no)


def _carry(a: Lanes, b: Lanes, carry: Lanes | int = 0) -> Lanes:
    return np.asarray(a.astype(np.int64) + b + carry >= 2**32)


def _borrow(a: Lanes, b: Lanes, borrow: Lanes | int = 0) -> Lanes:
    return np.asarray(a.astype(np.int64) - b - borrow < 0)


# Operations that only this GPU has. Its lowering puts them into the IR, so that verification stays exact.


def _own(name: str, signature: str, function: LaneFunction) -> ops.Op:
    return ops.Op(name, Signature(signature), ops.Effect.NONE, {}, 1, function)


def _cube(choose: Callable[[Lanes, Lanes, Lanes], tuple[Any, Any, Any]]) -> LaneFunction:
    """`choose` gives the results for a direction that is mostly along x, along y and along z."""

    def function(x: Lanes, y: Lanes, z: Lanes) -> Lanes:
        on_x, on_y, on_z = choose(x, y, z)
        is_z = (abs(z) >= abs(x)) & (abs(z) >= abs(y))
        return np.asarray(np.where(is_z, on_z, np.where(abs(y) >= abs(x), on_y, on_x)), x.dtype)

    return function


SIN_TURNS = _own("sin_turns", "F -> F", in_double(lambda x: np.sin(2 * np.pi * x)))
COS_TURNS = _own("cos_turns", "F -> F", in_double(lambda x: np.cos(2 * np.pi * x)))
LEADING_ZEROS = _own("leading_zeros", "i32 -> i32", lambda x: np.where(x == 0, ~x, 31 - highest_set_bit(x)))
CUBE_FACE = _own("cube_face", "F F F -> F", _cube(lambda x, y, z: (x < 0, 2 + (y < 0), 4 + (z < 0))))
CUBE_S = _own("cube_s", "F F F -> F", _cube(lambda x, y, z: (np.where(x < 0, z, -z), x, np.where(z < 0, -x, x))))
CUBE_T = _own("cube_t", "F F F -> F", _cube(lambda x, y, z: (-y, np.where(y < 0, -z, z), -y)))
CUBE_MAJOR = _own("cube_major", "F F F -> F", _cube(lambda x, y, z: (2 * x, 2 * y, 2 * z)))

# Vector arithmetic.

_VOP1, _VOP2, _VOP3 = Format.VOP1, Format.VOP2, Format.VOP3
_WIDE, _QUARTER_RATE, _DOUBLE_ADD, _DOUBLE = 8, 16, 32, 64

ROUNDINGS = {"floor": ops.FFLOOR, "ceil": ops.FCEIL, "trunc": ops.FTRUNC, "rndne": ops.FROUND, "fract": ops.FFRACT}
ROOTS = {"rcp": ops.FRCP, "rsq": ops.FRSQ, "sqrt": ops.FSQRT}
TRANSCENDENTALS = {"exp": ops.FEXP2, "log": ops.FLOG2, "sin": SIN_TURNS, "cos": COS_TURNS}
FLOAT_PAIRS = {"add": ops.FADD, "mul": ops.FMUL, "min": ops.FMIN, "max": ops.FMAX}
CUBES = {"v_cubeid_f32": CUBE_FACE, "v_cubesc_f32": CUBE_S, "v_cubetc_f32": CUBE_T, "v_cubema_f32": CUBE_MAJOR}


def _define_floats(t: Type) -> None:
    basic, slow = (_DOUBLE, _DOUBLE) if t is F64 else (4, _QUARTER_RATE)
    for name, op in ROUNDINGS.items():
        _alu(f"v_{name}_{t}", _VOP1, f"{t} -> {t}", op, cycles=basic)
    for name, op in (ROOTS if t is F64 else ROOTS | TRANSCENDENTALS).items():
        _alu(f"v_{name}_{t}", _VOP1, f"{t} -> {t}", op, cycles=slow)
    for name, op in FLOAT_PAIRS.items():
        cycles = _DOUBLE_ADD if t is F64 and op is ops.FADD else basic
        _alu(f"v_{name}_{t}", _VOP3 if t is F64 else _VOP2, f"{t} {t} -> {t}", op, cycles=cycles)
    _alu(f"v_fma_{t}", _VOP3, f"{t} {t} {t} -> {t}", ops.FFMA, cycles=basic)
    if t is not F64:
        _alu(f"v_sub_{t}", _VOP2, f"{t} {t} -> {t}", ops.FSUB, swapped=f"v_subrev_{t}")
        _alu(f"v_subrev_{t}", _VOP2, f"{t} {t} -> {t}", _reversed(_like(ops.FSUB, t)))
    if t is not F16:
        _alu(f"v_ldexp_{t}", _VOP3, f"{t} i32 -> {t}", ops.FLDEXP, cycles=basic)
        _alu(f"v_frexp_mant_{t}", _VOP1, f"{t} -> {t}", ops.FMANTISSA, cycles=basic)
        _alu(f"v_frexp_exp_i32_{t}", _VOP1, f"{t} -> i32", ops.FEXPONENT, cycles=basic)
        for name, to_float, to_int in (("i32", ops.S2F, ops.F2S), ("u32", ops.U2F, ops.F2U)):
            _alu(f"v_cvt_{t}_{name}", _VOP1, f"i32 -> {t}", to_float, cycles=basic)
            _alu(f"v_cvt_{name}_{t}", _VOP1, f"{t} -> i32", to_int, cycles=basic)
    if t is not F32:
        _alu(f"v_cvt_f32_{t}", _VOP1, f"{t} -> f32", ops.FCONVERT, cycles=basic)
        _alu(f"v_cvt_{t}_f32", _VOP1, f"f32 -> {t}", ops.FCONVERT, cycles=basic)


def _define_comparisons(t: Type, suffix: str, less: ops.Op, at_least: ops.Op) -> None:
    is_float = t.kind == "float"
    equal = _like(ops.FEQ if is_float else ops.IEQ, BOOL)
    tests = {"lt": (_like(less, BOOL), "gt"), "ge": (_like(at_least, BOOL), "le")}
    tests |= {mirror: (_reversed(function), name) for name, (function, mirror) in tests.items()}
    if is_float:
        tests |= {f"n{name}": (_negated(function), f"n{mirror}") for name, (function, mirror) in tests.items()}
    unequal = "neq" if is_float else "ne"
    tests |= {"eq": (equal, "eq"), unequal: (_negated(equal), unequal)}
    cycles = {F64: _DOUBLE_ADD, I64: _WIDE}.get(t, 4)
    for name, (function, mirror) in tests.items():
        signature, swapped = f"{t} {t} -> bool", f"v_cmp_{mirror}_{suffix}"
        _alu(f"v_cmp_{name}_{suffix}", Format.VOPC, signature, function, cycles=cycles, swapped=swapped)
        if t is I32 or (suffix == "u64" and name in ("eq", "ne")):
            _alu(f"s_cmp_{name.replace('ne', 'lg')}_{suffix}", Format.SALU, signature, function, writes=SCC)


def _define_integers() -> None:
    one, two, three = "i32 -> i32", "i32 i32 -> i32", "i32 i32 i32 -> i32"
    for t in (I32, I64):
        _define_comparisons(t, f"i{t.bits}", ops.SLT, ops.SGE)
        _define_comparisons(t, f"u{t.bits}", ops.ULT, ops.UGE)
        for name, kind, op in (("lshl", "b", ops.SHL), ("lshr", "b", ops.LSHR), ("ashr", "i", ops.ASHR)):
            format, cycles = (_VOP2, 4) if t is I32 else (_VOP3, _WIDE)
            _alu(f"v_{name}rev_{kind}{t.bits}", format, f"i32 {t} -> {t}", _reversed(_like(op, t)), cycles=cycles)
            _scalar(f"s_{name}_{kind}{t.bits}", f"{t} i32 -> {t}", op)
    for name, op in (("and_b32", ops.AND), ("or_b32", ops.OR), ("xor_b32", ops.XOR)):
        _alu(f"v_{name}", _VOP2, two, op)
        _scalar(f"s_{name}", two, op)
    for suffix, low, high in (("i32", ops.SMIN, ops.SMAX), ("u32", ops.UMIN, ops.UMAX)):
        _alu(f"v_med3_{suffix}", _VOP3, three, _median(low, high))
        for name, op in (("min", low), ("max", high)):
            _alu(f"v_{name}_{suffix}", _VOP2, two, op)
            _alu(f"v_{name}3_{suffix}", _VOP3, three, _chained(op, op))
            _scalar(f"s_{name}_{suffix}", two, op)
    for suffix, extract, multiply in (("i32", ops.SBFE, ops.SMUL_HIGH), ("u32", ops.UBFE, ops.UMUL_HIGH)):
        _alu(f"v_bfe_{suffix}", _VOP3, three, extract)
        _scalar(f"s_bfe_{suffix}", two, lambda x, field, op=extract: _like(op)(x, field, field >> 16))
        _alu(f"v_mul_hi_{suffix}", _VOP3, two, multiply, cycles=_QUARTER_RATE)
        _scalar(f"s_mul_hi_{suffix}", two, multiply, writes=())
    for vector, scalar, op, writes in (
        ("v_not_b32", "s_not_b32", ops.NOT, SCC),
        ("v_bfrev_b32", "s_brev_b32", ops.BIT_REVERSE, ()),
        ("v_ffbl_b32", "s_ff1_i32_b32", ops.FIND_LSB, ()),
        ("v_ffbh_u32", "s_flbit_i32_b32", LEADING_ZEROS, ()),
    ):
        _alu(vector, _VOP1, one, op)
        _scalar(scalar, one, op, writes=writes)
    for name, outer, inner in (
        ("v_add3_u32", ops.IADD, ops.IADD),
        ("v_lshl_add_u32", ops.IADD, ops.SHL),
        ("v_add_lshl_u32", ops.SHL, ops.IADD),
        ("v_lshl_or_b32", ops.OR, ops.SHL),
        ("v_and_or_b32", ops.OR, ops.AND),
        ("v_or3_b32", ops.OR, ops.OR),
    ):
        _alu(name, _VOP3, three, _chained(outer, inner))
    _alu("v_add_u32", _VOP2, two, ops.IADD)
    _alu("v_sub_u32", _VOP2, two, ops.ISUB, swapped="v_subrev_u32")
    _alu("v_subrev_u32", _VOP2, two, _reversed(np.subtract))
    _alu("v_mul_lo_u32", _VOP3, two, ops.IMUL, cycles=_QUARTER_RATE)
    _alu("v_bcnt_u32_b32", _VOP3, two, lambda x, base: _like(ops.BIT_COUNT)(x) + base)
    _scalar("s_mul_i32", two, ops.IMUL, writes=())
    _scalar("s_abs_i32", one, ops.IABS)
    _scalar("s_bcnt1_i32_b32", one, ops.BIT_COUNT)

    chained = "i32 i32 bool -> i32"
    _alu("v_add_co_u32", _VOP2, two, ops.IADD, carry=_carry)
    _alu("v_sub_co_u32", _VOP2, two, ops.ISUB, carry=_borrow)
    _alu("v_addc_co_u32", _VOP2, chained, lambda a, b, c: a + b + c, carry=_carry, swapped="v_addc_co_u32")
    _alu("v_subb_co_u32", _VOP2, chained, lambda a, b, c: a - b - c, carry=_borrow)
    _scalar("s_add_u32", two, ops.IADD, carry=_carry)
    _scalar("s_sub_u32", two, ops.ISUB, carry=_borrow)
    _scalar("s_addc_u32", chained, lambda a, b, c: a + b + c, carry=_carry, reads=SCC)
    _scalar("s_subb_u32", chained, lambda a, b, c: a - b - c, carry=_borrow, reads=SCC)


def _scalar(name: str, signature: str, function: ops.Op | LaneFunction, **columns: Any) -> Opcode:
    return _alu(name, Format.SALU, signature, function, **{"writes": SCC, **columns})


for _type in (F16, F32, F64):
    _define_floats(_type)
    _define_comparisons(_type, _type.name, ops.FLT, ops.FGE)
_define_integers()

_THREE_FLOATS = "f32 f32 f32 -> f32"
_multiply_add = _chained(ops.FADD, ops.FMUL, F32)  # not fused: the product is rounded
V_MAD = _alu("v_mad_f32", _VOP3, _THREE_FLOATS, _multiply_add, swapped="v_mad_f32")
V_MAC = _alu("v_mac_f32", _VOP2, _THREE_FLOATS, _multiply_add)  # adds to its destination
V_MADMK = _alu("v_madmk_f32", _VOP2, _THREE_FLOATS, _multiply_add)  # multiplies by a literal
V_MADAK = _alu("v_madak_f32", _VOP2, _THREE_FLOATS, _multiply_add)  # adds a literal
_alu("v_min3_f32", _VOP3, _THREE_FLOATS, _chained(ops.FMIN, ops.FMIN, F32))
_alu("v_max3_f32", _VOP3, _THREE_FLOATS, _chained(ops.FMAX, ops.FMAX, F32))
_alu("v_med3_f32", _VOP3, _THREE_FLOATS, _median(ops.FMIN, ops.FMAX, F32))
for _name, _op in CUBES.items():
    _alu(_name, _VOP3, _THREE_FLOATS, _op)

V_MOV = _alu("v_mov_b32", _VOP1, "i32 -> i32", ops.COPY)
V_CNDMASK = _alu("v_cndmask_b32", _VOP2, "f32 f32 bool -> f32", lambda no, yes, mask: _choose(yes, no, mask))
V_SWAP = _define("v_swap_b32", _VOP1)
V_READFIRSTLANE = _define("v_readfirstlane_b32", _VOP1)
V_READLANE = _define("v_readlane_b32", _VOP3)
V_WRITELANE = _define("v_writelane_b32", _VOP3)
V_MBCNT_LO = _define("v_mbcnt_lo_u32_b32", _VOP3)
V_MBCNT_HI = _define("v_mbcnt_hi_u32_b32", _VOP3)
V_INTERP_P1 = _define("v_interp_p1_f32", Format.VINTRP)
V_INTERP_P2 = _define("v_interp_p2_f32", Format.VINTRP)
V_INTERP_MOV = _define("v_interp_mov_f32", Format.VINTRP)

# Masks and control flow.

_MASKS = "i64 i64 -> i64"
S_MOV = _scalar("s_mov_b32", "i32 -> i32", ops.COPY, writes=())
S_MOV_B64 = _scalar("s_mov_b64", "i64 -> i64", ops.COPY, writes=())
S_CSELECT = _scalar("s_cselect_b32", "i32 i32 bool -> i32", _choose, reads=SCC, writes=())
S_CSELECT_B64 = _scalar("s_cselect_b64", "i64 i64 bool -> i64", _choose, reads=SCC, writes=())
S_NOT = _scalar("s_not_b64", "i64 -> i64", ops.NOT)
S_AND, S_OR, S_XOR = (_scalar(f"s_{op}_b64", _MASKS, op) for op in (ops.AND, ops.OR, ops.XOR))
S_NAND = _scalar("s_nand_b64", _MASKS, _negated(np.bitwise_and))
S_NOR = _scalar("s_nor_b64", _MASKS, _negated(np.bitwise_or))
S_XNOR = _scalar("s_xnor_b64", _MASKS, _negated(np.bitwise_xor))
S_ANDN2 = _scalar("s_andn2_b64", _MASKS, lambda a, b: a & ~b)
S_ORN2 = _scalar("s_orn2_b64", _MASKS, lambda a, b: a | ~b)
S_WQM = _scalar("s_wqm_b64", "i64 -> i64", lambda x: ((x | x >> 1 | x >> 2 | x >> 3) & 0x1111_1111_1111_1111) * 15)
S_AND_SAVEEXEC = _define("s_and_saveexec_b64", Format.SALU, writes=SCC, is_barrier=True)
S_ANDN1_SAVEEXEC = _define("s_andn1_saveexec_b64", Format.SALU, writes=SCC, is_barrier=True)
S_OR_SAVEEXEC = _define("s_or_saveexec_b64", Format.SALU, writes=SCC, is_barrier=True)
S_GETPC = _define("s_getpc_b64", Format.SALU)

S_BRANCH, S_CBRANCH_EXECZ, S_CBRANCH_EXECNZ, S_CBRANCH_VCCZ, S_CBRANCH_VCCNZ = (
    _define(name, Format.BRANCH, cycles=8, is_barrier=True)
    for name in ("s_branch", "s_cbranch_execz", "s_cbranch_execnz", "s_cbranch_vccz", "s_cbranch_vccnz")
)
S_CBRANCH_SCC0, S_CBRANCH_SCC1 = (
    _define(f"s_cbranch_scc{bit}", Format.BRANCH, cycles=8, reads=SCC, is_barrier=True) for bit in (0, 1)
)
S_ENDPGM, S_BARRIER, S_SETPRIO, S_WAITCNT, S_NOP = (
    _define(name, Format.CONTROL, is_barrier=True)
    for name in ("s_endpgm", "s_barrier", "s_setprio", "s_waitcnt", "s_nop")
)
EXP = _define("exp", Format.EXP, cycles=16, writes=_EXPORTS, has_effect=True)
DS_BPERMUTE = _define("ds_bpermute_b32", Format.DS)
DS_SWAP_ROWS = _define("ds_swizzle_b32", Format.DS)

# These are gone from the final code.

COPY = Opcode("p_copy", is_copy=True, cycles=0)
SCALAR_SHUFFLE = replace(COPY, writes=SCC)  # it may have to swap SGPRs, which takes three exclusive ors
START = Opcode("p_start", is_barrier=True, cycles=0)
FENCE = Opcode("p_fence", is_barrier=True, cycles=0)
INTERPOLATE = Opcode("p_interpolate", early_clobber=True, cycles=8)
ADDRESS = Opcode("p_address", writes=SCC, cycles=12)
REDUCE = Opcode("p_reduce", writes=SCC, early_clobber=True, cycles=80)
SPILL_SGPR, FILL_SGPR, SPILL_VGPR, FILL_VGPR = (
    Opcode(f"p_{name}") for name in ("spill_sgpr", "fill_sgpr", "spill_vgpr", "fill_vgpr")
)

_FAMILIES = {
    "s": (Format.SMEM, _MEMORY),
    "ds": (Format.DS, _LDS),
    "buffer": (Format.MUBUF, _MEMORY),
    "image": (Format.MIMG, _MEMORY),
    "global": (Format.FLAT, _MEMORY),
    "scratch": (Format.FLAT, _SCRATCH),
}


@cache
def memory_opcode(name: str, access: str, is_invariant: bool = False, is_volatile: bool = False) -> Opcode:
    """Their names are built from parts, so there is no table. An invariant load may pass stores."""
    format, state = _FAMILIES[name.partition("_")[0]]
    has_effect = access != "load" or is_volatile
    reads, writes = () if is_invariant else state, state if has_effect else ()
    return Opcode(name, reads, writes, has_effect, format=format, access=access)
