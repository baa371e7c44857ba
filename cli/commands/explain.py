"""`shaderdelta explain`: why one shader differs between two sides, or at which passes all of them do."""

import json
from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from ...support.errors import InputError
from ..context import open_project
from ..options import jobs_option, selection_options, side_arguments, style_option, targets_option
from ..output import in_colour, show, show_all

if TYPE_CHECKING:
    from ...reports.diffs.explanation import Explanation
    from ...reports.reviews.answers import FirstPasses


@click.command()
@side_arguments
@click.argument("shader", required=False, help="Its name as reports give it, enough of that, or its file.")
@targets_option()
@selection_options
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
    before: str,
    after: str,
    shader: str | None,
    targets: list[str],
    only: Sequence[str],
    affected: bool,
    context: int,
    style: str,
    jobs: int | None,
) -> None:
    """Show why one shader differs between two sides.

    It prints the first pass at which they differ, the IR diff there, the assembly diff and the cycles by block.
    Renamed registers are not shown as changes. `<` and `>` mark where an instruction moved from and to.

    With no shader, it counts all changed programs by the first pass at which they differ.
    """
    from ...service import comparisons

    if shader is None:
        _show_counts(comparisons.first_passes(open_project(jobs), before, after, targets, only, affected), style)
    elif only or affected:
        raise InputError("give either a shader, or --only or --affected")
    else:
        _show_programs(comparisons.explain(open_project(jobs), before, after, shader, targets), style, context)


def _show_counts(by_target: "dict[str, FirstPasses]", style: str) -> None:
    from ...reports.reviews.first_passes import first_passes_document, first_passes_lines

    if style == "json":
        show(
            json.dumps(
                {"version": 1, "targets": {name: first_passes_document(each) for name, each in by_target.items()}}
            )
        )
        return
    for index, (target, found) in enumerate(by_target.items()):
        show_all([""] if index else [])
        show_all(first_passes_lines(target, found))


def _show_programs(explanations: "list[Explanation]", style: str, context: int) -> None:
    from ...reports.diffs.render import explanation_document, explanation_lines

    if style == "json":
        programs = [explanation_document(each, context) for each in explanations]
        show(json.dumps({"version": 1, "programs": programs}))
        return
    for index, explanation in enumerate(explanations):
        show_all(["", ""] if index else [])
        show_all(explanation_lines(explanation, context, in_colour()))
