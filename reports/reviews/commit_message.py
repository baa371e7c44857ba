"""The block that goes in a commit message: each target's report, as that target's developers write it."""

from collections.abc import Sequence

from ..comparison import Comparison
from ..options import Options
from ..render import render_lines

_STYLE_OF_TOOLCHAIN = {"radv": "fossil"}
_BRIEF = Options(summary_only=True, changes_only=True, hide_table=True)


def usual_style(comparison: Comparison, toolchain: str) -> str:
    """RADV's developers use report-fossil.py, those of AMD's other compilers si-report.py, and the rest report.py."""
    return _STYLE_OF_TOOLCHAIN.get(toolchain) or ("radeonsi" if "vgprs" in comparison.common_metrics else "shader-db")


def commit_message(comparisons: Sequence[Comparison], toolchain: str) -> str:
    blocks = []
    for comparison in comparisons:
        lines = list(render_lines(comparison, usual_style(comparison, toolchain), _BRIEF))
        if comparison.shared_count and not (
            comparison.is_affected.any() or comparison.lost.height or comparison.gained.height
        ):
            lines = [comparison.verdict, *(f"note: {note}" for note in comparison.notes)]
        # Git drops a line that starts with `#`, and `git am` ends the message at one that starts with `---`.
        body = "\n".join(f" {line}" if line.startswith(("#", "---")) else line.rstrip() for line in lines)
        blocks.append(f"Results on {comparison.target}:\n\n{body.strip(chr(10))}\n")
    return "\n".join(blocks)
