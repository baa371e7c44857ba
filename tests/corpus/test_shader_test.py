"""A `.shader_test` is split into stages whose lines keep their numbers."""

import pytest

from shaderdelta.corpus import Rejection
from shaderdelta.corpus.shader_test import split_stages


def lines_of(text):
    return {stage: source.texts[0].split("\n") for stage, source in split_stages(text).items()}


@pytest.mark.parametrize(
    "heading",
    ["[vertex shader]", "  [Vertex  Shader] ", "[ vertex shader ]", "[vertex shader] # one", "[vertex shader] // one"],
)
def test_sections_of_one_stage_are_joined_in_place(heading):
    text = f"[require]\nGLSL ES >= 3.0\n{heading}\na\n[index]\n[fragment shader]\nb\n{heading}\nc\n[test]\ndraw\n"
    assert lines_of(text) == {
        "vertex": ["#version 300 es", "", "", "a", "[index]", "", "", "", "c"],
        "fragment": ["#version 300 es", "", "", "", "", "", "b"],
    }


def test_a_version_in_the_source_wins():
    assert lines_of("[compute shader]\n#version 430\n[require]\nGLSL >= 1.5") == {"compute": ["", "#version 430"]}


def test_piglits_other_sections_are_no_source():
    text = "[vertex shader passthrough]\n[fragment shader]\na\n[vertex data]\n1 2\n[fragment shader spirv]\nOpNop"
    assert lines_of(text) == {"fragment": ["", "", "a"]}


def test_long_runs_of_blanks_and_words_are_passed_over():
    with pytest.raises(Rejection, match="no GLSL section"):
        split_stages("[require]\nGLSL" + " " * 1_000_000 + "\n[" + "a shader " * 100_000 + "\n" * 1_000_000)
