"""Compares stored runs, and keeps the summary of each comparison that a history lists."""

import json
import math
import time
from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace
from functools import cache, partial
from typing import Any

import polars as pl

from ..reports.assessment import POLICY_VERSION, Grade
from ..reports.comparison import Comparison
from ..reports.measurements import Measurements
from ..reports.metrics import MetricTable
from ..support.errors import InputError
from .privacy.audience import outsiders
from .privacy.public import withholding
from .project import Tracker, state_folder
from .queue.orders import order_of
from .run_metadata import notes_on
from .runs import contents_of, get_run, load_measurements
from .shaders import Selection
from .storage.blobs import value_hash
from .storage.schema import Run, RunState

_AFFECTED_FILE = "affected.json"


@dataclass(frozen=True)
class MetricSummary:
    before: float
    after: float
    helped: int
    hurt: int
    relative: float | None
    worsening: float


@dataclass(frozen=True)
class Summary:
    """A few numbers of a Comparison. `compiled`, `not_compiled` and `totals` are of its whole after side."""

    grade: Grade
    verdict: str
    shared: int
    lost: int
    gained: int
    miscompiled: int
    set_aside: int
    metrics: dict[str, MetricSummary]
    compiled: int
    not_compiled: int
    totals: dict[str, float]

    @classmethod
    def of(cls, comparison: Comparison) -> "Summary":
        frame = comparison.after.frame
        compiled = frame.select("status", *comparison.after.metrics).filter(pl.col("status") == "ok")
        aside = comparison.set_aside
        return cls(
            grade=comparison.assessment.grade,
            verdict=comparison.assessment.sentence,
            shared=comparison.shared_count,
            lost=comparison.lost.height,
            gained=comparison.gained.height,
            miscompiled=comparison.miscompiled.height,
            set_aside=len(aside.edited) + len(aside.added) + len(aside.removed),
            metrics={
                name: MetricSummary(
                    change.before,
                    change.after,
                    change.helped.count,
                    change.hurt.count,
                    change.relative,
                    change.worsening,
                )
                for name, change in comparison.metrics.items()
            },
            compiled=compiled.height,
            not_compiled=frame.height - compiled.height,
            totals={name: float(compiled[name].cast(pl.Float64).sum()) for name in comparison.after.metrics},
        )

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> "Summary":
        metrics = {name: MetricSummary(**each) for name, each in fields["metrics"].items()}
        return replace(cls(**fields), grade=Grade(fields["grade"]), metrics=metrics)


def compare_runs(
    tracker: Tracker, before: Run, after: Run, selection: Selection | None = None, table: MetricTable | None = None
) -> Comparison:
    old, new = load_measurements(tracker, before), load_measurements(tracker, after)
    if selection and str(selection):
        names = {*old.frame["shader"], *new.frame["shader"]}
        if len(chosen := selection.choose(names)) < len(names):
            old, new = (_narrowed(side, chosen, str(selection)) for side in (old, new))
    old, new = (
        replace(side, notes=(*side.notes, *notes))
        for side, notes in zip((old, new), notes_on(before, after), strict=True)
    )
    if (reason := why_not_verified(tracker, after)) and not after.imported and not new.frame["verified"].count():
        new = replace(new, notes=(*new.notes, f"not verified, since {reason}."))
    is_censored = outsiders() is not None

    def censor() -> Comparison | None:
        with withholding(tracker):
            if is_censored or not outsiders():
                return None
            return compare_runs(tracker, get_run(tracker, before.id), get_run(tracker, after.id), selection, table)

    return Comparison(old, replace(new, verifies=not reason), table or tracker.metric_table, censor)


def why_not_verified(tracker: Tracker, run: Run) -> str | None:
    """Returns why a run's changed programs do not get verified, or None where they do."""
    if (order := order_of(tracker, run)) is None:
        return "an imported run has only numbers" if run.imported else "it could not be measured"
    if not order.verifies:
        return f"the {order.compiler.toolchain} toolchain does not run its code"
    return 'the project has verify = "never"' if tracker.settings.verify == "never" else None


def _narrowed(side: Measurements, shaders: set[str], why: str) -> Measurements:
    return replace(side.filter(pl.col("shader").is_in(list(shaders))), partial=side.partial or why)


def summaries(
    tracker: Tracker, pairs: Iterable[tuple[Run, Run]], seconds: float | None = None
) -> dict[tuple[int, int], Summary]:
    """Summarises each (before, after), by their ids. Those of finished runs are computed only once.

    With `seconds`, the last pairs are compared first, and those that are not reached in that time are left out.
    """
    directions = directions_of(tracker)
    basis_of = cache(partial(value_hash, POLICY_VERSION, directions))  # Most commits change nothing.
    # Outsiders may not see every metric of a patched compiler.
    bases = {
        (before, after): basis_of(contents_of(before), contents_of(after), bool(after.patch and outsiders()))
        for before, after in pairs
    }
    memos = tracker.memos("summary", Summary.from_json)
    memos.fetch(bases.values())

    deadline = time.monotonic() + (math.inf if seconds is None else seconds)
    unfinished: dict[str, Summary] = {}
    found = {}
    for (before, after), basis in reversed(bases.items()):
        summary = memos.get(basis) or unfinished.get(basis)
        if summary is None and time.monotonic() < deadline:
            summary = Summary.of(compare_runs(tracker, before, after))
            if before.state == after.state == RunState.DONE:
                memos.keep(basis, asdict(summary))
            else:
                unfinished[basis] = summary
        if summary:
            found[before.id, after.id] = summary
    return found


def directions_of(tracker: Tracker) -> str:
    """Returns a value that is equal while the same changes count as helped and as HURT."""
    return value_hash([metric.name for metric in tracker.metric_table if metric.higher_is_better])


def remember_affected(tracker: Tracker, comparisons: Iterable[Comparison]) -> None:
    """Notes the shaders that changed, for `--affected`. It is a file, since it is one user's and not the team's."""
    names = {
        name
        for comparison in comparisons
        # Otherwise the set could only shrink, one try after another.
        if not comparison.before.partial and not comparison.after.partial
        for programs in (comparison.affected, comparison.code_changed, comparison.lost, comparison.gained)
        for name in programs["shader"]
    }
    if names:
        (state_folder(tracker.folder) / _AFFECTED_FILE).write_text(json.dumps(sorted(names)))


def last_affected(tracker: Tracker) -> list[str]:
    try:
        return list(json.loads((state_folder(tracker.folder) / _AFFECTED_FILE).read_text()))
    except (OSError, ValueError) as error:
        raise InputError("--affected needs an earlier `run` or `compare` in which some shader changed") from error
