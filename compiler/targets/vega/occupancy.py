"""How many waves fit on a SIMD, by ACO's rules."""

import math
from typing import NamedTuple

from .operands import WAVE_SIZE

MAX_WAVES = 10
VGPRS_PER_SIMD, VGPR_GRANULE = 256, 4
SGPRS_PER_SIMD, SGPR_GRANULE = 800, 16
ADDRESSABLE_SGPRS = 102
LDS_PER_UNIT, LDS_GRANULE = 65536, 512
LDS_PER_FRAGMENT_INPUT = 48
SCRATCH_GRANULE = 1024

_SIMDS_PER_UNIT = 4
_MAX_WORKGROUPS = 16
"""On one compute unit, of those that have more than one wave."""


class Workgroup(NamedTuple):
    lanes: int = WAVE_SIZE
    lds: int = 0

    @property
    def waves(self) -> int:
        return math.ceil(self.lanes / WAVE_SIZE)

    @property
    def least_waves(self) -> int:
        """On one SIMD, since all its waves must run at once."""
        return math.ceil(self.waves / _SIMDS_PER_UNIT)


def round_up(amount: int, granule: int) -> int:
    return amount + -amount % granule


def allocated_vgprs(used: int) -> int:
    return round_up(max(used, 1), VGPR_GRANULE)


def allocated_sgprs(used: int, has_scratch: bool = False) -> int:
    """VCC counts too, and with scratch memory so do the two pairs below it."""
    return round_up(used + (6 if has_scratch else 2), SGPR_GRANULE)


def max_waves(vgprs: int, sgprs: int, workgroup: Workgroup) -> int:
    """Takes the allocated numbers of registers. Only whole workgroups fit."""
    waves = min(MAX_WAVES, VGPRS_PER_SIMD // vgprs, SGPRS_PER_SIMD // sgprs)
    workgroups = waves * _SIMDS_PER_UNIT // workgroup.waves
    if workgroup.lds:
        workgroups = min(workgroups, LDS_PER_UNIT // round_up(workgroup.lds, LDS_GRANULE))
    if workgroup.waves > 1:
        workgroups = min(workgroups, _MAX_WORKGROUPS)
    return math.ceil(workgroups * workgroup.waves / _SIMDS_PER_UNIT)


def vgprs_for(waves: int) -> int:
    """The most that a wave may use if that many are to fit."""
    return VGPRS_PER_SIMD // waves // VGPR_GRANULE * VGPR_GRANULE


def sgprs_for(waves: int) -> int:
    return min(SGPRS_PER_SIMD // waves // SGPR_GRANULE * SGPR_GRANULE - 2, ADDRESSABLE_SGPRS)
