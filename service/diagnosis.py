"""Checks each part of a project and its service, and says what is stuck and why."""

import os
import socket
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass

from ..reports.wording import count_of
from ..support.errors import InputError, UserError
from ..toolchains.sandbox.bubblewrap import check_sandbox
from ..tracker.history.branches import watched_branches
from ..tracker.project import open_database
from ..tracker.queue.status import batch_progress, count_runs, live_workers
from ..tracker.shaders import project_shaders
from ..tracker.storage.database import now
from ..tracker.storage.schema import RunState
from .builds import compile_one
from .projects import Project
from .regressions import idle_rules

_SILENT_WATCHER_SECONDS = 900


@dataclass(frozen=True)
class Finding:
    part: str
    text: str
    exit_status: int = 0
    """Not zero where something must be mended."""


def diagnose(project: Project) -> Iterator[Finding]:
    """Checks each part. One that is broken does not stop the others from being checked."""
    for part, check in _CHECKS.items():
        try:
            yield Finding(part, check(project))
        except UserError as error:
            yield Finding(part, str(error), error.exit_status)


def check_own_worker() -> str:
    """Checks that a worker on this host is alive, as a container's health check."""
    host = socket.gethostname()
    with closing(open_database()) as database:
        workers = live_workers(database)
    if not any(worker.name.rpartition(":")[0] == host for worker in workers):
        raise InputError(f"no worker on {host} has sent a heartbeat lately")
    return f"a worker on {host} is alive"


def check_watcher(project: Project) -> str:
    branches = watched_branches(project)
    with project.database.read() as session:
        moment = now(session)
    recent = [branch for branch in branches if moment - branch.seen_at < _SILENT_WATCHER_SECONDS]
    if not recent:
        raise InputError(f"no branch has been checked in {_SILENT_WATCHER_SECONDS // 60} minutes. Is `watch` running?")
    if broken := next((branch for branch in recent if branch.error), None):
        raise InputError(f"{broken.name}: {broken.error}")
    return f"following {', '.join(branch.name for branch in recent)}"


def _repository(project: Project) -> str:
    return f"{os.path.normpath(project.repository.path)}, at {project.repository.resolve('HEAD').sha[:10]}"


def _corpus(project: Project) -> str:
    shaders = project_shaders(project)
    causes = Counter(shader.rejection.reason for shader in shaders if shader.rejection)
    unreadable = "".join(f"; {count} unreadable: {cause}" for cause, count in causes.most_common(3))
    return (
        f"{count_of(len(shaders), 'shader')} in {count_of(len({shader.app for shader in shaders}), 'app')}{unreadable}"
    )


def _compiler(project: Project) -> str:
    trial = compile_one(project)
    if not any(program.status == "ok" for program in trial.measurements):
        first = trial.measurements[0]
        raise InputError(f"{trial.shader}: {first.status}: {first.error}")
    log = f"; the build's log is {trial.log}" if trial.log else ""
    return f"{trial.version or project.settings.toolchain} compiled {trial.shader}{log}"


def _sandbox(project: Project) -> str:
    settings = project.settings
    if not (settings.compiler or settings.build):
        return "not needed, since a patch can change only the pipeline file"
    return check_sandbox() if settings.sandbox else "off: other people's patches run with your rights"


def _broker(project: Project) -> str:
    if not (broker := project.scheduler.broker):
        return "none; jobs run in the local pool"
    broker.check()
    return broker.name


def _queue(project: Project) -> str:
    batches, workers = batch_progress(project).values(), live_workers(project.database)
    waiting = count_of(sum(batch.jobs_queued + batch.jobs_running for batch in batches), "job")
    if batches and not workers:
        raise InputError(f"{waiting} and no worker. Repeat the `run`, start `shaderdelta worker`, or `cancel`.")
    if stuck := next((batch for batch in batches if batch.error and not batch.jobs_running), None):
        raise InputError(f"{count_of(stuck.jobs_queued, 'job')} not being executed: {stuck.error}")
    return f"{waiting}, {count_of(len(workers), 'worker')}"


def _runs(project: Project) -> str:
    counts = count_runs(project)
    if failed := counts.get(RunState.FAILED):
        raise InputError(f"{count_of(failed, 'run')} did not finish. `status` says why, and `retry` tries again.")
    return ", ".join(f"{count} {state}" for state, count in counts.items()) or "none yet"


def _rules(project: Project) -> str:
    if chosen := idle_rules(project, chosen_only=True):
        raise InputError("\n".join(chosen))
    return "\n".join([", ".join(project.settings.rules) or "none", *idle_rules(project)])


_CHECKS: dict[str, Callable[[Project], str]] = {
    "Database": lambda project: project.database.name,
    "Repository": _repository,
    "Corpus": _corpus,
    "Compiler": _compiler,
    "Sandbox": _sandbox,
    "Broker": _broker,
    "Queue": _queue,
    "Runs": _runs,
    "Rules": _rules,
    "Watcher": lambda project: check_watcher(project) if watched_branches(project) else "has never run",
}
