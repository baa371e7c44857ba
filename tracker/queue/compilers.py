"""Opens a toolchain on the installed compiler, or on the compiler's source or build of some commit."""

import base64
import json
import re
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ... import toolchains
from ...toolchains import Toolchain, ToolchainError
from ...toolchains.builds.recipe import Build
from ...toolchains.builds.toolchain import BuiltToolchain
from ..storage import blobs
from ..storage.database import Database
from ..storage.schema import Blob

_FOLDER = "compiler"
_TEMPORARY_PREFIX = "shaderdelta-source-"
_TEMPORARY_PATH = re.compile(rf"""(?<![^\s"'(])/[^\s"']*{_TEMPORARY_PREFIX}\w+/""")


@dataclass(frozen=True)
class Compiler:
    """All that any host needs to start the same compiler."""

    toolchain: str
    time_limit: float
    source: str | None = None  # The blob that holds its source. None means the installed one.
    options: dict[str, Any] = field(default_factory=dict)
    build: dict[str, Any] | None = None  # The fields of a `Build`, where the compiler is built from a commit.


def store_source(database: Database, files: Mapping[str, bytes]) -> str:
    archive = blobs.canonical_json({name: base64.b64encode(data).decode() for name, data in files.items()})
    name = blobs.content_hash(archive)
    with database.write() as session:
        blobs.put(session, Blob, {name: archive})
    return name


@contextmanager
def open_compiler(database: Database, compiler: Compiler, *, cached: bool = True) -> Iterator[Toolchain]:
    """The toolchain runs one compile at a time."""
    with ExitStack() as stack:
        checkout = None
        if compiler.source:
            checkout = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix=_TEMPORARY_PREFIX))).resolve()
            _unpack(database, compiler.source, checkout / _FOLDER)
        settings = toolchains.Settings(
            checkout=checkout,
            compiler_folder=_FOLDER,
            cache_dir=toolchains.default_cache_dir() if cached else None,
            jobs=1,
            time_limit=compiler.time_limit,
            options=compiler.options,
        )
        if compiler.build:
            build = Build(**compiler.build)
            yield stack.enter_context(BuiltToolchain(settings, compiler.toolchain, build, _diff(database, build.patch)))
        else:
            yield stack.enter_context(toolchains.open_toolchain(compiler.toolchain, settings))


def without_temporary_paths(error: str) -> str:
    """A traceback names the folder that the source was unpacked in, which would make one fault differ each time."""
    return _TEMPORARY_PATH.sub("", error) if _TEMPORARY_PREFIX in error else error


def _diff(database: Database, patch: str | None) -> bytes | None:
    with database.read() as session:
        return blobs.get(session, Blob, [patch])[patch] if patch else None


def _unpack(database: Database, source: str, folder: Path) -> None:
    with database.read() as session:
        files = json.loads(blobs.get(session, Blob, [source])[source])
    for name, data in files.items():
        path = (folder / name).resolve()
        if not path.is_relative_to(folder):
            raise ToolchainError(f"the compiler's file {name} lies outside its folder")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(base64.b64decode(data))
