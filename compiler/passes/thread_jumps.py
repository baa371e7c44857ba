"""Moves a jump that a flag guards up into the arm that sets the flag.

    if %c { A } else { B }
    %leave = phi [then: true], [else: false]      ->      if %c { A; C; break } else { B }
    if %leave { C; break }

Lowered returns and structurised control flow are full of these.
"""

from ..ir import FALSE, TRUE, Const, Function, If, Loop, Phi, Region, Value, edit, ops, ssa
from ..ir.cfg import enclosing_loop
from ..runner import Context, function_pass
from .arms import falls_through, inputs_to_join, move_arm, resolve_phis, substitute


@function_pass()
def thread_jumps(function: Function, context: Context) -> None:
    """Move a break or continue that a flag guards into the arm that sets the flag."""
    closed: set[Loop] = set()
    for guard in function.body.ifs():
        setter, flag = guard.before.prev, guard.condition.instr
        if not isinstance(setter, If) or not isinstance(flag, Phi) or flag.block is not guard.before:
            continue
        if guard.before.first or not all(map(falls_through, setter.arms)):
            continue
        leaving, staying = guard.arms if guard.then.last.jump else guard.arms[::-1]
        jump, loop = leaving.last.jump, enclosing_loop(guard.before)
        if jump is None or jump.op is ops.RETURN or loop is None or not staying.is_empty:
            continue
        stay = FALSE if leaving is guard.then else TRUE
        arms = [arm for arm in setter.arms if flag.input_from(arm.last) is not stay]
        # A real condition, as in `a && b`, is better left for `fold_phis`.
        if len(arms) != 1 or not _is_flag(flag.input_from(arms[0].last)):
            continue
        if loop not in closed:
            ssa.close_loop(loop)
            closed.add(loop)
        resolve_phis(guard, staying)
        _move_guard(guard, leaving, setter, arms[0])
        context.fired()


def _is_flag(value: Value) -> bool:
    return isinstance(value, Const) or (
        isinstance(value.instr, Phi) and any(arg.is_literal for arg in value.instr.args)
    )


def _move_guard(guard: If, leaving: Region, setter: If, arm: Region) -> None:
    values = inputs_to_join(setter, arm)
    substitute(leaving.instrs(), values)
    blocks = leaving.blocks()
    inside = set(blocks)
    for block in blocks:
        for phi, value in edit.inputs_from(block).items():
            if phi.block not in inside and value in values:
                phi.set_input(block, values[value])
    flag, destination = values[guard.condition], arm.last
    if not isinstance(flag, Const):
        inner = edit.insert_if(arm.last, None, flag, guard.hint)
        destination = (inner.then if leaving is guard.then else inner.orelse).last
    move_arm(leaving, destination)
    edit.remove(guard)
