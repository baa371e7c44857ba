"""A disposable store of JSON values, keyed by all that went into them.

Each entry is one file, renamed into place, so any number of processes may share the folder and anyone may delete it at
any time. A damaged entry is a miss, and a folder that cannot be written only costs time.
"""

import hashlib
import json
import os
import time
import uuid
import zlib
from contextlib import suppress
from pathlib import Path
from typing import Any

_DAY = 24 * 60 * 60
_KEPT_UNUSED = 30 * _DAY
_SUFFIX = ".entry"


def default_cache_dir() -> Path:
    if chosen := os.environ.get("SHADERDELTA_CACHE_DIR"):
        return Path(chosen).expanduser()
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "shaderdelta"


def cache_key(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()


class Cache:
    """With no folder, it keeps nothing."""

    def __init__(self, folder: Path | None) -> None:
        self._folder = folder

    def get(self, key: str) -> Any:
        """The value, or None."""
        if self._folder is None:
            return None
        path = _entry(self._folder, key)
        try:
            value = json.loads(zlib.decompress(path.read_bytes()))
        except (OSError, ValueError, zlib.error):
            return None
        with suppress(OSError):
            os.utime(path)
        return value

    def put(self, key: str, value: object) -> None:
        if self._folder is None:
            return
        path = _entry(self._folder, key)
        unfinished = path.with_name(f"{uuid.uuid4().hex}{_SUFFIX}")
        with suppress(OSError):
            path.parent.mkdir(parents=True, exist_ok=True)
            unfinished.write_bytes(zlib.compress(json.dumps(value).encode()))
            unfinished.replace(path)

    def prune(self) -> None:
        """Deletes entries that have gone unused for a month. It looks at most once a day."""
        if self._folder is None:
            return
        now = time.time()
        stamp = self._folder / "last-pruned"
        with suppress(OSError):
            if stamp.exists() and now - stamp.stat().st_mtime < _DAY:
                return
            stamp.touch()
            for path in self._folder.glob(f"??/*{_SUFFIX}"):
                if now - path.stat().st_mtime > _KEPT_UNUSED:
                    path.unlink()


def _entry(folder: Path, key: str) -> Path:
    return folder / key[:2] / f"{key[2:]}{_SUFFIX}"
