"""Writes an experiment's report: as text, as Markdown or as JSON."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Any

from ..options import Options
from ..render import render_lines as comparison_lines
from ..styles import markdown
from ..wording import count_of, number, some_of
from .analysis import Analysis, Recommendation
from .outcomes import Effect
from .resampling import Estimate

JSON_VERSION = 1

_COLUMNS = ("Candidate", "Total", "Change", "95% interval", "Geomean", "95% interval", "Helped", "HURT", "Groups")

Table = tuple[Sequence[str], list[Sequence[str]]]


def render_lines(name: str, baseline: str, analysis: Analysis, style: str | None) -> Iterator[str]:
    """With no style this is a summary. The style of a script adds that report for each candidate."""
    if style == "json":
        yield json.dumps(document(name, baseline, analysis), indent=1)
    elif style == "markdown":
        yield from _markdown(name, baseline, analysis)
    else:
        yield from _text(name, baseline, analysis)
        for index, label in enumerate(analysis.labels if style else ()):
            comparisons = [each.outcomes[index].comparison for each in analysis.targets.values()]
            yield from ("", f"== {label}", "")
            yield from comparison_lines(comparisons, style or "", Options(summary_only=True))


def conclusions(analysis: Analysis) -> list[str]:
    """The findings in plain sentences, the most important first."""
    overall, *by_target = analysis.recommendations
    sentences = [*analysis.warnings, *_recommendation(analysis, overall), *_stability(analysis, overall)]
    if any(each.candidate != overall.candidate for each in by_target):
        choices = (f"{each.targets[0]} alone gives {_choice(analysis, each.candidate)}" for each in by_target)
        sentences.append(f"The targets disagree: {'; '.join(choices)}.")
    if len(analysis.tied) > 1:
        (tied, tied_score), (free, free_score) = map(analysis.best_of, (analysis.tied, range(len(analysis.labels))))
        best = f"{analysis.labels[tied]} ({percent(tied_score)})"
        if tied_score <= free_score:
            sentences.append(
                f"Tying the knobs together costs nothing: the best tied candidate, {best}, is the grid's best."
            )
        else:
            sentences.append(
                f"Tying the knobs together has a cost: the best tied candidate is {best}, "
                f"and the grid's best is {analysis.labels[free]} ({percent(free_score)})."
            )
    return sentences


def _recommendation(analysis: Analysis, chosen: Recommendation) -> Iterator[str]:
    constraints = ", ".join(analysis.design.constraints) or "none"
    goal = f"objective: {analysis.objective} on {' and '.join(chosen.targets)}; constraints: {constraints}"
    if chosen.candidate is None or chosen.worsening is None:
        yield f"The data supports no change ({goal})."
    else:
        gain, interval = -chosen.worsening.value, chosen.worsening.interval
        yield (
            f"Recommended: {analysis.labels[chosen.candidate]}, which is {gain:.2%} better "
            f"(95% interval {-interval.high:.2%} to {-interval.low:.2%}; {goal})."
        )
    if chosen.passed_over is not None:
        causes = analysis.violations(chosen.passed_over, chosen.targets) or ["its interval reaches zero"]
        yield f"{analysis.labels[chosen.passed_over]} has the best total, but {' and '.join(causes)}."


def _stability(analysis: Analysis, chosen: Recommendation) -> Iterator[str]:
    apps = len(chosen.without_app)
    if dissenting := chosen.dissenting_apps:
        changes = [f"without {app} it is {_choice(analysis, choice)}" for app, choice in dissenting.items()]
        yield f"That choice depends on {len(dissenting)} of {apps} apps: {some_of(changes, shown=3)}."
    elif apps:
        yield f"That choice holds when each of the {apps} apps is left out in turn."
    else:
        yield "There is only one app, so that choice could not be checked by leaving apps out."


def _choice(analysis: Analysis, candidate: int | None) -> str:
    return "no change" if candidate is None else analysis.labels[candidate]


def percent(fraction: float) -> str:
    if abs(fraction) >= 0.00005:
        return f"{fraction:+.2%}"
    return f"{'+' if fraction > 0 else '-'}<0.01%" if fraction else "0%"


def _estimate_cells(estimate: Estimate | None) -> tuple[str, str]:
    if estimate is None:
        return "n/a", ""
    low, high = estimate.interval.low, estimate.interval.high
    return percent(estimate.value), f"{percent(low)} to {percent(high)}" if low or high else ""


def short_label(analysis: Analysis, candidate: int) -> str:
    """Only the values, for where the knobs have been named."""
    return ", ".join(analysis.design.points[candidate])


def _metric_table(analysis: Analysis, target: str, metric: str) -> Table:
    rows: list[Sequence[str]] = []
    for index, outcome in enumerate(analysis.targets[target].outcomes):
        if effect := outcome.effects.get(metric):
            change = effect.change
            estimates = (*_estimate_cells(effect.total), *_estimate_cells(effect.geometric_mean))
            counts = map(str, (change.helped.count, change.hurt.count, effect.groups))
            rows.append((short_label(analysis, index), number(change.after), *estimates, *counts))
    return _COLUMNS, rows


def remarks(analysis: Analysis, target: str, candidate: int) -> list[str]:
    outcomes = analysis.targets[target]
    comparison = outcomes.outcomes[candidate].comparison
    counts = {
        "miscompiled": comparison.miscompiled.height,
        "LOST": comparison.lost.height,
        "GAINED": comparison.gained.height,
        "started to spill": comparison.started_spilling.height,
    }
    found = [f"{count} {event}" for event, count in counts.items() if count]
    if (winner := outcomes.beaten_by[candidate]) is not None:
        found.append(f"beaten by {short_label(analysis, winner)}")
    if (twin := analysis.same_code_as[candidate]) != candidate:
        found.append(f"same code as {short_label(analysis, twin)}")
    return found + ["tied"] * (candidate in analysis.tied)


def _overview(analysis: Analysis, target: str, candidates: Sequence[int]) -> Table:
    metrics = _shown_metrics(analysis, target)
    rows: list[Sequence[str]] = []
    for index in candidates:
        effects = analysis.targets[target].outcomes[index].effects
        changes = (_estimate_cells(effects[name].total if name in effects else None)[0] for name in metrics)
        rows.append((short_label(analysis, index), *changes, "; ".join(remarks(analysis, target, index))))
    return ("Candidate", *metrics, "Remarks"), rows


def _shown_metrics(analysis: Analysis, target: str) -> list[str]:
    outcomes = analysis.targets[target]
    wanted = dict.fromkeys([*outcomes.headline_metrics, analysis.objective])
    return [name for name in wanted if name in outcomes.baseline.metrics]


def _tables(analysis: Analysis, target: str) -> Iterator[tuple[str, Table]]:
    yield f"{target}: change in totals", _overview(analysis, target, range(len(analysis.labels)))
    if len(analysis.tied) > 1:
        yield f"{target}: the tied sweep", _overview(analysis, target, analysis.tied)
    compiled = analysis.targets[target].baseline.frame.filter(status="ok")
    for metric in _shown_metrics(analysis, target):
        total = number(float(compiled[metric].sum()))
        title = f"{target}: {metric}, from {total} in {count_of(compiled.height, 'program')}"
        yield title, _metric_table(analysis, target, metric)


def _scope(name: str, baseline: str, analysis: Analysis) -> str:
    partial = next(iter(analysis.targets.values())).baseline.partial
    return (
        f"Experiment {name}: {' by '.join(axis.name for axis in analysis.design.axes)}, against {baseline}. "
        f"{count_of(len(analysis.groups), 'shader')} in {count_of(len(set(analysis.groups.values())), 'group')} "
        f"of look-alikes{f' (partial: {partial})' if partial else ''}."
    )


def _text(name: str, baseline: str, analysis: Analysis) -> Iterator[str]:
    yield from (_scope(name, baseline, analysis), "", *conclusions(analysis))
    for target in analysis.targets:
        for title, (heading, rows) in _tables(analysis, target):
            yield from ("", title)
            widths = [max(map(len, column)) for column in zip(heading, *rows, strict=True)]
            aligns = [str.ljust if column in ("Candidate", "Remarks") else str.rjust for column in heading]
            for row in (heading, *rows):
                cells = (align(cell, width) for align, cell, width in zip(aligns, row, widths, strict=True))
                yield f"  {'  '.join(cells)}".rstrip()


def _markdown(name: str, baseline: str, analysis: Analysis) -> Iterator[str]:
    first, *others = map(markdown.escape, conclusions(analysis))
    yield from (f"**{first}**", "", *(f"- {sentence}" for sentence in others), "")
    yield from (markdown.escape(_scope(name, baseline, analysis)), "")
    for target in analysis.targets:
        for position, (title, (heading, rows)) in enumerate(_tables(analysis, target)):
            table = markdown.table(
                list(map(markdown.escape, heading)), [list(map(markdown.escape, row)) for row in rows]
            )
            yield from markdown.folded(title, table) if position else (f"### {markdown.escape(title)}", "", *table)


def document(name: str, baseline: str, analysis: Analysis) -> dict[str, Any]:
    """docs/experiments.md describes the fields."""
    design = analysis.design
    return {
        "version": JSON_VERSION,
        "name": name,
        "baseline": baseline,
        "axes": [asdict(axis) for axis in design.axes],
        "objective": analysis.objective,
        "constraints": design.constraints,
        "shaders": len(analysis.groups),
        "groups": len(set(analysis.groups.values())),
        "partial": next(iter(analysis.targets.values())).baseline.partial,
        "conclusions": conclusions(analysis),
        "warnings": analysis.warnings,
        "recommendations": [asdict(each) for each in analysis.recommendations],
        "candidates": [
            {
                "knobs": design.knobs_at(point),
                "tied": index in analysis.tied,
                "same_code_as": analysis.same_code_as[index],
                "targets": {target: _outcome(analysis, target, index) for target in analysis.targets},
            }
            for index, point in enumerate(design.points)
        ],
    }


def _outcome(analysis: Analysis, target: str, candidate: int) -> dict[str, Any]:
    outcome = analysis.targets[target].outcomes[candidate]
    return {
        "shared": outcome.comparison.shared_count,
        "lost": outcome.comparison.lost.height,
        "gained": outcome.comparison.gained.height,
        "beaten_by": analysis.targets[target].beaten_by[candidate],
        "violations": analysis.violations(candidate, [target]),
        "metrics": {name: _effect(effect) for name, effect in outcome.effects.items()},
    }


def _effect(effect: Effect) -> dict[str, Any]:
    return {
        "before": effect.change.before,
        "after": effect.change.after,
        "helped": effect.change.helped.count,
        "hurt": effect.change.hurt.count,
        "groups": effect.groups,
        "total": effect.total and asdict(effect.total),
        "geometric_mean": effect.geometric_mean and asdict(effect.geometric_mean),
    }
