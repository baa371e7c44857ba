"""Provides what the styles share: the notes that the scripts lack, totals by app, and colour."""

from collections.abc import Iterator
from dataclasses import dataclass

import polars as pl

from ...support.text import printable, printable_lines, without_colour
from ..comparison import Comparison
from ..measurements import describe
from ..wording import count_of, number, some_of

_EXAMPLES = 5
_COLOURS = {"red": 31, "green": 32, "yellow": 33}
_ESCAPE = "\ud800"
"""Stands for the escape byte of our own colours. No decoded text holds this surrogate, so no name can forge it."""


def paint(text: str, colour: str | None, enabled: bool) -> str:
    """Marks text for `for_terminal` to colour."""
    return f"{_ESCAPE}[1;{_COLOURS[colour]}m{text}{_ESCAPE}[0m" if colour and enabled else text


def for_terminal(line: str) -> str:
    """Returns a report's line with its colours, and with no other control character but tabs."""
    return "\x1b".join(printable_lines(part).replace("\n", " ") for part in line.split(_ESCAPE))


def spelling(comparison: Comparison, metric: str) -> str:
    """Returns a metric as the log spells it, except that `inst` is written out, as the scripts do."""
    spelled = comparison.before.spellings.get(metric, metric)
    return "instructions" if spelled == "inst" else spelled


def examples(programs: pl.DataFrame) -> str:
    return some_of(describe(programs.head(_EXAMPLES)).to_list(), programs.height, _EXAMPLES)


def first_line(text: str, limit: int = 200) -> str:
    """Returns the first line of a compiler's message, shortened and safe to print."""
    line = printable(" ".join(without_colour(text).strip().partition("\n")[0].split()))
    return line if len(line) <= limit else f"{line[: limit - 3]}..."


def findings(comparison: Comparison) -> Iterator[str]:
    """Yields a sentence for each thing that the totals hide, with the worst first."""
    if (miscompiled := comparison.miscompiled).height:
        yield f"{count_of(miscompiled.height, 'program')} MISCOMPILED: {examples(miscompiled)}."
    if (spilling := comparison.started_spilling).height:
        yield f"{count_of(spilling.height, 'program')} started to spill: {examples(spilling)}."
    reasons = comparison.lost.drop_nulls("reason").with_row_index("row")
    headline = pl.col("reason").str.extract(r"^([^\r\n]*)").str.strip_chars_end()
    groups = reasons.group_by(headline, maintain_order=True).agg(pl.col("row").first(), pl.len())
    for reason, row, count in groups.sort("len", descending=True, maintain_order=True).head(_EXAMPLES).iter_rows():
        yield f"{count} LOST, such as {describe(reasons[row])[0]}: {first_line(reason)}"
    if groups.height > _EXAMPLES:
        yield f"other programs are LOST for {count_of(groups.height - _EXAMPLES, 'more reason')}."
    failures = comparison.failures.filter("new", pl.col("status") != "miscompiled")
    if (failures := failures.join(reasons, on="shader", how="anti", maintain_order="left")).height:
        yield f"{count_of(failures.height, 'new failure')} (not among the LOST): {examples(failures)}."
    for name, change in comparison.metrics.items():
        if change.affected and change.before == change.after:
            counts = f"{change.helped.count} helped and {change.hurt.count} HURT"
            amount = number(abs(change.hurt.change))
            yield f"gains and losses cancel in {spelling(comparison, name)}: {counts}, by {amount} each way."
    if (changed := comparison.code_changed).height:
        yield f"the code of {count_of(changed.height, 'program')} changed at equal counts: {examples(changed)}."
    if not comparison.shared_count:
        yield "no program compiled on both sides, so nothing was compared."
    yield from comparison.notes


def note_lines(notes: list[str]) -> list[str]:
    return ["", *(f"note: {note}" for note in notes)] if notes else []


@dataclass(frozen=True)
class TableRow:
    """A row of a per-app table."""

    name: str
    programs: int
    totals: dict[str, tuple[float, float]]
    """Each metric's total before and after."""


def totals_by_app(comparison: Comparison, apps: pl.Series, metrics: list[str]) -> list[TableRow]:
    """Returns a sorted row for each app. `apps` names the app of each shared program."""
    apps = apps.cast(pl.Enum(apps.unique().sort())).alias("app")
    rows = {app: TableRow(app, count, {}) for app, count in apps.value_counts().sort("app").iter_rows()}
    for metric in metrics:
        sums = comparison.values(metric).with_columns(apps).drop_nulls().group_by("app").agg(pl.sum("before", "after"))
        for app, before, after in sums.iter_rows():
            rows[app].totals[metric] = before, after
    return list(rows.values())
