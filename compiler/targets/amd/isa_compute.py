"""Defines the opcodes for 24-bit multiplies, for bytes and halves, and for packed 16-bit arithmetic."""

import numpy as np

from ...ir import Type, ops
from ...ir.arithmetic import LaneFunction, Lanes, count_bits, raw_bits
from ...ir.types import F16, F32, I16
from .opcode import Format, Opcode, define_alu, define_salu, ir_opcode, like

MAX_24_BITS = 2**24 - 1
_TWO, _THREE = "i32 i32 -> i32", "i32 i32 i32 -> i32"


def _multiply_24(a: Lanes, b: Lanes) -> Lanes:
    return np.asarray((a & MAX_24_BITS) * (b & MAX_24_BITS))


def _join_halves(low: Lanes, high: Lanes) -> Lanes:
    return np.asarray(raw_bits(low).astype(np.uint32) & 0xFFFF | raw_bits(high).astype(np.uint32) << 16)


V_MUL_U24 = define_alu("v_mul_u32_u24", Format.VOP2, _TWO, _multiply_24, swapped="v_mul_u32_u24")
V_MAD_U24 = define_alu("v_mad_u32_u24", Format.VOP3, _THREE, lambda a, b, c: _multiply_24(a, b) + c)
V_PACK = define_alu("v_pack_b32_f16", Format.VOP3, "f16 f16 -> i32", _join_halves)
UBYTE_TO_FLOAT = ir_opcode("ubyte_to_float", "i8 -> f32", like(ops.U2F, F32))
V_CVT_UBYTE = define_alu("v_cvt_f32_ubyte0", Format.VOP1, "i8 -> f32", UBYTE_TO_FLOAT)
S_PACK = define_salu("s_pack_ll_b32_b16", _TWO, _join_halves, writes=())
S_BCNT_B64 = define_salu("s_bcnt1_i32_b64", "i64 -> i32", count_bits)
define_salu("s_ff1_i32_b64", "i64 -> i32", ops.FIND_LSB, writes=())

S_LSHL_ADD = {
    count: define_salu(
        f"s_lshl{count}_add_u32",
        _TWO,
        lambda a, b, count=count: (a << count) + b,
        carry=lambda a, b, count=count: (a.astype(np.uint64) << count) + b >= 2**32,
    )
    for count in (1, 2, 3, 4)
}
"""By the count of the shift."""

PACKED_OPS: dict[tuple[ops.Op, Type], ops.Op] = {}
"""For an opcode and a type, the IR opcode that does two at once. It takes the low and the high half of each source."""
PACKED_OPCODES: dict[ops.Op, Opcode] = {}
"""Their `function` computes one half."""


def _on_both_halves(function: LaneFunction) -> LaneFunction:
    return lambda *halves: _join_halves(function(*halves[::2]), function(*halves[1::2]))


def _define_packed(name: str, op: ops.Op, type: Type) -> None:
    sources = [type.name] * len(op.signature.args)
    packed = ir_opcode(f"packed_{op}", f"{' '.join(sources * 2)} -> i32", _on_both_halves(like(op, type)))
    opcode = define_alu(name, Format.VOP3, f"{' '.join(sources)} -> {type}", op, swapped=None)
    PACKED_OPS[op, type], PACKED_OPCODES[packed] = packed, opcode


for _name, _op in (("add", ops.FADD), ("mul", ops.FMUL), ("fma", ops.FFMA), ("min", ops.FMIN), ("max", ops.FMAX)):
    _define_packed(f"v_pk_{_name}_f16", _op, F16)
for _name, _op in (
    *(("add_u16", ops.IADD), ("sub_u16", ops.ISUB), ("mul_lo_u16", ops.IMUL)),
    *(("min_i16", ops.SMIN), ("max_i16", ops.SMAX), ("min_u16", ops.UMIN), ("max_u16", ops.UMAX)),
):
    _define_packed(f"v_pk_{_name}", _op, I16)
