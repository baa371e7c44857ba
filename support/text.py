"""Turns a text file, as editors and shells save it, into a string."""

import codecs
import io
import re
from pathlib import Path

from .errors import InputError

MAX_SETTINGS_SIZE = 1 << 20

_TERMINAL_CODE = re.compile(r"\x1b(?:\[[0-?]*+[ -/]*+[@-~]|\([A-Z])")


def decode(data: bytes) -> str:
    """Decodes UTF-8 or marked UTF-16, with LF line ends. A stray byte becomes U+FFFD."""
    return data.decode(_encoding(data), errors="replace").replace("\r\n", "\n").replace("\r", "\n")


def decode_stream(stream: io.BufferedReader) -> io.TextIOWrapper:
    """Like `decode`, for a file too large to hold at once."""
    return io.TextIOWrapper(stream, _encoding(stream.peek(2)), errors="replace")


def _encoding(start: bytes) -> str:
    return "utf-16" if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8-sig"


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
    """A commit's subject must not send escape sequences to the terminal."""
    return "".join(character if character.isprintable() else "\ufffd" for character in text)
