"""A review or an experiment is cancelled, resumed and carried over a restart as one unit."""

import pytest

from testkit.projects import threshold
from testkit.waiting import wait_until
from tests.api.service import Service
from tests.dashboard.reading import drawn_now, text_of

UNITS = {
    "review": ("/reviews?commits=HEAD", {}, "/reviews/1", "/review?id=1"),
    "experiment": (
        "/experiments",
        {"json": {"vary": ["fold.threshold=0,9"], "name": "a/b"}},
        "/experiments/a/b",
        "/experiment?name=a/b",
    ),
}


@pytest.mark.parametrize("kind", UNITS)
def test_cancel_resume_and_restart(project, tmp_path, kind):
    start, body, path, page = UNITS[kind]
    gate, reached = tmp_path / "gate", tmp_path / "gate.reached"
    project.write_shaders({"slow.ir": f"size=20 arm=3 gate={gate}"})
    project.commit("Fold more", threshold(4))
    percents = []

    def state(answer):
        percents.append(answer["percent"])
        return answer["state"]

    with Service(project.tracker()) as service:
        assert state(service.post(start, 202, **body)) == "pending"
        wait_until(reached.exists)
        assert state(service.get(path)) == "pending"
        assert state(service.post(f"{path}/cancel", 200)) == {"review": "failed", "experiment": "cancelled"}[kind]
        assert service.get("/runs?state=pending")["items"] == []
        for address in (page, "/queue", f"/{kind}s"):
            assert "cancelled" in text_of(drawn_now(service.tracker, address))
        assert state(service.get(path)) != "pending"  # Looking resumes nothing.
        assert state(service.post(f"{path}/retry", 202)) == "pending"

    gate.touch()
    with Service(project.tracker()) as service:
        wait_until(lambda: state(service.get(f"/{kind}s")["items"][0]) != "pending")
        done = service.get(path)
        assert (state(done), done["error"], bool(done["report"])) == ("done", None, True)
        assert state(service.post(f"{path}/cancel", 200)) == "done"
    assert percents == sorted(percents) and percents[-1] == 100
