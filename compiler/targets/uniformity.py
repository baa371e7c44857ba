"""Which values, ifs and loops can differ between the lanes that run together.

A value is uniform if all lanes that are active at its definition get the same one. Divergence starts at what belongs to
one lane, such as an input, and spreads in three ways: through arguments; to the phis where lanes that took different
paths meet; and to whatever reads a value after a loop that lanes left on different trips.
"""

from collections.abc import Iterable

from ..ir import Block, Function, If, Instr, Loop, Region, Value, ops
from ..ir.interface import MAX_SUBGROUP_SIZE, SYSTEM_VALUES
from ..ir.types import GENERIC, PRIVATE
from .nesting import Nesting

_PER_LANE = frozenset((ops.INPUT, ops.INPUT_AT, ops.ATOMIC, ops.IMAGE_ATOMIC, ops.CALL))
_BROADCASTS = (ops.BALLOT, ops.READ_FIRST, ops.REDUCE)
"""Their arguments' divergence does not reach their results."""


class Uniformity:
    """A snapshot: make a new one after changing the function."""

    def __init__(self, function: Function) -> None:
        self._divergent: set[Value | If | Loop] = set()
        self._jumps: set[Block] = set()
        self._skipping: dict[Loop, int] = {}
        """For a loop with a divergent continue, the position of the first one."""
        self._pending: list[Value] = []
        self._swept: set[Region] = set()
        """The regions whose jumps are all known to be divergent."""
        self.nesting = Nesting(function)
        self._order = self.nesting.order
        self._readers_after = _readers_after_loops(self.nesting)
        for block in self.nesting.blocks:
            for instr in block.instrs():
                if instr.op.function is None and _starts_divergence(instr):
                    self._mark_results(instr)
        while self._pending:
            for user in self._pending.pop().uses:
                if user.op.function is None:
                    self._mark_user(user)
                elif user.result not in self._divergent:  # the same, for arithmetic
                    self._divergent.add(user.result)
                    self._pending.append(user.result)
        for loop, position in self._skipping.items():
            # The lanes that continued take none of the jumps below.
            self._jumps.update(later for later in _jumps_in([loop.body], set()) if self._order[later] > position)

    def is_divergent(self, item: Value | If | Loop) -> bool:
        """Returns an if is divergent if its condition is, and a loop if any of its breaks or continues is."""
        return item in self._divergent

    def is_divergent_jump(self, block: Block) -> bool:
        """Returns whether the block's break or continue may be taken while other lanes of the loop go another way."""
        return block in self._jumps

    def _mark_results(self, instr: Instr) -> None:
        for result in instr.results:
            if result not in self._divergent:
                self._divergent.add(result)
                self._pending.append(result)

    def _mark_user(self, user: Instr) -> None:
        if user.op is ops.BRANCH:
            assert isinstance(user.block.next, If)
            self._mark_if(user.block.next)
        elif user.op not in _BROADCASTS:
            self._mark_results(user)

    def _mark_if(self, node: If) -> None:
        if node in self._divergent:
            return
        self._divergent.add(node)
        if len(node.after.preds) > 1:
            for phi in node.after.phis:
                self._mark_results(phi)
        if loop := self.nesting.loop_of[node.before]:
            for block in _jumps_in(node.arms, self._swept):
                self._mark_jump(block, loop)

    def _mark_jump(self, block: Block, loop: Loop) -> None:
        assert block.jump is not None
        self._jumps.add(block)
        self._mark_loop(loop)
        if block.jump.op is not ops.CONTINUE:
            return
        if loop not in self._skipping:
            for phi in loop.header.phis:
                if len({value for source, value in phi.inputs() if source is not loop.before}) > 1:
                    self._mark_results(phi)
        self._skipping[loop] = min(self._order[block], self._skipping.get(loop, len(self._order)))

    def _mark_loop(self, loop: Loop) -> None:
        if loop in self._divergent:
            return
        self._divergent.add(loop)
        for phi in loop.after.phis:
            self._mark_results(phi)
        for user in self._readers_after.get(loop, ()):
            self._mark_user(user)


def _readers_after_loops(nesting: Nesting) -> dict[Loop, list[Instr]]:
    """Returns, for each loop, the instructions outside it that read one of its values."""
    readers: dict[Loop, list[Instr]] = {}
    for block, innermost in nesting.loop_of.items():
        for instr in block.all_instrs() if innermost else ():
            for user in (user for result in instr.results for user in result.uses):
                loop = innermost
                while loop and not nesting.holds(loop, user.block):
                    readers.setdefault(loop, []).append(user)
                    loop = nesting.loop_of[loop.before]
    return readers


def _starts_divergence(instr: Instr) -> bool:
    if instr.op is ops.SYSTEM:
        return not SYSTEM_VALUES[instr.attrs["name"]].uniform
    if instr.op is ops.LOAD:
        return instr.args[0].type in (PRIVATE, GENERIC)
    if instr.op is ops.REDUCE:
        return instr.attrs["scan"] is not None or instr.attrs["cluster"] < MAX_SUBGROUP_SIZE
    return instr.op in _PER_LANE


def _jumps_in(regions: Iterable[Region], swept: set[Region]) -> list[Block]:
    """Returns the blocks that end in a jump, but not those of inner loops or of regions already swept."""
    found = []
    pending = list(regions)
    while pending:
        if (region := pending.pop()) in swept:
            continue
        swept.add(region)
        if region.last.jump:
            found.append(region.last)
        pending += [arm for node in region if isinstance(node, If) for arm in node.arms]
    return found
