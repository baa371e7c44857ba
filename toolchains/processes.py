"""Starts programs that are limited in memory, see none of the service's secrets, and never outlive it."""

import os
import re
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO

from .faults import OUT_OF_MEMORY, Stopped, check_host, exit_code, host_errors
from .interface import Settings, ToolchainError

# Database and broker URLs hold passwords, and so may any other variable: only these pass.
_INHERITED = (
    "PATH",
    "HOME",
    "TMPDIR",
    "LD_LIBRARY_PATH",
    "DYLD_LIBRARY_PATH",
    "PYTHONHOME",
    "PYTHONPATH",
    "PYTHONUSERBASE",
    "PYTHONHASHSEED",
)
# There is one child for each core already, and each BLAS thread reserves address space.
_FIXED = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"], "1")

# The limits are set by a shell because running Python between fork and exec is not safe with threads.
_LIMIT_AND_EXEC = 'ulimit -c 0; ulimit -v "$0" 2>/dev/null; exec "$@"'
_KILL_GROUP_AT_END_OF_INPUT = "read _; kill -s KILL 0"
_MAX_POLL_SECONDS = 0.05


def inherited_environment() -> dict[str, str]:
    """Returns the variables of this process that its children see."""
    return {name: os.environ[name] for name in _INHERITED if name in os.environ}


class Finished(subprocess.CompletedProcess[bytes]):
    cpu_seconds = 0.0  # With those of the children that it waited for.


class _TimedProcess(subprocess.Popen[bytes]):
    """A process whose CPU time is known once it has been waited for."""

    cpu_seconds = 0.0

    def wait(self, timeout: float | None = None) -> int:
        started = time.monotonic()
        while self.returncode is None:
            ended, status, usage = os.wait4(self.pid, 0 if timeout is None else os.WNOHANG)
            waited = time.monotonic() - started
            if ended:
                self.returncode, self.cpu_seconds = os.waitstatus_to_exitcode(status), usage.ru_utime + usage.ru_stime
            elif timeout is not None and waited > timeout:
                raise subprocess.TimeoutExpired(self.args, timeout)
            else:
                time.sleep(min(_MAX_POLL_SECONDS, 0.0005 + waited))
        return self.returncode


class GuardedProcess:
    """A process in a group of its own, with a guard that kills the group once our end of a pipe closes.

    That happens however this process dies. Linux's parent-death signal would not do: it follows the starting thread,
    and misses grandchildren. The group also keeps Ctrl-C from reaching the child, where it would look like a crash.
    """

    def __init__(
        self,
        command: Sequence[str],
        cwd: Path | None,
        memory_limit: int,
        stderr: int | IO[bytes],
        variables: Mapping[str, str] | None = None,
    ) -> None:
        environment = inherited_environment() | _FIXED | dict(variables or {})
        with host_errors("cannot start a process"):
            if "TMPDIR" in environment:  # Python passes over one that it cannot write in.
                environment["TMPDIR"] = tempfile.gettempdir()
            self._start(command, cwd, memory_limit, stderr, environment)

    def _start(
        self,
        command: Sequence[str],
        cwd: Path | None,
        memory_limit: int,
        stderr: int | IO[bytes],
        environment: Mapping[str, str],
    ) -> None:
        self._guard = subprocess.Popen(
            ["/bin/sh", "-c", _KILL_GROUP_AT_END_OF_INPUT],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            env={},
            process_group=0,
        )
        try:
            self.process = _TimedProcess(
                ["/bin/sh", "-c", _LIMIT_AND_EXEC, str(memory_limit >> 10), *command],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=stderr,
                bufsize=0,
                cwd=cwd,
                env=environment,
                process_group=self._guard.pid,
            )
        except BaseException:
            self._guard.communicate()
            raise

    def kill(self) -> None:
        """Kills the group. Another thread may be talking to the process, and will see it end."""
        # Until the guard is reaped, no other group can have its number.
        if self._guard.returncode is None:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._guard.pid, signal.SIGKILL)

    def close(self) -> None:
        self.kill()
        for process in (self.process, self._guard):
            with process:  # Closes its pipes and waits for it.
                pass


class Runner:
    """Runs short-lived programs within the limits, from any thread."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._lock = threading.Lock()
        self._running: set[GuardedProcess] = set()
        self._closed = False

    def run(
        self, command: Sequence[str], cwd: Path | None = None, *, input: bytes = b"", tracer: Sequence[str] = ()
    ) -> Finished:
        """Runs a program to its end. Raises Stopped if it hangs, crashes or runs out of memory."""
        program, limit = Path(command[0]).name, self._settings.time_limit
        with self._lock:
            self._check_open(program)
            guarded = GuardedProcess([*tracer, *command], cwd, self._settings.memory_limit, stderr=subprocess.PIPE)
            self._running.add(guarded)
        try:
            output, errors = guarded.process.communicate(input, timeout=limit)
        except subprocess.TimeoutExpired:
            raise Stopped.timeout(program, limit) from None
        finally:
            with self._lock:
                self._running.remove(guarded)
            guarded.close()
        self._check_open(program)
        if code := exit_code(guarded.process.returncode):
            text = errors.decode(errors="replace")
            # A diagnostic quotes the shader, which may say anything.
            own_words = re.sub(r"(?s)^[^\n]*:\d+:(?:\d+:)? .*", "", text)
            check_host(program, own_words)
            if code < 0 or OUT_OF_MEMORY.search(own_words):
                raise Stopped.crash(program, code, text)
        finished = Finished(command, code, output, errors)
        finished.cpu_seconds = guarded.process.cpu_seconds
        return finished

    def close(self) -> None:
        with self._lock:
            self._closed = True
            for guarded in self._running:
                guarded.kill()

    def _check_open(self, program: str) -> None:
        if self._closed:
            raise ToolchainError(f"{program} has been closed")
