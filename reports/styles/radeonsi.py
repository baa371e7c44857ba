"""Renders the layout of shader-db's si-report.py, with the metrics that it drops and notes added."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import polars as pl

from ..comparison import Comparison
from ..matching import by_position
from ..measurements import app_of, describe
from ..options import Options
from ..statistics import MetricChange
from ..wording import count_of, number, some_of
from .common import TableRow, findings, note_lines, paint, spelling, totals_by_app

_LIST_LENGTH = 40
# Scratch is reported in bytes for a wave, which the script takes to be 64 threads.
_SCRATCH_BYTES_PER_DWORD = 256


@dataclass(frozen=True)
class _Name:
    label: str
    column: str | None = None
    unit: str = ""


_NAMES = {
    "sgprs": _Name("SGPRS", "SGPRs"),
    "vgprs": _Name("VGPRS", "VGPRs"),
    "spilled_sgprs": _Name("Spilled SGPRs", "SpillSGPR"),
    "spilled_vgprs": _Name("Spilled VGPRs", "SpillVGPR"),
    "private_memory_vgprs": _Name("Private memory VGPRs", "PrivVGPR"),
    "scratch": _Name("Scratch size", "Scratch", " dwords per thread"),
    "code_size": _Name("Code Size", "CodeSize", " bytes"),
    "max_waves": _Name("Max Waves", "MaxWaves"),
}
# Logs with disassembly come from the time when the script had two more metrics, and a table without bars.
_OLD_NAMES = {
    **{name: words for name, words in _NAMES.items() if name != "max_waves"},
    "lds": _Name("LDS", unit=" blocks"),
    "max_waves": _NAMES["max_waves"],
    "wait_states": _Name("Wait states", "Waits"),
}


def lines(comparison: Comparison, options: Options) -> Iterator[str]:
    return _Report(comparison, options).lines()


class _Report:
    def __init__(self, comparison: Comparison, options: Options) -> None:
        self.original, self.colour = comparison, options.colour
        self.keyed = comparison.in_units("scratch", _SCRATCH_BYTES_PER_DWORD)
        sides = (self.keyed.before, self.keyed.after)
        self.from_logs = all(side.log_format == "radeonsi" for side in sides)
        self.is_old = self.from_logs and "wait_states" in comparison.common_metrics
        self.paired = self.keyed
        if self.from_logs:
            # The script pairs a file's programs by position, whatever their stages.
            before, after = (by_position(replace(side, frame=comparison.selected(side.frame))) for side in sides)
            self.paired = Comparison(before, after, comparison.table).narrowed(metrics=list(comparison.metrics))

        names = _OLD_NAMES if self.is_old else _NAMES
        self.names = {name: words for name, words in names.items() if name in self.paired.metrics}
        self.main = list(self.names) or list(self.paired.metrics)
        for name, change in self.paired.metrics.items():
            if name not in self.names and (change.affected or name in self.main):
                self.names[name] = _Name(spelling(comparison, name))
        self.affected = self.paired.changed_in(self.main if self.from_logs else list(self.names))
        self.totals = {name: self.paired.metrics[name] for name in self.names}
        self.affected_totals = {name: self.paired.summarise(name, self.affected) for name in self.names}

    def lines(self) -> Iterator[str]:
        sides = [self.paired.selected(side.frame) for side in (self.paired.before, self.paired.after)]
        is_suspect = pl.col("shader").is_in(self.paired.unpaired_shaders.implode())
        before, after = (frame["shader", "variant", "status"].filter(is_suspect) for frame in sides)
        tests = sides[0]["shader"].n_unique() - before.join(after, on="shader", how="anti")["shader"].n_unique()
        yield f"{self.paired.shared_count} shaders in {tests} tests"
        if self.paired.shared_count:
            yield from self._block("Totals:", self.totals)
            yield from self._block("Totals from affected shaders:", self.affected_totals)
            yield from self._corrected_totals()
            yield from self._counts()
            yield from self._extremes()
        yield from self._ignored(before, after)
        if self.paired.shared_count:
            folders = self.paired.shaders.select(app_of(pl.col("shader"))).to_series()
            apps = folders.replace(distinct := folders.unique(), distinct.str.extract(r"([^/\\]*)$"))
            rows = totals_by_app(self.paired, apps, self.main)
            yield from self._spills(rows)
            yield from self._rankings()
            yield from self._table(rows)
        yield from note_lines(list(findings(self.original)))

    def _line(self, metric: str, before: float, after: float) -> str:
        name = self.names[metric]
        percent = 100 * (after - before) / before if before else 0
        return f"{name.label}: {number(before)} -> {number(after)} ({percent:.2f} %){name.unit}"

    def _block(self, heading: str, changes: dict[str, MetricChange]) -> Iterator[str]:
        yield heading
        yield from (self._line(name, change.before, change.after) for name, change in changes.items())
        yield ""

    def _corrected_totals(self) -> Iterator[str]:
        """Yields the totals paired by stage, where they differ.

        Pairing by position goes wrong in a file that gains or loses a program.
        """
        if self.paired is self.keyed or not self.keyed.values("stage")["before"].count():
            return
        keyed = {name: self.keyed.metrics[name] for name in self.names}
        figures = [
            [(change.programs, change.before, change.after, change.affected) for change in changes.values()]
            for changes in (keyed, self.totals)
        ]
        if figures[0] != figures[1]:
            counted = count_of(self.keyed.shared_count, "shader")
            yield f"The figures above and below pair shaders by position. Paired by stage, there are {counted}:"
            yield from (f"  {self._line(name, change.before, change.after)}" for name, change in keyed.items())
            yield ""

    def _counts(self) -> Iterator[str]:
        for heading, sign in (("Increases:", 1), ("Decreases:", -1)):
            yield heading
            for name, change in self.totals.items():
                count = _moved(change, sign).height
                yield f"{self.names[name].label}: {count} ({100 * count / self.paired.shared_count:.2f} %)"
            yield ""

    def _extremes(self) -> Iterator[str]:
        difference = (pl.col("after") - pl.col("before")).abs()
        for title, size in (("PERCENTAGE", difference / pl.col("before")), ("UNIT", difference)):
            yield from (f"*** BY {title} ***", "")
            for heading, sign in (("Max Increase:", 1), ("Max Decrease:", -1)):
                yield from (heading, "")
                for name, change in self.totals.items():
                    top = _moved(change, sign).sort(size, descending=True, maintain_order=True).head(1)
                    if top.is_empty():
                        yield self._line(name, 0, 0)
                    else:
                        shader = self.paired.programs(top["pair"])["shader"][0]
                        yield f"{self._line(name, top['before'][0], top['after'][0])} (in {shader})"
                yield ""

    def _ignored(self, before: pl.DataFrame, after: pl.DataFrame) -> Iterator[str]:
        """Takes each side's rows of the unpaired shaders."""
        old_counts, new_counts = before["shader"].value_counts(), after["shader"].value_counts()
        old, new = old_counts["shader"], new_counts["shader"]
        uneven = old_counts.join(new_counts, on="shader").filter(pl.col("count") != pl.col("count_right"))["shader"]
        place = ["shader", "variant"] if self.from_logs else ["shader"]
        failed = [
            side.filter(pl.col("status") != "ok").join(other, on=place, how="semi")
            for side, other in ((before, after), (after, before))
        ]
        aside = [shader for shaders in vars(self.paired.set_aside).values() for shader in shaders]
        groups = {
            "Tests only in 'after' results": new.filter(~new.is_in(old.implode())),
            "Tests only in 'before' results": old.filter(~old.is_in(new.implode())),
            "Tests with different number of shaders": uneven if self.from_logs else uneven.clear(),
            "Shaders with compilation errors": pl.concat(failed)["shader"].unique(),
        }
        for what, shaders in groups.items():
            if names := shaders.filter(~shaders.is_in(aside)).sort().to_list():
                yield f"*** {what} are ignored:"
                yield some_of(names)
        if failed[0].height or failed[1].height:
            yield f"*** Compile errors encountered! (before: {failed[0].height}, after: {failed[1].height})"
        if self.original.lost.height or self.original.gained.height:
            yield f"*** Shaders LOST: {self.original.lost.height}, GAINED: {self.original.gained.height}"

    def _heading(self, *texts: str) -> Iterator[str]:
        return (paint(text, "yellow", self.colour) for text in texts)

    def _program_names(self, pairs: pl.Series) -> list[str]:
        programs = self.paired.programs(pairs)
        if not self.from_logs:
            return describe(programs).to_list()
        return [f"{shader} [{int(place[1:]) - 1}]" for shader, place in programs["shader", "variant"].iter_rows()]

    def _after_values(self, metrics: list[str]) -> pl.DataFrame:
        columns = [self.paired.values(name)["after"].fill_null(0).alias(name) for name in metrics]
        return pl.DataFrame(columns).with_row_index("pair")

    def _spills(self, apps: list[TableRow]) -> Iterator[str]:
        if not {"sgprs", "vgprs"} <= set(self.main):
            return
        memory = ["spilled_vgprs", "private_memory_vgprs", "scratch"]
        worst = self._after_values(["vgprs", *memory]).filter(pl.sum_horizontal(memory) > 0)
        worst = worst.sort("scratch", "spilled_vgprs", descending=True, maintain_order=True).head(_LIST_LENGTH)
        yield from self._heading(f"{'WORST VGPR SPILLS (not deltas)':94}", "  VGPRs Spills Private Scratch")
        for (_, *values), name in zip(worst.iter_rows(), self._program_names(worst["pair"]), strict=True):
            yield "{:7}{:6}{:6}{:9}    {}".format(*values, name)
        yield ""
        yield from self._heading("VGPR SPILLING APPS", "Shaders SpillVGPR  PrivVGPR ScratchSize")
        for app in apps:
            if any(values := [app.totals.get(name, (0, 0))[1] for name in memory]):
                yield "{:7}{:6}{:11}{:9}   {:22}".format(app.programs, *values, _shortened(app.name))
        yield ""

        worst = self._after_values(["sgprs", "spilled_sgprs"]).filter(pl.col("spilled_sgprs") > 0)
        worst = worst.sort("spilled_sgprs", descending=True, maintain_order=True).head(_LIST_LENGTH)
        yield from self._heading(f"{'WORST SGPR SPILLS (not deltas)':94}", "  SGPRs Spills")
        for (_, sgprs, spills), name in zip(worst.iter_rows(), self._program_names(worst["pair"]), strict=True):
            yield f"{sgprs:7}{spills:6}   {name:90}"
        yield ""
        yield from self._heading(" SGPR SPILLING APPS", "Shaders SpillSGPR AvgPerSh")
        for app in apps:
            if spills := app.totals.get("spilled_sgprs", (0, 0))[1]:
                yield f"{app.programs:7}{spills:7}{spills / app.programs:10.1f}      {_shortened(app.name):22}"
        yield ""

    def _rankings(self) -> Iterator[str]:
        size = (pl.col("after") - pl.col("before")).abs()
        for title, helped in (("WORST REGRESSIONS", False), ("BIGGEST IMPROVEMENTS", True)):
            for metric, change in self.totals.items():
                rows = change.rows.filter(pl.col("helped") == helped)
                rows = rows.sort(size, descending=True, maintain_order=True).head(_LIST_LENGTH)
                if rows.is_empty():
                    continue
                heading = f" {title} - {self.names[metric].label:64}"
                yield from self._heading(heading, " Before After     Delta Percentage")
                for (_, old, new, _), name in zip(rows.iter_rows(), self._program_names(rows["pair"]), strict=True):
                    values = f"{number(old):>7}{number(new):>6}{number(new - old):>10}"
                    yield f"{values} {self._cell(metric, old, new)}   {name:90}"
                yield ""

    def _cell(self, metric: str, before: float, after: float) -> str:
        percent = 100 * (after - before) / before if before else math.inf if after else 0
        if abs(percent) < 0.01:
            return "     .    " if self.is_old else "    .     "
        colour = "green" if (percent > 0) == self.totals[metric].metric.higher_is_better else "red"
        return paint(f"{percent:8.2f} %", colour if abs(percent) > 0.5 else None, self.colour)

    def _table(self, apps: list[TableRow]) -> Iterator[str]:
        columns = {name: self.names[name].column or self.names[name].label[:9] for name in self.main if name != "lds"}
        edge, width = ("", 18) if self.is_old else ("|", max(18, *(len(_shortened(app.name)) + 1 for app in apps)))
        titles = [f"{title:>10}" if self.is_old else f"{title:>9} " for title in ("Shaders", *columns.values())]
        rule = edge + edge.join("-" * size for size in (width + 1, *[10] * len(titles))) + edge
        if self.is_old:
            rule = f" {rule[1:]}"

        def row(name: str, cells: list[str]) -> str:
            return edge + edge.join([f" {name:{width}}", *cells]) + edge

        def figures(app: TableRow) -> str:
            cells = [self._cell(name, *app.totals.get(name, (0, 0))) for name in columns]
            name = _shortened(app.name)
            count_width = 10 - max(0, len(name) - width)
            return row(name, [f"{app.programs:{count_width}}", *cells])

        yield from self._heading(row("PERCENTAGE DELTAS", titles))
        if not self.is_old:
            yield rule
        yield from map(figures, apps)
        for name, count, changes in (
            ("All affected", int(self.affected.sum()), self.affected_totals),
            ("Total", self.paired.shared_count, self.totals),
        ):
            yield rule
            yield figures(TableRow(name, count, {name: (c.before, c.after) for name, c in changes.items()}))


def _moved(change: MetricChange, sign: int) -> pl.DataFrame:
    return change.rows.filter((pl.col("after") - pl.col("before")) * sign > 0)


def _shortened(app: str) -> str:
    return app if len(app) <= 22 else f"{app[:19]}.."
