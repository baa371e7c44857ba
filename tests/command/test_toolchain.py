"""The `command` toolchain on installed compilers, which here are shell scripts."""

import json
import socket
import struct
import subprocess
import threading

import pytest

from shaderdelta.corpus import Shader, find_shaders
from shaderdelta.corpus.opaque import count_pipelines
from shaderdelta.toolchains import Settings, ToolchainError, check_options, open_toolchain
from shaderdelta.toolchains.scripts.placeholders import fill
from testkit.programs import require_program
from testkit.projects import GitFolder, command
from testkit.waiting import wait_until

# A shader is a line of shell, which may set `count`.
COMPILER = """
echo "$#" >> "$(dirname "$0")/calls"
for file; do count=1; . "$file"; echo "$file - FS shader: $count inst, 0 loops, $$ compile_time"; done
"""
REPLAYER = """
echo "Database,Pipeline type,Pipeline hash,Executable name,Instructions"
for index in $(seq "$2" $(($3 - 1))); do
    [ "$index" = "$FRAGILE" ] && kill -s ABRT $$
    printf '%s,GRAPHICS,%016x,Fragment Shader,%d\\n' "$1" $((index + 10)) $((index * COST))
done
"""


def toolchain_for(folder, time_limit=60, **table):
    (folder / "compiler.sh").write_text(COMPILER)
    options = check_options("command", {"compile": "sh {project}/compiler.sh {shaders}"} | table, folder)
    return open_toolchain("command", Settings(options=options, jobs=1, time_limit=time_limit))


def measured(toolchain, texts, **options):
    shaders = [Shader(name, "app", "raw", text.encode()) for name, text in texts.items()]
    programs = toolchain.measure(shaders, [toolchain.configure({})], ["gpu"], **options)
    return {program.shader: program for (program,) in programs}


def is_alive(pid):
    ps = require_program("ps", package="procps")
    state = subprocess.run([ps, "-o", "stat=", "-p", str(pid)], capture_output=True, text=True, check=False).stdout
    return state.strip()[:1] not in ("", "Z")


def fossilize_archive(tags):
    entries = (
        b"%024x%016x" % (tag, number) + struct.pack("<4I", 2, 1, 0, 2) + b"{}" for number, tag in enumerate(tags)
    )
    return b"\x81FOSSILIZEDB\0\0\0\x06" + b"".join(entries)


@pytest.mark.parametrize(
    "value", ["4", "", "a b", "it's", '"', "$(touch ran)", "`touch ran`; touch ran", "\\", "*", "{x}"]
)
def test_a_value_stays_text_in_any_quotes(tmp_path, value):
    words = """printf '%s\\n' {x} "<{x}>" '<{x}>' "$(printf %s {x})" "it's {x}" '"'{x} "${EXPORTED}" {{x}}"""
    script = fill(f"# It's a comment.\n{words}", {"x": value}, {"EXPORTED": "$HOME {x}"})
    printed = subprocess.check_output(["sh", "-c", script], cwd=tmp_path, text=True).splitlines()
    assert printed == [value, f"<{value}>", f"<{value}>", value, f"it's {value}", f'"{value}', f"$HOME {value}", "{x}"]
    assert list(tmp_path.iterdir()) == []


def test_a_batch_is_one_process_and_names_come_back(tmp_path):
    texts = {"a/x.frag": "count=3", "b/x.frag": "count=4", "-o - $x.frag": "count=5", "../up.frag": "", "/abs.frag": ""}
    with toolchain_for(tmp_path) as toolchain:
        programs = measured(toolchain, texts)
    assert [program.metrics["instructions"] for program in programs.values()] == [3, 4, 5, 1, 1]
    assert list(programs) == list(texts)
    assert (tmp_path / "calls").read_text().split() == ["1"] * 4 + ["5"]  # A probe of each format comes first.
    assert all(program.seconds is not None and program.stage == "fragment" for program in programs.values())


def test_a_crash_or_a_hang_in_a_batch_costs_only_that_shader(tmp_path):
    texts = {
        "first": "count=2",
        "crash": 'printf "%s - FS shader: 12" "$file"; echo one >&2; echo two >&2; kill -s SEGV $$',
        "hang": f"sleep 600 & echo $! > {tmp_path}/pid; wait",
        "exit": "echo 'bad input' >&2; exit 3",
        "skip": 'echo "SKIP: $file requires GLSL 460" >&2; continue',
        "silent": "continue",
        "last": "count=7",
    }
    with toolchain_for(tmp_path, time_limit=3) as toolchain:
        programs = measured(toolchain, texts)
    statuses = ["ok", "failed", "timeout", "failed", "unsupported", "failed", "ok"]
    assert [program.status for program in programs.values()] == statuses
    assert programs["last"].metrics == {"instructions": 7, "loops": 0}
    assert programs["crash"].error.startswith("the compile command crashed (Segmentation fault): two\none\ntwo\n")
    assert programs["exit"].error.startswith("the compile command exited with status 3: bad input\nTo reproduce: ")
    assert "printed nothing that can be read" in programs["silent"].error
    wait_until(lambda: not is_alive((tmp_path / "pid").read_text().strip()))


def test_closing_stops_a_command_and_records_nothing(tmp_path):
    pid = tmp_path / "pid"
    with toolchain_for(tmp_path) as toolchain:
        threading.Thread(
            target=lambda: (wait_until(lambda: pid.exists() and pid.read_text()), toolchain.close())
        ).start()
        with pytest.raises(ToolchainError):
            measured(toolchain, {"hang": f"sleep 600 & echo $! > {pid}; wait"})
    wait_until(lambda: not is_alive(pid.read_text().strip()))


