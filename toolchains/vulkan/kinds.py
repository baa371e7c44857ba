"""All that differs between the drivers. Another of Mesa's needs an entry here and a subclass of `VulkanToolchain`."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

Variables = Mapping[str, str]


@dataclass(frozen=True, kw_only=True)
class DriverKind:
    name: str  # The toolchain's.
    manifest: str  # How its manifest's name starts.
    default_target: str
    targets: str  # Matches the name of each target in the driver's library, as group 1.
    device_name: str  # Matches the name of the device for a target, which is filled in with capitals.

    shim: str
    shim_folder: str  # Where a build tree has the shim, from the folder above the driver's.
    shim_advice: str
    on_shim: Callable[[str], Variables]  # The variables that make the shim present a target.
    null_device: str = ""  # The variable that makes the driver present a target without a shim, if it has one.
    withheld: Callable[[str, Variables], set[str]] = lambda target, variables: set()
    """The extensions that the driver has for a target, but does not offer on its null device."""

    prefixes: str  # Matches how the variables that are knobs start.
    flag_lists: Mapping[str, str]  # The variables that hold flags, each with its help.
    example_knobs: str
    fixed: Variables = field(default_factory=dict)  # Always set. Those that hold flags add to the user's.


def _radv_withheld(family: str, variables: Variables) -> set[str]:
    """Mesa 22.3 offers mesh shaders only with a kernel that can order two queues, which compiling does not need."""
    is_rdna2 = re.fullmatch(r"navi2\d|vangogh|rembrandt|gfx103\d", family)
    is_disabled = {"llvm", "nongg"}.intersection(variables.get("RADV_DEBUG", "").split(","))
    return {"VK_EXT_mesh_shader"} if is_rdna2 and not is_disabled else set()


RADV = DriverKind(
    name="radv",
    manifest="radeon",
    default_target="vega10",
    targets=r"\0(TAHITI|PITCAIRN|VERDE|OLAND|HAINAN|BONAIRE|KAVERI|KABINI|HAWAII|TONGA|ICELAND|CARRIZO|FIJI|STONEY"
    r"|POLARIS\d+|VEGA(?:\d+|M)|RAVEN2?|RENOIR|NAVI\d+|VANGOGH|REMBRANDT|RAPHAEL_MENDOCINO|PHOENIX2?|GFX\d{4})(?=\0)",
    device_name=r"RADV {}\b",
    shim="libamdgpu_noop_drm_shim.so",
    shim_folder="drm-shim",
    shim_advice="Current Mesa needs the drm-shim: build it with -Dtools=drm-shim, install the package mesa-drm-shim",
    on_shim=lambda family: {"AMDGPU_GPU_ID": family},
    null_device="RADV_FORCE_FAMILY",
    withheld=_radv_withheld,
    prefixes="RADV|ACO|NIR",
    flag_lists={
        "RADV_DEBUG": "The driver's debug flags, such as llvm or nongg.",
        "RADV_PERFTEST": "Features that are off by default, such as cswave32.",
        "ACO_DEBUG": "The back end's debug flags, such as noopt or nosched.",
        "NIR_DEBUG": "NIR's debug flags, in a debug build.",
    },
    example_knobs='# ACO_DEBUG = "nosched"\n# RADV_PERFTEST = "cswave32,pswave32"\n',
    # Older versions hide mesh shaders, pipeline libraries and ray tracing behind flags that change no code.
    fixed={"RADV_DEBUG": "nocache", "RADV_PERFTEST": "ext_ms,gpl,rt"},
)

_INTEL_PCI_IDS = {
    "skl": "1912",
    "kbl": "5912",
    "glk": "3185",
    "cfl": "3e9b",
    "cml": "9b41",
    "icl": "8a52",
    "ehl": "4500",
    "jsl": "4e71",
    "tgl": "9a49",
    "rkl": "4c8a",
    "dg1": "4905",
    "adl": "4680",
    "rpl": "a780",
    "dg2": "5690",
}

ANV = DriverKind(
    name="anv",
    manifest="intel",
    default_target="skl",
    targets=rf"\(((?i:{'|'.join(_INTEL_PCI_IDS)})|MTL|ARL|LNL|BMG|PTL)[ )-]",
    device_name=r"\({}\b",
    shim="libintel_noop_drm_shim.so",
    shim_folder="tools",
    shim_advice="It needs Intel's drm-shim: build Mesa with -Dtools=drm-shim,intel",
    # Mesa's shim reads the first. The second is for a stub that has no table of platforms.
    on_shim=lambda name: {"INTEL_STUB_GPU_PLATFORM": name, "I915_STUB_PCI_ID": _INTEL_PCI_IDS.get(name, "0")},
    prefixes="ANV|INTEL|NIR",
    flag_lists={
        "INTEL_DEBUG": "The compiler's debug flags, such as no16 or nocompact.",
        "NIR_DEBUG": "NIR's debug flags, in a debug build.",
    },
    example_knobs='# INTEL_DEBUG = "no16,no32"\n',
    fixed={"INTEL_NO_HW": "1", "VK_ENABLE_PIPELINE_CACHE": "false"},
)

KINDS = {kind.name: kind for kind in (RADV, ANV)}
