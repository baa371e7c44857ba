"""Draws seeded values that a shader could really be given.

Each is a pure function of a hash, so order never matters.
"""

import hashlib
import math
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any, TypeVar

import numpy as np

from ..ir import Const, Instr, Module, Type, ops
from ..ir.arithmetic import Lanes, raw_bits, signed

T = TypeVar("T")
_Range = tuple[float, float]

_INT_COMPARISONS = (ops.IEQ, ops.INE, ops.SLT, ops.SGE, ops.ULT, ops.UGE)
_FLOAT_COMPARISONS = (ops.FEQ, ops.FNE, ops.FLT, ops.FGE)
_COMPARISONS = frozenset(_INT_COMPARISONS + _FLOAT_COMPARISONS)
_MAX_COUNT = 64
# As arrays, since NumPy takes longer to convert a Python integer than to apply it.
_FIRST_FACTOR, _SECOND_FACTOR, _29, _32, _54, _FRACTION = (
    np.array(number, np.uint64) for number in (0x9E3779B97F4A7C15, 0xD6E8FEB86659FD93, 29, 32, 54, 2**53 - 1)
)


@lru_cache(maxsize=1024, typed=True)
def hash_key(*key: object) -> int:
    """Hashes names and numbers to 64 bits, the same in every process."""
    return int.from_bytes(hashlib.blake2b(repr(key).encode(), digest_size=8).digest(), "little")


def mix(seed: int | Lanes, *parts: Lanes) -> Lanes:
    """Hashes unsigned arrays to 64 well-mixed bits for each lane."""
    state = np.array(seed, np.uint64, copy=None, ndmin=1)
    for part in parts:
        state = (state ^ part.astype(np.uint64)) * _FIRST_FACTOR
        state = (state ^ state >> _29) * _SECOND_FACTOR
        state ^= state >> _32
    return state


def any_bits(hashes: Lanes, type: Type) -> Lanes:
    """Returns garbage of a type, to stand for an undefined value."""
    return hashes & 1 == 1 if type.kind == "bool" else hashes.astype(f"u{type.size}").view(type.dtype)


@dataclass(frozen=True)
class Distribution:
    """The integers and float ranges to draw from. An entry that is listed twice is twice as likely."""

    ints: tuple[int, ...]
    """The integers. Where there are none, any bit pattern may be drawn."""
    floats: tuple[_Range, ...]

    def draw(self, hashes: Lanes, type: Type) -> Lanes:
        if type.kind == "float":
            lows, widths = self._float_ranges
            chosen, steps = signed(hashes >> _54), signed(hashes & _FRACTION).astype(np.float64)
            return np.asarray(lows[chosen] + widths[chosen] * steps, type.dtype)
        if type.kind == "bool" or not self.ints:
            return any_bits(hashes, type)
        return np.asarray(self._int_bits[hashes % len(self.ints)], type.dtype)

    @cached_property
    def _float_ranges(self) -> tuple[Lanes, Lanes]:
        """For each value of a hash's top ten bits, the start of a range and the size of a step within it."""
        lows, highs = np.array(self.floats)[np.arange(2**10) % len(self.floats)].T
        return lows, (highs - lows) / 2**53

    @cached_property
    def _int_bits(self) -> Lanes:
        return raw_bits(np.array(self.ints, np.int64))

    def with_more(self, ints: list[int], floats: list[_Range]) -> "Distribution":
        return Distribution(_blend(self.ints, ints), _blend(self.floats, floats))


