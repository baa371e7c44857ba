"""Writes the results for a commit message: each target's report, in the style that its developers use."""

import re
from collections.abc import Sequence

from ..comparison import Comparison
from ..options import Options
from ..render import render_lines
from ..styles.common import findings, for_terminal
from .findings import notes_of

_NOTE = "note: "
_BRIEF = Options(summary_only=True, changes_only=True, hide_table=True)


def _style_for(comparison: Comparison) -> str:
    """Returns the style of si-report.py for AMD's metrics, and that of report.py for all others."""
    return "radeonsi" if "vgprs" in comparison.common_metrics else "shader-db"


def commit_message(comparisons: Sequence[Comparison], style: str | None = None) -> str:
    return "\n".join(
        f"Results on {for_terminal(each.target or '')}:\n\n{_block(each, style or _style_for(each))}\n"
        for each in comparisons
    )


def _block(comparison: Comparison, style: str) -> str:
    came_or_went = comparison.lost.height or comparison.gained.height
    if comparison.shared_count and (came_or_went or comparison.is_affected.any()):
        lines = list(render_lines(comparison, style, _BRIEF))
        notes = [line.removeprefix(_NOTE) for line in lines if line.startswith(_NOTE)]
        lines = [line for line in lines if not line.startswith(_NOTE)]
        paragraphs = "\n".join(lines).strip().split("\n\n")
    else:
        paragraphs, notes = [comparison.verdict], list(findings(comparison))
    if style == "radeonsi":
        # Its tables of extremes run to pages, and commit messages quote only the totals.
        paragraphs = paragraphs[:2]
        if came_or_went:
            paragraphs.append(f"LOST:   {comparison.lost.height}\nGAINED: {comparison.gained.height}")
    notes = [*(note for note in notes if note not in comparison.notes), *notes_of(comparison)]
    text = "\n\n".join(filter(None, [*paragraphs, "\n".join(for_terminal(_NOTE + note) for note in notes)]))
    # Git drops a line that starts with `#`, and `git am` ends the message at one that starts with `---`.
    return re.sub(r"^(?=#|---)", " ", text, flags=re.MULTILINE)
