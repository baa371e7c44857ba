"""Snapshots, deltas and the SQL views, on both kinds of database."""

import random
import sqlite3

import pytest
from sqlalchemy import func, select, text

from shaderdelta.reports.measurements import Measurements
from shaderdelta.support.errors import UserError
from shaderdelta.tracker.history.lines import History
from shaderdelta.tracker.history.shader_history import shader_history
from shaderdelta.tracker.imports import import_run
from shaderdelta.tracker.runs import get_runs, layers_of, load_measurements
from shaderdelta.tracker.storage import blobs, bulk, layers
from shaderdelta.tracker.storage.pruning import prune
from shaderdelta.tracker.storage.schema import Assembly, DeltaEntry, Measurement, Snapshot
from testkit.programs import ROOT
from testkit.projects import measure


def program(shader, status="ok", **metrics):
    return {"shader": shader, "stage": "fragment", "status": status, "metrics": metrics}


def store(tracker, rows, revision="HEAD"):
    return import_run(tracker, tracker.repository.resolve(revision), "gpu", Measurements.from_rows(rows))


def contents(measurements):
    rows = measurements.frame.drop("target").iter_rows(named=True)
    return {row["shader"]: {key: value for key, value in row.items() if value is not None} for row in rows}


def count(tracker, model):
    with tracker.database.read() as session:
        return session.scalar(select(func.count()).select_from(model))


def test_every_run_of_a_random_history_reads_back_as_it_was_stored(project, any_tracker, monkeypatch):
    for module in (bulk, layers):  # As a run of a million programs is, each is read and written in parts.
        monkeypatch.setattr(module, "ROWS_PER_PART", 15)
    chance = random.Random(1)
    programs = {f"s{index}": program(f"s{index}", instructions=index, cycles=2 * index) for index in range(40)}
    stored = []
    for step in range(16):
        for shader in chance.sample([f"s{index}" for index in range(44)], 4):
            programs[shader] = chance.choice(
                [
                    None,
                    program(shader, "failed") | {"error": f"broke at {step}"},
                    program(shader, instructions=chance.randrange(3)),
                    program(shader, cycles=chance.randrange(9) / 4, **{f"new{step // 6}": -step}),
                ]
            )
        rows = list(filter(None, programs.values()))
        stored.append((store(any_tracker, rows, project.commit(f"Step {step}")), rows))

    fresh = project.tracker()
    for run, rows in chance.sample(stored, len(stored)):
        read = load_measurements(fresh, run)
        assert contents(read) == contents(Measurements.from_rows(rows))
        assert read.frame["shader"].is_sorted()
        with fresh.database.read() as session:
            query = {"run": run.id}
            values = session.execute(text("SELECT shader, metric, value FROM run_metrics WHERE run_id = :run"), query)
            assert sorted(values) == sorted((row["shader"], *item) for row in rows for item in row["metrics"].items())
            statuses = session.execute(text("SELECT shader, status FROM run_programs WHERE run_id = :run"), query)
            assert sorted(statuses) == sorted((row["shader"], row["status"]) for row in rows)

    assert 1 < count(fresh, Snapshot) < len(stored) / 2


def test_a_run_costs_only_what_changed(project, any_tracker):
    rows = [program(f"s{index}", instructions=index) for index in range(100)]
    first = store(any_tracker, rows)
    changed = [program("s0", instructions=7), *rows[1:]]
    second, same, reverted = (store(any_tracker, each, project.commit("Next")) for each in (changed, changed, rows))
    assert [count(any_tracker, model) for model in (Measurement, Snapshot, DeltaEntry)] == [101, 1, 1]
    assert second.snapshot_id == first.snapshot_id
    assert layers_of(same) == layers_of(second)
    assert layers_of(reverted) == layers_of(first)


