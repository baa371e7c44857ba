"""Uses what is known of the subgroup size before the SIMD width is chosen.

ANV compiles each width afresh, with the size as a constant, so a loop over a workgroup's subgroups unrolls to just
that many trips. Here the widths share one program, which keeps the trips that the narrowest can take.
"""

from ...ir import FALSE, TRUE, Const, Value, ops
from ...passes.dead_control_flow import remove_dead_control_flow
from ...runner import Context, module_pass
from .variants import WIDTHS


@module_pass(required=True)
def bound_subgroup_count(context: Context) -> None:
    """Fold the comparisons that ask for more subgroups than a workgroup can have."""
    has_folded = False
    for instr in context.module.entry.body.instrs():
        if instr.op in (ops.ULT, ops.UGE) and isinstance(index := instr.args[0], Const):
            count = _max_subgroups(instr.args[1])
            if count is not None and index.bits >= count:
                instr.replace_with(FALSE if instr.op is ops.ULT else TRUE)
                has_folded = True
    if has_folded:
        context.fired()
        remove_dead_control_flow.run(context)


def _max_subgroups(value: Value) -> int | None:
    """Returns the largest value of `(lanes >> find_lsb(subgroup_size)) + 1`, or None for any other expression."""
    if not (total := value.defined_by(ops.IADD)) or not (shift := total.args[0].defined_by(ops.LSHR)):
        return None
    lanes, log, extra = shift.args[0], shift.args[1].defined_by(ops.FIND_LSB), total.args[1]
    size = log.args[0].defined_by(ops.SYSTEM) if log else None
    if size and size.attrs["name"] == "subgroup_size" and isinstance(lanes, Const) and isinstance(extra, Const):
        return lanes.bits // WIDTHS[0] + extra.bits
    return None
