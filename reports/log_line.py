"""Writes one measurement as a shader-db log line. This module does not import Polars.

    a.frag - FS SIMD8 shader: 125 inst, 0:0 spills:fills, entry point main, for target gen9, code hash 5d41
    b.frag - FS shader unsupported (entry point main, for target gen9): "OpTraceRayKHR is not supported"

Whatever is not a metric takes three words or more, because shader-db's report.py skips such items.
"""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any
from urllib.parse import quote

from ..support.text import printable
from .stages import format_label

# The words that lead each item that is not a metric.
FIELD_PREFIXES = {
    "entry": "entry point",
    "target": "for target",
    "code_hash": "code hash",
    "scheduler": "scheduled with mode",
    "verified": "verified as",
}


def format_log_line(measurement: Mapping[str, Any]) -> str:
    """Returns the line for a measurement, given as the object that `compile --json` prints."""
    shader = re.sub(r"[\r\n]", " ", measurement["shader"])
    label = format_label(measurement.get("stage"), measurement.get("variant"))
    head = f"{shader} - {label} shader" if label else f"{shader} - shader"
    items = list(_metric_items(measurement.get("metrics") or {}))
    for name, prefix in FIELD_PREFIXES.items():
        if measurement.get(name):
            items.append(f"{prefix} {quote(measurement[name], safe='/:+=@')}")
    status = measurement.get("status", "ok")
    if status == "ok":
        return printable(f"{head}: {', '.join(items)}")
    error = json.dumps(measurement.get("error") or "", ensure_ascii=False)
    return printable(f"{head} {status} ({', '.join(items)}): {error}")


def _metric_items(metrics: Mapping[str, float]) -> Iterator[str]:
    paired = "spills" in metrics and "fills" in metrics
    for name, value in metrics.items():
        if paired and name == "spills":
            yield f"{value}:{metrics['fills']} spills:fills"
        elif not (paired and name == "fills"):
            yield f"{value} {'inst' if name == 'instructions' else name}"
