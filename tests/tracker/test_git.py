"""Reading real repositories."""

import pytest

from shaderdelta.support.errors import UserError
from shaderdelta.tracker.git import Repository
from testkit.projects import GitFolder


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = GitFolder(tmp_path_factory.mktemp("a repository"))
    folder.commit("One")
    folder.commit("Two", {"sub dir/pipeline.toml": "two", "sub dir/code/a.py": "a", ".gitignore": "*.pyc"})
    folder.git("tag", "--annotate", "--message", "Release", "release-1")
    (folder.folder / "sub dir/link.toml").symlink_to("pipeline.toml")
    folder.commit("Three ✓\n\nA body.", {"sub dir/pipeline.toml": "three\n", "sub dir/code/deep/b.py": ""})
    folder.write({"sub dir/pipeline.toml": "edited", "sub dir/code/a.py": None, "sub dir/code/new.py": "new"})
    folder.write({"sub dir/code/new.pyc": "ignored"})
    return folder


@pytest.fixture
def repository(folder):
    return Repository(folder.folder / "sub dir")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("release-1", ["Two"]),
        (":/Tw", ["Two"]),
        ("HEAD~2..HEAD", ["One", "Two", "Three ✓"]),
        ("release-1..", ["Two", "Three ✓"]),
        ("release-1...main", ["Two", "Three ✓"]),
    ],
)
def test_revisions_and_ranges(repository, text, expected):
    details = repository.details([revision.sha for revision in repository.resolve_range(text)])
    assert [commit.subject for commit in details] == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("mian", "unknown revision 'mian'. Did you mean 'main'?"),
        ("main..relase-1~1", "Did you mean 'release-1'?"),
        ("worktree", "Did you mean 'WORKTREE'?"),
        ("HEAD~7", "The first commit is HEAD~2."),
        ("HEAD..HEAD~1", "holds no commits"),
        ("HEAD:fold.threshold=3", "knobs are set with --set"),
        ("--all", "unknown revision '--all'"),
        ("^HEAD", "unknown revision"),
        ("HEAD^{tree}", "unknown revision"),
        ("", "unknown revision"),
    ],
)
def test_mistakes(repository, text, message):
    with pytest.raises(UserError) as raised:
        repository.resolve_range(text)
    assert message in str(raised.value)


def test_a_file_as_it_was_at_each_revision(repository):
    revisions = repository.resolve_range("HEAD~2..WORKTREE")
    assert repository.read_file(revisions, "pipeline.toml") == [None, b"two", b"three\n", b"edited"]
    assert repository.read_file(revisions, "link.toml") == [None, None, b"three\n", b"edited"]
    assert repository.read_file(revisions, "code") == [None] * 4


def test_the_worktree_has_new_files_but_not_deleted_or_ignored_ones(repository):
    assert repository.read_folder(repository.resolve("HEAD"), "code") == {"a.py": b"a", "deep/b.py": b""}
    assert repository.read_folder(repository.resolve("WORKTREE"), "code") == {"new.py": b"new", "deep/b.py": b""}


def test_a_bare_repository_from_inside_a_hook(folder, tmp_path, monkeypatch):
    folder.git("clone", "--quiet", "--bare", ".", str(tmp_path / "bare.git"))
    monkeypatch.setenv("GIT_DIR", str(tmp_path / "elsewhere"))
    bare = Repository(tmp_path / "bare.git")
    assert bare.read_file([bare.resolve("main")], "sub dir/pipeline.toml") == [b"three\n"]
    with pytest.raises(UserError, match="has no working tree"):
        bare.resolve("WORKTREE")


def test_a_pruned_commit_is_left_out(repository):
    assert len(repository.first_parents([repository.resolve("HEAD").sha, "1" * 40])) == 3


def test_no_repository_and_no_commits(tmp_path):
    with pytest.raises(UserError, match="not a git repository"):
        Repository(tmp_path)
    with pytest.raises(UserError, match="has no commits yet"):
        Repository(GitFolder(tmp_path).folder).resolve("HEAD")
