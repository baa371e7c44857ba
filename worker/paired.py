"""Gives a job both compilers of its task, with a budget and a place to save its state."""

import math
import time
from collections.abc import Collection
from dataclasses import dataclass, replace

from ..corpus import Shader
from ..support.errors import InputError
from ..toolchains import Configuration, Measurement, Toolchain, ToolchainError
from ..tracker.project import Tracker
from ..tracker.queue.jobs import Claim
from ..tracker.queue.orders import WorkOrder, order_of
from ..tracker.queue.paired import save_progress
from ..tracker.storage.database import Database
from ..tracker.storage.schema import Task
from .session import CompilerSession


@dataclass(frozen=True)
class RunningCompiler:
    toolchain: Toolchain
    configuration: Configuration
    target: str

    def measure(self, shader: Shader, emit: Collection[str] = (), verify: bool = False) -> list[Measurement]:
        """Compiles a shader. It leaves out of `emit` what the compiler does not offer."""
        offered = [name for name in emit if name == "asm" or name in self.toolchain.describe().emits]
        (programs,) = self.toolchain.measure([shader], [self.configuration], [self.target], verify=verify, emit=offered)
        return programs


class PairedSession:
    """The compilers of one job. They use no cache."""

    def __init__(self, database: Database) -> None:
        self._sessions = [CompilerSession(database, cached=False) for _ in ("before", "after")]

    def start(self, orders: list[WorkOrder]) -> list[RunningCompiler]:
        """Starts each order's compiler, after building it if need be."""
        return [
            RunningCompiler(*session.hold(order, spare=session is self._sessions[1]), order.targets[0])
            for session, order in zip(self._sessions, orders, strict=True)
        ]

    def interrupt(self) -> None:
        for session in self._sessions:
            session.interrupt()

    def close(self) -> None:
        for session in self._sessions:
            session.close()


class PairedJob:
    def __init__(self, tracker: Tracker, task: Task, held: Claim, session: PairedSession) -> None:
        self.tracker, self.task = tracker, task
        self.budget: float = task.request["budget"]
        self.orders = [order for run in task.runs if (order := order_of(tracker, run))]
        self._held, self._session = held, session
        self._started = time.monotonic()
        if len(self.orders) < 2:
            raise InputError("an imported run has no compiler to run")

    def start_compilers(self, time_limit: float | None = None) -> list[RunningCompiler]:
        """Returns the compilers before and after the change."""
        limit = min(time_limit or math.inf, self.tracker.settings.time_limit)
        return self._session.start([replace(o, compiler=replace(o.compiler, time_limit=limit)) for o in self.orders])

    def start_clock(self, spent: float) -> None:
        """Counts the budget from now, after what earlier jobs have spent. A build before this is not counted."""
        self._started = time.monotonic() - spent

    @property
    def spent(self) -> float:
        return time.monotonic() - self._started

    def save(self, state: bytes, line: str) -> None:
        """Stores the state to resume from, and a line that says what has been found so far."""
        percent = min(int(100 * self.spent / self.budget), 99)
        if not save_progress(self.tracker.database, self._held, state, percent, line):
            raise ToolchainError("the job is no longer this worker's")
