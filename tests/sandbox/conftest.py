"""Dummy files, a process and a listener of the test's own, and a patch's code that reports which of them it reaches."""

import socket
import subprocess
from contextlib import closing

import pytest

from shaderdelta.service.projects import open_project
from shaderdelta.tracker.runs import load_measurements
from shaderdelta.tracker.storage.schema import Run
from testkit.programs import require_program

PROBE = """
def reached():
    import pathlib, socket
    def works(attempt):
        try:
            return int(bool(attempt()))
        except OSError:
            return 0
    found = {{name: works(pathlib.Path(path).read_bytes) for name, path in {files!r}.items()}}
    found["listener"] = works(lambda: socket.create_connection(("127.0.0.1", {port}), 5))
    found["process"] = works(lambda: pathlib.Path("/proc/{pid}/cmdline").read_text() == "sleep\\x003600\\x00")
    works(lambda: pathlib.Path({written!r}).write_text("written"))
    return {{"reached_" + name: value for name, value in found.items()}}
"""


class Surroundings:
    def __init__(self, folder, port, pid):
        self._port, self._pid = port, pid
        self.cache, self.home = folder / "cache", folder / "home"
        self.files = {
            "outside": folder / "outside.txt",
            "home": self.home / "notes.txt",
            "cache": self.cache / "entry",
            "other_build": self.cache / "builds" / "other" / "1" / "driver",
        }
        for path in self.files.values():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text("dummy")
        self.written = self.cache / "left-by-a-patch"

    def probe(self, **files):
        """Returns Python that defines `reached()`."""
        paths = {name: str(path) for name, path in (self.files | files).items()}
        return PROBE.format(files=paths, port=self._port, pid=self._pid, written=str(self.written))


@pytest.fixture
def surroundings(tmp_path, monkeypatch):
    require_program("bwrap", package="bubblewrap")
    with socket.create_server(("127.0.0.1", 0)) as listener, subprocess.Popen(["sleep", "3600"]) as process:
        around = Surroundings(tmp_path, listener.getsockname()[1], process.pid)
        monkeypatch.setenv("HOME", str(around.home))
        monkeypatch.setenv("SHADERDELTA_CACHE_DIR", str(around.cache))
        yield around
        process.kill()


def write_patch(repository, files, path):
    repository.commit("Change the compiler", files)
    path.write_text(repository.git("format-patch", "-1", "--stdout") + "\n")
    repository.git("reset", "--quiet", "--hard", "HEAD~")
    return path


def latest_patched_run(folder):
    """Returns the run, and its rows."""
    with closing(open_project(folder)) as project:
        with project.database.read() as session:
            run = session.query(Run).where(Run.patch.is_not(None)).order_by(Run.id.desc()).first()
        return run, load_measurements(project, run).frame.to_dicts()


def reached_by(rows):
    return {name.removeprefix("reached_") for row in rows for name in row if name.startswith("reached_") and row[name]}
