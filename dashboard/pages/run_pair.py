"""Finds the two runs that a URL names, and caches their comparison for the sections and requests that follow."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Self

from ...reports.comparison import Comparison
from ...tracker.comparisons import compare_runs, contents_of
from ...tracker.project import Tracker
from ...tracker.queue.status import BatchProgress, batch_progress
from ...tracker.runs import get_run, runs_on_each_target
from ...tracker.storage.schema import Run
from .. import urls
from ..components.formatting import headline_first
from ..framework.sections import NotFoundError, shared_cache


@dataclass(frozen=True)
class RunPair:
    """Holds two runs at one moment. Equal pairs have the same measurements."""

    version: str
    tracker: Tracker = field(compare=False)
    before: Run = field(compare=False)
    after: Run = field(compare=False)
    pending: Sequence[BatchProgress] = field(compare=False)

    @classmethod
    def of(cls, tracker: Tracker, before: Run, after: Run) -> Self:
        pending = progress_of(tracker, (before, after))
        contents = [(run.id, run.finished_at, contents_of(run)) for run in (before, after)]
        version = repr((id(tracker), contents, [batch.shaders_done for batch in pending]))
        return cls(version, tracker, before, after, pending)

    @classmethod
    def find(cls, tracker: Tracker, query: urls.Query) -> Self:
        """Returns the runs that the URL names. Without `before`, the one run is on both sides."""
        ids = (query.number("before" if "before" in query else "after"), query.number("after"))
        before, after = (get_run(tracker, id_ or 0) for id_ in ids)
        if before is None or after is None:
            raise NotFoundError("This project has no such run.")
        return cls.of(tracker, before, after)

    @property
    def is_one_run(self) -> bool:
        return self.before.id == self.after.id

    @property
    def unmeasured(self) -> list[Run]:
        """Returns the runs that ended without measurements."""
        return [run for run in {self.before.id: self.before, self.after.id: self.after}.values() if run.error]

    @property
    def comparison(self) -> Comparison:
        return _compare(self)

    def on_each_target(self) -> dict[str, "RunPair"]:
        """Returns this pair and its counterpart on every other target that has both runs."""
        if self.before.target != self.after.target:
            return {f"{self.before.target} → {self.after.target}": self}
        before, after = (runs_on_each_target(self.tracker, run) for run in (self.before, self.after))
        return {
            target: RunPair.of(self.tracker, before[target], run) for target, run in after.items() if target in before
        }

    @property
    def changed_metrics(self) -> list[str]:
        return headline_first(name for name, change in self.comparison.metrics.items() if change.affected)

    def link(self, **values: object) -> str:
        return urls.comparison(self.before, self.after, **values)


def progress_of(tracker: Tracker, runs: Iterable[Run]) -> list[BatchProgress]:
    """Returns the progress of the batches that these runs wait for."""
    waiting = {run.batch_id for run in runs if run.batch_id}
    return [batch for id_, batch in batch_progress(tracker).items() if id_ in waiting] if waiting else []


@shared_cache(6)
def _compare(pair: RunPair) -> Comparison:
    return compare_runs(pair.tracker, pair.before, pair.after)
