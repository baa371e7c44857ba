"""The part of the back end that knows no GPU: machine IR, scheduling, register allocation and copies.

A target calls these in order: `Selection`, `remove_dead_code`, `schedule`, `allocate` for each register file, and
`lower_copies`.
"""

from .allocate import Allocation, OutOfRegistersError, allocate
from .copies import Move, Unit, lower_copies
from .dead_code import remove_dead_code
from .liveness import Liveness
from .program import Block, Constant, Instr, Opcode, Operand, Program, Reg, RegisterClass, RegisterFile, Undefined
from .schedule import Timing, schedule
from .selection import Selection, without_nots, words_of
from .spill import Spiller

__all__ = [
    "Allocation",
    "Block",
    "Constant",
    "Instr",
    "Liveness",
    "Move",
    "Opcode",
    "Operand",
    "OutOfRegistersError",
    "Program",
    "Reg",
    "RegisterClass",
    "RegisterFile",
    "Selection",
    "Spiller",
    "Timing",
    "Undefined",
    "Unit",
    "allocate",
    "lower_copies",
    "remove_dead_code",
    "schedule",
    "without_nots",
    "words_of",
]
