"""Describes the two ways in which a vector instruction addresses parts of a register: SDWA and packed math."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from ...ir.arithmetic import Lanes, raw_bits, signed


class Field(NamedTuple):
    """A byte, a half or the whole of a register."""

    size: int = 4
    offset: int = 0
    """In bytes, as is the size."""
    is_signed: bool = False

    @property
    def name(self) -> str:
        return {1: f"BYTE_{self.offset}", 2: f"WORD_{self.offset // 2}", 4: "DWORD"}[self.size]

    def read(self, words: Lanes) -> Lanes:
        """Returns the field, extended to a word."""
        part = (words >> 8 * self.offset).astype(f"u{self.size}")
        return (signed(part) if self.is_signed else part).astype(np.uint32)


DWORD, LOW_HALF, HIGH_HALF = Field(), Field(2), Field(2, 2)


class Sdwa(NamedTuple):
    """The `sdwa` attribute of an instruction with one or two sources."""

    sources: tuple[Field, ...]
    writes_high_half: bool = False
    """The low half of the destination is then kept, so the destination is also the last argument."""

    def flags(self, is_comparison: bool) -> list[str]:
        result = "dst_sel:WORD_1 dst_unused:UNUSED_PRESERVE" if self.writes_high_half else "dst_sel:DWORD"
        sources = [f"src{index}_sel:{field.name}" for index, field in enumerate(self.sources)]
        return sources if is_comparison else [result, *sources]

    def merge(self, result: Lanes, old: Lanes) -> Lanes:
        """Returns the destination's new value."""
        return np.asarray(old & 0xFFFF | raw_bits(result).astype(np.uint32) << 16) if self.writes_high_half else result


class Half(NamedTuple):
    """What one half of a packed instruction reads of one source."""

    is_high: bool
    is_negated: bool = False


class Packed(NamedTuple):
    """The `packed` attribute of an instruction that computes two halves. Each field has an entry for each source."""

    low: tuple[Half, ...]
    high: tuple[Half, ...]

    def flags(self) -> list[str]:
        """Returns the modifiers that differ from their defaults."""
        columns = {
            "op_sel": ([half.is_high for half in self.low], False),
            "op_sel_hi": ([half.is_high for half in self.high], True),
            "neg_lo": ([half.is_negated for half in self.low], False),
            "neg_hi": ([half.is_negated for half in self.high], False),
        }
        return [
            f"{name}:[{','.join(str(int(bit)) for bit in bits)}]"
            for name, (bits, default) in columns.items()
            if any(bit != default for bit in bits)
        ]

    def compute(self, function: Callable[..., Lanes], words: Sequence[Lanes], dtype: np.dtype[np.generic]) -> Lanes:
        """Applies a function of 16-bit values to both halves, and returns the word of the two results."""

        def one(halves: tuple[Half, ...]) -> Lanes:
            args = [
                ((HIGH_HALF if half.is_high else LOW_HALF).read(word) ^ 0x8000 * half.is_negated).astype(np.uint16)
                for half, word in zip(halves, words, strict=True)
            ]
            return raw_bits(function(*(arg.view(dtype) for arg in args))).astype(np.uint32)

        return np.asarray(one(self.low) | one(self.high) << 16)
