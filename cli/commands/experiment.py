"""`shaderdelta experiment`: an A/B test, a sweep, a grid or a search."""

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
@click.option(
    "--search", type=int, metavar="N", help="Try only N candidates, each batch chosen from the results so far."
)
@click.option("--seed", type=int, default=0, metavar="N", help="Decides a search's candidates, and the apps held out.")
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
    search: int | None,
    seed: int,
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
    if not axes and (
        targets or only or affected or build_dir or replace or search is not None or seed or rev != "HEAD"
    ):
        raise InputError("give --vary or --pipeline. A stored experiment takes only another objective or constraints.")
    if not axes and not name and (objective or words):
        raise InputError("give --vary or --pipeline, or the --name of a stored experiment")

    from ...reports.experiments.render import render_lines
    from ...service import experiments
    from ...service.values import side_name

    project = open_project(jobs)
    if axes:
        design = Design(tuple(axes), objective, DEFAULT_CONSTRAINTS if rules is None else rules, search, seed)
        try:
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
                may_wait=True,
            )
        except experiments.NameTakenError as error:
            raise InputError(f"{error} Or --replace it.") from error
    elif name:  # A stored experiment can be asked another question without being measured again.
        stored = experiments.get_experiment(project, name)
    else:
        _list(project)
        return
    analysis = experiments.finish_experiment(project, stored, objective, rules)
    show_all(render_lines(stored.name, side_name(stored.runs[0]), analysis, None if style == "text" else style))


def _list(project: "Project") -> None:
    from ...reports.styles.common import for_terminal
    from ...service.experiments import list_experiments, outline
    from ...service.values import side_name

    lines = []
    for each in list_experiments(project):
        found, baseline = outline(project, each), each.runs[0]
        varied = " by ".join(axis.name for axis in found.design.axes)
        scope = [f"at {side_name(baseline)}", baseline.selection, each.author and f"by {each.author}"]
        outcome = found.verdict or found.status.state.capitalize()
        lines.append(
            for_terminal(f"{each.name}: {found.design.extent} of {varied} {', '.join(filter(None, scope))}. {outcome}.")
        )
    show_all(lines or ["No experiments yet. Try `shaderdelta experiment --vary fold_phis.threshold=2,4,8`."])
