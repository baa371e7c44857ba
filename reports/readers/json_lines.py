"""Reads what `shaderdelta compile --json` prints: one object for each program and line."""

import functools
import json
from typing import Any

import polars as pl

from ..measurements import FIELDS, STATUSES
from ..stages import parse_label
from .base import Reader
from .lines import Batch

_OBJECT = r'^\s*\{.*"shader"\s*:'


class JsonLinesReader(Reader):
    log_format = "json"

    @staticmethod
    def recognises(text: pl.Series) -> bool:
        return text.str.contains(_OBJECT).any()

    def feed(self, batch: Batch) -> None:
        rows = []
        for line, text in batch.lines.filter(pl.col("text").str.contains(r'^\s*\{\s*("|$)')).iter_rows():
            try:
                row = json.loads(text)
            except (ValueError, RecursionError) as error:
                if not batch.unterminated:
                    raise self.error(line, f"this is not valid JSON: {getattr(error, 'msg', error)}.") from error
                self.cut_off = line
                continue
            if cause := _fault(row):
                raise self.error(line, cause)
            rows.append({**row, "line": line, "stage": _stage(row.get("stage"))})
        self.add([self.frame_of(rows)])


@functools.lru_cache
def _stage(spelling: str | None) -> str | None:
    """Another tool's `FS` is our `fragment`."""
    stage, variant = parse_label(spelling or "")
    return stage if stage and not variant else spelling


def _fault(row: dict[str, Any]) -> str | None:
    """Why an object is not a measurement."""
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
