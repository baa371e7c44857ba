"""Defines the base of all log readers, which names metrics, gathers rows and builds the measurements."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl

from ...support.errors import InputError
from ..measurements import Measurements, metric_column, rows_to_frame, with_fields, without_duplicates
from ..metrics import MetricTable, normalise
from ..stages import parse_label
from ..wording import count_of
from .lines import Batch

MAX_METRICS = 256
MAX_LAYOUTS = 2000

_REPETITIVE_FIELDS = ("entry", "target", "status", "error", "verified", "label", "scheduler")


class Reader(ABC):
    """Reads one log, a batch at a time."""

    log_format: str
    description: str
    """A description of the format, for the error about a file that is in none."""

    def __init__(self, name: str, table: MetricTable) -> None:
        self.name, self.table = name, table
        self.notes: list[str] = []
        self.damaged: list[int] = []
        """Lines that were meant to be measurements, but cannot be read."""
        self.cut_off: int | None = None
        """The last line, if it is incomplete. Its row, if any, is dropped."""
        self.maybe_cut_off: int | None = None
        """The last line, if it ends in a value with no line end to show that the value is whole."""
        self.cpu_seconds: float | None = None
        self._spellings: dict[str, str] = {}
        self._layouts: set[str] = set()
        self._frames: list[pl.DataFrame] = []

    @staticmethod
    @abstractmethod
    def recognises(text: pl.Series) -> bool:
        """Returns whether these lines show that the log is in this reader's format."""

    @abstractmethod
    def feed(self, batch: Batch) -> None:
        """Passes the batch's measurements to `add`."""

    def complete(self, frame: pl.DataFrame) -> pl.DataFrame:
        """Post-processes all rows together. They come in the order of their lines."""
        return frame

    def finish(self) -> Measurements:
        no_rows = pl.DataFrame(schema={"line": pl.UInt32, "shader": pl.String})
        frame = self.complete(pl.concat([no_rows, *self._frames], how="diagonal_relaxed", rechunk=False))
        self._frames.clear()
        warnings = []
        if self.cut_off:
            frame = frame.filter(frame["line"] != self.cut_off)
            self.notes.append(f"the log is cut off in line {self.cut_off}, which is left out.")
        elif self.maybe_cut_off:
            warnings.append(f"{self.name}:{self.maybe_cut_off}: the last line has no line end, so it may be cut off.")
        if damaged := sorted(set(self.damaged) - {self.cut_off}):
            self.notes.append(f"left out {count_of(len(damaged), 'unreadable line')}, such as line {damaged[0]}.")
        frame = frame.drop("line")
        frame, duplicates = without_duplicates(frame)
        return Measurements(
            with_fields(frame),
            self.name,
            notes=(*self.notes, *duplicates),
            warnings=tuple(warnings),
            log_format=self.log_format,
            spellings=self._spellings,
            cpu_seconds=self.cpu_seconds,
        )

    def add(self, frames: Sequence[pl.DataFrame]) -> None:
        """Takes one batch's rows: `line`, and fields and metrics as Measurements has them."""
        if frames := [frame for frame in frames if frame.height]:
            frame = pl.concat(frames, how="diagonal_relaxed")
            if len(frames) > 1:
                frame = frame.sort("line")
            self._frames.append(pl.DataFrame([_compact(column) for column in frame]))

    def frame_of(self, rows: Sequence[Mapping[str, Any]]) -> pl.DataFrame:
        """Returns the frame for objects like those of `compile --json`, each with its `line`."""
        names: dict[tuple[str, ...], list[str]] = {}
        renamed = []
        for row in rows:
            metrics = row.get("metrics") or {}
            if (spellings := tuple(metrics)) not in names:
                names[spellings] = self.metric_names(spellings)
            renamed.append({**row, "metrics": dict(zip(names[spellings], metrics.values(), strict=True))})
        try:
            frame = rows_to_frame(renamed)
        except UnicodeError as error:
            raise self.error(rows[0]["line"], "a string from here on has an unpaired \\u escape.") from error
        lines = pl.Series("line", [row["line"] for row in rows], pl.UInt32)
        return frame.insert_column(0, lines)

    def metric_names(self, spellings: Sequence[str]) -> list[str]:
        """Returns a distinct column name for each metric of one line or header."""
        own_names = {normalise(spelling) for spelling in spellings}
        names: list[str] = []
        for spelling in spellings:
            name = self.table[spelling].name
            if name in own_names or name in names:
                name = normalise(spelling)
            name = metric_column(name)
            while name in names:
                name += "_again"
            names.append(name)
            self._spellings.setdefault(name, spelling)
            if len(self._spellings) > MAX_METRICS:
                raise InputError(f"{self.name}: the log has more than {MAX_METRICS} different metrics.")
        return names

    def add_layout(self, layout: str, line: int) -> bool:
        """Records a layout, and returns whether it is new.

        Each takes a slow step to read, so their number is limited.
        """
        if layout in self._layouts:
            return False
        self._layouts.add(layout)
        if len(self._layouts) > MAX_LAYOUTS:
            raise self.error(line, f"the log has more than {MAX_LAYOUTS:,} different layouts of message or header.")
        return True

    def error(self, line: int, cause: str) -> InputError:
        return InputError(f"{self.name}:{line}: {cause}")


def with_stages(frame: pl.DataFrame) -> pl.DataFrame:
    """Adds the `stage` and `variant` that each row's `label` names."""
    if "label" not in frame:
        return frame
    labels = frame["label"].unique().drop_nulls().cast(pl.String)
    places = frame["label"].cast(pl.Enum(labels)).to_physical()
    parsed = [parse_label(label) for label in labels]
    for index, name in enumerate(("stage", "variant")):
        if any(values := [pair[index] for pair in parsed]):
            column = pl.Series(name, values, pl.Categorical).gather(places)
            frame = frame.with_columns(column.fill_null(frame[name].cast(pl.Categorical)) if name in frame else column)
    return frame


def _compact(column: pl.Series) -> pl.Series:
    """Shrinks a column in memory. Most of a log's numbers are small, and most of its fields have only a few values."""
    if column.name in _REPETITIVE_FIELDS:
        return column.cast(pl.Categorical)
    return column.shrink_dtype() if column.dtype == pl.Int64 else column
