"""Wraps any toolchain so that it runs the compiler of one build. Nothing is built until something is measured."""

import re
import threading
from collections.abc import Collection, Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from ...compiler.cache import cache_key, default_cache_dir
from ...corpus import Shader
from ...support.errors import InputError, UserError, unknown_name
from ..interface import (
    BuildError,
    CompilerChangedError,
    Configuration,
    Description,
    HostError,
    Knob,
    Measurement,
    MissingProgramError,
    Settings,
    Toolchain,
)
from ..registry import open_toolchain, toolchain_class
from ..scripts.shell import Shell
from .builder import paths_in
from .folders import BuildFolders, Held
from .recipe import Build, Recipe, folder_stamp


class BuiltToolchain(Toolchain):
    """Runs the compiler of one build. Most toolchains can check a configuration's knobs only once it is built."""

    def __init__(self, settings: Settings, name: str, build: Build, diff: bytes | None = None) -> None:
        self._settings = settings
        self._name, self._build = name, build
        self._commands = toolchain_class(name).project_commands(settings.options)
        self._shell = Shell()
        self._folders = BuildFolders(default_cache_dir(), build, diff, self._shell)
        self._stamp = self._existing_stamp()
        self._lock = threading.Lock()
        self._open: dict[Held | None, Toolchain] = {}
        self._configured: dict[tuple[Toolchain, str], Configuration] = {}
        self._holding = ExitStack()
        self._may_use_spare = False
        self._versions: dict[str, str] = {}
        self._own_knobs = {**build.knobs, **build.constants}
        self.assembly_is_free = toolchain_class(name).assembly_is_free

    @property
    def log(self) -> Path | None:
        """Returns this host's log of the build, if it has one."""
        return self._folders.log if self._folders.log.exists() else None

    def describe(self) -> Description:
        options = self._commands.identity() if self._commands else self._settings.options
        knobs = declared_knobs(self._build.recipe, self._name, self._settings.options)
        fingerprint = cache_key(self._build.identity(), options)
        return Description(
            fingerprint,
            [toolchain_class(self._name).default_target],
            knobs,
            any_target=True,
            emits=self._commands.emits if self._commands else toolchain_class(self._name).may_emit,
        )

    def configure(
        self, knobs: Mapping[str, object], pipeline: str | None = None, pipeline_name: str = "pipeline.toml"
    ) -> Configuration:
        """Returns the knobs as given. The build's own are fixed already, and are only recorded."""
        if pipeline is not None:
            raise InputError(f"{pipeline_name}: a project with a [build] has no pipeline files. Use knobs instead.")
        others = {name: value for name, value in knobs.items() if name not in self._own_knobs}
        if self._commands:
            for name in others.keys() - self._commands.knobs.keys():
                raise unknown_name("knob", name, [knob.name for knob in self.describe().knobs])
            others = dict(self._commands.knob_values(others))
        return {"knobs": {**self._own_knobs, **others}}

    def measure(
        self,
        shaders: Iterable[Shader],
        configurations: Sequence[Configuration],
        targets: Sequence[str],
        *,
        verify: bool = False,
        emit: Collection[str] = (),
    ) -> Generator[list[Measurement], None, None]:
        with self._opened() as toolchain:
            own = [self._configure_built(toolchain, configuration, targets) for configuration in configurations]
            # All at once, or a caller that stops early would keep the folder locked.
            measured = list(toolchain.measure(shaders, own, targets, verify=verify, emit=emit))
        yield from measured

    def version(self, configuration: Configuration) -> str:
        if cache_key(configuration) not in self._versions:
            with self._opened() as toolchain:
                self._configure_built(toolchain, configuration, [])
        return self._versions[cache_key(configuration)]

    def front_ends(self, formats: Collection[str]) -> dict[str, str]:
        with open_toolchain(self._name, self._settings) as toolchain:
            return toolchain.front_ends(formats)

    def folders(self) -> dict[str, Path]:
        """Builds if need be, and returns the `source` and `build` folders."""
        with self._built() as held:
            return self._paths(held)

    def system_files(self) -> dict[str, str]:
        """Returns the hash of each header and library that the project's builds have used on this host."""
        return self._folders.system.digests()

    def hold(self, *, spare: bool) -> None:
        """Builds, and keeps other builds out of the folder until `close`. `BuildFolders.built` explains `spare`."""
        self._may_use_spare = spare
        self._holding.enter_context(self._built())

    def restart(self) -> None:
        for toolchain in list(self._open.values()):
            toolchain.restart()

    def close(self) -> None:
        self._shell.close()
        with self._lock, suppress(HostError, CompilerChangedError):  # Each call has checked for those.
            for toolchain in self._open.values():
                toolchain.close()
            self._holding.close()

    @contextmanager
    def _built(self) -> Iterator[Held | None]:
        """Yields the folder with the build, or None for one that the user made."""
        if self._build.existing is None:
            with self._folders.built(spare=self._may_use_spare) as held:
                yield held
            return
        try:
            yield None
        finally:
            if self._existing_stamp() != self._stamp:
                raise CompilerChangedError(f"{self._build.existing['build']} was rebuilt while it was being measured")

    def _paths(self, held: Held | None) -> dict[str, Path]:
        if held:
            return paths_in(held.folder, self._build)
        return {name: Path(path) for name, path in (self._build.existing or {}).items()}

    @contextmanager
    def _opened(self) -> Iterator[Toolchain]:
        """Yields the wrapped toolchain. It stays open from call to call, unless its folder has held another build."""
        with self._built() as held:
            with self._lock:
                self._shell.check_open()
                if held not in self._open:
                    for stale in [each for each in self._open if each and held and each.folder == held.folder]:
                        self._open.pop(stale).close()
                    self._open[held] = self._open_wrapped(held)
                    self._configured.clear()
                toolchain = self._open[held]
            try:
                yield toolchain
            except MissingProgramError as error:
                if error.program.startswith(("$BUILD", "$SOURCE")):
                    raise BuildError(f"it builds, but {error}") from error
                raise

    def _open_wrapped(self, held: Held | None) -> Toolchain:
        return open_toolchain(self._name, self._settings_for(self._paths(held)))

    def _settings_for(self, folders: Mapping[str, Path]) -> Settings:
        options = self._settings.options
        if not self._commands:
            options = {key: _with_folders(value, folders) for key, value in options.items()}
        return replace(self._settings, options=options, folders=folders)

    def _configure_built(
        self, toolchain: Toolchain, configuration: Configuration, targets: Sequence[str]
    ) -> Configuration:
        if known := self._configured.get(key := (toolchain, cache_key(configuration, targets))):
            return known
        knobs = {name: value for name, value in configuration["knobs"].items() if name not in self._own_knobs}
        try:
            own = toolchain.configure(knobs)
            if targets:
                toolchain.describe().check_targets(targets)
            version = "" if self._commands and not self._commands.version else toolchain.version(own)
        except (MissingProgramError, HostError, CompilerChangedError):
            raise
        except UserError as error:
            self._shell.check_open()  # Being closed is no fault of the commit's.
            raise BuildError(f"it builds, but {error}") from error
        by_hand = f" (built by hand in {self._build.existing['build']})" if self._build.existing else ""
        # A patched tree still calls itself by its base's commit.
        changes = self._build.edits or ([f"the patch {self._build.patch[:10]}"] if self._build.patch else [])
        changed = f", with {' and '.join(changes)}" if changes else ""
        self._versions[cache_key(configuration)] = (version or f"source {self._build.content[:12]}") + changed + by_hand
        self._configured[key] = own
        return own

    def _existing_stamp(self) -> str | None:
        existing = self._build.existing
        return folder_stamp(Path(existing["build"]), programs_only=True) if existing else None


def declared_knobs(recipe: Mapping[str, Any], toolchain: str, options: Mapping[str, Any]) -> list[Knob]:
    """Returns the knobs that the project's settings declare, which are known with nothing built."""
    commands = toolchain_class(toolchain).project_commands(options)
    table = Recipe.read(recipe)
    constants = [constant.named(name) for name, constant in table.constants.items()]
    return [*table.described_knobs(), *constants, *(commands.described_knobs() if commands else [])]


def _with_folders(option: object, folders: Mapping[str, Path]) -> object:
    if not isinstance(option, str):
        return option
    return re.sub(r"^\{(build|source)\}", lambda placeholder: str(folders[placeholder[1]]), option)
