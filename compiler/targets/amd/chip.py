"""Defines the description of a chip, from which the back end takes everything that differs between GPUs."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from . import isa
from .lane_mask import LaneMask, lane_mask_for
from .opcode import GfxLevel, InstrClass, Opcode

MAX_VGPRS = 256
"""That an instruction can address."""


class Cost(NamedTuple):
    """The cycles that one class of instructions takes."""

    latency: int
    """From its issue until the result of its arithmetic can be read."""
    units: Mapping[str, int] = {}
    """The time for which it keeps each unit busy."""
    completion: int = 0
    """From its issue until a memory access or an export ends."""


@dataclass(frozen=True, eq=False)
class Chip:
    """One GPU at one wave size."""

    name: str
    level: GfxLevel
    wave_size: int

    # Encodings.
    constant_bus_limit: int
    """The SGPRs and literals that one vector instruction can read."""
    has_vop3_literals: bool
    offsets: Mapping[str, range]
    """For each family of memory instructions, the offsets that fit into one."""
    max_waits: Mapping[str, int]
    """For each counter, the highest value that still means a wait."""
    mnemonics: Mapping[str, str]
    """The opcodes that it knows by another name."""
    vop3_only: frozenset[str]
    """The opcodes that have lost their short encoding."""
    max_image_addresses: int
    """The separate registers or tuples in which an image instruction can take its address."""

    # Timing.
    costs: Mapping[InstrClass, Cost]
    uncached_scalar_load: int
    """The completion of a scalar load that is unlikely to hit the cache."""
    idle_cycles: tuple[int, int]
    """What a scalar and a vector instruction cost while no lane is active."""

    # Occupancy.
    max_waves: int
    """For each SIMD, as are the physical registers."""
    physical_vgprs: int
    vgpr_granule: int
    physical_sgprs: int
    sgpr_granule: int
    addressable_sgprs: int
    simds_per_cu: int
    cus_per_workgroup: int
    """The compute units that share the waves and the LDS of a compute shader's workgroup."""
    lds_granule: int

    @cached_property
    def lane_mask(self) -> LaneMask:
        return lane_mask_for(self.wave_size)

    @cached_property
    def multiply_add(self) -> Opcode:
        """The 32-bit multiply-add that has short forms."""
        return isa.V_MAD if self.has(isa.V_MAD) else isa.V_FMA

    def uses_ngg(self, stage: str) -> bool:
        """Says whether a stage runs as a primitive shader."""
        return stage == "vertex" and self.level >= GfxLevel.GFX10_3

    def has(self, op: Opcode) -> bool:
        return op.since <= self.level <= op.until
