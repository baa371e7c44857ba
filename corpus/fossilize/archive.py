"""Reads the container of a Fossilize archive: a header, then entries that each have a tag, a hash and a payload.

Only the entries' offsets are kept in memory, so an archive may be far larger than that.
"""

import io
import re
import struct
import zlib
from array import array
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from enum import IntEnum
from itertools import groupby
from typing import BinaryIO, NamedTuple

from ..files import MAX_FILE_SIZE
from ..shader import Rejection

MAX_ARCHIVE_SIZE = 64 << 30
MAX_ENTRIES = 10_000_000

MAGIC = b"\x81FOSSILIZEDB\0\0\0"
VERSIONS = (5, 6)
EMPTY_ARCHIVE = MAGIC + bytes([VERSIONS[-1]])

# The tag and the hash in hexadecimal, then the payload's stored size, compression, checksum and full size.
_HEADER = struct.Struct("<24s16sIIII")
_NAME = re.compile(rb"[0-9a-fA-F]{40}")
_LIKELY_HEADER = re.compile(rb"00000000000000000000000[0-9a-fA-F]{17}....[\x01\x02]\0\0\0", re.S)
_STORED, _DEFLATED = 1, 2
_SEARCH_SIZE = 1 << 16


class Tag(IntEnum):
    """The kinds of entry that make up a pipeline. The others are Fossilize's own bookkeeping."""

    APPLICATION_INFO = 0
    SAMPLER = 1
    DESCRIPTOR_SET_LAYOUT = 2
    PIPELINE_LAYOUT = 3
    SHADER_MODULE = 4
    RENDER_PASS = 5
    GRAPHICS_PIPELINE = 6
    COMPUTE_PIPELINE = 7
    RAY_TRACING_PIPELINE = 9


PIPELINE_TAGS = (Tag.GRAPHICS_PIPELINE, Tag.COMPUTE_PIPELINE, Tag.RAY_TRACING_PIPELINE)


class Key(NamedTuple):
    tag: Tag
    hash: int

    def __str__(self) -> str:
        return f"{self.tag.name.lower().replace('_', ' ')} {self.hash:016x}"

    def damaged(self, cause: str) -> Rejection:
        return Rejection("failed", f"the archive's {self} is damaged: {cause}")


class Table:
    """The hashes and offsets of one tag's entries, sorted by hash. They take 16 bytes each, where a dict takes 120."""

    def __init__(self, hashes: Sequence[int], offsets: Sequence[int]) -> None:
        order = sorted(range(len(hashes)), key=hashes.__getitem__)
        firsts = array("Q", (next(places) for _, places in groupby(order, key=hashes.__getitem__)))
        self.hashes = array("Q", (hashes[place] for place in firsts))
        self.offsets = array("Q", (offsets[place] for place in firsts))

    def place_of(self, hash: int) -> int | None:
        place = bisect_left(self.hashes, hash)
        return place if place < len(self.hashes) and self.hashes[place] == hash else None


