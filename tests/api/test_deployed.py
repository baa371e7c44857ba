"""The API as a team runs it: on PostgreSQL, with a Celery worker that shares no files with the server."""

import json

from shaderdelta.tracker.queue.status import live_workers
from testkit.projects import TOY_COMPILER, command, threshold
from tests.api.service import bearer
from tests.worker.test_celery import workers


def test_runs_experiments_reviews_and_logs(project, serve, postgresql_url, redis_url, tmp_path, monkeypatch):
    monkeypatch.setenv("SHADERDELTA_DATABASE_URL", postgresql_url)
    monkeypatch.setenv("SHADERDELTA_BROKER_URL", redis_url)
    project.commit("Break jumps", {"pipeline.toml": "[faults]\njumps = true\n"})
    project.git("switch", "--quiet", "--create", "topic", "main~")
    project.commit("Fold 3", threshold(3))
    project.commit("Save more", {"compiler/__main__.py": TOY_COMPILER.replace("SAVING = 10", "SAVING = 20")})
    mailbox = project.git("format-patch", "--stdout", "main~") + "\n"
    project.git("switch", "--quiet", "main")
    service = serve(project.tracker())

    with workers(1, tmp_path):
        before, after = (run["id"] for run in service.post("/runs", 202, json={"revision": "main~..main"})["runs"])
        service.post("/experiments", 202, json={"vary": ["fold.threshold=0,9"], "revision": "main~", "name": "fold"})
        started = service.post("/reviews?base=main~", 202, data=mailbox)
        review = service.finished(f"/reviews/{started['id']}")
        experiment = service.finished("/experiments/fold?style=markdown")
        from_command = json.loads(command("review", "main~..topic", "--style", "json").stdout)
        assert sum(worker.jobs_done for worker in live_workers(service.tracker.database)) > 0

    for report in (review["report"], from_command):
        totals = report["series"]["targets"][0]["totals"]["instructions"]
        assert (totals["before"], totals["after"]) == (990, 960)
    assert "fold.threshold=9" in experiment["report"]
    assert "1 program LOST" in service.get(f"/comparisons?before={before}&after={after}&fail_on=lost")["fired"][0]
    failure = service.ask("GET", f"/runs/{after}/measurements?offset=1", 200, headers=bearer(service.secret))["items"][
        0
    ]
    assert failure["error"] == "a phi has a stale input"

    log = service.post("/logs?commit=main&target=skl", 201, data="a\0.frag - FS SIMD8 shader: 4 inst, 0 loops\n")
    assert [run["id"] for run in service.get("/runs?target=skl&state=done&commit=main")["items"]] == [log["run"]["id"]]
    (regression,) = service.get("/regressions?state=open")["items"]
    assert service.post(f"/regressions/{regression['id']}/accept", 200, json={"note": "Kno\0wn"})["note"] == "Known"
    for path in ("/runs/9999999999", "/reviews/9999999999", "/regressions/9999999999"):
        service.get(path, 404)
