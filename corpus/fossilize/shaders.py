"""Makes a shader of each pipeline in an archive, named `game.foz/<pipeline hash>` as in Fossilize's CSV.

Such a shader holds only a list of its parts, which are the archive's entries. They are read when they are needed, and
a module that a thousand pipelines share is stored once.
"""

import hashlib
import struct
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import BinaryIO, NamedTuple

from ..files import opened
from ..shader import PART_NAME_SIZE, Rejection, Shader
from .archive import PIPELINE_TAGS, Index, Key, Tag, payload_size
from .pipeline import blaming, create_info, key_of_part, parse, references

MAX_PIPELINE_SIZE = 1 << 30
"""Bytes of all the entries that one pipeline needs, decompressed."""

_RECENT_ENTRIES = 1 << 13
_MODULE = struct.Struct(f"<{PART_NAME_SIZE}sI")  # The name and size of a module, or zeros until it has been read.


def is_archive(path: Path) -> bool:
    return path.suffix.lower() == ".foz"


def read_archive(path: Path, name: str, app: str) -> tuple[list[Shader], list[str]]:
    """Returns an archive's shaders, and notes on what is amiss with the file. `app` is for one that is unreadable."""
    try:
        with opened(path) as file:
            reader = _Reader(path, file)
            shaders = list(reader.shaders(name))
    except Rejection as rejection:
        return [Shader.rejected(name, app, rejection)], []
    if not shaders:
        shaders = [Shader.rejected(name, app, Rejection("unsupported", "the archive holds no pipeline with a shader"))]
    return shaders, [f"{name}: {note}" for note in reader.notes]


class _Part(NamedTuple):
    name: bytes
    size: int
    references: list[Key]


class _ArchiveFile(NamedTuple):
    path: Path
    entries: Index

    def read(self, names: Sequence[str]) -> list[bytes]:
        keys = [key_of_part(name) for name in names]
        with opened(self.path) as file, suppress(Rejection):
            entries = [self.entries.read(file, key) for key in keys]
            if [_part_name(key, entry).hex() for key, entry in zip(keys, entries, strict=True)] == list(names):
                return entries
        raise Rejection("failed", "the archive changed while it was being read")


class _Reader:
    def __init__(self, path: Path, file: BinaryIO) -> None:
        self._file = file
        self._index = index = Index(file)
        self._read_parts = _ArchiveFile(path.absolute(), index).read
        self._recent_part = lru_cache(_RECENT_ENTRIES)(self._read_part)
        self._modules = bytearray(_MODULE.size * len(index.tables[Tag.SHADER_MODULE].hashes))
        self._damaged: dict[Key, tuple[str, str]] = {}
        self.notes: list[str] = []
        if index.cut_off is not None:
            self.notes.append(f"the archive is cut off at byte {index.cut_off:,}. The entries before that were read.")
        if index.gaps:
            others = f" and in {len(index.gaps) - 1:,} more places" if index.gaps[1:] else ""
            self.notes.append(f"the archive is damaged at byte {index.gaps[0]:,}{others}. The rest was read.")

    def shaders(self, archive: str) -> Iterator[Shader]:
        app, application = archive.rpartition("/")[2], self._application()
        for place, tag in enumerate(PIPELINE_TAGS):
            for key in self._index.keys(tag):
                name = f"{archive}/{key.hash:016x}"
                if any(self._index.tables[other].place_of(key.hash) is not None for other in PIPELINE_TAGS[:place]):
                    name += f"-{tag.name.lower()}"
                try:
                    parts = self._closure(key)
                except Rejection as rejection:
                    yield Shader.rejected(name, app, rejection)
                    continue
                # A library of vertex input or fragment output alone has no code.
                if any(part[0] == Tag.SHADER_MODULE for part in parts):
                    yield Shader(name, app, "pipeline", b"".join(parts) + application, read_parts=self._read_parts)

    def _application(self) -> bytes:
        """Returns the part that names the device's features. Like `fossilize-replay`, it takes the first."""
        try:
            return b"".join(self._part(key).name for key in islice(self._index.keys(Tag.APPLICATION_INFO), 1))
        except Rejection as rejection:
            self.notes.append(f"{rejection.reason}. Its pipelines are compiled with no robust buffer access.")
            return b""

    def _closure(self, pipeline: Key) -> list[bytes]:
        """Returns the names of the parts that a pipeline needs, with its own first."""
        parts: dict[Key, bytes] = {}
        pending, size = [pipeline], 0
        while pending:
            if (key := pending.pop()) in parts:
                continue
            part = self._part(key)
            if (size := size + part.size) > MAX_PIPELINE_SIZE:
                limit = MAX_PIPELINE_SIZE >> 30
                raise Rejection("unsupported", f"the pipeline is larger than the limit of {limit} GiB")
            parts[key] = part.name
            pending += reversed(part.references)
        return list(parts.values())

    def _part(self, key: Key) -> _Part:
        """Returns a part. A module is read only once, however far apart the pipelines are that share it."""
        if key.tag != Tag.SHADER_MODULE:
            return self._recent_part(key)
        offset = self._index.place_of(key) * _MODULE.size
        name, size = _MODULE.unpack_from(self._modules, offset)
        if not any(name):
            name, size, _ = self._read_part(key)
            _MODULE.pack_into(self._modules, offset, name, size)
        return _Part(name, size, [])

    def _read_part(self, key: Key) -> _Part:
        if key in self._damaged:
            raise Rejection(*self._damaged[key])
        try:
            entry, named = self._index.read(self._file, key), []
            # Modules are most of an archive, and are decoded only by whoever compiles them.
            if key.tag != Tag.SHADER_MODULE:
                with blaming(key):
                    document, _ = parse(key, entry)
                    named = [] if key.tag == Tag.APPLICATION_INFO else references(key, create_info(key, document))
        except Rejection as rejection:
            self._damaged[key] = rejection.status, rejection.reason
            raise
        return _Part(_part_name(key, entry), payload_size(entry), named)


def _part_name(key: Key, entry: bytes) -> bytes:
    """Returns the tag, the hash and a digest. The hash alone would let a damaged copy stand in for a whole one."""
    return (bytes([key.tag]) + key.hash.to_bytes(8) + hashlib.sha256(entry).digest())[:PART_NAME_SIZE]
