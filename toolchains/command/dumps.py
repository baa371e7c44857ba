"""Splits what an `asm` or `ir` command printed for a file among that file's programs."""

import re
from collections.abc import Sequence

from ...reports.diffs.explanation import ProgramKey
from ..mesa import dumps as mesa
from .outputs import Program

_HEADING = re.compile(r"^(?:#|;|//) *program:? +(.*?) *\r?\n", re.M)


def attach_dump(programs: Sequence[Program], key: str, text: str) -> None:
    """Gives each program its part of the text. Text that cannot be split is kept apart, where nothing counts it."""
    _, *parts = _HEADING.split(text)
    headed = dict(zip(parts[::2], parts[1::2], strict=True))
    for program in programs:
        label = ProgramKey("", *(program.get(field) for field in ("entry", "stage", "variant"))).name
        program[key] = headed.get(label)
    if key == "asm" and not headed:
        mesa.attach(programs, text, ["asm"])
    if any(program[key] for program in programs):
        return
    if len(programs) == 1:
        programs[0][key] = text
    else:
        programs[0]["whole_file"] = {**programs[0].get("whole_file", {}), key: text}
