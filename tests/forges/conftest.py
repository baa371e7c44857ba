import json
import time

import pytest

from shaderdelta.service.bot import following
from shaderdelta.support import credentials
from shaderdelta.tracker.forges import github
from shaderdelta.tracker.queue.status import pending_tasks
from testkit.projects import GitFolder, command
from tests.forges import stand_ins
from tests.forges.stand_ins import PROJECT

DASHBOARD = "http://127.0.0.1:8050/shaders"  # It is only linked to.


class Team:
    """A forge, the project that watches it, and a clone in which people work."""

    def __init__(self, forge, project, folder):
        self.forge, self.project, self.work = forge, project, GitFolder(folder)
        self.configure()
        project.git("remote", "add", "origin", forge.remote)
        project.git("push", "--quiet", forge.push_url("team"), "main")
        self.work.git("pull", "--quiet", project.folder, "main")

    def configure(self, forge=None, **keys):
        self.project.configure(**keys)
        table = {"kind": self.forge.kind, "url": self.forge.url, "project": PROJECT, "dashboard": DASHBOARD}
        with (self.project.folder / "shaderdelta.toml").open("a") as file:
            file.write("[forge]\n")
            file.writelines(f"{key} = {json.dumps(value)}\n" for key, value in (table | (forge or {})).items())

    def open(self, author, files, subject="Fold more", **options):
        self.work.git("checkout", "--quiet", "--detach", "main")
        self.work.commit(subject, files)
        return self.forge.open(self.work, author, f"topic-{self.head[:8]}", **options)

    def push(self, number, files, subject="Try again"):
        self.work.commit(subject, files)
        self.forge.push(self.work, number)
        return self.head

    @property
    def head(self):
        return self.work.git("rev-parse", "HEAD")

    def watch(self, expect=0):
        """Each call is a new watcher, as after a restart."""
        return command("watch", "--once", "--backlog", 0, "--jobs", 1, expect=expect)

    def comment(self, number):
        (only,) = self.forge.comments(number)
        return only

    def stored_bytes(self):
        return b"".join(path.read_bytes() for path in (self.project.folder / ".shaderdelta").glob("shaderdelta.db*"))

    def bot(self):
        return SteppedBot(self.project.tracker())


class SteppedBot(following.Bot):
    """A bot whose jobs wait until the test lets them run."""

    def __init__(self, tracker):
        self.tracker, self.log, self.warnings = tracker.with_jobs(1), [], []
        super().__init__(self.tracker, ["main"], (), self.log.append, self.warnings.append)

    def poll(self):
        self.poll_soon()
        self.tick()

    def run_jobs(self):
        self.tracker.scheduler.wait(tasks=pending_tasks(self.tracker))
        self.runs_changed([], is_narrowed=True)


@pytest.fixture(autouse=True)
def _no_secrets_or_pauses(monkeypatch):
    monkeypatch.setattr(credentials, "_held", {})
    monkeypatch.setattr(github.GitHub, "seconds_between_writes", None)
    for name in ("CI_MERGE_REQUEST_IID", "GITHUB_REF", "GITHUB_ACTIONS"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("no_proxy", "*")


@pytest.fixture
def make_team(project, tmp_path, monkeypatch):
    def make(forge):
        monkeypatch.setenv(credentials.FORGE_TOKEN, forge.token)
        return Team(forge, project, tmp_path / "work")

    return make


@pytest.fixture(params=["GitLab", "GitHub"])
def team(request, make_team, tmp_path):
    with getattr(stand_ins, request.param)(tmp_path / "forge") as forge:
        yield make_team(forge)


@pytest.fixture
def skip_ahead(monkeypatch):
    """Moves on the clock by which the bot times its pauses."""

    class Clock:
        skipped, time = 0, staticmethod(time.time)

        def monotonic(self):
            return self.skipped

        def __call__(self, seconds):
            self.skipped += seconds

    monkeypatch.setattr(following, "time", clock := Clock())
    return clock


def on(name):
    """Runs a test on one of the stand-ins, where the other would add nothing."""
    return pytest.mark.parametrize("team", [name], indirect=True)
