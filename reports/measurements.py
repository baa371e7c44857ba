"""One side of a comparison: a table with a row for each program and a column for each metric."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import polars as pl

from .stages import format_label

KEY = ("shader", "entry", "stage", "variant", "target")
FIELDS = (*KEY, "status", "error", "code_hash", "scheduler", "verified", "shader_hash")
# What only a driver's log has: the stage as it was spelled there.
LOG_FIELDS = ("label",)
# Readers and the storage add these to a frame.
_WORKING_COLUMNS = ("line", "program_id", "row", "place", "result", "verdict_error")
STATUSES = ("ok", "unsupported", "failed", "timeout", "miscompiled")


@dataclass(frozen=True, eq=False)
class Measurements:
    """The measurements of a run or a log, in their original order.

    `frame` has the string columns FIELDS and LOG_FIELDS, then a numeric column for each metric. Only `shader` and
    `status` are never null. No two rows have the same KEY. Build one with `from_frame` or `from_rows`.
    """

    frame: pl.DataFrame
    name: str = ""
    """What reports call this side: a file name, or a commit and its knobs."""
    partial: str | None = None
    """Why this side covers only some shaders, such as "--only 'sky/*'". What it leaves out is never LOST."""
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    """Doubts about the log that do not belong in a report."""
    log_format: str | None = None
    spellings: Mapping[str, str] = field(default_factory=dict)
    """How the log spelled each metric."""
    cpu_seconds: float | None = None
    verifies: bool = False
    """Whether its programs get verified where a comparison finds them changed."""
    scope: str = ""
    """What the names of its stored assembly start with. Only a sandboxed compiler's have a prefix."""

    @classmethod
    def from_frame(cls, frame: pl.DataFrame, name: str = "", partial: str | None = None) -> "Measurements":
        """Makes measurements of a frame. Missing fields become null, or `ok`. Every other column is a metric."""
        if "shader" not in frame:
            frame = frame.clear().hstack([pl.Series("shader", [], pl.String)])
        frame, notes = without_duplicates(frame.clone())
        return cls(with_fields(frame), name, partial, notes)

    @classmethod
    def from_rows(cls, rows: Iterable[Mapping[str, Any]], name: str = "", partial: str | None = None) -> "Measurements":
        """Takes objects as `compile --json` prints them, which may also have a `shader_hash`."""
        return cls.from_frame(rows_to_frame(list(rows)), name, partial)

    @property
    def metrics(self) -> list[str]:
        """Lists the metrics that some program has, in column order."""
        columns = self.frame.get_columns()[len(FIELDS) + len(LOG_FIELDS) :]
        return [column.name for column in columns if column.null_count() < len(column)]

    @property
    def targets(self) -> list[str]:
        targets: list[str] = self.frame["target"].drop_nulls().unique(maintain_order=True).to_list()
        return targets

    def filter(self, condition: pl.Expr | pl.Series) -> "Measurements":
        return replace(self, frame=self.frame.filter(condition))

    def on_target(self, *targets: str) -> "Measurements":
        """Keeps the programs of these targets, and the failures that name none."""
        return self.filter(pl.col("target").is_in(targets) | pl.col("target").is_null())


def rows_to_frame(rows: Sequence[Mapping[str, Any]]) -> pl.DataFrame:
    fields = {column: [row.get(column) or None for row in rows] for column in FIELDS}
    columns = [pl.Series(name, values, pl.String) for name, values in fields.items() if name == "shader" or any(values)]
    metrics = [row.get("metrics") or {} for row in rows]
    for metric in dict.fromkeys(metric for values in metrics for metric in values):
        values = [values.get(metric) for values in metrics]
        whole = not any(isinstance(value, float) for value in values)
        columns.append(pl.Series(metric_column(metric), values, pl.Int64 if whole else pl.Float64))
    return pl.DataFrame(columns)


def metric_column(name: str) -> str:
    """Names the column for a metric, whose name may be that of a field or mean something to Polars."""
    taken = name in (*FIELDS, *LOG_FIELDS, *_WORKING_COLUMNS) or not name[:1].isalnum()
    return f"metric_{name}" if taken else name


