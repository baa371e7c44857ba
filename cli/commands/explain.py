"""`shaderdelta explain`: why one shader differs between two sides."""

import json

import click

from ..context import open_project
from ..options import jobs_option, side_arguments, style_option, targets_option
from ..output import in_colour, show, show_all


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
    from ...reports.diffs.render import explanation_document, explanation_lines
    from ...service import comparisons

    explanations = comparisons.explain(open_project(jobs), before, after, shader, targets)
    if style == "json":
        programs = [explanation_document(each, context) for each in explanations]
        show(json.dumps({"version": 1, "programs": programs}))
        return
    for index, explanation in enumerate(explanations):
        show_all(["", ""] if index else [])
        show_all(explanation_lines(explanation, context, in_colour()))
