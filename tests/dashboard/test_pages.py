"""What the pages say and what the exports hold, without a browser."""

import csv
import io
import json
import re

import flask
import polars as pl
import pytest
from dash import html

from shaderdelta.corpus import bundled_corpus
from shaderdelta.dashboard import urls
from shaderdelta.dashboard.components.markdown import from_markdown
from shaderdelta.dashboard.components.widgets import source_listing
from shaderdelta.dashboard.pages import exports, overview, programs_grid
from shaderdelta.dashboard.pages.queue import Pace
from shaderdelta.dashboard.pages.run_pair import RunPair
from shaderdelta.dashboard.pages.spread import bins_of
from shaderdelta.reports.comparison import Comparison
from shaderdelta.reports.experiments.design import Axis, Design
from shaderdelta.reports.styles.markdown import code, escape
from shaderdelta.service.experiments import finish_experiment, start_experiment
from shaderdelta.service.shaders import source_of
from shaderdelta.tracker.queue.status import BatchProgress
from testkit.programs import require_program
from testkit.projects import command, measure, queue, threshold
from tests.api.service import Service
from tests.dashboard.reading import components_of, drawn, import_run, side, text_of
from tests.dashboard.toy import FORMULA, HOSTILE


@pytest.mark.parametrize(
    ("address", "expected"),
    [
        ("/?target=%00nonsense", "No commits have been measured on nonsense."),
        ("/?page=99&metric=x&branch=y", "4 commits"),
        ("/compare?after=5", "could not be measured. pipeline.toml"),
        ("/compare?after=1", "36 programs compiled."),
        ("/compare?before=1&after=x", "no such run"),
        ("/compare?before=1&after=2", "vega → gen9"),
        ("/compare?before=3&after=7&metric=x&page=-1", "On gen9 : Broken: 2 programs LOST"),
        ("/program?before=1&after=3&shader=nonsense", "no such program"),
        ("/program?before=3&after=7&shader=sky/stars.ir", "After: failed. a phi has a stale input"),
        ("/program?before=1&after=3&shader=water/foam.ir&pass=999", "this compiler does not report its passes. No"),
        ("/program?before=2&after=4&shader=water/foam.ir&variant=SIMD16", "water/foam.ir FS SIMD16"),
        ("/runs?before=1&after=99", "run 1:"),
        ("/runs?commit=main~2&target=gen9", "Use as 4 <img"),
        ("/runs?commit=--all", "The repository has no commit “--all”."),
        ("/shaders?before=1&after=7&name=SKY/", "2 shaders Shader sky/clouds.ir sky/stars.ir"),
        ("/shaders?after=1&shaders_page=999999999", "36 shaders"),
        ("/shaders?after=1&name=.*", "No shader of these runs"),
        ("/experiment?name=x", "Unknown experiment 'x'"),
        ("/review?id=1", "There is no review 1."),
        ("/regressions?state=accepted", "There are no accepted regressions."),
        ("/regressions?state=fixed", "fixed 2 Commit Target Why Decision Mistype"),
        ("/queue", "broken pipeline.toml"),
    ],
)
def test_each_state_says_what_it_is_once(tracker, address, expected):
    assert text_of(drawn(tracker, address)).count(expected) == 1


def test_a_new_project_says_what_to_do_next(project):
    tracker = project.tracker()
    hints = {
        "/": "shaderdelta run",
        "/runs": "shaderdelta run",
        "/queue": "shaderdelta run",
        "/reviews": "shaderdelta review",
        "/experiments": "Choose a knob above",
        "/regressions": "rules in shaderdelta.toml",
    }
    for address, expected in hints.items():
        assert expected in text_of(drawn(tracker, address))


def test_failures_come_before_totals(tracker):
    headings = [
        part.children
        for part in components_of(drawn(tracker, "/compare?before=1&after=7"))
        if isinstance(part, html.H2)
    ]
    charts = ["Size of changes", "Before and after", "Apps"]
    assert headings == ["LOST", "Totals", *charts, "Affected programs", "Compile time"]


def test_imported_runs_have_every_part_that_numbers_allow(project):
    tracker, shaders = project.tracker(), ["sky/a", "sky/b", "water/c"]
    import_run(tracker, "HEAD", "navi", side(shader=shaders, instructions=[10, 20, 30], max_waves=[8, 8, 8]))
    project.commit("Tune")
    import_run(tracker, "HEAD", "navi", side(shader=shaders, instructions=[10, 15, 30], max_waves=[8, 8, 4]))

    comparison = text_of(drawn(tracker, "/compare?before=1&after=2"))
    assert "instructions 60 → 55 \N{MINUS SIGN}8.33% ✓" in comparison
    assert "max_waves 24 → 20 \N{MINUS SIGN}16.67% ✕" in comparison
    assert "water · \N{MINUS SIGN}50.00% ✕ sky \N{MINUS SIGN}16.67% ✓ ·" in comparison
    program = text_of(drawn(tracker, "/program?before=1&after=2&shader=sky/b"))
    assert "An imported run holds only numbers." in program
    assert "History" in program
    assert "instructions 20 → 15 (\N{MINUS SIGN}25.00%) ✓" in program


