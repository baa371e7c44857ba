"""`shaderdelta demo`: makes a small project, measures its history, and serves the dashboard as results arrive."""

import shlex
from contextlib import ExitStack
from pathlib import Path

import click

from ..context import open_project
from ..exits import sigterm_as_ctrl_c
from ..options import jobs_option, port_option
from ..output import show

_THINGS_TO_TRY = """
{folder} is an ordinary project. Try:
  cd {folder}
  shaderdelta compare HEAD~5 HEAD~4
  shaderdelta compare HEAD HEAD:fold_phis.threshold=16
  shaderdelta experiment --name {name}
  shaderdelta review --id {review}"""


@click.command()
@click.argument(
    "folder", type=Path, default="shaderdelta-demo", metavar="[DIR]", help="The default is shaderdelta-demo."
)
@click.option("--no-serve", is_flag=True, help="Measure and exit, with no dashboard.")
@port_option
@jobs_option
def demo(folder: Path, no_serve: bool, port: int | None, jobs: int | None) -> None:
    """Make an example project, measure it and serve the dashboard.

    Its commits change the pipeline, and it has an experiment and a review. Running it again on the same folder carries
    on from where it stopped.
    """
    from ...service import demo, experiments, reviews, runs
    from ..history_text import print_steps

    project = open_project(jobs, demo.prepare_demo(folder))
    history, experiment, review = demo.start_demo(project)
    with sigterm_as_ctrl_c(), ExitStack() as stack:
        server = None
        if no_serve:
            stack.enter_context(project.scheduler.serving())
        else:
            from ...dashboard.server import DashboardServer

            server = stack.enter_context(DashboardServer(project, "127.0.0.1", port, is_demo=True))
            show(f"The dashboard is at {server.url} and fills in as results arrive.")

        print_steps(steps := runs.finish_runs(project, history))
        runs.check_measured([step.run for step in steps])
        experiments.finish_experiment(project, experiment)
        reviews.finish_review(project, review)
        show(_THINGS_TO_TRY.format(folder=shlex.quote(str(folder)), name=experiment.name, review=review.id))
        if server:
            show(f"\nThe dashboard is at {server.url} until you press Ctrl-C.")
            server.wait_for_interrupt()
