"""Removes the instructions that only rename a value: copies, and phis that have nothing to choose between."""

from ..ir import Function, Phi, Undef, Value, ops, undef
from ..ir.dominance import Dominance
from ..runner import Context, function_pass


@function_pass()
def propagate_copies(function: Function, context: Context) -> None:
    """Replace each copy with the value that it copies."""
    for block in function.body.blocks():
        for instr in block.instrs():
            if instr.op is ops.COPY:
                instr.replace_with(instr.args[0])
                context.fired()


@function_pass()
def remove_trivial_phis(function: Function, context: Context) -> None:
    """Replace each phi that can only give one value with that value."""
    pending = dict.fromkeys(reversed([phi for block in function.body.blocks() for phi in block.phis]))
    if not pending:
        return
    dominance = Dominance(function)
    while pending:
        phi, _ = pending.popitem()
        if value := _only_value(phi, dominance):
            pending.update((user, None) for user in phi.result.uses if isinstance(user, Phi) and user is not phi)
            phi.replace_with(value)
            context.fired()


def _only_value(phi: Phi, dominance: Dominance) -> Value | None:
    found = None
    for source, value in zip(phi.sources, phi.args, strict=True):
        if value is found or value is phi.result or isinstance(value, Undef) or not dominance.is_reachable(source):
            continue
        if found is not None:
            return None
        found = value
    if found is None:
        return undef(phi.result.type)
    # With undef on the other paths, the value need not have been computed on them.
    home = found.instr.block if found.instr else None
    return found if home is None or (home is not phi.block and dominance.dominates(home, phi.block)) else None
