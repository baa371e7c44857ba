"""Defines the register files, the special registers, and the constants that an instruction can hold."""

import math
from dataclasses import dataclass
from functools import cache

from ...ir import Type, Variable, const
from ...ir.types import F16, F32, F64
from ..machine import Constant, Operand, Reg, RegisterClass, RegisterFile

VGPRS = RegisterFile("VGPRs")
SGPRS = RegisterFile("SGPRs")
SPECIAL = RegisterFile("special registers")
"""Numbered among the SGPRs, but never allocated."""


@cache
def vgpr(size: int = 1) -> RegisterClass:
    return RegisterClass(VGPRS, size)


@cache
def sgpr(size: int = 1) -> RegisterClass:
    return RegisterClass(SGPRS, size, align=min(size, 4), per_lane=False)


VCC = 106
"""A mask here allows the short encodings of comparisons and selects."""
FLAT_SCRATCH_LO, FLAT_SCRATCH_HI, M0, EXEC_LO, EXEC_HI = (
    Reg(RegisterClass(SPECIAL, per_lane=False), number) for number in (108, 109, 124, 126, 127)
)
"""The first two have numbers of their own here, since on GFX10 no instruction but `s_setreg_b32` can name them."""

ZERO = Constant(0)

DRIVER_HIGH_WORD = 0xFFFF_8000
"""The driver keeps its tables where this is the upper half of every address, and passes only the lower."""


@dataclass(frozen=True)
class Off(Operand):
    """An address or an export channel that is not used."""


OFF = Off()


@dataclass(frozen=True)
class Relocation(Operand):
    """One word of the distance from the code to a variable, which the loader fills in."""

    variable: Variable
    symbol: str
    word: int


def word(number: int) -> Constant:
    return Constant(number & 0xFFFF_FFFF)


def is_vector(operand: Operand) -> bool:
    return type(operand) is Reg and operand.file is VGPRS


def _inline_constants(float_type: Type) -> dict[int, str]:
    integers = {number % 2**float_type.bits: str(number) for number in range(-16, 65)}
    floats = {const(float_type, number).bits: str(number) for number in (0.5, -0.5, 1.0, -1.0, 2.0, -2.0, 4.0, -4.0)}
    # The hardware's double is one step below the nearest.
    turn = const(float_type, 1 / math.tau).bits - (float_type is F64)
    return {**integers, **floats, turn: "0.15915494309189532" if float_type is F64 else "0.15915494"}


_INLINE = {type.bits: _inline_constants(type) for type in (F16, F32, F64)}


def inline_name(constant: Constant, type: Type | None = None) -> str | None:
    """Returns the text of an inline constant, or None for one that needs a literal of four more bytes."""
    return _INLINE[16 if type is F16 else 32 * constant.size].get(constant.bits)
