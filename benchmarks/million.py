"""Runs a million programs through PostgreSQL, Redis and workers that share nothing but a network.

    sudo python -m benchmarks.million [--programs N] [--workers N] [--cores N]

Each shader gives four programs on the tests' toy compiler. It all runs in a network namespace of its own. Each worker
has another, and an empty file system in place of the folder that holds the project, the servers' data and the caches.
"""

import os
import re
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from urllib.request import urlopen

import psycopg

from benchmarks.arguments import parser_for
from benchmarks.commands import cost_of, family_of, tiny_shaders, toy_project, usage_of
from shaderdelta.tracker.queue.status import live_workers
from testkit.projects import TOY_SHADERS, started, threshold
from testkit.servers import PostgreSQL, Redis
from testkit.waiting import free_port, wait_until

SUBNET = "10.0.0"
SERVERS = f"{SUBNET}.1"
PROGRAMS_PER_SHADER = 4
ISOLATED = "SHADERDELTA_BENCHMARK_ISOLATED"


def ip(*commands, inside=()):
    subprocess.run([*inside, "ip", "-batch", "-"], input="\n".join(commands), text=True, check=True)


@contextmanager
def worker_host(number, cores, hidden):
    """Yields a worker's process. It waits for a line on its input, which says that its network is up."""
    script = 'mount -t tmpfs none "$0" && hostname "$1" && cd "$0" && echo && read line && shift && exec "$@"'
    worker = [sys.executable, "-m", "shaderdelta.cli", "worker", "--jobs", str(cores)]
    command = ["unshare", "--net", "--mount", "--uts", "sh", "-c", script, hidden, f"worker{number}", *worker]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, env=os.environ | {"HOME": hidden}, text=True, **pipes) as process:
        try:
            process.stdout.readline()
            link = f"worker{number}"
            ip(f"link add {link} up master bridge type veth peer name eth0 netns {process.pid}")
            inside = ["nsenter", "--net", "--target", str(process.pid)]
            ip(f"address add {SUBNET}.{number + 2}/24 dev eth0", "link set eth0 up", inside=inside)
            print(file=process.stdin, flush=True)
            yield process
        finally:
            process.terminate()


class Monitor:
    """Keeps the peak memory of the largest process of each service, and the most connections that a worker held."""

    def __init__(self, url):
        self.services, self.megabytes, self.connections = [], Counter(), 0
        self._url = url
        threading.Thread(target=self._watch, daemon=True).start()

    def sample(self):
        for name, process in self.services:
            for pid in family_of(process.pid):
                with suppress(OSError, TypeError):  # It has ended.
                    peak = int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) / 1000
                    self.megabytes[name] = max(self.megabytes[name], peak)

    def cpu_seconds(self):
        return sum((Counter({name: usage_of(each.pid).cpu_seconds}) for name, each in self.services), Counter())

    def _watch(self):
        query = "SELECT count(*) FROM pg_stat_activity WHERE client_addr <> %s GROUP BY client_addr"
        with suppress(psycopg.OperationalError), psycopg.connect(self._url, autocommit=True) as connection:
            while True:
                self.connections = max([self.connections, *(n for (n,) in connection.execute(query, [SERVERS]))])
                self.sample()
                time.sleep(1)


def step(title, project, monitor, *arguments):
    started_at, spent = time.monotonic(), monitor.cpu_seconds()
    cost = cost_of(project, *arguments)
    others = ", ".join(f"{name} {seconds:.0f}" for name, seconds in (monitor.cpu_seconds() - spent).items())
    print(f"{title}: {time.monotonic() - started_at:.0f} s. The command took {cost.megabytes:.0f} MB.")
    print(f"    CPU-s: the command {cost.cpu_seconds:.0f}, {others}", flush=True)


def database_megabytes(url):
    tables = ("programs", "measurements", "snapshot_entries", "delta_entries")
    with psycopg.connect(url) as connection:
        return sum(connection.execute("SELECT pg_total_relation_size(%s)", [t]).fetchone()[0] for t in tables) / 1e6


