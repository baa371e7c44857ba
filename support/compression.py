"""Reads data that may be compressed with gzip, zstd, xz or bzip2, as CI artifacts and mail archives are."""

import io
from collections.abc import Iterator

from .errors import InputError

_CHUNK_SIZE = 1 << 20
_PZSTD_START = b"\x50\x2a\x4d\x18"
"""A skippable frame, which xopen does not recognise as zstd."""


def read_chunks(stream: io.BufferedReader, name: str, size: int = _CHUNK_SIZE) -> Iterator[bytes]:
    """Yields a stream's decompressed content. `name` is what an error calls it."""
    from xopen import xopen

    try:
        file = xopen(stream, "rb", threads=0, format="zst" if stream.peek(4).startswith(_PZSTD_START) else None)
        while chunk := file.read(size):
            yield chunk
    except Exception as error:  # Each decompressor has error classes of its own.
        raise InputError(f"{name}: the file is damaged or cut off: {error}") from error


def unpack(data: bytes, limit: int, name: str) -> bytes:
    """Returns the decompressed data, or its first `limit + 1` bytes if it is longer than the limit."""
    content = bytearray()
    for chunk in read_chunks(io.BufferedReader(io.BytesIO(data)), name):
        content += chunk
        if len(content) > limit:
            break
    return bytes(content[: limit + 1])
