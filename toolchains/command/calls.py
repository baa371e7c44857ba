"""Calls the project's commands on some shaders, and narrows a crash or a hang down to the one that caused it."""

import re
import signal
import time
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from ...corpus import Shader
from ...corpus.opaque import split_shard_name
from ...reports.readers.notices import CRASH_BANNER
from ...support.errors import InputError, UserError
from ..binaries import TracedCompiler
from ..faults import OUT_OF_MEMORY, check_host, check_space, error_line, was_killed
from ..interface import HostError, MissingProgramError, Settings
from ..mesa import dumps as mesa
from ..scripts.knobs import FOLDERS, FOLDERS_FOR_REPRODUCING, KnobValue
from ..scripts.placeholders import InFolder, Value, assignments, placeholders
from ..scripts.shell import Ending, Shell, missing_program, tail
from ..traces import note_no_dump
from ..tracing import REFUSES_TRACING, Trace, read_trace, strace_command
from .dumps import attach_dump
from .files import file_name, original_path
from .fossilize import missing_pipelines
from .options import CommandOptions
from .outputs import Program, by_file, read_programs, reason_for_skipping
from .reuse import CallReads

_MAX_DUMP_BYTES = 16 << 20
# A compiler that crashes on everything would otherwise be started twice for each program of an archive.
_MAX_FAILURES_IN_A_SHARD = 8
_TIMEOUT_STATUS = 124  # Of the program `timeout`.
# A shell says this of a command that a signal ended, even where it goes on and exits with 0.
_SIGNALS = {
    signal.strsignal(number): number for number in (signal.SIGKILL, signal.SIGSEGV, signal.SIGABRT, signal.SIGBUS)
}
_SIGNAL_NOTICE = re.compile(rf"^(?:.*: +\d+ )?({'|'.join(map(str, _SIGNALS))})(?: \(core dumped\))?(?:  .*)?$", re.M)


@dataclass(frozen=True)
class Call:
    """A command that has ended."""

    key: str
    files: list[str]
    reproduction: str
    ending: Ending
    output: Path
    errors: str
    trace: Trace | None

    @property
    def is_transient(self) -> bool:
        """Whether it crashed, was killed, or ran out of time or memory."""
        code = self.ending.code
        signs = OUT_OF_MEMORY.search(self.errors) or CRASH_BANNER in self.errors
        return code < 0 or code == _TIMEOUT_STATUS or bool(code and signs)


