"""Real git repositories and projects for the tests."""

import contextlib
import io
import json
import os
import signal
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

from shaderdelta.cli.main import main
from shaderdelta.corpus import bundled_corpus
from shaderdelta.service.projects import open_project
from shaderdelta.tracker.queue.planning import Request
from shaderdelta.tracker.queue.scheduling import RunOptions, request_runs
from shaderdelta.tracker.shaders import Selection
from testkit.programs import require_program

TOY_COMPILER = Path(__file__).with_name("toy_compiler.py").read_text()

# Raising fold.threshold from 2 to 4 folds the two in water/, and nothing else.
TOY_SHADERS = {
    "sky/clouds.ir": "size=100 arm=1",
    "sky/stars.ir": "size=200 arm=9 jumps=1",
    "water/foam.ir": "size=300 arm=3",
    "water/waves.ir": "size=400 arm=4",
}


def threshold(value):
    return {"pipeline.toml": f"[fold]\nthreshold = {value}\n"}


def unlike_shaders(count):
    """Shaders with an arm of 3 that do not look alike, so that an experiment's interval can leave out zero."""
    words = {letter: " ".join(f"{letter}{other}=1" for other in "abcdefgh") for letter in "ghijklmnopqrst"[:count]}
    return {f"app_{letter}/a.ir": f"size=50 arm=3 {own}" for letter, own in words.items()}


class GitFolder:
    def __init__(self, folder):
        self.folder = folder
        folder.mkdir(parents=True, exist_ok=True)
        self.git("init", "--initial-branch=main")

    def git(self, *arguments):
        environment = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
        environment |= {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
        command = [require_program("git", package="git"), "-c", "user.name=tests", "-c", "user.email=", *arguments]
        return subprocess.check_output(command, cwd=self.folder, env=environment, text=True).strip()

    def write(self, files):
        """None deletes a file."""
        for name, content in files.items():
            path = self.folder / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if content is None:
                path.unlink()
            else:
                path.write_bytes(content if isinstance(content, bytes) else content.encode())

    def commit(self, subject, files=None):
        self.write(files or {})
        self.git("add", "--all")
        self.git("commit", "--quiet", "--allow-empty", "--message", subject)
        return self.git("rev-parse", "HEAD")


class ToyProject(GitFolder):
    """Tracks the toy compiler. Its first commit has no pipeline file."""

    def __init__(self, folder):
        super().__init__(folder)
        self._trackers = []
        self.configure()
        self.write_shaders(TOY_SHADERS)
        self.commit("Start", {"compiler/__init__.py": "", "compiler/__main__.py": TOY_COMPILER})

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        for tracker in self._trackers:
            tracker.database.close()

    def configure(self, **keys):
        keys = {"name": "toy", "compiler": "compiler", "corpus": ["shaders"]} | keys
        self.write({"shaderdelta.toml": "".join(f"{key} = {json.dumps(value)}\n" for key, value in keys.items())})

    def write_shaders(self, shaders):
        self.write({f"shaders/{name}": text for name, text in shaders.items()})

    def tracker(self):
        self._trackers.append(open_project(self.folder, jobs=2))
        return self._trackers[-1]


def real_shaders():
    """Three small bundled shaders, in some of which fold_phis has work to do."""
    names = ("linear_algebra/huber.comp", "linear_algebra/smooth_clip.comp", "postprocess/fullscreen.vert")
    return [bundled_corpus() / f"{name}.spv" for name in names]


def write_real_project(project):
    """Turns to the installed compiler, with two commits that differ in fold_phis.threshold."""
    project.write({"shaderdelta.toml": f"corpus = {json.dumps(list(map(str, real_shaders())))}"})
    for value in (0, 16):
        project.commit(f"Fold phis up to {value}", {"pipeline.toml": f"[fold_phis]\nthreshold = {value}\n"})


def queue(tracker, revisions="HEAD", *, targets=("vega",), knobs=None, only=(), **options):
    requests = [Request(revision, knobs or {}) for revision in tracker.repository.resolve_range(revisions)]
    requested = request_runs(tracker, requests, RunOptions(targets, Selection(only), **options))
    return [run for by_target in requested for run in by_target.values()]


def measure(tracker, revisions="HEAD", **options):
    return tracker.scheduler.wait(queue(tracker, revisions, **options))


@dataclass
class Outcome:
    status: int
    stdout: str
    stderr: str


def command(*arguments, expect=0):
    """Runs `shaderdelta` in this process, which saves a second of imports each time."""
    stdout, stderr = io.StringIO(), io.StringIO()
    with (
        mock.patch.object(sys, "argv", ["shaderdelta", *map(str, arguments)]),
        contextlib.redirect_stdout(stdout),
        contextlib.redirect_stderr(stderr),
    ):
        try:
            main()
        except SystemExit as stop:
            outcome = Outcome(stop.code or 0, stdout.getvalue(), stderr.getvalue())
    assert outcome.status == expect, outcome
    return outcome


@contextlib.contextmanager
def started(*arguments, **options):
    """Runs `shaderdelta` in a process group of its own, as a shell would, and stops it when the block ends."""
    with subprocess.Popen(
        [sys.executable, "-m", "shaderdelta.cli", *map(str, arguments)],
        text=True,
        process_group=0,
        # A test run that was started in the background ignores SIGINT, and its children would inherit that.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        **{"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options,
    ) as process:
        try:
            yield process
        finally:
            process.terminate()
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(30)
            process.kill()
