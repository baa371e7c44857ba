"""`shaderdelta demo`: makes a small project, measures its history, and serves the dashboard as results arrive."""

import shlex
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import typer

from ..support.errors import UnreachableError
from .options import Cores, Port
from .regressions import note_regressions
from .signals import sigterm_as_ctrl_c

_THINGS_TO_TRY = """
{folder} is an ordinary project. Try:
  cd {folder}
  shaderdelta compare HEAD~5 HEAD~4
  shaderdelta compare HEAD HEAD:fold_phis.threshold=16
  shaderdelta experiment --name {name}
  shaderdelta review --id {review}"""


def demo(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Where to make it.")] = Path("shaderdelta-demo"),
    no_serve: Annotated[bool, typer.Option("--no-serve", help="Measure and exit, with no dashboard.")] = False,
    port: Port = None,
    cores: Cores = None,
) -> None:
    """Make an example project, measure it and serve the dashboard.

    Its commits change the pipeline, and it has an experiment and a review. Running it again on the same folder carries
    on from where it stopped.
    """
    from ..tracker.demo import prepare_demo, start_demo
    from ..tracker.experiments import runs_of
    from ..tracker.project import Tracker
    from ..tracker.reviews.reporting import report_of
    from ..tracker.storage.schema import RunState
    from .measuring import print_steps, steps_of, wait
    from .review import finish_review

    tracker = Tracker.open(prepare_demo(folder))
    history, experiment, review = start_demo(tracker)
    with sigterm_as_ctrl_c(), ExitStack() as stack:
        server = None
        if not no_serve:
            from ..dashboard.server import DashboardServer

            server = stack.enter_context(DashboardServer(tracker, "127.0.0.1", port, is_demo=True))
            print(f"The dashboard is at {server.url} and fills in as results arrive.", flush=True)

        runs = wait(tracker, history, cores)
        print_steps(steps_of(tracker, runs))
        note_regressions(tracker)
        if unfinished := next((run for run in runs if run.state in (RunState.FAILED, RunState.CANCELLED)), None):
            raise UnreachableError(f"run {unfinished.id} could not be finished: {unfinished.error}")
        wait(tracker, runs_of(experiment), cores)
        finish_review(tracker, review, cores)
        report_of(tracker, review)  # Stored now, it opens at once in the dashboard.
        print(
            _THINGS_TO_TRY.format(folder=shlex.quote(str(folder)), name=experiment.name, review=review.id), flush=True
        )
        if server:
            print(f"\nThe dashboard is at {server.url} until you press Ctrl-C.", flush=True)
            server.wait_for_interrupt()
