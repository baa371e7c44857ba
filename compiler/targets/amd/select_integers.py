"""Selects integer arithmetic. What all lanes share goes to the scalar unit, unless it is in VGPRs already."""

from collections.abc import Callable

from ...ir import Const, Instr, Value, ops
from ...ir.types import BOOL, I64
from ..machine import Constant, Operand, Reg
from . import isa
from .emitter import Emitter
from .isa_compute import MAX_24_BITS, S_LSHL_ADD, S_PACK, UBYTE_TO_FLOAT, V_CVT_UBYTE, V_MAD_U24, V_MUL_U24, V_PACK
from .opcode import ISA, GfxLevel, Opcode
from .operands import VCC, ZERO, inline_name, is_vector, word
from .select_masks import combine_masks

# The scalar opcode, and the vector one.
_FORMS = {
    ops.IADD: ("s_add_u32", "v_add_u32"),
    ops.ISUB: ("s_sub_u32", "v_sub_u32"),
    ops.IMUL: ("s_mul_i32", "v_mul_lo_u32"),
    ops.SMUL_HIGH: ("s_mul_hi_i32", "v_mul_hi_i32"),
    ops.UMUL_HIGH: ("s_mul_hi_u32", "v_mul_hi_u32"),
    ops.SMIN: ("s_min_i32", "v_min_i32"),
    ops.SMAX: ("s_max_i32", "v_max_i32"),
    ops.UMIN: ("s_min_u32", "v_min_u32"),
    ops.UMAX: ("s_max_u32", "v_max_u32"),
    ops.NOT: ("s_not_b32", "v_not_b32"),
    ops.AND: ("s_and_b32", "v_and_b32"),
    ops.OR: ("s_or_b32", "v_or_b32"),
    ops.XOR: ("s_xor_b32", "v_xor_b32"),
    ops.SHL: ("s_lshl_b32", "v_lshlrev_b32"),
    ops.LSHR: ("s_lshr_b32", "v_lshrrev_b32"),
    ops.ASHR: ("s_ashr_i32", "v_ashrrev_i32"),
    ops.BIT_REVERSE: ("s_brev_b32", "v_bfrev_b32"),
    ops.FIND_LSB: ("s_ff1_i32_b32", "v_ffbl_b32"),
    isa.LEADING_ZEROS: ("s_flbit_i32_b32", "v_ffbh_u32"),
}
_SHIFTS = (ops.SHL, ops.LSHR, ops.ASHR)

# For an outer and an inner opcode, the one instruction that does both.
_FUSED = {
    (ops.IADD, ops.IADD): "v_add3_u32",
    (ops.IADD, ops.SHL): "v_lshl_add_u32",
    (ops.SHL, ops.IADD): "v_add_lshl_u32",
    (ops.OR, ops.SHL): "v_lshl_or_b32",
    (ops.OR, ops.AND): "v_and_or_b32",
    (ops.OR, ops.OR): "v_or3_b32",
    (ops.SMIN, ops.SMIN): "v_min3_i32",
    (ops.SMAX, ops.SMAX): "v_max3_i32",
    (ops.UMIN, ops.UMIN): "v_min3_u32",
    (ops.UMAX, ops.UMAX): "v_max3_u32",
}
_CLAMPS = {(ops.SMIN, ops.SMAX): "v_med3_i32", (ops.UMIN, ops.UMAX): "v_med3_u32"}


def compute(e: Emitter, op: ops.Op, *args: Operand) -> Reg:
    """Emits one of the IR's integer opcodes, in whichever unit its arguments are."""
    scalar, vector = _FORMS[op]
    if args[0].size == 2:
        scalar, vector = scalar.replace("32", "64"), vector.replace("32", "64")
    if not any(map(is_vector, args)):
        return e.salu(ISA[scalar], *args)
    return e.valu(ISA[vector], *(args[::-1] if op in _SHIFTS else args))


def vector_opcode(op: ops.Op) -> Opcode:
    return ISA[_FORMS[op][1]]


def add(e: Emitter, value: Operand | None, amount: int) -> Operand:
    if value is None or isinstance(value, Constant):
        return word(amount + (value.bits if value else 0))
    return e.remember((value, amount), lambda: compute(e, ops.IADD, value, word(amount))) if amount else value


def add_wide(e: Emitter, a: Operand, b: Operand, name: str = "add") -> Reg:
    """Adds or subtracts 64-bit values."""
    (a_low, a_high), (b_low, b_high) = e.words(a), e.words(b)
    with_carry = {"add": "addc", "sub": "subb"}[name]
    if not is_vector(a) and not is_vector(b):
        low = e.salu(ISA[f"s_{name}_u32"], a_low, b_low)
        return e.pair(low, e.salu(ISA[f"s_{with_carry}_u32"], a_high, b_high))
    carry, unused = Reg(e.lm.cls), Reg(e.lm.cls)
    carry.hint = unused.hint = VCC
    low = e.valu(ISA[f"v_{name}_co_u32"], a_low, b_low, carry=carry)
    return e.pair(low, e.valu(ISA[f"v_{with_carry}_co_u32"], a_high, b_high, carry, carry=unused))


