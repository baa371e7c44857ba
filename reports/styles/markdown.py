"""Renders a summary for a merge request: the verdict first, and the details collapsed."""

import re
from collections.abc import Iterable, Iterator, Sequence

import polars as pl

from ...support.text import printable
from ..comparison import Comparison
from ..measurements import describe
from ..options import Options
from ..statistics import MetricChange, Verdict
from ..wording import count_of, number, signed_percent, tail_of
from .common import findings, first_line, spelling

# Keeps a report well inside the 65,536 characters of a GitHub comment.
_LIST_LENGTH = 10
_LISTED_METRICS = 8
_NAME_LENGTH = 120

_VERDICTS: dict[Verdict | None, str] = {"helped": "helped", "hurt": "**HURT**", None: "too few to tell"}


def lines(comparison: Comparison, options: Options) -> Iterator[str]:
    comparison = comparison.postable()
    yield f"**{escape(comparison.assessment.sentence)}**"
    yield ""
    if comparison.before.name and comparison.after.name:
        target = f", on {code(comparison.target)}" if comparison.target else ""
        yield f"From {code(comparison.before.name)} to {code(comparison.after.name)}{target}."
        yield ""

    changed = {name: change for name, change in comparison.metrics.items() if change.affected}
    if changed:
        yield from table(
            ("Metric", "Before", "After", "Change", "In affected", "Helped", "HURT", "Among affected"),
            (_metric_row(spelling(comparison, name), change) for name, change in changed.items()),
        )
        if unchanged := [spelling(comparison, name) for name in comparison.metrics if name not in changed]:
            yield from (f"Unchanged: {escape(', '.join(unchanged))}.", "")
    if notes := list(findings(comparison)):
        yield from (f"- {escape(note)}" for note in notes)
        yield ""
    if options.summary_only:
        return

    failures = comparison.failures.filter(pl.col("new") | (pl.col("status") == "miscompiled"))
    failures = failures.with_columns(reason=pl.concat_str("status", "error", separator=": ", ignore_nulls=True))
    for title, heading, programs in (
        ("Failures", "Cause", failures),
        ("LOST", "Reason", comparison.lost),
        ("GAINED", "Before", comparison.gained),
    ):
        if programs.height:
            shown = programs.head(_LIST_LENGTH)
            rows = zip(_names(shown), (escape(first_line(reason or "")) for reason in shown["reason"]), strict=True)
            body = [*table(("Program", heading), rows, numeric=False), *and_more(programs.height - shown.height)]
            yield from folded(f"{title}: {count_of(programs.height, 'program')}", body)
    for name, change in list(changed.items())[:_LISTED_METRICS]:
        title = f"{spelling(comparison, name)}: {change.helped.count} helped, {change.hurt.count} HURT"
        yield from folded(title, _largest_changes(comparison, change))


def _metric_row(label: str, change: MetricChange) -> tuple[str, ...]:
    return (
        escape(label) + (" (higher is better)" if change.metric.higher_is_better else ""),
        number(change.before),
        number(change.after),
        escape(signed_percent(change.before, change.after)),
        escape(signed_percent(change.affected_before, change.affected_after)),
        str(change.helped.count),
        str(change.hurt.count),
        _VERDICTS.get(change.verdict, "inconclusive"),
    )


def _largest_changes(comparison: Comparison, change: MetricChange) -> Iterator[str]:
    if interval := change.relative_interval:
        bounds = f"{100 * interval.low:+.2f}% to {100 * interval.high:+.2f}%"
        yield from (f"95% confidence interval of the mean change in an affected program: {bounds}.", "")
    size = (pl.col("after") - pl.col("before")).abs() / pl.col("before").abs()
    for title, helped in (("HURT most", False), ("Helped most", True)):
        rows = change.rows.filter(pl.col("helped") == helped)
        top = rows.sort(size, descending=True, maintain_order=True).head(_LIST_LENGTH)
        if top.height:
            names = _names(comparison.programs(top["pair"]))
            cells = (
                (name, number(old), number(new), escape(signed_percent(old, new)))
                for name, old, new in zip(names, top["before"], top["after"], strict=True)
            )
            yield from table((title, "Before", "After", "Change"), cells)
            yield from and_more(rows.height - top.height)


def _names(programs: pl.DataFrame) -> list[str]:
    return [code(tail_of(name, _NAME_LENGTH)) for name in describe(programs)]


def and_more(count: int) -> list[str]:
    return [f"And {count} more.", ""] if count > 0 else []


def escape(text: str) -> str:
    """Escapes text for a paragraph or a table cell, so that it makes no markup, link or mention."""
    return _unlinked(re.sub(r"[\\`*\[\]|~$#!]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", _as_html(text)))


def code(text: str) -> str:
    """Returns any text as a code span, which may stand in a table cell."""
    text = printable(" ".join(text.splitlines()).replace("\t", " "))
    if "|" in text or "`" in text:
        return f"<code>{escape(text)}</code>"
    return f"`{text}`"


def table(heading: Sequence[str], rows: Iterable[Sequence[str]], numeric: bool = True) -> Iterator[str]:
    """Yields a table of cells that are already Markdown. If it is numeric, all columns but the first align right."""
    for cells in (heading, ["---", *["---:" if numeric else "---"] * (len(heading) - 1)], *rows):
        yield f"| {' | '.join(cells)} |"
    yield ""


def folded(title: str, body: Iterable[str]) -> Iterator[str]:
    yield from (f"<details><summary>{_unlinked(_as_html(title))}</summary>", "", *body, "</details>", "")


def _as_html(text: str) -> str:
    """Escapes text for HTML and puts it on one line, since a blank line would end an HTML block."""
    return printable(" ".join(text.split())).replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def _unlinked(text: str) -> str:
    """Stops a forge from linking mentions, issues and URLs.

    Forges do that after they read the Markdown, so only a zero-width space helps.
    """
    return re.sub(r"@|[#!](?=[0-9])|:(?=//)|\bwww(?=\.)", r"\g<0>&#8203;", text)
