"""Structured control flow: a tree of blocks, ifs and loops, with the edges that the tree implies.

A region is a list that starts and ends with a block, and has a block between any two ifs or loops. So every if has a
block before it, whose terminator holds the condition, and a block after it, where the arms join. A loop repeats until a
break. A jump can end only the last block of a region. Change the tree through `edit`, which keeps edges and phis right.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal

from . import ops
from .types import Type
from .values import Instr, Phi, Value, Variable

IfHint = Literal["flatten", "branch"]
LoopHint = Literal["unroll", "rolled", "overlap"]
"""`overlap` leaves it to the target: unrolled, the loop's loads could be in flight together."""


class Block:
    __slots__ = ("first", "last", "next", "phis", "preds", "prev", "region", "succs", "terminator")

    def __init__(self, region: Region) -> None:
        self.region = region
        self.prev: If | Loop | None = None
        self.next: If | Loop | None = None
        self.phis: list[Phi] = []
        self.first: Instr | None = None
        self.last: Instr | None = None
        self.terminator: Instr | None = None
        """A jump, or the branch of the if that follows. Without one, control falls through."""
        self.preds: list[Block] = []
        self.succs: list[Block] = []

    def instrs(self) -> list[Instr]:
        """Returns a snapshot of the instructions between the phis and the terminator."""
        found = []
        instr = self.first
        while instr is not None:
            found.append(instr)
            instr = instr.next
        return found

    def all_instrs(self) -> list[Instr]:
        found = [*self.phis, *self.instrs()] if self.phis else self.instrs()
        if self.terminator is not None:
            found.append(self.terminator)
        return found

    @property
    def jump(self) -> Instr | None:
        return self.terminator if self.next is None else None

    def insert(self, instr: Instr, before: Instr | None = None) -> None:
        """Puts a new or detached instruction before another, or else last."""
        after = self.last if before is None else before.prev
        instr.block, instr.prev, instr.next = self, after, before
        if after is None:
            self.first = instr
        else:
            after.next = instr
        if before is None:
            self.last = instr
        else:
            before.prev = instr

    def add_phi(self, phi: Phi) -> Phi:
        phi.block = self
        self.phis.append(phi)
        return phi

    def detach(self, instr: Instr) -> None:
        """Takes out an instruction or a phi, which keeps its arguments and can be inserted elsewhere."""
        if isinstance(instr, Phi):
            self.phis.remove(instr)
            return
        if instr.prev is None:
            self.first = instr.next
        else:
            instr.prev.next = instr.next
        if instr.next is None:
            self.last = instr.prev
        else:
            instr.next.prev = instr.prev
        instr.prev = instr.next = None


class Region:
    """An arm, or the body of a loop or a function. One that was cut out has no owner."""

    __slots__ = ("first", "last", "owner")

    def __init__(self, owner: If | Loop | Function | None) -> None:
        self.owner = owner
        self.first = self.last = Block(self)

    def __iter__(self) -> Iterator[Block | If | Loop]:
        block = self.first
        yield block
        while (node := block.next) is not None:
            block = node.after
            yield node
            yield block

    @property
    def is_empty(self) -> bool:
        return self.first is self.last and self.first.first is None and self.first.terminator is None

    def blocks(self) -> list[Block]:
        """Returns a snapshot of the blocks at every depth, in program order.

        Only a back edge leads to an earlier one.
        """
        found = []
        pending = [self.first]
        while pending:
            block = pending.pop()
            found.append(block)
            node = block.next
            if node is None:
                continue
            if isinstance(node, If):
                pending += (node.after, node.orelse.first, node.then.first)
            else:
                pending += (node.after, node.body.first)
        return found

    def instrs(self) -> list[Instr]:
        """Returns a snapshot of every instruction, phis and terminators too, in program order."""
        found: list[Instr] = []
        for block in self.blocks():
            found += block.phis
            instr = block.first
            while instr is not None:
                found.append(instr)
                instr = instr.next
            if block.terminator is not None:
                found.append(block.terminator)
        return found

    def nesting(self) -> int:
        """Returns the most ifs and loops round any of its blocks."""
        depths = {self: 0}
        for block in self.blocks():
            if block.next is not None:
                depths.update(dict.fromkeys(block.next.regions, depths[block.region] + 1))
        return max(depths.values())

    def ifs(self) -> list[If]:
        """Returns the ifs, inner before outer, and otherwise in program order."""
        return [block.prev for block in self.blocks() if isinstance(block.prev, If)]

    def loops(self) -> list[Loop]:
        """Returns the loops, inner before outer, and otherwise in program order."""
        return [block.prev for block in self.blocks() if isinstance(block.prev, Loop)]


