"""Which blocks lie in which loops, without a walk through each loop, which would cost depth times size."""

from ..ir import Block, Function, If, Instr, Loop, Value
from ..ir.ssa import use_block


class Nesting:
    """A snapshot: make a new one after changing control flow."""

    def __init__(self, function: Function) -> None:
        self.blocks = function.body.blocks()
        self.order = {block: position for position, block in enumerate(self.blocks)}
        self.loop_of: dict[Block, Loop | None] = {}
        """The innermost."""
        self._own_blocks: dict[Loop | None, list[Block]] = {}
        for block in self.blocks:
            owner = block.region.owner
            loop = self.loop_of[owner.before] if isinstance(owner, If) else owner if isinstance(owner, Loop) else None
            self.loop_of[block] = loop
            self._own_blocks.setdefault(loop, []).append(block)

    def holds(self, loop: Loop, block: Block) -> bool:
        return self.order[loop.before] < self.order[block] < self.order[loop.after]

    def own_instrs(self, loop: Loop) -> list[Instr]:
        """Leaves out those of inner loops."""
        return [instr for block in self._own_blocks[loop] for instr in block.all_instrs()]

    def uses_after(self, loop: Loop, value: Value) -> list[tuple[Instr, int]]:
        """Returns the users and arguments that read a value outside a loop. A phi just after it reads inside."""
        return [
            (user, index)
            for user in value.uses
            if not self.holds(loop, user.block)
            for index, arg in enumerate(user.args)
            if arg is value and not self.holds(loop, use_block(user, index))
        ]
