"""`shaderdelta compare`: the report on two sides, measuring whichever has not been measured."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from ..context import open_project
from ..options import (
    build_dir_option,
    jobs_option,
    selection_options,
    side_arguments,
    targets_option,
    timing_budget,
    timing_options,
)
from ..report_options import ReportCommand, ReportRequest, report_options


@click.command(cls=ReportCommand)
@side_arguments
@targets_option()
@selection_options
@jobs_option
@build_dir_option
@timing_options
@report_options
def compare(
    before: str,
    after: str,
    targets: list[str],
    only: Sequence[str],
    affected: bool,
    jobs: int | None,
    build_dir: Path | None,
    compile_time: bool,
    budget: float,
    **flags: Any,
) -> None:
    """Show which programs are helped, HURT, LOST and GAINED.

    A side that has not been measured is measured first. Two commits that both have imported runs are compared by those.
    """
    from ...service import comparisons

    request, project = ReportRequest.of(**flags), open_project(jobs)
    table = request.metric_table(project.metric_table)
    compared = comparisons.compare(
        project,
        before,
        after,
        targets=targets,
        only=only,
        affected=affected,
        build_dir=build_dir,
        table=table,
        timing_budget=timing_budget(compile_time, budget, request.rules),
    )
    request.deliver(compared, grades=True)
