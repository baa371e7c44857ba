"""SPIR-V to AMDGPU code, through Mesa's Vulkan driver RADV, with no GPU."""
