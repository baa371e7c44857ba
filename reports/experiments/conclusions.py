"""States what an experiment found, in plain sentences."""

from collections.abc import Iterator

from ..wording import count_of, signed_fraction, some_of
from .analysis import Analysis, Recommendation
from .findings import ablation
from .resampling import Estimate

# An axis matters if putting it back costs more than this share of the gain.
_MIN_SHARE_OF_GAIN = 0.05


def verdict(analysis: Analysis) -> str:
    """Returns the outcome in a few words, for a list of experiments."""
    chosen = analysis.recommendations[0]
    if chosen.candidate is None or chosen.worsening is None:
        return next(iter(analysis.warnings), _no_change(chosen)).partition(". ")[0].removesuffix(".")
    return f"{analysis.labels[chosen.candidate]}: {_better(chosen.worsening.value)} in {analysis.objective}"


def conclusions(analysis: Analysis) -> list[str]:
    """Returns the conclusions, with the most important first."""
    overall, *by_target = analysis.recommendations
    sentences = [*analysis.warnings, *_recommendation(analysis, overall), *_stability(analysis, overall)]
    sentences += [*_knobs_that_mattered(analysis), *_coverage(analysis)]
    by_target = [each for each in by_target if each.targets[0] in analysis.targets_with(analysis.objective)]
    if len(by_target) > 1 and any(each.candidate != overall.candidate for each in by_target):
        choices = (f"{each.targets[0]} alone gives {_choice(analysis, each.candidate)}" for each in by_target)
        sentences.append(f"The targets disagree: {'; '.join(choices)}.")
    if len(analysis.tied) > 1:
        (tied, tied_score), (free, free_score) = map(analysis.best_of, (analysis.tied, range(len(analysis.labels))))
        best = f"{analysis.labels[tied]} ({signed_fraction(tied_score)})"
        if tied_score <= free_score:
            sentences.append(
                f"Tying the knobs together costs nothing: the best tied candidate, {best}, is the grid's best."
            )
        else:
            sentences.append(
                f"Tying the knobs together has a cost: the best tied candidate is {best}, "
                f"and the grid's best is {analysis.labels[free]} ({signed_fraction(free_score)})."
            )
    return sentences


def _no_change(chosen: Recommendation) -> str:
    return "The held-out apps do not confirm a gain" if chosen.finalist else "The data supports no change"


def _better(worsening: float) -> str:
    size = signed_fraction(abs(worsening)).removeprefix("+")
    return f"{size} {'worse' if worsening > 0 else 'better'}" if worsening else "unchanged"


def _interval(worsening: Estimate) -> str:
    """Gives the interval as a gain."""
    ends = (signed_fraction(-end).removeprefix("+") for end in (worsening.interval.high, worsening.interval.low))
    return f"95% interval {' to '.join(ends)}"


def _recommendation(analysis: Analysis, chosen: Recommendation) -> Iterator[str]:
    constraints = ", ".join(analysis.design.constraints) or "none"
    targets = analysis.targets_with(analysis.objective) or chosen.targets
    goal = f"objective: {analysis.objective} on {' and '.join(targets)}; constraints: {constraints}"
    if chosen.candidate is None or chosen.worsening is None:
        yield f"{_no_change(chosen)} ({goal})."
    else:
        yield (
            f"Recommended: {analysis.labels[chosen.candidate]}, which is {_better(chosen.worsening.value)}"
            f"{' on the apps held out' if analysis.split else ''} ({_interval(chosen.worsening)}; {goal})."
        )
        comparisons = [analysis.targets[target].outcomes[chosen.candidate].comparison for target in chosen.targets]
        if unverified := sum(comparison.unverified.height for comparison in comparisons):
            yield f"That is not to be trusted yet, with {count_of(unverified, 'changed program')} not verified."
        elif not all(comparison.after.verifies for comparison in comparisons):
            yield "Its code was not verified."
    if chosen.passed_over is not None:
        causes = analysis.violations(chosen.passed_over, chosen.targets) or ["its interval reaches zero"]
        where = " on the apps searched" if analysis.split else ""
        yield f"{analysis.labels[chosen.passed_over]} has the best total{where}, but {' and '.join(causes)}."
    if others := [target for target in chosen.targets if target not in targets]:
        yield f"There is no {analysis.objective} on {' or '.join(others)}, so only the constraints count there."


