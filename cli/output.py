"""All that a command prints: results on standard output, and everything else on standard error.

Names and messages come from users' files, so their control characters never reach the terminal.
"""

import io
import os
import re
import sys
from collections.abc import Iterable
from typing import TextIO

_CONTROL = re.compile(r"\x1b\[[0-9;]*m|[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_OUR_COLOURS = re.compile(r"\x1b\[(0|1;3[123])m")


def in_colour() -> bool:
    return sys.stdout.isatty() and not os.environ.get("NO_COLOR")


def show(*lines: str) -> None:
    show_all(lines)


def show_all(lines: Iterable[str]) -> bool:
    """Prints lines, and returns False if the reader, such as `head`, has just left."""
    return _write(sys.stdout, lines, in_colour())


def tell(*lines: str) -> None:
    """Prints progress, warnings and errors."""
    _write(sys.stderr, lines, colour=False)


def _write(stream: TextIO, lines: Iterable[str], colour: bool) -> bool:
    def harmless(control: re.Match[str]) -> str:
        if len(control[0]) == 1:
            return "\ufffd"
        return control[0] if colour and _OUR_COLOURS.fullmatch(control[0]) else ""

    if isinstance(stream, io.TextIOWrapper) and stream.errors != "replace":
        stream.reconfigure(encoding="utf-8", errors="replace")  # whatever the locale
    try:
        stream.writelines(f"{_CONTROL.sub(harmless, line)}\n" for line in lines)
        stream.flush()
    except OSError as error:
        # What is left in the buffer would fail again at the exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
        if not isinstance(error, BrokenPipeError):
            raise
        return False
    return True
