"""`shaderdelta explain`: why one shader differs between two sides."""

import json

import click

from .context import open_tracker
from .options import jobs_option, side_arguments, style_option, targets_option
from .output import in_colour, show, show_all


@click.command()
@side_arguments
@click.argument("shader", help="Its name as reports give it, enough of that, or its file.")
@targets_option()
@click.option(
    "--context",
    "-U",
    type=click.IntRange(0, 1000),
    default=3,
    show_default=True,
    metavar="N",
    help="Lines to show around each change.",
)
@style_option(("text", "json"), "text")
@jobs_option
def explain(
    before: str, after: str, shader: str, targets: list[str], context: int, style: str, jobs: int | None
) -> None:
    """Show why one shader differs between two sides.

    It prints the first pass at which they differ, the IR diff there, the assembly diff and the cycles by block.
    Renamed registers are not shown as changes. `<` and `>` mark where an instruction moved from and to.
    """
    from ..reports.diffs.render import explanation_document, explanation_lines
    from ..tracker.reviews.explanations import explain_programs, find_shader
    from ..tracker.shaders import Selection
    from ..tracker.sides import finished_pairs, parse_side, request_sides, shader_names
    from .measuring import wait

    tracker = open_tracker()
    sides = parse_side(tracker, before), parse_side(tracker, after)
    name = find_shader(shader, shader_names(tracker, sides))
    pairs = request_sides(tracker, *sides, targets, Selection([name]))
    explanations = [
        explanation
        for old, new in finished_pairs(pairs, lambda runs: wait(tracker, runs, jobs))
        for explanation in explain_programs(tracker, old, new, name)
    ]
    if style == "json":
        programs = [explanation_document(each, context) for each in explanations]
        show(json.dumps({"version": 1, "programs": programs}))
        return
    for index, explanation in enumerate(explanations):
        show_all(["", ""] if index else [])
        show_all(explanation_lines(explanation, context, in_colour()))