def test_deltas_share_entries_and_pruning_takes_only_those_of_the_pruned_runs(project, any_tracker):
    def changed(**values):
        return [program(f"s{index}", instructions=values.get(f"s{index}", 100)) for index in range(20)]

    history = [changed(), changed(s0=1), changed(s0=1, s1=2)]
    runs = [store(any_tracker, rows, project.commit("Next")) for rows in history]
    store(any_tracker, changed(s0=1, s2=3), "WORKTREE")
    assert count(any_tracker, DeltaEntry) == 3

    assert prune(any_tracker.database, any_tracker.project_id, days=0).measurements == 1
    history.append(changed(s1=2, s2=4))
    runs.append(store(any_tracker, history[-1], project.commit("Next")))
    assert [run.delta for run in runs] == [0, 1, 2, 4]
    for run, rows in zip(runs, history, strict=True):
        assert contents(load_measurements(any_tracker, run)) == contents(Measurements.from_rows(rows))
    steps = shader_history(any_tracker, "s0", "gpu")
    assert [step.programs[0].after["instructions"] for step in steps] == [100, 1, 100]


def test_importing_again_replaces_the_run_and_its_summary(project, any_tracker):
    store(any_tracker, [program("a", instructions=10)])
    project.commit("Second")

    def helped_and_hurt(run):
        change = History(any_tracker, "gpu").steps([run])[0].summary.metrics["instructions"]
        return change.helped, change.hurt

    run = store(any_tracker, [program("a", instructions=9)])
    assert helped_and_hurt(run) == (1, 0)
    assert store(any_tracker, [program("a", instructions=9)]).id == run.id
    assert count(any_tracker, Measurement) == 2
    replaced = store(any_tracker, [program("a", instructions=11)])
    assert (replaced.id, helped_and_hurt(replaced)) == (run.id, (0, 1))


def test_awkward_names_and_values_survive(any_tracker):
    name = '\ufeff it\'s "\\N"\t; DROP TABLE runs --\n\\.\n水,\r'
    rows = [program(name, big=2**62 + 1, small=1e-9, negative=-3), program("nul\0", small=float("inf"))]
    rows += [program("unit\x1f"), program("unit\0", "failed") | {"error": "a\x1fb"}]
    read = contents(load_measurements(any_tracker, store(any_tracker, rows)))
    assert (read[name]["big"], read[name]["small"], read[name]["negative"]) == (2**62 + 1, 1e-9, -3)
    assert "small" not in read["nul\ufffd"]
    assert (len(read), read["unit\ufffd"]["error"]) == (3, "a\ufffdb")


def test_a_run_too_large_to_be_read_as_text(tracker):
    rows = [program(f"s{index}", "failed") | {"error": str(index) * 5000} for index in range(5)]
    run = store(tracker, rows)
    with tracker.database.read() as session:
        session.connection().connection.driver_connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, 10_000)
        read = tracker.layer_reader.read(session, layers_of(run))
    assert read["error"].to_list() == [row["error"] for row in rows]


def test_a_run_with_no_metrics_at_all(any_tracker):
    run = store(any_tracker, [program("a", "failed")])
    assert load_measurements(any_tracker, run).frame["status"].to_list() == ["failed"]


def test_projects_in_one_database_keep_apart(project, any_tracker):
    project.configure(name="another")
    other = project.tracker()
    mine, theirs = store(any_tracker, [program("a", cycles=1)]), store(other, [program("a", sends=2)])
    assert mine.id != theirs.id
    assert get_runs(other, [mine.id]) == []
    assert load_measurements(any_tracker, mine).metrics == ["cycles"]
    assert load_measurements(other, theirs).metrics == ["sends"]


def test_assembly_is_stored_once_for_each_code_hash(any_tracker):
    vega, _gen9 = measure(any_tracker, targets=("vega", "gen9"))
    hashes = load_measurements(any_tracker, vega).frame["code_hash"].to_list()
    assert count(any_tracker, Assembly) == 4  # The toy compiler emits the same code for all twelve programs' variants.
    with any_tracker.database.read() as session:
        assert b"'instructions': 90" in blobs.get(session, Assembly, hashes)[hashes[0]]


def test_the_query_in_the_manual(any_tracker):
    measure(any_tracker)
    query = (ROOT / "docs/internals/storage.md").read_text().split("```")[1].removeprefix("sql")
    with any_tracker.database.read() as session:
        assert session.execute(text(query)).all() == [("Start", "vega", 990)]


def test_one_run_cannot_hold_two_targets(tracker):
    with pytest.raises(UserError, match="a run has one target"):
        store(tracker, [program("a") | {"target": "vega"}, program("a") | {"target": "gen9"}])
