"""Identities that hold bit for bit, for every input. `rewrite` explains the notation."""

import math
import sys

from ..ir import Const, Function, Value
from ..ir.types import BOOL, F16, F32, I32
from ..runner import Context, function_pass
from .rewrite import Rule, RuleSet


def _is_power_of_two(k: Const) -> bool:
    return k.bits.bit_count() == 1


def _has_exact_reciprocal(k: Const) -> bool:
    mantissa, exponent = math.frexp(k.number)
    return abs(mantissa) == 0.5 and abs(exponent) < {F16: 14, F32: 126}.get(k.type, sys.float_info.max_exp - 2)


def _shifts_add_up(a: Value, j: Const, k: Const) -> bool:
    return j.bits + k.bits < a.type.bits


_FLOAT = [
    Rule("(fadd a -0) -> a"),
    Rule("(fadd a (fneg b)) -> (fsub a b)"),
    Rule("(fsub a #k) -> (fadd a (fneg k))"),
    Rule("(fsub -0 a) -> (fneg a)"),
    Rule("(fsub a (fneg b)) -> (fadd a b)"),
    Rule("(fmul a 1) -> a"),
    Rule("(fmul a -1) -> (fneg a)"),
    Rule("(fmul (fneg a) (fneg b)) -> (fmul a b)"),
    Rule("(fmul (fneg a) #k) -> (fmul a (fneg k))"),
    Rule("(fmul (fabs a) (fabs a)) -> (fmul a a)"),
    Rule("(fdiv a #k) -> (fmul a (frcp k))", _has_exact_reciprocal),
    Rule("(fdiv 1 a) -> (frcp a)"),
    Rule("(fneg (fneg a)) -> a"),
    Rule("(fneg (fmul! a #k)) -> (fmul a (fneg k))"),
    Rule("(fabs (fneg a)) -> (fabs a)"),
    Rule("(fabs (fabs a)) -> (fabs a)"),
    Rule("(fabs (fsat a)) -> (fsat a)"),
    Rule("(fsat (fsat a)) -> (fsat a)"),
    Rule("(fsat (fmax a 0)) -> (fsat a)"),
    Rule("(fmin (fmax a 0) 1) -> (fsat a)"),
    Rule("(fmin (fsat a) 1) -> (fsat a)"),
    Rule("(fmax (fsat a) 0) -> (fsat a)"),
    Rule("(fmax a (fneg a)) -> (fabs a)"),
    *(Rule(f"({op} a a) -> a") for op in ("fmin", "fmax")),
    *(Rule(f"({op} ({op} a #j) #k) -> ({op} a ({op} j k))") for op in ("fmin", "fmax")),
    *(Rule(f"({op} (ffloor a)) -> (ffloor a)") for op in ("ffloor", "fceil", "ftrunc", "fround")),
    Rule("(fsub a (ffloor a)) -> (ffract a)"),
    Rule("(f2s (ftrunc a)) -> (f2s a)"),
    Rule("(f2u (ftrunc a)) -> (f2u a)"),
]

_INTEGER = [
    Rule("(iadd a 0) -> a"),
    Rule("(iadd a (ineg b)) -> (isub a b)"),
    Rule("(iadd (isub a b) b) -> a"),
    Rule("(isub a a) -> 0"),
    Rule("(isub a #k) -> (iadd a (ineg k))"),
    Rule("(isub 0 a) -> (ineg a)"),
    Rule("(isub a (ineg b)) -> (iadd a b)"),
    Rule("(isub (iadd a b) b) -> a"),
    Rule("(ineg (ineg a)) -> a"),
    Rule("(iabs (ineg a)) -> (iabs a)"),
    Rule("(imul a 0) -> 0"),
    Rule("(imul a -1) -> (ineg a)"),
    Rule("(imul a #k) -> (shl a (find_lsb k))", _is_power_of_two),
    Rule("(sdiv a 1) -> a"),
    Rule("(udiv a #k) -> (lshr a (find_lsb k))", _is_power_of_two),
    Rule("(urem a #k) -> (and a (isub k 1))", _is_power_of_two),
    *(Rule(f"({op} a a) -> a") for op in ("smin", "smax", "umin", "umax")),
    *(Rule(f"({op} a 0) -> a") for op in ("shl", "lshr", "ashr")),
    *(Rule(f"({op} 0 a) -> 0") for op in ("shl", "lshr", "ashr")),
    *(Rule(f"({op} ({op} a #j) #k) -> ({op} a (iadd j k))", _shifts_add_up) for op in ("shl", "lshr", "ashr")),
    *(Rule(f"({op} a (and b 31)) -> ({op} a b)", lambda a: a.type is I32) for op in ("shl", "lshr", "ashr")),
    *(
        Rule(f"({op} ({op} a #j) #k) -> ({op} a ({op} j k))")
        for op in ("iadd", "imul", "and", "or", "xor", "smin", "smax", "umin", "umax")
    ),
    Rule("(shl (imul! a #j) #k) -> (imul a (shl j k))"),
]

