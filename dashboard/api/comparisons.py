"""Compares two finished runs."""

import json

from pydantic import Field
from werkzeug.exceptions import Conflict

from ...reports.options import Options
from ...reports.render import render
from ...reports.rules import Rule, check_rules, parse_rule
from ...tracker.comparisons import compare_runs
from ...tracker.storage.schema import RunState
from ...tracker.tokens import Permission
from .models import Id, Input, Lines, Output, Report, Style
from .routing import Call, route
from .runs import Run, find_run


class Gate(Input):
    fail_on: Lines = Field([])
    """Rules as for --fail-on."""

    def rules(self, call: Call) -> list[Rule]:
        return [parse_rule(text, call.tracker.metric_table) for texts in self.fail_on for text in texts.split(",")]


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
    report: Report


@route("GET", "/comparisons", Permission.READ)
def get_comparison(call: Call, query: ComparisonRequest) -> Comparison:
    """Compares two runs. It answers 409 unless both are done, so that no gate passes on half the programs."""
    rules = query.rules(call)
    before, after = find_run(call, query.before), find_run(call, query.after)
    for run in (before, after):
        if run.state != RunState.DONE:
            raise Conflict(f"run {run.id} is {run.state}" + (f": {run.error}" if run.error else ""))
    comparison = compare_runs(call.tracker, before, after)
    text = render(comparison, query.style, Options(summary_only=query.summary_only))
    return Comparison(
        before=Run.model_validate(before),
        after=Run.model_validate(after),
        fired=check_rules(rules, [comparison]),
        report=json.loads(text) if query.style == "json" else text,
    )
