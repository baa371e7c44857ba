"""Which edits of the compiler leave which results standing."""

from dataclasses import fields

import pytest

from shaderdelta.compiler.fingerprints import fingerprints_of, read_sources
from shaderdelta.compiler.ir import Block, Function, If, Instr, Loop, Module, Phi, Value, Variable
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
        ("driver.py", EVERYTHING),  # It calls the back end, and says what is kept of it.
        ("cache.py", EVERYTHING),
        ("ir/printer.py", EVERYTHING),
    ],
)
def test_an_edit_changes_the_fingerprints_of_what_uses_the_file(path, expected):
    assert changed(SOURCES, SOURCES | {path: SOURCES[path] + b"\n# edited\n"}) == expected


def test_a_default_can_move_in_the_compiler_as_it_stands():
    moved = edited(SOURCES, "passes/fold_phis.py", b'"fold_phis.threshold", 4', b'"fold_phis.threshold", 5')
    assert changed(SOURCES, moved) == {"whole"}


def test_the_files_of_the_targets_are_in_the_back_end():
    paths = [path for path in SOURCES if path.startswith("targets/") and not path.endswith("__init__.py")][::7]
    back_end = fingerprints_of(SOURCES).back_end

    assert len(paths) > 8
    assert [
        path for path in paths if fingerprints_of(SOURCES | {path: SOURCES[path] + b"\n"}).back_end == back_end
    ] == []


def test_every_file_counts_but_those_that_tools_leave_behind(tmp_path):
    kept = ["back_end.py", "targets/latencies.yaml", "passes/rules"]
    litter = ["__pycache__/a.cpython-311.pyc", ".a.py.swp", "a.py~", "#a.py#", "a.py.orig", ".mypy_cache/a.json"]
    for name in kept + litter:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()

    sources = read_sources(tmp_path)

    assert sorted(sources) == sorted(kept)
    assert changed(sources, sources | {"targets/latencies.yaml": b"fma: 4"}) == EVERYTHING


@pytest.mark.parametrize(
    "line",
    [
        "from shaderdelta.compiler.helper import run",
        "import compiler.helper",
        "from compiler import helper",
        "helper = __import__(name)",
    ],
)
def test_after_an_import_that_cannot_be_followed_every_file_is_in_the_back_end(line):
    sources = {"back_end.py": b"from . import target", "target.py": line.encode(), "helper.py": b""}
    assert changed(sources, sources | {"helper.py": b"run = 1"}) == EVERYTHING


def test_a_package_may_give_a_name_that_one_of_its_files_also_has():
    sources = {"back_end.py": b"from .machine import allocate", "machine/allocate.py": b"", "machine/linear.py": b""}
    sources["machine/__init__.py"] = b"from .linear import allocate"
    assert changed(sources, sources | {"machine/linear.py": b"allocate = 1"}) == EVERYTHING


@pytest.mark.parametrize(
    "line",
    [
        "from .extra import helper",
        "from .extra.helper import run as go",
        "from .extra import (\n    other,  # not (this)\n    helper as renamed,\n)",
        "def late():\n    from .extra.helper import run",
        "if FAST: from .extra.helper import run",
        "from .extra.helper \\\n    import run",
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


@pytest.mark.parametrize("line", [b"TWICE = 2 * LIMIT.default", b"return knob.default", b"Runner(module, Knobs({}))"])
def test_defaults_count_once_some_code_reads_one(line):
    sources = KNOBS | {"some_pass.py": line}
    assert changed(sources, edited(sources, "back_end.py", b"4,", b"5,")) == EVERYTHING


def test_the_ir_has_no_field_that_its_text_could_miss():
    """Machine code is reused by the IR's text. Once `format_module` prints a new field, add it here."""
    found = {kind: kind.__slots__ for kind in (Value, Variable, Instr, Phi, Block, If, Loop)}
    found |= {Function: vars(Function("main")), Module: [field.name for field in fields(Module)]}

    assert {kind: " ".join(sorted(names)) for kind, names in found.items()} == {
        Value: "instr type uses",
        Variable: "array_lengths binding count initializer name read_only size uniform_index",
        Instr: "args attrs block next op prev result results",
        Phi: "sources",
        Block: "first last next phis preds prev region succs terminator",
        If: "after before hint orelse then",
        Loop: "after before body factor hint",
        Function: "body name params result_types variables",
        Module: "callees entry stage variables warnings workgroup_size",
    }
