"""Times storing and comparing synthetic runs on SQLite, and measures how the database grows.

python -m benchmarks.storage

Each run has 5 metrics, a hash of each shader and of each program's code, and another 2% of its programs changed.
"""

import sqlite3
import tempfile
import time
from contextlib import closing, contextmanager
from itertools import islice
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.arguments import parser_for
from shaderdelta.reports.measurements import Measurements
from shaderdelta.tracker.comparisons import compare_runs
from shaderdelta.tracker.history.lines import History
from shaderdelta.tracker.history.regression_search import update_regressions
from shaderdelta.tracker.imports import import_run
from testkit.projects import ToyProject

METRIC_RANGES = {"instructions": 3000, "cycles": 30_000, "registers": 128, "code_size": 20_000, "spills": 1}
CHANGED_SHARE = 0.02


def synthetic_runs(programs):
    rng = np.random.default_rng(0)
    values = {metric: rng.integers(0, highest, programs) for metric, highest in METRIC_RANGES.items()}
    names = pl.Series("shader", [f"shaders/app{index % 50}/{index}.shader_test" for index in range(programs)])
    while True:
        frame = names.to_frame().with_columns(pl.Series(metric, column.copy()) for metric, column in values.items())
        fields = {"entry": pl.lit("main"), "stage": pl.lit("fragment")}
        hashes = {"shader_hash": digest("shader"), "code_hash": digest("shader", *values)}
        yield Measurements.from_frame(frame.with_columns(**fields, **hashes))
        changed = rng.choice(programs, int(programs * CHANGED_SHARE), replace=False)
        for metric in list(values)[:-1]:
            values[metric][changed] += 1


def digest(*columns):
    return pl.struct(*columns).hash().cast(pl.String).str.slice(0, 16)


def size_of(project):
    database = project.folder / ".shaderdelta" / "shaderdelta.db"
    with closing(sqlite3.connect(database)) as connection:
        connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    return database.stat().st_size


@contextmanager
def new_project():
    with tempfile.TemporaryDirectory() as folder, ToyProject(Path(folder)) as project:
        yield project


def timed(work, *arguments):
    start = time.process_time()
    return work(*arguments), time.process_time() - start


def store(project, measurements):
    """The run, and the CPU time that storing it took."""
    project.commit("A change")
    tracker = project.tracker()
    return timed(import_run, tracker, tracker.resolve("HEAD"), "gpu", measurements)


def measure_storing(programs, runs):
    with new_project() as project:
        tracker = project.tracker()
        empty = size_of(project)
        seconds = [store(project, measurements)[1] for measurements in islice(synthetic_runs(programs), runs)]
        # What the dashboard and the rules keep about each commit counts too.
        history = History(tracker, "gpu")
        history.line(history.tips()[0])
        update_regressions(tracker)
        growth = (size_of(project) - empty) / runs
    print(f"Storing {programs:,} programs: {np.mean(seconds):.2f} CPU-s on average, {seconds[0]:.2f} for the first run")
    print(f"Growth for each of {runs} such runs, the first included: {growth / 1000:.1f} KB")


def verdict_of(tracker, before, after):
    return compare_runs(tracker, before, after).verdict


def measure_comparing(programs):
    with new_project() as project:
        first, second = islice(synthetic_runs(programs), 2)
        fewer = second.filter(pl.int_range(pl.len()) % 1000 > 0)
        before, after, pruned = (store(project, each)[0] for each in (first, second, fewer))
        for title, run in {"": after, ", with 0.1% of the shaders removed": pruned}.items():
            verdict, seconds = timed(verdict_of, project.tracker(), before, run)  # A new tracker has read nothing.
            print(f"Loading and comparing two runs of {programs:,} programs{title}: {seconds:.2f} CPU-s\n    {verdict}")


def main():
    parser = parser_for(__doc__)
    parser.add_argument("--stored", type=int, default=10_000, metavar="PROGRAMS")
    parser.add_argument("--runs", type=int, default=50)
    parser.add_argument("--compared", type=int, nargs="*", default=[50_000, 500_000], metavar="PROGRAMS")
    arguments = parser.parse_args()
    measure_storing(arguments.stored, arguments.runs)
    for programs in arguments.compared:
        measure_comparing(programs)


if __name__ == "__main__":
    main()
