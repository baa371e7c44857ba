"""What the `gl` and Vulkan toolchains share: a driver on a GPU that is not there, in long-lived children."""

import shlex
import sys
import threading
from abc import abstractmethod
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar

from ...compiler.cache import cache_key
from ...corpus import Shader
from ...support.errors import InputError
from ..binaries import CompilerFiles, linked_libraries, source_digest
from ..children import ChildPool, Message
from ..faults import Stopped
from ..installed import InstalledToolchain, Task
from ..interface import Configuration, Description, Settings, ToolchainError
from ..knob_values import read_pipeline
from . import dumps
from .driver import Driver
from .knobs import default_pipeline, describe_knob, knob_names, variables_for, with_fixed_variables

# The driver reads its variables once, so each target and configuration has children of its own.
_MAX_POOLS = 32


@dataclass(frozen=True)
class _Installation:
    driver: Driver
    shim: Path | None  # None means the null device.

    def environment(self, target: str, variables: Mapping[str, str], dumped: Collection[str] = ()) -> list[str]:
        kind = self.driver.kind
        on_shim = {"LD_PRELOAD": str(self.shim), **kind.shim.presenting(target)}
        chosen = {
            **self.driver.loader_variables(),
            **(on_shim if self.shim else {kind.null_device: target}),
            **dumps.with_flags(with_fixed_variables(kind, variables), dumped),
            "MESA_SHADER_CACHE_DISABLE": "true",
        }
        return ["env", *(f"{name}={value}" for name, value in chosen.items())]


@dataclass(frozen=True)
class _Description(Description):
    installation: _Installation = field(kw_only=True, compare=False)
    files: CompilerFiles = field(kw_only=True, compare=False)

    def offers(self, target: str) -> bool:
        """Accepts a newer driver's families too, but not the name of a generation, such as `gfx9`."""
        is_code_name = target.isascii() and target.replace("_", "").isalpha() and target.islower()
        return super().offers(target) or (is_code_name and bool(self.installation.driver.strings(target.upper())))


