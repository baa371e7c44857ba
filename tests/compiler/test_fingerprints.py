"""Which edits of the compiler leave which results standing."""

import ast

import pytest

from shaderdelta.compiler.fingerprints import fingerprints_of, read_sources
from tests.programs import ROOT

SOURCES = read_sources(ROOT / "compiler")
EVERYTHING = {"whole", "without_defaults", "back_end"}


def changed(before, after):
    old, new = fingerprints_of(before)._asdict(), fingerprints_of(after)._asdict()
    return {name for name in old if old[name] != new[name]}


def edited(sources, path, old, new):
    assert old in sources[path]
    return sources | {path: sources[path].replace(old, new, 1)}


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("pipeline.toml", {"whole"}),
        ("passes/fold_phis.py", {"whole", "without_defaults"}),
        ("passes/merge_ifs.py", {"whole", "without_defaults"}),
        ("passes/__init__.py", {"whole", "without_defaults"}),
        ("frontends/spirv/binary.py", {"whole", "without_defaults"}),
        ("passes/cse.py", EVERYTHING),  # The targets clean up with it.
        ("runner.py", EVERYTHING),
        ("ir/printer.py", EVERYTHING),
    ],
)
def test_an_edit_changes_the_fingerprints_of_what_uses_the_file(path, expected):
    assert changed(SOURCES, SOURCES | {path: SOURCES[path] + b"\n# edited\n"}) == expected


def test_the_files_of_the_targets_are_in_the_back_end():
    paths = [path for path in SOURCES if path.startswith("targets/") and not path.endswith("__init__.py")][::7]
    back_end = fingerprints_of(SOURCES).back_end

    assert len(paths) > 8
    assert [
        path for path in paths if fingerprints_of(SOURCES | {path: SOURCES[path] + b"\n"}).back_end == back_end
    ] == []


def test_the_compiler_imports_itself_only_in_ways_that_the_fingerprint_follows():
    for path, text in SOURCES.items():
        if path.endswith(".py"):
            assert b"__import__" not in text, path
            for node in ast.walk(ast.parse(text)):
                if isinstance(node, ast.ImportFrom) and not node.level:
                    assert node.module.split(".")[0] not in ("shaderdelta", "compiler"), path


@pytest.mark.parametrize(
    "line",
    [
        "from .extra import helper",
        "from .extra.helper import run as go",
        "from .extra import (\n    other,  # not (this)\n    helper as renamed,\n)",
        "def late():\n    from .extra.helper import run",
        "from .extra import exported",
        "from .extra import *",
        "from .extra.finder import found",
    ],
)
def test_imports_are_followed_however_they_are_written(line):
    sources = {"back_end.py": line.encode(), "extra/helper.py": b"", "extra/other.py": b"", "unused.py": b""}
    sources["extra/__init__.py"] = b"from .helper import run as exported"
    sources["extra/finder.py"] = b"found = import_module(name, __package__)"

    assert changed(sources, sources | {"extra/helper.py": b"run = 1"}) == EVERYTHING
    assert "back_end" not in changed(sources, sources | {"unused.py": b"run = 1"})


KNOBS = {"back_end.py": b'LIMIT = Knob("a.limit", 4, "", maximum=9)\nMODE = Knob(\n  "a.mode",\n  "web",\n  "",\n)'}


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        (b"4,", b"1_000,", {"whole"}),
        (b'"web"', b'"per-arm"', {"whole"}),
        (b"4,", b"True,", EVERYTHING),
        (b"4,", b"4 + OTHER,", EVERYTHING),
        (b"maximum=9", b"maximum=8", EVERYTHING),
    ],
)
def test_only_a_knobs_default_is_left_out(old, new, expected):
    assert changed(KNOBS, edited(KNOBS, "back_end.py", old, new)) == expected


def test_defaults_count_once_some_code_reads_one():
    sources = KNOBS | {"some_pass.py": b"TWICE = 2 * LIMIT.default"}
    assert changed(sources, edited(sources, "back_end.py", b"4,", b"5,")) == EVERYTHING
