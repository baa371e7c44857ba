"""Computes with 64-bit integers and pointers as pairs of words, and moves doubles as pairs too.

    %r: i64 = iadd %a, %b      ->      %l = iadd (low %a), (low %b)
                                       %h = iadd (iadd (high %a), (high %b)), (select (ult %l, (low %a)), 1, 0)
                                       %r = pack %l, %h

Where one such result feeds another, the `pack` goes dead.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from ...ir import Const, Instr, Phi, Type, Value, ops, undef
from ...ir.types import I32, I64
from ...ir.values import Undef
from ...runner import Context, Pass, module_pass
from .addresses import is_address_part
from .code import Code, expand
from .features import Features
from .small_values import MOVES


class Pair(NamedTuple):
    low: Value
    high: Value


def split_wide_values(features: Features) -> Pass:
    def replacement(instr: Instr) -> Value | None:
        op, type = instr.op, instr.result.type
        if type.bits != 64 and instr.args[0].type.bits != 64:
            return None
        code = Code.at(instr)
        if op in MOVES:
            return _joined(code, _move(code, instr), type)
        if is_address_part(instr):
            return None
        if op is ops.PTRADD:
            return code.cast(code(ops.IADD, code.cast(instr.args[0], I64), instr.args[1]), type)
        if op in features.int64:
            is_on_pointers = instr.args[0].type.kind == "pointer"
            return code(op, *[code.cast(arg, I64) for arg in instr.args]) if is_on_pointers else None
        result = _SPLITS[op](code, *[_halves(code, arg) if arg.type.bits == 64 else arg for arg in instr.args])
        return _joined(code, result, type) if isinstance(result, Pair) else result

    @module_pass(required=True)
    def split_wide_values(context: Context) -> None:
        """Compute with 64-bit integers and pointers as pairs of words."""
        function = context.module.entry
        for instr in function.body.instrs():
            if isinstance(instr, Phi) and instr.result.type.bits == 64:
                split_phi(instr)
                context.fired()
            elif instr.op in (ops.LOAD, ops.STORE) and any(v.type.bits == 64 for v in instr.results or instr.args[1:]):
                _split_access(instr)
                context.fired()
        context.fired(expand(function, {*_SPLITS, *MOVES}, replacement))

    return split_wide_values


def _halves(code: Code, value: Value) -> Pair:
    if isinstance(value, Undef):
        return Pair(undef(I32), undef(I32))
    value = code.cast(value, I64)
    if pack := value.defined_by(ops.PACK):
        return Pair(*pack.args)
    return Pair(code(ops.LOW, value), code(ops.HIGH, value))


def _joined(code: Code, pair: Pair, type: Type) -> Value:
    return code.cast(code(ops.PACK, *pair), type)


def split_phi(phi: Phi) -> None:
    low, high = phi.block.add_phi(Phi(I32)), phi.block.add_phi(Phi(I32))
    for source, value in phi.inputs():
        pair = _halves(Code(source), value)
        low.add_input(source, pair.low)
        high.add_input(source, pair.high)
    phi.replace_with(_joined(Code.at(phi), Pair(low.result, high.result), phi.result.type))


def _split_access(access: Instr) -> None:
    code = Code.at(access)
    pointer, *stored = access.args
    words = [word for value in stored for word in (_halves(code, value) if value.type.bits == 64 else (value,))]
    types = [type for value in access.results for type in ((I32, I32) if value.type.bits == 64 else (value.type,))]
    loaded = iter(code.add(access.op, [pointer, *words], types, **access.attrs).results)
    access.replace_with(
        *[
            _joined(code, Pair(next(loaded), next(loaded)), value.type) if value.type.bits == 64 else next(loaded)
            for value in access.results
        ]
    )


def _move(code: Code, instr: Instr) -> Pair:
    args = [_halves(code, arg) if arg.type.bits == 64 else Pair(arg, arg) for arg in instr.args]
    return Pair(*(code.repeat(instr, list(words), I32) for words in zip(*args, strict=True)))


def _choose(code: Code, condition: Value, a: Pair, b: Pair) -> Pair:
    return Pair(code(ops.SELECT, condition, a.low, b.low), code(ops.SELECT, condition, a.high, b.high))


def _word(code: Code, number: int) -> Value:
    return code(ops.COPY, number)


def _extend(code: Code, word: Value) -> Pair:
    return Pair(word, _word(code, 0))


def _bitwise(op: ops.Op, code: Code, *args: Pair) -> Pair:
    return Pair(*(code(op, *words) for words in zip(*args, strict=True)))


def _add(code: Code, a: Pair, b: Pair) -> Pair:
    low = code(ops.IADD, a.low, b.low)
    carry = code(ops.SELECT, code(ops.ULT, low, a.low), 1, 0)
    return Pair(low, code(ops.IADD, code(ops.IADD, a.high, b.high), carry))


def _subtract(code: Code, a: Pair, b: Pair) -> Pair:
    borrow = code(ops.SELECT, code(ops.ULT, a.low, b.low), 1, 0)
    return Pair(code(ops.ISUB, a.low, b.low), code(ops.ISUB, code(ops.ISUB, a.high, b.high), borrow))


def _negate(code: Code, a: Pair) -> Pair:
    return _subtract(code, _extend(code, _word(code, 0)), a)


def _absolute(code: Code, a: Pair) -> Pair:
    return _choose(code, code(ops.SLT, a.high, 0), _negate(code, a), a)


def _full_product(code: Code, a: Value, b: Value) -> Pair:
    return Pair(code(ops.IMUL, a, b), code(ops.UMUL_HIGH, a, b))


def _multiply(code: Code, a: Pair, b: Pair) -> Pair:
    low, high = _full_product(code, a.low, b.low)
    cross = code(ops.IADD, code(ops.IMUL, a.low, b.high), code(ops.IMUL, a.high, b.low))
    return Pair(low, code(ops.IADD, high, cross))


def _multiply_high(code: Code, a: Pair, b: Pair) -> Pair:
    first = _add(code, _full_product(code, a.high, b.low), _extend(code, code(ops.UMUL_HIGH, a.low, b.low)))
    second = _add(code, _full_product(code, a.low, b.high), _extend(code, first.low))
    top = _add(code, _full_product(code, a.high, b.high), _extend(code, first.high))
    return _add(code, top, _extend(code, second.high))


def _multiply_high_signed(code: Code, a: Pair, b: Pair) -> Pair:
    """Returns a signed product's high half. Read as unsigned, a negative factor is 2**64 too large."""
    result = _multiply_high(code, a, b)
    for factor, other in ((a, b), (b, a)):
        sign = code(ops.ASHR, factor.high, 31)
        result = _subtract(code, result, _bitwise(ops.AND, code, other, Pair(sign, sign)))
    return result


