"""Which blocks lie on every path to which."""

from bisect import bisect_right
from collections.abc import Callable, Iterable
from functools import cached_property

from .cfg import Block, Function


class Dominance:
    """A snapshot: make a new one after changing control flow."""

    def __init__(self, function: Function) -> None:
        self.blocks = function.body.blocks()
        self.order = {block: index for index, block in enumerate(self.blocks)}
        self.idom: dict[Block, Block | None] = {self.blocks[0]: None}
        """The immediate dominator of each reachable block."""
        # Control flow is reducible and the blocks are in topological order, so one sweep is enough.
        for block in self.blocks[1:]:
            dominator = None
            # Latest first, so that many breaks climb the tree once between them, not once each.
            for pred in sorted(block.preds, key=self.order.__getitem__, reverse=True):
                if pred in self.idom:
                    dominator = pred if dominator is None else self._common_dominator(dominator, pred)
            if dominator is not None:
                self.idom[block] = dominator

    def is_reachable(self, block: Block) -> bool:
        return block in self.idom

    def dominates(self, dominator: Block, block: Block) -> bool:
        """A block dominates itself, and every block dominates an unreachable one."""
        spans = self._spans
        if block not in spans:
            return True
        return dominator in spans and spans[block].start in spans[dominator]

    def nearest_among(self, blocks: Iterable[Block]) -> Callable[[Block], Block | None]:
        """Gives a search for a block's nearest dominator among these. Its time does not grow with the distance."""
        spans = self._spans
        # Where the answer changes, along the numbering of the dominator tree.
        starts: list[int] = [0]
        answers: list[Block | None] = [None]
        entered: list[Block] = []

        def leave_until(number: int) -> None:
            while entered and spans[entered[-1]].stop <= number:
                starts.append(spans[entered.pop()].stop)
                answers.append(entered[-1] if entered else None)

        for block in sorted(filter(spans.__contains__, blocks), key=lambda block: spans[block].start):
            leave_until(spans[block].start)
            entered.append(block)
            starts.append(spans[block].start)
            answers.append(block)
        leave_until(len(spans))
        return lambda block: answers[bisect_right(starts, spans[block].start) - 1] if block in spans else None

    @cached_property
    def frontiers(self) -> dict[Block, list[Block]]:
        """For each block, the joins where its dominance ends."""
        frontiers: dict[Block, list[Block]] = {block: [] for block in self.blocks}
        for join, join_dominator in self.idom.items():
            for pred in join.preds:
                runner = pred if pred in self.idom else None
                while runner is not None and runner is not join_dominator and frontiers[runner][-1:] != [join]:
                    frontiers[runner].append(join)
                    runner = self.idom[runner]
        return frontiers

    @cached_property
    def _spans(self) -> dict[Block, range]:
        """Numbers the dominator tree so that a block's span holds the spans of all that it dominates."""
        sizes = dict.fromkeys(self.idom, 1)
        for block, dominator in reversed(self.idom.items()):
            if dominator is not None:
                sizes[dominator] += sizes[block]
        spans: dict[Block, range] = {}
        next_free: dict[Block | None, int] = {None: 0}
        for block, dominator in self.idom.items():
            start = next_free[dominator]
            spans[block] = range(start, start + sizes[block])
            next_free[dominator], next_free[block] = start + sizes[block], start + 1
        return spans

    def _common_dominator(self, a: Block, b: Block) -> Block:
        while a is not b:
            if self.order[a] < self.order[b]:
                a, b = b, a
            dominator = self.idom[a]
            assert dominator is not None
            a = dominator
        return a
