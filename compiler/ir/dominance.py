"""Which blocks lie on every path to which."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from operator import attrgetter
from typing import Generic, TypeVar

from .cfg import Block, Function

T = TypeVar("T")


class DominatorTree(Generic[T]):
    """Of any reducible graph. Its nodes come entry first, and so that only a back edge leads to an earlier one."""

    def __init__(self, nodes: Sequence[T], preds_of: Callable[[T], Sequence[T]]) -> None:
        self._preds_of = preds_of
        self.order = {node: index for index, node in enumerate(nodes)}
        self.idom: dict[T, T | None] = {nodes[0]: None}
        """The immediate dominator of each reachable node."""
        # Back edges change nothing in a reducible graph, so one sweep is enough.
        for node in nodes[1:]:
            dominator, preds = None, preds_of(node)
            # Latest first, so that many breaks climb the tree once between them, not once each.
            for pred in sorted(preds, key=self.order.__getitem__, reverse=True) if len(preds) > 2 else preds:
                if pred in self.idom:
                    dominator = pred if dominator is None else self._common_dominator(dominator, pred)
            if dominator is not None:
                self.idom[node] = dominator

    def is_reachable(self, node: T) -> bool:
        return node in self.idom

    def dominates(self, dominator: T, node: T) -> bool:
        """Returns whether one node dominates another. Each dominates itself and every unreachable node."""
        spans = self._spans
        if node not in spans:
            return True
        return dominator in spans and spans[node].start in spans[dominator]

    def size(self, node: T) -> int:
        """Returns how many nodes it dominates."""
        return len(self._spans[node])

    def nearest_among(self, nodes: Iterable[T]) -> Callable[[T], T | None]:
        """Gives a search for a node's nearest dominator among these. Its time does not grow with the distance."""
        spans = self._spans
        # Where the answer changes, along the numbering of the dominator tree.
        starts: list[int] = [0]
        answers: list[T | None] = [None]
        entered: list[T] = []

        def leave_until(number: int) -> None:
            while entered and spans[entered[-1]].stop <= number:
                starts.append(spans[entered.pop()].stop)
                answers.append(entered[-1] if entered else None)

        for node in sorted(filter(spans.__contains__, nodes), key=lambda node: spans[node].start):
            leave_until(spans[node].start)
            entered.append(node)
            starts.append(spans[node].start)
            answers.append(node)
        leave_until(len(spans))
        return lambda node: answers[bisect_right(starts, spans[node].start) - 1] if node in spans else None

    @cached_property
    def frontiers(self) -> dict[T, list[T]]:
        """For each node, the joins where its dominance ends."""
        frontiers: dict[T, list[T]] = {node: [] for node in self.order}
        for join, join_dominator in self.idom.items():
            for pred in self._preds_of(join):
                runner = pred if pred in self.idom else None
                while runner is not None and runner is not join_dominator and frontiers[runner][-1:] != [join]:
                    frontiers[runner].append(join)
                    runner = self.idom[runner]
        return frontiers

    @cached_property
    def _spans(self) -> dict[T, range]:
        """Numbers the dominator tree so that a node's span holds the spans of all that it dominates."""
        sizes = dict.fromkeys(self.idom, 1)
        for node, dominator in reversed(self.idom.items()):
            if dominator is not None:
                sizes[dominator] += sizes[node]
        spans: dict[T, range] = {}
        next_free: dict[T | None, int] = {None: 0}
        for node, dominator in self.idom.items():
            start = next_free[dominator]
            spans[node] = range(start, start + sizes[node])
            next_free[dominator], next_free[node] = start + sizes[node], start + 1
        return spans

    def _common_dominator(self, a: T, b: T) -> T:
        while a is not b:
            if self.order[a] < self.order[b]:
                a, b = b, a
            dominator = self.idom[a]
            assert dominator is not None
            a = dominator
        return a


class Dominance(DominatorTree[Block]):
    """A snapshot: make a new one after changing control flow."""

    def __init__(self, function: Function) -> None:
        self.blocks = function.body.blocks()
        super().__init__(self.blocks, attrgetter("preds"))
