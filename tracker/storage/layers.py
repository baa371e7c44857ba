"""Stores a run's measurements as a shared snapshot plus at most one delta, and reads them back.

Most commits change few programs. So a run reuses the measurement rows of earlier runs wherever they are equal, and
lists only where it differs from a snapshot. The deltas on a snapshot are numbered, and share what they have in common:

    program   snapshot   delta 1   delta 2   delta 3
    a         m1         m4 ------------------>          one entry, from 1 on
    b         m2                   m5                    one entry, from 2 to 2
    c         m3                             absent      one entry, from 3 on
"""

import threading
from collections.abc import Collection
from typing import Any, NamedTuple

import polars as pl
from sqlalchemy import ColumnElement, Select, and_, exists, or_, select, update
from sqlalchemy.orm import Session

from ...reports.measurements import Measurements, with_fields
from .bulk import ROWS_PER_PART, UNSTORABLE, in_parts, insert_frame, read_frame, reserve_ids
from .database import in_groups
from .schema import Base, DeltaEntry, Measurement, Metric, Program, Snapshot, SnapshotEntry

_PROGRAM = ("shader", "shader_hash", "entry", "stage", "variant", "label")
_MEASUREMENT = ("status", "code_hash", "scheduler", "verified", "error", "metrics")
_ENTRY = ("program_id", "measurement_id")

# Every read of a run pays for its delta, so past this share of the programs it becomes a snapshot.
_MAX_DELTA_SHARE = 1 / 3


class Layers(NamedTuple):
    """Equal layers hold equal measurements, for ever."""

    snapshot_id: int
    delta: int  # 0 where the run is the snapshot itself.


def in_delta(delta: Any) -> ColumnElement[bool]:
    """Tests whether a DeltaEntry belongs to the delta of its snapshot that has this number."""
    return and_(DeltaEntry.first_delta <= delta, or_(DeltaEntry.last_delta.is_(None), DeltaEntry.last_delta >= delta))


def metric_names(session: Session, project_id: int) -> list[str]:
    """Returns the names of the values in `Measurement.metrics`."""
    return list(session.scalars(select(Metric.name).where(Metric.project_id == project_id).order_by(Metric.position)))


def store(session: Session, project_id: int, measurements: Measurements, similar: Layers | None) -> Layers:
    """Stores measurements, sharing rows with `similar` where they are equal. The caller holds the project's lock."""
    metrics = _metrics_as_json(session, project_id, measurements)
    parts = list(measurements.frame.iter_slices(ROWS_PER_PART)) or [measurements.frame]
    rows = pl.concat(part.with_columns(metrics=metrics).select(*_PROGRAM, *_MEASUREMENT) for part in parts)
    rows = in_order(_storable(rows))  # Ids then mostly follow that order, which makes each read cheaper to sort.
    rows = rows.with_columns(pl.lit(None, pl.Int64).alias(name) for name in _ENTRY)

    programs = select(Program.id.label("program_id"), *_columns(Program, _PROGRAM))
    for part in in_parts(session, programs.where(Program.project_id == project_id), Program.id):
        rows = _with_known_ids(rows, read_frame(session, part), "program_id", _PROGRAM)
    rows = _insert_missing(session, Program, rows.with_columns(project_id=project_id), ("project_id", *_PROGRAM))

    snapshot_id = similar.snapshot_id if similar else None
    spans = (DeltaEntry.first_delta, DeltaEntry.last_delta)
    rows, snapshot = _share_measurements(session, rows, SnapshotEntry, _entries(SnapshotEntry, snapshot_id))
    rows, deltas = _share_measurements(session, rows, DeltaEntry, _entries(DeltaEntry, snapshot_id).add_columns(*spans))
    entries = _insert_missing(session, Measurement, rows, _MEASUREMENT).select(_ENTRY).sort("program_id")

    as_delta = similar and _store_delta(session, similar, _differences(snapshot, entries), deltas, entries.height)
    return as_delta or _store_snapshot(session, entries)


