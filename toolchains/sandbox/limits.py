"""Measures what all of a sandbox's processes use together, which no limit on each of them bounds."""

import os
import subprocess
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

MAX_PROCESSES = 4096
PAGE_BYTES = os.sysconf("SC_PAGE_SIZE")

_PARENT_FIELD, _RESIDENT_FIELD = 1, 21  # Of /proc/PID/stat, counted from after the program's name.


@dataclass(frozen=True)
class Limits:
    memory: int  # Bytes that are resident.
    output: int  # Bytes in any one file, and in `folder`.
    folder: Path | None = None

    def exceeded_by(self, pid: int) -> str | None:
        """Returns which limit a process and its descendants have passed, if any."""
        resident = _resident_bytes(pid)
        if len(resident) > MAX_PROCESSES:
            return f"it started more than {MAX_PROCESSES} processes"
        return f"it used more than {self.memory / 2**30:.3g} GiB of memory" if sum(resident) > self.memory else None

    def exceeded_on_disk(self) -> str | None:
        size = folder_bytes(self.folder) if self.folder else 0
        if size is None:
            return "it made a folder that cannot be read"
        return f"it wrote more than {self.output / 2**30:.3g} GiB" if size > self.output else None


def folder_bytes(folder: Path) -> int | None:
    """Returns the disk space that a folder takes, or None if part of it may not be read."""
    counted = subprocess.run(["du", "-sk", folder], capture_output=True, env={}, check=False)
    return None if b"Permission denied" in counted.stderr else int(counted.stdout.partition(b"\t")[0] or 0) << 10


def _resident_bytes(pid: int) -> list[int]:
    """Returns the memory of each descendant. In a sandbox, an orphan stays one."""
    children = defaultdict(list)
    for process in filter(str.isdecimal, os.listdir("/proc")):  # noqa: PTH208
        with suppress(OSError, IndexError):
            fields = Path("/proc", process, "stat").read_bytes().rpartition(b")")[2].split()
            children[int(fields[_PARENT_FIELD])].append((int(process), int(fields[_RESIDENT_FIELD]) * PAGE_BYTES))
    found = children.pop(pid, [])
    for child, _ in found:
        found += children.pop(child, [])
    return [size for _, size in found]
