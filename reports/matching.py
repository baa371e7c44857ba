"""Matches two logs that name the same programs differently."""

from dataclasses import replace
from itertools import product

import polars as pl

from .apps import common_directories
from .measurements import Measurements, places_among_equals

_SAMPLE_SIZE = 200
_MAX_PREFIX_DEPTH = 32


def match_names(before: Measurements, after: Measurements) -> tuple[Measurements, Measurements] | None:
    """Renames the programs of two sides that share none, so that they can pair. Returns None if no renaming helps."""
    moved = _under_same_prefix(before, after)
    if before.log_format == after.log_format == "radeonsi" and _has_stages(before) != _has_stages(after):
        return by_position(before), by_position(moved or after)
    return (before, moved) if moved else None


def by_position(side: Measurements) -> Measurements:
    """Keys a radeonsi log's programs by their position in their file, as old logs do."""
    listed = side.frame.filter(pl.col("stage").is_not_null() | pl.col("variant").is_not_null())
    place = "#" + places_among_equals(listed.select("shader")).cast(pl.String)
    return replace(side, frame=listed.with_columns(stage=pl.lit(None, pl.String), variant=place))


def _has_stages(side: Measurements) -> bool:
    return side.frame["stage"].count() > 0


def _under_same_prefix(before: Measurements, after: Measurements) -> Measurements | None:
    """Moves the after side's paths under the directory in which most of them exist on the before side."""
    old, new = (
        side.frame.filter(pl.col("status") == "ok")["shader"].unique(maintain_order=True) for side in (before, after)
    )
    if old.is_empty() or new.is_empty() or new.is_in(old.implode()).any():
        return None
    known = set(old)
    sample = new.gather_every(max(1, len(new) // _SAMPLE_SIZE)).to_list()

    def matches(prefixes: tuple[str, str]) -> int:
        return sum(prefixes[0] + name.removeprefix(prefixes[1]) in known for name in sample)

    # Among equals the first wins, which replaces the least.
    old_prefix, new_prefix = best = max(product(_prefixes(old), _prefixes(new)), key=matches)
    if not matches(best):
        return None
    shader = pl.col("shader")
    renamed = pl.when(shader.str.starts_with(new_prefix)).then(old_prefix + shader.str.strip_prefix(new_prefix))
    note = f"paths under '{new_prefix or './'}' are matched with, and shown as, those under '{old_prefix or './'}'."
    frame = after.frame.with_columns(shader=renamed.otherwise(shader))
    return replace(after, frame=frame, notes=(*after.notes, note))


def _prefixes(names: pl.Series) -> list[str]:
    return common_directories(str(names.min()), str(names.max()))[:_MAX_PREFIX_DEPTH]
