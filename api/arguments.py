"""The forms that the API's arguments may take."""

import os
from collections.abc import Iterable

StrPath = str | os.PathLike[str]


def names_of(given: StrPath | Iterable[StrPath]) -> list[str]:
    """Takes one name or several, and returns each once."""
    several = [given] if isinstance(given, str | os.PathLike) else given
    return list(dict.fromkeys(os.fspath(name) for name in several))
