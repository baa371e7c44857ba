"""Gives private, shared and constant variables their contents and their places."""

from dataclasses import dataclass

from ...ir import Builder, Module, Type, Value, Variable, ops
from ...ir.memory import accesses_of
from ...ir.types import CONSTANT, I8, I32, I64, PRIVATE, SHARED, round_up
from ...runner import Context, module_pass
from .code import Code

_WORD = 4
_MAX_ALIGNMENT = 16


@dataclass(frozen=True)
class Layout:
    offsets: dict[Variable, int]
    """Where each private, shared or constant variable starts within its space."""
    sizes: dict[Type, int]
    """The bytes taken in each of those spaces."""


def alignment_of_variable(variable: Variable) -> int:
    size = round_up(variable.size, _WORD)
    return min(size & -size, _MAX_ALIGNMENT) or _WORD


def lay_out(module: Module) -> Layout:
    offsets: dict[Variable, int] = {}
    sizes = dict.fromkeys((PRIVATE, SHARED, CONSTANT), 0)
    for variable in (*module.variables, *module.entry.variables):
        if variable.type not in sizes:
            continue
        start = offsets[variable] = round_up(sizes[variable.type], alignment_of_variable(variable))
        sizes[variable.type] = start + round_up(variable.size, _WORD)
    return Layout(offsets, sizes)


@module_pass(required=True)
def lower_variables(context: Context) -> None:
    """Turn private tables that nothing writes into constant data, and the other initializers into stores."""
    module = context.module
    start = Builder(module.entry.body.first, module.entry.body.first.first)
    tables = []
    for variable in list(module.variables):
        if variable.type is not PRIVATE or variable.initializer is None:
            continue
        accesses = accesses_of(variable)
        if accesses is not None and all(access.op is ops.LOAD for access in accesses):
            tables.append(variable)
        else:
            _initialize(start, variable)
        context.fired()
    for variable in tables:
        module.variables.append(_as_constant(variable))


def _initialize(builder: Builder, variable: Variable) -> None:
    whole = variable.size - variable.size % _WORD
    for type, offsets in ((I32, range(0, whole, _WORD)), (I8, range(whole, variable.size))):
        for offset in offsets:
            builder.store(variable, variable.initial_value(type, offset), offset)
    variable.initializer = None


def _as_constant(variable: Variable) -> Variable:
    table = Variable(variable.name, CONSTANT, variable.size, initializer=variable.initializer)
    pointers: list[tuple[Value, Value]] = [(variable, table)]
    for old, new in pointers:  # grows as it goes
        for user in list(old.uses):
            if user.op is ops.LOAD:
                user.set_arg(0, new)
            else:
                code = Code.at(user)
                pointers.append((user.result, code.emit(ops.PTRADD, new, code(ops.SEXT, user.args[1], type=I64))))
    variable.initializer = None
    return table
