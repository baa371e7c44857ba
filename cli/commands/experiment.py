"""`shaderdelta experiment`: an A/B test, a sweep or a grid."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from ...reports.options import STYLES
from ...support.errors import InputError
from ...support.text import read_text
from ..context import open_project
from ..options import build_dir_option, jobs_option, selection_options, style_option, targets_option
from ..output import show_all

if TYPE_CHECKING:
    from ...service.projects import Project


@click.command()
@click.option(
    "--vary",
    multiple=True,
    metavar="KNOB[,KNOB]=V1,V2,...",
    help="Values to try, such as 2,4,8 or 1..8. Several knobs are tied; a second --vary makes a grid.",
)
@click.option(
    "--pipeline", "pipelines", multiple=True, type=Path, metavar="FILE", help="A pipeline file to try; may repeat."
)
@click.option("--rev", default="HEAD", show_default=True, metavar="REV", help="The baseline: a revision, or WORKTREE.")
@click.option("--name", metavar="NAME", help="What to store or show it as.")
@click.option("--objective", metavar="METRIC", help="What to improve. The default is cycles.")
@click.option(
    "--constraint",
    "constraints",
    multiple=True,
    metavar="RULE",
    help="Never recommend a candidate that fires this --fail-on rule; may repeat. "
    "The default is lost and spilling, and `none` lifts both.",
)
@style_option(("text", *STYLES), "text", "A script's style adds its summary for each candidate.")
@click.option("--replace", is_flag=True, help="Take the name from an earlier experiment.")
@targets_option()
@selection_options
@jobs_option
@build_dir_option
def experiment(
    vary: Sequence[str],
    pipelines: Sequence[Path],
    rev: str,
    name: str | None,
    objective: str | None,
    constraints: Sequence[str],
    style: str,
    replace: bool,
    targets: list[str],
    only: Sequence[str],
    affected: bool,
    jobs: int | None,
    build_dir: Path | None,
) -> None:
    """Try knob values or pipeline files, and recommend one.

    With only --name, show that stored experiment. With nothing, list them all.
    """
    from ...reports.experiments.design import DEFAULT_CONSTRAINTS, PIPELINE, Axis, Design

    files = {str(path): read_text(path) for path in pipelines}
    axes = [*([Axis((PIPELINE,), tuple(files))] if files else []), *map(Axis.parse, vary)]
    words = [word for text in constraints for word in text.split(",")]
    rules = tuple(word for word in words if word != "none") if words else None
    if not axes and (targets or only or affected or build_dir or replace or rev != "HEAD"):
        raise InputError("give --vary or --pipeline. A stored experiment takes only another objective or constraints.")
    if not axes and not name and (objective or words):
        raise InputError("give --vary or --pipeline, or the --name of a stored experiment")

    from ...reports.experiments.render import render_lines
    from ...service import experiments
    from ...service.values import side_name

    project = open_project(jobs)
    if axes:
        design = Design(tuple(axes), objective, DEFAULT_CONSTRAINTS if rules is None else rules)
        stored = experiments.start_experiment(
            project,
            design,
            rev,
            name=name,
            targets=targets,
            only=only,
            affected=affected,
            build_dir=build_dir,
            pipelines=files,
            replace=replace,
        )
    elif name:  # A stored experiment can be asked another question without being measured again.
        own = Design.from_json((stored := experiments.get_experiment(project, name)).design)
        design = Design(own.axes, objective or own.objective, own.constraints if rules is None else rules)
    else:
        _list(project)
        return
    analysis = experiments.finish_experiment(project, stored, design)
    show_all(render_lines(stored.name, side_name(stored.runs[0]), analysis, None if style == "text" else style))


def _list(project: "Project") -> None:
    from ...reports.experiments.design import Design
    from ...reports.wording import count_of
    from ...service.experiments import list_experiments
    from ...service.values import side_name

    lines = []
    for each in list_experiments(project):
        design = Design.from_json(each.design)
        varied = " by ".join(axis.name for axis in design.axes)
        lines.append(
            f"{each.name}: {count_of(len(design.points), 'candidate')} of {varied} at {side_name(each.runs[0])}"
        )
    show_all(lines or ["No experiments yet. Try `shaderdelta experiment --vary fold_phis.threshold=2,4,8`."])