def _plain(e: Emitter, instr: Instr) -> Operand:
    if instr.result.type is BOOL:
        return combine_masks(e, instr)
    args = [e.operand(arg) for arg in instr.args]
    if instr.result.type is not I64:
        return _joined_halves(e, instr) or _fused(e, instr) or compute(e, instr.op, *args)
    if instr.op in _SHIFTS:
        return compute(e, instr.op, *args)
    return add_wide(e, args[0], args[1], "add" if instr.op is ops.IADD else "sub")


def _fused(e: Emitter, instr: Instr) -> Reg | None:
    """Returns the result of one instruction that also does the one which made an argument, if there is one."""
    if len(instr.args) < 2:
        return None
    for nested, other in (instr.args, instr.args[::-1])[: 1 + instr.op.commutative]:
        inner = nested.instr
        if inner is None or len(nested.uses) > 1 or inner.op not in _FORMS or nested.type is not instr.result.type:
            continue
        args = [e.operand(value) for value in (*inner.args, other)]
        if not is_vector(e.operand(nested)) and not is_vector(args[-1]):
            if (instr.op, inner.op) == (ops.IADD, ops.SHL) and (op := S_LSHL_ADD.get(getattr(args[1], "bits", 0))):
                return e.salu(op, args[0], args[2])
            continue
        name = _FUSED.get((instr.op, inner.op))
        if (instr.op, inner.op) in _CLAMPS and isinstance(low := inner.args[1], Const) and isinstance(other, Const):
            is_ordered = low.number <= other.number if instr.op is ops.SMIN else low.bits <= other.bits
            name = _CLAMPS[instr.op, inner.op] if is_ordered else None
        elif (instr.op, inner.op) == (ops.IADD, ops.IMUL) and is_vector(e.operand(nested)) and _has_24_bits(e, inner):
            name = V_MAD_U24.name
        if name and e.fits_vop3(args, nested.type):  # or else it would take a second instruction
            return e.valu(ISA[name], *args)
    return None


def _has_24_bits(e: Emitter, product: Instr) -> bool:
    return all(e.upper_bound(arg) <= MAX_24_BITS for arg in product.args)


def _multiply(e: Emitter, instr: Instr) -> Operand:
    """Avoids the full vector multiply, which runs at a quarter of the rate, where ACO does."""
    a, b = sorted(map(e.operand, instr.args), key=is_vector, reverse=True)
    if is_vector(a) and _has_24_bits(e, instr):
        return e.valu(V_MUL_U24, a, b)
    if is_vector(a) and isinstance(b, Constant) and b.bits:
        shifts = [bit for bit in range(32) if b.bits >> bit & 1]
        cost = 4 + (inline_name(b) is None) if e.chip.level is GfxLevel.GFX9 else 1
        if cost > 2 and len(shifts) > 2 and (b.bits + 1).bit_count() == 1 and len(shifts) < 32:
            return compute(e, ops.ISUB, compute(e, ops.SHL, a, Constant(len(shifts))), a)
        if len(shifts) < cost or (len(shifts) == 2 and shifts[0] == 0):
            total = compute(e, ops.SHL, a, Constant(shifts[0])) if shifts[0] else a
            for shift in shifts[1:]:
                total = e.valu(ISA["v_lshl_add_u32"], a, Constant(shift), total)
            return total
    return compute(e, ops.IMUL, *map(e.operand, instr.args))


def join_halves(e: Emitter, low: Operand, high: Operand) -> Operand:
    """Returns a word of the low halves of two others."""
    if isinstance(low, Constant) and isinstance(high, Constant):
        return word(low.bits & 0xFFFF | high.bits << 16)
    return e.valu(V_PACK, low, high) if is_vector(low) or is_vector(high) else e.salu(S_PACK, low, high)


def _joined_halves(e: Emitter, instr: Instr) -> Operand | None:
    """Returns the result of `or (zext a), (shl (zext b), 16)` on halves, in one instruction or in none."""
    for low, shifted in (instr.args, instr.args[::-1]) if instr.op is ops.OR else ():
        shift = shifted.defined_by(ops.SHL)
        if shift is None or e.operand(shift.args[1]) != Constant(16):
            continue
        extensions = [value.defined_by(ops.ZEXT) for value in (low, shift.args[0])]
        halves = [each.args[0] for each in extensions if each and each.args[0].type.bits == 16]
        if len(halves) == 2:
            (first, first_offset), (second, second_offset) = map(_field_of, halves)
            if first is second and (first_offset, second_offset) == (0, 16):
                return e.operand(first)
            return join_halves(e, *map(e.operand, halves))
    return None


