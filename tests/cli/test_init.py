"""`shaderdelta init`, and the first steps after it, on the installed compiler."""

import shutil

import pytest

from testkit.projects import GitFolder, command, real_shaders


@pytest.fixture
def repository(tmp_path, monkeypatch):
    repository = GitFolder(tmp_path / "my compiler")
    monkeypatch.chdir(repository.folder)
    return repository


def test_the_steps_that_it_suggests_work(repository):
    (repository.folder / "shaders").mkdir()
    for shader in real_shaders():
        shutil.copy(shader, "shaders")
    advice = command("init").stdout
    assert "on the 3 shaders in shaders" in advice
    assert "shaderdelta compare HEAD WORKTREE" in advice
    assert "has no commits yet" in command("run", expect=2).stderr

    repository.commit("Add the pipeline")
    assert "3 programs compiled." in command("run").stdout
    pipeline = repository.folder / "pipeline.toml"
    pipeline.write_text(pipeline.read_text() + "\n[fold_phis]\nthreshold = 100\n")
    assert "total instructions in shared programs" in command("compare", "HEAD", "WORKTREE").stdout
    misspelt = command("run", "--set", "fold_phis.treshold=1", expect=2)
    assert "Did you mean 'fold_phis.threshold'?" in misspelt.stderr
    assert "there is a shaderdelta.toml here already" in command("init", expect=2).stderr


def test_the_project_and_corpus_may_be_outside_the_repository(repository, tmp_path, monkeypatch):
    repository.commit("Start", {"pipeline.toml": "# Mine.\n"})
    (tmp_path / "tracking").mkdir()
    monkeypatch.chdir(tmp_path / "tracking")
    command("init", "--repo", "../my compiler", "--corpus", real_shaders()[0])
    assert "1 program compiled." in command("run").stdout
    assert "Project:  my compiler" in command("status").stdout
    assert repository.git("status", "--short", "--ignored") == ""


def test_with_no_shaders_at_hand_it_uses_the_bundled_ones(repository):
    assert "bundled with shaderdelta" in command("init").stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--repo", ".."], "not a git repository. Run `git init` first"),
        (["--toolchain", "bultin"], "Did you mean 'builtin'?"),
        (["--target", "vgea"], "Did you mean 'vega'?"),
        (["--corpus", "missing"], "unknown file or folder 'missing'"),
    ],
)
def test_a_mistake_writes_nothing(repository, arguments, message):
    assert message in command("init", *arguments, expect=2).stderr
    assert [path.name for path in repository.folder.iterdir()] == [".git"]
