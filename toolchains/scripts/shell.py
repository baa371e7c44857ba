"""Runs a project's shell commands, with their output in files, and ends all that they started."""

import os
import re
import selectors
import signal
import subprocess
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from ...support.text import decode
from ..faults import describe_exit, exit_code, host_errors
from ..interface import ToolchainError
from ..processes import GuardedProcess
from .placeholders import assignments

NO_MEMORY_LIMIT = 1 << 56
MAX_OUTPUT_BYTES = 1 << 30

# `nproc` obeys OMP_NUM_THREADS.
_PREPARED = 'exec </dev/null; [ -n "$1" ] && exec 2>&1; [ -n "$2" ] && unset OMP_NUM_THREADS; exec /bin/sh -ec "$3"'
_NOT_FOUND = re.compile(r"(?:exec: |: )([^:\n]+): (?:command not found|not found|No such file or directory)\s*\Z")
_MAX_PIPE_BYTES = 1 << 20
_MAX_POLL_SECONDS = 0.05
_MAX_SECONDS_TO_STOP = 2
_MAX_SHOWN_BYTES = 4000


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
            return f"printed more than {MAX_OUTPUT_BYTES >> 30} GiB"
        return describe_exit(self.code)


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
        tracer: Sequence[str] = (),
        own_output: Path | None = None,
    ) -> Ending:
        """Runs a script, and appends its output to the two files, which may be one. `folders` become shell variables.

        We write the files ourselves, so a full disk is a HostError even where the command ignores it. `own_output` is
        a file that the command writes, and that has the same limit.
        """
        self.check_open()
        whole = "\n".join([*assignments(folders), script])
        command = [*tracer, "/bin/sh", "-c", _PREPARED, "sh", "yes" * (stdout == stderr), "yes" * all_cores, whole]
        with host_errors(f"cannot write {stdout}"), stdout.open("ab") as output, stderr.open("ab") as errors:
            guarded = GuardedProcess(command, cwd, memory_limit, subprocess.PIPE, {"PYTHONDONTWRITEBYTECODE": "1"})
            try:
                limited = [stdout, stderr, own_output or stdout]
                return self._wait(guarded.process, time.monotonic() + time_limit, output, errors, limited)
            finally:
                _ask_to_stop(guarded.process)
                guarded.close()

    def pause(self, seconds: float) -> None:
        self._closed.wait(seconds)
        self.check_open()

    def check_open(self) -> None:
        if self._closed.is_set():
            raise ToolchainError("the toolchain has been closed")

    def close(self) -> None:
        self._closed.set()

    def _wait(
        self, process: subprocess.Popen[bytes], deadline: float, output: IO[bytes], errors: IO[bytes], files: list[Path]
    ) -> Ending:
        """Waits for the process, and not for its pipes: a daemon that a build starts may hold them open for ever."""
        assert process.stdout and process.stderr
        started = time.monotonic()
        with selectors.PollSelector() as pipes:
            pipes.register(process.stdout, selectors.EVENT_READ, output)
            pipes.register(process.stderr, selectors.EVENT_READ, errors)
            while True:
                ended, status, usage = os.wait4(process.pid, os.WNOHANG)
                _copy(pipes, 0 if ended else min(_MAX_POLL_SECONDS, 0.001 + (time.monotonic() - started) / 20))
                if ended:
                    process.returncode = os.waitstatus_to_exitcode(status)
                    return Ending(exit_code(process.returncode), usage.ru_utime + usage.ru_stime)
                self.check_open()
                if time.monotonic() > deadline:
                    return Ending(-signal.SIGKILL, limit="time")
                with suppress(OSError):
                    if any(path.stat().st_size > MAX_OUTPUT_BYTES for path in files):
                        return Ending(-signal.SIGKILL, limit="output")


def _copy(pipes: selectors.BaseSelector, seconds: float) -> None:
    """Moves all that each pipe holds to its file, waiting up to `seconds` for some."""
    for pipe, _ in pipes.select(seconds):
        if chunk := os.read(pipe.fd, _MAX_PIPE_BYTES):
            pipe.data.write(chunk)
            pipe.data.flush()
        else:
            pipes.unregister(pipe.fd)


def _ask_to_stop(process: subprocess.Popen[bytes]) -> None:
    """Sends SIGTERM before the group is killed: Ninja runs compilers in groups of their own, and must stop them."""
    if process.returncode is None:
        with suppress(ProcessLookupError, subprocess.TimeoutExpired):
            os.killpg(os.getpgid(process.pid), signal.SIGTERM)
            process.wait(_MAX_SECONDS_TO_STOP)
            time.sleep(_MAX_POLL_SECONDS)  # The shell ends at once, and its commands need a moment.


def tail(path: Path, size: int = _MAX_SHOWN_BYTES) -> str:
    """Returns the last lines of a command's output, with nothing in them that a terminal would obey."""
    try:
        with path.open("rb") as file:
            skipped = file.seek(max(0, file.seek(0, os.SEEK_END) - size))
            text = decode(file.read(size))
    except OSError:
        return ""
    text = re.sub(r"\x1b\[[0-9;]*[A-Za-z]|[\x00-\x08\x0b-\x1f\x7f]", "", text).strip("\n")
    return f"...\n{text.partition(chr(10))[2] or text}" if skipped else text


def missing_program(ending: Ending, output: str) -> str | None:
    """Returns the program that the shell could not find, if that is why a command failed."""
    found = _NOT_FOUND.search(output) if ending.code == 127 else None
    return found[1] if found else None
