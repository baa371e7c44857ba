"""Lists the instructions that the back end emits: their encodings, their classes and what they compute.

Arithmetic is written with the IR's definitions, so denormals are kept and transcendentals are correctly rounded.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from ...ir import Type, ops
from ...ir.arithmetic import LaneFunction, Lanes, highest_set_bit, in_double
from ...ir.types import BOOL, F16, F32, F64, I32, I64
from .opcode import ISA as ISA
from .opcode import SCC, Format, GfxLevel, InstrClass, Opcode, define, define_alu, define_salu, ir_opcode, like

_MEMORY, _LDS, _SCRATCH, _EXPORTS = ("memory",), ("lds",), ("scratch",), ("exports",)


def _reversed(function: LaneFunction) -> LaneFunction:
    return lambda a, b: function(b, a)


def _chained(outer: ops.Op, inner: ops.Op, type: Type = I32) -> LaneFunction:
    first, second = inner.function, like(outer, type)  # which NaN the first gives makes no difference to the second
    assert first is not None
    return lambda a, b, c: second(first(a, b), c)


def _median(low: ops.Op, high: ops.Op, type: Type = I32) -> LaneFunction:
    least, greatest = like(low, type), like(high, type)
    return lambda a, b, c: greatest(least(a, b), least(greatest(a, b), c))


def _negated(function: LaneFunction) -> LaneFunction:
    return lambda a, b: ~function(a, b)


def _choose(yes: Lanes, no: Lanes, condition: Lanes) -> Lanes:
    return np.where(condition, yes, no)


def _carry(a: Lanes, b: Lanes, carry: Lanes | int = 0) -> Lanes:
    return np.asarray(a.astype(np.int64) + b + carry >= 2**32)


def _borrow(a: Lanes, b: Lanes, borrow: Lanes | int = 0) -> Lanes:
    return np.asarray(a.astype(np.int64) - b - borrow < 0)


# The IR opcodes that only AMD has.


def _cube(choose: Callable[[Lanes, Lanes, Lanes], tuple[Any, Any, Any]]) -> LaneFunction:
    """Builds a cube opcode from `choose`, which gives the results for a direction that is mostly along x, y and z."""

    def function(x: Lanes, y: Lanes, z: Lanes) -> Lanes:
        on_x, on_y, on_z = choose(x, y, z)
        is_z = (abs(z) >= abs(x)) & (abs(z) >= abs(y))
        return np.asarray(np.where(is_z, on_z, np.where(abs(y) >= abs(x), on_y, on_x)), x.dtype)

    return function


SIN_TURNS = ir_opcode("sin_turns", "F -> F", in_double(lambda x: np.sin(2 * np.pi * x)))
COS_TURNS = ir_opcode("cos_turns", "F -> F", in_double(lambda x: np.cos(2 * np.pi * x)))
LEADING_ZEROS = ir_opcode("leading_zeros", "i32 -> i32", lambda x: np.where(x == 0, ~x, 31 - highest_set_bit(x)))
CUBE_FACE = ir_opcode("cube_face", "F F F -> F", _cube(lambda x, y, z: (x < 0, 2 + (y < 0), 4 + (z < 0))))
CUBE_S = ir_opcode("cube_s", "F F F -> F", _cube(lambda x, y, z: (np.where(x < 0, z, -z), x, np.where(z < 0, -x, x))))
CUBE_T = ir_opcode("cube_t", "F F F -> F", _cube(lambda x, y, z: (-y, np.where(y < 0, -z, z), -y)))
CUBE_MAJOR = ir_opcode("cube_major", "F F F -> F", _cube(lambda x, y, z: (2 * x, 2 * y, 2 * z)))

# Vector arithmetic.

_VOP1, _VOP2, _VOP3 = Format.VOP1, Format.VOP2, Format.VOP3

ROUNDINGS = {"floor": ops.FFLOOR, "ceil": ops.FCEIL, "trunc": ops.FTRUNC, "rndne": ops.FROUND, "fract": ops.FFRACT}
ROOTS = {"rcp": ops.FRCP, "rsq": ops.FRSQ, "sqrt": ops.FSQRT}
TRANSCENDENTALS = {"exp": ops.FEXP2, "log": ops.FLOG2, "sin": SIN_TURNS, "cos": COS_TURNS}
FLOAT_PAIRS = {"add": ops.FADD, "mul": ops.FMUL, "min": ops.FMIN, "max": ops.FMAX}
CUBES = {"v_cubeid_f32": CUBE_FACE, "v_cubesc_f32": CUBE_S, "v_cubetc_f32": CUBE_T, "v_cubema_f32": CUBE_MAJOR}


def _define_floats(t: Type) -> None:
    basic, slow = (InstrClass.DOUBLE, InstrClass.DOUBLE) if t is F64 else (InstrClass.VALU32, InstrClass.TRANSCENDENTAL)
    for name, op in ROUNDINGS.items():
        define_alu(f"v_{name}_{t}", _VOP1, f"{t} -> {t}", op, cls=basic)
    for name, op in (ROOTS if t is F64 else ROOTS | TRANSCENDENTALS).items():
        define_alu(f"v_{name}_{t}", _VOP1, f"{t} -> {t}", op, cls=slow)
    for name, op in FLOAT_PAIRS.items():
        cls = InstrClass.DOUBLE_ADD if t is F64 and op is ops.FADD else basic
        define_alu(f"v_{name}_{t}", _VOP3 if t is F64 else _VOP2, f"{t} {t} -> {t}", op, cls=cls)
    define_alu(f"v_fma_{t}", _VOP3, f"{t} {t} {t} -> {t}", ops.FFMA, cls=basic)
    if t is not F64:
        define_alu(f"v_sub_{t}", _VOP2, f"{t} {t} -> {t}", ops.FSUB, swapped=f"v_subrev_{t}")
        define_alu(f"v_subrev_{t}", _VOP2, f"{t} {t} -> {t}", _reversed(like(ops.FSUB, t)))
    if t is not F16:
        define_alu(f"v_ldexp_{t}", _VOP3, f"{t} i32 -> {t}", ops.FLDEXP, cls=basic)
        define_alu(f"v_frexp_mant_{t}", _VOP1, f"{t} -> {t}", ops.FMANTISSA, cls=basic)
        define_alu(f"v_frexp_exp_i32_{t}", _VOP1, f"{t} -> i32", ops.FEXPONENT, cls=basic)
        for name, to_float, to_int in (("i32", ops.S2F, ops.F2S), ("u32", ops.U2F, ops.F2U)):
            define_alu(f"v_cvt_{t}_{name}", _VOP1, f"i32 -> {t}", to_float, cls=basic)
            define_alu(f"v_cvt_{name}_{t}", _VOP1, f"{t} -> i32", to_int, cls=basic)
    if t is not F32:
        define_alu(f"v_cvt_f32_{t}", _VOP1, f"{t} -> f32", ops.FCONVERT, cls=basic)
        define_alu(f"v_cvt_{t}_f32", _VOP1, f"f32 -> {t}", ops.FCONVERT, cls=basic)


def _define_comparisons(t: Type, suffix: str, less: ops.Op, at_least: ops.Op) -> None:
    is_float = t.kind == "float"
    equal = like(ops.FEQ if is_float else ops.IEQ, BOOL)
    tests = {"lt": (like(less, BOOL), "gt"), "ge": (like(at_least, BOOL), "le")}
    tests |= {mirror: (_reversed(function), name) for name, (function, mirror) in tests.items()}
    if is_float:
        tests |= {f"n{name}": (_negated(function), f"n{mirror}") for name, (function, mirror) in tests.items()}
    unequal = "neq" if is_float else "ne"
    tests |= {"eq": (equal, "eq"), unequal: (_negated(equal), unequal)}
    cls = {F64: InstrClass.DOUBLE_ADD, I64: InstrClass.VALU64}.get(t, InstrClass.VALU32)
    orders = ("lt", "ge", "gt", "le")
    pairs = [("eq", unequal), *(((name, f"n{name}") for name in orders) if is_float else (orders[:2], orders[2:]))]
    opposites = {a: f"v_cmp_{b}_{suffix}" for pair in pairs for a, b in (pair, pair[::-1])}
    for name, (function, mirror) in tests.items():
        signature, swapped = f"{t} {t} -> bool", f"v_cmp_{mirror}_{suffix}"
        define_alu(
            f"v_cmp_{name}_{suffix}",
            Format.VOPC,
            signature,
            function,
            cls=cls,
            swapped=swapped,
            opposite=opposites[name],
        )
        if t is I32 or (suffix == "u64" and name in ("eq", "ne")):
            define_alu(f"s_cmp_{name.replace('ne', 'lg')}_{suffix}", Format.SALU, signature, function, writes=SCC)


def _define_integers() -> None:
    one, two, three = "i32 -> i32", "i32 i32 -> i32", "i32 i32 i32 -> i32"
    for t in (I32, I64):
        _define_comparisons(t, f"i{t.bits}", ops.SLT, ops.SGE)
        _define_comparisons(t, f"u{t.bits}", ops.ULT, ops.UGE)
        for name, kind, op in (("lshl", "b", ops.SHL), ("lshr", "b", ops.LSHR), ("ashr", "i", ops.ASHR)):
            format, cls = (_VOP2, InstrClass.VALU32) if t is I32 else (_VOP3, InstrClass.VALU64)
            define_alu(f"v_{name}rev_{kind}{t.bits}", format, f"i32 {t} -> {t}", _reversed(like(op, t)), cls=cls)
            define_salu(f"s_{name}_{kind}{t.bits}", f"{t} i32 -> {t}", op)
    for name, op in (("and_b32", ops.AND), ("or_b32", ops.OR), ("xor_b32", ops.XOR)):
        define_alu(f"v_{name}", _VOP2, two, op)
        define_salu(f"s_{name}", two, op)
    for suffix, low, high in (("i32", ops.SMIN, ops.SMAX), ("u32", ops.UMIN, ops.UMAX)):
        define_alu(f"v_med3_{suffix}", _VOP3, three, _median(low, high))
        for name, op in (("min", low), ("max", high)):
            define_alu(f"v_{name}_{suffix}", _VOP2, two, op)
            define_alu(f"v_{name}3_{suffix}", _VOP3, three, _chained(op, op))
            define_salu(f"s_{name}_{suffix}", two, op)
    for suffix, extract, multiply in (("i32", ops.SBFE, ops.SMUL_HIGH), ("u32", ops.UBFE, ops.UMUL_HIGH)):
        define_alu(f"v_bfe_{suffix}", _VOP3, three, extract)
        define_salu(f"s_bfe_{suffix}", two, lambda x, field, op=extract: like(op)(x, field, field >> 16))
        define_alu(f"v_mul_hi_{suffix}", _VOP3, two, multiply, cls=InstrClass.QUARTER_RATE)
        define_salu(f"s_mul_hi_{suffix}", two, multiply, writes=())
    for vector, scalar, op, writes in (
        ("v_not_b32", "s_not_b32", ops.NOT, SCC),
        ("v_bfrev_b32", "s_brev_b32", ops.BIT_REVERSE, ()),
        ("v_ffbl_b32", "s_ff1_i32_b32", ops.FIND_LSB, ()),
        ("v_ffbh_u32", "s_flbit_i32_b32", LEADING_ZEROS, ()),
    ):
        define_alu(vector, _VOP1, one, op)
        define_salu(scalar, one, op, writes=writes)
    for name, outer, inner in (
        ("v_add3_u32", ops.IADD, ops.IADD),
        ("v_lshl_add_u32", ops.IADD, ops.SHL),
        ("v_add_lshl_u32", ops.SHL, ops.IADD),
        ("v_lshl_or_b32", ops.OR, ops.SHL),
        ("v_and_or_b32", ops.OR, ops.AND),
        ("v_or3_b32", ops.OR, ops.OR),
    ):
        define_alu(name, _VOP3, three, _chained(outer, inner))
    define_alu("v_add_u32", _VOP2, two, ops.IADD)
    define_alu("v_sub_u32", _VOP2, two, ops.ISUB, swapped="v_subrev_u32")
    define_alu("v_subrev_u32", _VOP2, two, _reversed(np.subtract))
    define_alu("v_mul_lo_u32", _VOP3, two, ops.IMUL, cls=InstrClass.QUARTER_RATE)
    define_alu("v_bcnt_u32_b32", _VOP3, two, lambda x, base: like(ops.BIT_COUNT)(x) + base)
    define_salu("s_mul_i32", two, ops.IMUL, writes=())
    define_salu("s_abs_i32", one, ops.IABS)
    define_salu("s_bcnt1_i32_b32", one, ops.BIT_COUNT)

    chained = "i32 i32 bool -> i32"
    define_alu("v_add_co_u32", _VOP2, two, ops.IADD, carry=_carry)
    define_alu("v_sub_co_u32", _VOP2, two, ops.ISUB, carry=_borrow)
    define_alu("v_addc_co_u32", _VOP2, chained, lambda a, b, c: a + b + c, carry=_carry, swapped="v_addc_co_u32")
    define_alu("v_subb_co_u32", _VOP2, chained, lambda a, b, c: a - b - c, carry=_borrow)
    define_salu("s_add_u32", two, ops.IADD, carry=_carry)
    define_salu("s_sub_u32", two, ops.ISUB, carry=_borrow)
    define_salu("s_addc_u32", chained, lambda a, b, c: a + b + c, carry=_carry, reads=SCC)
    define_salu("s_subb_u32", chained, lambda a, b, c: a - b - c, carry=_borrow, reads=SCC)


def _define_mask_operations(t: Type) -> None:
    """Defines the scalar opcodes that work on the lane masks of one wave size."""
    suffix, one, two = f"b{t.bits}", f"{t} -> {t}", f"{t} {t} -> {t}"
    define_salu(f"s_mov_{suffix}", one, ops.COPY, writes=())
    define_salu(f"s_cselect_{suffix}", f"{t} {t} bool -> {t}", _choose, reads=SCC, writes=())
    if t is I64:
        define_salu("s_not_b64", one, ops.NOT)
        for op in (ops.AND, ops.OR, ops.XOR):
            define_salu(f"s_{op}_b64", two, op)
    for name, function in (("nand", np.bitwise_and), ("nor", np.bitwise_or), ("xnor", np.bitwise_xor)):
        define_salu(f"s_{name}_{suffix}", two, _negated(function))
    define_salu(f"s_andn2_{suffix}", two, lambda a, b: a & ~b)
    define_salu(f"s_orn2_{suffix}", two, lambda a, b: a | ~b)
    first_of_quads = (2**t.bits - 1) // 15
    define_salu(f"s_wqm_{suffix}", one, lambda x: ((x | x >> 1 | x >> 2 | x >> 3) & first_of_quads) * 15)
    for name in ("and", "andn1", "or"):
        since = GfxLevel.GFX9 if t is I64 else GfxLevel.GFX10_3
        define(f"s_{name}_saveexec_{suffix}", Format.SALU, writes=SCC, is_barrier=True, since=since)


for _type in (F16, F32, F64):
    _define_floats(_type)
    _define_comparisons(_type, _type.name, ops.FLT, ops.FGE)
_define_integers()

_THREE_FLOATS = "f32 f32 f32 -> f32"
_multiply_add = _chained(ops.FADD, ops.FMUL, F32)  # not fused: the product is rounded
V_MAD = define_alu("v_mad_f32", _VOP3, _THREE_FLOATS, _multiply_add, swapped="v_mad_f32", until=GfxLevel.GFX9)
V_FMA = ISA["v_fma_f32"]
V_FMAC, V_FMAMK, V_FMAAK = (
    define_alu(f"v_fma{form}_f32", _VOP2, _THREE_FLOATS, like(ops.FFMA, F32), since=GfxLevel.GFX10_3)
    for form in ("c", "mk", "ak")
)
V_MAC, V_MADMK, V_MADAK = (
    define_alu(f"v_ma{form}_f32", _VOP2, _THREE_FLOATS, _multiply_add, until=GfxLevel.GFX9)
    for form in ("c", "dmk", "dak")
)


class ShortForms(NamedTuple):
    """The opcodes in the short encoding that can stand for a multiply-add."""

    accumulate: Opcode
    """Adds to its destination."""
    literal_factor: Opcode
    literal_addend: Opcode


SHORT_FORMS = {V_MAD: ShortForms(V_MAC, V_MADMK, V_MADAK), V_FMA: ShortForms(V_FMAC, V_FMAMK, V_FMAAK)}
ACCUMULATORS = (V_MAC, V_FMAC)

define_alu("v_min3_f32", _VOP3, _THREE_FLOATS, _chained(ops.FMIN, ops.FMIN, F32))
define_alu("v_max3_f32", _VOP3, _THREE_FLOATS, _chained(ops.FMAX, ops.FMAX, F32))
define_alu("v_med3_f32", _VOP3, _THREE_FLOATS, _median(ops.FMIN, ops.FMAX, F32))
for _name, _op in CUBES.items():
    define_alu(_name, _VOP3, _THREE_FLOATS, _op)

V_MOV = define_alu("v_mov_b32", _VOP1, "i32 -> i32", ops.COPY)
V_CNDMASK = define_alu("v_cndmask_b32", _VOP2, "f32 f32 bool -> f32", lambda no, yes, mask: _choose(yes, no, mask))
V_SWAP = define("v_swap_b32", _VOP1)
V_READFIRSTLANE = define("v_readfirstlane_b32", _VOP1)
V_READLANE = define("v_readlane_b32", _VOP3)
V_WRITELANE = define("v_writelane_b32", _VOP3)
V_PERMLANEX16 = define("v_permlanex16_b32", _VOP3, since=GfxLevel.GFX10_3)
V_MBCNT_LO = define("v_mbcnt_lo_u32_b32", _VOP3)
V_MBCNT_HI = define("v_mbcnt_hi_u32_b32", _VOP3)
V_INTERP_P1 = define("v_interp_p1_f32", Format.VINTRP)
V_INTERP_P2 = define("v_interp_p2_f32", Format.VINTRP)
V_INTERP_MOV = define("v_interp_mov_f32", Format.VINTRP)

# Masks and control flow.

_define_mask_operations(I32)
_define_mask_operations(I64)
S_MOV, S_MOV_B64, S_CSELECT = ISA["s_mov_b32"], ISA["s_mov_b64"], ISA["s_cselect_b32"]
S_SETREG = define_salu("s_setreg_b32", "i32 -> i32", ops.COPY, writes=())
S_GETPC = define("s_getpc_b64", Format.SALU)

S_BRANCH, S_CBRANCH_EXECZ, S_CBRANCH_EXECNZ, S_CBRANCH_VCCZ, S_CBRANCH_VCCNZ = (
    define(name, Format.BRANCH, is_barrier=True)
    for name in ("s_branch", "s_cbranch_execz", "s_cbranch_execnz", "s_cbranch_vccz", "s_cbranch_vccnz")
)
S_CBRANCH_SCC0, S_CBRANCH_SCC1 = (
    define(f"s_cbranch_scc{bit}", Format.BRANCH, reads=SCC, is_barrier=True) for bit in (0, 1)
)
S_ENDPGM, S_BARRIER, S_SETPRIO, S_SENDMSG, S_WAITCNT, S_NOP = (
    define(name, Format.CONTROL, is_barrier=True)
    for name in ("s_endpgm", "s_barrier", "s_setprio", "s_sendmsg", "s_waitcnt", "s_nop")
)
S_WAITCNT_VSCNT, S_CLAUSE = (
    define(name, Format.CONTROL, is_barrier=True, since=GfxLevel.GFX10_3) for name in ("s_waitcnt_vscnt", "s_clause")
)
EXP = define("exp", Format.EXP, writes=_EXPORTS, has_effect=True)
DS_BPERMUTE = define("ds_bpermute_b32", Format.DS)
DS_SWAP_ROWS = define("ds_swizzle_b32", Format.DS)

# These are gone from the final code.

COPY = Opcode("p_copy", is_copy=True, length=0)
SCALAR_SHUFFLE = replace(COPY, writes=SCC)  # it may have to swap SGPRs, which takes three exclusive ors
START = Opcode("p_start", is_barrier=True, length=0)
FENCE = Opcode("p_fence", is_barrier=True, length=0)
INTERPOLATE = Opcode("p_interpolate", early_clobber=True, length=2)
ADDRESS = Opcode("p_address", writes=SCC, length=3)
REDUCE = Opcode("p_reduce", writes=SCC, early_clobber=True, length=20)
SHUFFLE = Opcode("p_shuffle", writes=SCC, early_clobber=True, length=12)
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
    """Returns the opcode of a memory access, whose name is built from parts. An invariant load may pass stores."""
    format, state = _FAMILIES[name.partition("_")[0]]
    has_effect = access != "load" or is_volatile
    reads, writes = () if is_invariant else state, state if has_effect else ()
    return Opcode(name, reads, writes, has_effect, format=format, cls=format.cls, access=access)
