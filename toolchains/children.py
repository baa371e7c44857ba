"""A pool of long-lived child processes that greet, then answer each JSON line with one JSON line."""

import json
import os
import selectors
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from .faults import Stopped, check_host, exit_code, host_errors
from .interface import CompilerChangedError, HostError, Settings, ToolchainError
from .processes import GuardedProcess

Message = dict[str, Any]

_MAX_START_SECONDS = 120
_MAX_ERROR_BYTES = 4000
_MAX_ANSWER_BYTES = 512 << 20


class Child:
    """One process. Only `kill` may be called while another thread uses it."""

    def __init__(
        self, program: str, command: Sequence[str], cwd: Path | None, memory_limit: int, variables: Mapping[str, str]
    ) -> None:
        self._program = program
        # A file, where a pipe would fill up and block a talkative child.
        self._errors = tempfile.TemporaryFile("a+b", buffering=0)  # noqa: SIM115 (lives as long as the child)
        self._guarded = GuardedProcess(command, cwd, memory_limit, self._errors, variables)
        self._process = self._guarded.process
        self.pid = self._process.pid
        assert self._process.stdin and self._process.stdout
        self._input, self._output = self._process.stdin.fileno(), self._process.stdout.fileno()
        os.set_blocking(self._input, False)

    def is_alive(self) -> bool:
        return self._process.poll() is None

    def ask(self, request: Message, time_limit: float, attached: bytes | None = None) -> Message:
        self._errors.truncate(0)
        self._errors.seek(0)  # The child shares this offset, and would write after a run of zeros.
        attachment = [] if attached is None else [b"%d\n" % len(attached), attached]
        return self.exchange(b"".join([*attachment, json.dumps(request).encode(), b"\n"]), time_limit)

    def exchange(self, line: bytes, time_limit: float) -> Message:
        """Writes a line and reads a message, both within the limit. Raises Stopped otherwise."""
        deadline = time.monotonic() + time_limit
        unsent, received = memoryview(line), bytearray()
        with selectors.PollSelector() as selector:
            selector.register(self._output, selectors.EVENT_READ)
            if unsent:
                selector.register(self._input, selectors.EVENT_WRITE)
            while (remaining := deadline - time.monotonic()) > 0:
                for ready, _ in selector.select(remaining):
                    if ready.fd == self._input:
                        if not (unsent := self._write(unsent)):
                            selector.unregister(self._input)
                    elif (message := self._read(received)) is not None:
                        return message
        raise Stopped.timeout(self._program, time_limit)

    def _write(self, unsent: memoryview) -> memoryview:
        try:
            return unsent[os.write(self._input, unsent) :]
        except BrokenPipeError:
            raise self._crash() from None

    def _read(self, received: bytearray) -> Message | None:
        chunk = os.read(self._output, 1 << 16)
        if not chunk:
            raise self._crash()
        received += chunk
        if len(received) > _MAX_ANSWER_BYTES:
            raise Stopped("failed", f"{self._program} printed a line of more than {_MAX_ANSWER_BYTES >> 20} MiB")
        if b"\n" not in chunk:
            return None
        *lines, received[:] = received.split(b"\n")
        # Other lines are what someone printed while debugging the compiler.
        for line in lines:
            with suppress(ValueError, RecursionError):
                if isinstance(message := json.loads(line), dict):
                    return message
        return None

    def _crash(self) -> Stopped:
        # Its pipes close a moment before its exit status is known.
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(5)
        self.kill()
        self._errors.seek(max(0, self._errors.seek(0, os.SEEK_END) - _MAX_ERROR_BYTES))
        errors = self._errors.read().decode(errors="replace")
        check_host(self._program, errors)
        return Stopped.crash(self._program, exit_code(self._process.wait()), errors)

    def kill(self) -> None:
        self._guarded.kill()

    def close(self) -> None:
        self._guarded.close()
        self._errors.close()


class ChildPool:
    """Starts up to `settings.jobs` children as threads need them, and replaces any that crashes or hangs."""

    def __init__(
        self,
        program: str,
        command: Sequence[str],
        cwd: Path | None,
        settings: Settings,
        variables: Mapping[str, str] | None = None,
        home: Path | None = None,
    ) -> None:
        self._home = home  # A file of the program's, whose loss is a fault of the machine.
        self._variables = variables or {}
        self._program = program
        self._command = command
        self._cwd = cwd
        self._settings = settings
        self._slots = threading.Semaphore(settings.jobs)
        self._lock = threading.Lock()
        self._idle: list[Child] = []
        self._busy: set[Child] = set()
        self._greeting: Message | None = None
        self._closed = False

    def greeting(self) -> Message:
        while self._greeting is None:
            with self._child():
                pass
        return self._greeting

    def ask(self, request: Message, attached: bytes | None = None) -> Message:
        """Raises Stopped where this request crashed or hung the child, and ToolchainError where none can start."""
        with self._child() as child:
            answer = child.ask(request, self._settings.time_limit, attached)
            if answer.get("changed"):
                raise self._changed()
            return answer

    def close(self) -> None:
        with self._lock:
            self._closed = True
            for child in self._busy:
                child.kill()
        self.restart()

    def restart(self) -> None:
        """Ends the children that are idle."""
        with self._lock:
            while self._idle:
                self._idle.pop().close()

    @contextmanager
    def _child(self) -> Iterator[Child]:
        with self._slots:
            child, is_new = self._take()
            reusable = False
            try:
                if is_new:
                    self._greet(child)
                yield child
                reusable = True
            except Stopped:
                # If we killed it ourselves, or its files are gone, the shader is not to blame.
                self._check_usable()
                raise
            finally:
                self._give_back(child, reusable)

    def _take(self) -> tuple[Child, bool]:
        with self._lock:
            self._check_open()
            while self._idle and not self._idle[-1].is_alive():
                self._idle.pop().close()
            is_new = not self._idle
            child = self._start() if is_new else self._idle.pop()
            self._busy.add(child)
            return child, is_new

    def _give_back(self, child: Child, reusable: bool) -> None:
        with self._lock:
            self._busy.remove(child)
            if reusable and not self._closed:
                self._idle.append(child)
            else:
                child.close()

    def _start(self) -> Child:
        with host_errors(f"cannot start {self._program}"):
            return Child(self._program, self._command, self._cwd, self._settings.memory_limit, self._variables)

    def _greet(self, child: Child) -> None:
        try:
            greeting = child.exchange(b"", _MAX_START_SECONDS)
        except Stopped as stopped:
            self._check_usable()
            raise stopped.as_error("while starting, ") from None
        with self._lock:
            if self._greeting is None:
                self._greeting = greeting
        # Its results would be filed under the fingerprint of the first child.
        if greeting != self._greeting:
            raise self._changed()

    def _changed(self) -> CompilerChangedError:
        self._check_usable()
        return CompilerChangedError(f"{self._program} was changed while it was in use. Run the command again.")

    def _check_usable(self) -> None:
        self._check_open()
        if self._home and not self._home.exists():
            raise HostError(f"{self._home} was deleted while it was in use")

    def _check_open(self) -> None:
        if self._closed:
            raise ToolchainError(f"{self._program} has been closed")
