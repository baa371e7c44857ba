"""Renders the layout of shader-db's report-fossil.py, with the statistics that it drops and notes added."""

import math
from collections.abc import Iterator, Sequence

import polars as pl

from ..apps import short_app, short_app_names
from ..comparison import Comparison
from ..measurements import describe
from ..metrics import normalise
from ..options import Listed, Options
from ..stages import format_label
from ..statistics import MetricChange
from ..wording import count_of, number, some_of
from .common import TableRow, findings, note_lines, paint, totals_by_app

_LIST_LENGTH = 40

# The script's statistics, in its order.
_NAMES = {
    "max_waves": "MaxWaves",
    "instructions": "Instrs",
    "code_size": "CodeSize",
    "sgprs": "SGPRs",
    "vgprs": "VGPRs",
    "spilled_sgprs": "SpillSGPRs",
    "spilled_vgprs": "SpillVGPRs",
    "private_memory_vgprs": "PrivVGPRs",
    "lds": "LDS",
    "scratch": "Scratch",
    "cycles": "Cycles",
    "inverse_throughput": "InvThroughput",
    "vmem_clause": "VClause",
    "smem_clause": "SClause",
    "copies": "Copies",
    "branches": "Branches",
    "pre_sched_sgprs": "PreSGPRs",
    "pre_sched_vgprs": "PreVGPRs",
    "busy_cycles": "Cycles",
    "vmem_score": "VMEM",
    "smem_score": "SMEM",
    "nops": "NOPs",
    "mov": "MOVs",
    "registers": "Registers",
    "half": "Half",
    "ss": "(ss)",
    "sy": "(sy)",
    "sstall": "(ss)-stall",
    "systall": "(sy)-stall",
    "stp": "STPs",
    "ldp": "LDPs",
    **{f"cat{category}": f"Cat{category}" for category in range(8)},
}
# Where the script names one driver's column in a way that would mislead for the others.
_NAMES_BY_COLUMN = {"latency": "Latency", "registers_used": "Full"}
# The script hands ANV's files to another, which prints these.
_ANV_NAMES = {
    "instructions": "Instructions",
    "sends": "SENDs",
    "loops": "Loops",
    "cycles": "Cycles",
    "spills": "Spills",
    "fills": "Fills",
}


def lines(comparison: Comparison, options: Options) -> Iterator[str]:
    return _Report(comparison, options).lines()


def extremes(comparison: Comparison, options: Options) -> Iterator[str]:
    """Yields only the `--worst` and `--best` lists, which need only the before side."""
    return _Report(comparison, options).extremes()


