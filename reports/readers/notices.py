"""The lines of a shader-db log that say why a shader has no numbers."""

import json
import re
from typing import Any
from urllib.parse import unquote

from ..measurements import STATUSES
from ..stages import parse_label
from .layouts import items_layout

_NOT_OK = "|".join(status for status in STATUSES if status != "ok")
OWN_FAILURE = rf' - (?:[^:"]* )?shader (?:{_NOT_OK}) \([^"]*\): "'
CRASH_BANNER = "=> CRASHED <="
LLVM_FAILURE = "LLVM compile failed"

# What `run` and radeonsi print, with the status that it gives the shader.
_NOTICES = {
    r"SKIP: (.+) (requires .+)": "unsupported",
    r"ERROR: (.+) (failed to compile):?": "failed",
    r"ERROR: (Unexpected token) in (.+)": "failed",
    rf"(.+) - ({LLVM_FAILURE})": "failed",
}
NOTICE = "|".join(f"^{pattern}$" for pattern in _NOTICES)


def parse_notice(text: str) -> dict[str, Any]:
    """The measurement for a line that matches NOTICE."""
    match, status = next(
        (match, status) for pattern, status in _NOTICES.items() if (match := re.fullmatch(pattern, text))
    )
    shader, error = match.groups()
    if shader == "Unexpected token":
        shader, error = error, shader
    return {"shader": shader, "status": status, "error": error}


def parse_own_failure(text: str) -> dict[str, Any] | None:
    """The measurement that `format_log_line` wrote as this line, or None if the line is damaged."""
    marker = re.search(rf' shader ({_NOT_OK}) \(([^"]*)\): (?=")', text)
    if not marker:
        return None
    shader, _, label = f"{text[: marker.start()]} ".rpartition(" - ")
    try:
        error = json.loads(text[marker.end() :])
    except ValueError:
        return None
    stage, variant = parse_label(label.strip()) if label else (None, None)
    row = {"shader": shader, "stage": stage, "variant": variant, "status": marker[1], "error": error or None}
    layout = items_layout(marker[2])
    values = re.fullmatch(layout.pattern, marker[2])
    assert values
    metrics: dict[str, float] = {}
    for (name, kind), value in zip(layout.columns, values.groups(), strict=True):
        if kind == "field":
            row[name] = unquote(value)
        else:
            metrics[name] = int(value) if kind == "integer" else float(value)
    return {**row, "metrics": metrics}
