"""Checks the names in NIR_SKIP. A driver ignores one that it does not know, so a slip would look like "no change"."""

import re
from collections.abc import Iterable
from pathlib import Path

from ...support.errors import InputError, suggestion

# Every NIR_PASS that can be skipped leaves this message for the validator in the library.
_SKIPPABLE = re.compile(rb"after (\w+) in [\w./+-]")


def has_assertions(library: bytes) -> bool:
    return b"NIR_SKIP\0" in library


def libraries_with_nir(paths: Iterable[Path]) -> bytes:
    """Returns the content of those shared libraries that hold NIR. Mesa installs one under many names."""
    distinct = {path.stat().st_ino: path for path in paths if ".so" in path.suffixes and path.is_file()}
    return b"".join(content for path in distinct.values() if b"nir_" in (content := path.read_bytes()))


def passes_to_skip(library: bytes, text: str) -> str:
    """Returns the value for NIR_SKIP. A plus sign joins names where a comma would start the next value of --vary."""
    names = sorted(set(re.split(r"[\s,+]+", text)) - {""})
    if names and not has_assertions(library):
        raise InputError("this driver skips no pass, since it was built without assertions: use -Db_ndebug=false")
    for name in names:
        if f"after {name} in ".encode() not in library:
            known = {each.decode() for each in _SKIPPABLE.findall(library)}
            raise InputError(f"the driver never skips a pass called '{name}'. {suggestion(name, known)}".rstrip())
    return ",".join(names)
