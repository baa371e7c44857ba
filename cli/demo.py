"""`shaderdelta demo`: makes a small project, measures its history, and serves the dashboard as results arrive."""

import shlex
from contextlib import ExitStack
from pathlib import Path

import click

from .context import open_tracker
from .exits import sigterm_as_ctrl_c
from .options import jobs_option, port_option
from .output import show
from .regressions import note_regressions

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
    from ..tracker.demo import prepare_demo, start_demo
    from ..tracker.experiments import runs_of
    from ..tracker.reviews.reporting import report_of
    from ..tracker.runs import check_finished
    from .measuring import print_steps, steps_of, wait
    from .review import finish_review

    tracker = open_tracker(prepare_demo(folder))
    history, experiment, review = start_demo(tracker)
    with sigterm_as_ctrl_c(), ExitStack() as stack:
        server = None
        if not no_serve:
            from ..dashboard.server import DashboardServer

            server = stack.enter_context(DashboardServer(tracker, "127.0.0.1", port, is_demo=True))
            show(f"The dashboard is at {server.url} and fills in as results arrive.")

        runs = wait(tracker, history, jobs)
        print_steps(steps_of(tracker, runs))
        note_regressions(tracker)
        check_finished(runs)
        wait(tracker, runs_of(experiment), jobs)
        finish_review(tracker, review, jobs)
        report_of(tracker, review)  # Stored now, it opens at once in the dashboard.
        show(_THINGS_TO_TRY.format(folder=shlex.quote(str(folder)), name=experiment.name, review=review.id))
        if server:
            show(f"\nThe dashboard is at {server.url} until you press Ctrl-C.")
            server.wait_for_interrupt()
