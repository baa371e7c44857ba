"""Escape bytes and other control characters in names never reach the terminal or Markdown."""

import re
import unicodedata

import pytest

from shaderdelta.reports.diffs.explanation import CompiledProgram, Explanation, ProgramKey
from shaderdelta.reports.diffs.render import explanation_lines
from shaderdelta.reports.log_line import format_log_line
from shaderdelta.reports.options import Options
from shaderdelta.reports.render import render
from shaderdelta.reports.reviews.commit_message import commit_message
from shaderdelta.reports.styles import markdown
from tests.reports.logs import compare_rows, program

NAME = "a\x1b[1;31m\x07\x9b\u202e\r\nforged"
LISTS = {"relative_changes": (), "worst": (), "affected_apps": True, "affected_shaders": True}


def controls(text):
    return {character for character in text if unicodedata.category(character) in ("Cc", "Cf", "Cs")} - {"\n"}


def assert_harmless(text):
    assert "forged" in text
    assert controls(text) == set()
    assert not re.search(r"(?m)^forged", text)


@pytest.fixture
def comparison():
    def side(count, status):
        fields = {"target": NAME, "stage": NAME, "entry": NAME}
        return [
            program(f"{NAME}/{NAME}", **fields, **{"sgprs": 8, "vgprs": count, NAME: count}),
            program(f"other/{NAME}", status, **fields, error=NAME, vgprs=1),
        ]

    return compare_rows(side(1, "ok"), side(2, "failed"))


@pytest.mark.parametrize("style", ["shader-db", "radeonsi", "fossil", "markdown", "json"])
def test_reports(comparison, style):
    assert_harmless(render([comparison, comparison], style, Options(**LISTS)))


def test_only_our_own_colours_reach_a_terminal(comparison):
    plain, coloured = (render(comparison, "fossil", Options(**LISTS, colour=colour)) for colour in (False, True))
    assert coloured != plain
    assert re.sub("\x1b\\[[0-9;]+m", "", coloured) == plain


def test_commit_messages_log_lines_and_markdown(comparison):
    assert_harmless(commit_message([comparison]))
    assert_harmless(format_log_line(program(NAME, "failed", stage=NAME, error=NAME)))
    for text in (markdown.code(NAME), markdown.escape(NAME), *list(markdown.folded(NAME, []))[:1]):
        assert_harmless(text)


def test_explanations():
    before = CompiledProgram("ok", assembly="s_endpgm ; \x1b[2J")
    after = CompiledProgram("failed", NAME, assembly="s_nop")
    explanation = Explanation(ProgramKey(NAME, NAME, NAME, None), NAME, before, after)
    assert_harmless("\n".join(explanation_lines(explanation)))


def test_failures_are_grouped_by_their_first_line():
    after = [program(name, "failed", error=f"Assertion `x' failed.\nin {name}") for name in "abc"]
    report = render(compare_rows([program(name, instructions=1) for name in "abc"], after), "shader-db")
    assert re.findall(r"note: \d+ LOST.*", report) == ["note: 3 LOST, such as a FS: failed: Assertion `x' failed."]
