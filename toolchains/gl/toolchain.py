"""The `gl` toolchain."""

from collections.abc import Iterable, Iterator

from pydantic import Field

from ...corpus import OwnFormats, Shader
from ...reports.readers.notices import LLVM_FAILURE
from ..children import Message
from ..convert import Module
from ..faults import OUT_OF_MEMORY
from ..installed import Task
from ..interface import Settings
from ..mesa import dumps
from ..mesa.toolchain import MesaToolchain
from ..options import FilePath, Options, Program
from .driver import GalliumDriver
from .kinds import IRIS
from .programs import module_of
from .statistics import StatisticsReader


class GlOptions(Options):
    driver: Program = Field(IRIS.name, description="A Gallium driver's name, or the path of its `NAME_dri.so`.")
    libraries: FilePath | None = Field(
        None, description="The folder that Mesa's libraries are installed in. By default, the system's."
    )
    drm_shim: FilePath | None = Field(
        None, description="A library that presents the GPU. By default, the driver's shim among those libraries."
    )


class GlToolchain(MesaToolchain):
    options_model = GlOptions
    default_target = IRIS.default_target
    assembly_is_free = False
    child = __package__

    def __init__(self, settings: Settings) -> None:
        self._options = GlOptions.read(settings.options)
        super().__init__(settings, self._options.drm_shim)
        self._statistics = StatisticsReader()

    def own_formats(self) -> OwnFormats:
        return OwnFormats(reads_spirv=False)

    def _find_driver(self) -> GalliumDriver:
        return GalliumDriver(self._options.driver, self._options.libraries)

    def _modules(self, shaders: Iterable[Shader]) -> Iterator[tuple[Shader, list[Module]]]:
        return ((shader, [module_of(shader)]) for shader in shaders)

    def _compile(self, task: Task) -> list[Message]:
        answer = self._ask(task, {"program": task.module.data.decode()}, task.emit)
        if error := answer.get("error"):
            return [{"status": answer["status"], "error": error, "transient": bool(OUT_OF_MEMORY.search(error))}]
        if LLVM_FAILURE in answer["messages"]:
            return [{"status": "failed", "error": LLVM_FAILURE}]
        if not (programs := self._statistics.programs(answer["messages"])):
            return [{"status": "unsupported", "error": "it links, but the driver reports no statistics"}]
        dumps.attach(programs, "\n".join([answer["printed"], *answer["messages"]]), task.emit)
        return [program | {"seconds": answer["seconds"] / len(programs)} for program in programs]
