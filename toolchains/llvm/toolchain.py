"""The `llvm` toolchain."""

import shlex
import threading
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cache

from pydantic import Field

from ...compiler.cache import cache_key
from ...compiler.counters import Counter
from ...corpus import Rejection, Shader
from ...support.errors import InputError, unknown_name
from ..binaries import CompilerFiles, source_digest
from ..children import Message
from ..convert import Module
from ..faults import Stopped
from ..installed import InstalledToolchain, Task
from ..interface import CompilerChangedError, Configuration, Description, HostError, Settings
from ..knob_values import as_text, read_pipeline
from ..options import FilePath, Line, Options, Program
from .assembly import REMARKS, read_programs
from .build import Build, in_folder, installed_versions, newest_installed, numbered
from .commands import Commands, commands_for, finish, made_for, run, wave_sizes
from .knobs import BUILD, DEFAULTS, PIPELINE, arguments_for, list_knobs, parse_knobs
from .passes import OPT_FLAGS, PassLog, llc_runs
from .times import time_passes


class LlvmOptions(Options):
    bin: FilePath | None = Field(
        None, description="A folder with `opt` and `llc`. The default is the newest LLVM on the `PATH`."
    )
    opt: Program | None = Field(None, description="The program, by name or path. `llc` is found beside it.")
    llc: Program | None = Field(None, description="The program, by name or path. `opt` is found beside it.")
    builds: dict[Line, FilePath] = Field({}, description="More such folders by name, for the knob `llvm`.")


