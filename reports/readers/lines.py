"""Turns a log file into batches of clean lines: decompressed, decoded, and rid of what terminals and CI add."""

import gzip
import io
import re
import sys
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO, cast

import polars as pl

from ...support.errors import UserError
from ...support.text import decode_stream

STANDARD_INPUT = Path("-")
MAX_LINE_LENGTH = 1 << 22
MAX_LOG_LENGTH = 1 << 32
MAX_LINES = 100_000_000

_BATCH_LENGTH = 1 << 22
_TERMINAL_CODE = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\([A-Z])|\ufeff")
_TIME = r"[0-9]{1,2}:[0-9]{2}:[0-9]{2}(?:[.,][0-9]+)?(?:Z| ?[+-][0-9]{2}:?[0-9]{2}| UTC)?"
_MOMENT = rf"(?:[0-9]{{2,4}}[-/][0-9]{{2}}[-/][0-9]{{2,4}}[T ]|[A-Z][a-z]{{2}} [ 0-9][0-9] )?{_TIME}"
_TIMESTAMP = (
    r"^(?:(?:"
    rf"{_MOMENT}(?: [0-9a-f]{{2}}[OE][ +]|:?(?: \|)?(?:[ \t]|$))"  # GitHub, GitLab, LAVA and ts
    rf"|\[(?:{_MOMENT}| *[0-9]+\.[0-9]+)\]:? ?"  # Jenkins and serial consoles
    r"))+"
)
# `gh run view --log` puts the job and the step before the timestamp.
_JOB_AND_STEP = r"^[^\t]*\t[^\t]*\t([0-9]{4}-[0-9]{2}-[0-9]{2}T)"


@dataclass(frozen=True)
class Batch:
    lines: pl.DataFrame
    """`line`, its number from 1, and `text`. Blank lines are left out."""
    unterminated: bool = False
    """Whether this is the file's last line, and lacks its line end."""


def read_batches(path: Path, name: str) -> Iterator[Batch]:
    """The lines of a plain, gzip or zstd file; `-` is standard input."""
    try:
        with _open(path) as stream:
            yield from split_batches(decode_stream(decompressed(stream)), name)
    except (OSError, EOFError, zlib.error) as error:
        raise UserError(f"{name}: {getattr(error, 'strerror', None) or error}") from error


def _open(path: Path) -> io.BufferedReader:
    if path == STANDARD_INPUT:
        # The extra buffer fills before the first look at the data, however few bytes a pipe brings at a time.
        return io.BufferedReader(cast(Any, sys.stdin.buffer))
    return path.open("rb")


def split_batches(stream: io.TextIOBase, name: str) -> Iterator[Batch]:
    number, length = 1, 0
    while text := stream.read(_BATCH_LENGTH):
        rest = stream.readline(MAX_LINE_LENGTH)
        text += rest
        length += len(text)
        if len(rest) == MAX_LINE_LENGTH:
            line = number + text.count("\n", 0, -1)
            raise UserError(f"{name}:{line}: the line is longer than {MAX_LINE_LENGTH:,} characters. Is this a log?")
        if length > MAX_LOG_LENGTH or number > MAX_LINES:
            raise UserError(f"{name}: the log is longer than {MAX_LOG_LENGTH:,} characters or {MAX_LINES:,} lines.")
        if "\x1b" in text or "\ufeff" in text:
            text = _TERMINAL_CODE.sub("", text)
        # Text that was pasted from a web page has no-break spaces.
        lines = pl.Series("text", [text.replace("\xa0", " ")]).str.split("\n").explode()
        if "\t" in text:
            lines = lines.str.replace(_JOB_AND_STEP, "$1")
        if lines.str.contains(_TIMESTAMP).any():
            lines = lines.str.replace(_TIMESTAMP, "")
        numbered = lines.to_frame().with_row_index("line", number)
        yield Batch(numbered[:-1].filter(lines[:-1] != ""))
        if lines[-1].strip():
            yield Batch(numbered[-1], unterminated=True)
        number += len(lines) - 1


def matching(text: pl.Series, pattern: str, hint: str) -> pl.Series:
    """Which lines match a slow pattern, trying only those that match a quick `hint`."""
    matches = text.str.contains(hint).fill_null(False)
    rows = matches.arg_true()
    return matches.scatter(rows, text.gather(rows).str.contains(pattern)) if len(rows) else matches


def decompressed(stream: io.BufferedReader) -> io.BufferedReader:
    """Reading it raises OSError, EOFError or zlib.error where the data is damaged."""
    magic = stream.peek(4)
    if magic.startswith(b"\x1f\x8b"):
        return io.BufferedReader(gzip.GzipFile(fileobj=stream))
    if magic.startswith((b"\x28\xb5\x2f\xfd", b"\x50\x2a\x4d\x18")):
        return io.BufferedReader(_ZstdReader(stream))
    return stream


class _ZstdReader(io.RawIOBase):
    """Reads every frame of a zstd file. The library's own stream reader takes a truncated file for a whole one."""

    def __init__(self, source: BinaryIO) -> None:
        self._pieces = self._decompress(source)
        self._piece = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: memoryview) -> int:  # type: ignore[override]
        self._piece = self._piece or memoryview(next(self._pieces, b""))
        count = min(len(buffer), len(self._piece))
        buffer[:count], self._piece = self._piece[:count], self._piece[count:]
        return count

    @staticmethod
    def _decompress(source: BinaryIO) -> Iterator[bytes]:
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
