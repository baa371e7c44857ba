"""Computes with 8- and 16-bit integers in 32 bits, and keeps a bool in memory as a byte.

    %r: i8 = udiv %a, %b      ->      %r: i8 = trunc (udiv (zext %a), (zext %b))

Afterwards a small type appears only where a value enters or leaves the program, and in conversions to and from 32 bits.
"""

from ...ir import Instr, Phi, Type, Value, ops, undef
from ...ir.types import BOOL, F16, I8, I16, I32, I64, int_type
from ...ir.values import Undef
from ...runner import Context, module_pass
from .code import Code, expand

SMALL = frozenset((I8, I16, F16))
MOVES = (ops.COPY, ops.SELECT, ops.READ_FIRST, ops.READ_LANE)
"""These pass a value on, whatever its type."""

_ON_VALUES = {*MOVES, *(op for op in ops.OPS.values() if op.function is not None and op is not ops.BITCAST)}
# The low bits of these results depend only on the low bits of the arguments.
_IGNORE_HIGH_BITS = (ops.IADD, ops.ISUB, ops.IMUL, ops.INEG, ops.NOT, ops.AND, ops.OR, ops.XOR, ops.SHL)
_SIGNED = (ops.IABS, ops.SDIV, ops.SREM, ops.SMIN, ops.SMAX, ops.ASHR, ops.SLT, ops.SGE, ops.S2F, ops.SMUL_HIGH)


@module_pass(required=True)
def widen_small_values(context: Context) -> None:
    """Compute with 8- and 16-bit integers in 32 bits."""
    function = context.module.entry
    for instr in function.body.instrs():
        if isinstance(instr, Phi) and instr.result.type in SMALL:
            widen_phi(instr)
            context.fired()
        elif instr.op in (ops.LOAD, ops.STORE) and any(value.type is BOOL for value in (*instr.args, *instr.results)):
            _access_bytes(instr)
            context.fired()
    context.fired(expand(function, _ON_VALUES, _widened))


def _access_bytes(access: Instr) -> None:
    code = Code.at(access)
    args = [code(ops.SELECT, arg, 1, 0, type=I8) if arg.type is BOOL else arg for arg in access.args]
    types = [I8 if result.type is BOOL else result.type for result in access.results]
    loaded = zip(code.add(access.op, args, types, **access.attrs).results, access.results, strict=True)
    access.replace_with(*[code(ops.INE, new, 0) if old.type is BOOL else new for new, old in loaded])


def _in_word(code: Code, value: Value) -> Value:
    """Returns a word whose low bits are the value's."""
    if value.type not in SMALL:
        return value
    if isinstance(value, Undef):
        return undef(I32)
    value = code.cast(value, int_type(value.type.bits))
    source = value.defined_by(ops.TRUNC)
    return source.args[0] if source and source.args[0].type is I32 else code(ops.ZEXT, value, type=I32)


def _from_word(code: Code, word: Value, type: Type) -> Value:
    return code.cast(code(ops.TRUNC, word, type=int_type(type.bits)), type) if type in SMALL else word


def widen_phi(phi: Phi) -> None:
    wide = phi.block.add_phi(Phi(I32))
    for source, value in phi.inputs():
        wide.add_input(source, _in_word(Code(source), value))
    phi.replace_with(_from_word(Code.at(phi), wide.result, phi.result.type))


def _widened(instr: Instr) -> Value | None:
    op, source, type = instr.op, instr.args[0].type, instr.results[0].type
    if source not in SMALL and type not in SMALL:
        return None
    code = Code.at(instr)
    if op in MOVES:
        return _from_word(code, code.repeat(instr, [_in_word(code, arg) for arg in instr.args], I32), type)
    if op in (ops.ZEXT, ops.SEXT, ops.TRUNC):
        if I32 in (source, type):
            return None
        first = ops.TRUNC if source is I64 else ops.SEXT if op is ops.SEXT else ops.ZEXT
        return code(op if type is I64 else ops.TRUNC, code(first, instr.args[0], type=I32), type=type)
    if op in (ops.F2S, ops.F2U) and type in SMALL:
        return _from_word(code, _saturating(code, op, instr.args[0], type.bits), type)
    return _arithmetic(code, instr) if source in (I8, I16) else None


def _saturating(code: Code, op: ops.Op, x: Value, bits: int) -> Value:
    word = code(op, x, type=I32)
    if op is ops.F2U:
        return code(ops.UMIN, word, (1 << bits) - 1)
    return code(ops.SMIN, code(ops.SMAX, word, -(1 << (bits - 1))), (1 << (bits - 1)) - 1)


def _arithmetic(code: Code, instr: Instr) -> Value:
    op, bits, type = instr.op, instr.args[0].type.bits, instr.result.type
    if op in _IGNORE_HIGH_BITS:
        args = [_in_word(code, arg) for arg in instr.args]
    else:
        args = [code.resize(arg, I32, ops.SEXT if op in _SIGNED else ops.ZEXT) for arg in instr.args]
    if op in (ops.SHL, ops.LSHR, ops.ASHR):
        args[1] = code(ops.AND, args[1], bits - 1)
    if op in (ops.SMUL_HIGH, ops.UMUL_HIGH):
        word = code(ops.LSHR, code(ops.IMUL, *args), bits)
    elif op is ops.BIT_REVERSE:
        word = code(ops.LSHR, code(op, *args), 32 - bits)
    elif type.kind == "int":
        word = code(op, *args)
    else:
        return code(op, *args, type=type)
    return _from_word(code, word, type)