def stage_label(programs: pl.DataFrame) -> pl.Expr:
    """Gives each program's stage as its log spelled it, or else as shader-db would: `FS SIMD16`."""
    if not programs["label"].has_nulls():
        return pl.col("label")
    unlabelled = programs["stage", "variant"].filter(programs["label"].is_null())
    labels = {
        f"{stage or ''}\n{variant or ''}": format_label(stage, variant)
        for stage, variant in unlabelled.unique().iter_rows()
    }
    pair = pl.col("stage").fill_null("") + "\n" + pl.col("variant").fill_null("")
    return pl.coalesce("label", pair.replace(labels))


def describe(programs: pl.DataFrame) -> pl.Series:
    """Names each program, such as `sky/1.frag FS SIMD16`. An entry point other than `main` is named."""
    entry = pl.when(pl.col("entry") != "main").then(pl.format("({})", "entry"))
    name = pl.concat_str("shader", stage_label(programs).replace("", None), entry, separator=" ", ignore_nulls=True)
    return programs.select(name.str.replace_all(r"\p{Cc}", " ").alias("program")).to_series()


def app_of(shader: pl.Expr) -> pl.Expr:
    """Gives a shader's app, which is its folder."""
    return shader.str.replace(r"[/\\]?[^/\\]*$", "").replace("", ".")


def places_among_equals(keys: pl.DataFrame) -> pl.Series:
    """Numbers each row among those with the same values, from 1. `over` is far slower."""
    hashes = keys.hash_rows().to_frame("hash")
    order = hashes.select(pl.arg_sort_by("hash", maintain_order=True)).to_series()
    index = pl.int_range(pl.len(), dtype=pl.UInt32)
    starts = pl.any_horizontal(pl.col(name).ne_missing(pl.col(name).shift()) for name in ("hash", *keys.columns))
    places = keys.hstack(hashes)[order].select(index - pl.when(starts).then(index).forward_fill() + 1).to_series()
    return places.clone().scatter(order, places)


def telling_columns(frames: Sequence[pl.DataFrame], columns: Sequence[str] = KEY) -> list[str]:
    """Returns those of `columns` that are not null throughout. The others cost time in a join and decide nothing."""
    return [
        column
        for column in columns
        if column == "shader" or any(column in frame and frame[column].count() for frame in frames)
    ]


def with_fields(frame: pl.DataFrame) -> pl.DataFrame:
    """Adds the fields that a frame lacks, as constant columns, which cost no memory."""
    fields = {name: pl.col(name) if name in frame else pl.lit(None) for name in (*FIELDS, *LOG_FIELDS)}
    fields["status"] = pl.col("status").cast(pl.String).fill_null("ok") if "status" in frame else pl.lit("ok")
    frame = frame.with_columns(column.cast(pl.String).alias(name) for name, column in fields.items())
    return frame[[*fields, *(name for name in frame.columns if name not in fields)]]


def without_duplicates(frame: pl.DataFrame) -> tuple[pl.DataFrame, tuple[str, ...]]:
    """Gives a repeated key its first place and its last values, as shader-db's scripts do, with a note on it.

    `frame` may be left empty: it is consumed a column at a time, so that a large log is never held twice.
    """
    keys = frame[telling_columns([frame])]
    hashes = keys.hash_rows()
    ordered = hashes.sort()
    repeated_hashes = ordered.filter(ordered == ordered.shift())
    if repeated_hashes.is_empty():
        return frame, ()
    suspects = keys.with_row_index("row").filter(hashes.is_in(repeated_hashes.implode()))
    groups = suspects.group_by(keys.columns).agg(first=pl.col("row").min(), last=pl.col("row").max())
    repeated = groups.filter(pl.col("first") != pl.col("last")).sort("first")
    if repeated.is_empty():
        return frame, ()
    rows = pl.int_range(frame.height, dtype=pl.UInt32, eager=True)
    rows = rows.scatter(suspects["row"], None).scatter(groups["first"], groups["last"]).drop_nulls()
    example = describe(with_fields(frame[repeated["last"][0]]))[0]
    note = f"duplicate keys: {repeated.height}, such as {example}. The last values of each are used."
    return pl.DataFrame([frame.drop_in_place(name).gather(rows) for name in frame.columns]), (note,)
