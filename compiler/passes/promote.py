"""Turns scalar private variables into SSA values.

    if %c { store @x, 1 } else { store @x, 2 }        if %c { } else { }
    %x = load @x                                ->    %x = phi [then: 1], [else: 2]

`split_aggregates` makes scalars of the larger ones first.
"""

from ..ir import Builder, Function, Instr, Type, Value, Variable, ops
from ..ir.dominance import Dominance
from ..ir.memory import direct_accesses_of
from ..ir.ssa import SsaVariable
from ..ir.types import PRIVATE
from ..runner import Context, function_pass


@function_pass()
def promote(function: Function, context: Context) -> None:
    """Keep scalar private variables in SSA values, not in memory."""
    # The module's variables become the entry point's own once no call is left that could reach them.
    scopes = [function.variables] if context.module.callees else [function.variables, context.module.variables]
    types = {variable: type for variables in scopes for variable in variables if (type := _scalar_type(variable))}
    if types:
        promote_variables(function, types)
        for variables in scopes:
            variables[:] = [variable for variable in variables if variable not in types]
        context.fired(len(types))


def _scalar_type(variable: Variable) -> Type | None:
    """Returns the type to hold it in: that of its first store, since a bitcast serves the other types."""
    accesses = direct_accesses_of(variable) if variable.type is PRIVATE else None
    first = stored = None
    for access in accesses or ():
        type = access.args[1].type if access.op is ops.STORE else access.result.type
        first = first or type
        if access.attrs["offset"] or type.size != variable.size or type.bits != first.bits:
            return None
        if stored is None and access.op is ops.STORE:
            stored = type
    return stored or first


def promote_variables(function: Function, types: dict[Variable, Type]) -> None:
    """Replaces every load and store of these scalars."""
    dominance = Dominance(function)
    promoted: dict[Value, SsaVariable] = {}
    for variable, type in types.items():
        initialized = [function.body.first] if variable.initializer is not None else []
        stored = [user.block for user in variable.uses if user.op is ops.STORE]
        promoted[variable] = SsaVariable(dominance, type, {*initialized, *stored})
        for block in initialized:
            promoted[variable].assign(block, variable.initial_value(type))
    accesses = [
        instr for block in dominance.blocks for instr in block.instrs() if instr.args and instr.args[0] in promoted
    ]
    for access in accesses:
        ssa = promoted[access.args[0]]
        if access.op is ops.STORE:
            ssa.assign(access.block, _cast(access.args[1], ssa.type, access))
        elif access.result.uses:
            access.result.replace_uses(_cast(ssa.value_in(access.block), access.result.type, access))
        access.remove()
    for ssa in promoted.values():
        ssa.finish()


def _cast(value: Value, type: Type, before: Instr) -> Value:
    return value if value.type is type else Builder.at(before).bitcast(value, type)
