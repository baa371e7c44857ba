"""Explanations from a built driver's debug output. The driver is a script that prints as Mesa does."""

import contextlib
import json
from pathlib import Path

import pytest

from shaderdelta.dashboard import urls
from shaderdelta.service.projects import open_project
from testkit.projects import GitFolder, command
from testkit.waiting import wait_until
from tests.dashboard.reading import drawn, perform, text_of

DRIVER = Path(__file__).with_name("driver.sh").read_text()
PASS = "nir_opt_peephole_select"
SETTINGS = """
toolchain = "command"
corpus = ["shaders"]
public = ["3.toy"]

[build]
command = "cp driver.sh libnir.so {build}"
paths = ["driver.sh", "libnir.so"]
environment = { Z = "1", A = "2" }  # Out of order, which a stored job does not keep.
constants.limit = { file = "driver.sh", constant = "LIMIT" }

[command]
compile = "sh {build}/driver.sh {shader}"
driver = "mesa"
extensions = ["toy"]
environment = { Z = "1", A = "2" }
knobs.skip = { default = "", variable = "NIR_SKIP" }
"""


@pytest.fixture(scope="module")
def review(tmp_path_factory):
    project = GitFolder(tmp_path_factory.mktemp("driver"))
    project.write({"shaderdelta.toml": SETTINGS, **{f"shaders/{arm}.toy": f"arm={arm}" for arm in (3, 4, 9)}})
    project.commit("Start", {"driver.sh": DRIVER, "libnir.so": f"NIR_SKIP\0after {PASS} in a.c\0"})
    project.commit("Raise the limit", {"driver.sh": DRIVER.replace("LIMIT=2", "LIMIT=4")})
    with contextlib.chdir(project.folder):
        yield json.loads(command("review", "HEAD", "--style", "json").stdout)["series"]


def test_a_review_names_the_pass_and_counts_each_program_s_own_code(review):
    (target,) = review["targets"]
    assert [(each["program"][0], each["first_pass"], each["summary"]) for each in target["programs"]] == [
        (shader, PASS, "+1 select; -2 branch, -1 copy") for shader in ("3.toy", "4.toy")
    ]
    assert target["classes"]["copy"] == [2, 0]  # The vertex shaders' copies are not the changed programs'.
    assert [each["program"][0] for each in review["ir_examples"]] == ["3.toy"]  # The other is private.
    text = command("review", "--id", 1).stdout
    assert f"| `{PASS}` | 2 | 2 | 0 | -4 instructions, -40 cycles | `3.toy FS SIMD8` |" in text
    assert "\n+    32 %2 = bcsel" in text
    assert "In 2, the scheduler's mode changed: top-down -&gt; lifo." in text
    assert "Raise the limit" in command("status").stdout


def test_compare_and_explain_keep_what_the_driver_says(review):
    assert "50 -> 30 (-40.00%) (scheduled: top-down -> lifo)" in command("compare", "HEAD^", "HEAD").stdout
    explained = command("explain", "HEAD^", "HEAD", "4.toy")
    assert "Measuring" not in explained.stderr  # The whole corpus has been.
    text = explained.stdout
    assert f"  scheduler: top-down -> lifo\n\nFirst difference: {PASS} fires after the change" in text
    assert "B0: -20 (50 -> 30)" in text
    assert "4.toy VS SIMD8 on default\n\nThe two sides are the same.\n" in text
    assert "note" not in text

    Path("shaders/4.toy").write_text("arm=5")
    assert "First difference" not in command("explain", "HEAD^", "HEAD", "4.toy").stdout
    Path("shaders/4.toy").write_text("arm=4")


def test_a_whole_comparison_is_counted_by_first_pass_in_the_terminal_and_the_dashboard(review):
    heading, _, _, row = command("explain", "HEAD^", "HEAD").stdout.splitlines()
    assert heading == "default: 2 changed programs, by the first pass that differs."
    assert row.split()[:4] == [PASS, "2", "2", "0"]

    project = open_project(Path.cwd())
    with contextlib.closing(project.database):
        address = urls.link(urls.COMPARISON, before=2, after=1)
        assert "Trace them" in text_of(drawn(project, address))
        perform("trace-changes", project, before="2", after="1")
        with project.scheduler.executing():
            wait_until(lambda: "Tracing the changed" not in text_of(drawn(project, address)))
        assert f"{PASS} 2 · ✕ 2 +4 instructions, +40 cycles 3.toy FS SIMD8" in text_of(drawn(project, address))


def test_a_constant_s_edit_is_shown_and_a_pass_that_is_never_skipped_is_an_error(review):
    edited = command("compare", "HEAD", "HEAD:limit=9").stdout
    assert "driver.sh:3 edited from `LIMIT=4` to `LIMIT=9`" in edited
    refusal = command("compare", "HEAD", "HEAD:skip=nir_opt_peephole", expect=2).stderr
    assert f"never skips a pass called 'nir_opt_peephole'. Did you mean '{PASS}'?" in refusal
