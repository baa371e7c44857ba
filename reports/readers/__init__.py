"""Reads a log in any supported format, detected by its content. A new format is a `Reader` in `_READERS`."""

from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from ...support.errors import InputError
from ..measurements import Measurements
from ..metrics import MetricTable, builtin_metrics
from .base import Reader
from .fossilize import FossilizeReader
from .json_lines import JsonLinesReader
from .lines import STANDARD_INPUT, Batch, read_batches, split_batches
from .shader_db import ShaderDbReader

__all__ = ["parse_log", "read_log", "read_logs"]

_READERS: tuple[type[Reader], ...] = (JsonLinesReader, ShaderDbReader, FossilizeReader)


def read_log(path: Path, table: MetricTable | None = None) -> Measurements:
    """Reads a plain or compressed file; `-` is standard input. A log without measurements is an error."""
    name = "standard input" if path == STANDARD_INPUT else str(path)
    return _read(read_batches(path, name), name, table)


def read_logs(paths: Sequence[Path], table: MetricTable | None = None) -> list[Measurements]:
    """Reads several logs at once."""
    if list(paths).count(STANDARD_INPUT) > 1:
        raise InputError("only one log can come from standard input.")
    # Polars releases the GIL, so the threads do run side by side. A wait for standard input stays on this thread,
    # where Ctrl-C reaches it.
    with ThreadPoolExecutor() as pool:
        files = {path: pool.submit(read_log, path, table) for path in dict.fromkeys(paths) if path != STANDARD_INPUT}
        return [files[path].result() if path in files else read_log(path, table) for path in paths]


def parse_log(text: str, name: str, table: MetricTable | None = None) -> Measurements:
    """Reads a log that is already in memory. `name` is what errors call it."""
    return _read(split_batches(text, name), name, table)


def _read(batches: Iterable[Batch], name: str, table: MetricTable | None) -> Measurements:
    reader = None
    for batch in batches:
        if reader is None and (found := [kind for kind in _READERS if kind.recognises(batch.lines["text"])]):
            reader = found[0](name, table or builtin_metrics())
        if reader:
            reader.feed(batch)
    measurements = reader.finish() if reader else None
    if measurements is None or not (measurements.metrics or (measurements.frame["status"] != "ok").any()):
        *others, last = (kind.description for kind in _READERS)
        raise InputError(f"{name}: found no measurements. Expected {', '.join(others)}, or {last}.")
    return measurements
