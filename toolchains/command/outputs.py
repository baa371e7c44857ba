"""Reads what a compile command printed, and gives each program to the shader that it came from."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping
from pathlib import Path, PurePosixPath
from typing import Any

from ...reports.readers import read_log
from ...reports.readers.notices import parse_notice
from ...support.errors import InputError

Program = dict[str, Any]
"""Fields of a Measurement."""

_KEPT_FIELDS = ("entry", "stage", "variant", "status", "error", "code_hash", "scheduler", "verified")
# As a metric, its noise would make every program helped or HURT.
_COMPILE_TIME = re.compile(r"(compile|compilation|cpu|wall)_(time|seconds|ms|us|ns)(_\w+)?")


def read_programs(output: Path, target: str) -> dict[str, list[Program]]:
    """Returns the programs under each name that the output has. Raises UserError where it cannot be trusted."""
    measurements = read_log(output)
    if doubts := [note for note in measurements.notes if "cut off" in note or "unreadable line" in note]:
        raise InputError(f"{output}: {doubts[0]}")
    if len(measurements.targets) > 1:
        measurements = measurements.on_target(target)
    names = [name for name in measurements.metrics if not _COMPILE_TIME.fullmatch(name)]
    programs = defaultdict(list)
    for row in measurements.frame.iter_rows(named=True):
        metrics = {name: row[name] for name in names if row[name] is not None}
        programs[row["shader"]].append({field: row[field] for field in _KEPT_FIELDS} | {"metrics": metrics})
    return programs


def by_file(printed: Mapping[str, list[Program]], files: list[str], folder: Path) -> dict[str, list[Program]]:
    """Gives each program to its file, which a compiler may name by its whole path or by its last part.

    What follows the file's name, as a pipeline's hash follows its archive's, becomes the entry point.
    """
    spellings = {spelling: file for file in files for spelling in (file, f"./{file}", f"{folder}/{file}")}
    last_parts = Counter(PurePosixPath(file).name for file in files)
    for file in files:
        if last_parts[last := PurePosixPath(file).name] == 1:
            spellings.setdefault(last, file)
        elif file == last:
            del spellings[file]
    found: dict[str, list[Program]] = defaultdict(list)
    for name, programs in printed.items():
        holder, _, part = name.rpartition("/")
        if name in spellings:
            found[spellings[name]] += programs
        elif holder in spellings:
            found[spellings[holder]] += [_within(part, program) for program in programs]
        elif len(files) == 1:
            found[files[0]] += [_within(name.removeprefix(f"{folder}/"), program) for program in programs]
        else:
            return {}  # Any of the files may lack these programs.
    return found


def _within(part: str, program: Program) -> Program:
    return program | {"entry": part if program["entry"] in (None, "main") else f"{part} {program['entry']}"}


def reason_for_skipping(errors: str) -> str | None:
    """Returns what the driver lacks for a shader. shader-db's `run` says so only on standard error."""
    notices = filter(None, map(parse_notice, errors.splitlines()))
    return next((notice["error"] for notice in notices if notice["status"] == "unsupported"), None)
