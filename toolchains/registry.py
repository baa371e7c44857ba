"""Finds a toolchain by name, among ours and those that other packages register."""

from collections.abc import Mapping
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from typing import Any

from ..support.errors import unknown_name
from .interface import Settings, Toolchain, ToolchainError

DEFAULT_TOOLCHAIN = "builtin"

_ENTRY_POINT_GROUP = "shaderdelta.toolchains"
# Each is imported only when it is used.
_OWN = {
    "anv": "vulkan.toolchain:AnvToolchain",
    "builtin": "builtin:BuiltinToolchain",
    "command": "command.toolchain:CommandToolchain",
    "gl": "gl.toolchain:GlToolchain",
    "llvm": "llvm.toolchain:LlvmToolchain",
    "radv": "vulkan.toolchain:RadvToolchain",
}


def toolchain_names() -> list[str]:
    return sorted({*_OWN, *entry_points(group=_ENTRY_POINT_GROUP).names})


def toolchain_class(name: str) -> type[Toolchain]:
    if name in _OWN:
        entry_point = EntryPoint(name, f"{__package__}.{_OWN[name]}", _ENTRY_POINT_GROUP)
    elif name in (registered := entry_points(group=_ENTRY_POINT_GROUP)).names:
        entry_point = registered[name]
    else:
        raise unknown_name("toolchain", name, toolchain_names())
    try:
        loaded = entry_point.load()
    except Exception as error:  # Another package's code may raise anything.
        raise ToolchainError(f"the toolchain {name} cannot be loaded from {entry_point.value}: {error!r}") from error
    if not (isinstance(loaded, type) and issubclass(loaded, Toolchain)):
        raise ToolchainError(f"the toolchain {name} must be a subclass of Toolchain, and {entry_point.value} is not")
    return loaded


def check_options(name: str, table: Mapping[str, Any], folder: Path = Path()) -> dict[str, Any]:
    """Returns a toolchain's options as JSON for `Settings.options`, with paths that no longer depend on `folder`."""
    model = toolchain_class(name).options_model
    if model is not None:
        return model.read(table, folder).model_dump(mode="json", exclude_unset=True)
    if table:
        raise ToolchainError(f"the toolchain {name} has no options")
    return {}


def open_toolchain(name: str, settings: Settings | None = None) -> Toolchain:
    """Returns a toolchain, which starts its processes when first used. Close it, or use it in a `with`."""
    return toolchain_class(name)(settings or Settings())
