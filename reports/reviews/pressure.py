"""Finds the programs that higher register pressure hurts: those that start to spill, or lose a SIMD width or a wave."""

import polars as pl

from ..comparison import Comparison
from ..diffs.explanation import ProgramKey
from ..metrics import OCCUPANCY_METRICS, REGISTER_METRICS
from ..wording import number
from .answers import Pressure, Remark
from .sampling import keys_of


def pressure_of(comparison: Comparison) -> Pressure:
    spilling = comparison.started_spilling
    setbacks = [
        Remark(key, f"starts to spill: {metric} 0 -> {number(count)}")
        for key, metric, count in zip(keys_of(spilling), spilling["metric"], spilling["after"], strict=True)
    ]
    setbacks += [Remark(key, f"loses {key.variant}") for key in lost_widths(comparison)]
    for metric in OCCUPANCY_METRICS:
        if metric in comparison.metrics:
            fewer = comparison.changes(metric).filter(~pl.col("helped"))
            fewer = fewer.sort(pl.col("after") / pl.col("before"), maintain_order=True)
            setbacks += [
                Remark(key, f"loses occupancy: {metric} {number(old)} -> {number(new)}")
                for key, old, new in zip(keys_of(fewer), fewer["before"], fewer["after"], strict=True)
            ]
    return Pressure(setbacks, next((name for name in REGISTER_METRICS if name in comparison.metrics), None))


def lost_widths(comparison: Comparison) -> list[ProgramKey]:
    """Returns the LOST variants that did not fail: the target dropped them, and kept another."""
    failed = set(keys_of(comparison.failures))
    frame = comparison.after.frame.filter(
        pl.col("status") == "ok", pl.col("shader").is_in(comparison.lost["shader"].implode())
    )
    alive = {key._replace(variant=None) for key in keys_of(frame)}
    return [key for key in keys_of(comparison.lost) if key not in failed and key._replace(variant=None) in alive]
