"""Keeps verification results by shader version and machine code, and lays them over any run that has that code."""

import threading

import polars as pl
from sqlalchemy import delete, exists, or_, select, update
from sqlalchemy.orm import Session

from .bulk import UNSTORABLE, read_frame
from .database import in_groups, upsert
from .layers import in_delta
from .schema import DeltaEntry, Measurement, Program, Run, SnapshotEntry, Verdict

MISCOMPILED = "miscompiled"

_KEY = ("code_hash", "shader_hash", "entry", "stage")
_KEY_COLUMNS = [getattr(Verdict, name) for name in _KEY]
_WEAKEST_FIRST = ["inconclusive", "match", MISCOMPILED]  # Other inputs may decide what the first ones left open.


def record_verdicts(session: Session, project_id: int, verified: pl.DataFrame) -> None:
    """Stores the results in a frame of measurements. The caller holds the project's lock."""
    result = pl.when(pl.col("status") == MISCOMPILED).then("status").otherwise("verified")
    error = pl.col("error").str.replace_many(UNSTORABLE, ["\ufffd"] * len(UNSTORABLE))
    found = verified.select(pl.col(_KEY).fill_null(""), error, result=result)
    found = found.filter(pl.col("result").is_in(_WEAKEST_FIRST), pl.col("code_hash") != "")
    new = {tuple(row[name] for name in _KEY): row for row in found.to_dicts()}

    own = select(Verdict).filter_by(project_id=project_id)
    for codes in in_groups({key[0] for key in new}):
        for known in session.scalars(own.where(Verdict.code_hash.in_(codes))).all():
            if row := new.get(key := tuple(getattr(known, name) for name in _KEY)):
                if _WEAKEST_FIRST.index(row["result"]) > _WEAKEST_FIRST.index(known.result):
                    session.execute(delete(Verdict).filter_by(id=known.id))  # Readers notice only new ids.
                else:
                    del new[key]
    if new:
        session.execute(upsert(session, Verdict).values(project_id=project_id), list(new.values()))
    for condemned in in_groups(key[:2] for key, row in new.items() if row["result"] == MISCOMPILED):
        _mark_runs(session, project_id, condemned)


def _mark_runs(session: Session, project_id: int, condemned: list[tuple[str, ...]]) -> None:
    """Marks the runs that may have this code, so that what was worked out from them is worked out again."""
    versions = Program.shader_hash.in_({shader_hash for _, shader_hash in condemned})
    programs = session.scalars(select(Program.id).where(Program.project_id == project_id, versions)).all()
    in_snapshot, in_own_delta = (
        exists().where(
            model.snapshot_id == Run.snapshot_id,
            model.program_id.in_(programs),
            model.measurement_id == Measurement.id,
            Measurement.code_hash.in_({code_hash for code_hash, _ in condemned}),
        )
        for model in (SnapshotEntry, DeltaEntry)
    )
    affected = update(Run).where(
        Run.project_id == project_id, or_(in_snapshot, in_own_delta.where(in_delta(Run.delta)))
    )
    session.connection().execute(affected.values(verdict_epoch=Run.verdict_epoch + 1))


class VerdictReader:
    """Applies a project's verdicts, for any number of threads. It reads each verdict once."""

    def __init__(self, project_id: int) -> None:
        self._query = select(Verdict.id, *_KEY_COLUMNS, Verdict.result, Verdict.error.label("verdict_error"))
        self._query = self._query.where(Verdict.project_id == project_id)
        self._lock = threading.Lock()
        self._known = pl.DataFrame()
        self._last_id = 0

    def apply(self, session: Session, frame: pl.DataFrame) -> pl.DataFrame:
        """Returns these measurements with `verified` filled in, and with the status of miscompiled code corrected."""
        with self._lock:
            new = read_frame(session, self._query.where(Verdict.id > self._last_id)).sort("id")
            if new.height:
                self._last_id = new["id"][-1]
                self._known = pl.concat([self._known, new.drop("id")], how="diagonal").unique(_KEY, keep="last")
            known = self._known
        if known.is_empty():
            return frame
        frame = frame.join(known, on=_KEY, how="left", nulls_equal=True, maintain_order="left")
        result = pl.when(pl.col("status") == "ok").then("result")
        is_wrong = result.eq_missing(MISCOMPILED)
        return frame.with_columns(
            status=pl.when(is_wrong).then(result).otherwise("status"),
            error=pl.when(is_wrong).then("verdict_error").otherwise("error"),
            verified=pl.when(~is_wrong).then(pl.coalesce("verified", result)),
        ).drop("result", "verdict_error")