def _share_measurements(
    session: Session, rows: pl.DataFrame, model: type[SnapshotEntry | DeltaEntry], entries: Select[*tuple[Any, ...]]
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Gives rows the ids of equal measurements among these entries. Returns the rows, and the entries' ids."""
    ids = []
    for part in in_parts(session, entries, model.program_id):
        known = read_frame(session, part)
        rows = _with_known_ids(rows, known, "measurement_id", ("program_id", *_MEASUREMENT))
        ids.append(known.drop(_MEASUREMENT))
    return rows, pl.concat(ids)


def _with_known_ids(rows: pl.DataFrame, known: pl.DataFrame, name: str, same: tuple[str, ...]) -> pl.DataFrame:
    """Fills in the ids that rows still lack, from the known rows that are the same in these columns."""
    may_match = rows[name].is_null() & rows[same[0]].is_in(known[same[0]].implode())
    found = rows.select(same).with_row_index("row").filter(may_match).join(known, on=same, nulls_equal=True)
    found = found.group_by("row").agg(pl.col(name).min()).sort("row")
    return rows.with_columns(rows[name].scatter(found["row"], found[name]))


def _storable(rows: pl.DataFrame) -> pl.DataFrame:
    """Replaces the characters that cannot be stored, which a damaged shader or log can put in any text."""
    texts = pl.col(*_PROGRAM, *_MEASUREMENT)
    rows = rows.select(texts.replace("", None)).with_columns(pl.col("shader").fill_null("\ufffd"))
    if not any(rows.select(texts.str.contains_any(UNSTORABLE).any()).row(0)):
        return rows
    mended = rows.select(texts.str.replace_many(UNSTORABLE, ["\ufffd"] * len(UNSTORABLE)))
    return mended.unique(["shader", "entry", "stage", "variant"], keep="last", maintain_order=True)


def _differences(snapshot: pl.DataFrame, entries: pl.DataFrame) -> pl.DataFrame:
    both = entries.join(snapshot.select("program_id", old="measurement_id"), "program_id", "full", coalesce=True)
    return both.filter(pl.col("measurement_id").ne_missing(pl.col("old"))).select(_ENTRY).sort("program_id")


def _store_delta(
    session: Session, similar: Layers, differences: pl.DataFrame, deltas: pl.DataFrame, programs: int
) -> Layers | None:
    """Stores a delta, or returns None if a new snapshot is cheaper. `deltas` has all entries on that snapshot."""
    if differences.is_empty():
        return Layers(similar.snapshot_id, 0)
    first, last = pl.col("first_delta"), pl.col("last_delta")
    own = deltas.filter(first <= similar.delta, last.is_null() | (last >= similar.delta))
    if differences.equals(own.select(_ENTRY).sort("program_id")):
        return similar

    latest = deltas.filter(last.is_null()).select(_ENTRY)
    starting = differences.join(latest, on=_ENTRY, how="anti", nulls_equal=True, maintain_order="left")
    ending = latest.join(differences, on=_ENTRY, how="anti", nulls_equal=True)
    if differences.height > programs * _MAX_DELTA_SHARE or deltas.height + starting.height > programs:
        return None
    snapshot = session.get_one(Snapshot, similar.snapshot_id)
    still_open = update(DeltaEntry).where(DeltaEntry.snapshot_id == snapshot.id, DeltaEntry.last_delta.is_(None))
    for some in in_groups(ending["program_id"]):
        session.connection().execute(still_open.where(DeltaEntry.program_id.in_(some)), {"last_delta": snapshot.deltas})
    snapshot.deltas += 1
    insert_frame(session, DeltaEntry, starting.with_columns(snapshot_id=snapshot.id, first_delta=snapshot.deltas))
    return Layers(snapshot.id, snapshot.deltas)


def _store_snapshot(session: Session, entries: pl.DataFrame) -> Layers:
    snapshot = Snapshot()
    session.add(snapshot)
    session.flush()
    insert_frame(session, SnapshotEntry, entries.with_columns(snapshot_id=snapshot.id))
    return Layers(snapshot.id, 0)


def _insert_missing(
    session: Session, model: type[Program | Measurement], rows: pl.DataFrame, columns: tuple[str, ...]
) -> pl.DataFrame:
    """Inserts the rows that have no id in this model's table yet, and fills their ids in."""
    ids = rows["program_id" if model is Program else "measurement_id"]
    absent = ids.is_null()
    fresh = pl.Series("id", reserve_ids(session, model, int(absent.sum())), pl.Int64)
    insert_frame(session, model, rows.select(columns).filter(absent).hstack([fresh]))
    return rows.with_columns(ids.scatter(absent.arg_true(), fresh))


class LayerReader:
    """Reads runs of one project, for any number of threads. It keeps the last few, and the snapshots under them."""

    _KEPT_SNAPSHOTS = 3
    _KEPT_DELTAS = 3

    def __init__(self, project_id: int) -> None:
        self._project_id = project_id
        self._lock = threading.Lock()  # Threads mostly want the same snapshot, which is then read once.
        self._snapshots: dict[int, pl.DataFrame] = {}
        self._deltas: dict[Layers, pl.DataFrame] = {}

    def read(self, session: Session, layers: Layers) -> pl.DataFrame:
        """Returns a frame for `Measurements`, sorted by program."""
        with self._lock:
            rows = self._snapshots.pop(layers.snapshot_id, None)
            if rows is None:
                rows = in_order(self._read(session, _entries(SnapshotEntry, layers.snapshot_id), SnapshotEntry))
            self._snapshots = dict([*self._snapshots.items(), (layers.snapshot_id, rows)][-self._KEPT_SNAPSHOTS :])
            delta = self._delta(session, layers) if layers.delta else None
        rows = (rows if delta is None else _overlaid(rows, delta)).drop("program_id")
        # Another run's metric, such as a patch's, may have any name.
        unused = [each.name for each in rows if each.dtype.is_numeric() and each.null_count() == len(each)]
        return with_fields(rows.drop(unused))

    def _delta(self, session: Session, layers: Layers) -> pl.DataFrame:
        if layers in self._deltas:
            return self._deltas[layers]
        entries = _entries(DeltaEntry, layers.snapshot_id).where(in_delta(layers.delta))
        kept = [each for each in self._deltas if each.snapshot_id == layers.snapshot_id]
        if near := min(kept, key=lambda each: abs(each.delta - layers.delta), default=None):
            in_both = select(DeltaEntry.program_id).filter_by(snapshot_id=layers.snapshot_id)
            shared = read_frame(session, in_both.where(in_delta(layers.delta), in_delta(near.delta)))
            others = self._read(session, entries.where(~in_delta(near.delta)), DeltaEntry)
            parts = [self._deltas[near].join(shared, on="program_id", how="semi"), others]
            rows = pl.concat(parts, how="diagonal_relaxed", rechunk=True)
        else:
            rows = self._read(session, entries, DeltaEntry)
        self._deltas = dict([*self._deltas.items(), (layers, rows)][-self._KEPT_DELTAS :])
        return rows

    def _read(
        self, session: Session, entries: Select[*tuple[Any, ...]], model: type[SnapshotEntry | DeltaEntry]
    ) -> pl.DataFrame:
        columns = (model.program_id, *_columns(Program, _PROGRAM), *_columns(Measurement, _MEASUREMENT))
        names, frames = metric_names(session, self._project_id), []
        for part in in_parts(session, entries, model.program_id):
            rows = read_frame(session, part.join(Program, Program.id == model.program_id).with_only_columns(*columns))
            frames.append(rows.drop("metrics").hstack(_metric_columns(rows["metrics"], names)))
        return pl.concat(frames, how="vertical_relaxed")


def _overlaid(snapshot: pl.DataFrame, delta: pl.DataFrame) -> pl.DataFrame:
    """Lays a delta over a snapshot. Rows keep their programs' places, so only a new program needs a sort."""
    moves = delta.select("program_id").with_row_index("row", snapshot.height)
    places = snapshot.select("program_id").with_row_index("place")
    moves = places.join(moves, on="program_id")
    order = places["place"].scatter(moves["place"], moves["row"])
    programs = ["program_id", *_PROGRAM]
    results = pl.concat([snapshot.drop(programs), delta.drop(programs)], how="diagonal_relaxed", rechunk=True)
    rows = snapshot[programs].hstack(results[order])
    if moves.height < delta.height:
        added = delta.join(moves, on="program_id", how="anti")
        rows = in_order(pl.concat([rows, added], how="diagonal_relaxed", rechunk=True))
    return rows.drop_nulls("status") if rows["status"].has_nulls() else rows


def shaders_with_status(session: Session, layers: Layers, statuses: Collection[str]) -> set[str]:
    """Returns the shaders that have a program with one of these statuses, without reading the whole run."""
    delta = and_(DeltaEntry.snapshot_id == layers.snapshot_id, in_delta(layers.delta))
    replaced = exists().where(delta, DeltaEntry.program_id == SnapshotEntry.program_id)
    shaders = select(Program.shader).where(Measurement.status.in_(statuses))
    in_snapshot = shaders.select_from(SnapshotEntry).where(SnapshotEntry.snapshot_id == layers.snapshot_id, ~replaced)
    queries = (in_snapshot, shaders.select_from(DeltaEntry).where(delta))
    return {shader for query in queries for shader in session.scalars(query.join(Program).join(Measurement))}


def in_order(rows: pl.DataFrame) -> pl.DataFrame:
    """Sorts by program. `rows` is left empty: it is consumed a column at a time, so that no run is held twice."""
    variant = pl.col("variant")  # SIMD8 goes before SIMD16.
    order = rows.select(pl.arg_sort_by("shader", "entry", "stage", variant.str.len_bytes(), variant)).to_series()
    ordered = pl.DataFrame(height=rows.height)
    for column in map(rows.drop_in_place, rows.columns):
        values = column.gather(order) if column.count() else pl.lit(None, column.dtype)  # A constant takes no memory.
        ordered = ordered.with_columns(values.alias(column.name))
    return ordered


def _entries(model: type[SnapshotEntry | DeltaEntry], snapshot_id: int | None) -> Select[*tuple[Any, ...]]:
    return (
        select(*_columns(model, _ENTRY), *_columns(Measurement, _MEASUREMENT))
        .select_from(model)
        .outerjoin(Measurement, Measurement.id == model.measurement_id)
        .where(model.snapshot_id == snapshot_id)
    )


def _metrics_as_json(session: Session, project_id: int, measurements: Measurements) -> pl.Expr:
    """Writes each program's metrics as a JSON array, in the project's order. Equal values give equal text."""
    present = measurements.metrics
    names = metric_names(session, project_id)
    for name in present:
        if name not in names:
            session.add(Metric(project_id=project_id, position=len(names), name=name))
            names.append(name)

    def as_text(name: str) -> pl.Expr:
        if name not in present:
            return pl.lit("null")
        value = pl.col(name)
        return pl.when(value.is_finite()).then(value.cast(pl.String).str.strip_suffix(".0")).otherwise(pl.lit("null"))

    values = pl.concat_str([as_text(name) for name in names] or [pl.lit("")], separator=",")
    return pl.format("[{}]", values.str.replace(r"(,?null)+$", ""))


def _metric_columns(arrays: pl.Series, names: list[str]) -> list[pl.Series]:
    """Undoes `_metrics_as_json`. A metric whose values are all whole comes back as integers."""
    if not names:
        return []
    texts = arrays.str.strip_chars("[]").str.split_exact(",", len(names) - 1).struct.unnest()
    columns = []
    for name, text in zip(names, texts.get_columns(), strict=True):
        values = text.cast(pl.Int64, strict=False)
        if values.null_count() > text.null_count():
            real = text.cast(pl.Float64, strict=False)
            values = real if real.null_count() < values.null_count() else values
        columns.append(values.alias(name))
    return columns


def _columns(model: type[Base], names: tuple[str, ...]) -> list[Any]:
    return [getattr(model, name) for name in names]
