"""Counts what verification found in the programs that a change touched."""

from ..comparison import Comparison
from .answers import Verification


def count_verdicts(comparison: Comparison) -> Verification:
    verified = comparison.changed_verdicts["verified"]
    newly_wrong = int(comparison.miscompiled["new"].sum())
    wrong_before = comparison.miscompiled.height - newly_wrong
    matched, inconclusive = (int((verified == result).sum()) for result in ("match", "inconclusive"))
    return Verification(len(verified) + newly_wrong + wrong_before, matched, inconclusive, newly_wrong, wrong_before)