class _Report:
    def __init__(self, comparison: Comparison, options: Options) -> None:
        self.comparison, self.options = comparison, options
        self.app = short_app(short_app_names(comparison.before, comparison.after))
        self.from_csv = comparison.before.log_format == "fossilize"
        known = [name for name in _NAMES if name in comparison.metrics]
        self.names = {name: self._display_name(name) for name in dict.fromkeys([*known, *comparison.metrics])}
        self.totals = {name: comparison.metrics[name] for name in self.names}
        self.changed = [name for name, change in self.totals.items() if change.before != change.after]

        # For the two drivers that the script reads, only its own statistics make a shader affected.
        script_reads = self.from_csv and {"vgprs", "stp"} & set(comparison.common_metrics) and not options.metrics
        self.affected = comparison.changed_in(known if script_reads else list(self.names))
        if not options.metrics:
            self.affected |= comparison.differs(["code_hash"])
        self.affected_totals = {
            name: comparison.summarise(name, self.affected) for name, change in self.totals.items() if change.affected
        }

    def _display_name(self, metric: str) -> str:
        spelled = self.comparison.before.spellings.get(metric, metric)
        return _NAMES_BY_COLUMN.get(normalise(spelled)) or _NAMES.get(metric, spelled)

    def lines(self) -> Iterator[str]:
        comparison, options = self.comparison, self.options
        yield from self._ignored("after", comparison.gained)
        yield from self._ignored("before", comparison.lost)
        yield from self._block("Totals:", self.totals)
        affected, shared = int(self.affected.sum()), comparison.shared_count
        share = 100 * affected / shared if shared else 0
        yield from self._block(
            f"Totals from {affected} ({share:.2f}% of {shared}) affected shaders:", self.affected_totals
        )
        if self.from_csv and "sends" in self.totals:
            yield from self._anv_totals()
        yield from self._change_lists()
        if options.affected_shaders:
            yield from self._affected_shaders()
        if options.affected_apps or not options.hide_table:
            apps = totals_by_app(comparison, comparison.shaders.select(self.app).to_series(), self.changed)
            if options.affected_apps:
                yield " AFFECTED APPLICATIONS"
                yield from (f" {app.name}" for app in apps if any(old != new for old, new in app.totals.values()))
                yield ""
            if not options.hide_table:
                yield from self._table(apps)
        yield from self.extremes()
        yield from note_lines([*self._notes(), *findings(comparison)])[1:]

    def _program_names(self, programs: pl.DataFrame) -> list[str]:
        if not self.from_csv:
            return describe(programs).to_list()
        parts = programs.select(self.app, pl.col("shader").str.extract("([^/]*)$"), "stage", "variant")
        return [f"{app}/{pipeline}/{_stage_name(*stage)}" for app, pipeline, *stage in parts.iter_rows()]

    def _ignored(self, side: str, programs: pl.DataFrame) -> Iterator[str]:
        if programs.is_empty():
            return
        apps = programs.select(self.app.unique().sort()).to_series().to_list()
        yield f"*** Shaders only in '{side}' results are ignored:"
        yield some_of(self._program_names(programs.head(5)), programs.height)
        yield f"from {len(apps)} apps: {', '.join(apps[:7])}{'...' if len(apps) > 7 else ''}"
        yield ""

    def _percent(self, metric: str, before: float, after: float, width: int = 0) -> str:
        fraction = 0 if before == after else math.inf if not before else after / before - 1 if after else -math.inf
        colour = "green" if (after > before) == self.totals[metric].metric.higher_is_better else "red"
        return paint(f"{f'{100 * fraction:+.2f}%':^{width}}", colour if fraction else None, self.options.colour)

    def _block(self, heading: str, changes: dict[str, MetricChange]) -> Iterator[str]:
        yield heading
        for name, change in changes.items():
            if not change.affected:
                continue
            before, after = change.before, change.after
            line = f"{self.names[name]}: {number(before)} -> {number(after)} ({self._percent(name, before, after)})"
            if change.helped.count and change.hurt.count and before:
                helped, hurt = (100 * ((before + group.change) / before - 1) for group in (change.helped, change.hurt))
                line += f"; split: {helped:+.2f}%, {hurt:+.2f}%"
            yield line
        yield ""

    def _anv_totals(self) -> Iterator[str]:
        for name, label in _ANV_NAMES.items():
            if change := self.totals.get(name):
                before, after = change.before, change.after
                percent = f"{100 * (after / before - 1):+.1f}%" if before and after else "0.0%"
                yield f"{label} in all programs: {number(before)} -> {number(after)} ({percent})"
        yield ""

    def _listed(self, asked: Listed, default: list[str]) -> list[str]:
        if asked is None:
            return []
        return [self.comparison.choose_metric(spelling, list(self.names)) for spelling in asked] or default

    def _code_sizes(self) -> pl.Series:
        return self.comparison.values("code_size" if "code_size" in self.totals else "instructions")["before"]

    def _change_lists(self) -> Iterator[str]:
        difference = (pl.col("after") - pl.col("before")).abs()
        relative = difference / pl.col("before").abs()
        changed = [name for name, change in self.totals.items() if change.affected]
        for kind, asked, size in (
            ("RELATIVE", self.options.relative_changes, relative),
            ("ABSOLUTE", self.options.absolute_changes, difference),
            ("SMALL RELATIVE", self.options.small_relative_changes, relative / pl.col("code_size")),
        ):
            for metric in self._listed(asked, changed):
                rows = self.totals[metric].rows
                rows = rows.with_columns(code_size=self._code_sizes().gather(rows["pair"]).fill_null(1))
                rows = rows.sort(size, descending=True, maintain_order=True)
                for title, helped in (("IMPROVEMENTS", True), ("REGRESSIONS", False)):
                    top = rows.filter(pl.col("helped") == helped).head(_LIST_LENGTH)
                    names = self._program_names(self.comparison.programs(top["pair"]))
                    table = [
                        (name, number(old), number(new), number(new - old), _plain_percent(old, new))
                        for name, (old, new) in zip(names, top["before", "after"].iter_rows(), strict=True)
                    ]
                    heading = (f"{kind} {title} - {self.names[metric]}", "Before", "After", "Delta", "Percentage")
                    yield from self._list(heading, table)

    def _affected_shaders(self) -> Iterator[str]:
        sizes = self._code_sizes().fill_null(0).to_frame().with_row_index("pair").filter(self.affected)
        smallest = sizes.sort("before", maintain_order=True).head(_LIST_LENGTH + 1)
        names = self._program_names(self.comparison.programs(smallest["pair"]))
        heading = ("AFFECTED SHADERS", "CodeSize" if "code_size" in self.totals else "Instrs")
        yield from self._list(heading, list(zip(names, map(number, smallest["before"]), strict=True)))

    def extremes(self) -> Iterator[str]:
        if self.options.worst is None and self.options.best is None:
            return
        programs = self.comparison.selected(self.comparison.before.frame).filter(pl.col("status") == "ok")
        for title, asked, best in (("WORST", self.options.worst, False), ("BEST", self.options.best, True)):
            for metric in self._listed(asked, list(self.names)):
                descending = best == self.totals[metric].metric.higher_is_better
                order = programs[metric].to_frame().with_row_index("__row").drop_nulls()
                top = programs[order.sort(metric, descending=descending, maintain_order=True)["__row"][:_LIST_LENGTH]]
                rows = list(zip(self._program_names(top), map(number, top[metric]), strict=True))
                yield from self._list((f"{title} SHADERS - {self.names[metric]}", "Value"), rows)

    def _list(self, heading: tuple[str, ...], rows: Sequence[tuple[str, ...]]) -> Iterator[str]:
        if not rows:
            return
        width = max(len(row[0]) for row in (heading, *rows))
        for name, *cells in (heading, *rows):
            line = f" {name:{width}}" + "".join(f" {cell:>10}" for cell in cells)
            yield paint(line, "yellow" if name == heading[0] else None, self.options.colour)
        yield ""

    def _table(self, apps: list[TableRow]) -> Iterator[str]:
        title = "PERCENTAGE DELTAS"
        name_width = max([len(title), *(len(app.name) for app in apps)]) + 1
        widths = {name: max(len(self.names[name]), 9) + 1 for name in self.changed}
        heading = f" {title:{name_width}}Shaders "
        heading += "".join(f"{self.names[name]:^{width}}" for name, width in widths.items())

        def figures(app: TableRow) -> str:
            line = f" {app.name:{name_width}}{app.programs:<8}"
            for name, width in widths.items():
                before, after = app.totals.get(name, (0, 0))
                line += f"{'.':^{width}}" if before == after else self._percent(name, before, after, width)
            return line

        rows_between_headings = math.ceil(len(apps) / max(1, len(apps) // 20))
        for index, app in enumerate(apps):
            if index % rows_between_headings == 0:
                yield paint(heading, "yellow", self.options.colour)
            yield figures(app)
        for name, count, changes in (
            ("All affected", int(self.affected.sum()), self.affected_totals),
            ("Total", self.comparison.shared_count, self.totals),
        ):
            yield " " + "-" * len(heading)
            yield figures(TableRow(name, count, {name: (c.before, c.after) for name, c in changes.items()}))
        yield ""

    def _notes(self) -> Iterator[str]:
        if gone := [self.names[name] for name, change in self.affected_totals.items() if not change.after]:
            yield f"-inf% stands for a fall to zero, which is -100%: {', '.join(gone)}."
        if missed := int((self.comparison.is_affected & ~self.affected).sum()):
            yield f"{count_of(missed, 'more shader')} changed only in statistics that report-fossil.py does not know."


def _stage_name(stage: str | None, variant: str | None) -> str:
    words = format_label(stage, variant).lower().split()
    return "_".join(reversed(words) if variant == "binning" else words)


def _plain_percent(before: float, after: float) -> str:
    return f"{100 * (after / before - 1):+.2f}%" if before else "+inf%"
