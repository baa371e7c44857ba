"""Reviews in a project whose compiler is built from each commit."""

import json
from contextlib import ExitStack

import pytest

from testkit.projects import command
from tests.command.conftest import source_with
from tests.worker.test_celery import workers


@pytest.mark.parametrize("by_celery", [False, True])
def test_a_series_whose_last_patch_does_not_build(built, by_celery, request, tmp_path, monkeypatch):
    built.edit_settings("corpus =", "public = true\ncorpus =")
    repository = built.repository
    repository.commit("Fold more", source_with("<= THRESHOLD", "<= THRESHOLD + 1"))
    repository.commit("Write a manual", {"README": "It folds."})
    repository.commit("Forget a semicolon", source_with("return 0;", "return 0"))
    repository.git("format-patch", "-o", str(tmp_path / "patches"), "HEAD~3")
    repository.git("reset", "--hard", "HEAD~3")

    with ExitStack() as stack:
        if by_celery:
            monkeypatch.setenv("SHADERDELTA_DATABASE_URL", f"sqlite:///{tmp_path}/shared.db")
            monkeypatch.setenv("SHADERDELTA_BROKER_URL", request.getfixturevalue("redis_url"))
            stack.enter_context(workers(1, tmp_path))
        outcome = command("review", tmp_path / "patches", "--style", "json", expect=2)

    report = json.loads(outcome.stdout)
    totals = report["series"]["targets"][0]["totals"]["instructions"]
    assert (totals["before"], totals["after"]) == (990, 980)
    assert [patch["problem"] for patch in report["patches"][:2]] == [None, None]
    assert report["patches"][2]["problem"].startswith("does not build: the command exited with status 2")
    assert report["series"]["commit_message"].startswith("These results cover only patches 1 to 2 of 3.\n\nResults on")
    assert "water/foam.toy" in json.dumps(report["series"]["examples"])  # Runs keep no assembly, so it was asked for.
    assert repository.git("status", "--short", "--ignored") == ""
