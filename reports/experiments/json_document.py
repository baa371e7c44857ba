"""Builds an experiment's report as JSON data. docs/reference/json.md describes the fields."""

from dataclasses import asdict
from typing import Any

from .analysis import Analysis
from .conclusions import conclusions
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
        "metrics": {
            name: _effect(effect) for name in outcome.comparison.common_metrics if (effect := outcome.effect(name))
        },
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
