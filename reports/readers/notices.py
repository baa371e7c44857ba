"""Parses the lines of a shader-db log that say why a shader has no numbers."""

import json
import re
from typing import Any
from urllib.parse import unquote

from ..measurements import STATUSES
from ..stages import parse_label
from .layouts import MAX_MESSAGE_LENGTH, items_layout

_NOT_OK = "|".join(status for status in STATUSES if status != "ok")
OWN_FAILURE = rf' - (?:[^:"]* )?shader (?:{_NOT_OK}) \([^"]*\): "'
CRASH_BANNER = "=> CRASHED <="
LLVM_FAILURE = "LLVM compile failed"

# What `run` and radeonsi print, with the status that it gives the shader.
_NOTICES = {
    re.compile(r"SKIP: (?P<shader>.+) (?P<error>requires .+)"): "unsupported",
    re.compile(r"ERROR: (?P<shader>.+) (?P<error>failed to compile):?"): "failed",
    re.compile(r"ERROR: (?P<error>Unexpected token) in (?P<shader>.+)"): "failed",
    re.compile(rf"(?P<shader>.+) - (?P<error>{LLVM_FAILURE})"): "failed",
}
NOTICE = "|".join(f"^{re.sub(r'[?]P<[a-z]+>', '?:', notice.pattern)}$" for notice in _NOTICES)


def parse_notice(text: str) -> dict[str, Any] | None:
    for pattern, status in _NOTICES.items():
        if match := pattern.fullmatch(text):
            return {"shader": match["shader"], "status": status, "error": match["error"]}
    return None


def parse_own_failure(text: str) -> dict[str, Any] | None:
    """Returns the measurement that `format_log_line` wrote as this line, or None if the line is damaged."""
    marker = re.search(rf' shader ({_NOT_OK}) \(([^"]{{0,{MAX_MESSAGE_LENGTH}}})\): (?=")', text)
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