class If:
    __slots__ = ("after", "before", "hint", "orelse", "then")

    def __init__(self, before: Block, after: Block, hint: IfHint | None) -> None:
        self.before, self.after = before, after
        self.then, self.orelse = Region(self), Region(self)
        self.hint = hint

    @property
    def branch(self) -> Instr:
        assert self.before.terminator is not None
        return self.before.terminator

    @property
    def condition(self) -> Value:
        return self.branch.args[0]

    @property
    def arms(self) -> tuple[Region, Region]:
        return self.then, self.orelse

    @property
    def regions(self) -> tuple[Region, Region]:
        """For code that treats ifs and loops alike."""
        return self.arms


class Loop:
    __slots__ = ("after", "before", "body", "factor", "hint")

    def __init__(self, before: Block, after: Block, hint: LoopHint | None, factor: int) -> None:
        self.before, self.after = before, after
        self.body = Region(self)
        self.hint = hint
        self.factor = factor
        """The source asks for this many copies of the body, if above 1."""

    @property
    def header(self) -> Block:
        return self.body.first

    @property
    def regions(self) -> tuple[Region]:
        return (self.body,)


class Function:
    def __init__(self, name: str, param_types: Sequence[Type] = (), result_types: Sequence[Type] = ()) -> None:
        self.name = name
        self.params = [Value(type) for type in param_types]
        self.result_types = list(result_types)
        """Falling off the end returns undefined values."""
        self.variables: list[Variable] = []
        """Private memory that lasts for one call, and starts undefined."""
        self.body = Region(self)


@dataclass(eq=False)
class Module:
    """One entry point and what it reaches. Functions do not recurse."""

    stage: str
    entry: Function
    """Has no parameters or results."""
    callees: dict[str, Function] = field(default_factory=dict)
    variables: list[Variable] = field(default_factory=list)
    """A private one starts with its initializer, or else undefined."""
    workgroup_size: tuple[int, int, int] | None = None
    """None outside compute shaders, and for kernels that take it from the launch."""
    warnings: list[str] = field(default_factory=list)
    """What the front end had to leave out. Neither the text form nor a clone has them."""

    @property
    def functions(self) -> list[Function]:
        return [*self.callees.values(), self.entry]

    @property
    def scopes(self) -> list[list[Variable]]:
        """Its own list of variables, then each function's. They may be changed in place."""
        return [self.variables, *(function.variables for function in self.functions)]


def enclosing_loop(block: Block) -> Loop | None:
    owner = block.region.owner
    while isinstance(owner, If):
        owner = owner.before.region.owner
    return owner if isinstance(owner, Loop) else None


def implied_succs(block: Block) -> list[Block]:
    """Returns where the tree says that control goes from a block. A return has no successor."""
    node, owner, jump = block.next, block.region.owner, block.jump
    if isinstance(node, If):
        return [node.then.first, node.orelse.first]
    if node is not None:
        return [node.header]
    if jump is not None:
        loop = None if jump.op is ops.RETURN else enclosing_loop(block)
        if loop is None:
            return []
        return [loop.after if jump.op is ops.BREAK else loop.header]
    if isinstance(owner, If):
        return [owner.after]
    return [owner.header] if isinstance(owner, Loop) else []
