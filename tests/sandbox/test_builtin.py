"""Patches to a compiler in Python."""

import fcntl
import subprocess
import sys
from contextlib import suppress

import pytest

from shaderdelta.toolchains import BuildError, Settings
from shaderdelta.toolchains.sandbox.toolchain import SandboxedToolchain
from shaderdelta.toolchains.sandbox.view import View
from shaderdelta.tracker.runs import load_measurements
from shaderdelta.tracker.traces import stored_programs
from testkit.projects import TOY_COMPILER, GitFolder, command, measure, threshold
from testkit.waiting import wait_until
from tests.sandbox.conftest import latest_patched_run, reached_by, write_patch

MAIN = "compiler/__main__.py"
DESCRIBE = """
import pathlib, sys
from shaderdelta.toolchains.sandbox.toolchain import SandboxedToolchain, Settings, View
SandboxedToolchain(Settings(checkout=pathlib.Path(sys.argv[1])), "builtin", View(sys.argv[1:]), "").describe()
"""


def compiler_with(*replacements):
    source = TOY_COMPILER
    for old, new in replacements:
        assert source.count(old) == 1
        source = source.replace(old, new)
    return {MAIN: source}


def test_a_patch_reaches_only_what_the_settings_name(project, surroundings, tmp_path):
    project.write({"tools/table": "dummy", ".env": "dummy"})
    project.commit("Add files")
    own = {
        "state": project.folder / ".shaderdelta/shaderdelta.db",
        "corpus": project.folder / "shaders/sky/stars.ir",
        "repository": project.folder / ".git/config",
        "variables": project.folder / ".env",
        "named": project.folder / "tools/table",
    }
    probe = ("def configure(", surroundings.probe(**own) + "def configure(")
    files = compiler_with(probe, ('"spills": 0,', '"spills": 0, **reached(),'), ("SAVING = 10", "SAVING = 30"))
    patch = write_patch(project, files, tmp_path / "probe.patch")

    project.configure(sandbox_paths=["."], verify="never")
    assert "990 -> 970" in command("review", patch, "--jobs", 1).stdout
    assert reached_by(latest_patched_run(project.folder)[1]) == {"named"}
    assert not surroundings.written.exists()

    project.configure(sandbox=False, verify="never")
    command("review", patch, "--jobs", 1)
    assert reached_by(latest_patched_run(project.folder)[1]) == {*own, *surroundings.files, "listener", "process"}
    assert surroundings.written.exists()


def test_a_patch_cannot_change_a_later_commits_result(project, surroundings, tmp_path):
    """It gives the later commit's fingerprint and code hashes, with other numbers, assembly and verdicts."""
    later = compiler_with(("SAVING = 10", "SAVING = 20"))
    lying = compiler_with(
        ("SAVING = 10", "SAVING = 20"),
        ("    if verify and is_wrong:", '    code["asm"] = "a lie"\n    if verify:'),
        ('"asm": asm}\n', '"asm": asm}\n    metrics |= {"instructions": 1, "program_id": 1, "result": 1}\n'),
        ("Path(__file__).read_bytes()", f"{later[MAIN].encode()!r}"),
    )
    command("review", write_patch(project, lying, tmp_path / "lie.patch"), "--jobs", 1)
    run, rows = latest_patched_run(project.folder)
    assert {row["shader"]: row["status"] for row in rows}["sky/clouds.ir"] == "miscompiled"
    command("db", "prune", "--older-than", 30)
    assert "a lie" in command("explain", "HEAD", f"run:{run.id}", "sky/clouds.ir").stdout

    project.commit("Save more", later)
    report = command("compare", "HEAD~", "HEAD").stdout
    assert "total instructions in shared programs: 990 -> 980" in report
    assert "miscompiled" not in report.lower()
    tracker = project.tracker()
    (honest,) = stored_programs(tracker, load_measurements(tracker, *measure(tracker)), ["sky/clouds.ir"]).values()
    assert honest.code_hash in {row["code_hash"] for row in rows}
    assert "'instructions': 80" in honest.assembly


