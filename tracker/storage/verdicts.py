"""Keeps verification results by shader version and machine code, and lays them over any run that has that code."""

import threading
from typing import Any

import polars as pl
from sqlalchemy import delete, exists, or_, select, update
from sqlalchemy.orm import Session

from .bulk import UNSTORABLE, read_frame
from .database import in_groups, upsert
from .layers import in_delta
from .schema import DeltaEntry, Measurement, Program, Run, SnapshotEntry, Verdict

MISCOMPILED = "miscompiled"

_KEY = ("code_hash", "shader_hash", "entry", "stage")
_FINGERPRINT_DIGITS = 12
_KEY_COLUMNS = [getattr(Verdict, name) for name in _KEY]
_WEAKEST_FIRST = ["inconclusive", "match", MISCOMPILED]  # Other inputs may decide what the first ones left open.


def record_verdicts(
    session: Session, project_id: int, verified: pl.DataFrame, fingerprint: str, scope: str = ""
) -> None:
    """Stores the results that one compiler gave. The caller holds the project's lock."""
    result = pl.when(pl.col("status") == MISCOMPILED).then("status").otherwise("verified")
    error = pl.col("error").str.replace_many(UNSTORABLE, ["\ufffd"] * len(UNSTORABLE))
    verifiers = pl.when(result == MISCOMPILED).then(pl.lit(fingerprint[:_FINGERPRINT_DIGITS]))
    found = verified.select(pl.col(_KEY).fill_null(""), error, result=result, verifiers=verifiers)
    found = found.filter(pl.col("result").is_in(_WEAKEST_FIRST), pl.col("code_hash") != "")
    found = found.with_columns(code_hash=scope + pl.col("code_hash"))
    new = {tuple(row[name] for name in _KEY): row for row in found.to_dicts()}

    were_wrong = set()
    own = select(Verdict).filter_by(project_id=project_id)
    for codes in in_groups({key[0] for key in new}):
        for known in session.scalars(own.where(Verdict.code_hash.in_(codes))).all():
            if not (row := new.pop(key := tuple(getattr(known, name) for name in _KEY), None)):
                continue
            if row := _revised(known, row, fingerprint[:_FINGERPRINT_DIGITS]):
                session.execute(delete(Verdict).filter_by(id=known.id))  # Readers notice only new ids.
                new[key] = row
                were_wrong |= {key} if known.result == MISCOMPILED else set()
    if new:
        session.execute(upsert(session, Verdict).values(project_id=project_id), list(new.values()))
    are_wrong = {key for key, row in new.items() if row["result"] == MISCOMPILED}
    if scope and new:  # They may also overrule what other compilers found.
        own_runs = update(Run).where(Run.project_id == project_id, Run.inputs.startswith(scope))
        session.connection().execute(own_runs.values(verdict_epoch=Run.verdict_epoch + 1))
    for changed in in_groups(key[:2] for key in were_wrong ^ are_wrong if not scope):
        _mark_runs(session, project_id, changed)


def _revised(known: Verdict, row: dict[str, Any], verifier: str) -> dict[str, Any] | None:
    """Returns the verdict that replaces a known one, if any.

    The verifier is part of the compiler, and may be what was wrong. So another compiler's match undoes a miscompile.
    """
    if known.result != MISCOMPILED:
        return row if _WEAKEST_FIRST.index(row["result"]) > _WEAKEST_FIRST.index(known.result) else None
    if verifier in (known.verifiers or ""):
        return None
    confirmed = {"result": MISCOMPILED, "error": known.error, "verifiers": f"{known.verifiers or ''} {verifier}"}
    return row if row["result"] == "match" else row | confirmed


def _mark_runs(session: Session, project_id: int, changed: list[tuple[str, ...]]) -> None:
    """Marks the runs that may have this code, so that what was worked out from them is worked out again."""
    versions = Program.shader_hash.in_({shader_hash for _, shader_hash in changed})
    programs = session.scalars(select(Program.id).where(Program.project_id == project_id, versions)).all()
    in_snapshot, in_own_delta = (
        exists().where(
            model.snapshot_id == Run.snapshot_id,
            model.program_id.in_(programs),
            model.measurement_id == Measurement.id,
            Measurement.code_hash.in_({code_hash for code_hash, _ in changed}),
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
        columns = (Verdict.id, *_KEY_COLUMNS, Verdict.result, Verdict.error.label("verdict_error"), Verdict.verifiers)
        self._query = select(*columns).where(Verdict.project_id == project_id)
        self._lock = threading.Lock()
        self._known: pl.DataFrame | None = None

    def apply(self, session: Session, frame: pl.DataFrame, scope: str = "") -> pl.DataFrame:
        """Returns these measurements with `verified` filled in, and with the status of miscompiled code corrected."""
        if (known := self._in_scope(session, scope).drop("id", "verifiers")).is_empty():
            return frame
        frame = frame.join(known, on=_KEY, how="left", nulls_equal=True, maintain_order="left")
        result = pl.when(pl.col("status") == "ok", pl.col("verified").is_null()).then("result")
        is_wrong = result.eq_missing(MISCOMPILED)
        return frame.with_columns(
            status=pl.when(is_wrong).then(result).otherwise("status"),
            error=pl.when(is_wrong).then("verdict_error").otherwise("error"),
            verified=pl.when(~is_wrong).then(pl.coalesce("verified", result)),
        ).drop("result", "verdict_error")

    def condemned_by_others(self, session: Session, fingerprint: str, scope: str) -> pl.Series:
        """Returns the hashes of miscompiled code that the compiler with this fingerprint has not checked itself."""
        is_own = pl.col("verifiers").fill_null("").str.contains(fingerprint[:_FINGERPRINT_DIGITS], literal=True)
        return self._in_scope(session, scope).filter(pl.col("result") == MISCOMPILED, ~is_own)["code_hash"]

    def _in_scope(self, session: Session, scope: str) -> pl.DataFrame:
        """Returns the verdicts that hold for a run: everybody's, and over them those of its own sandboxed compiler."""
        known, code = self._read(session), pl.col("code_hash")
        if not scope:
            return known
        own = known.filter(code.str.starts_with(scope)).with_columns(code.str.strip_prefix(scope))
        return pl.concat([known, own]).unique(_KEY, keep="last")

    def _read(self, session: Session) -> pl.DataFrame:
        with self._lock:
            known = self._known
            last_id = known["id"][-1] if known is not None and known.height else 0
            new = read_frame(session, self._query.where(Verdict.id > last_id)).sort("id")
            if known is None or new.height:
                known = self._known = pl.concat([new] if known is None else [known, new]).unique(
                    _KEY, keep="last", maintain_order=True
                )
            return known
