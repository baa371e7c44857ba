"""Every change to control flow goes through here, so that edges, phi inputs and use lists stay exact.

Dominance is the caller's business: a new edge can carry control round a definition. `ssa.repair` mends that.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar

from . import ops
from .cfg import Block, If, IfHint, Loop, LoopHint, Region, implied_succs
from .values import Instr, Phi, Value, undef

PhiInput = Callable[[Phi], Value]
"""Says what a phi receives over a new edge."""

_stale_phi_sources = ContextVar("stale_phi_sources", default=False)


@contextmanager
def stale_phi_sources(enabled: bool) -> Iterator[None]:
    """Brings back the bug that Mesa fixed in 2018: `add_jump` leaves the block's inputs in its old successors' phis."""
    token = _stale_phi_sources.set(enabled)
    try:
        yield
    finally:
        _stale_phi_sources.reset(token)


def undefined_input(phi: Phi) -> Value:
    return undef(phi.result.type)


def add_jump(block: Block, op: ops.Op, values: Sequence[Value] = (), phi_input: PhiInput = undefined_input) -> None:
    """Ends a block in a break, continue or return. Whatever followed it in its region is deleted."""
    assert block.jump is None
    _unlink(block, keep_phi_inputs=_stale_phi_sources.get())
    if block.next is not None:
        _delete_rest_of_region(block)
    _set_terminator(block, Instr(op, values))
    _link(block, phi_input)


def remove_jump(block: Block, phi_input: PhiInput = undefined_input) -> None:
    """Lets a block fall through again."""
    assert block.jump is not None
    _unlink(block)
    _set_terminator(block, None)
    _link(block, phi_input)


def inputs_from(block: Block) -> dict[Phi, Value]:
    """Returns what a block gives to its successors' phis.

    Its `__getitem__` serves as the `phi_input` of a moved jump.
    """
    return {phi: phi.input_from(block) for succ in block.succs for phi in succ.phis}


def insert_if(block: Block, before: Instr | None, condition: Value, hint: IfHint | None = None) -> If:
    """Puts an if with empty arms before an instruction, or else before the block's terminator."""
    rest = _split(block, before)
    node = block.next = rest.prev = If(block, rest, hint)
    _set_terminator(block, Instr(ops.BRANCH, [condition]))
    for source in (block, node.then.first, node.orelse.first):
        _link(source)
    return node


def insert_loop(block: Block, before: Instr | None, hint: LoopHint | None = None, factor: int = 1) -> Loop:
    """Puts an empty, endless loop before an instruction, or else before the block's terminator."""
    rest = _split(block, before)
    node = block.next = rest.prev = Loop(block, rest, hint, factor)
    _link(block)
    _link(node.header)
    return node


def remove(node: If | Loop) -> None:
    """Deletes an if or a loop with all that it holds. The block after it, which has no phis, joins the one before."""
    assert not node.after.phis
    _unlink(node.before)
    _set_terminator(node.before, None)
    for region in node.regions:
        delete(region)
    _join(node.before, node.after)


def swap_arms(node: If) -> None:
    """Swaps the arms. The caller inverts the condition."""
    node.then, node.orelse = node.orelse, node.then
    node.before.succs.reverse()


def cut(first: Block, last: Block) -> Region:
    """Takes out the code between `first`'s phis and `last`'s terminator. Those two stay, now both in `first`.

    Jumps in the code keep their edges, so it must be pasted into the same loop, or deleted.
    """
    assert first.region is last.region
    rest = _split(last, None)
    head = _split(first, first.first)
    piece = Region(None)
    piece.first, piece.last = head, head if last is first else last
    piece.last.next = None
    _adopt(piece, piece)
    _join(first, rest)
    return piece


def paste(piece: Region, block: Block, before: Instr | None = None) -> Block:
    """Puts cut code before an instruction, or else before the terminator. Returns the block where the code ends."""
    rest = _split(block, before)
    _adopt(piece, block.region)
    end = block if piece.first is piece.last else piece.last
    _join(block, piece.first)
    _join(end, rest)
    return end


def delete(piece: Region) -> None:
    """Discards cut code. Whoever still uses its values gets undef."""
    for block in piece.blocks():
        _unlink(block)
    instrs = piece.instrs()
    for instr in instrs:
        instr.set_args(())
    for instr in instrs:
        for result in instr.results:
            result.replace_uses(undef(result.type))


def _delete_rest_of_region(block: Block) -> None:
    node = block.next
    assert node is not None
    _set_terminator(block, None)
    # A stand-in takes the block's place at the head of the dead code.
    dead = Region(None)
    dead.first.next, node.before = node, dead.first
    block.next, block.region.last = None, block
    delete(dead)


def _set_terminator(block: Block, terminator: Instr | None) -> None:
    if block.terminator is not None:
        block.terminator.set_args(())
    block.terminator = terminator
    if terminator is not None:
        terminator.block = block


def _link(block: Block, phi_input: PhiInput = undefined_input) -> None:
    block.succs = implied_succs(block)
    for succ in block.succs:
        succ.preds.append(block)
        for phi in succ.phis:
            phi.add_input(block, phi_input(phi))


def _unlink(block: Block, keep_phi_inputs: bool = False) -> None:
    for succ in block.succs:
        succ.preds.remove(block)
        if not keep_phi_inputs:
            for phi in succ.phis:
                phi.remove_input(block)
    block.succs = []


def _split(block: Block, before: Instr | None) -> Block:
    """Moves the block's end to a new block, with all that follows. The caller connects the two."""
    rest = Block(block.region)
    _move_instrs(block, before, rest)
    _move_exit(block, rest)
    return rest


def _join(block: Block, rest: Block) -> None:
    """Undoes `_split`."""
    _move_instrs(rest, rest.first, block)
    _move_exit(rest, block)


def _move_instrs(source: Block, start: Instr | None, target: Block) -> None:
    """Moves `start` and all after it to the end of the target."""
    if start is None:
        return
    last, source.last = source.last, start.prev
    if start.prev is None:
        source.first = None
    else:
        start.prev.next = None
    if target.last is None:
        target.first = start
    else:
        target.last.next = start
    start.prev, target.last = target.last, last
    while start is not None:
        start.block, start = target, start.next


def _move_exit(source: Block, target: Block) -> None:
    """Hands over the terminator, the outgoing edges and the place before the next if or loop."""
    _set_terminator(target, source.terminator)
    target.next, target.succs = source.next, source.succs
    source.terminator, source.next, source.succs = None, None, []
    if target.next is not None:
        target.next.before = target
    if target.region.last is source:
        target.region.last = target
    for succ in target.succs:
        succ.preds[succ.preds.index(source)] = target
        for phi in succ.phis:
            phi.sources[phi.sources.index(source)] = target


def _adopt(piece: Region, region: Region) -> None:
    for node in piece:
        if isinstance(node, Block):
            node.region = region