def _negate(e: Emitter, instr: Instr) -> Operand:
    return compute(e, ops.ISUB, ZERO, e.operand(instr.args[0]))


def _absolute(e: Emitter, instr: Instr) -> Operand:
    x = e.operand(instr.args[0])
    return compute(e, ops.SMAX, x, _negate(e, instr)) if is_vector(x) else e.salu(ISA["s_abs_i32"], x)


def _count_bits(e: Emitter, instr: Instr) -> Operand:
    x = e.operand(instr.args[0])
    return e.valu(ISA["v_bcnt_u32_b32"], x, ZERO) if is_vector(x) else e.salu(ISA["s_bcnt1_i32_b32"], x)


def _highest_bit(e: Emitter, instr: Instr) -> Operand:
    """Counts from the leading zeros. Zero has -1 leading zeros, which the exclusive or leaves negative."""
    zeros = compute(e, isa.LEADING_ZEROS, e.operand(instr.args[0]))
    return compute(e, ops.SMAX, compute(e, ops.XOR, zeros, Constant(31)), word(-1))


def extract(e: Emitter, is_signed: bool, x: Operand, offset: Operand, count: Operand) -> Operand:
    """Emits the extraction of a bit field."""
    suffix = "i32" if is_signed else "u32"
    if any(map(is_vector, (x, offset, count))):
        return e.valu(ISA[f"v_bfe_{suffix}"], x, offset, count)
    # The scalar instruction takes both in one word, and reads more than five bits of the count.
    count = Constant(count.bits & 31) if isinstance(count, Constant) else compute(e, ops.AND, count, Constant(31))
    return e.salu(ISA[f"s_bfe_{suffix}"], x, join_halves(e, offset, count))


def _bit_field(e: Emitter, instr: Instr) -> Operand:
    return extract(e, instr.op is ops.SBFE, *map(e.operand, instr.args))


def _field_of(small: Value) -> tuple[Value, int]:
    """Returns the value that a byte or a half was cut from, and the bit at which it starts there."""
    whole = small
    while (cut := whole.instr) is not None and cut.op in (ops.BITCAST, ops.TRUNC) and cut.args[0].type.bits <= 32:
        whole = cut.args[0]
    if cut is None or cut.op not in (ops.LSHR, ops.UBFE) or not isinstance(offset := cut.args[1], Const):
        return whole, 0
    count = cut.args[2] if cut.op is ops.UBFE else None
    is_covered = count is None or (isinstance(count, Const) and small.type.bits <= count.bits < 32)
    return (cut.args[0], offset.bits) if is_covered and offset.bits + small.type.bits <= 32 else (whole, 0)


def _extend(e: Emitter, instr: Instr) -> Operand:
    """Extends a small value, which has anything in its upper bits unless a load has just cleared them."""
    small = instr.args[0]
    whole, offset = _field_of(small)
    if instr.op is ops.ZEXT and whole.defined_by(ops.LOAD) and whole.type.bits == small.type.bits:
        return e.operand(whole)
    return extract(e, instr.op is ops.SEXT, e.operand(whole), Constant(offset), Constant(small.type.bits))


def _offset_pointer(e: Emitter, instr: Instr) -> Operand:
    return compute(e, ops.IADD, *map(e.operand, instr.args))


VALUES: dict[ops.Op, Callable[[Emitter, Instr], Operand]] = {
    **dict.fromkeys(_FORMS, _plain),
    ops.IMUL: _multiply,
    UBYTE_TO_FLOAT: lambda e, instr: e.valu(V_CVT_UBYTE, e.operand(instr.args[0])),
    ops.INEG: _negate,
    ops.IABS: _absolute,
    ops.BIT_COUNT: _count_bits,
    ops.FIND_MSB: _highest_bit,
    ops.UBFE: _bit_field,
    ops.SBFE: _bit_field,
    ops.ZEXT: _extend,
    ops.SEXT: _extend,
    ops.PTRADD: _offset_pointer,
    ops.BITCAST: lambda e, instr: e.operand(instr.args[0]),
    ops.TRUNC: lambda e, instr: e.operand(instr.args[0]),
    ops.PACK: lambda e, instr: e.pair(*map(e.operand, instr.args)),
    ops.LOW: lambda e, instr: e.words(e.operand(instr.args[0]))[0],
    ops.HIGH: lambda e, instr: e.words(e.operand(instr.args[0]))[1],
}
