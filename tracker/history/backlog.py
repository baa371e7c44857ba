"""Chooses which commits of a branch to measure next: the tip, then the middle of each gap whose ends differ.

    a . . . . . . . b      b is measured first, with a as its baseline. They differ, so
    a . . . a . . . b      the middle is measured. Nothing changed in the left half, so it is left alone.
    a . . . a . b . b
    a . . . a a b . b      The change is now pinned on one commit.

The choice depends only on the stored runs, so a watcher that is restarted carries on, and two do no work twice.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise, product

from sqlalchemy import select

from ..comparisons import summaries
from ..git import Revision
from ..project import Tracker
from ..queue.planning import Request
from ..queue.scheduling import RunOptions, request_runs
from ..runs import contents_of
from ..storage.database import now
from ..storage.schema import Priority, RegressionState, Run, RunState
from .regressions import list_regressions

# Enough to keep workers busy, and few enough that the largest changes are still pinned down first.
_MAX_PENDING_COMMITS = 4
_SECONDS_BEFORE_RETRY = 900
_INCOMPARABLE = 1.0  # As weighty as a total that doubled.
_SLIGHT = 1e-9


@dataclass(frozen=True)
class _Gap:
    left: int
    right: int
    unmeasured: Sequence[int]

    @property
    def middle(self) -> int:
        return self.unmeasured[len(self.unmeasured) // 2]


class Backlog:
    """A line of commits, oldest first, with their runs as they were when this was made."""

    def __init__(self, tracker: Tracker, shas: Sequence[str], targets: Sequence[str]) -> None:
        self._tracker, self._shas, self._targets = tracker, shas, targets
        positions = {sha: position for position, sha in enumerate(shas)}
        own = select(Run).where(Run.project_id == tracker.project_id, Run.target.in_(targets), ~Run.imported)
        self._runs: dict[int, list[Run]] = defaultdict(list)
        with tracker.database.read() as session:
            long_ago = now(session) - _SECONDS_BEFORE_RETRY
            for run in session.scalars(own.order_by(Run.id)):
                is_forgotten = run.state == RunState.FAILED and (run.finished_at or 0) < long_ago
                if run.commit.sha in positions and run.is_history and not is_forgotten:
                    self._runs[positions[run.commit.sha]].append(run)

    @property
    def runs(self) -> list[Run]:
        """The runs, oldest commit first."""
        return [run for position in sorted(self._runs) for run in self._runs[position]]

    def runs_with_pending_baseline(self) -> Iterator[Run]:
        """Yields the runs that cannot be judged yet, since the commit to compare them with is still being measured."""
        is_pending: dict[str, bool] = {}  # The latest commit so far that has a usable run, by target.
        for position in sorted(self._runs):
            usable = [run for run in self._runs[position] if run.state in (RunState.DONE, RunState.PENDING)]
            yield from (run for run in usable if is_pending.get(run.target))
            pending = {run.target for run in usable if run.state == RunState.PENDING}
            is_pending |= {run.target: run.target in pending for run in usable}

    def queue_next(self, every_commit: bool = False) -> list[Run]:
        """Requests the next runs, and returns them. With `every_commit`, it also halves gaps with equal ends."""
        tip = len(self._shas) - 1
        if not self._was_requested(tip):
            # The corpus or the tools may have changed since the baseline was measured. If not, asking costs nothing.
            baseline = max((position for position in self._runs if self._works(position)), default=0)
            return self._request([tip, baseline], Priority.TIP)
        if not self._was_requested(0):
            return self._request([0], Priority.BACKFILL)

        room = _MAX_PENDING_COMMITS - sum(map(self._is_pending, self._runs))
        weights = self._weigh(list(self._gaps())) if room > 0 else []
        ranked = sorted(weights, key=lambda each: (each[0], len(each[1].unmeasured), each[1].right), reverse=True)
        chosen = [gap for weight, gap in ranked if weight or every_commit][:room]
        positions = [
            position for gap in chosen for position in (gap.middle, *filter(self._works, (gap.left, gap.right)))
        ]
        if not any(map(self._is_pending, self._runs)):
            positions += self._outdated_regressions()
        return self._request(positions, Priority.BACKFILL) if positions else []

    def _outdated_regressions(self) -> Iterator[int]:
        """Yields the sides of regressions that were found with other tools, and the latest commit to show a fix."""
        done = [run for run in self.runs if run.state == RunState.DONE]
        current = {run.commit_id for run in self.runs if done and run.environment == done[-1].environment}
        positions = {run.id: position for position, runs in self._runs.items() for run in runs}
        for regression in list_regressions(self._tracker, RegressionState.OPEN):
            sides = (regression.before_id, regression.after_id)
            if done and regression.commit_id not in current and all(side in positions for side in sides):
                yield from (*(positions[side] for side in sides), positions[done[-1].id])

    def _request(self, positions: Sequence[int], priority: Priority) -> list[Run]:
        requests = [Request(Revision(self._shas[position])) for position in dict.fromkeys(positions)]
        requested = request_runs(self._tracker, requests, RunOptions(self._targets, priority=priority))
        return [run for by_target in requested for run in by_target.values()]

    def _gaps(self) -> Iterator[_Gap]:
        """Yields the gaps whose ends are finished. A failed or cancelled commit is neither an end nor a candidate."""
        states = (RunState.DONE, RunState.BROKEN, RunState.PENDING)
        ends = [position for position in sorted(self._runs) if self._has_run(position, *states)]
        for left, right in pairwise(ends):
            unmeasured = [position for position in range(left + 1, right) if not self._was_requested(position)]
            if unmeasured and not self._is_pending(left) and not self._is_pending(right):
                yield _Gap(left, right, unmeasured)

    def _weigh(self, gaps: Sequence[_Gap]) -> list[tuple[float, _Gap]]:
        """Weighs the change over each gap. Between two broken commits, the working ones around them decide."""
        working = [position for position in sorted(self._runs) if self._works(position)]
        around = {inside: ends for ends in pairwise(working) for inside in range(*ends)}
        pairs = {ends: self._pairs(*ends) for gap in gaps if (ends := around.get(gap.left))}
        differing = [pair for each in pairs.values() for pair in each if pair and len({*map(contents_of, pair)}) > 1]
        found = summaries(self._tracker, differing)

        def change(pair: tuple[Run, Run] | None) -> float:
            if pair is None:
                return _INCOMPARABLE
            if (summary := found.get((pair[0].id, pair[1].id))) is None:
                return 0
            if summary.lost or summary.gained:
                return _INCOMPARABLE
            shares = [metric.relative for metric in summary.metrics.values() if metric.helped or metric.hurt]
            # Gains and losses that cancel are a change too.
            return max((_INCOMPARABLE if share is None else abs(share) + _SLIGHT for share in shares), default=0)

        def weight(gap: _Gap) -> float:
            if self._works(gap.left) != self._works(gap.right):
                return _INCOMPARABLE
            if gap.left in around:
                return max(map(change, pairs[around[gap.left]]), default=0)
            # Under a broken tip, the latest commit that works has yet to be found.
            return _SLIGHT if gap.left >= max(working, default=0) else 0

        return [(weight(gap), gap) for gap in gaps]

    def _pairs(self, left: int, right: int) -> list[tuple[Run, Run] | None]:
        """Returns the latest runs that can be compared, or None, for each target that both commits have."""
        pairs = []
        for target in self._targets:
            sides = (
                [run for run in self._runs[position] if run.target == target and run.state == RunState.DONE]
                for position in (left, right)
            )
            if candidates := list(product(*sides)):
                alike = [(old, new) for old, new in candidates if old.environment == new.environment]
                pairs.append(max(alike, key=lambda pair: (pair[0].corpus == pair[1].corpus, pair[1].id), default=None))
        return pairs

    def _was_requested(self, position: int) -> bool:
        return {run.target for run in self._runs.get(position, ())} >= set(self._targets)

    def _has_run(self, position: int, *states: RunState) -> bool:
        return any(run.state in states for run in self._runs.get(position, ()))

    def _works(self, position: int) -> bool:
        return self._has_run(position, RunState.DONE)

    def _is_pending(self, position: int) -> bool:
        return self._has_run(position, RunState.PENDING)