def _by_count(code: Code, count: Value, short: Callable[[], Pair], long: Callable[[], Pair]) -> Pair:
    """Picks between a shift by less than a word and one by more."""
    if isinstance(count, Const):
        return long() if count.bits & 32 else short()
    return _choose(code, code(ops.INE, code(ops.AND, count, 32), 0), long(), short())


def _crossing(code: Code, op: ops.Op, word: Value, count: Value) -> Value:
    """Shifts by 32 - count. It takes two steps, because a count of 32 would wrap."""
    if isinstance(count, Const) and count.bits & 31:
        return code(op, word, -count.bits & 31)
    return code(op, code(op, word, 1), code(ops.NOT, count))


def _shift_left(code: Code, a: Pair, count: Value) -> Pair:
    low = code(ops.SHL, a.low, count)
    return _by_count(
        code,
        count,
        lambda: Pair(low, code(ops.OR, code(ops.SHL, a.high, count), _crossing(code, ops.LSHR, a.low, count))),
        lambda: Pair(_word(code, 0), low),
    )


def _shift_right(op: ops.Op, code: Code, a: Pair, count: Value) -> Pair:
    high = code(op, a.high, count)
    return _by_count(
        code,
        count,
        lambda: Pair(code(ops.OR, code(ops.LSHR, a.low, count), _crossing(code, ops.SHL, a.high, count)), high),
        lambda: Pair(high, code(op, a.high, 31) if op is ops.ASHR else _word(code, 0)),
    )


def _equality(op: ops.Op, combine: ops.Op, code: Code, a: Pair, b: Pair) -> Value:
    return code(combine, *_bitwise(op, code, a, b))


def _order(on_high: ops.Op, on_low: ops.Op, code: Code, a: Pair, b: Pair) -> Value:
    return code(ops.SELECT, code(ops.IEQ, a.high, b.high), code(on_low, a.low, b.low), code(on_high, a.high, b.high))


def _extreme(on_high: ops.Op, on_low: ops.Op, code: Code, a: Pair, b: Pair) -> Pair:
    return _choose(code, _order(on_high, on_low, code, a, b), a, b)


def _find_bit(op: ops.Op, combine: ops.Op, code: Code, a: Pair) -> Value:
    """Finds a set bit. An empty word gives -1, which stays -1 under the `or` and loses the comparison."""
    return code(combine, code(op, a.low), code(ops.OR, code(op, a.high), 32))


_SPLITS: dict[ops.Op, Callable[..., Pair | Value]] = {
    **{op: partial(_bitwise, op) for op in (ops.NOT, ops.AND, ops.OR, ops.XOR)},
    ops.IADD: _add,
    ops.PTRADD: _add,
    ops.ISUB: _subtract,
    ops.INEG: _negate,
    ops.IABS: _absolute,
    ops.IMUL: _multiply,
    ops.UMUL_HIGH: _multiply_high,
    ops.SMUL_HIGH: _multiply_high_signed,
    ops.SHL: _shift_left,
    ops.LSHR: partial(_shift_right, ops.LSHR),
    ops.ASHR: partial(_shift_right, ops.ASHR),
    ops.IEQ: partial(_equality, ops.IEQ, ops.AND),
    ops.INE: partial(_equality, ops.INE, ops.OR),
    ops.SLT: partial(_order, ops.SLT, ops.ULT),
    ops.SGE: partial(_order, ops.SGE, ops.UGE),
    ops.ULT: partial(_order, ops.ULT, ops.ULT),
    ops.UGE: partial(_order, ops.UGE, ops.UGE),
    ops.SMIN: partial(_extreme, ops.SLT, ops.ULT),
    ops.SMAX: partial(_extreme, ops.SGE, ops.UGE),
    ops.UMIN: partial(_extreme, ops.ULT, ops.ULT),
    ops.UMAX: partial(_extreme, ops.UGE, ops.UGE),
    ops.BIT_COUNT: lambda code, a: code(ops.IADD, *_bitwise(ops.BIT_COUNT, code, a)),
    ops.BIT_REVERSE: lambda code, a: _bitwise(ops.BIT_REVERSE, code, Pair(a.high, a.low)),
    ops.FIND_LSB: partial(_find_bit, ops.FIND_LSB, ops.UMIN),
    ops.FIND_MSB: partial(_find_bit, ops.FIND_MSB, ops.SMAX),
    ops.ZEXT: _extend,
    ops.SEXT: lambda code, word: Pair(word, code(ops.ASHR, word, 31)),
    ops.TRUNC: lambda _, a: a.low,
}
