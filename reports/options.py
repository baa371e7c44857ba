"""Defines the options of a report. This module does not import Polars."""

from dataclasses import dataclass

REDUCTION_BUDGET, TIMING_BUDGET, MAX_BUDGET = 100, 60, 3600  # In seconds. The first two are defaults.
STYLES = ("shader-db", "radeonsi", "fossil", "markdown", "json")

# The metrics to list. An empty tuple means every one, and None that the list was not asked for.
Listed = tuple[str, ...] | None


@dataclass(frozen=True)
class Options:
    metrics: tuple[str, ...] | None = None
    """Only these metrics, in this order, by any spelling."""
    stage: str | None = None
    apps: tuple[str, ...] | None = None
    summary_only: bool = False
    changes_only: bool = False
    ignore_loops: bool = False
    relative_changes: Listed = None
    absolute_changes: Listed = None
    small_relative_changes: Listed = None
    worst: Listed = None
    best: Listed = None
    affected_shaders: bool = False
    affected_apps: bool = False
    hide_table: bool = False
    colour: bool = False

    @property
    def asks_for_lists(self) -> bool:
        """Whether any of the lists is asked for that only the fossil style has."""
        lists = (self.relative_changes, self.absolute_changes, self.small_relative_changes, self.worst, self.best)
        return self.affected_shaders or self.affected_apps or any(metrics is not None for metrics in lists)
