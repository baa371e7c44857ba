"""Calls the methods of an object that lives in a sandbox. Calls go in pickled, and only JSON comes out."""

import base64
import pickle
import sys
import threading
import time
from collections.abc import Callable
from typing import Any

from ...support.errors import InputError
from ..children import Child
from ..faults import Stopped, host_errors
from ..interface import BuildError, HostError, ToolchainError
from ..scripts.shell import NO_MEMORY_LIMIT
from .bubblewrap import sandbox_command
from .limits import Limits
from .view import View

NOT_SHOWN = "The sandbox shows only the system's programs and what the settings name. `sandbox_paths` adds more."

_MAX_START_SECONDS = 120
_SECONDS_BETWEEN_CHECKS = 0.5
_SECONDS_BETWEEN_DISK_CHECKS = 5
_ERRORS = {kind.__name__: kind for kind in (InputError, BuildError, HostError, ToolchainError)}


class SandboxProcess:
    """A sandbox that starts at the first call, and holds the object that `make` returns there."""

    def __init__(self, make: Callable[[], object], view: View, limits: Limits) -> None:
        self._make, self._view, self._limits = make, view, limits
        self._calling, self._starting = threading.Lock(), threading.Lock()
        self._closed = threading.Event()
        self._child: Child | None = None
        self._exceeded: str | None = None

    def call(self, method: str, *arguments: object, seconds: float) -> Any:
        """Returns the method's result. Raises BuildError if the sandbox passes a limit, which is the patch's doing."""
        with self._calling:
            try:
                if self._child is None:
                    self._ask(self._start(), (self._make, self._limits.output), _MAX_START_SECONDS)
                assert self._child
                return self._ask(self._child, (method, arguments), seconds)
            except Stopped as stopped:
                self._check_open()
                self._stop()
                if stopped.interrupted and stopped.status != "timeout" and not self._exceeded:
                    raise HostError(str(stopped)) from None
                raise BuildError(f"the patch was stopped: {self._exceeded or stopped}") from None

    def close(self) -> None:
        """Ends every process in the sandbox. It may be called from any thread."""
        with self._starting:
            self._closed.set()
            if child := self._child:
                child.kill()
        with self._calling:
            self._stop()

    def _ask(self, child: Child, request: object, seconds: float) -> Any:
        answer = child.ask({"pickle": base64.b64encode(pickle.dumps(request)).decode()}, seconds)
        if "error" in answer:
            raise _ERRORS.get(str(answer.get("kind")), ToolchainError)(str(answer["error"]))
        return answer.get("result")

    def _start(self) -> Child:
        command = [*sandbox_command(self._view), sys.executable, "-P", "-m", __package__]
        with self._starting, host_errors("cannot start the sandbox"):
            self._check_open()
            self._child, self._exceeded = Child("the sandbox", command, None, NO_MEMORY_LIMIT, {}), None
        threading.Thread(target=self._watch, args=[self._child], daemon=True).start()
        return self._child

    def _stop(self) -> None:
        with self._starting:
            child, self._child = self._child, None
        if child:
            child.close()

    def _watch(self, child: Child) -> None:
        disk_checked_at = time.monotonic()
        while not self._closed.wait(_SECONDS_BETWEEN_CHECKS) and self._child is child:
            exceeded = self._limits.exceeded_by(child.pid)
            if not exceeded and time.monotonic() - disk_checked_at > _SECONDS_BETWEEN_DISK_CHECKS:
                exceeded, disk_checked_at = self._limits.exceeded_on_disk(), time.monotonic()
            if exceeded:
                self._exceeded = exceeded
                child.kill()
                return

    def _check_open(self) -> None:
        if self._closed.is_set():
            raise ToolchainError("the sandbox has been closed")
