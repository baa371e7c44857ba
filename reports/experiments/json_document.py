"""Builds an experiment's report as JSON data. docs/reference/json.md describes the fields."""

from dataclasses import asdict
from typing import Any

from .analysis import Analysis
from .conclusions import conclusions
from .findings import ablation, trade_off
from .outcomes import Effect

# Rises only when a field changes its meaning or goes.
VERSION = 1


def document(name: str, baseline: str, analysis: Analysis) -> dict[str, Any]:
    design = analysis.design
    return {
        "version": VERSION,
        "name": name,
        "baseline": baseline,
        "axes": [asdict(axis) for axis in design.axes],
        "baseline_values": design.baseline,
        "objective": analysis.objective,
        "objective_targets": analysis.targets_with(analysis.objective),
        "constraints": design.constraints,
        "search": _search(analysis) if design.search else None,
        "shaders": len(analysis.groups),
        "groups": len(set(analysis.groups.values())),
        "partial": next(iter(analysis.targets.values())).baseline.partial,
        "conclusions": conclusions(analysis),
        "warnings": analysis.warnings,
        "recommendations": [asdict(each) for each in analysis.recommendations],
        "candidates": [
            {
                "knobs": design.knobs_at(point),
                "values": design.shown(point),
                "tied": index in analysis.tied,
                "same_code_as": analysis.same_code_as[index],
                "targets": {target: _outcome(analysis, target, index) for target in analysis.targets},
            }
            for index, point in enumerate(design.points)
        ],
    }


def _search(analysis: Analysis) -> dict[str, Any]:
    front = trade_off(analysis)
    return {
        "seed": analysis.design.seed,
        "combinations": analysis.design.size,
        "held_out": analysis.split.apps if analysis.split else [],
        "ablation": [asdict(each) for each in ablation(analysis)],
        "trade_off": front and {"metrics": front.metrics, "candidates": front.front},
    }


def _outcome(analysis: Analysis, target: str, candidate: int) -> dict[str, Any]:
    outcome = analysis.targets[target].outcomes[candidate]
    effects = {name: analysis.targets[target].effects(name)[candidate] for name in outcome.comparison.common_metrics}
    return {
        "shared": outcome.comparison.shared_count,
        "lost": outcome.comparison.lost.height,
        "gained": outcome.comparison.gained.height,
        "beaten_by": analysis.targets[target].beaten_by[candidate],
        "violations": analysis.violations(candidate, [target]),
        "metrics": {name: _effect(effect) for name, effect in effects.items() if effect},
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
