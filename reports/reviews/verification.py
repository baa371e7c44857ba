"""Counts what verification found in the programs that a change touched."""

from ..comparison import Comparison
from ..diffs.explanation import ProgramKey
from .answers import Verification

_CODE = [*ProgramKey._fields, "code_hash"]


def count_verdicts(comparison: Comparison) -> Verification:
    verified = comparison.changed_verdicts["verified"]
    old, new = (side.frame.filter(status="miscompiled") for side in (comparison.before, comparison.after))
    wrong = new.join(old, on=_CODE, how="anti", nulls_equal=True).height
    newly_wrong = int(comparison.miscompiled["new"].sum())
    matched, inconclusive = (int((verified == result).sum()) for result in ("match", "inconclusive"))
    return Verification(len(verified) + wrong, matched, inconclusive, newly_wrong, wrong - newly_wrong)
