"""A miscompile shows wherever its code does, and code that is not verified yet says so."""

import csv
import io
import re

import pytest

from shaderdelta.dashboard.api import comparisons
from shaderdelta.service import tasks
from shaderdelta.service.queue import pending_runs
from shaderdelta.service.reviews import finish_review, start_review
from testkit.projects import ToyProject, measure, queue
from testkit.waiting import wait_until
from tests.api.service import Service
from tests.dashboard.reading import components_of, drawn, drawn_now, perform, text_of
from tests.dashboard.toy import own_words

WRONG_SELECT = {"pipeline.toml": "faults.select = true\n"}  # It makes sky/clouds.ir 20 instructions shorter.


@pytest.fixture(scope="module")
def reviewed(tmp_path_factory):
    """Runs 1 and 2 are a review of the wrong select, and run 3 is a later commit that still has it."""
    with ToyProject(tmp_path_factory.mktemp("miscompiles") / "project") as project:
        project.commit("Select faster", WRONG_SELECT)
        tracker = project.tracker()
        finish_review(tracker, start_review(tracker, ["HEAD"]))
        project.commit("Add a README", {"README": ""})
        measure(tracker, "HEAD~2..HEAD")
        with Service(tracker, executes=False) as service:
            yield service


def test_every_page_that_a_review_links_to_shows_it(reviewed):
    review = drawn(reviewed.tracker, "/review?id=1")
    links = {link for each in components_of(review) if re.match("/compare|/program", link := getattr(each, "href", ""))}
    assert {link.partition("?")[0] for link in links} == {"/compare", "/program"}
    for address in (
        "/review?id=1",
        *links,
        "/",
        "/regressions",
        "/compare?after=2",
        "/compare?before=2&after=3",
    ):
        text = text_of(drawn(reviewed.tracker, address))
        assert "miscompiled" in text.lower() and "Improvement" not in text, address


def test_its_shorter_code_is_no_gain(reviewed):
    text = text_of(drawn(reviewed.tracker, "/program?before=1&after=2&shader=sky/clouds.ir"))
    assert "90 → 70" in text and "✓" not in text
    comparison = text_of(drawn(reviewed.tracker, "/compare?before=1&after=2"))
    assert comparison.count("sky/clouds.ir") == 1


def test_a_shaders_history_shows_it(reviewed):
    history = drawn(reviewed.tracker, "/program?after=3&shader=sky/clouds.ir")[5]
    assert "LOST: miscompiled" in text_of(history)


@pytest.mark.parametrize(
    "export",
    [f"comparison.{kind}?before={run}&after=3" for kind in ("md", "txt", "csv") for run in (1, 2)]
    + ["review.md?id=1", "review.txt?id=1"],
)
def test_every_export_shows_it(reviewed, export):
    text = reviewed.client.get(f"/export/{export}").text
    assert "miscompiled" in text.lower() and "sky/clouds.ir" in text


@pytest.fixture
def unchecked(project):
    """Two runs that are no neighbours in the history, so that nothing has verified the second."""
    tracker = project.tracker()
    measure(tracker)
    measure(tracker, knobs={"faults.select": "true"})
    return tracker


def test_any_two_runs_are_verified_when_somebody_looks(unchecked):
    pages = ("/compare?before=1&after=2", "/program?before=1&after=2&shader=sky/clouds.ir")
    for address in pages:
        assert "Verifying the changed programs." in text_of(drawn_now(unchecked, address))
    with Service(unchecked, executes=False) as service:
        for kind in ("md", "txt", "json"):
            assert "not verified yet" in service.client.get(f"/export/comparison.{kind}?before=1&after=2").text
        (row,) = csv.DictReader(io.StringIO(service.client.get("/export/comparison.csv?before=1&after=2").text))
        assert (row["outcome"], row["note"]) == ("affected", "not verified yet")
    with Service(unchecked) as service:
        answer = service.get("/comparisons?before=1&after=2&fail_on=miscompiled")
    assert "1 program miscompiled" in answer["fired"][0]
    for address in pages:
        text = text_of(drawn(unchecked, address))
        assert "the select takes the wrong arm" in text and "Verifying" not in text


def test_the_overview_marks_a_commit_until_it_is_verified(project):
    project.commit("Select faster", WRONG_SELECT)
    tracker = project.tracker()
    runs = queue(tracker, "HEAD~..HEAD")
    with tracker.scheduler.executing():  # It measures, and checks nothing.
        wait_until(lambda: not pending_runs(tracker))
    assert text_of(drawn(tracker, "/")).count("verifying") == 1
    tracker.scheduler.wait(runs)
    text = text_of(drawn(tracker, "/"))
    assert "verifying" not in text and "1 miscompiled" in text


def test_a_gate_does_not_pass_before_that(unchecked, monkeypatch):
    monkeypatch.setattr(comparisons, "MAX_WAIT_SECONDS", 0)
    with Service(unchecked, executes=False) as service:
        monkeypatch.setattr(tasks, "MAX_READER_TASKS", 0)
        assert "verified" in service.get("/comparisons?before=1&after=2&fail_on=miscompiled")["fired"][0]
        assert "are not verified" in text_of(drawn(unchecked, "/compare?before=1&after=2"))
        perform("verify", unchecked, before="1", after="2")
        assert "still being verified" in service.get("/comparisons?before=1&after=2", 409)["error"]


def test_an_experiment_does_not_recommend_it(project):
    project.write_shaders({f"more{size}/s.ir": f"size={size} arm=1 {own_words(size)}" for size in range(50, 58)})
    with Service(project.tracker()) as service:
        service.post("/experiments", 202, json={"vary": ["faults.select=true", "fold.threshold=2,4"], "name": "x"})
        assert "miscompiled" in service.finished("/experiments/x?style=markdown")["report"]
        page = drawn(service.tracker, "/experiment?name=x")
    heat_map = next(each for each in components_of(page) if getattr(each, "className", "") == "heat-map")
    assert "11 miscompiled" in text_of(heat_map) and "Recommended:" not in text_of(page)
