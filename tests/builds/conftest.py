"""A compiler in C whose one number adds up what each of its source files contributes."""

import hashlib

import pytest

from shaderdelta.corpus import Shader
from shaderdelta.toolchains import Settings, check_options
from shaderdelta.toolchains.builds.recipe import Build
from shaderdelta.toolchains.builds.toolchain import BuiltToolchain
from testkit.programs import require_program
from testkit.projects import GitFolder

MAIN = """int printf(const char *, ...);
int total;
int main(int count, char **arguments) { printf("%s - FS shader: %d inst\\n", arguments[1], total); }
"""
# It has a wildcard, and lacks the headers.
MAKEFILE = """OBJECTS = $(patsubst src/%.c,$(OUT)/%.o,$(wildcard src/*.c))
$(OUT)/toy: $(OBJECTS)
\t$(CC) -o $@ $(OUT)/*.o
$(OUT)/%.o: src/%.c
\t$(CC) $(FLAGS) -I$(OUT) -c -o $@ $<
"""
MAKE = "cd {source}; ln -sfn {build} out; make OUT=out"


def part(value, *lines):
    """Returns a source file that adds `value` to the total."""
    adding = f"extern int total;\n__attribute__((constructor)) static void add(void) {{ total += {value}; }}\n"
    return "".join(f"{line}\n" for line in lines) + adding


class Compiler(GitFolder):
    """A repository, and the build of its HEAD as a worker makes it."""

    def __init__(self, folder):
        require_program("cc", package="gcc")
        require_program("make", package="make")
        super().__init__(folder / "repository")
        self.project, self.cache = folder, folder / "cache"
        self.recipe = {"command": MAKE, "project": str(folder)}
        self.compile = "{build}/toy {shader}"

    def toolchain(self, diff=None, knobs=None):
        commit = self.git("rev-parse", "HEAD")
        patch = diff and hashlib.sha256(diff).hexdigest()
        build = Build(self.recipe, [str(self.folder)], "", commit, patch, f"{commit}{patch}", knobs or {})
        options = check_options("command", {"compile": self.compile}, self.project)
        return BuiltToolchain(Settings(options=options, jobs=1), "command", build, diff)

    def total(self, diff=None, knobs=None):
        with self.toolchain(diff, knobs) as toolchain:
            ((program,),) = toolchain.measure([Shader("a", "app", "raw", b"")], [toolchain.configure({})], ["gpu"])
        assert program.status == "ok", program.error
        return program.metrics["instructions"]

    def after(self, files):
        """Commits, and returns the total and the names of the sources that were compiled for it."""
        self.commit("Change", files)
        before = self._objects()
        total = self.total()
        names = [path.name.removeprefix("src_").partition(".")[0] for path, _ in self._objects() - before]
        return total, sorted(names)

    def diff(self, files):
        self.commit("Patch", files)
        diff = self.git("diff", "HEAD~", "HEAD")
        self.git("reset", "--quiet", "--hard", "HEAD~")
        return f"{diff}\n".encode()

    def built_files(self, pattern="*"):
        return [path for path in self.cache.glob(f"builds/*/1/**/{pattern}") if ".git" not in path.parts]

    def _objects(self):
        return {(path, path.stat().st_mtime_ns) for path in self.built_files("*.o")}


@pytest.fixture
def compiler(tmp_path, monkeypatch):
    compiler = Compiler(tmp_path)
    compiler.commit("Start", {"Makefile": MAKEFILE, "src/main.c": MAIN, "src/a.c": part(100)})
    monkeypatch.setenv("SHADERDELTA_CACHE_DIR", str(compiler.cache))
    monkeypatch.setattr("shaderdelta.toolchains.builds.folders._IDLE_SECONDS", 0)
    return compiler
