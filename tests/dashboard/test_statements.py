"""What the pages say is true of branches, of two targets, of added and lost shaders, and of a series that fails."""

from contextlib import chdir

import pytest

from shaderdelta.dashboard.pages import exports
from shaderdelta.dashboard.urls import Query
from testkit.projects import TOY_COMPILER, ToyProject, command, measure, threshold
from tests.dashboard.reading import components_of, drawn, text_of

FAULTY = {"pipeline.toml": "fold.threshold = 4\nfaults.jumps = true"}
TRACING = TOY_COMPILER.replace('"verifies"', '"emits": ["trace"], "verifies"').replace(
    '"asm": asm}', '"asm": asm, "trace": [{"name": "fold", "tried": [], "hash": asm, "ir": "add 1"}]}'
)


@pytest.fixture(scope="module")
def branched(tmp_path_factory):
    """Runs 1 to 3 are main: a gain, and then a LOST shader. Run 4 is a newer side branch, and run 5 adds a shader."""
    with ToyProject(tmp_path_factory.mktemp("statements") / "project") as project, chdir(project.folder):
        project.commit("Trace", {"compiler/__main__.py": TRACING})
        project.commit("Fold more", threshold(4))
        project.commit("Break jumps", FAULTY)
        measure(tracker := project.tracker(), "HEAD~2..HEAD")
        project.git("switch", "--quiet", "--create", "side", "HEAD~")
        project.commit("Fold less", threshold(3))
        measure(tracker)
        project.commit("Add a shader", {"shaders/new.ir": "size=7"})
        measure(tracker)
        project.commit("Not measured")
        yield tracker


def chosen(page):
    return [text_of(part) for part in components_of(page) if getattr(part, "className", None) == " chosen"]


def test_the_overview_opens_on_main_and_names_the_other_branch(branched):
    page = drawn(branched, "/")
    assert "Branch main side Target" in text_of(page) and chosen(page)[0] == "main"
    assert "Break jumps" in text_of(page) and "Fold less" not in text_of(page)
    assert "Fold less" in text_of(drawn(branched, "/?branch=side"))
    assert "Break jumps" in text_of(drawn(branched, "/corpus"))


def test_a_shaders_history_is_that_of_the_commit_in_view(branched):
    for path in ("/program", "/shader"):
        assert "LOST: failed" in text_of(drawn(branched, f"{path}?after=3&shader=sky/stars.ir"))
        assert "LOST" not in text_of(drawn(branched, f"{path}?after=4&shader=sky/stars.ir"))


def test_a_tile_has_the_runs_own_total_and_each_commit_its_grade(branched):
    page = drawn(branched, "/")
    # 990 at first. Folding saves 20, and the LOST shader had 200.
    assert "instructions 770 \N{MINUS SIGN}2.02% ✓" in chosen(page)
    badges = {part.children: part for part in components_of(page) if "badge" in getattr(part, "className", "")}
    assert badges["improvement"].title in text_of(drawn(branched, "/compare?before=1&after=2"))


def test_an_added_shader_shows_its_passes(branched):
    text = text_of(drawn(branched, "/program?before=4&after=5&shader=new.ir"))
    assert "The shader was added" in text and "no such program" not in text
    assert "Passes Only the after side has passes. " in text and "fold" in text and "both sides" not in text


def test_another_targets_variants_are_neither_lost_nor_gained(tracker):
    text = text_of(drawn(tracker, "/compare?before=1&after=2"))
    assert "No grade, since vega and gen9 are different targets: nothing to compare" in text
    assert "LOST" not in text and "GAINED" not in text
    message = exports._comparison_message(tracker, Query("before=1&after=2"))
    assert message.startswith("Results on gen9 against vega:") and "LOST" not in message
    assert "1 program LOST" in text_of(drawn(tracker, "/compare?before=1&after=8"))  # That one fails on gen9.


def test_a_series_that_fails_is_not_called_whole(project):
    project.commit("Fold more", threshold(4))
    project.commit("Mistype", {"pipeline.toml": "[fold"})
    command("review", "HEAD~2..HEAD", expect=2)
    page = drawn(project.tracker(), "/review?id=1")
    assert "whole series" not in text_of(page) and chosen(page) == ["1. Fold more"]
    assert "1. Fold more Improvement: instructions -2.02% (2 helped)" in text_of(page)
