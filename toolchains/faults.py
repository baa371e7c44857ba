"""Tells faults of the machine from failures of a compiler, and finds the reason in what a compiler printed."""

import re
import shutil
import signal
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Self

from ..support.errors import UserError
from .interface import HostError, ToolchainError

SCRATCH_PREFIX = "shaderdelta-scratch-"
OUT_OF_MEMORY = re.compile(
    r"out.?of.?(?:host.?)?memory|MemoryError|bad_alloc|cannot allocate memory|memory exhausted|failed to map segment",
    re.I,
)

# Another process may free a little between a write that failed and our look at the disk.
_MIN_FREE_BYTES = 16 << 20
_HOST_FAULT = re.compile(
    r"No space left on device|Disk quota exceeded|Too many open files in system|Cannot fork"
    r"|fork\b.*(?:Resource temporarily unavailable|Cannot allocate memory)"
)
# The surest sign of the cause comes first.
_REASONS = [
    re.compile(r"^.*(?:\b[Aa]ssertion\b.*\bfailed|UNREACHABLE executed|LLVM ERROR: |panicked at ).*", re.M),
    re.compile(r"(?s:Traceback \(most recent call last\):.*\n)(?P<line>\w[\w.]*(?:Error|Exception)\b.*)"),
    re.compile(r"^(?!.*\bwarning: ).*(?:\b(?:error|fatal)\b:|\bFAILED:|^ +what\(\): |=> CRASHED <=).*", re.I | re.M),
]
# A caret, a line of source or a stack frame, a bare path, or a shell's remark on a signal.
_NO_REASON = re.compile(
    r"[\s^~|.]*|\s*\d+ \|.*|\s*#?\d+\.?\s.*0x\w+.*|\d+\.\t.*|\S*[/.]\w+|PLEASE submit.*|Stack dump.*"
    r"|(?:.*\d )?(?:Killed|Aborted|Segmentation fault|Bus error|Illegal instruction|Floating point exception).*"
)


class Stopped(Exception):
    """A process gave no answer. `status` is `timeout`, `failed` or `unsupported`.

    It is `transient` if it may answer next time, and `interrupted` if it was killed or timed out.
    """

    def __init__(self, status: str, reason: str, *, transient: bool = False, interrupted: bool = False) -> None:
        super().__init__(reason)
        self.status = status
        self.transient = transient or interrupted
        self.interrupted = interrupted

    @classmethod
    def timeout(cls, program: str, seconds: float) -> Self:
        return cls("timeout", f"{program} did not finish within {seconds:g} s", interrupted=True)

    @classmethod
    def crash(cls, program: str, code: int, output: str) -> Self:
        """Returns the error for a process that died. Its first line has the reason, and the whole output follows."""
        summary = ": ".join(filter(None, [f"{program} {describe_exit(code)}", error_line(output)]))
        reason = summary if summary.endswith(output.strip()) else f"{summary}\n{output.strip()}"
        return cls("failed", reason, transient=True, interrupted=was_killed(code))

    def as_error(self, context: str, kind: type[UserError] = ToolchainError) -> UserError:
        """Returns the error to raise where no shader is to blame. An interruption is the machine's fault."""
        return (HostError if self.interrupted else kind)(f"{context}{self}")


def exit_code(status: int) -> int:
    """Returns a signal as a negative number, also where a shell or wrapper reports it as 128 more."""
    return 128 - status if 128 < status < 128 + 32 else status


def describe_exit(code: int) -> str:
    return f"crashed ({signal.strsignal(-code) or -code})" if code < 0 else f"exited with status {code}"


def was_killed(code: int) -> bool:
    return -code in (signal.SIGKILL, signal.SIGTERM, signal.SIGINT, signal.SIGHUP)


def error_line(output: str) -> str:
    """Returns the assertion or error line of a program's output, or else the last line that says anything."""
    lines = [line[:1000] for line in output.splitlines()]
    for pattern in _REASONS:
        if found := pattern.search("\n".join(lines)):
            return found[found.lastgroup or 0].strip()
    return next((line.strip() for line in reversed(lines) if not _NO_REASON.fullmatch(line)), "")


def check_host(program: str, errors: str) -> None:
    """Raises HostError if a program's standard error names a fault of the machine."""
    if found := _HOST_FAULT.search(errors):
        raise HostError(f"{program} met a fault of this machine: {found[0]}")


def check_space(folder: Path) -> None:
    """Raises HostError if a program may have failed to write in the folder. Many programs do not say so."""
    with host_errors(f"cannot write in {folder.parent}"):
        with tempfile.TemporaryFile(buffering=0, dir=folder) as file:
            file.write(bytes(4096))
        total, _, free = shutil.disk_usage(folder)
    if free < min(_MIN_FREE_BYTES, total // 16):
        raise HostError(f"cannot write in {folder.parent}: the disk is full")


@contextmanager
def host_errors(context: str) -> Iterator[None]:
    """Turns an OSError into a HostError."""
    try:
        yield
    except OSError as error:
        raise HostError(f"{context}: {error.strerror or error}") from error


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """Makes a temporary folder. An OSError while it is in use becomes a HostError."""
    with (
        host_errors("cannot write in the temporary folder"),
        tempfile.TemporaryDirectory(prefix=SCRATCH_PREFIX, ignore_cleanup_errors=True) as folder,
    ):
        yield Path(folder).resolve()
