"""Formats numbers, changes and dates as text."""

import re
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime

from ...reports.assessment import Grade
from ...reports.metrics import HEADLINE_METRICS, Metric
from ...reports.wording import signed_fraction

# Marks, so that helped and HURT differ by more than colour. Arrows would mislead where higher is better.
HELPED, HURT = "\N{CHECK MARK}", "\N{MULTIPLICATION X}"
MARKS = {"helped": HELPED, "hurt": HURT, "quiet": ""}
_GRADE_TONES: dict[Grade | None, str] = {Grade.BROKEN: "hurt", Grade.REGRESSION: "hurt", Grade.IMPROVEMENT: "helped"}

_QUOTED = re.compile(r"(?<!\w)'[^']*'")
_FLAG = re.compile(rf"{_QUOTED.pattern}|(?<!\S)--[a-z][a-z-]*")
_SHELL_ADVICE = re.compile(r"(?<!\S)--[a-z]|`(?:shaderdelta|git) ")


def sentence(text: str) -> str:
    """Gives a message a capital and a full stop."""
    return text[:1].upper() + text[1:] + ("" if text.endswith((".", "?")) else ".")


def without_commands(message: str, terms: Mapping[str, str] | None = None) -> str:
    """Rewords an error for a page: flags become the labels in `terms`, and advice for a shell is dropped.

    The first sentence says what is wrong, so it stays. So do the user's own quoted words, and a log on further lines.
    """
    line, separator, log = message.partition("\n")
    labels = {flag: f"“{label}”" for flag, label in (terms or {}).items()}
    first, *others = re.split(r"(?<=[.?]) ", _FLAG.sub(lambda word: labels.get(word[0], word[0]), line))
    kept = (each for each in others if not _SHELL_ADVICE.search(_QUOTED.sub("", each)))
    return " ".join([first, *kept]) + separator + log


def number(value: float) -> str:
    return f"{value:,.0f}" if value == int(value) else f"{value:,.2f}"


def relative(before: float, after: float) -> float | None:
    """Returns the relative change, or None for a rise from zero."""
    return (after - before) / abs(before) if before else (None if after else 0)


def percentage(fraction: float | None) -> str:
    """Formats a relative change. None stands for a rise from zero."""
    return "from 0" if fraction is None else signed_fraction(fraction).replace("-", "\N{MINUS SIGN}")


def tone(worsening: float) -> str:
    return "hurt" if worsening > 0 else "helped" if worsening < 0 else "quiet"


def grade_tone(grade: Grade | None) -> str:
    return _GRADE_TONES.get(grade, "quiet")


def tone_of(metric: Metric, change: float) -> str:
    return tone(-change if metric.higher_is_better else change)


def marked(text: str, kind: str) -> str:
    return f"{text} {MARKS[kind]}".rstrip()


def change_text(metric: Metric, before: float, after: float) -> str:
    """Formats a change as `20 → 10 (-50.00%) ✓`."""
    text = f"{number(before)} → {number(after)} ({percentage(relative(before, after))})"
    return marked(text, tone_of(metric, after - before))


def metric_label(metric: str) -> str:
    return "cycles (estimated)" if metric == "cycles" else metric


def headline_first(metrics: Iterable[str]) -> list[str]:
    order = {name: place for place, name in enumerate(HEADLINE_METRICS)}
    return sorted(metrics, key=lambda name: order.get(name, len(order)))


def date(moment: float) -> str:
    return str(datetime.fromtimestamp(moment, UTC).date())
