"""Asks the project's rules whether a commit broke them, and whether a later one undid that.

A rule means here what it means to `--fail-on`, except that only what the commit did can fire it.
"""

from collections.abc import Callable, Collection, Iterable, Sequence
from functools import partial
from itertools import chain, pairwise

import polars as pl
from sqlalchemy import select

from ...reports.comparison import Comparison
from ...reports.rules import Rule, parse_rule
from ..comparisons import compare_runs, contents_of
from ..project import Tracker
from ..storage.blobs import value_hash
from ..storage.database import upsert
from ..storage.schema import Metric, RuleCheck, Run

Causes = dict[str, str]  # Each rule that fires, and why.


def project_rules(tracker: Tracker) -> list[Rule]:
    return [parse_rule(text, tracker.metric_table) for text in tracker.settings.rules]


def idle_rules(tracker: Tracker) -> list[Rule]:
    """Those about a metric that is neither a known one nor one that a run has had, which suggests a misspelling."""
    table = tracker.metric_table
    with tracker.database.read() as session:
        measured = set(session.scalars(select(Metric.name).where(Metric.project_id == tracker.project_id)))
    known = measured | {metric.name for metric in table}
    return [rule for rule in project_rules(tracker) if not rule.is_event and table[rule.name].name not in known]


class RuleChecker:
    """Takes finished runs. Each answer is stored, so a long history costs only its new commits."""

    def __init__(self, tracker: Tracker) -> None:
        self._tracker = tracker
        self._rules = project_rules(tracker)
        self._directions = value_hash([metric.name for metric in tracker.metric_table if metric.higher_is_better])
        self._touched_shaders: dict[object, set[str]] = {}
        stored = select(RuleCheck.basis, RuleCheck.causes).where(RuleCheck.project_id == tracker.project_id)
        with tracker.database.read() as session:
            self._answers: dict[str, Causes] = {basis: causes for basis, causes in session.execute(stored)}  # noqa: C416

    def causes(self, before: Run, after: Run) -> Causes:
        if contents_of(before) == contents_of(after):
            return {}
        return self._remembered(self._rules, [before, after], lambda: _check(self._rules, self._compare(before, after)))

    def find_fix(self, causes: Collection[str], before: Run, after: Run, later_runs: Iterable[Run]) -> Run | None:
        """The first run at which the shaders that changed from `before` to `after` break none of those rules.

        Looking only at them, a gain elsewhere cannot hide the regression, and a loss elsewhere cannot hide its fix.
        """
        rules = [rule for rule in self._rules if rule.text in causes]
        alike = (run for run in later_runs if run.environment == after.environment)
        for previous, later in pairwise(chain([after], alike)):
            if contents_of(previous) != contents_of(later):
                remaining = partial(self._remaining, rules, before, after, previous, later)
                if not self._remembered(rules, [before, after, later], remaining):
                    return later
        return None

    def _remaining(self, rules: Sequence[Rule], before: Run, after: Run, previous: Run, later: Run) -> Causes:
        """Why the regression, which still stood at `previous`, still stands at `later`."""
        texts = [rule.text for rule in rules]
        hurt = self._touched(before, after)
        if hurt.isdisjoint(self._touched(previous, later)):
            return dict.fromkeys(texts, "the shaders that broke it have not changed")
        then, now = self._compare(before, after), self._compare(before, later)
        comparable = pl.col("shader").is_in(list(hurt - _incomparable(then) - _incomparable(now)))
        then, now = then.narrowed(comparable), now.narrowed(comparable)
        if not _check(rules, then):
            return dict.fromkeys(texts, "the shaders that broke it were edited or removed")
        if now.lost.height > then.lost.height:
            return dict.fromkeys(texts, "the programs that broke it are LOST")
        return _check(rules, now)

    def _touched(self, before: Run, after: Run) -> set[str]:
        """The shaders that differ in any way. One commit is compared once, however many regressions it might fix."""
        key = (contents_of(before), contents_of(after))
        if key not in self._touched_shaders:
            comparison = self._compare(before, after)
            self._touched_shaders[key] = _changed(comparison) | _incomparable(comparison)
        return self._touched_shaders[key]

    def _compare(self, before: Run, after: Run) -> Comparison:
        return compare_runs(self._tracker, before, after)

    def _remembered(self, rules: Sequence[Rule], runs: Sequence[Run], answer: Callable[[], Causes]) -> Causes:
        basis = value_hash(self._directions, [rule.text for rule in rules], *map(contents_of, runs))
        if basis not in self._answers:
            self._answers[basis] = answer()
            row = {"project_id": self._tracker.project_id, "basis": basis, "causes": self._answers[basis]}
            with self._tracker.database.write() as session:
                session.execute(upsert(session, RuleCheck).values(row).on_conflict_do_nothing())
        return self._answers[basis]


def _check(rules: Sequence[Rule], comparison: Comparison) -> Causes:
    comparison = _without(comparison, _incomparable(comparison))
    already_miscompiled = set(comparison.before.frame.filter(status="miscompiled")["shader"])
    causes = {}
    for rule in rules:
        judged = _without(comparison, already_miscompiled) if rule.name == "miscompiled" else comparison
        if (rule.is_event or judged.shared_count) and (cause := rule.check(judged)):
            causes[rule.text] = cause
    return causes


def _without(comparison: Comparison, shaders: set[str]) -> Comparison:
    return comparison.narrowed(~pl.col("shader").is_in(list(shaders))) if shaders else comparison


def _incomparable(comparison: Comparison) -> set[str]:
    """The shaders that were edited, added or removed. Without hashes, one that a log never names counts as absent."""
    old, new = (set(side.frame["shader"]) for side in (comparison.before, comparison.after))
    return {*comparison.set_aside.edited, *(old ^ new)}


def _changed(comparison: Comparison) -> set[str]:
    programs = (
        comparison.affected,
        comparison.code_changed,
        comparison.lost,
        comparison.gained,
        comparison.failures.filter("new"),
    )
    return {shader for frame in programs for shader in frame["shader"]}
