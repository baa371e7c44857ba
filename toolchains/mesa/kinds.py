"""What the toolchains must know about one of Mesa's drivers, and the GPUs that Mesa's drm-shims present."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

Variables = Mapping[str, str]

NIR_FLAGS = {"NIR_DEBUG": "NIR's debug flags, in a build with assertions."}
ACO_FLAGS = {"ACO_DEBUG": "The back end's debug flags, such as noopt or nosched."}
INTEL_FLAGS = {"INTEL_DEBUG": "The compiler's debug flags, such as no16 or nocompact."}


@dataclass(frozen=True)
class Shim:
    """A preloaded library that presents a GPU to the driver."""

    library: str
    advice: str  # How to get it.
    presenting: Callable[[str], Variables]  # The variables that make it present a target.
    folder: str = "drm-shim"  # Where a build tree has it, from the folder above a Vulkan driver's.


@dataclass(frozen=True, kw_only=True)
class DriverKind:
    name: str
    title: str  # How its developers write the name.
    default_target: str
    targets: str = ""  # Matches the name of each target in the driver's library, as group 1. Empty allows any name.
    device_name: str = ""  # Matches the name of the device for a target, which is filled in with capitals.

    shim: Shim
    null_device: str = ""  # The variable that makes the driver present a target without a shim, if it has one.

    prefixes: str  # Matches how the variables that are knobs start.
    flag_lists: Mapping[str, str]  # The variables that hold flags, each with its help.
    example_knobs: str = ""
    fixed: Variables = field(default_factory=dict)  # Always set. Those that hold flags add to the user's.


AMD_TARGETS = (
    r"\0(TAHITI|PITCAIRN|VERDE|OLAND|HAINAN|BONAIRE|KAVERI|KABINI|HAWAII|TONGA|ICELAND|CARRIZO|FIJI|STONEY"
    r"|POLARIS\d+|VEGA(?:\d+|M)|RAVEN2?|RENOIR|NAVI\d+|VANGOGH|REMBRANDT|RAPHAEL_MENDOCINO|PHOENIX2?|GFX\d{4})(?=\0)"
)
AMD_SHIM = Shim(
    "libamdgpu_noop_drm_shim.so",
    "It needs the drm-shim: build Mesa 23.1 or later with -Dtools=drm-shim, install the package mesa-drm-shim",
    lambda family: {"AMDGPU_GPU_ID": family},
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
INTEL_TARGETS = rf"\(((?i:{'|'.join(_INTEL_PCI_IDS)})|MTL|ARL|LNL|BMG|PTL)[ )-]"
INTEL_SHIM = Shim(
    "libintel_noop_drm_shim.so",
    "It needs Intel's drm-shim: build Mesa with -Dtools=drm-shim,intel",
    # Mesa's shim reads the first. The second is for a stub that has no table of platforms.
    lambda name: {"INTEL_STUB_GPU_PLATFORM": name, "I915_STUB_PCI_ID": _INTEL_PCI_IDS.get(name, "0")},
    folder="tools",
)
