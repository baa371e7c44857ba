"""A project's history on one target: each commit against the one before, and the trend of each metric."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, takewhile

from sqlalchemy import select

from ..comparisons import Summary, summaries
from ..project import Tracker
from ..queue.status import BatchProgress, batch_progress
from ..storage.schema import Branch, Commit, Run, RunState

# While a run is pending, its comparison is made anew at each look. Past this size, only its progress is shown.
_MAX_SHADERS_TO_PREVIEW = 5000


@dataclass(frozen=True)
class Step:
    """What one run changed. With no `before`, the summary is of the run against itself, and only gives its totals."""

    run: Run
    before: Run | None
    summary: Summary | None
    progress: BatchProgress | None  # Set while either run is pending.
    incomparable: Run | None = None  # The run that would be `before`, had it the same compiler and settings.


class History:
    """The commits and runs of one target, as they were when this was made."""

    def __init__(self, tracker: Tracker, target: str, finished_only: bool = False) -> None:
        self._tracker = tracker
        self._runs: dict[int, list[Run]] = defaultdict(list)
        with tracker.database.read() as session:
            commits = session.scalars(select(Commit).where(Commit.project_id == tracker.project_id))
            self._commits = {commit.id: commit for commit in commits}
            runs = select(Run).where(Run.project_id == tracker.project_id, Run.target == target, ~Run.worktree)
            if finished_only:
                runs = runs.where(Run.state.in_([RunState.DONE, RunState.BROKEN]))
            for run in session.scalars(runs):
                self._runs[run.commit_id].append(run)
            watched = select(Branch.tip_id).where(Branch.project_id == tracker.project_id).order_by(Branch.name)
            self._watched = session.scalars(watched).all()
        self._progress = batch_progress(tracker)

    def tips(self) -> list[Commit]:
        """Returns the ends of the lines of history: those of watched branches, then those of no branch."""
        measured = [commit for commit in self._commits.values() if self._plain_runs(commit.id)]
        ancestors: set[int] = set()
        for commit in measured:
            previous = commit.previous_id
            while previous is not None and previous not in ancestors:
                ancestors.add(previous)
                previous = self._commits[previous].previous_id
        tips = (commit for commit in measured if commit.id not in ancestors)
        newest_first = sorted(tips, key=lambda commit: (commit.committed_at, commit.id), reverse=True)
        return list(dict.fromkeys([*filter(None, map(self.nearest_measured, self._watched)), *newest_first]))

    def nearest_measured(self, commit_id: int) -> Commit | None:
        """Returns the commit if it has a run, or else its nearest first-parent ancestor that has."""
        ancestry = self._ancestry(commit_id if commit_id in self._commits else None)  # It may be newer than this.
        return next((commit for commit in ancestry if self._plain_runs(commit.id)), None)

    def line(self, tip: Commit, seconds: float | None = None) -> list[Step]:
        """Returns the measured first-parent ancestors of `tip`, and itself, oldest first."""
        return self.steps(self.runs(tip), seconds)

    def runs(self, tip: Commit) -> list[Run]:
        """Returns the runs of `line`, without the cost of comparing them."""
        return [run for commit in self._ancestry(tip.id) if (run := self.run_of(commit))][::-1]

    def run_of(self, commit: Commit) -> Run | None:
        """Returns the run that stands for a commit in the history."""
        runs = self._plain_runs(commit.id)
        return max(runs, key=self._merit) if len(runs) > 1 else next(iter(runs), None)

    def all_runs(self) -> list[Run]:
        return [run for runs in self._runs.values() for run in runs]

    def commits_between(self, before: Run, after: Run) -> list[Commit]:
        """Returns the recorded commits that `after` has and `before` lacks, newest first."""
        return list(takewhile(lambda commit: commit.id != before.commit_id, self._ancestry(after.commit_id)))

    def steps(self, runs: Sequence[Run], seconds: float | None = None) -> list[Step]:
        """Compares each run with its baseline. With `seconds`, the earlier steps may be left with no summary."""
        pairs = [(self.baseline(run), run) for run in runs]
        sides = [(before or run, run) for before, run in pairs]
        found = summaries(self._tracker, (pair for pair in sides if all(map(self._has_measurements, pair))), seconds)
        return [
            Step(
                run,
                before,
                found.get(((before or run).id, run.id)),
                self._pending(run) or self._pending(before),
                None if before else next(iter(self._candidates(run)), None),
            )
            for before, run in pairs
        ]

    def baseline(self, run: Run) -> Run | None:
        """Returns a like run of the nearest measured ancestor, stepping over commits that could not be measured.

        There is none where that ancestor was measured with another installed compiler or other settings, since the
        difference would be blamed on this commit.
        """
        return max(
            (other for other in self._candidates(run) if other.environment == run.environment),
            key=lambda other: (other.corpus == run.corpus, other.state == RunState.DONE, other.id),
            default=None,
        )

    def _candidates(self, run: Run) -> list[Run]:
        """Returns the runs of the nearest ancestor that was measured with the same knobs and shaders."""
        usable = (RunState.DONE, RunState.PENDING)
        start = run.commit_id if run.worktree else self._commits[run.commit_id].previous_id
        for commit in self._ancestry(start if run.state in usable else None):
            if alike := [
                other
                for other in self._runs.get(commit.id, ())
                if other.state in usable
                and (other.knobs, other.pipeline, other.imported) == (run.knobs, run.pipeline, run.imported)
                and other.selection in (None, run.selection)
            ]:
                return alike
        return []

    def _ancestry(self, commit_id: int | None) -> Iterator[Commit]:
        while commit_id is not None:
            yield self._commits[commit_id]
            commit_id = self._commits[commit_id].previous_id

    def _plain_runs(self, commit_id: int) -> list[Run]:
        return [run for run in self._runs.get(commit_id, ()) if run.is_history]

    def _merit(self, run: Run) -> tuple[bool, bool, bool, int]:
        """Ranks a commit's runs, so that history shows the one that says most about it."""
        before = self.baseline(run)
        return (
            run.state == RunState.DONE,
            before is not None,
            before is not None and before.corpus == run.corpus,
            run.id,
        )

    def _pending(self, run: Run | None) -> BatchProgress | None:
        return self._progress.get(run.batch_id) if run and run.batch_id else None

    def _has_measurements(self, run: Run) -> bool:
        if progress := self._pending(run):
            return progress.shaders_done > 0 and progress.shaders <= _MAX_SHADERS_TO_PREVIEW
        return run.state == RunState.DONE


