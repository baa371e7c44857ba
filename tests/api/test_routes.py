"""What each route answers."""

import gzip
import json
import re

import pytest
import zstandard

from shaderdelta.dashboard.api import MAX_UPLOAD_SIZE, runs
from shaderdelta.dashboard.api.routing import PERMISSIONS
from shaderdelta.support.errors import UnreachableError
from testkit.projects import command, measure, queue, threshold
from testkit.waiting import wait_until
from tests.api.service import ROUTES, bearer

LOG = b"shaders/a.shader_test - FS SIMD8 shader: %d inst, 0 loops, 90 cycles, 0:0 spills:fills, 2 sends\n"


def test_projects(service):
    assert [(each["name"], each["targets"]) for each in service.get("/projects")["items"]] == [("toy", ["vega"])]


def test_health_fails_with_the_database(toy, serve, monkeypatch):
    service = serve(toy.tracker(), executes=False)

    def read():
        raise UnreachableError("cannot reach db.internal")

    assert service.get("/health") == {"status": "ok"}
    monkeypatch.setattr(service.tracker.database, "read", read)
    assert service.get("/health", 503) == {"error": "the database cannot be reached", "status": 503}


def test_lists_are_paged_and_keep_their_filters(service):
    first = service.get("/runs/1/measurements?limit=3")
    second = service.client.get(first["next"]).json
    assert [each["shader"].split("/")[-1] for each in second["items"]] == ["waves.ir"]
    assert (len(first["items"]), second["next"]) == (3, None)
    assert first["items"][0]["metrics"]["instructions"] > 0
    assert service.get("/runs?target=vega&limit=1")["next"] == "/api/v1/runs?target=vega&limit=1&offset=1"
    assert [run["id"] for run in service.get("/runs?commit=HEAD~2&state=done")["items"]] == [1]


def test_a_comparison_is_the_command_lines(service, toy, monkeypatch):
    monkeypatch.chdir(toy.folder)
    answer = service.ask(
        "GET", "/comparisons?before=2&after=3&fail_on=lost&fail_on=spilling", 200, headers=bearer(service.secret)
    )
    assert answer["report"] == json.loads(command("compare", "run:2", "run:3", "--style", "json").stdout)
    assert len(answer["fired"]) == 1
    assert "helped: 2" in service.get("/comparisons?before=1&after=2&style=shader-db")["report"]


def test_a_run_is_started_once_and_finishes(service):
    request = {"revision": "HEAD~1", "knobs": {"fold.threshold": 9}}
    (run,) = service.post("/runs", 202, json=request)["runs"]
    assert service.finished(f"/runs/{run['id']}")["state"] == "done"
    assert [each["id"] for each in service.post("/runs", 202, json=request)["runs"]] == [run["id"]]


@pytest.mark.parametrize("content_type", ["application/x-www-form-urlencoded", "text/plain", "application/json"])
def test_a_body_is_json_whatever_curl_calls_it(service, content_type):
    (run,) = service.post("/runs", 202, data='\ufeff{"revision": "HEAD~2"}', content_type=content_type)["runs"]
    assert run["id"] == 1


def test_a_form_with_files_is_refused(service):
    for path in ("/runs", "/logs?commit=HEAD&target=skl"):
        assert "--data-binary" in service.post(path, 415, data={"a": "b"}, content_type="multipart/form-data")["error"]


def test_started_runs_open_regressions(project, serve):
    project.commit("Break jumps", {"pipeline.toml": "faults.jumps = true"})
    service = serve(project.tracker())
    service.post("/runs", 202, json={"revision": "HEAD~1..HEAD"})
    wait_until(lambda: service.get("/regressions")["items"])
    assert "lost" in service.get("/regressions/1")["causes"]


def test_a_cancelled_run_cannot_be_compared(project, serve):
    measure(project.tracker())
    service = serve(project.tracker(), executes=False)
    (run,) = queue(service.tracker, knobs={"fold.threshold": "77"})
    assert "pending" in service.get(f"/comparisons?before=1&after={run.id}", 409)["error"]
    assert service.post(f"/runs/{run.id}/cancel", 200)["state"] == "cancelled"
    assert "cancelled" in service.get(f"/comparisons?before=1&after={run.id}", 409)["error"]


def test_an_experiment(service):
    service.post("/experiments", 202, json={"vary": ["fold.threshold=0,9"], "revision": "HEAD~1", "name": "a/b c"})
    done = service.finished("/experiments/a%2Fb%20c")
    assert (done["state"], len(done["runs"])) == ("done", 3)
    assert "fold.threshold" in json.dumps(done["report"])
    assert [each["vary"] for each in service.get("/experiments")["items"]] == [["fold.threshold=0,9"]]


def test_a_review_of_an_uploaded_patch_finishes_by_itself(service, toy):
    patch = toy.git("format-patch", "--stdout", "-1") + "\n"
    started = service.post("/reviews?base=HEAD~1", 202, data=gzip.compress(patch.encode()))
    done = service.finished(f"/reviews/{started['id']}?style=markdown&fail_on=lost")
    assert (done["title"], done["state"], done["problem"], len(done["fired"])) == ("Break jumps", "done", None, 1)
    assert "LOST" in done["report"]
    assert [each["id"] for each in service.get("/reviews")["items"]] == [started["id"]]


