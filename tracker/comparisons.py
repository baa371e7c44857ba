"""Compares stored runs, and keeps the summary of each comparison that a history lists."""

import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace
from typing import Any

import polars as pl
from sqlalchemy import select

from ..reports.comparison import Comparison
from ..reports.measurements import Measurements
from ..reports.metrics import MetricTable
from ..support.errors import UserError
from .facts import notes_on
from .project import Tracker, state_folder
from .runs import layers_of, load_measurements
from .shaders import Selection
from .storage.blobs import value_hash
from .storage.database import upsert
from .storage.schema import Run, RunState, StoredSummary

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
        compiled = comparison.after.frame.filter(pl.col("status") == "ok")
        aside = comparison.set_aside
        return cls(
            verdict=comparison.verdict,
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
            not_compiled=comparison.after.frame.height - compiled.height,
            totals={name: float(compiled[name].cast(pl.Float64).sum()) for name in comparison.after.metrics},
        )

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> "Summary":
        return replace(cls(**fields), metrics={name: MetricSummary(**each) for name, each in fields["metrics"].items()})


def compare_runs(
    tracker: Tracker, before: Run, after: Run, selection: Selection | None = None, table: MetricTable | None = None
) -> Comparison:
    old, new = load_measurements(tracker, before), load_measurements(tracker, after)
    if selection and str(selection):
        names = {*old.frame["shader"], *new.frame["shader"]}
        if len(chosen := selection.choose(names)) < len(names):
            old, new = (_narrowed(side, chosen, str(selection)) for side in (old, new))
    if before.environment != after.environment:
        note = "not measured with the same installed tools or project settings as before."
        new = replace(new, notes=(*new.notes, note))
    old, new = (
        replace(side, notes=(*side.notes, *notes))
        for side, notes in zip((old, new), notes_on(before, after), strict=True)
    )
    toolchain = tracker.settings.toolchain
    if toolchain != "builtin" and not after.imported and new.frame["verified"].is_null().all():
        new = replace(new, notes=(*new.notes, f"not verified, since the {toolchain} toolchain does not run its code."))
    return Comparison(old, new, table or tracker.metric_table)


def _narrowed(side: Measurements, shaders: set[str], why: str) -> Measurements:
    return replace(side.filter(pl.col("shader").is_in(list(shaders))), partial=side.partial or why)


def summaries(tracker: Tracker, pairs: Iterable[tuple[Run, Run]]) -> dict[tuple[int, int], Summary]:
    """The summary of each (before, after), by their ids. Those of finished runs are computed only once."""
    of_project = select(StoredSummary).join(Run, Run.id == StoredSummary.after_id)
    with tracker.database.read() as session:
        rows = session.scalars(of_project.where(Run.project_id == tracker.project_id))
        stored = {(row.before_id, row.after_id): row for row in rows}

    directions = value_hash([metric.name for metric in tracker.metric_table if metric.higher_is_better])
    computed: dict[str, Summary] = {}
    found = {}
    for before, after in pairs:
        ids = (before.id, after.id)
        basis = value_hash(directions, contents_of(before), contents_of(after))
        if ids in stored and stored[ids].basis == basis:
            found[ids] = Summary.from_json(stored[ids].data)
            continue
        if basis not in computed:  # Most commits change nothing, so many pairs have the same layers.
            computed[basis] = Summary.of(compare_runs(tracker, before, after))
        found[ids] = computed[basis]
        if before.state == after.state == RunState.DONE:
            _store_summary(tracker, before, after, basis, found[ids])
    return found


def contents_of(run: Run) -> tuple[object, ...]:
    """Equal for runs that have the same measurements at this moment."""
    return (run.state, run.selection, layers_of(run) if run.state == RunState.DONE else (run.batch_id, run.inputs))


def _store_summary(tracker: Tracker, before: Run, after: Run, basis: str, summary: Summary) -> None:
    values = {"basis": basis, "data": asdict(summary)}
    with tracker.database.write() as session:
        insert = upsert(session, StoredSummary).values(before_id=before.id, after_id=after.id, **values)
        session.execute(insert.on_conflict_do_update(index_elements=["after_id", "before_id"], set_=values))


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
        raise UserError("--affected needs an earlier `run` or `compare` in which some shader changed") from error
