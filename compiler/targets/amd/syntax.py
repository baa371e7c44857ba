"""Writes operands and lines in the syntax of LLVM's assembler."""

from functools import cache

from ...ir import Type
from ..machine import Constant, Operand, Reg, RegisterFile
from .operands import VCC, VGPRS, Relocation, inline_name

_SPECIAL_NAMES = {
    (108, 1): "flat_scratch_lo",
    (109, 1): "flat_scratch_hi",
    (VCC, 1): "vcc_lo",
    (VCC + 1, 1): "vcc_hi",
    (VCC, 2): "vcc",
    (124, 1): "m0",
    (126, 1): "exec_lo",
    (127, 1): "exec_hi",
    (126, 2): "exec",
}


@cache
def _register_name(file: RegisterFile, first: int, size: int) -> str:
    if file is not VGPRS and (first, size) in _SPECIAL_NAMES:
        return _SPECIAL_NAMES[first, size]
    letter = "v" if file is VGPRS else "s"
    return f"{letter}{first}" if size == 1 else f"{letter}[{first}:{first + size - 1}]"


def name_of(operand: Operand, type_: Type | None = None) -> str:
    if type(operand) is Reg:
        return _register_name(operand.file, operand.number, operand.size)
    if type(operand) is Constant:
        return inline_name(operand, type_) or hex(operand.bits)
    if type(operand) is Relocation:  # each counts from its own place in the code
        return f"{operand.symbol}@rel32@{('lo+4', 'hi+12')[operand.word]}"
    return "off"


def line(mnemonic: str, operands: list[str], *flags: object) -> str:
    """Joins the parts of an instruction, leaving out the flags that are not strings."""
    text = f"{mnemonic} {', '.join(operands)}" if operands else mnemonic
    return " ".join([text, *(flag for flag in flags if isinstance(flag, str))]) if flags else text
