"""Describes AMD Vega (GCN5, gfx900), with ACO's figures."""

from functools import partial

from ..target import Target
from .chip import Chip, Cost
from .generate import METRICS, Options, generate
from .lowering import lowering_for
from .opcode import GfxLevel, InstrClass


def _cost(unit: str, cycles: int, completion: int = 0) -> Cost:
    return Cost(cycles, {unit: cycles}, completion)


VEGA10 = Chip(
    "vega",
    GfxLevel.GFX9,
    wave_size=64,
    constant_bus_limit=1,
    has_vop3_literals=False,
    offsets={
        "s": range(2**20),
        "s_buffer": range(2**20),
        "buffer": range(4096),
        "global": range(-4096, 4096),
        "scratch": range(4096),
        "ds": range(65536),
    },
    max_waits={"vmcnt": 62, "expcnt": 6, "lgkmcnt": 14},
    mnemonics={},
    vop3_only=frozenset(),
    max_image_addresses=1,
    costs={
        InstrClass.VALU32: _cost("vector", 4),
        InstrClass.VALU64: _cost("vector", 8),
        InstrClass.QUARTER_RATE: _cost("vector", 16),
        InstrClass.TRANSCENDENTAL: _cost("vector", 16),
        InstrClass.DOUBLE_ADD: _cost("vector", 32),
        InstrClass.DOUBLE: _cost("vector", 64),
        InstrClass.SALU: _cost("scalar", 4),
        InstrClass.SMEM: _cost("scalar", 4, completion=30),
        InstrClass.BRANCH: _cost("branch", 8),
        InstrClass.LDS: _cost("lds", 4, completion=20),
        InstrClass.VMEM: _cost("memory", 4, completion=320),
        InstrClass.EXPORT: _cost("export", 16, completion=16),
        InstrClass.OTHER: Cost(4),
    },
    uncached_scalar_load=200,
    idle_cycles=(4, 4),
    max_waves=10,
    physical_vgprs=256,
    vgpr_granule=4,
    physical_sgprs=800,
    sgpr_granule=16,
    addressable_sgprs=102,
    simds_per_cu=4,
    cus_per_workgroup=1,
    lds_granule=512,
)

_OPTIONS = Options.of(VEGA10, spare_waves=3, min_waves=5)

VEGA = Target(
    "vega",
    "AMD Vega (GCN5), in waves of 64 lanes.",
    tuple(_OPTIONS),
    lowering_for(VEGA10),
    partial(generate, VEGA10, _OPTIONS),
    METRICS,
)
