"""Reads a driver's messages about one shader, and names programs and metrics as an imported log of them does."""

import re
from collections import Counter
from collections.abc import Iterable
from typing import Any

from ...reports.metrics import builtin_metrics
from ...reports.readers.layouts import PAIRS, Layout, items_layout, pairs_layout
from ...reports.readers.shader_db import NOUVEAU_STAGES, ShaderDbReader
from ...reports.stages import parse_label

Program = dict[str, Any]
"""Fields of a Measurement."""

_ITEMS = re.compile(r"(?:([^:]*) )?shader: (.*)")
_PAIRS = re.compile(PAIRS)
_NUMBERS = {"integer": int, "float": float}


class _Format:
    """Reads every message that is laid out like one that has been seen."""

    def __init__(self, layout: Layout) -> None:
        self.pattern = re.compile(rf"{layout.pattern}[\s,]*")
        self._layout = layout
        spellings = [spelling for spelling, kind in layout.columns if kind != "field"]
        self._names = ShaderDbReader("the driver", builtin_metrics()).metric_names(spellings)

    def program(self, label: str | None, values: Iterable[str]) -> Program:
        columns = list(zip(self._layout.columns, values, strict=True))
        fields = {name: value for (name, kind), value in columns if kind == "field"}
        numbers = [_NUMBERS[kind](value) for (_, kind), value in columns if kind != "field"]
        label = fields.pop("label", label)
        if label and self._layout.log_format == "nouveau":
            label = NOUVEAU_STAGES["new"][int(label)]
        stage, variant = parse_label(label) if label else (None, None)
        metrics = dict(zip(self._names, numbers, strict=True))
        return {"stage": stage, "variant": variant, "status": "ok", "metrics": metrics, **fields}


class StatisticsReader:
    def __init__(self) -> None:
        self._formats: list[_Format] = []

    def programs(self, messages: Iterable[str]) -> list[Program]:
        """Returns a program for each message that holds statistics. Those with the same name are numbered."""
        programs = [program for program in map(self._program, messages) if program and program["metrics"]]
        counts: Counter[tuple[str, str]] = Counter()
        for program in programs:
            counts[name := (program["stage"], program["variant"])] += 1
            if counts[name] > 1 or not program["stage"]:
                program["variant"] = " ".join(filter(None, (program["variant"], f"#{counts[name]}")))
        return programs

    def _program(self, message: str) -> Program | None:
        items = _ITEMS.fullmatch(message)
        if not (items or _PAIRS.match(message)):
            return None
        label, text = items.groups() if items else (None, message)
        text = text.rstrip(", \t")
        for known in self._formats:
            if found := known.pattern.fullmatch(text):
                return known.program(label, found.groups())
        self._formats.append(new := _Format(items_layout(text) if items else pairs_layout(text)))
        return new.program(label, found.groups()) if (found := new.pattern.fullmatch(text)) else None
