"""Merges consecutive ifs that test the same value.

    if %c { A } else { B }
    if %c { C } else { D }      ->      if %c { A; C } else { B; D }

Each arm keeps its lanes, so derivatives and subgroup operations are safe.
"""

from ..ir import Function, If, Region, edit, ops
from ..ir.cfg import enclosing_loop
from ..knobs import Knob
from ..runner import Context, function_pass
from .arms import falls_through, inputs_to_join, move_arm, substitute

ACROSS_PHIS = Knob(
    "merge_ifs.across_phis",
    False,
    "Also merge where phis stand between the ifs. On ladders from indirect indexing this can raise register pressure.",
)


@function_pass(ACROSS_PHIS)
def merge_ifs(function: Function, context: Context) -> None:
    """Merge consecutive ifs that test the same value."""
    for second in function.body.ifs():
        first = second.before.prev
        if isinstance(first, If) and first.condition is second.condition:
            if reason := _refusal(first, second, context):
                context.refused(reason)
            else:
                _merge(first, second)
                context.fired()


def _refusal(first: If, second: If, context: Context) -> str | None:
    if first.after.first is not None:
        return "there is code between the ifs"
    # Code would land after a jump in the first if. A jump in the second would leave a phi an input from nowhere.
    if not all(map(falls_through, (*first.arms, *second.arms))):
        return "an arm ends in a jump"
    if first.hint != second.hint:
        return "the hints differ"
    if first.after.phis:
        if not context.knobs[ACROSS_PHIS]:
            return "there are phis between the ifs"
        # The jump's target may use those phis, which it would no longer pass.
        if any(map(_jumps_out, second.arms)):
            return "there are phis between the ifs, and a jump inside the second"
    return None


def _jumps_out(arm: Region) -> bool:
    """Returns whether a jump leaves the arm.

    A break or continue of a loop that is itself in the arm does not leave it.
    """
    loop = enclosing_loop(arm.first)
    return any(block.jump and (block.jump.op is ops.RETURN or enclosing_loop(block) is loop) for block in arm.blocks())


def _merge(first: If, second: If) -> None:
    for kept, moved in zip(first.arms, second.arms, strict=True):
        values = inputs_to_join(first, kept)
        if values:
            substitute(moved.instrs(), values)
        move_arm(moved, kept.last)
        for phi in second.after.phis:
            value = phi.input_from(moved.last)
            phi.remove_input(moved.last)
            phi.add_input(kept.last, values.get(value, value))
    for phi in list(second.after.phis):
        second.after.detach(phi)
        first.after.add_phi(phi)
    edit.remove(second)
