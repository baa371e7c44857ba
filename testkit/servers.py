"""Redis and PostgreSQL servers, by default on loopback, which a test may kill and start again."""

import os
import pwd
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import psycopg
import redis

from testkit.programs import require_program
from testkit.waiting import free_port, wait_until


class Server:
    def __init__(self):
        self.port = free_port()
        self.folder = tempfile.mkdtemp(prefix="shaderdelta-server-")
        self.options = {"cwd": self.folder, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *exception):
        self.crash()
        shutil.rmtree(self.folder)

    def start(self):
        self.process = subprocess.Popen(self.command, **self.options)
        wait_until(self.answers, ignoring=(redis.ConnectionError, psycopg.OperationalError))

    def crash(self):
        self.process.send_signal(self.crash_signal)
        self.process.wait()


class Redis(Server):
    """Unless the arguments say otherwise, it keeps nothing on disk."""

    crash_signal = signal.SIGKILL

    def __init__(self, arguments=(), password=None, host="127.0.0.1"):
        program = require_program("redis-server", package="redis-server")
        super().__init__()
        self.command = [program, "--save", "", *arguments, "--bind", host, "--port", str(self.port)]
        self.url = f"redis://{f':{password}@' if password else ''}{host}:{self.port}/0"

    def answers(self):
        with redis.Redis.from_url(self.url) as client:
            return client.ping()


class PostgreSQL(Server):
    crash_signal = signal.SIGQUIT  # No checkpoint, and every connection is cut.

    def __init__(self, user="tests", host="127.0.0.1"):
        packaged = sorted(map(str, Path("/usr/lib/postgresql").glob("*/bin/initdb")), reverse=True)
        initdb = Path(require_program("initdb", *packaged, package="postgresql")).resolve()
        super().__init__()
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root.
            self.options["user"] = pwd.getpwnam("nobody").pw_uid
            shutil.chown(self.folder, self.options["user"])
        create = [initdb, f"--username={user}", "--auth=trust", "--encoding=UTF8", "--no-locale", "--no-sync", "data"]
        subprocess.run(create, check=True, **self.options)
        Path(self.folder, "data/pg_hba.conf").write_text("host all all samenet trust\n")
        self.command = [initdb.with_name("postgres"), "-D", "data", "-h", host, "-p", str(self.port), "-k", "", "-F"]
        self.url = f"postgresql://{user}@{host}:{self.port}"

    def answers(self):
        psycopg.connect(f"{self.url}/postgres").close()
        return True

    def new_database(self, name, encoding="UTF8", template="template0"):
        self._execute(f"CREATE DATABASE {name} ENCODING {encoding} TEMPLATE {template}")
        return f"{self.url}/{name}"

    def drop_database(self, name):
        self._execute(f"DROP DATABASE {name} WITH (FORCE)")

    def _execute(self, statement):
        with psycopg.connect(f"{self.url}/postgres", autocommit=True) as connection:
            connection.execute(statement)
