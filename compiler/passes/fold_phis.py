"""Two-entry phi to select: runs both arms of a cheap if, as LLVM's `foldTwoEntryPHINode` does.

    if %c { %a = fadd ... } else { %b = fmul ... }          %a = fadd ...
    %x = phi [then: %a], [else: %b]                  ->     %b = fmul ...
                                                            %x = select %c, %a, %b

`speculation` says what an arm may hold.
"""

from ..ir import Function, If
from ..knobs import Knob
from ..runner import Context, function_pass
from .arms import is_straight
from .speculation import KILLS, cost_of, flatten, needs_select, why_not_speculate

THRESHOLD = Knob("fold_phis.threshold", 4, "The highest cost to speculate. A basic operation costs 1.")
BUDGET = Knob(
    "fold_phis.budget", "total", "Whether the threshold is for both arms together or for each.", ("total", "per-arm")
)
CHARGE_SELECTS = Knob("fold_phis.charge_selects", False, "Count the new selects against the budget.")
MAX_PHIS = Knob("fold_phis.max_phis", 3, "The most selects that one if may turn into.")
ONE_EXPENSIVE = Knob(
    "fold_phis.one_expensive", False, "Let an if with a single instruction exceed the budget, as LLVM does."
)


@function_pass(THRESHOLD, BUDGET, CHARGE_SELECTS, MAX_PHIS, ONE_EXPENSIVE)
def fold_phis(function: Function, context: Context) -> None:
    """Turn a cheap if into selects."""
    for node in function.body.ifs():
        if all(map(is_straight, node.arms)):
            if reason := _refusal(node, context):
                context.refused(reason)
            else:
                flatten(node)
                context.fired()


def _refusal(node: If, context: Context) -> str | None:
    if node.hint == "branch":
        return "the source asks for a branch"
    forced = node.hint == "flatten"
    arms = [arm.first.instrs() for arm in node.arms]
    speculated = [instr for instrs in arms for instr in instrs if instr.op not in KILLS]
    for instr in speculated:
        if reason := why_not_speculate(instr, forced):
            return f"an arm holds {reason}"
    if forced:
        return None
    if not all(instr.is_used for instr in speculated):
        return "an arm holds dead code"

    knobs = context.knobs
    selects = sum(map(needs_select, node.after.phis))
    if not knobs.allows(MAX_PHIS, selects):
        return "too many phis"
    costs = [cost_of(instr for instr in instrs if instr.op not in KILLS) for instrs in arms]
    cost = sum(costs) if knobs[BUDGET] == "total" else max(costs)
    if knobs[CHARGE_SELECTS]:
        cost += selects
    is_excused = len(speculated) == 1 and knobs[ONE_EXPENSIVE]
    return None if is_excused or knobs.allows(THRESHOLD, cost) else "over budget"
