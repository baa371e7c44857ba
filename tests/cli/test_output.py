"""What every command has in common: its help, its errors and its output."""

import os
import subprocess
import sys

import pytest

from shaderdelta.cli import output
from shaderdelta.cli.main import SECTIONS
from shaderdelta.corpus import bundled_corpus
from testkit.programs import ROOT
from testkit.projects import command, started

LOGS = [ROOT / "docs/examples" / name for name in ("before.txt", "after.txt")]


def loaded_by(*arguments):
    command = [sys.executable, "-X", "importtime", "-m", "shaderdelta.cli", *arguments]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stderr.splitlines()
    return {line.split()[-1] for line in lines} & {"polars", "pydantic", "sqlalchemy", "numpy", "rich", "dash"}


def test_a_command_loads_only_the_libraries_that_it_needs():
    assert loaded_by("--help") == set()
    assert loaded_by("report", *LOGS) == {"polars", "numpy"}  # SciPy gives the confidence intervals.


def test_a_comparison_of_commits_starts_without_numpy_or_the_compiler():
    script = "import sys, shaderdelta.service.comparisons, shaderdelta.worker.pool; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "shaderdelta.worker.executor" in loaded
    assert {"numpy", "shaderdelta.compiler.ir"}.isdisjoint(loaded)


def test_the_help_lists_every_command_with_a_whole_sentence():
    text = command("-h").stdout
    assert [name for names in SECTIONS.values() for name in names if f"\n  {name} " not in text] == []
    assert "..." not in text.partition("\n")[2]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["comapre"], "error: unknown command 'comapre'. Did you mean 'compare'?"),
        (["compare", "HEAD"], "error: Missing argument 'AFTER'.\nSee `shaderdelta compare --help`."),
        (["watch", "--interval", "nan"], "nan is not a number"),
        (["cancel", "9" * 20], "is not in the range"),
        (["run", "--set", "8"], "--set expected KNOB=VALUE, but got '8'"),
        (["experiment", "--objective", "registers"], "give --vary or --pipeline, or the --name"),
        (["experiment", "--name", "old", "--only", "ui"], "A stored experiment takes only"),
    ],
)
def test_bad_usage(arguments, message):
    assert message in command(*arguments, expect=2).stderr


def test_control_characters_stay_off_the_terminal(capsys, monkeypatch):
    monkeypatch.setattr(output, "in_colour", lambda: True)
    output.show("\x1b]0;title\x07 \x1b[8mhidden \x1b[1;31mHURT\x1b[0m\tx")
    output.tell("\x1b[1;31mred\x9b")
    assert capsys.readouterr() == ("\ufffd]0;title\ufffd hidden \x1b[1;31mHURT\x1b[0m\tx\n", "red\ufffd\n")


def test_compile_stops_when_its_reader_has_left():
    reader, writer = os.pipe()
    os.close(reader)
    with started("compile", bundled_corpus() / "ui/text.frag", stdout=writer) as process:
        os.close(writer)
        assert (process.stderr.read(), process.wait()) == ("", 141)


@pytest.mark.parametrize(
    ("redirection", "status", "message"), [("> /dev/full", 2, "error: No space left on device\n"), (">&-", 0, "")]
)
def test_output_that_cannot_be_written(redirection, status, message):
    script = f'"$0" -m shaderdelta.cli report "$@" {redirection}'
    finished = subprocess.run(["sh", "-c", script, sys.executable, *LOGS], capture_output=True, text=True, check=False)
    assert (finished.returncode, finished.stderr) == (status, message)
