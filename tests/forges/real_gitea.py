"""A real Gitea on loopback, which people use as they do the stand-ins."""

import os
import pwd
import re
import secrets
import shutil
import signal
import subprocess
import time
from pathlib import Path

import requests

from testkit.programs import require_program
from testkit.servers import Server
from testkit.waiting import wait_until
from tests.forges.stand_ins import PROJECT

_SETTINGS = """
RUN_USER = {user}
WORK_PATH = {folder}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2_v1
[api]
MAX_RESPONSE_ITEMS = 2
[webhook]
ALLOWED_HOST_LIST = loopback
DELIVER_TIMEOUT = 120
[indexer]
ISSUE_INDEXER_TYPE = db
[queue]
TYPE = channel
[cron]
ENABLED = false
[cron.update_checker]
ENABLED = false
[oauth2]
ENABLED = false
[actions]
ENABLED = false
[log]
LEVEL = Error
"""


def wait_for(condition, ignoring=()):
    """Waits with longer pauses than `wait_until`, since each look costs Gitea a request."""
    return wait_until(lambda: time.sleep(0.4) or condition(), ignoring=ignoring)


class Gitea(Server):
    kind = "gitea"
    crash_signal = signal.SIGKILL

    def __init__(self):
        program = require_program("gitea", package="gitea, from conda-forge")
        super().__init__()
        account = pwd.getpwnam("nobody") if os.geteuid() == 0 else pwd.getpwuid(os.geteuid())  # It refuses root.
        settings = Path(self.folder, "app.ini")
        settings.write_text(_SETTINGS.format(user=account.pw_name, folder=self.folder, port=self.port))
        if os.geteuid() == 0:
            self.options["user"] = account.pw_uid
            for path in (self.folder, settings):
                shutil.chown(path, account.pw_uid)
        self.options["env"] = {"PATH": os.environ["PATH"], "HOME": self.folder, "USER": account.pw_name}
        self.url, self._program = f"http://127.0.0.1:{self.port}", [program, "--config", settings]
        self.command, self._password = [*self._program, "web"], secrets.token_hex(8)
        self.remote = f"{self.url}/{PROJECT}.git"
        self._tokens, self._branches = {}, {}

    def answers(self):
        try:
            return requests.get(f"{self.url}/api/v1/version", timeout=60).ok
        except requests.ConnectionError:
            assert self.process.poll() is None
            return False

    def __enter__(self):
        self.start()
        account = ["--username=team", f"--password={self._password}", "--email=team@example.org", "--admin"]
        create = [*self._program, "admin", "user", "create", *account, "--access-token"]
        try:
            printed = subprocess.run(create, check=True, text=True, **self.options | {"stdout": subprocess.PIPE}).stdout
            self._tokens["team"] = re.search(r"\b[0-9a-f]{40}\b", printed)[0]
            self._add_people()
        except BaseException:
            self.__exit__()
            raise
        return self

    def _add_people(self):
        self.api("team", "POST", "/user/repos", name="compiler", default_branch="main")
        for name in ("bot", "maintainer", "visitor"):
            account = {"username": name, "email": f"{name}@example.org", "password": self._password}
            self.api("team", "POST", "/admin/users", **account, must_change_password=False)
            scopes = ["write:repository", "write:issue", "read:user"]
            address, login = f"{self.url}/api/v1/users/{name}/tokens", (name, self._password)
            made = requests.post(address, json={"name": "tests", "scopes": scopes}, auth=login, timeout=60)
            self._tokens[name] = made.json()["sha1"]
        for name, permission in (("bot", "admin"), ("maintainer", "write")):
            self.api("team", "PUT", f"/repos/{PROJECT}/collaborators/{name}", permission=permission)
        self.token = self._tokens["bot"]

    def api(self, user, method, path, **fields):
        headers = {"Authorization": f"token {self._tokens[user]}"}
        answer = requests.request(method, f"{self.url}/api/v1{path}", json=fields or None, headers=headers, timeout=120)
        assert answer.ok, answer.text
        return answer.json() if answer.content else None

    def push_url(self, user, repository=PROJECT):
        return f"http://{user}:{self._tokens[user]}@127.0.0.1:{self.port}/{repository}.git"

    def open(self, work, author, branch):
        owner = "team" if author == "maintainer" else author
        if owner != "team":
            self.api(author, "POST", f"/repos/{PROJECT}/forks", name="compiler")
        place = (self.push_url(author, f"{owner}/compiler"), f"HEAD:refs/heads/{branch}")
        work.git("push", "--quiet", *place)
        fields = {"title": branch, "head": f"{owner}:{branch}", "base": "main"}
        pull = wait_for(lambda: self.api(author, "POST", f"/repos/{PROJECT}/pulls", **fields), ignoring=AssertionError)
        self._branches[pull["number"]] = place
        return pull["number"]

    def push(self, work, number):
        """Returns once Gitea, which does so in the background, has recorded the push."""
        work.git("push", "--quiet", "--force", *self._branches[number])
        sha, path = work.git("rev-parse", "HEAD"), f"/repos/{PROJECT}/issues/{number}/timeline"
        wait_for(
            lambda: any(sha in each["body"] for each in self.api("team", "GET", path) if each["type"] == "pull_push")
        )

    def say(self, author, number, body):
        self.api(author, "POST", f"/repos/{PROJECT}/issues/{number}/comments", body=body)

    def merge(self, number):
        path = f"/repos/{PROJECT}/pulls/{number}/merge"
        wait_for(lambda: self.api("maintainer", "POST", path, Do="rebase") is None, ignoring=AssertionError)

    def comments(self, number, author="bot"):
        listed = self.api("team", "GET", f"/repos/{PROJECT}/issues/{number}/comments")
        return [each["body"] for each in listed if each["user"]["login"] == author]

    def status(self, sha):
        return next(
            (
                each["status"]
                for each in self.api("team", "GET", f"/repos/{PROJECT}/commits/{sha}/status")["statuses"] or []
            ),
            None,
        )
