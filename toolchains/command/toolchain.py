"""Measures shaders with the project's commands."""

import re
import threading
from collections.abc import Collection, Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from ...compiler.cache import Cache, cache_key
from ...compiler.counters import Counter
from ...corpus import Rejection, Shader
from ...corpus.opaque import OwnFormats, count_pipelines
from ...support.errors import InputError
from ..binaries import TracedCompiler, source_digest
from ..convert import Converter, Module
from ..faults import scratch_folder
from ..interface import Configuration, Description, Measurement, Settings, Toolchain, ToolchainError
from ..mesa import passes_to_skip
from ..mesa.skips import libraries_with_nir
from ..scripts.placeholders import placeholders
from ..scripts.shell import Shell
from ..threads import in_batches, map_in_order
from ..tracing import Trace
from .calls import Caller
from .files import archive_of, file_name, write_shader
from .fossilize import without_libraries
from .options import CommandOptions
from .outputs import Program
from .probes import named_programs, probes
from .reuse import CallReads, EarlierResults

_BATCH_SIZE = 48
_NOT_SPECIALISED = "the commands get this shader as source, so its specialisation constants keep their defaults"


class CommandToolchain(Toolchain):
    options_model = CommandOptions
    assembly_is_free = False
    reads_pipeline_files = False

    @classmethod
    def project_commands(cls, options: Mapping[str, Any]) -> CommandOptions:
        return CommandOptions.read(options)

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._options = CommandOptions.read(settings.options)
        self._shell = Shell()
        self._converter = Converter(settings, Cache(settings.cache_dir))
        self._slots = threading.Semaphore(settings.jobs)
        self._lock = threading.Lock()

    def describe(self) -> Description:
        """Returns the description. `reusable` turns False once a shader reaches files that the probes did not."""
        with self._lock:
            description, compiler = self._description, self._compiler
        is_complete = compiler is None or compiler.is_complete
        return replace(description, reusable=is_complete and self._converter.can_identify_tools(()))

    def configure(
        self, knobs: Mapping[str, object], pipeline: str | None = None, pipeline_name: str = "pipeline.toml"
    ) -> Configuration:
        if pipeline is not None:
            raise InputError(f"{pipeline_name}: the command toolchain has no pipeline files. Declare knobs instead.")
        values = self._options.knob_values(knobs)
        for name in self._options.skip_knobs:
            if values[name] and (driver := self._driver()):
                values[name] = passes_to_skip(driver, str(values[name]))
        return {"knobs": values}

    def own_formats(self) -> OwnFormats:
        options = self._options
        return OwnFormats(
            single=tuple(options.extensions),
            opaque=tuple(options.opaque) if options.replay else (),
            shard_size=options.shard_size,
            count=self._count if options.takes_ranges else lambda path, data: 1,
        )

    def measure(
        self,
        shaders: Iterable[Shader],
        configurations: Sequence[Configuration],
        targets: Sequence[str],
        *,
        verify: bool = False,
        emit: Collection[str] = (),
    ) -> Generator[list[Measurement], None, None]:
        self.describe().check_targets(targets)
        emitted = [key for key in self._options.emits if key in emit]
        batches = in_batches(shaders, _BATCH_SIZE if self._options.takes_batches else 1)
        measure_batch = partial(self._measure_batch, configurations, targets, emitted)
        for batch in map_in_order(measure_batch, batches, self._settings.jobs, lookahead=4):
            yield from batch

    def front_ends(self, formats: Collection[str]) -> dict[str, str]:
        return self._converter.front_ends([kind for kind in formats if kind.endswith("+spirv")])

    def close(self) -> None:
        self._shell.close()
        self._converter.close()
        Cache(self._settings.cache_dir).prune()

    @cached_property
    def _compiler(self) -> TracedCompiler | None:
        """The installed compiler. One from a `[build]` is identified by its source."""
        if self._settings.folders:
            return None
        guess = partial(named_programs, self._options)
        return TracedCompiler("the compiler", self._probe, guess, Cache(self._settings.cache_dir))

    @cached_property
    def _earlier(self) -> EarlierResults | None:
        """The results of other builds, for a compiler from a `[build]`."""
        settings, options = self._settings, self._options
        if not (settings.folders and settings.cache_dir):
            return None
        identity = (options.identity(), list(map(str, named_programs(options))), source_digest(__package__))
        return EarlierResults(Cache(settings.cache_dir), settings.folders, identity)

    def _driver(self) -> bytes:
        """Returns the libraries that hold NIR, among those that were built or that the commands were seen to load."""
        if self._settings.folders:
            return libraries_with_nir(self._settings.folders["build"].rglob("*.so*"))
        return libraries_with_nir(trace.inputs() if (trace := self._probe()) else ())

    def _probe(self) -> Trace | None:
        whole = Trace()
        for shader in probes(self._options):
            with self._caller([shader]) as caller:
                if (trace := caller.probe(shader)) is None:
                    return None
            whole.add(trace)
        return whole

    @cached_property
    def _description(self) -> Description:
        options = self._options
        for folder in sorted({"build", "source"}.difference(self._settings.folders)):
            if any(folder in placeholders(text) for text in options.texts()):
                raise ToolchainError(f"{{{folder}}} needs a project with a [build] table")
        version = ""
        if options.version:
            with self._caller() as caller:
                version = " ".join(caller.answer("version").split())[:200]
        fingerprint = cache_key(options.identity(), version, self._compiler and self._compiler.digest)
        version = version or f"command {fingerprint[:12]}"
        return Description(
            fingerprint,
            [self.default_target],
            options.described_knobs(),
            None,
            version,
            any_target=True,
            emits=options.emits,
        )

    def _measure_batch(
        self, configurations: Sequence[Configuration], targets: Sequence[str], emitted: list[str], shaders: list[Shader]
    ) -> list[list[Measurement]]:
        measured: dict[str, list[Measurement]] = {shader.name: [] for shader in shaders}
        # A source with an unrecorded `.spv` reaches the commands as SPIR-V, which may be all that they read.
        converted = self._converter.convert(filter(self._is_given_as_spirv, shaders))
        modules = {shader.name: own for shader, own in converted}
        # A shader's sets of values all have its file name, so each takes a turn of its own.
        for turn in range(max(map(len, modules.values()), default=1)):
            current = {name: own[turn] for name, own in modules.items() if turn < len(own)}
            given = [_as_shader(each, current.get(each.name)) for each in shaders if not turn or each.name in current]
            for shader, program in self._measure_files(configurations, targets, emitted, given):
                if module := current.get(shader.name):
                    program = module.with_warnings(program | module.failure() if module.rejection else program)
                elif shader.specialisations:
                    program |= {"warnings": [*program.get("warnings", ()), _NOT_SPECIALISED]}
                measured[shader.name].append(Measurement(**program))
        return [measured[shader.name] for shader in shaders]

    def _is_given_as_spirv(self, shader: Shader) -> bool:
        if shader.format == "pipeline":
            return ".foz" not in self.own_formats().opaque
        return shader.format == "spirv" or bool(shader.fallback)

    def _measure_files(
        self, configurations: Sequence[Configuration], targets: Sequence[str], emitted: list[str], shaders: list[Shader]
    ) -> Iterator[tuple[Shader, Program]]:
        files = [archive_of(shader) if shader.format == "pipeline" else shader for shader in shaders]
        dumps = [key for key in emitted if key != "times"]
        with self._slots, _scratch_with(files) as scratch:
            for index, configuration in enumerate(configurations):
                knobs = configuration["knobs"]
                for target in targets:
                    caller = Caller(self._options, self._settings, self._shell, scratch, knobs, target, self._compiler)
                    with Counter("times" in emitted and len(files) == 1, programs=True) as counter:
                        if self._earlier and not emitted:
                            compile = partial(self._traced_programs, scratch, knobs, target)
                            compiled = self._earlier.programs(files, (knobs, target), compile)
                        else:
                            compiled = list(self._programs(caller, files))
                    for shader, file, programs in zip(shaders, files, compiled, strict=True):
                        if programs and (retired := counter.count(sum(each.get("seconds") or 0 for each in programs))):
                            programs[0]["retired"] = retired
                        if dumps and not file.rejection:
                            caller.add_dumps(file, programs, dumps)
                        common: Program = {"shader": shader.name, "configuration": index, "target": target}
                        own = without_libraries(shader, programs) if shader.format == "pipeline" else programs
                        yield from ((shader, program | common) for program in own)

    def _traced_programs(
        self, scratch: Path, knobs: Mapping[str, Any], target: str, shaders: list[Shader], reads: CallReads
    ) -> list[list[Program]]:
        caller = Caller(self._options, self._settings, self._shell, scratch, knobs, target, reads)
        return list(self._programs(caller, shaders))

    def _programs(self, caller: Caller, shaders: list[Shader]) -> Iterator[list[Program]]:
        plain = [shader for shader in shaders if shader.format not in ("rejected", "opaque")]
        compiled = iter(caller.compile(plain) if plain and self._options.compile else ())
        for shader in shaders:
            if rejection := shader.rejection:
                yield [{"status": rejection.status, "error": rejection.reason}]
            elif shader.format == "opaque":
                yield caller.replay(shader)
            else:
                yield next(compiled, [{"status": "unsupported", "error": "the project has no compile command"}])

    def _count(self, path: Path, data: bytes) -> int:
        if not self._options.count:
            return count_pipelines(path, data)
        try:
            with self._caller() as caller:
                answer = caller.answer("count", shader=str(path.absolute()))
        except InputError as error:
            raise Rejection("failed", str(error)) from error
        if not re.fullmatch(r"[0-9]{1,7}", answer):
            raise Rejection("failed", f"the count command must print a number below 10 million, not '{answer[:80]}'")
        return int(answer)

    @contextmanager
    def _caller(self, shaders: Sequence[Shader] = ()) -> Iterator[Caller]:
        """Makes a caller for the commands that concern no configuration or target."""
        with _scratch_with(shaders) as scratch:
            knobs = self._options.knob_values({})
            yield Caller(self._options, self._settings, self._shell, scratch, knobs, self.default_target)


def _as_shader(source: Shader, module: Module | None) -> Shader:
    if module and module.rejection:
        return Shader.rejected(source.name, source.app, module.rejection)
    return Shader(source.name, source.app, "spirv", module.data) if module else source


@contextmanager
def _scratch_with(shaders: Sequence[Shader]) -> Iterator[Path]:
    with scratch_folder() as scratch:
        for shader in {file_name(shader): shader for shader in shaders if not shader.rejection}.values():
            write_shader(shader, scratch / "corpus")
        yield scratch
