"""Seeded values that a shader could really be given. Each is a pure function of a hash, so none depends on order."""

import hashlib
import math
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any, TypeVar

import numpy as np

from ..ir import Const, Module, Type, ops
from ..ir.arithmetic import Lanes, raw_bits

T = TypeVar("T")
_Range = tuple[float, float]

_INT_COMPARISONS = (ops.IEQ, ops.INE, ops.SLT, ops.SGE, ops.ULT, ops.UGE)
_FLOAT_COMPARISONS = (ops.FEQ, ops.FNE, ops.FLT, ops.FGE)
_LARGEST_COUNT = 64


@lru_cache(maxsize=1024, typed=True)
def hash_key(*key: object) -> int:
    """64 bits from names and numbers, the same in every process."""
    return int.from_bytes(hashlib.blake2b(repr(key).encode(), digest_size=8).digest(), "little")


def mix(seed: int | Lanes, *parts: Lanes) -> Lanes:
    """Folds unsigned arrays into 64 well-stirred bits a lane."""
    state = np.atleast_1d(np.asarray(seed, np.uint64))
    for part in parts:
        state = (state ^ part.astype(np.uint64)) * 0x9E3779B97F4A7C15
        state = (state ^ state >> 29) * 0xD6E8FEB86659FD93
        state ^= state >> 32
    return state


def any_bits(hashes: Lanes, type: Type) -> Lanes:
    """Garbage, for what is undefined."""
    return hashes & 1 == 1 if type.kind == "bool" else hashes.astype(f"u{type.size}").view(type.dtype)


@dataclass(frozen=True)
class Palette:
    """What to draw numbers from. An entry listed twice is twice as likely."""

    ints: tuple[int, ...]
    """Empty for any bits at all."""
    floats: tuple[_Range, ...]

    def draw(self, hashes: Lanes, type: Type) -> Lanes:
        if type.kind == "float":
            lows, widths = self._float_ranges
            chosen = (hashes >> 54) % len(lows)
            return np.asarray(lows[chosen] + widths[chosen] * (hashes % 2**53 / 2**53), type.dtype)
        if type.kind == "bool" or not self.ints:
            return any_bits(hashes, type)
        return np.asarray(self._int_bits[hashes % len(self.ints)], type.dtype)

    @cached_property
    def _float_ranges(self) -> tuple[Lanes, Lanes]:
        lows, highs = np.array(self.floats).T
        return lows, highs - lows

    @cached_property
    def _int_bits(self) -> Lanes:
        return raw_bits(np.array(self.ints, np.int64))

    def with_more(self, ints: list[int], floats: list[_Range]) -> "Palette":
        return Palette(_blend(self.ints, ints), _blend(self.floats, floats))


def _blend(old: tuple[T, ...], new: list[T]) -> tuple[T, ...]:
    """About half of the draws will come from each. Any bits at all stay any bits."""
    if not old or not new:
        return old
    return old * max(1, len(new) // len(old)) + tuple(new) * max(1, len(old) // len(new))


@dataclass(frozen=True)
class Climate:
    """No one range of numbers suits all shaders: a count must be small, and a size large. So worlds differ."""

    settings: Palette
    """For uniforms and kernel arguments."""
    data: Palette
    """For inputs, buffers and images."""
    workgroup_id: tuple[int, int, int] = (0, 0, 0)
    aims_at_constants: bool = False
    """Also draws the numbers that the shader compares with."""


def _between(low: int, high: int) -> tuple[int, ...]:
    return tuple(range(low, high + 1))


_UNIT: _Range = (0.0, 1.0)
_POSITIVE: tuple[_Range, ...] = ((0.1, 1.0),) * 3 + ((1.0, 2.0),)
_SIGNED: tuple[_Range, ...] = ((-1.0, 1.0), (-1.0, 1.0), (-4.0, 4.0), _UNIT)
_ROUND: tuple[_Range, ...] = ((0.0, 0.0), (1.0, 1.0))
_SPREAD: tuple[_Range, ...] = (_UNIT,) * 8 + _SIGNED + _ROUND

_CLIMATES = (
    Climate(Palette(_between(5, 12), _POSITIVE), Palette(_between(0, 7), _SPREAD)),
    Climate(Palette(_between(0, 3), _SIGNED + _ROUND), Palette(_between(0, 3), _SIGNED), aims_at_constants=True),
    Climate(Palette(_between(33, 100), ((0.5, 4.0), (4.0, 64.0))), Palette((), _SPREAD)),
    Climate(Palette(_between(1, 4), _POSITIVE), Palette(_between(-2, 20), (_UNIT,)), aims_at_constants=True),
    Climate(Palette(_between(300, 1100), _POSITIVE), Palette(_between(0, 255), _SPREAD), workgroup_id=(1, 2, 0)),
    Climate(Palette(_between(2, 20), ((0.01, 0.3), *_SIGNED)), Palette(_between(0, 1), _SIGNED + _ROUND)),
)
USUAL_SEEDS = 2 * len(_CLIMATES)

# For kernels that do nothing unless, say, the width is large and the border small.
_MIXED = Climate(Palette(_between(1, 4) * 6 + _between(33, 64), _POSITIVE), _CLIMATES[0].data, workgroup_id=(1, 1, 0))


def climate_for(module: Module, seed: int) -> Climate:
    """Each climate comes once as it is, and once aimed at the branches that the first round missed."""
    if seed >= USUAL_SEEDS:
        return _MIXED if seed % 2 else replace(_MIXED, workgroup_id=(0, 0, 0))
    climate = _CLIMATES[seed % len(_CLIMATES)]
    if not climate.aims_at_constants and seed < len(_CLIMATES):
        return climate
    ints = _compared_constants(module, _INT_COMPARISONS)
    counts = [near for k in ints if 0 <= k <= _LARGEST_COUNT for near in (k, k, k + 1)]
    floats = _compared_constants(module, _FLOAT_COMPARISONS)
    ranges = [near for k in floats if math.isfinite(k) for near in ((k, k), (k / 2, k * 1.5))]
    return replace(
        climate, settings=climate.settings.with_more(counts, ranges), data=climate.data.with_more(ints, ranges)
    )


def _compared_constants(module: Module, comparisons: tuple[ops.Op, ...]) -> list[Any]:
    instrs = [instr for function in module.functions for instr in function.body.instrs() if instr.op in comparisons]
    args = [arg for instr in instrs for arg in instr.args if isinstance(arg, Const) and arg.type.kind != "pointer"]
    return sorted({arg.number for arg in args if arg.number == arg.number})
