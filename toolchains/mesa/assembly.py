"""Splits what Intel's compiler and radeonsi print into one listing for each program."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from ...reports.stages import parse_label
from ..traces import text_hash

Program = dict[str, Any]

_INTEL = re.compile(
    r"Native code for .*?\b(?P<stage>vertex|tessellation \w+|geometry|fragment|compute|task|mesh) shader "
    r".*\(sha1 (?P<sha1>\w+)\):?\n"
    r"(?:\w+ )?(?P<variant>SIMD\d+|vec4) shader: .*? (?P<cycles>\d+) cycles(?:.*with mode (?P<mode>[\w-]+))?.*\n"
    r"(?P<code>(?s:.*?)^ +END B\d+.*\n)\n",
    re.M,
)
_BLOCK_START = re.compile(r"^ +START (B\d+).*?(?: \((\d+) cycles\))?$", re.M)
_BLOCK_END = re.compile(r"^ +END B\d+.*\n|^\n", re.M)
_SEND_DESCRIPTION = re.compile(r" *\n +(?=.*MsgDesc)")

# shader-db's `run` puts the file's name before each message.
_RADEONSI = re.compile(
    r"Shader Disassembly Begin\n(?P<code>(?s:.*?))^(?P<prefix>.*)Shader Disassembly End\n"
    r"(?P=prefix)Shader Stats: .*?(?:\((?P<stage>[\w ]+), W\d+\))?$",
    re.M,
)


@dataclass(frozen=True)
class Listing:
    text: str
    code_hash: str
    blocks: list[dict[str, Any]] | None = None
    scheduler: str | None = None


def listings_of(programs: Sequence[Program], text: str) -> Iterator[tuple[Program, Listing]]:
    """Yields those programs of one shader whose listing is in the text."""
    yield from _intel_listings(programs, text)
    yield from _radeonsi_listings(programs, text)


def _intel_listings(programs: Sequence[Program], text: str) -> Iterator[tuple[Program, Listing]]:
    """Matches by stage, width and cycles, since the driver also prints shaders of its own."""
    printed = list(_INTEL.finditer(text))
    for program in programs:
        cycles = program.get("metrics", {}).get("cycles")
        own = {
            each["sha1"]: each
            for each in printed
            if each["stage"] == program.get("stage")
            and program.get("variant") in (None, each["variant"])
            and cycles in (None, int(each["cycles"]))
        }
        if len(own) == 1:
            yield program, _intel_listing(*own.values())


def _intel_listing(printed: re.Match[str]) -> Listing:
    code = _SEND_DESCRIPTION.sub(" ", _BLOCK_END.sub("", printed["code"]))
    # These cycles are multiplied by the loops' trip counts already, and are not split into issuing and waiting.
    blocks = [
        {"label": label, "issue": int(cycles), "stalls": None, "weight": 1}
        for label, cycles in _BLOCK_START.findall(code)
        if cycles
    ]
    return Listing(_BLOCK_START.sub(r"\1:", code), printed["sha1"][:16], blocks or None, printed["mode"])


def _radeonsi_listings(programs: Sequence[Program], text: str) -> Iterator[tuple[Program, Listing]]:
    """Matches by order within a stage, since each listing comes just before its program's statistics."""
    by_stage = defaultdict(list)
    for each in _RADEONSI.finditer(text):
        code = "".join(line.removeprefix(each["prefix"]) for line in each["code"].splitlines(keepends=True))
        by_stage[each["stage"] and parse_label(each["stage"])[0]].append(Listing(code, text_hash(code)))
    for stage, listings in by_stage.items():
        own = [program for program in programs if program.get("stage") == stage]
        if len(own) == len(listings):
            yield from zip(own, listings, strict=True)
