"""Records which source each `.spv` in a folder was made from.

Git checkouts and wheels give files arbitrary ages, so only hashes can show that a `.spv` is still fresh there. Each
line holds the hash of a source with its includes, the hash of the file made from it, and that file's name.
"""

import hashlib
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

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
    """The folder's records by the name of the derived file. Lines of any other shape say nothing."""
    try:
        lines = decode(read_bytes(folder / RECORDS_FILE)).splitlines()
    except Rejection:
        return {}
    rows = (line.strip().split(maxsplit=2) for line in lines)
    return {row[2]: Record(row[0].lower(), row[1].lower()) for row in rows if len(row) == 3}


def write_records(folder: Path, records: Mapping[str, Record]) -> None:
    lines = [f"{record.source_hash} {record.derived_hash} {name}\n" for name, record in sorted(records.items())]
    (folder / RECORDS_FILE).write_text("".join(lines), encoding="utf-8")
