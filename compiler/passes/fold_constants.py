"""Computes what has only constant arguments, and reads constant tables at known places."""

from ..ir import FALSE, Const, Function, Instr, Undef, Value, Variable, const_bits, ops, undef
from ..ir.memory import Access, accesses_of, is_plain_access
from ..ir.types import CONSTANT, PRIVATE
from ..ir.values import fold
from ..runner import Context, function_pass


@function_pass()
def fold_constants(function: Function, context: Context) -> None:
    """Compute instructions whose arguments are all constant."""
    for variable in context.module.variables:
        if variable.initializer is not None and _is_read_only(variable):
            for load in [user for user in variable.uses if user.op is ops.LOAD and is_plain_access(user)]:
                if Access.of(load).is_in_bounds:
                    load.replace_with(variable.initial_value(load.result.type, load.attrs["offset"]))
                    context.fired()
    for block in function.body.blocks():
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
