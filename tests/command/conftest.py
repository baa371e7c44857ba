"""A repository that holds a small compiler in C, and a project outside it."""

from pathlib import Path

import pytest

from shaderdelta.service.projects import open_project
from shaderdelta.tracker.runs import get_run, load_measurements
from testkit.programs import require_program
from testkit.projects import GitFolder

SOURCE = Path(__file__).with_name("compiler.c").read_text()
MAKEFILE = "$(OUT)/toy: src/toy.c\n\techo compiled >> $(TALLY)\n\t$(CC) $(FLAGS) -o $@ src/toy.c\n"
SHADERS = {
    "sky/clouds.toy": "size=100 arm=1",
    "sky/stars.toy": "size=200 arm=9",
    "water/foam.toy": "size=300 arm=3",
    "water/it's $(rough).toy": "size=400 arm=4",
}
SETTINGS = """
repo = "../my compiler"
toolchain = "command"
corpus = ["shaders"]

[build]
command = '''
echo started >> {project}/builds
ln -sfn {build} out
make OUT=out TALLY=out/tally FLAGS=-DTHRESHOLD={threshold}
'''
paths = ["src", "Makefile"]
knobs.threshold = { default = 2, minimum = 0 }

[command]
compile = "{build}/toy {shaders}"
asm = "{build}/toy --dump {shader}"
extensions = ["toy"]
knobs.padding = { default = 0, variable = "PADDING" }
"""


def source_with(old, new):
    assert old in SOURCE
    return {"src/toy.c": SOURCE.replace(old, new)}


class BuiltProject:
    def __init__(self, folder):
        require_program("cc", package="gcc")
        require_program("make", package="make")
        self.repository = GitFolder(folder / "my compiler")
        self.repository.commit("Start", {"src/toy.c": SOURCE, "Makefile": MAKEFILE})
        self.folder = folder / "project"
        for name, text in {"shaderdelta.toml": SETTINGS, **{f"shaders/{n}": t for n, t in SHADERS.items()}}.items():
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / name).write_text(text)

    def edit_settings(self, old, new):
        path = self.folder / "shaderdelta.toml"
        assert old in path.read_text()
        path.write_text(path.read_text().replace(old, new))

    def builds_started(self):
        tally = self.folder / "builds"
        return len(tally.read_text().split()) if tally.exists() else 0

    def stored(self, run_id):
        """The run, and its rows by shader."""
        tracker = open_project(self.folder)
        try:
            run = get_run(tracker, run_id)
            return run, {row["shader"]: row for row in load_measurements(tracker, run).frame.to_dicts()}
        finally:
            tracker.database.close()

    def instructions(self, run_id):
        return [row["instructions"] for row in self.stored(run_id)[1].values()]


@pytest.fixture
def built(tmp_path, monkeypatch):
    project = BuiltProject(tmp_path)
    monkeypatch.chdir(project.folder)
    monkeypatch.setenv("SHADERDELTA_CACHE_DIR", str(tmp_path / "the cache"))
    return project
