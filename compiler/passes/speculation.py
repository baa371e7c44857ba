"""What may run in lanes that did not ask for it, what that costs, and how an if is flattened."""

from collections.abc import Iterable

from ..ir import TRUE, Builder, Const, If, Instr, Phi, Undef, edit, ops
from ..ir.memory import Access
from ..ir.ops import Effect
from ..ir.types import PRIVATE, READ_ONLY_SPACES, UNIFORM

KILLS = (ops.DISCARD, ops.DEMOTE)

_REASONS = {
    Effect.TEXTURE: "a texture access",
    Effect.READ: "a load that the branch may be guarding",
    Effect.SUBGROUP: "a subgroup operation",
    Effect.WRITE: "a side effect",
    Effect.CONTROL: "control flow",
}


def why_not_speculate(instr: Instr, forced: bool = False) -> str | None:
    """Returns why it must stay in its arm. With `forced`, the source vouches for divisors and uniform indices."""
    op = instr.op
    if op in ops.DIVISIONS:
        divisor = instr.args[1]
        return None if forced or (isinstance(divisor, Const) and divisor.bits) else "a division that may be by zero"
    if op is ops.LOAD and not instr.attrs["volatile"]:
        # Another lane may be writing to the other spaces, and a buffer may be bound shorter than it is declared.
        is_quiet = instr.args[0].type in (PRIVATE, *READ_ONLY_SPACES)
        if (is_quiet and Access.of(instr).is_in_bounds) or (forced and instr.args[0].type is UNIFORM):
            return None
    return _REASONS.get(op.effect)


def cost_of(instrs: Iterable[Instr]) -> int:
    return sum(instr.op.cost for instr in instrs)


def needs_select(phi: Phi) -> bool:
    first, second = phi.args
    return first is not second and not isinstance(first, Undef) and not isinstance(second, Undef)


def flatten(node: If) -> None:
    """Runs both straight arms always, and selects between their results. A discard takes its arm's condition."""
    builder, condition = Builder(node.before), node.condition
    for arm in node.arms:
        for instr in arm.first.instrs():
            if instr.op in KILLS:
                taken = condition if arm is node.then else builder.emit(ops.NOT, condition)
                instr.set_arg(0, taken if instr.args[0] is TRUE else builder.emit(ops.AND, taken, instr.args[0]))
            arm.first.detach(instr)
            node.before.insert(instr)
    for phi in list(node.after.phis):
        then, orelse = phi.input_from(node.then.last), phi.input_from(node.orelse.last)
        if needs_select(phi):
            phi.replace_with(builder.emit(ops.SELECT, condition, then, orelse))
        else:
            phi.replace_with(orelse if isinstance(then, Undef) else then)
    edit.remove(node)
