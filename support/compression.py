"""Reads data that may be compressed, as CI artifacts and mail archives are. The first bytes tell how."""

import bz2
import gzip
import io
import lzma
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, BinaryIO

from .errors import InputError

_PIECE_SIZE = 1 << 20


def decompressed(stream: io.BufferedReader) -> io.BufferedReader:
    """The stream itself if it is not compressed. Reading raises OSError where the data is damaged."""
    start = stream.peek(4)
    pieces_of = next((pieces_of for magic, pieces_of in _FORMATS.items() if start.startswith(magic)), None)
    return io.BufferedReader(_Pieces(pieces_of(stream))) if pieces_of else stream


def unpack(data: bytes, limit: int, name: str) -> bytes:
    """The content, cut off one byte past the limit. `name` is what an error calls it."""
    try:
        return decompressed(io.BufferedReader(io.BytesIO(data))).read(limit + 1)
    except OSError as error:
        raise InputError(f"{name}: {error}") from error


class _Pieces(io.RawIOBase):
    def __init__(self, pieces: Iterator[bytes]) -> None:
        self._pieces = pieces
        self._piece = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: memoryview) -> int:  # type: ignore[override]
        try:
            self._piece = self._piece or memoryview(next(self._pieces, b""))
        except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
            raise OSError(f"the compressed file is damaged: {error}") from error
        count = min(len(buffer), len(self._piece))
        buffer[:count], self._piece = self._piece[:count], self._piece[count:]
        return count


def _standard_pieces(open_file: Callable[[BinaryIO], Any], source: BinaryIO) -> Iterator[bytes]:
    return iter(partial(open_file(source).read, _PIECE_SIZE), b"")


def _zstd_pieces(source: BinaryIO) -> Iterator[bytes]:
    """Reads every frame. The library's own stream reader takes a truncated file for a whole one."""
    import zstandard

    frame, data = zstandard.ZstdDecompressor().decompressobj(), b""
    # Small reads bound what one step can expand to.
    while data := data or source.read(2048):
        if frame.eof:
            frame = zstandard.ZstdDecompressor().decompressobj()
        try:
            piece = frame.decompress(data)
        except zstandard.ZstdError as error:
            raise OSError(str(error)) from error
        data = frame.unused_data
        if piece:
            yield piece
    if not frame.eof:
        raise EOFError("the zstd data is cut off")


_FORMATS: dict[bytes, Callable[[BinaryIO], Iterator[bytes]]] = {
    b"\x1f\x8b": partial(_standard_pieces, gzip.open),
    b"\xfd7zX": partial(_standard_pieces, lzma.open),
    b"BZh": partial(_standard_pieces, bz2.open),
    b"\x28\xb5\x2f\xfd": _zstd_pieces,
    b"\x50\x2a\x4d\x18": _zstd_pieces,  # as pzstd starts a file
}
