"""The search, the corpus page, a shader's own page and the rest of a cut-off list, without a browser."""

import pytest
from dash import html

from shaderdelta.dashboard import urls
from shaderdelta.service.reviews import finish_review, get_review, start_review
from testkit.projects import queue, threshold
from tests.dashboard.reading import components_of, drawn, files, import_run, perform, side, text_of
from tests.dashboard.toy import HOSTILE


def links_of(page):
    return {text_of(part): part.href for part in components_of(page) if isinstance(part, html.A)}


def lines_of(page):
    return {line["name"]: line["y"] for part in components_of(page) for line in getattr(part, "data", ())}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (" Water/Foam.ir  FS SIMD16", "1 shader Shader Programs water/foam.ir FS SIMD16 in run 8 on gen9"),
        (HOSTILE, f"many/{HOSTILE}.ir FS in run 7 on vega 1 commit"),
        ("break JUMPS", "1 commit Commit Targets Break jumps"),
        ("main~", "1 commit Commit Targets Mistype"),
        ("many/s", "1 to 15 of 30"),
        (".*", "Nothing that has been measured matches."),
        ("--all", "Nothing that has been measured matches."),
    ],
)
def test_the_search_finds_shaders_and_commits(tracker, text, expected):
    assert expected in text_of(drawn(tracker, urls.link(urls.SEARCH, q=text)))


def test_a_result_leads_to_its_comparison(toy, tracker):
    commit = links_of(drawn(tracker, f"/search?q={toy.git('rev-parse', 'HEAD')[:7].upper()}"))
    assert (commit["Break jumps"], commit["gen9"]) == ("/compare?before=3&after=7", "/compare?before=4&after=8")
    assert links_of(drawn(tracker, "/search?before=1&after=3&q=foam")) == {
        "water/foam.ir": "/shader?shader=water/foam.ir&after=3",
        "FS": "/program?before=1&after=3&shader=water/foam.ir&stage=fragment",
    }


def test_a_shaders_chart_ends_at_the_run_that_is_shown(tracker):
    assert lines_of(drawn(tracker, "/shader?shader=water/foam.ir")) == {"FS": [300, 290]}
    assert lines_of(drawn(tracker, "/shader?shader=water/foam.ir&after=1")) == {}
    lost = drawn(tracker, "/shader?shader=sky/stars.ir&target=gen9")
    assert {name: heights[1:] for name, heights in lines_of(lost).items()} == {"FS SIMD8": [None], "FS SIMD16": [None]}
    assert "failed: a phi has a stale input" in text_of(lost)
    assert "Run 7 has no shader “x”." in text_of(drawn(tracker, "/shader?shader=x"))


def test_the_corpus_page_counts_apps_stages_spills_and_causes(project):
    tracker = project.tracker()
    assert "No commits have been measured on vega." in text_of(drawn(tracker, "/corpus"))
    columns = {
        "shader": ["sky/a", "sky/a", "sky/b", "water/c", "water/d", "water/e"],
        "stage": ["vertex", "fragment", "fragment", "fragment", None, None],
        "status": ["ok"] * 4 + ["unsupported"] * 2,
        "error": [None] * 4 + ["line 3: no use for %7", "line 90: no use for %12"],
        "instructions": [10, 200, 30, 4000, None, None],
        "spills": [0, 9, 0, 2, None, None],
    }
    import_run(tracker, "HEAD", "navi", side(**columns))
    page = drawn(tracker, "/corpus")
    for expected in (
        "shaders 5 apps 2 programs compiled 4 programs that spill 2 shaders that fail 2",
        "2 shaders unsupported: no use for %_ water/d line 3",
        "sky 2 3 240 ✕ 1 · water 3 1 4,000 ✕ 1 ✕ 2",
        "fragment 3 3 4,230 ✕ 2 · vertex 1 1 10 · · not known 2 0 0 · ✕ 2",
        "water/c FS 4,000 sky/a FS 200 sky/b FS 30 sky/a VS 10",
        "Program spills sky/a FS 9 water/c FS 2",
    ):
        assert expected in text_of(page)
    assert "shaders 2 apps 1 programs compiled 3" in text_of(drawn(tracker, links_of(page)["sky"]))
    assert "No shader matches." in text_of(drawn(tracker, "/corpus?app=sky&filter=WATER"))

    project.commit("Lose them all")
    import_run(tracker, "HEAD", "navi", side(shader=[f"new/{n:02}" for n in range(40)], instructions=[1] * 40))
    assert "spill" not in text_of(drawn(tracker, "/corpus")).lower()
    address, listed = "/compare?before=1&after=2", []
    for link in ("35 more", "Next"):
        address = links_of(drawn(tracker, address))[link]
        listed += [name for name in links_of(drawn(tracker, address)) if name.startswith("new/")]
    assert listed == [f"new/{index:02}" for index in range(40)]


def test_the_queue_and_the_list_say_what_each_review_is(project):
    tracker = project.tracker()
    project.commit("Fold more", threshold(4))
    review = start_review(tracker, ["HEAD~..HEAD"], only=["water/*"])
    queue(tracker, knobs={"fold.threshold": "9"})
    jobs = next(part for part in components_of(drawn(tracker, "/queue")) if "batches" in getattr(part, "className", ""))
    rows = [text_of(row) for row in components_of(jobs) if isinstance(row, html.Tr)][1:]
    assert [("For the review Fold more" in row) != ("fold.threshold=9" in row) for row in rows] == [True] * len(rows)
    assert "/review?id=1" in [part.href for part in components_of(jobs) if isinstance(part, html.A)]
    assert " pending water/* tests 20" in text_of(drawn(tracker, "/reviews"))

    perform("review", tracker, patches=files(a=project.git("show").encode() + b"\n"), by="100% sure")
    for each in (review, get_review(tracker, 2)):
        finish_review(tracker, each)
    assert "vega: Improvement: instructions -2.86% (2 helped)" in text_of(drawn(tracker, "/reviews?filter=TESTS"))
    refused = text_of(drawn(tracker, "/reviews?filter=%25"))
    assert "before them with “Apply the files to”. done all 100% sure" in refused and "vega:" not in refused
