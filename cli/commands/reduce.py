"""`shaderdelta reduce`: shrinks a shader that got worse into a small one that still does."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from ...reports.options import REDUCTION_BUDGET
from ...support.errors import InputError
from ..context import open_project
from ..options import budget_option, build_dir_option, side_arguments, targets_option
from ..output import show_all, tell

if TYPE_CHECKING:
    from ...reports.reductions import Reduction


@click.command()
@side_arguments
@click.argument("shader", help="Its name as reports give it, enough of that, or its file.")
@click.option("--metric", metavar="NAME", help="Keep it HURT in this metric.")
@click.option("--lost", is_flag=True, help="Keep it LOST.")
@click.option("--miscompiled", is_flag=True, help="Keep it miscompiled.")
@click.option("--output", "-o", type=Path, required=True, metavar="FOLDER", help="Where to write the bug report.")
@targets_option("The GPU. The default is the project's first on which the shader got worse.")
@budget_option(REDUCTION_BUDGET, "Stop after this long in all. A larger one goes on from the best so far.")
@build_dir_option
def reduce(
    before: str,
    after: str,
    shader: str,
    metric: str | None,
    lost: bool,
    miscompiled: bool,
    output: Path,
    targets: list[str],
    budget: float,
    build_dir: Path | None,
) -> None:
    """Shrink a HURT, LOST or miscompiled shader into a small one that still shows it.

    The small one has the same first differing pass, or the same error. It is written with both sides' assembly and a
    report, even after Ctrl-C.
    """
    if [metric is not None, lost, miscompiled].count(True) != 1:
        raise InputError("say what to keep, with one of --metric NAME, --lost and --miscompiled")

    from ...service import reductions

    reductions.check_output_folder(output)
    project = open_project(jobs=2)
    symptom = reductions.symptom_named(project, "lost" if lost else "miscompiled" if miscompiled else metric or "")
    task = reductions.reduce_between(
        project, before, after, shader, symptom, budget, targets=targets, build_dir=build_dir
    )
    try:
        reductions.finish_reduction(project, task)
    finally:
        if reduction := reductions.best_so_far(project, task):
            reductions.write_files(project, task, reduction, output)
            show_all(_summary(reduction, output))
            if not reductions.is_public(project, task):
                tell(f"note: {reduction.shader} is private, and so is its reduction. Do not post it.")
    if reduction and not reduction.is_minimal:
        tell(f"note: the budget ran out. To go on, repeat the command with --budget {2 * budget:g}.")


def _summary(reduction: "Reduction", folder: Path) -> Iterator[str]:
    yield f"{reduction.shader} on {reduction.target}: {reduction.headline}"
    yield from (reduction.symptom_sentence, reduction.cause.description)
    yield f"Wrote {folder / reduction.best.file_name}, with its report. To see the difference:"
    yield f"    {reduction.command(str(folder))}"