def measured_targets(tracker: Tracker) -> list[str]:
    """Returns the project's own targets first, then any other that has a run."""
    with tracker.database.read() as session:
        found = set(session.scalars(select(Run.target).where(Run.project_id == tracker.project_id).distinct()))
    own = [target for target in tracker.settings.targets if target in found]
    return list(dict.fromkeys([*own, *sorted(found)])) or tracker.settings.targets


def trend(steps: Sequence[Step], metric: str) -> list[float | None]:
    """Returns the metric's total at each step of a line, or None where the commit has no measurements.

    The line adds up each commit's change in shared programs, so adding or losing a shader does not move it. It is
    anchored at the real total of the run that compiled the most programs.
    """
    measured = {index: step.summary for index, step in enumerate(steps) if step.summary and step.summary.compiled}
    totals = {index: summary.totals[metric] for index, summary in measured.items() if metric in summary.totals}
    if not totals:
        return [None] * len(steps)
    changes = (step.summary.metrics.get(metric) if step.summary else None for step in steps)
    levels = list(accumulate(change.after - change.before if change else 0 for change in changes))
    anchor = max(totals, key=lambda index: (measured[index].compiled, index))
    return [totals[anchor] + level - levels[anchor] if index in totals else None for index, level in enumerate(levels)]
