"""Asks a driver for its dumps, and gives each program the part that is its own."""

import ctypes
import os
import sys
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from ..traces import note_no_dump, without_ir
from .assembly import listings_of
from .nir import read_nir
from .skips import has_assertions

Program = dict[str, Any]
"""Fields of a Measurement."""

EMITS = ("asm", "ir", "blocks", "passes", "trace")
MAX_DUMP_BYTES = 256 << 20

_FROM_PASSES = ("passes", "trace")
_INTEL_STAGES = "vs,tcs,tes,gs,fs,cs,task,mesh"


def emits(library: bytes) -> list[str]:
    """Returns what this build of a driver can emit. NIR prints its passes only where assertions are on."""
    return [name for name in EMITS if name not in _FROM_PASSES or has_assertions(library)]


def flags_for(emit: Collection[str]) -> dict[str, str]:
    """Returns what to add to each variable. A driver ignores the variables of the others."""
    flags = {}
    if {"ir", *_FROM_PASSES}.intersection(emit):
        flags["NIR_DEBUG"] = "print"
    if {"asm", "ir", "blocks"}.intersection(emit):
        flags["INTEL_DEBUG"] = _INTEL_STAGES
    if "asm" in emit:
        # AMD_DEBUG prints only the variants that a draw links, and those are not what radeonsi counts.
        flags["radeonsi_debug_disassembly"] = "true"
    return flags


def with_flags(variables: Mapping[str, str], emit: Collection[str]) -> dict[str, str]:
    added = {name: ",".join(filter(None, (variables.get(name), flags))) for name, flags in flags_for(emit).items()}
    return {**variables, **added}


@dataclass
class Printed:
    text: str = ""


@contextmanager
def capture() -> Iterator[Printed]:
    """Collects what is printed in a child whose standard output and error are one file, as a ChildPool's is.

    The text stays in that file, where a crash is looked for.
    """
    printed, start = Printed(), _flushed_size()
    yield printed
    printed.text = os.pread(2, min(_flushed_size() - start, MAX_DUMP_BYTES), start).decode(errors="replace")


def _flushed_size() -> int:
    sys.stdout.flush()
    ctypes.CDLL(None).fflush(None)
    return os.fstat(2).st_size


def attach(programs: Sequence[Program], text: str, emit: Collection[str]) -> None:
    """Adds to each program of one shader what was printed about it. What cannot be told apart goes to none."""
    compiled = [program for program in programs if program.get("status", "ok") == "ok"]
    if len(text) >= MAX_DUMP_BYTES:
        note_no_dump(compiled, f"the driver printed over {MAX_DUMP_BYTES >> 20} MB")
        return
    if {"asm", "blocks"}.intersection(emit):
        for program, listing in listings_of(compiled, text):
            # The labels of the blocks are those of this text, so it replaces any other.
            program |= {"asm": listing.text, "code_hash": program.get("code_hash") or listing.code_hash}
            program["scheduler"] = program.get("scheduler") or listing.scheduler  # ANV's statistics lack it.
            program["blocks"] = listing.blocks if "blocks" in emit else None
    if {"ir", *_FROM_PASSES}.intersection(emit):
        nir, seen = read_nir(text), set()
        for program in _told_apart(compiled):
            stage = program.get("stage") or ""
            own = nir.fields(stage, emit)
            # The SIMD widths of a stage share its NIR, and a reader finds a step's text by its hash.
            program |= without_ir(own) if stage in seen else own
            seen.add(stage)


def _told_apart(programs: Sequence[Program]) -> Iterator[Program]:
    """Yields the programs whose stage only one entry point has, since NIR is told apart by its stage alone."""
    entries = Counter(stage for stage, _ in {(program.get("stage"), program.get("entry")) for program in programs})
    return (program for program in programs if entries[program.get("stage")] == 1)
