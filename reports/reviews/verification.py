"""Brings the checks of the changed programs into a comparison, in which a miscompiled program is LOST."""

from collections import Counter
from dataclasses import replace

import polars as pl

from ..comparison import Comparison
from ..diffs.explanation import ProgramKey
from ..measurements import Measurements
from .answers import Verification
from .sampling import changed_programs, keys_of

_KEY = list(ProgramKey._fields)
_MISCOMPILED = pl.col("status") == "miscompiled"


def programs_to_verify(comparison: Comparison) -> list[ProgramKey]:
    """Newly miscompiled ones are among them only in a project that verifies every run."""
    caught = comparison.miscompiled.filter("new")
    return [*changed_programs(comparison), *keys_of(comparison.gained), *keys_of(caught)]


def miscompiled_shaders(checked: Measurements) -> set[str]:
    return set(checked.frame.filter(_MISCOMPILED)["shader"])


def apply_checks(
    comparison: Comparison, checked: Measurements | None, checked_before: Measurements | None
) -> tuple[Comparison, Verification]:
    """`checked` verifies some shaders of the after side, and `checked_before` those of the before side that failed."""
    changed = set(programs_to_verify(comparison))
    after = comparison.after
    # A check vouches only for the very code that was measured.
    same_code = (checked or after).frame.join(after.frame, on=[*_KEY, "code_hash"], how="semi", nulls_equal=True)
    inherited = set(keys_of(checked_before.frame.filter(_MISCOMPILED))) if checked_before else set()

    counts: Counter[str | None] = Counter()
    errors = {}
    for key, status, verified, error in zip(
        keys_of(same_code), same_code["status"], same_code["verified"], same_code["error"], strict=True
    ):
        if key in changed and status == "miscompiled" and key not in inherited:
            errors[key] = error or "miscompiled"
        elif key in changed:
            counts["before" if status == "miscompiled" else verified] += 1
    verification = Verification(len(changed), counts["match"], counts["inconclusive"], len(errors), counts["before"])
    if not errors:
        return comparison, verification

    caught = pl.lit(pl.Series([errors.get(key) for key in keys_of(after.frame)], dtype=pl.String))
    status = pl.when(caught.is_not_null()).then(pl.lit("miscompiled")).otherwise("status")
    frame = after.frame.with_columns(status=status, error=pl.coalesce(caught, "error"))
    return comparison.of_sides(comparison.before, replace(after, frame=frame)), verification
