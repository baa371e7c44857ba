"""Parses integer and floating-point literals into their bits.

LLVM 23 prints floats as `1.5`, `f0x3FC00000`, `+inf`, `-qnan`, `+nan(0x1)` or `+snan(0x1)`, and also reads `0x1.8p0`.
Earlier releases print the bits of a double, as in `0x3FF8000000000000`, or those of a half, as in `0xH3E00`.
"""

import math
import re
import struct

import numpy as np

from ...ir import Type, const
from .layout import FLOATS
from .tokens import is_integer
from .types import Scalar

BIT_PATTERN = re.compile(r"([usf]?0x[HRKLM]?)([0-9A-Fa-f]{1,32})")
_DECIMAL = re.compile(r"[-+]?([0-9]+\.?[0-9]*([eE][-+]?[0-9]+)?|inf|nan)")
_HEXADECIMAL_FLOAT = re.compile(r"[-+]?0x[0-9A-Fa-f]+\.?[0-9A-Fa-f]*[pP][-+]?[0-9]+")
_NAN = re.compile(r"([-+])(?:qnan|(s?)nan\(0x([0-9A-Fa-f]+)\))")
_DOUBLE_MANTISSA_BITS = 52


def literal_bits(word: str, scalar: Scalar) -> int | None:
    """Returns the bits of a literal, or None if the word is not a literal of this type."""
    pattern = BIT_PATTERN.fullmatch(word)
    prefix, bits = (pattern[1], int(pattern[2], 16)) if pattern else ("", 0)
    if scalar.name not in FLOATS:
        if not scalar.name.startswith("i") or not (prefix in ("u0x", "s0x") or is_integer(word)):
            return None
        return (bits if prefix else int(word)) % (1 << scalar.bits)
    if prefix in ("0xH", "f0x") or FLOATS[scalar.name][1] is None:
        return bits % (1 << scalar.bits)
    if prefix == "0x" and bits < 1 << 64:
        return _narrow_double(bits, scalar.type)
    return _float_bits(word, scalar.type)


def _float_bits(word: str, type: Type) -> int | None:
    if _DECIMAL.fullmatch(word):
        return const(type, float(word)).bits
    if _HEXADECIMAL_FLOAT.fullmatch(word):
        try:
            return const(type, float.fromhex(word)).bits
        except OverflowError:
            return None
    if nan := _NAN.fullmatch(word):
        is_signalling, payload = bool(nan[2]), int(nan[3] or "0", 16)
        quiet_bit = 1 << (np.finfo(type.dtype).nmant - 1)
        if is_signalling <= payload < quiet_bit:  # a signalling NaN without a payload would be an infinity
            return _nan_bits(type, nan[1] == "-", payload if is_signalling else payload | quiet_bit)
    return None


def _narrow_double(bits: int, type: Type) -> int:
    """Converts the bits of a double to a float type. A NaN keeps the top of its payload."""
    (number,) = struct.unpack("<d", bits.to_bytes(8, "little"))
    if not math.isnan(number):
        return const(type, number).bits
    mantissa = bits % (1 << _DOUBLE_MANTISSA_BITS)
    return _nan_bits(type, bits >= 1 << 63, mantissa >> (_DOUBLE_MANTISSA_BITS - np.finfo(type.dtype).nmant))


def _nan_bits(type: Type, is_negative: bool, mantissa: int) -> int:
    return const(type, -math.inf if is_negative else math.inf).bits | mantissa
