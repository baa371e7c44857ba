"""Translates a function's control flow.

Blocks are translated first, each into a detached IR block, so that a branch on a constant takes its dead side out of
the graph. The structuriser then says where the code of the others goes.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

from ...errors import CompileError, UnsupportedError
from ...ir import Block, Builder, Const, Function, Phi, Value
from ...ir.memory import has_side_effect
from ...ir.types import BOOL
from ..structurize import Branch, Goto, Node, Return, Switch, Unreachable, structurize
from ..structurize.flow import Flow, make_vertices
from .context import Context
from .emitter import detached_block
from .errors import at_line
from .instructions import Scope
from .syntax import BasicBlock, Definition, Instruction
from .tokens import is_integer


@dataclass(eq=False)
class _Chain:
    """Blocks that always follow one another. They become one node of the graph."""

    node: Node
    code: Block = field(default_factory=detached_block)
    phis: list[Value] = field(default_factory=list)
    """Placeholders, until the structuriser makes the real phis."""
    operands: Sequence[Value] = ()
    phi_inputs: dict[Node, list[Value]] = field(default_factory=dict)


class FunctionTranslator(Scope):
    def __init__(self, context: Context, definition: Definition, function: Function) -> None:
        super().__init__(context, function.variables)
        self._definition = definition
        self._function = function
        self._nodes: dict[str, Node] = {}
        self._chains: dict[Node, _Chain] = {}
        self._predecessors: dict[str, list[_Chain]] = {}
        self._placeholders: dict[Value, Value] = {}
        self._defined_in: dict[str, _Chain] = {}
        self._cross_chain_uses: dict[tuple[_Chain, _Chain], tuple[str, int]] = {}
        self._line = definition.line
        self._builder = Builder(function.body.first)
        self._chain = self._entry = self._begin(next(iter(definition.blocks)))
        self._b.move_to_end(self._entry.code)

    def translate(self) -> None:
        """Translates the body. The parameters must already have their values."""
        try:
            order, headers = _reverse_postorder(self._definition)
            if order[0].name in headers or order[0].phis:
                raise CompileError("the entry block cannot be branched to, nor have phis")
            self._translate_block(order[0])
            for block in order[1:]:
                if block.name in self._predecessors:
                    self._enter(block, block.name in headers)
                    self._translate_block(block)
            self._line = self._definition.line
            self._check_graph()
            structurize(self._function, self._builder, self._entry.node, self)
        except CompileError as error:
            raise at_line(self._line, error) from None
        _remove_unused(self._function)

    def local(self, name: str) -> list[Value]:
        defining = self._defined_in.get(name, self._entry)
        if defining is not self._chain and defining is not self._entry:
            self._cross_chain_uses.setdefault((defining, self._chain), (name, self._line))
        return super().local(name)

    def emit_node(self, node: Node, phis: list[Value]) -> Sequence[Value]:
        chain = self._chains[node]
        for placeholder, phi in zip(chain.phis, phis, strict=True):
            placeholder.replace_uses(phi)
            self._placeholders[placeholder] = phi
        for instr in chain.code.instrs():
            self._builder.block.insert(instr, self._builder.before)
        return self._real(chain.operands)

    def phi_inputs(self, source: Node, target: Node) -> Sequence[Value]:
        return self._real(self._chains[source].phi_inputs[target])

    def _real(self, values: Sequence[Value]) -> list[Value]:
        return [self._placeholders.get(value, value) for value in values]

    def _node(self, name: str) -> Node:
        if name not in self._nodes:
            self._nodes[name] = Node(f"%{name} (line {self._definition.blocks[name].line})")
        return self._nodes[name]

    def _begin(self, name: str) -> _Chain:
        node = self._node(name)
        self._chains[node] = _Chain(node)
        return self._chains[node]

    def _enter(self, block: BasicBlock, is_header: bool) -> None:
        node, predecessors = self._node(block.name), self._predecessors[block.name]
        is_join = is_header or len(predecessors) > 1
        self._chain = (
            self._begin(block.name) if is_join or not isinstance(predecessors[0].node.exit, Goto) else predecessors[0]
        )
        self._b.move_to_end(self._chain.code)
        if is_join:
            node.phi_types = [type for phi in block.phis for type in phi.type.held_as]
            values = self._chain.phis = [Phi(type).result for type in node.phi_types]
        else:
            values = predecessors[0].phi_inputs[node]
        remaining = iter(values)
        for phi in block.phis:
            self.values[phi.name] = [next(remaining) for _ in phi.type.held_as]
            self._defined_in[phi.name] = self._chain

    def _translate_block(self, block: BasicBlock) -> None:
        chain = self._chain
        *body, terminator = block.instructions
        for instruction in body:
            self._line = instruction.line
            self.run(instruction)
            self._defined_in[instruction.name] = chain
        self._line = terminator.line
        for name in dict.fromkeys(self._set_exit(terminator)):
            self._predecessors.setdefault(name, []).append(chain)
            target = self._definition.blocks[name]
            chain.phi_inputs[self._node(name)] = [
                value for phi in target.phis for value in self._input(phi, block.name)
            ]
            if terminator.loop and self._node(name) in self._chains:
                _set_loop_hint(self._node(name), self._context.source.loop_properties(terminator.loop))

    def _input(self, phi: Instruction, source: str) -> list[Value]:
        self._line = phi.line
        if source not in phi.inputs:
            raise CompileError(f"the phi has no input from %{source}")
        return self.operand(phi.inputs[source])

    def _set_exit(self, terminator: Instruction) -> list[str]:
        """Sets the current node's exit from a terminator, and returns the names of its successors."""
        chain, node, labels = self._chain, self._chain.node, terminator.labels
        operands = [self.operand(operand) for operand in terminator.operands]
        chain.operands = operands[0] if operands else []
        if terminator.opcode == "ret":
            if [value.type for value in chain.operands] != self._function.result_types:
                raise CompileError(f"the function returns {self._definition.result}")
            node.exit = Return()
            return []
        if not operands:
            node.exit = Goto(self._node(labels[0])) if labels else Unreachable()
            return list(labels)

        default, cases = self._cases(terminator, operands)
        targets = [default, *cases.values()]
        if not cases:
            node.exit, chain.operands = Goto(self._node(default)), []
        elif chain.operands[0].type is BOOL:
            node.exit = Branch(self._node(cases.get(1, default)), self._node(cases.get(0, default)))
        else:
            node.exit = Switch(self._node(default), [(value, self._node(name)) for value, name in cases.items()])
        return targets

    def _cases(self, terminator: Instruction, operands: list[list[Value]]) -> tuple[str, dict[int, str]]:
        """Reads a branch or a switch as a default and other cases, leaving out those that cannot be taken."""
        types = [[value.type for value in operand] for operand in operands]
        if terminator.opcode == "br":
            if types != [[BOOL]]:
                raise CompileError("a branch needs a condition of type i1")
            default, cases = terminator.labels[1], {1: terminator.labels[0]}
        else:
            numbers = [value.bits for operand in operands[1:] for value in operand if isinstance(value, Const)]
            is_integer_type = len(types[0]) == 1 and types[0][0].kind in ("int", "bool")
            if not is_integer_type or any(other != types[0] for other in types) or len(set(numbers)) < len(types) - 1:
                raise CompileError("a switch needs an integer, and distinct constants of its type")
            default, cases = terminator.labels[0], dict(zip(numbers, terminator.labels[1:], strict=True))
        if isinstance(selector := operands[0][0], Const):
            return cases.get(selector.bits, default), {}
        cases = {value: name for value, name in cases.items() if not self._is_unreachable(name)}
        if cases and self._is_unreachable(default):
            default = cases.popitem()[1]
        return default, {value: name for value, name in cases.items() if name != default}

    def _is_unreachable(self, name: str) -> bool:
        return self._definition.blocks[name].instructions[0].opcode == "unreachable"

    def _check_graph(self) -> None:
        for chain in self._chains.values():
            for node in chain.node.successors():
                if node not in self._chains:  # it was first reached after its place in reverse postorder
                    raise UnsupportedError(f"irreducible control flow: the loop through {node.key} has several entries")
        if self._cross_chain_uses:
            vertices = make_vertices(self._entry.node)
            flow = Flow(vertices[self._entry.node])
            for (defining, user), (name, line) in self._cross_chain_uses.items():
                if not flow.dominates(vertices[defining.node], vertices[user.node]):
                    raise CompileError(f"line {line}: %{name} is not defined on every path to here")


