"""The data-parallel primitives: ways in which a vector instruction can take its first argument from another lane."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

from ...ir.interface import MAX_SUBGROUP_SIZE

ROW = 16
"""Lanes in a row. Few of the controls reach beyond one."""
NOWHERE = -1


class Dpp(NamedTuple):
    control: str
    sources: tuple[int, ...]
    """The lane that each lane of the widest wave reads."""
    row_mask: int = 0xF
    """The rows that are written."""
    reads_zero: bool = False
    """From nowhere, or from an inactive lane. Otherwise the lane is not written."""

    @property
    def text(self) -> str:
        return f"{self.control} row_mask:{self.row_mask:#x} bank_mask:0xf{' bound_ctrl:1' * self.reads_zero}"


def _each_lane(source: Callable[[int], int]) -> tuple[int, ...]:
    return tuple(map(source, range(MAX_SUBGROUP_SIZE)))


@cache
def quad_perm(*places: int) -> Dpp:
    control = f"quad_perm:[{','.join(map(str, places))}]"
    return Dpp(control, _each_lane(lambda lane: lane & ~3 | places[lane & 3]), reads_zero=True)


def row_shr(count: int) -> Dpp:
    return Dpp(f"row_shr:{count}", _each_lane(lambda lane: lane - count if lane % ROW >= count else NOWHERE))


WAVE_SHR = Dpp("wave_shr:1", _each_lane(lambda lane: lane - 1 if lane else NOWHERE), reads_zero=True)
ROW_HALF_MIRROR = Dpp("row_half_mirror", _each_lane(lambda lane: lane ^ 7))
ROW_MIRROR = Dpp("row_mirror", _each_lane(lambda lane: lane ^ 15))
ROW_BCAST_15 = Dpp("row_bcast:15", _each_lane(lambda lane: (lane & ~15) - 1), row_mask=0b1010)
ROW_BCAST_31 = Dpp("row_bcast:31", _each_lane(lambda lane: (lane & ~31) - 1), row_mask=0b1100)
