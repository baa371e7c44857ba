"""Estimates a relative change from paired costs, with an interval that holds whenever the measuring stops.

Student's interval holds only for a sample size that was fixed beforehand. Looking after each round and stopping at the
first clear result would make it claim changes that are not there. This is the confidence sequence of a t-test instead:
a scale-invariant martingale, mixed over a normal prior on the effect size, and bounded by Ville's inequality.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

ERROR_RATE = 0.05
MIN_MARGIN = 0.001
"""Even exact counts differ a little for no reason in the code, such as the length of a build's path."""

_PRIOR_PRECISION = 0.25  # A broad prior narrows the interval soonest, and rounds are few.


@dataclass(frozen=True)
class Change:
    """The mean cost on each side, and the relative change with its interval."""

    before: float
    after: float
    relative: float
    low: float
    high: float

    @property
    def margin(self) -> float:
        return self.high - self.relative

    @property
    def is_measurable(self) -> bool:
        return self.low > 0 or self.high < 0


def estimate_change(costs: Sequence[tuple[float, float]], error_rate: float = ERROR_RATE) -> Change | None:
    """Returns the change in the total of independent (before, after) costs, or None while they bound nothing."""
    if not costs or (factor := _margin_in_deviations(len(costs), error_rate)) is None:
        return None
    before, after = map(fmean, zip(*costs, strict=True))
    if before <= 0:
        return None
    ratio = after / before
    deviation = math.sqrt(fmean((new - ratio * old) ** 2 for old, new in costs)) / before
    margin = max(factor * deviation, MIN_MARGIN)
    return Change(before, after, ratio - 1, max(ratio - margin, 0) - 1, ratio - 1 + margin)


def _margin_in_deviations(count: int, error_rate: float) -> float | None:
    weight = count + _PRIOR_PRECISION
    bound = (error_rate**2 * _PRIOR_PRECISION / weight) ** (1 / count)
    room = weight * bound - _PRIOR_PRECISION
    return math.sqrt(weight * (1 - bound) / room) if room > 0 else None
