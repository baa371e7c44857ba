"""Writes the results for a commit message: each target's report, in the style that its developers use."""

import re
from collections.abc import Iterator, Sequence

from ..comparison import Comparison
from ..options import Options
from ..render import render_lines
from ..styles.common import examples, for_terminal
from ..wording import count_of

_NOTE = "note: "
_BRIEF = Options(summary_only=True, changes_only=True, hide_table=True)


def _style_for(comparison: Comparison) -> str:
    """Returns the style of si-report.py for AMD's metrics, and that of report.py for all others."""
    return "radeonsi" if "vgprs" in comparison.common_metrics else "shader-db"


def commit_message(comparisons: Sequence[Comparison], style: str | None = None) -> str:
    """Returns each target's results as its script prints them. Of our notes, only those on wrong code stay."""
    return "\n".join(f"{_heading(each)}\n\n{_block(each, style or _style_for(each))}\n" for each in comparisons)


def left_out(comparisons: Sequence[Comparison], style: str | None = None) -> Iterator[str]:
    """Yields a note for each target whose block has other totals than the comparison, by report.py's loop rule."""
    for each in comparisons:
        if (style or _style_for(each)) == "shader-db" and (count := int(each.differs(["loops"]).sum())):
            programs = f"{count_of(count, 'program')} on {each.target}"
            yield f"the loop count of {programs} changed. Like report.py, the commit message counts only their loops."


def _heading(comparison: Comparison) -> str:
    partial = comparison.after.partial or comparison.before.partial
    scope = f", for only some shaders ({partial})" if partial else ""
    target = comparison.target or " against ".join(reversed(comparison.different_targets or ()))
    return for_terminal(f"Results{target and f' on {target}'}{scope}:")


def _doubts(comparison: Comparison) -> Iterator[str]:
    """Yields what must go wherever the totals do, since wrong code would otherwise pass for a gain or a mere loss."""
    if (wrong := comparison.miscompiled).height:
        yield f"{count_of(wrong.height, 'program')} MISCOMPILED: {examples(wrong)}."
    if count := comparison.unverified.height:
        yield f"{count_of(count, 'changed program')} not verified yet."


def _block(comparison: Comparison, style: str) -> str:
    came_or_went = comparison.lost.height or comparison.gained.height
    if comparison.shared_count and (came_or_went or comparison.is_affected.any()):
        lines = (line for line in render_lines(comparison, style, _BRIEF) if not line.startswith(_NOTE))
        paragraphs = "\n".join(lines).strip().split("\n\n")
    else:
        paragraphs = [for_terminal(comparison.verdict)]
    if style == "radeonsi":
        # Its tables of extremes run to pages, and commit messages quote only the totals.
        paragraphs = paragraphs[:2]
        if came_or_went:
            paragraphs.append(f"LOST:   {comparison.lost.height}\nGAINED: {comparison.gained.height}")
    paragraphs += map(for_terminal, _doubts(comparison))
    # Git drops a line that starts with `#`, and `git am` ends the message at one that starts with `---`.
    return re.sub(r"^(?=#|---)", " ", "\n\n".join(filter(None, paragraphs)), flags=re.MULTILINE)
