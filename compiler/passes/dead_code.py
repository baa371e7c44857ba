"""Keeps what side effects and control flow need, and removes the rest, cycles of phis included."""

from ..ir import Function, Instr, Undef, Variable, ops
from ..ir.memory import accesses_of
from ..ir.ops import Effect
from ..ir.types import PRIVATE
from ..runner import Context, module_pass


@module_pass()
def remove_dead_code(context: Context) -> None:
    """Remove instructions whose results nothing needs, and private variables that nothing reads."""
    module = context.module
    for variables in module.scopes:
        for store in [store for variable in variables for store in _unread_stores(variable)]:
            store.remove()
            context.fired()
    for function in module.functions:
        context.fired(_sweep(function))
    for variables in module.scopes:
        context.fired(sum(not variable.uses for variable in variables))
        variables[:] = [variable for variable in variables if variable.uses]


def _unread_stores(variable: Variable) -> list[Instr]:
    accesses = accesses_of(variable) if variable.type is PRIVATE else None
    if accesses and all(access.op is ops.STORE and not access.attrs["volatile"] for access in accesses):
        return accesses
    return []


def _sweep(function: Function) -> int:
    instrs = function.body.instrs()
    pending = [instr for instr in instrs if instr.op.function is None and _is_root(instr)]
    dead = set(instrs).difference(pending)
    for instr in pending:  # grows as it goes
        for arg in instr.args:
            if arg.instr in dead:
                dead.remove(arg.instr)
                pending.append(arg.instr)
    for instr in filter(dead.__contains__, instrs) if dead else ():
        instr.remove()
    return len(dead)


def _is_root(instr: Instr) -> bool:
    op = instr.op
    if instr.attrs.get("volatile"):
        return True
    if op is ops.STORE or op is ops.OUTPUT:
        written = instr.args[1:] if op is ops.STORE else instr.args
        return not all(isinstance(value, Undef) for value in written)
    return op.effect is Effect.WRITE or instr is instr.block.terminator
