"""The built-in adapter keeps each fault to one shader, leaves no process behind, and compiles nothing twice."""

import json
import os
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from shaderdelta.compiler.cache import Cache, cache_key
from shaderdelta.corpus import Rejection, Shader
from shaderdelta.support.errors import UserError
from shaderdelta.toolchains import Settings, ToolchainError, open_toolchain
from testkit.programs import require_program
from testkit.waiting import wait_until

PLAIN = {"knobs": {}}


@pytest.fixture
def compiler(tmp_path):
    folder = tmp_path / "src" / "unruly"
    folder.mkdir(parents=True)
    shutil.copy(Path(__file__).with_name("unruly_compiler.py"), folder / "__main__.py")
    return folder


def opened(compiler, **settings):
    checkout = compiler.parents[1]
    settings = {"cache_dir": checkout / "cache", "jobs": 1} | settings
    return open_toolchain("builtin", Settings(checkout=checkout, compiler_folder="src/unruly", **settings))


def measure(toolchain, *orders, configurations=(PLAIN,), targets=("vega",), **options):
    shaders = [Shader(f"{index}.ir", "app", "ir", order.encode()) for index, order in enumerate(orders)]
    return [
        program for programs in toolchain.measure(shaders, configurations, targets, **options) for program in programs
    ]


def edit(compiler, old, new):
    main = compiler / "__main__.py"
    main.write_text(main.read_text().replace(old, new))


def stuck_pids(compiler):
    return wait_until((compiler / "pids").read_text, ignoring=FileNotFoundError).split()


def have_ended(pids):
    command = [require_program("ps", package="procps"), "-o", "stat=", "-p", ",".join(pids)]
    states = subprocess.run(command, capture_output=True, text=True).stdout
    return all(state.startswith("Z") for state in states.split())


def test_results_come_in_order_from_a_few_long_lived_children(compiler):
    with opened(compiler, jobs=3) as toolchain:
        programs = measure(toolchain, *("x" * length for length in [*range(1, 500), 3_000_000]))
    assert [program.metrics["instructions"] for program in programs] == [*range(1, 500), 3_000_000]
    pids = {str(program.metrics["pid"]) for program in programs}
    assert len(pids) <= 3
    assert have_ended(pids)


def test_a_crash_or_a_bad_answer_costs_only_its_shader(compiler):
    with opened(compiler, memory_limit=512 << 20) as toolchain:
        programs = measure(toolchain, "a", "crash", "chatter", "hoard", "forget", "b")
    assert [program.status for program in programs] == ["ok", "failed", "ok", "failed", "failed", "ok"]
    assert programs[1].error == "the compiler crashed (Segmentation fault): assertion failed: phi has no input"
    assert programs[3].error.startswith("the compiler exited with status 1: MemoryError\n")


def test_a_crash_costs_only_the_configuration_that_causes_it(compiler):
    with opened(compiler) as toolchain:
        programs = measure(
            toolchain, "a", configurations=[PLAIN, {"knobs": {"crash": True}}, {"knobs": {"padding": 5}}]
        )
    outcomes = [(program.configuration, program.metrics.get("instructions")) for program in programs]
    assert outcomes == [(0, 1), (1, None), (2, 6)]


def test_a_hang_is_killed_with_its_own_children_and_is_never_cached(compiler):
    with opened(compiler, time_limit=2) as toolchain:
        programs = measure(toolchain, "hang", "a")
        assert [program.status for program in programs] == ["timeout", "ok"]
        wait_until(lambda: have_ended(stuck_pids(compiler)))
    edit(compiler, '"hang"', '"mended"')
    with opened(compiler) as toolchain:
        assert [program.status for program in measure(toolchain, "hang")] == ["ok"]


def test_a_check_that_takes_too_long_leaves_the_metrics_and_is_not_cached(compiler):
    with opened(compiler, time_limit=1) as toolchain:
        programs = measure(toolchain, "hard to verify", "hard to verify", verify=True)
    outcomes = [(each.status, each.metrics["instructions"], each.verified, each.cached) for each in programs]
    assert outcomes == [("ok", 14, "inconclusive", False)] * 2


def test_closing_stops_a_compile_without_blaming_the_shader(compiler):
    with ThreadPoolExecutor(1) as thread:
        with opened(compiler) as toolchain:
            measuring = thread.submit(measure, toolchain, "hang")
            pids = stuck_pids(compiler)
        with pytest.raises(ToolchainError, match="closed"):
            measuring.result()
    wait_until(lambda: have_ended(pids))


def test_a_stuck_child_does_not_outlive_a_killed_parent(compiler):
    script = "from pathlib import Path; import sys; from tests.toolchains.test_builtin import *;"
    script += "measure(opened(Path(sys.argv[1])), 'hang')"
    with subprocess.Popen([sys.executable, "-c", script, compiler], cwd=Path(__file__).parents[2]) as parent:
        try:
            pids = stuck_pids(compiler)
            assert not have_ended(pids)
        finally:
            parent.kill()
    wait_until(lambda: have_ended(pids))


def test_children_see_no_secrets_and_start_no_blas_threads(compiler, monkeypatch):
    for name in ["SHADERDELTA_DATABASE_URL", "PGPASSWORD", "CI_JOB_TOKEN"]:
        monkeypatch.setenv(name, "swordfish")
    with opened(compiler) as toolchain:
        (program,) = measure(toolchain, "a", emit=["asm"])
    assert "swordfish" not in program.asm
    assert json.loads(program.asm)["OPENBLAS_NUM_THREADS"] == "1"


