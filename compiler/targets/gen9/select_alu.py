"""Selects arithmetic, comparisons and the operations across lanes."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from ... import ir
from ...ir import ops
from ...ir.interface import REDUCTIONS
from ...ir.types import BOOL, F32
from ..machine import Constant, Operand, Reg, Undefined, without_nots
from . import isa
from .emitter import Condition, Emitter, Read, immediate, plain
from .isa import UD, D, F, Instruction, Kind, Pushed, Source, kind_of, lane_words


class _Direct(NamedTuple):
    op: isa.Opcode
    is_signed: bool = False
    """Integers that may be read either way are read as signed, which lets them take modifiers."""


_DIRECT = {
    **dict.fromkeys((ops.FADD, ops.FSUB, ops.IADD, ops.ISUB, ops.PTRADD), _Direct(isa.ADD, True)),
    **dict.fromkeys((ops.FMUL, ops.IMUL), _Direct(isa.MUL, True)),
    **dict.fromkeys((ops.FMIN, ops.SMIN), _Direct(isa.MIN, True)),
    **dict.fromkeys((ops.FMAX, ops.SMAX), _Direct(isa.MAX, True)),
    ops.UMIN: _Direct(isa.MIN),
    ops.UMAX: _Direct(isa.MAX),
    ops.SDIV: _Direct(isa.INTDIV, True),
    ops.UDIV: _Direct(isa.INTDIV),
    ops.SREM: _Direct(isa.INTMOD, True),
    ops.UREM: _Direct(isa.INTMOD),
    ops.ASHR: _Direct(isa.ASR, True),
    ops.SBFE: _Direct(isa.BFE, True),
    ops.UBFE: _Direct(isa.BFE),
    **{
        op.meanings[0]: _Direct(op)
        for op in (
            *(isa.MAD, isa.LRP, isa.FRC, isa.RNDD, isa.RNDZ, isa.RNDE),
            *(isa.INV, isa.SQRT, isa.RSQ, isa.EXP, isa.LOG, isa.SIN, isa.COS, isa.POW),
            *(isa.NOT, isa.AND, isa.OR, isa.XOR, isa.SHL, isa.SHR, isa.BFREV, isa.CBIT, isa.FBL),
        )
    },
}
_WITHOUT_MODIFIERS = (isa.BFE, isa.INTDIV, isa.INTMOD)

# For each comparison: its condition, and whether integers are signed.
_COMPARISONS = {
    **dict.fromkeys((ops.FEQ, ops.IEQ), ("z", True)),
    **dict.fromkeys((ops.FNE, ops.INE), ("nz", True)),
    **dict.fromkeys((ops.FLT, ops.SLT), ("l", True)),
    **dict.fromkeys((ops.FGE, ops.SGE), ("ge", True)),
    ops.ULT: ("l", False),
    ops.UGE: ("ge", False),
}
COMPARISONS = tuple(_COMPARISONS)
_SIGNED_CONVERSIONS = (ops.SEXT, ops.S2F, ops.F2S)
_TESTS = (ops.BRANCH, ops.DISCARD, ops.DEMOTE)

# The lanes of a quad that a derivative subtracts, by opcode and fineness.
_DERIVATIVES = {
    (ops.DDX, False): ((1, 1, 1, 1), (0, 0, 0, 0)),
    (ops.DDX, True): ((1, 1, 3, 3), (0, 0, 2, 2)),
    (ops.DDY, False): ((2, 2, 2, 2), (0, 0, 0, 0)),
    (ops.DDY, True): ((2, 3, 2, 3), (0, 1, 0, 1)),
}


def condition_of(e: Emitter, value: ir.Value) -> Condition:
    """Gets a bool into the flag register, with as few instructions as it can."""
    value, inverted = without_nots(value)
    if e.in_flag is not None and e.in_flag[0] is value:
        found = e.in_flag[1]
    elif value.instr is not None and value.instr.op in _COMPARISONS and value not in e.values:
        found = _compare(e, value.instr, to_null=True)
    else:
        instr = e.producer(value, for_flag=True) or e.alu(isa.MOV, D, [e.read(value, D)], to_null=True)
        found = e.set_flag(instr, "nz", value)
    return Condition(found.predicate.opposite, found.flag) if inverted else found


def _is_only_tested(value: ir.Value, through_not: bool = True) -> bool:
    """Returns whether a bool is needed in the flag register alone."""
    return all(
        user.op in _TESTS
        or (user.op is ops.SELECT and value not in user.args[1:] and not _is_masking(user))
        or (user.op is ops.NOT and through_not and _is_only_tested(user.result, through_not=False))
        for user in value.uses
    )


def _comparison(e: Emitter, instr: ir.Instr) -> None:
    """Selects a comparison. One that is only tested is made anew at each test, since the flag rarely survives."""
    if not _is_only_tested(instr.result):
        _compare(e, instr, to_null=False)


def _compare(e: Emitter, instr: ir.Instr, to_null: bool) -> Condition:
    condition, is_signed = _COMPARISONS[instr.op]
    a, b = instr.args
    if a.is_literal:
        a, b, condition = b, a, isa.SWAPPED[condition]
    kind = kind_of(a.type, is_signed)
    if to_null and isinstance(b, ir.Const) and b.number == 0:
        producer = e.producer(a, for_flag=True)
        if producer is not None and (producer.kind == kind or condition in ("z", "nz")):
            return e.set_flag(producer, condition, instr.result)
    cmp = e.alu(isa.CMP, D, [e.read_modified(a, kind), _narrowed(e.read_modified(b, kind))], to_null=to_null)
    if not to_null:
        e.values[instr.result] = cmp.defs[0]
    return e.set_flag(cmp, condition, instr.result)


def _narrowed(read: Read) -> Read:
    """Returns a small 64-bit integer as a word, which fits in the instruction."""
    operand, kind = read.operand, read.source.kind
    if isinstance(operand, Constant) and kind in (isa.Q, isa.UQ) and (operand.bits + 2**31) % 2**64 < 2**32:
        return immediate(operand.bits, D)
    return read


def _direct(e: Emitter, instr: ir.Instr) -> None:
    op, is_signed = _DIRECT[instr.op]
    if op is isa.NOT and instr.result.type is BOOL and _is_only_tested(instr.result, through_not=False):
        return
    reads = [_read_for(e, op, arg, kind_of(arg.type, is_signed)) for arg in instr.args]
    if instr.op is ops.FSUB or instr.op is ops.ISUB:
        reads[1] = reads[1].negated
    if len(reads) == 3:
        reads.reverse()
    elif len(reads) == 2:
        if reads[0].is_immediate and (instr.op.commutative or op is isa.ADD):
            reads.reverse()
        reads[1] = _narrowed(reads[1])
    e.produce(instr.result, e.alu(op, kind_of(instr.result.type, is_signed), reads))


def _read_for(e: Emitter, op: isa.Opcode, value: ir.Value, kind: Kind) -> Read:
    if op.is_logic and (inversion := value.defined_by(ops.NOT)):
        inner = e.read(inversion.args[0], kind)
        if not inner.is_immediate:
            return Read(inner.operand, Source(kind, negate=True))
    return e.read(value, kind) if op.is_logic or op in _WITHOUT_MODIFIERS else e.read_modified(value, kind)


def _modifier(e: Emitter, instr: ir.Instr) -> None:
    """Selects a modifier as a move. The move goes dead if every user takes the modifier."""
    kind = kind_of(instr.result.type, is_signed=True)
    read = e.read_modified(instr.args[0], kind)
    if instr.op in (ops.FNEG, ops.INEG):
        read = read.negated
    else:
        read = Read((e.in_register(read) if read.is_immediate else read).operand, Source(kind, absolute=True))
    e.values[instr.result] = e.compute(isa.MOV, kind, read).operand


def _saturate(e: Emitter, instr: ir.Instr) -> None:
    (value,) = instr.args
    target = e.producer(value)
    if target is None or not target.op.saturates or len(value.uses) > 1:
        kind = kind_of(value.type)
        target = e.alu(isa.MOV, kind, [e.read_modified(value, kind)])
    target.saturate = True
    e.produce(instr.result, target)


def _conversion(e: Emitter, instr: ir.Instr) -> None:
    is_signed = instr.op in _SIGNED_CONVERSIONS
    (value,) = instr.args
    read = e.read_modified(value, kind_of(value.type, is_signed))
    e.produce(instr.result, e.alu(isa.MOV, kind_of(instr.result.type, is_signed), [read]))


def _is_masking(select: ir.Instr) -> bool:
    """Returns whether it selects between a constant and zero, which takes one instruction where `sel` takes two."""
    _, chosen, otherwise = select.args
    return isinstance(chosen, ir.Const) and isinstance(otherwise, ir.Const) and 0 in (chosen.bits, otherwise.bits)


def _select(e: Emitter, instr: ir.Instr) -> None:
    choice, first, second = instr.args
    kind = kind_of(instr.result.type, is_signed=True)
    if _is_masking(instr):
        mask = e.in_register(e.read(choice, UD))
        if isinstance(first, ir.Const) and first.bits == 0:
            mask, first = mask.negated, second
        e.values[instr.result] = e.compute(isa.AND, UD, mask, e.read(first, UD)).operand
        return
    reads = [e.read_modified(first, kind), e.read_modified(second, kind)]
    predicate, flag = condition_of(e, choice)
    if reads[0].is_immediate:
        reads, predicate = reads[::-1], predicate.opposite
    e.produce(instr.result, e.predicate(e.alu(isa.SEL, kind, reads), Condition(predicate, flag)))


def _sign(e: Emitter, instr: ir.Instr) -> None:
    """Selects a sign. True is -1, so the sign is (x < 0) - (x > 0)."""
    assert instr.result.type is F32
    tests = []
    for condition in ("l", "g"):
        cmp = e.alu(isa.CMP, D, [e.read_modified(instr.args[0], F), immediate(0, F)])
        e.set_flag(cmp, condition)
        tests.append(plain(cmp.defs[0], D))
    e.values[instr.result] = e.compute(isa.ADD, F, tests[0], tests[1].negated).operand


def _multiply_high(e: Emitter, instr: ir.Instr) -> None:
    kind = D if instr.op is ops.SMUL_HIGH else UD
    reads = sorted((e.read(arg, kind) for arg in instr.args), key=lambda read: read.is_immediate)
    e.values[instr.result] = e.compute(isa.MACH, kind, *reads).operand


def _find_msb(e: Emitter, instr: ir.Instr) -> None:
    zeros = e.compute(isa.LZD, D, e.read(instr.args[0], UD))
    e.produce(instr.result, e.alu(isa.ADD, D, [zeros.negated, immediate(31, D)]))


def _same_bits(e: Emitter, instr: ir.Instr) -> None:
    e.values[instr.result] = e.operand(instr.args[0])


def joined(e: Emitter, low: Operand, high: Operand) -> Operand:
    if isinstance(low, Pushed) and high == replace(low, word=low.word + 1):
        return replace(low, size=2)
    return e.collect(lane_words(2), (low, high))


def _pack(e: Emitter, instr: ir.Instr) -> None:
    e.values[instr.result] = joined(e, *map(e.operand, instr.args))


def _half(e: Emitter, instr: ir.Instr) -> None:
    whole, index = e.operand(instr.args[0]), int(instr.op is ops.HIGH)
    if isinstance(whole, Reg):
        e.values[instr.result] = e.split(whole, [replace(whole.cls, size=1, align=1)] * 2)[index]
    elif isinstance(whole, Pushed):
        e.values[instr.result] = Pushed(whole.word + index)
    elif isinstance(whole, Constant):
        e.values[instr.result] = immediate(whole.bits >> 32 * index).operand
    else:
        e.values[instr.result] = Undefined()


def _derivative(e: Emitter, instr: ir.Instr) -> None:
    kind = kind_of(instr.result.type)
    operand = e.in_register(e.read(instr.args[0], kind)).operand
    far, near = _DERIVATIVES[instr.op, instr.attrs["fine"]]
    reads = [Read(operand, Source(kind, swizzle=far)), Read(operand, Source(kind, negate=True, swizzle=near))]
    e.produce(instr.result, e.alu(isa.ADD, kind, reads))


def _ballot(e: Emitter, instr: ir.Instr) -> None:
    """Selects a ballot. The flag keeps old bits for the inactive lanes, so those are masked off."""
    predicate, flag = condition_of(e, instr.args[0])
    bits = Reg(isa.scalar_words())
    sources = [Source(UD, negate=predicate.inverted), Source(UD)]
    e.append(Instruction(isa.AND, (bits,), (flag, isa.ExecutionMask()), UD, sources, lanes=1))
    e.note_flag_read()
    e.values[instr.result] = e.compute(isa.MOV, isa.UQ, plain(bits)).operand


def _read_lane(e: Emitter, instr: ir.Instr) -> None:
    value = e.in_register(e.read(instr.args[0], UD))
    if instr.op is ops.READ_FIRST:
        lane = plain(first := Reg(isa.scalar_words()))
        e.append(Instruction(isa.FBL, (first,), (isa.ExecutionMask(),), UD, [Source(UD)], lanes=1))
    else:
        lane = e.read(instr.args[1], UD)
    if isinstance(lane.operand, Constant):
        offset = immediate(lane.operand.bits * 4)
    else:
        offset = e.compute(isa.SHL, UD, lane, immediate(2))
    e.values[instr.result] = e.compute(isa.MOV_INDIRECT, UD, value, offset).operand


def _reduce(e: Emitter, instr: ir.Instr) -> None:
    kind = kind_of(instr.result.type, _DIRECT[REDUCTIONS[instr.attrs["combine"]].op].is_signed)
    operand, source = e.read(instr.args[0], kind)
    reduction = Instruction(isa.REDUCE, (e.define(instr.result), e.whole_thread), (operand,), kind, [source])
    e.append(reduction).origin = instr


SELECTORS: dict[ops.Op, Callable[[Emitter, ir.Instr], None]] = {
    **dict.fromkeys(_DIRECT, _direct),
    **dict.fromkeys(_COMPARISONS, _comparison),
    **dict.fromkeys((ops.FNEG, ops.FABS, ops.INEG, ops.IABS), _modifier),
    **dict.fromkeys((ops.ZEXT, ops.FCONVERT, ops.U2F, ops.F2U, *_SIGNED_CONVERSIONS), _conversion),
    **dict.fromkeys((ops.BITCAST, ops.TRUNC), _same_bits),
    **dict.fromkeys((ops.SMUL_HIGH, ops.UMUL_HIGH), _multiply_high),
    **dict.fromkeys((ops.LOW, ops.HIGH), _half),
    **dict.fromkeys((ops.DDX, ops.DDY), _derivative),
    **dict.fromkeys((ops.READ_FIRST, ops.READ_LANE), _read_lane),
    ops.FSAT: _saturate,
    ops.FSIGN: _sign,
    ops.SELECT: _select,
    ops.FIND_MSB: _find_msb,
    ops.PACK: _pack,
    ops.BALLOT: _ballot,
    ops.REDUCE: _reduce,
}
