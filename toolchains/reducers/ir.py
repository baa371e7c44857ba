"""Shrinks a module of the built-in compiler's IR.

Every edit keeps the module valid, so each attempt is worth its compiles. Most replace a value, and then all the code
that only it needed goes with it.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

from ...compiler.errors import CompileError
from ...compiler.ir import (
    FALSE,
    TRUE,
    Block,
    Function,
    If,
    Instr,
    Loop,
    Module,
    Phi,
    Value,
    const,
    edit,
    format_module,
    ops,
    parse_module,
    validate,
)
from ...compiler.ir.clone import clone_module
from ...compiler.knobs import Knobs
from ...compiler.passes.dead_code import remove_dead_code
from ...compiler.passes.dead_control_flow import remove_dead_control_flow
from ...compiler.pipeline import configure
from ...compiler.runner import Runner, Steps
from .candidates import Edit, Test, try_in_chunks

Sites = Callable[[Function], Sequence[Any]]

# Tidying may itself remove the symptom, as when one of these passes is at fault. So there is less to fall back on.
_TIDYINGS: Sequence[Steps] = ([[remove_dead_control_flow, remove_dead_code]], [remove_dead_code], [])


def is_ir(data: bytes) -> bool:
    try:
        validate(parse_module(data.decode(errors="replace")))
    except (CompileError, RecursionError):
        return False
    return True


def shrink_ir(data: bytes, test: Test) -> None:
    reducer = _Reducer(parse_module(data.decode(errors="replace")), test)
    kinds: list[tuple[Sites, Callable[[Any], None]]] = [
        (_effects, Instr.remove),
        (_definitions, partial(_replace, _nearest_value)),
        (_definitions, partial(_replace, _first_value)),
        (_ifs, partial(_decide, FALSE)),
        (_ifs, partial(_decide, TRUE)),
        (lambda function: function.body.loops(), _skip_loop),
        (_definitions, partial(_replace, _constant)),
    ]
    edits = [Edit(partial(reducer.count, sites), partial(reducer.attempt, sites, apply)) for sites, apply in kinds]
    while reducer.choose_tidying() | try_in_chunks(edits):
        pass


class _Reducer:
    def __init__(self, module: Module, test: Test) -> None:
        self._module, self._test = module, test
        self._knobs = configure().knobs
        self._tidying: Steps = []

    def choose_tidying(self) -> bool:
        """Takes the most thorough tidying that keeps the symptom, and returns whether that shrank the module."""
        for self._tidying in _TIDYINGS:
            if (tidied := self._tidied(clone_module(self._module))) is None:
                continue
            if _size(tidied) == _size(self._module):
                return False
            if self._keep(tidied):
                return True
        return False

    def count(self, sites: Sites) -> int:
        return len(_everywhere(self._module, sites))

    def attempt(self, sites: Sites, apply: Callable[[Any], None], chunk: slice) -> bool:
        module = clone_module(self._module)
        for site in _everywhere(module, sites)[chunk]:
            apply(site)
        tidied = self._tidied(module)
        return tidied is not None and _size(tidied) < _size(self._module) and self._keep(tidied)

    def _tidied(self, module: Module) -> Module | None:
        """Removes what an edit made dead. Returns None if the result is of no use."""
        try:
            Runner(module, Knobs(self._knobs)).run(self._tidying)
            called = {instr.attrs["function"] for instr in _everywhere(module, _instructions) if instr.op is ops.CALL}
            module.callees = {name: function for name, function in module.callees.items() if name in called}
            validate(module := clone_module(module))
        except (CompileError, RecursionError):  # These passes are the installed compiler's, which may have the bug.
            return None
        return module if _endless_loops(module) <= _endless_loops(self._module) else None

    def _keep(self, module: Module) -> bool:
        if is_kept := self._test(format_module(module).encode()):
            self._module = module
        return is_kept


def _everywhere(module: Module, sites: Sites) -> list[Any]:
    return [site for function in module.functions for site in sites(function)]


def _size(module: Module) -> int:
    return len(_everywhere(module, _instructions))


def _endless_loops(module: Module) -> int:
    return sum(not loop.after.preds for function in module.functions for loop in function.body.loops())


def _instructions(function: Function) -> list[Instr]:
    return function.body.instrs()


def _effects(function: Function) -> list[Instr]:
    return [instr for instr in function.body.instrs() if instr.op.effect is ops.Effect.WRITE and not instr.is_used]


def _definitions(function: Function) -> list[Instr]:
    return [instr for instr in function.body.instrs() if instr.is_used]


def _ifs(function: Function) -> list[If]:
    return function.body.ifs()


def _decide(condition: Value, node: If) -> None:
    node.branch.set_arg(0, condition)


def _skip_loop(loop: Loop) -> None:
    """Makes a loop end before its first instruction. Whatever it left for later code becomes a constant."""
    exit = edit.insert_if(loop.header, loop.header.first, TRUE)
    edit.add_jump(exit.then.first, ops.BREAK, phi_input=lambda phi: _constant(phi.result) or phi.args[0])


def _replace(choose: Callable[[Value], Value | None], instr: Instr) -> None:
    for result in instr.results:
        if result.uses and (other := choose(result)):
            result.replace_uses(other)
    if not instr.is_used:
        instr.remove()


def _constant(value: Value) -> Value | None:
    """Returns a constant that no rule of algebra treats specially."""
    return None if value.type.kind == "pointer" else const(value.type, 3)


def _nearest_value(value: Value) -> Value | None:
    """Returns an operand of the same type, or else the latest such value before this one."""
    instr = value.instr
    assert instr is not None
    operands = () if isinstance(instr, Phi) else instr.args
    like = (other for other in (*operands, *_values_before(instr)) if other.type is value.type)
    return next((other for other in like if not other.is_literal), None)


def _first_value(value: Value) -> Value | None:
    """Returns the first value of the same type. It is usually an input, so it needs little code and does not fold."""
    assert value.instr is not None
    return next((other for other in reversed(list(_values_before(value.instr))) if other.type is value.type), None)


def _values_before(instr: Instr) -> Iterator[Value]:
    """Yields values that dominate an instruction, nearest first."""
    block: Block | None = instr.block
    earlier = None if isinstance(instr, Phi) else instr.prev
    while block:
        while earlier:
            yield from earlier.results
            earlier = earlier.prev
        if not (isinstance(instr, Phi) and block is instr.block):
            yield from (phi.result for phi in block.phis)
        node = block.prev or block.region.owner
        block = node.before if isinstance(node, If | Loop) else None
        earlier = block.last if block else None
