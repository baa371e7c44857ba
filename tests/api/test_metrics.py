"""What Prometheus scrapes."""

import time

import pytest
from prometheus_client.parser import text_string_to_metric_families

from shaderdelta.tracker.queue import jobs
from testkit.histories import add_commits, foldings
from testkit.projects import command, queue
from tests.api.service import bearer


def scrape(service, **options):
    response = service.client.get("/metrics", **options)
    assert (response.status_code, response.mimetype) == (200, "text/plain")
    return {
        " ".join([sample.name.removeprefix("shaderdelta_"), *sample.labels.values()]): sample.value
        for family in text_string_to_metric_families(response.text)
        for sample in family.samples
    }


def test_the_metrics_follow_the_queue_and_the_latest_measured_commit(project, serve):
    service = serve(tracker := project.tracker(), executes=False)
    assert not any(scrape(service).values())

    add_commits(project, foldings(4))  # It is dated at 10**9.
    command("watch", "--once", "--backlog", 0)
    project.commit("Not measured yet", {"pipeline.toml": "[fold]\nthreshold = 9\n"})
    queue(tracker)
    jobs.claim(tracker.database, 'a "worker"')
    metrics = scrape(service)
    assert metrics["measured_commit_age_seconds vega"] == pytest.approx(time.time() - 10**9, rel=1e-4)
    counts = ("jobs queued", "jobs running", "shaders_left", "runs done", "runs pending", "fetch_failed main")
    assert [metrics[name] for name in counts] == [3, 1, 4, 1, 1, 0]


def test_a_private_project_gives_its_metrics_only_for_a_token(project, serve):
    project.configure(private=True)
    service = serve(project.tracker(), executes=False)
    assert service.client.get("/metrics").status_code == 401
    assert scrape(service, headers=bearer(service.secret))["workers"] == 0
