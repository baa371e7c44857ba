"""Tidies what lowering leaves behind, without bringing back anything that it removed."""

from dataclasses import replace

from ...ir import Const
from ...ir.types import I32
from ...passes.copies import propagate_copies, remove_trivial_phis
from ...passes.cse import cse
from ...passes.dead_code import remove_dead_code
from ...passes.fold_constants import fold_constants
from ...passes.rewrite import Rule, RuleSet
from ...runner import Context, Pass, Steps, module_pass


def _is_power_of_two(k: Const) -> bool:
    return k.type is I32 and k.bits.bit_count() == 1


_IDENTITIES = [
    # The seams between expansions.
    Rule("(bitcast a) -> a"),
    Rule("(bitcast (bitcast a)) -> (bitcast a)"),
    Rule("(low (pack a b)) -> a"),
    Rule("(high (pack a b)) -> b"),
    Rule("(pack (low a) (high a)) -> a"),
    Rule("(low (zext a)) -> a"),
    Rule("(low (sext a)) -> a"),
    Rule("(high (zext a)) -> 0"),
    Rule("(trunc (zext a)) -> a"),
    Rule("(trunc (sext a)) -> a"),
    Rule("(fneg (fneg a)) -> a"),
    Rule("(fabs (fneg a)) -> (fabs a)"),
    Rule("(fabs (fabs a)) -> (fabs a)"),
    Rule("(fmul a 1) -> a"),
    # High words that turned out to be zero.
    *(Rule(f"({op} a 0) -> a") for op in ("iadd", "isub", "or", "xor", "shl", "lshr", "ashr")),
    *(Rule(f"({op} a 0) -> 0") for op in ("imul", "umul_high", "and")),
    *(Rule(f"({op} 0 a) -> 0") for op in ("shl", "lshr", "ashr")),
    Rule("(and a -1) -> a"),
    Rule("(or a -1) -> -1"),
    Rule("(umul_high a 1) -> 0"),
    Rule("(imul a #k) -> (shl a (find_lsb k))", _is_power_of_two),
    Rule("(umul_high a #k) -> (lshr a (isub 32 (find_lsb k)))", _is_power_of_two),
    Rule("(ult a 0) -> false"),
    Rule("(ult a a) -> false"),
    Rule("(select true a b) -> a"),
    Rule("(select false a b) -> b"),
    Rule("(select c a a) -> a"),
]


_RULES = RuleSet(_IDENTITIES)


def required(step: Pass) -> Pass:
    """Returns one of the optimiser's passes, out of reach of the optimiser's knobs."""
    return replace(step, required=True)


@module_pass(required=True)
def simplify_lowered(context: Context) -> None:
    """Apply the identities that are safe after lowering."""
    context.fired(_RULES.apply(context.module.entry))


CLEAN_UP: Steps = [
    required(step)
    for step in (propagate_copies, remove_trivial_phis, fold_constants, simplify_lowered, cse, remove_dead_code)
]
"""A group to repeat until nothing changes."""
