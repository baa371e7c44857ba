"""One build of a driver: where its files are, and which targets, variables and flags it knows."""

import os
import platform
import re
from abc import ABC, abstractmethod
from functools import cached_property
from pathlib import Path

from ..interface import ToolchainError
from .kinds import DriverKind

_WORD = re.compile(rb"\0([\w-]{3,40})(?=\0)")


class Driver(ABC):
    def __init__(self, kind: DriverKind, library: Path) -> None:
        self.kind, self.library = kind, library

    @abstractmethod
    def loader_variables(self) -> dict[str, str]:
        """Returns the variables that make a process load this build."""

    def loader_files(self) -> list[Path]:
        """Returns the files that lead the loader to the library."""
        return []

    @abstractmethod
    def shim_folders(self) -> list[Path]:
        """Returns where a shim is that was installed with the driver, or built in the same tree."""

    def shim(self) -> Path | None:
        paths = (folder / self.kind.shim.library for folder in self.shim_folders())
        return next((path for path in paths if path.is_file()), None)

    def targets(self) -> list[str]:
        names = re.findall(self.kind.targets.encode(), self.content) if self.kind.targets else []
        return list(dict.fromkeys([self.kind.default_target, *sorted({name.decode().lower() for name in names})]))

    def settings_files(self) -> list[Path]:
        """Returns Mesa's driconf files, which can change the code for every application."""
        prefixes = {Path("/usr"), *self.library.parents[1:4]}
        shipped = [path for prefix in prefixes for path in prefix.glob("share/drirc.d/*.conf")]
        return [path for path in (*shipped, Path("/etc/drirc"), Path.home() / ".drirc") if path.is_file()]

    def knows(self, word: str) -> bool:
        """Returns whether the library holds this string. The driver itself ignores a misspelt variable or flag.

        The linker stores a string that ends another only once, so nothing need precede it.
        """
        return word.encode() + b"\0" in self.content

    def strings(self, pattern: str) -> list[str]:
        return list(filter(re.compile(pattern).fullmatch, self._words))

    @cached_property
    def _words(self) -> list[str]:
        return sorted({word.decode() for word in _WORD.findall(self.content)})

    @cached_property
    def content(self) -> bytes:
        try:
            return self.library.read_bytes()
        except OSError as error:
            raise ToolchainError(f"{self.library}: {error.strerror}") from error


def library_folders() -> list[Path]:
    """Returns where the system's libraries are looked for."""
    own = filter(None, os.environ.get("LD_LIBRARY_PATH", "").split(":"))
    return list(map(Path, [*own, f"/usr/lib/{platform.machine()}-linux-gnu", "/usr/lib64", "/usr/lib"]))