class Index:
    """Where the whole entries of an archive are. Of two with one key, the first counts, as it does for Fossilize."""

    def __init__(self, file: BinaryIO) -> None:
        found: dict[int, tuple[array[int], array[int]]] = {tag: (array("Q"), array("Q")) for tag in Tag}
        self.cut_off: int | None = None  # Where the entry starts that the file ends in.
        self.gaps: list[int] = []  # Where an entry should start and none does.
        size = file.seek(0, io.SEEK_END)
        _check_header(_read(file, 0, len(EMPTY_ARCHIVE)), size)
        for count, (tag, hash, offset) in enumerate(self._scan(file, size)):
            if count == MAX_ENTRIES:
                raise Rejection("unsupported", f"the archive has more than the limit of {MAX_ENTRIES:,} entries")
            if tag in found:
                found[tag][0].append(hash)
                found[tag][1].append(offset)
        self.tables = {tag: Table(*found.pop(tag)) for tag in Tag}

    def keys(self, tag: Tag) -> Iterator[Key]:
        """Yields the keys with this tag, in the order by which `fossilize-replay` numbers them."""
        return (Key(tag, hash) for hash in self.tables[tag].hashes)

    def place_of(self, key: Key) -> int:
        """Returns an entry's place in its tag's table."""
        if (place := self.tables[key.tag].place_of(key.hash)) is None:
            raise Rejection("failed", f"the archive lacks the {key}")
        return place

    def read(self, file: BinaryIO, key: Key) -> bytes:
        """Returns an entry as it is stored, with its header."""
        offset = self.tables[key.tag].offsets[self.place_of(key)]
        header = _read(file, offset, _HEADER.size).ljust(_HEADER.size, b"\0")
        _, _, stored_size, _, checksum, size = _HEADER.unpack(header)
        if max(stored_size, size) > MAX_FILE_SIZE:
            raise Rejection(
                "unsupported", f"the archive's {key} claims more than the limit of {MAX_FILE_SIZE >> 20} MiB"
            )
        stored = file.read(stored_size)
        if len(stored) < stored_size or checksum not in (0, zlib.crc32(stored)):
            raise key.damaged("its checksum is wrong")
        return header + stored

    def _scan(self, file: BinaryIO, size: int) -> Iterator[tuple[int, int, int]]:
        """Yields each entry's tag, hash and offset. After a damaged header, it searches for the next whole one."""
        offset = search_from = len(EMPTY_ARCHIVE)
        while offset < size:
            header = _read(file, offset, _HEADER.size)
            if len(header) == _HEADER.size and _NAME.match(header):
                tag, hash, stored_size, *_ = _HEADER.unpack(header)
                search_from = offset + _HEADER.size
                end = search_from + stored_size
                if end > size and (end := _find_header(file, search_from)) > size:
                    self.cut_off = offset
                    return
                yield int(tag[8:], 16), int(hash, 16), offset
                offset = end
            # The size of the entry before may be what is wrong, so the search starts inside that.
            elif (following := _find_header(file, search_from)) > size - _HEADER.size:
                self.cut_off = offset
                return
            else:
                self.gaps.append(offset)
                offset = following


def payload(key: Key, entry: bytes) -> bytes:
    """Returns what an entry holds, decompressed."""
    _, _, _, compression, _, size = _HEADER.unpack_from(entry)
    data = entry[_HEADER.size :]
    if compression == _DEFLATED:
        try:
            data = zlib.decompressobj().decompress(data, size + 1)
        except zlib.error:
            raise key.damaged("it does not decompress") from None
    elif compression != _STORED:
        raise key.damaged(f"its compression, number {compression}, is unknown")
    if len(data) != size:
        raise key.damaged("its size is wrong")
    return data


def payload_size(entry: bytes) -> int:
    return int(_HEADER.unpack_from(entry)[-1])


def make_entry(key: Key, data: bytes) -> bytes:
    name = b"%024x" % key.tag, b"%016x" % key.hash
    return _HEADER.pack(*name, len(data), _STORED, zlib.crc32(data), len(data)) + data


def _check_header(header: bytes, size: int) -> None:
    if not size:
        raise Rejection("failed", "the file is empty")
    if header[:-1] != MAGIC:
        raise Rejection("failed", "not a Fossilize archive")
    if header[-1] not in VERSIONS:
        raise Rejection("unsupported", f"version {header[-1]} of Fossilize's format is not supported")
    if size > MAX_ARCHIVE_SIZE:
        raise Rejection("unsupported", f"the archive is larger than the limit of {MAX_ARCHIVE_SIZE >> 30} GiB")


def _find_header(file: BinaryIO, offset: int) -> int:
    """Returns the offset of the next entry, or one past the end of the file if there is none."""
    while chunk := _read(file, offset, _SEARCH_SIZE + _HEADER.size):
        if found := _LIKELY_HEADER.search(chunk):
            return offset + found.start()
        offset += _SEARCH_SIZE
    return offset + 1


def _read(file: BinaryIO, offset: int, size: int) -> bytes:
    file.seek(offset)
    return file.read(size)
