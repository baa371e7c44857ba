"""Decodes text files as editors and shells save them, and makes users' text safe to print."""

import io
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

import webencodings

from .errors import InputError

MAX_SETTINGS_SIZE = 1 << 20

# C0 and C1, Unicode's line separators, the controls that reorder text, and surrogates, which cannot be encoded.
_CONTROL_CHARACTER = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_TERMINAL_CODE = re.compile(r"\x1b(?:\[[0-?]*+[ -/]*+[@-~]|\([A-Z])")


def decode(data: bytes) -> str:
    """Decodes UTF-8, or UTF-16 with a byte-order mark, to text with LF line ends. A stray byte becomes U+FFFD."""
    return "".join(decode_chunks([data]))


def decode_chunks(chunks: Iterable[bytes]) -> Iterator[str]:
    """Decodes as `decode` does, a chunk at a time."""
    newlines = io.IncrementalNewlineDecoder(None, translate=True)
    yield from map(newlines.decode, webencodings.iter_decode(chunks, webencodings.UTF8)[0])
    yield newlines.decode("", final=True)


def read_text(path: Path, limit: int | None = MAX_SETTINGS_SIZE) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(limit and limit + 1)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    if limit and len(data) > limit:
        raise InputError(f"{path}: the file is larger than the limit of {limit >> 20} MiB")
    return decode(data)


def without_colour(text: str) -> str:
    """Drops the escape sequences of output that was meant for a terminal."""
    return _TERMINAL_CODE.sub("", text) if "\x1b" in text else text


def printable(text: str) -> str:
    """Replaces each control character with U+FFFD, so that a name cannot start a line or steer a terminal."""
    return _CONTROL_CHARACTER.sub("\ufffd", text)


def printable_lines(text: str) -> str:
    """Does as `printable` does, but keeps line ends and tabs."""
    return _CONTROL_CHARACTER.sub(lambda match: match[0] if match[0] in "\n\t" else "\ufffd", text)
