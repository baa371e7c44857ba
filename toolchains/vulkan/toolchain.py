"""The `radv` and `anv` toolchains."""

import base64
import re
import shlex
import shutil
import sys
import threading
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import ClassVar

from pydantic import Field

from ...compiler.cache import cache_key
from ...corpus import Shader
from ...support.errors import InputError
from ..binaries import CompilerFiles, linked_libraries, source_digest
from ..children import ChildPool, Message
from ..convert import Converter, Module
from ..faults import OUT_OF_MEMORY, Stopped
from ..installed import InstalledToolchain, Task
from ..interface import Configuration, Description, Settings, ToolchainError
from ..knob_values import read_pipeline
from ..options import FilePath, Options
from . import requirements
from .driver import Driver
from .kinds import ANV, RADV, DriverKind
from .knobs import default_pipeline, list_knobs, variables_for, with_fixed_variables
from .modules import modules_for_driver, program_names

# The driver reads its variables once, so each target and configuration has children of its own.
_MAX_POOLS = 32
_FIXED = {"MESA_SHADER_CACHE_DISABLE": "true", "NODEVICE_SELECT": "1", "VK_LOADER_LAYERS_DISABLE": "~implicit~"}
# How Mesa says that it cannot read a module.
_UNKNOWN_TO_DRIVER = re.compile(r"SPIR-V parsing FAILED: (.*)")
# How spirv-val says that it is older than the module.
_UNKNOWN_TO_VALIDATOR = re.compile(r"Invalid (?:opcode|.*operand|.*extended instruction|SPIR-V binary version)")


class RadvOptions(Options):
    driver: FilePath | None = Field(None, description="The driver's manifest. The default is the system's.")
    drm_shim: FilePath | None = Field(
        None, description="`libamdgpu_noop_drm_shim.so`, to use even where the driver has a null device."
    )


class AnvOptions(Options):
    driver: FilePath | None = Field(None, description="The driver's manifest. The default is the system's.")
    drm_shim: FilePath | None = Field(
        None,
        description="A library that presents an Intel GPU. The default is the driver's `libintel_noop_drm_shim.so`.",
    )


@dataclass(frozen=True)
class _Installation:
    driver: Driver
    shim: Path | None  # None means the null device.

    def environment(self, target: str, variables: Mapping[str, str]) -> list[str]:
        kind = self.driver.kind
        device = {"LD_PRELOAD": str(self.shim), **kind.on_shim(target)} if self.shim else {kind.null_device: target}
        chosen = {"VK_ICD_FILENAMES": self.driver.manifest, **device, **with_fixed_variables(kind, variables)}
        return ["env", *(f"{name}={value}" for name, value in chosen.items())]


@dataclass(frozen=True)
class _Description(Description):
    driver: Driver = field(kw_only=True, compare=False)
    files: CompilerFiles = field(kw_only=True, compare=False)

    def offers(self, target: str) -> bool:
        """Accepts a newer driver's families too, but not the name of a generation, such as `gfx9`."""
        is_code_name = target.isascii() and target.replace("_", "").isalpha() and target.islower()
        return target in self.targets or (is_code_name and bool(self.driver.strings(target.upper())))


