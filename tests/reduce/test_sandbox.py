"""The jobs that reduce and time run other people's patches only in the sandbox."""

from testkit.programs import require_program
from testkit.projects import TOY_COMPILER, command
from tests.sandbox.conftest import write_patch


def test_a_patch_that_is_worse_only_in_the_sandbox_is_reduced_and_timed_there(project, tmp_path):
    require_program("bwrap", package="bubblewrap")
    (outside := tmp_path / "outside.txt").touch()
    project.write_shaders({"sky/clouds.ir": "size=100\nother=1\narm=1\n"})
    project.configure(verify="never")
    project.commit("Add a line to remove")
    patched = TOY_COMPILER.replace("SAVING = 10", f"SAVING = 0\nassert not Path({str(outside)!r}).exists()")
    patch = write_patch(project, {"compiler/__main__.py": patched}, tmp_path / "worse.patch")

    reviewed = command("review", patch, "--only", "clouds.ir", "--jobs", 1, "--compile-time", "--budget", 1e-6).stdout
    assert "Compile time on vega: not known after 1 round" in reviewed
    command("reduce", "run:1", "run:2", "clouds", "--metric", "instructions", "-o", "out", "--budget", 3600)
    assert (project.folder / "out/reduced.ir").read_text() == "size=100\narm=1\n"
