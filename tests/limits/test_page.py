"""docs/reference/limits.md, which is generated, leaves out no limit of the compiler's and holds for every part."""

from docs import generate
from shaderdelta.compiler import limits
from shaderdelta.toolchains import interface
from shaderdelta.tracker import patched_trees, settings
from shaderdelta.tracker.reviews import patch_files


def test_every_limit_of_the_compiler_is_on_the_page():
    assert {name for name in vars(limits) if name.isupper()} == set(generate.COMPILER_LIMITS)


def test_a_size_is_never_rounded():
    assert [generate.size(each) for each in (8 << 10, 1536 << 20, 2**32 - 1)] == [
        "8 KiB",
        "1,536 MiB",
        "4,294,967,295 bytes",
    ]


def test_a_limit_that_two_parts_keep_is_the_same_in_both():
    assert patched_trees.MAX_DIFF_SIZE == patch_files.MAX_INPUT_SIZE
    assert interface.Settings().time_limit == settings.Settings.model_fields["time_limit"].default
