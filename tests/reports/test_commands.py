"""`shaderdelta report` and `shaderdelta import`, as users run them."""

import gzip
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.reports.logs import fossil, fossil_row, intel, invoke, program, radeonsi


def shaderdelta(*arguments, stdin=None, **environment):
    command = [sys.executable, "-m", "shaderdelta.cli", *arguments]
    return subprocess.run(command, input=stdin, capture_output=True, env=os.environ | environment, timeout=120)


@pytest.fixture
def write(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write(before, after):
        (tmp_path / "before").write_text(before)
        (tmp_path / "after").write_text(after)

    return write


@pytest.mark.parametrize(
    ("log", "start"),
    [
        (intel("a", 1), "total instructions in shared"),
        (radeonsi("a", 4), "1 shaders in 1 tests"),
        (fossil(fossil_row(1, 1)), "Totals:"),
    ],
)
def test_default_style_follows_the_input(write, log, start):
    write(log, log)
    assert invoke("report", "before", "after").stdout.startswith(start)


def test_fail_on_prints_the_report_and_exits_with_1(write):
    write(intel("a", 100), intel("a", 101))
    result = invoke("report", "before", "after", "--fail-on", "lost", "--fail-on", "cycles>0.5%", "--style", "json")
    assert (result.exit_code, json.loads(result.stdout)["version"]) == (1, 1)
    assert result.stderr == "--fail-on 'cycles>0.5%': cycles got worse: 1000 -> 1010 (+1.00%)\n"
    assert invoke("report", "before", "after", "--fail-on", "cycles>1%").exit_code == 0


def test_fossil_flags_take_any_number_of_words(write):
    write(*(fossil(*(fossil_row(n, size, app=app) for n, app in enumerate("abc"))) for size in (10, 20)))
    report = invoke(
        "report", "before", "after", "--apps", "a", "b", "--rel-changes", "--affected", "--hide-table"
    ).stdout
    assert "Instrs: 20 -> 40 (+100.00%)" in report
    assert " RELATIVE REGRESSIONS - Instrs" in report
    assert " AFFECTED SHADERS" in report
    assert "PERCENTAGE DELTAS" not in report
    assert invoke("report", "before", "--worst", "Instrs").stdout.startswith(" WORST SHADERS - Instrs")


def test_each_target_gets_its_own_report(write):
    log = "".join(json.dumps(program("a", target=name, cycles=n)) + "\n" for n, name in ((1, "vega"), (5, "gen9")))
    write(log, log)
    report = invoke("report", "before", "after").stdout
    assert report.startswith("vega:\n\ntotal cycles in shared programs: 1 -> 1")
    assert "gen9:\n\ntotal cycles in shared programs: 5 -> 5" in report
    assert invoke("report", "before", "after", "--target", "gen9").stdout.startswith(
        "total cycles in shared programs: 5"
    )


def test_metrics_file(write, tmp_path):
    write("a - FS shader: 1 occ\n", "a - FS shader: 2 occupancy\n")
    (tmp_path / "metrics.toml").write_text('[metrics.occupancy]\nbetter = "higher"\naliases = ["occ"]\n')
    assert "helped: 1" in invoke("report", "before", "after", "--metrics-file", "metrics.toml").stdout


def test_compressed_standard_input_in_any_locale_and_hash_seed(write):
    before, after = ("".join(intel(f"é/{n}", size + n) for n in range(size)) for size in (9, 7))
    write(before, after)
    piped = shaderdelta(
        "report", "before", "-", stdin=gzip.compress(after.encode()), PYTHONHASHSEED="1", PYTHONIOENCODING="ascii"
    )
    assert piped.stdout == shaderdelta("report", "before", "after", PYTHONHASHSEED="2").stdout
    assert "x̄: 2.00" in piped.stdout.decode()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["before", "after", "-c"], "after: found no measurements."),
        (["before", "missing"], "missing: No such file or directory"),
        (["before", "before", "--style", "fosil"], "unknown style 'fosil'. Did you mean 'fossil'?"),
        (["before"], "give two logs"),
    ],
)
def test_bad_input_exits_with_2(write, arguments, message):
    write(intel("a", 1), "make: *** No rule to make target\n")
    result = shaderdelta("report", *arguments)
    assert (result.returncode, result.stdout) == (2, b"")
    assert result.stderr.decode().startswith(f"error: {message}")


def test_imported_logs_compare_as_their_report_does(project):
    Path("before").write_text(intel("ci/1/sky/a", 100) + intel("ci/1/sky/b", 7))
    Path("after").write_text(intel("ci/2/sky/a", 90) + intel("ci/2/sky/b", 7))
    project.commit("Second")

    assert invoke("import", "before", "--commit", "HEAD~", "--target", "skl").stdout.startswith("Imported 2 programs")
    first, second = (invoke("import", "after", "--commit", "HEAD", "--target", "skl").stdout for _ in range(2))
    assert first == second

    stored = json.loads(invoke("compare", "HEAD~", "HEAD", "--target", "skl", "--style", "json").stdout)
    direct = json.loads(invoke("report", "before", "after", "--style", "json").stdout)
    assert stored["comparisons"][0]["metrics"] == direct["comparisons"][0]["metrics"]
    assert stored["comparisons"][0]["metrics"]["instructions"]["helped"]["change"] == -10
