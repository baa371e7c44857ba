"""Reductions on the toy compiler, whose shaders are reduced line by line."""

import base64
import io
import zipfile

import pytest

from shaderdelta import api
from shaderdelta.service import reductions
from shaderdelta.service.privacy import is_withheld, withholding
from shaderdelta.service.runs import get_run
from shaderdelta.service.tasks import cancel_unit
from testkit.projects import TOY_COMPILER, command, threshold
from testkit.waiting import wait_until
from tests.api.service import Service, bearer
from tests.dashboard.reading import drawn_now, perform, text_of

JUNK = [f"zqjunk{number}=1" for number in range(8)]
WORSE = "HEAD:fold.threshold=4", "HEAD"


@pytest.fixture
def project(project):
    project.write_shaders(dict.fromkeys(["sky/stars.ir", "water/foam.ir", "water/waves.ir"]))
    project.write_shaders({"big.ir": "\n".join([*JUNK[:4], "size=100", "arm=3", "jumps=1", *JUNK[4:], ""])})
    return project


def test_each_symptom_keeps_only_the_lines_that_it_needs(project):
    def reduced(*arguments):
        outcome = command("reduce", *arguments[:2], "big", *arguments[2:], "--output", "out", "--budget", 3600)
        assert "is private" in outcome.stderr and "is private" in (project.folder / "out/report.md").read_text()
        return (project.folder / "out/reduced.ir").read_text().split()

    assert reduced(*WORSE, "--metric", "instructions") == ["size=100", "arm=3"]
    assert (project.folder / "out").stat().st_mode & 0o077 == 0
    assert "'instructions': 90" in (project.folder / "out/before.s").read_text()
    assert reduced("HEAD", "HEAD:fold.threshold=4,faults.select=true", "--miscompiled") == ["size=100", "arm=3"]
    # Without its size, the shader is LOST no more: it crashes both sides.
    assert reduced("HEAD", "HEAD:faults.jumps=true", "--lost") == ["size=100", "jumps=1"]
    assert "a phi has a stale input" in (project.folder / "out/report.md").read_text()
    assert not (project.folder / "out/after.s").exists()

    with api.open_project() as opened:
        found = opened.reduce(*WORSE, "big", "instructions", output="again", budget=3600)
    assert (found.file.read_text(), found.instructions, found.is_minimal) == ("size=100\narm=3\n", (100, 100), True)


def test_bad_requests_are_refused_and_delete_nothing(project):
    def refusal(*arguments):
        return command("reduce", *WORSE, *arguments, expect=2).stderr

    assert "one of --metric" in refusal("big", "-o", "out")
    assert "is not LOST" in (said := refusal("big", "--lost", "-o", "out")) and "It is HURT in instructions" in said
    assert "Nothing about it got worse" in refusal("clouds", "--metric", "instructions", "-o", "out")
    assert "is not miscompiled" in refusal("big", "--miscompiled", "-o", "out")
    assert "already holds big.ir" in refusal("big", "--lost", "-o", "shaders")
    assert not (project.folder / "out").exists()


def test_a_stopped_reduction_keeps_its_best_and_goes_on_from_there(project, tmp_path):
    gate = tmp_path / "gate"
    waits = f'    if "arm" in shader and len(shader) == 2:\n        shader["gate"] = "{gate}"\n    if "crash"'
    project.commit("Wait at the smallest", {"compiler/__main__.py": TOY_COMPILER.replace('    if "crash"', waits)})
    tracker = project.tracker()
    symptom = reductions.symptom_named(tracker, "instructions")
    task = reductions.reduce_between(tracker, *WORSE, "big", symptom, 3600)
    with tracker.scheduler.executing():
        wait_until(gate.with_suffix(".reached").exists)
        assert cancel_unit(tracker, task).state == "cancelled"
    stopped = reductions.best_so_far(tracker, task)
    assert 2 < len(stopped.best.data.split()) < 11 and not stopped.is_minimal
    assert f"reduction {task.id} is cancelled" in command("status").stdout

    gate.touch()
    assert command("retry", "--reduction", task.id).stdout == f"reduction {task.id} is done.\n"
    finished = reductions.best_so_far(tracker, task)
    assert finished.best.data == b"size=100\narm=3\n"
    assert finished.attempts > stopped.attempts and finished.seconds > stopped.seconds


def test_a_spent_budget_gives_the_best_so_far_and_a_larger_one_goes_on(project):
    arguments = "reduce", *WORSE, "big", "--metric", "instructions", "-o", "out", "--budget"
    assert "the budget ran out" in command(*arguments, 1e-6).stderr
    assert "zqjunk0" in (project.folder / "out/reduced.ir").read_text()
    assert "the budget ran out" not in command(*arguments, 3600).stderr
    assert "zqjunk" not in (project.folder / "out/reduced.ir").read_text()


def test_the_server_starts_one_and_shows_a_private_shader_only_with_a_token(project, monkeypatch):
    monkeypatch.setattr("shaderdelta.dashboard.pages.reductions.REDUCTION_BUDGET", 3600)
    project.configure(public=["sky", "reduced.ir"])
    project.commit("Fold more", threshold(4))
    project.commit("Fold less", threshold(2))
    command("compare", "HEAD~", "HEAD")
    with Service(tracker := project.tracker()) as service:
        assert "HURT in instructions" in text_of(drawn_now(tracker, "/program?before=1&after=2&shader=big.ir"))
        address = perform("reduce", tracker, before="1", after="2", shader="big.ir", keep="instructions").go_to
        request = {"before": 1, "after": 2, "shader": "big.ir", "keep": "instructions", "budget": 3600}
        id_ = service.post("/reductions", 202, json=request)["id"]
        assert address == f"/reduction?id={id_}"
        assert "is not LOST" in service.post("/reductions", 400, json=request | {"keep": "lost"})["error"]
        wait_until(lambda: service.get("/reductions")["items"][0]["state"] == "done")

        signed_in, anonymous = bearer(service.secret), bearer("sdt_wrong")
        result = service.ask("GET", f"/reductions/{id_}", 200, headers=signed_in)
        assert (base64.b64decode(result["files"]["reduced.ir"]), result["is_public"]) == (b"size=100\narm=3\n", False)
        download = service.client.get(f"/reduction.zip?id={id_}", headers=signed_in)
        assert sorted(zipfile.ZipFile(io.BytesIO(download.data)).namelist()) == sorted(result["files"])
        assert "private shader" in service.ask("GET", f"/reductions/{id_}", 401, headers=anonymous)["error"]
        assert service.client.get(f"/reduction.zip?id={id_}", headers=anonymous).status_code == 403

    assert "It is still HURT in instructions, from 90 to 100" in text_of(drawn_now(tracker, address))
    assert "Reduction of big.ir, HURT in instructions" in text_of(drawn_now(tracker, "/runs"))
    project.write({"out/reduced.ir": "size=70 arm=3"})
    assert "instructions: 60 -> 70" in command("explain", "HEAD~", "HEAD", "out/reduced.ir").stdout
    with withholding(tracker):
        assert "shader is private" in (page := text_of(drawn_now(tracker, address))) and "still HURT" not in page
        assert is_withheld(get_run(tracker, 4), "../reduced.ir")
