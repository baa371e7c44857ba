"""Describes lane masks for each wave size: their registers, their constants and the opcodes that work on them.

Every bool is a mask, with a bit for each lane. The bits of inactive lanes mean nothing.
"""

from functools import cache

from ..machine import Constant, Reg, RegisterClass
from . import isa
from .operands import EXEC_LO, SPECIAL, sgpr


class LaneMask:
    def __init__(self, wave_size: int) -> None:
        words, suffix = wave_size // 32, f"b{wave_size}"
        self.cls = sgpr(words)
        self.exec = Reg(RegisterClass(SPECIAL, words, per_lane=False), EXEC_LO.number)
        self.none, self.all = Constant(0, words), Constant(2**wave_size - 1, words)
        self.mov, self.cselect, self.not_, self.wqm = (
            isa.ISA[f"s_{name}_{suffix}"] for name in ("mov", "cselect", "not", "wqm")
        )
        self.and_, self.or_, self.xor, self.andn2 = (
            isa.ISA[f"s_{name}_{suffix}"] for name in ("and", "or", "xor", "andn2")
        )
        self.and_saveexec, self.andn1_saveexec, self.or_saveexec = (
            isa.ISA[f"s_{name}_saveexec_{suffix}"] for name in ("and", "andn1", "or")
        )
        self.suffix = suffix
        """Ends the name of any other opcode on masks."""


lane_mask_for = cache(LaneMask)
