"""Finds a toolchain by name, among ours and those that other packages register."""

from collections.abc import Callable
from importlib.metadata import entry_points

from ..support.errors import unknown_name
from .builtin import BuiltinToolchain
from .interface import Settings, Toolchain

_ENTRY_POINT_GROUP = "shaderdelta.toolchains"
_TOOLCHAINS: dict[str, Callable[[Settings], Toolchain]] = {"builtin": BuiltinToolchain}


def toolchain_names() -> list[str]:
    return sorted({*_TOOLCHAINS, *entry_points(group=_ENTRY_POINT_GROUP).names})


def open_toolchain(name: str, settings: Settings | None = None) -> Toolchain:
    """The toolchain starts its processes when first used. Close it, or use it in a `with`."""
    if name in _TOOLCHAINS:
        create = _TOOLCHAINS[name]
    elif name in (registered := entry_points(group=_ENTRY_POINT_GROUP)).names:
        create = registered[name].load()
    else:
        raise unknown_name("toolchain", name, toolchain_names())
    return create(settings or Settings())
