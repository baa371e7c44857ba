"""Finds the code whose effects become undefined when a lane branches on an undefined value.

Another valid run could take the other side. That run rejoins this one after the if, unless a jump leads out of it:
then after the loop, after the call, or never. Whatever could be written until then is undefined.
"""

from dataclasses import dataclass

from ..ir import Block, Function, If, Instr, Loop, Module, ops
from ..ir.cfg import enclosing_loop

_WRITES = (ops.STORE, ops.ATOMIC, ops.IMAGE_STORE, ops.IMAGE_ATOMIC)

Scope = If | Loop | Function


@dataclass(frozen=True, eq=False)
class UndefRegion:
    """The code that a lane may or may not have run, and the writes in it."""

    scope: Scope
    """The construct after which the lane's path is known again. For the entry point, that is never."""
    writes: list[Instr]
    blocks: set[Block]
    """The blocks in the scope, and in the functions that it calls."""


def undef_region_at_branch(module: Module, node: If) -> UndefRegion:
    scope: If | Loop = node
    blocks = [*node.then.blocks(), *node.orelse.blocks()]
    loop = enclosing_loop(node.before)
    if loop is not None and any(block.jump and enclosing_loop(block) is loop for block in blocks):
        scope, blocks = loop, loop.body.blocks()
    region = _undef_region(module, scope, blocks)
    if any(block.jump and block.jump.op is ops.RETURN for block in blocks):
        region = _undef_region(module, *_rest_of_function(node.before))
    can_end_lane = any(instr.op in (ops.DISCARD, ops.DEMOTE) for block in region.blocks for instr in block.instrs())
    return undef_region_to_end(module, node.before) if can_end_lane else region


def undef_region_to_end(module: Module, block: Block) -> UndefRegion:
    """Returns the region for a lane whose path is unknown from this block to its end."""
    function, blocks = _rest_of_function(block)
    return _undef_region(module, module.entry, blocks if function is module.entry else module.entry.body.blocks())


def _rest_of_function(block: Block) -> tuple[Function, list[Block]]:
    start, owner = block, block.region.owner
    while not isinstance(owner, Function):
        assert owner is not None
        start = owner.header if isinstance(owner, Loop) else start
        owner = owner.before.region.owner
    blocks = owner.body.blocks()
    return owner, blocks[blocks.index(start) :]


def _undef_region(module: Module, scope: Scope, blocks: list[Block]) -> UndefRegion:
    reached, called, writes = list(blocks), set(), []
    for block in reached:  # grows as it goes
        for instr in block.instrs():
            if instr.op in _WRITES:
                writes.append(instr)
            elif instr.op is ops.CALL and instr.attrs["function"] not in called:
                called.add(instr.attrs["function"])
                reached += module.callees[instr.attrs["function"]].body.blocks()
    return UndefRegion(scope, writes, set(reached))
