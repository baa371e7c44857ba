"""What adapters share whose compiler takes one module, configuration and target at a time."""

import hashlib
import threading
import time
from abc import abstractmethod
from collections.abc import Collection, Generator, Iterable, Sequence
from dataclasses import dataclass

from ..compiler.cache import Cache, cache_key
from ..corpus import Shader
from .binaries import CompilerFiles
from .children import Message
from .convert import Module
from .faults import Stopped
from .interface import Configuration, Measurement, Settings, Toolchain
from .processes import Runner
from .threads import map_in_order

_NOT_VERIFIED = "not verified: this toolchain cannot check its results"


@dataclass(frozen=True)
class Task:
    module: Module
    configuration: Configuration
    target: str
    emit: list[str]


class InstalledToolchain(Toolchain):
    """Caches what compiled. What did not is tried again each time, and says how to reproduce it."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._cache = Cache(settings.cache_dir)
        self._runner = Runner(settings)
        self._slots = threading.Semaphore(settings.jobs)

    @abstractmethod
    def _modules(self, shaders: Iterable[Shader]) -> Iterable[tuple[Shader, list[Module]]]:
        """Returns each shader as the compiler reads it."""

    @abstractmethod
    def _compile(self, task: Task) -> list[Message]:
        """Returns the fields of each program's Measurement. Raises Stopped where the compiler gave none."""

    @abstractmethod
    def _explain(self, shader: Shader, task: Task, stopped: Stopped) -> tuple[str, str]:
        """Returns the error as the user should see it, and a shell command that reproduces it."""

    @abstractmethod
    def _files(self, configuration: Configuration) -> CompilerFiles:
        """Returns the files of the compiler that this configuration runs."""

    def _program_names(self, module: Module) -> list[Message]:
        """Returns the names of the programs that a module's failure stands for."""
        return [{}]

    def measure(
        self,
        shaders: Iterable[Shader],
        configurations: Sequence[Configuration],
        targets: Sequence[str],
        *,
        verify: bool = False,
        emit: Collection[str] = (),
    ) -> Generator[list[Measurement], None, None]:
        description = self.describe()
        description.check_targets(targets)
        for configuration in configurations:
            self._files(configuration).check_unchanged()

        emitted = sorted({"asm", "ir", *description.emits}.intersection(emit))

        def measure_shader(converted: tuple[Shader, list[Module]]) -> list[Measurement]:
            shader, modules = converted
            measurements = []
            for index, configuration in enumerate(configurations):
                for target in targets:
                    for module in modules:
                        task = Task(module, configuration, target, emitted)
                        for program in map(module.with_warnings, self._programs(description.fingerprint, shader, task)):
                            if verify and program["status"] == "ok":
                                program["warnings"].append(_NOT_VERIFIED)
                            measurements.append(
                                Measurement(**program, shader=shader.name, configuration=index, target=target)
                            )
            return measurements

        return map_in_order(measure_shader, self._modules(shaders), self._settings.jobs, lookahead=128)

    def close(self) -> None:
        self._runner.close()
        self._cache.prune()

    def _programs(self, fingerprint: str, shader: Shader, task: Task) -> list[Message]:
        module = task.module
        if module.rejection:
            return [module.failure()]
        content = hashlib.sha256(module.data).hexdigest()
        key = cache_key(fingerprint, content, task.configuration, task.target, task.emit)
        files = self._files(task.configuration)
        if files.is_complete and (cached := self._cache.get(key)):
            return [program | {"cached": True} for program in cached]
        try:
            with self._slots:
                start = time.monotonic()
                programs = self._compile(task)
                share = (time.monotonic() - start) / len(programs)
        except Stopped as stopped:
            error = str(stopped)
            if stopped.status != "unsupported":
                error = "{}\nTo reproduce: {}".format(*self._explain(shader, task, stopped))
            return [module.failure(stopped) | {"error": error} | names for names in self._program_names(module)]
        finally:
            files.check_unchanged()
        if files.is_complete and all(program["status"] == "ok" for program in programs):
            self._cache.put(key, [program | {"seconds": None} for program in programs])
        return [{"seconds": share} | program for program in programs]
