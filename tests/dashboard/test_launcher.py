"""Who executes the jobs that a page queues."""

import redis

from shaderdelta.dashboard.launcher import Launcher
from shaderdelta.tracker.queue.status import batch_progress
from tests.projects import queue
from tests.waiting import wait_until


def test_with_a_broker_it_only_wakes_the_workers(project, redis_url, monkeypatch):
    monkeypatch.setenv("SHADERDELTA_BROKER_URL", redis_url)
    tracker = project.tracker()
    launcher = Launcher(tracker)
    launcher.start(queue(tracker))
    launcher.close()

    [batch] = batch_progress(tracker).values()
    with redis.Redis.from_url(redis_url) as client:
        messages = sum(client.llen(key) for key in client.scan_iter(_type="list"))
    assert (batch.shaders_done, messages) == (0, batch.jobs_queued)


def test_closing_hands_the_local_jobs_back(project, tmp_path):
    project.write_shaders({"slow.ir": f"size=20 gate={tmp_path}/gate"})
    tracker = project.tracker()
    launcher = Launcher(tracker)
    launcher.start(queue(tracker))
    wait_until((tmp_path / "gate.reached").exists)
    launcher.close()

    [batch] = batch_progress(tracker).values()
    assert batch.jobs_running == 0 < batch.jobs_queued
