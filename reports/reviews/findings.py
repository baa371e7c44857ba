"""Assembles the answers for one target."""

import re
from collections.abc import Mapping, Sequence

from ..comparison import Comparison
from ..diffs.explanation import Explanation
from ..styles.common import first_line
from .answers import Ablation, Remark, TargetAnswers, Total, Verification
from .code import count_classes, program_changes
from .first_passes import count_first_passes
from .grouping import group_programs
from .pressure import lost_widths, pressure_of
from .sampling import changed_programs, direction_of, keys_of

_EXPECTED = re.compile(r"(before|after) is partial |after: the compiler is .*, and before it was ")


def target_answers(
    comparison: Comparison,
    runs: tuple[int, int],
    verification: Verification,
    ablation: Ablation | None,
    explanations: Sequence[Explanation],
    lookalikes: Mapping[str, str],
) -> TargetAnswers:
    """Returns one target's answers. `explanations` cover the changed programs, or a sample of them."""
    changed = changed_programs(comparison)
    totals = {
        name: Total(
            change.before,
            change.after,
            change.helped.count,
            change.hurt.count,
            direction_of({name: (change.before, change.after)}, comparison.table),
        )
        for name, change in comparison.metrics.items()
    }
    return TargetAnswers(
        target=comparison.target or "",
        before=comparison.before.name,
        after=comparison.after.name,
        runs=runs,
        verdict=comparison.verdict,
        notes=notes_of(comparison),
        totals=totals,
        failures=_failures(comparison),
        verification=verification,
        pressure=pressure_of(comparison),
        changed=len(changed),
        grouping=group_programs(changed, explanations, lookalikes),
        programs=program_changes(explanations, comparison.table),
        classes=count_classes(explanations),
        ablation=ablation,
        first_passes=count_first_passes(explanations, len(changed), comparison.table),
    )


def notes_of(comparison: Comparison) -> list[str]:
    """Returns a comparison's notes, without those that hold for every review, such as that the compiler changed."""
    notes = [note for note in comparison.notes if not _EXPECTED.match(note)]
    partial = comparison.after.partial or comparison.before.partial
    return [f"only some shaders were measured ({partial}).", *notes] if partial else notes


def _failures(comparison: Comparison) -> list[Remark]:
    """Returns the new failures, with miscompiles first, and then the programs that are LOST without an error."""
    new = comparison.failures.filter("new")
    new = new.sort(new["status"] != "miscompiled", maintain_order=True)
    remarks = [
        Remark(key, first_line(error if error and error.startswith(status) else f"{status}: {error or 'no reason'}"))
        for key, status, error in zip(keys_of(new), new["status"], new["error"], strict=True)
    ]
    failed, dropped = set(new["shader"]), set(lost_widths(comparison))
    silent = (key for key in keys_of(comparison.lost) if key.shader not in failed and key not in dropped)
    return [*remarks, *(Remark(key, "LOST") for key in silent)]
