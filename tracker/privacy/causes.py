"""Classifies what a compiler or a build printed. Every result is a fixed phrase of ours."""

import re

WITHHELD = " (the text is withheld, since it may quote a private shader)"

_MAX_SEARCHED = 2000

# The first that matches wins.
_CAUSES = {
    "the compiler ran out of memory": re.compile(r"out.?of.?(?:host.?)?memory|MemoryError|bad_alloc", re.I),
    "an assertion failed": re.compile(r"\bassert(?:ion)?\b|AssertionError|UNREACHABLE executed|panicked at", re.I),
    "the compiler crashed": re.compile(r"\bcrashed\b|Segmentation fault|internal compiler error|Traceback", re.I),
    "register allocation failed": re.compile(r"out of registers|register allocat|too many registers", re.I),
    "it is over a limit": re.compile(r"than the limit|the limit is", re.I),
}
_CAUSE_OF_STATUS = {
    "miscompiled": "its results differ from the shader's",
    "timeout": "the compiler did not finish in time",
    "unsupported": "the compiler does not support it",
}
_OWN_MESSAGE = re.compile(r"(run \d+ could not be finished: )?it was cancelled")
_OPENINGS = {
    "it does not build": "it does not build",
    "it builds, but": "it builds, but its compiler does not work",
    "does not build": "does not build",
    "builds, but": "builds, but its compiler does not work",
}


def classify_failure(status: str, error: str) -> str:
    """Returns what stands for the error of a private shader's program."""
    return (
        _CAUSE_OF_STATUS.get(status) or _cause(error) or "the compiler reported an error"
    ) + " (the shader is private)"


def classify_log(text: str) -> str:
    """Returns what stands for a message that may quote any shader, such as a build's log."""
    if _OWN_MESSAGE.fullmatch(text):
        return text
    opening = next((words for start, words in _OPENINGS.items() if text.startswith(start)), None)
    return (opening or _cause(text) or "there was an error") + WITHHELD


def _cause(text: str) -> str | None:
    return next((cause for cause, pattern in _CAUSES.items() if pattern.search(text, 0, _MAX_SEARCHED)), None)