def test_the_overview_does_not_wait_for_a_history_to_be_compared(project, monkeypatch):
    tracker = project.tracker()
    for instructions in (10, 30, 25):
        project.commit(f"Make it {instructions}")
        import_run(tracker, "HEAD", "navi", side(shader=["a"], instructions=[instructions]))
    monkeypatch.setattr(overview, "_COMPARING_SECONDS", 0)

    def trends():
        return [part.data[0]["y"] for part in components_of(drawn(tracker, "/")) if hasattr(part, "data")]

    assert "Comparing: 3 commits to go." in text_of(drawn(tracker, "/"))
    monkeypatch.setattr(overview, "_COMPARING_SECONDS", 60)
    assert trends() == [[10, 30, 25]]
    assert "Comparing" not in text_of(drawn(tracker, "/"))


def test_the_totals_are_the_command_lines(toy, tracker, monkeypatch):
    monkeypatch.chdir(toy.folder)
    printed = command("compare", "run:1", "run:7", "--style", "shader-db").stdout
    totals = re.findall(r"total (\w+) in shared programs: (\d+) -> (\d+)", printed)
    changed = [f"{name} {int(before):,} → {int(after):,}" for name, before, after in totals if before != after]
    shown = text_of(drawn(tracker, "/compare?before=1&after=7"))
    assert len(changed) == 2 and all(total in shown for total in changed)


def test_compile_time_is_shown_for_the_runs_that_have_one(project):
    tracker = project.tracker()
    runs = [import_run(tracker, project.commit(name), "navi", side(shader=["a"], cycles=[1])) for name in "abc"]
    with tracker.database.write() as session:
        for run, seconds in zip(runs, (4.25, 12.0, None), strict=True):
            session.merge(run).compile_seconds = seconds
    assert "compile time (noisy): 4.25 s -> 12 s" in text_of(drawn(tracker, "/compare?before=1&after=2"))
    assert text_of(drawn(tracker, "/compare?before=2&after=3")).count("compile time (noisy): 12 s") == 1


def test_an_edited_shader_says_so_beside_its_changes(project):
    tracker = project.tracker()
    measure(tracker)
    project.write_shaders({"sky/clouds.ir": "size=150 arm=1"})
    measure(tracker)
    pages = {name: drawn(tracker, f"/program?before=1&after=2&shader=sky/{name}.ir") for name in ("clouds", "stars")}
    assert [name for name, page in pages.items() if "itself was edited" in text_of(page)] == ["clouds"]


def test_look_alikes_are_grouped_only_where_they_moved_the_same_way(project):
    words = " ".join(f"{letter}{letter}=x{letter}" for letter in "abcdefghijklmnopqrstuvwxyz")
    project.write_shaders({f"twins/{n}.ir": f"{words} size={size} arm=3" for n, size in enumerate((20, 40, 80))})
    project.commit("Raise", threshold(4))
    tracker = project.tracker()
    measure(tracker, "HEAD~..HEAD")

    def rows(search):
        query = urls.Query(f"before=1&after=2&{search}")
        found = programs_grid.listed_programs(RunPair.find(tracker, query), query)
        return {name.removesuffix(".ir FS"): alike or None for name, alike in found["program", "alike"].rows()}

    assert rows("app=twins") == {"twins/0": 2}
    assert rows("like=twins/0.ir") == rows("app=twins&grouped=no") == dict.fromkeys(["twins/0", "twins/1", "twins/2"])
    opposed = pl.DataFrame({"shader": ["a", "b", "c"], "cycles_before": [9, 9, 9], "cycles_after": [8, 7, 10]})
    opposed = opposed.with_columns(pl.lit("x").alias(name) for name in ("like", "entry", "stage", "variant"))
    assert programs_grid.grouped(opposed, ["cycles"])["shader", "alike"].rows() == [("a", 1), ("c", 0)]


def test_an_experiment_recommends_only_once_it_is_done(project):
    tracker = project.tracker()
    project.write_shaders({f"more{size}/s.ir": f"size={size} arm=3" for size in range(20, 28)})
    design = Design((Axis.parse("fold.threshold=2,4"), Axis.parse("faults.jumps=false,true")))
    experiment = start_experiment(tracker, design, name=HOSTILE)
    address = urls.link(urls.EXPERIMENT, name=HOSTILE)
    assert text_of(drawn(tracker, address)).endswith("See the queue. Cancel")

    finish_experiment(tracker, experiment)
    page = drawn(tracker, address)
    assert "objective: instructions on vega" in text_of(page)
    heat_map = next(part for part in components_of(page) if getattr(part, "className", "") == "heat-map")
    # Ten shaders save 10 each, of 1,178 instructions, or of 978 once sky/stars is LOST.
    assert text_of(heat_map) == "false true 2 · · 1 LOST 4 \N{MINUS SIGN}8.49% ✓ \N{MINUS SIGN}10.22% ✓ 1 LOST"


