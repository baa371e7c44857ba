"""The Python API gives what the commands give. Its docstring's examples run with the manual's, in tests/manual."""

import json
import subprocess
import sys

import pytest

from shaderdelta import api
from shaderdelta.corpus import bundled_corpus
from testkit.projects import command, real_shaders, threshold, unlike_shaders


def test_importing_it_loads_no_heavy_library():
    script = "import sys, shaderdelta.api; print(*{'polars', 'numpy', 'sqlalchemy', 'pydantic'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == []


def test_each_value_of_a_specialisation_constant_is_a_program():
    programs = api.compile_shaders(bundled_corpus() / "linear_algebra/sparse_rows.comp", spec={0: [True, False]})
    accumulating, plain = sorted(programs, key=lambda each: each.program.variant, reverse=True)
    assert accumulating.metrics["instructions"] > plain.metrics["instructions"]


def test_compiling_gives_the_command_s_measurements_and_a_bad_shader_a_status(tmp_path):
    (tmp_path / "bad.spv").write_text("no SPIR-V")
    paths = [real_shaders()[0], tmp_path / "bad.spv"]

    measurements = api.compile_shaders(paths, targets="gen9", knobs={"fold_phis.enabled": False}, verify=True)

    flags = ["--target", "gen9", "--set", "fold_phis.enabled=false", "--verify", "--json"]
    printed = list(map(json.loads, command("compile", *paths, *flags, expect=1).stdout.splitlines()))
    fields = [vars(each.program) | vars(each) for each in measurements]
    assert [{name: each[name] for name in printed[0]} for each in fields] == printed
    assert {each.status for each in measurements} == {"ok", "failed"}
    assert len(measurements) == len(printed)


def test_a_metrics_file_says_which_way_is_better(tmp_path):
    (tmp_path / "metrics.toml").write_text('metrics.lanes = { better = "higher" }')
    for name, lanes in (("before", 4), ("after", 8)):
        (tmp_path / name).write_text(f"a - FS shader: 5 inst, {lanes} lanes\n{name} - VS shader: 1 inst, 1 lanes\n")

    [comparison] = api.compare(
        *(api.read_log(tmp_path / name, metrics_file=tmp_path / "metrics.toml") for name in ("before", "after"))
    )

    assert comparison.totals["lanes"] == api.Total(4, 8, helped=1, hurt=0)
    assert comparison.affected == {api.Program("a", None, "fragment", None, None): {"lanes": (4, 8)}}
    assert (comparison.shared, comparison.lost[0].shader, comparison.gained[0].shader) == (1, "before", "after")
    assert api.check(comparison, "lanes>0") == []


def test_a_project_s_comparison_is_the_command_s(project):
    project.commit("Fold more", threshold(4))

    with api.open_project(project.folder / "shaders") as opened:
        comparisons = opened.compare("HEAD~1", "HEAD", only="water")

    assert {program.shader for program in comparisons[0].affected} == {"water/foam.ir", "water/waves.ir"}
    assert api.render(comparisons) == command("compare", "HEAD~1", "HEAD", "--only", "water").stdout


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: api.open_project("nowhere"), "nowhere is not a folder with shaderdelta.toml"),
        (lambda: api.read_log("nothing.txt"), "nothing.txt: No such file"),
        (lambda: api.compile_shaders(".", jobs=0), "jobs must be at least 1"),
        (lambda: api.compile_shaders(".", knobs={"fold_phi.threshold": 1}), "fold_phis.threshold"),
        (lambda: api.render([], "html"), "unknown style 'html'"),
        (lambda: api.check([], "lots"), "unknown rule 'lots'"),
    ],
)
def test_a_mistake_is_a_user_error(call, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(api.UserError, match=message):
        call()


def test_runs_experiments_reviews_and_regressions(project):
    project.write_shaders(unlike_shaders(8))
    project.commit("Fold less", threshold(0))
    project.commit("Break jumps", {"pipeline.toml": "[faults]\njumps = true\n"})
    with api.open_project() as opened:
        first, second = opened.run("HEAD~..HEAD")
        assert (second.commit, second.target, second.state) == (project.git("rev-parse", "HEAD"), "vega", "done")
        assert sum(each.metrics["instructions"] for each in opened.measurements(first)) == 1400

        (regression,) = opened.regressions()
        assert (regression.commit, regression.causes) == (second.commit, {"lost": "1 program LOST"})
        opened.accept_regression(regression.id, "Known.")
        assert (opened.regressions(), opened.regressions("accepted")[0].note) == ([], "Known.")

        review = opened.review("HEAD")
        assert [program.shader for program in review.comparisons[0].lost] == ["sky/stars.ir"]
        assert review.markdown.startswith("## Break jumps")
        experiment = opened.experiment("fold.threshold=1,3", revision="HEAD~", objective="instructions")
        assert experiment.recommended == {"fold.threshold": "3"}
