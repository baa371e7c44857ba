"""All that differs between the drivers. Another of Mesa's needs an entry here and a subclass of `VulkanToolchain`."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from ..mesa import kinds
from ..mesa.kinds import DriverKind, Variables


@dataclass(frozen=True, kw_only=True)
class VulkanKind(DriverKind):
    manifest: str  # How its manifest's name starts.
    exports_constants: bool = False
    """Whether partners must keep constant and equal varyings alive. On AMD's GPUs, exports are a large part of a
    vertex shader. Elsewhere, the driver folds them as it would in any pipeline."""
    withheld: Callable[[str, Variables], set[str]] = lambda target, variables: set()
    """The extensions that the driver has for a target, but does not offer on its null device."""


def _radv_withheld(family: str, variables: Variables) -> set[str]:
    """Mesa 22.3 offers mesh shaders only with a kernel that can order two queues, which compiling does not need."""
    is_rdna2 = re.fullmatch(r"navi2\d|vangogh|rembrandt|gfx103\d", family)
    is_disabled = {"llvm", "nongg"}.intersection(variables.get("RADV_DEBUG", "").split(","))
    return {"VK_EXT_mesh_shader"} if is_rdna2 and not is_disabled else set()


RADV = VulkanKind(
    name="radv",
    title="RADV",
    manifest="radeon",
    default_target="vega10",
    targets=kinds.AMD_TARGETS,
    device_name=r"RADV {}\b",
    shim=kinds.AMD_SHIM,
    null_device="RADV_FORCE_FAMILY",
    exports_constants=True,
    withheld=_radv_withheld,
    prefixes="RADV|ACO|NIR",
    flag_lists={
        "RADV_DEBUG": "The driver's debug flags, such as llvm or nongg.",
        "RADV_PERFTEST": "Features that are off by default, such as cswave32.",
        **kinds.ACO_FLAGS,
        **kinds.NIR_FLAGS,
    },
    example_knobs='# ACO_DEBUG = "nosched"\n# RADV_PERFTEST = "cswave32,pswave32"\n',
    # Older versions hide mesh shaders, pipeline libraries and ray tracing behind flags that change no code.
    fixed={"RADV_DEBUG": "nocache", "RADV_PERFTEST": "ext_ms,gpl,rt"},
)

ANV = VulkanKind(
    name="anv",
    title="ANV",
    manifest="intel",
    default_target="skl",
    targets=kinds.INTEL_TARGETS,
    device_name=r"\({}\b",
    shim=kinds.INTEL_SHIM,
    prefixes="ANV|INTEL|NIR",
    flag_lists=kinds.INTEL_FLAGS | kinds.NIR_FLAGS,
    example_knobs='# INTEL_DEBUG = "no16,no32"\n',
    fixed={"INTEL_NO_HW": "1", "VK_ENABLE_PIPELINE_CACHE": "false"},
)

KINDS = {kind.name: kind for kind in (RADV, ANV)}
