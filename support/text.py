"""Turns a text file, as editors and shells save it, into a string."""

import codecs
import io
from pathlib import Path

from .errors import UserError


def decode(data: bytes) -> str:
    """Decodes UTF-8 or marked UTF-16, with LF line ends. A stray byte becomes U+FFFD."""
    return data.decode(_encoding(data), errors="replace").replace("\r\n", "\n").replace("\r", "\n")


def decode_stream(stream: io.BufferedReader) -> io.TextIOWrapper:
    """Like `decode`, for a file too large to hold at once."""
    return io.TextIOWrapper(stream, _encoding(stream.peek(2)), errors="replace")


def _encoding(start: bytes) -> str:
    return "utf-16" if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8-sig"


def read_text(path: Path) -> str:
    try:
        return decode(path.read_bytes())
    except OSError as error:
        raise UserError(f"{path}: {error.strerror}") from error


def printable(text: str) -> str:
    """A commit's subject must not send escape sequences to the terminal."""
    return "".join(character if character.isprintable() else "\ufffd" for character in text)
