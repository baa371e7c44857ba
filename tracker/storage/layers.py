"""Stores a run's measurements as a shared snapshot plus at most one delta, and reads them back.

Most commits change few programs. So a run reuses the measurement rows of an earlier run wherever they are equal, and
lists only where it differs from that run's snapshot.
"""

from typing import Any, NamedTuple

import polars as pl
from sqlalchemy import Select, func, select
from sqlalchemy.orm import Session

from ...reports.measurements import Measurements
from .database import insert_many, reserve_ids
from .schema import Base, Layer, LayerEntry, Measurement, Metric, Program

_PROGRAM = ("shader", "shader_hash", "entry", "stage", "variant", "label")
_MEASUREMENT = ("status", "metrics", "code_hash", "verified", "error")
_ENTRY = ("program_id", "measurement_id")


class Layers(NamedTuple):
    snapshot_id: int
    delta_id: int | None


def store(session: Session, project_id: int, measurements: Measurements, similar: Layers | None) -> Layers:
    """The caller holds the project's lock. `similar` decides only how much is shared, never what is read back."""
    rows = measurements.frame.with_columns(_metrics_as_json(session, project_id, measurements).alias("metrics"))
    # PostgreSQL cannot store NUL, and a damaged shader or log can put one in any name or message.
    rows = rows.select(pl.col(*_PROGRAM, *_MEASUREMENT).str.replace_all("\0", "\ufffd", literal=True))

    programs = select(Program.id.label("program_id"), *_columns(Program, _PROGRAM))
    known_programs = _read_frame(session, programs.where(Program.project_id == project_id))
    rows = rows.join(known_programs, on=_PROGRAM, how="left", nulls_equal=True, maintain_order="left")
    rows = _insert_missing(session, Program, rows.with_columns(project_id=project_id), ("project_id", *_PROGRAM))

    snapshot = _read_frame(session, _entries(similar.snapshot_id if similar else None))
    delta = _read_frame(session, _entries(similar.delta_id if similar else None))
    same = ["program_id", *_MEASUREMENT]
    known_measurements = pl.concat([snapshot, delta]).unique(same, keep="first")
    rows = rows.join(known_measurements, on=same, how="left", nulls_equal=True, maintain_order="left")
    entries = _insert_missing(session, Measurement, rows, _MEASUREMENT).select(_ENTRY).sort("program_id")

    if similar:
        differences = _differences(snapshot, entries)
        if differences.is_empty():
            return Layers(similar.snapshot_id, None)
        if differences.equals(delta.select(_ENTRY).sort("program_id")):
            return similar
        # Deltas grow as history moves away from a snapshot. Once they add up to a new one, a new one is cheaper.
        spent = session.scalar(select(func.sum(Layer.size)).where(Layer.snapshot_id == similar.snapshot_id)) or 0
        if spent + differences.height < entries.height:
            return Layers(similar.snapshot_id, _insert_layer(session, differences, similar.snapshot_id))
    return Layers(_insert_layer(session, entries, None), None)


class LayerReader:
    """Reads runs of one project. It keeps the last few snapshots, which never change and which most runs share."""

    _KEPT_SNAPSHOTS = 3

    def __init__(self, project_id: int) -> None:
        self._project_id = project_id
        self._snapshots: dict[int, pl.DataFrame] = {}

    def read(self, session: Session, layers: Layers) -> pl.DataFrame:
        """A row for each program, and a column for each field and metric."""
        rows = self._snapshots.get(layers.snapshot_id)
        if rows is None:
            rows = self._read_layer(session, layers.snapshot_id)
            # Replaced whole, so that threads need no lock.
            self._snapshots = dict([*self._snapshots.items(), (layers.snapshot_id, rows)][-self._KEPT_SNAPSHOTS :])
        if layers.delta_id is not None:
            delta = self._read_layer(session, layers.delta_id)
            unchanged = rows.filter(~pl.col("program_id").is_in(delta["program_id"].implode()))
            rows = pl.concat([unchanged, delta.drop_nulls("measurement_id")], how="diagonal_relaxed")
        return rows.drop(_ENTRY)

    def _read_layer(self, session: Session, layer_id: int) -> pl.DataFrame:
        query = _entries(layer_id).join(Program, Program.id == LayerEntry.program_id)
        rows = _read_frame(session, query.add_columns(*_columns(Program, _PROGRAM)))
        return rows.drop("metrics").hstack(_metric_columns(rows["metrics"], _metric_names(session, self._project_id)))


def _entries(layer_id: int | None) -> Select[*tuple[Any, ...]]:
    return (
        select(*_columns(LayerEntry, _ENTRY), *_columns(Measurement, _MEASUREMENT))
        .select_from(LayerEntry)
        .outerjoin(Measurement, Measurement.id == LayerEntry.measurement_id)
        .where(LayerEntry.layer_id == layer_id)
    )


def _differences(snapshot: pl.DataFrame, entries: pl.DataFrame) -> pl.DataFrame:
    both = entries.join(snapshot.select("program_id", old="measurement_id"), "program_id", "full", coalesce=True)
    return both.filter(pl.col("measurement_id").ne_missing(pl.col("old"))).select(_ENTRY).sort("program_id")


def _insert_layer(session: Session, entries: pl.DataFrame, snapshot_id: int | None) -> int:
    layer = Layer(snapshot_id=snapshot_id, size=entries.height)
    session.add(layer)
    session.flush()
    rows = entries.with_columns(layer_id=layer.id)
    insert_many(session, LayerEntry, rows.columns, rows.iter_rows())
    return layer.id


def _insert_missing(
    session: Session, model: type[Program | Measurement], rows: pl.DataFrame, columns: tuple[str, ...]
) -> pl.DataFrame:
    """Inserts the rows that have no id in this model's table yet, and fills their ids in."""
    ids = rows["program_id" if model is Program else "measurement_id"]
    absent = ids.is_null()
    fresh = pl.Series("id", reserve_ids(session, model, int(absent.sum())), pl.Int64)
    inserted = rows.filter(absent).select(columns).hstack([fresh])
    insert_many(session, model, inserted.columns, inserted.iter_rows())
    return rows.with_columns(ids.scatter(absent.arg_true(), fresh))


def _metric_names(session: Session, project_id: int) -> list[str]:
    return list(session.scalars(select(Metric.name).where(Metric.project_id == project_id).order_by(Metric.position)))


def _metrics_as_json(session: Session, project_id: int, measurements: Measurements) -> pl.Expr:
    """Each program's metrics as a JSON array, in the project's order. Equal values give equal text."""
    present = measurements.metrics
    names = _metric_names(session, project_id)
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
        whole, real = text.cast(pl.Int64, strict=False), text.cast(pl.Float64, strict=False)
        columns.append((whole if whole.null_count() == real.null_count() else real).alias(name))
    return columns


def _columns(model: type[Base], names: tuple[str, ...]) -> list[Any]:
    return [getattr(model, name) for name in names]


def _read_frame(session: Session, query: Select[*tuple[Any, ...]]) -> pl.DataFrame:
    schema = {name: pl.Int64 if name in _ENTRY else pl.String for name in query.selected_columns.keys()}  # noqa: SIM118
    with session.connection().execute(query) as result:
        return pl.DataFrame(result.cursor.fetchall(), schema, orient="row")
