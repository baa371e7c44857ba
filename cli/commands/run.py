"""`shaderdelta run`: measures a commit or a range, and says what each commit changed."""

from collections.abc import Sequence
from pathlib import Path

import click

from ..context import open_project
from ..options import build_dir_option, jobs_option, knobs_option, no_wait_option, selection_options, targets_option
from ..output import tell


@click.command()
@click.argument(
    "revisions",
    required=False,
    metavar="[REV | RANGE]",
    help="A git revision, WORKTREE, or a range such as main~10..main. The default is HEAD.",
)
@knobs_option
@targets_option()
@selection_options
@jobs_option
@build_dir_option
@click.option(
    "--repeat",
    type=click.IntRange(1, 16),
    default=1,
    metavar="N",
    help="Compile N times, with no cache, and list what differs.",
)
@click.option("--retry", is_flag=True, help="Measure again whatever is not ok, and build again where that failed.")
@no_wait_option
def run(
    revisions: str | None,
    knobs: dict[str, str],
    targets: list[str],
    only: Sequence[str],
    affected: bool,
    jobs: int | None,
    build_dir: Path | None,
    repeat: int,
    retry: bool,
    no_wait: bool,
) -> None:
    """Measure a commit or a range of commits, and say what each changed.

    A range includes the commit that it starts from, as a baseline. What has been measured before is not measured again,
    so the same command resumes after Ctrl-C.
    """
    from ...service import regressions, runs
    from ...service.values import compile_time
    from ..history_text import print_steps

    project = open_project(jobs)
    started = runs.start_runs(
        project,
        revisions or ("WORKTREE" if build_dir else "HEAD"),
        knobs=knobs,
        targets=targets,
        only=only,
        affected=affected,
        build_dir=build_dir,
        repeats=repeat,
        retry=retry,
    )
    if no_wait and not project.scheduler.broker and any(run.batch_id for run in started):
        tell("The jobs wait for `shaderdelta worker`, or for this command without --no-wait.")
    print_steps(steps := runs.steps_of(project, started) if no_wait else runs.finish_runs(project, started))
    for step in {step.run.target: step for step in steps}.values():
        if line := compile_time(step.before, step.run):
            tell(f"run {step.run.id} on {step.run.target}: {line}")
    tell(*(f"warning: {line}" for line in regressions.idle_rules(project, chosen_only=True)))
    runs.check_measured([step.run for step in steps])
