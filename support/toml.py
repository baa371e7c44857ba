"""Parses the TOML that users write."""

import re
import tomllib
from typing import Any

from .errors import InputError

MAX_KEY_PARTS = 100
"""The time and memory that tomllib takes grow with the square of this."""

_LONG_KEY = re.compile(rf"""(?:\.[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+){{{MAX_KEY_PARTS}}}""")


def parse_toml(text: str, name: object) -> dict[str, Any]:
    """`name` is what errors call the file."""
    if long_key := _LONG_KEY.search(text):
        line = text.count("\n", 0, long_key.start()) + 1
        raise InputError(f"{name}:{line}: a key may have at most {MAX_KEY_PARTS} parts")
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{name}: not valid TOML: {error}{_quoted_line(text, error)}") from error
    except ValueError as error:
        raise InputError(f"{name}: a number has too many digits") from error
    except RecursionError as error:
        raise InputError(f"{name}: lists or tables are nested too deeply") from error


def _quoted_line(text: str, error: tomllib.TOMLDecodeError) -> str:
    """With escapes, which show the no-break spaces and curly quotes of pasted text for what they are."""
    place = re.search(r"\(at line (\d+), column \d+\)$", str(error))
    lines = text.split("\n")
    return f": {lines[int(place[1]) - 1][:120]!a}" if place else ""
