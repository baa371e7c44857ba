"""Compilers' sources, in the database and unpacked."""

import os
import re
import subprocess
import sys
import tempfile

import pytest
from sqlalchemy import func, select

from shaderdelta.toolchains import ToolchainError
from shaderdelta.tracker.queue.sources import store_source, unpacked_source
from shaderdelta.tracker.storage.schema import Blob


@pytest.fixture
def temporary(tmp_path, monkeypatch):
    (folder := tmp_path / "temporary").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    return folder


def test_sources_share_their_files_and_only_those_in_use_or_recent_stay_unpacked(tracker, temporary):
    database = tracker.database
    first, *others = (store_source(database, {"same.py": b"same", "own/n.py": b"%d" % n}) for n in range(20))
    with database.read() as session:
        assert session.scalar(select(func.count()).select_from(Blob)) == 1 + 2 * 20

    with unpacked_source(database, first) as in_use:
        os.utime(in_use, (0, 0))
        for source in others:
            with unpacked_source(database, source):
                pass
        assert (in_use / "compiler/own/n.py").read_bytes() == b"0"
        assert len(list(temporary.glob("*/*"))) == 17


def test_python_compiles_only_the_files_that_an_edit_changed(tracker, temporary):
    def imported(edited):
        files = {"same.py": b"print('same')", "edited.py": edited}
        with unpacked_source(tracker.database, store_source(tracker.database, files)) as folder:
            command = [sys.executable, "-E", "-S", "-v", "-c", "import same, edited"]
            run = subprocess.run(command, cwd=folder / "compiler", capture_output=True, text=True, check=True)
        return run.stdout.split(), re.findall(r"# created .*/compiler/__pycache__/(\w+)", run.stderr)

    assert imported(b"print(1)") == (["same", "1"], ["same", "edited"])
    assert imported(b"print(2)") == (["same", "2"], ["edited"])


def test_a_file_that_a_cleaner_took_comes_back(tracker, temporary):
    source = store_source(tracker.database, {"a.py": b"a"})
    for _ in range(2):
        with unpacked_source(tracker.database, source) as folder:
            assert (folder / "compiler/a.py").read_bytes() == b"a"
            (folder / "compiler/a.py").unlink()


def test_a_folder_that_others_can_write_to_is_not_used(tracker, temporary):
    (shared := temporary / f"shaderdelta-sources-{os.getuid()}").mkdir()
    shared.chmod(0o777)
    with unpacked_source(tracker.database, store_source(tracker.database, {"a.py": b"a"})) as folder:
        assert (folder / "compiler/a.py").read_bytes() == b"a"
        assert not list(shared.iterdir())
    assert list(temporary.iterdir()) == [shared]


def test_a_file_outside_the_folder_is_refused(tracker, temporary):
    source = store_source(tracker.database, {"../a.py": b"a"})
    with pytest.raises(ToolchainError, match="lies outside"), unpacked_source(tracker.database, source):
        pass