def test_json_lines_may_report_a_failure_and_exit_with_it(tmp_path):
    line = {"shader": "x.hlsl", "status": "unsupported", "error": "no mesh stage"}
    with toolchain_for(tmp_path, compile="cat {shader} > {output}; echo noise; exit 1") as toolchain:
        (program,) = measured(toolchain, {"app/x.hlsl": json.dumps(line) + "\n"}).values()
    assert (program.shader, program.status, program.error) == ("app/x.hlsl", "unsupported", "no mesh stage")


def test_a_dump_runs_only_on_demand(tmp_path):
    with toolchain_for(tmp_path, asm="echo {target}; cat {shader}") as toolchain:
        assert measured(toolchain, {"x": "count=3"})["x"].asm is None
        assert measured(toolchain, {"x": "count=3"}, emit=["asm"])["x"].asm == "gpu\ncount=3\n"


def test_glsl_arrives_with_its_includes(tmp_path):
    require_program("cc", package="gcc")
    (tmp_path / "app").mkdir()
    (tmp_path / "app/a.frag").write_text('#include "../common.h"\nvoid main() {}\n')
    (tmp_path / "common.h").write_text("const int from_the_header = 1;\n")
    with toolchain_for(tmp_path, compile="false {shader}", ir="cc -E -P -xc {shader}") as toolchain:
        ((program,),) = toolchain.measure(find_shaders(["app"], tmp_path), [{"knobs": {}}], ["gpu"], emit=["ir"])
    assert "from_the_header" in program.ir


def test_a_fossilize_archive_has_as_many_indices_as_its_commonest_pipelines(tmp_path):
    archive = fossilize_archive([4, 4, 4, 4, 6, 7, 6, 9, 6])
    assert count_pipelines(tmp_path, archive) == 3
    assert count_pipelines(tmp_path, archive[:-1]) == 2


@pytest.fixture
def installed(tmp_path, monkeypatch):
    """A project with no build."""
    project = GitFolder(tmp_path / "project")
    project.commit(
        "Start", {"compiler.sh": COMPILER, "replay.sh": REPLAYER, "shaders/a.toy": "count=3", "version": "1.0"}
    )
    monkeypatch.chdir(project.folder)
    options = [
        "compile=sh {project}/compiler.sh {shaders}",
        "extensions=toy",
        "version=echo Toy $(cat {project}/version)",
    ]
    command("init", "--toolchain", "command", *(f"--option={option}" for option in options))
    return project


def test_an_opaque_file_is_an_app_in_shards_and_a_crash_costs_one_index(installed):
    installed.write({"shaders/game.foz": fossilize_archive([6] * 7), "shaders/broken.foz": "text"})
    with (installed.folder / "shaderdelta.toml").open("a") as settings:
        settings.write("""replay = "sh {project}/replay.sh {shader} {start} {stop} > {output}"
            shard_size = 4
            knobs.cost = { default = 1, variable = "COST" }
            knobs.fragile = { default = -1, variable = "FRAGILE" }""")
    report = command("compare", "HEAD", "HEAD:cost=2,fragile=5", "--only", "game.foz").stdout
    assert "total instructions in shared programs: 16 -> 32" in report
    assert "game.foz/4-6 FS (000000000000000f)" in report
    assert "LOST:   1" in report
    assert "8 programs compiled, and 1 did not." in command("run").stdout


def test_repeating_exposes_a_compiler_that_is_not_deterministic(installed):
    assert "Deterministic: 2 compiles agreed." in command("run", "--repeat", 2).stdout
    installed.write({"shaders/b.toy": "count=$$"})
    assert "DETERMINISTIC" not in command("run").stdout
    printed = command("run", "--repeat", 2, "--jobs", 1).stdout
    assert "NOT DETERMINISTIC: 1 program differed between 2 compiles\n        b.toy FS: instructions " in printed
    assert "the compiler is not deterministic" in command("compare", "HEAD", "HEAD").stdout


def test_a_compiler_whose_runs_are_not_reused_stays_known_as_not_deterministic(installed):
    installed.write({"shaders/b.toy": "count=$$"})
    with socket.create_server(("127.0.0.1", 0)) as daemon:
        connect = f"bash -c ': </dev/tcp/127.0.0.1/{daemon.getsockname()[1]}'\n"
        installed.write({"compiler.sh": connect + COMPILER})
        assert "NOT DETERMINISTIC" in command("run", "--repeat", 2).stdout
        assert "run 2 on" in command("run").stdout
    assert "the compiler is not deterministic" in command("compare", 2, 2).stdout


def test_a_run_has_its_compilers_version_and_a_time_only_if_it_compiled(installed):
    assert "compile time (noisy): " in command("run").stderr
    installed.commit("Change nothing")
    assert "compile time" not in command("run").stderr
    installed.write({"version": "1.1"})
    command("run")
    assert "the compiler is Toy 1.1, and before it was Toy 1.0." in command("compare", 2, 3).stdout


def test_editing_a_script_of_the_project_measures_again(installed):
    command("run")
    installed.write({"compiler.sh": COMPILER.replace("$count inst", "9 inst")})
    command("run")
    assert "total instructions in shared programs: 3 -> 9" in command("compare", 1, 2).stdout
