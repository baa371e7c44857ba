"""All that differs between the Gallium drivers. One that has no entry here runs on the shim that the user names."""

from dataclasses import replace

from ..mesa import kinds
from ..mesa.kinds import DriverKind, Shim

_BUILD_THE_SHIM = "It needs its drm-shim: build Mesa with -Dtools=drm-shim"

IRIS = DriverKind(
    name="iris",
    title="iris",
    default_target="skl",
    targets=kinds.INTEL_TARGETS,
    device_name=r"\({}\b",
    shim=kinds.INTEL_SHIM,
    prefixes="INTEL|NIR",
    flag_lists=kinds.INTEL_FLAGS | kinds.NIR_FLAGS,
    example_knobs='# INTEL_DEBUG = "no16,no32"\n',
    fixed={"INTEL_NO_HW": "1"},
)

RADEONSI = DriverKind(
    name="radeonsi",
    title="radeonsi",
    default_target="navi21",
    targets=kinds.AMD_TARGETS,
    device_name=r"\((?:radeonsi, )?(?i:{}),",
    shim=kinds.AMD_SHIM,
    prefixes="AMD|ACO|NIR",
    flag_lists={"AMD_DEBUG": "The driver's debug flags, such as nongg.", **kinds.ACO_FLAGS, **kinds.NIR_FLAGS},
    example_knobs='# ACO_DEBUG = "nosched"\n',
)


def _driver(name: str, shim: str, gpu: str = "", default_target: str = "default", debug: str = "") -> DriverKind:
    """`gpu` is the variable that chooses the shim's GPU. `debug` sets the flag that makes it compile on linking."""
    variable, _, flag = debug.partition("=")
    return DriverKind(
        name=name,
        title=name,
        default_target=default_target,
        targets="" if gpu else "(?!)",  # Only the shim knows its GPUs.
        shim=Shim(f"lib{shim}_noop_drm_shim.so", _BUILD_THE_SHIM, lambda target: {gpu: target} if gpu else {}),
        prefixes=f"NIR|{variable.partition('_')[0] or name.upper()}",
        flag_lists=({variable: "The driver's debug flags."} if variable else {}) | kinds.NIR_FLAGS,
        fixed={variable: flag} if flag else {},
    )


_KINDS = [
    IRIS,
    RADEONSI,
    replace(IRIS, name="crocus", title="crocus", default_target="hsw", targets=r"\((BRW|ILK|SNB|IVB|BYT|HSW|CHV)[ )]"),
    _driver("r300", "radeon", "RADEON_GPU_ID", "rv515", "RADEON_DEBUG"),
    _driver("r600", "radeon", "RADEON_GPU_ID", "cayman", "R600_DEBUG=precompile"),
    _driver("nouveau", "nouveau", "NOUVEAU_CHIPSET", "f0", "NV50_PROG_DEBUG"),
    _driver("freedreno", "freedreno", "FD_GPU_ID", "630", "FD_MESA_DEBUG=shaderdb"),
    _driver("panfrost", "panfrost", "PAN_GPU_ID", "7212", "PAN_MESA_DEBUG"),
    _driver("etnaviv", "etnaviv", "ETNA_SHIM_GPU", "GC2000", "ETNA_MESA_DEBUG=shaderdb"),
    _driver("lima", "lima", debug="LIMA_DEBUG=precompile"),
    _driver("v3d", "v3d", debug="V3D_DEBUG=precompile"),
    _driver("vc4", "vc4", debug="VC4_DEBUG=shaderdb"),
]


def kind_of(name: str) -> DriverKind:
    return next((kind for kind in _KINDS if kind.name == name), None) or _driver(name, name)