class VulkanToolchain(InstalledToolchain):
    kind: ClassVar[DriverKind]
    options_model: ClassVar[type[RadvOptions | AnvOptions]]
    report_style = "fossil"

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self._options = self.options_model.read(settings.options)
        self._converter = Converter(settings, self._cache)
        self._start_lock = threading.Lock()
        self._started: tuple[_Installation, _Description] | None = None
        self._pool_lock = threading.Lock()
        self._pools: dict[tuple[str, ...], ChildPool] = {}
        self._users: Counter[tuple[str, ...]] = Counter()
        self._closed = False

    def describe(self) -> Description:
        return replace(self._start()[1], reusable=self._converter.can_identify_tools())

    def configure(
        self, knobs: Mapping[str, object], pipeline: str | None = None, pipeline_name: str = "pipeline.toml"
    ) -> Configuration:
        installation = self._start()[0]
        driver = installation.driver
        in_file = read_pipeline(pipeline, pipeline_name)
        try:
            variables_for(driver, in_file)
        except InputError as error:
            raise InputError(f"{pipeline_name}: {error}") from error
        variables = variables_for(driver, in_file | dict(knobs))
        with self._pool(installation, self.default_target, variables) as pool:
            try:
                pool.greeting()
            except ToolchainError as error:
                self._start()[1].files.check_unchanged()
                if self._closed:
                    raise
                raise InputError(f"with {', '.join(variables)} set, {error}") from error
        return {"knobs": variables}

    def front_ends(self, formats: Collection[str]) -> dict[str, str]:
        return self._converter.front_ends(set(formats) - {"bitcode"})

    def close(self) -> None:
        with self._pool_lock:
            self._closed = True
            for pool in self._pools.values():
                pool.close()
        self._converter.close()
        super().close()

    def _start(self) -> tuple[_Installation, _Description]:
        with self._start_lock:
            self._started = self._started or self._find_device(Driver(self.kind, self._options.driver))
            return self._started

    def _find_device(self, driver: Driver) -> tuple[_Installation, _Description]:
        """Tries the null device, which has every target, and then the drm-shim, which is all that current Mesa has."""
        if self._options.drm_shim:
            return self._describe(driver, Path(self._options.drm_shim))
        cause = "it has no null device"
        if self.kind.null_device and driver.knows(self.kind.null_device):
            try:
                return self._describe(driver, None)
            except ToolchainError as error:
                cause = str(error)
        if shim := driver.shim():
            return self._describe(driver, shim)
        raise ToolchainError(
            f"{driver.library} cannot compile without a GPU: {cause}\n"
            f"{self.kind.shim_advice}, or set the toolchain's option `drm_shim`."
        )

    def _describe(self, driver: Driver, shim: Path | None) -> tuple[_Installation, _Description]:
        installation = _Installation(driver, shim)
        libraries = [path for path in (driver.library, shim) if path]
        paths = [*libraries, *linked_libraries(libraries, self._runner), *driver.settings_files()]
        linked = CompilerFiles("the driver", paths, self._cache)
        with self._pool(installation, self.default_target, {}) as pool:
            version, loaded = pool.greeting()["version"], pool.greeting()["libraries"]
        files = CompilerFiles("the driver", [*paths, *map(Path, loaded)], self._cache)
        files.watch([driver.manifest])
        linked.check_unchanged()  # Or the child may have loaded other files than were hashed.
        device = "drm-shim" if shim else "null device"
        return installation, _Description(
            fingerprint=cache_key(files.digest, source_digest(__package__), requirements.TABLE),
            targets=driver.targets(),
            knobs=list_knobs(driver),
            pipeline=default_pipeline(self.kind),
            version=f"{self.kind.name.upper()}, {version}, build {files.digest[:12]}, on the {device}",
            emits=["ir"],
            driver=driver,
            files=files,
        )

    @contextmanager
    def _pool(self, installation: _Installation, target: str, variables: Mapping[str, str]) -> Iterator[ChildPool]:
        child = (sys.executable, "-P", "-m", __package__, self.kind.name, target)
        command = (*installation.environment(target, variables), *child)
        with self._pool_lock:
            if self._closed:
                raise ToolchainError("the driver has been closed")
            # The one used last stands last.
            pool = self._pools.pop(command, None) or ChildPool("the driver", command, None, self._settings, _FIXED)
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

    def _modules(self, shaders: Iterable[Shader]) -> Iterator[tuple[Shader, list[Module]]]:
        return modules_for_driver(self.kind, self._converter, shaders)

    def _program_names(self, module: Module) -> list[Message]:
        return program_names(module)

    def _files(self, configuration: Configuration) -> CompilerFiles:
        return self._start()[1].files

    def _compile(self, task: Task) -> list[Message]:
        request = {"format": task.module.format, "data": base64.b64encode(task.module.data).decode(), "emit": task.emit}
        try:
            with self._pool(self._start()[0], task.target, task.configuration["knobs"]) as pool:
                programs = pool.ask(request)["programs"]
        except Stopped as stopped:
            if reason := self._unreadable(task.module, str(stopped)):
                raise Stopped("unsupported", reason) from None
            raise
        for program in programs:
            if reason := self._unreadable(task.module, program.get("error", "")):
                program.update(status="unsupported", error=reason)
        if "stage" not in programs[0]:  # The whole module was refused.
            programs = [programs[0] | names for names in program_names(task.module)]
        return [program | {"transient": bool(OUT_OF_MEMORY.search(program.get("error", "")))} for program in programs]

    def _unreadable(self, module: Module, error: str) -> str | None:
        """Returns the driver's reason, if it could not read a module in which no fault is found."""
        found = _UNKNOWN_TO_DRIVER.search(error)
        return f"the driver cannot read the module: {found[1]}" if found and not self._fault(module) else None

    def _explain(self, shader: Shader, task: Task, stopped: Stopped) -> tuple[str, str]:
        environment = self._start()[0].environment(task.target, task.configuration["knobs"])
        command = shlex.join([*environment, "python", "-m", __package__, self.kind.name, task.target, shader.name])
        fault = self._fault(task.module) if stopped.status == "failed" and not stopped.interrupted else None
        return f"the SPIR-V is invalid: {fault}\n{stopped}" if fault else str(stopped), command

    def _fault(self, module: Module) -> str | None:
        """Returns spirv-val's first error. A driver trusts its input, so a crash may be the shader's fault.

        Only SPIR-V's own rules are checked, since Vulkan's depend on features and have loosened over the years.
        """
        if module.format == "spirv" and shutil.which("spirv-val"):
            with suppress(Stopped):
                result = self._runner.run(["spirv-val", "--skip-block-layout", "-"], input=module.data)
                first = result.stderr.decode(errors="replace").partition("\n")[0]
                if first.startswith("error: ") and not _UNKNOWN_TO_VALIDATOR.search(first):
                    return first.split(": ", 2)[-1]
        return None


class RadvToolchain(VulkanToolchain):
    kind = RADV
    options_model = RadvOptions
    default_target = RADV.default_target


class AnvToolchain(VulkanToolchain):
    kind = ANV
    options_model = AnvOptions
    default_target = ANV.default_target
