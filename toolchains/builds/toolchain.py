"""Wraps any toolchain so that it runs the compiler of one build. Nothing is built until something is measured."""

import re
from collections.abc import Collection, Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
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
from .folders import BuildFolders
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
        self._open: set[Toolchain] = set()
        self._versions: dict[str, str] = {}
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
            emits=self._commands.dumps if self._commands else ("ir",),
        )

    def configure(
        self, knobs: Mapping[str, object], pipeline: str | None = None, pipeline_name: str = "pipeline.toml"
    ) -> Configuration:
        """Returns the knobs as given. The build's own are fixed already, and are only recorded."""
        if pipeline is not None:
            raise InputError(f"{pipeline_name}: a project with a [build] has no pipeline files. Use knobs instead.")
        others = {name: value for name, value in knobs.items() if name not in self._build.knobs}
        if self._commands:
            for name in others.keys() - self._commands.knobs.keys():
                raise unknown_name("knob", name, [*self._build.knobs, *self._commands.knobs])
            others = dict(self._commands.knob_values(others))
        return {"knobs": {**self._build.knobs, **others}}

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

    @contextmanager
    def folders(self) -> Iterator[dict[str, Path]]:
        """Builds if need be, and yields the `source` and `build` folders."""
        if self._build.existing is None:
            with self._folders.built() as folders:
                yield folders
            return
        try:
            yield {name: Path(path) for name, path in self._build.existing.items()}
        finally:
            if self._existing_stamp() != self._stamp:
                raise CompilerChangedError(f"{self._build.existing['build']} was rebuilt while it was being measured")

    def close(self) -> None:
        self._shell.close()
        for toolchain in list(self._open):
            toolchain.close()

    @contextmanager
    def _opened(self) -> Iterator[Toolchain]:
        """Opens the wrapped toolchain for one call, since its folder may hold another build by the next."""
        with self.folders() as folders:
            options = self._settings.options
            if not self._commands:
                options = {key: _with_folders(value, folders) for key, value in options.items()}
            with open_toolchain(self._name, replace(self._settings, options=options, folders=folders)) as toolchain:
                self._open.add(toolchain)
                try:
                    self._shell.check_open()
                    yield toolchain
                except MissingProgramError as error:
                    if error.program.startswith(("$BUILD", "$SOURCE")):
                        raise BuildError(f"it builds, but {error}") from error
                    raise
                finally:
                    self._open.remove(toolchain)

    def _configure_built(
        self, toolchain: Toolchain, configuration: Configuration, targets: Sequence[str]
    ) -> Configuration:
        knobs = {name: value for name, value in configuration["knobs"].items() if name not in self._build.knobs}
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
        self._versions[cache_key(configuration)] = (version or f"source {self._build.content[:12]}") + by_hand
        return own

    def _existing_stamp(self) -> str | None:
        existing = self._build.existing
        return folder_stamp(Path(existing["build"]), programs_only=True) if existing else None


def declared_knobs(recipe: Mapping[str, Any], toolchain: str, options: Mapping[str, Any]) -> list[Knob]:
    """Returns the knobs that the project's settings declare, which are known with nothing built."""
    commands = toolchain_class(toolchain).project_commands(options)
    return [*Recipe.read(recipe).described_knobs(), *(commands.described_knobs() if commands else [])]


def _with_folders(option: object, folders: Mapping[str, Path]) -> object:
    if not isinstance(option, str):
        return option
    return re.sub(r"^\{(build|source)\}", lambda placeholder: str(folders[placeholder[1]]), option)
