"""Selects packed 16-bit arithmetic. Each half reads any half of a source register, and may negate it."""

from collections.abc import Callable

from ...ir import Const, Instr, Value, ops
from ..machine import Constant, Operand
from .emitter import Emitter
from .isa_compute import PACKED_OPCODES
from .lower_packed import HALF_BITS, without_negation
from .operands import inline_name
from .select_integers import join_halves
from .subdword import Half, Packed


def _place_of(value: Value) -> tuple[Value, Half]:
    """Returns the value in whose register a half lies, and how to read it from there."""
    value, is_negated = without_negation(value)
    while (
        value.instr is not None and value.instr.op in (ops.BITCAST, ops.TRUNC) and value.instr.args[0].type.bits <= 32
    ):
        value = value.instr.args[0]
    shift = value.defined_by(ops.LSHR)
    if shift and isinstance(count := shift.args[1], Const) and count.bits == HALF_BITS:
        return shift.args[0], Half(True, is_negated)
    return value, Half(False, is_negated)


def _source(e: Emitter, low: Value, high: Value) -> tuple[Operand, Half, Half]:
    (low_word, low_half), (high_word, high_half) = _place_of(low), _place_of(high)
    operand = e.operand(low_word)
    # A constant that is not inline is read as a whole word, from an SGPR or a literal.
    if low_word is high_word:
        is_inline = isinstance(operand, Constant) and inline_name(operand, low.type)
        return e.scalar(operand) if isinstance(operand, Constant) and not is_inline else operand, low_half, high_half
    (low, low_sign), (high, high_sign) = without_negation(low), without_negation(high)
    joined = e.remember(("halves", low, high), lambda: join_halves(e, e.operand(low), e.operand(high)))
    return e.scalar(joined) if isinstance(joined, Constant) else joined, Half(False, low_sign), Half(True, high_sign)


def _select(e: Emitter, instr: Instr) -> Operand:
    sources = [_source(e, *pair) for pair in zip(instr.args[::2], instr.args[1::2], strict=True)]
    operands, low, high = zip(*sources, strict=True)
    return e.valu(PACKED_OPCODES[instr.op], *operands, packed=Packed(low, high))


VALUES: dict[ops.Op, Callable[[Emitter, Instr], Operand]] = dict.fromkeys(PACKED_OPCODES, _select)