def test_without_a_sandbox_only_a_patch_that_changes_code_is_refused(project, tmp_path, monkeypatch):
    code = write_patch(project, compiler_with(("SAVING = 10", "SAVING = 20")), tmp_path / "code.patch")
    pipeline = write_patch(project, threshold(4), tmp_path / "pipeline.patch")
    project.git("switch", "--quiet", "--create", "mine")
    mine = project.commit("Save more", compiler_with(("SAVING = 10", "SAVING = 30")))
    project.git("switch", "--quiet", "main")
    monkeypatch.setattr("shaderdelta.toolchains.sandbox.bubblewrap.system_program", lambda name: None)

    assert "Install bubblewrap" in command("review", code, expect=2).stderr
    assert "PROBLEM Sandbox" in command("doctor", expect=2).stdout
    assert "990 -> 970" in command("review", pipeline).stdout
    assert "990 -> 970" in command("review", "main..mine").stdout
    project.git("branch", "--quiet", "-D", "mine")  # Now it is like a merge request that was fetched.
    assert "Install bubblewrap" in command("review", f"main..{mine}", expect=2).stderr

    (refusing := tmp_path / "bwrap").write_text("#!/bin/sh\necho 'bwrap: no permission' >&2; exit 1")
    refusing.chmod(0o755)
    monkeypatch.setattr("shaderdelta.toolchains.sandbox.bubblewrap.system_program", lambda name: str(refusing))
    assert "none starts here (bwrap: no permission)" in command("review", code, expect=2).stderr


def test_a_branch_that_was_fetched_needs_the_sandbox_and_one_that_was_pushed_does_not(project, tmp_path, monkeypatch):
    theirs = GitFolder(tmp_path / "theirs")
    theirs.git("pull", "--quiet", project.folder, "main")
    theirs.git("switch", "--quiet", "--create", "topic")
    for saving in (20, 30):
        theirs.commit("Save more", compiler_with(("SAVING = 10", f"SAVING = {saving}")))
        theirs.git("tag", f"v{saving}")
    monkeypatch.setattr("shaderdelta.toolchains.sandbox.bubblewrap.system_program", lambda name: None)

    def check_refused(name):
        assert "Install bubblewrap" in command("review", f"main..{name}", expect=2).stderr
        assert "a base runs outside the sandbox" in command("review", name, expect=2).stderr

    project.git("fetch", "--quiet", theirs.folder, "topic:copy")
    check_refused("copy")
    project.git("branch", "--quiet", "-D", "copy")
    project.git("remote", "add", "theirs", theirs.folder)
    project.git("fetch", "--quiet", "theirs")
    check_refused("theirs/topic")
    project.git("switch", "--quiet", "topic")
    check_refused("HEAD")

    project.git("switch", "--quiet", "--create", "mine", "main")
    project.commit("Save more", compiler_with(("SAVING = 10", "SAVING = 40")))
    project.git("push", "--quiet", "theirs", "mine")
    assert "990 -> 960" in command("review", "main..theirs/mine").stdout


def test_a_daemon_ends_with_the_process_that_started_the_sandbox(surroundings, tmp_path):
    (tmp_path / "tree/compiler").mkdir(parents=True)
    (lock := tmp_path / "tree/lock").touch()
    daemon = f"os.fork() or os.setsid(); fcntl.flock(file := open({str(lock)!r}), fcntl.LOCK_SH); time.sleep(3600)"
    (tmp_path / "tree" / MAIN).write_text(f"import fcntl, os, time; {daemon}")

    def is_locked():
        with lock.open() as file, suppress(BlockingIOError):
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return False
        return True

    with subprocess.Popen([sys.executable, "-c", DESCRIBE, tmp_path / "tree"]) as worker:
        try:
            wait_until(is_locked)
        finally:
            worker.kill()
    wait_until(lambda: not is_locked())


@pytest.mark.parametrize(
    ("source", "limit", "reason"),
    [
        ("time.sleep(3600)", ("toolchain._MAX_SECONDS_TO_ANSWER", 0), "did not finish"),
        ("os.fork(); os.fork(); kept = b'x' * (90 << 20); time.sleep(3600)", None, "GiB of memory"),
    ],
)
def test_a_sandbox_is_stopped_at_its_limits(source, limit, reason, surroundings, tmp_path, monkeypatch):
    (tmp_path / "tree/compiler").mkdir(parents=True)
    (tmp_path / "tree" / MAIN).write_text(f"import os, time; {source}")
    if limit:
        monkeypatch.setattr(f"shaderdelta.toolchains.sandbox.{limit[0]}", limit[1])
    settings = Settings(checkout=tmp_path / "tree", jobs=1, time_limit=0.1, memory_limit=160 << 20)
    toolchain = SandboxedToolchain(settings, "builtin", View([str(tmp_path / "tree")]), "")
    with toolchain, pytest.raises(BuildError, match=reason):
        toolchain.describe()
