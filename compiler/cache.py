"""Stores JSON values or bytes under a hash of all that went into them. The store is disposable.

Each entry is one file, renamed into place, so any number of processes may share the folder and anyone may delete it at
any time. A damaged entry is a miss, and a folder that cannot be written only costs time.

The service uses this file too, so it imports nothing else of a compiler that someone may be editing.
"""

import hashlib
import json
import os
import time
import uuid
import zlib
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

_DAY = 24 * 60 * 60
_MAX_UNUSED_AGE = 30 * _DAY
_SUFFIX = ".entry"
_MAX_RANGES = 256  # For one key. Past it, the oldest are forgotten.

Ranges = Mapping[str, Sequence[Any]]
"""The knob values that a result holds for: the lowest and the highest of each knob that was read."""


def within(ranges: Ranges, knobs: Mapping[str, Any]) -> bool:
    return all(name in knobs and _between(knobs[name], *bounds) for name, bounds in ranges.items())


def _between(value: Any, low: Any, high: Any) -> bool:
    return type(value) is type(low) and (value == low if low == high else low <= value <= high)


def intersection(several: Iterable[Ranges]) -> Ranges:
    common: dict[str, Sequence[Any]] = {}
    for ranges in several:
        for name, (low, high) in ranges.items():
            known = common.get(name)
            common[name] = (low, high) if known is None else (max(low, known[0]), min(high, known[1]))
    return common


def default_cache_dir() -> Path:
    if chosen := os.environ.get("SHADERDELTA_CACHE_DIR"):
        return Path(chosen).expanduser()
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "shaderdelta"


def cache_key(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()


class Cache:
    """A cache in a folder. With no folder, it keeps nothing."""

    def __init__(self, folder: Path | None) -> None:
        self.folder = folder

    def get(self, key: str) -> Any:
        """Returns the value under a key, or None."""
        with suppress(ValueError):
            return json.loads(self.get_bytes(key) or "null")

    def put(self, key: str, value: object) -> None:
        if self.folder is not None:
            self.put_bytes(key, json.dumps(value).encode())

    def get_bytes(self, key: str) -> bytes | None:
        if self.folder is None:
            return None
        path = _entry(self.folder, key)
        try:
            data = zlib.decompress(path.read_bytes())
        except (OSError, zlib.error):
            return None
        with suppress(OSError):
            os.utime(path)
        return data

    def put_bytes(self, key: str, data: bytes) -> None:
        if self.folder is None:
            return
        path = _entry(self.folder, key)
        unfinished = path.with_name(f"{uuid.uuid4().hex}{_SUFFIX}")
        with suppress(OSError):
            path.parent.mkdir(parents=True, exist_ok=True)
            unfinished.write_bytes(zlib.compress(data, level=1))
            unfinished.replace(path)

    def get_for(self, key: str, knobs: Mapping[str, Any]) -> tuple[Ranges, Any] | None:
        """Returns a value that holds for these knob values, with its ranges."""
        for ranges, value_key in self.get(key) or ():
            if within(ranges, knobs) and (value := self.get(value_key)) is not None:
                return ranges, value
        return None

    def put_for(self, key: str, ranges: Ranges, value: object) -> None:
        """Adds to the values under a key. Where two processes do so at once, one of the values may be lost."""
        value_key = cache_key(key, ranges)
        self.put(value_key, value)
        others = [listed for listed in self.get(key) or () if listed[1] != value_key]
        self.put(key, [(ranges, value_key), *others][:_MAX_RANGES])

    def prune(self) -> None:
        """Deletes entries that have gone unused for a month. It looks at most once a day."""
        if self.folder is None:
            return
        now = time.time()
        stamp = self.folder / "last-pruned"
        with suppress(OSError):
            if stamp.exists() and now - stamp.stat().st_mtime < _DAY:
                return
            stamp.touch()
            for path in self.folder.glob(f"??/*{_SUFFIX}"):
                if now - path.stat().st_mtime > _MAX_UNUSED_AGE:
                    path.unlink()


NO_CACHE = Cache(None)


def _entry(folder: Path, key: str) -> Path:
    return folder / key[:2] / f"{key[2:]}{_SUFFIX}"
