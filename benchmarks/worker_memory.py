"""The memory of a Celery worker and its compiler over a long run, with no cache, so that every shader is compiled.

python -m benchmarks.worker_memory [--seconds N] [--shaders FOLDER]
"""

import os
import subprocess
import time
from itertools import count

from benchmarks.arguments import parser_for
from benchmarks.commands import toy_project, usage_of
from shaderdelta.tracker.queue.status import batch_progress
from shaderdelta.tracker.runs import get_runs
from shaderdelta.tracker.shaders import project_shaders
from testkit.projects import queue, started
from testkit.servers import PostgreSQL, Redis

TARGETS = ("vega", "gen9")


def main():
    parser = parser_for(__doc__, shaders=True)
    parser.add_argument("--seconds", type=float, default=120, help="start no run after this long")
    arguments = parser.parse_args()
    with toy_project() as project, PostgreSQL() as postgresql, Redis() as redis:
        project.write({"shaderdelta.toml": f"corpus = '{arguments.shaders}'"})
        os.environ["SHADERDELTA_DATABASE_URL"] = postgresql.new_database("benchmark")
        environment = os.environ | {"SHADERDELTA_BROKER_URL": redis.url}
        tracker, deadline, peaks = project.tracker(), time.monotonic() + arguments.seconds, []
        with started("worker", "--jobs", 1, env=environment, stderr=subprocess.DEVNULL) as worker:
            for threshold in count():
                runs = queue(tracker, targets=TARGETS, knobs={"fold_phis.threshold": str(threshold)})
                peaks.append(0)
                while batch_progress(tracker):
                    peaks[-1] = max(peaks[-1], usage_of(worker.pid).megabytes)
                    time.sleep(1)
                assert {run.state for run in get_runs(tracker, [run.id for run in runs])} == {"done"}
                if threshold >= 2 and time.monotonic() > deadline:
                    break
        compiles = len(peaks) * len(TARGETS) * len(project_shaders(tracker))
    print(
        f"A worker with its compiler, over {compiles:,} compiles in {len(peaks)} batches: at most {max(peaks):.0f} MB"
    )
    print(f"The peak of each batch, in MB: {', '.join(f'{peak:.0f}' for peak in peaks)}")


if __name__ == "__main__":
    main()
