"""The commands that compile a module, each reading what the one before it printed."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from ..binaries import Programs
from ..faults import Stopped, error_line
from ..interface import Configuration
from ..processes import Finished, Runner
from .assembly import NAME_IN_IR
from .build import Build

_TRIPLE = re.compile(r'^target triple = "([^"]*)"', re.M)
_GRAPHICS = re.compile(r"^define [^@\n]*\bamdgpu_(?:[vlehgpc]s|gfx)\b", re.M)
_PROCESSOR = re.compile(r'"target-cpu"="([^"]*)"')
_FEATURES = re.compile(r'"target-features"="([^"]*)"')
_WAVES_OF_32 = re.compile(r"gfx1\d(?:\d\w|-)")
_WAVE64 = "+wavefrontsize64"
_MAX_ERROR_LINES = 60
_MESSAGE = re.compile(r"(?:\S*(?:opt|llc)\S*: )*(?:error: )*(?:(<stdin>:\d+:\d+): )?(?:error: |LLVM ERROR: )?(.*)")


@dataclass(frozen=True)
class Commands:
    retarget: list[str] | None
    opt: list[str]
    llc: list[str]


def commands_for(build: Build, configuration: Configuration, target: str, ir: str) -> Commands:
    """Raises Stopped where the module is not for an AMD GPU."""
    machine = [f"-mcpu={target}"]
    triple = found[1] if (found := _TRIPLE.search(ir)) else ""
    if not triple:
        machine.insert(0, f"-mtriple=amdgcn-amd-{'amdpal' if _GRAPHICS.search(ir) else 'amdhsa'}")
    elif not triple.startswith(("amdgcn", "amdgpu")):
        raise Stopped("unsupported", f"the module is for {triple}, and this toolchain compiles for amdgcn")
    if "+wavefrontsize32" in "".join(_FEATURES.findall(ir)) and not _WAVES_OF_32.match(target):
        # LLVM would drop such a function without a word.
        raise Stopped("unsupported", f"the module has wave32 code, and {target} runs only wave64")
    return Commands(
        _retarget(target) if made_for(ir) - {target} else None,
        [build.programs["opt"], *machine, *configuration["opt"]],
        [build.programs["llc"], *machine, *configuration["llc"]],
    )


def made_for(ir: str) -> set[str]:
    return set(_PROCESSOR.findall(ir))


def wave_sizes(target: str, ir: str, commands: Commands) -> Callable[[str], int]:
    """Returns the lanes in a wave as a function of a function's name, since each has features of its own."""
    if not _WAVES_OF_32.match(target) or any(_WAVE64 in argument for argument in commands.llc):
        return lambda name: 64
    groups = {number for number, text in re.findall(r"^attributes (#\d+) = (.*)", ir, re.M) if _WAVE64 in text}
    wide = {
        quoted or bare
        for quoted, bare, rest in re.findall(rf"^define {NAME_IN_IR}(.*)", ir, re.M)
        if _WAVE64 in rest or groups.intersection(re.findall(r"#\d+", rest))
    }
    return lambda name: 64 if name in wide else 32


def run(runner: Runner | Programs, command: Sequence[str], data: bytes) -> tuple[bytes, str]:
    """Returns standard output and standard error. Raises Stopped unless the program succeeds."""
    result = finish(runner, command, data)
    return result.stdout, result.stderr.decode(errors="replace")


def finish(runner: Runner | Programs, command: Sequence[str], data: bytes) -> Finished:
    try:
        result = runner.run(command, input=data)
    except Stopped as stopped:
        if stopped.status == "timeout":
            raise
        summary, *output = str(stopped).splitlines()
        what, _, last_words = summary.partition(": ")
        reason = _reason(what, output or [last_words])
        raise Stopped("failed", reason, transient=True, interrupted=stopped.interrupted) from None
    if result.returncode:
        errors = result.stderr.decode(errors="replace")
        raise Stopped("failed", _reason(f"{Path(command[0]).name} failed", errors.splitlines()))
    return result


def _reason(what: str, output: Sequence[str]) -> str:
    """Returns the cause, which LLVM gives first, and the output. Its last words are a stack trace or a caret."""
    lines = [line for line in output if line.strip() and not line.startswith("remark: ")]
    cause = "" if not lines or lines[0].startswith(("PLEASE submit", "Stack dump")) else lines[0]
    if "warning: " in cause:
        cause = error_line("\n".join(line for line in lines if "warning: " not in line))
    place, message = found.groups() if (found := _MESSAGE.match(cause)) else (None, cause)
    summary = f"{place or what}: {message}" if message else what
    return summary if lines == [cause] else "\n".join([summary, *lines[:_MAX_ERROR_LINES]])


def _retarget(target: str) -> list[str]:
    """Returns a command that replaces the GPU in each function, where it overrides -mcpu. The wave size stays."""
    processor = f's/"target-cpu"="[^"]*"/"target-cpu"="{target}"/'
    features = r's/("target-features"=")([^"]*(\+wavefrontsize[0-9]+))?[^"]*"/\1\3"/'
    return ["sed", "-E", "-e", processor, "-e", features]
