"""`shaderdelta compile` and `shaderdelta knobs`, run as a user would, on the real compiler."""

import json
import re
import shutil
from pathlib import Path

import pytest

from shaderdelta.corpus import bundled_corpus
from testkit.programs import require_program, shaderdelta

SHADER = "app/huber.comp.spv"


@pytest.fixture(autouse=True)
def _in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SHADERDELTA_CACHE_DIR", str(tmp_path / ".cache"))
    Path("app").mkdir()
    shutil.copy(bundled_corpus() / "linear_algebra/huber.comp.spv", SHADER)


def compiled(*arguments):
    result = shaderdelta("compile", "--json", *arguments)
    assert result.returncode == 0, result.stderr
    return [json.loads(line) for line in result.stdout.splitlines()]


def test_json_and_log_lines_say_the_same():
    (program,) = compiled("app", "--no-cache")
    assert not Path(".cache").exists()
    metrics, code_hash = program.pop("metrics"), program.pop("code_hash")
    assert program == {
        "shader": SHADER,
        "entry": "main",
        "stage": "compute",
        "variant": None,
        "target": "vega",
        "status": "ok",
        "verified": None,
        "error": None,
    }
    result = shaderdelta("compile", "app", "--target", "vega", "--target", "vega")
    (line,) = result.stdout.splitlines()
    assert line.startswith(f"{SHADER} - CS shader: ")
    assert f" {metrics['instructions']} inst," in line
    assert code_hash in line
    assert result.stderr == "Compiled 1 of 1 shader (1 program).\n"


def test_set_overrules_the_pipeline_file():
    Path("pipeline.toml").write_text("[fold_phis]\r\nthreshold = 0\r\n", encoding="utf-16")
    arguments = ["app", "--emit", "ir", "--pipeline", "pipeline.toml"]
    (branching,) = compiled(*arguments)
    (flat,) = compiled(*arguments, "--set", "fold_phis.threshold=100")
    assert (branching["ir"].count(" phi "), flat["ir"].count(" phi ")) == (4, 0)


def test_the_emitted_ir_compiles_again_to_the_same_code():
    Path("again.ir").write_text(shaderdelta("compile", SHADER, "--emit", "ir").stdout)
    again, original = compiled("again.ir", SHADER, "--emit", "asm", "--verify")
    assert again["metrics"] == original["metrics"]
    assert original["verified"] == "match"
    assert original["asm"].strip() in shaderdelta("compile", SHADER, "--emit", "asm").stdout


def test_bad_shaders_are_grouped_by_cause_and_the_rest_compile():
    require_program("glslc", "glslangValidator", package="glslc")
    for lines in range(1, 6):
        Path(f"app/typo{lines}.frag").write_text("#version 450" + "\n" * lines + "void main() { typo; }")
    Path("app/cut.spv").write_bytes(Path(SHADER).read_bytes()[:501])
    Path("app/loose.frag").write_text("uniform vec4 tint; void main() { gl_FragColor = tint; }")
    result = shaderdelta("compile", "app")
    assert (result.returncode, len(result.stdout.splitlines())) == (1, 8)
    summary = result.stderr.splitlines()
    assert summary[:5] == [
        "5 shaders failed: 'typo' : undeclared identifier",
        "    app/typo1.frag:2",
        "    app/typo2.frag:3",
        "    app/typo3.frag:4",
        "    and 2 more",
    ]
    assert summary[6].startswith("    app/cut.spv")
    assert summary[7:] == ["Compiled 2 of 8 shaders (2 programs)."]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["app", "--set", "fold_phis.treshold=1"], "Did you mean 'fold_phis.threshold'?"),
        (["app", "--set", "fold_phis.threshold=many"], "fold_phis.threshold"),
        (["app", "--set", "fold_phis.threshold"], "expected KNOB=VALUE"),
        (["app", "--target", "vega10"], "Did you mean 'vega'?"),
        (["app", "--toolchain", "bultin"], "Did you mean 'builtin'?"),
        (["app", "--pipeline", "lost.toml"], "lost.toml: No such file"),
        (["apps"], "Did you mean 'app'?"),
        (["empty"], "no shaders in empty"),
    ],
)
def test_mistakes_get_one_clear_line(arguments, message):
    Path("empty").mkdir()
    result = shaderdelta("compile", *arguments)
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (2, "", 1)
    assert message in result.stderr


def test_knobs_lists_defaults_and_values():
    rows = {line.split()[0]: line.split()[1:] for line in shaderdelta("knobs").stdout.splitlines()}
    assert rows["fold_phis.budget"][:3] == ["total", "total,", "per-arm"]
    assert rows["merge_ifs.across_phis"][0] == "false"
    listed = {knob["name"]: knob for knob in map(json.loads, shaderdelta("knobs", "--json").stdout.splitlines())}
    assert listed.keys() == rows.keys() - {"KNOB"}
    assert listed["fold_phis.threshold"]["default"] == 4


def test_annotated_blocks_add_up_to_the_cycles():
    printed = shaderdelta("compile", SHADER, "--annotate").stdout
    blocks = re.findall(r"; \(\d+ issue \+ \d+ stalls\) x [\d.]+ = ([\d.]+) cycles", printed)

    assert round(sum(map(float, blocks))) == int(re.search(r"(\d+) cycles", printed)[1]) > 0
    assert "; stalls " in printed
