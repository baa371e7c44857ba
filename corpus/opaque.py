"""Files that only the project's own compiler can read: of a format that we do not know, or holding many programs.

One that holds many is an app. Its shaders are its shards, named by their indices: `game.foz/0-999`.
"""

import struct
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from .files import read_bytes
from .shader import Rejection, Shader

MAX_OPAQUE_SIZE = 512 << 20

_FOSSILIZE_MAGIC = b"\x81FOSSILIZEDB\0\0\0"
EMPTY_ARCHIVE = _FOSSILIZE_MAGIC + b"\6"  # The last byte is the version.
# An entry's tag and hash in hexadecimal, then its payload's size, format, checksum and uncompressed size.
_FOSSILIZE_ENTRY = struct.Struct("<24s16sIIII")
_GRAPHICS_COMPUTE_AND_RAY_TRACING = [b"%024x" % tag for tag in (6, 7, 9)]


def count_pipelines(path: Path, data: bytes) -> int:
    """Returns the number of indices in a Fossilize archive. It numbers each kind of pipeline from 0."""
    if not data.startswith(_FOSSILIZE_MAGIC):
        raise Rejection("failed", "not a Fossilize archive, so it needs a `count` command")
    return max(map(len, pipeline_hashes(data)))


def pipeline_hashes(data: bytes) -> list[list[str]]:
    """Returns the hashes of each kind of pipeline in a Fossilize archive, in the order of their indices."""
    hashes: dict[bytes, set[str]] = defaultdict(set)
    position = len(EMPTY_ARCHIVE) if data.startswith(_FOSSILIZE_MAGIC) else len(data)
    # A capture that ended abruptly has an incomplete last entry, which the replayer ignores as well.
    while position + _FOSSILIZE_ENTRY.size <= len(data):
        tag, name, size, *_ = _FOSSILIZE_ENTRY.unpack_from(data, position)
        position += _FOSSILIZE_ENTRY.size + size
        if position <= len(data):
            hashes[tag].add(name.decode("latin-1"))
    return [sorted(hashes[tag]) for tag in _GRAPHICS_COMPUTE_AND_RAY_TRACING]


@dataclass(frozen=True)
class OwnFormats:
    """The extensions, in lower case and with their dot, that a toolchain takes as they are."""

    single: tuple[str, ...] = ()
    opaque: tuple[str, ...] = ()
    shard_size: int = 1000
    count: Callable[[Path, bytes], int] = count_pipelines

    def claims(self, path: Path) -> bool:
        return path.name.lower().endswith(self.single + self.opaque)

    def shaders(self, path: Path, name: str, app: str) -> Iterator[Shader]:
        try:
            if not path.name.lower().endswith(self.opaque):
                yield Shader(name, app, "raw", read_bytes(path))
                return
            whole = Shader(name, name.rpartition("/")[2], "opaque", read_bytes(path, MAX_OPAQUE_SIZE))
            if not (count := self.count(path, whole.data)):
                raise Rejection("failed", "the file holds no programs")
        except Rejection as rejection:
            yield Shader.rejected(name, app, rejection)
            return
        for start in range(0, count, self.shard_size):
            yield whole.renamed(f"{name}/{start}-{min(start + self.shard_size, count) - 1}", whole.app)


def split_shard_name(name: str) -> tuple[str, range]:
    """Returns the name of the file that a shard is part of, and the shard's indices."""
    file, _, indices = name.rpartition("/")
    first, last = map(int, indices.split("-"))
    return file, range(first, last + 1)