def test_only_what_the_cache_lacks_is_compiled(compiler):
    padded = {"knobs": {"padding": 5}}
    with opened(compiler) as toolchain:
        cold = measure(toolchain, "a")
    with opened(compiler) as toolchain:
        assert measure(toolchain, "a") == cold
        programs = measure(toolchain, "bb", "a", configurations=[padded, PLAIN])
        assert [(program.shader, program.metrics["instructions"], program.cached) for program in programs] == [
            ("0.ir", 7, False),
            ("0.ir", 2, False),
            ("1.ir", 6, False),
            ("1.ir", 1, True),
        ]
        for change in [{"targets": ["gen9"]}, {"verify": True}, {"emit": ["asm"]}]:
            assert not measure(toolchain, "a", **change)[0].cached
    assert (compiler / "compiled").read_text().splitlines()[:3] == ["a 1x1", "bb 2x1", "a 1x1"]
    edit(compiler, '"first"', '"second"')
    with opened(compiler) as toolchain:
        assert not measure(toolchain, "a")[0].cached


def test_a_request_that_the_compiler_cannot_serve_is_asked_again_next_time(compiler):
    with opened(compiler) as toolchain:
        programs = measure(toolchain, "refuse", "refuse")
    assert [(program.error, program.cached) for program in programs] == [("out of memory", False)] * 2


def test_a_damaged_or_unwritable_cache_only_costs_time(compiler, tmp_path):
    with opened(compiler) as toolchain:
        measure(toolchain, "a")
        index_and_result = list((tmp_path / "cache").glob("*/*"))
        assert len(index_and_result) == 2
        for entry in index_and_result:
            entry.write_bytes(entry.read_bytes()[:-3])
            assert [(program.status, program.cached) for program in measure(toolchain, "a")] == [("ok", False)]
            assert measure(toolchain, "a")[0].cached
    with opened(compiler, cache_dir=entry) as toolchain:
        assert measure(toolchain, "a")[0].status == "ok"


def test_the_cache_forgets_what_has_long_gone_unused(tmp_path):
    cache = Cache(tmp_path)
    cache.put(cache_key("unused"), 1)
    cache.put(cache_key("used"), 2)
    for entry in tmp_path.glob("*/*"):
        os.utime(entry, (0, 0))
    cache.get(cache_key("used"))
    cache.prune()
    assert (cache.get(cache_key("unused")), cache.get(cache_key("used"))) == (None, 2)


def test_a_rejected_shader_gets_a_program_for_every_target(compiler):
    shader = Shader.rejected("a.frag", "app", Rejection("failed", "the file is empty"))
    with opened(compiler) as toolchain:
        (programs,) = toolchain.measure([shader], [PLAIN], ["vega", "gen9"])
    assert [(program.target, program.error) for program in programs] == [
        ("vega", "the file is empty"),
        ("gen9", "the file is empty"),
    ]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("import base64", "import base64 (", "while starting, the compiler exited with status 1: SyntaxError"),
        ('"protocol": 1', '"protocol": 2', "speaks protocol 2"),
        ('"knobs": []', '"knobs": [{}]', "greeting is incomplete"),
    ],
)
def test_a_compiler_that_does_not_start_is_one_clear_error(compiler, old, new, message):
    edit(compiler, old, new)
    with opened(compiler) as toolchain, pytest.raises(ToolchainError, match=message):
        measure(toolchain, "a")


def test_a_checkout_without_a_compiler_says_what_is_missing(tmp_path):
    with (
        opened(tmp_path / "src" / "unruly") as toolchain,
        pytest.raises(ToolchainError, match=r"main__\.py is missing"),
    ):
        toolchain.describe()


def test_results_of_two_compilers_are_never_mixed(compiler):
    with opened(compiler) as toolchain:
        measure(toolchain, "crash")
        edit(compiler, '"first"', '"second"')
        with pytest.raises(ToolchainError, match="changed while it was in use"):
            measure(toolchain, "a")


def test_two_edits_within_a_second_are_both_run(compiler):
    moment = time.time() + 60  # Still recent, however slowly this test runs.
    for old, new in [("first", "again"), ("again", "third")]:
        edit(compiler, f'"{old}"', f'"{new}"')
        os.utime(compiler / "__main__.py", (moment, moment))
        with opened(compiler) as toolchain:
            assert toolchain.describe().fingerprint == new


def test_having_no_target_is_an_error_and_not_a_success(compiler):
    with opened(compiler) as toolchain, pytest.raises(UserError, match="no target"):
        measure(toolchain, "a", targets=[])


def test_misspelt_names_get_a_suggestion(compiler):
    with opened(compiler) as toolchain, pytest.raises(UserError, match="Did you mean 'gen9'"):
        measure(toolchain, "a", targets=["gen8"])
    with pytest.raises(UserError, match="Did you mean 'builtin'"):
        open_toolchain("built-in")


def test_compilers_start_side_by_side(tmp_path):
    (tmp_path / "compiler").mkdir()
    (tmp_path / "compiler/__main__.py").write_text("""
import glob, json, os, time
open(f"started{os.getpid()}", "w").close()
deadline = time.monotonic() + 20
while len(started := glob.glob("started*")) < 2 and time.monotonic() < deadline:
    time.sleep(0.01)
print(json.dumps({"protocol": 1, "fingerprint": f"saw {len(started)}", "targets": [], "knobs": []}))
""")

    def fingerprint(_):
        with open_toolchain("builtin", Settings(checkout=tmp_path, jobs=1)) as toolchain:
            return toolchain.describe().fingerprint

    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(fingerprint, range(2))) == ["saw 2", "saw 2"]
