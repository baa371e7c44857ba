"""Writes an experiment's report: as text, as Markdown or as JSON."""

import json
import shlex
from collections.abc import Iterator, Sequence

from ..options import Options
from ..render import render_lines as comparison_lines
from ..styles import markdown
from ..styles.common import for_terminal
from ..wording import aligned, count_of, number, signed_fraction
from .analysis import Analysis
from .conclusions import conclusions
from .findings import ablation, trade_off
from .json_document import document
from .resampling import Estimate

_COLUMNS = ("Candidate", "Total", "Change", "95% interval", "Geomean", "95% interval", "Helped", "HURT", "Groups")
_MAX_SEARCH_ROWS = 10

Table = tuple[Sequence[str], list[Sequence[str]]]


def render_lines(name: str, baseline: str, analysis: Analysis, style: str | None) -> Iterator[str]:
    """Yields the report. With no style it is a summary, and a script's style adds that report for each candidate."""
    if style == "json":
        yield json.dumps(document(name, baseline, analysis), indent=1)
    elif style == "markdown":
        yield from _markdown(name, baseline, analysis)
    else:
        yield from map(for_terminal, _text(name, baseline, analysis))
        for index, label in enumerate(analysis.labels if style else ()):
            comparisons = [each.outcomes[index].comparison for each in analysis.targets.values()]
            yield from ("", for_terminal(f"== {label}"), "")
            yield from comparison_lines(comparisons, style or "", Options(summary_only=True))


def _estimate_cells(estimate: Estimate | None) -> tuple[str, str]:
    if estimate is None:
        return "n/a", ""
    low, high = estimate.interval.low, estimate.interval.high
    return signed_fraction(estimate.value), f"{signed_fraction(low)} to {signed_fraction(high)}" if low or high else ""


def short_label(analysis: Analysis, candidate: int) -> str:
    """Returns a candidate's values without the knobs' names."""
    return ", ".join(analysis.design.shown(analysis.design.points[candidate]))


def _metric_table(analysis: Analysis, target: str, metric: str, baseline_total: str) -> Table:
    """Returns one metric's table.

    A candidate that LOST programs has a total over fewer, so its row also shows the baseline's total over those.
    """
    rows: list[Sequence[str]] = []
    for index, effect in enumerate(analysis.targets[target].effects(metric)):
        if effect:
            change = effect.change
            estimates = (*_estimate_cells(effect.total), *_estimate_cells(effect.geometric_mean))
            counts = map(str, (change.helped.count, change.hurt.count, effect.groups))
            before, after = number(change.before), number(change.after)
            total = after if before == baseline_total else f"{before} -> {after}"
            rows.append((short_label(analysis, index), total, *estimates, *counts))
    return _COLUMNS, rows


def remarks(analysis: Analysis, target: str, candidate: int) -> list[str]:
    outcomes = analysis.targets[target]
    comparison = outcomes.outcomes[candidate].comparison
    counts = {
        "miscompiled": comparison.miscompiled.height,
        "LOST": comparison.lost.height,
        "GAINED": comparison.gained.height,
        "started to spill": comparison.started_spilling.height,
        "not verified": comparison.unverified.height,
    }
    found = [f"{count} {event}" for event, count in counts.items() if count]
    if (winner := outcomes.beaten_by[candidate]) is not None:
        found.append(f"beaten by {short_label(analysis, winner)}")
    if (twin := analysis.same_code_as[candidate]) != candidate:
        found.append(f"same {'code' if analysis.sees_code else 'metrics'} as {short_label(analysis, twin)}")
    return found + ["tied"] * (candidate in analysis.tied)


def _overview(analysis: Analysis, target: str, candidates: Sequence[int]) -> Table:
    metrics = _shown_metrics(analysis, target)
    rows: list[Sequence[str]] = []
    for index in candidates:
        effects = (analysis.targets[target].effects(metric)[index] for metric in metrics)
        changes = (_estimate_cells(effect.total if effect else None)[0] for effect in effects)
        rows.append((short_label(analysis, index), *changes, "; ".join(remarks(analysis, target, index))))
    return ("Candidate", *metrics, "Remarks"), rows


def _shown_metrics(analysis: Analysis, target: str) -> list[str]:
    outcomes = analysis.targets[target]
    wanted = dict.fromkeys([*outcomes.headline_metrics, analysis.objective])
    return [name for name in wanted if name in outcomes.baseline.metrics]


def best_first(analysis: Analysis) -> list[int]:
    """Returns the candidates in the order of their scores on the searched apps."""
    return analysis.ranked(analysis.searched_scores(tuple(analysis.targets)))


