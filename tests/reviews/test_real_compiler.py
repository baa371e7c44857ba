"""`review` and `explain` on the built-in compiler, with shaders whose fate under each knob is known."""

import contextlib
import json
import shutil

import pytest

from testkit.programs import ROOT
from testkit.projects import GitFolder, command

SHADER = """fragment shader
entry main() {{
  %x: f32 = input location=0 component=0
  %y: f32 = input location=0 component=1
  %c: bool = flt %x, %y
  if %c {{
  t:
    %a0: f32 = fadd %x, {constant}
{arm}
  }} else {{
  e:
  }}
  %r: f32 = phi [t: %a{last}], [e: %x]
  output %r
}}
"""


def with_arm(cost, constant=1.5):
    """One if, whose arm has this many instructions that no pass can simplify."""
    lines = [f"    %a{n}: f32 = {('fmin', 'fmax')[n % 2]} %a{n - 1}, {('%y', '%x')[n % 2]}" for n in range(1, cost)]
    return SHADER.format(constant=constant, arm="\n".join(lines), last=cost - 1)


def pipeline(**knobs):
    return {
        "pipeline.toml": "".join(f"{name.replace('__', '.')} = {json.dumps(value)}\n" for name, value in knobs.items())
    }


@pytest.fixture(scope="module")
def reviewed(tmp_path_factory):
    """The patch lets four copies of one shader fold, which takes both of the first two knobs. A fifth is too costly."""
    project = GitFolder(tmp_path_factory.mktemp("real"))
    project.write({f"shaders/game/copy{n}.ir": with_arm(6, n + 0.5) for n in range(1, 5)})
    project.write({"shaders/game/costly.ir": with_arm(30)})
    project.write({"shaderdelta.toml": 'corpus = ["shaders"]\ntargets = ["vega", "gen9"]\n'})
    project.commit("Start", pipeline(fold_phis__max_phis=0))
    project.commit("Fold more", pipeline(fold_phis__max_phis=1, fold_phis__threshold=6, unroll__max_trips=5))
    with contextlib.chdir(project.folder):
        yield project, json.loads(command("review", "HEAD", "--style", "json").stdout)["series"]


def test_four_copies_of_a_shader_are_one_change(reviewed):
    sentence = reviewed[1]["targets"][0]["grouping"]["sentence"]
    assert sentence == "4 programs, 1 distinct change. They come from 4 shaders, all near-identical."


def test_every_changed_program_is_verified(reviewed):
    for target in reviewed[1]["targets"]:
        assert target["verification"]["matched"] == target["changed"] >= 4


def test_knobs_that_need_each_other_leave_the_gain_to_their_interaction(reviewed):
    ablation = reviewed[1]["targets"][0]["ablation"]
    assert list(ablation["parts"]) == ["fold_phis.max_phis", "fold_phis.threshold", "unroll.max_trips"]
    assert not any(change for part in ablation["parts"].values() for change in part.values())
    assert ablation["interaction"] == ablation["whole"]
    assert ablation["whole"]["instructions"] < 0


def test_the_mix_counts_one_select_for_each_folded_if(reviewed):
    mix = reviewed[1]["mix"]
    assert (mix["examined"], mix["changed"]) == (4, 4)
    assert [mix["opcodes"][opcode] for opcode in ("select", "if", "phi")] == [[0, 4], [4, 0], [4, 0]]
    before, after = {"fired": 0, "refused": {"too many phis": 4}}, {"fired": 4, "refused": {}}
    assert mix["passes"][0] == {"name": "fold_phis", "before": before, "after": after}
    assert reviewed[1]["targets"][0]["classes"]["select"] == [0, 4]


def test_the_programs_are_counted_by_their_first_differing_pass(reviewed):
    for target in reviewed[1]["targets"]:
        (first,) = target["first_passes"]["passes"]
        assert (first["name"], len(first["programs"])) == ("fold_phis", target["changed"])


def test_code_is_posted_only_from_public_shaders(reviewed):
    project, _ = reviewed
    private = command("review", "--id", 1).stdout
    assert "not marked `public`" in private
    assert "v_cndmask" not in private + json.dumps(reviewed[1])
    assert "--vary fold_phis.max_phis=0,1,4,5,6," in private
    assert "Results on vega:\n\n5 shaders in 5 tests\nTotals:" in private
    assert "Results on gen9:\n\ntotal instructions in shared programs:" in private

    project.write({"shaderdelta.toml": (project.folder / "shaderdelta.toml").read_text() + 'public = ["game"]\n'})
    assert "\n+    v_cndmask" in command("review", "--id", 1).stdout


def test_explain_finds_the_pass_and_accounts_for_the_cycles(reviewed):
    outcome = command("explain", "HEAD^", "HEAD", "shaders/game/copy1.ir", "--style", "json")
    programs = json.loads(outcome.stdout)["programs"]
    assert {program["target"] for program in programs} == {"vega", "gen9"}
    for program in programs:
        assert program["first_difference"] == "fold_phis"
        assert (program["ir"]["added"], program["ir"]["removed"]) == ({"select": 1}, {"branch": 1, "phi": 1})
        assert program["assembly"]["added"]["select"] == 1
        for side in ("before", "after"):
            cycles = sum(stretch[side]["issue"] + stretch[side]["stalls"] for stretch in program["cycles"])
            assert cycles == pytest.approx(program[side]["metrics"]["cycles"], abs=1)


def test_explain_says_what_changed_in_a_shader_that_did_not(reviewed):
    text = command("explain", "HEAD^", "HEAD", "costly", "--target", "vega").stdout
    assert "The two sides are the same." in text
    assert "fold_phis: fired 0, refused: 1 too many phis -> fired 0, refused: 1 over budget" in text
    assert "matches 4 shaders" in command("explain", "HEAD^", "HEAD", "copy*", expect=2).stderr
    assert "Did you mean 'game/costly.ir'?" in command("explain", "HEAD^", "HEAD", "game/cosly.ir", expect=2).stderr


def test_with_this_repositorys_project_file_a_pass_that_miscompiles_is_caught(tmp_path, monkeypatch):
    clone = GitFolder(tmp_path / "clone")
    shutil.copytree(ROOT / "compiler", clone.folder / "compiler", ignore=shutil.ignore_patterns("__pycache__"))
    clone.write({"corpus/shaders/app/folds.ir": with_arm(3), "corpus/shaders/app/stays.ir": with_arm(30)})
    clone.commit("Start", {"shaderdelta.toml": (ROOT / "shaderdelta.toml").read_text()})
    source = (ROOT / "compiler/passes/speculation.py").read_text()
    clone.write(
        {"compiler/passes/speculation.py": source.replace("condition, then, orelse", "condition, orelse, then")}
    )
    monkeypatch.chdir(clone.folder)

    outcome = command("review", "--target", "vega", "--fail-on", "miscompiled", expect=1)

    assert "**vega: Broken: 1 program miscompiled;" in outcome.stdout
    assert "| `app/folds.ir FS` | vega | miscompiled by fold_phis: " in outcome.stdout
    assert "Verified 0 of 1 changed program; 1 MISCOMPILED." in outcome.stdout
