"""Reads what `shaderdelta compile --json` prints: one object for each program and line."""

import functools
import json
from typing import Any

import polars as pl

from ..measurements import FIELDS, STATUSES
from ..stages import parse_label
from .base import Reader
from .lines import Batch

_SHADER_KEY = r'"shader"\s*:'
_OBJECT = rf"^\s*\{{.*{_SHADER_KEY}"


class JsonLinesReader(Reader):
    log_format = "json"
    description = "the JSON lines of `shaderdelta compile --json`"

    @staticmethod
    def recognises(text: pl.Series) -> bool:
        return text.str.contains(_OBJECT).any()

    def feed(self, batch: Batch) -> None:
        is_object = batch.lines["text"].str.contains(r'^\s*\{\s*("|$)')
        lines, others = batch.lines.filter(is_object), batch.lines.filter(~is_object)
        self.damaged += others.filter(pl.col("text").str.contains(_SHADER_KEY))["line"].to_list()
        if lines.height:
            frame = self._read_at_once(lines)
            self.add([self._read_one_by_one(lines, batch.unterminated) if frame is None else frame])

    def _read_at_once(self, lines: pl.DataFrame) -> pl.DataFrame | None:
        """Reads all lines with Polars, which is fast. Returns None if any of them needs a closer look."""
        if lines["text"].str.contains(r"\\u[dD]|:\s*(?:true|false)").any():
            return None
        try:
            objects = pl.read_ndjson(lines["text"].str.join("\n")[0].encode(), infer_schema_length=None)
            metrics = objects["metrics"].struct.unnest().get_columns()
            shaders, statuses = objects["shader"], objects["status"].drop_nulls()
        except (pl.exceptions.PolarsError, TypeError):
            return None
        fields = [objects[name] for name in FIELDS if name in objects and objects[name].count()]
        if not (
            objects.height == lines.height
            and all(field.dtype == pl.String and (field != "").all() for field in fields)
            and not shaders.has_nulls()
            and set(statuses.unique()) <= set(STATUSES)
            and all(metric.dtype in (pl.Int64, pl.Float64) and (metric.abs() < 1e18).all() for metric in metrics)
            and len({self.table[metric.name].name for metric in metrics}) == len(metrics)
        ):
            return None
        names = self.metric_names([metric.name for metric in metrics])
        frame = pl.DataFrame([lines["line"], *fields, *map(pl.Series.alias, metrics, names)])
        if "stage" not in frame:
            return frame
        return frame.with_columns(frame["stage"].replace({name: _stage(name) for name in frame["stage"].unique()}))

    def _read_one_by_one(self, lines: pl.DataFrame, unterminated: bool) -> pl.DataFrame:
        rows = []
        for line, text in lines.iter_rows():
            try:
                row = json.loads(text)
            except (ValueError, RecursionError) as error:
                if not unterminated:
                    raise self.error(line, f"this is not valid JSON: {getattr(error, 'msg', error)}.") from error
                self.cut_off = line
                continue
            if cause := _problem(row):
                raise self.error(line, cause)
            rows.append({**row, "line": line, "stage": _stage(row.get("stage"))})
        return self.frame_of(rows)


@functools.lru_cache
def _stage(spelling: str | None) -> str | None:
    """Normalises a stage's name: another tool's `FS` is our `fragment`."""
    stage, variant = parse_label(spelling or "")
    return stage if stage and not variant else spelling


def _problem(row: dict[str, Any]) -> str | None:
    """Returns why an object is not a measurement, or None if it is one."""
    if not row.get("shader"):
        return 'the object has no "shader".'
    for name in FIELDS:
        if not isinstance(row.get(name), str | None):
            return f'"{name}" must be a string or null.'
    if row.get("status") not in (*STATUSES, None):
        return f'"status" is "{row["status"]}", but must be one of {", ".join(STATUSES)}.'
    metrics = row.get("metrics")
    if not isinstance(metrics, dict | None):
        return '"metrics" must be an object.'
    for name, value in (metrics or {}).items():
        if value is not None and not (type(value) in (int, float) and abs(value) < 1e18):
            return f'metric "{name}" must be a number below 1e18, not {json.dumps(value)[:40]}.'
    return None
