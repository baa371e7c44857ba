"""Compiles SPIR-V and Fossilize pipelines on one of Mesa's Vulkan drivers, with no GPU."""
