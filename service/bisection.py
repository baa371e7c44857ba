"""Finds the commit between two that changed a total, changed one shader, or LOST some programs.

Other commits move totals too, so a commit is not just good or bad. The search keeps whichever half has more of the
change. It therefore ends at a commit that itself moved things the same way, even where several did.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import polars as pl

from ..reports.comparison import Comparison
from ..reports.measurements import KEY
from ..support.errors import InputError
from ..tracker.checks import check_request
from ..tracker.comparisons import compare_runs
from ..tracker.explanations import find_shader
from ..tracker.git import Revision
from ..tracker.queue.planning import Request
from ..tracker.queue.scheduling import RunOptions, request_runs
from ..tracker.remotes import BranchReader
from ..tracker.runs import check_finished, runs_like, short_sha, side_name
from ..tracker.shaders import Selection, project_shaders
from ..tracker.storage.schema import Run, RunState
from .projects import Project
from .tasks import finish_task


@dataclass(frozen=True)
class Question:
    target: str
    metric: str | None = None  # Without one, the question is which commit LOST programs.
    shader: str | None = None


@dataclass(frozen=True)
class Culprit:
    before: Run
    after: Run
    skipped: Sequence[str]  # The commits between those two, which could not be judged and may be the cause.
    comparison: Comparison
    share: float  # Of the whole change.
    merges: Sequence[Run] = ()  # Those that brought it in, outermost first.
    requested: int = 0  # How many runs the search asked for.


def bisect(project: Project, good: str, bad: str, question: Question, tell: Callable[[Run, str], None]) -> Culprit:
    """Finds the commit that made a change. `tell` gets each commit's run with what it showed."""
    ends = [project.repository.resolve(name) for name in (good, bad)]
    if any(end.worktree for end in ends):
        raise InputError("both ends must be commits. To judge uncommitted changes, use `shaderdelta review`.")
    if question.shader is not None:
        names = [shader.name for shader in project_shaders(project)]
        question = replace(question, shader=find_shader(question.shader, names))
    return _Bisection(project, question, tell).search(ends[0].sha, ends[1].sha)


