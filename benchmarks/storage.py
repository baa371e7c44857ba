"""Times storing and comparing synthetic runs on SQLite, and measures how the database grows.

python -m benchmarks.storage PROGRAMS RUNS [--no-hashes]
"""

import argparse
import sqlite3
import tempfile
import time
from contextlib import closing
from pathlib import Path

import numpy as np
import polars as pl

from shaderdelta.reports.measurements import Measurements
from shaderdelta.tracker.comparisons import compare_runs
from shaderdelta.tracker.imports import import_run
from tests.projects import ToyProject

METRIC_RANGES = {"instructions": 3000, "cycles": 30_000, "registers": 128, "code_size": 20_000, "spills": 1}
CHANGED_SHARE = 0.02


def synthetic_runs(programs, with_hashes):
    """Endless runs, each with another share of the programs changed."""
    rng = np.random.default_rng(0)
    values = {metric: rng.integers(0, highest, programs) for metric, highest in METRIC_RANGES.items()}
    names = [f"shaders/app{index % 50}/{index}.shader_test" for index in range(programs)]
    while True:
        frame = pl.DataFrame({"shader": names} | {metric: column.copy() for metric, column in values.items()})
        frame = frame.with_columns(stage=pl.lit("fragment"))
        if with_hashes:
            frame = frame.with_columns(
                entry=pl.lit("main"), shader_hash=digest("shader"), code_hash=digest("shader", *values)
            )
        yield Measurements.from_frame(frame)
        changed = rng.choice(programs, int(programs * CHANGED_SHARE), replace=False)
        for metric in list(values)[:-1]:
            values[metric][changed] += 1


def digest(*columns):
    return pl.struct(*columns).hash().cast(pl.String).str.slice(0, 16)


def size_of(database):
    with closing(sqlite3.connect(database)) as connection:
        connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    return database.stat().st_size


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("programs", type=int)
    parser.add_argument("runs", type=int, choices=range(2, 10_001), metavar="runs")
    parser.add_argument("--no-hashes", action="store_true", help="as from a driver's log")
    arguments = parser.parse_args()

    with tempfile.TemporaryDirectory() as folder, ToyProject(Path(folder)) as project:
        tracker, database = project.tracker(), Path(folder, ".shaderdelta", "shaderdelta.db")
        empty_size = size_of(database)
        runs, seconds = [], []
        for number, measurements in zip(
            range(arguments.runs), synthetic_runs(arguments.programs, not arguments.no_hashes), strict=False
        ):
            project.commit(f"Change {number}")
            start = time.process_time()
            runs.append(import_run(tracker, "HEAD", "gpu", measurements))
            seconds.append(time.process_time() - start)
        print(f"storing a run: {np.mean(seconds):.2f} s of CPU time on average, {seconds[0]:.2f} s for the first")
        print(f"growth for each run: {(size_of(database) - empty_size) / len(runs) / 1000:.1f} KB")

        fresh = project.tracker()  # has read no snapshot yet
        start = time.process_time()
        verdict = compare_runs(fresh, runs[-2], runs[-1]).verdict
        print(f"loading and comparing the last two: {time.process_time() - start:.2f} s of CPU time. {verdict}")


if __name__ == "__main__":
    main()