class LlvmToolchain(InstalledToolchain):
    options_model = LlvmOptions
    default_target = "gfx900"
    may_emit = ("ir", "passes", "trace", "times")

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self._options = LlvmOptions.read(settings.options)
        self._lock = threading.Lock()
        self._builds: dict[str | None, Build] = {}
        self._description = cache(self._describe)

    def describe(self) -> Description:
        description, builds = self._description(), list(self._builds.values())
        return replace(description, reusable=all(build.files.is_complete for build in builds))

    def configure(
        self, knobs: Mapping[str, object], pipeline: str | None = None, pipeline_name: str = "pipeline.toml"
    ) -> Configuration:
        in_file = read_pipeline(pipeline, pipeline_name, ["passes"])
        try:
            return self._configuration(DEFAULTS | in_file | dict(knobs))
        except InputError as error:
            raise InputError(f"{pipeline_name}: {error}" if in_file and not knobs else str(error)) from error

    def version(self, configuration: Configuration) -> str:
        return self._build_for(configuration).version

    def _describe(self) -> Description:
        build = self._build(None)
        return Description(
            fingerprint=cache_key(build.files.digest, source_digest(__package__)),
            targets=sorted(build.targets, key=lambda target: target != self.default_target),
            knobs=list_knobs(build, self._build_names()),
            pipeline=PIPELINE,
            version=build.version,
            emits=self.may_emit,
        )

    def _configuration(self, given: Mapping[str, object]) -> Configuration:
        name = as_text(BUILD, given[BUILD]) if BUILD in given else None
        if name is not None and name not in self._build_names():
            raise unknown_name("LLVM", name, self._build_names())
        build = self._build(name)
        knobs = parse_knobs(build, given)
        configuration = {"knobs": knobs, "build": build.files.digest, **arguments_for(build, knobs)}
        # Only LLVM knows which values and pipelines it takes, and an empty module is enough to ask it.
        commands = commands_for(build, configuration, self.default_target, "")
        for command in (commands.opt, commands.llc):
            try:
                run(build.files, command, b"")
            except Stopped as stopped:
                raise (HostError if stopped.interrupted else InputError)(str(stopped).partition("\n")[0]) from None
        return configuration

    def _build_names(self) -> list[str]:
        return [*self._options.builds, *installed_versions()]

    def _build(self, name: str | None) -> Build:
        with self._lock:
            if name not in self._builds:
                self._builds[name] = Build(self._programs_of(name), self._runner, self._cache)
            return self._builds[name]

    def _programs_of(self, name: str | None) -> dict[str, str]:
        options = self._options
        if name is not None:
            return in_folder(options.builds[name]) if name in options.builds else numbered(name)
        chosen = {tool: program for tool, program in (("opt", options.opt), ("llc", options.llc)) if program}
        if options.bin:
            return in_folder(options.bin) | chosen
        if not chosen:
            return newest_installed(self._runner)
        # The one that was not named lies beside the other, under the same kind of name.
        tool, program = next(iter(chosen.items()))
        head, found, tail = program.rpartition(tool)
        beside = found and "/" not in tail
        return {each: f"{head}{each}{tail}" if beside else each for each in ("opt", "llc")} | chosen

    def _build_for(self, configuration: Configuration) -> Build:
        name = configuration["knobs"].get(BUILD)
        build = self._build(None if name is None else str(name))
        if build.files.digest != configuration["build"]:
            planned = configuration["build"][:12]
            raise CompilerChangedError(
                f"this machine has {build.version}, and the run was planned with build {planned}"
            )
        return build

    def _modules(self, shaders: Iterable[Shader]) -> Iterator[tuple[Shader, list[Module]]]:
        other_kind = Rejection("unsupported", "the llvm toolchain reads only LLVM IR (.ll and .bc)")
        for shader in shaders:
            rejection = None if shader.format in ("llvm", "bitcode") else shader.rejection or other_kind
            yield shader, [Module(shader.format, shader.data, rejection=rejection)]

    def _files(self, configuration: Configuration) -> CompilerFiles:
        return self._build_for(configuration).files

    def _compile(self, task: Task) -> list[Message]:
        build = self._build_for(task.configuration)
        if task.target not in build.targets:
            raise Stopped("unsupported", f"{build.version} has no target {task.target}")
        data = task.module.data
        text = self._as_text(build, task.module)
        ir = text.decode(errors="replace")
        commands = commands_for(build, task.configuration, task.target, ir)
        warnings = []
        if commands.retarget:
            data, _ = run(self._runner, commands.retarget, text)
            warnings = [f"IR that was made for {', '.join(sorted(made_for(ir)))} is compiled for {task.target}"]
        is_traced = bool({"passes", "trace"}.intersection(task.emit))
        with Counter("times" in task.emit, programs=True) as counter:
            opt = finish(build.files, [*commands.opt, *(OPT_FLAGS if is_traced else ())], data)
            llc = finish(build.files, [*commands.llc, REMARKS], bitcode := opt.stdout)
        printed, assembly, remarks = (text.decode(errors="replace") for text in (opt.stderr, llc.stdout, llc.stderr))
        optimised = self._as_text(build, Module("bitcode", bitcode)) if is_traced or "ir" in task.emit else b""
        lanes = wave_sizes(task.target, ir, commands)
        programs = read_programs(assembly, remarks, ir, optimised.decode(errors="replace"), lanes)
        if not programs:
            raise Stopped("failed", "the module has no function, or none that is left after opt")
        log = PassLog(printed, list(_printed_by_llc(build, commands, bitcode))) if is_traced else None
        seconds = opt.cpu_seconds + llc.cpu_seconds
        if "times" in task.emit:  # The programs share their work, so the first stands for all.
            passes = time_passes(build.files, commands, data, bitcode)
            programs[0] |= {"retired": counter.count(seconds), "pass_seconds": passes}
        for program in programs:
            program["seconds"] = seconds / len(programs)
            program["warnings"] += warnings
            program |= log.fields(program["entry"], program["ir"] or "", task.emit) if log else {}
            program |= {key: None for key in ("asm", "ir") if key not in task.emit}
        return programs

    def _explain(self, shader: Shader, task: Task, stopped: Stopped) -> tuple[str, str]:
        build = self._build_for(task.configuration)
        steps = [_disassembler(build)]
        try:
            ir = self._as_text(build, task.module).decode(errors="replace")
        except Stopped:
            pass
        else:
            commands = commands_for(build, task.configuration, task.target, ir)
            if task.module.format == "llvm" or not commands.retarget:
                steps = []
            steps += filter(None, [commands.retarget, commands.opt, commands.llc])
        first, *others = map(shlex.join, steps)
        error = str(stopped).replace("<stdin>:", f"{shader.name}:")
        return error, " | ".join([f"{first} < {shlex.quote(shader.name)}", *others])

    def _as_text(self, build: Build, module: Module) -> bytes:
        return module.data if module.format == "llvm" else run(build.files, _disassembler(build), module.data)[0]


def _printed_by_llc(build: Build, commands: Commands, bitcode: bytes) -> Iterator[str]:
    for flags in llc_runs(build.major):
        yield run(build.files, [*commands.llc, *flags], bitcode)[1]


def _disassembler(build: Build) -> list[str]:
    return [build.programs["opt"], "-S"]
