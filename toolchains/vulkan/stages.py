"""The shader stages, as SPIR-V and Vulkan number them."""

from typing import NamedTuple


class Stage(NamedTuple):
    model: int  # SPIR-V's ExecutionModel.
    bit: int  # Vulkan's VkShaderStageFlagBits.


# In the order in which a graphics pipeline runs them.
STAGES = {
    "vertex": Stage(0, 0x1),
    "tess_control": Stage(1, 0x2),
    "tess_evaluation": Stage(2, 0x4),
    "geometry": Stage(3, 0x8),
    "task": Stage(5364, 0x40),
    "mesh": Stage(5365, 0x80),
    "fragment": Stage(4, 0x10),
    "compute": Stage(5, 0x20),
    "ray_generation": Stage(5313, 0x100),
    "intersection": Stage(5314, 0x1000),
    "any_hit": Stage(5315, 0x200),
    "closest_hit": Stage(5316, 0x400),
    "miss": Stage(5317, 0x800),
    "callable": Stage(5318, 0x2000),
}
RAY_STAGES = ("ray_generation", "intersection", "any_hit", "closest_hit", "miss", "callable")
