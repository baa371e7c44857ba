"""What looking at a page can make the server do."""

import shutil

import flask
from sqlalchemy import delete

from shaderdelta.service import tasks
from shaderdelta.service.projects import open_project
from shaderdelta.service.queue import batch_progress
from shaderdelta.service.reviews import finish_review, start_review
from shaderdelta.service.tokens import create_token
from shaderdelta.tracker.storage.schema import Task
from tests.api.service import Service, bearer
from tests.command.conftest import BuiltProject, source_with
from tests.dashboard.reading import drawn, perform, text_of


def test_readers_share_an_allowance_that_does_not_bind_writers(toy, monkeypatch):
    monkeypatch.setattr(tasks, "MAX_READER_TASKS", 1)
    tracker = toy.tracker()
    first, second = (f"/program?before=1&after=3&shader=many/s{number}.ir" for number in (10, 11))
    assert "Passes" in text_of(drawn(tracker, first))
    assert "Passes" in text_of(drawn(tracker, first))
    refused = text_of(drawn(tracker, second))
    assert "compiled enough for readers" in refused and "Passes" not in refused and "Assembly" in refused
    for permission, expected in (("read", "compiled enough"), ("write", "Passes")):
        token = create_token(tracker, f"may {permission}", [permission])
        with flask.Flask(__name__).test_request_context(headers=bearer(token)):
            assert expected in text_of(drawn(tracker, second))


def test_only_a_writers_action_starts_a_build(tmp_path, monkeypatch):
    built, cache = BuiltProject(tmp_path), tmp_path / "cache"
    monkeypatch.setenv("SHADERDELTA_CACHE_DIR", str(cache))
    built.repository.commit("Fold better", source_with("10 * folded", "20 * folded"))
    tracker = open_project(built.folder, jobs=1)
    finish_review(tracker, start_review(tracker, ["HEAD"]))
    with tracker.database.write() as session:  # As in a project of an earlier version.
        session.execute(delete(Task))
    shutil.rmtree(cache)  # As on a server whose workers did the building.
    builds, program = built.builds_started(), "?before=1&after=2&shader=sky/clouds.toy"

    for address in (f"/program{program}", "/review?id=1"):
        assert "Build them" in text_of(drawn(tracker, address))
    with Service(tracker, executes=False) as service:
        assert service.client.get("/export/review.md?id=1").status_code == 404
        assert "needs a build" in service.get("/reviews/1", 400)["error"]
    assert "threshold" in repr(drawn(tracker, "/experiments"))
    assert (built.builds_started(), batch_progress(tracker)) == (builds, {})

    perform("build-passes", tracker, view=program)
    assert "Assembly" in text_of(drawn(tracker, f"/program{program}"))
    assert built.builds_started() > builds
    perform("retry-unit", tracker, review="1")
    with Service(tracker) as service:
        assert "Improvement: instructions -" in service.finished("/reviews/1?style=markdown")["report"]
    tracker.close()
