"""What looking at a page can make the server do."""

import shutil
import threading
from functools import partial
from unittest import mock

import flask
import pytest

from shaderdelta.dashboard import compiling
from shaderdelta.dashboard.compiling import Allowance
from shaderdelta.dashboard.errands import Errands, NotYetError, latest_news
from shaderdelta.support.errors import UserError
from shaderdelta.tracker.project import Tracker
from shaderdelta.tracker.reviews.reporting import stored_report
from shaderdelta.tracker.reviews.series import series_of_commits
from shaderdelta.tracker.reviews.stages import advance_review, start_review
from shaderdelta.tracker.tokens import create_token
from shaderdelta.worker.dispatch import wait_for_runs
from tests.api.service import Service, bearer
from tests.command.conftest import BuiltProject, source_with
from tests.dashboard.reading import drawn, perform, text_of
from tests.waiting import wait_until


def test_errands_run_one_at_a_time_and_few_may_wait():
    errands, gate, begun = Errands(kept=9), threading.Event(), []

    def work(key):
        begun.append(key)
        gate.wait()
        return key

    def ask(key):
        return errands.start(key, partial(work, key)).result("Slow.", patience=0)

    for key in (1, 1, 2, 3, 4):
        with pytest.raises(NotYetError, match="Slow"):
            ask(key)
    with pytest.raises(NotYetError, match="busy"):
        ask(5)
    news = latest_news()
    assert len(wait_until(lambda: begun)) == 1

    gate.set()
    assert [wait_until(partial(ask, key), ignoring=NotYetError) for key in (1, 2, 3, 4, 5)] == [1, 2, 3, 4, 5]
    assert sorted(begun) == [1, 2, 3, 4, 5]
    wait_until(lambda: latest_news() != news)


def test_errands_keep_failures_too_but_only_the_latest_outcomes():
    errands, tries = Errands(kept=2), []

    def fail():
        tries.append("once")
        raise UserError("no compiler")

    for _ in range(2):
        with pytest.raises(UserError, match="no compiler"):
            errands.start(0, fail).result("", patience=60)
    assert tries == ["once"]
    for key in (1, 2, 3):
        errands.start(key, list).result("", patience=60)
    assert [key for key in range(4) if errands.get(key)] == [1, 2, 3]


def test_readers_share_an_allowance_that_does_not_bind_writers(tracker, monkeypatch):
    monkeypatch.setattr(compiling, "_READERS", Allowance(seconds=1e-9, period=600))
    first, second = (f"/program?before=1&after=3&shader=many/s{number}.ir" for number in (10, 11))
    assert "Passes" in text_of(drawn(tracker, first))
    assert "Passes" in text_of(drawn(tracker, first))
    refused = text_of(drawn(tracker, second))
    assert "compiled enough for readers" in refused and "Passes" not in refused and "Assembly" in refused
    for permission, expected in (("read", "compiled enough"), ("write", "Passes")):
        token = create_token(tracker, f"may {permission}", [permission])
        with flask.Flask(__name__).test_request_context(headers=bearer(token)):
            assert expected in text_of(drawn(tracker, second))


def test_an_allowance_comes_back():
    allowance = Allowance(seconds=10, period=60)
    with mock.patch.object(compiling, "time") as time:
        time.monotonic.return_value = 0
        allowance.spend_on(lambda: time.monotonic.configure_mock(return_value=11))
        assert not allowance.is_left()
        time.monotonic.return_value = 72
        assert allowance.is_left()


def test_only_a_writers_action_starts_a_build(tmp_path, monkeypatch):
    built, cache = BuiltProject(tmp_path), tmp_path / "cache"
    monkeypatch.setenv("SHADERDELTA_CACHE_DIR", str(cache))
    built.repository.commit("Fold better", source_with("10 * folded", "20 * folded"))
    tracker = Tracker.open(built.folder / "shaderdelta.toml")
    review = start_review(tracker, series_of_commits(tracker, "HEAD"))
    while pending := advance_review(tracker, review):
        wait_for_runs(tracker, pending, None, 1, lambda progress: None)
    shutil.rmtree(cache)  # As on a server whose workers did the building.
    builds, program = built.builds_started(), "?before=1&after=2&shader=sky/clouds.toy"

    for address in (f"/program{program}", "/review?id=1"):
        assert "Build them" in text_of(drawn(tracker, address))
    assert "threshold" in repr(drawn(tracker, "/experiments"))
    with Service(tracker) as service:
        assert service.client.get("/export/review.md?id=1").status_code == 404
        assert "needs a build" in service.get("/reviews/1", 400)["error"]
    assert (built.builds_started(), stored_report(tracker, review)) == (builds, None)

    perform("build-passes", tracker, None, view=program)
    assert "Assembly" in text_of(drawn(tracker, f"/program{program}"))
    assert built.builds_started() > builds
    perform("build-answers", tracker, None, view="?id=1")
    assert "Better in instructions" in text_of(drawn(tracker, "/review?id=1"))
    tracker.database.close()
