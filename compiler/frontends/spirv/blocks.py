"""Describes a function's blocks and branches to the structuriser."""

from dataclasses import dataclass, field

from ...errors import CompileError
from ...ir.cfg import IfHint
from ..structurize import Branch, Exit, Goto, Node, Return, Switch, Unreachable
from ..structurize.flow import Flow, make_vertices
from .binary import OPERAND_ERRORS, Instruction, Words, locate, malformed, not_supported
from .declarations import literal
from .scope import Scope

KILLS = ("Kill", "TerminateInvocation")
_TERMINATORS = frozenset(
    ("Branch", "BranchConditional", "Switch", "Return", "ReturnValue", "Unreachable", "AbortKHR", *KILLS)
)

_SELECTION_HINTS: dict[int, IfHint] = {0x1: "flatten", 0x2: "branch"}
_UNROLL, _DONT_UNROLL, _PARTIAL_COUNT = 0x1, 0x2, 0x100
_LITERALS_BEFORE_PARTIAL_COUNT = 0xF8


@dataclass(eq=False)
class SpirvBlock:
    label: int
    terminator: Instruction
    """Until that is read, the block's OpLabel."""
    phis: list[Instruction] = field(default_factory=list)
    body: list[Instruction] = field(default_factory=list)
    merge: Instruction | None = None

    def __str__(self) -> str:
        return f"%{self.label}"


class Graph:
    """The nodes of one function. Each has a SpirvBlock as its key."""

    def __init__(self, scope: Scope, body: list[Instruction], parameters: list[Instruction]) -> None:
        self._scope = scope
        self._instructions = parameters + body
        self._result_types: dict[int, int] = {}
        self._nodes = {block.label: Node(block) for block in _split_blocks(body)}
        self.entry = next(iter(self._nodes.values()))
        for node in self._nodes.values():
            self._describe(node)
        self._vertices = make_vertices(self.entry)
        self._flow = Flow(self._vertices[self.entry])
        self.has_kill = any(node.key.terminator.name in KILLS for node in self._nodes.values())
        if self.has_kill:
            self._continue_after_kills()

    def dominates(self, dominator: Node, node: Node) -> bool:
        """In the graph as it was written, where a kill leads nowhere."""
        vertices = self._vertices
        return node not in vertices or (
            dominator in vertices and self._flow.dominates(vertices[dominator], vertices[node])
        )

    def _node(self, label: int) -> Node:
        if label not in self._nodes:
            raise CompileError(f"%{label} is not a block of this function")
        if self._nodes[label] is self.entry:
            raise CompileError("nothing may branch to a function's first block")
        return self._nodes[label]

    def _describe(self, node: Node) -> None:
        block: SpirvBlock = node.key
        hint, phi_types = None, []
        try:
            for instruction in block.phis:
                type = self._scope.type(instruction.operands[0])
                phi_types += type.scalars
                self._scope.b.charge(len(instruction.operands) // 2 * type.width)
            if block.merge is not None:
                instruction = block.merge
                merge = self._node(instruction.operands[0])
                if instruction.name == "LoopMerge":
                    node.loop_merge = merge
                    _apply_loop_control(node, instruction.operands[2:])
                else:
                    hint = _SELECTION_HINTS.get(instruction.operands[1] & 0x3)
            instruction = block.terminator
            node.phi_types, node.exit = phi_types, self._exit(instruction, hint)
        except OPERAND_ERRORS as error:
            raise locate(error, instruction) from None

    def _exit(self, terminator: Instruction, hint: IfHint | None) -> Exit:
        name, operands, _ = terminator
        if name == "Branch":
            return Goto(self._node(operands[0]))
        if name == "BranchConditional":
            return Branch(self._node(operands[1]), self._node(operands[2]), hint)
        if name == "Switch":
            step = 3 if self._is_64_bit(operands[0]) else 2
            rows = [operands[start : start + step] for start in range(2, len(operands), step)]
            cases = [(literal(row[: step - 1]), self._node(row[step - 1])) for row in rows]
            return Switch(self._node(operands[1]), cases, hint)
        if name == "AbortKHR":
            raise not_supported(name, "instruction")
        return Return() if name in ("Return", "ReturnValue") else Unreachable()

    def _is_64_bit(self, id: int) -> bool:
        """A switch cannot be read without its selector's type, and that is needed before any code is translated."""
        types = self._scope.types
        if not self._result_types:
            candidates = [operands for _, operands, _ in self._instructions if len(operands) > 1]
            self._result_types = {operands[1]: operands[0] for operands in candidates if operands[0] in types}
        return (types[self._result_types[id]] if id in self._result_types else self._scope.type_of(id)).size == 8

    def _continue_after_kills(self) -> None:
        """A killed lane needs no jump, so its block leads to the merge of the innermost construct, if there is one."""
        merges: dict[Node, Node | None] = {self.entry: None}
        nodes = [self.entry]
        for node in nodes:  # grows as it goes
            block: SpirvBlock = node.key
            outer = inner = merges[node]
            reached = []
            if block.merge is not None:
                inner = self._nodes[block.merge.operands[0]]
                reached.append((inner, outer))
            for target, merge in reached + [(successor, inner) for successor in node.successors()]:
                if target not in merges:
                    merges[target] = merge
                    nodes.append(target)
            if block.terminator.name in KILLS and outer is not None:
                node.exit = Goto(outer)


def _split_blocks(instructions: list[Instruction]) -> list[SpirvBlock]:
    blocks = []
    block = None
    for instruction in instructions:
        name = instruction.name
        if block is None:
            if name != "Label" or not instruction.operands:
                raise malformed(instruction, "a block must start with OpLabel and an id")
            block = SpirvBlock(instruction.operands[0], instruction)
            blocks.append(block)
        elif name in _TERMINATORS:
            block.terminator, block = instruction, None
        elif name == "Phi":
            block.phis.append(instruction)
        elif name in ("SelectionMerge", "LoopMerge"):
            block.merge = instruction
        elif name == "Label":
            break
        else:
            block.body.append(instruction)
    if block is not None:
        raise malformed(block.terminator, "the block does not end in a branch or a return")
    return blocks


def _apply_loop_control(node: Node, control: Words) -> None:
    mask = control[0]
    if mask & _DONT_UNROLL:
        node.loop_hint = "rolled"
    elif mask & _PARTIAL_COUNT:
        node.unroll_factor = max(control[1 + (mask & _LITERALS_BEFORE_PARTIAL_COUNT).bit_count()], 1)
    elif mask & _UNROLL:
        node.loop_hint = "unroll"
