"""Calls the project's commands on some shaders, and narrows a crash or a hang down to the one that caused it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from ...corpus import Shader
from ...corpus.opaque import split_shard_name
from ...support.errors import InputError, UserError
from ..interface import MissingProgramError, Settings
from ..scripts.knobs import FOLDERS, FOLDERS_FOR_REPRODUCING, KnobValue
from ..scripts.placeholders import InFolder, Value, placeholders
from ..scripts.shell import Ending, Shell, missing_program, tail
from .files import file_name, original_path
from .options import CommandOptions
from .outputs import Program, by_file, read_programs, reason_for_skipping

_LARGEST_DUMP = 16 << 20
# A compiler that crashes on everything would otherwise be started twice for each program of an archive.
_MOST_FAILURES_IN_A_SHARD = 8


@dataclass(frozen=True)
class Call:
    """A command that has ended."""

    key: str
    reproduction: str
    ending: Ending
    output: Path
    errors: str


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
    ) -> None:
        self._options, self._settings, self._shell = options, settings, shell
        self._scratch, self._knobs, self._target = scratch, knobs, target
        self._folders = {FOLDERS[name]: path for name, path in settings.folders.items()}
        self._folders |= {"PROJECT": Path(options.project), "CORPUS": scratch / "corpus", "OUTPUT": scratch / "output"}
        self._folders["CORPUS"].mkdir(exist_ok=True)

    def compile(self, shaders: Sequence[Shader]) -> list[list[Program]]:
        """The programs of each shader. Whatever a batch leaves in doubt is compiled again alone."""
        files = [file_name(shader) for shader in shaders]
        call = self.call("compile", shaders)
        found, complaint = self._programs(call, files)
        if len(shaders) == 1:
            return [found.get(files[0]) or [self._failure(call, complaint)]]
        return [found.get(file) or self.compile([shader])[0] for shader, file in zip(shaders, files, strict=True)]

    def replay(self, shard: Shader) -> list[Program]:
        """The programs of a shard of an opaque file. A range that fails is halved until one index is to blame."""
        file = file_name(shard)
        ranges = [split_shard_name(shard.name)[1]]
        programs: list[Program] = []
        failures = 0
        while ranges:
            indices = ranges.pop()
            call = self.call("replay", [shard], **_bounds(indices))
            found, complaint = self._programs(call, [file])
            can_halve = len(indices) > 1 and self._options.takes_ranges and failures < _MOST_FAILURES_IN_A_SHARD
            if file in found:
                programs += found[file]
            elif call.ending.code and can_halve:
                ranges += [indices[len(indices) // 2 :], indices[: len(indices) // 2]]
            else:
                failures += 1
                entry = f"#{indices[0]}-{indices[-1]}" if len(indices) > 1 else f"#{indices[0]}"
                programs.append(self._failure(call, complaint) | {"entry": entry})
        return programs

    def dump(self, key: str, shader: Shader) -> str:
        """What the `asm` or `ir` command prints. If it fails, that is the text, since the measurement still holds."""
        indices = split_shard_name(shader.name)[1] if shader.format == "opaque" else range(1)
        call = self.call(key, [shader], **_bounds(indices))
        if call.ending.code:
            return str(self._failure(call, None)["error"])
        return self._portable(tail(call.output, _LARGEST_DUMP)) + "\n"

    def answer(self, key: str, **inputs: Value) -> str:
        """What the `version` or `count` command prints."""
        call = self.call(key, [], **inputs)
        if call.ending.code:
            raise InputError(self._failure(call, None)["error"])
        return self._portable(tail(call.output)).strip() or call.errors.strip()

    def call(self, key: str, shaders: Sequence[Shader], **inputs: Value) -> Call:
        command = self._options.commands()[key][0]

        def script_for(paths: Sequence[str | InFolder]) -> str:
            values = {"target": self._target, "output": InFolder("OUTPUT"), "shader": paths, "shaders": paths, **inputs}
            return self._options.script(command, self._knobs, **values)

        script = script_for([InFolder("CORPUS", file_name(shader)) for shader in shaders])
        output, errors = self._folders["OUTPUT"], self._scratch / "errors"
        output.unlink(missing_ok=True)
        errors.unlink(missing_ok=True)
        gibibytes = self._options.memory_limit
        ending = self._shell.run(
            script,
            self._folders,
            cwd=self._folders["CORPUS"],
            stdout=errors if "output" in placeholders(command) else output,
            stderr=errors,
            time_limit=self._settings.time_limit,
            memory_limit=int(gibibytes * 2**30) if gibibytes else self._settings.memory_limit,
        )
        said = self._portable(tail(errors))
        if program := missing_program(ending, said):
            is_relative = "/" in program and not program.startswith(("/", "$"))
            hint = ". It runs in a scratch folder: start the path with {build}, {source} or {project}" * is_relative
            raise MissingProgramError(program, f"the {key} command needs {program}, which is missing{hint}")
        originals = [path if path.startswith("/") else InFolder("CORPUS", path) for path in map(original_path, shaders)]
        return Call(key, f"{FOLDERS_FOR_REPRODUCING}; {script_for(originals)}", ending, output, said)

    def _programs(self, call: Call, files: list[str]) -> tuple[dict[str, list[Program]], str | None]:
        """The programs of each file, or why the output is of no use."""
        if call.ending.code < 0:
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

    def _failure(self, call: Call, complaint: str | None) -> Program:
        if not call.ending.code and (reason := reason_for_skipping(call.errors)):
            return {"status": "unsupported", "error": reason}
        lines = call.errors.splitlines()
        # The shell's own remark on a crash says nothing new.
        last_words = [line.strip() for line in lines if line.strip() and line.strip() not in call.ending.describe(0)]
        summary = f"the {call.key} command {complaint or call.ending.describe(self._settings.time_limit)}"
        summary += f": {last_words[-1]}" if last_words else ""
        error = "\n".join([summary, *(lines if len(last_words) > 1 else ()), f"To reproduce: {call.reproduction}"])
        return {"status": "timeout" if call.ending.limit == "time" else "failed", "error": error}

    def _portable(self, text: str) -> str:
        """Without this host's folders, one fault reads the same on every worker, and so is stored once."""
        text = text.replace(f"{self._folders['CORPUS']}/", "")
        for variable in ("OUTPUT", "BUILD", "SOURCE"):
            if variable in self._folders:
                text = text.replace(str(self._folders[variable]), f"${variable}")
        return text


def _bounds(indices: range) -> dict[str, Value]:
    return {"start": str(indices.start), "stop": str(indices.stop)}
