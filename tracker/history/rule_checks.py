"""Asks the project's rules whether a commit broke them, and whether a later one undid that.

A rule means here what it means to `--fail-on`, except that only what the commit did can fire it.
"""

from collections.abc import Collection, Iterable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import polars as pl
from sqlalchemy import select

from ...reports.comparison import Comparison
from ...reports.rules import Rule, parse_rule
from ..comparisons import compare_runs, contents_of, directions_of
from ..project import Tracker
from ..storage.blobs import value_hash
from ..storage.schema import Metric, Run

Causes = dict[str, str]  # Each rule that fires, and why.

_MOST_SHADERS_KEPT = 1000


def project_rules(tracker: Tracker) -> list[Rule]:
    return [parse_rule(text, tracker.metric_table) for text in tracker.settings.rules]


def idle_rules(tracker: Tracker) -> list[Rule]:
    """Those about a metric that is neither a known one nor one that a run has had, which suggests a misspelling."""
    table = tracker.metric_table
    with tracker.database.read() as session:
        measured = set(session.scalars(select(Metric.name).where(Metric.project_id == tracker.project_id)))
    known = measured | {metric.name for metric in table}
    return [rule for rule in project_rules(tracker) if not rule.is_event and table[rule.name].name not in known]


class _Change(NamedTuple):
    """What happened from one run to another."""

    causes: Causes
    shaders: frozenset[str] | None  # Those that differ in any way. None where they are too many to be worth keeping.

    @classmethod
    def from_json(cls, fields: list[Any]) -> "_Change":
        return cls(fields[0], None if fields[1] is None else frozenset(fields[1]))


class RuleChecker:
    """Takes finished runs. Each answer is stored, so a long history costs only its new commits."""

    def __init__(self, tracker: Tracker) -> None:
        self._tracker = tracker
        self._rules = project_rules(tracker)
        self._judge = value_hash(directions_of(tracker), [rule.text for rule in self._rules])
        self._changes = tracker.memos("change", _Change.from_json)
        self._remains = tracker.memos("remains", bool)
        self._changes.fetch()
        self._remains.fetch()
        self._change_of: dict[tuple[Run, Run], _Change] = {}
        self._touched = lru_cache(maxsize=4)(self._find_touched)

    def causes(self, before: Run, after: Run) -> Causes:
        return {} if contents_of(before) == contents_of(after) else self._change(before, after).causes

    def find_fix(
        self, causes: Collection[str], before: Run, after: Run, changes: Iterable[tuple[Run, Run]]
    ) -> Run | None:
        """The first run at which the shaders that changed from `before` to `after` break none of those rules.

        Looking only at them, a gain elsewhere cannot hide the regression, and a loss elsewhere cannot hide its fix.
        `changes` has the later runs that differ from the one before, each after that one.
        """
        rules = [rule for rule in self._rules if rule.text in causes]
        hurt = self._change(before, after).shaders
        regression = self._basis(before, after)
        for previous, later in changes:
            touched = self._change(previous, later).shaders
            if hurt is not None and touched is not None and hurt.isdisjoint(touched):
                continue
            basis = value_hash(regression, contents_of(later))
            if (remains := self._remains.get(basis)) is None:
                remains = self._remains.keep(basis, self._stands(rules, before, after, previous, later))
            if not remains:
                return later
        return None

    def _stands(self, rules: Sequence[Rule], before: Run, after: Run, previous: Run, later: Run) -> bool:
        """Whether the regression, which still stood at `previous`, still stands at `later`."""
        hurt = self._touched(before, after)
        if hurt.isdisjoint(self._touched(previous, later)):
            return True
        then, now = self._compare(before, after), self._compare(before, later)
        comparable = pl.col("shader").is_in(list(hurt - _incomparable(then) - _incomparable(now)))
        then, now = then.narrowed(comparable), now.narrowed(comparable)
        # Neither editing or removing the shaders that broke the rules, nor losing their programs, is a fix.
        return not _check(rules, then) or now.lost.height > then.lost.height or bool(_check(rules, now))

    def _change(self, before: Run, after: Run) -> _Change:
        if (before, after) not in self._change_of:
            basis = self._basis(before, after)
            if (change := self._changes.get(basis)) is None:
                comparison = self._compare(before, after)
                shaders = _touched(comparison)
                kept = sorted(shaders) if len(shaders) <= _MOST_SHADERS_KEPT else None
                change = self._changes.keep(basis, [_check(self._rules, comparison), kept])
            self._change_of[before, after] = change
        return self._change_of[before, after]

    def _find_touched(self, before: Run, after: Run) -> frozenset[str]:
        shaders = self._change(before, after).shaders
        return _touched(self._compare(before, after)) if shaders is None else shaders

    def _basis(self, before: Run, after: Run) -> str:
        return value_hash(self._judge, contents_of(before), contents_of(after))

    def _compare(self, before: Run, after: Run) -> Comparison:
        return compare_runs(self._tracker, before, after)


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
    old, new = (side.frame["shader"] for side in (comparison.before, comparison.after))
    on_one_side = set() if old.equals(new) else set(old) ^ set(new)
    return {*comparison.set_aside.edited, *on_one_side}


def _touched(comparison: Comparison) -> frozenset[str]:
    """The shaders that differ in any way."""
    programs = (
        comparison.programs(comparison.is_affected.arg_true()),
        comparison.code_changed,
        comparison.lost,
        comparison.gained,
        comparison.failures.filter("new"),
    )
    return frozenset(_incomparable(comparison).union(*(frame["shader"] for frame in programs)))
