"""Computes what has only constant arguments, and reads constant tables at known places."""

from ..ir import FALSE, Const, Function, If, Instr, Undef, Value, Variable, const_bits, ops, undef
from ..ir.memory import Access, accesses_of, is_plain_access
from ..ir.types import CONSTANT, PRIVATE
from ..ir.values import fold
from ..runner import Context, function_pass


@function_pass()
def fold_constants(function: Function, context: Context) -> None:
    """Compute instructions whose arguments are all constant."""
    for variable in context.module.variables:
        if variable.initializer is not None and _is_read_only(variable):
            context.fired(_read_table(variable))
    for block in function.body.blocks():
        if block.phis and isinstance(block.prev, If) and isinstance(block.prev.condition, Const):
            context.fired(_fold_join(block.prev))
        for instr in block.instrs():
            for arg in instr.args:
                if not arg.is_literal:
                    break
            else:
                if instr.op.function is not None:
                    instr.replace_with(_value_of(instr))
                    context.fired()
                elif instr.op in (ops.DISCARD, ops.DEMOTE) and instr.args[0] is FALSE:
                    instr.remove()
                    context.fired()


def _read_table(table: Variable) -> int:
    plain = [user for user in table.uses if user.op is ops.LOAD and is_plain_access(user)]
    loads = [load for load in plain if Access.of(load).is_in_bounds]
    for load in loads:
        load.replace_with(table.initial_value(load.result.type, load.attrs["offset"]))
    return len(loads)


def _fold_join(node: If) -> int:
    """Folds the phis after a constant if, so that a chain of ifs does not take a round of the pipeline for each."""
    taken = (node.orelse if node.condition is FALSE else node.then).last
    if taken not in node.after.preds:
        return 0
    phis = [phi for phi in node.after.phis if isinstance(phi.input_from(taken), Const)]
    for phi in phis:
        phi.replace_with(phi.input_from(taken))
    return len(phis)


def _is_read_only(variable: Variable) -> bool:
    if variable.type is not PRIVATE:
        return variable.type is CONSTANT
    accesses = accesses_of(variable)
    return accesses is not None and all(access.op is ops.LOAD for access in accesses)


def _value_of(instr: Instr) -> Value:
    type = instr.result.type
    if all(isinstance(arg, Undef) for arg in instr.args):
        return undef(type)
    # An undef may be anything, so let it be zero.
    return fold(instr.op, type, [arg if isinstance(arg, Const) else const_bits(arg.type, 0) for arg in instr.args])
