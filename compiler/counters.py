"""Counts the instructions that the CPU retires, through Linux's perf_event_open.

The count hardly depends on what else the machine is doing, as time does. Most virtual machines and containers do not
offer it.
"""

import ctypes
import os
import platform
import struct
import sys
from typing import NamedTuple, Self


class Event(NamedTuple):
    """The `type` and `config` of a perf_event_attr."""

    type: int
    config: int


INSTRUCTIONS = Event(0, 1)

_SYSTEM_CALLS = {"x86_64": 298, "aarch64": 241, "riscv64": 241}
_ATTRIBUTES = struct.Struct("=IIQ16xQQ16x")  # type, size, config, read_format and the flags
_READING = struct.Struct("=QQQ")  # The count, and the nanoseconds for which it was enabled and running.
_WITH_TIMES = 1 | 2
_DISABLED, _INHERIT, _EXCLUDE_KERNEL, _EXCLUDE_HYPERVISOR, _ENABLE_ON_EXEC = 1, 1 << 1, 1 << 5, 1 << 6, 1 << 12
_CLOSE_ON_EXEC = 8
_MIN_COVERAGE = 0.75


class Counter:
    """Counts in user mode until its block ends: in this thread, or with `programs` in those that this thread runs.

    What either goes on to start is counted too. Unless it is `wanted`, it does nothing.
    """

    def __init__(self, wanted: bool = True, *, programs: bool = False) -> None:
        self._file = _open(_INHERIT | (_DISABLED | _ENABLE_ON_EXEC if programs else 0)) if wanted else None
        # If all of a thread's counters are inherited, Linux may swap them with a child's, and miss later children.
        self._anchor = None if self._file is None else _open(_DISABLED)
        self._reading: tuple[int, ...] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        if self._file is not None:
            self._reading = _READING.unpack(os.read(self._file, _READING.size))
            os.close(self._file)
        if self._anchor is not None:
            os.close(self._anchor)

    def count(self, cpu_seconds: float) -> int | None:
        """Returns the count for work that took this long, or None if there is none or it missed some of the work.

        It misses work while it shares the hardware with other counters, on the other kind of core of a hybrid CPU, in
        threads that were started before it, and in a set-user-ID program.
        """
        if self._reading is None:
            return None
        count, enabled, running = self._reading
        return count if count and running == enabled and running >= _MIN_COVERAGE * cpu_seconds * 1e9 else None


def _open(flags: int) -> int | None:
    if sys.platform != "linux" or (number := _SYSTEM_CALLS.get(platform.machine())) is None:
        return None
    flags |= _EXCLUDE_KERNEL | _EXCLUDE_HYPERVISOR
    attributes = _ATTRIBUTES.pack(INSTRUCTIONS.type, _ATTRIBUTES.size, INSTRUCTIONS.config, _WITH_TIMES, flags)
    this_thread, any_cpu, no_group = 0, -1, -1
    arguments = map(ctypes.c_long, (this_thread, any_cpu, no_group, _CLOSE_ON_EXEC))
    file: int = ctypes.CDLL(None).syscall(ctypes.c_long(number), ctypes.create_string_buffer(attributes), *arguments)
    return file if file >= 0 else None
