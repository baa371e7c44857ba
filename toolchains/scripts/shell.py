"""Runs a project's shell commands, with their output in files, and ends all that they started."""

import os
import re
import signal
import subprocess
import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ...support.text import decode
from ..interface import ToolchainError
from ..processes import GuardedProcess
from .placeholders import assignments

NO_MEMORY_LIMIT = 1 << 56
LARGEST_OUTPUT = 1 << 30

# Files, not pipes: a daemon that a build starts would hold a pipe open for ever. `nproc` obeys OMP_NUM_THREADS.
_REDIRECTED = 'exec </dev/null >>"$1" 2>>"$2"; [ -n "$3" ] && unset OMP_NUM_THREADS; exec /bin/sh -ec "$4"'
_NOT_FOUND = re.compile(r"(?:exec: |: )([^:\n]+): (?:command not found|not found|No such file or directory)\s*\Z")
_LONGEST_NAP = 0.05
_SECONDS_TO_WIND_UP = 2
_SHOWN_BYTES = 4000


@dataclass(frozen=True)
class Ending:
    """How a command ended. `limit` names the one that it ran into, if any: `time` or `output`."""

    code: int  # Negative for a signal.
    cpu_seconds: float = 0
    limit: str | None = None

    def describe(self, time_limit: float) -> str:
        if self.limit == "time":
            return f"did not finish within {time_limit:g} s"
        if self.limit:
            return f"printed more than {LARGEST_OUTPUT >> 30} GiB"
        return f"crashed ({signal.strsignal(-self.code)})" if self.code < 0 else f"exited with status {self.code}"


class Shell:
    """Any number of threads may use one. Closing it makes them all raise ToolchainError."""

    def __init__(self) -> None:
        self._closed = threading.Event()

    def run(
        self,
        script: str,
        folders: Mapping[str, Path],
        *,
        cwd: Path,
        stdout: Path,
        stderr: Path,
        time_limit: float,
        memory_limit: int = NO_MEMORY_LIMIT,
        all_cores: bool = False,
    ) -> Ending:
        """Appends to the two files, which may be one. `folders` become shell variables."""
        self.check_open()
        stdout.touch()
        stderr.touch()
        whole = "\n".join([*assignments(folders), script])
        command = ["/bin/sh", "-c", _REDIRECTED, "sh", str(stdout), str(stderr), "yes" * all_cores, whole]
        guarded = GuardedProcess(command, cwd, memory_limit, subprocess.DEVNULL, {"PYTHONDONTWRITEBYTECODE": "1"})
        try:
            return self._wait(guarded.process, time.monotonic() + time_limit, (stdout, stderr))
        finally:
            _wind_up(guarded.process)
            guarded.close()

    def pause(self, seconds: float) -> None:
        self._closed.wait(seconds)
        self.check_open()

    def check_open(self) -> None:
        if self._closed.is_set():
            raise ToolchainError("the toolchain has been closed")

    def close(self) -> None:
        self._closed.set()

    def _wait(self, process: subprocess.Popen[bytes], deadline: float, outputs: tuple[Path, ...]) -> Ending:
        started = time.monotonic()
        while True:
            ended, status, usage = os.wait4(process.pid, os.WNOHANG)
            if ended:
                process.returncode = code = os.waitstatus_to_exitcode(status)
                # The shell reports that a signal killed its command as 128 and the signal's number.
                return Ending(128 - code if 128 < code < 128 + 32 else code, usage.ru_utime + usage.ru_stime)
            if time.monotonic() > deadline:
                return Ending(-signal.SIGKILL, limit="time")
            with suppress(OSError):
                if any(path.stat().st_size > LARGEST_OUTPUT for path in outputs):
                    return Ending(-signal.SIGKILL, limit="output")
            self.pause(min(_LONGEST_NAP, 0.001 + (time.monotonic() - started) / 20))


def _wind_up(process: subprocess.Popen[bytes]) -> None:
    """Asks before the group is killed: Ninja runs compilers in groups of their own, and only it can stop them."""
    if process.returncode is None:
        with suppress(ProcessLookupError, subprocess.TimeoutExpired):
            os.killpg(os.getpgid(process.pid), signal.SIGTERM)
            process.wait(_SECONDS_TO_WIND_UP)
            time.sleep(_LONGEST_NAP)  # The shell ends at once, and its commands need a moment.


def tail(path: Path, size: int = _SHOWN_BYTES) -> str:
    """The last lines of a command's output, with nothing in them that a terminal would obey."""
    try:
        with path.open("rb") as file:
            skipped = file.seek(max(0, file.seek(0, os.SEEK_END) - size))
            text = decode(file.read(size))
    except OSError:
        return ""
    text = re.sub(r"\x1b\[[0-9;]*[A-Za-z]|[\x00-\x08\x0b-\x1f\x7f]", "", text).strip("\n")
    return f"...\n{text.partition(chr(10))[2] or text}" if skipped else text


def missing_program(ending: Ending, output: str) -> str | None:
    """The program that the shell could not find, if that is why a command failed."""
    found = _NOT_FOUND.search(output) if ending.code == 127 else None
    return found[1] if found else None
