"""Float rewrites that shading languages permit, but that can change a result.

Each may change the rounding, the sign of a zero, or what happens to NaN and infinity. A rule needs the fast-math flags
that it names, or else all of them. `rewrite` explains the notation.
"""

import math

from ..ir import Const, Function, ops
from ..ir.values import fold
from ..runner import Context, function_pass
from .rewrite import Rule, RuleSet


def _product_is_in_range(j: Const, k: Const) -> bool:
    product = fold(ops.FMUL, j.type, (j, k)).number
    return math.isfinite(product) and bool(product)


RULES = RuleSet(
    [
        # Zeros.
        Rule("(fadd a 0) -> a", needs="nsz"),
        Rule("(fsub 0 a) -> (fneg a)", needs="nsz"),
        Rule("(fsub a a) -> 0", needs="nnan"),
        Rule("(fmul a 0) -> 0", needs="nnan nsz"),
        Rule("(fmul a -0) -> 0", needs="nnan nsz"),
        Rule("(fneg (fsub! a b)) -> (fsub b a)", needs="nsz"),
        # Reassociation.
        Rule("(ffma a b c) -> (fadd (fmul a b) c)", needs="reassoc contract"),  # a target fuses them again
        Rule("(fadd (fadd a #j) #k) -> (fadd a (fadd j k))", needs="reassoc nsz"),
        Rule("(fadd (fsub #j a) #k) -> (fsub (fadd j k) a)", needs="reassoc nsz"),
        Rule("(fsub #j (fadd a #k)) -> (fsub (fsub j k) a)", needs="reassoc nsz"),
        Rule("(fsub #j (fsub #k a)) -> (fadd a (fsub j k))", needs="reassoc nsz"),
        Rule("(fsub (fadd a b) b) -> a", needs="reassoc nsz"),
        Rule("(fadd (fsub a b) b) -> a", needs="reassoc nsz"),
        Rule("(fmul (fmul a #j) #k) -> (fmul a (fmul j k))", _product_is_in_range, needs="reassoc nsz"),
        Rule("(fadd (fmul! a b) (fmul! a c)) -> (fmul a (fadd b c))", needs="reassoc nsz"),
        Rule("(fsub (fmul! a b) (fmul! a c)) -> (fmul a (fsub b c))", needs="reassoc nsz"),
        # Division and roots. Equal divisors then share one reciprocal.
        Rule("(fdiv a b) -> (fmul a (frcp b))", needs="arcp"),
        Rule("(frcp (frcp a)) -> a", needs="afn arcp"),
        Rule("(frcp (fsqrt a)) -> (frsq a)", needs="afn arcp"),
        Rule("(frcp (frsq a)) -> (fsqrt a)", needs="afn arcp"),
        Rule("(fmul (fsqrt a) (fsqrt a)) -> (fabs a)"),
        Rule("(fsqrt (fmul a a)) -> (fabs a)"),
        # Powers.
        Rule("(fpow a 0) -> 1", needs="afn"),
        Rule("(fpow a 0.5) -> (fsqrt a)"),
        Rule("(fpow a 1) -> a", needs="afn"),
        Rule("(fpow a -1) -> (frcp a)", needs="afn"),
        Rule("(fpow a 2) -> (fmul a a)", needs="afn"),
        Rule("(fpow a 3) -> (fmul (fmul a a) a)", needs="afn"),
        Rule("(fpow a 4) -> (fmul (fmul a a) (fmul a a))", needs="afn"),
        Rule("(fpow #k a) -> (fexp2 (fmul a (flog2 k)))", lambda k: k.number > 0),
        Rule("(fexp2 (flog2 a)) -> a"),
        Rule("(flog2 (fexp2 a)) -> a"),
        Rule("(fmul (fexp2! a) (fexp2! b)) -> (fexp2 (fadd a b))"),
        # Interpolation.
        Rule("(flerp a b 0) -> a"),
        Rule("(flerp a b 1) -> b"),
        Rule("(flerp a a t) -> a"),
        Rule("(flerp 0 b t) -> (fmul b t)"),
        Rule("(flerp a b (select c 1 0)) -> (select c b a)"),
        Rule("(flerp a b (select c 0 1)) -> (select c a b)"),
        Rule("(fmul a (select! c 1 0)) -> (select c a 0)", needs="nnan nsz"),
        Rule("(fmul a (select! c 0 1)) -> (select c 0 a)", needs="nnan nsz"),
        # As if there were no NaN.
        Rule("(fmax (fmin a 1) 0) -> (fsat a)", needs="nnan nsz"),
        Rule("(not (flt! a b)) -> (fge a b)", needs="nnan"),
        Rule("(not (fge! a b)) -> (flt a b)", needs="nnan"),
        Rule("(select (flt a b) a b) -> (fmin a b)", needs="nnan nsz"),
        Rule("(select (flt a b) b a) -> (fmax a b)", needs="nnan nsz"),
        Rule("(select (fge a b) a b) -> (fmax a b)", needs="nnan nsz"),
        Rule("(select (fge a b) b a) -> (fmin a b)", needs="nnan nsz"),
        *(Rule(f"({op} (fsub! a b) 0) -> ({op} a b)") for op in ("flt", "fge", "feq", "fne")),
        *(Rule(f"({op} 0 (fsub! a b)) -> ({op} b a)") for op in ("flt", "fge")),
    ],
    inexact=True,
)


@function_pass(inexact=True)
def fast_math(function: Function, context: Context) -> None:
    """Apply float identities that may change rounding, signed zeros and NaNs, where fast-math flags allow."""
    context.fired(RULES.apply(function))
