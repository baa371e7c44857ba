"""Opens a toolchain on the installed compiler, or on the compiler's source or build of some commit."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

from ... import toolchains
from ...corpus import Shader
from ...toolchains import Toolchain
from ...toolchains.builds.recipe import Build
from ...toolchains.builds.sandboxed import SandboxedBuild
from ...toolchains.builds.toolchain import BuiltToolchain
from ...toolchains.sandbox.bubblewrap import check_sandbox
from ...toolchains.sandbox.toolchain import SandboxedToolchain
from ...toolchains.sandbox.view import View
from ..privacy.public import is_public
from ..storage import blobs
from ..storage.database import Database
from ..storage.schema import Blob
from .sources import COMPILER_FOLDER, unpacked_source


@dataclass(frozen=True)
class Compiler:
    """All that any host needs to start the same compiler."""

    toolchain: str
    time_limit: float
    source: str | None = None  # The blob that lists its source. None means the installed one.
    options: dict[str, Any] = field(default_factory=dict)
    build: dict[str, Any] | None = None  # The fields of a `Build`, where the compiler is built from a commit.
    sandbox: dict[str, Any] | None = None  # The fields of a `View`, where it has somebody else's patch.

    def keeps_apart(self, shader: Shader) -> bool:
        """Returns whether this is a public shader, which a sandbox compiles out of sight of the private ones."""
        return self.sandbox is not None and is_public(self.sandbox["public"], shader.name, shader.content_hash)


@contextmanager
def open_compiler(database: Database, compiler: Compiler, *, cached: bool = True) -> Iterator[Toolchain]:
    """Opens a toolchain that runs one compile at a time. Raises NoSandboxError if it needs one, and none starts."""
    if view := compiler.sandbox and View(**compiler.sandbox, is_public=compiler.keeps_apart):
        check_sandbox()
    with ExitStack() as stack:
        checkout = stack.enter_context(unpacked_source(database, compiler.source)) if compiler.source else None
        settings = toolchains.Settings(
            checkout=checkout,
            checkout_is_fixed=True,
            compiler_folder=COMPILER_FOLDER,
            cache_dir=toolchains.default_cache_dir() if cached else None,
            jobs=1,
            time_limit=compiler.time_limit,
            options=compiler.options,
        )
        if compiler.build:
            build = Build(**compiler.build)
            given = (settings, compiler.toolchain, build, _diff(database, build.patch))
            yield stack.enter_context(SandboxedBuild(*given, view) if view else BuiltToolchain(*given))
        elif view:
            view = replace(view, moved={str(checkout): str(checkout)})
            yield stack.enter_context(SandboxedToolchain(settings, compiler.toolchain, view, str(compiler.source)))
        else:
            yield stack.enter_context(toolchains.open_toolchain(compiler.toolchain, settings))


def _diff(database: Database, patch: str | None) -> bytes | None:
    with database.read() as session:
        return blobs.get(session, Blob, [patch])[patch] if patch else None