def measure(project, monitor, url, programs):
    shaders = tiny_shaders(programs // PROGRAMS_PER_SHADER)
    project.write({".git/info/exclude": "shaders"})
    project.write_shaders(dict.fromkeys(TOY_SHADERS) | {name: f"{text} stages=2" for name, text in shaders.items()})
    project.configure(targets=["gen9"])
    project.commit("Grow the corpus")
    step("The first run", project, monitor, "run")
    first = database_megabytes(url)
    project.commit("Change 2%", threshold(4))
    step("A commit that changes 2%, with their verification", project, monitor, "run")
    print(f"The results take {first:.0f} MB, and the second run's {database_megabytes(url) - first:.0f} MB more.")
    project.commit("Change nothing")
    step("A commit that changes nothing", project, monitor, "run")
    step("compare", project, monitor, "compare", "run:1", "run:2")

    with psycopg.connect(url) as connection:
        totals = "SELECT count(*), sum(value) FROM run_metrics WHERE metric = 'instructions' AND run_id = %s"
        (count, before), (_, after) = (connection.execute(totals, [run]).fetchone() for run in (1, 2))
    folded = sum(text.endswith(("arm=3", "arm=4")) for text in shaders.values()) * PROGRAMS_PER_SHADER
    assert (count, before - after) == (len(shaders) * PROGRAMS_PER_SHADER, 10 * folded), (count, before, after)
    print(f"Each run has {count:,} programs, and their totals differ by what the {folded:,} folded ones save.")


def measure_server(project, monitor):
    address = f"http://127.0.0.1:{(port := free_port())}/api/v1"
    with started("serve", "--port", port, cwd=project.folder, stderr=subprocess.DEVNULL) as server:
        monitor.services.append(("the dashboard", server))
        wait_until(lambda: urlopen(f"{address}/health").read(), ignoring=(OSError,))
        for which in ("first", "second"):
            started_at = time.monotonic()
            urlopen(f"{address}/comparisons?before=1&after=2").read()
            print(f"The dashboard's {which} comparison: {time.monotonic() - started_at:.1f} s")
        monitor.sample()
        monitor.services.pop()


def main():
    parser = parser_for(__doc__)
    parser.add_argument("--programs", type=int, default=1_000_000)
    parser.add_argument("--workers", type=int, default=3)
    parser.add_argument("--cores", type=int, default=1, help="for each worker")
    arguments = parser.parse_args()
    if not os.environ.get(ISOLATED):
        os.execvpe("unshare", ["unshare", "--net", *sys.orig_argv], os.environ | {ISOLATED: "1"})
    ip("link set lo up", "link add name bridge up type bridge", f"address add {SERVERS}/24 dev bridge")

    with ExitStack() as stack:
        hidden = tempfile.tempdir = os.environ["TMPDIR"] = stack.enter_context(tempfile.TemporaryDirectory())
        Path(hidden).chmod(0o755)  # PostgreSQL runs as another user.
        project = stack.enter_context(toy_project())
        postgresql = stack.enter_context(PostgreSQL(host=SERVERS))
        redis = stack.enter_context(Redis(["--protected-mode", "no"], host=SERVERS))
        url = postgresql.new_database("million")
        os.environ.update(SHADERDELTA_DATABASE_URL=url, SHADERDELTA_BROKER_URL=redis.url)
        database, monitor = project.tracker().database, Monitor(url)
        monitor.services += [("PostgreSQL", postgresql.process), ("Redis", redis.process)]
        for number in range(arguments.workers):
            monitor.services.append(("workers", stack.enter_context(worker_host(number, arguments.cores, hidden))))
        wait_until(lambda: len(live_workers(database)) == arguments.workers)

        measure(project, monitor, url, arguments.programs)
        measure_server(project, monitor)
        print("Jobs:", ", ".join(f"{worker.name} {worker.jobs_done:,}" for worker in live_workers(database)))
    print("Largest process, in MB:", ", ".join(f"{name} {peak:.0f}" for name, peak in monitor.megabytes.items()))
    print(f"A worker held at most {monitor.connections} connections.")


if __name__ == "__main__":
    main()
