"""`shaderdelta experiment`: an A/B test, a sweep or a grid."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ..reports.experiments.design import DEFAULT_CONSTRAINTS, PIPELINE, Axis, Design
from ..reports.options import STYLES
from ..support.errors import unknown_name
from ..support.text import read_text
from .context import open_tracker
from .options import Affected, BuildDir, Cores, Only, Targets
from .report_options import print_lines

if TYPE_CHECKING:
    from ..tracker.project import Tracker


def experiment(
    vary: Annotated[
        list[str] | None,
        typer.Option(
            metavar="KNOB[,KNOB]=V1,V2,...",
            help="Values to try, such as 2,4,8 or 1..8. Several knobs are tied; a second --vary makes a grid.",
        ),
    ] = None,
    pipelines: Annotated[
        list[Path] | None, typer.Option("--pipeline", metavar="FILE", help="A pipeline file to try; may repeat.")
    ] = None,
    rev: Annotated[str, typer.Option(metavar="REV", help="The baseline: a git revision, or WORKTREE.")] = "HEAD",
    name: Annotated[str | None, typer.Option("--name", metavar="NAME", help="What to store or show it as.")] = None,
    objective: Annotated[
        str | None, typer.Option(metavar="METRIC", help="What to improve. The default is cycles.")
    ] = None,
    constraints: Annotated[
        list[str] | None,
        typer.Option(
            "--constraint",
            metavar="RULE",
            help="Never recommend a candidate that fires this --fail-on rule; may repeat. "
            "The default is lost and spilling; `none` lifts both.",
        ),
    ] = None,
    style: Annotated[str | None, typer.Option("--style", metavar="STYLE", help=f"{', '.join(STYLES)}.")] = None,
    replace: Annotated[bool, typer.Option("--replace", help="Take the name from an earlier experiment.")] = False,
    targets: Targets = None,
    only: Only = None,
    affected: Affected = False,
    cores: Cores = None,
    build_dir: BuildDir = None,
) -> None:
    """Measure knob values or pipeline files against a baseline, and recommend one.

    With only --name, show that stored experiment. With nothing, list them all.
    """
    if style and style not in STYLES:
        raise unknown_name("style", style, STYLES)
    files = {str(path): read_text(path) for path in pipelines or ()}
    axes = [*([Axis((PIPELINE,), tuple(files))] if files else []), *map(Axis.parse, vary or ())]
    rules = tuple(rule for rule in constraints if rule != "none") if constraints else None

    from ..reports.experiments.render import render_lines
    from ..tracker.experiments import analyse, get_experiment, runs_of, start_experiment
    from ..tracker.runs import side_name
    from .measuring import check_done, selection_of, use_build_dir, wait

    tracker = open_tracker()
    if axes:
        revision = tracker.repository.resolve(rev)
        use_build_dir(tracker, build_dir, [revision])
        stored = start_experiment(
            tracker,
            Design(tuple(axes), objective, DEFAULT_CONSTRAINTS if rules is None else rules),
            revision,
            name=name,
            targets=list(dict.fromkeys(targets or ())),
            selection=selection_of(tracker, only, affected),
            pipelines=files,
            replace=replace,
        )
    elif name:
        stored = get_experiment(tracker, name)
    else:
        _list(tracker)
        return

    runs = wait(tracker, runs_of(stored), cores)
    check_done(runs)
    # A stored experiment can be asked another question without being measured again.
    design = Design.from_json(stored.design)
    design = Design(design.axes, objective or design.objective, design.constraints if rules is None else rules)
    print_lines(list(render_lines(stored.name, side_name(runs[0]), analyse(tracker, stored, design), style)))


def _list(tracker: "Tracker") -> None:
    from ..reports.wording import count_of
    from ..tracker.experiments import list_experiments, runs_of
    from ..tracker.runs import side_name

    lines = []
    for each in list_experiments(tracker):
        design = Design.from_json(each.design)
        varied = " by ".join(axis.name for axis in design.axes)
        lines.append(
            f"{each.name}: {count_of(len(design.points), 'candidate')} of {varied} at {side_name(runs_of(each)[0])}"
        )
    print_lines(lines or ["No experiments yet. Try `shaderdelta experiment --vary fold_phis.threshold=2,4,8`."])