class Caller:
    """Runs commands under one configuration and for one target. The shaders' files are in `scratch/corpus`."""

    def __init__(
        self,
        options: CommandOptions,
        settings: Settings,
        shell: Shell,
        scratch: Path,
        knobs: Mapping[str, KnobValue],
        target: str,
        compiler: TracedCompiler | CallReads | None = None,
    ) -> None:
        self._compiler = compiler
        self._options, self._settings, self._shell = options, settings, shell
        self._scratch, self._knobs, self._target = scratch, knobs, target
        self._folders = {FOLDERS[name]: path for name, path in settings.folders.items()}
        self._folders |= {"PROJECT": Path(options.project), "CORPUS": scratch / "corpus", "OUTPUT": scratch / "output"}
        self._folders["CORPUS"].mkdir(exist_ok=True)

    def compile(self, shaders: Sequence[Shader]) -> list[list[Program]]:
        """Returns the programs of each shader. A shader that a batch gives none for is compiled again alone."""
        files = [file_name(shader) for shader in shaders]
        call = self.call("compile", shaders)
        found, complaint = self._programs(call, files)
        if len(shaders) == 1:
            return [found.get(files[0]) or [self._failure(call, complaint)]]
        return [found.get(file) or self.compile([shader])[0] for shader, file in zip(shaders, files, strict=True)]

    def replay(self, shard: Shader) -> list[Program]:
        """Returns the programs of a shard of an opaque file. A range that fails is halved until one index is left."""
        file = file_name(shard)
        ranges = [split_shard_name(shard.name)[1]]
        programs: list[Program] = []
        failures = 0
        while ranges:
            indices = ranges.pop()
            call = self.call("replay", [shard], "", **_bounds(indices))
            found, complaint = self._programs(call, [file])
            can_halve = len(indices) > 1 and self._options.takes_ranges and failures < _MAX_FAILURES_IN_A_SHARD
            replayed = found.get(file, [])
            if not call.ending.code and (replayed or not self._has_rows(call)):
                errors = tail(self._scratch / "errors", _MAX_DUMP_BYTES)
                asked = indices if self._options.takes_ranges else None
                replayed += list(missing_pipelines(shard.data, asked, replayed, errors))
            if replayed:
                programs += replayed
            elif call.ending.code and can_halve:
                ranges += [indices[len(indices) // 2 :], indices[: len(indices) // 2]]
            else:
                failures += 1
                entry = f"#{indices[0]}-{indices[-1]}" if len(indices) > 1 else f"#{indices[0]}"
                programs.append(self._failure(call, complaint) | {"entry": entry})
        return programs

    def add_dumps(self, shader: Shader, programs: list[Program], emit: Collection[str]) -> None:
        """Adds to a shader's programs what `emit` asks for. A failure is a warning, since the measurement holds."""
        is_shard = shader.format == "opaque"
        indices = split_shard_name(shader.name)[1] if is_shard else range(1)
        own_commands = [key for key in ("asm", "ir") if key in emit and getattr(self._options, key)]
        from_driver = set(emit).difference(own_commands) if self._options.driver else ()
        # A driver's dump does not say which pipeline it is about.
        if from_driver and len(indices) == 1:
            key, flags = "replay" if is_shard else "compile", mesa.flags_for(from_driver)
            if call := self._dump(key, shader, programs, _exports(flags), **_bounds(indices)):
                printed = (_head(path, mesa.MAX_DUMP_BYTES) for path in (call.output, self._scratch / "errors"))
                mesa.attach(programs, "\n".join(printed), from_driver)
        for key in own_commands:
            if call := self._dump(key, shader, programs, "", **_bounds(indices)):
                attach_dump(programs, key, self._portable(tail(call.output, _MAX_DUMP_BYTES)) + "\n")

    def _dump(self, key: str, shader: Shader, programs: list[Program], preamble: str, **inputs: Value) -> Call | None:
        call = self.call(key, [shader], preamble, **inputs)
        if not call.ending.code:
            return call
        note_no_dump(programs, self._failure(call, None)["error"].partition("\n")[0])
        return None

    def answer(self, key: str, **inputs: Value) -> str:
        """Returns what the `version` or `count` command prints."""
        call = self.call(key, [], "", **inputs)
        if call.ending.code:
            # This is no program's error, so no run's folders are put in later.
            folders = {name: path for name, path in self._folders.items() if name in FOLDERS.values()}
            error = self._failure(call, None)["error"].replace(FOLDERS_FOR_REPRODUCING, " ".join(assignments(folders)))
            raise (HostError if was_killed(call.ending.code) else InputError)(error)
        return self._portable(tail(call.output)).strip() or call.errors.strip()

    def probe(self, shader: Shader) -> Trace | None:
        """Returns what the commands read to compile a shader, whether or not they succeed."""
        is_shard = shader.format == "opaque"
        call = self._run("replay" if is_shard else "compile", [shader], strace_command, "", **_bounds(range(1)))
        if was_killed(call.ending.code) and not call.ending.limit:
            raise HostError(self._failure(call, None)["error"])
        return None if call.ending.limit else call.trace

    def call(self, key: str, shaders: Sequence[Shader], preamble: str = "", **inputs: Value) -> Call:
        """Runs a command. Raises CompilerChangedError if it may have run another compiler than was described."""
        compiler = self._compiler
        is_traced = compiler and compiler.is_traced and key in ("compile", "replay")
        call = self._run(key, shaders, partial(strace_command, fast=True) if is_traced else None, preamble, **inputs)
        if compiler and is_traced and not call.is_transient:
            compiler.check_call(call.trace)
            if call.trace is None:
                return self.call(key, shaders, preamble, **inputs)
        elif compiler:
            compiler.check_unchanged()
        if program := missing_program(call.ending, call.errors):
            is_relative = "/" in program and not program.startswith(("/", "$"))
            hint = ". It runs in a scratch folder: start the path with {build}, {source} or {project}" * is_relative
            raise MissingProgramError(program, f"the {key} command needs {program}, which is missing{hint}")
        return call

    def _run(
        self,
        key: str,
        shaders: Sequence[Shader],
        tracer: Callable[[Path], list[str]] | None,
        preamble: str,
        **inputs: Value,
    ) -> Call:
        command = preamble + self._options.commands()[key][0]

        def script_for(paths: Sequence[str | InFolder]) -> str:
            values = {"target": self._target, "output": InFolder("OUTPUT"), "shader": paths, "shaders": paths, **inputs}
            return self._options.script(command, self._knobs, **values)

        script = script_for([InFolder("CORPUS", file_name(shader)) for shader in shaders])
        output, errors, log = self._folders["OUTPUT"], self._scratch / "errors", self._scratch / "trace"
        for path in (output, errors, log):
            path.unlink(missing_ok=True)
        started = time.time_ns()
        gibibytes = self._options.memory_limit
        ending = self._shell.run(
            script,
            self._folders,
            cwd=self._folders["CORPUS"],
            stdout=errors if "output" in placeholders(command) else output,
            stderr=errors,
            time_limit=self._settings.time_limit,
            memory_limit=int(gibibytes * 2**30) if gibibytes else self._settings.memory_limit,
            tracer=tracer(log) if tracer else (),
            own_output=output,
        )
        said = self._portable(tail(errors))
        check_space(self._scratch)
        check_host(f"the {key} command", said)
        for folder in self._settings.folders.values():
            if not folder.exists():
                raise HostError(f"{folder} was deleted while it was in use")
        if ending.code >= 0 and (notice := _SIGNAL_NOTICE.search(said)):
            ending = replace(ending, code=-_SIGNALS[notice[1]])
        trace = None if ending.code and REFUSES_TRACING.search(said) else read_trace(log, started)
        originals = [path if path.startswith("/") else InFolder("CORPUS", path) for path in map(original_path, shaders)]
        reproduction = f"{FOLDERS_FOR_REPRODUCING}; {script_for(originals)}"
        return Call(key, list(map(file_name, shaders)), reproduction, ending, output, said, trace)

    def _programs(self, call: Call, files: list[str]) -> tuple[dict[str, list[Program]], str | None]:
        """Returns the programs of each file, or why the output is of no use."""
        if call.is_transient:
            return {}, None  # Its last lines may be lost in a buffer, or cut short.
        try:
            printed = read_programs(call.output, self._target)
        except UserError as error:
            complaint = str(error).removeprefix(str(call.output)).lstrip(": ")
            return {}, None if call.ending.code else f"printed nothing that can be read ({complaint})"
        programs = [program for own in printed.values() for program in own]
        # A compiler may exit with an error because of a shader that it has reported. Otherwise it gave up midway.
        if call.ending.code and (len(files) > 1 or all(program["status"] == "ok" for program in programs)):
            return {}, None
        for program in programs:
            program["seconds"] = call.ending.cpu_seconds / len(programs)
            program["error"] = program["error"] and self._portable(program["error"])
        return by_file(printed, files, self._folders["CORPUS"]), None

    def _has_rows(self, call: Call) -> bool:
        return len(tail(call.output).splitlines()) > 1

    def _failure(self, call: Call, complaint: str | None) -> Program:
        if not call.ending.code and (reason := reason_for_skipping(call.errors)):
            return {"status": "unsupported", "error": reason}
        summary = f"the {call.key} command {complaint or call.ending.describe(self._settings.time_limit)}"
        reason = _without_places(error_line(call.errors), call.files)
        details = _SIGNAL_NOTICE.sub("", call.errors).strip()
        lines = [f"{summary}: {reason}" if reason else summary, details * (details != reason)]
        return {
            "status": "timeout" if call.ending.limit == "time" else "failed",
            "error": "\n".join([*filter(None, lines), f"To reproduce: {call.reproduction}"]),
            # Output that is missing or cut short, with no error, may be the work of a disk that was full for a moment.
            "transient": call.is_transient or not call.ending.code,
        }

    def _portable(self, text: str) -> str:
        """Removes this host's folders, so that an error reads the same on every worker and is stored once."""
        text = text.replace(f"{self._folders['CORPUS']}/", "")
        for variable in ("OUTPUT", "BUILD", "SOURCE"):
            if variable in self._folders:
                text = text.replace(str(self._folders[variable]), f"${variable}")
        return text


def _without_places(reason: str, files: list[str]) -> str:
    """Returns a reason without the shader's name and line, addresses and process ids, so that it can be grouped by."""
    for name in (spelling for file in files for spelling in (file, file.rpartition("/")[2])):
        path = rf"(?<![\w/.-]){re.escape(name)}(?:\.\d+\.h)?"
        reason = re.sub(rf"{path}(?::\d+|\(\d+(?:,\d+)?\))*: ", "", reason)
        reason = re.sub(rf"{path}(?![\w/-])(?::\d+)*", "the shader", reason) if "." in name else reason
    return re.sub(r"\b0x[0-9a-f]{8,}\b", "0x...", re.sub(r"^==\d+== ?|^\d+:\d+\(\d+\): ", "", reason))


def _exports(flags: Mapping[str, str]) -> str:
    """Returns shell code that adds flags to whatever the project has put in these variables."""
    return "".join(f'export {name}="${{{name}:+${name},}}{text}"\n' for name, text in flags.items())


def _head(path: Path, size: int) -> str:
    with suppress(FileNotFoundError), path.open("rb") as file:
        return file.read(size).decode(errors="replace")
    return ""


def _bounds(indices: range) -> dict[str, Value]:
    return {"start": str(indices.start), "stop": str(indices.stop)}
