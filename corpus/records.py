"""Records which source each `.spv` in a folder was made from.

Checkouts, copies and wheels give files arbitrary ages, so only hashes can show that a `.spv` is still fresh. Each
line holds the hash of a source with its includes, the hash of the file made from it, and that file's name.
"""

import hashlib
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from ..support.errors import InputError
from ..support.text import decode
from .files import read_bytes
from .shader import Rejection

RECORDS_FILE = "sources.sha256"


class Record(NamedTuple):
    source_hash: str
    derived_hash: str


def file_hash(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def read_records(folder: Path) -> dict[str, Record]:
    """Returns a folder's records by the name of the derived file. It ignores lines of any other shape."""
    try:
        lines = decode(read_bytes(folder / RECORDS_FILE)).splitlines()
    except Rejection:
        return {}
    rows = (line.strip().split(maxsplit=2) for line in lines)
    return {row[2]: Record(row[0].lower(), row[1].lower()) for row in rows if len(row) == 3}


def write_records(records: Mapping[Path, Record]) -> None:
    """Adds to the records beside each derived file, and drops those of files that are gone."""
    for folder in {path.parent for path in records}:
        own = read_records(folder) | {path.name: record for path, record in records.items() if path.parent == folder}
        lines = [f"{' '.join(record)} {name}\n" for name, record in sorted(own.items()) if (folder / name).exists()]
        try:
            (folder / RECORDS_FILE).write_bytes("".join(lines).encode(errors="replace"))
        except OSError as error:
            raise InputError(f"{folder / RECORDS_FILE}: {error.strerror}") from error