def test_exports(tracker):
    server = flask.Flask(__name__)
    server.register_blueprint(exports.blueprint(tracker))

    def get(name, search="before=1&after=7"):
        return server.test_client().get(f"/export/{name}?{search}")

    rows = list(csv.DictReader(io.StringIO(get("comparison.csv").text)))
    assert (rows[0]["shader"], rows[0]["outcome"]) == ("sky/stars.ir", "LOST")
    formula = next(row for row in rows if FORMULA in row["shader"])
    assert (formula["shader"], formula["instructions_before"], formula["instructions_after"]) == (
        f"'{FORMULA}",
        "50",
        "40",
    )
    assert len(rows) == 3 * 35
    assert json.loads(get("comparison.json").text)
    assert "<img" not in get("comparison.md").text.replace(f"`many/{HOSTILE}", "")
    assert get("comparison.txt").text.startswith("Results on vega:")
    assert [get(*each).status_code for each in [("x.txt",), ("comparison.md", "after=5"), ("review.md", "")]] == [
        404
    ] * 3


def test_control_characters_in_names_reach_no_export(project):
    tracker = project.tracker()
    names = ["app\x1b[2J/a\x07\x7f\x9b.frag", "b\nFORGED/b\r.frag", "\t=c\x1b]0;x"]
    import_run(tracker, "HEAD", "navi", side(shader=names, instructions=[10, 20, 30]))
    project.commit("Tune \x1b[31m")
    import_run(tracker, "HEAD", "navi", side(shader=names[:2], instructions=[11, 15]))
    with Service(tracker, executes=False) as service:
        texts = {
            kind: service.client.get(f"/export/comparison.{kind}?before=1&after=2").text
            for kind in ("csv", "json", "md", "txt")
        }
        for style in ("markdown", "shader-db", "radeonsi", "fossil"):
            texts[style] = service.get(f"/comparisons?before=1&after=2&style={style}")["report"]
    for kind, text in texts.items():
        assert not re.search(r"(?m)[\x00-\x08\x0b-\x1f\x7f-\x9f]|^FORGED", text), kind
    cells = [row["shader"] for row in csv.DictReader(io.StringIO(texts["csv"]))]
    assert [cell.replace("\ufffd", "?") for cell in cells] == ["?=c?]0;x", "app?[2J/a???.frag", "b?FORGED/b?.frag"]


def test_the_histogram_counts_every_change_once():
    names = list("abcde")
    before, after = side(shader=names, cycles=[100, 100, 100, 0, 7]), side(shader=names, cycles=[99, 80, 103, 5, 7])
    bins = bins_of(Comparison(before, after).metrics["cycles"])
    expected = {"down 10 to 20%": 1, "down 0 to 1%": 1, "up 2 to 5%": 1, "up over 50%": 1}
    assert {name: count for name, count in bins.items() if count} == expected


def test_time_left_leaves_out_the_wait_in_the_queue():
    def batch(done, running):
        return {1: BatchProgress("measure", None, 100, done, 1, running, None)}

    pace = Pace()
    assert pace.seconds_left(batch(0, 0), 0) == pace.seconds_left(batch(10, 1), 500) == {}
    assert pace.seconds_left(batch(30, 1), 510) == {1: 35}


def test_markdown_makes_no_link_image_or_html():
    name = "a|b` [x](http://127.0.0.1) <b>"
    shown = from_markdown(f"{escape(HOSTILE)} {code(name)} ![i](/x.png) <script>")
    assert {type(part) for part in components_of(shown)} == {html.Div, html.P, str}
    assert text_of(shown).replace("\u200b", "") == f"{HOSTILE} {name} ![i](/x.png)"


def test_markdown_keeps_our_line_breaks_and_not_a_users():
    assert html.Br in map(type, components_of(from_markdown("one<br>two")))
    assert html.Br not in map(type, components_of(from_markdown(escape("one<br>two"))))


def test_a_huge_listing_is_cut_and_says_so():
    listing = source_listing(("x" * 999 + "\n") * 5000, "label")
    assert len(listing.rows) + listing.omitted == 5000
    assert len(json.dumps(listing.rows)) < 300_000


def test_a_source_comes_with_what_it_includes(project):
    main = '#version 450\n#include "lib/light.glsl"\nvoid main() {}\n'
    project.write_shaders({"lit.frag": main, "lib/light.glsl": "float light;\n"})
    tracker = project.tracker()
    source = source_of(tracker, queue(tracker)[0], "lit.frag")
    assert (source.text, source.includes) == (main, {"lib/light.glsl": "float light;\n"})


def test_a_source_is_shown_only_while_it_stands_for_the_measured_binary(project):
    require_program("spirv-dis", package="spirv-tools")
    name, bundled = "fullscreen.vert", bundled_corpus() / "postprocess"
    project.write_shaders({file: (bundled / file).read_bytes() for file in (name, f"{name}.spv", "sources.sha256")})
    tracker = project.tracker()
    [run] = queue(tracker)
    assert source_of(tracker, run, name).text == (bundled / name).read_text()
    project.write_shaders({f"{name}.spv": None})
    assert "OpEntryPoint" in source_of(tracker, run, name).text
    assert source_of(tracker, run, "water/foam.ir").text == "size=300 arm=3"
    assert source_of(tracker, run, "../shaderdelta.toml") is None
