"""Turns a text file, as editors and shells save it, into a string."""

import codecs
from pathlib import Path

from .errors import UserError


def decode(data: bytes) -> str:
    """Decodes UTF-8 or marked UTF-16, with LF line ends. A stray byte becomes U+FFFD."""
    encoding = "utf-16" if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8-sig"
    return data.decode(encoding, errors="replace").replace("\r\n", "\n").replace("\r", "\n")


def read_text(path: Path) -> str:
    try:
        return decode(path.read_bytes())
    except OSError as error:
        raise UserError(f"{path}: {error.strerror}") from error
