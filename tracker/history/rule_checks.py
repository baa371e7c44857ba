"""Asks the project's rules whether a commit broke them, and whether a later one undid that.

A rule means here what it means to `--fail-on`, except that only what the commit did can fire it.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import polars as pl

from ...reports.comparison import Comparison
from ...reports.measurements import Measurements
from ...reports.rules import Rule, parse_rule, why_idle
from ..comparisons import compare_runs, directions_of
from ..project import Tracker
from ..runs import contents_of
from ..settings import DEFAULT_RULES
from ..storage.blobs import value_hash
from ..storage.schema import Run

Causes = dict[str, str]  # Each rule that fires, and why.

_MAX_SHADERS_KEPT = 1000
_STAND_INS = ("code_size", "registers", "vgprs", "max_waves")


def rules_for(tracker: Tracker, metrics: Collection[str]) -> list[Rule]:
    """Returns the project's rules for runs with these metrics.

    The defaults watch instructions and cycles. Where a toolchain reports neither, they watch its code size and
    registers instead, or failing those, all that it reports.
    """
    texts = list(tracker.settings.rules)
    if texts == DEFAULT_RULES and metrics and not {"instructions", "cycles"} & set(metrics):
        watched = [name for name in _STAND_INS if name in metrics] or metrics
        texts = [*(text for text in texts if ">" not in text), *(f"{name}>0.5%" for name in watched)]
    return [parse_rule(text, tracker.metric_table) for text in texts]


def idle_rules(tracker: Tracker, sides: Sequence[Measurements]) -> dict[str, str]:
    """Returns each of the project's rules that can fire on none of these sides, with the reason."""
    reasons: dict[str, list[str | None]] = defaultdict(list)
    for side in (side for side in sides if side.metrics):
        for rule in rules_for(tracker, side.metrics):
            reasons[rule.text].append(why_idle(rule, side, tracker.metric_table))
    return {text: str(why[0]) for text, why in reasons.items() if all(why)}


class _Change(NamedTuple):
    """What happened from one run to another."""

    causes: Causes
    shaders: frozenset[str] | None  # Those that differ in any way. None where they are too many to be worth keeping.

    @classmethod
    def from_json(cls, fields: list[Any]) -> "_Change":
        return cls(fields[0], None if fields[1] is None else frozenset(fields[1]))


class RuleChecker:
    """Applies the rules to finished runs. Each answer is stored, so a long history costs only its new commits."""

    def __init__(self, tracker: Tracker) -> None:
        self._tracker = tracker
        self._judge = value_hash(directions_of(tracker), tracker.settings.rules)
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
        """Returns the first run at which the shaders that changed from `before` to `after` break no such rule.

        Looking only at them, a gain elsewhere cannot hide the regression, and a loss elsewhere cannot hide its fix.
        `changes` has the later runs that differ from the one before, each after that one.
        """
        rules = [parse_rule(text, self._tracker.metric_table) for text in causes]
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
        """Returns whether the regression, which still stood at `previous`, still stands at `later`."""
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
                kept = sorted(shaders) if len(shaders) <= _MAX_SHADERS_KEPT else None
                rules = rules_for(self._tracker, comparison.common_metrics)
                change = self._changes.keep(basis, [_check(rules, comparison), kept])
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
    """Returns the shaders that were edited, added or removed. One that a log never names counts as removed."""
    old, new = (side.frame["shader"] for side in (comparison.before, comparison.after))
    on_one_side = set() if old.equals(new) else set(old) ^ set(new)
    return {*comparison.set_aside.edited, *on_one_side}


def _touched(comparison: Comparison) -> frozenset[str]:
    """Returns the shaders that differ in any way."""
    programs = (
        comparison.programs(comparison.is_affected.arg_true()),
        comparison.code_changed,
        comparison.lost,
        comparison.gained,
        comparison.failures.filter("new"),
    )
    return frozenset(_incomparable(comparison).union(*(frame["shader"] for frame in programs)))
