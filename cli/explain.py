"""`shaderdelta explain`: why one shader differs between two sides."""

import json
import os
import sys
from typing import Annotated

import typer

from ..support.errors import unknown_name
from .context import open_tracker
from .options import Cores, Targets
from .report_options import print_lines

_SIDE = "A git revision, WORKTREE, REV:knob=value or a run's id."
_STYLES = ("text", "json")


def explain(
    before: Annotated[str, typer.Argument(metavar="BEFORE", help=_SIDE)],
    after: Annotated[str, typer.Argument(metavar="AFTER", help=_SIDE)],
    shader: Annotated[str, typer.Argument(metavar="SHADER", help="Its name as reports give it, or its file.")],
    targets: Targets = None,
    context: Annotated[
        int, typer.Option("--context", "-U", min=0, max=1000, metavar="N", help="Lines to show around each change.")
    ] = 3,
    style: Annotated[str, typer.Option("--style", metavar="STYLE", help=f"{' or '.join(_STYLES)}.")] = "text",
    cores: Cores = None,
) -> None:
    """Show the first pass at which one shader differs, the IR diff there, and the assembly diff.

    Renamed registers are not shown as changes. < and > mark where an instruction moved from and to.
    """
    if style not in _STYLES:
        raise unknown_name("style", style, _STYLES)

    from ..reports.diffs.render import explanation_document, explanation_lines
    from ..tracker.reviews.explanations import explain_programs, find_shader
    from ..tracker.shaders import Selection
    from ..tracker.sides import parse_side, request_sides, shader_names
    from ..tracker.storage.schema import RunState
    from .measuring import check_done, wait

    tracker = open_tracker()
    sides = parse_side(tracker, before), parse_side(tracker, after)
    name = find_shader(shader, shader_names(tracker, sides))
    pairs = request_sides(tracker, *sides, list(dict.fromkeys(targets or ())), Selection([name]))
    runs = [run for pair in pairs for run in pair]
    check_done(run for run in runs if run.state == RunState.BROKEN)
    runs = wait(tracker, runs, cores)
    check_done(runs)
    explanations = [
        explanation
        for old, new in zip(runs[::2], runs[1::2], strict=True)
        for explanation in explain_programs(tracker, old, new, name)
    ]
    if style == "json":
        print_lines([json.dumps({"programs": [explanation_document(each, context) for each in explanations]})])
        return
    colour = sys.stdout.isatty() and not os.environ.get("NO_COLOR")
    for index, explanation in enumerate(explanations):
        print_lines(["", ""] if index else [])
        print_lines(explanation_lines(explanation, context, colour))
