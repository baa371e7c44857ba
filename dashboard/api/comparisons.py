"""Compares two finished runs."""

import json
import threading
import time
from contextlib import suppress

from pydantic import Field
from werkzeug.exceptions import Conflict

from ...reports.options import Options
from ...reports.render import render
from ...reports.rules import Rule, check_rules, idle_gates, parse_rule
from ...service.projects import Project
from ...service.runs import get_run
from ...service.tasks import Access, BusyError, NeedsBuildError
from ...service.timings import with_stored_timing
from ...service.tokens import Permission
from ...service.values import RunState
from ..pages.run_pair import RunPair
from ..security.access import bearer_secret, visitor_access
from .models import Id, Input, Lines, Output, Report, Style
from .routing import route
from .runs import Run

MAX_WAIT_SECONDS = 30
_WAITERS = threading.Semaphore(4)  # Each holds one of the server's threads.


class Gate(Input):
    fail_on: Lines = Field([])
    """Rules as for --fail-on."""

    def rules(self, project: Project) -> list[Rule]:
        texts = (text for listed in self.fail_on for text in listed.split(","))
        return [parse_rule(text, project.metric_table, timed=True) for text in texts]


class ComparisonRequest(Gate):
    before: Id
    """A run's id."""
    after: Id
    style: Style = "json"
    summary_only: bool = False


class Comparison(Output):
    before: Run
    after: Run
    fired: list[str]
    """A sentence for each rule of `fail_on` that fired."""
    warnings: list[str]
    """A sentence for each rule of `fail_on` that cannot fire."""
    report: Report


@route("GET", "/comparisons", Permission.READ)
def get_comparison(project: Project, query: ComparisonRequest) -> Comparison:
    """Compares two runs. It answers 409 until both are done and their changes verified, so no gate passes early."""
    rules = query.rules(project)
    pair = _verified_pair(project, query)
    comparison = with_stored_timing(project, pair.comparison, pair.before, pair.after)
    text = render(comparison, query.style, Options(summary_only=query.summary_only))
    return Comparison(
        before=Run.model_validate(pair.before),
        after=Run.model_validate(pair.after),
        fired=check_rules(rules, [comparison]),
        warnings=idle_gates(rules, [comparison]),
        report=json.loads(text) if query.style == "json" else text,
    )


def _verified_pair(project: Project, query: ComparisonRequest) -> RunPair:
    """Returns two finished runs once their changes are verified. Where that cannot start, their notes say so."""
    access = visitor_access(project)
    if bearer_secret() and access == Access.WRITER:  # A gate that may write may also build.
        access = Access.REQUEST
    with suppress(NeedsBuildError, BusyError):
        if _is_verifying(project, query, access):
            _wait_for_verification(project, query)
    return _finished_pair(project, query)


def _wait_for_verification(project: Project, query: ComparisonRequest) -> None:
    if _WAITERS.acquire(blocking=False):
        try:
            deadline = time.monotonic() + MAX_WAIT_SECONDS
            while time.monotonic() < deadline:
                time.sleep(0.2)
                if not _is_verifying(project, query, Access.WRITER):
                    return
        finally:
            _WAITERS.release()
    raise Conflict("the changed programs are still being verified. Ask again.")


def _is_verifying(project: Project, query: ComparisonRequest, access: Access) -> bool:
    status = _finished_pair(project, query).verify(access)
    return status is not None and status.state == RunState.PENDING


def _finished_pair(project: Project, query: ComparisonRequest) -> RunPair:
    before, after = get_run(project, query.before), get_run(project, query.after)
    for run in (before, after):
        if run.state != RunState.DONE:
            raise Conflict(f"run {run.id} is {run.state}" + (f": {run.error}" if run.error else ""))
    return RunPair.of(project, before, after)
