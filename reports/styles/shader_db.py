"""Renders the layout of shader-db's report.py, to the character, with notes added at the end."""

import math
from collections.abc import Iterator

import polars as pl

from ..comparison import Comparison
from ..measurements import describe
from ..options import Options
from ..statistics import Group, MetricChange, Verdict
from ..wording import count_of
from .common import findings, first_line, note_lines, spelling

_COUNTS_ONLY = ("spills", "fills")
_VERDICTS: dict[Verdict, str] = {
    "value-includes-zero": "Inconclusive result (value mean confidence interval includes 0).",
    "relative-includes-zero": "Inconclusive result (%-change mean confidence interval includes 0).",
    "intervals-disagree": (
        "Inconclusive result (value mean confidence interval and %-change mean confidence interval disagree)."
    ),
    "helped": "{} helped.",
    "hurt": "{} HURT.",
}


def lines(comparison: Comparison, options: Options) -> Iterator[str]:
    # The loop rule: a program whose loop count changed counts for no other metric.
    loops_changed = comparison.differs([] if options.ignore_loops else ["loops"])
    changes = dict(comparison.metrics)
    if loops_changed.any():
        changes |= {name: comparison.summarise(name, ~loops_changed) for name in changes if name != "loops"}

    if not options.summary_only:
        yield from _program_lines(comparison, changes)
        yield from _one_sided_lines("LOST:   ", comparison.lost)
        yield from _one_sided_lines("GAINED: ", comparison.gained.with_columns(reason=None))

    for name, change in changes.items():
        if change.affected or not options.changes_only:
            yield from _summary(spelling(comparison, name), _subject(comparison, name), change)
            yield ""

    lost, gained = comparison.lost.height, comparison.gained.height
    if lost or gained or not options.changes_only:
        yield f"LOST:   {lost}"
        yield f"GAINED: {gained}"
    elif comparison.shared_count and changes and not any(change.affected for change in comparison.metrics.values()):
        yield "No changes."

    # Only `run` records CPU time. For its logs the script prints the line even without any.
    sides = (comparison.before, comparison.after)
    if any(side.log_format in ("shader-db", "nouveau", "radeonsi") and not side.targets for side in sides):
        yield ""
        yield f"Total CPU time (seconds): {_change(*(side.cpu_seconds or 0 for side in sides))}"
    yield from note_lines([*_loop_rule_notes(comparison, loops_changed), *findings(comparison)])


def _program_lines(comparison: Comparison, changes: dict[str, MetricChange]) -> Iterator[str]:
    pairs = comparison.is_affected.arg_true()
    names = dict(zip(pairs, describe(comparison.programs(pairs)), strict=True))
    spills, schedulers = _spill_suffixes(comparison), _scheduler_suffixes(comparison)
    for metric, change in changes.items():
        label = spelling(comparison, metric)
        for word, helped, sign in (("helped", True, -1), ("HURT", False, 1)):
            rows = [row for row in change.rows.iter_rows() if row[3] == helped]
            rows.sort(key=lambda row: sign * (row[2] - row[1]) / row[1] if row[1] else row[2])
            for pair, before, after, _ in rows:
                suffix = ("" if metric in _COUNTS_ONLY else spills.get(pair, "")) + schedulers.get(pair, "")
                yield f"{label} {word}:   {names[pair] + ': ':50}{_change(before, after)}{suffix}"
            if rows:
                yield ""


def _spill_suffixes(comparison: Comparison) -> dict[int, str]:
    changed = comparison.differs(_COUNTS_ONLY)
    spills, fills = (comparison.values(name, changed).iter_rows() for name in _COUNTS_ONLY)
    return {
        pair: f" (spills: {_change(*spill)}; fills: {_change(*fill)})"
        for (pair, *spill), (_, *fill) in zip(spills, fills, strict=True)
        if None not in (*spill, *fill)
    }


def _scheduler_suffixes(comparison: Comparison) -> dict[int, str]:
    return {
        pair: f" (scheduled: {before})" if before == after else f" (scheduled: {before} -> {after})"
        for pair, before, after in comparison.values("scheduler", comparison.is_affected).drop_nulls().iter_rows()
    }


def _one_sided_lines(prefix: str, programs: pl.DataFrame) -> Iterator[str]:
    for name, reason in programs.select(describe(programs), "reason").sort("program").iter_rows():
        yield f"{prefix}{name}"
        if reason:
            yield f"        ({first_line(reason)})"
    if programs.height:
        yield ""


def _subject(comparison: Comparison, metric: str) -> str:
    """Returns the start of a sentence about a metric. For a driver's log it is report.py's, whatever the grammar."""
    label = spelling(comparison, metric).capitalize()
    if metric in comparison.before.spellings and not comparison.before.targets:
        return f"{label} are"
    return f"{label.replace('_', ' ')} {'are' if label.endswith('s') else 'is'}"


def _summary(label: str, subject: str, change: MetricChange) -> Iterator[str]:
    yield f"total {label} in shared programs: {_change(change.before, change.after)}"
    yield f"{label} in affected programs: {_change(change.affected_before, change.affected_after)}"
    yield f"helped: {change.helped.count}"
    yield f"HURT: {change.hurt.count}"
    if change.metric.name in _COUNTS_ONLY:
        return
    both_ways = change.helped.count and change.hurt.count
    for word, group in (("helped", change.helped), ("HURT", change.hurt)):
        if group.count >= 3 or both_ways:
            yield from _spread_lines(word, group)
    value, relative = change.value_interval, change.relative_interval
    if value and relative and change.verdict:
        yield f"95% mean confidence interval for {label} value: {value.low:.2f} {value.high:.2f}"
        yield f"95% mean confidence interval for {label} %-change: {_percent(relative.low)} {_percent(relative.high)}"
        yield _VERDICTS[change.verdict].format(subject)


def _spread_lines(word: str, group: Group) -> Iterator[str]:
    absolute, relative = group.absolute, group.relative
    assert absolute and relative
    median = int(absolute.median) if isinstance(absolute.minimum, int) else absolute.median
    figures = {
        "abs": (_number(absolute.minimum), _number(absolute.maximum), f"{absolute.mean:.2f}", _number(median)),
        "rel": tuple(map(_percent, (relative.minimum, relative.maximum, relative.mean, relative.median))),
    }
    for kind, (minimum, maximum, mean, middle) in figures.items():
        yield f"{f'{word} stats ({kind})':<18} min: {minimum} max: {maximum} x\u0304: {mean} x\u0303: {middle}"


def _loop_rule_notes(comparison: Comparison, loops_changed: pl.Series) -> Iterator[str]:
    others = [name for name in comparison.metrics if name != "loops"]
    if not (loops_changed.any() and others):
        return
    counted = count_of(int(loops_changed.sum()), "program")
    yield f"the loop rule left {counted} out of every metric but loops. --ignore-loops counts them."
    for name in others:
        change = comparison.summarise(name, loops_changed)
        if change.affected:
            counts = f"{change.helped.count} helped, {change.hurt.count} HURT"
            yield f"  their {spelling(comparison, name)}: {_change(change.before, change.after)}, {counts}"


def _number(value: float) -> str:
    return str(math.floor(value)) if value - math.floor(value) < 0.01 else f"{value:.2f}"


def _percent(fraction: float) -> str:
    return "<.01%" if 0 < abs(fraction) < 0.0001 else f"{fraction * 100:.2f}%"


def _change(before: float, after: float) -> str:
    text = f"{_number(before)} -> {_number(after)}"
    return f"{text} ({_percent(after / before - 1)})" if before and after else text
