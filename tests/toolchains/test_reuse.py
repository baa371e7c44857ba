"""Reuse from one commit of the real compiler to the next spares work, and never changes a result."""

import random
import shutil

import pytest

from shaderdelta.corpus import bundled_corpus, find_shaders
from shaderdelta.toolchains import Settings, ToolchainError, open_toolchain
from testkit.programs import ROOT

NAMES = [
    "linear_algebra/huber.comp",
    "linear_algebra/smooth_clip.comp",
    "particles/lifecycle.comp",
]
SHADERS = find_shaders(NAMES, base=bundled_corpus())


def measure(toolchain, knobs=(), targets=("vega",), **options):
    measured = toolchain.measure(SHADERS, [toolchain.configure(dict(knobs))], targets, emit=["asm", "ir"], **options)
    return [program for programs in measured for program in programs]


@pytest.fixture
def checkout(tmp_path):
    shutil.copytree(ROOT / "compiler", tmp_path / "compiler")
    return tmp_path


def measure_at(checkout, cached=True):
    settings = Settings(checkout=checkout, cache_dir=checkout / "cache" if cached else None, jobs=1)
    with open_toolchain("builtin", settings) as toolchain:
        return measure(toolchain)


def edit(checkout, path, old, new):
    file = checkout / "compiler" / path
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new, 1))


def test_results_under_other_knob_values_equal_cold_ones(tmp_path):
    rng = random.Random(3)
    choices = {
        "fold_phis.threshold": range(9),
        "fold_phis.budget": ["total", "total", "per-arm"],
        "unroll.max_trips": [2, 32],
        "vega.schedule": [True, True, False],
        "gen9.estimator": ["whole-program", "per-block"],
    }
    reused = []
    with (
        open_toolchain("builtin", Settings(cache_dir=tmp_path, jobs=1)) as warm,
        open_toolchain("builtin", Settings(jobs=1)) as cold,
    ):
        for _ in range(8):
            knobs = {knob: rng.choice(values) for knob, values in choices.items()}
            programs = measure(warm, knobs, ["vega", "gen9"])
            assert programs == measure(cold, knobs, ["vega", "gen9"])
            reused += [program.cached for program in programs]

    assert len(reused) / 2 < sum(reused) < len(reused)


def test_a_commit_pays_only_for_what_it_changes(checkout):
    first = measure_at(checkout)
    assert {(program.status, program.cached) for program in first} == {("ok", False)}

    edit(checkout, "passes/fold_phis.py", '"fold_phis.threshold", 4', '"fold_phis.threshold", 6')
    moved = measure_at(checkout)
    unchanged = [new.asm == old.asm for old, new in zip(first, moved, strict=True)]
    assert any(unchanged) and not all(unchanged)
    assert all(program.cached for program in moved)
    assert [program.seconds is None for program in moved] == unchanged  # The others resume from a checkpoint.
    assert moved == measure_at(checkout, cached=False)

    # The late passes run again, and lead back to the first commit's IR.
    edit(checkout, "passes/fold_phis.py", "knobs.allows(THRESHOLD, cost)", "cost <= 4")
    back = measure_at(checkout)
    assert back == first
    assert all(program.cached for program in back)

    edit(checkout, "targets/target.py", '{block.cycles.label}:"', '{block.cycles.label}: ; edited"')
    assert all("; edited" in program.asm and not program.cached for program in measure_at(checkout))


def test_a_file_saved_while_the_compiler_runs_leaves_nothing_under_the_old_fingerprint(checkout):
    with open_toolchain("builtin", Settings(checkout=checkout, cache_dir=checkout / "cache", jobs=1)) as toolchain:
        toolchain.describe()
        # A front end is loaded only with its first shader.
        edit(checkout, "frontends/spirv/__init__.py", "from .", "half saved (\nfrom .")
        with pytest.raises(ToolchainError, match="changed while it was in use"):
            measure(toolchain)

    assert list(checkout.glob("cache/*/*")) == []
