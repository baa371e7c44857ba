"""One adapter for each kind of compiler, behind one interface.

with open_toolchain("builtin", Settings(cache_dir=default_cache_dir())) as toolchain:
    configuration = toolchain.configure({"fold_phis.threshold": "8"})
    for measurements in toolchain.measure(shaders, [configuration], ["vega"]):
        ...
"""

from ..compiler.cache import default_cache_dir
from .interface import (
    BuildError,
    CompilerChangedError,
    Configuration,
    Description,
    HostError,
    Knob,
    Measurement,
    MissingProgramError,
    NoSandboxError,
    Settings,
    Toolchain,
    ToolchainError,
)
from .registry import DEFAULT_TOOLCHAIN, check_options, open_toolchain, toolchain_class, toolchain_names

__all__ = [
    "DEFAULT_TOOLCHAIN",
    "BuildError",
    "CompilerChangedError",
    "Configuration",
    "Description",
    "HostError",
    "Knob",
    "Measurement",
    "MissingProgramError",
    "NoSandboxError",
    "Settings",
    "Toolchain",
    "ToolchainError",
    "check_options",
    "default_cache_dir",
    "open_toolchain",
    "toolchain_class",
    "toolchain_names",
]
