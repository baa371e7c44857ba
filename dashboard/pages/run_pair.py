"""Finds the two runs that a URL names, and caches their comparison for the sections and requests that follow."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Self

from ...reports.comparison import Comparison
from ...service.comparisons import compare_runs, verify_pair, version_of
from ...service.projects import Project
from ...service.queue import batch_progress
from ...service.runs import get_runs, runs_on_each_target
from ...service.tasks import Access, Status
from ...service.values import BatchProgress, Run
from ...support.errors import NotFoundError
from .. import urls
from ..components.formatting import headline_first
from ..framework.sections import shared_cache


@dataclass(frozen=True)
class RunPair:
    """Holds two runs at one moment. Equal pairs have the same measurements."""

    version: str
    project: Project = field(compare=False)
    before: Run = field(compare=False)
    after: Run = field(compare=False)
    pending: Sequence[BatchProgress] = field(compare=False)

    @classmethod
    def of(cls, project: Project, before: Run, after: Run) -> Self:
        pending = progress_of(project, (before, after))
        return cls(version_key(project, (before, after), pending), project, before, after, pending)

    @classmethod
    def find(cls, project: Project, query: urls.Query) -> Self:
        """Returns the runs that the URL names. Without `before`, the one run is on both sides."""
        ids = (query.number("before" if "before" in query else "after"), query.number("after"))
        before, after = (find_run(project, id_) for id_ in ids)
        if before is None or after is None:
            raise NotFoundError("This project has no such run.")
        return cls.of(project, before, after)

    @property
    def is_one_run(self) -> bool:
        return self.before.id == self.after.id

    @property
    def unmeasured(self) -> list[Run]:
        """Returns the runs that ended without measurements."""
        return [run for run in {self.before.id: self.before, self.after.id: self.after}.values() if run.error]

    @property
    def has_compilers(self) -> bool:
        """Whether both runs are finished, and their compilers can be asked for more."""
        return not (self.pending or self.unmeasured or self.before.imported or self.after.imported)

    @property
    def comparison(self) -> Comparison:
        return _compare(self)

    def verify(self, access: Access) -> Status | None:
        """Starts verifying any changed programs that have no verdict, and returns how far that has got."""
        if self.pending or self.unmeasured or not self.comparison.unverified.height:
            return None
        return verify_pair(self.project, self.before, self.after, access)

    def on_each_target(self) -> dict[str, "RunPair"]:
        """Returns this pair and its counterpart on every other target that has both runs."""
        if self.before.target != self.after.target:
            return {f"{self.before.target} → {self.after.target}": self}
        before, after = (runs_on_each_target(self.project, run) for run in (self.before, self.after))
        return {
            target: RunPair.of(self.project, before[target], run) for target, run in after.items() if target in before
        }

    @property
    def changed_metrics(self) -> list[str]:
        return headline_first(name for name, change in self.comparison.metrics.items() if change.affected)

    def link(self, **values: object) -> str:
        return urls.comparison(self.before, self.after, **values)

    def link_from(self, query: urls.Query) -> str:
        """Returns this pair's address, with the sorting, filters and pages of another view of a comparison."""
        return query.link(urls.COMPARISON, before=self.before.id, after=self.after.id)


def find_run(project: Project, run_id: int | None) -> Run | None:
    return next(iter(get_runs(project, [run_id or 0])), None)


def version_key(project: Project, runs: Sequence[Run], pending: Sequence[BatchProgress]) -> str:
    """Returns a cache key that changes with these runs' measurements and verdicts."""
    return repr((id(project), version_of(project, runs), [batch.shaders_done for batch in pending]))


def progress_of(project: Project, runs: Iterable[Run]) -> list[BatchProgress]:
    """Returns the progress of the batches that these runs wait for."""
    waiting = {run.batch_id for run in runs if run.batch_id}
    return [batch for id_, batch in batch_progress(project).items() if id_ in waiting] if waiting else []


@shared_cache(6)
def _compare(pair: RunPair) -> Comparison:
    return compare_runs(pair.project, pair.before, pair.after)
