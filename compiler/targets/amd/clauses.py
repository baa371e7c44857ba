"""Inserts `s_clause` before each run of loads that are likely to read neighbouring addresses.

No other wave's accesses come between those of a clause, which helps the caches.
"""

from collections.abc import Hashable
from itertools import groupby

from ..machine import Reg
from . import isa
from .opcode import Format, Instr, Program
from .operands import SGPRS

_MAX_LENGTH = 63


def form_clauses(program: Program) -> None:
    for block in program.blocks:
        instrs = []
        for source, group in groupby(block.instrs, _source_of):
            run = list(group)
            for start in range(0, len(run), _MAX_LENGTH):
                clause = run[start : start + _MAX_LENGTH]
                if source and len(clause) > 1:
                    instrs.append(Instr(isa.S_CLAUSE, attrs={"following": len(clause) - 1}))
                instrs += clause
        block.instrs = instrs


def _source_of(instr: Instr) -> Hashable:
    """Returns what the loads of a clause share: the format and any descriptor. Other instructions give None."""
    format = instr.op.format
    if instr.op.access is None or not instr.defs or format is Format.DS:
        return None
    descriptors = (arg.number for arg in instr.args if type(arg) is Reg and arg.file is SGPRS and arg.size > 2)
    return format, next(descriptors, None)
