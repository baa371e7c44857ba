"""Describes AMD RDNA2 (gfx1030) at both wave sizes, with ACO's figures."""

from dataclasses import replace

from ...ir import Module
from ...knobs import Knob, Knobs
from ..target import Code, Target
from .chip import Chip, Cost
from .generate import METRICS, Options, generate
from .lowering import lowering_for
from .ngg import CULLING, as_primitive_shader
from .opcode import GfxLevel, InstrClass


def _complex(latency: int, cycles: int) -> Cost:
    return Cost(latency, {"vector": cycles, "complex": cycles})


NAVI21 = Chip(
    "rdna2",
    GfxLevel.GFX10_3,
    wave_size=64,
    constant_bus_limit=2,
    has_vop3_literals=True,
    offsets={
        "s": range(2**20),
        "s_buffer": range(2**20),
        "buffer": range(4096),
        "global": range(-2048, 2048),
        "scratch": range(2048),
        "ds": range(65536),
    },
    max_waits={"vmcnt": 62, "expcnt": 6, "lgkmcnt": 62, "vscnt": 62},
    mnemonics={
        "v_add_u32": "v_add_nc_u32",
        "v_sub_u32": "v_sub_nc_u32",
        "v_subrev_u32": "v_subrev_nc_u32",
        "v_addc_co_u32": "v_add_co_ci_u32",
        "v_subb_co_u32": "v_sub_co_ci_u32",
    },
    vop3_only=frozenset(("v_add_co_u32", "v_sub_co_u32")),
    max_image_addresses=13,
    costs={
        InstrClass.VALU32: Cost(5, {"vector": 1}),
        InstrClass.VALU64: _complex(6, 2),
        InstrClass.QUARTER_RATE: _complex(8, 4),
        InstrClass.TRANSCENDENTAL: Cost(10, {"vector": 1, "complex": 4}),
        InstrClass.DOUBLE_ADD: _complex(22, 16),
        InstrClass.DOUBLE: _complex(22, 16),
        InstrClass.SALU: Cost(2, {"scalar": 1}),
        InstrClass.SMEM: Cost(0, {"scalar": 1}, completion=30),
        InstrClass.BRANCH: Cost(0, {"branch": 1}),
        InstrClass.LDS: Cost(0, {"lds": 1}, completion=20),
        InstrClass.VMEM: Cost(0, {"memory": 1}, completion=320),
        InstrClass.EXPORT: Cost(0, {"export": 1}, completion=16),
        InstrClass.OTHER: Cost(0),
    },
    uncached_scalar_load=200,
    idle_cycles=(2, 1),
    max_waves=16,
    physical_vgprs=512,
    vgpr_granule=8,
    physical_sgprs=5120,  # every wave gets 128, so they never limit occupancy
    sgpr_granule=128,
    addressable_sgprs=106,
    simds_per_cu=2,
    cus_per_workgroup=2,
    lds_granule=1024,
)
NAVI21_WAVE32 = replace(NAVI21, wave_size=32, physical_vgprs=1024, vgpr_granule=16)

_OPTIONS = Options.of(NAVI21, spare_waves=6, min_waves=10)
WAVE_SIZE = Knob("rdna2.wave_size", "64", "The lanes in a wave. RADV chooses 64 for every stage.", ("32", "64"))


def _generate(module: Module, knobs: Knobs) -> list[Code]:
    chip = NAVI21_WAVE32 if knobs[WAVE_SIZE] == "32" else NAVI21
    if chip.uses_ngg(module.stage):
        module = as_primitive_shader(module, chip.wave_size, knobs)
    return generate(chip, _OPTIONS, module, knobs)


RDNA2 = Target(
    "rdna2",
    "AMD RDNA2, in waves of 64 or 32 lanes.",
    (*_OPTIONS, WAVE_SIZE, CULLING),
    lowering_for(NAVI21),
    _generate,
    METRICS,
)
