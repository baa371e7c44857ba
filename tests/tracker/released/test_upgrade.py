"""A database that a released version wrote gives the same results today, on both kinds of database."""

import json
import shutil
from pathlib import Path

import pytest
import sqlalchemy as sa
from alembic.command import upgrade

from shaderdelta import migrations
from shaderdelta.service.comparisons import first_passes_so_far
from shaderdelta.service.reductions import best_so_far, files_of, list_reductions
from shaderdelta.service.timings import stored_compile_time
from shaderdelta.tracker.explanations import explain_programs
from shaderdelta.tracker.history.branches import watched_branches
from shaderdelta.tracker.history.lines import History, trend
from shaderdelta.tracker.history.regressions import list_regressions
from shaderdelta.tracker.runs import get_run, get_runs, load_measurements
from shaderdelta.tracker.tokens import find_token
from testkit.projects import command

RELEASED = sorted(Path(__file__).parent.glob("*.db"))


def copy_to_postgresql(file, url):
    """With the file's own schema, so that the upgrade is PostgreSQL's to do."""
    source, destination = (sa.create_engine(each, poolclass=sa.NullPool) for each in (f"sqlite:///{file}", url))
    with source.connect() as reader, destination.begin() as writer:
        upgrade(migrations.alembic_config(writer), reader.scalar(sa.text("SELECT version_num FROM alembic_version")))
        schema = sa.MetaData()
        schema.reflect(writer, only=lambda name, _: name != "alembic_version")
        writer.execute(sa.text("SET LOCAL session_replication_role = replica"))  # Rows may then come in any order.
        for table in schema.tables.values():
            writer.execute(table.insert(), reader.execute(table.select()).mappings().all())
            if "id" in table.c:
                writer.execute(sa.select(sa.func.setval(f"{table.name}_id_seq", sa.func.max(table.c.id))))


def test_the_current_schema_has_a_database():
    assert RELEASED[-1].stem == migrations.HEAD


@pytest.mark.parametrize("released", RELEASED, ids=lambda path: path.stem)
@pytest.mark.unmigrated
def test_everything_reads_back_and_pending_work_goes_on(released, project, database_url, tmp_path, monkeypatch):
    file = shutil.copy(released, tmp_path / "test.db")
    if database_url.startswith("postgresql"):
        copy_to_postgresql(file, database_url)
    monkeypatch.setenv("SHADERDELTA_DATABASE_URL", database_url)
    tracker = project.tracker()

    history = History(tracker, "vega")
    line = history.line(history.tips()[0])
    assert [step.run.commit.subject for step in line] == [
        "Start",
        "Fold more",
        "Break jumps",
        "Break the file",
        "Fold less",
    ]
    assert trend(line, "instructions") == [1530, 1510, 1510, None, 1520]
    assert [step.run.delta for step in line] == [0, 1, 2, 0, 3]
    assert "1530 -> 1510" in command("compare", "run:1", "run:2").stdout
    assert "failed: a phi has a stale input" in command("compare", "run:2", "run:3", "--style", "json").stdout
    assert "47 -> 45" in command("compare", "run:6", "run:7").stdout
    with tracker.database.read() as session:
        total = "SELECT sum(value) FROM run_metrics WHERE run_id = 3 AND metric = 'instructions'"
        assert session.scalar(sa.text(total)) == 1310
    (foam,) = explain_programs(tracker, *get_runs(tracker, [1, 2]), "water/foam.ir")
    assert "'instructions': 290" in foam.after.assembly

    assert [(each.commit.subject, each.state, each.note) for each in list_regressions(tracker)] == [
        ("Fold less", "accepted", "Worth the register."),
        ("Break the file", "fixed", None),
        ("Break jumps", "fixed", None),
    ]
    assert [(note.state, note.text) for note in list_regressions(tracker)[0].notes] == [
        ("accepted", "Worth the register.")
    ]
    assert "fold.threshold=9" in command("experiment", "--name", "thresholds").stdout
    shown = command("review", "--id", 1, "--style", "json")
    assert shown.stderr == ""  # Its stored report was read, and nothing was compiled.
    review = json.loads(shown.stdout)
    totals = review["series"]["targets"][0]["totals"]["instructions"]
    assert (totals["before"], totals["after"]) == (1520, 1500)
    assert [(branch.name, branch.tip.subject) for branch in watched_branches(tracker)] == [("main", "Fold less")]
    assert find_token(tracker, "sdt_fixture").permissions == "read write"

    pending = get_run(tracker, 11)
    assert pending.state == "pending"
    assert 0 < load_measurements(tracker, pending).frame.height < 26
    tracker.scheduler.wait([pending])
    assert load_measurements(tracker, pending).frame["instructions"].sum() == 2 * 1520


@pytest.mark.parametrize("released", RELEASED[1:], ids=lambda path: path.stem)
def test_reductions_timings_and_searches_read_back(released, project, tmp_path, monkeypatch):
    monkeypatch.setenv("SHADERDELTA_DATABASE_URL", f"sqlite:///{shutil.copy(released, tmp_path)}")
    tracker = project.tracker()
    before, after = get_runs(tracker, [1, 2])

    (task,) = list_reductions(tracker, 10)
    assert files_of(tracker, task, best_so_far(tracker, task))["reduced.ir"].split() == [b"size=400", b"arm=4"]
    assert stored_compile_time(tracker, before, after).shaders_timed == 13
    assert first_passes_so_far(tracker, before, after)[1].changed == 2
    assert "The search tried 3 of the 10 possible" in command("experiment", "--name", "search").stdout
