"""Builds a comparison as JSON data. docs/reference/json.md describes every field."""

from dataclasses import asdict
from typing import Any

import polars as pl

from ..comparison import Comparison
from ..measurements import KEY, Measurements
from ..options import Options
from ..statistics import MetricChange

# Rises only when a field changes its meaning or goes.
VERSION = 1


def document(comparisons: list[Comparison], options: Options) -> dict[str, Any]:
    return {"version": VERSION, "comparisons": [_comparison(comparison, options) for comparison in comparisons]}


def _comparison(comparison: Comparison, options: Options) -> dict[str, Any]:
    lists = {
        "lost": comparison.lost.select(*KEY, "reason"),
        "gained": comparison.gained.select(*KEY, "reason"),
        "failures": comparison.failures.select(*KEY, "status", "error", "new"),
        "started_spilling": comparison.started_spilling.select(KEY),
        "code_changed": comparison.code_changed.select(KEY),
    }
    result = {
        "target": comparison.target,
        "before": _side(comparison.before),
        "after": _side(comparison.after),
        "grade": comparison.assessment.grade.value,
        "verdict": comparison.assessment.sentence,
        "counts": {
            "shared": comparison.shared_count,
            "affected": int(comparison.is_affected.sum()),
            "miscompiled": comparison.miscompiled.height,
            **{name: programs.height for name, programs in lists.items()},
        },
        "metrics": {
            name: _metric(change)
            for name, change in comparison.metrics.items()
            if change.affected or not options.changes_only
        },
        "notes": comparison.notes,
    }
    if comparison.compile_time:
        result["compile_time"] = asdict(comparison.compile_time)
    if options.summary_only:
        return result
    programs = {"affected": _affected(comparison), **{name: programs.to_dicts() for name, programs in lists.items()}}
    return {**result, "programs": programs, "set_aside": asdict(comparison.set_aside)}


def _side(side: Measurements) -> dict[str, Any]:
    compiled = (side.frame["status"] == "ok").sum()
    return {"name": side.name, "compiled": compiled, "partial": side.partial, "cpu_seconds": side.cpu_seconds}


def _metric(change: MetricChange) -> dict[str, Any]:
    intervals = {"value_interval": change.value_interval, "relative_interval": change.relative_interval}
    return {
        "unit": change.metric.unit or None,
        "better": "higher" if change.metric.higher_is_better else "lower",
        "programs": change.programs,
        "before": change.before,
        "after": change.after,
        "relative": change.relative,
        "affected_before": change.affected_before,
        "affected_after": change.affected_after,
        "helped": asdict(change.helped),
        "hurt": asdict(change.hurt),
        **{name: interval and [interval.low, interval.high] for name, interval in intervals.items()},
        "verdict": change.verdict,
    }


def _affected(comparison: Comparison) -> list[dict[str, Any]]:
    pairs: pl.Series = comparison.is_affected.arg_true()
    rows = comparison.programs(pairs).select(KEY).to_dicts()
    programs = {pair: {**row, "changes": {}} for pair, row in zip(pairs, rows, strict=True)}
    for name, change in comparison.metrics.items():
        for pair, before, after in change.rows["pair", "before", "after"].iter_rows():
            programs[pair]["changes"][name] = [before, after]
    return list(programs.values())
