"""Serves /metrics for Prometheus. Each scrape reads the database, so it covers workers on every host."""

from collections.abc import Iterator, Mapping

import flask
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from ..service.monitoring import current_figures
from ..service.projects import Project
from ..support.errors import UnreachableError


class _ProjectCollector(Collector):
    def __init__(self, project: Project) -> None:
        self._project = project

    def collect(self) -> Iterator[Metric]:
        figures = current_figures(self._project)
        yield _gauges("jobs", "Unfinished jobs.", "state", figures.jobs)
        yield GaugeMetricFamily("shaderdelta_shaders_left", "Shaders in unfinished jobs.", figures.shaders_left)
        yield GaugeMetricFamily(
            "shaderdelta_pending_tasks", "Unfinished reviews, experiments and checks.", figures.pending_tasks
        )
        yield _gauges("runs", "Stored runs.", "state", figures.runs)
        yield GaugeMetricFamily("shaderdelta_workers", "Live workers, of all projects.", len(figures.jobs_done))
        done = CounterMetricFamily("shaderdelta_worker_jobs", "Jobs that a live worker finished.", labels=["worker"])
        for worker, count in figures.jobs_done.items():
            done.add_metric([worker], count)
        yield done
        yield _gauges(
            "measured_commit_age_seconds", "Age of the latest measured commit.", "target", figures.commit_ages
        )
        yield _gauges("fetch_age_seconds", "Time since the watcher last tried to fetch.", "branch", figures.fetch_ages)
        yield _gauges("fetch_failed", "Whether that fetch failed.", "branch", figures.fetch_failed)


def _gauges(name: str, description: str, label: str, values: Mapping[str, float]) -> Metric:
    family = GaugeMetricFamily(f"shaderdelta_{name}", description, labels=[label])
    for key, value in values.items():
        family.add_metric([key], value)
    return family


def serve_metrics(server: flask.Flask, project: Project) -> None:
    @server.get("/metrics")
    def metrics() -> flask.Response:
        try:
            return flask.Response(generate_latest(_ProjectCollector(project)), content_type=CONTENT_TYPE_LATEST)
        except UnreachableError:
            return flask.Response("The database cannot be reached.", 503, mimetype="text/plain")
