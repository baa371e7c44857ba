"""What one job costs PostgreSQL and Redis, and what storing and reading a large run costs PostgreSQL.

python -m benchmarks.job_cost [--programs N] [--shaders FOLDER]

The jobs are real, and their results are those of one real compile of some shaders, under new names and hashes.
"""

import os
import time
from contextlib import contextmanager
from itertools import count, cycle
from unittest import mock

import redis
from sqlalchemy import event, text

from benchmarks.arguments import parser_for
from benchmarks.commands import tiny_shaders, toy_project, usage_of
from shaderdelta.corpus import find_shaders
from shaderdelta.toolchains import open_toolchain
from shaderdelta.tracker.comparisons import compare_runs
from shaderdelta.tracker.queue import finishing, jobs
from shaderdelta.tracker.runs import get_run
from shaderdelta.tracker.shaders import Listing, load_shaders
from shaderdelta.worker.broker import TASK, Broker
from testkit.projects import queue, threshold
from testkit.servers import PostgreSQL, Redis

SAMPLE = 48
JOBS = 100
CHANGED_EVERY = 50


class Meter:
    """Counts what this process and the PostgreSQL server spend."""

    def __init__(self, database, server):
        self._database, self._server, self._statements = database, server, 0
        event.listen(database.engine, "before_cursor_execute", self._count)

    def _count(self, *_):
        self._statements += 1

    def _read(self):
        with self._database.read() as session:
            written = session.scalar(text("SELECT pg_current_wal_insert_lsn() - '0/0'"))
        self._statements -= 1
        return self._statements, time.process_time(), usage_of(self._server.process.pid).cpu_seconds, float(written)

    @contextmanager
    def measuring(self, title, times=1):
        start = self._read()
        yield
        statements, own, server, written = ((new - old) / times for old, new in zip(start, self._read(), strict=True))
        spent = f"{own * 1000:,.1f} CPU-ms here, {server * 1000:,.1f} in the server"
        print(f"{title}: {statements:.0f} statements, {spent}, {written / 1000:,.0f} KB of log written", flush=True)

    def size(self, *tables):
        with self._database.read() as session:
            return sum(session.scalar(text(f"SELECT pg_total_relation_size('{table}')")) for table in tables)


def real_programs(folder):
    shaders = find_shaders([folder])
    with open_toolchain("builtin") as compiler:
        measured = compiler.measure(
            shaders[:: max(1, len(shaders) // SAMPLE)], [compiler.configure({})], ["vega"], emit=["asm"]
        )
        return [program for programs in measured for program in programs if program.status == "ok"]


def execute(database, listing, programs, changed, with_assembly):
    """All that a worker does for one job but compile. Returns whether there was one."""
    if (held := jobs.claim(database, "benchmark")) is None:
        return False
    rows, assemblies = [], {}
    places = count(held.shard.start)
    for place, shader, like in zip(places, load_shaders(database, listing[held.shard]), cycle(programs)):
        change = changed and place % CHANGED_EVERY == 0
        version, code_hash = shader.content_hash[:16], shader.content_hash[16 + change :][:16]
        fields = {"shader": shader.name, "entry": "main", "stage": like.stage, "shader_hash": version}
        metrics = like.metrics | {"instructions": like.metrics["instructions"] + change}
        rows.append(fields | {"status": "ok", "code_hash": code_hash, "metrics": metrics})
        assemblies |= {code_hash: like.asm.encode()} if with_assembly else {}
    return jobs.complete(database, held, jobs.JobOutput({held.order.inputs(0, "vega"): rows}, assemblies))


def measure_run(tracker, meter, programs, changed):
    database, (run,) = tracker.database, queue(tracker)
    listing, which = Listing(database, run.corpus), "with 2% of the code new" if changed else "of a first run"
    stored = meter.size("assemblies")
    with meter.measuring(f"A job of 48 shaders, {which}", times=JOBS):
        for _ in range(JOBS):
            assert execute(database, listing, programs, changed, with_assembly=True)
    if not changed:
        print(f"Assembly takes {(meter.size('assemblies') - stored) / JOBS / 48 / 1000:.1f} KB for each new program")
        with meter.measuring("A worker's heartbeat and reconciling, every 3 s", times=JOBS):
            for _ in range(JOBS):
                jobs.heartbeat(database, "benchmark", [])
                jobs.reconcile(database)
    with mock.patch.object(jobs, "finish_complete_batches", return_value=False):
        while execute(database, listing, programs, changed, with_assembly=False):
            pass

    tables = ("programs", "measurements", "snapshot_entries", "delta_entries")
    size = meter.size(*tables)
    with meter.measuring(f"Storing {len(listing):,} programs, {which}"):
        finishing.finish_complete_batches(database)
    print(f"    The database grew by {(meter.size(*tables) - size) / 1e6:.2f} MB")
    return get_run(tracker, run.id)


def measure_messages():
    with Redis() as server, redis.Redis.from_url(server.url) as client:
        before, broker = client.info(), Broker(server.url)
        for job_id in range(1000):
            broker.send_task(TASK, [job_id], {"kind": "measure"})
        after = client.info()
    received, commands = (after[name] - before[name] for name in ("total_net_input_bytes", "total_commands_processed"))
    print(f"A message: {received / 1000:.0f} bytes in {commands / 1000:.0f} Redis command")


def main():
    parser = parser_for(__doc__, shaders=True)
    parser.add_argument("--programs", type=int, default=50_000)
    arguments = parser.parse_args()
    with toy_project() as project, PostgreSQL() as server:
        programs = real_programs(arguments.shaders)
        os.environ["SHADERDELTA_DATABASE_URL"] = server.new_database("benchmark")
        project.write({".git/info/exclude": "shaders"})
        project.write_shaders(tiny_shaders(arguments.programs - 4))
        tracker = project.tracker()
        meter = Meter(tracker.database, server)
        first = measure_run(tracker, meter, programs, changed=False)
        project.commit("Change 2%", threshold(4))
        second = measure_run(tracker, meter, programs, changed=True)
        with meter.measuring("Loading and comparing the two"):
            verdict = compare_runs(tracker, first, second).verdict
        print(f"    {verdict}")
    measure_messages()


if __name__ == "__main__":
    main()