def _held_out(analysis: Analysis, chosen: Recommendation) -> Iterator[str]:
    if best := chosen.finalist:
        searched = f"{_better(best.searched)} on the apps searched"
        if chosen.candidate is not None:
            yield f"It is {searched}, and {_better(best.whole_corpus)} on the whole corpus."
        else:
            gain = best.held_out
            interval = f" ({_interval(gain)} better)" if gain.interval.low or gain.interval.high else ""
            label = analysis.labels[best.candidate]
            yield f"The best candidate, {label}, is {searched}, and {_better(gain.value)} on those held out{interval}."
        if best.in_hindsight:
            candidate, worsening = best.in_hindsight
            yield (
                f"On the whole corpus the best is {analysis.labels[candidate]}, {_better(worsening)}, "
                "but no app is left to test that choice on."
            )


def _knobs_that_mattered(analysis: Analysis) -> Iterator[str]:
    if (shares := ablation(analysis)) and (gain := -shares[0].with_all) > 0:
        mattered = [each for each in shares if each.cost > _MIN_SHARE_OF_GAIN * gain]
        others = [each.name for each in shares if each not in mattered]
        if not mattered:
            yield "No knob matters alone: any one can go back to the baseline's value, and the gain stays."
            return
        rest = f" Little or none of the gain needs {' or '.join(others)}." if others else ""
        yield f"The knobs that mattered, most first: {', '.join(each.name for each in mattered)}.{rest}"


def _coverage(analysis: Analysis) -> Iterator[str]:
    """Says what the candidates stand for."""
    design, count = analysis.design, len(analysis.labels)
    if design.search:
        yield from _search_coverage(analysis)
    elif design.curve:
        unfollowed = some_of(design.progress.unfollowed, shown=3)
        but = f", but for {unfollowed}, where the compiler crashed or timed out" if design.progress.unfollowed else ""
        changes = f"The code changes at {count_of(count - 1, 'value')}."
        yield f"The curve is exact from {design.curve[0]} to {design.curve[-1]}{but}. {changes}"
    if count > 1 and not any(analysis.same_code_as) and not analysis.warnings:
        same = "code" if analysis.sees_code else "metrics"
        yield f"The candidates all gave the same {same} as each other, but not as the baseline."


def _search_coverage(analysis: Analysis) -> Iterator[str]:
    design, labels = analysis.design, analysis.labels
    tried = f"The search tried {len(labels)} of the {design.size:,} possible candidates, with seed {design.seed}."
    if split := analysis.split:
        yield f"{tried} It held out {len(split.apps)} of {len(analysis.apps)} apps: {some_of(split.apps, shown=8)}."
    else:
        yield f"{tried} No app unlike the others could be held out, so its choice may be fitted to this corpus."
    outcomes = next(iter(analysis.targets.values())).outcomes
    if empty := [label for label, one in zip(labels, outcomes, strict=True) if not one.comparison.shared_count]:
        yield f"Every program failed with {count_of(len(empty), 'candidate')}: {some_of(empty, shown=3)}."


def _stability(analysis: Analysis, chosen: Recommendation) -> Iterator[str]:
    if analysis.split:
        yield from _held_out(analysis, chosen)
        return
    apps = len(chosen.without_app)
    if dissenting := chosen.dissenting_apps:
        changes = [f"without {app} it is {_choice(analysis, choice)}" for app, choice in dissenting.items()]
        yield f"The recommendation depends on {len(dissenting)} of {apps} apps: {some_of(changes, shown=3)}."
    elif apps:
        yield f"The recommendation holds when each of the {apps} apps is left out in turn."
    else:
        yield "There is only one app, so that choice could not be checked by leaving apps out."


def _choice(analysis: Analysis, candidate: int | None) -> str:
    return "no change" if candidate is None else analysis.labels[candidate]
