"""Gathers the figures by which to monitor a service: its queue, its workers, and how fresh its history is."""

import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from ..tracker.history.branches import watched_branches
from ..tracker.history.lines import History, measured_targets
from ..tracker.queue.status import batch_progress, count_runs, live_workers, pending_task_ids
from ..tracker.storage.schema import Commit, RunState
from .projects import Project


@dataclass(frozen=True)
class Figures:
    jobs: Mapping[str, int]  # Queued and running.
    shaders_left: int
    pending_tasks: int
    runs: Mapping[str, int]  # By state.
    jobs_done: Mapping[str, int]  # By live worker.
    commit_ages: Mapping[str, float]  # In seconds, by target.
    fetch_ages: Mapping[str, float]  # In seconds, by watched branch.
    fetch_failed: Mapping[str, bool]


def current_figures(project: Project) -> Figures:
    batches, runs, branches = batch_progress(project).values(), count_runs(project), watched_branches(project)
    now = time.time()
    return Figures(
        jobs={
            "queued": sum(batch.jobs_queued for batch in batches),
            "running": sum(batch.jobs_running for batch in batches),
        },
        shaders_left=sum(batch.shaders - batch.shaders_done for batch in batches),
        pending_tasks=len(pending_task_ids(project)),
        runs={state: runs.get(state, 0) for state in RunState},
        jobs_done={worker.name: worker.jobs_done for worker in live_workers(project.database)},
        commit_ages={target: now - commit.committed_at for target, commit in _latest_measured(project)},
        fetch_ages={branch.name: now - branch.seen_at for branch in branches},
        fetch_failed={branch.name: branch.error is not None for branch in branches},
    )


def _latest_measured(project: Project) -> Iterator[tuple[str, Commit]]:
    """Yields each target with the latest commit that has measurements, on the line that the overview opens on."""
    for target in measured_targets(project):
        history = History(project, target, finished_only=True)
        if done := [run for tip in history.tips()[:1] for run in history.runs(tip) if run.state == RunState.DONE]:
            yield target, done[-1].commit
