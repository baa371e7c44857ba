"""However the compiler reaches a default or a module, an edit of it is never hidden by the cache."""

import shutil

import pytest

from shaderdelta.corpus import bundled_corpus, find_shaders
from shaderdelta.toolchains import Settings, open_toolchain
from testkit.programs import ROOT

SHADERS = find_shaders(["linear_algebra/huber.comp", "linear_algebra/smooth_clip.comp"], base=bundled_corpus())
EXTRA_PASS = """
from ..knobs import Knob
from ..runner import module_pass

NUMBER = 1
LIMIT = Knob("extra.limit", 1, "A limit.")


@module_pass(LIMIT)
def extra(context):
    "Do nothing."
"""
# Adds a metric to every program, whose value is computed once a process.
PROBE = """
{imports}
from functools import cache
from importlib import import_module

probe, original = cache(lambda: {number}), generate


def generate(*args):
    variants = original(*args)
    for variant in variants:
        variant.code.metrics["probe"] = probe()
    return variants
"""
IMPORTED = "from .passes import extra"
LATE_IMPORT = "def late():\n    from .passes import extra\n    return extra.NUMBER"


@pytest.mark.parametrize(
    ("imports", "number", "edited"),
    [
        (IMPORTED, "extra.NUMBER", "NUMBER = 1"),
        (LATE_IMPORT, "late()", "NUMBER = 1"),
        ("", "import_module('.passes.extra', __package__).NUMBER", "NUMBER = 1"),
        (IMPORTED + "\nEARLY = getattr(extra.LIMIT, 'def' + 'ault')", "EARLY", '"extra.limit", 1'),
        (IMPORTED, "Knobs({})[extra.LIMIT]", '"extra.limit", 1'),
    ],
    ids=["import", "import in a function", "import by name", "default read on import", "default read later"],
)
def test_an_edit_reaches_the_result(tmp_path, imports, number, edited):
    compiler = shutil.copytree(ROOT / "compiler", tmp_path / "compiler")
    back_end = compiler / "back_end.py"
    back_end.write_text(back_end.read_text() + PROBE.format(imports=imports, number=number))

    def probes(extra_pass):
        (compiler / "passes/extra.py").write_text(extra_pass)
        with open_toolchain("builtin", Settings(checkout=tmp_path, cache_dir=tmp_path / "cache", jobs=1)) as toolchain:
            measured = toolchain.measure(SHADERS, [toolchain.configure({})], ["vega"])
            return [program.metrics["probe"] for programs in measured for program in programs]

    assert probes(EXTRA_PASS) == [1, 1]
    assert probes(EXTRA_PASS.replace(edited, edited.replace("1", "2"))) == [2, 2]


# Gives every program a warning before the first pass.
EARLY_PROBE = """
{imports}
NUMBER, original = 0, _translate


def _translate(*args):
    module = original(*args)
    module.warnings.append(str({number}))
    return module
"""


@pytest.mark.parametrize(
    ("imports", "number", "in_late_pass", "resumes"),
    [
        ("", "0", "", True),
        ("from ...passes import extra", "extra.NUMBER", "", False),
        ("from importlib import import_module", "import_module('...passes.extra', __package__).NUMBER", "", False),
        ("", "NUMBER", "from ..frontends.spirv import program\nprogram.NUMBER = NUMBER", False),
    ],
    ids=["unrelated", "import", "import by name", "patched on import"],
)
def test_an_edit_to_a_late_pass_resumes_unless_it_reaches_back(tmp_path, imports, number, in_late_pass, resumes):
    compiler = shutil.copytree(ROOT / "compiler", tmp_path / "compiler")
    front_end = compiler / "frontends/spirv/program.py"
    front_end.write_text(front_end.read_text() + EARLY_PROBE.format(imports=imports, number=number))

    def outcome(extra_pass, target):
        (compiler / "passes/extra.py").write_text(extra_pass + in_late_pass)
        with open_toolchain("builtin", Settings(checkout=tmp_path, cache_dir=tmp_path / "cache", jobs=1)) as toolchain:
            ((program, *_),) = toolchain.measure(SHADERS[:1], [toolchain.configure({})], [target])
            return list(program.warnings), program.cached

    assert outcome(EXTRA_PASS, "vega") == (["0" if resumes else "1"], False)
    # With another target, only a checkpoint can come from the cache.
    assert outcome(EXTRA_PASS.replace("NUMBER = 1", "NUMBER = 2"), "rdna2") == (["0" if resumes else "2"], resumes)


def test_the_compiler_as_it_stands_reads_no_default_and_imports_nothing_late(tmp_path):
    """Either would be safe, but would switch the cache off."""
    with open_toolchain("builtin", Settings(cache_dir=tmp_path, jobs=1)) as toolchain:
        configuration, targets = toolchain.configure({}), toolchain.describe().targets
        shaders = [*SHADERS[:1], *find_shaders(["ui/quad.vert", "terrain/sky_day.frag"], base=bundled_corpus())]

        def cached(**options):
            measured = toolchain.measure(shaders, [configuration], targets, **options)
            return {program.cached for programs in measured for program in programs}

        assert cached() == {False}
        # Asking for more misses the cache of whole results, and then finds the machine code.
        assert cached(emit=["ir"]) == {True}
