"""Turns a log file into batches of lines: decompressed, decoded, and stripped of what terminals and CI add."""

import io
import os
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, cast

import polars as pl

from ...support.compression import read_chunks
from ...support.errors import InputError
from ...support.text import decode_chunks, without_colour

STANDARD_INPUT = Path("-")
MAX_LINE_LENGTH = 1 << 22
MAX_LOG_LENGTH = 1 << 32
MAX_LINES = 100_000_000

_BATCH_LENGTH = MAX_LINE_LENGTH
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
    """Yields the lines of a plain or compressed file; `-` is standard input."""
    try:
        if path != STANDARD_INPUT and path.stat().st_size > MAX_LOG_LENGTH:
            raise _too_long(name)
        with _open(path) as stream:
            yield from _batches(decode_chunks(read_chunks(stream, name, _BATCH_LENGTH)), name)
    except OSError as error:
        raise InputError(f"{name}: {error.strerror or error}") from error


def _too_long(name: str) -> InputError:
    return InputError(f"{name}: the log is longer than {MAX_LOG_LENGTH:,} characters or {MAX_LINES:,} lines.")


def _open(path: Path) -> io.BufferedReader:
    if path == STANDARD_INPUT:
        # The extra buffer fills before the first look at the data, however few bytes a pipe brings at a time.
        return io.BufferedReader(cast(Any, sys.stdin.buffer))
    # Opened without its name, so that the content decides the format. Browsers unpack a .gz file but keep its name.
    return os.fdopen(os.open(path, os.O_RDONLY), "rb")


def split_batches(text: str, name: str) -> Iterator[Batch]:
    """Yields the lines of a log that is in memory."""
    return _batches(iter(partial(io.StringIO(text, newline=None).read, _BATCH_LENGTH), ""), name)


def _batches(chunks: Iterable[str], name: str) -> Iterator[Batch]:
    number, length, unfinished = 1, 0, ""
    for chunk in chunks:
        length += len(chunk)
        # A chunk is no longer than a line may be, so only a line that began in an earlier one can be too long.
        if len(unfinished) + (chunk.find("\n") if "\n" in chunk else len(chunk)) > MAX_LINE_LENGTH:
            raise InputError(f"{name}:{number}: the line is longer than {MAX_LINE_LENGTH:,} characters. Is this a log?")
        if length > MAX_LOG_LENGTH or number > MAX_LINES:
            raise _too_long(name)
        if line_end := chunk.rfind("\n") + 1:
            lines, unfinished = _clean_lines(unfinished, chunk)[:-1], chunk[line_end:]
            yield Batch(lines.to_frame().with_row_index("line", number).filter(lines != ""))
            number += len(lines)
        else:
            unfinished += chunk
    if (last := _clean_lines(unfinished))[0].strip():
        yield Batch(last.to_frame().with_row_index("line", number), unterminated=True)


def _clean_lines(*parts: str) -> pl.Series:
    # The blank line keeps Polars from taking the text for a compressed file.
    text = "".join(["\n", *parts, "\n"])
    # Text that was pasted from a web page has no-break spaces, and joined files have marks in the middle.
    text = without_colour(text).replace("\ufeff", "").replace("\xa0", " ")
    lines = pl.read_lines(text.encode(), name="text").to_series()[1:]
    if "\t" in text:
        lines = lines.str.replace(_JOB_AND_STEP, "$1")
    return lines.str.replace(_TIMESTAMP, "") if lines.str.contains(_TIMESTAMP).any() else lines


def matching(text: pl.Series, pattern: str, hint: str) -> pl.Series:
    """Returns which lines match a slow pattern, trying only those that match a quick `hint`."""
    matches = text.str.contains(hint).fill_null(False)
    rows = matches.arg_true()
    return matches.scatter(rows, text.gather(rows).str.contains(pattern)) if len(rows) else matches
