"""Redis and PostgreSQL servers on loopback, which a test may kill and start again."""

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

    def __init__(self, arguments=(), password=None):
        program = require_program("redis-server", package="redis-server")
        super().__init__()
        self.command = [program, "--save", "", *arguments, "--bind", "127.0.0.1", "--port", str(self.port)]
        self.url = f"redis://{f':{password}@' if password else ''}127.0.0.1:{self.port}/0"

    def answers(self):
        with redis.Redis.from_url(self.url) as client:
            return client.ping()


class PostgreSQL(Server):
    crash_signal = signal.SIGQUIT  # No checkpoint, and every connection is cut.

    def __init__(self, user="tests"):
        packaged = sorted(map(str, Path("/usr/lib/postgresql").glob("*/bin/initdb")), reverse=True)
        initdb = Path(require_program("initdb", *packaged, package="postgresql")).resolve()
        super().__init__()
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root.
            self.options["user"] = pwd.getpwnam("nobody").pw_uid
            shutil.chown(self.folder, self.options["user"])
        create = [initdb, f"--username={user}", "--auth=trust", "--encoding=UTF8", "--no-locale", "--no-sync", "data"]
        subprocess.run(create, check=True, **self.options)
        self.command = [
            initdb.with_name("postgres"),
            "-D",
            "data",
            "-h",
            "127.0.0.1",
            "-p",
            str(self.port),
            "-k",
            "",
            "-F",
        ]
        self.url = f"postgresql://{user}@127.0.0.1:{self.port}"

    def answers(self):
        psycopg.connect(f"{self.url}/postgres").close()
        return True

    def new_database(self, name, encoding="UTF8"):
        with psycopg.connect(f"{self.url}/postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name} ENCODING {encoding} TEMPLATE template0")
        return f"{self.url}/{name}"
