"""Knobs that name a constant in a source file."""

import pytest

from shaderdelta.support.errors import InputError
from shaderdelta.toolchains.scripts.constants import SourceConstant
from testkit.projects import command
from tests.command.conftest import source_with


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (b"#define LIMIT 8\n#define OTHER_LIMIT 8", b"#define LIMIT 16\n#define OTHER_LIMIT 8"),
        (b"#  define LIMIT (0x20u) /* why */\r\n", b"#  define LIMIT (16u) /* why */\r\n"),
        (b"if (LIMIT == 3) \xff;\nconst int LIMIT =\n  -4;", b"if (LIMIT == 3) \xff;\nconst int LIMIT =\n  16;"),
        (b"enum { LIMIT = 2 };", b"enum { LIMIT = 16 };"),
    ],
)
def test_only_the_value_is_edited(before, after):
    assert SourceConstant(file="a.c", constant="LIMIT").edit(before, 16).content == after


@pytest.mark.parametrize(
    ("source", "cause"),
    [(b"#define LIMIT 4 * 1024\n", "has it 0 times"), (b"#define LIMIT 4\n\n#define LIMIT 5", r"\(lines 1, 3\)")],
)
def test_a_constant_must_match_once(source, cause):
    with pytest.raises(InputError, match=cause):
        SourceConstant(file="a.c", constant="LIMIT").edit(source, 16)


def test_a_constant_is_edited_only_where_it_is_set(built):
    table = "constants.gain = { file = 'src/toy.c', pattern = 'size - (\\d+) \\* folded' }\nknobs.threshold"
    built.edit_settings("knobs.threshold", table)
    built.repository.commit("Gain more", source_with("size - 10 *", "size - 20 *"))

    report = command("compare", "HEAD", "HEAD:gain=30").stdout
    assert "total instructions in shared programs: 980 -> 970" in report
    assert "src/toy.c:32 edited from `printf(" in report
    assert "gain" in command("knobs").stdout

    started = built.builds_started()
    assert "must be a number" in command("compare", "HEAD", "HEAD:gain=system(1)", expect=2).stderr
    built.repository.commit("Rewrite it", source_with("size - 10 * folded", "size"))
    assert "has it 0 times" in command("compare", "HEAD", "HEAD:gain=30", expect=2).stderr
    assert built.builds_started() == started
    assert built.repository.git("status", "--short") == ""
