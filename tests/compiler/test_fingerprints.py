"""Which parts of the compiler's source a fingerprint leaves out. tests/toolchains/test_reuse.py edits a real one."""

from dataclasses import fields

import pytest

from shaderdelta.compiler.fingerprints import only_defines_names, without_defaults
from shaderdelta.compiler.ir import Block, Function, If, Instr, Loop, Module, Phi, Value, Variable
from shaderdelta.compiler.sources import read_sources


def test_every_file_counts_but_those_that_tools_leave_behind(tmp_path):
    kept = ["back_end.py", "targets/latencies.yaml", "passes/rules"]
    litter = ["__pycache__/a.cpython-311.pyc", ".a.py.swp", "a.py~", "#a.py#", "a.py.orig", ".mypy_cache/a.json"]
    for name in kept + litter:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    assert sorted(read_sources(tmp_path)) == sorted(kept)


SOURCE = """
é = 'Knob("limit", 4, "")'; LIMIT = Knob("limit", 4, "", maximum=9); OTHER = Knob("other", 7, "")
MODE = Knob(
    "mode",  # a comment
    'web',
    "",
)
"""
DEFAULTS = {"limit": 4, "mode": "web"}


@pytest.mark.parametrize(
    ("old", "new", "defaults", "is_same"),
    [
        ('4, "", max', '1_000, "", max', {"limit": 1000}, True),
        ("'web'", '"per-arm"', {"mode": "per-arm"}, True),
        ('4, "", max', 'True, "", max', {"limit": True}, False),
        ('4, "", max', '2 + 2, "", max', {}, False),
        ("maximum=9", "maximum=8", {}, False),
        ("""4, "")'""", """5, "")'""", {}, False),
        ("7", "8", {}, False),
    ],
)
def test_only_the_literal_default_of_a_listed_knob_is_left_out(old, new, defaults, is_same):
    edited = without_defaults(SOURCE.replace(old, new).encode(), DEFAULTS | defaults)
    assert (edited == without_defaults(SOURCE.encode(), DEFAULTS)) == is_same


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("from . import a\nX: dict[int, int] = {1: a.B}\nK = Knob('k', 1, '')", True),
        ("@function_pass(K)\ndef f(x=1):\n    a.B = g()", True),
        ("class C:\n    @property\n    def f(self):\n        g()", True),
        ("a.B = 1", False),
        ("TABLE[1] = 2", False),
        ("del TABLE[1]", False),
        ("TABLE += [1]", False),
        ("X = TABLE.pop()", False),
        ("@register\ndef f(): ...", False),
        ("@TABLE.register('a')\ndef f(): ...", False),
        ("def f(x=g()): ...", False),
        ("class C:\n    g()", False),
        ("half saved (", False),
    ],
)
def test_a_late_pass_is_left_out_only_if_importing_it_changes_nothing_else(source, expected):
    assert only_defines_names(source.encode()) == expected


def test_the_ir_has_no_field_that_its_text_could_miss():
    """Machine code is reused by the IR's text. Once `format_module` prints a new field, add it here."""
    found = {kind: kind.__slots__ for kind in (Value, Variable, Instr, Phi, Block, If, Loop)}
    found |= {Function: vars(Function("main")), Module: [field.name for field in fields(Module)]}

    assert {kind: " ".join(sorted(names)) for kind, names in found.items()} == {
        Value: "instr is_literal type uses",
        Variable: "array_lengths binding count initializer name read_only size uniform_index",
        Instr: "args attrs block next op prev result results",
        Phi: "sources",
        Block: "first last next phis preds prev region succs terminator",
        If: "after before hint orelse then",
        Loop: "after before body factor hint",
        Function: "body name params result_types variables",
        Module: "callees entry stage variables warnings workgroup_size",
    }
