"""What `shaderdelta run` costs for several kinds of commit, as a share of a cold run.

    python -m benchmarks.commits [--shaders FOLDER] [--target NAME]

The project tracks a copy of the built-in compiler. Each time is the CPU time of the command and its children. Start-up
is what the same command costs, at the same commit, in a twin project whose corpus is a few empty shaders.
"""

import shutil
import statistics
import tempfile
from pathlib import Path

from benchmarks.arguments import parser_for
from benchmarks.clocks import cpu_seconds
from benchmarks.commands import own_environment
from testkit.programs import ROOT, shaderdelta
from testkit.projects import GitFolder

_EMPTY_SHADERS = {f"empty/{index}.ir": f"vertex shader\nentry main{index}() {{\n}}\n" for index in range(4)}
# The cost of each is a small difference between two larger times.
_REPEATS_OF_IDLE_COMMIT, _REPEATS_OF_EDIT = 7, 3


def with_line(path, line):
    return {path: (ROOT / path).read_text() + line}


def threshold(value):
    return with_line("compiler/pipeline.toml", f"\n[fold_phis]\nthreshold = {value}\n")


def edited_default():
    path = "compiler/passes/speculate.py"
    return {path: (ROOT / path).read_text().replace('"speculate.threshold", 2', '"speculate.threshold", 3')}


# Each is made on top of the first commit.
COMMITS = {
    "fold_phis.threshold from 4 to 5": threshold(5),
    "fold_phis.threshold from 4 to 3": threshold(3),
    "speculate.threshold from 2 to 3, in the pass's source": edited_default(),
}


class Project(GitFolder):
    def __init__(self, folder, corpus, target):
        super().__init__(folder / "project")
        self.environment = own_environment(folder / "cache")
        shutil.copytree(ROOT / "compiler", self.folder / "compiler", ignore=shutil.ignore_patterns("__pycache__"))
        settings = f"compiler = 'compiler'\npipeline = 'compiler/pipeline.toml'\ncorpus = '{corpus}'\n"
        files = {"shaderdelta.toml": f"{settings}targets = '{target}'\n", ".gitignore": ".shaderdelta\n"}
        self._first = self.commit("Start", files | _EMPTY_SHADERS)
        self._run("status")  # creates the database

    def seconds_for(self, subject, files):
        self.git("checkout", "--quiet", "--detach", self._first)
        self.commit(subject, files)
        start = cpu_seconds()
        self._run("run", "--jobs", 2)
        return cpu_seconds() - start

    def _run(self, *arguments):
        finished = shaderdelta(*arguments, cwd=self.folder, env=self.environment)
        assert finished.returncode == 0, finished.stderr


def main():
    parser = parser_for(__doc__, shaders=True)
    parser.add_argument("--target", default="vega")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        real = Project(Path(folder, "real"), arguments.shaders, arguments.target)
        twin = Project(Path(folder, "twin"), "empty", arguments.target)

        def measure(subject, files):
            return real.seconds_for(subject, files), twin.seconds_for(subject, files)

        def report(subject, total, start_up):
            share = (total - start_up) / (cold - cold_start_up)
            print(
                f"{subject}: {total:.2f} s, of which {start_up:.2f} s start-up; {share:.1%} of a cold run", flush=True
            )

        cold, cold_start_up = measure("cold", {})
        print(f"a cold run: {cold:.1f} s, of which {cold_start_up:.2f} s start-up", flush=True)
        idle = [measure("idle", {"README": str(repeat)}) for repeat in range(_REPEATS_OF_IDLE_COMMIT)]
        report("nothing that is compiled", *map(statistics.median, zip(*idle, strict=True)))
        for subject, files in COMMITS.items():
            report(subject, *measure(subject, files))
        late_pass = "compiler/passes/fold_phis.py"
        edits = [measure("edit", with_line(late_pass, f"\nUNUSED = {repeat}\n")) for repeat in range(_REPEATS_OF_EDIT)]
        report("an edit to a late pass that leaves the IR as it was", *map(statistics.median, zip(*edits, strict=True)))


if __name__ == "__main__":
    main()
