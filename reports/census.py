"""Describes one run's corpus: its apps and stages, its largest and spilling programs, and its failures by cause."""

import polars as pl

from .apps import short_app_names
from .causes import cause_of
from .measurements import Measurements, app_of, describe
from .metrics import SPILL_METRICS

_IS_OK = pl.col("status") == "ok"
_SIZE_METRICS = ("instructions", "code_size")
# These start with an underscore, which no metric's column does.
NAME, APP, CAUSE = "_name", "_app", "_cause"


class Census:
    """Counts the programs of one app, of one stage, whose names hold a text, or else all."""

    def __init__(self, side: Measurements, app: str | None = None, stage: str | None = None, text: str = "") -> None:
        self.metrics = side.metrics
        self.size_metric = next((name for name in (*_SIZE_METRICS, *self.metrics) if name in self.metrics), None)
        self.spill_metrics = [name for name in SPILL_METRICS if name in self.metrics]
        self.app_names = short_app_names(side)
        rows = side.frame.with_columns(describe(side.frame).alias(NAME), app_of(pl.col("shader")).alias(APP))
        rows = rows.filter(pl.col(NAME).str.to_lowercase().str.contains(text.lower(), literal=True))
        for column, value in {APP: app, "stage": stage}.items():
            rows = rows if value is None else rows.filter(pl.col(column) == value)
        self._rows = rows

    def totals(self) -> dict[str, float]:
        return self._rows.select(**self._counts(), apps=pl.col(APP).n_unique()).row(0, named=True)

    def by(self, column: str) -> pl.DataFrame:
        """Returns the counts for each app or stage, the one with most programs first."""
        groups = self._rows.group_by(name=column).agg(**self._counts())
        return groups.sort("programs", "name", descending=[True, False])

    def largest(self, metric: str) -> pl.DataFrame:
        return self._rows.filter(_IS_OK).sort(metric, descending=True, nulls_last=True, maintain_order=True)

    def spilling(self) -> pl.DataFrame:
        if not self.spill_metrics:
            return self._rows.clear()
        return self._rows.filter(_IS_OK, self._spills() > 0).sort(self._spills(), descending=True, maintain_order=True)

    def failures(self) -> list[pl.DataFrame]:
        """Returns the rows that are not `ok`, in groups of one status and cause. That of most shaders comes first."""
        failed = self._rows.filter(~_IS_OK)
        lines = ((error or "no reason given").partition("\n")[0] for error in failed["error"])
        failed = failed.with_columns(pl.Series(CAUSE, list(map(cause_of, lines)), pl.String))
        return sorted(failed.partition_by("status", CAUSE), key=lambda group: -group["shader"].n_unique())

    def _spills(self) -> pl.Expr:
        return pl.sum_horizontal(self.spill_metrics)

    def _counts(self) -> dict[str, pl.Expr]:
        """Leaves out `spilling` where the compiler reports no spills, since zero would claim that there are none."""
        spilling = {"spilling": (_IS_OK & (self._spills() > 0)).sum()} if self.spill_metrics else {}
        return spilling | {
            "shaders": pl.col("shader").n_unique(),
            "programs": _IS_OK.sum(),
            "size": pl.col(self.size_metric).filter(_IS_OK).sum() if self.size_metric else pl.lit(0),
            "failing": pl.col("shader").filter(~_IS_OK).n_unique(),
        }
