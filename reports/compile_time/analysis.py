"""Works out the change in compile time: in all, by shader and by pass."""

import math
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from .intervals import ERROR_RATE, Change, estimate_change
from .samples import Cost, Samples

Costs = Sequence[tuple[float, float]]

PRECISION = 0.01
MAX_LISTED = 5

_MIN_SAMPLES = 4  # With fewer, no interval is bounded.


@dataclass(frozen=True)
class CompileTime:
    """The verdict on one target. docs/reference/json.md describes the fields."""

    target: str
    unit: Literal["instructions", "seconds"]
    verdict: Literal["slower", "faster", "no measurable change", "unknown"]
    total: Change | None
    slowest_shaders: dict[str, Change]
    passes: dict[str, Change]
    shaders: int
    shaders_timed: int
    pairs: int
    rounds: int
    seconds: float
    is_settled: bool


def analyse(samples: Samples) -> CompileTime:
    amount = _amount(samples)
    pairs = [pair for each in samples.rounds for pair in each.pairs]
    # Two processes of one compiler differ for as long as they live, so a whole round is one observation.
    total = estimate_change(
        [
            (sum(amount(pair.before) for pair in each.pairs), sum(amount(pair.after) for pair in each.pairs))
            for each in samples.rounds
        ]
    )
    is_clear = total is not None and total.is_measurable
    is_slower = total is not None and total.low > 0
    shaders = _clear_changes(_by_shader(samples), is_slower)
    names = {name for each in samples.rounds for name in each.passes}
    passes = {name: [each.passes.get(name, (0, 0)) for each in samples.rounds] for name in sorted(names)}
    timed = len({pair.shader for pair in pairs})
    is_narrow = total is not None and total.margin <= max(PRECISION, abs(total.relative) / 3)
    return CompileTime(
        target=samples.target,
        unit="instructions" if _is_counted(samples) else "seconds",
        verdict="slower" if is_slower else "faster" if is_clear else "no measurable change" if total else "unknown",
        total=total,
        slowest_shaders=_largest({name: change for name, change in shaders.items() if change.low > 0}),
        passes=_largest(_pass_changes(passes)),
        shaders=samples.shaders,
        shaders_timed=timed,
        pairs=len(pairs),
        rounds=len(samples.rounds),
        seconds=samples.seconds,
        is_settled=is_narrow and timed == samples.shaders,
    )


def suspects(samples: Samples) -> list[str]:
    """Returns the shaders that look slower so far, with the likeliest first."""

    def evidence(costs: Costs) -> float:
        before, after = map(sum, zip(*costs, strict=True))
        return float((after - before) / math.sqrt(before + after)) if after > before else 0

    scores = {shader: score for shader, costs in _by_shader(samples).items() if (score := evidence(costs))}
    return sorted(scores, key=lambda shader: -scores[shader])[:MAX_LISTED]


def _is_counted(samples: Samples) -> bool:
    pairs = [pair for each in samples.rounds for pair in (*each.pairs, *each.suspects)]
    return bool(pairs) and all(pair.before.retired and pair.after.retired for pair in pairs)


def _amount(samples: Samples) -> Callable[[Cost], float]:
    """Returns the function that reads a cost: its instructions if every compile was counted, and else its time."""
    return (lambda cost: cost.retired or 0) if _is_counted(samples) else (lambda cost: cost.seconds)


def _by_shader(samples: Samples) -> dict[str, Costs]:
    """Returns each shader's mean cost in each round that it was in."""
    amount = _amount(samples)
    costs: dict[str, list[tuple[float, float]]] = defaultdict(list)
    for each in samples.rounds:
        own = defaultdict(list)
        for pair in (*each.pairs, *each.suspects):
            own[pair.shader].append((amount(pair.before), amount(pair.after)))
        for shader, repeats in own.items():
            before, after = map(sum, zip(*repeats, strict=True))
            costs[shader].append((before / len(repeats), after / len(repeats)))
    return dict(costs)


def _clear_changes(costs: Mapping[str, Costs], is_expected: bool = False) -> dict[str, Change]:
    """Returns the changes that are measurable. Unless some are expected, all of them share one error rate."""
    testable = {name: own for name, own in costs.items() if len(own) >= _MIN_SAMPLES}
    error_rate = ERROR_RATE if is_expected else ERROR_RATE / max(len(testable), 1)
    changes = {name: estimate_change(own, error_rate) for name, own in testable.items()}
    return {name: change for name, change in changes.items() if change and change.is_measurable}


def _pass_changes(passes: Mapping[str, Costs]) -> dict[str, Change]:
    """Returns what each pass added, as a share of the time in all passes. So one that is new has a figure too."""
    wholes = [sum(before for before, _ in each) for each in zip(*passes.values(), strict=True)]
    return _clear_changes(
        {
            name: [(whole, whole + after - before) for whole, (before, after) in zip(wholes, costs, strict=True)]
            for name, costs in passes.items()
        }
    )


def _largest(changes: Mapping[str, Change]) -> dict[str, Change]:
    return dict(sorted(changes.items(), key=lambda item: -abs(item[1].after - item[1].before))[:MAX_LISTED])