def _reverse_postorder(definition: Definition) -> tuple[list[BasicBlock], set[str]]:
    """Returns the reachable blocks in reverse postorder, and the names of the loop headers."""
    entry = next(iter(definition.blocks.values()))
    finished: dict[str, BasicBlock] = {}
    seen, headers = {entry.name}, set()
    stack = [(entry, reversed(entry.instructions[-1].labels))]
    while stack:
        block, labels = stack[-1]
        name = next(labels, None)
        if name is None:
            finished[block.name] = block
            stack.pop()
        elif name not in definition.blocks:
            raise CompileError(f"line {block.instructions[-1].line}: there is no block %{name}")
        elif name not in seen:
            seen.add(name)
            stack.append((definition.blocks[name], reversed(definition.blocks[name].instructions[-1].labels)))
        elif name not in finished:
            headers.add(name)
    return list(reversed(finished.values())), headers


def _set_loop_hint(header: Node, properties: list[str]) -> None:
    count = dict(zip(properties, properties[2:], strict=False)).get('!"llvm.loop.unroll.count"', "")
    factor = int(count) if is_integer(count) else None
    if factor == 1 or '!"llvm.loop.unroll.disable"' in properties:
        header.loop_hint = "rolled"
    elif factor is not None:
        header.unroll_factor = max(factor, 1)
    elif '!"llvm.loop.unroll.full"' in properties or '!"llvm.loop.unroll.enable"' in properties:
        header.loop_hint = "unroll"


def _remove_unused(function: Function) -> None:
    """Removes unused instructions and variables.

    Scalarising leaves many, and an unused address would keep its variable in memory.
    """
    for block in reversed(function.body.blocks()):
        for instr in reversed(block.instrs()):
            if not instr.is_used and not has_side_effect(instr):
                instr.remove()
    function.variables[:] = [variable for variable in function.variables if variable.uses]
