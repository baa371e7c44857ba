"""The `radv` and `anv` toolchains."""

import base64
import re
import shutil
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import ClassVar

from pydantic import Field

from ...corpus import Shader
from ..children import Message
from ..convert import Converter, Module
from ..faults import OUT_OF_MEMORY, Stopped
from ..installed import Task
from ..interface import Description, Settings
from ..mesa import dumps
from ..mesa.toolchain import MesaToolchain
from ..options import FilePath, Options
from . import requirements
from .driver import VulkanDriver
from .kinds import ANV, RADV, VulkanKind
from .modules import modules_for_driver, program_names

# How Mesa says that it cannot read a module.
_UNKNOWN_TO_DRIVER = re.compile(r"SPIR-V parsing FAILED: (.*)")
# How spirv-val says that it is older than the module.
_UNKNOWN_TO_VALIDATOR = re.compile(r"Invalid (?:opcode|.*operand|.*extended instruction|SPIR-V binary version)")


class VulkanOptions(Options):
    driver: FilePath | None = Field(
        None, description="The driver's manifest, or the prefix that Mesa is installed under. By default, the system's."
    )
    drm_shim: FilePath | None = None


class RadvOptions(VulkanOptions):
    drm_shim: FilePath | None = Field(
        None, description="`libamdgpu_noop_drm_shim.so`, to use even where the driver has a null device."
    )


class AnvOptions(VulkanOptions):
    drm_shim: FilePath | None = Field(
        None,
        description="A library that presents an Intel GPU. The default is the driver's `libintel_noop_drm_shim.so`.",
    )


class VulkanToolchain(MesaToolchain):
    kind: ClassVar[VulkanKind]
    report_style = "fossil"
    child = __package__
    child_data = requirements.TABLE

    def __init__(self, settings: Settings) -> None:
        self._options = VulkanOptions.read(settings.options)
        super().__init__(settings, self._options.drm_shim)
        self._converter = Converter(settings, self._cache)

    def describe(self) -> Description:
        return replace(super().describe(), reusable=self._converter.can_identify_tools())

    def front_ends(self, formats: Collection[str]) -> dict[str, str]:
        return self._converter.front_ends(set(formats) - {"bitcode"})

    def close(self) -> None:
        super().close()
        self._converter.close()

    def _find_driver(self) -> VulkanDriver:
        return VulkanDriver(self.kind, self._options.driver)

    def _modules(self, shaders: Iterable[Shader]) -> Iterator[tuple[Shader, list[Module]]]:
        return modules_for_driver(self.kind, self._converter, shaders)

    def _program_names(self, module: Module) -> list[Message]:
        return program_names(module)

    def _compile(self, task: Task) -> list[Message]:
        request = {"format": task.module.format, "data": base64.b64encode(task.module.data).decode(), "emit": task.emit}
        # The driver hands over its assembly and its final NIR. Only the rest must be read from what it prints.
        dumped = task.emit if set(task.emit) - {"asm", "ir"} else []
        try:
            answer = self._ask(task, request, dumped)
        except Stopped as stopped:
            if reason := self._unreadable(task.module, str(stopped)):
                raise Stopped("unsupported", reason) from None
            raise
        programs = answer["programs"]
        dumps.attach(programs, answer["printed"], dumped)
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
        error, command = super()._explain(shader, task, stopped)
        fault = self._fault(task.module) if stopped.status == "failed" and not stopped.interrupted else None
        return f"the SPIR-V is invalid: {fault}\n{error}" if fault else error, command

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
