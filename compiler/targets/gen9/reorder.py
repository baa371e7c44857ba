"""Orders for when registers are short, which ignore latency.

An instruction that frees as many registers as it takes goes as soon as it can. The others go in their old order, or
else only when a result of the block needs them. Neither way is the better one for all programs.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from ..machine import Instr, Liveness, Reg
from ..machine.schedule import dependences, stretches
from .isa import ALLOCATED_FILES, LANES, Program


def reduce_pressure(program: Program, liveness: Liveness) -> Liveness:
    """Gives the blocks new lists, in the order that needs the fewest registers. Returns the liveness in that order."""
    candidates = [(liveness, [block.instrs for block in program.blocks])]
    orders = [_Order(block.instrs, liveness.live_out[block]) for block in program.blocks]
    for on_demand in (False, True):
        lists = [order.arrange(on_demand) for order in orders]
        _rewrite(program, lists)
        candidates.append((Liveness(program, ALLOCATED_FILES), lists))
    liveness, lists = min(candidates, key=lambda candidate: max(candidate[0].pressure(LANES)))
    _rewrite(program, lists)
    return liveness


def _rewrite(program: Program, lists: list[list[Instr[Any]]]) -> None:
    for block, instrs in zip(program.blocks, lists, strict=True):
        block.instrs = instrs


class _Order:
    """A block's instructions are known by their first places."""

    def __init__(self, instrs: Sequence[Instr[Any]], live_out: set[Reg]) -> None:
        self._instrs = instrs
        self._live_out = live_out
        self._reads = [{arg: None for arg in instr.args if type(arg) is Reg and arg.file is LANES} for instr in instrs]
        no_latencies = [0] * len(instrs)
        self._stretches = [dependences(instrs, stretch, no_latencies) for stretch in stretches(instrs)]
        self._followers: dict[int, list[tuple[int, int]]] = {}
        self._readers: dict[Reg, set[int]] = {}
        """Those that are still to go."""
        self._awaited: dict[int, dict[int, None]] = {}
        """For each instruction of the current stretch that is still to go, those that must go first."""
        self._order: list[int] = []

    def arrange(self, on_demand: bool) -> list[Instr[Any]]:
        self._order, self._readers = [], defaultdict(set)
        for index, regs in enumerate(self._reads):
            for reg in regs:
                self._readers[reg].add(index)
        for followers in self._stretches:
            self._followers, self._awaited = followers, {index: {} for index in followers}
            for index in followers:
                for follower, _ in followers[index]:
                    self._awaited[follower][index] = None
            for index in followers:
                if index in self._awaited and not (on_demand and followers[index]):
                    self._demand(index)
        return [self._instrs[index] for index in self._order]

    def _demand(self, index: int) -> None:
        pending = [index]
        while pending:
            awaited = self._awaited.get(pending[-1])
            if awaited:
                pending += reversed(awaited)
            elif awaited is None:
                pending.pop()
            else:
                self._take(pending.pop())

    def _take(self, first: int) -> None:
        """Places an instruction, and then all that this lets go at no cost."""
        candidates = [first]
        while candidates:
            index = candidates.pop()
            if self._awaited.get(index) != {} or not (index == first or self._costs_nothing(index)):
                continue
            del self._awaited[index]
            self._order.append(index)
            for reg in self._reads[index]:
                self._readers[reg].discard(index)
                if len(self._readers[reg]) == 1:
                    candidates += self._readers[reg]
            for follower, _ in reversed(self._followers[index]):
                self._awaited[follower].pop(index, None)
                candidates.append(follower)

    def _costs_nothing(self, index: int) -> bool:
        freed = sum(
            reg.size for reg in self._reads[index] if len(self._readers[reg]) == 1 and reg not in self._live_out
        )
        return freed >= max(1, sum(reg.size for reg in self._instrs[index].defs if reg.file is LANES))
