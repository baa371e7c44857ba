"""Accounts for the pipelines that `fossilize-replay` leaves out of its statistics. It still exits with 0."""

import re
from collections.abc import Iterator

from ...corpus import Shader
from ...corpus.fossilize.pipeline import key_of_part
from ...corpus.opaque import pipeline_hashes
from .outputs import Program

# What it logs about a pipeline, and the status that this gives.
_NOTICES = {
    re.compile(r"(Failed to create \w+ pipeline) for hash 0x(?P<hash>[0-9a-f]{16})"): "failed",
    re.compile(r"(\w+ pipeline) (?P<hash>[0-9a-f]{16})( is not supported by current device)"): "unsupported",
}
# It names no hash for a pipeline whose parent is missing, and says nothing of a library with no code.
_UNEXPLAINED = {"status": "unsupported", "error": "the replayer skipped the pipeline, or gave no statistics for it"}


def missing_pipelines(archive: bytes, indices: range | None, programs: list[Program], errors: str) -> Iterator[Program]:
    """Yields a program for each pipeline at these indices, or at any, that is not among `programs`."""
    kinds = pipeline_hashes(archive)
    known = {name for kind in kinds for name in kind}
    expected = {name for kind in kinds for name in (kind[indices.start : indices.stop] if indices else kind)}
    printed = {(program["entry"] or "").partition(" ")[0] for program in programs}
    noticed = {
        found["hash"]: {"status": status, "error": "".join(part for part in found.groups() if part != found["hash"])}
        for pattern, status in _NOTICES.items()
        for found in pattern.finditer(errors)
    }
    # Another replayer may name its programs in a way of its own.
    if (printed or noticed) and printed <= known:
        for name in sorted(expected - printed):
            yield noticed.get(name, _UNEXPLAINED) | {"entry": name}


def without_libraries(pipeline: Shader, programs: list[Program]) -> list[Program]:
    """Returns a pipeline's own programs, from a replay of the archive that holds it and its libraries."""
    own, *others = (f"{key_of_part(name).hash:016x}" for name in pipeline.part_names)
    kept = [program for program in programs if program.get("entry") == own or program.get("entry") not in others]
    return [program | {"entry": None} if program.get("entry") == own else program for program in kept or programs]
