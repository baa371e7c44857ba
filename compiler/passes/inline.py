"""Replaces every call with the code of the function that it calls."""

from collections import Counter
from graphlib import CycleError, TopologicalSorter

from .. import limits
from ..errors import UnsupportedError
from ..ir import Builder, Function, Instr, Module, Value, edit, ops, undef
from ..ir.clone import clone_region
from ..runner import Context, module_pass
from .lower_returns import remove_early_returns
from .unwrap import enforce_nesting

_CallGraph = dict[Function, list[Function]]
"""The callee of each call."""


@module_pass()
def inline(context: Context) -> None:
    """Inline all calls. If this is off, they are inlined just before the back end, too late to be optimised."""
    module = context.module
    if not module.callees:
        return
    calls = _calls_from_entry(module)
    graph = {function: [callee for _, callee in sites] for function, sites in calls.items()}
    callees_first = _callees_first(graph)
    _enforce_limits(callees_first, graph)
    calls_left = Counter(callee for callees in graph.values() for callee in callees)
    for function in callees_first:
        # Backwards, so that splitting a block never moves the code after the next call.
        for call, callee in reversed(calls[function]):
            calls_left[callee] -= 1
            results = (_copy_body if calls_left[callee] else _move_body)(callee, call, function)
            call.replace_with(*(results or [undef(type) for type in callee.result_types]))
    enforce_nesting(module.entry)
    for callee in module.callees.values():
        edit.delete(callee.body)
    context.fired(max(sum(map(len, calls.values())), 1))
    module.callees = {}


@module_pass(required=True)
def leave_one_body(context: Context) -> None:
    """Remove the calls and returns that the pipeline left, since no target has them."""
    inline.run(context)
    entry = context.module.entry
    context.fired(remove_early_returns(entry))
    if entry.body.last.jump:
        edit.remove_jump(entry.body.last)
        context.fired()


def _calls_from_entry(module: Module) -> dict[Function, list[tuple[Instr, Function]]]:
    """Returns the calls in each function that the entry point reaches, once its early returns are gone."""
    calls: dict[Function, list[tuple[Instr, Function]]] = {}
    pending = [module.entry]
    while pending:
        if (function := pending.pop()) not in calls:
            remove_early_returns(function)
            sites = [instr for instr in function.body.instrs() if instr.op is ops.CALL]
            calls[function] = [(call, module.callees[call.attrs["function"]]) for call in sites]
            pending += [callee for _, callee in calls[function]]
    return calls


def _callees_first(graph: _CallGraph) -> list[Function]:
    try:
        return list(TopologicalSorter(graph).static_order())
    except CycleError as error:
        raise UnsupportedError(f"recursion, through {error.args[1][0].name}") from error


def _enforce_limits(callees_first: list[Function], graph: _CallGraph) -> None:
    """Refuses an exponential tree of calls before anything is copied."""
    sizes: dict[Function, int] = {}
    depths: dict[Function, int] = {}
    for function in callees_first:
        own_size = len(function.body.instrs()) + len(function.variables)
        sizes[function] = own_size + sum(sizes[callee] for callee in graph[function])
        depths[function] = max((depths[callee] + 1 for callee in graph[function]), default=0)
        limits.enforce(sizes[function], limits.MAX_INSTRUCTIONS, f"instructions after inlining into {function.name}")
        limits.enforce(depths[function], limits.MAX_NESTING, "levels of calls")


def _returned_by(function: Function) -> list[Value]:
    jump = function.body.last.jump
    return jump.args if jump else []


def _copy_body(callee: Function, call: Instr, caller: Function) -> list[Value]:
    variables = [variable.copy() for variable in callee.variables]
    caller.variables += variables
    values = dict(zip([*callee.params, *callee.variables], [*call.args, *variables], strict=True))
    clone_region(callee.body, Builder.at(call), values)
    return [values.get(value, value) for value in _returned_by(callee)]


def _move_body(callee: Function, call: Instr, caller: Function) -> list[Value]:
    caller.variables += callee.variables
    for param, arg in zip(callee.params, call.args, strict=True):
        param.replace_uses(arg)
    edit.paste(edit.cut(callee.body.first, callee.body.last), call.block, call)
    return _returned_by(callee)
