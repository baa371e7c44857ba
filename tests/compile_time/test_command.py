"""Timings of a toy compiler that makes up its times, so that no test depends on a clock."""

import json

import pytest

from shaderdelta import api
from testkit.projects import TOY_COMPILER, command
from tests.api.service import Service
from tests.dashboard.reading import drawn_now, perform, text_of

# A shader takes a millisecond for each instruction, and SLOWDOWN more in the pass `fold` if it jumps.
TIMED = """
plain_compile = compile_shader


def compile_shader(request):
    answer, text = plain_compile(request), base64.b64decode(request["data"]).decode()
    passes = {"parse": int(text.split()[0][5:]) / 1000, "fold": SLOWDOWN * ("jumps" in text)}
    answer["programs"][0]["pass_seconds"] = passes
    return answer | {"seconds": sum(passes.values())}

"""
AMPLE = "--budget", 3600


def compiler(slowdown):
    main = '\nif __name__ == "__main__":'
    return {"compiler/__main__.py": TOY_COMPILER.replace(main, TIMED.replace("SLOWDOWN", str(slowdown)) + main)}


@pytest.fixture
def project(project):
    """Its last commit makes one shader of 200 ms take 100 ms longer. All take 1,000 ms."""
    project.commit("Tell the time", compiler(0))
    project.commit("Slow down", compiler(0.1))
    return project


def test_a_slowdown_is_found_with_its_shader_and_its_pass(project):
    outcome = command("compare", "HEAD~", "HEAD", "--fail-on", "compile-time>2%", *AMPLE, "--style", "json", expect=1)
    result = json.loads(outcome.stdout)["comparisons"][0]["compile_time"]
    assert (result["verdict"], result["is_settled"], result["shaders_timed"]) == ("slower", True, 4)
    assert 0.05 < result["total"]["relative"] < 0.15
    assert list(result["slowest_shaders"]) == ["sky/stars.ir"]
    assert result["slowest_shaders"]["sky/stars.ir"]["relative"] == pytest.approx(0.5)
    assert list(result["passes"]) == ["fold"]
    assert "--fail-on 'compile-time>2%': compile time is" in outcome.stderr

    unharmed = command("compare", "HEAD~", "HEAD", "--only", "water", "--fail-on", "compile-time", *AMPLE).stdout
    assert "compile time on vega: no measurable change (95% interval -0.1% to +0.1%)" in unharmed
    with api.open_project() as opened:
        (faster,) = opened.compare_compile_time("HEAD", "HEAD~", only="stars.ir", budget=3600)
    assert (faster.compile_time.verdict, faster.compile_time.change) == ("faster", pytest.approx(-1 / 3))
    assert api.check(faster, "compile-time") == []


def test_a_gate_never_passes_for_want_of_a_measurement(project):
    starved = command("compare", "HEAD~", "HEAD", "--fail-on", "compile-time>90%", "--budget", 1e-6, expect=1)
    assert "not known after 1 round. Give it a larger budget." in starved.stderr
    assert "needs a percentage" in command("compare", "1", "2", "--fail-on", "compile-time>2", expect=2).stderr
    assert (
        "only for `compare` and `review`" in command("report", "a", "b", "--fail-on", "compile-time", expect=2).stderr
    )
    assert "--budget is for --compile-time" in command("compare", "1", "2", "--budget", 5, expect=2).stderr


def test_a_review_and_the_server_show_the_latest_timing(project, monkeypatch):
    monkeypatch.setattr("shaderdelta.dashboard.pages.compile_time.TIMING_BUDGET", 3600)
    assert "Compile time" not in command("review", "HEAD", "--only", "stars.ir").stdout
    with Service(tracker := project.tracker()) as service:
        gate = "/comparisons?before=1&after=2&fail_on=compile-time>60%"
        assert service.get(gate)["fired"] == ["--fail-on 'compile-time>60%': compile time has not been measured"]
        assert "Time both compilers" in text_of(drawn_now(tracker, "/review?id=1"))
        first = service.post("/timings", 202, json={"before": 1, "after": 2, "budget": 3600})["id"]
        assert service.finished(f"/timings/{first}")["compile_time"]["verdict"] == "slower"
        assert service.get(gate)["fired"] == []

        perform("time", tracker, before="1", after="2")  # A time is never reused.
        second, _ = (each["id"] for each in service.get("/timings")["items"])
        service.finished(f"/timings/{second}")
    for address in ("/review?id=1", "/compare?before=1&after=2", f"/timing?id={first}"):
        assert "50.0% slower (95% interval +49.9% to +50.1%)" in text_of(drawn_now(tracker, address))
    reviewed = command("review", "--id", 1, "--fail-on", "compile-time", *AMPLE, expect=1).stdout
    assert "**Compile time on vega: 50.0% slower" in reviewed
    assert "| `sky/stars.ir` | 200.0 ms | 300.0 ms | +50.0% |" in reviewed
