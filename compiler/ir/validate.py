"""Checks every invariant of the IR: the tree, its edges, phis, types, dominance and use lists."""

from collections.abc import Container, Iterable
from itertools import chain
from typing import NoReturn

from ..errors import InvalidIRError
from . import ops
from .cfg import Block, Function, If, Loop, Module, enclosing_loop, implied_succs
from .dominance import Dominance
from .printer import Printer
from .ssa import use_block
from .typecheck import type_problem
from .types import PRIVATE
from .values import Instr, Phi, Value


def validate(module: Module) -> None:
    """Raises InvalidIRError, naming the block and the instruction as `format_module` prints them."""
    if module.entry.params or module.entry.result_types:
        raise InvalidIRError("the entry point cannot have parameters or results")
    uses: dict[Value, dict[Instr, int]] = {}
    for variable in module.variables:
        if variable.type.kind != "pointer":
            raise InvalidIRError(f"variable {variable.name}: {variable.type} is not an address space")
        uses[variable] = {}
    for function in module.functions:
        _FunctionValidator(module, function, uses).check()
    for value, users in uses.items():
        if value.uses != users:
            raise InvalidIRError(f"the use list of {Printer(module).name(value)} does not match its users")


class _FunctionValidator:
    def __init__(self, module: Module, function: Function, uses: dict[Value, dict[Instr, int]]) -> None:
        self._module = module
        self._function = function
        self._uses = uses
        self._dominance = Dominance(function)
        self._contents = {block: block.all_instrs() for block in self._dominance.blocks}
        self._instrs = dict.fromkeys(chain.from_iterable(self._contents.values()))
        self._everywhere: set[Value] = {*module.variables, *function.variables, *function.params}
        uses.update({value: {} for value in (*function.variables, *function.params)})
        uses.update({result: {} for instr in self._instrs for result in instr.results})

    def check(self) -> None:
        if any(variable.type is not PRIVATE for variable in self._function.variables):
            self._fail(self._function.body.first, "a function's own variables must be private")
        implied_preds: dict[Block, list[Block]] = {block: [] for block in self._contents}
        for block in self._contents:
            self._check_place(block)
            for succ in block.succs:
                implied_preds[succ].append(block)
        for block, contents in self._contents.items():
            if len(block.preds) != len(implied_preds[block]) or set(block.preds) != set(implied_preds[block]):
                self._fail(block, "its predecessors are not those that the tree implies")
            for phi in block.phis:
                self._check_phi(phi, block)
                self._check_instr(phi, block, ())  # a phi reads before the block starts
            earlier: set[Instr] = set(block.phis)
            for instr in contents[len(block.phis) :]:
                self._check_instr(instr, block, earlier)
                earlier.add(instr)

    def _fail(self, block: Block, problem: str, instr: Instr | None = None, *named: Block | Value) -> NoReturn:
        printer = Printer(self._module)
        place = f"function {self._function.name}, block {printer.name(block)}"
        if instr is not None:
            place += f", `{printer.instr(instr)}`"
        raise InvalidIRError(f"{place}: {problem.format(*map(printer.name, named)) if named else problem}")

    def _check_place(self, block: Block) -> None:
        node, terminator = block.next, block.terminator
        if node is None:
            in_place = block.region.last is block
            allowed: Iterable[ops.Op | None] = (None, *ops.JUMPS)
        else:
            in_place = node.before is block and node.after.prev is node and node.after.region is block.region
            allowed = (ops.BRANCH if isinstance(node, If) else None,)
        if not in_place:
            self._fail(block, "the tree's links disagree")
        if (terminator.op if terminator else None) not in allowed:
            self._fail(block, "it ends in the wrong terminator", terminator)
        if terminator and terminator.op in (ops.BREAK, ops.CONTINUE) and enclosing_loop(block) is None:
            self._fail(block, "it is outside any loop", terminator)
        if block.succs != implied_succs(block):
            self._fail(block, "its successors are not those that the tree implies")

    def _check_phi(self, phi: Phi, block: Block) -> None:
        if block.prev is None and not isinstance(block.region.owner, Loop):
            self._fail(block, "a phi belongs in a loop's header, or after an if or a loop", phi)
        preds, sources = set(block.preds), set(phi.sources)
        for source in phi.sources:
            if source not in preds:
                self._fail(block, "the phi has an input from {}, which is not a predecessor", phi, source)
        for pred in block.preds:
            if pred not in sources:
                self._fail(block, "the phi has no input from its predecessor {}", phi, pred)
        if not len(sources) == len(phi.sources) == len(phi.args):
            self._fail(block, "the phi has several inputs from one predecessor", phi)

    def _check_instr(self, instr: Instr, block: Block, earlier: Container[Instr]) -> None:
        """Checks one instruction. `earlier` holds those before it in its block, where most arguments come from."""
        if instr.block is not block:
            self._fail(block, "it believes that it is in {}", instr, instr.block)
        if problem := type_problem(instr) or (instr.op.function is None and self._context_problem(instr, block)):
            self._fail(block, problem, instr)
        for index, value in enumerate(instr.args):
            if not value.is_literal:
                if value.instr not in earlier:
                    self._check_distant_use(instr, index)
                users = self._uses[value]
                users[instr] = users.get(instr, 0) + 1

    def _check_distant_use(self, user: Instr, index: int) -> None:
        value = user.args[index]
        if value.instr is None:
            if value not in self._everywhere:
                self._fail(user.block, "it uses a variable or parameter that is not in scope", user)
            return
        if value.instr not in self._instrs:
            self._fail(user.block, "it uses the result of a deleted instruction", user)
        home, block, order = value.instr.block, use_block(user, index), self._dominance.order
        # Even in unreachable code a definition comes first, so that passes can rely on program order.
        comes_first = order[home] < order[block] or (home is block and isinstance(user, Phi))
        if not (comes_first and self._dominance.dominates(home, block)):
            self._fail(user.block, "the definition of {} does not dominate this use", user, value)

    def _context_problem(self, instr: Instr, block: Block) -> str | None:
        op = instr.op
        if op is ops.RETURN:
            if [arg.type for arg in instr.args] != self._function.result_types:
                return "the values do not fit the function's results"
        elif op.effect is ops.Effect.CONTROL:
            if instr is not block.terminator and not isinstance(instr, Phi):
                return "it stands among the block's ordinary instructions"
        elif op is ops.CALL:
            callee = self._module.callees.get(instr.attrs["function"])
            if callee is None:
                return "there is no such function"
            expected = [param.type for param in callee.params], callee.result_types
            if ([arg.type for arg in instr.args], [result.type for result in instr.results]) != expected:
                return "the types do not fit the function"
        elif op is ops.OUTPUT and block.region is not self._module.entry.body:
            return "outputs belong in the entry point, outside any if or loop"
        return None
