"""Finds a build of a Vulkan driver through its manifest."""

import json
import platform
from pathlib import Path

from ...support.errors import UserError
from ...support.text import read_text
from ..interface import ToolchainError
from ..mesa.driver import Driver, library_folders
from .kinds import VulkanKind

_MANIFEST_FOLDERS = ["/etc/vulkan/icd.d", "/usr/local/share/vulkan/icd.d", "/usr/share/vulkan/icd.d"]


class VulkanDriver(Driver):
    def __init__(self, kind: VulkanKind, manifest: str | None) -> None:
        self.manifest = _chosen_manifest(kind, Path(manifest)) if manifest else _system_manifest(kind)
        super().__init__(kind, _library(self.manifest))

    def loader_variables(self) -> dict[str, str]:
        return {
            "VK_ICD_FILENAMES": str(self.manifest),
            "VK_LOADER_LAYERS_DISABLE": "~implicit~",
            "NODEVICE_SELECT": "1",
        }

    def loader_files(self) -> list[Path]:
        return [self.manifest]

    def shim_folders(self) -> list[Path]:
        return [self.library.parent, self.library.parent.parent / self.kind.shim.folder]


def _system_manifest(kind: VulkanKind) -> Path:
    for folder in map(Path, _MANIFEST_FOLDERS):
        if manifest := _manifest_in(folder, kind):
            return manifest
    raise ToolchainError(
        f"{kind.title} is not installed: "
        "install the package mesa-vulkan-drivers, or set the toolchain's option `driver`"
    )


def _chosen_manifest(kind: VulkanKind, path: Path) -> Path:
    """Takes a manifest, or the prefix that Mesa was installed under."""
    return _manifest_in(path / "share/vulkan/icd.d", kind) or path


def _manifest_in(folder: Path, kind: VulkanKind) -> Path | None:
    names = (f"{kind.manifest}_icd.{platform.machine()}.json", f"{kind.manifest}_icd.json")
    return next((path for name in names if (path := folder / name).is_file()), None)


def _library(manifest: Path) -> Path:
    try:
        named = json.loads(read_text(manifest))["ICD"]["library_path"]
        # As for the loader, a bare name is left to the library path, and any other starts at the manifest.
        folders = [manifest.parent] if "/" in named else library_folders()
    except UserError as error:
        raise ToolchainError(str(error)) from error
    except (ValueError, LookupError, TypeError) as error:
        raise ToolchainError(f"{manifest} is not a driver's manifest, such as radeon_devenv_icd.x86_64.json") from error
    for path in (folder / named for folder in folders):
        if path.is_file():
            return Path(path).resolve()
    raise ToolchainError(f"{manifest} names the library {named}, which is missing")
