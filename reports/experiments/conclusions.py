"""States what an experiment found, in plain sentences."""

from collections.abc import Iterator

from ..wording import count_of, signed_fraction, some_of
from .analysis import Analysis, Recommendation


def conclusions(analysis: Analysis) -> list[str]:
    """Returns the conclusions, with the most important first."""
    overall, *by_target = analysis.recommendations
    sentences = [*analysis.warnings, *_recommendation(analysis, overall), *_stability(analysis, overall)]
    if any(each.candidate != overall.candidate for each in by_target):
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


def _recommendation(analysis: Analysis, chosen: Recommendation) -> Iterator[str]:
    constraints = ", ".join(analysis.design.constraints) or "none"
    goal = f"objective: {analysis.objective} on {' and '.join(chosen.targets)}; constraints: {constraints}"
    if chosen.candidate is None or chosen.worsening is None:
        yield f"The data supports no change ({goal})."
    else:
        figures = (chosen.worsening.value, chosen.worsening.interval.high, chosen.worsening.interval.low)
        gain, least, most = (signed_fraction(-figure).removeprefix("+") for figure in figures)
        yield (
            f"Recommended: {analysis.labels[chosen.candidate]}, which is {gain} better "
            f"(95% interval {least} to {most}; {goal})."
        )
        comparisons = [analysis.targets[target].outcomes[chosen.candidate].comparison for target in chosen.targets]
        if unverified := sum(comparison.unverified.height for comparison in comparisons):
            yield f"That is not to be trusted yet, with {count_of(unverified, 'changed program')} not verified."
        elif not all(comparison.after.verifies for comparison in comparisons):
            yield "Its code was not verified."
    if chosen.passed_over is not None:
        causes = analysis.violations(chosen.passed_over, chosen.targets) or ["its interval reaches zero"]
        yield f"{analysis.labels[chosen.passed_over]} has the best total, but {' and '.join(causes)}."


def _stability(analysis: Analysis, chosen: Recommendation) -> Iterator[str]:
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
