"""Measures runs on real PostgreSQL, Redis and workers while breaking them, and compares with undisturbed runs."""

import os
import random
import signal
import time
from contextlib import ExitStack
from unittest import mock

from sqlalchemy import select

from shaderdelta.tracker.queue.status import live_workers
from shaderdelta.tracker.runs import get_run, load_measurements
from shaderdelta.tracker.shaders import load_listing
from shaderdelta.tracker.storage.schema import Job, RunState
from shaderdelta.worker.broker import TASK, Broker, queue_of
from testkit.projects import TOY_COMPILER, ToyProject, measure, queue, started
from testkit.servers import PostgreSQL, Redis
from testkit.waiting import wait_until

FAULTS = ["kill_worker", "freeze_worker", "kill_and_empty_redis", "restart_postgresql", "deliver_twice"]


def rounds_of(count, seed):
    """Rounds of two and three faults, in which every five faults are one of each kind."""
    rng = random.Random(seed)
    for _ in range(count // len(FAULTS)):
        kill, freeze, *others = FAULTS
        rng.shuffle(others)
        yield from rng.sample([[kill, *others[:2]], [freeze, *others[2:]]], 2)


class Service(ExitStack):
    """Every round measures a new run. One shader waits at a gate, so each fault strikes in the middle of a job."""

    def __init__(self, folder):
        super().__init__()
        self.folder, self.gate, self.reached = folder, folder / "gate", folder / "gate.reached"
        self.workers, self.frozen, self.round = [], None, 0

    def __enter__(self):
        self.project = self.enter_context(ToyProject(self.folder / "project"))
        self.project.write_shaders({f"many/{index}.ir": f"size={50 + index} arm={index}" for index in range(43)})
        self.project.write_shaders({"gated.ir": f"size=1 gate={self.gate}"})
        slow = TOY_COMPILER.replace('    if "crash"', '    time.sleep(0.05)\n    if "crash"')
        self.project.commit("Take some time", {"compiler/__main__.py": slow})
        self.undisturbed = self.project.tracker()
        self.postgresql, self.redis = self.enter_context(PostgreSQL()), self.enter_context(Redis())
        urls = {
            "SHADERDELTA_DATABASE_URL": self.postgresql.new_database("faults"),
            "SHADERDELTA_BROKER_URL": self.redis.url,
        }
        self.enter_context(mock.patch.dict(os.environ, urls))
        self.tracker = self.project.tracker()
        self.callback(self.thaw)
        return self

    def play(self, faults):
        """Returns the seconds from the last fault until the run was finished."""
        self.round += 1
        self.start_workers()
        self.gate.unlink(missing_ok=True)
        self.reached.unlink(missing_ok=True)
        knobs = {"fold.threshold": str(self.round)}
        (self.run,) = queue(self.tracker, knobs=knobs)
        with started("run", "--set", f"fold.threshold={self.round}", cwd=self.project.folder) as waiting:
            # A command that starts during an outage rightly gives up, so first let it begin to wait.
            assert "compiles" in waiting.stderr.readline()
            wait_until(self.reached.exists)
            self.holder = self.holder_of_gate()
            for fault in faults:
                getattr(self, fault)()
            since = time.monotonic()
            self.gate.touch()
            wait_until(lambda: get_run(self.tracker, self.run.id).state != RunState.PENDING)
            seconds = time.monotonic() - since
            self.thaw()  # It now finishes a job that has long passed to another worker.
            assert waiting.wait() == 0, waiting.stderr.read()

        (expected,) = measure(self.undisturbed, knobs=knobs)
        measured = load_measurements(self.tracker, get_run(self.tracker, self.run.id))
        assert measured.partial is None
        assert measured.frame.equals(load_measurements(self.undisturbed, expected).frame)
        assert all(worker.poll() is None for worker in self.workers), "a worker died of another's fault"
        return seconds

    def start_workers(self):
        while len(self.workers) < 2:
            environment = os.environ | {
                "SHADERDELTA_CACHE_DIR": str(self.folder / f"cache{self.round}.{len(self.workers)}")
            }
            log = self.enter_context((self.folder / "workers.log").open("a"))
            worker = started("worker", "--jobs", 1, cwd=self.folder, env=environment, stderr=log)
            self.workers.append(self.enter_context(worker))
            self.callback(self.workers[-1].send_signal, signal.SIGCONT)
        pids = {str(worker.pid) for worker in self.workers}
        wait_until(lambda: pids <= {worker.name.rpartition(":")[2] for worker in live_workers(self.tracker.database)})

    def jobs(self):
        with self.tracker.database.read() as session:
            return session.scalars(select(Job)).all()

    def holder_of_gate(self):
        position = [shader.name for shader in load_listing(self.tracker.database, self.run.corpus)].index("gated.ir")
        (name,) = [job.worker for job in self.jobs() if job.start <= position < job.stop]
        return next(worker for worker in self.workers if name.endswith(f":{worker.pid}"))

    def kill_worker(self):
        self.workers.remove(self.holder)
        self.holder.kill()

    def freeze_worker(self):
        self.frozen = self.holder
        self.frozen.send_signal(signal.SIGSTOP)

    def thaw(self):
        if self.frozen:
            self.frozen.send_signal(signal.SIGCONT)
        self.frozen = None

    def kill_and_empty_redis(self):
        self.redis.crash()
        self.redis.start()

    def restart_postgresql(self):
        self.postgresql.crash()
        time.sleep(1)  # so that everyone who polls notices
        self.postgresql.start()

    def deliver_twice(self):
        broker = Broker(self.redis.url)
        for job in self.jobs() * 2:
            broker.send_task(TASK, [job.id, "measure"], queue=queue_of("builtin"))
