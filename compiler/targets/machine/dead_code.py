"""Removes what selection left unread, such as a multiplication that all its users absorbed."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from .program import Instr, Operand, Program, Reg


def remove_dead_code(program: Program[Any]) -> None:
    readers = Counter([arg for instr in program.instrs() for arg in instr.args if type(arg) is Reg])
    for block in reversed(program.blocks):
        kept = []
        needed_state: set[str] = set()
        for instr in reversed(block.instrs):
            op = instr.op
            if op.is_copy and len(instr.args) > 1 and instr.is_pairwise_copy:
                _drop_unread_pairs(instr, readers)
            if (
                any(map(readers.get, instr.defs))
                or op.has_effect
                or instr.is_barrier
                or (not op.is_copy and not needed_state.isdisjoint(op.writes))
            ):
                kept.append(instr)
                if op.writes or op.reads:
                    needed_state.difference_update(op.writes)
                    needed_state.update(op.reads)
            else:
                _forget(instr.args, readers)
        block.instrs = kept[::-1]


def _drop_unread_pairs(copy: Instr[Any], readers: Counter[Reg]) -> None:
    pairs = [(reg, arg, readers[reg] > 0) for reg, arg in zip(copy.defs, copy.args, strict=True)]
    copy.defs = [reg for reg, _, is_read in pairs if is_read]
    copy.args = [arg for _, arg, is_read in pairs if is_read]
    _forget([arg for _, arg, is_read in pairs if not is_read], readers)


def _forget(args: Sequence[Operand], readers: Counter[Reg]) -> None:
    for arg in args:
        if type(arg) is Reg:
            readers[arg] -= 1