def test_a_regression_is_accepted_in_the_tokens_name(service):
    (found,) = service.get("/regressions?state=open")["items"]
    assert (found["commit"]["subject"], "lost" in found["causes"]) == ("Break jumps", True)
    accepted = service.post(f"/regressions/{found['id']}/accept", 200, json={"note": "Known"})
    assert (accepted["state"], accepted["accepted_by"]) == ("accepted", service.token_name)
    assert service.post(f"/regressions/{found['id']}/reopen", 200)["state"] == "open"
    service.post(f"/regressions/{found['id']}/accept", 200, json={"note": "After all"})
    reopened = service.post(f"/regressions/{found['id']}/reopen", 200, json={"note": "No"})
    assert (reopened["note"], reopened["accepted_by"]) == (None, None)
    log = [("accepted", "Known"), ("open", ""), ("accepted", "After all"), ("open", "No")]
    assert [(each["state"], each["text"]) for each in reopened["notes"]] == log
    assert {each["author"] for each in reopened["notes"]} == {service.token_name}


def test_uploaded_logs_become_runs_and_open_regressions(project, serve):
    project.commit("Fold more", threshold(4))
    service = serve(project.tracker())
    uploads = {"HEAD~1": gzip.compress(LOG % 40), "HEAD": zstandard.compress(LOG % 50)}
    before, after = (
        service.post(f"/logs?commit={commit}&target=skl", 201, data=data)["run"]["id"]
        for commit, data in uploads.items()
    )
    assert service.get(f"/runs/{after}/measurements")["items"][0]["metrics"]["instructions"] == 50
    assert [(each["before_id"], each["after_id"]) for each in service.get("/regressions")["items"]] == [(before, after)]


def test_uploads_have_limits_after_decompression_too(service, monkeypatch):
    monkeypatch.setattr(runs, "MAX_LOG_SIZE", 1 << 20)
    path, large = "/logs?commit=HEAD&target=skl", b"\n" * (MAX_UPLOAD_SIZE + 1)
    assert "32 MB" in service.post(path, 413, data=large)["error"]
    assert "after decompression" in service.post(path, 413, data=zstandard.compress(large))["error"]
    assert "32 MiB" in service.post("/reviews", 400, data=gzip.compress(large, 1))["error"]
    assert "1 MB" in service.post("/runs", 413, data=large[: 2 << 20])["error"]


@pytest.mark.parametrize(
    ("path", "status", "words"),
    [
        ("/nowhere", 404, "no such path"),
        ("", 404, "no such path"),
        ("/runs/99999", 404, "no run 99999"),
        ("/runs/" + "9" * 50, 404, "no such path"),
        ("/reviews/9999999999", 404, "no review"),
        ("/regressions/0", 404, "no regression"),
        ("/experiments/none", 404, "unknown experiment"),
        ("/experiments/%00", 404, "no such path"),
        ("/runs/1?style=json", 400, "style:"),
        ("/apidoc/swagger/", 404, "no such path"),
        ("/logs", 405, "not allowed"),
        ("/runs?limit=0", 400, "limit:"),
        ("/runs?limit=1&limit=2", 400, "limit:"),
        ("/runs?comit=HEAD", 400, "comit:"),
        ("/runs?commit=%00", 400, "commit:"),
        ("/runs?commit=--all", 400, "--all"),
        ("/comparisons?before=1", 400, "after:"),
        ("/comparisons?before=1&after=2&fail_on=what", 400, "what"),
    ],
)
def test_a_bad_read_is_answered_in_json(service, path, status, words):
    assert words in service.get(path, status)["error"]


@pytest.mark.parametrize(
    ("path", "body", "words"),
    [
        ("/runs", "{", "Invalid JSON"),
        ("/runs", "[]", "the body"),
        ("/runs", '{"revision": "\\ud800"}', "Invalid JSON"),
        ("/runs", '{"build": {"command": "true"}}', "build:"),
        ("/runs", '{"targets": ["none"]}', "unknown target"),
        ("/runs", '{"revision": "HEAD..WORKTREE"}', "server's own files"),
        ("/runs", '{"knobs": {"pipeline": "pipeline.toml"}}', "pipeline file"),
        ("/runs", '{"knobs": {"fold.threshold": "../pipeline.toml"}}', "looks like a path"),
        ("/experiments", '{"vary": ["pipeline=pipeline.toml"]}', "pipeline file"),
        ("/experiments", '{"vary": []}', "something to vary"),
        ("/reviews?commits=pipeline.toml", "", "pipeline.toml"),
        ("/reviews?commits=WORKTREE", "", "server's own files"),
        ("/reviews", "pipeline.toml", "no patch here"),
        ("/logs?commit=HEAD&target=skl", "pipeline.toml", "no measurements"),
        ("/logs?commit=HEAD&target=skl", gzip.compress(LOG, mtime=0)[:20], "the log:"),
    ],
)
def test_a_bad_write_is_answered_in_json_and_names_no_file(service, path, body, words):
    assert words in service.post(path, 400, data=body)["error"]


def test_the_description_covers_every_route(service):
    description = service.get("/openapi.json")
    operations = [description["paths"][f"/api/v1{route.path}"][route.method.lower()] for route in ROUTES]
    assert {f"api.{operation['operationId']}" for operation in operations} == set(PERMISSIONS)
    assert all(operation["summary"].endswith(".") for operation in operations)
    references = set(re.findall(r'"\$ref": "(.*?)"', json.dumps(description)))
    assert references <= {f"#/components/schemas/{name}" for name in description["components"]["schemas"]}
    assert "#/components/schemas/Run" in references
