"""Serves the HTTP API. Each module has the routes of one resource, and docs/http-api.md is the manual."""

# These register their routes.
from . import comparisons, experiments, projects, reductions, regressions, reviews, runs, timings, webhooks  # noqa: F401
from .application import create_api, openapi_description
from .routing import MAX_UPLOAD_SIZE, PREFIX

__all__ = ["MAX_UPLOAD_SIZE", "PREFIX", "create_api", "openapi_description"]