def _blend(old: tuple[T, ...], new: list[T]) -> tuple[T, ...]:
    """Merges two lists so that about half of the draws come from each. An empty old list stays empty."""
    if not old or not new:
        return old
    return old * max(1, len(new) // len(old)) + tuple(new) * max(1, len(old) // len(new))


@dataclass(frozen=True)
class InputProfile:
    """The distributions for one seed. No one range suits all shaders, since a count must be small and a size large."""

    settings: Distribution
    """The distribution of uniforms and kernel arguments."""
    data: Distribution
    """The distribution of inputs, buffers and images."""
    workgroup_id: tuple[int, int, int] = (0, 0, 0)
    draws_compared_constants: bool = False
    """Whether to also draw the constants that the shader compares with."""


def _between(low: int, high: int) -> tuple[int, ...]:
    return tuple(range(low, high + 1))


_UNIT: _Range = (0.0, 1.0)
_POSITIVE: tuple[_Range, ...] = ((0.1, 1.0),) * 3 + ((1.0, 2.0),)
_SIGNED: tuple[_Range, ...] = ((-1.0, 1.0), (-1.0, 1.0), (-4.0, 4.0), _UNIT)
_ROUND: tuple[_Range, ...] = ((0.0, 0.0), (1.0, 1.0))
_SPREAD: tuple[_Range, ...] = (_UNIT,) * 8 + _SIGNED + _ROUND

_PROFILES = (
    InputProfile(Distribution(_between(5, 12), _POSITIVE), Distribution(_between(0, 7), _SPREAD)),
    InputProfile(
        Distribution(_between(0, 3), _SIGNED + _ROUND),
        Distribution(_between(0, 3), _SIGNED),
        draws_compared_constants=True,
    ),
    InputProfile(Distribution(_between(33, 100), ((0.5, 4.0), (4.0, 64.0))), Distribution((), _SPREAD)),
    InputProfile(
        Distribution(_between(1, 4), _POSITIVE), Distribution(_between(-2, 20), (_UNIT,)), draws_compared_constants=True
    ),
    InputProfile(
        Distribution(_between(300, 1100), _POSITIVE), Distribution(_between(0, 255), _SPREAD), workgroup_id=(1, 2, 0)
    ),
    InputProfile(
        Distribution(_between(2, 20), ((0.01, 0.3), *_SIGNED)), Distribution(_between(0, 1), _SIGNED + _ROUND)
    ),
)
DEFAULT_SEEDS = 2 * len(_PROFILES)

# For kernels that do nothing unless, say, the width is large and the border small.
_MIXED = InputProfile(
    Distribution(_between(1, 4) * 6 + _between(33, 64), _POSITIVE), _PROFILES[0].data, workgroup_id=(1, 1, 0)
)
FALLBACK_SEEDS = 48

SEED_FOR_SIZE = {size: DEFAULT_SEEDS + FALLBACK_SEEDS + index for index, size in enumerate((1, 40, 512, 4096))}
"""The seeds that give one value to every integer setting.

Sizes, strides and their ratios then agree, as in a square problem. Forty is a tile of 32 and part of another.
"""
# Indices, and packed fields that are also finite as floats of 16 or 32 bits.
_PACKED = Distribution(_between(0, 3) * 16 + tuple(hash_key(index) & 0xBFFF_BFFF for index in range(64)), _SPREAD)
_SQUARE = {seed: InputProfile(Distribution((size,), _POSITIVE), _PACKED) for size, seed in SEED_FOR_SIZE.items()}


def profile_for(module: Module, seed: int) -> InputProfile:
    """Returns a seed's profile.

    Each comes once as it is, and once with the shader's constants, to reach the branches that the first round missed.
    """
    if seed in _SQUARE:
        return _SQUARE[seed]
    if seed >= DEFAULT_SEEDS:
        return _MIXED if seed % 2 else replace(_MIXED, workgroup_id=(0, 0, 0))
    profile = _PROFILES[seed % len(_PROFILES)]
    if not profile.draws_compared_constants and seed < len(_PROFILES):
        return profile
    instrs = [instr for function in module.functions for instr in function.body.instrs() if instr.op in _COMPARISONS]
    ints = _compared_constants(instrs, _INT_COMPARISONS)
    counts = [near for k in ints if 0 <= k <= _MAX_COUNT for near in (k, k, k + 1)]
    floats = _compared_constants(instrs, _FLOAT_COMPARISONS)
    ranges = [near for k in floats if math.isfinite(k) for near in ((k, k), (k / 2, k * 1.5))]
    return replace(
        profile, settings=profile.settings.with_more(counts, ranges), data=profile.data.with_more(ints, ranges)
    )


def _compared_constants(instrs: list[Instr], comparisons: tuple[ops.Op, ...]) -> list[Any]:
    args = [arg for instr in instrs if instr.op in comparisons for arg in instr.args]
    numbers = {arg.number for arg in args if isinstance(arg, Const) and arg.type.kind != "pointer"}
    return sorted(number for number in numbers if number == number)
