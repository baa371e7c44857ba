"""Every route of the API, with the permission that it needs."""

from typing import Any

from ...tracker.tokens import Permission
from . import comparisons, experiments, projects, regressions, reviews, runs
from .interface import Call, Route
from .openapi import describe

READ, WRITE, REVIEW = Permission.READ, Permission.WRITE, Permission.REVIEW


def get_description(call: Call) -> dict[str, Any]:
    """This description."""
    return describe(ROUTES)


ROUTES = (
    Route("GET", "/health", projects.get_health, None),
    Route("GET", "/openapi.json", get_description, None),
    Route("GET", "/projects", projects.list_projects, READ),
    Route("GET", "/runs", runs.list_runs, READ),
    Route("POST", "/runs", runs.start_runs, WRITE, 202),
    Route("GET", "/runs/{run_id}", runs.get_run, READ),
    Route("GET", "/runs/{run_id}/measurements", runs.list_measurements, READ),
    Route("POST", "/runs/{run_id}/cancel", runs.cancel_run, WRITE),
    Route("POST", "/logs", runs.upload_log, WRITE, 201),
    Route("GET", "/comparisons", comparisons.get_comparison, READ),
    Route("GET", "/experiments", experiments.list_experiments, READ),
    Route("POST", "/experiments", experiments.start_experiment, WRITE, 202),
    Route("GET", "/experiments/{name}", experiments.get_experiment, READ),
    Route("GET", "/reviews", reviews.list_reviews, READ),
    Route("POST", "/reviews", reviews.start_review, REVIEW, 202),
    Route("GET", "/reviews/{review_id}", reviews.get_review, READ),
    Route("GET", "/regressions", regressions.list_regressions, READ),
    Route("GET", "/regressions/{regression_id}", regressions.get_regression, READ),
    Route("POST", "/regressions/{regression_id}/accept", regressions.accept_regression, WRITE),
    Route("POST", "/regressions/{regression_id}/reopen", regressions.reopen_regression, WRITE),
)