class MesaToolchain(InstalledToolchain):
    child: ClassVar[str]  # The package that runs as `python -m PACKAGE DRIVER TARGET [SHADER]`.
    child_data: ClassVar[str] = ""  # What else of that package decides results, besides its code.
    may_emit = dumps.EMITS

    def __init__(self, settings: Settings, shim: str | None) -> None:
        super().__init__(settings)
        self._chosen_shim = shim
        self._start_lock = threading.Lock()
        self._description: _Description | None = None
        self._pool_lock = threading.Lock()
        self._pools: dict[tuple[str, ...], ChildPool] = {}
        self._users: Counter[tuple[str, ...]] = Counter()
        self._closed = False

    @abstractmethod
    def _find_driver(self) -> Driver:
        """Returns the driver that the options name. Raises ToolchainError where it is missing."""

    def describe(self) -> Description:
        return self._start()

    def configure(
        self, knobs: Mapping[str, object], pipeline: str | None = None, pipeline_name: str = "pipeline.toml"
    ) -> Configuration:
        installation = self._start().installation
        driver = installation.driver
        in_file = read_pipeline(pipeline, pipeline_name)
        try:
            variables_for(driver, in_file)
        except InputError as error:
            raise InputError(f"{pipeline_name}: {error}") from error
        variables = variables_for(driver, in_file | dict(knobs))
        with self._pool(installation, driver.kind.default_target, variables) as pool:
            try:
                pool.greeting()
            except ToolchainError as error:
                self._start().files.check_unchanged()
                if self._closed:
                    raise
                raise InputError(f"with {', '.join(variables)} set, {error}") from error
        return {"knobs": variables}

    def restart(self) -> None:
        with self._pool_lock:
            for pool in self._pools.values():
                pool.restart()

    def close(self) -> None:
        with self._pool_lock:
            self._closed = True
            for pool in self._pools.values():
                pool.close()
        super().close()

    def _ask(self, task: Task, request: Message, dumped: Collection[str]) -> Message:
        """Returns a child's answer. Under `printed` it has the driver's dumps of what `dumped` names."""
        with self._pool(self._start().installation, task.target, task.configuration["knobs"], dumped) as pool:
            return pool.ask(request | {"with_dumps": bool(dumped)})

    def _files(self, configuration: Configuration) -> CompilerFiles:
        return self._start().files

    def _explain(self, shader: Shader, task: Task, stopped: Stopped) -> tuple[str, str]:
        installation = self._start().installation
        child = ["python", "-m", self.child, installation.driver.kind.name, task.target, shader.name]
        return str(stopped), shlex.join([*installation.environment(task.target, task.configuration["knobs"]), *child])

    def _start(self) -> _Description:
        with self._start_lock:
            self._description = self._description or self._find_device(self._find_driver())
            return self._description

    def _find_device(self, driver: Driver) -> _Description:
        """Tries the null device, which has every target, and then the drm-shim, which is all that current Mesa has."""
        kind, cause = driver.kind, "it has no null device"
        if self._chosen_shim:
            return self._describe(driver, Path(self._chosen_shim))
        if kind.null_device and driver.knows(kind.null_device):
            try:
                return self._describe(driver, None)
            except ToolchainError as error:
                cause = str(error)
        if shim := driver.shim():
            return self._describe(driver, shim)
        raise ToolchainError(
            f"{driver.library} cannot compile without a GPU: {cause}\n"
            f"{kind.shim.advice}, or set the toolchain's option `drm_shim`."
        )

    def _describe(self, driver: Driver, shim: Path | None) -> _Description:
        if shim and not shim.is_file():  # The dynamic linker would only warn, and a real GPU might then be measured.
            raise ToolchainError(f"the drm-shim {shim} is missing. {driver.kind.shim.advice}.")
        installation, kind = _Installation(driver, shim), driver.kind
        libraries = [path for path in (driver.library, shim) if path]
        paths = [*libraries, *linked_libraries(libraries, self._runner), *driver.settings_files()]
        linked = CompilerFiles("the driver", paths, self._cache)
        with self._pool(installation, kind.default_target, {}) as pool:
            version, loaded = pool.greeting()["version"], list(map(Path, pool.greeting()["libraries"]))
        if not any(map(driver.library.samefile, loaded)):
            raise ToolchainError(f"another build of {kind.title} was loaded in place of {driver.library}: {version}")
        files = CompilerFiles("the driver", [*paths, *loaded], self._cache)
        files.watch(driver.loader_files())
        linked.check_unchanged()  # Or the child may have loaded other files than were hashed.
        device = "drm-shim" if shim else "null device"
        own_code = [source_digest(__package__), source_digest(self.child), self.child_data]
        fingerprint = cache_key(kind.name, files.digest, own_code)
        if not (found := self._cache.get(fingerprint)):  # Searching the library takes longer than starting it.
            self._cache.put(fingerprint, found := (driver.targets(), knob_names(driver), dumps.emits(driver.content)))
        targets, knobs, emits = found
        return _Description(
            fingerprint=fingerprint,
            targets=targets,
            any_target=not kind.targets,
            knobs=[describe_knob(kind, name) for name in knobs],
            pipeline=default_pipeline(kind),
            version=f"{kind.title}, {version}, build {files.digest[:12]}, on the {device}",
            emits=emits,
            installation=installation,
            files=files,
        )

    @contextmanager
    def _pool(
        self, installation: _Installation, target: str, variables: Mapping[str, str], dumped: Collection[str] = ()
    ) -> Iterator[ChildPool]:
        child = (sys.executable, "-P", "-m", self.child, installation.driver.kind.name, target)
        command = (*installation.environment(target, variables, dumped), *child)
        with self._pool_lock:
            if self._closed:
                raise ToolchainError("the driver has been closed")
            # The one used last stands last.
            pool = self._pools.pop(command, None) or ChildPool("the driver", command, None, self._settings)
            self._pools[command] = pool
            self._users[command] += 1
            for old in list(self._pools)[:-_MAX_POOLS]:
                if not self._users[old]:
                    self._pools.pop(old).close()
        try:
            yield pool
        finally:
            with self._pool_lock:
                self._users[command] -= 1
