"""Finds what the host contributes to a build: its compilers, and its faults."""

import re
import tempfile
from pathlib import Path

from ...compiler.cache import cache_key
from ..command.options import CommandOptions
from ..command.probes import named_programs
from ..faults import check_space, scratch_folder, was_killed
from ..interface import HostError
from ..scripts.knobs import file_hashes
from ..scripts.shell import Ending, Shell
from .recipe import Recipe

_MAX_QUERY_SECONDS = 300

_USUAL_COMPILERS = ("cc", "c++", "gcc", "g++", "$CC", "$CXX")
_NAMED_COMPILER = re.compile(
    r"(?<![^\s='\"])(?:\{project\})?(?:[\w./+-]*[/-])?(?:cc|c\+\+|gcc|g\+\+|clang|clang\+\+|rustc)(?:-[\d.]+)?(?![^\s'\";])"
)
# A line of source that a diagnostic quotes may hold the same words, but then in a string or behind a gutter.
_FAULT = re.compile(
    r"""^(?![\d ]*\||\#\ ).*?(?:
        No\ space\ left\ on\ device | Disk\ quota\ exceeded | Input/output\ error | Cannot\ allocate\ memory
        | Cannot\ fork | fork:\ Resource\ temporarily
        | :\ out\ of\ memory | \b(?:Killed|Terminated)(?:\ signal.*|:\ 9)?$ | terminated\ with\ signal\ (?:9|15)\b
        | \]\ Error\ 137$ | Subprocess\ killed | <Signals\.SIGKILL
    )[^"\n]*$""",
    re.MULTILINE | re.VERBOSE,
)
# Ninja does not say that a compiler was killed, but no compiler fails without a word.
_SILENT_FAILURE = re.compile(r"^FAILED: \S+\.o *\n.*\n(?:\[\d+/\d+\]|ninja: )", re.MULTILINE)


def ask(shell: Shell, recipe: Recipe, command: str, folder: Path) -> str | None:
    """Runs a quick command with the build's environment, and returns its output, or None if it fails."""
    variables = {"PROJECT": Path(recipe.project), "SOURCE": folder, "BUILD": folder}
    with scratch_folder() as scratch:
        output, errors = scratch / "output", scratch / "errors"
        script = recipe.script(command, recipe.knob_values({}))
        ending = shell.run(script, variables, cwd=folder, stdout=output, stderr=errors, time_limit=_MAX_QUERY_SECONDS)
        check_build(ending, errors.read_text(errors="replace"), scratch, _MAX_QUERY_SECONDS)
        return None if ending.code else output.read_text(errors="surrogateescape")


def host_compilers(shell: Shell, recipe: Recipe) -> str:
    """Hashes the content and the version of the usual C and C++ compilers, and of those that the recipe names."""
    texts = [*recipe.texts(), *(str(choice) for knob in recipe.knobs.values() for choice in knob.choices or ())]
    named = sorted({name for text in texts for name in _NAMED_COMPILER.findall(text)}.difference(_USUAL_COMPILERS))
    command = f"""for name in {" ".join([*_USUAL_COMPILERS, *named])}; do
        if program=$(command -v -- "$name"); then cksum < "$program" && "$program" --version || true; fi
    done"""
    return cache_key(ascii(ask(shell, recipe, command, Path("/"))))


def host_tools(recipe: Recipe, commands: CommandOptions | None) -> str:
    """Hashes the host's compilers, and the installed programs that the measuring commands name."""
    return cache_key(
        host_compilers(Shell(), recipe), file_hashes(map(Path, named_programs(commands) if commands else ()))
    )


def check_build(ending: Ending, output: str, folder: Path, time_limit: float) -> None:
    """Raises HostError if the machine spoiled a command that wrote to `folder`, whatever its exit status."""
    if ending.limit == "time" or (not ending.limit and was_killed(ending.code)):
        raise HostError(f"the build was stopped: its command {ending.describe(time_limit)}")
    check_output(output)
    if ending.code and _SILENT_FAILURE.search(output):
        raise HostError("the build was stopped: a compiler was killed")
    check_space(folder)
    check_space(Path(tempfile.gettempdir()))


def check_output(output: str) -> None:
    """Raises HostError if a command's output reports a fault of the machine."""
    if fault := _FAULT.search(output):
        raise HostError(f"the build was stopped by a fault of the machine: {fault[0].strip()[:400]}")