def ablation_table(analysis: Analysis) -> Table:
    rows: list[Sequence[str]] = [
        (each.name, each.value, signed_fraction(each.with_all), signed_fraction(each.without))
        for each in ablation(analysis)
    ]
    return ("Knob", "Value", "With it", "With the baseline's value"), rows


def _search_tables(analysis: Analysis) -> Iterator[tuple[str, Table]]:
    if (knobs := ablation_table(analysis))[1]:
        yield f"Which knobs mattered: the best candidate's change in {analysis.objective}", knobs
    if found := trade_off(analysis):
        rows: list[Sequence[str]] = [
            ("baseline", "0%", "0%")
            if at is None
            else (short_label(analysis, at), *map(signed_fraction, found.changes[at]))
            for at in found.front
        ]
        title = f"The trade-off between {' and '.join(found.metrics)}: what no allowed candidate beats in both"
        yield title, (("Candidate", *found.metrics), rows)
    chosen = [at for at in [analysis.recommendations[0].best] if at is not None]
    shown = list(dict.fromkeys([*chosen, *best_first(analysis)]))[:_MAX_SEARCH_ROWS]
    for target in analysis.targets:
        title = f"{target}: change in totals, for the {len(shown)} candidates that did best in the search"
        yield title, _overview(analysis, target, shown)


def _sections(analysis: Analysis) -> list[Iterator[tuple[str, Table]]]:
    """Returns groups of tables. Markdown folds all but the first of each."""
    if analysis.design.search:
        return [iter([table]) for table in _search_tables(analysis)]
    return [_tables(analysis, target) for target in analysis.targets]


def _tables(analysis: Analysis, target: str) -> Iterator[tuple[str, Table]]:
    yield f"{target}: change in totals", _overview(analysis, target, range(len(analysis.labels)))
    if len(analysis.tied) > 1:
        yield f"{target}: the tied sweep", _overview(analysis, target, analysis.tied)
    compiled = analysis.targets[target].baseline.frame.filter(status="ok")
    for metric in _shown_metrics(analysis, target):
        total = number(float(compiled[metric].sum()))
        title = f"{target}: {metric}, from {total} in {count_of(compiled[metric].count(), 'program')}"
        yield title, _metric_table(analysis, target, metric, total)


def _scope(name: str, baseline: str, analysis: Analysis) -> str:
    partial = next(iter(analysis.targets.values())).baseline.partial
    return (
        f"Experiment {name}: {' by '.join(axis.name for axis in analysis.design.axes)}, against {baseline}. "
        f"{count_of(len(analysis.groups), 'shader')} in {count_of(len(set(analysis.groups.values())), 'group')} "
        f"of look-alikes{f' (partial: {partial})' if partial else ''}."
    )


def _command(baseline: str, analysis: Analysis) -> str | None:
    """Returns the command that compares the baseline with the recommended candidate, if there is one."""
    if (candidate := analysis.recommendations[0].candidate) is None:
        return None
    knobs = analysis.design.knobs_at(analysis.design.points[candidate])
    assignments = ",".join(f"{knob}={value}" for knob, value in knobs.items())
    command = shlex.join(["shaderdelta", "compare", baseline, f"{baseline}:{assignments}"])
    return " ".join(filter(None, [command, next(iter(analysis.targets.values())).baseline.partial]))


def _text(name: str, baseline: str, analysis: Analysis) -> Iterator[str]:
    yield from (_scope(name, baseline, analysis), "", *conclusions(analysis))
    if command := _command(baseline, analysis):
        yield f"To see the recommended candidate's programs: {command}"
    for tables in _sections(analysis):
        for title, (heading, rows) in tables:
            yield from ("", title)
            figures = [index for index, column in enumerate(heading) if column not in ("Candidate", "Knob", "Remarks")]
            yield from (f"  {line}" for line in aligned([heading, *rows], figures))


def _markdown(name: str, baseline: str, analysis: Analysis) -> Iterator[str]:
    first, *others = map(markdown.escape, conclusions(analysis))
    yield from (f"**{first}**", "", *(f"- {sentence}" for sentence in others), "")
    yield from (markdown.escape(_scope(name, baseline, analysis)), "")
    if command := _command(baseline, analysis):
        yield from (f"To see the recommended candidate's programs: {markdown.code(command)}", "")
    for tables in _sections(analysis):
        for position, (title, (heading, rows)) in enumerate(tables):
            table = markdown.table(
                list(map(markdown.escape, heading)), [list(map(markdown.escape, row)) for row in rows]
            )
            yield from markdown.folded(title, table) if position else (f"### {markdown.escape(title)}", "", *table)
