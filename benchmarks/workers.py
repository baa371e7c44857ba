"""The wall time of one cold run in the local pool, and on one and two Celery workers over Redis and PostgreSQL.

python -m benchmarks.workers [--shaders FOLDER]
"""

import subprocess
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from benchmarks.arguments import parser_for
from benchmarks.commands import own_environment
from shaderdelta.tracker.queue.status import live_workers
from shaderdelta.tracker.storage.database import Database
from testkit.programs import shaderdelta
from testkit.projects import GitFolder, started
from testkit.servers import PostgreSQL, Redis
from testkit.waiting import wait_until


def time_run(shaders, workers, postgresql):
    """With no workers, the local pool takes both cores. Workers start before the clock does."""
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        GitFolder(folder).commit("Start", {"shaderdelta.toml": f"corpus = '{shaders}'"})
        environment = own_environment(folder / "cache")
        if workers:
            url = postgresql.new_database(f"workers{workers}")
            environment |= {"SHADERDELTA_DATABASE_URL": url, "SHADERDELTA_BROKER_URL": stack.enter_context(Redis()).url}
            database = Database(url)
            for _ in range(workers):
                stack.enter_context(started("worker", "--jobs", 1, env=environment, stderr=subprocess.DEVNULL))
            wait_until(lambda: len(live_workers(database)) == workers)
            time.sleep(1)  # A worker signs on just before it connects to Redis.
        start = time.monotonic()
        shaderdelta("run", "--jobs", 2, cwd=folder, env=environment).check_returncode()
        return time.monotonic() - start


def main():
    shaders = parser_for(__doc__, shaders=True).parse_args().shaders
    with PostgreSQL() as postgresql:
        pool, one, two = (time_run(shaders, workers, postgresql) for workers in (0, 1, 2))
    print(f"local pool of two: {pool:.1f} s; one worker: {one:.1f} s; two workers: {two:.1f} s")
    print(f"two workers are {one / two:.2f} times as fast as one, and the queue adds {two / pool - 1:+.1%} to the pool")


if __name__ == "__main__":
    main()
