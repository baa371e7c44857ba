"""One build of a driver: where its files are, and which targets, variables and flags it knows."""

import json
import os
import platform
import re
from functools import cached_property
from pathlib import Path

from ...support.errors import UserError
from ...support.text import read_text
from ..interface import ToolchainError
from .kinds import DriverKind

_MANIFEST_FOLDERS = ["/etc/vulkan/icd.d", "/usr/local/share/vulkan/icd.d", "/usr/share/vulkan/icd.d"]
_WORD = re.compile(rb"\0([\w-]{3,40})(?=\0)")


class Driver:
    def __init__(self, kind: DriverKind, manifest: str | None) -> None:
        self.kind = kind
        self.manifest = Path(manifest) if manifest else _system_manifest(kind)
        self.library = _library(self.manifest)

    def shim(self) -> Path | None:
        """Returns the drm-shim that was installed with the driver, or built in the same tree."""
        folders = (self.library.parent, self.library.parent.parent / self.kind.shim_folder)
        return next((path for folder in folders if (path := folder / self.kind.shim).is_file()), None)

    def targets(self) -> list[str]:
        found = sorted({name.decode().lower() for name in re.findall(self.kind.targets.encode(), self._content)})
        return list(dict.fromkeys([self.kind.default_target, *found]))

    def settings_files(self) -> list[Path]:
        """Returns Mesa's driconf files, which can change the code for every application."""
        prefixes = {Path("/usr"), *self.library.parents[1:3]}
        shipped = [path for prefix in prefixes for path in prefix.glob("share/drirc.d/*.conf")]
        return [path for path in (*shipped, Path("/etc/drirc"), Path.home() / ".drirc") if path.is_file()]

    def knows(self, word: str) -> bool:
        """Returns whether the library holds this string. The driver itself ignores a misspelt variable or flag.

        The linker stores a string that ends another only once, so nothing need precede it.
        """
        return word.encode() + b"\0" in self._content

    def strings(self, pattern: str) -> list[str]:
        return list(filter(re.compile(pattern).fullmatch, self._words))

    @cached_property
    def _words(self) -> list[str]:
        return sorted({word.decode() for word in _WORD.findall(self._content)})

    @cached_property
    def _content(self) -> bytes:
        try:
            return self.library.read_bytes()
        except OSError as error:
            raise ToolchainError(f"{self.library}: {error.strerror}") from error


def _system_manifest(kind: DriverKind) -> Path:
    names = (f"{kind.manifest}_icd.{platform.machine()}.json", f"{kind.manifest}_icd.json")
    for path in (Path(folder, name) for folder in _MANIFEST_FOLDERS for name in names):
        if path.is_file():
            return path
    raise ToolchainError(
        f"{kind.name.upper()} is not installed: "
        "install the package mesa-vulkan-drivers, or set the toolchain's option `driver`"
    )


def _library(manifest: Path) -> Path:
    try:
        named = json.loads(read_text(manifest))["ICD"]["library_path"]
        # As for the loader, a bare name is left to the library path, and any other starts at the manifest.
        folders = [manifest.parent] if "/" in named else _library_folders()
    except UserError as error:
        raise ToolchainError(str(error)) from error
    except (ValueError, LookupError, TypeError) as error:
        raise ToolchainError(f"{manifest} is not a driver's manifest, such as radeon_devenv_icd.x86_64.json") from error
    for path in (folder / named for folder in folders):
        if path.is_file():
            return Path(path).resolve()
    raise ToolchainError(f"{manifest} names the library {named}, which is missing")


def _library_folders() -> list[Path]:
    own = filter(None, os.environ.get("LD_LIBRARY_PATH", "").split(":"))
    return list(map(Path, [*own, f"/usr/lib/{platform.machine()}-linux-gnu", "/usr/lib64", "/usr/lib"]))
