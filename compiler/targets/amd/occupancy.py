"""Computes how many waves fit on a SIMD, by ACO's rules."""

import math
from typing import NamedTuple

from .chip import MAX_VGPRS, Chip

LDS_PER_CU = 65536
LDS_PER_FRAGMENT_INPUT = 48
SCRATCH_GRANULE = 1024

_MAX_WORKGROUPS = 16
"""On one compute unit, of those that have more than one wave."""


class Workgroup(NamedTuple):
    lanes: int
    lds: int = 0
    cus: int = 1
    """The compute units that it may spread over."""


def round_up(amount: int, granule: int) -> int:
    return amount + -amount % granule


def waves_in(chip: Chip, workgroup: Workgroup) -> int:
    return math.ceil(workgroup.lanes / chip.wave_size)


def min_waves(chip: Chip, workgroup: Workgroup) -> int:
    """Returns the waves that must fit on one SIMD, since all of a workgroup's run at once."""
    return math.ceil(waves_in(chip, workgroup) / (chip.simds_per_cu * workgroup.cus))


def allocated_vgprs(chip: Chip, used: int) -> int:
    return round_up(max(used, 1), chip.vgpr_granule)


def allocated_sgprs(chip: Chip, used: int, has_scratch: bool = False) -> int:
    """Rounds up after adding VCC, and with scratch memory the two pairs below it."""
    return round_up(used + (6 if has_scratch else 2), chip.sgpr_granule)


def max_waves(chip: Chip, vgprs: int, sgprs: int, workgroup: Workgroup) -> int:
    """Returns the waves that fit with these allocated numbers of registers, in whole workgroups."""
    waves = min(chip.max_waves, chip.physical_vgprs // vgprs, chip.physical_sgprs // sgprs)
    together = waves_in(chip, workgroup)
    workgroups = waves * chip.simds_per_cu * workgroup.cus // together
    if workgroup.lds:
        workgroups = min(workgroups, LDS_PER_CU * workgroup.cus // round_up(workgroup.lds, chip.lds_granule))
    if together > 1:
        workgroups = min(workgroups, _MAX_WORKGROUPS * workgroup.cus)
    return math.ceil(workgroups * together / (chip.simds_per_cu * workgroup.cus))


def vgprs_for(chip: Chip, waves: int) -> int:
    """Returns the most that a wave may use if that many are to fit."""
    return min(chip.physical_vgprs // waves // chip.vgpr_granule * chip.vgpr_granule, MAX_VGPRS)


def sgprs_for(chip: Chip, waves: int) -> int:
    return min(chip.physical_sgprs // waves // chip.sgpr_granule * chip.sgpr_granule - 2, chip.addressable_sgprs)