class _Bisection:
    def __init__(self, project: Project, question: Question, tell: Callable[[Run, str], None]) -> None:
        self._project, self._question, self._tell = project, question, tell
        self._git = BranchReader(project.repository.path)
        self._requested = 0
        self._runs: dict[str, Run] = {}
        self._lost = pl.DataFrame()
        self._direction = 1  # Or -1, where the change is an improvement.

    def search(self, good: str, bad: str) -> Culprit:
        """Searches from `good`, or from the merge base if that is no ancestor of `bad`, as `git bisect` does."""
        line = self._git.line_of_commits(good, bad)
        if len(line) < 2:
            raise InputError(f"{short_sha(bad)} has no commits that {short_sha(good)} lacks. The older one goes first.")
        first, last = self._measure([line[0], line[-1]])
        for run in (first, last):
            if run.state == RunState.BROKEN:
                raise InputError(f"{side_name(run)} cannot be measured, so it cannot be an end: {run.error}")
        whole = self._aim(first, last)
        self._tell(first, self._judgement(has_change=False))
        self._tell(last, self._judgement(has_change=True))
        self._runs = {run.commit.sha: run for run in runs_like(self._project, first)} | self._runs
        culprit = self._search_line(line)
        return replace(culprit, share=self._change(culprit.comparison) / whole, requested=self._requested)

    def _aim(self, first: Run, last: Run) -> float:
        """Settles what `_change` counts, and returns how much of it there is."""
        comparison = self._compare(first, last)
        ends = f"between {side_name(first)} and {side_name(last)} on {last.target}"
        if self._question.metric is None:
            self._lost = comparison.lost
            if self._lost.is_empty():
                raise InputError(f"no program is LOST {ends}")
        elif not comparison.shared_count:
            raise InputError(f"there is nothing to compare {ends}, since no program compiled at both. Try --lost.")
        else:
            self._question = replace(self._question, metric=comparison.choose_metric(self._question.metric))
            if not (change := self._change(comparison)):
                raise InputError(f"the total of {self._question.metric} did not change {ends}")
            self._direction = 1 if change > 0 else -1
        return self._change(comparison)

    def _judgement(self, *, has_change: bool) -> str:
        if self._direction < 0:
            return "improved" if has_change else "not improved"
        return "bad" if has_change else "good"

    def _search_line(self, line: Sequence[str]) -> Culprit:
        low, high = 0, len(line) - 1
        skipped: set[int] = set()
        comparison = self._compare(self._runs[line[low]], self._runs[line[high]])
        while (middle := self._choose(line, low, high, skipped)) is not None:
            (run,) = self._measure([line[middle]])
            if run.state == RunState.BROKEN:
                skipped.add(middle)
                self._tell(run, "skipped, since it is broken")
                continue
            earlier, later = self._compare(self._runs[line[low]], run), self._compare(run, self._runs[line[high]])
            if self._change(earlier) + self._change(later) < self._change(comparison) / 2:
                skipped.add(middle)
                self._tell(run, "skipped, since the programs in question did not compile")
            elif self._change(earlier) >= self._change(later):
                high, comparison = middle, earlier
                self._tell(run, self._judgement(has_change=True))
            else:
                low, comparison = middle, later
                self._tell(run, self._judgement(has_change=False))
        culprit = Culprit(self._runs[line[low]], self._runs[line[high]], line[low + 1 : high], comparison, share=1)
        return culprit if culprit.skipped else self._search_merged(culprit)

    def _search_merged(self, culprit: Culprit) -> Culprit:
        """Goes into a merged branch if that has most of the change by itself. Otherwise the merge is the cause."""
        start = culprit.before.commit.sha
        for parent in self._git.parents(culprit.after.commit.sha):
            if self._git.is_ancestor(parent, start) or not self._git.are_related(parent, start):
                continue
            line = self._git.line_of_commits(start, parent)
            first, last = self._measure([line[0], line[-1]])
            if RunState.BROKEN in (first.state, last.state):
                self._tell(last, "skipped, since an end of this merged branch is broken")
            elif self._change(self._compare(first, last)) < self._change(culprit.comparison) / 2:
                self._tell(last, self._judgement(has_change=False))
            else:
                self._tell(last, f"{self._judgement(has_change=True)}, so the search goes on in this merged branch")
                inner = self._search_line(line)
                return replace(inner, merges=[culprit.after, *inner.merges])
        return culprit

    def _choose(self, line: Sequence[str], low: int, high: int, skipped: set[int]) -> int | None:
        """Picks a commit that was measured before, or else the middle of the widest stretch with no skipped one."""
        inside = range(low + 1, high)
        if measured := [index for index in inside if line[index] in self._runs and index not in skipped]:
            return min(measured, key=lambda index: abs(2 * index - low - high))
        stops = [low, *(index for index in inside if index in skipped), high]
        left, right = max(pairwise(stops), key=lambda stretch: stretch[1] - stretch[0])
        return (left + right) // 2 if right - left > 1 else None

    def _change(self, comparison: Comparison) -> float:
        """Returns how much of what is sought happened in this comparison."""
        if (metric := self._question.metric) is None:
            lost, gained = (
                frame.join(self._lost, on=KEY, how="semi", nulls_equal=True).height
                for frame in (comparison.lost, comparison.gained)
            )
            return lost - gained
        return self._direction * comparison.summarise(metric).worsening if metric in comparison.common_metrics else 0

    def _compare(self, before: Run, after: Run) -> Comparison:
        if self._question.metric is None and (check := check_request(self._project, [(before, after)])):
            finish_task(self._project, check)  # A miscompile is LOST too, and a passing fault is not.
        comparison = compare_runs(self._project, before, after)
        shader = self._question.shader
        return comparison if shader is None else comparison.narrowed(pl.col("shader") == shader)

    def _measure(self, shas: Sequence[str]) -> list[Run]:
        if new := [sha for sha in shas if sha not in self._runs]:
            target, shader = self._question.target, self._question.shader
            requests = [Request(Revision(sha)) for sha in new]
            options = RunOptions([target], Selection([shader] if shader else []))
            requested = request_runs(self._project, requests, options)
            self._requested += len(new)
            runs = self._project.scheduler.wait([by_target[target] for by_target in requested])
            check_finished(runs)
            self._runs |= {run.commit.sha: run for run in runs}
        return [self._runs[sha] for sha in shas]
