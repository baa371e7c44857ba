"""Integer division without a divider.

A constant divisor becomes a multiplication by its scaled reciprocal (Granlund and Montgomery, 1994). Otherwise 32 bits
start from the float reciprocal, and 64 bits take the steps of long division, written out as in Mesa.
"""

from ... import limits
from ...ir import Const, Instr, Value, const, const_bits, ops
from ...ir.types import F32, I32, I64
from ...runner import Context, Pass, module_pass
from .code import Code
from .features import Features

_JUST_UNDER_2_TO_32 = const_bits(F32, 0x4F7FFFFE)
_LONG_DIVISION_SIZE = 600
"""In instructions."""


def expand_division(features: Features) -> Pass:
    @module_pass(required=True)
    def expand_division(context: Context) -> None:
        """Build integer division from multiplications."""
        divisions = [instr for instr in context.module.entry.body.instrs() if instr.op in ops.DIVISIONS]
        size = _LONG_DIVISION_SIZE * sum(each.result.type is I64 and not each.args[1].is_literal for each in divisions)
        limits.enforce(size, limits.MAX_INSTRUCTIONS, "instructions for 64-bit divisions")
        # Backwards, so that splitting a block never moves the code after the next division.
        for instr in reversed(divisions):
            type = instr.result.type
            is_native = instr.op in features.int64 if type is I64 else features.has(instr.op, type)
            if isinstance(instr.args[1], Const) or not is_native:
                instr.replace_with(_expand(instr))
                context.fired()

    return expand_division


def _expand(instr: Instr) -> Value:
    code = Code.at(instr)
    a, b = instr.args
    is_signed, wants_quotient = instr.op in (ops.SDIV, ops.SREM), instr.op in (ops.SDIV, ops.UDIV)
    if isinstance(b, Const):
        if b.bits == 0:
            return b
        quotient = _signed_by_constant(code, a, b.number) if is_signed else _unsigned_by_constant(code, a, b.bits)
        return quotient if wants_quotient else code(ops.ISUB, a, code(ops.IMUL, quotient, b))
    divide = _long_division if a.type is I64 else _by_reciprocal
    if not is_signed:
        quotient, remainder = divide(code, a, b)
        return quotient if wants_quotient else remainder
    quotient, remainder = divide(code, code(ops.IABS, a), code(ops.IABS, b))
    size, signed_like = (quotient, code(ops.XOR, a, b)) if wants_quotient else (remainder, a)
    return code(ops.SELECT, code(ops.SLT, signed_like, 0), code(ops.INEG, size), size)


def _unsigned_by_constant(code: Code, x: Value, divisor: int) -> Value:
    bits, width = x.type.bits, (divisor - 1).bit_length()
    if divisor.bit_count() == 1:
        return code(ops.LSHR, x, width)
    for shift in range(width):
        factor = (1 << (bits + shift)) // divisor + 1
        if factor * divisor - (1 << (bits + shift)) <= 1 << shift:
            return code(ops.LSHR, code(ops.UMUL_HIGH, x, factor), shift)
    # The factor needs one bit more than a register has. Add x for that bit, halving first so as not to overflow.
    high = code(ops.UMUL_HIGH, x, (1 << (bits + width)) // divisor + 1)
    return code(ops.LSHR, code(ops.IADD, code(ops.LSHR, code(ops.ISUB, x, high), 1), high), width - 1)


def _signed_by_constant(code: Code, x: Value, divisor: int) -> Value:
    bits, size = x.type.bits, abs(divisor)
    width = (size - 1).bit_length()
    sign = code(ops.ASHR, x, bits - 1)
    if size.bit_count() == 1:
        quotient = code(ops.ASHR, code(ops.IADD, x, code(ops.AND, sign, size - 1)), width)
    else:
        high = code(ops.IADD, code(ops.SMUL_HIGH, x, (1 << (bits + width - 1)) // size + 1), x)
        quotient = code(ops.ISUB, code(ops.ASHR, high, width - 1), sign)
    return code(ops.INEG, quotient) if divisor < 0 else quotient


def _by_reciprocal(code: Code, a: Value, b: Value) -> tuple[Value, Value]:
    """Divides by a reciprocal that errs low. One Newton step brings the quotient within 2 of the truth."""
    estimate = code(ops.FMUL, code(ops.FRCP, code(ops.U2F, b, type=F32)), _JUST_UNDER_2_TO_32)
    inverse = code(ops.F2U, estimate, type=I32)
    inverse = code(ops.IADD, inverse, code(ops.UMUL_HIGH, inverse, code(ops.IMUL, code(ops.INEG, b), inverse)))
    quotient = code(ops.UMUL_HIGH, a, inverse)
    remainder = code(ops.ISUB, a, code(ops.IMUL, quotient, b))
    for _ in range(2):
        fits = code(ops.UGE, remainder, b)
        quotient = code(ops.SELECT, fits, code(ops.IADD, quotient, 1), quotient)
        remainder = code(ops.SELECT, fits, code(ops.ISUB, remainder, b), remainder)
    return quotient, remainder


def _long_division(code: Code, a: Value, b: Value) -> tuple[Value, Value]:
    """Returns the quotient and the remainder. Only a divisor of 32 bits can give the quotient a high word."""
    a_high, b_low, b_high = code(ops.HIGH, a), code(ops.LOW, b), code(ops.HIGH, b)
    node = code.begin_if(code(ops.AND, code(ops.IEQ, b_high, 0), code(ops.UGE, a_high, b_low)))
    quotient, remainder = _one_word_of_quotient(code, a_high, b_low, b_low)
    code.end(node)
    high, a_high = code.join(node, quotient, const(I32, 0)), code.join(node, remainder, a_high)
    low, remainder = _one_word_of_quotient(code, code(ops.PACK, code(ops.LOW, a), a_high), b, b_high)
    return code(ops.PACK, low, high), remainder


def _one_word_of_quotient(code: Code, remainder: Value, divisor: Value, top_word: Value) -> tuple[Value, Value]:
    """Subtracts the divisor at each of 32 shifts where it fits, and has lost no bit of its top word."""
    highest_bit = code(ops.FIND_MSB, top_word)
    quotient: Value = const(I32, 0)
    for shift in reversed(range(32)):
        shifted = code(ops.SHL, divisor, shift) if shift else divisor
        fits = code(ops.UGE, remainder, shifted)
        if shift:
            fits = code(ops.AND, fits, code(ops.SGE, 31 - shift, highest_bit))
        remainder = code(ops.SELECT, fits, code(ops.ISUB, remainder, shifted), remainder)
        quotient = code(ops.SELECT, fits, code(ops.OR, quotient, 1 << shift), quotient)
    return quotient, remainder