# On bools, -1 is true.
_LOGIC = [
    Rule("(not (not a)) -> a"),
    Rule("(and a a) -> a"),
    Rule("(and a 0) -> 0"),
    Rule("(and a -1) -> a"),
    Rule("(and a (not a)) -> 0"),
    Rule("(and a (and a b)) -> (and a b)"),
    Rule("(and a (or a b)) -> a"),
    Rule("(and (not! a) (not! b)) -> (not (or a b))"),
    Rule("(or a a) -> a"),
    Rule("(or a 0) -> a"),
    Rule("(or a -1) -> -1"),
    Rule("(or a (not a)) -> -1"),
    Rule("(or a (or a b)) -> (or a b)"),
    Rule("(or a (and a b)) -> a"),
    Rule("(or (not! a) (not! b)) -> (not (and a b))"),
    Rule("(xor a a) -> 0"),
    Rule("(xor a 0) -> a"),
    Rule("(xor a -1) -> (not a)"),
]

_OPPOSITES = [("ieq", "ine"), ("slt", "sge"), ("ult", "uge"), ("feq", "fne")]
_COMPARISONS = ("ieq", "ine", "slt", "sge", "ult", "uge", "feq", "fne", "flt", "fge")

_COMPARISON = [
    *(Rule(f"(not ({op}! a b)) -> ({other} a b)") for pair in _OPPOSITES for op, other in (pair, pair[::-1])),
    *(Rule(f"({op} a a) -> true") for op in ("ieq", "sge", "uge")),
    *(Rule(f"({op} a a) -> false") for op in ("ine", "slt", "ult", "flt")),
    Rule("(ult a 0) -> false"),
    Rule("(uge a 0) -> true"),
    *(Rule(f"({op} (isub! a b) 0) -> ({op} a b)") for op in ("ieq", "ine")),
    *(Rule(f"({op} (fneg a) #k) -> ({op} (fneg k) a)") for op in ("feq", "fne", "flt", "fge")),
    *(Rule(f"({op} #k (fneg a)) -> ({op} a (fneg k))") for op in ("flt", "fge")),
    # A bool that went through a number, as in `step(x, y) > 0.5`.
    *(Rule(f"({op} (select c #i #j) #k) -> (select c ({op} i k) ({op} j k))") for op in _COMPARISONS),
    *(Rule(f"({op} #k (select c #i #j)) -> (select c ({op} k i) ({op} k j))") for op in _COMPARISONS),
]

_SELECT = [
    Rule("(select true a b) -> a"),
    Rule("(select false a b) -> b"),
    Rule("(select c a a) -> a"),
    Rule("(select c a undef) -> a"),
    Rule("(select c undef b) -> b"),
    Rule("(select (not c) a b) -> (select c b a)"),
    Rule("(select c (select c a x) b) -> (select c a b)"),
    Rule("(select c a (select c x b)) -> (select c a b)"),
    *(
        Rule(text, lambda a: a.type is BOOL)
        for text in (
            "(select c a false) -> (and c a)",
            "(select c true a) -> (or c a)",
            "(select c false a) -> (and (not c) a)",
            "(select c a true) -> (or (not c) a)",
            "(select c a c) -> (and c a)",
            "(select c c a) -> (or c a)",
        )
    ),
    *(
        Rule(text, lambda a: a.type.kind == "int")
        for less, at_least, sign in (("slt", "sge", "s"), ("ult", "uge", "u"))
        for text in (
            f"(select ({less} a b) a b) -> ({sign}min a b)",
            f"(select ({less} a b) b a) -> ({sign}max a b)",
            f"(select ({at_least} a b) a b) -> ({sign}max a b)",
            f"(select ({at_least} a b) b a) -> ({sign}min a b)",
        )
    ),
    *(
        Rule(f"({op} (select! c #i #j) #k) -> (select c ({op} i k) ({op} j k))")
        for op in ("fadd", "fmul", "iadd", "shl")
    ),
    Rule("(fsub #k (select! c #i #j)) -> (select c (fsub k i) (fsub k j))"),
    *(
        Rule(f"({op} (select c #i #j)) -> (select c ({op} i) ({op} j))")
        for op in ("s2f", "u2f", "f2s", "f2u", "zext", "sext", "trunc", "fsat")
    ),
]

# A rule whose replacement is a name applies only where that value has the right type.
_CONVERSION = [
    Rule("(bitcast a) -> a"),
    Rule("(bitcast (bitcast a)) -> (bitcast a)"),
    Rule("(trunc (zext a)) -> a"),
    Rule("(trunc (sext a)) -> a"),
    Rule("(trunc (trunc a)) -> (trunc a)"),
    Rule("(zext (zext a)) -> (zext a)"),
    Rule("(sext (sext a)) -> (sext a)"),
    Rule("(sext (zext a)) -> (zext a)"),
    Rule("(low (pack a b)) -> a"),
    Rule("(high (pack a b)) -> b"),
    Rule("(pack (low a) (high a)) -> a"),
]

_POINTER = [
    Rule("(ptradd p 0) -> p"),
    Rule("(ptradd (ptradd p #j) #k) -> (ptradd p (iadd j k))"),
]

RULES = RuleSet(_FLOAT + _INTEGER + _LOGIC + _COMPARISON + _SELECT + _CONVERSION + _POINTER)


@function_pass()
def algebraic(function: Function, context: Context) -> None:
    """Apply algebraic identities that never change a result."""
    context.fired(RULES.apply(function))
