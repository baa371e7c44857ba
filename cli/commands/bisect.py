"""`shaderdelta bisect`: finds the commit that changed a total or one shader, or that LOST a program."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from ...support.errors import InputError
from ...support.text import printable
from ..context import open_project
from ..options import jobs_option
from ..output import show, tell

if TYPE_CHECKING:
    from ...service.bisection import Culprit
    from ...service.values import Run

_MAX_NAMES = 10


@click.command()
@click.argument("good", help="A commit from before the change.")
@click.argument("bad", help="A commit that has it.")
@click.option("--metric", metavar="NAME", help="Find where this metric changed, for better or worse.")
@click.option("--lost", is_flag=True, help="Find where programs were LOST.")
@click.option("--shader", metavar="NAME", help="Measure and judge only this shader.")
@click.option("--target", metavar="NAME", help="The GPU to measure for. The default is the project's first.")
@jobs_option
def bisect(
    good: str, bad: str, metric: str | None, lost: bool, shader: str | None, target: str | None, jobs: int | None
) -> None:
    """Find the commit that changed a metric or LOST a program.

    It steps round commits that are broken.
    """
    from ...reports.wording import count_of
    from ...service import bisection

    if lost == (metric is not None):
        raise InputError("give either --metric NAME or --lost")
    project = open_project(jobs)
    question = bisection.Question(target or project.settings.targets[0], metric, shader)
    culprit = bisection.bisect(project, good, bad, question, lambda run, why: tell(printable(f"{_title(run)}: {why}")))
    for line in _describe(culprit, metric):
        show(printable(line))
    show(f"Found in {count_of(culprit.requested, 'run')}.")


def _describe(culprit: "Culprit", metric: str | None) -> Iterator[str]:
    from ...reports.measurements import describe
    from ...reports.wording import count_of, number, signed_percent, some_of
    from ...service.values import short_sha

    comparison, run = culprit.comparison, culprit.after
    yield f"The cause is {_title(run)}"
    if culprit.skipped:
        others = some_of([short_sha(sha) for sha in culprit.skipped], shown=_MAX_NAMES)
        yield f"    or one of the commits just before it, which could not be judged: {others}"
    for merge in reversed(culprit.merges):
        yield f"    merged by {_title(merge)}"
    if metric is None:
        names = some_of(describe(comparison.lost.head(_MAX_NAMES)).to_list(), comparison.lost.height, _MAX_NAMES)
        yield f"    {count_of(comparison.lost.height, 'program')} LOST on {run.target}: {names}"
    else:
        change = comparison.summarise(comparison.choose_metric(metric))
        totals = f"{number(change.before)} -> {number(change.after)} ({signed_percent(change.before, change.after)})"
        counts = f"helped: {change.helped.count}, HURT: {change.hurt.count}"
        yield f"    {change.metric.name} on {run.target}: {totals}, {counts}"
    if (percent := round(100 * culprit.share)) != 100:
        yield f"    That is {percent}% of the change between the two ends. Other commits made the difference."
    yield f"    See `shaderdelta compare run:{culprit.before.id} run:{run.id}`."


def _title(run: "Run") -> str:
    from ...service.values import short_sha

    return f"{short_sha(run.commit.sha)} {run.commit.subject}"
