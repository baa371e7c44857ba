"""Writes a small database with every table in use, named after today's schema.

python -m tests.tracker.released.make

Run it once for each released schema. The files of earlier ones are never written again: they stand for users' data.
"""

import contextlib
import os
import sqlite3
import tempfile
from pathlib import Path
from unittest import mock

import zstandard

from shaderdelta.migrations import HEAD
from shaderdelta.service.comparisons import start_first_passes
from shaderdelta.tracker.history.branches import follow_branch
from shaderdelta.tracker.queue import jobs
from shaderdelta.tracker.queue.status import pending_tasks
from shaderdelta.tracker.runs import get_runs
from shaderdelta.tracker.storage.schema import (
    Base,
    FollowedMergeRequest,
    ForgeEvent,
    MergeRequestReview,
    RegressionNotice,
    TaskKind,
)
from shaderdelta.tracker.tokens import create_token
from shaderdelta.worker.executor import Executor
from testkit.projects import TOY_COMPILER, ToyProject, command, threshold

LOG = "a.shader_test - FS SIMD8 shader: {} inst, 0 loops\nb.shader_test - VS SIMD8 shader: 7 inst, 1 loops\n"


def fill(project):
    """The shaders have 1,540 instructions before any arm is folded."""
    project.write_shaders({f"plain/{index}.ir": f"size={10 * index + 20}" for index in range(9)})
    project.commit("Fold more", threshold(4))
    project.commit("Break jumps", {"pipeline.toml": "[fold]\nthreshold = 4\n[faults]\njumps = true\n"})
    project.commit("Break the file", {"pipeline.toml": "[fold"})
    project.commit("Fold less", threshold(3))
    command("run", "HEAD~4..HEAD")
    command("regressions", "accept", 3, "--note", "Worth the register.")
    for revision, instructions in (("HEAD~", 40), ("HEAD", 38)):
        (project.folder.parent / "log.txt").write_text(LOG.format(instructions))
        command("import", "../log.txt", "--commit", revision, "--target", "skl")
    objective = ("--objective", "instructions")
    command("experiment", "--vary", "fold.threshold=0,9", "--name", "thresholds", *objective)
    project.write({"compiler/__main__.py": TOY_COMPILER.replace("SAVING = 10", "SAVING = 20")})
    command("review")

    tracker = project.tracker()
    follow_branch(tracker, "main", backlog=10)
    with mock.patch("secrets.token_urlsafe", return_value="fixture"):
        create_token(tracker, "ci", ["write"])
    with tracker.database.write() as session:  # As the bot leaves them.
        review = MergeRequestReview(sha=project.git("rev-parse", "HEAD"), branch="main", arguments="", review_id=1)
        session.add(FollowedMergeRequest(project_id=1, number=1, details={}, updated_at=0, reviews=[review]))
        session.add_all([RegressionNotice(regression_id=3, is_notified=True), ForgeEvent(project_id=1, number=1)])
    command("run", "--target", "gen9", "--no-wait")
    command("reduce", "run:2", "run:5", "waves", "--metric", "instructions", "--output", "../reduced")
    command("compare", "run:1", "run:2", "--compile-time", "--budget", 8)
    start_first_passes(tracker, *get_runs(tracker, [1, 2]))
    tracker.scheduler.wait(tasks=pending_tasks(tracker))
    command("experiment", "--vary", "fold.threshold=0..9", "--search", 3, "--name", "search", *objective)
    executor = Executor(tracker.database)
    executor.name = "a worker"  # Not this host's name.
    with executor:
        executor.execute_next()
    jobs.heartbeat(tracker.database, "a worker", [])


def check(database, private_texts):
    assert {kind for (kind,) in database.execute("SELECT kind FROM tasks")} >= set(TaskKind) - {TaskKind.TRACE}
    for table in Base.metadata.tables:
        rows = database.execute(f"SELECT * FROM {table}").fetchall()
        assert rows, f"{table} is empty"
        for value in (value for row in rows for value in row):
            text = str(zstandard.decompress(value) if isinstance(value, bytes) else value)
            assert not any(private in text for private in private_texts), f"{table} holds {text}"


def main():
    destination = Path(__file__).with_name(f"{HEAD}.db")
    with tempfile.TemporaryDirectory() as folder, ToyProject(Path(folder, "toy")) as project:
        os.environ.pop("SHADERDELTA_DATABASE_URL", None)
        os.environ.pop("SHADERDELTA_BROKER_URL", None)
        os.environ["SHADERDELTA_CACHE_DIR"] = f"{folder}/cache"
        with contextlib.chdir(project.folder):
            fill(project)
        with contextlib.closing(sqlite3.connect(project.folder / ".shaderdelta/shaderdelta.db")) as database:
            check(database, [tempfile.gettempdir(), str(Path(__file__).parents[3]), f"{os.uname().nodename}:"])
            database.execute("PRAGMA page_size = 512")
            database.execute("VACUUM INTO ?", [str(destination)])


if __name__ == "__main__":
    main()
